"""JSON Lines, and JSON that holds a list of objects."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.log import Dialect
from voirdire.materials.readers import evaluations
from voirdire.materials.readers.nested import cells_of, is_plain, parse
from voirdire.materials.sheet import CONVERTED, Sheet, from_records


def read_json(text: str, file: str, wanted: Collection[str]) -> Sheet:
    """Either kind may have either suffix."""
    try:
        first, _, rest = text.strip().partition("\n")
        if first.lstrip().startswith("{") and first.rstrip().endswith("}") and rest.strip():
            return _lines(text, file, wanted)
        return _document(text, file, wanted)
    except RecursionError:
        raise BadInput(f"{file}: its values are nested too deeply.") from None


def _lines(text: str, file: str, wanted: Collection[str]) -> Sheet:
    records = list(_objects(text, file))
    dialect = Dialect(kind="json-lines") if all(is_plain(record) for _, record in records) else CONVERTED
    return from_records(((number, cells_of(record, wanted)) for number, record in records), file, dialect)


def _objects(text: str, file: str) -> Iterator[tuple[int, Json]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                record = parse(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise BadInput(f"{file}, line {number}: each line must be one whole JSON object.")
            yield number, record


def _document(text: str, file: str, wanted: Collection[str]) -> Sheet:
    try:
        whole: Any = parse(text) if text.strip() else []
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{file}, line {error.lineno}: this is not JSON ({error.msg}). It is a list of objects, or each line must "
            "be one whole JSON object."
        ) from None
    if evaluations.is_inspect_log(whole):
        return evaluations.inspect_sheet(whole, whole.get("samples") or [], file)
    if evaluations.is_promptfoo_output(whole):
        return evaluations.promptfoo_sheet(whole, file)
    if isinstance(whole, dict):
        if "\n" not in text.strip() and not _lists_of_objects(whole):
            return _lines(text, file, wanted)
        if len(lists := _lists_of_objects(whole)) != 1:
            held = f"several lists of objects: {', '.join(lists)}" if lists else "no list of objects"
            raise BadInput(f"{file} holds {held}. Save one list, with an object for each row.")
        whole = whole[lists[0]]
    if not (isinstance(whole, list) and all(isinstance(each, dict) for each in whole)):
        raise BadInput(f"{file}: this is not a list with an object for each row.")
    return from_records(((number, cells_of(record, wanted)) for number, record in enumerate(whole, 1)), file)


def _lists_of_objects(whole: Json) -> list[str]:
    """Apart from chat messages, which are a cell."""
    lists = {key: value for key, value in whole.items() if isinstance(value, list) and value}
    return [key for key, rows in lists.items() if all(isinstance(row, dict) and "role" not in row for row in rows)]
