"""Tests and intervals for bounded means, and the margin test in the score's order."""

import random
from fractions import Fraction as F
from itertools import product
from math import ceil, comb, floor, prod

import pytest

from voirdire.stats import margin
from voirdire.stats.bounded import GroupedShare, is_shown_above, share_interval
from voirdire.stats.intervals import clopper_pearson


def scores(counts, steps):
    return GroupedShare.of([(score, steps) for score, times in counts.items() for _ in range(times)], steps)


@pytest.mark.parametrize(
    ("share", "low", "high"),
    [
        (scores({2: 9}, 2), 0.534, 1),
        (scores({2: 16, 1: 6, 0: 10}, 2), 0.346, 0.811),
        (scores({4: 22, 3: 15, 2: 5, 1: 5, 0: 3}, 4), 0.578, 0.856),
    ],
)
def test_known_intervals(share, low, high):
    found = share_interval(share)
    assert (floor(found[0] * 1000) / 1000, ceil(found[1] * 1000) / 1000) == (low, high)


@pytest.mark.parametrize(("hits", "trials"), [(0, 9), (22, 32), (9, 9), (400, 1000)])
def test_single_votes_get_clopper_pearsons_interval(hits, trials):
    share = scores({1: hits, 0: trials - hits}, 1)
    assert share_interval(share) == pytest.approx(clopper_pearson(hits, trials), abs=1e-4)


def test_a_p_that_equals_alpha_is_decided_exactly():
    five = scores({1: 5}, 1)
    assert (is_shown_above(five, F(1, 2), F(1, 32)), is_shown_above(five, F(1, 2), F(1, 32) - F(1, 10**12))) == (
        True,
        False,
    )


@pytest.mark.parametrize("sizes", [(3,) * 9, (1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3)])
@pytest.mark.parametrize("rate", [F(1, 5), F(1, 2)])
def test_the_size_is_kept_where_whole_clusters_stand_or_fall_together(sizes, rate):
    size = sum(
        prod(rate if hit else 1 - rate for hit in hits)
        for hits in product((0, 1), repeat=len(sizes))
        if is_shown_above(
            GroupedShare.of([(hit * n, n) for hit, n in zip(hits, sizes, strict=True)], 3), rate, F(1, 20)
        )
    )
    assert 0 < size <= F(1, 20)


@pytest.mark.parametrize(
    ("units", "wins", "losses", "limit", "p"),
    [
        (28, 0, 0, "0.1", 0.052335),
        (30, 0, 0, "0.1", 0.042391),
        (20, 2, 1, "0.2", 0.021029),
        (80, 4, 4, "0.1", 0.010535),
        (100, 3, 8, "0.1", 0.095952),
        (130, 13, 13, "0.1", 0.008475),
    ],
)
def test_known_p_values_in_the_scores_order(units, wins, losses, limit, p):
    assert float(margin.above_margin(units, wins, losses, F(limit))[0]) == pytest.approx(p, abs=6e-7)


def test_the_known_key_and_region():
    key = margin.score_key(20, 2, 1, F(1, 5))
    assert (key, margin.most_losses(20, key, F(1, 5))[:8]) == (F(125, 50226688), [0, 0, 1, 1, 2, 2, 3, 3])


def test_the_score_test_keeps_its_size_and_its_shortcut_decides_as_its_p_does():
    units, limit, alpha = 24, F(1, 5), F(1, 20)
    outcomes = [(wins, losses) for wins in range(units + 1) for losses in range(units + 1 - wins)]
    passing = [each for each in outcomes if margin.above_margin(units, *each, limit)[0] <= alpha]
    test = margin.ScoreTest(limit, alpha)
    assert (
        sorted(each for each in random.Random(0).sample(outcomes, len(outcomes)) if test.passes(units, *each))
        == passing
    )
    sizes = [
        sum(
            comb(units, b) * comb(units - b, c) * q**b * (q + limit) ** c * (1 - 2 * q - limit) ** (units - b - c)
            for b, c in passing
        )
        for q in (F(step, 50) for step in range(21))
    ]
    assert 0.03 < max(sizes) <= alpha
