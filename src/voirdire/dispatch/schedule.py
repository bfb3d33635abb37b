"""What is owed, and what may be sent next."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.gates import HALTING, Gates
from voirdire.analysis.progress import StageState, progress
from voirdire.design.jurors import ChatJuror, PersonJuror
from voirdire.design.model import PROBE
from voirdire.dispatch.attempts import AttemptTerms, voting_terms
from voirdire.errors import Unfinished
from voirdire.materials.draw import seeded
from voirdire.plan.cost import reserved_together
from voirdire.plan.plan import Call, Plan
from voirdire.record.events import ANSWERED, OPEN, VOTE, Capped
from voirdire.record.history import History
from voirdire.record.versions import superseded
from voirdire.services.body import TRUNCATED

if TYPE_CHECKING:
    from voirdire.analysis.findings import Findings


# The statistics are slow to import, and a plain run needs none until its end.
def _findings_of(plan: Plan) -> "Findings":
    from voirdire.analysis.findings import Findings

    return Findings(plan)


def as_far_as_due(plan: Plan, history: History) -> Plan:
    from voirdire.analysis import stopping

    return stopping.as_far_as_due(plan, history)


class Schedule:
    """A plan against its record: the calls that are owed, and the order in which they go."""

    def __init__(self, plan: Plan, history: History) -> None:
        self.whole, self.design, self.history = plan, plan.design, history
        self._due, self._seen = plan, -1
        self._gates_seen: str | None = None
        self._findings = lru_cache(maxsize=2)(_findings_of)

    @property
    def plan(self) -> Plan:
        """The calls that count so far."""
        if self.design.stops_early and self._seen != self.history.count:
            self._due, self._seen = as_far_as_due(self.whole, self.history), self.history.count
        return self._due

    def owed(self, stage: str) -> list[Call]:
        return [call for call in self.plan.stages.get(stage, []) if not self.history.closing(call.id)]

    def awaited(self, call: Call) -> str | None:
        """Who or what holds a call that this process cannot send."""
        if isinstance(self.design.jurors[call.juror], PersonJuror):
            return call.juror
        return next((each.batch for each in self.history.tried(call.id) if each.state == OPEN), None)

    def sendable(self, stage: str) -> list[Call]:
        calls = [call for call in self.owed(stage) if not self.awaited(call)]
        if self.design.dispatch.shuffle:
            calls.sort(key=lambda call: seeded(self.design.seed, call.id).random())
        return calls

    def next_group(self) -> dict[str, list[Call]]:
        """The sendable calls of the first group of tied stages that has any, if the gates allow."""
        for group in reserved_together(self.whole):
            if stages := {stage: calls for stage in group if (calls := self.sendable(stage))}:
                return stages if self.may_enter(next(iter(stages))) else {}
        return {}

    def is_free(self, stages: dict[str, list[Call]]) -> bool:
        """Whether these calls can be made unasked: they cost nothing, and need no function of the user's."""
        jurors = (self.design.jurors[name] for name in {call.juror for calls in stages.values() for call in calls})
        return all(each.is_free if isinstance(each, ChatJuror) else each.provider != "function" for each in jurors)

    def may_enter(self, stage: str) -> bool:
        """Not after a gate has stopped the run, nor while a probe or such a gate waits for an earlier stage."""
        owed = {name for name in self.plan.stages if name == stage or self.owed(name)}
        return progress(self.plan, owed, *self._gates()).stages.get(stage) is StageState.OPEN

    def states(self) -> dict[str, StageState]:
        """As gates alone have it. People have no cap, so no probe holds them back."""
        owed = {name for name in self.plan.stages if name != PROBE and self.owed(name)}
        return progress(self.plan, owed, *self._gates()).stages

    def gated(self, decided: bool) -> set[str]:
        """The stages that a halting gate rests on: one that has been decided, or else one that is pending."""
        return {stage for gates in self._gates() for stage in gates.halting_stages(decided)}

    def _gates(self) -> tuple[Gates, Gates]:
        """This version's, and the registered one's."""
        if self._gates_seen != self.history.head:
            self._decided = self._halting_gates(self.whole), self._halting_gates(self._registered)
            self._gates_seen = self.history.head
        return self._decided

    def _halting_gates(self, whole: Plan | None) -> Gates:
        """Without a gate that halts, no reply need be read in order to go on."""
        if whole is None or not any(gate.otherwise in HALTING for gate in whole.design.gates.values()):
            return Gates(self.design, {}, {})
        plan = self.plan if whole is self.whole else as_far_as_due(whole, self.history)
        return Gates.decide(self._findings(plan), Ballots.read(plan, self.history))

    @cached_property
    def _registered(self) -> Plan | None:
        version = superseded(self.history)
        return version.plan if version else None

    def probed_caps(self) -> dict[str, int]:
        caps = {name: self._probed_cap(name) for name in self.design.jurors}
        return {name: cap for name, cap in caps.items() if cap is not None}

    def _probed_cap(self, name: str) -> int | None:
        """The registered rule. A juror with a probe that failed, was cut off or went uncounted keeps its own cap."""
        probe, juror = self.design.probe, self.design.jurors[name]
        calls = [call for call in self.whole.stages.get(PROBE, []) if call.juror == name]
        if not (probe and calls and isinstance(juror, ChatJuror)):
            return None
        attempts = [attempt for call in calls for attempt in self.history.tried(call.id)]
        measured = [each.output_tokens for each in attempts if each.state == ANSWERED and each.output_tokens]
        if len(measured) != len(calls) or any(attempt.reason == TRUNCATED for attempt in attempts):
            return None
        return min(juror.max_tokens, max(probe.floor, probe.factor * max(measured)))

    def refuse_if_probe_needs_more(self) -> None:
        """A juror whose cap is below what its probe wrote would have its votes cut off."""
        for call in self.whole.stages.get(PROBE, []):
            juror, attempt = self.design.jurors[call.juror], self.history.closing(call.id)
            wrote = (attempt.output_tokens or 0) if attempt and attempt.state == ANSWERED else 0
            if isinstance(juror, ChatJuror) and wrote > juror.max_tokens and not self._has_voted(call.juror):
                raise Unfinished(
                    f'In the probe "{call.juror}" wrote {wrote} tokens, and its max_tokens is {juror.max_tokens}. '
                    "Raise that, register it with `voirdire amend --reason ...`, and run again."
                )

    def _has_voted(self, juror: str) -> bool:
        return any(each.juror == juror and each.purpose == VOTE for each in self.history.sent)

    def terms(self) -> AttemptTerms[Call]:
        """The terms on which votes are sent now. Caps that a probe has set are recorded before they are used."""
        caps, recorded = self.probed_caps(), self.history.of_kind(Capped)
        if caps != (recorded[-1].caps if recorded else {}):
            self.history.add(Capped(caps=caps))
        return voting_terms(self.plan, caps)
