"""Count rules as findings."""

from collections.abc import Sequence
from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.selection import Measure, Selection
from voirdire.analysis.statistic import Outcome, Statistic
from voirdire.design.findings import CountRule
from voirdire.errors import BadInput
from voirdire.exact import Json, fraction, fractions
from voirdire.stats.intervals import clopper_pearson
from voirdire.stats.rules import MAX_UNITS, ONE_COIN, TWO_COINS, Panel, Rule, firing, law

POWER_FOR = [Fraction(tenths, 10) for tenths in range(5, 10)]
POWER_AGAINST = Fraction(1, 20)
MAX_CORRELATED_UNITS = 40


class Count(Statistic):
    def __init__(self, finding: CountRule, selection: Selection) -> None:
        self.measure = Measure(selection, finding.sense, finding.toward, "unit")
        self.positions = self.measure.positions()
        units = self.measure.anchors
        if len(units) > MAX_UNITS:
            raise BadInput(f'it has {len(units)} units, and a count rule takes {MAX_UNITS}. Use test = "sign-flip"')
        self.rule = Rule(**finding.model_dump(include=set(Rule.__dataclass_fields__)))
        jurors = list(dict.fromkeys(call.juror for call in units))
        self.panel = Panel([self.rule], [jurors.index(call.juror) for call in units])
        self.votes = [1 if selection.plan.design.jurors[call.juror].order_blind else 2 for call in units]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        units = self.measure.observe(ballots)
        if not units.void:
            return self.panel.verdicts(units.low)[0]
        if exclude:
            known = units.known()
            panel = Panel([self.rule], [self.panel.seats[at] for at in known])
            return panel.verdicts([units.low[at] for at in known])[0]
        possible = self.panel.possible(units.low, units.high)
        return possible.pop()[0] if len(possible) == 1 else None

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        units = self.measure.observe(ballots)
        scores = [units.low[at] for at in units.known()]
        return {"units": unit_counts(scores, len(units.low)), "interval": clopper_pearson(scores.count(1), len(scores))}

    def context(self, ballots: Ballots) -> Json:
        power = (firing(self.panel.chances([law(plus, POWER_AGAINST)] * len(self.votes))) for plus in POWER_FOR)
        return fractions(null=self.null(), null_clustered=self.null_with_taste("cluster", Fraction(1))) | {
            "power": {str(float(plus)): fraction(chance) for plus, chance in zip(POWER_FOR, power, strict=True)}
        }

    def null(self) -> Fraction:
        """The chance that it holds if every vote is a fair coin. A juror that is blind to order has one vote a unit."""
        return firing(self.panel.chances([ONE_COIN if votes == 1 else TWO_COINS for votes in self.votes]))

    def null_with_taste(self, within: str, correlation: Fraction) -> Fraction | None:
        if len(self.votes) > MAX_CORRELATED_UNITS:
            return None
        clusters = [call.juror if within == "juror" else call.item.cluster for call in self.measure.anchors]
        return firing(self.panel.chances_with_taste(clusters, self.votes, correlation))


def unit_counts(known: Sequence[int], units: int) -> Json:
    return {
        "for": known.count(1),
        "against": known.count(-1),
        "split": known.count(0),
        "incomplete": units - len(known),
    }
