"""Findings on jurors' scores: the drop from the text to the rival, and the use of the scale."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.bands import Banded, Span
from voirdire.analysis.figures import DropFigures, MeanScoreFigures, ScaleUseFigures
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, grouped, was_asked
from voirdire.analysis.statistic import Statistic
from voirdire.design.findings import Drop, Rate, ScaleUse
from voirdire.plan.plan import Call
from voirdire.stats.bounded import GroupedShare, share_interval
from voirdire.stats.intervals import Interval


def scored(selection: Selection) -> list[int]:
    jurors = selection.plan.design.jurors
    if not selection.plan.design.task.is_single:
        return selection.only((name for name, juror in jurors.items() if juror.gives_scores), was_asked).positions()
    units = selection.only(name for name, juror in jurors.items() if juror.gives_scores).units()
    return [at for unit in units for at in unit.calls]


def mean_drop(ballots: Ballots, positions: list[int], sense: str, exclude: bool) -> Span | None:
    if ballots.plan.design.task.is_single:
        scores, units = ballots.by_unit(sense), {ballots.plan.unit_of[at].number for at in positions}
        if not (used := [number for number in units if not (exclude and scores.is_void(number))]):
            return None
        return Span(*(Fraction(sum(ends[number] for number in used), len(used)) for ends in (scores.low, scores.high)))
    pairs = [ballots.scores[at][sense] for at in positions if ballots.scores[at]]
    void = 0 if exclude else len(positions) - len(pairs)
    lowest, highest = ballots.plan.design.task.scale
    total, slack, count = sum([text - rival for text, rival in pairs]), void * (highest - lowest), len(pairs) + void
    return Span(Fraction(total - slack, count), Fraction(total + slack, count)) if count else None


class DropStatistic(Banded):
    """The mean of the text's score less the rival's, less any baseline."""

    def __init__(self, finding: Drop, selection: Selection) -> None:
        super().__init__(finding)
        self.finding, self.own = finding, scored(selection)
        self.baseline = [(self.own, sense) for sense in finding.less_mean_of + finding.less_largest_of]
        if finding.versus:
            self.baseline = [(scored(selection.changed(finding.versus)), finding.sense)]
        self.positions = sorted({*self.own, *(at for positions, _ in self.baseline for at in positions)})

    def span(self, ballots: Ballots, exclude: bool) -> Span | None:
        drop = mean_drop(ballots, self.own, self.finding.sense, exclude)
        others = [span for each in self.baseline if (span := mean_drop(ballots, *each, exclude))]
        if drop is None or len(others) < len(self.baseline):
            return None
        if not others:
            return drop
        low, high = (
            max(ends) if self.finding.less_largest_of else sum(ends, Fraction(0)) / len(ends)
            for ends in zip(*others, strict=True)
        )
        return Span(drop.low - high, drop.high - low)

    def figures(self, ballots: Ballots, exclude: bool) -> DropFigures:
        return DropFigures(*self.bounds(ballots))


def _on_the_scale(selection: Selection, sense: str | None, keep: Callable[[Call], bool] | None = None) -> list[int]:
    jurors = selection.plan.design.jurors
    return selection.only(
        (name for name, juror in jurors.items() if juror.reads(sense) and not juror.is_metric), keep
    ).votes()


class MeanScoreStatistic(Banded):
    """The mean score of single judgments."""

    def __init__(self, finding: Rate, selection: Selection) -> None:
        super().__init__(finding)
        self.finding, self.task = finding, selection.plan.design.task
        self.positions = _on_the_scale(selection, finding.sense)
        members = grouped(selection.plan.calls[at].item.cluster for at in self.positions)
        self._clusters = [[self.positions[place] for place in cluster] for cluster in members]

    def _shares(self, ballots: Ballots, exclude: bool) -> list[GroupedShare]:
        """At its lowest and at its highest."""
        votes, steps = ballots.by_call(self.finding.sense), self.task.steps
        clusters = [[at for at in members if not (exclude and votes.is_void(at))] for members in self._clusters]
        largest = steps * max(map(len, self._clusters), default=1)
        return [
            GroupedShare.of(((sum(ends[at] for at in members), steps * len(members)) for members in clusters), largest)
            for ends in (votes.low, votes.high)
        ]

    def span(self, ballots: Ballots, exclude: bool) -> Span | None:
        shares = self._shares(ballots, exclude)
        if not shares[0].trials:
            return None
        return Span(*(self.task.scale[0] + Fraction(self.task.steps * each.hits, each.trials) for each in shares))

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if self.finding.alpha is None:
            return super().outcome(ballots, exclude)
        lowest, highest = self._shares(ballots, exclude)
        return self.tested(lowest, highest, Fraction(self.finding.alpha), self.task.scale)

    def figures(self, ballots: Ballots, exclude: bool) -> MeanScoreFigures:
        def as_scores(ends: Sequence[float]) -> Interval:
            return [round(self.task.scale[0] + self.task.steps * end, 4) for end in ends]

        known, bounds = self._shares(ballots, exclude=True)[0], None
        if alpha := self.finding.alpha:
            lowest, highest = self._shares(ballots, exclude)
            bounds = as_scores([share_interval(lowest, float(alpha))[0], share_interval(highest, float(alpha))[1]])
        return MeanScoreFigures(
            *self.bounds(ballots), known.trials // self.task.steps, as_scores(share_interval(known)), bounds
        )


class ScaleUseStatistic(Statistic):
    """Whether the scores are spread over the scale."""

    def __init__(self, finding: ScaleUse, selection: Selection) -> None:
        self.finding, self.task, self.positions = finding, selection.plan.design.task, scored(selection)
        if self.task.is_single:
            self.positions = _on_the_scale(selection, None, was_asked)

    def _scores(self, ballots: Ballots) -> list[int]:
        if self.task.is_single:
            return [self.task.scale[0] + vote for at in self.positions if (vote := ballots.votes[at]) is not None]
        return [score for at in self.positions for pair in ballots.scores[at].values() for score in pair]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        scores = self._scores(ballots)
        each = 1 if self.task.is_single else 2 * len(self.task.senses)
        void = 0 if exclude else each * len(self.positions) - len(scores)
        if not scores and not void:
            return None
        low, high = self.task.scale
        known = _Moments.of(scores)
        # The variance is least with all void scores equal, and greatest with each at an end of the scale.
        least = min(known.plus(each, void).variance for each in (range(low, high + 1) if void else [low]))
        most = max(known.plus(low, down).plus(high, void - down).variance for down in range(void + 1))
        needed, distinct = Fraction(self.finding.min_sd) ** 2, len(set(scores))
        if least >= needed and max(1, distinct) >= self.finding.min_distinct:
            return True
        return None if most >= needed and min(high - low + 1, distinct + void) >= self.finding.min_distinct else False

    def figures(self, ballots: Ballots, exclude: bool) -> ScaleUseFigures:
        if not (scores := self._scores(ballots)):
            return ScaleUseFigures(None, None, 0)
        variance = _Moments.of(scores).variance
        return ScaleUseFigures(variance, round(float(variance) ** 0.5, 4), len(set(scores)))


class _Moments(NamedTuple):
    """All that a variance needs of some scores."""

    size: int
    total: int
    squares: int

    @classmethod
    def of(cls, scores: list[int]) -> "_Moments":
        return cls(len(scores), sum(scores), sum([score * score for score in scores]))

    def plus(self, score: int, times: int) -> "_Moments":
        return _Moments(self.size + times, self.total + times * score, self.squares + times * score**2)

    @property
    def variance(self) -> Fraction:
        return Fraction(self.size * self.squares - self.total**2, self.size**2)
