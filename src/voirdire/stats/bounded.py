"""Tests and intervals for a mean of values between 0 and 1, in independent groups. They assume nothing else.

Where every group is one hit or miss, they are the binomial's. Otherwise they mix five constant bets against a mean.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from math import comb, exp, log, log1p, prod
from typing import NamedTuple

from voirdire.stats.intervals import Interval, binomial_tail

_BETS = (Fraction(1, 16), Fraction(1, 8), Fraction(1, 4), Fraction(1, 2), Fraction(7, 8))
_PLACES = 10_000
# Floating point decides unless the evidence is this close to what is needed.
_TOO_CLOSE = 1e-6


class GroupedShare(NamedTuple):
    """Hits among trials, group by group. A score counts as so many hits among the steps of its scale."""

    groups: tuple[tuple[tuple[int, int], int], ...]
    """How many groups have each (hits, trials)."""
    largest: int
    """The most trials that any group could have had, whatever the data."""

    @classmethod
    def of(cls, groups: Iterable[tuple[int, int]], largest: int) -> "GroupedShare":
        return cls(tuple(sorted(Counter(each for each in groups if each[1]).items())), largest)

    @property
    def hits(self) -> int:
        return sum(hits * times for (hits, _), times in self.groups)

    @property
    def trials(self) -> int:
        return sum(trials * times for (_, trials), times in self.groups)

    def misses(self) -> "GroupedShare":
        return GroupedShare(
            tuple(((trials - hits, trials), times) for (hits, trials), times in self.groups), self.largest
        )


def p_by_bets(share: GroupedShare, mean: Fraction) -> Fraction:
    """The p-value against a true share of at most `mean`, which lies strictly between 0 and 1."""
    wealth = Fraction(0)
    for bet in _BETS:
        gains = (
            (1 + bet * (hits - mean * trials) / (mean * share.largest)) ** times
            for (hits, trials), times in share.groups
        )
        wealth += prod(gains, start=Fraction(1)) / len(_BETS)
    return min(Fraction(1), 1 / wealth)


def _p_binomial(share: GroupedShare, mean: Fraction) -> Fraction:
    yes, no, trials = mean.numerator, mean.denominator - mean.numerator, share.trials
    ways = sum(comb(trials, hits) * yes**hits * no ** (trials - hits) for hits in range(share.hits, trials + 1))
    return Fraction(ways, mean.denominator**trials)


def _rough_p(share: GroupedShare, mean: float) -> float:
    if share.largest == 1:
        return binomial_tail(share.hits, share.trials, mean)
    logs = [
        sum(
            times * log1p(bet * (hits - mean * trials) / (mean * share.largest))
            for (hits, trials), times in share.groups
        )
        for bet in map(float, _BETS)
    ]
    top = max(logs)
    return exp(-max(0, top + log(sum(exp(each - top) for each in logs) / len(logs))))


@lru_cache(maxsize=20_000)
def is_shown_above(share: GroupedShare, mean: Fraction, alpha: Fraction) -> bool:
    """Whether a one-sided test at this level rejects a true share of at most `mean`."""
    if not 0 < mean < 1:
        return mean < 0 or (mean == 0 and share.hits > 0)
    if abs((rough := _rough_p(share, float(mean))) / alpha - 1) > _TOO_CLOSE:
        return rough < alpha
    return (_p_binomial if share.largest == 1 else p_by_bets)(share, mean) <= alpha


def _lower_bound(share: GroupedShare, alpha: float) -> int:
    """In ten-thousandths. The evidence against a mean falls as that mean rises."""
    return bisect_left(range(1, _PLACES), True, key=lambda step: _rough_p(share, step / _PLACES) > alpha)


@lru_cache(maxsize=2_000)
def share_interval(share: GroupedShare, each_side: float = 0.025) -> Interval:
    """Each end is wrong with at most this chance."""
    return [_lower_bound(share, each_side) / _PLACES, (_PLACES - _lower_bound(share.misses(), each_side)) / _PLACES]
