"""Whether a design still takes in all of a table that a successor or an amendment has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from voirdire.design.problem import BLOCKING, LOST_COLUMN, NEW_GROUP, OF_A_NEW_TABLE, WARNING, Problem
from voirdire.materials.item import Item
from voirdire.plan.plan import Plan
from voirdire.record.versions import Version
from voirdire.report.words import listed


def misfits(before: Version, plan: Plan, is_free_to_change: bool = False) -> list[Problem]:
    """Those of `before` are found again for as long as their cause stays, even where a new one would be no fault."""
    standing = {each.id for each in before.problems if each.code in OF_A_NEW_TABLE}
    found = (each for find in (_lost_columns, _new_groups) for each in find(before.plan, plan, standing))
    kept = [each for each in found if each.id in standing or not is_free_to_change]
    # What the first release took must still be taken.
    return [replace(each, severity=WARNING) for each in kept] if before.format == 1 else kept


def _lost_columns(old: Plan, new: Plan, standing: set[str]) -> Iterator[Problem]:
    """These columns may be absent, so nothing else notices when one is renamed."""
    lost = {}
    for name, arm in new.design.arms.items():
        if not (arm.pairs and name in old.design.arms and arm.source == old.design.arms[name].source):
            continue
        then, now = ([item for item in each.items if item.arm == name] for each in (old, new))
        if (_has_sources(then) or f"{LOST_COLUMN}:{arm.source}" in standing) and not _has_sources(now):
            lost[arm.source] = "the jurors see no source"
        if (_has_clusters(then) or f"{LOST_COLUMN}:cluster" in standing) and not _has_clusters(now):
            lost["cluster"] = "every row counts as independent"
        if new.design.people and _has_labels(then) and not _has_labels(now):
            lost["expected"] = "no vote can be set beside a label"
    for column, harm in lost.items():
        message = f'The earlier table had a column "{column}". In this one it is absent or blank, so {harm}.'
        yield Problem(LOST_COLUMN, BLOCKING, column, message, "Put it back, under that name.")


def _has_sources(items: Sequence[Item]) -> bool:
    return any(item.source.strip() for item in items)


def _has_labels(items: Sequence[Item]) -> bool:
    return any(item.expected is not None for item in items)


def _has_clusters(items: Sequence[Item]) -> bool:
    return any(item.cluster != item.row for item in items)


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
