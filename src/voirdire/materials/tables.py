"""From any file, or several, to one kind of table. `init`, `import` and designs all come here."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.errors import BadInput
from voirdire.materials.readers import evaluations, mqm, qrels, translations
from voirdire.materials.readers.aligned import read_aligned
from voirdire.materials.readers.delimited import read_delimited
from voirdire.materials.readers.records import read_json
from voirdire.materials.readers.workbook import read_workbook, refuse_errors
from voirdire.materials.reshape import joined, renamed, widened, with_named_choices
from voirdire.materials.sheet import Sheet, column_name, require

ENCODING_FLAG_MEND = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
_JSON, _WORKBOOKS, _UNREAD = (
    (".jsonl", ".ndjson", ".json"),
    (".xlsx", ".xlsm"),
    (".xls", ".ods", ".numbers", ".parquet"),
)
_TABLES = (".csv", ".tsv", ".eval", *_JSON, *_WORKBOOKS, *_UNREAD, *translations.KINDS)
# Columns that are read without being asked for.
_OPTIONAL = ("id", "cluster", "source", "expected", "text", "rival")


def read_table(
    files: Files, spec: Text, wanted: Collection[str], mend: str = "", patterns: Collection[str] = ()
) -> Sheet:
    """A row for each source, with the wanted columns. `patterns`, such as `human_*`, are read for each system."""
    wanted = list(map(column_name, wanted))
    # The wanted columns may be those that only the reshaping makes.
    sheet = read_rows(files, spec, [] if spec.also or "system" in spec.columns else wanted, mend)
    if sheet.is_long:
        sheet = widened(sheet, set(map(column_name, patterns)))
    require(sheet.columns, wanted, sheet.file)
    return sheet


def read_rows(files: Files, spec: Text, wanted: Collection[str], mend: str = "") -> Sheet:
    """The rows as the files have them, with each column under its role. `wanted` helps to find the header."""
    names, mend = [spec.file, *spec.also], mend or _encoding_mend(spec.file)
    roles: dict[str, str] = {role: column_name(name) for role, name in spec.columns.items()}
    sought = list(dict.fromkeys([*roles.values(), *(column_name(each) for each in wanted if each not in roles)]))
    if not spec.also:
        return _with_roles(_read(files, spec.file, spec, sought, mend), roles)
    if not any(tables := [PurePath(name).suffix.lower() in _TABLES for name in names]):
        texts = {name: files.as_saved(name, spec.encoding, mend) for name in names}
        if all(map(qrels.is_qrels, texts.values())):
            raise BadInput(f"{spec.file} has judgments, and no texts. Use: voirdire import JUDGE DIR --people LABELS")
        return _with_roles(read_aligned(texts), roles)
    if not all(tables):
        raise BadInput(
            f"{names[tables.index(False)]} is plain text, and {names[tables.index(True)]} is a table. Give "
            "files of one kind."
        )
    return joined([_with_roles(_read(files, name, spec, sought, mend), roles) for name in names])


def _with_roles(sheet: Sheet, roles: dict[str, str]) -> Sheet:
    """The two texts of a pair keep their names."""
    require(sheet.columns, roles.values(), sheet.file)
    if "rival" not in roles:
        return replace(renamed(sheet, roles), is_long=sheet.is_long or "system" in roles)
    sheet = renamed(sheet, {role: name for role, name in roles.items() if role not in ("text", "rival")})
    return with_named_choices(sheet, (roles["text"], roles["rival"])) if "expected" in sheet.columns else sheet


def _read(files: Files, file: str, spec: Text, wanted: list[str], mend: str) -> Sheet:
    suffix = PurePath(file).suffix.lower()
    if suffix in _UNREAD:
        raise BadInput(f"{file}: this kind of file cannot be read. Save it as .xlsx or as CSV.")
    if suffix in _WORKBOOKS:
        sheet = read_workbook(files.data(file), file, spec.sheet, wanted)
        refuse_errors(sheet, [*wanted, *_OPTIONAL])
    elif suffix in translations.KINDS:
        sheet = translations.read_translations(files.data(file), file)
    elif suffix == ".eval":
        sheet = evaluations.read_inspect_archive(files.data(file), file)
    elif suffix in _JSON:
        sheet = read_json(files.text(file, spec.encoding, mend), file, wanted)
    elif qrels.is_qrels(text := files.as_saved(file, spec.encoding, mend)):
        sheet = qrels.read_qrels(text, file)
    else:
        sheet = read_delimited(text, file, wanted)
    if not sheet.lines:
        raise BadInput(f"{file}: the table has no rows under its header.")
    return mqm.weighed(sheet) if mqm.is_mqm(sheet.columns) else sheet


def _encoding_mend(file: str) -> str:
    return (
        f'Save it as UTF-8, or declare it as a text with its encoding: [texts.NAME] file = "{file}", '
        'encoding = "cp1252" (or "latin-1", "cp932", "utf-16"), and use NAME in its place.'
    )
