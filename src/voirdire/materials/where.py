"""The rows that an arm's `where` takes. People's labels match by what they mean, however they are spelt."""

from collections import Counter
from functools import cache

from voirdire.design.materials import Arm
from voirdire.design.model import Design
from voirdire.materials.cells import TIES, passage_columns, read_choice, read_grade
from voirdire.materials.item import Row
from voirdire.materials.rows import value_of
from voirdire.materials.sheet import column_name


def matching(rows: list[Row], arm: str, design: Design) -> list[Row]:
    for field in design.arms[arm].where:
        rows = _matching_in(field, rows, arm, design)
    return rows


def unlisted_labels(rows: list[Row], arm: str, design: Design) -> Counter[str]:
    """The labels that are left out, each with its number of rows. A tie cannot show that a judge is right."""
    labels = Counter[str]()
    for field in design.arms[arm].where:
        if _holds_labels(field, arm, design):
            kept = {row.id for row in _matching_in(field, rows, arm, design)}
            labels.update(row.cells[column_name(field)].strip()[:40] for row in rows if row.id not in kept)
    ties = () if design.task.is_single else TIES
    return Counter({label: count for label, count in labels.items() if label and column_name(label) not in ties})


def _matching_in(field: str, rows: list[Row], arm: str, design: Design) -> list[Row]:
    by_meaning = design.people and _holds_labels(field, arm, design)

    @cache
    def read(cell: str) -> int | str | None:
        return _meaning(cell, design.arms[arm], design) if by_meaning else cell

    wanted = set(map(read, design.arms[arm].where[field]))
    return [row for row in rows if read(value_of(row, field, f"arms.{arm}.where")) in wanted]


def _holds_labels(field: str, arm: str, design: Design) -> bool:
    raters = design.people.columns if design.people else ["expected"]
    names = passage_columns(design.arms[arm])
    return column_name(field) in {column_name(rater.replace("*", name)) for rater in raters for name in names}


def _meaning(label: str, arm: Arm, design: Design) -> int | str | None:
    try:
        if design.task.is_single:
            return read_grade(label, design.task.scale)
        if not arm.candidates or column_name(label) in TIES:
            return read_choice(label, arm, (arm.text, arm.rival))
    except ValueError:
        pass
    return column_name(label)
