"""Items × conditions × orders × jurors × replicates, expanded into calls with stable ids."""

from collections.abc import Iterable, Iterator
from itertools import product

from voirdire.design.files import Files
from voirdire.design.jurors import OPERATIONAL, ColumnJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import PROBE, RECHECK, REPEATS, Design
from voirdire.errors import BadInput
from voirdire.exact import sha256
from voirdire.materials.arms import MAX_CALLS
from voirdire.materials.build import Built, build_items
from voirdire.materials.draw import luck, stratified
from voirdire.materials.item import Item
from voirdire.plan.blind import check_prompts
from voirdire.plan.cost import input_bytes
from voirdire.plan.labels import cells_judged, check_columns, has_cells, rows_to_label
from voirdire.plan.plan import Call, Plan, distinct, factor
from voirdire.serial import canonical
from voirdire.tasks import task_of
from voirdire.tasks.pair import ORDERS, TEXT_FIRST
from voirdire.tasks.single import RIVAL
from voirdire.tasks.template import Prompt

ANALYTIC = {"pass_at"}
_WHICH_CALLS = {"conditions", "one_order"}


def build_plan(design: Design, files: Files, built: Built | None = None) -> Plan:
    items, materials = build_items(design, files, built)
    plan = Plan(design, items, Expander(design, items).calls(), materials)
    check_columns(plan)
    check_prompts(plan)
    return plan


class Expander:
    """Makes the calls of every stage."""

    def __init__(self, design: Design, items: list[Item]) -> None:
        self.design, self.task = design, task_of(design.task)
        self.items = {arm: [item for item in items if item.arm == arm] for arm in design.arms}
        self._to_label = rows_to_label(design, items)
        self._prompts: dict[tuple[str, str, bool], tuple[Prompt, str]] = {}

    def calls(self) -> list[Call]:
        design = self.design
        units = sum(len(items) * len(self._conditions(a)) * len(self._jurors(a)) for a, items in self.items.items())
        size = units * len(self.task.orders)
        if size > MAX_CALLS:
            raise BadInput(f"{DESIGN_FILE}: it plans {size:,} calls, over the limit of {MAX_CALLS:,}. Take a sample.")
        staged = [(name, arm) for name, stage in design.staged().items() for arm in stage.arms]
        main = [call for stage, arm in staged for call in self.expand(stage, arm, self._conditions(arm))]
        added: list[Call] = []
        bought = {arm: self._conditions(arm) for arm in design.arms}
        for name, addendum in design.addenda.items():
            if again := set(addendum.conditions) & set(bought[addendum.arm]):
                raise BadInput(f'{DESIGN_FILE}: addenda.{name}: the arm already runs under "{again.pop()}".')
            bought[addendum.arm] = bought[addendum.arm] + addendum.conditions
            added += self.expand(name, addendum.arm, addendum.conditions)
        made = [call for call in distinct(main) if call.is_asked]
        return [*self._probe(made), *main, *self._repeats(made), *added]

    def expand(self, stage: str, arm: str, conditions: Iterable[str]) -> Iterator[Call]:
        jurors = {name: self.design.jurors[name] for name in self._jurors(arm)}
        cells = [
            (condition, order, name)
            for condition, order, name in product(dict.fromkeys(conditions), self.task.orders, jurors)
            if jurors[name].conditions_among([condition])
        ]
        only_orders = {name: self._only_orders(name, arm) for name, juror in jurors.items() if juror.sees_one_order}
        for item in self.items[arm]:
            content = sha256(canonical([arm, item.id, item.source, item.text, item.rival]))
            for condition, order, juror in cells:
                if not self._judges(juror, item) or (order == RIVAL and not item.has_a_rival):
                    continue
                if juror in only_orders and order != only_orders[juror].get(item.id, TEXT_FIRST):
                    continue
                prompt, asking = self._prompt(juror, condition, bool(item.source.strip()))
                shown = [item.fields[name] for name in prompt.placeholders if name in item.fields]
                call = Call(_id(content, asking, order, *shown), stage, item, condition, juror, order, 0, prompt)
                if isinstance(spec := self.design.jurors[juror], ColumnJuror):
                    asking = _id(asking, *call.candidates, *cells_judged(spec, call))
                    call = call._replace(id=_id(content, asking, order))
                # The arm, the side and the other passage are no part of what is asked of one text.
                yield (
                    call._replace(id=_id(item.row, item.source, call.passage, asking, *shown))
                    if call.is_single
                    else call
                )

    def _only_orders(self, name: str, arm: str) -> dict[str, str]:
        """The one order of each item: a random half in each, and the other way round for the next such juror."""

        def lot(of: str) -> str:
            return luck(self.design.seed, f"order {arm} {of}")

        shown = [item.id for item in self.items[arm] if item.fixed_vote is None and self._judges(name, item)]
        peers = [each for each, juror in self.design.jurors.items() if juror.sees_one_order]
        start = int(lot(""), 16) + peers.index(name)
        return {item: ORDERS[place % 2] for place, item in enumerate(sorted(shown, key=lot), start)}

    def _judges(self, name: str, item: Item) -> bool:
        if name in self.design.labellers and (item.edits or item.row not in self._to_label[name]):
            return False
        if isinstance(juror := self.design.jurors[name], ColumnJuror):
            return not item.edits and has_cells(juror, item)
        return True

    def _conditions(self, arm: str) -> list[str]:
        return self.design.arms[arm].conditions or list(self.design.conditions)

    def _jurors(self, arm: str) -> list[str]:
        return list(dict.fromkeys(self.design.arms[arm].jurors or self.design.jurors))

    def _prompt(self, name: str, condition: str, has_source: bool) -> tuple[Prompt, str]:
        """The prompt, and a hash of all that decides the answer apart from the item."""
        if (name, condition, has_source) not in self._prompts:
            juror = self.design.jurors[name]
            prompt = self.task.prompt(self.design.conditions[condition], juror, has_source)
            identity = juror.model_dump(
                mode="json", exclude=OPERATIONAL | ANALYTIC | _WHICH_CALLS, exclude_defaults=True
            )
            task = self.design.task.model_dump(mode="json", exclude=ANALYTIC, exclude_defaults=True)
            asking = sha256(canonical([name, condition, identity, task, prompt.system, prompt.user]))
            self._prompts[name, condition, has_source] = prompt, asking
        return self._prompts[name, condition, has_source]

    def _probe(self, calls: list[Call]) -> Iterator[Call]:
        if probe := self.design.probe:
            for name in self.design.chat_jurors:
                longest = sorted((call for call in calls if call.juror == name), key=input_bytes, reverse=True)
                yield from (_again(call, PROBE) for call in longest[: probe.calls])

    def _repeats(self, calls: list[Call]) -> list[Call]:
        if not (repeats := self.design.repeats):
            return []
        arms, jurors = repeats.arms or self.design.arms, self.design.jurors
        pool = [
            call
            for call in calls
            if call.item.arm in arms and not jurors[call.juror].votes_once and call.juror not in self.design.labellers
        ]
        # A successor's number was chosen for another table.
        if repeats.calls > len(pool) and not self.design.parent:
            raise BadInput(f"{DESIGN_FILE}: repeats.calls: only {len(pool)} calls can be repeated; metrics never are.")
        strata = [factor(name) for name in repeats.by]
        count = min(repeats.calls, len(pool))
        drawn = stratified(pool, count, lambda c: tuple(read(c) for read in strata), _cell, self.design.seed)
        return [_again(call, REPEATS) for call in drawn]


def _cell(call: Call) -> str:
    return f"{call.item.arm} {call.item.id} {call.condition} {call.juror} {call.order}"


def _again(call: Call, stage: str) -> Call:
    return call.again(_id(call.id, stage))._replace(stage=stage)


def rechecks_of(call: Call) -> tuple[Call, Call]:
    """They differ in their mark, so that no cache can make them agree."""
    first, second = (call._replace(id=_id(call.id, RECHECK, str(n)), stage=RECHECK, replicate=n) for n in (1, 2))
    return first, second


def _id(*parts: str) -> str:
    return sha256("\x1f".join(parts).encode())[:20]
