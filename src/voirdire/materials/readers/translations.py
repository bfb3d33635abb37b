"""XLIFF, TMX and PO, through Translate Toolkit. Each gives a source and its translation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from voirdire.errors import BadInput
from voirdire.materials.readers.extra import library
from voirdire.materials.readers.nested import as_text
from voirdire.materials.sheet import Sheet, from_records

KINDS = {".po": "PO", ".tmx": "TMX"} | dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), "XLIFF")
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_translations(data: bytes, file: str) -> Sheet:
    kind = KINDS[PurePath(file).suffix.lower()]
    try:
        rows = list({"PO": _po, "TMX": _tmx, "XLIFF": _xliff}[kind](data, file))
    except (SyntaxError, ValueError, AssertionError, LookupError) as error:
        raise BadInput(f"{file}: this is not {kind} that can be read ({error or 'it is of another kind'}).") from None
    # An id is of use only if every unit has its own.
    if len({row.get("id") for row in rows} - {None, ""}) < len(rows):
        rows = [{name: cell for name, cell in row.items() if name != "id"} for row in rows]
    filled = {name for row in rows for name, cell in row.items() if cell} | {"source", "text"}
    cells = ({name: as_text(cell) for name, cell in row.items() if name in filled} for row in rows)
    return replace(from_records(enumerate(cells, 1), file), maker=kind)


def _po(data: bytes, file: str) -> Iterator[dict[str, str | None]]:
    # The library takes the first line's ending for that of every line.
    store = library("translate.storage.pypo", file).pofile.parsestring(b"\n".join(data.splitlines()))
    language = store.gettargetlanguage()
    for unit in store.units:
        if unit.istranslatable():
            sources, texts = (getattr(each, "strings", [each]) for each in (unit.source, unit.target))
            # A language may have more plural forms than the source has.
            for source, text in zip_longest(sources[: len(texts)], texts, fillvalue=sources[-1]):
                yield {"source": str(source), "text": str(text), "context": unit.getcontext(), "language": language}


def _tmx(data: bytes, file: str) -> Iterator[dict[str, str | None]]:
    store = library("translate.storage.tmx", file).tmxfile.parsestring(data)
    for unit in store.units:
        texts = {_language(node): unit.getNodeText(node) for node in unit.getlanguageNodes()}
        stated = (unit.xmlelement.get("srclang") or store.getsourcelanguage() or "").lower()
        original = next((each for each in texts if each.lower() == stated), next(iter(texts), ""))
        source = texts.pop(original, "")
        for language, text in texts.items():
            yield {"id": unit.xmlelement.get("tuid"), "source": source, "text": text, "language": language}


def _language(node: Any) -> str:
    return str(node.get(_XML_LANG) or node.get("lang") or "")


def _xliff(data: bytes, file: str) -> Iterator[dict[str, str | None]]:
    if b"urn:oasis:names:tc:xliff:document:2" in data[:4000].replace(b"\0", b""):
        store = library("translate.storage.xliff2", file).Xliff2File.parsestring(data)
    else:
        store = library("translate.storage.xliff", file).xlifffile.parsestring(data)
    language = store.gettargetlanguage()
    for unit in store.units:
        if unit.istranslatable() and unit.source and "gettext-domain-header" not in unit.xmlelement.get("restype", ""):
            # The library puts the name of the unit's file before its id.
            name = (unit.getid() or "").rpartition("\x04")[2]
            yield {"id": name, "source": unit.source, "text": unit.target, "language": language}
