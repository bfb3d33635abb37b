"""The test against a margin, for independent and identically distributed units scored +1, 0 or -1."""

from fractions import Fraction
from functools import lru_cache
from heapq import heappop, heappush
from itertools import accumulate, pairwise
from math import ceil, isqrt

MAX_UNITS = 1_000
_PRECISION = 10**7
# Room for rounding in the subdivision.
_GUARD_BITS = 64


@lru_cache(maxsize=4_000)
def below_margin(units: int, net: int, margin: Fraction) -> tuple[Fraction, bool]:
    """The p-value against P(+1) - P(-1) >= margin, and whether it is exact rather than rounded up.

    It is the largest P(sum <= net) over all laws on the margin. Those lie between one that never gives -1 and
    one that never gives 0, which makes it the peak of a polynomial whose Bernstein coefficients are known.
    """
    if not 0 < margin < 1:
        raise ValueError(f"a margin lies between 0 and 1, not at {margin}")
    whole, lead = 2 * margin.denominator, 2 * margin.numerator
    coefficients = []
    for decided in range(units + 1):
        at_most = list(accumulate(_binomial(units - decided, lead, whole - lead)))
        wins = _binomial(decided, (whole + lead) // 2, (whole - lead) // 2)
        room = (net - (2 * won - decided) for won in range(decided + 1))
        coefficients.append(
            sum(ways * at_most[min(left, units - decided)] for ways, left in zip(wins, room, strict=True) if left >= 0)
        )
    return _supremum(coefficients, whole**units)


def score_key(units: int, wins: int, losses: int, margin: Fraction) -> Fraction:
    """Orders outcomes as Tango's score does, in integers. A higher key looks less like a loss by the margin."""
    u, v = margin.numerator, margin.denominator
    g = (2 * units + wins - losses) * u - (wins + losses) * v
    root = isqrt((g * g + 8 * units * wins * u * (v - u)) * 10**12)
    lead = v * (wins - losses) + units * u
    return Fraction(lead * abs(lead), v * (root - 10**6 * g) + 2 * 10**6 * units * u * (v - u))


def most_losses(units: int, key: Fraction, margin: Fraction) -> list[int]:
    """For each number of wins, the most losses that reach this key, or -1."""
    tops, top = [], -1
    for wins in range(units + 1):
        while wins + top + 1 <= units and score_key(units, wins, top + 1, margin) >= key:
            top += 1
        tops.append(top)
    return tops


@lru_cache(maxsize=4_000)
def above_margin(units: int, wins: int, losses: int, margin: Fraction) -> tuple[Fraction, bool]:
    """The p-value against P(-1) - P(+1) >= margin with outcomes ordered by the score, and whether it is exact."""
    if not units:
        return Fraction(1), True
    tops = most_losses(units, score_key(units, wins, losses, margin), margin)
    assert losses <= tops[wins], "the region holds the outcome that defines it"
    whole, lead = 2 * margin.denominator, 2 * margin.numerator
    coefficients = []
    for decided in range(units + 1):
        at_most = list(accumulate(_binomial(units - decided, lead, whole - lead)))
        ways = _binomial(decided, (whole - lead) // 2, (whole + lead) // 2)
        room = (tops[won] - (decided - won) for won in range(decided + 1))
        coefficients.append(
            sum(each * at_most[min(left, units - decided)] for each, left in zip(ways, room, strict=True) if left >= 0)
        )
    return _supremum(coefficients, whole**units)


class ScoreTest:
    """Decides many outcomes of one test. As p falls with the key, few of them need their own p."""

    def __init__(self, margin: Fraction, alpha: Fraction) -> None:
        self.margin, self.alpha = margin, alpha
        self._highest_failing: dict[int, Fraction] = {}
        self._lowest_passing: dict[int, Fraction] = {}

    def passes(self, units: int, wins: int, losses: int) -> bool:
        if not units:
            return False
        key = score_key(units, wins, losses, self.margin)
        if units in self._lowest_passing and key >= self._lowest_passing[units]:
            return True
        if units in self._highest_failing and key <= self._highest_failing[units]:
            return False
        passes = above_margin(units, wins, losses, self.margin)[0] <= self.alpha
        (self._lowest_passing if passes else self._highest_failing)[units] = key
        return passes


def _supremum(coefficients: list[int], whole: int) -> tuple[Fraction, bool]:
    peak, at_an_end = _peak([each << _GUARD_BITS for each in coefficients])
    p = Fraction(peak, whole << _GUARD_BITS)
    if at_an_end:
        return p, True
    scale = 10 ** (7 + max(0, (p.denominator.bit_length() - p.numerator.bit_length()) * 3 // 10))
    return min(Fraction(1), Fraction(ceil(p * scale), scale)), False


@lru_cache(maxsize=2 * MAX_UNITS + 2)
def _binomial(trials: int, yes: int, no: int) -> list[int]:
    ways = [no**trials]
    for count in range(trials):
        ways.append(ways[-1] * (trials - count) * yes // ((count + 1) * no))
    return ways


def _peak(coefficients: list[int]) -> tuple[int, bool]:
    """An upper bound on a polynomial in Bernstein form, and whether one of its ends attains the bound."""
    ends = attained = max(coefficients[0], coefficients[-1])
    pieces = [(-max(coefficients), coefficients)]
    while (bound := -pieces[0][0]) - attained > attained // _PRECISION + len(coefficients):
        for half in _halves(heappop(pieces)[1]):
            attained = max(attained, half[0], half[-1])
            heappush(pieces, (-max(half), half))
    return max(bound, ends), bound <= ends


def _halves(row: list[int]) -> tuple[list[int], list[int]]:
    """De Casteljau's split, rounded up so that the bound stays one."""
    left, right = [], []
    while row:
        left.append(row[0])
        right.append(row[-1])
        row = [(one + other + 1) >> 1 for one, other in pairwise(row)]
    return left, right
