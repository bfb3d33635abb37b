"""Findings on people's labels: whether jurors agree with them, and a rate that they correct."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.bands import Banded, Span
from voirdire.analysis.cases import Cases
from voirdire.analysis.figures import AgreementFigures, CorrectedFigures, LabelsAlone
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, grouped
from voirdire.analysis.statistic import PRange, Test
from voirdire.design.findings import CorrectedRate, PeopleAgree
from voirdire.stats.bounded import GroupedShare, p_by_bets
from voirdire.stats.signs import MAX_PERMUTED, permutation
from voirdire.stats.stratified import Stratum, least_marked, roughly_least, step_for

_HALF = Fraction(1, 2)
# The audit makes the same few fractions millions of times.
_fraction = lru_cache(maxsize=1_000)(Fraction)


class _Observed(NamedTuple):
    """The jurors' side on a labelled case, from 0 for all against to 1 for all in favour."""

    cluster: str
    people_favour: bool
    low: Fraction
    high: Fraction


class AgreementStatistic(Test):
    """Tests whether jurors favour the cases that people favour more than they favour the rest. Ties are left out."""

    def __init__(self, finding: PeopleAgree, selection: Selection) -> None:
        self.alpha, self.cases = Fraction(finding.alpha), Cases(selection)
        self.positions = self.cases.positions(self.cases.judged)

    def fault(self) -> str | None:
        design = self.cases.design
        labels = (case.by_columns for case in self.cases.judged)
        if design.labellers or {self.cases.side(label) for label in labels if label is not None} >= {1, -1}:
            return None
        return "people give all its rows the same answer, so no judge could be shown to do better than that answer"

    def _observe(self, ballots: Ballots, exclude: bool) -> list[_Observed]:
        answers, side, observed = self.cases.answers(ballots), self.cases.side, []
        for case in self.cases.judged:
            label = self.cases.label(case, answers)
            cells = [cell for cell in case.judges.values() if not (exclude and answers.is_void(cell))]
            if cells and label is not None and side(label):
                low = high = _fraction(sum([side(answers.low[cell]) + 1 for cell in cells]), 2 * len(cells))
                if answers.void:
                    high = _fraction(sum([side(answers.high[cell]) + 1 for cell in cells]), 2 * len(cells))
                observed.append(_Observed(case.call.item.cluster, side(label) > 0, low, high))
        return observed

    def p_range(self, ballots: Ballots, exclude: bool) -> PRange:
        observed = self._observe(ballots, exclude)
        if len({each.people_favour for each in observed}) < 2:
            return PRange(Fraction(0), Fraction(1))
        worst = _p([(each, each.low if each.people_favour else each.high) for each in observed])
        if all(each.low == each.high for each in observed):
            return PRange(worst, worst)
        return PRange(_p([(each, each.high if each.people_favour else each.low) for each in observed]), worst)

    def figures(self, ballots: Ballots, exclude: bool) -> AgreementFigures:
        p, known = self.p_range(ballots, exclude), self._observe(ballots, exclude=True)
        favoured = [each.low for each in known if each.people_favour]
        others = [1 - each.low for each in known if not each.people_favour]
        balanced = (
            sum(Fraction(sum(rights), len(rights)) for rights in (favoured, others)) * _HALF
            if favoured and others
            else None
        )
        return AgreementFigures(p.largest, p.smallest, (len(favoured), len(others)), balanced)


def _p(valued: list[tuple[_Observed, Fraction]]) -> Fraction:
    whole = lcm(*(value.denominator for _, value in valued))
    favoured, others = (
        [whole * value.numerator // value.denominator for each, value in valued if each.people_favour == side]
        for side in (True, False)
    )
    clusters = grouped(each.cluster for each, _ in valued)
    if len(clusters) == len(valued) <= MAX_PERMUTED:
        return permutation(favoured, others)
    overall = p_by_bets(_balanced(valued, clusters), _HALF)
    parts = ([valued[at] for at in members] for members in clusters)
    mixed = [part for part in parts if len({each.people_favour for each, _ in part}) == 2]
    if not mixed:
        return overall
    # Within a cluster, what makes it easy or hard cancels, and a large one cannot drown the rest.
    shares = [_balanced_share(part) for part in mixed]
    scale = lcm(*(share.denominator for share in shares))
    within = p_by_bets(GroupedShare.of(((int(scale * share), scale) for share in shares), scale), _HALF)
    return min(Fraction(1), 2 * min(overall, within))


def _balanced_share(valued: list[tuple[_Observed, Fraction]]) -> Fraction:
    share = _balanced(valued, [list(range(len(valued)))])
    return Fraction(share.hits, share.trials)


def _balanced(valued: list[tuple[_Observed, Fraction]], clusters: list[list[int]]) -> GroupedShare:
    """Each class weighs the same in all, so that a judge who ignores the texts is right half the time."""
    whole, sizes = lcm(*(value.denominator for _, value in valued)), Counter(each.people_favour for each, _ in valued)
    weights = [whole * sizes[not each.people_favour] for each, _ in valued]
    in_favour = (
        weight * value.numerator // value.denominator for weight, (_, value) in zip(weights, valued, strict=True)
    )
    hits = [
        part if each.people_favour else weight - part
        for part, weight, (each, _) in zip(in_favour, weights, valued, strict=True)
    ]
    groups = [(sum(hits[at] for at in members), sum(weights[at] for at in members)) for members in clusters]
    return GroupedShare.of(groups, max(weight for _, weight in groups))


class _Samples(NamedTuple):
    """The two strata with each missing label as a fail, and as a pass."""

    low: list[Stratum]
    high: list[Stratum]


class CorrectedStatistic(Banded):
    """The share of all rows that people would pass. The jurors' verdicts make two strata, and need not be right."""

    def __init__(self, finding: CorrectedRate, selection: Selection) -> None:
        super().__init__(finding)
        self.cases, self.people = Cases(selection), selection.plan.design.people
        self.positions = self.cases.positions(self.cases.all) if self.cases.labelled else []

    def fault(self) -> str | None:
        cases = self.cases
        if len({case.call.item.row for case in cases.all}) < len(cases.all):
            return "it needs one text or pair from each row. Narrow it with where, to one candidate and one condition"
        if self.people and not (self.people.jurors or self.people.random or len(cases.labelled) == len(cases.all)):
            return (
                "a correction holds only if the labelled rows were drawn at random. If they were, set "
                "people.random = true"
            )
        return None

    def _samples(self, ballots: Ballots) -> _Samples:
        cases, answers, counts = self.cases, self.cases.answers(ballots), Counter[tuple[bool, str]]()
        for case in cases.all:
            passes = sum(
                not answers.is_void(cell) and cases.side(answers.low[cell]) > 0 for cell in case.judges.values()
            )
            stratum = 2 * passes > len(case.judges)
            counts[stratum, "rows"] += 1
            if case.is_labelled:
                label = cases.label(case, answers)
                counts[stratum, "sampled"] += 1
                counts[stratum, "missing" if label is None else "passed" if cases.side(label) > 0 else "failed"] += 1
        low = [Stratum(counts[each, "rows"], counts[each, "sampled"], counts[each, "passed"]) for each in (True, False)]
        high = [
            one._replace(marked=one.marked + counts[each, "missing"])
            for one, each in zip(low, (True, False), strict=True)
        ]
        return _Samples(low, high)

    def _interval(self, ballots: Ballots, low: Sequence[Stratum], high: Sequence[Stratum]) -> Span:
        least, rows = roughly_least if ballots.simulated else least_marked, max(1, len(self.cases.all))
        return Span(Fraction(least(*low), rows), 1 - Fraction(least(*(each.flipped() for each in high)), rows))

    def span(self, ballots: Ballots, exclude: bool) -> Span:
        return self._interval(ballots, *self._samples(ballots))

    def mostly_void(self, ballots: Ballots) -> bool:
        return False

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        low, high = self._samples(ballots)
        if self.contains(self._interval(ballots, low, high)):
            return True
        return None if low != high and self.contains(self._interval(ballots, high, low)) else False

    def figures(self, ballots: Ballots, exclude: bool) -> CorrectedFigures:
        (low, high), rows = self._samples(ballots), len(self.cases.all)
        known = [
            one._replace(sampled=one.sampled - (other.marked - one.marked))
            for one, other in zip(low, high, strict=True)
        ]
        pooled, labels = [_pooled(strata) for strata in (low, high)], sum(each.sampled for each in known)
        alone = Fraction(sum(each.marked for each in known), labels) if labels else None
        estimate = None
        if alone is not None:
            estimate = sum(
                each.size * (Fraction(each.marked, each.sampled) if each.sampled else alone) for each in known
            ) / Fraction(rows)
        interval = self._interval(ballots, low, high)
        return CorrectedFigures(
            rows=rows,
            labelled=labels,
            missing=pooled[0][0].sampled - labels,
            raw=Fraction(low[0].size, rows),
            estimate=estimate,
            low=interval.low,
            high=interval.high,
            labels_alone=LabelsAlone(alone, *self._interval(ballots, *pooled)),
            strata=[(each.size, each.sampled, each.marked) for each in low],
            step=step_for(rows),
            declared_random=bool(self.people and not self.people.jurors and labels < rows),
        )


def _pooled(strata: Sequence[Stratum]) -> list[Stratum]:
    return [Stratum(*map(sum, zip(*strata, strict=True))), Stratum(0, 0, 0)]
