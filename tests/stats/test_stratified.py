"""The exact interval for a share, from samples of two strata."""

from fractions import Fraction
from itertools import product
from math import comb

import pytest

from voirdire.stats import stratified
from voirdire.stats.stratified import Stratum, least_marked


def interval(*strata):
    one, other = (Stratum(*each) for each in strata)
    return least_marked(one, other), one.size + other.size - least_marked(one.flipped(), other.flipped())


@pytest.mark.parametrize(
    ("one", "other", "ends"),
    [
        ((12, 4, 4), (8, 3, 0), (6, 17)),
        ((60, 12, 11), (40, 8, 1), (43, 75)),
        ((1160, 58, 54), (840, 42, 6), (1075, 1332)),
        ((1160, 174, 162), (840, 126, 18), (1135, 1264)),
        ((2000, 100, 60), (0, 0, 0), (1000, 1388)),
        ((2645, 60, 24), (1778, 40, 3), (847, 1578)),
    ],
)
def test_known_answers(one, other, ends):
    assert interval(one, other) == ends


def least_coverage(first, second):
    """Over every true count in both strata."""
    outcomes = {
        ks: interval((*first, ks[0]), (*second, ks[1])) for ks in product(range(first[1] + 1), range(second[1] + 1))
    }

    def chance(stratum, true, seen):
        return Fraction(comb(true, seen) * comb(stratum[0] - true, stratum[1] - seen), comb(*stratum))

    return min(
        sum(
            chance(first, a, ks[0]) * chance(second, b, ks[1])
            for ks, (low, high) in outcomes.items()
            if low <= a + b <= high
        )
        for a, b in product(range(first[0] + 1), range(second[0] + 1))
    )


@pytest.mark.parametrize(
    "sizes", [((12, 4), (8, 3)), ((30, 9), (20, 6)), ((25, 10), (9, 0)), ((40, 2), (6, 6)), ((50, 12), (0, 0))]
)
def test_coverage_by_enumeration(sizes):
    assert least_coverage(*sizes) >= Fraction(95, 100)


def test_the_search_in_steps_only_widens(monkeypatch):
    cases = [((61, 9, a), (38, 6, b)) for a, b in product(range(10), range(7))]
    exact = [interval(*each) for each in cases]
    monkeypatch.setattr(stratified, "_MOST_STEPS", 20)
    least_marked.cache_clear()
    stepped = [interval(*each) for each in cases]
    least_marked.cache_clear()
    assert stepped != exact
    assert all(
        0 <= low - wide[0] <= 8 and 0 <= wide[1] - high <= 8 for (low, high), wide in zip(exact, stepped, strict=True)
    )


def test_with_every_row_labelled_nothing_is_left_in_doubt():
    assert interval((31, 31, 26), (29, 29, 13)) == (39, 39)
