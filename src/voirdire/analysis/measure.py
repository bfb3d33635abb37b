"""How selected votes become a finding's observations."""

from collections.abc import Sequence
from itertools import combinations
from operator import add, attrgetter, sub
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots, Column
from voirdire.analysis.selection import Selection, voting
from voirdire.design.base import Where
from voirdire.errors import BadInput
from voirdire.plan.plan import Call, factor


class Side(NamedTuple):
    """One term of a contrast. Its cells are units' numbers or calls' positions, one for each observation."""

    added: bool
    cells: list[int]


class Measure:
    """Observations: the value of each vote or unit, less those of the cells that a contrast pairs it with."""

    def __init__(
        self, selection: Selection, sense: str | None, toward: str, level: str, minus: Sequence[Where] = ()
    ) -> None:
        self.plan, self.sense, self.toward, self.of_units = selection.plan, sense, toward, level == "unit"
        selection = voting(selection, sense, toward)
        self.of_texts = self.plan.design.task.is_single and not (self.of_units and selection.units())
        """Whether its cells are single texts, as they are where there is nothing to compare them with."""
        if toward == "expected":
            self.of_texts = self.plan.design.labels_texts
        self.of_units = self.of_units and not self.of_texts
        own = self._cells(selection)
        self.sides = self._contrast(selection, minus) if minus else [Side(True, own)]
        self.cells = self.sides[0].cells
        self.unpaired = len(own) - len(self.cells)
        self.anchors = [self._anchor(cell) for cell in self.cells]
        """For each observation, a call that has its factors."""

    def _cells(self, selection: Selection) -> list[int]:
        return [unit.number for unit in selection.units()] if self.of_units else selection.votes()

    def _anchor(self, cell: int) -> Call:
        return self.plan.calls[self.plan.units[cell].calls[0] if self.of_units else cell]

    def _contrast(self, selection: Selection, minus: Sequence[Where]) -> list[Side]:
        """A side for each subset of the changes, of which those with an odd number are subtracted."""
        varied = {name for where in minus for name in where}
        subsets = [subset for size in range(len(minus) + 1) for subset in combinations(minus, size)]
        keyed = []
        for subset in subsets:
            changes = {name: levels for where in subset for name, levels in where.items()}
            keyed.append(self._by_pairing_key(self._cells(selection.changed(changes)), varied))
        shared = [key for key in keyed[0] if all(key in side for side in keyed)]
        return [
            Side(len(subset) % 2 == 0, [cells[key] for key in shared])
            for subset, cells in zip(subsets, keyed, strict=True)
        ]

    def _by_pairing_key(self, cells: list[int], varied: set[str]) -> dict[tuple[str, ...], int]:
        same_item = varied <= {"condition", "juror", "order"}
        shared = ["condition", "juror"] if self.of_units else ["condition", "juror", "order"]
        names = (["arm", "item"] if same_item else ["row"]) + [name for name in shared if name not in varied]
        readers = [factor(name) for name in names]
        if self.of_texts:
            names = ["row", *(name for name in ("condition", "juror") if name not in varied)]
            readers = [factor(name) for name in names]
            if same_item:
                readers += [attrgetter("passage"), lambda call: call.candidates[0]]
        keyed = {tuple([read(self._anchor(cell)) for read in readers]): cell for cell in cells}
        if len(keyed) < len(cells):
            raise BadInput(f"its cells cannot be paired: one side has several with the same {', '.join(names)}")
        return keyed

    def positions(self, observations: Sequence[int] | None = None) -> list[int]:
        """Every call that is read, by all observations or by some."""
        chosen = range(len(self.cells)) if observations is None else observations
        cells = {side.cells[at] for side in self.sides for at in chosen}
        return sorted(at for cell in cells for at in self.plan.units[cell].calls) if self.of_units else sorted(cells)

    def column(self, ballots: Ballots) -> Column:
        """The value of every cell of the plan."""
        return ballots.by_unit(self.sense, self.toward) if self.of_units else ballots.by_call(self.sense, self.toward)

    def sides_taken(self, ballots: Ballots) -> Column:
        """Every cell as +1, 0 or -1. One text is at +1 if it passes."""
        if self.of_texts and self.toward == "text":
            return ballots.by_call(self.sense, "pass")
        column = self.column(ballots)
        return column.signs() if self.plan.design.task.is_single else column

    def observe(self, ballots: Ballots) -> Column:
        return self.combine(self.column(ballots))

    def combine(self, column: Column) -> Column:
        low = self._sum(column.low, column.high)
        if column.void:
            by_side = ([column.void[cell] for cell in side.cells] for side in self.sides)
            void = [any(sides) for sides in zip(*by_side, strict=True)]
            if any(void):
                return Column(low, self._sum(column.high, column.low), void)
        return Column(low, low)

    def _sum(self, added: Sequence[int], subtracted: Sequence[int]) -> list[int]:
        total = [added[cell] for cell in self.cells]
        for side in self.sides[1:]:
            operation, values = (add, added) if side.added else (sub, subtracted)
            total = list(map(operation, total, [values[cell] for cell in side.cells]))
        return total
