"""Whether an amendment has changed the evidence on which a registered finding rests."""

from voirdire.analysis.conclusions import Conclusions
from voirdire.design.findings import Finding
from voirdire.design.model import Design
from voirdire.plan.labels import expected
from voirdire.plan.plan import Call, Plan, factor


def reads_the_latest(before: Conclusions, now: Conclusions, name: str) -> bool:
    """Whether a registered finding or claim rests on the very evidence that the latest version has for it."""
    if now is before:
        return True
    guards = (gate.requires for gate in before.design.gates.values())
    for finding in {each for top in (name, *guards) for each in before.design.findings_under(top)}:
        spec, read = before.design.findings[finding], _calls_read(before, finding)
        was, is_now = (
            {_as_evidence(call, spec, each.design) for call in calls}
            for each, calls in ((before, read), (now, _calls_read(now, finding)))
        )
        if not (was == is_now if finding in now.findings.statistics else was <= is_now):
            return False
        # A finding that stopped early speaks for the rows that it did not buy, too.
        arms = {call.item.arm for call in read} if spec.stops_early else set()
        if _texts_of(before.plan, arms) != _texts_of(now.plan, arms):
            return False
    return True


def _calls_read(conclusions: Conclusions, finding: str) -> list[Call]:
    """All of them, in a version that lacks the finding."""
    calls, statistic = conclusions.plan.calls, conclusions.findings.statistics.get(finding)
    return [calls[at] for at in statistic.positions] if statistic else calls


def _as_evidence(call: Call, finding: Finding, design: Design) -> tuple[object, ...]:
    """A call's id leaves out its cluster, its label, and what puts it on one side of a comparison."""
    sides = (name for _, where in finding.changes() for name in where)
    factors = ("arm", "order", "cluster", getattr(finding, "cluster", "cluster"), *sides)
    return call.id, call.candidates, expected(design, call), *(factor(name)(call) for name in factors)


def _texts_of(plan: Plan, arms: set[str]) -> set[tuple[str, ...]]:
    return {(item.arm, item.cluster, item.source, item.text, item.rival) for item in plan.items if item.arm in arms}
