"""The findings that hold a measure against limits: `rate`, `decided`, `drop` and `scale`."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

from . import stats
from .outcomes import EDGES, Result, banded, decide
from .plan import ORDERS, Call
from .stats import mean
from .votes import Observation, Query, grouped, observe_vote

Trial = tuple[Call, int | None, int | None]  # A call that gives the factors, and two values that are equal in a hit.


def trials(query: Query) -> list[Trial]:
    """What a rate is among."""
    version, of, vote = query.version, query.spec["of"], query.vote
    hit = {"text": 1, "rival": -1, "none": 0}

    def observed(query: Query, level: str, wanted: int) -> list[Trial]:
        return [(o.call, o.low if o.known else None, wanted) for o in query.observe(level, bar=1)[0]]

    if of == "correct" and version.single:
        query = replace(query, spec=query.spec | {"toward": "expected"})
        return observed(query, query.level(), 1)
    if of == "pass":
        return observed(query, "vote", 1)
    if of in hit and query.spec["level"] == "unit":
        return observed(query, "unit", hit[of])
    if of == "consistent":
        return [(a, vote(a), vote(b)) for a, b in (query.reading(u) for u in query.units("first") if len(u) == 2)]
    calls = query.texts("first" if of in ("first", "repeated") else "text", of == "repeated", valueless=of == "void")
    if of == "void":
        return [(c, c.vote is None, True) for c in query.reading([c for c in calls if c.standing is None])]
    if of == "correct":
        return [(c, vote(c), c.expected) for c in query.reading([c for c in calls if c.expected is not None])]
    if of == "repeated":
        alike = grouped(calls, lambda c: (c.subject, c.juror) if version.single else (c.cell, c.order)).values()
        originals = [(next((c for c in same if not c.replicate), None), same) for same in alike]
        twins = [[c, original] for original, same in originals if original for c in same if c.replicate]
        return [(a, vote(a), vote(b)) for a, b in map(query.reading, twins)]
    return [(call, vote(call), call.turn if of == "first" else hit[of]) for call in query.reading(calls)]


def rate(query: Query) -> Result:
    spec, bottom, width = query.spec, 0, 1
    groups: dict[str, list[int | None]] = defaultdict(list)  # Values from 0 to the width, or None if not known.
    if spec["of"] == "score":
        bottom, width = query.version.scale.bottom, query.version.scale.width
        calls = query.reading([call for call in query.texts() if call.juror not in query.version.metrics])
        for call in calls:
            groups[call.item["cluster"]].append(query.vote(call))
    else:
        every, drops = trials(query), spec["ties"] == "drop" and spec["of"] in ("text", "rival", "first")
        calls = [call for call, _, _ in every]
        for call, a, b in every:
            if not (drops and a == 0):
                groups[call.item["cluster"]].append(None if a is None or b is None else a == b)
    known = [bottom + value for group in groups.values() for value in group if value is not None]
    others = sum(map(len, groups.values())) - len(known)
    value, low, high = mean(known), mean(known + [bottom] * others), mean(known + [bottom + width] * others)
    counts = {"of": len(known)} if spec["of"] == "score" else {"count": sum(known), "of": len(known)}
    figures, outcome = banded(query, value, low, high, counts)
    if spec["alpha"] is not None and (value if query.exclude else low) is not None:
        most = max(Counter(call.item["cluster"] for call in calls).values())
        tallies = Counter((sum(filter(None, group)), len(group), group.count(None)) for group in groups.values())
        outcome = shown_in_band(query, tallies, most, bottom, width)
    return figures, outcome


def shown_in_band(
    query: Query, tallies: Counter[tuple[int, int, int]], most: int, bottom: int, width: int
) -> bool | None:
    """`tallies` counts the clusters by their sum, their size and their unknown values. A value is `width` trials."""
    spec = query.spec

    def shown(edge: str, kindly: bool) -> bool:
        """`kindly` fills the others in the way that helps."""
        m, above, groups = (Fraction(spec[edge]) - bottom) / width, edge in ("min", "above"), []
        for (hits, size, unknown), times in tallies.items():
            known, others = width * (size - unknown), 0 if query.exclude else width * unknown
            groups += [((hits if above else known - hits) + others * kindly, known + others)] * times
        return stats.shown_above(groups, most * width, m if above else 1 - m, Fraction(spec["alpha"]))

    edges = [edge for edge in EDGES if spec[edge] is not None]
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


def differences(query: Query, sense: str) -> list[Observation]:
    """The text's score less the rival's, in each call of a pair or in each unit of single judgments."""
    version, width = query.version, query.version.scale.width
    if version.single:
        return replace(query, spec=query.spec | {"sense": sense}).observe()[0]

    def difference(call: Call) -> int | None:
        return (call.scores[sense][0] - call.scores[sense][1]) * call.turn if call.scores else None

    return [observe_vote(call, difference, -width, width) for call in query.reading(query.calls())]


def drop(query: Query) -> Result:
    spec = query.spec
    senses = spec["less_mean_of"] or spec["less_largest_of"] or ([spec["sense"]] if spec["versus"] else [])

    def means(query: Query, sense: str) -> tuple[Fraction | None, ...]:
        """On known votes, at the lows, and at the highs."""
        seen = differences(query, sense)
        return mean(o.low for o in seen if o.known), mean(o.low for o in seen), mean(o.high for o in seen)

    drops, others = means(query, spec["sense"]), [means(query.changed(spec["versus"] or {}), sense) for sense in senses]

    def value(end: int, opposite: int) -> Fraction | None:
        own, baseline = drops[end], [d for other in others if (d := other[opposite]) is not None]
        if own is None or not senses:
            return own
        if not baseline:
            return None
        return own - (max(baseline) if spec["less_largest_of"] else sum(baseline) / Fraction(len(senses)))

    return banded(query, value(0, 0), value(1, 2), value(2, 1), {})


def scale(query: Query) -> Result:
    spec, calls, task = query.spec, query.reading(query.texts()), query.version.design["task"]
    bottom, top = task["scale"]
    if query.version.single:
        scores, each = [bottom + call.vote for call in calls if call.vote is not None], 1
    else:
        scores = [score for call in calls for pair in (call.scores or {}).values() for score in pair]
        each = 2 * len(task["senses"])
    free = 0 if query.exclude else each * sum(call.vote is None for call in calls)
    total, squares, distinct = sum(scores), sum(s * s for s in scores), len(set(scores))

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
