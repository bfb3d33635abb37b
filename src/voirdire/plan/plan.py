"""The one plan that pricing, the audit, dispatch and analysis all read."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from sys import intern
from typing import NamedTuple

from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.materials.item import Item
from voirdire.plan.prompts import Prompt, values

TEXT_FIRST = "text-first"
ORDERS = (TEXT_FIRST, "rival-first")


class Call(NamedTuple):
    id: str
    stage: str
    item: Item
    condition: str
    juror: str
    order: str
    replicate: int
    prompt: Prompt

    def values(self) -> dict[str, str]:
        return values(self.item, self.order == TEXT_FIRST)

    @property
    def slot_sign(self) -> int:
        """+1 if slot A holds the text, and -1 if it holds the rival."""
        return 1 if self.order == TEXT_FIRST else -1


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
    """A call has one level of any factor but `candidate`, which is both the text's name and the rival's."""
    return call.item.names if name == "candidate" else (factor(name)(call),)


@dataclass(eq=False)
class Plan:
    design: Design
    items: list[Item]
    calls: list[Call]
    materials: Json
    _levels: dict[str, dict[str, set[int]]] = field(default_factory=dict, repr=False)

    def levels(self, name: str) -> dict[str, set[int]]:
        """The positions of the calls at each level of a factor."""
        if name not in self._levels:
            found = defaultdict(set)
            for read in map(factor, ("text", "rival") if name == "candidate" else (name,)):
                for position, call in zip(self.positions, self.calls, strict=True):
                    found[read(call)].add(position)
            self._levels[name] = dict(found)
        return self._levels[name]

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
        for call in self.calls:
            if call.item.verdict is None:
                stages[call.stage].append(call)
        return stages

    @cached_property
    def other_order(self) -> list[int]:
        """For each call, the position of the other half of its unit, or -1 if there is none."""
        other = [-1] * len(self.calls)
        waiting: dict[tuple[int, str, str, str], int] = {}
        for position, call in zip(self.positions, self.calls, strict=True):
            unit = (id(call.item), call.condition, call.juror, call.stage)
            if (first := waiting.pop(unit, None)) is None:
                waiting[unit] = position
            else:
                other[first], other[position] = position, first
        return other

    def to_json(self) -> Json:
        items = {id(item): number for number, item in enumerate(self.items)}
        prompts = {prompt: number for number, prompt in enumerate(dict.fromkeys(call.prompt for call in self.calls))}
        return {
            "design": self.design.model_dump(mode="json"),
            "materials": self.materials,
            "items": [{each.name: getattr(item, each.name) for each in fields(item)} for item in self.items],
            "prompts": [{"system": prompt.system, "user": prompt.user} for prompt in prompts],
            "calls": [[*call[:2], items[id(call.item)], *call[3:7], prompts[call.prompt]] for call in self.calls],
        }

    @classmethod
    def from_json(cls, stored: Json) -> "Plan":
        items = [Item(**item | {"names": tuple(item["names"])}) for item in stored["items"]]
        prompts = [Prompt(**prompt) for prompt in stored["prompts"]]
        calls = [
            Call(
                call_id,
                intern(stage),
                items[item],
                intern(condition),
                intern(juror),
                intern(order),
                replicate,
                prompts[prompt],
            )
            for call_id, stage, item, condition, juror, order, replicate, prompt in stored["calls"]
        ]
        return cls(Design.model_validate(stored["design"]), items, calls, stored["materials"])
