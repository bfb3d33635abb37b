"""The finding that jurors agree with people's labels."""

from collections import Counter
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.cases import Cases
from voirdire.analysis.figures import AgreementFigures
from voirdire.analysis.selection import Selection, grouped
from voirdire.analysis.statistic import PRange, Test
from voirdire.design.findings import PeopleAgree
from voirdire.stats.bounded import GroupedShare, p_by_bets
from voirdire.stats.signs import MAX_PERMUTED, permutation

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
