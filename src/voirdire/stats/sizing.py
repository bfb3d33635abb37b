"""The smallest number of units that reaches a wanted power."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import accumulate, product
from math import comb, lcm, sqrt
from random import Random

from voirdire.stats.intervals import binomial_tail
from voirdire.stats.rules import TWO_COINS, Law, Rule
from voirdire.stats.signs import sign_flip

MAX_CLUSTERS = 5_000
_MOST_UNITS, _MOST_RUNS, _WORK = 8, 3_000, 3_000_000


def _at_least_for(units: int, unit: Law) -> tuple[list[list[int]], int]:
    """Weights of "at least k for and at most r against", as [k][r], and the weight of everything."""
    scale = lcm(*(chance.denominator for chance in unit.values()))
    plus, split, minus = ([int(unit[score] * scale) ** count for count in range(units + 1)] for score in (1, 0, -1))
    rows, running = [], [0] * (units + 1)
    for k in range(units, -1, -1):
        ways = (
            comb(units, k) * plus[k] * comb(units - k, r) * minus[r] * split[units - k - r]
            for r in range(units - k + 1)
        )
        at_most = list(accumulate(ways))
        running = [total + at_most[min(r, units - k)] for r, total in enumerate(running)]
        rows.append(running)
    return rows[::-1], scale**units


def best_rule(units: int, unit: Law, size: Fraction) -> tuple[Rule, Fraction, Fraction] | None:
    """The most powerful count rule whose size, for fair votes, is within the limit. With its size and its power."""
    (null, whole_null), (power, whole_power) = _at_least_for(units, TWO_COINS), _at_least_for(units, unit)
    limit = int(size * whole_null)
    allowed = [(power[k][r], k, r) for k in range(1, units + 1) for r in range(units - k + 1) if null[k][r] <= limit]
    if not allowed:
        return None
    weight, k, r = max(allowed)
    rule = Rule(min_for=k, max_against=None if r == units - k else r)
    return rule, Fraction(null[k][r], whole_null), Fraction(weight, whole_power)


@cache
def _critical(untied: int, alpha: float) -> int:
    successes = untied // 2 + int(0.8 * sqrt(untied)) * (alpha <= 0.025)
    while binomial_tail(successes, untied, 0.5) > alpha * (1 + 1e-9):
        successes += 1
    return successes


def sign_test_power(clusters: int, plus: float, minus: float, alpha: float) -> float:
    """The power of the one-sided sign test, in floating point."""
    if not (decided := plus + minus):
        return 0.0
    reach = int(6 * sqrt(clusters * decided * max(0, 1 - decided))) + 2
    counts = range(max(0, int(clusters * decided) - reach), min(clusters, int(clusters * decided) + reach) + 1)
    tails = [binomial_tail(untied, clusters, min(1, decided)) for untied in (*counts, counts.stop)]
    return sum(
        (tails[at] - tails[at + 1]) * binomial_tail(_critical(untied, alpha), untied, plus / decided)
        for at, untied in enumerate(counts)
    )


def fewest(enough: Callable[[int], bool], most: int) -> int | None:
    """The smallest size that is enough. Power saw-tooths, so past 100 this takes steps of 2%."""
    size = 1
    while size < most and not enough(size):
        size = min(most, size + max(1, size // 50))
    return size if enough(size) else None


def detectable_lead(clusters: int, decided: float, alpha: float, power: float) -> float | None:
    """The smallest P(+1) - P(-1), in hundredths, that the sign test detects if this share of clusters is untied."""
    for lead in (hundredths / 100 for hundredths in range(1, round(100 * decided) + 1)):
        if sign_test_power(clusters, (decided + lead) / 2, max(0, decided - lead) / 2, alpha) >= power:
            return lead
    return None


# The jury that a ranking is planned for sees the better candidate in a share of its votes, which is then its lead. All
# its other votes on one cluster follow one taste, so that more jurors and more rows of a cluster add little.


def _against_taste(lead: float, order_blind: bool) -> dict[int, float]:
    """The law of a unit where the taste is for the worse candidate."""
    if order_blind:
        return {1: lead, 0: 0, -1: 1 - lead}
    return {1: lead**2, 0: 2 * lead * (1 - lead), -1: (1 - lead) ** 2}


def planned_unit(lead: float, order_blind: bool) -> dict[int, float]:
    law = {score: chance / 2 for score, chance in _against_taste(lead, order_blind).items()}
    return law | {1: law[1] + 0.5}


def planned_power(clusters: int, lead: float, units: Sequence[bool], alpha: float) -> float:
    """Of the one-sided sign-flip test, by seeded simulation. `units` says which of a cluster's are blind to order."""
    units, totals = units[:_MOST_UNITS], {0: 0.5}
    for order_blind in units:
        grown: defaultdict[int, float] = defaultdict(float)
        for (total, chance), (score, factor) in product(totals.items(), _against_taste(lead, order_blind).items()):
            grown[total + score] += chance * factor
        totals = grown
    totals[len(units)] += 0.5
    luck, runs = Random(0), min(_MOST_RUNS, _WORK // (clusters * len(units)))
    drawn = (luck.choices(list(totals), list(totals.values()), k=clusters) for _ in range(runs))
    return sum(sign_flip(each) <= alpha for each in drawn) / runs
