"""The finding that corrects a jury's rate by a sample of people's labels."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.bands import Banded, Span
from voirdire.analysis.cases import Cases
from voirdire.analysis.figures import CorrectedFigures, LabelsAlone
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection
from voirdire.design.findings import CorrectedRate
from voirdire.stats.stratified import Stratum, least_marked, roughly_least, step_for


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
        # The votes will make the strata, and so move the interval of labels that are known already.
        if ballots.before_any_vote and low == high and len(self.cases.labelled) < len(self.cases.all):
            return None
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
        interval, answers = self._interval(ballots, low, high), self.cases.answers(ballots)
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
            answered=sum(not all(map(answers.is_void, case.judges.values())) for case in self.cases.all),
        )


def _pooled(strata: Sequence[Stratum]) -> list[Stratum]:
    return [Stratum(*map(sum, zip(*strata, strict=True))), Stratum(0, 0, 0)]
