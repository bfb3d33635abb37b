"""The statistics that decide. All are exact, but for the search for a supremum."""

import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .record import Json

Weights = tuple[int, int, int]  # The odds of +1, -1 and 0.
Ratio = tuple[int, int]  # A fraction that is not reduced, since that would take longer than all the rest.
Groups = Sequence[tuple[int, int]]  # For each cluster, the sum of its values and their number.


class Supremum(NamedTuple):
    """A p-value that may be written rounded up."""

    value: Fraction


def sign(number: int) -> int:
    return (number > 0) - (number < 0)


def mean(values: Iterable[int]) -> Fraction | None:
    values = list(values)
    return Fraction(sum(values), len(values)) if values else None


def sign_flip(totals: Iterable[int]) -> Fraction:
    """A signing reaches the observed sum if what it makes negative weighs no more than what is negative now."""
    totals = [total for total in totals if total]
    sizes = tuple(sorted(Counter(map(abs, totals)).items()))
    return Fraction(subsets(sizes, -sum(total for total in totals if total < 0)), 2 ** len(totals))


@lru_cache(maxsize=256)
def subsets(sizes: tuple[tuple[int, int], ...], limit: int) -> int:
    """Of n things of each size w, how many subsets weigh at most the limit."""
    things, weight = sum(n for _, n in sizes), sum(w * n for w, n in sizes)
    if things <= 10 or limit < 0:
        sums = [0]
        for w, n in sizes if limit >= 0 else ():
            for _ in range(n):
                sums += [total + w for total in sums]
        return sum(total <= limit for total in sums)
    if 2 * limit > weight:
        return (1 << things) - subsets(sizes, weight - limit - 1)
    # The coefficients of P = ∏(1 + x^w)^n follow from xP' = Σ n w x^w Q, where Q = P / (1 + x^w).
    queues = [(n * w, deque([0] * (w - 1) + [1])) for w, n in sizes if w <= limit]
    count = 1
    for k in range(1, limit + 1):
        count += (coefficient := sum(factor * queue[0] for factor, queue in queues) // k)
        for _, queue in queues:
            queue.append(coefficient - queue.popleft())
    return count


def permutation(first: Sequence[int], second: Sequence[int]) -> Fraction:
    return choices(tuple(sorted(Counter([*first, *second]).items(), key=lambda p: p[::-1])), len(first), sum(first))


@lru_cache(maxsize=256)
def choices(pool: tuple[tuple[int, int], ...], size: int, least: int) -> Fraction:
    ways, left = {(0, 0): 1}, sum(n for _, n in pool)  # By how many are chosen, and their sum.
    for value, n in pool:
        left -= n
        before, ways, binomials = ways, defaultdict(int), [math.comb(n, k) for k in range(n + 1)]
        for (chosen, total), count in before.items():
            for k in range(max(0, size - chosen - left), min(n, size - chosen) + 1):
                ways[chosen + k, total + k * value] += count * binomials[k]
    return Fraction(sum(count for (_, total), count in ways.items() if total >= least), sum(ways.values()))


def holm(ps: Sequence[Fraction]) -> list[Fraction]:
    ranked = sorted(ps)
    return [min(Fraction(1), max((len(ps) - i) * q for i, q in enumerate(ranked) if q <= p)) for p in ps]


@lru_cache(maxsize=256)
def margin_tail(n: int, most: int, margin: Fraction) -> Fraction:
    """B(most). Each value of q is evaluated exactly; the best is sought on a grid, and then by halving steps."""
    steps = 2**24

    def chance(step: int) -> Fraction:
        q = (1 - margin) / 2 * Fraction(step, steps)
        whole = math.lcm(q.denominator, margin.denominator)
        up, tie, down = (int(share * whole) for share in (q + margin, 1 - 2 * q - margin, q))
        above, before, term = 0, 0, up**n  # The terms of (up + tie x + down x²)^n, from the sum n downwards.
        for j in range(1, n - most + 1):
            above += term
            before, term = term, (tie * (n - j + 1) * term + down * (2 * n - j + 2) * before) // (j * up)
        return 1 - Fraction(above, whole**n)

    best, at = max((chance(step), step) for step in range(0, steps + 1, steps // 32))
    for power in range(18, -1, -1):
        best, at = max([(best, at)] + [(chance(s), s) for s in (at - 2**power, at + 2**power) if 0 <= s <= steps])
    return best


@lru_cache(maxsize=256)
def score_tail(n: int, plus: int, minus: int, margin: Fraction) -> Fraction:
    """The p-value in the order of the score. It is exact at an end of q's range, and just too low in between."""
    if not n:
        return Fraction(1)
    tops, (u, v) = score_region(n, plus, minus, margin), margin.as_integer_ratio()
    # At one end no draw is +1, and at the other none is 0.
    first = sum(math.comb(n, c) * u**c * (v - u) ** (n - c) for c in range(tops[0] + 1))
    last = sum(math.comb(n, b) * (v - u) ** b * (v + u) ** (n - b) for b in range(n + 1) if n - b <= tops[b])
    steps = 32 + 8 * math.isqrt(n)

    def chance(step: float) -> Decimal:
        # The peaks are narrower near the ends, so the steps are too.
        gap, share = Decimal(u) / v, Decimal(math.sin(math.pi / 2 * step / steps)) ** 2
        return region_chance(tops, (1 - gap) / 2 * share, gap) if 0 < share < 1 else Decimal(0)

    def climb(best: Decimal, at: float) -> Decimal:
        for power in range(1, 17):
            best, at = max([(best, at)] + [(chance(s), s) for s in (at - 0.5**power, at + 0.5**power)])
        return best

    with localcontext(Context(prec=36)):
        grid = [chance(step) for step in range(steps + 1)]
        peaks = sorted((grid[s], s) for s in range(1, steps) if grid[s - 1] <= grid[s] >= grid[s + 1])
        # Take off more than rounding can have added, so that it never beats an end.
        inner = max(climb(*peak) for peak in peaks[-8:]) * (1 - Decimal("1e-24"))
    return max(Fraction(first, v**n), Fraction(last, (2 * v) ** n), Fraction(inner))


def score_region(n: int, plus: int, minus: int, margin: Fraction) -> list[int]:
    """For each number of +1, the most -1 with which an outcome is as extreme as this one."""
    u, v = margin.as_integer_ratio()

    def key(b: int, c: int) -> Fraction:
        g, s = (2 * n + b - c) * u - (b + c) * v, v * (b - c) + n * u
        r = math.isqrt((g * g + 8 * n * b * u * (v - u)) * 10**12)
        return Fraction(s * abs(s), v * (r - 10**6 * g) + 2 * 10**6 * n * u * (v - u))

    observed, top, tops = key(plus, minus), -1, []
    for b in range(n + 1):
        while b + top + 1 <= n and key(b, top + 1) >= observed:
            top += 1
        tops.append(top)
    return tops


def region_chance(tops: list[int], q: Decimal, margin: Decimal) -> Decimal:
    """The chance that c <= tops[b]. It walks along the region's edge and only adds, so no digits cancel."""
    n, down, tie = len(tops) - 1, q + margin, 1 - 2 * q - margin
    # The chance of b; and given b, those of at most c and of c + 1.
    weight, within, beyond = (1 - q) ** n, Decimal(0), (tie / (1 - q)) ** n
    total, c = Decimal(0), -1
    for b, top in enumerate(tops):
        rest = n - b
        while c < top:
            c += 1
            within, beyond = within + beyond, beyond * (rest - c) * down / ((c + 1) * tie)
        total += weight * within
        if rest:
            weight *= rest * q / ((b + 1) * (1 - q))
            within, beyond = within + beyond * (c + 1) / rest, beyond * (rest - c - 1) * (1 - q) / (rest * tie)
    return total


def bets(groups: Groups, most: int, m: Fraction) -> Ratio:
    """The p by bets against a mean of at most m. `most` is N."""
    (a, b), alike = m.as_integer_ratio(), Counter(groups).items()
    whole = 16 * a * most
    wealth = sum(math.prod((whole + k * (h * b - a * n)) ** times for (h, n), times in alike) for k in (1, 2, 4, 8, 14))
    return min(5 * whole ** len(groups), wealth), wealth


@lru_cache(maxsize=16)
def binomial_tail(n: int, hits: int, m: Fraction) -> Ratio:
    """The chance of so many hits or more. The sum is split in halves, which keeps most of its products small."""
    a, b = m.as_integer_ratio()

    def terms(start: int, end: int) -> tuple[int, int, int]:
        """From `start` misses to `end`: what the term is multiplied by, the sum of those passed, and their divisor."""
        if end - start == 1:
            return (n - start) * (b - a), end * a, end * a
        (p, s, q), (p2, s2, q2) = terms(start, (start + end) // 2), terms((start + end) // 2, end)
        return p * p2, s * q2 + p * s2, q * q2

    _, total, divisor = terms(0, n - hits + 1)
    return a**n * total, b**n * divisor


def shown_above(groups: Groups, most: int, m: Fraction, alpha: Fraction) -> bool:
    hits = sum(h for h, _ in groups)
    if not 0 < m < 1:
        return m < 0 or (m == 0 and hits > 0)
    top, bottom = binomial_tail(sum(n for _, n in groups), hits, m) if most == 1 else bets(groups, most, m)
    return top * alpha.denominator <= bottom * alpha.numerator


def rule_chance(rule: Json, draws: Sequence[tuple[str, Weights]]) -> Fraction:
    """The chance that a count rule holds. Each draw is a unit's juror, and the odds of its scores."""
    need, ways = rule["unanimous_jurors"], (0, 1) if rule["either"] else (0,)
    bands = [(rule[f"min_{side}"], rule[f"max_{side}"]) for side in ("for", "against")]
    caps = [low if high is None else high + 1 for low, high in bands]
    cap = max(caps) if rule["either"] else caps[1]  # Counting more units against changes nothing.
    # Without unanimity jurors do not matter, and like draws are taken together.
    alike = Counter(weights for _, weights in draws)
    steps = [(juror, weights, 1) for juror, weights in draws] if need else [("", *kind) for kind in alike.items()]
    last = {step[0]: index for index, step in enumerate(steps)}
    total = math.prod(sum(weights) for _, weights in draws)
    width = total.bit_length()
    # A streak has, each way, the finished jurors who are unanimous and the unfinished ones who cannot be. Under it
    # and the units against stands one integer, whose digit k in base 2^width is the odds of k units for.
    states: dict[tuple[tuple[int, frozenset[str]], ...], dict[int, int]] = {((0, frozenset()),) * len(ways): {0: 1}}
    for index, (juror, weights, n) in enumerate(steps):
        done = {juror} if last[juror] == index else set()
        before, states = states, defaultdict(lambda: defaultdict(int))
        for (streak, rows), (*moves, odds) in itertools.product(before.items(), trinomial(n, weights)):
            lost = [streak[way][1].union(() if moves[way] else [juror]) for way in ways]
            after = states[tuple((min(need, streak[w][0] + len(done - lost[w])), lost[w] - done) for w in ways)]
            for minus, row in rows.items():
                after[min(cap, minus + moves[1])] += row * odds << moves[0] * width

    def inside(*counts: int) -> bool:
        return all(low <= n and (high is None or n <= high) for n, (low, high) in zip(counts, bands, strict=True))

    hits = 0
    for streak, rows in states.items():
        for minus, row in rows.items():
            for plus in range(row.bit_length() // width + 1):
                if any(streak[way][0] >= need and inside(*(plus, minus)[:: 1 - 2 * way]) for way in ways):
                    hits += (row >> plus * width) & ((1 << width) - 1)
    return Fraction(hits, total)


def trinomial(n: int, weights: Weights) -> list[tuple[int, int, int]]:
    up, down, tie = ([weight**k for k in range(n + 1)] for weight in weights)
    pairs = ((i, j) for i in range(n + 1) if up[i] for j in range(n - i + 1) if down[j] and tie[n - i - j])
    return [(i, j, math.comb(n, i) * math.comb(n - i, j) * up[i] * down[j] * tie[n - i - j]) for i, j in pairs]


def mean_of_means(groups: Iterable[Sequence[int]]) -> Fraction | None:
    counts = Counter((sum(group), len(group)) for group in groups)
    return sum(Fraction(*pair) * n for pair, n in counts.items()) / Fraction(counts.total()) if counts else None
