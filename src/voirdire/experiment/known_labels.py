"""Whether people's labels still speak for a table that a successor or an amendment has changed."""

from collections import Counter
from collections.abc import Hashable, Iterator
from math import sqrt
from typing import NamedTuple

from voirdire.design.findings import CorrectedRate
from voirdire.design.problem import BLOCKING, OF_KNOWN_LABELS, STALE_LABELS, UNSAMPLED_ROWS, WARNING, Problem
from voirdire.plan.labels import expected
from voirdire.plan.plan import Plan
from voirdire.record.versions import Version


class _Place(NamedTuple):
    """What stays when a text is rewritten, or its row moves."""

    source: str
    candidates: tuple[str, ...]


class _Judged(NamedTuple):
    place: _Place
    wording: Hashable
    label: int | None


def label_problems(before: Version, plan: Plan) -> list[Problem]:
    """Those of `before` stand until a label is given afresh."""
    if not all(each.people and not each.people.jurors for each in (before.plan.design, plan.design)):
        return []
    then, now = _judged(before.plan), _judged(plan)
    relabelled = _labels(now) - _labels(then)
    standing = [each for each in before.problems if each.code in OF_KNOWN_LABELS and not relabelled]
    found = [*_stale(then, now), *(_unsampled(then, now) if _trusts_a_draw(plan) else ())]
    return list({each.id: each for each in (*standing, *found)}.values())


def _trusts_a_draw(plan: Plan) -> bool:
    people, findings = plan.design.people, plan.design.findings.values()
    return bool(people and people.random) and any(isinstance(each, CorrectedRate) for each in findings)


def _judged(plan: Plan) -> Counter[_Judged]:
    """Each unedited text or pair that people could label, once for each row that has it."""
    design, by_row = plan.design, {}
    for call in (call for call in plan.calls if not call.item.edits):
        item = call.item
        names = call.candidates if design.labels_texts else item.names
        if (item.origin.table, item.row, names) not in by_row:
            wording = call.passage if design.labels_texts else (item.text, item.rival)
            judged = _Judged(_Place(item.source or item.row, names), wording, expected(design, call))
            by_row[item.origin.table, item.row, names] = judged
    return Counter(by_row.values())


def _labels(judged: Counter[_Judged]) -> Counter[tuple[_Place, int]]:
    return Counter((each.place, each.label) for each in judged.elements() if each.label is not None)


def _places(judged: Counter[_Judged]) -> Counter[_Place]:
    return Counter(each.place for each in judged.elements())


def _new(then: Counter[_Judged], now: Counter[_Judged]) -> Counter[_Judged]:
    """Whatever their labels."""
    known = {(each.place, each.wording) for each in then}
    return Counter(each for each in now.elements() if (each.place, each.wording) not in known)


def _stale(then: Counter[_Judged], now: Counter[_Judged]) -> Iterator[Problem]:
    reworded = _labels(_new(then, now))
    if reworded and reworded <= _labels(_new(now, then)):
        message = (
            f"{reworded.total()} labelled texts have been rewritten, and each has kept the label of its old wording."
        )
        yield Problem(STALE_LABELS, WARNING, str(reworded.total()), message, "Have people label the new wording.")


def _unsampled(then: Counter[_Judged], now: Counter[_Judged]) -> Iterator[Problem]:
    """A draw of rows still holds when texts are rewritten, unless those then lose their labels."""
    if not (new := _new(then, now)):
        return
    lost_a_label = {place for place, _ in _labels(then) - _labels(now)} & _places(new).keys()
    has_grown = _places(now) - _places(then)
    texts, labelled, all_labelled = new.total(), _labels(new).total(), _labels(now).total()
    if (not labelled and (lost_a_label or has_grown)) or _is_far_from_its_share(
        labelled, texts, all_labelled, now.total()
    ):
        message = (
            f"{texts} texts have come since the labelled rows were drawn. {labelled} of them have a label, against "
            f"{all_labelled - labelled} of the other {now.total() - texts}. "
            "The corrected rate takes them all for one draw."
        )
        mend = "Label the same share of each, drawn at random."
        yield Problem(UNSAMPLED_ROWS, BLOCKING, str(now.total()), message, mend)


def _is_far_from_its_share(labelled: int, texts: int, all_labelled: int, all_texts: int) -> bool:
    """By more than one label and 2.5 standard deviations, as about one fair draw in 100 is at most."""
    share = all_labelled / all_texts
    variance = texts * share * (1 - share) * (all_texts - texts) / all_texts
    return abs(labelled - texts * share) > 1 + 2.5 * sqrt(variance)
