"""Significance tests as findings."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import lcm

from voirdire.analysis.ballots import Ballots, Column, sign
from voirdire.analysis.figures import ContrastChecks, PermutationTestFigures, SignTestFigures
from voirdire.analysis.measure import Measure
from voirdire.analysis.selection import Selection, grouped
from voirdire.analysis.statistic import PRange, Test, interval_of_mean
from voirdire.design.findings import Compared, PermutationTest, SignTest
from voirdire.errors import BadInput
from voirdire.plan.plan import factor
from voirdire.stats.signs import MAX_PERMUTED, coarse_unit, in_units, permutation, sign_flip, two_sided

# Means of unequal clusters are scaled to integers. Past this size of problem, their totals are used instead.
_MAX_SCALED = 100_000
_LARGE_TOTAL = 24


def directed(direction: str, greater: Callable[[], PRange], less: Callable[[], PRange]) -> PRange:
    if direction != "either":
        return greater() if direction == "greater" else less()
    up, down = greater(), less()
    return PRange(two_sided(up.smallest, down.smallest), two_sided(up.largest, down.largest))


def mean(values: Sequence[int]) -> Fraction | None:
    return Fraction(sum(values), len(values)) if values else None


def _negated(values: Sequence[int]) -> list[int]:
    return [-value for value in values]


def flip_range(low: Sequence[int], high: Sequence[int], direction: str) -> PRange:
    """The p-value falls as any total rises, so the void votes' extremes give its extremes."""

    def tail(best: Sequence[int], worst: Sequence[int]) -> PRange:
        smallest = sign_flip(best)
        return PRange(smallest, smallest if low is high else sign_flip(worst))

    return directed(direction, lambda: tail(high, low), lambda: tail(_negated(low), _negated(high)))


def cluster_scale(clusters: list[list[int]]) -> int | None:
    """What each cluster's mean is multiplied by. None if their sums are used."""
    sizes = set(map(len, clusters))
    return lcm(*sizes) if len(sizes) > 1 and lcm(*sizes) * len(clusters) <= _MAX_SCALED else None


def cluster_totals(values: Sequence[int], clusters: list[list[int]]) -> list[int]:
    totals = [sum(map(values.__getitem__, members)) for members in clusters]
    if scale := cluster_scale(clusters):
        return [total * scale // len(members) for total, members in zip(totals, clusters, strict=True)]
    return totals


def without_voids(clusters: list[list[int]], observed: Column) -> list[list[int]]:
    if not observed.void:
        return clusters
    kept = ([at for at in members if not observed.void[at]] for members in clusters)
    return [members for members in kept if members]


def cluster_range(
    observed: Column, clusters: list[list[int]], direction: str, exclude: bool, signs: bool, coarse: bool = False
) -> PRange:
    def totals(values: Sequence[int]) -> list[int]:
        found = cluster_totals(values, used) if len(used) < len(values) else list(values)
        return list(map(sign, found)) if signs else found

    used = without_voids(clusters, observed) if exclude else clusters
    low = totals(observed.low)
    unit = coarse_unit(low) if coarse else 1
    low = in_units(low, unit)
    return flip_range(low, in_units(totals(observed.high), unit) if observed.void and not exclude else low, direction)


class SignTestStatistic(Test):
    """The sign-flip test on clusters' totals, or the sign test on their signs."""

    def __init__(self, finding: SignTest, selection: Selection) -> None:
        self.finding, self.selection, self.alpha = finding, selection, Fraction(finding.alpha)
        self.measure = _measure(finding, selection)
        self.positions = self.measure.positions()
        self.clusters = self._clusters(finding.cluster)
        rows = cluster_scale(self.clusters) or max(map(len, self.clusters), default=1)
        self.largest_total = 1 if finding.test == "sign" else self.reach * rows
        self.has_large_totals = self.largest_total > _LARGE_TOTAL

    def _clusters(self, name: str) -> list[list[int]]:
        anchors = self.measure.anchors
        return grouped(range(len(anchors)) if name == "cell" else map(factor(name), anchors))

    def p_range(self, ballots: Ballots, exclude: bool, direction: str | None = None) -> PRange:
        signs, direction = self.finding.test == "sign", direction or self.finding.direction
        coarse = ballots.simulated and self.has_large_totals
        return cluster_range(self.measure.observe(ballots), self.clusters, direction, exclude, signs, coarse)

    def figures(self, ballots: Ballots, exclude: bool) -> SignTestFigures:
        observed, p = self.measure.observe(ballots), self.p_range(ballots, exclude)
        signs = [sign(sum(observed.low[at] for at in members)) for members in without_voids(self.clusters, observed)]
        by_cluster = without_voids(self._clusters("cluster"), observed)
        means = [Fraction(sum(observed.low[at] for at in members), len(members)) for members in by_cluster]
        return SignTestFigures(
            p=p.largest,
            p_smallest=p.smallest,
            p_two_sided=self.p_range(ballots, exclude, "either").largest,
            positive=signs.count(1),
            negative=signs.count(-1),
            ties=signs.count(0),
            incomplete=len(observed.low) - len(observed.known()),
            unpaired=self.measure.unpaired,
            effect=sum(means, Fraction(0)) / len(means) if means else None,
            effect_interval=interval_of_mean(list(map(float, means)), self.reach, ballots),
            lead=self._lead(observed, exclude),
        )

    def _lead(self, observed: Column, exclude: bool) -> int:
        nearest_to_a_tie = [max(low, min(high, 0)) for low, high in zip(observed.low, observed.high, strict=True)]
        totals = cluster_totals(nearest_to_a_tie, without_voids(self.clusters, observed) if exclude else self.clusters)
        return sign(sum(map(sign, totals) if self.finding.test == "sign" else totals))

    @property
    def reach(self) -> int:
        """How far from zero an observation can be."""
        task = self.measure.plan.design.task
        return len(self.measure.sides) * (task.steps if task.is_single and self.finding.toward == "text" else 1)

    def context(self, ballots: Ballots) -> ContrastChecks | None:
        finding, exclude = self.finding, self.finding.missing == "exclude"
        if not finding.minus or self.measure.plan.design.task.is_single:
            return None
        clustered = cluster_range(
            self.measure.observe(ballots), self._clusters("cluster"), finding.direction, exclude, signs=False
        )
        votes = Measure(self.selection, finding.sense, finding.toward, "vote", finding.minus)
        observed, slots = votes.observe(ballots), ballots.by_call(finding.sense, "first")
        known = observed.known()

        def change_in(value: int) -> Fraction | None:
            indicator = [int(each == value) for each in slots.low]
            changes = votes.combine(Column(indicator, indicator)).low
            return mean([changes[at] for at in known])

        in_order = {
            order: mean([observed.low[at] for at in known if votes.anchors[at].order == order])
            for order in ballots.plan.task.orders
        }
        return ContrastChecks(clustered.largest, change_in(1), change_in(0), in_order)


def _measure(finding: Compared, selection: Selection) -> Measure:
    return Measure(selection, finding.sense, finding.toward, finding.level, finding.minus)


class PermutationTestStatistic(Test):
    """The permutation test between two selections."""

    def __init__(self, finding: PermutationTest, selection: Selection) -> None:
        self.finding, self.alpha = finding, Fraction(finding.alpha)
        self.groups = _measure(finding, selection), _measure(finding, selection.changed(finding.versus))
        self.positions = sorted({at for group in self.groups for at in group.positions()})
        if sum(len(group.anchors) for group in self.groups) > MAX_PERMUTED:
            raise BadInput(f"a permutation test takes at most {MAX_PERMUTED} observations. Use a sign-flip contrast")

    def _observe(self, ballots: Ballots, exclude: bool) -> list[Column]:
        observed = [group.observe(ballots) for group in self.groups]
        return [known_only(column) for column in observed] if exclude else observed

    def p_range(self, ballots: Ballots, exclude: bool) -> PRange:
        one, other = self._observe(ballots, exclude)

        def tail(first: Column, second: Column) -> PRange:
            smallest = permutation(first.high, second.low)
            return PRange(smallest, permutation(first.low, second.high) if first.void or second.void else smallest)

        return directed(self.finding.direction, lambda: tail(one, other), lambda: tail(other, one))

    def figures(self, ballots: Ballots, exclude: bool) -> PermutationTestFigures:
        one, other = (column.low for column in self._observe(ballots, exclude=True))
        effect = Fraction(sum(one), len(one)) - Fraction(sum(other), len(other)) if one and other else None
        p = self.p_range(ballots, exclude)
        return PermutationTestFigures(p=p.largest, p_smallest=p.smallest, effect=effect, sizes=(len(one), len(other)))


def known_only(column: Column) -> Column:
    values = [column.low[at] for at in column.known()]
    return Column(values, values)
