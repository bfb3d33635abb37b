"""A table with one row a judgment, turned into one with a row for each item."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from voirdire.errors import BadInput
from voirdire.materials.sheet import Sheet, column_name

VOID = "void"
_NO_TEXT = "(The text was not imported.)"
_KEYS = ("item", "system", "juror")


@dataclass(frozen=True)
class Wide:
    rows: list[dict[str, str]]
    jurors: list[str]
    systems: list[str]
    fields: list[str]
    """The other columns that have one value for an item."""

    def column(self, *parts: str) -> str:
        """Its name, with a `*` for the system if there are any."""
        return column_name(" ".join([*(part.replace("*", "x") for part in parts), "*" if self.systems else ""]))


def plain_name(cell: str) -> str:
    """Names match however their accents are encoded."""
    return normalize("NFC", cell).strip()


def plain_score(cell: str) -> str:
    """A score may be typed in full-width digits."""
    return normalize("NFKC", cell).strip()


def _plain(column: str, cell: str) -> str:
    if column in ("score", "expected"):
        return plain_score(cell)
    return plain_name(cell) if column in _KEYS else cell.strip()


def widen(sheet: Sheet, verdict: str) -> Wide:
    """`verdict` is the judgment's column. Any other keeps a value for each item, system or juror, as it needs."""
    lines = [
        (f"{sheet.file}, line {number}", {name: _plain(name, cell) for name, cell in cells.items()})
        for number, cells in sheet.lines
    ]
    keys = [key for key in _KEYS if key in sheet.columns]
    seen: dict[tuple[str, ...], str] = {}
    for place, cells in lines:
        if blank := next((key for key in keys if not cells[key]), None):
            raise BadInput(f"{place}: the {blank} is blank.")
        if (first := seen.setdefault(tuple(cells[key] for key in keys), place)) != place:
            raise BadInput(
                f"{place}: {first.rpartition(', ')[2]} has the same {', '.join(keys)}. If they are of different "
                "things, give each an item of its own. If not, keep one."
            )

    def clash(column: str, by: Sequence[str]) -> str | None:
        """The first place where the column has a second value for the same keys."""
        values: dict[tuple[str, ...], str] = {}
        filled = ((place, cells) for place, cells in lines if cells[column])
        return next(
            (
                place
                for place, cells in filled
                if values.setdefault(tuple(cells[key] for key in by), cells[column]) != cells[column]
            ),
            None,
        )

    for column, by in (("cluster", keys[:1]), ("source", keys[:1]), ("expected", keys[:-1]), ("text", keys[:-1])):
        if column in sheet.columns and (at := clash(column, by)):
            raise BadInput(f"{at}: an earlier row gives the same {' and '.join(by)} another {column}.")
    others = [
        name for name in sheet.columns if name not in (*keys, verdict, "id", "cluster", "source", "expected", "text")
    ]
    fields = [name for name in others if name != "reason" and not clash(name, keys[:1])]
    jurors, systems = (
        list(dict.fromkeys(cells[key] for _, cells in lines if key in cells)) for key in ("juror", "system")
    )
    wide, rows, meanings = Wide([], jurors, systems, fields), dict[str, dict[str, str]](), dict[str, tuple[str, ...]]()
    for place, cells in lines:
        row, system, juror = rows.setdefault(cells["item"], {}), cells.get("system", ""), cells["juror"]
        values = {("id",): cells["item"], (juror, verdict, system): cells[verdict] or VOID}
        values |= {(name,): cells[name] for name in ("cluster", "source", *fields) if name in cells}
        values |= {(juror, name, system): cells[name] for name in others if name not in fields}
        values |= {("expected", system): cells["expected"]} if "expected" in cells else {}
        for meaning, value in values.items():
            name = column_name(" ".join([meaning[0].replace("*", "x"), *meaning[1:]]))
            if meanings.setdefault(name, meaning) != meaning or name == column_name(system or "text"):
                raise BadInput(
                    f'{place}: "{name}" would mean two things, as names match whatever their case. Rename one.'
                )
            row[name] = value or row.get(name, "")
        text = column_name(system or "text")
        if meanings.setdefault(text, ("text of", system)) != ("text of", system):
            raise BadInput(f'{place}: the system "{system}" has the name of a column, or of another system. Rename it.')
        row[text] = cells.get("text") or row.get(text, _NO_TEXT)
    wide.rows.extend(rows.values())
    return wide
