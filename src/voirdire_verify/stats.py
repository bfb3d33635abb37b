"""The statistics. All but the intervals are exact."""

import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .record import Json

Weights = tuple[int, int, int]  # The odds of +1, -1 and 0.


class Interval(NamedTuple):
    low: float
    high: float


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


def rule_chance(rule: Json, draws: Sequence[tuple[Sequence[str], Weights]]) -> Fraction:
    """The chance that a count rule holds. Each draw gives one score to one or more units, named by their jurors."""
    need, ways = rule["unanimous_jurors"], (0, 1) if rule["either"] else (0,)
    bands = [(rule[f"min_{side}"], rule[f"max_{side}"]) for side in ("for", "against")]
    caps = [low if high is None else high + 1 for low, high in bands]
    cap = max(caps) if rule["either"] else caps[1]  # Counting more units against changes nothing.
    # Without unanimity jurors do not matter, and like draws are taken together.
    alike = Counter((len(jurors), weights) for jurors, weights in draws)
    steps = [(j, len(j), w, 1) for j, w in draws] if need else [((), *kind, n) for kind, n in alike.items()]
    last = {juror: index for index, step in enumerate(steps) for juror in step[0]}
    total = math.prod(sum(weights) for _, weights in draws)
    width = total.bit_length()
    # A streak has, each way, the finished jurors who are unanimous and the unfinished ones who cannot be. Under it
    # and the units against stands one integer, whose digit k in base 2^width is the odds of k units for.
    states: dict[tuple[tuple[int, frozenset[str]], ...], dict[int, int]] = {((0, frozenset()),) * len(ways): {0: 1}}
    for index, (names, size, weights, n) in enumerate(steps):
        done = {juror for juror in names if last[juror] == index}
        before, states = states, defaultdict(lambda: defaultdict(int))
        for (streak, rows), (*moves, odds) in itertools.product(before.items(), trinomial(n, weights)):
            lost = [streak[way][1].union(() if moves[way] else names) for way in ways]
            after = states[tuple((min(need, streak[w][0] + len(done - lost[w])), lost[w] - done) for w in ways)]
            for minus, row in rows.items():
                after[min(cap, minus + moves[1] * size)] += row * odds << moves[0] * size * width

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


def at_least(hits: int, blocks: Iterable[tuple[int, Fraction]]) -> Fraction:
    """The chance of so many hits or more, from blocks of n trials that each have their own chance."""
    ways = [1]
    for n, chance in blocks:
        hit, miss = chance.numerator, chance.denominator - chance.numerator
        for _ in range(n):
            ways = [a * miss + b * hit for a, b in itertools.zip_longest(ways, [0, *ways], fillvalue=0)]
    return Fraction(sum(ways[hits:]), sum(ways))


def kappa(rows: Sequence[Sequence[int]]) -> Fraction | None:
    shares = Counter(itertools.chain(*rows))
    if len(rows) < 4 or len(shares) < 2:
        return None
    agreeing = sum(a == b for row in rows for a, b in itertools.combinations(row, 2))
    chance = Fraction(sum(n * n for n in shares.values()), shares.total() ** 2)
    return (Fraction(agreeing, len(rows) * math.comb(len(rows[0]), 2)) - chance) / (1 - chance)


def beta(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function, from its hypergeometric series."""
    if x > 0.5:
        return 1 - beta(1 - x, b, a)
    total, term, k = 0.0, 1.0, 0
    while term > 1e-14 * total:
        total, term, k = total + term, term * x * (a + b + k) / (a + 1 + k), k + 1
        if total > 1e200:  # x is so far above the mean that nothing lies beyond it.
            return 1
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    return total * math.exp(scale + a * math.log(x) + b * math.log1p(-x))


def solve(rising: Callable[[float], float], target: float, high: float = 1) -> float:
    low = 0.0
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return (low + high) / 2


def outwards(low: float, high: float) -> Interval:
    return Interval(math.floor(low * 10**4) / 10**4, math.ceil(high * 10**4) / 10**4)


@lru_cache(maxsize=1024)
def clopper_pearson(k: int, n: int) -> Interval:
    low = solve(lambda x: beta(x, k, n - k + 1), 0.025) if k else 0
    return outwards(low, solve(lambda x: beta(x, k + 1, n - k), 0.975) if k < n else 1)


@lru_cache(maxsize=1024)
def t_quantile(freedom: int) -> float:
    return solve(lambda t: beta(t * t / (freedom + t * t), 0.5, freedom / 2), 0.95, 13)


def student(groups: Iterable[Sequence[int]]) -> Json:
    """The mean of the groups' means, and its interval."""
    counts = [(Fraction(*pair), n) for pair, n in Counter((sum(group), len(group)) for group in groups).items()]
    if not (size := sum(n for _, n in counts)):
        return {"effect": None, "effect_interval": None}
    centre = sum((value * n for value, n in counts), Fraction(0)) / size
    squares = sum((value - centre) ** 2 * n for value, n in counts)
    reach = t_quantile(size - 1) * math.sqrt(squares / size / (size - 1)) if squares else 0
    return {"effect": centre, "effect_interval": outwards(centre - reach, centre + reach) if squares else None}
