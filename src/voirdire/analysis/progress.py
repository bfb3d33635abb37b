"""How far a run has come. It is a pure function of the plan, the stages that are owed and the gates."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from voirdire.analysis.gates import HALTING, Gates
from voirdire.design.model import PROBE
from voirdire.plan.plan import Plan


class StageState(StrEnum):
    DONE = "done"
    OPEN = "open"
    """Its owed calls may be sent now."""
    WAITING = "waiting"
    """The probe, or a gate on earlier stages, must be decided first."""
    SKIPPED = "skipped"
    """A gate has stopped the run."""


@dataclass(frozen=True)
class Progress:
    """The state of each stage, and the run's status as the results give it."""

    stages: dict[str, StageState]
    status: str


def progress(plan: Plan, owed: Collection[str], gates: Gates, registered: Gates) -> Progress:
    """`gates` are the plan's own. Those that were `registered` bind too, whatever an amendment has done to them."""
    stopped = bool(gates.failed(*HALTING) or registered.failed(*HALTING))
    stages: dict[str, StageState] = {}
    for stage in plan.stages:
        if stage not in owed:
            stages[stage] = StageState.DONE
        elif stopped:
            stages[stage] = StageState.SKIPPED
        elif (PROBE in owed and stage != PROBE) or gates.holds_back(earlier=list(stages)):
            stages[stage] = StageState.WAITING
        else:
            stages[stage] = StageState.OPEN
    if registered.failed("void"):
        return Progress(stages, "void")
    if stopped:
        return Progress(stages, "stopped")
    return Progress(stages, "incomplete" if owed else "complete")
