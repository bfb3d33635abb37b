"""The calls that count, once sequential findings have had their say. All else works on those as on any plan."""

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.findings import Findings
from voirdire.analysis.sequential import SequentialStatistic, StoppedPlan, StoppedStatistic
from voirdire.design.model import REPEATS
from voirdire.plan.plan import Plan
from voirdire.record.history import History


def as_far_as_due(plan: Plan, history: History) -> Plan:
    if not plan.design.stops_early:
        return plan
    findings, ballots = Findings(plan, addenda=True), Ballots.read(plan, history)
    sequential = {name: each for name, each in findings.statistics.items() if isinstance(each, SequentialStatistic)}
    stops = {name: each.play(ballots, findings.excludes(name)) for name, each in sequential.items()}
    left_out = {at for name, each in sequential.items() for at in each.positions if at not in stops[name].due}
    originals = {call.what_is_asked for at, call in enumerate(plan.calls) if not call.replicate and at not in left_out}
    left_out |= {at for at in plan.at("stage", [REPEATS]) if plan.calls[at].what_is_asked not in originals}
    moved = {old: new for new, old in enumerate(at for at in plan.positions if at not in left_out)}
    stopped = {
        name: StoppedStatistic(sorted(moved[at] for at in stop.due), stop.outcome, sequential[name].figures_at(stop))
        for name, stop in stops.items()
    }
    return StoppedPlan(
        plan.design, plan.items, [plan.calls[at] for at in moved], plan.materials, plan.reuse, stopped=stopped
    )
