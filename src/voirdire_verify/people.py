"""Jurors against people's labels: the cases that both judge, and the findings `agreement` and `corrected`."""

import math
from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

from . import stats
from .buehler import least_count, step_for
from .cells import joint_label
from .outcomes import Result, decide, inside, significant
from .plan import Call, Version
from .record import Json
from .votes import VOTE, Observation, Query, grouped, observe_side, observe_unit, signed, texts, units


class Case(NamedTuple):
    sides: list[Observation]  # One for each juror that is no labeller.
    calls: list[Call]  # The labellers' too.
    sampled: bool
    label: int | None  # Its side.
    put: bool  # To its jurors, which a verdict or a blank passage prevents.


def judgments(version: Version, calls: list[Call]) -> dict[Hashable, dict[str, list[Call]]]:
    """For each case among these calls, each juror's first unit or text."""
    calls, found = [call for call in calls if not call.item["edits"]], dict[Hashable, dict[str, list[Call]]]()
    for own in ([text] for text in texts(version, calls)) if version.labels_texts else units(version, calls):
        key = (*own[0].subject, own[0].candidate) if version.labels_texts else own[0].cell[:2]
        found.setdefault(key, {}).setdefault(own[0].juror, own)
    return found


def cases(query: Query) -> list[Case]:
    version, of_texts = query.version, query.version.labels_texts
    selected = [call for call in query.calls(own=of_texts) if call.juror not in version.labellers]
    regular = [call for call in version.regular if call.juror in version.labellers] if version.labellers else []
    labelled, found = judgments(version, regular), []

    def side(calls: list[Call]) -> Observation:
        return observe_side(version, calls[0], VOTE) if of_texts else signed(observe_unit(version, calls, VOTE))

    def rating(calls: list[Call]) -> int | None:
        return calls[0].vote if of_texts else seen.low if (seen := side(calls)).known else None

    for key, by_juror in judgments(version, selected).items():
        own, theirs = list(by_juror.values()), list(labelled.get(key, {}).values())
        if version.labellers:
            label = joint_label([*map(rating, theirs)], of_texts)
        else:
            label = own[0][0].expected if version.design["people"] else None
        sampled = bool(theirs) or label is not None
        label = version.scale.side(label) if of_texts and label is not None else label
        put = all(call.standing is None for call in own[0])
        found.append(Case([*map(side, own)], [call for calls in own + theirs for call in calls], sampled, label, put))
    return found


class Valued(NamedTuple):
    """An observation of `agreement`. Its low and high are in parts of a common whole."""

    favoured: bool
    cluster: str
    low: int
    high: int


def valued(labelled: list[Case], exclude: bool) -> tuple[list[Valued], int]:
    """The observations, and the number of parts that make 1."""
    kept = [(case, [side for side in case.sides if side.known or not exclude]) for case in labelled]
    common, found = math.lcm(*{len(sides) for _, sides in kept if sides}), []
    for case, sides in kept:
        if sides:
            share, cluster = common // len(sides), case.calls[0].item["cluster"]
            low, high = sum(side.low + 1 for side in sides), sum(side.high + 1 for side in sides)
            found.append(Valued(case.label == 1, cluster, share * low, share * high))
    return found, 2 * common


def balanced(favoured: list[int], others: list[int], whole: int) -> Fraction:
    return (Fraction(sum(favoured), whole * len(favoured)) + 1 - Fraction(sum(others), whole * len(others))) / 2


def agreement_p(observations: list[Valued], whole: int, largest: bool) -> Fraction:
    def value(o: Valued) -> int:
        return o.low if o.favoured == largest else o.high

    first, second = ([value(o) for o in observations if o.favoured == favoured] for favoured in (True, False))
    if not (first and second):
        return Fraction(largest)
    clusters = grouped(observations, lambda o: o.cluster).values()
    if len(clusters) == len(observations) <= 400:
        return stats.permutation(first, second)
    groups = []
    for cluster in clusters:
        hits = sum(len(second) * value(o) if o.favoured else len(first) * (whole - value(o)) for o in cluster)
        groups.append((hits, whole * sum(len(second if o.favoured else first) for o in cluster)))
    p = Fraction(*stats.bets(groups, max(n for _, n in groups), Fraction(1, 2)))
    classes = ([[value(o) for o in cluster if o.favoured == side] for side in (True, False)] for cluster in clusters)
    within = [balanced(own, others, whole) for own, others in classes if own and others]
    if not within:
        return p
    common = math.lcm(*(share.denominator for share in within))
    shares = [(int(share * common), common) for share in within]
    return min(Fraction(1), 2 * p, 2 * Fraction(*stats.bets(shares, common, Fraction(1, 2))))


def agreement(query: Query) -> Result:
    sampled = [case for case in cases(query) if case.sampled and case.put]
    query.reading([call for case in sampled for call in case.calls])
    labelled = [case for case in sampled if case.label]
    deciding, (known, whole) = valued(labelled, query.exclude), valued(labelled, True)
    p, smallest = (agreement_p(*deciding, largest) for largest in (True, False))
    first, second = ([o.low for o in known if o.favoured == favoured] for favoured in (True, False))
    figures: Json = {"p": p, "p_smallest": smallest, "p_decimal": float(p), "sizes": [len(first), len(second)]}
    figures["balanced"] = balanced(first, second, whole) if first and second else None
    return figures, significant(p, smallest, query.spec)


class Counts(NamedTuple):
    """Of a stratum."""

    size: int
    sampled: int
    hits: int
    missing: int

    @property
    def labelled(self) -> int:
        return self.sampled - self.missing


def corrected(query: Query) -> Result:
    every, strata = cases(query), []
    if any(case.sampled for case in every):
        query.reading([call for case in every for call in case.calls])
    liked = grouped(every, lambda case: 2 * sum(side.known and side.low == 1 for side in case.sides) > len(case.sides))
    for stratum in liked.get(True, []), liked.get(False, []):
        labels = [case.label for case in stratum if case.sampled]
        strata.append(Counts(len(stratum), len(labels), labels.count(1), labels.count(None)))
    total = Counts(*map(sum, zip(*strata, strict=True)))
    figures: Json = {"rows": total.size, "labelled": total.labelled, "missing": total.missing}
    figures |= {"strata": [list(stratum[:3]) for stratum in strata], "estimate": None, "step": step_for(total.size)}
    figures["declared_random"] = not query.version.labellers and total.labelled < total.size
    if not every:
        return figures | {"raw": None, "low": Fraction(0), "high": Fraction(1)}, None
    if total.labelled:
        shares = [Fraction(s.hits, s.labelled) if s.labelled else Fraction(total.hits, total.labelled) for s in strata]
        figures["estimate"] = sum(s.size * share for s, share in zip(strata, shares, strict=True)) / total.size

    def ends(kindly: bool) -> tuple[Fraction, Fraction]:
        """`kindly` fills the missing labels in the way that helps each end."""
        hits = least_count(*((s.size, s.sampled, s.hits + s.missing * kindly) for s in strata))
        misses = least_count(*((s.size, s.sampled, s.labelled - s.hits + s.missing * kindly) for s in strata))
        return Fraction(hits, total.size), 1 - Fraction(misses, total.size)

    def holds(low: Fraction, high: Fraction) -> bool:
        return inside(query.spec, low, "min", "above") and inside(query.spec, high, "max", "below")

    low, high = ends(False)
    figures |= {"raw": Fraction(strata[0].size, total.size), "low": low, "high": high}
    return figures, decide(holds(low, high), not holds(*ends(True)))
