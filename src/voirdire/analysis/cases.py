"""What people and jurors both judge: one text, or one pair."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from voirdire.analysis.ballots import Ballots, Column
from voirdire.analysis.selection import Selection
from voirdire.plan.labels import column_labels, joint_label
from voirdire.plan.plan import Call


@dataclass
class Case:
    """Its cells are calls' positions for a text, and units' numbers for a pair."""

    call: Call
    judges: dict[str, int] = field(default_factory=dict)
    labellers: dict[str, int] = field(default_factory=dict)
    in_columns: list[int | None] = field(default_factory=list)
    by_columns: int | None = None

    @property
    def is_labelled(self) -> bool:
        """Whether it has a label, or people are asked for one."""
        return bool(self.labellers) or any(label is not None for label in self.in_columns)


class Cases:
    """The unedited cases of a selection, with their labels."""

    def __init__(self, selection: Selection, valued: bool = True) -> None:
        """Unless `valued`, metrics that put no text on the scale are among the judges."""
        self.plan, self.design, self._valued = selection.plan, selection.plan.design, valued
        self._to_pass = self.design.task.steps_to_pass if self.design.labels_texts else None
        found: dict[object, Case] = {}
        for cell, call in self._cells(selection):
            if call.juror not in self.design.labellers:
                if (key := self._key(call)) not in found:
                    labels = column_labels(self.design, call)
                    found[key] = Case(call, in_columns=labels, by_columns=joint_label(self.design, labels))
                found[key].judges.setdefault(call.juror, cell)
        for cell, call in self._cells(
            Selection(self.plan, {"juror": self.design.labellers}, addenda=selection.addenda)
        ):
            if case := found.get(self._key(call)):
                case.labellers.setdefault(call.juror, cell)
        self.all = list(found.values())
        self.labelled = [case for case in self.all if case.is_labelled]
        self.judged = [case for case in self.labelled if self._was_asked(case)]
        """Those of them that were put to the jurors, and not decided by a blank or by identical texts."""

    def _was_asked(self, case: Case) -> bool:
        calls = [self.plan.calls[at] for at in self.calls_of(next(iter(case.judges.values())))]
        return all(call.is_asked for call in calls)

    def _cells(self, selection: Selection) -> Iterator[tuple[int, Call]]:
        calls, unedited = self.plan.calls, replace(selection, keep=lambda call: not call.item.edits)
        if self.design.labels_texts:
            return ((at, calls[at]) for at in unedited.votes(valued=self._valued))
        return ((unit.number, calls[unit.calls[0]]) for unit in unedited.units())

    def _key(self, call: Call) -> object:
        if call.is_single and self.design.labels_texts:
            return call.item.row, call.item.source, call.passage, call.candidates, call.condition
        return call.item.key, call.condition

    def calls_of(self, cell: int) -> tuple[int, ...]:
        return (cell,) if self.design.labels_texts else self.plan.units[cell].calls

    def positions(self, cases: Iterable[Case]) -> list[int]:
        cells = (cell for case in cases for cell in (*case.judges.values(), *case.labellers.values()))
        return sorted({at for cell in cells for at in self.calls_of(cell)})

    def answers(self, ballots: Ballots) -> Column:
        """Every cell's answer in the terms of a label: steps for a text, and a vote for a pair."""
        return ballots.by_call() if self.design.labels_texts else ballots.by_unit().signs()

    def labels(self, case: Case, answers: Column) -> list[int | None]:
        """Each rater's."""
        return case.in_columns + [
            None if answers.is_void(cell) else answers.low[cell] for cell in case.labellers.values()
        ]

    def label(self, case: Case, answers: Column) -> int | None:
        return joint_label(self.design, self.labels(case, answers)) if case.labellers else case.by_columns

    def side(self, answer: int) -> int:
        """+1 for a pass or for the text, -1 for a fail or for the rival, and 0 for a tie."""
        return answer if self._to_pass is None else 1 if answer >= self._to_pass else -1
