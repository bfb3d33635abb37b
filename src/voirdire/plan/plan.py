"""The one plan that pricing, the audit, dispatch and analysis all read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from voirdire.design.model import Design
from voirdire.materials.item import Item, ItemKey
from voirdire.materials.log import MaterialsLog
from voirdire.tasks import TaskShape, task_of
from voirdire.tasks.pair import RIVAL_FIRST, TEXT_FIRST, shown_values, slot_sign
from voirdire.tasks.single import RIVAL, SIDES, TEXT
from voirdire.tasks.template import Prompt


class Call(NamedTuple):
    """One item, put to one juror under one condition and in one order.

    In a single judgment the order is the side that is shown. A text that stands in several items has a call in each,
    with one id, and is asked once.
    """

    id: str
    stage: str
    item: Item
    condition: str
    juror: str
    order: str
    replicate: int
    prompt: Prompt

    def values(self) -> dict[str, str]:
        if self.is_single:
            return self.item.fields | {"source": self.item.source, "text": self.passage}
        return shown_values(self.item, self.order)

    @property
    def is_single(self) -> bool:
        return self.order in SIDES

    @property
    def passage(self) -> str:
        """The one that is shown first, or alone."""
        return self.item.rival if self.order in (RIVAL, RIVAL_FIRST) else self.item.text

    @property
    def candidates(self) -> tuple[str, ...]:
        """The names of the passages that are shown, in turn."""
        text, rival = self.item.names
        return {TEXT: (text,), RIVAL: (rival,), TEXT_FIRST: (text, rival), RIVAL_FIRST: (rival, text)}[self.order]

    @property
    def fixed_vote(self) -> int | None:
        """A blank text that is judged alone has the lowest score."""
        if self.is_single:
            return None if self.passage.strip() else 0
        return self.item.fixed_vote

    @property
    def what_is_asked(self) -> tuple[object, ...]:
        """What a repeat has in common with its original."""
        if self.is_single:
            return self.item.row, self.item.source, self.passage, self.condition, self.juror
        return self.item.key, self.condition, self.juror, self.order

    def again(self, new_id: str) -> "Call":
        return self._replace(id=new_id, replicate=1)

    @property
    def slot_sign(self) -> int:
        return slot_sign(self.order)

    @property
    def is_asked(self) -> bool:
        """Whether it has to be made. If not, it has a fixed vote."""
        return self.fixed_vote is None


class Unit(NamedTuple):
    """One juror's judgment of one item under one condition, over all the task's orders."""

    number: int
    """Its place among the plan's units."""
    item: Item
    condition: str
    juror: str
    calls: tuple[int, ...]
    """The positions of its calls in the plan, by the task's orders. An import, a repeat or a lone text may lack one."""
    has_every_order: bool
    """Of those that its juror is meant to see."""


FACTORS: dict[str, Callable[[Call], str]] = {
    "arm": lambda call: call.item.arm,
    "item": lambda call: call.item.id,
    "row": lambda call: call.item.row,
    "cluster": lambda call: call.item.cluster,
    "text": lambda call: call.item.names[0],
    "rival": lambda call: call.item.names[1],
    "condition": lambda call: call.condition,
    "juror": lambda call: call.juror,
    "order": lambda call: call.order,
    "stage": lambda call: call.stage,
}


def factor(name: str) -> Callable[[Call], str]:
    """How to read a factor, or else an item's field, off a call."""
    return FACTORS.get(name) or (lambda call: call.item.fields.get(name, ""))


def levels_of(call: Call, name: str) -> tuple[str, ...]:
    """A call has one level of any factor but `candidate`, which is the name of each passage that it shows."""
    return (call.candidates if call.is_single else call.item.names) if name == "candidate" else (factor(name)(call),)


def distinct(calls: Sequence[Call]) -> Sequence[Call]:
    """The first with each id."""
    if not (calls and calls[0].is_single):
        return calls
    first: dict[str, Call] = {}
    for call in calls:
        first.setdefault(call.id, call)
    return list(first.values())


@dataclass(frozen=True)
class Reuse:
    """What a plan takes over from its parent."""

    adopted: dict[str, str]
    """The parent's attempt that stands for each call."""
    rechecks: dict[str, tuple[str, str]]
    """The two calls that ask an adopted one again."""
    changed: list[str]
    """The findings and claims that the parent had not registered."""
    dropped_rows: int
    """The parent's rows that are gone, perhaps because their answers were known."""
    carried: bool = False
    """Whether it was settled by an earlier version."""


@dataclass(eq=False)
class Plan:
    """A design's items, and the calls and units that they expand into."""

    design: Design
    items: list[Item]
    calls: list[Call]
    materials: MaterialsLog
    reuse: Reuse | None = None
    _levels: dict[str, dict[str, set[int]]] = field(default_factory=dict, repr=False)

    def levels(self, name: str) -> dict[str, set[int]]:
        """The positions of the calls at each level of a factor."""
        if name not in self._levels:
            found = defaultdict(set)
            for read in map(factor, ("text", "rival") if name == "candidate" else (name,)):
                for position, call in zip(self.positions, self.calls, strict=True):
                    found[read(call)].add(position)
            self._levels[name] = {level: at for level, at in found.items() if level or name != "candidate"}
        return self._levels[name]

    def drop_indexes(self) -> None:
        """Frees memory for the verifier. They are made again where they are needed."""
        self._levels.clear()
        for name in ("units_by_order", "unit_of"):
            vars(self).pop(name, None)

    def at(self, name: str, levels: Iterable[str]) -> set[int]:
        return set().union(*(self.levels(name).get(level, ()) for level in levels))

    @cached_property
    def positions(self) -> list[int]:
        """One list, so that every index of the calls shares its integers."""
        return list(range(len(self.calls)))

    @cached_property
    def stages(self) -> dict[str, list[Call]]:
        """The calls that have to be made, stage by stage."""
        stages: dict[str, list[Call]] = {call.stage: [] for call in self.calls}
        for call in distinct(self.calls):
            if call.is_asked:
                stages[call.stage].append(call)
        return stages

    @cached_property
    def to_buy(self) -> dict[str, list[Call]]:
        """Those of them that no adopted answer stands for."""
        if not (reuse := self.reuse):
            return self.stages
        return {name: [call for call in calls if call.id not in reuse.adopted] for name, calls in self.stages.items()}

    @cached_property
    def task(self) -> TaskShape:
        return task_of(self.design.task)

    @cached_property
    def units(self) -> list[Unit]:
        """In the order of their first calls."""
        found: defaultdict[tuple[ItemKey, str, str, str, int], list[int]] = defaultdict(list)
        for order in self.task.orders:
            for position in sorted(self.at("order", [order])):
                call = self.calls[position]
                found[call.item.key, call.condition, call.juror, call.stage, call.replicate].append(position)
        units = []
        for number, positions in enumerate(sorted(found.values())):
            call = self.calls[positions[0]]
            whole = len(positions) == len(self.task.orders) or self.design.jurors[call.juror].sees_one_order
            units.append(Unit(number, call.item, call.condition, call.juror, tuple(positions), whole))
        return units

    @cached_property
    def unit_of(self) -> dict[int, Unit]:
        """The unit of the call at each position."""
        return {position: unit for unit in self.units for position in unit.calls}

    @cached_property
    def units_by_order(self) -> list[list[int | None]]:
        """For each order, the position of every unit's call in it, if it has one."""
        by_order: dict[str, list[int | None]] = {order: [None] * len(self.units) for order in self.task.orders}
        for position, unit in self.unit_of.items():
            stands_for_both = unit.has_every_order and len(unit.calls) == 1
            for order in by_order if stands_for_both else [self.calls[position].order]:
                by_order[order][unit.number] = position
        return list(by_order.values())
