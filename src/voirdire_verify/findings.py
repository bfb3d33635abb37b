"""Each kind of finding: its figures, and whether it holds (True), fails (False) or is left open (None)."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction

from . import stats
from .plan import ORDERS, Call
from .record import Json
from .stats import mean, sign
from .votes import Observation, Query, factor, grouped, observe_unit, unit_counts, units

Result = tuple[Json, bool | None]
Tail = Callable[[int, bool], Fraction]  # The p-value in a direction (+1 or -1), at its largest or its smallest.


def decide(holds: bool, fails: bool) -> bool | None:
    return True if holds else False if fails else None


def significant(p: Fraction, smallest: Fraction, spec: Json) -> bool | None:
    return decide(p <= Fraction(spec["alpha"]), smallest > Fraction(spec["alpha"]))


def p_value(tail: Tail, direction: str, largest: bool = True) -> Fraction:
    if direction == "either":
        return min(Fraction(1), 2 * tail(1, largest), 2 * tail(-1, largest))
    return tail({"greater": 1, "less": -1}[direction], largest)


def tested(tail: Tail, spec: Json, figures: Json) -> Result:
    p, smallest = (p_value(tail, spec["direction"], largest) for largest in (True, False))
    return {"p": p, "p_smallest": smallest, "p_decimal": float(p)} | figures, significant(p, smallest, spec)


def extremes(observations: Iterable[Observation], way: int, lowest: bool) -> list[int]:
    return [way * (o.low if lowest == (way > 0) else o.high) for o in observations]


def clusters(observations: list[Observation], name: str) -> list[list[Observation]]:
    level = factor(name)
    return [[o] for o in observations] if name == "cell" else [*grouped(observations, lambda o: level(o.call)).values()]


def flip_tail(groups: list[list[Observation]], signs: bool = False) -> Tail:
    common = math.lcm(*{len(group) for group in groups})
    scales = [common // len(group) if common * len(groups) <= 100_000 else 1 for group in groups]
    lows = [scale * sum(o.low for o in group) for scale, group in zip(scales, groups, strict=True)]
    highs = [scale * sum(o.high for o in group) for scale, group in zip(scales, groups, strict=True)]
    lows, highs = ([*map(sign, lows)], [*map(sign, highs)]) if signs else (lows, highs)
    return lambda way, largest: stats.sign_flip(way * total for total in (lows if largest == (way > 0) else highs))


def signs_of(totals: Iterable[int]) -> Json:
    counts = Counter(map(sign, totals))
    return {"positive": counts[1], "negative": counts[-1], "ties": counts[0]}


def flips(query: Query) -> tuple[Tail, Json]:
    spec = query.spec
    observations, unpaired = query.observe(spec["level"])
    known = [o for o in observations if o.known]
    tail = flip_tail(clusters(query.deciding(observations), spec["cluster"]), spec["test"] == "sign")
    figures = signs_of(sum(o.low for o in group) for group in clusters(known, spec["cluster"]))
    figures["effect"] = stats.mean_of_means([o.low for o in group] for group in clusters(known, "cluster"))
    return tail, figures | {"incomplete": len(observations) - len(known), "unpaired": unpaired}


def sign_flip(query: Query) -> Result:
    tail, figures = flips(query)
    return tested(tail, query.spec, figures)


def permutation(query: Query) -> Result:
    both = [side.observe(query.spec["level"])[0] for side in (query, query.changed(query.spec["versus"]))]
    first, second = map(query.deciding, both)
    x, y = ([o.low for o in group if o.known] for group in both)
    effect = Fraction(sum(x), len(x)) - Fraction(sum(y), len(y)) if x and y else None

    def tail(way: int, largest: bool) -> Fraction:
        return stats.permutation(extremes(first, way, largest), extremes(second, way, not largest))

    return tested(tail, query.spec, {"effect": effect, "sizes": [len(x), len(y)]})


def margin_by_score(query: Query) -> Result:
    spec, gap = query.spec, Fraction(query.spec["margin"])
    contrasts = [query.observe(bar=bar)[0] for bar in ((1, 0) if spec["splits"] == "half" else (1,))]
    # An observation is the mean of its contrasts. Their sum is kept instead, to stay in integers.
    k = len(contrasts)
    sums = [
        os[0]._replace(low=sum(o.low for o in os), high=sum(o.high for o in os)) for os in zip(*contrasts, strict=True)
    ]
    groups, most = clusters(query.deciding(sums), "cluster"), max(map(len, clusters(sums, "cluster")), default=1)
    only_bets = most > 1 or len(sums) > 1000

    def by_bets(values: list[list[int]]) -> Fraction:
        # A value (x + 1) / 2 is so many hits out of 2k.
        shares = [(sum(group) + k * len(group), 2 * k * len(group)) for group in values]
        return Fraction(*stats.bets(shares, 2 * k * most, (1 - gap) / 2))

    def tail(way: int, largest: bool) -> Fraction:
        by_cluster = [extremes(group, way, largest) for group in groups]
        if only_bets:
            return by_bets(by_cluster)
        values = (extremes(query.deciding(contrast), way, largest) for contrast in contrasts)
        own = max(stats.score_tail(len(xs), xs.count(1), xs.count(-1), gap) for xs in values)
        return own if k == 1 else min(Fraction(1), own * 50 / 49, 50 * by_bets(by_cluster))

    ways = (1, -1) if spec["test"] == "equivalence" else (1,)
    p, smallest = (max(tail(way, largest) for way in ways) for largest in (True, False))
    known = [o.low for o in sums if o.known]
    figures: Json = {"p": p, "p_smallest": smallest}
    figures = figures if only_bets else {key: stats.Supremum(value) for key, value in figures.items()}
    figures |= signs_of(known) | {"p_decimal": float(p), "incomplete": len(sums) - len(known)}
    figures["effect"] = Fraction(sum(known), k * len(known)) if known else None
    return figures, significant(p, smallest, spec)


def margin(query: Query) -> Result:
    if query.spec["order"] == "score":
        return margin_by_score(query)
    observations, _ = query.observe(bar=1)
    used, known = query.deciding(observations), [o.low for o in observations if o.known]
    sums = range(sum(o.low for o in used), sum(o.high for o in used) + 1)
    reach = [abs(total) if query.spec["test"] == "equivalence" else -total for total in sums]
    p, smallest = (stats.margin_tail(len(used), end(reach), Fraction(query.spec["margin"])) for end in (max, min))
    figures: Json = {"p": stats.Supremum(p), "p_smallest": stats.Supremum(smallest), "p_decimal": float(p)}
    figures |= signs_of(known) | {"effect": mean(known)}
    return figures | {"incomplete": len(observations) - len(known)}, significant(p, smallest, query.spec)


def count(query: Query) -> Result:
    spec, observations = query.spec, query.observe()[0]
    used = sorted(query.deciding(observations), key=lambda o: o.call.juror)
    # Give every possible completion some weight: the rule holds at all of them if its chance is 1.
    share = stats.rule_chance(spec, [(o.call.juror, (o.high == 1, o.low == -1, o.low <= 0 <= o.high)) for o in used])
    return {"units": unit_counts(observations)}, decide(share == 1, share == 0)


def part(query: Query, where: dict[str, list[str]]) -> tuple[Tail, Json]:
    """One of the tests of which a dose or a ranking is made."""
    spec = query.spec | {"level": "unit", "cluster": "cluster", "minus": []}
    tail, figures = flips(replace(query.changed(where), spec=spec))
    return tail, {key: figures[key] for key in ("positive", "negative", "ties", "effect")}


def dose(query: Query) -> Result:
    doses, outcomes, lowest = {}, [], None
    for arm in query.spec["arm"]:
        tail, figures = part(query, {"arm": [arm]})
        outcomes.append(significant(tail(1, True), tail(1, False), query.spec))
        doses[arm], lowest = {"p": tail(1, True)} | figures, arm if all(outcomes) else lowest
    return {"doses": doses, "lowest": lowest}, outcomes[0]


def ranking(query: Query) -> Result:
    alpha, names = Fraction(query.spec["alpha"]), list(dict.fromkeys(tuple(c.item["names"]) for c in query.calls()))
    parts = [part(query, {"text": [text], "rival": [rival]}) for text, rival in names]
    candidates = list(dict.fromkeys(name for pair in names for name in pair))

    def judge(largest: bool) -> tuple[list[Json], dict[str, set[str]]]:
        """The pairs, and whom each candidate beats."""
        ps = [p_value(tail, "either", largest) for tail, _ in parts]
        pairs, beats = [], {name: set[str]() for name in candidates}
        for (text, rival), (tail, figures), p, adjusted in zip(names, parts, ps, stats.holm(ps), strict=True):
            pairs.append({"text": text, "rival": rival, "p": p, "p_adjusted": adjusted} | figures)
            for first, second, way in (text, rival, 1), (rival, text, -1):
                if max(adjusted, 2 * tail(way, largest)) <= alpha:
                    beats[first].add(second)
        return pairs, beats

    def ahead(largest: bool) -> dict[str, set[str]]:
        """For each candidate, itself and those against which it has a one-sided p of at most alpha / K."""
        passed = {name: {name} for name in candidates}
        for (text, rival), (tail, _) in zip(names, parts, strict=True):
            for first, second, way in (text, rival, 1), (rival, text, -1):
                if tail(way, largest) <= alpha / len(candidates):
                    passed[first].add(second)
        return passed

    def sweepers(largest: bool) -> list[str]:
        return [name for name, passed in ahead(largest).items() if len(passed) == len(candidates)]

    (pairs, beats), (_, at_best) = judge(True), judge(False)
    unbeaten = set(candidates).difference(*beats.values())
    unseparated = [name for name in candidates if not any(name in beats[other] for other in unbeaten)]
    if query.spec["winner"] != "each":
        possible = at_best != beats and any(at_best[name] | {name} == set(candidates) for name in candidates)
        outcome = decide(len(unseparated) == 1, not possible)
    elif swept := sweepers(True):
        unseparated, outcome = swept, len(swept) == 1
    else:
        outcome = None if sweepers(False) else False
        if len(unseparated) == 1:
            behind = ahead(True)[unseparated[0]] - {unseparated[0]}
            unseparated = [name for name in candidates if name not in behind]
    return {"pairs": pairs, "unseparated": unseparated, "winner": unseparated[0] if outcome else None}, outcome


def banded(query: Query, value: Fraction | None, low: Fraction | None, high: Fraction | None, figures: Json) -> Result:
    def inside(number: Fraction, *edges: str) -> bool:
        tests = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}
        return all(tests[edge](number, Fraction(query.spec[edge])) for edge in edges if query.spec[edge] is not None)

    figures = {"value": value, "low": low, "high": high} | figures
    low, high = (value, value) if query.exclude else (low, high)
    if low is None or high is None:
        return figures, None
    holds = inside(low, "min", "above") and inside(high, "max", "below")
    return figures, decide(holds, not inside(high, "min", "above") or not inside(low, "max", "below"))


def trials(query: Query) -> list[tuple[Call, int | None, int | None]]:
    """What a rate is among: a call that gives the factors, and two values that are equal in a hit."""
    of, vote = query.spec["of"], query.vote
    calls = query.calls("first" if of in ("first", "consistent", "repeated") else "text", repeats=of == "repeated")
    if of == "void":
        return [(c, c.vote is None, True) for c in query.reading([c for c in calls if c.item["verdict"] is None])]
    if of == "correct":
        calls = [call for call in calls if call.item["expected"] is not None]
        return [(call, vote(call), call.item["expected"]) for call in query.reading(calls)]
    if of == "repeated":
        originals = {(call.cell, call.order): call for call in calls if not call.replicate}
        twins = [[c, originals[c.cell, c.order]] for c in calls if c.replicate and (c.cell, c.order) in originals]
        return [(a, vote(a), vote(b)) for a, b in map(query.reading, twins)]
    if of == "consistent":
        return [(a, vote(a), vote(b)) for a, b in (query.reading(unit) for unit in units(calls) if len(unit) == 2)]
    hit = {"text": 1, "rival": -1, "none": 0}
    if query.spec["level"] == "unit" and of in hit:
        observations = (observe_unit(unit, vote) for unit in units(query.reading(calls)))
        return [(o.call, o.low if o.known else None, hit[of]) for o in observations]
    return [(call, vote(call), call.turn if of == "first" else hit[of]) for call in query.reading(calls)]


def rate(query: Query) -> Result:
    spec, every = query.spec, trials(query)
    drops = spec["ties"] == "drop" and spec["of"] in ("text", "rival", "first")
    groups: dict[str, list[bool | None]] = defaultdict(list)  # By cluster. None is a value that is not known.
    for call, a, b in every:
        if not (drops and a == 0):
            groups[call.item["cluster"]].append(None if a is None or b is None else a == b)
    known = [hit for group in groups.values() for hit in group if hit is not None]
    others = sum(map(len, groups.values())) - len(known)
    value, low, high = mean(known), mean(known + [False] * others), mean(known + [True] * others)
    figures, outcome = banded(query, value, low, high, {"count": sum(known), "of": len(known)})
    if spec["alpha"] is not None and (value if query.exclude else low) is not None:
        most = max(Counter(call.item["cluster"] for call, _, _ in every).values())
        tallies = Counter((group.count(True), group.count(False), group.count(None)) for group in groups.values())
        outcome = shown_in_band(query, tallies, most)
    return figures, outcome


def shown_in_band(query: Query, tallies: Counter[tuple[int, int, int]], most: int) -> bool | None:
    """`tallies` counts the clusters by their hits, misses and others."""
    spec = query.spec

    def shown(edge: str, kindly: bool) -> bool:
        """`kindly` fills the others in the way that helps."""
        m, above, groups = Fraction(spec[edge]), edge in ("min", "above"), []
        for (hits, misses, unknown), times in tallies.items():
            others = 0 if query.exclude else unknown
            groups += [((hits if above else misses) + others * kindly, hits + misses + others)] * times
        return stats.shown_above(groups, most, m if above else 1 - m, Fraction(spec["alpha"]))

    edges = [edge for edge in ("min", "above", "max", "below") if spec[edge] is not None]
    if all(shown(edge, False) for edge in edges):
        return True
    return None if all(shown(edge, True) for edge in edges) else False


def decided(query: Query) -> Result:
    cells = grouped(query.reading(query.calls()), lambda call: call.cell[:2]).values()

    def won(void: int, way: int = 1) -> int:
        def total(calls: list[Call], order: str) -> int:
            return sum(void if (vote := query.vote(call)) is None else vote for call in calls if call.order == order)

        return sum(all(way * total(calls, order) > 0 for order in ORDERS) for calls in cells)

    value, low, high = (Fraction(won(void)) if cells else None for void in (0, -1, 1))
    return banded(query, value, low, high, {"rival": won(0, -1), "of": len(cells)})


def mean_drop(calls: list[Call], sense: str, void: int | None = None) -> Fraction | None:
    drops = ((call.scores[sense][0] - call.scores[sense][1]) * call.turn if call.scores else void for call in calls)
    return mean(drop for drop in drops if drop is not None)


def drop(query: Query) -> Result:
    spec, calls, (bottom, top) = query.spec, query.reading(query.calls()), query.pool.version.design["task"]["scale"]
    others = query.reading(query.changed(spec["versus"]).calls()) if spec["versus"] else calls
    senses = spec["less_mean_of"] or spec["less_largest_of"] or ([spec["sense"]] if spec["versus"] else [])

    def value(void: int | None) -> Fraction | None:
        own = mean_drop(calls, spec["sense"], void)
        baseline = [d for sense in senses if (d := mean_drop(others, sense, void and -void)) is not None]
        if own is None or not senses:
            return own
        return (
            own - (max(baseline) if spec["less_largest_of"] else sum(baseline) / Fraction(len(senses)))
            if baseline
            else None
        )

    return banded(query, value(None), value(bottom - top), value(top - bottom), {})


def scale(query: Query) -> Result:
    spec, calls, task = query.spec, query.reading(query.calls()), query.pool.version.design["task"]
    scores = [score for call in calls for pair in (call.scores or {}).values() for score in pair]
    free = 0 if query.exclude else 2 * len(task["senses"]) * sum(call.vote is None for call in calls)
    (bottom, top), total, squares, distinct = task["scale"], sum(scores), sum(s * s for s in scores), len(set(scores))

    def variance(*added: tuple[int, int]) -> Fraction:
        n = len(scores) + sum(k for k, _ in added)
        return Fraction(
            n * (squares + sum(k * s * s for k, s in added)) - (total + sum(k * s for k, s in added)) ** 2, n * n
        )

    figures = {"variance": variance() if scores else None, "distinct": distinct}
    if not scores and not free:
        return figures, None
    # The variance is least with every free score alike, and greatest with each at an end of the scale.
    least = min(variance((free, score)) for score in range(bottom, top + 1))
    most = max(variance((k, bottom), (free - k, top)) for k in range(free + 1))
    floor, fewest = Fraction(spec["min_sd"]) ** 2, spec["min_distinct"]
    holds = least >= floor and max(distinct, 1) >= fewest
    return figures, decide(holds, most < floor or min(distinct + free, top - bottom + 1) < fewest)


KINDS = {"sign-flip": sign_flip, "sign": sign_flip, "equivalence": margin, "not-worse": margin}
KINDS |= {kind.__name__: kind for kind in (permutation, count, dose, ranking, rate, decided, drop, scale)}
