"""The group-sequential sign-flip test."""

from fractions import Fraction
from itertools import pairwise, product

import pytest

from voirdire.stats import sequential
from voirdire.stats.sequential import SequentialTest, futility_bound, looks_at
from voirdire.stats.signs import sign_flip

ALPHA = Fraction(1, 20)


def played(totals, looks, planned=None):
    test, seen = SequentialTest(looks_at(planned or len(totals), looks), ALPHA), []
    for start, end in pairwise((0, *test.looks)):
        if test.outcome is None:
            test.look(totals[start:end])
            seen.append((sum(total for total in test.totals if total > 0), test.critical, str(test.spent)))
    return test.outcome, seen


@pytest.mark.parametrize(
    ("totals", "planned", "wanted"),
    [
        ([1] * 12, 18, (True, [(6, 7, "0"), (12, 10, "79/4096")])),
        ([1, 1, 0, 1, -1, 1, 1, 1, 1, 0, 1, 1], 18, (True, [(4, 6, "0"), (9, 9, "11/1024")])),
        ([1, -1, 0, -1, -1, 1], 18, (False, [(2, 6, "0")])),
        ([3, 1, 2, -1, 2, 3, 0, 1, 1, 2, -1, 3], 12, (True, [(6, 8, "0"), (12, 13, "1/128"), (18, 17, "55/2048")])),
    ],
)
def test_known_answers(totals, planned, wanted):
    assert played(totals, 3, planned) == wanted


def test_the_usual_bounds_for_giving_up():
    assert [float(futility_bound(Fraction(k, 10), ALPHA)) for k in range(1, 10)] == [
        -2.33,
        -1.05,
        -0.38,
        0.09,
        0.46,
        0.76,
        1.02,
        1.25,
        1.46,
    ]


def size(magnitudes, looks):
    signings = list(product((1, -1), repeat=len(magnitudes)))
    return Fraction(
        sum(played([a * b for a, b in zip(signs, magnitudes, strict=True)], looks)[0] for signs in signings),
        len(signings),
    )


@pytest.mark.parametrize("looks", [2, 3, 10])
@pytest.mark.parametrize("magnitudes", [[1] * 11, [5, 1, 1, 2, 9, 1, 0, 3, 3, 1, 2]])
def test_its_size_by_enumeration(magnitudes, looks):
    assert 0 < size(magnitudes, looks) <= ALPHA


def test_without_giving_up_its_size_is_the_alpha_spent(monkeypatch):
    monkeypatch.setattr(sequential, "futility_bound", lambda *_: Fraction(-100))
    assert size([3, 1, 2, 1, 2, 3, 0, 1, 1, 2, 1, 3], 3) == Fraction(55, 2048)


def test_with_one_look_it_is_the_fixed_test():
    for signs in product((1, -1), repeat=10):
        totals = [a * b for a, b in zip(signs, [1, 2, 3, 1, 1, 4, 2, 0, 1, 5], strict=True)]
        assert played(totals, 1)[0] == (sign_flip(totals) <= ALPHA)
