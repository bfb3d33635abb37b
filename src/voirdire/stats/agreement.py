"""Agreement between jurors, and of a juror with itself."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import comb


def fleiss_kappa(scores_by_item: Sequence[Sequence[int]]) -> Fraction | None:
    """Fleiss's kappa on items that the same number of jurors scored. It is undefined where all scores are equal."""
    shares = Counter(score for scores in scores_by_item for score in scores)
    pairs = sum(comb(len(scores), 2) for scores in scores_by_item)
    if len(shares) < 2 or not pairs:
        return None
    agreeing = sum(comb(scores.count(score), 2) for scores in scores_by_item for score in shares)
    by_chance = Fraction(sum(count**2 for count in shares.values()), shares.total() ** 2)
    return (Fraction(agreeing, pairs) - by_chance) / (1 - by_chance)


def consistency_by_chance(first: Fraction, second: Fraction, none: Fraction) -> Fraction:
    """How often a juror that ignores the texts, with these shares of A, B and N, keeps its choice under the swap."""
    return 2 * first * second + none**2


def at_least(successes: int, groups: Sequence[tuple[int, Fraction]]) -> Fraction:
    """The chance of so many successes or more, from groups of trials that each have their own chance."""
    ways, whole = [1], 1
    for trials, chance in groups:
        yes, no = chance.numerator, chance.denominator - chance.numerator
        row = [comb(trials, count) * yes**count * no ** (trials - count) for count in range(trials + 1)]
        grown = [0] * (len(ways) + trials)
        for start, weight in enumerate(ways):
            for count, factor in enumerate(row):
                grown[start + count] += weight * factor
        ways, whole = grown, whole * chance.denominator**trials
    return Fraction(sum(ways[successes:]), whole)
