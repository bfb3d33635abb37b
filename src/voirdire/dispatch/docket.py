"""What is owed, and what may be sent next."""

from collections.abc import Iterator
from functools import cached_property

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.findings import Findings
from voirdire.analysis.gates import PENDING, Gates
from voirdire.design.jurors import ChatJuror
from voirdire.design.model import PROBE
from voirdire.dispatch.attempts import Errand
from voirdire.materials.draw import seeded
from voirdire.plan.cost import reserved_together
from voirdire.plan.plan import Call, Plan
from voirdire.record.history import ANSWERED, OPEN, History
from voirdire.record.registration import superseded
from voirdire.record.store import event


class Docket:
    def __init__(self, plan: Plan, history: History) -> None:
        self.plan, self.design, self.history = plan, plan.design, history

    def owed(self, stage: str) -> list[Call]:
        return [call for call in self.plan.stages[stage] if not self.history.closing(call.id)]

    def awaited(self, call: Call) -> str | None:
        """Who or what holds a call that this process cannot send."""
        if self.design.jurors[call.juror].provider == "person":
            return call.juror
        return next((each.batch for each in self.history.tried(call.id) if each.state == OPEN), None)

    def sendable(self, stage: str) -> list[Call]:
        calls = [call for call in self.owed(stage) if not self.awaited(call)]
        if self.design.dispatch.shuffle:
            calls.sort(key=lambda call: seeded(self.design.seed, call.id).random())
        return calls

    def groups(self) -> Iterator[dict[str, list[Call]]]:
        """The sendable calls of each group of tied stages in turn, for as long as the gates allow."""
        for group in reserved_together(self.plan):
            if stages := {stage: calls for stage in group if (calls := self.sendable(stage))}:
                if not self.may_enter(next(iter(stages))):
                    return
                yield stages

    def may_enter(self, stage: str) -> bool:
        """Not after a gate has stopped the run, nor while a probe or such a gate waits for an earlier stage."""
        order = list(self.plan.stages)
        if stage != PROBE and PROBE in order and self.owed(PROBE):
            return False
        # A gate that was registered cannot be amended away once there are answers.
        if (first := self._registered) and Gates.decide(first, Ballots.read(first.plan, self.history)).failed(
            "stop", "void"
        ):
            return False
        if not (stopping := {name: g for name, g in self.design.gates.items() if g.otherwise in ("stop", "void")}):
            return True
        gates = Gates.decide(self._findings, Ballots.read(self.plan, self.history))
        earlier = set(order[: order.index(stage)])
        for name, gate in stopping.items():
            under = self.design.findings_under(gate.requires)
            if gates.states[name] == PENDING and all(earlier.issuperset(self._findings.stages(each)) for each in under):
                return False
        return not gates.failed("stop", "void")

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self.plan)

    @cached_property
    def _registered(self) -> Findings | None:
        version = superseded(self.history)
        return Findings(version.plan) if version and version.plan.design.gates else None

    def probed_caps(self) -> dict[str, int]:
        """The registered rule. A juror with a probe that failed, was cut off or went uncounted keeps its own cap."""
        caps: dict[str, int] = {}
        for name, juror in self.design.jurors.items():
            calls = [call for call in self.plan.stages.get(PROBE, []) if call.juror == name]
            attempts = [attempt for call in calls for attempt in self.history.tried(call.id)]
            measured = [each.output_tokens for each in attempts if each.state == ANSWERED and each.output_tokens]
            truncated = any(attempt.reason == "truncated" for attempt in attempts)
            if (probe := self.design.probe) and isinstance(juror, ChatJuror) and len(measured) == len(calls) > 0:
                caps |= (
                    {} if truncated else {name: min(juror.max_tokens, max(probe.floor, probe.factor * max(measured)))}
                )
        return caps

    def errand(self) -> Errand:
        """The terms on which votes are sent now. Caps that a probe has set are recorded before they are used."""
        caps, recorded = self.probed_caps(), self.history.of_kind("capped")
        if caps != (recorded[-1]["caps"] if recorded else {}):
            self.history.record.append([event("capped", caps=caps)])
            self.history.refresh()
        return Errand.voting(self.design, caps)
