"""The cells of an xlsx workbook, as a person sees them."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from itertools import repeat
from typing import Any

from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.log import Dialect
from voirdire.materials.readers.nested import as_text
from voirdire.materials.sheet import ROWS_ABOVE_HEADER, Sheet, found, from_grid

MAX_UNPACKED = 1000 * 2**20
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    OSError,
    SyntaxError,
    NotImplementedError,
)

Rows = list[list[str]]


class NoValue(str):
    """A cell whose formula gave no value. It matters only in a column that is used."""

    @property
    def fault(self) -> str:
        if self:
            return f"shows the error {self}. Mend it, or clear it"
        return "has a formula that was never calculated. Open the file in a spreadsheet, and save it"


def refuse_errors(sheet: Sheet, used: Collection[str]) -> None:
    for number, cells in sheet.lines:
        for column in used:
            if isinstance(cell := cells.get(column), NoValue):
                raise BadInput(f'{sheet.file}, row {number}: the cell under "{column}" {cell.fault}.')


def read_workbook(data: bytes, file: str, page: str | None, wanted: Collection[str]) -> Sheet:
    with warnings.catch_warnings(action="ignore"):
        pages = {name: rows for name, rows in _pages(data, file, page).items() if any(map(any, rows))} or {"": []}
    fits = {
        name: max((found(row, wanted) for row in rows[:ROWS_ABOVE_HEADER]), default=0) for name, rows in pages.items()
    }
    if wanted and len(whole := [name for name, count in fits.items() if count == len(set(wanted))]) > 1:
        raise BadInput(
            f"{file}: the sheets {', '.join(whole)} all have these columns. Save one of them alone or, "
            f'in a design, declare [texts.NAME] file = "{file}", sheet = "{whole[0]}", and use NAME in its place.'
        )
    rows = pages[max(fits, key=lambda name: (fits[name], len(pages[name])))]
    return from_grid(enumerate(rows, 1), file, wanted, Dialect(kind="xlsx"))


def _pages(data: bytes, file: str, wanted: str | None) -> dict[str, Rows]:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise BadInput(f"{file} unpacks to over {MAX_UNPACKED >> 20} MB. Cut it down first.")
        # Streaming takes little memory, but shows no merged cells, and either formulas or their values.
        book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        written = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
        # Some libraries save 0 for every formula, and ask the spreadsheet to calculate it.
        placeholders = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
        pages = {}
        for page in book.worksheets:
            if wanted == page.title or (wanted is None and page.sheet_state == "visible"):
                xml = archive.read(page._worksheet_path)
                formulas = written[page.title] if re.search(rb"<(?:\w+:)?f[ >]", xml) else None
                pages[page.title] = _unmerged(_rows(page, formulas, placeholders), xml)
    except _UNREADABLE as error:
        mend = "Open it in a spreadsheet, and save it again as xlsx or as CSV."
        raise BadInput(f"{file}: this is not an xlsx workbook that can be read ({error}). {mend}") from None
    if not pages:
        raise BadInput(f'{file}: there is no sheet "{wanted}". {did_you_mean(wanted or "", book.sheetnames)}')
    return pages


def _cells(page: Any) -> Iterator[Any]:
    if hasattr(page, "reset_dimensions"):
        page.reset_dimensions()
    yield from page.iter_rows()


def _rows(page: Any, formulas: Any, placeholders: tuple[object, ...]) -> Rows:
    rows: Rows = []
    for cells, written in zip(_cells(page), _cells(formulas) if formulas else repeat(()), strict=False):
        calculated = {at for at, cell in enumerate(written) if cell.data_type == "f"}
        rows.append([_text(_shown(cell, placeholders if at in calculated else ())) for at, cell in enumerate(cells)])
    return rows


def _unmerged(rows: Rows, xml: bytes) -> Rows:
    """A cell that spans rows belongs to each, but a row with nothing of its own is only the rest of a tall one."""
    from openpyxl.utils import range_boundaries

    own = [any(row) for row in rows]
    for span in re.findall(rb"<(?:\w+:)?mergeCell [^>]*ref=[\"']([A-Z0-9:]+)", xml):
        left, top, _, bottom = range_boundaries(span.decode())
        column, first = (left or 1) - 1, (top or 1) - 1
        for at in range(first + 1, min(bottom or len(rows), len(rows))):
            if own[at] and column < len(rows[first]):
                rows[at] += [""] * (column + 1 - len(rows[at]))
                rows[at][column] = rows[first][column]
    return rows


def _text(value: object) -> str:
    if isinstance(value, NoValue):
        return value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return as_text(value if value is None or isinstance(value, bool) else str(value))


def _shown(cell: Any, placeholders: tuple[object, ...]) -> object:
    value = cell.value
    if cell.data_type == "e" or (cell.data_type == "n" and value in placeholders):
        return NoValue(value or "")
    if isinstance(value, str):
        # XML cannot hold control characters, so a workbook spells them out.
        return re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
    # A number shown as 007 is an id whose zeros live in its format.
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if cell.data_type == "n" and value is not None and (percent := re.search(r"0(\.0+)?( ?%)", cell.number_format)):
        return f"{(100 * Decimal(str(value))).quantize(Decimal(percent[1] or 1), ROUND_HALF_UP)}{percent[2]}"
    return value
