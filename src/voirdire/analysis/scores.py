"""Findings on jurors' scores: the drop from the text to the rival, and the use of the scale."""

from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.bands import Banded, Span
from voirdire.analysis.figures import DropFigures, ScaleUseFigures
from voirdire.analysis.selection import Selection, was_asked
from voirdire.analysis.statistic import Outcome, Statistic
from voirdire.design.findings import Drop, ScaleUse


def scored(selection: Selection) -> list[int]:
    jurors = selection.plan.design.jurors
    return selection.only((name for name, juror in jurors.items() if juror.gives_scores), was_asked).positions()


def mean_drop(ballots: Ballots, positions: list[int], sense: str, exclude: bool) -> Span | None:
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


class ScaleUseStatistic(Statistic):
    """Whether the scores are spread over the scale."""

    def __init__(self, finding: ScaleUse, selection: Selection) -> None:
        self.finding, self.task, self.positions = finding, selection.plan.design.task, scored(selection)

    def _scores(self, ballots: Ballots) -> list[int]:
        return [score for at in self.positions for pair in ballots.scores[at].values() for score in pair]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        scores = self._scores(ballots)
        void = 0 if exclude else 2 * len(self.task.senses) * len(self.positions) - len(scores)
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
