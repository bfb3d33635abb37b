"""The chance that each finding and claim holds under a jury: exact where that is feasible, or else simulated."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product
from math import prod, sqrt
from typing import ClassVar

from voirdire.analysis.claims import with_claims
from voirdire.analysis.counts import CountRuleStatistic
from voirdire.analysis.findings import Findings
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.scores import ScaleUseStatistic
from voirdire.audit.expected import Purchases, can_be_cut_short
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.simulation import Simulation, SingleSimulation
from voirdire.design.behaviour import Behaviour
from voirdire.jurors.behaviour import target_sense
from voirdire.materials.draw import seeded
from voirdire.plan.plan import Unit
from voirdire.serial import optional, stored_as
from voirdire.stats.rules import Law

# The work, in votes drawn or read, that `check` may spend on simulation unless it is told otherwise.
_WORK = 3_500_000
_MOST_RUNS, _FEWEST_RUNS, _MOST_WORK = 400, 20, 40_000_000

Branch = tuple[list[tuple[str, Outcome]], Fraction]


@dataclass(frozen=True, kw_only=True)
class Chance:
    """A probability that is exact, or estimated from so many simulated runs."""

    DERIVED: ClassVar = ("decimal", "exact", "error")

    value: Fraction = stored_as("chance")
    runs: int | None = optional()

    @property
    def decimal(self) -> float:
        return float(self.value)

    @property
    def exact(self) -> bool:
        return not self.runs

    @property
    def error(self) -> float | None:
        return round(self._standard_error, 4) if self.runs else None

    @property
    def _standard_error(self) -> float:
        """It is not zero merely because every run agreed."""
        if not self.runs:
            return 0.0
        shrunk = (self.value * self.runs + 1) / (self.runs + 2)
        return sqrt(shrunk * (1 - shrunk) / self.runs)

    def surely_below(self, level: float) -> bool:
        return self.value + 2 * self._standard_error < level

    def surely_above(self, level: float) -> bool:
        return self.value - 2 * self._standard_error > level

    def __str__(self) -> str:
        if self.runs:
            return f"{self.decimal:.2f} ± {self._standard_error:.2f}"
        short = 1 < self.value.denominator < 10**9
        return f"{self.decimal:.3g}" + (f" ({self.value})" if short else "")


def affordable_runs(findings: Findings, juries: int) -> int:
    """Runs for each jury. The number depends on the design alone, so that `check` always says the same."""
    drawn = len(findings.plan.calls) * (2 + 3 * len(findings.design.task.senses))
    work = juries * (drawn + sum(100 + len(each.positions) for each in findings.statistics.values()))
    return 0 if work * _FEWEST_RUNS > _MOST_WORK else max(_FEWEST_RUNS, min(_MOST_RUNS, _WORK // work))


class Trial:
    """One jury on one design. Gates' consequences are left out: each chance is that of a run that goes to its end."""

    def __init__(self, outcomes: Outcomes, behaviour: Behaviour, runs: int) -> None:
        self.outcomes, self.findings, self.design = outcomes, outcomes.findings, outcomes.design
        plan = self.findings.plan
        self.simulation = (
            SingleSimulation(plan, behaviour) if plan.design.task.is_single else Simulation(plan, behaviour)
        )
        self._certain = {
            name
            for name, each in self.findings.statistics.items()
            if not isinstance(each, ScaleUseStatistic) and self.simulation.certain.issuperset(each.positions)
        }
        if not behaviour.failure:
            self._certain |= outcomes.void_rates
        for members in self.findings.families.values():
            if not self._certain.issuperset(members):
                self._certain -= set(members)
        self.runs = 1 if self._certain == set(self.findings.statistics) else runs
        draws = self.simulation.draws(self.runs, seeded(self.design.seed, "audit"))
        self._seen: Counter[tuple[tuple[str, Outcome], ...]] = Counter()
        self.purchases = Purchases(self.findings)
        for ballots in draws:
            decided = self.findings.decide(ballots)
            self._seen[tuple(decided.items())] += 1
            if can_be_cut_short(self.design):
                self.purchases.add(ballots, decided)
        self.seen = [with_claims(self.design, dict(each)) for each in self._seen]

    def chance(self, name: str, outcome: bool = True) -> Chance | None:
        if (branches := self._branches(self.design.findings_under(name))) is not None:
            hits = (each for each in product(*branches) if self.outcomes.decided(b[0] for b in each)[name] is outcome)
            return Chance(
                value=sum((prod((chance for _, chance in each), start=Fraction(1)) for each in hits), Fraction(0))
            )
        count = sum(times for run, times in zip(self.seen, self._seen.values(), strict=True) if run[name] is outcome)
        return Chance(value=Fraction(count, self.runs), runs=self.runs) if self.runs else None

    def _branches(self, names: list[str]) -> list[list[Branch]] | None:
        """The laws of independent groups of findings, if all of them can be had exactly."""
        certain = [name for name in names if name in self._certain and self.seen]
        panels = self.outcomes.panels(name for name in names if name not in certain)
        counts = [count for _, count in panels if count and self._has_exact_law(count)]
        tangled = any(self.outcomes.share_votes(one[0], other[0]) for (one, _), (other, _) in combinations(panels, 2))
        if len(counts) < len(panels) or tangled or len(panels) > 8:
            return None
        branches: list[list[Branch]] = [[([(name, self.seen[0][name]) for name in certain], Fraction(1))]]
        for (members, _), count in zip(panels, counts, strict=True):
            laws = [self._law(self.findings.plan.units[number]) for number in count.measure.cells]
            chances = self.outcomes.panel(members, count).chances(laws)
            branches.append([(list(zip(members, each, strict=True)), chance) for each, chance in chances.items()])
        return branches

    def _has_exact_law(self, count: CountRuleStatistic) -> bool:
        behaviour, sense, toward = self.simulation.behaviour, count.measure.sense, count.measure.toward
        as_preference = sense is None or all(
            target_sense(self.design, c) in (sense, None) for c in count.measure.anchors
        )
        return as_preference and toward == "text" and not behaviour.taste and not behaviour.failure

    def _law(self, unit: Unit) -> Law:
        if unit.item.fixed_vote is not None:
            return {unit.item.fixed_vote: Fraction(1)}
        assert isinstance(self.simulation, Simulation), "count rules are for pairs"
        votes = [self.simulation.leans[at].law() for at in unit.calls]
        if self.design.jurors[unit.juror].votes_once:
            return votes[0]
        scores = dict.fromkeys((1, 0, -1), Fraction(0))
        for cast in product(*votes):
            chance = prod((each[vote] for each, vote in zip(votes, cast, strict=True)), start=Fraction(1))
            scores[self.findings.plan.task.unit_score(*cast)] += chance
        return scores
