"""Gates, and what follows when they fail."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.claims import with_claims
from voirdire.analysis.outcome import Outcome
from voirdire.design.model import Design

if TYPE_CHECKING:
    from voirdire.analysis.findings import Findings

PASSED, FAILED, PENDING = "passed", "failed", "pending"
HALTING = ("stop", "void")


@dataclass(frozen=True)
class Gates:
    """The state of each of a design's gates."""

    design: Design
    states: dict[str, str]
    stages: dict[str, set[str]]
    """The stages on which each gate rests."""

    @classmethod
    def decide(cls, findings: "Findings", ballots: Ballots, outcomes: Mapping[str, Outcome] | None = None) -> "Gates":
        design, waiting = findings.design, findings.incomplete(ballots)
        decided = with_claims(design, findings.decide(ballots) if outcomes is None else outcomes)
        states, stages = {}, {}
        for name, gate in design.gates.items():
            outcome, under = decided[gate.requires], design.findings_under(gate.requires)
            stages[name] = {stage for finding in under for stage in findings.stages(finding)}
            if outcome is not None:
                states[name] = PASSED if outcome else FAILED
            elif waiting.intersection(under):
                states[name] = PENDING
            else:
                states[name] = PASSED if gate.if_undetermined == "pass" else FAILED
        return cls(design, states, stages)

    def holds_back(self, earlier: Collection[str]) -> bool:
        """Whether a gate that could stop the run is pending, and rests on these stages alone."""
        return any(
            state == PENDING and self.design.gates[name].otherwise in HALTING and self.stages[name].issubset(earlier)
            for name, state in self.states.items()
        )

    def halting_stages(self, decided: bool) -> set[str]:
        gates = (name for name, state in self.states.items() if (state != PENDING) == decided)
        return {stage for name in gates if self.design.gates[name].otherwise in HALTING for stage in self.stages[name]}

    def failed(self, *consequences: str) -> list[str]:
        gates = self.design.gates
        return [
            name for name, state in self.states.items() if state == FAILED and gates[name].otherwise in consequences
        ]

    def withheld(self) -> dict[str, str]:
        """Each figure that a gate withholds until it has passed, with the first such gate."""
        withheld: dict[str, str] = {}
        for name, gate in self.design.gates.items():
            if gate.otherwise == "withhold" and self.states[name] != PASSED:
                withheld = dict.fromkeys(gate.figures, name) | withheld
        return withheld

    def labels(self, figure: str) -> list[str]:
        labels = []
        for name, gate in self.design.gates.items():
            if gate.otherwise == "label" and figure in gate.figures and self.states[name] != PASSED:
                pending = self.states[name] == PENDING
                labels.append(f"the gate {name} is pending" if pending else gate.text or f"the gate {name} failed")
        return labels

    def behind(self, findings: "Findings") -> set[str]:
        """The findings that may decide nothing until a gate that halts has passed, whatever an amendment has done."""
        order, behind = list(findings.plan.stages), set()
        last = {
            name: max((order.index(each) for each in self.stages[name] if each in order), default=-1)
            for name in self.states
        }
        stopped_after = min((last[name] for name in self.failed("stop")), default=len(order))
        for name, state in self.states.items():
            gate = self.design.gates[name]
            others = findings.statistics.keys() - self.design.findings_under(gate.requires)
            if gate.otherwise == "stop" and state != PASSED:
                later = set(order[last[name] + 1 :])
                behind |= {each for each in others if later.intersection(findings.touched(each, "stage"))}
            # A run that stopped as registered was never going to reach the rest of this gate's calls.
            elif gate.otherwise == "void" and state == PENDING and last[name] <= stopped_after:
                behind |= others
        return behind

    def voided(self, names: Collection[str]) -> set[str]:
        """In a void run, nothing is decided but what the failed gate rests on."""
        if not (failed := self.failed("void")):
            return set()
        return set(names).difference(*(self.design.names_under(self.design.gates[name].requires) for name in failed))
