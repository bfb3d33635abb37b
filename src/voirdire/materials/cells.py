"""Reading judgments out of a row's cells: a choice, pass or fail, or a number."""

import re
from collections.abc import Collection
from decimal import Decimal

from voirdire.design.materials import Arm
from voirdire.materials.item import Item
from voirdire.materials.sheet import column_name

TIES = ("tie", "none", "n", "equal")
YES, NO = ("yes", "y", "true"), ("no", "n", "false")
_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
_PASSES = ("pass", "passed", "correct", *YES)
_FAILS = ("fail", "failed", "incorrect", *NO)


def passage_columns(arm: Arm, single: bool = False) -> list[str]:
    """The columns that an arm shows as text or as rival. With `single`, only those that it must have."""
    if arm.candidates:
        return list(dict.fromkeys([*arm.candidates, *([arm.baseline] if arm.baseline else [])]))
    return [arm.text] if arm.operator or (single and arm.rival in ("rival", "")) else [arm.text, arm.rival]


def cell_of(item: Item, column: str, candidate: str) -> str:
    """A `*` in the column stands for the candidate's name."""
    return item.fields.get(column_name(column.replace("*", candidate)), "")


def read_choice(cell: str, arm: Arm, names: tuple[str, str]) -> int | None:
    """The vote of a cell that names the better candidate. None if it is blank, or names neither of these two."""
    written = column_name(cell)
    meanings: dict[str, int | None] = {"": None, **dict.fromkeys(TIES, 0)}
    meanings |= dict.fromkeys(map(column_name, passage_columns(arm))) if arm.candidates else {"text": 1, "rival": -1}
    meanings |= {column_name(names[0]): 1, column_name(names[1]): -1}
    if written not in meanings:
        choices = ", ".join(dict.fromkeys([*passage_columns(arm), "tie"]))
        raise ValueError(f'is "{written}". It names the better column: one of {choices}.')
    return meanings[written]


def read_number(written: str) -> Decimal | None:
    """A spreadsheet may write a decimal comma, or a typographic minus."""
    text = written.strip().replace("−", "-").replace(",", ".")
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def read_pass_or_fail(written: str) -> bool | None:
    word = written.strip().lower()
    return word in _PASSES if word in _PASSES + _FAILS else None


def are_pass_or_fail(cells: Collection[str]) -> bool:
    """Whether there are some, and each is one of the two."""
    return bool(cells) and all(read_pass_or_fail(cell) is not None for cell in cells)


def read_grade(written: str, scale: tuple[int, int]) -> int:
    """A whole score on the scale, of which pass and fail are the ends. Raises `ValueError` with the reason."""
    if (passes := read_pass_or_fail(written)) is not None:
        return scale[1] if passes else scale[0]
    if (number := read_number(written)) is None:
        raise ValueError("the verdict is not pass, fail or a number")
    if not scale[0] <= number <= scale[1] or number != int(number):
        raise ValueError("a score is off the scale")
    return int(number)


def is_turned(said: str, meant: str | int, scale: tuple[int, int]) -> bool:
    """Whether a label gives a verdict another grade than it has by itself."""
    return len({grade_of(said, scale), grade_of(str(meant), scale)} - {None}) == 2


def grade_of(cell: str, scale: tuple[int, int]) -> int | None:
    try:
        return read_grade(cell, scale)
    except ValueError:
        return None
