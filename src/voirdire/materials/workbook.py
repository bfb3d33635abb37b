"""The cells of an xlsx workbook, as a person sees them."""

import io
import re
import zipfile
from collections.abc import Iterator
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
        pages = {
            page.title: _rows(page, formulas and formulas[page.title])
            for page in book.worksheets
            if spec.sheet in (None, page.title)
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


def _rows(page: Any, formulas: Any) -> Rows:
    rows: Rows = []
    for cells, written in zip(_cells(page), _cells(formulas) if formulas else repeat(()), strict=False):
        calculated = {at for at, cell in enumerate(written) if cell.data_type == "f"}
        rows.append([_shown(cell, at in calculated) for at, cell in enumerate(cells)])
    for merged in getattr(page, "merged_cells", ()):
        # A cell that spans rows belongs to each of them.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _shown(cell: Any, has_formula: bool) -> object:
    from openpyxl.utils.escape import unescape

    if cell.data_type == "e" or (has_formula and cell.value is None and cell.data_type == "n"):
        return NoValue(cell.value or "")
    if isinstance(cell.value, str):
        return unescape(cell.value)
    # A number shown as 007 is an id whose zeros live in its format.
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, int | float) and (percent := re.fullmatch(r"0\.?(0*)%", cell.number_format)):
        return f"{cell.value:.{len(percent[1])}%}"
    return cell.value
