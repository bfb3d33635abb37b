from fractions import Fraction as F
from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from voirdire.analysis.figures import PValue
from voirdire.serial import to_json
from voirdire.stats.agreement import at_least
from voirdire.stats.intervals import clopper_pearson, student
from voirdire.stats.margin import below_margin
from voirdire.stats.rules import Panel, Rule, firing, law
from voirdire.stats.signs import holm, permutation, sign_flip
from voirdire.stats.sizing import best_rule, sign_test_power

small = st.integers(-6, 6)
counts = st.integers(0, 5)
rules = st.builds(Rule, counts, st.none() | counts, counts, st.none() | counts, st.integers(0, 2), st.booleans())


@given(st.lists(small, max_size=10))
def test_sign_flip_is_the_enumeration(totals):
    sums = [sum(s * t for s, t in zip(signs, totals, strict=True)) for signs in product((1, -1), repeat=len(totals))]
    assert sign_flip(totals) == F(sum(total >= sum(totals) for total in sums), len(sums))


@given(st.integers(0, 300), st.integers(1, 300))
def test_the_sign_test_is_scipys(up, down):
    expected = stats.binomtest(up, up + down, alternative="greater").pvalue
    assert float(sign_flip([1] * up + [-1] * down)) == pytest.approx(expected, rel=1e-9)


def test_a_p_value_past_4000_digits_is_rounded_up_and_labelled():
    p = sign_flip([1] * 10_200 + [-1] * 9_800)
    written = to_json(PValue(p, p))
    assert written["exact"] is False
    assert p <= F(written["p"]) < p * (1 + F(1, 10**10))
    assert float(p) == pytest.approx(stats.binomtest(10_200, 20_000, alternative="greater").pvalue, rel=1e-9)


@given(st.lists(small, max_size=6), st.lists(small, max_size=6))
def test_permutation_is_the_enumeration(x, y):
    sums = [sum(chosen) for chosen in combinations(x + y, len(x))]
    assert permutation(x, y) == F(sum(total >= sum(x) for total in sums), len(sums))


@given(st.lists(st.fractions(0, 1), min_size=1, max_size=6), st.fractions(0, F(99, 100)))
def test_holm_rejects_as_the_step_down_procedure_does(values, alpha):
    rejected = []
    for rank, p in enumerate(sorted(values)):
        if p > alpha / (len(values) - rank):
            break
        rejected.append(p)
    assert sorted(p for p, adjusted in zip(values, holm(values), strict=True) if adjusted <= alpha) == rejected


def fires(rule, scores, seats):
    def one_way(side):
        plus, minus = scores.count(side), scores.count(-side)
        unanimous = sum(all(s == side for s, at in zip(scores, seats, strict=True) if at == j) for j in set(seats))
        within = (rule.max_for is None or plus <= rule.max_for) and (
            rule.max_against is None or minus <= rule.max_against
        )
        return within and plus >= rule.min_for and minus >= rule.min_against and unanimous >= rule.unanimous_jurors

    return one_way(1) or (rule.either and one_way(-1))


@given(rules, st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=6))
def test_a_rules_chance_is_the_enumeration(rule, units):
    seats, laws = [seat for seat, _, _ in units], [law(F(up, 10), F(down, 10)) for _, up, down in units]
    outcomes = [scores for scores in product((1, 0, -1), repeat=len(units)) if fires(rule, scores, seats)]
    expected = sum(prod(unit[score] for unit, score in zip(laws, scores, strict=True)) for scores in outcomes)
    assert firing(Panel([rule], seats).chances(laws)) == expected


@given(st.integers(1, 14), st.integers(-14, 14), st.sampled_from([F(1, 10), F(3, 10), F(1, 2)]))
def test_the_margin_test_is_the_top_of_a_fine_grid(units, net, margin):
    def at(q):
        sums = np.array([1.0])
        for _ in range(units):
            sums = np.convolve(sums, [q, 1 - 2 * q - float(margin), q + float(margin)])
        return sums[: max(0, net + units + 1)].sum()

    top = max(map(at, np.linspace(0, (1 - float(margin)) / 2, 201)))
    assert top - 1e-12 <= below_margin(units, net, margin)[0] <= top * 1.001 + 1e-12


@given(st.integers(0, 2000), st.integers(1, 2000))
def test_clopper_pearson_is_scipys_rounded_outwards(hits, misses):
    exact = stats.binomtest(hits, hits + misses).proportion_ci()
    low, high = clopper_pearson(hits, hits + misses)
    assert -1e-9 <= exact.low - low < 1.01e-4
    assert -1e-9 <= high - exact.high < 1.01e-4


@given(st.lists(small, min_size=2, max_size=60).filter(lambda values: len(set(values)) > 1))
def test_students_interval_is_scipys(values):
    assert student(values) == pytest.approx(list(stats.ttest_1samp(values, 0).confidence_interval()), abs=1.1e-4)


@given(
    st.integers(0, 12),
    st.lists(st.tuples(st.integers(1, 4), st.fractions(0, 1, max_denominator=9)), min_size=1, max_size=3),
)
def test_the_tail_of_unequal_trials_is_scipys(hits, groups):
    chances = [float(chance) for trials, chance in groups for _ in range(trials)]
    assert float(at_least(hits, groups)) == pytest.approx(stats.poisson_binom(chances).sf(hits - 1), abs=1e-12)


@given(st.integers(1, 60), st.sampled_from([(0.8, 0.05), (0.3, 0.1), (0.5, 0.5), (1, 0)]))
def test_the_sign_tests_power_is_the_sum_over_its_rejections(clusters, unit):
    rejections = [
        (up, down, clusters - up - down)
        for up in range(clusters + 1)
        for down in range(clusters - up + 1)
        if sign_flip([1] * up + [-1] * down) <= F(1, 20)
    ]
    chances = [*unit, max(0, 1 - sum(unit))]
    expected = stats.multinomial.pmf(rejections, clusters, chances).sum() if rejections else 0
    assert sign_test_power(clusters, *unit, 0.05) == pytest.approx(expected, abs=1e-6)


def test_the_best_rule_for_13_units():
    rule, size, power = best_rule(13, law(F(4, 5), F(1, 20)), F(1, 1000))
    assert (rule.min_for, rule.max_against, round(float(size), 5), round(float(power), 3)) == (9, None, 0.00099, 0.901)
