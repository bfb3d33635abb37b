"""Whether a successor analyses its parent's answers as the parent had registered."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from voirdire.analysis.soundness import selectors
from voirdire.design.jurors import OPERATIONAL
from voirdire.design.model import Design
from voirdire.design.problem import BLOCKING, Problem
from voirdire.exact import Json
from voirdire.materials.item import Item
from voirdire.plan.labels import expected
from voirdire.plan.plan import FACTORS, Call, Plan, factor
from voirdire.serial import to_json

_WORDS = ("title", "question", "limitations", "threats", "dispositions")
_ORIGINS = ("parent", "reuse", "include", "attachments", "jury")
_OPERATIONS = ("critics", "juries", "audit", "budget", "dispatch", "probe")
_FREE_IN_EACH = {"texts": ("file", "also", "encoding", "sheet"), "arms": ("pairs",), "jurors": OPERATIONAL}


def without(table: Json, keys: Collection[str]) -> Json:
    return {name: value for name, value in table.items() if name not in keys}


def _protocol(design: Json) -> Json:
    """All that could be tuned to known answers, apart from the findings and claims."""
    protocol = without(design, (*_WORDS, *_ORIGINS, *_OPERATIONS, "findings", "claims"))
    for table, free in _FREE_IN_EACH.items():
        protocol[table] = {name: without(each, free) for name, each in design[table].items()}
    return protocol


def changed_names(design: Design, parent: Json, inherited: Collection[str]) -> list[str]:
    """The findings and claims that are not the parent's. `inherited` were not registered by the parent either."""
    own = to_json(design)
    now, before = (each["findings"] | each["claims"] for each in (own, parent))
    changed = {name for name in now | before if now.get(name) != before.get(name) or name in inherited}
    families = {each[name].get("family") for each in (now, before) for name in changed if name in each} - {None}
    changed |= {name for name, each in now.items() if each.get("family") in families}
    changed |= {name for name in design.claims if changed.intersection(design.names_under(name))}
    if _protocol(own) != _protocol(parent) or any(gate.requires in changed for gate in design.gates.values()):
        return list(now)
    return [name for name in now if name in changed]


def _arms_of_pairs(plan: Plan) -> dict[tuple[object, ...], set[str]]:
    arms = defaultdict[tuple[object, ...], set[str]](set)
    for item in plan.items:
        arms[item.source, frozenset((item.text, item.rival))].add(item.arm)
    return arms


def _in_another_table(registered: Plan, amended: Plan, items: Sequence[Item]) -> set[str]:
    """The rows whose pair stood only in other arms' tables."""
    tables = {name: arm.pairs for name, arm in (amended.design.arms | registered.design.arms).items()}
    before, moved = _arms_of_pairs(amended) | _arms_of_pairs(registered), set()
    for item in items:
        arms = before.get((item.source, frozenset((item.text, item.rival))))
        # An arm that the parent lacked makes every finding a changed one already.
        if arms and item.arm in tables and tables[item.arm] not in {tables[arm] for arm in arms}:
            moved.add(item.row)
    return moved


def _turned_round(registered: Plan, amended: Plan, items: Sequence[Item]) -> set[str]:
    """The rows of one arm whose two texts have changed sides, which makes a known loss a win."""

    def place(item: Item) -> tuple[object, ...]:
        return item.arm, item.names, item.source

    def pairs(of: Plan) -> set[tuple[object, ...]]:
        return {(place(item), item.text, item.rival) for item in of.items}

    first, later, turned = pairs(registered), pairs(amended), set()
    for item in items:
        now, reverse = (place(item), item.text, item.rival), (place(item), item.rival, item.text)
        if now not in first and (reverse in first or (reverse in later and now not in later)):
            turned.add(item.row)

    # When every text has become the baseline, a new one may rightly go back to the old wording.
    texts = defaultdict(set)
    for item in amended.items:
        texts[place(item)].add(item.text)
    known = [item for item in items if place(item) in texts]
    is_promoted = all(item.rival in texts[place(item)] for item in known)
    has_new_pairs = any(item.row not in turned and (place(item), item.text, item.rival) not in later for item in known)
    return set() if is_promoted and has_new_pairs else turned


def _rearranged(registered: Plan, amended: Plan, plan: Plan, same_calls: Sequence[tuple[Call, Call]]) -> set[str]:
    """Pairs only, as a single text may rightly become the next baseline."""
    if plan.design.task.is_single:
        return set()
    # A source that no juror sees can change while its answers are adopted.
    sources = {(new.item.arm, new.item.id): old.item.source for old, new in same_calls}
    items = [replace(item, source=sources.get((item.arm, item.id), item.source)) for item in plan.items]
    turned = (
        _turned_round(registered, amended, [each for each in items if each.arm == arm]) for arm in plan.design.arms
    )
    return _in_another_table(registered, amended, items).union(*turned)


def changed_rows(
    registered: Plan, amended: Plan, plan: Plan, same_calls: Sequence[tuple[Call, Call]]
) -> Iterator[Problem]:
    """A table can change the analysis too. `same_calls` has each adopted call, as it was and as it is."""
    if not same_calls:
        return
    parent, design = registered.design, plan.design
    groupings = {getattr(each, "cluster", "cluster") for each in design.findings.values()} - {"cell", "row", "item"}
    picking = (where for place, where in selectors(design) if place.endswith((".where", ".minus", ".versus")))
    selecting = {name for where in picking for name in where} - (FACTORS.keys() - {"cluster", "item", "row"})
    moved = _rearranged(registered, amended, plan, same_calls)
    clusters, relabelled = defaultdict(set), set()
    for old, new in same_calls:
        for name in groupings:
            if (cluster := factor(name)(old)) != old.item.row:
                clusters[name, cluster].add(factor(name)(new))
        if any(factor(name)(old) != factor(name)(new) for name in selecting):
            moved.add(new.item.row)
        judges_the_same = design.labels_texts or (old.item.text, old.item.rival) == (new.item.text, new.item.rival)
        if judges_the_same and expected(parent, old) not in (None, expected(design, new)):
            relabelled.add(new.item.row)
    # The parent is in the id, so that a disposition which is copied to the next successor answers nothing there.
    subject = (design.parent or "")[-8:]
    mend = "Restore the table, or delete reuse and buy afresh."
    if split := sum(len(each) > 1 for each in clusters.values()):
        message = f"{split} clusters of the earlier run are split in this table, so known answers would weigh more."
        yield Problem("clusters-split", BLOCKING, subject, message, mend)
    if moved:
        message = f"{len(moved)} rows with known answers have changed table or sides, or a column that picks them."
        yield Problem("rows-moved", BLOCKING, subject, message, mend)
    if relabelled:
        message = f"People's labels of {len(relabelled)} rows have changed since the judge's answers were known."
        yield Problem("relabelled", BLOCKING, subject, message, mend)
