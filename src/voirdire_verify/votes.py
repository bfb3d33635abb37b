"""Select calls, and make observations of their votes."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

from .cells import higher
from .plan import Call, Version
from .record import Json, require
from .stats import sign

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Where = dict[str, list[str]]
Score = Callable[[Call], int | None]
Terms = list[tuple[int, list[Call]]]  # For each side of an observation, whether it is subtracted, and its calls.
VOTE: Score = attrgetter("vote")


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


def matching(calls: Iterable[Call], name: str, values: list[str], wanted: bool = True, own: bool = False) -> list[Call]:
    """With `own`, `candidate` is held against the call's own candidate, and not against both names."""
    chosen, level = set(values), attrgetter(name) if name == "candidate" else factor(name)
    if name == "candidate" and not own:
        return [call for call in calls if chosen.isdisjoint(call.item["names"]) != wanted]
    return [call for call in calls if (level(call) in chosen) == wanted]


def texts(version: Version, calls: list[Call], valueless: bool = False) -> list[Call]:
    """The calls that count as votes. In a pair that is all of them. `valueless` keeps jurors that give no value."""
    if not version.single:
        return calls
    first: dict[tuple[str, str], Call] = {}
    for call in calls:
        if valueless or call.juror not in version.valueless:
            first.setdefault((call.id, call.candidate), call)
    return list(first.values())


def units(version: Version, calls: Iterable[Call]) -> Iterable[list[Call]]:
    if version.single:
        return [[call] if call.twin in version.left_out else [call, call.twin] for call in calls if call.twin]
    return grouped(calls, attrgetter("cell", "stage")).values()


def observe_unit(version: Version, calls: list[Call], score: Score) -> Observation:
    if version.single:
        if len(calls) == 1:  # Stopping early has left the rival's call out.
            return observe_difference(version, calls[0], replace(calls[0], vote=None, scores=None, own=None), score)
        return observe_difference(version, calls[0], calls[1], score)
    if calls[0].juror in version.one_order:
        return observe_vote(calls[0], score)
    a, b = score(calls[0]), score(calls[1]) if len(calls) > 1 else None
    if a is not None and b is not None:
        return Observation(calls[0], a * (a == b), a * (a == b), True)
    other = a if b is None else b  # A unit is -1 only if both votes are, and +1 likewise.
    return Observation(calls[0], -(other in (None, -1)), +(other in (None, 1)), False)


def observe_difference(version: Version, text: Call, rival: Call, score: Score) -> Observation:
    if text.juror not in version.metrics:
        a, b = (observe_vote(call, score, 0, version.scale.width) for call in (text, rival))
        return Observation(text, a.low - b.high, a.high - b.low, a.known and b.known)
    return observe_vote(text, lambda _: None if text.own is None or rival.own is None else higher(text.own, rival.own))


def observe_vote(call: Call, score: Score, low: int = -1, high: int = 1) -> Observation:
    vote = score(call)
    return Observation(call, low, high, False) if vote is None else Observation(call, vote, vote, True)


def observe_side(version: Version, call: Call, score: Score) -> Observation:
    """A text, as +1 if it passes and -1 if not."""
    return observe_vote(call, lambda _: None if (vote := score(call)) is None else version.scale.side(vote))


def signed(seen: Observation, way: int = 1) -> Observation:
    """Its sign, turned round if `way` is -1."""
    low, high = sorted((way * sign(seen.low), way * sign(seen.high)))
    return Observation(seen.call, low, high, seen.known)


def summed(terms: Terms, one: Callable[[list[Call]], Observation], bar: int | None = None) -> Observation:
    low, high, known = 0, 0, True
    for odd, calls in terms:
        _, least, most, sure = one(calls)
        least, most = (least, most) if bar is None else (int(least >= bar), int(most >= bar))
        low, high, known = low + (-most if odd else least), high + (-least if odd else most), known and sure
    return Observation(terms[0][1][0], low, high, known)


class Pool:
    """The calls that findings may select. It is indexed, since each of a hundred groups selects again."""

    def __init__(self, version: Version, without: Where) -> None:
        self.version, self.calls = version, [c for c in version.every if c.stage != "probe" and not c.is_recheck]
        self.unwanted = without.get("candidate")  # What that leaves out differs between units and texts.
        for name in without.keys() - {"candidate"}:
            self.calls = matching(self.calls, name, without[name], wanted=False)
        self.index = cache(lambda name, calls=self.calls: grouped(calls, factor(name)))

    def select(self, where: Where, own: bool = False) -> list[Call]:
        narrow = (self.index(n).get(v[0], []) for n, v in where.items() if len(v) == 1 and n != "candidate")
        calls = min(narrow, key=len, default=self.calls)
        for name, values in where.items():
            calls = matching(calls, name, values, own=own)
        if self.version.labellers and "juror" not in where:
            calls = matching(calls, "juror", [*self.version.labellers], wanted=False)
        return matching(calls, "candidate", self.unwanted, wanted=False, own=own) if self.unwanted else calls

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

    @property
    def version(self) -> Version:
        return self.pool.version

    @property
    def by_label(self) -> bool:
        """Whether it goes toward people's labels of texts."""
        return self.version.labels_texts and self.spec["toward"] == "expected"

    def calls(self, toward: str | None = None, repeats: bool = False, own: bool = False) -> list[Call]:
        version, sense, toward = self.version, self.spec["sense"], toward or self.spec["toward"]
        jurors, scored = set(version.jurors), self.spec["test"] in ("drop", "scale")
        if version.single and self.spec["test"] == "scale":
            jurors -= version.metrics
        elif scored or sense:
            jurors = version.scoring
            if sense == "accuracy" and not scored:
                jurors = jurors | version.blind.difference(version.columns)
        if toward == "first":
            jurors = jurors - version.blind - version.one_order
        barred = {*(() if self.spec["addendum"] else version.design["addenda"]), *(() if repeats else ["repeats"])}
        calls = [c for c in self.pool.select(self.where, own) if c.juror in jurors and c.stage not in barred]
        if toward == "first" or (scored and not (version.single and self.spec["test"] == "drop")):
            return [call for call in calls if call.standing is None]
        if toward == "expected":  # A text's label of 0 is the lowest grade, and an item's is a tie.
            return [call for call in calls if call.expected or (version.labels_texts and call.expected == 0)]
        return calls

    def texts(self, toward: str | None = None, repeats: bool = False, valueless: bool = False) -> list[Call]:
        return texts(self.version, self.calls(toward, repeats, own=self.version.single), valueless)

    def units(self, toward: str | None = None) -> Iterable[list[Call]]:
        return units(self.version, self.calls(toward))

    def reading(self, calls: list[Call]) -> list[Call]:
        self.read.update(calls)
        return calls

    def vote(self, call: Call) -> int | None:
        """The vote on the finding's sense. In a pair, +1 is for the text."""
        if call.scores and (sense := self.spec["sense"]):
            scores = call.scores[sense]
            return scores[0] if len(scores) == 1 else sign(scores[0] - scores[1]) * call.turn
        return call.vote

    def turned(self, call: Call) -> int | None:
        vote, toward = self.vote(call), self.spec["toward"]
        return vote and vote * (1 if toward == "text" else call.turn if toward == "first" else call.expected or 0)

    def level(self) -> str:
        """Whether a test's observations are units or votes."""
        if self.version.single and self.spec["toward"] == "expected":
            return "vote" if self.by_label else "unit"
        return "vote" if self.version.single and not self.units() else str(self.spec["level"])

    def observer(self, level: str, signs: bool = False) -> Callable[[list[Call]], Observation]:
        """What makes an observation of a unit's calls, or of one. With `signs` it is from -1 to +1, as in a pair."""
        version, expected = self.version, self.spec["toward"] == "expected"

        def single(calls: list[Call]) -> Observation:
            label = calls[0].expected or 0
            if level == "unit":
                seen = observe_unit(version, calls, self.vote)
                return signed(seen, label) if expected else signed(seen) if signs else seen
            if self.by_label or signs:
                way = version.scale.side(label) if self.by_label else 1
                return signed(observe_side(version, calls[0], self.vote), way)
            return observe_vote(calls[0], self.vote, 0, version.scale.width)

        if version.single:
            return single
        if level == "unit":
            return partial(observe_unit, version, score=self.turned)
        return lambda calls: observe_vote(calls[0], self.turned)

    def pairing(self, level: str) -> list[Callable[[Call], str]]:
        """What the sides of a contrast are paired on."""
        named, within = {name for table in self.spec["minus"] for name in table}, {"condition", "juror"}
        if self.version.single and level == "vote":
            own: list[Callable[[Call], str]] = [lambda call: call.item[call.order], attrgetter("candidate")]
            return [*map(factor, ["row", *(within - named)]), *(own if named <= within else ())]
        keys = (within if level == "unit" else within | {"order"}) - named
        return [*map(factor, [*keys, *(("arm", "item") if named <= within | {"order"} else ["row"])])]

    def side(self, level: str, where: Where) -> Iterable[list[Call]]:
        query = self.changed(where)
        return query.units() if level == "unit" else ([call] for call in query.texts())

    def terms(self, level: str) -> tuple[list[Terms], int]:
        """The calls of each observation, and the number of unpaired cells."""
        if not (minus := self.spec["minus"]):
            return [[(0, self.reading(calls))] for calls in self.side(level, {})], 0
        getters = self.pairing(level)
        sides = []
        for size in range(len(minus) + 1):
            for tables in itertools.combinations(minus, size):
                side = self.side(level, {name: values for table in tables for name, values in table.items()})
                sides.append((size % 2, grouped(side, lambda calls: tuple(get(calls[0]) for get in getters))))
        found, base = [], sides[0][1]
        for key in base:
            if all(key in cells for _, cells in sides):
                alone = all(len(cells[key]) == 1 for _, cells in sides)
                require(alone, "a side of a contrast has several observations in one cell")
                found.append([(odd, self.reading(cells[key][0])) for odd, cells in sides])
        return found, len(base) - len(found)

    def observe(self, level: str = "unit", bar: int | None = None) -> tuple[list[Observation], int]:
        """The observations, and the number of unpaired cells. With `bar`, a side is 1 if it reaches that, else 0."""
        one = self.observer(level, signs=bar is not None)
        if not self.spec["minus"]:
            return [one(self.reading(calls)) for calls in self.side(level, {})], 0
        found, unpaired = self.terms(level)
        return [summed(terms, one, bar) for terms in found], unpaired

    def counts(self) -> Json:
        """The calls that were read, and the void ones. Those that share an id count once."""
        read = {call.id: call for call in self.read}.values() if self.version.single else self.read
        return {"votes": len(read), "void": sum(call.vote is None for call in read)}

    def too_void(self) -> bool:
        """Whether void votes are excluded, and are half or more of the calls that were read."""
        applies = self.exclude and self.spec["test"] != "corrected"
        return applies and 2 * (counts := self.counts())["void"] >= counts["votes"]

    def deciding(self, observations: list[Observation]) -> list[Observation]:
        return [o for o in observations if o.known] if self.exclude else observations


def unit_counts(observations: list[Observation]) -> Json:
    scores = [sign(o.low) if o.known else None for o in observations]
    return {
        name: scores.count(value) for name, value in (("for", 1), ("against", -1), ("split", 0), ("incomplete", None))
    }
