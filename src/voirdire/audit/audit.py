"""The whole audit of a plan."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from voirdire.analysis.findings import Findings
from voirdire.analysis.sequential import SequentialStatistic
from voirdire.analysis.series import DoseLadderStatistic, RankingStatistic
from voirdire.analysis.soundness import check_selections
from voirdire.analysis.statistic import Test
from voirdire.audit.chances import Chance, Trial, affordable_runs
from voirdire.audit.expected import Expected
from voirdire.audit.logic import logic_problems
from voirdire.audit.materials import material_problems
from voirdire.audit.money import money_problems
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.people import people_problems
from voirdire.audit.rates import SIMULATED_CORRELATION, ErrorRates, error_rates
from voirdire.audit.services import service_problems
from voirdire.audit.strength import Strength
from voirdire.audit.waste import waste_problems
from voirdire.design.behaviour import Behaviour
from voirdire.design.model import Workspace
from voirdire.design.problem import BLOCKING, WARNING, Problem
from voirdire.jurors.behaviour import juries_of
from voirdire.plan.cost import Quote, quote
from voirdire.plan.plan import Plan
from voirdire.serial import inline, optional

ByJury = dict[str, Chance | None]


@dataclass(frozen=True)
class Chances:
    """The chance that each finding and claim holds, and that each gate passes."""

    findings: dict[str, ByJury]
    claims: dict[str, ByJury]
    gates: dict[str, ByJury]


@dataclass(frozen=True, kw_only=True)
class Audited:
    """What a plan costs, what it can show, and what is wrong with it."""

    quote: Quote = inline()
    problems: list[Problem]
    chances: Chances
    rules: dict[str, ErrorRates]
    expected: dict[str, Expected] | None = optional()
    """By jury, if a run can be cut short."""


def audit(plan: Plan, workspace: Workspace, raised: Iterable[Problem] = (), runs: int | None = None) -> Audited:
    """`raised` holds the problems that critics found."""
    design, priced = plan.design, quote(plan)
    check_selections(plan)
    findings = Findings(plan)
    outcomes, juries = Outcomes(findings), juries_of(design)
    tested = any(
        isinstance(each, Test | DoseLadderStatistic | RankingStatistic | SequentialStatistic)
        for each in findings.statistics.values()
    )
    correlating = ("juror", "cluster") if tested else ()
    runs = affordable_runs(findings, len(juries) + len(correlating)) if runs is None else runs
    trials = {name: Trial(outcomes, behaviour, runs) for name, behaviour in juries.items()}
    correlated = {
        within: Trial(outcomes, Behaviour(taste=Decimal(SIMULATED_CORRELATION), taste_by=[within, "condition"]), runs)
        for within in correlating
    }
    seen = [run for trial in (*trials.values(), *correlated.values()) for run in trial.seen]
    problems = [
        *logic_problems(outcomes, seen),
        *Strength(outcomes, trials, correlated).problems(),
        *material_problems(plan),
        *service_problems(design),
        *people_problems(plan),
        *waste_problems(findings),
        *money_problems(plan, priced, workspace.daily_cap),
        *raised,
    ]
    if not runs and findings.statistics:
        message = "No jury was simulated, so power and the gates' pass rates are unknown unless they are exact."
        problems.append(Problem("not-simulated", WARNING, "design", message, "Run `voirdire check --runs 100`."))
    problems.sort(key=lambda problem: problem.severity != BLOCKING)

    def chances(name: str) -> ByJury:
        return {jury: trial.chance(name) for jury, trial in trials.items()}

    return Audited(
        quote=priced,
        problems=[problem.disposed(design.dispositions, workspace.dispositions) for problem in problems],
        chances=Chances(
            findings={name: chances(name) for name in findings.statistics if name not in findings.undecidable},
            claims={name: chances(name) for name in design.claims},
            gates={name: chances(gate.requires) for name, gate in design.gates.items()},
        ),
        rules=error_rates(outcomes, trials, correlated),
        expected={name: trial.purchases.expected() for name, trial in trials.items() if trial.purchases.runs} or None,
    )
