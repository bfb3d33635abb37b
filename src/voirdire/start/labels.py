"""People's labels in a user's table, or the people who are to give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.cells import are_pass_or_fail, grade_of, read_number
from voirdire.materials.sheet import Line
from voirdire.plan.plan import FACTORS
from voirdire.start.request import TableRequest
from voirdire.start.survey import Survey

_MOST_LEVELS = 12


@dataclass(frozen=True)
class LabelColumns:
    """A column, or a pattern of columns, for each rater."""

    raters: Sequence[str]
    candidates: Sequence[str]

    @classmethod
    def of(cls, table: Survey, request: TableRequest) -> "LabelColumns":
        raters = table.labels
        found = cls(raters, table.candidates)
        if absent := next((each for each in found.columns if each not in table.columns), None):
            raise BadInput(f'{request.table}: there is no column "{absent}". {did_you_mean(absent, table.columns)}')
        if request.single and len(table.candidates) > 1 and request.label_columns and not found.per_candidate:
            raise BadInput(
                "Each candidate needs its own labels. Put a * for its name, as in --column expected='human_*'."
            )
        of_one_text = request.single and len(table.candidates) == 1
        of_pairs = not request.single and len(table.candidates) > 1
        return found if of_one_text or of_pairs or found.per_candidate else cls([], [])

    def __bool__(self) -> bool:
        return bool(self.raters)

    @property
    def per_candidate(self) -> bool:
        return bool(self.raters) and all("*" in each for each in self.raters)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(each.replace("*", name) for each in self.raters for name in self.candidates))

    def cells(self, lines: Sequence[Line]) -> list[str]:
        return [cell for line in lines for column in self.columns if (cell := line.cells[column].strip())]

    def are_compared(self, lines: Sequence[Line], request: TableRequest) -> bool:
        """Whether they are numbers on a scale of their own, which say only which candidate is the better."""
        if not (self.per_candidate and len(self.candidates) > 1):
            return False
        cells = self.cells(lines)
        off_scale = any(grade_of(cell, request.scale or (0, 1)) is None for cell in cells)
        return not request.single or (off_scale and all(read_number(cell) is not None for cell in cells))


def verdict_keys(labels: Sequence[str], scale: tuple[int, int] | None) -> dict[str, bool]:
    """What `[people]` needs if they wrote only pass and fail, and the judge gives scores."""
    return {"pass_or_fail": True} if are_pass_or_fail(labels) and scale not in (None, (0, 1)) else {}


def breakdowns(fields: Mapping[str, Sequence[str]]) -> list[str]:
    """The fields with few enough values, over their rows, for agreement to be given by each."""
    others = {name: {cell.strip() for cell in cells} for name, cells in fields.items() if name not in FACTORS}
    # A column of verdicts is another rater's, and no kind of row.
    levels = {
        name: len(values)
        for name, values in others.items()
        if any(value and grade_of(value, (0, 10)) is None for value in values)
    }
    return [name for name, count in levels.items() if 1 < count <= min(_MOST_LEVELS, len(fields[name]) // 4)]
