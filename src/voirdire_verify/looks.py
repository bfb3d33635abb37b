"""Stopping early: play each sequential finding on a version's votes, and keep only the calls that count."""

import math
import operator
from collections.abc import Hashable, Iterable
from fractions import Fraction

from .findings import pairs_of, part_query, scales_of
from .plan import Call, Played, Version
from .record import Json, require, sha256
from .stats import sign
from .votes import Pool, Query, Terms, factor, grouped, summed

WAYS = {"greater": (1,), "less": (-1,), "either": (1, -1)}


class Direction:
    """One direction of a test, on so many groups in all."""

    def __init__(self, level: Fraction, planned: int) -> None:
        self.level, self.planned = level, planned
        self.ways, self.whole, self.spent = [1], 1, Fraction(0)
        self.seen = self.positive = self.total = self.squares = 0
        self.outcome: bool | None = None

    @property
    def mean(self) -> Fraction:
        return Fraction(self.total, self.seen or 1)

    def look(self, totals: list[int]) -> None:
        if self.outcome is not None:
            return
        for total in filter(None, totals):
            shift = [0] * abs(total)
            self.ways, self.whole = [*map(operator.add, self.ways + shift, shift + self.ways)], 2 * self.whole
            self.positive += max(total, 0)
            self.total += total
            self.squares += total * total
        self.seen += len(totals)
        room, removed = math.floor((self.level * Fraction(self.seen, self.planned) ** 2 - self.spent) * self.whole), 0
        while self.ways and removed + self.ways[-1] <= room:
            removed += self.ways.pop()
        self.spent += Fraction(removed, self.whole)
        if self.positive >= len(self.ways):
            self.outcome = True
        elif self.seen == self.planned or self.is_futile():
            self.outcome = False

    def is_futile(self) -> bool:
        from statistics import NormalDist  # It is slow to import, and few designs have looks.

        t, z = self.seen / self.planned, NormalDist().inv_cdf(float(1 - self.level))
        f = Fraction(f"{(z * t - (1 - t)) / math.sqrt(t):.2f}")
        return self.total * abs(self.total) < f * abs(f) * self.squares


def calls_in(groups: Iterable[list[Terms]]) -> list[Call]:
    return [call for group in groups for terms in group for _, calls in terms for call in calls]


class Waves:
    """A test's groups, in the order in which they are asked for. Nothing here depends on the votes."""

    def __init__(self, query: Query) -> None:
        version, spec, level = query.version, query.spec, query.level()
        cluster, seed = factor(spec["cluster"]), version.design["seed"]
        by_level = grouped(query.terms(level)[0], lambda terms: cluster(terms[0][1][0]))
        self.groups = [by_level[name] for name in sorted(by_level, key=lambda n: sha256(f"{seed} looks {n}".encode()))]
        self.scales = scales_of([*map(len, self.groups)])
        count = min(spec["looks"], len(self.groups))  # More looks than groups give the same ends.
        self.ends = [0, *(-(-len(self.groups) * k // count) for k in range(1, count + 1))]
        self.observer, self.exclude, self.signs = query.observer(level), query.exclude, spec["test"] == "sign"
        small = not spec["minus"] and (not version.single or version.scale.width == 1 or spec["toward"] == "expected")
        self.takes_lows = not self.exclude and (self.signs or (small and all(len(g) == 1 for g in self.groups)))


class Test:
    """A test in play. A play at best has `asked`, the calls that the first play asked for."""

    def __init__(self, waves: Waves, ways: tuple[int, ...], level: Fraction, asked: set[Call] | None) -> None:
        self.waves, self.asked, self.taken, self.open = waves, asked, 0, False
        self.directions = {way: Direction(level, len(waves.groups)) for way in ways}
        if not waves.groups:
            for direction in self.directions.values():
                direction.outcome = False

    @property
    def wave(self) -> slice:
        """The next one."""
        return slice(*self.waves.ends[self.taken : self.taken + 2])

    def waits_for(self, call: Call) -> bool:
        return call.owed or (self.asked is not None and call not in self.asked)

    def look(self) -> None:
        waves, totals = self.waves, dict[int, list[int]]({1: [], -1: []})
        for group, scale in zip(waves.groups[self.wave], waves.scales[self.wave], strict=True):
            seen = [summed(terms, waves.observer) for terms in group]
            used = seen if waves.takes_lows else [o for o in seen if o.known]
            self.open |= len(used) < len(seen) and not waves.exclude
            low, high = sum(o.low for o in used), sum(o.high for o in used)
            for way, total in ((1, low), (-1, -high)) if self.asked is None else ((1, high), (-1, -low)):
                totals[way].append(sign(total) if waves.signs else scale * total)
        for way, direction in self.directions.items():
            direction.look(totals[way])
        self.taken += 1


def advance(tests: list[Test], due: set[Call]) -> bool:
    """Ask for each test's next wave, and look at them unless a call is owed."""
    calls = [(test, call) for test in tests for call in calls_in(test.waves.groups[test.wave])]
    due.update(call for _, call in calls)
    if any(test.waits_for(call) for test, call in calls):
        return False
    for test in tests:
        test.look()
    return True


def play_test(spec: Json, waves: Waves, asked: set[Call] | None) -> Played:
    ways, due = WAYS[spec["direction"]], set[Call]()
    test = Test(waves, ways, Fraction(spec["alpha"]) / len(ways), asked)
    directions = [*test.directions.values()]
    while not (held := [d for d in directions if d.outcome]) and any(d.outcome is None for d in directions):
        if not advance([test], due):
            return Played({}, None, due)
    figures = {"look": test.taken, "looks": len(waves.ends) - 1, "alpha_spent": (held or directions)[0].spent}
    figures |= {"clusters": waves.ends[test.taken], "planned_clusters": len(waves.groups)}
    return Played(figures, None if test.open else bool(held), due)


def play_ranking(spec: Json, pairs: dict[tuple[str, ...], Waves], asked: set[Call] | None) -> Played:
    meetings: dict[str, list[tuple[Test, int]]] = {name: [] for pair in pairs for name in pair}
    tests, due = [], set[Call]()
    for (text, rival), waves in pairs.items():
        tests.append(test := Test(waves, (1, -1), Fraction(spec["alpha"]) / len(meetings), asked))
        meetings[text].append((test, 1))
        meetings[rival].append((test, -1))

    def is_out(own: list[tuple[Test, int]]) -> bool:
        failed = any(test.directions[way].outcome is False for test, way in own)
        beaten = asked is None and any(test.directions[-way].outcome for test, way in own)
        return len(own) < len(meetings) - 1 or failed or beaten

    while True:
        undecided = {
            name: [(test, test.directions[way]) for test, way in own if test.directions[way].outcome is None]
            for name, own in meetings.items()
            if not is_out(own)
        }
        winner = next((name for name, own in undecided.items() if not own), None)
        if winner is not None or not undecided:
            return Played({"winner": winner}, None if any(test.open for test in tests) else winner is not None, due)
        leading = max(undecided.values(), key=lambda own: min(direction.mean for _, direction in own))
        fewest = min(test.taken for test, _ in leading)
        if not advance([test for test, _ in leading if test.taken == fewest], due):
            return Played({}, None, due)


def play_finding(spec: Json, waves: dict[tuple[str, ...], Waves]) -> Played:
    """A failure among void votes stands only if the finding also fails at best."""

    def play(asked: set[Call] | None) -> Played:
        return play_ranking(spec, waves, asked) if spec["test"] == "ranking" else play_test(spec, waves[()], asked)

    first = play(None)
    doubted = first.outcome is False and spec["missing"] == "bound" and any(call.vote is None for call in first.due)
    return first._replace(outcome=None) if doubted and play(first.due).outcome is not False else first


class Looks:
    """The sequential findings of a version that still has all its calls."""

    def __init__(self, version: Version) -> None:
        self.version, pool = version, Pool(version, {})
        self.waves: dict[str, dict[tuple[str, ...], Waves]] = {}  # A ranking's by pair of names, and a test's under ().
        self.governed: set[Call] = set()
        for name, spec in version.sequential.items():
            require(spec["test"] in ("sign-flip", "sign", "ranking"), f"{name} is of a kind that has no looks")
            require(not spec["family"] and spec["cluster"] != "cell", f"{name} has looks, and a family or no clusters")
            query = pool.query(spec)
            own = self.waves.setdefault(name, {})
            if spec["test"] == "ranking":
                for text, rival in pairs_of(query):
                    if (rival, text) not in own:
                        own[text, rival] = Waves(part_query(query, {"text": [text], "rival": [rival]}))
            else:
                own[()] = Waves(query)
            calls = calls_in(group for waves in own.values() for group in waves.groups)
            providers = {version.jurors[juror]["provider"] for juror in {call.juror for call in calls}}
            require(providers.isdisjoint(("person", "imported")), f"{name} has looks, and reads a person or an import")
            require(self.governed.isdisjoint(calls), f"{name} governs calls that another finding governs")
            self.governed.update(calls)
        # The ids whose stage depends on which of their calls remain.
        stages = grouped({(c.id, c.stage) for c in version.planned} if version.single else (), operator.itemgetter(0))
        self.stages = {name: {stage for _, stage in own} for name, own in stages.items() if len(own) > 1}

    def play(self) -> None:
        """Leave the version with the calls that remain on its votes."""
        version = self.version
        for name, spec in version.sequential.items():
            version.played[name] = play_finding(spec, self.waves[name])
        left_out = self.governed.difference(*(played.due for played in version.played.values()))
        calls = [call for call in version.planned if call not in left_out]

        def asks(call: Call) -> Hashable:
            return (call.subject, call.juror) if version.single else (call.cell, call.order)

        originals = {asks(c) for c in calls if not c.replicate} if version.design["repeats"] else set()
        version.keep([call for call in calls if call.stage != "repeats" or asks(call) in originals])
