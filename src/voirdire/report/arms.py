"""The counts of each arm, whatever its findings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from voirdire.analysis.ballots import sign
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.results import ArmResult, WithheldArm
from voirdire.analysis.selection import Selection
from voirdire.analysis.tallies import Tally
from voirdire.design.jurors import IMPORTED, SIMULATED
from voirdire.report.blocks import Cell, Counted, Link, Phrase, Table
from voirdire.report.sides import sides_of
from voirdire.report.words import share

_SIDES = {1: "for the first", -1: "for the second", 0: "undecided", None: "void"}


@dataclass(frozen=True)
class ArmCounts:
    """Numbers that open the votes or the units of an arm, or of a part of it."""

    conclusions: Conclusions
    where: dict[str, str]

    def _selection(self) -> Selection:
        where = {factor: [level] for factor, level in self.where.items()}
        return Selection(self.conclusions.plan, where, addenda=self.conclusions.unregistered)

    def _link(self, text: str, what: str, find: Callable[[], Sequence[Sequence[int]]]) -> Link:
        version = "+" if self.conclusions.unregistered else ""
        key = "/".join([version, *(f"{factor}={level}" for factor, level in self.where.items()), what])
        return Link(text, counted=Counted(key, ", ".join([*self.where.values(), what]), version, find))

    def name(self, text: str) -> Link:
        def find() -> Sequence[Sequence[int]]:
            units = self._selection().units()
            return [unit.calls for unit in units] or [[at] for at in self._selection().votes(valued=False)]

        return self._link(text, "all", find)

    def units(self, number: int, side: int | None) -> str | Link:
        def find() -> Sequence[Sequence[int]]:
            ballots = self.conclusions.ballots
            scores = ballots.by_unit()
            begun = (unit for unit in self._selection().units() if not ballots.owed.issuperset(unit.calls))
            return [
                unit.calls
                for unit in begun
                if (None if scores.is_void(unit.number) else sign(scores.low[unit.number])) == side
            ]

        return self._link(str(number), f"comparisons {_SIDES[side]}", find) if number else "0"

    def votes(self, number: int, side: int | None) -> str | Link:
        def find() -> Sequence[Sequence[int]]:
            ballots = self.conclusions.ballots
            return [
                [at] for at in self._selection().positions() if at not in ballots.owed and ballots.votes[at] == side
            ]

        return self._link(str(number), f"votes {_SIDES[side]}", find) if number else "0"


def own_labels(labels: Sequence[str], conclusions: Conclusions, juror: str | None) -> list[str]:
    """One juror's row does not bear the mark of another."""
    own = conclusions.design.jurors[juror].label if juror else None
    return [each for each in labels if not juror or each == own or each not in (SIMULATED, IMPORTED)]


def pairs_table(
    arms: dict[str, ArmResult], conclusions: Conclusions, by: Literal["juror", "condition"] | None
) -> Table:
    rows: list[list[Cell]] = []
    for name, arm in arms.items():
        if arm.tally:
            parts = {"juror": arm.tally.jurors, "condition": arm.tally.conditions}[by] if by else {"": arm.tally.whole}
            for level, tally in parts.items():
                counts = ArmCounts(conclusions, {"arm": name} | ({by: level} if by else {}))
                labels = own_labels(arm.labels, conclusions, level if by == "juror" else None)
                rows.append([counts.name(name), level, *_cells(tally, counts, labels)])
        elif not by and not arm.marks:
            rows.append([name, "", "", "", "", "", "WITHHELD" if isinstance(arm.detail, WithheldArm) else "WITHDRAWN"])
    head = ["Arm", (by or "").title(), "Comparisons: first / second / undecided / incomplete"]
    head += ["Votes: first / second / neither / void", "Right votes", "Right in both orders", "Remarks"]
    return Table(head, rows, " ".join(_sides(arms, conclusions)), "stacked")


def _sides(arms: dict[str, ArmResult], conclusions: Conclusions) -> Iterator[str]:
    named: dict[tuple[str, str], list[str]] = {}
    for name in arms:
        items = (item for item in conclusions.plan.items if item.arm == name)
        named.setdefault(sides_of(items, conclusions.design), []).append(name)
    for (first, second), names in named.items():
        if second != "the second":
            yield f"In {', '.join(names)} the first is {first}, and the second is {second}."


def _cells(tally: Tally, counts: ArmCounts, labels: list[str]) -> list[Cell]:
    def four(count: Callable[[int, int | None], str | Link], *numbers: int) -> Phrase:
        first, second, neither, void = map(count, numbers, _SIDES)
        return Phrase(first, " / ", second, " / ", neither, " / ", void)

    units, votes, right = tally.units, tally.votes, tally.accuracy
    one_order = [f"units with one order only: {tally.one_order}"] if tally.one_order else []
    return [
        four(counts.units, units.in_favour, units.against, units.split, units.incomplete),
        four(counts.votes, votes.text, votes.rival, votes.none, votes.void),
        share(right.right_votes, right.votes) if right else "",
        share(right.right_units, right.units) if right else "",
        "; ".join([*labels, *one_order]),
    ]
