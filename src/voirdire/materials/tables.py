"""Tables as spreadsheets and scripts save them: CSV, TSV, JSON Lines and xlsx."""

import csv
import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.log import Dialect
from voirdire.materials.workbook import NoValue, read_pages

MAX_ROWS = 500_000
MAX_CELL = 1_000_000
ENCODING_FLAG_MEND = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
_ROWS_ABOVE_HEADER = 30
# Columns that are read without being asked for.
_OPTIONAL = ("id", "cluster", "source", "expected")

Grid = Iterable[tuple[int, list[str]]]
"""Rows of cells, each with the line or row number that a person would see."""


class Line(NamedTuple):
    number: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    file: str
    columns: list[str]
    lines: list[Line]
    dialect: Dialect


def column_name(header: str) -> str:
    """Headers match whatever their case and spacing."""
    return "_".join(unicodedata.normalize("NFC", header).casefold().replace("\ufeff", "").split())


def read_table(files: Files, spec: Text, wanted: Collection[str], mend: str = "") -> Sheet:
    """The table whose header has the wanted columns."""
    wanted = [column_name(each) for each in wanted]
    suffix = PurePath(spec.file).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise BadInput(f"{spec.file}: this kind of workbook cannot be read. Save it as .xlsx or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        sheet = _workbook(files.data(spec.file), spec, wanted)
    else:
        text = files.text(spec.file, spec.encoding, mend or encoding_mend(spec.file))
        is_json = suffix in (".jsonl", ".ndjson", ".json")
        sheet = _json_lines(text, spec.file, wanted) if is_json else _delimited(text, spec.file, wanted)
    if not sheet.lines:
        raise BadInput(f"{spec.file}: the table has no rows under its header.")
    return sheet


def encoding_mend(file: str) -> str:
    return (
        f'Save it as UTF-8, or declare it as a text with its encoding: [texts.NAME] file = "{file}", '
        'encoding = "cp1252" (or "latin-1", "cp932", "utf-16"), and use NAME in its place.'
    )


def _delimited(text: str, file: str, wanted: list[str]) -> Sheet:
    csv.field_size_limit(MAX_CELL)
    head = text[:200_000].split("\n")[:_ROWS_ABOVE_HEADER]
    tried = [(line, mark, next(csv.reader([line[:10_000]], delimiter=mark))) for line in head for mark in ",;\t|"]
    _, delimiter, header = max(tried, key=lambda each: (_found(each[2], wanted), len(each[2])))
    _require(header, wanted, file)
    # A header typed as "id, text, rival" has the same spaces in its rows.
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    dialect = Dialect(kind="delimited", delimiter=delimiter, skip_spaces=spaced, quoted=True)
    try:
        sheet = _sheet(_csv_rows(text, file, dialect), file, wanted, dialect)
        if delimiter != "\t" or not _joins_whole_rows(sheet, text, wanted):
            return sheet
    except _BadQuotes:
        if delimiter != "\t":
            raise
    # Scripts write tab-separated files without quoting, so a quote there is part of the text.
    dialect = replace(dialect, quoted=False)
    return _sheet(_csv_rows(text, file, dialect), file, wanted, dialect)


def _joins_whole_rows(sheet: Sheet, text: str, wanted: list[str]) -> bool:
    """Whether a quotation that runs on from one row of a TSV into the next was taken for one quoted cell."""
    joined = [number for number, cells in sheet.lines if any("\n" in cell and "\t" in cell for cell in cells.values())]
    lines = text.split("\n") if joined else []
    tabs = max(1, *map(sheet.columns.index, wanted))
    return any(all(line.count("\t") >= tabs for line in lines[at - 1 : at + 1]) for at in joined)


class _BadQuotes(BadInput):
    pass


def _csv_rows(text: str, file: str, dialect: Dialect) -> Grid:
    reader = csv.reader(
        (line[0] for line in re.finditer(r".*\n|.+", text)),
        delimiter=dialect.delimiter or ",",
        skipinitialspace=bool(dialect.skip_spaces),
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise BadInput(f"{file}, line {start}: a cell is over the limit of {MAX_CELL:,} characters.") from None
        raise _BadQuotes(
            f"{file}, line {start}: a quote is left open, or text follows a closing quote. "
            "Put the whole cell in quotes, and double each quote inside it."
        ) from None


def _found(cells: list[str], wanted: list[str]) -> int:
    return len(set(wanted) & {column_name(cell) for cell in cells})


def _require(header: list[str], wanted: list[str], file: str) -> None:
    columns = [column_name(cell) for cell in header if cell.strip()]
    for name in wanted:
        if name not in columns:
            hint = did_you_mean(name, [each[:40] for each in columns if each not in wanted] or columns)
            raise BadInput(f'{file}: there is no column "{name}". {hint if columns else "The file is empty."}')


def _sheet(grid: Grid, file: str, wanted: list[str], dialect: Dialect) -> Sheet:
    rows = iter(grid)
    above = []
    for _, header in islice(rows, _ROWS_ABOVE_HEADER):
        if _found(header, wanted) == len(set(wanted)):
            break
        above.append(header)
    else:
        _require(max(above, key=lambda cells: (_found(cells, wanted), len(cells)), default=[]), wanted, file)
    columns = [column_name(cell) for cell in header]
    if repeated := next((name for name in columns if name and columns.count(name) > 1), None):
        raise BadInput(f'{file}: two columns are called "{repeated}". Rename one of them.')
    lines: list[Line] = []
    for number, cells in rows:
        if cells == header or not any(cell.strip() for cell in cells):
            continue
        if dialect.kind == "delimited" and any(cell.strip() for cell in cells[len(columns) :]):
            raise BadInput(
                f"{file}, line {number}: this row has {len(cells)} cells, and the header has {len(columns)}. "
                f"Put quotes around a cell that holds {dialect.delimiter!r}."
            )
        padded = zip(columns, cells + [""] * len(columns), strict=False)
        lines.append(Line(number, {name: cell for name, cell in padded if name}))
        _limit(len(lines), file)
    return Sheet(file, [name for name in columns if name], lines, dialect)


def _limit(rows: int, file: str) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"{file} is over the limit of {MAX_ROWS:,} rows. Cut it down first.")


def _json_lines(text: str, file: str, wanted: list[str]) -> Sheet:
    lines: list[Line] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line, parse_float=str, parse_int=str, parse_constant=_constant)
            cells = {column_name(name): _cell(value) for name, value in row.items()}
            "".join([*cells, *cells.values()]).encode()
        except (ValueError, AttributeError, RecursionError):
            array = " This is one JSON array: save it as JSON Lines." if text.lstrip().startswith("[") else ""
            raise BadInput(f"{file}, line {number}: each line must be one whole JSON object.{array}") from None
        if any(cell.strip() for cell in cells.values()):
            lines.append(Line(number, cells))
        _limit(len(lines), file)
    columns = list(dict.fromkeys(name for line in lines for name in line.cells))
    _require(columns, wanted, file)
    filled = [Line(number, {name: cells.get(name, "") for name in columns}) for number, cells in lines]
    return Sheet(file, columns, filled, Dialect(kind="json-lines"))


def _constant(written: str) -> str | None:
    """NaN is how pandas writes an empty cell."""
    return None if written == "NaN" else written


def _workbook(data: bytes, spec: Text, wanted: list[str]) -> Sheet:
    pages = read_pages(data, spec)
    fits = {
        name: max((_found(list(map(_cell, row)), wanted) for row in rows[:_ROWS_ABOVE_HEADER]), default=0)
        for name, rows in pages.items()
    }
    if len(whole := [name for name, found in fits.items() if found == len(set(wanted))]) > 1:
        raise BadInput(
            f"{spec.file}: the sheets {', '.join(whole)} all have these columns. Save one of them alone or, "
            f'in a design, declare [texts.NAME] file = "{spec.file}", sheet = "{whole[0]}", and use NAME in its place.'
        )
    rows = pages[max(fits, key=fits.__getitem__)]
    sheet = _sheet(enumerate((list(map(_cell, row)) for row in rows), 1), spec.file, wanted, Dialect(kind="xlsx"))
    for number, cells in sheet.lines:
        for column in (*wanted, *_OPTIONAL):
            if isinstance(cell := cells.get(column), NoValue):
                raise BadInput(f'{spec.file}, row {number}: the cell under "{column}" {cell.fault}.')
    return sheet


def _cell(value: object) -> str:
    if isinstance(value, NoValue):
        return value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
