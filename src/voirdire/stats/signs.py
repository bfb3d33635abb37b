"""Exact tests: the cluster sign-flip test, the two-sample permutation test, and Holm's correction."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import comb, gcd

Counts = tuple[tuple[int, int], ...]

MAX_PERMUTED = 400
_COARSE_MEAN = 12


def sign_flip(totals: Iterable[int]) -> Fraction:
    """The chance that random signs give a sum as large as that of `totals`.

    On totals of +1, 0 and -1 this is the sign test.
    """
    counts = Counter(totals)
    del counts[0]
    step = gcd(*counts) or 1
    magnitudes: Counter[int] = Counter()
    for total, count in counts.items():
        magnitudes[abs(total) // step] += count
    against = sum(-total * count for total, count in counts.items() if total < 0) // step
    return _share_of_subsets_within(tuple(sorted(magnitudes.items())), against)


@lru_cache(maxsize=20_000)
def _share_of_subsets_within(magnitudes: Counts, limit: int) -> Fraction:
    """The share of subsets whose sum is at most `limit`.

    Their counts are the coefficients of f = prod (1 + x^m)^c. As f' = sum c m x^(m-1) f / (1 + x^m), each
    coefficient follows from the quotients f / (1 + x^m), so the work does not grow with the counts c.
    """
    whole = sum(size * count for size, count in magnitudes)
    if limit >= whole:
        return Fraction(1)
    if 2 * limit > whole:
        return 1 - _share_of_subsets_within(magnitudes, whole - limit - 1)
    quotients = [(size * count, deque([0] * (size - 1) + [1])) for size, count in magnitudes if size <= limit]
    within = 1
    for degree in range(1, limit + 1):
        coefficient = sum(weight * recent[0] for weight, recent in quotients) // degree
        for _, recent in quotients:
            recent.append(coefficient - recent.popleft())
        within += coefficient
    return Fraction(within, 1 << sum(count for _, count in magnitudes))


def coarse_unit(totals: Sequence[int]) -> int:
    """The work of a test grows with its totals. Counted in this unit they stay small, and keep nearly all its power."""
    magnitudes = [abs(total) for total in totals if total]
    return max(1, sum(magnitudes) // (_COARSE_MEAN * max(1, len(magnitudes))))


def in_units(totals: list[int], unit: int) -> list[int]:
    """Rounded alike on both sides of zero, so that a test on them keeps its size."""
    return totals if unit == 1 else [round(total / unit) for total in totals]


def two_sided(greater: Fraction, less: Fraction) -> Fraction:
    return min(Fraction(1), 2 * min(greater, less))


def permutation(first: Sequence[int], second: Sequence[int]) -> Fraction:
    """The chance that a random relabelling gives the first group a sum as large as it has."""
    pooled = Counter(first) + Counter(second)
    if pooled.total() > MAX_PERMUTED:
        raise ValueError(f"a permutation test takes at most {MAX_PERMUTED} values, not {pooled.total()}")
    lowest = min(pooled, default=0)
    step = gcd(*(value - lowest for value in pooled)) or 1
    classes = tuple(sorted(((value - lowest) // step, count) for value, count in pooled.items()))
    ways = _ways_by_sum(classes, len(first))
    return Fraction(sum(ways[(sum(first) - lowest * len(first)) // step :]), comb(pooled.total(), len(first)))


@lru_cache(maxsize=2_000)
def _ways_by_sum(classes: Counts, chosen: int) -> list[int]:
    """In how many ways `chosen` values reach each sum. A row of counts is packed into one integer, for speed."""
    left = sum(count for _, count in classes)
    width = left // 8 + 1
    by_chosen = {0: 1}
    for value, count in sorted(classes, key=lambda each: each[1]):
        left -= count
        grown: dict[int, int] = {}
        for so_far, row in by_chosen.items():
            for taken in range(max(0, chosen - so_far - left), min(count, chosen - so_far) + 1):
                moved = (row * comb(count, taken)) << (8 * width * value * taken)
                grown[so_far + taken] = grown.get(so_far + taken, 0) + moved
        by_chosen = grown
    packed = by_chosen[chosen].to_bytes(by_chosen[chosen].bit_length() // 8 + 1, "little")
    return [int.from_bytes(packed[at : at + width], "little") for at in range(0, len(packed), width)]


def holm(p_values: Sequence[Fraction]) -> list[Fraction]:
    """Holm's adjusted p-values, in the order given."""
    adjusted = list(p_values)
    highest = Fraction(0)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(Fraction(1), (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted
