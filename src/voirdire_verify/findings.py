"""The findings that test votes, and the table of every kind of finding."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction

from . import stats
from .measures import decided, drop, rate, scale
from .outcomes import Result, decide, significant
from .people import agreement, corrected
from .record import Json
from .stats import mean, sign
from .votes import Observation, Query, factor, grouped, unit_counts

Tail = Callable[[int, bool], Fraction]  # The p-value in a direction (+1 or -1), at its largest or its smallest.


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


def scales_of(sizes: list[int]) -> list[int]:
    """What the sum of a group of each size is multiplied by."""
    common = math.lcm(*set(sizes))
    return [common // size if common * len(sizes) <= 100_000 else 1 for size in sizes]


def flip_tail(groups: list[list[Observation]], signs: bool = False) -> Tail:
    scales = scales_of([*map(len, groups)])
    lows = [scale * sum(o.low for o in group) for scale, group in zip(scales, groups, strict=True)]
    highs = [scale * sum(o.high for o in group) for scale, group in zip(scales, groups, strict=True)]
    lows, highs = ([*map(sign, lows)], [*map(sign, highs)]) if signs else (lows, highs)
    return lambda way, largest: stats.sign_flip(way * total for total in (lows if largest == (way > 0) else highs))


def signs_of(totals: Iterable[int]) -> Json:
    counts = Counter(map(sign, totals))
    return {"positive": counts[1], "negative": counts[-1], "ties": counts[0]}


def flips(query: Query) -> tuple[Tail, Json]:
    spec = query.spec
    observations, unpaired = query.observe(query.level())
    known = [o for o in observations if o.known]
    tail = flip_tail(clusters(query.deciding(observations), spec["cluster"]), spec["test"] == "sign")
    figures = signs_of(sum(o.low for o in group) for group in clusters(known, spec["cluster"]))
    figures["effect"] = stats.mean_of_means([o.low for o in group] for group in clusters(known, "cluster"))
    return tail, figures | {"incomplete": len(observations) - len(known), "unpaired": unpaired}


def sign_flip(query: Query) -> Result:
    tail, figures = flips(query)
    return tested(tail, query.spec, figures)


def permutation(query: Query) -> Result:
    both = [side.observe(query.level())[0] for side in (query, query.changed(query.spec["versus"]))]
    first, second = map(query.deciding, both)
    x, y = ([o.low for o in group if o.known] for group in both)
    effect = Fraction(sum(x), len(x)) - Fraction(sum(y), len(y)) if x and y else None

    def tail(way: int, largest: bool) -> Fraction:
        return stats.permutation(extremes(first, way, largest), extremes(second, way, not largest))

    return tested(tail, query.spec, {"effect": effect, "sizes": [len(x), len(y)]})


def apart(query: Query, observations: list[Observation]) -> list[list[Observation]]:
    """The sets of deciding observations that must each be within the margin."""
    used, side = query.deciding(observations), query.version.scale.side
    if query.by_label:
        return [[o for o in used if side(o.call.expected or 0) == way] for way in (1, -1)]
    return [used]


def margin_by_score(query: Query) -> Result:
    spec, gap = query.spec, Fraction(query.spec["margin"])
    contrasts = [query.observe(query.level(), bar)[0] for bar in ((1, 0) if spec["splits"] == "half" else (1,))]
    # An observation is the mean of its contrasts. Their sum is kept instead, to stay in integers.
    k = len(contrasts)
    sums = [
        os[0]._replace(low=sum(o.low for o in os), high=sum(o.high for o in os)) for os in zip(*contrasts, strict=True)
    ]
    most = max(map(len, clusters(sums, "cluster")), default=1)
    sets = [
        (clusters(summed, "cluster"), own)
        for summed, *own in zip(*(apart(query, c) for c in (sums, *contrasts)), strict=True)
    ]
    only_bets = most > 1 or len(sums) > 1000

    def by_bets(values: list[list[int]]) -> Fraction:
        # A value (x + 1) / 2 is so many hits out of 2k.
        shares = [(sum(group) + k * len(group), 2 * k * len(group)) for group in values]
        return Fraction(*stats.bets(shares, 2 * k * most, (1 - gap) / 2))

    def tail(groups: list[list[Observation]], parts: list[list[Observation]], way: int, largest: bool) -> Fraction:
        by_cluster = [extremes(group, way, largest) for group in groups]
        if only_bets:
            return by_bets(by_cluster)
        values = (extremes(contrast, way, largest) for contrast in parts)
        own = max(stats.score_tail(len(xs), xs.count(1), xs.count(-1), gap) for xs in values)
        return own if k == 1 else min(Fraction(1), own * 50 / 49, 50 * by_bets(by_cluster))

    ways = (1, -1) if spec["test"] == "equivalence" else (1,)
    p, smallest = (max(tail(*each, way, largest) for each in sets for way in ways) for largest in (True, False))
    known = [o.low for o in sums if o.known]
    figures: Json = {"p": p, "p_smallest": smallest}
    figures = figures if only_bets else {key: stats.Supremum(value) for key, value in figures.items()}
    figures |= signs_of(known) | {"p_decimal": float(p), "incomplete": len(sums) - len(known)}
    figures["effect"] = Fraction(sum(known), k * len(known)) if known else None
    return figures, significant(p, smallest, spec)


def margin(query: Query) -> Result:
    if query.spec["order"] == "score":
        return margin_by_score(query)
    observations, _ = query.observe(query.level(), bar=1)
    known = [o.low for o in observations if o.known]

    def tail(used: list[Observation], largest: bool) -> Fraction:
        sums = range(sum(o.low for o in used), sum(o.high for o in used) + 1)
        reach = [abs(total) if query.spec["test"] == "equivalence" else -total for total in sums]
        return stats.margin_tail(len(used), max(reach) if largest else min(reach), Fraction(query.spec["margin"]))

    p, smallest = (max(tail(used, largest) for used in apart(query, observations)) for largest in (True, False))
    figures: Json = {"p": stats.Supremum(p), "p_smallest": stats.Supremum(smallest), "p_decimal": float(p)}
    figures |= signs_of(known) | {"effect": mean(known)}
    return figures | {"incomplete": len(observations) - len(known)}, significant(p, smallest, query.spec)


def count(query: Query) -> Result:
    spec, observations = query.spec, query.observe()[0]
    used = sorted(query.deciding(observations), key=lambda o: o.call.juror)
    # Give every possible completion some weight: the rule holds at all of them if its chance is 1.
    share = stats.rule_chance(spec, [(o.call.juror, (o.high == 1, o.low == -1, o.low <= 0 <= o.high)) for o in used])
    return {"units": unit_counts(observations)}, decide(share == 1, share == 0)


def part_query(query: Query, where: dict[str, list[str]]) -> Query:
    """One of the tests of which a dose or a ranking is made."""
    return replace(query.changed(where), spec=query.spec | {"level": "unit", "cluster": "cluster", "minus": []})


def part(query: Query, where: dict[str, list[str]]) -> tuple[Tail, Json]:
    tail, figures = flips(part_query(query, where))
    return tail, {key: figures[key] for key in ("positive", "negative", "ties", "effect")}


def dose(query: Query) -> Result:
    doses, outcomes, lowest = {}, [], None
    for arm in query.spec["arm"]:
        tail, figures = part(query, {"arm": [arm]})
        outcomes.append(significant(tail(1, True), tail(1, False), query.spec))
        doses[arm], lowest = {"p": tail(1, True)} | figures, arm if all(outcomes) else lowest
    return {"doses": doses, "lowest": lowest}, outcomes[0]


def pairs_of(query: Query) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(tuple(c.item["names"]) for c in query.calls() if c.item["names"][1]))


def ranking(query: Query) -> Result:
    alpha, names = Fraction(query.spec["alpha"]), pairs_of(query)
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


KINDS = {"sign-flip": sign_flip, "sign": sign_flip, "equivalence": margin, "not-worse": margin}
KINDS |= {kind.__name__: kind for kind in (permutation, count, dose, ranking, rate, decided, drop, scale)}
KINDS |= {"agreement": agreement, "corrected": corrected}
