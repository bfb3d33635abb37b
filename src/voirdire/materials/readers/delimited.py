"""CSV and its kin, as spreadsheets and scripts save them."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, pairwise

from voirdire.errors import BadInput
from voirdire.materials.log import Dialect
from voirdire.materials.readers.mqm import is_mqm
from voirdire.materials.sheet import ROWS_ABOVE_HEADER, Grid, Sheet, column_name, found, from_grid, require

MAX_CELL = 1_000_000
_DELIMITERS = ",;\t|"


def read_delimited(as_saved: str, file: str, wanted: Collection[str]) -> Sheet:
    """`as_saved` has the file's own line endings."""
    csv.field_size_limit(MAX_CELL)
    text = as_saved.replace("\r\n", "\n").replace("\r", "\n")
    if is_mqm(list(map(column_name, text[:2000].partition("\n")[0].split("\t")))):
        dialect = Dialect(kind="delimited", delimiter="\t", skip_spaces=False, quoted=False)
        return from_grid(_csv_rows(text, file, dialect), file, [], dialect)
    delimiter, header = _header(text[:200_000], wanted)
    require(header, wanted, file)
    # A header typed as "id, text, rival" has the same spaces in its rows.
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    dialect = Dialect(kind="delimited", delimiter=delimiter, skip_spaces=spaced, quoted=True)
    try:
        sheet = from_grid(_csv_rows(text, file, dialect), file, wanted, dialect)
        unquoted = delimiter == "\t" and _joins_whole_rows(sheet, text, wanted)
    except _BadQuotes:
        if not (unquoted := delimiter == "\t"):
            raise
    if unquoted:
        # Scripts write tab-separated files without quoting, so a quote there is part of the text.
        dialect = replace(dialect, quoted=False)
        sheet = from_grid(_csv_rows(text, file, dialect), file, wanted, dialect)
    if "\n" in as_saved and re.search(r"\r(?![\r\n])", as_saved):
        _refuse_cut_rows(as_saved, _csv_rows(text, file, dialect), file)
    return sheet


def _header(head: str, wanted: Collection[str]) -> tuple[str, list[str]]:
    """The delimiter, and the row that looks most like the header."""
    lines = re.findall(r".*\n|.+", head)
    rows = {mark: list(islice(csv.reader(lines, delimiter=mark), ROWS_ABOVE_HEADER)) for mark in _DELIMITERS}
    if not wanted:
        # The right delimiter cuts the most rows into the same number of cells.
        shapes = Counter((mark, len(row)) for mark in rows for row in rows[mark] if len(row) > 1)
        mark, width = max(shapes, key=lambda shape: (shapes[shape], shape[1]), default=("\t", 1))
        return mark, next((row for row in rows[mark] if len(row) == width), [])
    # A quote that is left open above the header must not hide it, so each line is also tried alone.
    alone = [(mark, next(csv.reader([line], delimiter=mark))) for line in lines[:ROWS_ABOVE_HEADER] for mark in rows]
    tried = [*alone, *((mark, row) for mark in rows for row in rows[mark])]
    return max(tried, key=lambda each: (found(each[1], wanted), len(each[1])), default=(",", []))


def _refuse_cut_rows(as_saved: str, grid: Grid, file: str) -> None:
    """Among line feeds, a lone carriage return that leaves a short row was part of a cell."""
    endings = re.findall(r"\r\n|\r|\n", as_saved)
    for (_, before), (number, after) in pairwise(grid):
        if endings[number - 2] == "\r" and before and after and len(before) != len(after):
            line = sum(ending != "\r" for ending in endings[: number - 1]) + 1
            raise BadInput(
                f'{file}, line {line}: a stray carriage return, before "{after[0][:30]}", would cut this row in two. '
                "Delete it, or put the cell in quotes."
            )


def _joins_whole_rows(sheet: Sheet, text: str, wanted: Collection[str]) -> bool:
    """Whether a quotation that runs on from one row of a TSV into the next was taken for one quoted cell."""
    joined = [number for number, cells in sheet.lines if any("\n" in cell and "\t" in cell for cell in cells.values())]
    lines = text.split("\n") if joined else []
    tabs = max([1, *map(sheet.columns.index, wanted or sheet.columns)])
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
