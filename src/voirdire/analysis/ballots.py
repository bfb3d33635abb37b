"""The votes, one for each call of a plan, and the values that findings read from them."""

from collections.abc import Sequence
from typing import NamedTuple

from voirdire.plan.plan import Plan
from voirdire.record.answers import recorded_answer
from voirdire.record.history import History
from voirdire.tasks.pair import Scores

NO_SCORES: Scores = {}


class Column(NamedTuple):
    """The least and the most that each value could be, and whether a void vote is part of it."""

    low: Sequence[int]
    high: Sequence[int]
    void: Sequence[bool] | None = None

    def is_void(self, at: int) -> bool:
        return bool(self.void and self.void[at])

    def known(self) -> list[int]:
        """The places that no void vote touches."""
        return [at for at, void in enumerate(self.void) if not void] if self.void else list(range(len(self.low)))


class Ballots:
    """A vote is +1 for the text, -1 for the rival, 0 for neither, and None if it is void or was never cast."""

    def __init__(self, plan: Plan, votes: list[int | None], scores: list[Scores], owed: set[int] | None = None) -> None:
        self.plan, self.votes, self.scores, self.owed = plan, votes, scores, owed or set()
        self.keeps_old_intervals = False
        """An experiment of format 1 keeps the intervals that it was reported with, which ignore clusters."""
        self._by_call: dict[tuple[str | None, str], Column] = {}
        self._by_unit: dict[tuple[str | None, str], Column] = {}

    @classmethod
    def unknown(cls, plan: Plan) -> "Ballots":
        """Every vote still open: what holds or fails on these does so at any outcome."""
        return cls(plan, [call.item.fixed_vote for call in plan.calls], [NO_SCORES] * len(plan.calls))

    @classmethod
    def read(cls, plan: Plan, history: History) -> "Ballots":
        ballots = cls.unknown(plan)
        for position, call in enumerate(plan.calls):
            if not call.is_asked:
                continue
            if answer := recorded_answer(plan, call, history):
                ballots.votes[position], ballots.scores[position] = answer.vote, answer.scores or NO_SCORES
            elif not history.closing(call.id):
                ballots.owed.add(position)
        return ballots

    @property
    def owed_stages(self) -> set[str]:
        return {self.plan.calls[position].stage for position in self.owed}

    def by_call(self, sense: str | None = None, toward: str = "text") -> Column:
        """The vote of each call, by its position."""
        if (sense, toward) not in self._by_call:
            self._by_call[sense, toward] = self._votes(sense, toward)
        return self._by_call[sense, toward]

    def by_unit(self, sense: str | None = None, toward: str = "text") -> Column:
        """The score of each unit, by its number."""
        if (sense, toward) not in self._by_unit:
            self._by_unit[sense, toward] = self._units(self.by_call(sense, toward))
        return self._by_unit[sense, toward]

    def _votes(self, sense: str | None, toward: str) -> Column:
        votes = self.votes
        if sense:
            scored = zip(self.scores, votes, strict=True)
            votes = [sign(scores[sense][0] - scores[sense][1]) if scores else vote for scores, vote in scored]
        if toward != "text":
            sides = (call.slot_sign if toward == "first" else call.item.expected or 0 for call in self.plan.calls)
            votes = [None if vote is None else vote * side for vote, side in zip(votes, sides, strict=True)]
        low = [-1 if vote is None else vote for vote in votes]
        if None not in votes:
            return Column(low, low)
        return Column(low, [1 if vote is None else vote for vote in votes], [vote is None for vote in votes])

    def _units(self, votes: Column) -> Column:
        plan = self.plan

        def scores(values: Sequence[int], absent: int) -> list[int]:
            by_order = ([absent if at is None else values[at] for at in calls] for calls in plan.units_by_order)
            return list(map(plan.task.unit_score, *by_order))

        low = scores(votes.low, absent=-1)
        if not votes.void and not any(None in calls for calls in plan.units_by_order):
            return Column(low, low)
        void = [not unit.has_every_order or any(map(votes.is_void, unit.calls)) for unit in plan.units]
        return Column(low, scores(votes.high, absent=1), void)


def sign(value: int) -> int:
    return 0 if value == 0 else 1 if value > 0 else -1
