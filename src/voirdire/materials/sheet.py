"""The one kind of table that every reader gives."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.log import Dialect

MAX_ROWS = 500_000
ROWS_ABOVE_HEADER = 30
CONVERTED = Dialect(kind="converted")

Grid = Iterable[tuple[int, list[str]]]
"""Rows of cells, each with the line or row number that a person would see."""


class NoSuchColumn(BadInput):
    """A table lacks a column that was asked for."""


class Line(NamedTuple):
    number: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    file: str
    headers: dict[str, str]
    """Each column, and its header as it was written."""
    lines: list[Line]
    dialect: Dialect
    maker: str = ""
    """The tool or the standard whose file it is, if that fixes what its columns mean."""
    is_long: bool = False
    """Whether it has a row for each system's text."""
    systems: list[str] = field(default_factory=list)
    """The columns that hold their texts, once a long table has been made wide."""

    @property
    def columns(self) -> list[str]:
        return list(self.headers)


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    """Headers match whatever their case and spacing."""
    return "_".join(unicodedata.normalize("NFC", header).casefold().replace("\ufeff", "").split())


def one_spelling(values: Iterable[str], what: str) -> None:
    """Names that differ only in case or spacing are more likely a slip than two things."""
    spellings: dict[str, str] = {}
    for value in dict.fromkeys(values):
        if (other := spellings.setdefault(column_name(value), value)) != value:
            raise BadInput(f'{what} has both "{other}" and "{value}". Spell each one way.')


def found(cells: Sequence[str], wanted: Collection[str]) -> int:
    return len(set(wanted) & {column_name(cell) for cell in cells})


def require(header: Iterable[str], wanted: Collection[str], file: str) -> None:
    columns = [column_name(cell) for cell in header if cell.strip()]
    for name in wanted:
        if name not in columns:
            hint = did_you_mean(name, [each[:40] for each in columns if each not in wanted] or columns)
            raise NoSuchColumn(f'{file}: there is no column "{name}". {hint if columns else "The file is empty."}')


def from_grid(grid: Grid, file: str, wanted: Collection[str], dialect: Dialect) -> Sheet:
    rows = iter(grid)
    top = list(islice(rows, ROWS_ABOVE_HEADER))
    at = _header_row([cells for _, cells in top], wanted, file)
    header = top[at][1]
    columns = [column_name(cell) for cell in header]
    if repeated := next((name for name in columns if name and columns.count(name) > 1), None):
        raise BadInput(f'{file}: two columns are called "{repeated}". Rename one of them.')
    lines: list[Line] = []
    for number, cells in chain(top[at + 1 :], rows):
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
    headers = {name: _tidy(written) for name, written in zip(columns, header, strict=True) if name}
    return Sheet(file, headers, lines, dialect)


def _header_row(top: list[list[str]], wanted: Collection[str], file: str) -> int:
    """The first row with the wanted columns. Without any, the first that is too wide to be a title."""
    if wanted:
        best = max(top, key=lambda cells: (found(cells, wanted), len(cells)), default=[])
        require(best, wanted, file)
        return next(at for at, cells in enumerate(top) if found(cells, wanted) == len(set(wanted)))
    if not any(widths := [sum(bool(cell.strip()) for cell in cells) for cells in top]):
        raise BadInput(f"{file}: the file is empty.")
    # The header over a table's index is blank.
    least = max(widths) if max(widths) < 3 else max(widths) - 1
    return next(at for at, width in enumerate(widths) if width >= least)


def from_records(records: Iterable[tuple[int, Mapping[str, str]]], file: str, dialect: Dialect = CONVERTED) -> Sheet:
    """A key that a record lacks is an empty cell."""
    names: dict[str, str] = {}
    lines: list[Line] = []
    for number, record in records:
        names |= {written: column_name(written) for written in record if written not in names}
        if any(cell.strip() for cell in record.values()):
            lines.append(Line(number, {names[written]: cell for written, cell in record.items()}))
        _limit(len(lines), file)
    headers = {name: _tidy(written) for written, name in names.items()}
    blank = dict.fromkeys(headers, "")
    return Sheet(file, headers, [Line(number, blank | cells) for number, cells in lines], dialect)


def _tidy(header: str) -> str:
    return " ".join(unicodedata.normalize("NFC", header).replace("\ufeff", "").split())


def _limit(rows: int, file: str) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"{file} is over the limit of {MAX_ROWS:,} rows. Cut it down first.")
