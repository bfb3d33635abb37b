"""The votes, one for each call of a plan, and the values that findings read from them."""

from collections.abc import Sequence
from typing import NamedTuple

from voirdire.analysis.replies import Void, read_reply
from voirdire.plan.plan import Plan
from voirdire.record.history import ANSWERED, History

Scores = dict[str, tuple[int, int]]
"""For each sense, the scores of the text and of the rival."""
NO_SCORES: Scores = {}
VOTE_NAMES = {1: "text", -1: "rival", 0: "none", None: "void"}
_CHOICES = {"A": 1, "B": -1, "N": 0}
# Both votes must agree for a unit to count: indexed by their sum.
_UNIT = (0, 0, 1, -1, 0)


class Column(NamedTuple):
    """The least and the most that each value could be, and whether a void vote is part of it."""

    low: Sequence[int]
    high: Sequence[int]
    void: Sequence[bool] | None = None

    def known(self) -> list[int]:
        """The positions that no void vote touches."""
        return [at for at, void in enumerate(self.void) if not void] if self.void else list(range(len(self.low)))


class Ballots:
    """A vote is +1 for the text, -1 for the rival, 0 for neither, and None if it is void or was never cast."""

    def __init__(self, plan: Plan, votes: list[int | None], scores: list[Scores], owed: set[int] | None = None) -> None:
        self.plan, self.votes, self.scores, self.owed = plan, votes, scores, owed or set()
        self._columns: dict[tuple[str | None, str, str], Column] = {}

    @classmethod
    def unknown(cls, plan: Plan) -> "Ballots":
        """Every vote still open: what holds or fails on these does so at any outcome."""
        return cls(plan, [call.item.verdict for call in plan.calls], [NO_SCORES] * len(plan.calls))

    @classmethod
    def read(cls, plan: Plan, history: History) -> "Ballots":
        ballots = cls.unknown(plan)
        for position, call in enumerate(plan.calls):
            if call.item.verdict is not None:
                continue
            if (attempt := history.closing(call.id)) is None:
                ballots.owed.add(position)
            elif attempt.state == ANSWERED and attempt.reply:
                raw = history.record.blob(attempt.reply)
                try:
                    answer = read_reply(raw, plan.design.jurors[call.juror], plan.design.task, bool(attempt.batch))
                except Void:
                    continue
                ballots.votes[position] = _CHOICES[answer.choice] * call.slot_sign
                if answer.scores:
                    turned = {
                        sense: (a, b) if call.slot_sign > 0 else (b, a) for sense, (a, b) in answer.scores.items()
                    }
                    ballots.scores[position] = turned
        return ballots

    @property
    def owed_stages(self) -> set[str]:
        return {self.plan.calls[position].stage for position in self.owed}

    def column(self, sense: str | None = None, toward: str = "text", level: str = "vote") -> Column:
        """For each call, the value of its vote or of its unit."""
        key = (sense, toward, level)
        if key not in self._columns:
            votes = level == "vote"
            self._columns[key] = self._votes(sense, toward) if votes else self._units(self.column(sense, toward))
        return self._columns[key]

    def _votes(self, sense: str | None, toward: str) -> Column:
        votes = self.votes
        if sense:
            pairs = (scores.get(sense) for scores in self.scores)
            votes = [(p[0] > p[1]) - (p[0] < p[1]) if p else vote for p, vote in zip(pairs, votes, strict=True)]
        if toward != "text":
            signs = (call.slot_sign if toward == "first" else call.item.expected or 0 for call in self.plan.calls)
            votes = [vote and vote * sign for vote, sign in zip(votes, signs, strict=True)]
        low = [-1 if vote is None else vote for vote in votes]
        if None not in votes:
            return Column(low, low)
        return Column(low, [1 if vote is None else vote for vote in votes], [vote is None for vote in votes])

    def _units(self, votes: Column) -> Column:
        other = self.plan.other_order

        def paired(values: Sequence[int], absent: int) -> list[int]:
            padded = [*values, absent]
            return [_UNIT[value + padded[at]] for value, at in zip(values, other, strict=True)]

        low = paired(votes.low, -1)
        if not votes.void and -1 not in other:
            return Column(low, low)
        void = [*(votes.void or [False] * len(low)), True]
        return Column(low, paired(votes.high, 1), [void[own] or void[at] for own, at in enumerate(other)])
