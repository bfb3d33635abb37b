"""What the findings that hold a value against a band have in common."""

from abc import abstractmethod
from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.statistic import Statistic
from voirdire.design.findings import Band
from voirdire.stats.bounded import GroupedShare, is_shown_above


class Span(NamedTuple):
    """The least and the most that a value could be."""

    low: Fraction
    high: Fraction


class Banded(Statistic):
    """A statistic that holds if its value lies in a band."""

    def __init__(self, finding: Band) -> None:
        limits = (finding.min, finding.above, finding.max, finding.below)
        self._min, self._above, self._max, self._below = (None if each is None else Fraction(each) for each in limits)

    @abstractmethod
    def span(self, ballots: Ballots, exclude: bool) -> Span | None:
        """None if there is nothing to count."""

    def _high_enough(self, value: Fraction) -> bool:
        return (self._min is None or value >= self._min) and (self._above is None or value > self._above)

    def _low_enough(self, value: Fraction) -> bool:
        return (self._max is None or value <= self._max) and (self._below is None or value < self._below)

    def contains(self, span: Span) -> bool:
        return self._high_enough(span.low) and self._low_enough(span.high)

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if (span := self.span(ballots, exclude)) is None:
            return None
        if self.contains(span):
            return True
        return None if self._high_enough(span.high) and self._low_enough(span.low) else False

    def tested(
        self, lowest: GroupedShare, highest: GroupedShare, alpha: Fraction, scale: tuple[int, int] = (0, 1)
    ) -> Outcome:
        """The outcome, if the band must be shown by tests. Void votes put the share between the two."""
        if not lowest.trials:
            return None
        if self._is_shown(lowest, highest, alpha, scale):
            return True
        return None if self._is_shown(highest, lowest, alpha, scale) else False

    def _is_shown(self, lowest: GroupedShare, highest: GroupedShare, alpha: Fraction, scale: tuple[int, int]) -> bool:
        """Whether tests show a share to meet the lower limits at its `lowest`, and the upper at its `highest`."""
        lower, upper = (
            [(limit - scale[0]) / (scale[1] - scale[0]) for limit in ends if limit is not None]
            for ends in ((self._min, self._above), (self._max, self._below))
        )
        above = all(is_shown_above(lowest, limit, alpha) for limit in lower)
        return above and all(is_shown_above(highest.misses(), 1 - limit, alpha) for limit in upper)

    def bounds(self, ballots: Ballots) -> tuple[Fraction | None, Fraction | None, Fraction | None]:
        """The value on the known votes, and its least and its most on all."""
        known, filled = self.span(ballots, exclude=True), self.span(ballots, exclude=False)
        low, high = filled or (None, None)
        return known.low if known else None, low, high
