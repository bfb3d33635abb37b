"""A share of a whole population, from random samples of its two strata, with an exact interval (Buehler's)."""

from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache, partial
from itertools import accumulate
from math import ceil, comb, isqrt, sqrt
from operator import mul
from typing import NamedTuple

_Q = 10**6
_EACH_SIDE = Fraction(1, 40)
_TOO_CLOSE = 1e-7
_MOST_STEPS = 5_000


class Stratum(NamedTuple):
    size: int
    sampled: int
    marked: int

    def flipped(self) -> "Stratum":
        return self._replace(marked=self.sampled - self.marked)


def step_for(rows: int) -> int:
    """The interval is sought in steps of so many rows."""
    return max(1, ceil(rows / _MOST_STEPS))


def _terms(stratum: Stratum) -> list[tuple[int, int]]:
    """For each count that could be marked: the estimate, and its distance from a rough lower limit."""
    size, n = stratum.size, stratum.sampled
    terms = []
    for k in range(n + 1) if n else ():
        estimate = _Q * size * k // n
        limit = (_Q * size * (k + 2) - 2 * isqrt(_Q**2 * size**2 * (k * (n - k) + n) // n)) // (n + 4)
        terms.append((estimate, estimate - limit))
    return terms or [(0, 0)]


def _rank(one: tuple[int, int], other: tuple[int, int]) -> int:
    return one[0] + other[0] - isqrt(one[1] ** 2 + other[1] ** 2)


def roughly_least(first: Stratum, second: Stratum) -> int:
    """The rough lower limit by which outcomes are ranked. It is quick, and only for planning."""
    return max(0, _rank(_terms(first)[first.marked], _terms(second)[second.marked]) // _Q)


def _least_counts(first: Stratum, second: Stratum) -> list[int]:
    """For each count in the first stratum, the least in the second that ranks as high as what was seen."""
    others, row, table = _terms(second), [-_Q * (first.size + second.size)] * (second.sampled + 1), []
    for term in _terms(first):
        row = list(accumulate(map(max, row, (_rank(term, other) for other in others)), max))
        table.append(row)
    seen = table[first.marked][second.marked]
    return [bisect_left(row, seen) for row in table]


def _ways(stratum: Stratum, true: int) -> list[int]:
    return [comb(true, k) * comb(stratum.size - true, stratum.sampled - k) for k in range(stratum.sampled + 1)]


def _law(stratum: Stratum, true: int) -> list[float]:
    """The hypergeometric law, in floating point, outwards from its mode."""
    size, n = stratum.size, stratum.sampled
    mode, weights = (n + 1) * (true + 1) // (size + 2), [0.0] * (n + 1)
    weights[mode] = weight = 1.0
    for k in range(mode, min(n, true)):
        weights[k + 1] = weight = weight * (true - k) * (n - k) / ((k + 1) * (size - true - n + k + 1))
        if weight < 1e-18:
            break
    weight = 1.0
    for k in range(mode, max(0, n - size + true), -1):
        weights[k - 1] = weight = weight * k * (size - true - n + k) / ((true - k + 1) * (n - k + 1))
        if weight < 1e-18:
            break
    total = sum(weights)
    return [each / total for each in weights]


@lru_cache(maxsize=1_000)
def least_marked(first: Stratum, second: Stratum) -> int:
    """The fewest marked rows in the population that the samples leave possible, at 97.5%."""
    least, step = _least_counts(first, second), step_for(first.size + second.size)
    first_law = lru_cache(maxsize=1)(partial(_law, first))

    @lru_cache(maxsize=1)
    def second_tails(true: int) -> list[float]:
        tails = [*reversed(list(accumulate(reversed(_law(second, true))))), 0.0]
        return [tails[count] for count in least]

    def is_possible(one: int, other: int) -> bool:
        tail = sum(map(mul, first_law(one), second_tails(other)))
        if abs(tail - _EACH_SIDE) > _TOO_CLOSE:
            return tail > _EACH_SIDE
        others = _ways(second, other)
        ways = sum(each * sum(others[count:]) for each, count in zip(_ways(first, one), least, strict=True))
        return Fraction(ways, comb(first.size, first.sampled) * comb(second.size, second.sampled)) > _EACH_SIDE

    ones, others = ([*range(0, each.size, step), each.size] for each in (first, second))
    fewest, at = first.size + second.size, 0
    # The tail rises in both counts, so one walk along the edge of what is possible finds its lowest point.
    for other in reversed(others):
        while at < len(ones) and not is_possible(ones[at], other):
            at += 1
        if at == len(ones):
            break
        fewest = min(fewest, ones[at] + other)
    return max(first.marked + second.marked, fewest - 2 * (step - 1))


def labels_for_width(rows: int, width: float) -> int:
    """About how many labels give an interval this wide at worst: for a share of a half, and a useless judge."""
    return next(n for n in range(1, rows + 1) if width_for_labels(rows, n) <= width)


def width_for_labels(rows: int, labels: int) -> float:
    unsampled = 1 - labels / rows
    return min(1, 1.96 * sqrt(unsampled / labels) + unsampled / labels)
