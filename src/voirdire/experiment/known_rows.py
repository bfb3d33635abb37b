"""Whether a successor's table gives its known answers the same part in the analysis that they had in the parent.

Calls are matched by what they ask, so rows may move, change their ids, or come twice.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from voirdire.design.model import Design
from voirdire.design.problem import (
    BLOCKING,
    REGROUPED,
    RELABELLED,
    REORDERED,
    ROWS_MOVED,
    ROWS_REVERTED,
    WARNING,
    Problem,
)
from voirdire.materials.item import Item
from voirdire.plan.labels import expected
from voirdire.plan.plan import FACTORS, Call, Plan, factor
from voirdire.tasks.single import RIVAL, TEXT

_SET_BY_THE_DESIGN = FACTORS.keys() - {"cluster", "item", "row"}
_EARLIER = "In an earlier run, "


class Known(NamedTuple):
    """The calls that ask one thing: in the parent, in the successor, and those of the latter that adopt an answer."""

    before: list[Call]
    now: list[Call]
    adopted: list[Call]


def changed_rows(
    parents: Sequence[Plan], plan: Plan, known_in: Sequence[Mapping[Hashable, Known]]
) -> Iterator[Problem]:
    """`parents` are the parent's versions from the registered one on, and `known_in` has each one's questions."""
    registered, latest, parent = parents[0], parents[-1], parents[0].design
    # What the parent's amendments did to a row was done after its answers were known, too.
    earliest = {question: each for version in reversed(known_in) for question, each in version.items()}
    known = list(map(_without_intact_copies, earliest.values()))
    changed_sides = [call for each in known for call in _on_another_side(each)]
    promoted = {arm for arm in {call.item.arm for call in changed_sides} if _is_promoted(arm, registered, latest, plan)}
    reverted = [call for call in changed_sides if call.item.arm in promoted]
    moved = [call for call in changed_sides if call.item.arm not in promoted]
    place = _place_in(parent)
    moved += [call for each in known for call in _beyond(each.adopted, each.before, place)]
    regrouped = [call for name in _groupings(parent) for call in _regrouped(known, factor(name))]
    relabelled = [
        call
        for version, questions in zip(parents, known_in, strict=True)
        for each in questions.values()
        for call in _relabelled(_without_intact_copies(each), version.design, plan.design)
    ]
    ordered_by = {getattr(each, "cluster", "cluster") for each in parent.findings.values() if each.stops_early}
    reordered = [call for name in sorted(ordered_by) for each in known for call in _renamed(each, factor(name))]

    # The parent is in the id, so that a disposition which is copied to the next successor answers nothing there.
    subject = (plan.design.parent or "")[-8:]
    for code, severity, calls, what in (
        (ROWS_MOVED, BLOCKING, moved, "have changed arm or sides, or a column that picks them"),
        (REGROUPED, BLOCKING, regrouped, "are split or joined into other clusters, which changes their weight"),
        (RELABELLED, BLOCKING, relabelled, "have other labels from people than they had then"),
        (ROWS_REVERTED, WARNING, reverted, "go back to the old baseline's wording, so their verdicts count reversed"),
        (REORDERED, WARNING, reordered, "have other ids, so a test that stops early reads them in another order"),
    ):
        if rows := list(dict.fromkeys(call.item.row for call in calls)):
            message = f'{len(rows)} rows with known answers, such as "{rows[0]}", {what}.'
            yield Problem(code, severity, subject, message, "Restore the table, or delete reuse and buy afresh.")


def inherited_problems(of_parent: Iterable[Problem]) -> Iterator[Problem]:
    """What was done to known answers stays on show for as long as they are passed on. It blocks only once."""
    for problem in of_parent:
        if problem.code in (ROWS_MOVED, REGROUPED, RELABELLED, REORDERED):
            message = _EARLIER + problem.message.removeprefix(_EARLIER)
            yield replace(problem, severity=WARNING, message=message, mend="Delete reuse and buy afresh.")


def dropped_rows(parents: Iterable[Plan], plan: Plan) -> int:
    """The rows that have left the design, or left one of its arms, or lost a candidate's text."""
    now, dropped = _rows_by_part(plan), Counter[str]()
    for parent in parents:
        for part, rows in _rows_by_part(parent).items():
            if part in now:
                dropped |= rows - now[part]
    return dropped.total()


def _rows(items: Iterable[Item]) -> Counter[str]:
    """Each row by its source, which stays when its texts or its place change."""
    return Counter({(item.origin.table, item.row): item.source or item.row for item in items}.values())


def _rows_by_part(plan: Plan) -> dict[tuple[str, ...], Counter[str]]:
    """An arm of planted edits draws its rows afresh from each table, so it counts only toward the whole design."""
    parts: dict[tuple[str, ...], list[Item]] = {(): list(plan.items)}
    for item in plan.items:
        for name, passage in zip(item.names, (item.text, item.rival), strict=True) if not item.edits else ():
            with_a_text = parts.setdefault((item.arm, name), [])
            if passage.strip():
                with_a_text.append(item)
    return {part: _rows(items) for part, items in parts.items()}


def has_renumbered_rows(before: Plan, plan: Plan) -> bool:
    """Whether a row that reads as it did has another id, as when one is put above it in a table without ids."""

    def content(item: Item) -> Hashable:
        return item.arm, item.source, item.text

    contents, rows = {content(item) for item in before.items}, {(content(item), item.row) for item in before.items}
    return any(content(item) in contents and (content(item), item.row) not in rows for item in plan.items)


def _without_intact_copies(known: Known) -> Known:
    """An arm of planted edits draws its own rows, and shares each intact text's single judgment with other arms."""
    return Known(*([call for call in calls if not (call.order == TEXT and call.item.edits)] for calls in known))


def _count(calls: Iterable[Call], part: Callable[[Call], Hashable]) -> Counter[Hashable]:
    """A single judgment counts once, however many comparisons use it."""
    return Counter(each for _, each in {(call.id, part(call)) for call in calls})


def _beyond(calls: Sequence[Call], others: Sequence[Call], part: Callable[[Call], Hashable]) -> list[Call]:
    """The calls whose part is played more often among them than among the others."""
    surplus = _count(calls, part) - _count(others, part)
    return [call for call in calls if part(call) in surplus]


def _place_in(design: Design) -> Callable[[Call], Hashable]:
    """A call's arm, and which of the design's choices by a column it meets."""
    wheres = [each.without for each in design.sensitivity.values()]
    for finding in design.findings.values():
        wheres += [finding.where, *(where for _, where in finding.changes())]
    picks = [
        (factor(name), levels) for where in wheres for name, levels in where.items() if name not in _SET_BY_THE_DESIGN
    ]
    return lambda call: (call.item.arm, *(read(call) in levels for read, levels in picks))


def _on_another_side(known: Known) -> list[Call]:
    """A candidate may take a wording that another keeps, and a text that was judged alone may become a baseline."""

    def side(call: Call) -> Hashable:
        return call.candidates

    if not _beyond(known.before, known.now, side):
        return []
    sides = set(map(side, known.before))
    kept = {call.item.row for call in known.now if side(call) in sides and not call.is_single}
    moved = _beyond(known.now, known.before, side)
    return [call for call in moved if call.order != RIVAL and call.item.row not in kept]


def _is_promoted(arm: str, registered: Plan, latest: Plan, plan: Plan) -> bool:
    """Whether the old baseline has given way on every row, and the table is more than the old one turned round."""
    before = [item for item in (*registered.items, *latest.items) if item.arm == arm]
    retired = {item.rival for item in before} - {item.text for item in before}
    pairs = {frozenset((item.text, item.rival)) for item in before}
    now = [item for item in plan.items if item.arm == arm]
    keeps_a_baseline = any(item.rival in retired for item in now)
    return not keeps_a_baseline and any(frozenset((item.text, item.rival)) not in pairs for item in now)


def _groupings(design: Design) -> Collection[str]:
    """A contrast pairs its cells by their rows."""
    findings = design.findings.values()
    names = {"cluster", *(getattr(each, "cluster", "cluster") for each in findings)} - {"cell"}
    return sorted(names | {"row"} if any(each.changes() for each in findings) else names)


def _regrouped(known: Iterable[Known], group_of: Callable[[Call], str]) -> list[Call]:
    """The known answers of each group must come from one earlier group, which no other has come from."""
    origins: dict[str, frozenset[str]] = {}
    members = defaultdict(list)
    for each in known:
        earlier = frozenset(map(group_of, each.before))
        for call in each.adopted if earlier and not _is_shared_more_widely(each) else ():
            origins[group_of(call)] = origins.get(group_of(call), earlier) & earlier
            members[group_of(call)].append(call)
    claims = Counter(origins.values())
    return [call for group, earlier in origins.items() if claims[earlier] > len(earlier) for call in members[group]]


def _renamed(known: Known, group_of: Callable[[Call], str]) -> list[Call]:
    earlier = set(map(group_of, known.before))
    return [call for call in known.adopted if earlier and group_of(call) not in earlier]


def _is_shared_more_widely(known: Known) -> bool:
    """Which row then adopts a single judgment is an accident of their order."""
    before, now = (len({call.id for call in calls}) for calls in (known.before, known.now))
    return now > before and known.now[0].is_single


def _relabelled(known: Known, parent: Design, design: Design) -> Iterator[Call]:
    """A label may be added where there was none."""

    def judged(call: Call) -> Hashable:
        return call.candidates if design.labels_texts else (call.item.names, call.item.text, call.item.rival)

    for subject in dict.fromkeys(map(judged, known.before)):
        before = _count((call for call in known.before if judged(call) == subject), lambda c: expected(parent, c))
        calls = [call for call in known.adopted if judged(call) == subject]
        if (_count(calls, lambda call: expected(design, call)) - before).total() > before[None]:
            yield from calls
