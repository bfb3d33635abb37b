"""A plan as it is stored when a design is registered."""

from dataclasses import dataclass
from sys import intern

from voirdire.design.model import Design
from voirdire.design.problem import Problem
from voirdire.exact import FORMAT
from voirdire.materials.item import Item
from voirdire.materials.log import MaterialsLog
from voirdire.plan.plan import Call, Plan, Reuse
from voirdire.serial import optional
from voirdire.tasks.template import Prompt

StoredCall = tuple[str, str, int, str, str, str, int, int]
"""Its id, stage, item's index, condition, juror, order, replicate and prompt's index."""


@dataclass(frozen=True)
class Manifest:
    """All that a version fixes: its files' hashes, its problems and its plan."""

    format: int
    files: dict[str, str]
    problems: list[Problem]
    design: Design
    materials: MaterialsLog
    items: list[Item]
    prompts: list[Prompt]
    calls: list[StoredCall]
    reuse: Reuse | None = optional()

    @classmethod
    def of(cls, plan: Plan, files: dict[str, str], problems: list[Problem]) -> "Manifest":
        items = {item.key: index for index, item in enumerate(plan.items)}
        prompts = {prompt: index for index, prompt in enumerate(dict.fromkeys(call.prompt for call in plan.calls))}
        calls = [
            (c.id, c.stage, items[c.item.key], c.condition, c.juror, c.order, c.replicate, prompts[c.prompt])
            for c in plan.calls
        ]
        return cls(FORMAT, files, problems, plan.design, plan.materials, plan.items, list(prompts), calls, plan.reuse)

    def plan(self) -> Plan:
        calls = [
            Call(
                id=call_id,
                stage=intern(stage),
                item=self.items[item],
                condition=intern(condition),
                juror=intern(juror),
                order=intern(order),
                replicate=replicate,
                prompt=self.prompts[prompt],
            )
            for call_id, stage, item, condition, juror, order, replicate, prompt in self.calls
        ]
        return Plan(self.design, self.items, calls, self.materials, self.reuse)
