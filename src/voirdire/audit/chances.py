"""The chance that each finding and claim holds under a jury: exact where that is feasible, or else simulated."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, product
from math import prod, sqrt
from typing import NamedTuple

from voirdire.analysis.bands import ScaleUsage
from voirdire.analysis.counts import Count
from voirdire.analysis.findings import Findings, with_claims
from voirdire.analysis.statistic import Outcome
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.simulation import Simulation
from voirdire.design.jurors import Behaviour
from voirdire.exact import Json, fraction
from voirdire.jurors.behaviour import target_sense
from voirdire.materials.draw import seeded
from voirdire.stats.rules import Law, law

# The work, in votes drawn or read, that `check` may spend on simulation unless it is told otherwise.
_WORK = 3_500_000
_MOST_RUNS, _FEWEST_RUNS, _MOST_WORK = 400, 20, 40_000_000

Branch = tuple[list[tuple[str, Outcome]], Fraction]


class Chance(NamedTuple):
    value: Fraction
    runs: int = 0
    """Zero if the value is exact."""

    @property
    def error(self) -> float:
        """A standard error which is not zero merely because every run agreed."""
        shrunk = (self.value * self.runs + 1) / (self.runs + 2)
        return sqrt(shrunk * (1 - shrunk) / self.runs) if self.runs else 0.0

    def surely_below(self, level: float) -> bool:
        return self.value + 2 * self.error < level

    def surely_above(self, level: float) -> bool:
        return self.value - 2 * self.error > level

    def to_json(self) -> Json:
        simulated = {"runs": self.runs, "error": round(self.error, 4)} if self.runs else {}
        return {"chance": fraction(self.value), "decimal": float(self.value), "exact": not self.runs, **simulated}

    def __str__(self) -> str:
        if self.runs:
            return f"{float(self.value):.2f} ± {self.error:.2f}"
        short = 1 < self.value.denominator < 10**9
        return f"{float(self.value):.3g}" + (f" ({self.value})" if short else "")


def affordable_runs(findings: Findings, juries: int) -> int:
    """Runs for each jury. The number depends on the design alone, so that `check` always says the same."""
    drawn = len(findings.plan.calls) * (2 + 3 * len(findings.design.task.senses))
    work = juries * (drawn + sum(100 + len(each.positions) for each in findings.statistics.values()))
    return 0 if work * _FEWEST_RUNS > _MOST_WORK else max(_FEWEST_RUNS, min(_MOST_RUNS, _WORK // work))


class Trial:
    """One jury on one design. Gates' consequences are left out: each chance is that of a run that goes to its end."""

    def __init__(self, outcomes: Outcomes, behaviour: Behaviour, runs: int) -> None:
        self.outcomes, self.findings, self.design = outcomes, outcomes.findings, outcomes.design
        self.simulation = Simulation(self.findings.plan, behaviour)
        self._certain = {
            name
            for name, each in self.findings.statistics.items()
            if not isinstance(each, ScaleUsage) and self.simulation.certain.issuperset(each.positions)
        }
        self._certain |= set() if behaviour.failure else outcomes.void_rates
        for members in self.findings.families.values():
            self._certain -= set() if self._certain.issuperset(members) else set(members)
        self.runs = 1 if self._certain == set(self.findings.statistics) else runs
        draws = self.simulation.draws(self.runs, seeded(self.design.seed, "audit"))
        self._seen = Counter(tuple(self.findings.decide(ballots).items()) for ballots in draws)
        self.seen = [with_claims(self.design, dict(each)) for each in self._seen]

    def chance(self, name: str, outcome: bool = True) -> Chance | None:
        if (branches := self._branches(self.design.findings_under(name))) is not None:
            hits = (each for each in product(*branches) if self.outcomes.decided(b[0] for b in each)[name] is outcome)
            return Chance(sum((prod((chance for _, chance in each), start=Fraction(1)) for each in hits), Fraction(0)))
        count = sum(times for run, times in zip(self.seen, self._seen.values(), strict=True) if run[name] is outcome)
        return Chance(Fraction(count, self.runs), self.runs) if self.runs else None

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
            chances = self.outcomes.panel(members, count).chances([self._unit(at) for at in count.measure.terms[0][1]])
            branches.append([(list(zip(members, each, strict=True)), chance) for each, chance in chances.items()])
        return branches

    def _has_exact_law(self, count: Count) -> bool:
        behaviour, (sense, toward, _) = self.simulation.behaviour, count.measure.reads
        as_preference = sense is None or all(
            target_sense(self.design, c) in (sense, None) for c in count.measure.anchors
        )
        return as_preference and toward == "text" and not behaviour.taste and not behaviour.failure

    def _unit(self, at: int) -> Law:
        plan = self.findings.plan
        call, first = plan.calls[at], self.simulation.leans[at].law()
        if call.item.verdict is not None:
            return {call.item.verdict: Fraction(1)}
        if self.design.jurors[call.juror].order_blind:
            return first
        second = self.simulation.leans[plan.other_order[at]].law()
        return law(first[1] * second[1], first[-1] * second[-1])
