"""The votes, one for each call of a plan, and the values that findings read from them."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from voirdire.plan.labels import expected
from voirdire.plan.plan import Plan
from voirdire.record.answers import recorded_answer
from voirdire.record.history import History
from voirdire.tasks.answer import Answer, Scores
from voirdire.tasks.pair import VOTE_NAMES
from voirdire.tasks.single import SingleTask

NO_SCORES: Scores = {}


class Column(NamedTuple):
    """The least and the most that each value could be, and whether a void vote is part of it."""

    low: Sequence[int]
    high: Sequence[int]
    void: Sequence[bool] | None = None

    @classmethod
    def of(cls, votes: Sequence[int | None], least: int, most: int) -> "Column":
        low = [least if vote is None else vote for vote in votes]
        if None not in votes:
            return cls(low, low)
        return cls(low, [most if vote is None else vote for vote in votes], [vote is None for vote in votes])

    def is_void(self, at: int) -> bool:
        return bool(self.void and self.void[at])

    def signs(self) -> "Column":
        low = list(map(sign, self.low))
        return Column(low, low if self.high is self.low else list(map(sign, self.high)), self.void)

    def known(self) -> list[int]:
        """The places that no void vote touches."""
        return [at for at, void in enumerate(self.void) if not void] if self.void else list(range(len(self.low)))


class Ballots:
    """The vote of each call, as an `Answer` has it, or None if it is void or was never cast."""

    def __init__(self, plan: Plan, votes: list[int | None], scores: list[Scores], owed: set[int] | None = None) -> None:
        self.plan, self.votes, self.scores, self.owed = plan, votes, scores, owed or set()
        self.metrics: dict[int, float] = {}
        """A metric's own number for each text that it judged alone."""
        self.simulated = self.before_any_vote = False
        self.unasked: set[int] = set()
        """In a simulation, the calls that stopping early would have saved."""
        self.keeps_old_intervals = False
        """An experiment of format 1 keeps the intervals that it was reported with, which ignore clusters."""
        self._by_call: dict[tuple[str | None, str], Column] = {}
        self._by_unit: dict[tuple[str | None, str], Column] = {}

    @staticmethod
    def of(plan: Plan, votes: list[int | None], scores: list[Scores]) -> "Ballots":
        return (SingleBallots if plan.design.task.is_single else Ballots)(plan, votes, scores)

    @classmethod
    def unknown(cls, plan: Plan) -> "Ballots":
        """Every vote still open: what holds or fails on these does so at any outcome."""
        ballots = cls._without_answers(plan)
        ballots.before_any_vote = True
        return ballots

    @classmethod
    def _without_answers(cls, plan: Plan) -> "Ballots":
        return cls.of(plan, [call.fixed_vote for call in plan.calls], [NO_SCORES] * len(plan.calls))

    @classmethod
    def read(cls, plan: Plan, history: History) -> "Ballots":
        ballots, shared = cls._without_answers(plan), dict[str, Answer | None]()
        with history.record.reading():
            for position, call in enumerate(plan.calls):
                if not call.is_asked:
                    continue
                answer = shared[call.id] if call.id in shared else recorded_answer(plan, call, history)
                if call.is_single:
                    shared[call.id] = answer
                    if answer and answer.metric:
                        ballots.metrics[position] = answer.metric[0]
                if answer:
                    ballots.votes[position], ballots.scores[position] = answer.vote, answer.scores or NO_SCORES
                elif not history.closing(call.id):
                    ballots.owed.add(position)
        return ballots

    def in_words(self, at: int) -> str:
        task, vote = self.plan.task, self.votes[at]
        if vote is None or not isinstance(task, SingleTask):
            return VOTE_NAMES[vote]
        return f"{self.metrics[at]:.6g}" if at in self.metrics else task.in_words(vote)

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
            self._by_unit[sense, toward] = self._units(sense, toward)
        return self._by_unit[sense, toward]

    def _votes(self, sense: str | None, toward: str) -> Column:
        votes = self.votes
        if sense:
            scored = zip(self.scores, votes, strict=True)
            votes = [sign(scores[sense][0] - scores[sense][1]) if scores else vote for scores, vote in scored]
        if toward != "text":
            sides = (
                call.slot_sign if toward == "first" else expected(self.plan.design, call) or 0
                for call in self.plan.calls
            )
            votes = [None if vote is None else vote * side for vote, side in zip(votes, sides, strict=True)]
        return Column.of(votes, -1, 1)

    def _units(self, sense: str | None, toward: str) -> Column:
        plan, votes = self.plan, self.by_call(sense, toward)

        def scores(values: Sequence[int], absent: int) -> list[int]:
            by_order = ([absent if at is None else values[at] for at in calls] for calls in plan.units_by_order)
            return list(map(plan.task.unit_score, *by_order))

        low = scores(votes.low, absent=-1)
        if not votes.void and not any(None in calls for calls in plan.units_by_order):
            return Column(low, low)
        void = [not unit.has_every_order or any(map(votes.is_void, unit.calls)) for unit in plan.units]
        return Column(low, scores(votes.high, absent=1), void)


class SingleBallots(Ballots):
    """A vote is a score, as steps above the lowest. A unit is the text's score less the rival's."""

    def _votes(self, sense: str | None, toward: str) -> Column:
        """Toward `pass` a vote is +1 or -1, and toward `expected` it is right or wrong about that."""
        design, votes = self.plan.design, self.votes
        least, most, to_pass = 0, design.task.steps, design.task.steps_to_pass
        if sense:
            scored = zip(self.scores, votes, strict=True)
            votes = [scores[sense][0] - design.task.scale[0] if scores else vote for scores, vote in scored]
        if toward != "text":
            labels = (to_pass if toward == "pass" else expected(design, call) or 0 for call in self.plan.calls)
            sides = zip(votes, labels, strict=True)
            votes = [
                None if vote is None else 1 if (vote >= to_pass) == (label >= to_pass) else -1 for vote, label in sides
            ]
            least, most = -1, 1
        return Column.of(votes, least, most)

    def _units(self, sense: str | None, toward: str) -> Column:
        plan, votes = self.plan, self.by_call(sense)
        metrics = {name for name, juror in plan.design.jurors.items() if juror.is_metric}
        lows, highs, void = [], [], []
        for unit in plan.units:
            text, rival = unit.calls[0], unit.calls[-1]
            void.append(not unit.has_every_order or votes.is_void(text) or votes.is_void(rival))
            if unit.juror not in metrics:
                ends = votes.low[text] - votes.high[rival], votes.high[text] - votes.low[rival]
            else:
                one, other = self.metrics.get(text, -inf), self.metrics.get(rival, -inf)
                ends = (-1, 1) if void[-1] else (0, 0) if one == other else (1, 1) if one > other else (-1, -1)
            if toward == "expected":
                side = expected(plan.design, plan.calls[text]) or 0
                ends = min(side * sign(end) for end in ends), max(side * sign(end) for end in ends)
            lows.append(ends[0])
            highs.append(ends[1])
        return Column(lows, highs, void) if any(void) else Column(lows, lows)


def sign(value: int) -> int:
    return 0 if value == 0 else 1 if value > 0 else -1
