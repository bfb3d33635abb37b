"""Agreement between jurors, and of a juror with itself."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations
from math import comb

from voirdire.stats.intervals import Interval, jackknife


def _fleiss(shares: Counter[int], agreeing: int, pairs: int) -> Fraction | None:
    if len(+shares) < 2 or not pairs:
        return None
    by_chance = Fraction(sum(count**2 for count in shares.values()), shares.total() ** 2)
    return (Fraction(agreeing, pairs) - by_chance) / (1 - by_chance)


def _sums(scores_by_item: Sequence[Sequence[int]]) -> tuple[Counter[int], int, int]:
    """How often each score was given, the pairs of jurors that agree on an item, and all such pairs."""
    agreeing = sum(comb(scores.count(score), 2) for scores in scores_by_item for score in set(scores))
    pairs = sum(comb(len(scores), 2) for scores in scores_by_item)
    return Counter(score for scores in scores_by_item for score in scores), agreeing, pairs


def fleiss_kappa(scores_by_item: Sequence[Sequence[int]]) -> Fraction | None:
    """Fleiss's kappa on items that the same number of jurors scored. It is undefined where all scores are equal."""
    return _fleiss(*_sums(scores_by_item))


def fleiss_interval(clusters: Sequence[Sequence[Sequence[int]]]) -> Interval | None:
    """By the jackknife over clusters of items, so it is approximate."""
    shares, agreeing, pairs = _sums([item for cluster in clusters for item in cluster])
    without = [
        _fleiss(shares - own, agreeing - same, pairs - all_pairs) for own, same, all_pairs in map(_sums, clusters)
    ]
    if (whole := _fleiss(shares, agreeing, pairs)) is None or None in without:
        return None
    return jackknife(float(whole), [float(each or 0) for each in without])


def agreement_by_chance(one: Sequence[int], other: Sequence[int]) -> Fraction | None:
    """How often two judges who kept their shares of each answer would agree, if neither looked at the items."""
    own, theirs = Counter(one), Counter(other)
    return Fraction(sum(own[answer] * theirs[answer] for answer in own), len(one) ** 2) if one else None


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


Confusion = Counter[tuple[int, int]]
"""How often each label met each answer."""


def _margins(table: Confusion) -> tuple[Counter[int], Counter[int]]:
    labels, answers = Counter[int](), Counter[int]()
    for (label, answer), count in table.items():
        labels[label] += count
        answers[answer] += count
    return labels, answers


def chance_in(table: Confusion) -> Fraction | None:
    labels, answers = _margins(table)
    return Fraction(sum(labels[each] * answers[each] for each in labels), table.total() ** 2) if table.total() else None


def same_in(table: Confusion) -> int:
    return sum(count for (label, answer), count in table.items() if label == answer)


def best_constant_in(table: Confusion) -> Fraction | None:
    """The agreement of a judge who always gives the commonest label."""
    return Fraction(max(_margins(table)[0].values()), table.total()) if table.total() else None


def cohen_kappa(table: Confusion) -> Fraction | None:
    if (chance := chance_in(table)) is None or chance == 1:
        return None
    return (Fraction(same_in(table), table.total()) - chance) / (1 - chance)


def ordinal_alpha(table: Confusion) -> Fraction | None:
    """Krippendorff's, for two coders."""
    labels, answers = _margins(table)
    counts, middles, below = labels + answers, {}, 0
    for value in sorted(counts):
        middles[value], below = 2 * below + counts[value], below + counts[value]
    observed = sum(count * (middles[label] - middles[answer]) ** 2 for (label, answer), count in (+table).items())
    by_chance = sum(counts[a] * counts[b] * (middles[a] - middles[b]) ** 2 for a, b in combinations(counts, 2))
    return 1 - Fraction((counts.total() - 1) * observed, by_chance) if by_chance else None


def clustered_interval(
    coefficient: Callable[[Confusion], Fraction | None], clusters: Sequence[Confusion]
) -> Interval | None:
    """By the jackknife over clusters, so it is approximate."""
    whole: Confusion = Counter()
    for cluster in clusters:
        whole.update(cluster)
    kinds = Counter(tuple(sorted(cluster.items())) for cluster in clusters)
    without = {kind: coefficient(whole - Counter(dict(kind))) for kind in kinds}
    if (value := coefficient(whole)) is None or None in without.values():
        return None
    return jackknife(float(value), [float(without[kind] or 0) for kind in kinds.elements()])
