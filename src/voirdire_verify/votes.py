"""Select calls, and make observations of their votes."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

from .plan import Call, Version
from .record import Json, require
from .stats import sign

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Where = dict[str, list[str]]
Score = Callable[[Call], int | None]


class Observation(NamedTuple):
    call: Call  # It has this call's factors.
    low: int
    high: int
    known: bool


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)


@cache
def factor(name: str) -> Callable[[Call], str]:
    if name in ("condition", "juror", "order", "stage"):
        return attrgetter(name)
    if name in ("arm", "item", "row", "cluster"):
        key = "id" if name == "item" else name
        return lambda call: call.item[key]
    if name in ("text", "rival"):
        return lambda call: call.item["names"][name == "rival"]
    return lambda call: call.item["fields"].get(name, "")


def matching(calls: Iterable[Call], name: str, values: list[str], wanted: bool = True) -> list[Call]:
    chosen, level = set(values), factor(name)
    if name == "candidate":
        return [call for call in calls if chosen.isdisjoint(call.item["names"]) != wanted]
    return [call for call in calls if (level(call) in chosen) == wanted]


def units(calls: Iterable[Call]) -> Iterable[list[Call]]:
    return grouped(calls, attrgetter("cell", "stage")).values()


def observe_unit(calls: list[Call], score: Score) -> Observation:
    a, b = score(calls[0]), score(calls[1]) if len(calls) > 1 else None
    if a is not None and b is not None:
        return Observation(calls[0], a * (a == b), a * (a == b), True)
    other = a if b is None else b  # A unit is -1 only if both votes are, and +1 likewise.
    return Observation(calls[0], -(other in (None, -1)), +(other in (None, 1)), False)


def observe_vote(calls: list[Call], score: Score) -> Observation:
    vote = score(calls[0])
    return Observation(calls[0], -1, 1, False) if vote is None else Observation(calls[0], vote, vote, True)


class Pool:
    """The calls that findings may select. It is indexed, since each of a hundred groups selects again."""

    def __init__(self, version: Version, without: Where) -> None:
        self.version, self.calls = version, [call for call in version.calls.values() if call.stage != "probe"]
        for name, values in without.items():
            self.calls = matching(self.calls, name, values, wanted=False)
        self.index = cache(lambda name, calls=self.calls: grouped(calls, factor(name)))

    def select(self, where: Where) -> list[Call]:
        narrow = (self.index(n).get(v[0], []) for n, v in where.items() if len(v) == 1 and n != "candidate")
        calls = min(narrow, key=len, default=self.calls)
        for name, values in where.items():
            calls = matching(calls, name, values)
        return calls

    def query(self, spec: Json, bound: bool = False) -> "Query":
        where = ({"arm": spec["arm"]} if spec["arm"] else {}) | spec["where"]
        return Query(self, spec, where, spec["missing"] == "exclude" and not bound)


@dataclass
class Query:
    """A finding on a selection. It notes the calls that are read."""

    pool: Pool
    spec: Json
    where: Where
    exclude: bool
    read: set[Call] = field(default_factory=set)

    def changed(self, where: Where) -> "Query":
        return replace(self, where=self.where | where)

    def calls(self, toward: str | None = None, repeats: bool = False) -> list[Call]:
        version, sense, toward = self.pool.version, self.spec["sense"], toward or self.spec["toward"]
        jurors, scored = set(version.jurors), self.spec["test"] in ("drop", "scale")
        if scored or sense:
            jurors = version.scoring | (version.blind if sense == "accuracy" and not scored else set())
        if toward == "first":
            jurors = jurors - version.blind
        barred = {*(() if self.spec["addendum"] else version.design["addenda"]), *(() if repeats else ["repeats"])}
        calls = [call for call in self.pool.select(self.where) if call.juror in jurors and call.stage not in barred]
        if scored or toward == "first":
            return [call for call in calls if call.item["verdict"] is None]
        return [call for call in calls if call.item["expected"]] if toward == "expected" else calls

    def reading(self, calls: list[Call]) -> list[Call]:
        self.read.update(calls)
        return calls

    def vote(self, call: Call) -> int | None:
        """The vote on the finding's sense, where +1 is for the text."""
        if call.scores and (sense := self.spec["sense"]):
            return sign(call.scores[sense][0] - call.scores[sense][1]) * call.turn
        return call.vote

    def turned(self, call: Call) -> int | None:
        vote, toward = self.vote(call), self.spec["toward"]
        return vote and vote * (1 if toward == "text" else call.turn if toward == "first" else call.item["expected"])

    def observe(self, level: str = "unit", bar: int | None = None) -> tuple[list[Observation], int]:
        """The observations, and the number of unpaired cells. With `bar`, a side is 1 if it reaches that, else 0."""
        one, score, minus = observe_unit if level == "unit" else observe_vote, self.turned, self.spec["minus"]

        def side(where: Where) -> Iterable[list[Call]]:
            calls = self.changed(where).calls()
            return units(calls) if level == "unit" else ([call] for call in calls)

        if not minus:
            return [one(self.reading(calls), score) for calls in side({})], 0
        named, within = {name for table in minus for name in table}, {"condition", "juror", "order"}
        keys = [
            *(within - named - ({"order"} if level == "unit" else set())),
            *(("arm", "item") if named <= within else ["row"]),
        ]
        getters = [factor(name) for name in keys]
        sides = []
        for size in range(len(minus) + 1):
            for tables in itertools.combinations(minus, size):
                where = {name: values for table in tables for name, values in table.items()}
                sides.append((size % 2, grouped(side(where), lambda calls: tuple(get(calls[0]) for get in getters))))
        found, base = [], sides[0][1]
        for key in base:
            if all(key in cells for _, cells in sides):
                low, high, known = 0, 0, True
                for odd, cells in sides:
                    require(len(cells[key]) == 1, "a side of a contrast has several observations in one cell")
                    _, least, most, sure = one(self.reading(cells[key][0]), score)
                    least, most = (least, most) if bar is None else (int(least >= bar), int(most >= bar))
                    low, high, known = low + (-most if odd else least), high + (-least if odd else most), known and sure
                found.append(Observation(base[key][0][0], low, high, known))
        return found, len(base) - len(found)

    def too_void(self) -> bool:
        """Whether void votes are excluded, and are half or more of the calls that were read."""
        return self.exclude and 2 * sum(call.vote is None for call in self.read) >= len(self.read)

    def deciding(self, observations: list[Observation]) -> list[Observation]:
        return [o for o in observations if o.known] if self.exclude else observations


def unit_counts(observations: list[Observation]) -> Json:
    scores = [o.low if o.known else None for o in observations]
    return {
        name: scores.count(value) for name, value in (("for", 1), ("against", -1), ("split", 0), ("incomplete", None))
    }
