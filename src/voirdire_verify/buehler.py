"""Buehler's lower bound on the sum of two strata's counts, from a random sample of each."""

import itertools
import math
import operator
from bisect import bisect_left
from collections import deque
from functools import cache, lru_cache

Stratum = tuple[int, int, int]  # Its cases, those that are sampled, and the hits among those.
Q = 10**6
ODDS = 40  # A count is possible if its tail exceeds one in so many.


def estimates(size: int, n: int) -> list[tuple[int, int]]:
    """e and d for each number of hits."""
    if not n:
        return [(0, 0)]
    found, whole = [], Q * size
    for k in range(n + 1):
        e, root = whole * k // n, math.isqrt(whole**2 * (k * (n - k) + n) // n)
        found.append((e, e - (whole * (k + 2) - 2 * root) // (n + 4)))
    return found


def region(first: Stratum, second: Stratum) -> list[int]:
    """For each number of hits in the first stratum, the fewest in the second that rank as high as the outcome."""
    rows, columns = estimates(*first[:2]), estimates(*second[:2])

    def score(i: int, j: int) -> int:
        return rows[i][0] + columns[j][0] - math.isqrt(rows[i][1] ** 2 + columns[j][1] ** 2)

    def reaching(i: int, rank: int, end: int) -> range:
        """The second counts below `end` whose score could be `rank`. It is at most e₁ + e₂ - |d₁|, and e₂ grows."""
        return range(bisect_left(columns, (rank - rows[i][0] + abs(rows[i][1]),)), end)

    observed, fewest = score(first[2], second[2]), [len(columns)]
    for i in range(first[2] + 1):
        observed = max([observed, *(score(i, j) for j in reaching(i, observed, second[2] + 1))])
    for i in range(len(rows)):
        fewest.append(next((j for j in reaching(i, observed, fewest[-1]) if score(i, j) >= observed), fewest[-1]))
    return fewest[1:]


def ways(size: int, n: int, count: int) -> list[int]:
    """The samples that have each number of hits, if the stratum has `count`."""
    return [math.comb(count, k) * math.comb(size - count, n - k) for k in range(n + 1)]


def chances(size: int, n: int, count: int) -> list[float]:
    """The same as shares, in floating point. They are built outwards from the mode, so none overflows."""
    weights, mode = [0.0] * (n + 1), (n + 1) * (count + 1) // (size + 2)
    weights[mode], rest = 1.0, size - count - n
    for k in range(mode, min(n, count)):
        weights[k + 1] = weights[k] * (count - k) * (n - k) / ((k + 1) * (rest + k + 1))
    for k in range(mode, max(0, -rest), -1):
        weights[k - 1] = weights[k] * k * (rest + k) / ((count - k + 1) * (n - k + 1))
    total = sum(weights)
    return [weight / total for weight in weights]


def step_for(cases: int) -> int:
    return max(1, -(-cases // 5000))


@lru_cache(maxsize=256)
def least_count(first: Stratum, second: Stratum) -> int:
    fewest, step = region(first, second), step_for(first[0] + second[0])
    ones, twos = ([*range(0, size, step), size] for size, _, _ in (first, second))
    law = cache(chances)

    def tail(own: list[int] | list[float], other: list[int] | list[float]) -> float:
        at_least = [*itertools.accumulate(reversed(other), initial=0)][::-1]
        return sum(map(operator.mul, own, map(at_least.__getitem__, fewest)))  # type: ignore[no-any-return]

    def possible(one: int, two: int) -> bool:
        chance = tail(law(*first[:2], one), law(*second[:2], two))
        if abs(chance - 1 / ODDS) > 1e-7:
            return chance > 1 / ODDS
        own, other = ways(*first[:2], one), ways(*second[:2], two)
        return ODDS * tail(own, other) > sum(own) * sum(other)

    def improves(low: int, high: int) -> bool:
        """Whether a first count in this span could be part of a smaller sum. The tail grows with either count."""
        room = bisect_left(twos, best - ones[low])
        return room > 0 and possible(ones[high], twos[room - 1])

    best, spans = first[0] + second[0], deque([(0, len(ones) - 1)])
    while spans:
        low, high = spans.popleft()
        if low <= high and improves(low, high):
            middle = (low + high) // 2
            if improves(middle, middle):
                best = ones[middle] + twos[bisect_left(twos, True, key=lambda two: possible(ones[middle], two))]
            spans += (low, middle - 1), (middle + 1, high)
    return max(first[2] + second[2], best - 2 * (step - 1))
