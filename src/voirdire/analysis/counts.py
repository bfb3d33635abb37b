"""Count rules as findings."""

from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.figures import CountRuleChances, CountRuleFigures, UnitCounts
from voirdire.analysis.measure import Measure
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, grouped, share_by_cluster
from voirdire.analysis.statistic import Statistic, interval_of_share
from voirdire.design.findings import CountRule
from voirdire.errors import BadInput
from voirdire.stats.rules import MAX_UNITS, ONE_COIN, TWO_COINS, Panel, Rule, firing, law

POWER_FOR = [Fraction(tenths, 10) for tenths in range(5, 10)]
POWER_AGAINST = Fraction(1, 20)
MAX_CORRELATED_UNITS = 40


class CountRuleStatistic(Statistic):
    """Holds the numbers of units for and against to a rule."""

    def __init__(self, finding: CountRule, selection: Selection) -> None:
        self.measure = Measure(selection, finding.sense, finding.toward, "unit")
        self.positions = self.measure.positions()
        units = self.measure.anchors
        if len(units) > MAX_UNITS:
            raise BadInput(f'it has {len(units)} units, and a count rule takes {MAX_UNITS}. Use test = "sign-flip"')
        self.rule = Rule(**finding.model_dump(include=set(Rule.__dataclass_fields__)))
        jurors = list(dict.fromkeys(call.juror for call in units))
        self.panel = Panel([self.rule], [jurors.index(call.juror) for call in units])
        self.votes = [1 if selection.plan.design.jurors[call.juror].votes_once else 2 for call in units]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        units = self.measure.observe(ballots)
        if not units.void:
            return self.panel.firings(units.low)[0]
        if exclude:
            known = units.known()
            panel = Panel([self.rule], [self.panel.owners[at] for at in known])
            return panel.firings([units.low[at] for at in known])[0]
        possible = self.panel.possible(units.low, units.high)
        return possible.pop()[0] if len(possible) == 1 else None

    def figures(self, ballots: Ballots, exclude: bool) -> CountRuleFigures:
        units = self.measure.observe(ballots)
        scores = [units.low[at] for at in units.known()]
        hits = [None if units.is_void(at) else score == 1 for at, score in enumerate(units.low)]
        share = share_by_cluster(grouped(call.item.cluster for call in self.measure.anchors), hits)
        return CountRuleFigures(UnitCounts.of(scores, len(units.low)), interval_of_share(share, ballots))

    def context(self, ballots: Ballots) -> CountRuleChances:
        power = {str(float(plus)): self.power(plus) for plus in POWER_FOR}
        return CountRuleChances(self.null(), self.null_with_taste("cluster", Fraction(1)), power)

    def power(self, plus: Fraction) -> Fraction:
        """The chance that it holds if each unit is in favour with this chance, and a few go against."""
        return firing(self.panel.chances([law(plus, POWER_AGAINST)] * len(self.votes)))

    def null(self) -> Fraction:
        """The chance that it holds if every vote is a fair coin. A juror that is blind to order has one vote a unit."""
        return firing(self.panel.chances([ONE_COIN if votes == 1 else TWO_COINS for votes in self.votes]))

    def null_with_taste(self, within: str, correlation: Fraction) -> Fraction | None:
        if len(self.votes) > MAX_CORRELATED_UNITS:
            return None
        clusters = [call.juror if within == "juror" else call.item.cluster for call in self.measure.anchors]
        return firing(self.panel.chances_with_taste(clusters, self.votes, correlation))
