"""The exact group-sequential sign-flip test. With one look it is the fixed test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, lru_cache
from math import sqrt
from operator import add
from statistics import NormalDist
from typing import NamedTuple

Waves = tuple[tuple[int, ...], ...]


def looks_at(clusters: int, looks: int) -> tuple[int, ...]:
    """The number of clusters at each look."""
    return tuple(dict.fromkeys(-(-clusters * look // looks) for look in range(1, looks + 1)))


class _Signings(NamedTuple):
    """Of `whole` ways to sign the totals, those not yet stopped, by the sum of their positive totals."""

    ways: list[int]
    whole: int
    spent: Fraction


# The bounds depend on magnitudes alone, so both directions and every replay share them.
@lru_cache(maxsize=256)
def _signings(magnitudes: Waves, looks: tuple[int, ...], alpha: Fraction) -> _Signings:
    if not magnitudes:
        return _Signings([1], 1, Fraction(0))
    ways, whole, spent = _signings(magnitudes[:-1], looks, alpha)
    for size in magnitudes[-1]:
        ways, whole = list(map(add, ways + [0] * size, [0] * size + ways)), 2 * whole
    allowed = (alpha * Fraction(looks[len(magnitudes) - 1], looks[-1]) ** 2 - spent) * whole // 1
    length, stopped = len(ways), 0
    while length and stopped + ways[length - 1] <= allowed:
        length, stopped = length - 1, stopped + ways[length - 1]
    return _Signings(ways[:length], whole, spent + Fraction(stopped, whole))


@cache
def futility_bound(share: Fraction, alpha: Fraction) -> Fraction:
    """The standardised lead under which the test gives up, once this share of the clusters is in."""
    t, z = float(share), NormalDist().inv_cdf(1 - float(alpha))
    return Fraction(f"{(z * t - (1 - t)) / sqrt(t):.2f}")


@dataclass
class SequentialTest:
    """One direction. Giving up is not credited, so the size is at most alpha with or without it."""

    looks: tuple[int, ...]
    alpha: Fraction
    outcome: bool | None = None
    spent: Fraction = Fraction(0)
    critical: int = 0
    totals: list[int] = field(default_factory=list)
    _magnitudes: Waves = ()

    def look(self, wave: Sequence[int]) -> None:
        if self.outcome is not None:
            return
        self.totals += wave
        self._magnitudes += (tuple(sorted(abs(total) for total in wave if total)),)
        ways, _, self.spent = _signings(self._magnitudes, self.looks, self.alpha)
        self.critical, lead = len(ways), sum(self.totals)
        bound = futility_bound(Fraction(len(self.totals), self.looks[-1]), self.alpha)
        if sum(total for total in self.totals if total > 0) >= self.critical:
            self.outcome = True
        elif len(self.totals) == self.looks[-1] or lead * abs(lead) < bound * abs(bound) * sum(
            total**2 for total in self.totals
        ):
            self.outcome = False

    @property
    def lead_per_cluster(self) -> Fraction:
        return Fraction(sum(self.totals), len(self.totals) or 1)
