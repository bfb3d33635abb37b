"""The cells of an xlsx workbook, as a person sees them."""

import io
import re
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from itertools import repeat
from typing import Any

from voirdire.design.materials import Text
from voirdire.errors import BadInput, did_you_mean

_MAX_UNPACKED = 1000 * 2**20

Rows = list[list[object]]


class NoValue(str):
    """A cell whose formula gave no value. It matters only in a column that is used."""

    @property
    def fault(self) -> str:
        if self:
            return f"shows the error {self}. Mend it, or clear it"
        return "has a formula that was never calculated. Open the file in a spreadsheet, and save it"


def read_pages(data: bytes, spec: Text) -> dict[str, Rows]:
    import openpyxl

    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED:
            raise BadInput(f"{spec.file} unpacks to over {_MAX_UNPACKED >> 20} MB. Cut it down first.")
        # Streaming is much faster, but shows no merged cells, and either formulas or their values.
        parts = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        tags = {tag for part in parts for tag in re.findall(rb"<(?:\w+:)?(mergeCell|f)[ >]", part)}
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=b"mergeCell" not in tags, data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True) if b"f" in tags else None
        # Some libraries save 0 for every formula, and ask the spreadsheet to calculate it.
        placeholders = (None, 0) if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else (None,)
        pages = {
            page.title: _rows(page, formulas and formulas[page.title], placeholders)
            for page in book.worksheets
            if spec.sheet == page.title or (spec.sheet is None and page.sheet_state == "visible")
        }
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, SyntaxError) as error:
        raise BadInput(f"{spec.file}: this is not an xlsx workbook that can be read ({error}).") from None
    if not pages:
        hint = did_you_mean(spec.sheet or "", book.sheetnames)
        raise BadInput(f'{spec.file}: there is no sheet "{spec.sheet}". {hint}')
    return pages


def _cells(page: Any) -> Iterator[Any]:
    if hasattr(page, "reset_dimensions"):
        page.reset_dimensions()
    yield from page.iter_rows()


def _rows(page: Any, formulas: Any, placeholders: tuple[object, ...]) -> Rows:
    rows: Rows = []
    for cells, written in zip(_cells(page), _cells(formulas) if formulas else repeat(()), strict=False):
        calculated = {at for at, cell in enumerate(written) if cell.data_type == "f"}
        rows.append([_shown(cell, placeholders if at in calculated else ()) for at, cell in enumerate(cells)])
    # A cell that spans rows belongs to each of them, but a row with nothing of its own is only the rest of a tall one.
    own = [any(cell is not None for cell in row) for row in rows]
    for merged in getattr(page, "merged_cells", ()):
        for at in filter(own.__getitem__, range(merged.min_row, min(merged.max_row, len(rows)))):
            rows[at][merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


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
