"""Whether people's labels still speak for a table that a successor or an amendment has changed."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import sqrt
from typing import NamedTuple

from voirdire.design.findings import CorrectedRate
from voirdire.design.problem import (
    BLOCKING,
    CHANGED_SINCE_LABELS,
    OF_KNOWN_LABELS,
    STALE_LABELS,
    UNSAMPLED_ROWS,
    WARNING,
    Problem,
)
from voirdire.plan.labels import expected
from voirdire.plan.plan import Plan
from voirdire.record.versions import Version


class _Judged(NamedTuple):
    """An unedited text or pair of one row."""

    place: Hashable
    """What stays when it is rewritten."""
    row: Hashable
    """What may stay when its source is rewritten too."""
    wording: Hashable
    """What stays when its row moves."""
    label: int | None
    """From a column."""


def label_problems(before: Version, plan: Plan, has_answers: bool, earlier: Iterable[Version] = ()) -> list[Problem]:
    """Against `before` and, if that shares no text with the plan, also against the first of `earlier` that does.

    `has_answers` is said of `before`.
    """
    people = plan.design.people
    if not (people and before.plan.design.people) or (people.jurors and not has_answers):
        return []
    shown = sorted({name for call in plan.calls for name in call.prompt.placeholders})
    then, now = _judged(before.plan, shown), _judged(plan, shown)
    problems = _since(before, then, plan, now)
    for version in () if _have_a_text_in_common(then, now) else earlier:
        if version.plan.design.people and _have_a_text_in_common(then := _judged(version.plan, shown), now):
            problems += _since(version, then, plan, now)
            break
    return list({each.id: each for each in problems}.values())


def _since(before: Version, then: Sequence[_Judged], plan: Plan, now: Sequence[_Judged]) -> list[Problem]:
    """The problems of `before` stand until a column has a label that is new."""
    people, is_relabelled = plan.design.people, bool(_labels(now) - _labels(then))
    problems = [each for each in before.problems if each.code in OF_KNOWN_LABELS and not is_relabelled]
    gone, new = _not_in(now, then), _not_in(then, now)
    problems += _stale(gone, new)
    if people and any(isinstance(each, CorrectedRate) for each in plan.design.findings.values()):
        problems += _changed(len(gone), len(then)) if people.random or people.jurors else ()
        problems += _unsampled(then, now, new) if people.random and not people.jurors else ()
    return problems


def _judged(plan: Plan, shown: Sequence[str]) -> list[_Judged]:
    """`shown` are the placeholders of the prompts, which may bring in other columns."""
    design, by_row = plan.design, {}
    for call in (call for call in plan.calls if not call.item.edits):
        item = call.item
        names = call.candidates if design.labels_texts else item.names
        if (item.origin.table, item.row, names) not in by_row:
            texts = call.passage if design.labels_texts else (item.text, item.rival)
            by_row[item.origin.table, item.row, names] = _Judged(
                place=(item.source or item.row, names),
                row=(item.row, names),
                wording=(item.source, names, texts, *map(item.fields.get, shown)),
                label=None if design.labellers else expected(design, call),
            )
    return list(by_row.values())


def _have_a_text_in_common(then: Sequence[_Judged], now: Sequence[_Judged]) -> bool:
    return not {each.wording for each in then}.isdisjoint(each.wording for each in now)


def _labels(judged: Sequence[_Judged]) -> Counter[tuple[Hashable, int]]:
    return Counter((each.place, each.label) for each in judged if each.label is not None)


def _not_in(others: Sequence[_Judged], judged: Sequence[_Judged]) -> list[_Judged]:
    """Whatever their labels. Of equal wordings, those in rows that are not among the others are the surplus."""
    rows, unmatched, surplus = {each.row for each in others}, Counter(each.wording for each in others), []
    for each in sorted(judged, key=lambda each: each.row not in rows):
        unmatched[each.wording] -= 1
        if unmatched[each.wording] < 0:
            surplus.append(each)
    return surplus


def _stale(gone: Sequence[_Judged], new: Sequence[_Judged]) -> Iterator[Problem]:
    if count := _kept_in_their_places(gone, new) or _kept_in_their_rows(gone, new):
        message = f"{count} labelled texts have been rewritten, and each has kept the label of its old wording."
        yield Problem(STALE_LABELS, WARNING, str(count), message, "Have people label the new wording.")


def _kept_in_their_places(gone: Sequence[_Judged], new: Sequence[_Judged]) -> int:
    places = {place for place, _ in _labels(gone)}
    rewritten = _labels([each for each in new if each.place in places])
    return rewritten.total() if rewritten <= _labels(gone) else 0


def _kept_in_their_rows(gone: Sequence[_Judged], new: Sequence[_Judged]) -> int:
    """Another table may well have the same ids, so every label must be where it was, and they must not all be alike."""
    before, now = ({(each.row, each.label) for each in side if each.label is not None} for side in (gone, new))
    return len(before) if before <= now and len({label for _, label in before}) > 1 else 0


def _changed(gone: int, texts: int) -> Iterator[Problem]:
    """No tool can tell whether texts were mended or dropped for their labels."""
    if 0 < gone < texts:
        message = (
            f"{gone} of {texts} texts have been left out or rewritten since people labelled a sample of them. If the "
            "labels had a part in that, the same sample no longer gives a fair rate."
        )
        yield Problem(
            CHANGED_SINCE_LABELS,
            WARNING,
            str(gone),
            message,
            "Then label other rows, drawn at random or from another seed.",
        )


def _unsampled(then: Sequence[_Judged], now: Sequence[_Judged], new: Sequence[_Judged]) -> Iterator[Problem]:
    """A draw of rows still holds when texts are rewritten, unless those then lose their labels."""
    old_places, all_labelled = {each.place for each in then}, _labels(now).total()
    lost_a_label = {place for place, _ in _labels(then) - _labels(now)}
    for texts in (new, [each for each in new if each.place not in old_places]):
        labelled = _labels(texts).total()
        needs_labels = any(each.place not in old_places or each.place in lost_a_label for each in texts)
        needs_labels |= bool(texts) and len(now) > len(then)
        if (needs_labels and not labelled) or _is_far_from_its_share(labelled, len(texts), all_labelled, len(now)):
            message = (
                f"{len(texts)} texts have come since the labelled rows were drawn. {labelled} of them have a label, "
                f"against {all_labelled - labelled} of the other {len(now) - len(texts)}. The corrected rate takes "
                "them all for one draw."
            )
            mend = "Label the same share of each, drawn at random."
            yield Problem(UNSAMPLED_ROWS, BLOCKING, str(len(now)), message, mend)
            return


def _is_far_from_its_share(labelled: int, texts: int, all_labelled: int, all_texts: int) -> bool:
    """By more than one label and 2.5 standard deviations, as about one fair draw in 100 is at most."""
    if not texts:
        return False
    share = all_labelled / all_texts
    variance = texts * share * (1 - share) * (all_texts - texts) / all_texts
    return abs(labelled - texts * share) > 1 + 2.5 * sqrt(variance)
