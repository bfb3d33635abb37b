"""The whole audit of a plan."""

from collections.abc import Iterable
from decimal import Decimal

from voirdire.analysis.findings import Findings, check_selections
from voirdire.analysis.statistic import Test
from voirdire.audit.chances import Trial, affordable_runs
from voirdire.audit.logic import logic_problems
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.problem import BLOCKING, WARNING, Problem
from voirdire.audit.rates import SIMULATED_CORRELATION, error_rates
from voirdire.audit.setting import material_problems, money_problems
from voirdire.audit.strength import Strength
from voirdire.design.jurors import Behaviour
from voirdire.design.model import Workspace
from voirdire.exact import Json
from voirdire.jurors.behaviour import JURIES
from voirdire.plan.cost import quote
from voirdire.plan.plan import Plan


def audit(plan: Plan, workspace: Workspace, raised: Iterable[Problem] = (), runs: int | None = None) -> Json:
    """The price, the chances, the error rates and the problems. `raised` holds those that critics found."""
    design, priced = plan.design, quote(plan)
    check_selections(plan)
    findings = Findings(plan)
    outcomes, juries = Outcomes(findings), JURIES | design.juries
    tested = any(isinstance(each, Test) for each in findings.statistics.values())
    runs = affordable_runs(findings, len(juries) + 2 * tested) if runs is None else runs
    trials = {name: Trial(outcomes, behaviour, runs) for name, behaviour in juries.items()}
    correlated = {
        within: Trial(outcomes, Behaviour(taste=Decimal(SIMULATED_CORRELATION), taste_by=[within, "condition"]), runs)
        for within in (("juror", "cluster") if tested else ())
    }
    seen = [run for trial in (*trials.values(), *correlated.values()) for run in trial.seen]
    problems = [
        *logic_problems(outcomes, seen),
        *Strength(outcomes, trials, correlated).problems(),
        *material_problems(plan),
        *money_problems(plan, priced, workspace.daily_cap),
        *raised,
    ]
    if not runs and findings.statistics:
        message = "No jury was simulated, so power and the gates' pass rates are unknown unless they are exact."
        problems.append(Problem("not-simulated", WARNING, "design", message, "Run `voirdire check --runs 100`."))
    problems.sort(key=lambda problem: problem.severity != BLOCKING)

    def chances(name: str) -> Json:
        return {jury: chance.to_json() if (chance := trial.chance(name)) else None for jury, trial in trials.items()}

    decided = {
        name: chances(name) for name in (*findings.statistics, *design.claims) if name not in findings.undecidable
    }
    return {
        **priced,
        "problems": [problem.to_json(design.dispositions, workspace.dispositions) for problem in problems],
        "chances": {
            "findings": {name: each for name, each in decided.items() if name in design.findings},
            "claims": {name: decided[name] for name in design.claims},
            "gates": {name: chances(gate.requires) for name, gate in design.gates.items()},
        },
        "rules": error_rates(outcomes, trials, correlated),
    }
