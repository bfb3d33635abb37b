"""Tests against a margin: that a lead lies within it, or above its negative."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots, Column, sign
from voirdire.analysis.figures import MarginTestFigures, UnitCounts
from voirdire.analysis.measure import Measure
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, grouped
from voirdire.analysis.statistic import PRange, Test, interval_of_mean
from voirdire.design.findings import MarginTest
from voirdire.errors import BadInput
from voirdire.plan.labels import expected
from voirdire.stats import margin
from voirdire.stats.bounded import GroupedShare, is_shown_above, p_by_bets

# With splits at half, this share of alpha goes to the bets, which can show what the two exact tests together cannot.
_FOR_BETS = Fraction(1, 50)


class _P(NamedTuple):
    value: Fraction
    exact: bool


class _Leads(NamedTuple):
    """Each observation's lead in units at +1 and, with splits at half, its lead in units that are not at -1."""

    parts: list[Sequence[int]]

    def negated(self) -> "_Leads":
        return _Leads([[-lead for lead in part] for part in self.parts])

    def totals(self) -> list[int]:
        return list(map(sum, zip(*self.parts, strict=True)))


class _Observed(NamedTuple):
    low: _Leads
    high: _Leads
    places: Sequence[int]
    """Those of the observations that are counted."""


class MarginTestStatistic(Test):
    """The exact unconditional test on independent units, or bets on clusters of them."""

    def __init__(self, finding: MarginTest, selection: Selection) -> None:
        self.finding, self.alpha, self.margin = finding, Fraction(finding.alpha), Fraction(finding.margin)
        self.measure = Measure(selection, finding.sense, finding.toward, "unit", finding.minus)
        self.positions, units = self.measure.positions(), len(self.measure.anchors)
        if finding.order == "net" and units > margin.MAX_UNITS:
            raise BadInput(f'it has over {margin.MAX_UNITS:,} units. Set order = "score", or take a sample')
        self.clusters = grouped(call.item.cluster for call in self.measure.anchors)
        self.by_bets_alone = finding.order == "score" and (len(self.clusters) < units or units > margin.MAX_UNITS)
        self.classes = [list(range(units))]
        """A judge that always says pass would be right on most texts, so those that people pass and fail are tested
        apart.
        """
        if self.measure.of_texts and finding.toward == "expected":
            design = selection.plan.design
            passes = [(expected(design, call) or 0) >= design.task.steps_to_pass for call in self.measure.anchors]
            self.classes = [[at for at in range(units) if passes[at] == side] for side in (True, False)]
        self._exact_share = 1 - _FOR_BETS if finding.splits == "half" else Fraction(1)
        self._score_test = margin.ScoreTest(self.margin, self.alpha * self._exact_share)

    def _observe(self, ballots: Ballots, exclude: bool, among: Sequence[int]) -> _Observed:
        units = self.measure.sides_taken(ballots)
        parts = [units]
        if self.finding.minus:
            parts = [_reaching(units, least) for least in ((1, 0) if self.finding.splits == "half" else (1,))]
        parts = list(map(self.measure.combine, parts))
        places = [at for at in among if not parts[0].is_void(at)] if exclude else among
        low, high = (
            [[part[at] for at in places] for part in ends] for ends in ([p.low for p in parts], [p.high for p in parts])
        )
        return _Observed(_Leads(list(low)), _Leads(list(high)), places)

    def _directions(self, worst: _Leads, best: _Leads) -> list[_Leads]:
        """Equivalence is being no worse in both directions."""
        return [worst, best.negated()] if self.finding.test == "equivalence" else [worst]

    def _share(self, leads: _Leads, places: Sequence[int]) -> GroupedShare:
        """The leads, moved from -1..1 to 0..1."""
        reach, totals = len(leads.parts), dict(zip(places, leads.totals(), strict=True))
        groups = ([totals[at] + reach for at in members if at in totals] for members in self.clusters)
        largest = max(map(len, self.clusters), default=1)
        return GroupedShare.of(((sum(each), 2 * reach * len(each)) for each in groups), 2 * reach * largest)

    def _p_no_worse(self, leads: _Leads, places: Sequence[int]) -> _P:
        def by_bets() -> Fraction:
            return p_by_bets(self._share(leads, places), (1 - self.margin) / 2)

        if self.by_bets_alone:
            return _P(by_bets(), True)
        p = _largest(
            _P(*margin.above_margin(len(part), part.count(1), part.count(-1), self.margin)) for part in leads.parts
        )
        if self.finding.splits == "half":
            return _P(min(Fraction(1), p.value / self._exact_share, by_bets() / _FOR_BETS), p.exact)
        return p

    def _is_no_worse(self, leads: _Leads, places: Sequence[int]) -> bool:
        """As `_p_no_worse` would decide, and far sooner."""
        if self.by_bets_alone or self.finding.splits == "half":
            level = self.alpha if self.by_bets_alone else self.alpha * _FOR_BETS
            if (
                shown := is_shown_above(self._share(leads, places), (1 - self.margin) / 2, level)
            ) or self.by_bets_alone:
                return shown
        return all(self._score_test.passes(len(part), part.count(1), part.count(-1)) for part in leads.parts)

    def _extremes(self, ballots: Ballots, exclude: bool) -> list[_P]:
        by_class = (self._extremes_of(*self._observe(ballots, exclude, among)) for among in self.classes)
        return list(map(_largest, zip(*by_class, strict=True)))

    def _extremes_of(self, low: _Leads, high: _Leads, places: Sequence[int]) -> list[_P]:
        if self.finding.order == "score":
            ends = self._directions(high, low), self._directions(low, high)
            return [_largest(self._p_no_worse(each, places) for each in directions) for directions in ends]
        least, most = sum(low.totals()), sum(high.totals())
        nets = (-most, -least) if self.finding.test == "not-worse" else (max(0, least, -most), max(-least, most))
        return [_P(*margin.below_margin(len(places), net, self.margin)) for net in nets]

    def p_range(self, ballots: Ballots, exclude: bool) -> PRange:
        return PRange(*(each.value for each in self._extremes(ballots, exclude)))

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if self.finding.order == "net":
            return super().outcome(ballots, exclude)
        classes = [self._observe(ballots, exclude, among) for among in self.classes]
        if all(
            self._is_no_worse(each, places) for low, high, places in classes for each in self._directions(low, high)
        ):
            return True
        at_best = (
            self._is_no_worse(each, places) for low, high, places in classes for each in self._directions(high, low)
        )
        return None if all(at_best) else False

    def leads(self, ballots: Ballots) -> dict[int, int]:
        """Of each observation that is known."""
        known = self._observe(ballots, True, range(len(self.measure.anchors)))
        return dict(zip(known.places, known.low.totals(), strict=True))

    def figures(self, ballots: Ballots, exclude: bool) -> MarginTestFigures:
        smallest, largest = self._extremes(ballots, exclude)
        by_place, reach = self.leads(ballots), 2 if self.finding.splits == "half" else 1
        leads = list(by_place.values())
        signs = list(map(sign, leads))
        clusters = ([by_place[at] / reach for at in members if at in by_place] for members in self.clusters)
        means = [fmean(each) for each in clusters if each]
        return MarginTestFigures(
            p=largest.value,
            p_smallest=smallest.value,
            positive=signs.count(1),
            negative=signs.count(-1),
            ties=signs.count(0),
            incomplete=len(self.measure.anchors) - len(leads),
            effect=Fraction(sum(leads), reach * len(leads)) if leads else None,
            effect_interval=interval_of_mean(leads if ballots.keeps_old_intervals else means, 1, ballots),
            sides=self._sides(ballots),
            exact=None if smallest.exact and largest.exact else False,
        )

    def _sides(self, ballots: Ballots) -> tuple[UnitCounts, UnitCounts] | None:
        if not self.finding.minus:
            return None
        units = self.measure.sides_taken(ballots)
        own, other = (
            UnitCounts.of([units.low[cell] for cell in side.cells if not units.is_void(cell)], len(side.cells))
            for side in self.measure.sides
        )
        return own, other


def _reaching(units: Column, least: int) -> Column:
    """1 for each unit that scores at least so much, and otherwise 0."""
    return Column([int(low >= least) for low in units.low], [int(high >= least) for high in units.high], units.void)


def _largest(values: Iterable[_P]) -> _P:
    found = list(values)
    return _P(max(each.value for each in found), all(each.exact for each in found))
