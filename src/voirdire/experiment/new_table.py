"""Whether a design still takes in all of a table that a successor or an amendment has changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from voirdire.design.problem import BLOCKING, LOST_COLUMN, NEW_GROUP, OF_A_NEW_TABLE, UNLISTED_LABELS, WARNING, Problem
from voirdire.materials.cells import TIES
from voirdire.materials.item import Item
from voirdire.materials.sheet import column_name
from voirdire.plan.plan import Plan
from voirdire.record.versions import Version
from voirdire.report.words import listed


def misfits(before: Version, plan: Plan, is_free_to_change: bool = False) -> list[Problem]:
    """Those of `before` are found again for as long as their cause stays, even where a new one would be no fault."""
    standing = {each.id for each in before.problems if each.code in OF_A_NEW_TABLE}
    found = (
        each for find in (_lost_columns, _unlisted_labels, _new_groups) for each in find(before.plan, plan, standing)
    )
    kept = [each for each in found if each.id in standing or not is_free_to_change]
    # What the first release took must still be taken.
    return [replace(each, severity=WARNING) for each in kept] if before.format == 1 else kept


def _lost_columns(old: Plan, new: Plan, standing: set[str]) -> Iterator[Problem]:
    """These two columns may be absent, so nothing else notices when one is renamed."""
    lost = {}
    for name, arm in new.design.arms.items():
        if not (arm.pairs and name in old.design.arms and arm.source == old.design.arms[name].source):
            continue
        then, now = ([item for item in each.items if item.arm == name] for each in (old, new))
        if (_has_sources(then) or f"{LOST_COLUMN}:{arm.source}" in standing) and not _has_sources(now):
            lost[arm.source] = "the jurors see no source"
        if (_has_clusters(then) or f"{LOST_COLUMN}:cluster" in standing) and not _has_clusters(now):
            lost["cluster"] = "every row counts as independent"
    for column, harm in lost.items():
        message = f'The earlier table had a column "{column}". In this one it is absent or blank, so {harm}.'
        yield Problem(LOST_COLUMN, BLOCKING, column, message, "Put it back, under that name.")


def _has_sources(items: Sequence[Item]) -> bool:
    return any(item.source.strip() for item in items)


def _has_clusters(items: Sequence[Item]) -> bool:
    return any(item.cluster != item.row for item in items)


def _unlisted_labels(old: Plan, new: Plan, standing: set[str]) -> Iterator[Problem]:
    """An arm that plants errors keeps to the texts that people pass, and a tie cannot show which judge is right."""
    for name, log in new.materials.arms.items():
        earlier = old.materials.arms.get(name)
        if new.design.arms[name].operator or not earlier or old.design.arms[name].where != new.design.arms[name].where:
            continue
        known = {} if f"{UNLISTED_LABELS}:{name}" in standing else earlier.unlisted_labels or {}
        ties = () if new.design.task.is_single else TIES
        unlisted = (log.unlisted_labels or {}).items()
        if rows := Counter(
            {label: n for label, n in unlisted if label not in known and column_name(label) not in ties}
        ):
            labels = listed([f'"{label}"' for label in rows])
            message = f"{rows.total()} rows are left out, as arms.{name}.where does not list their labels: {labels}."
            mend = "Write them as the earlier labels are written, or add them there."
            yield Problem(UNLISTED_LABELS, BLOCKING, name, message, mend)


def _new_groups(old: Plan, new: Plan, standing: set[str]) -> Iterator[Problem]:
    named: dict[str, set[str]] = {}
    for finding in new.design.findings.values():
        for field, values in finding.where.items():
            named.setdefault(field, set()).update(values)
    for field, listed_groups in named.items():
        then, now = _groups(old, field), _groups(new, field)
        known = listed_groups if f"{NEW_GROUP}:{field}" in standing else listed_groups | then
        if others := sorted(now - known):
            groups = listed([f'"{each}"' for each in others])
            message = f"The design gives verdicts by {field}, and has none for {groups}."
            mend = "Leave those rows out, or start afresh without --like."
            yield Problem(NEW_GROUP, WARNING, field, message, mend)


def _groups(plan: Plan, field: str) -> set[str]:
    return {item.fields[field] for item in plan.items if field in item.fields and not item.edits}
