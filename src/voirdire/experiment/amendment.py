"""Registering a change to a frozen design."""

from voirdire.design.files import Files
from voirdire.design.jurors import OPERATIONAL, Juror
from voirdire.design.workspace import load_workspace
from voirdire.errors import BadInput, Refused
from voirdire.experiment.amendment_costs import costs_of_amending
from voirdire.experiment.preparation import prepare, registered
from voirdire.record.differences import amendment_diff, differences, juror_changes
from voirdire.record.events import ANSWERED, FAILED, Outage
from voirdire.record.history import JUDGING, History
from voirdire.record.versions import Version, latest
from voirdire.types import VersionDict


def amend(history: History, reason: str) -> VersionDict:
    frozen, folder = latest(history), history.record.path.parent
    kept = _frozen_roster(history, frozen)
    prepared = prepare(folder, kept=kept)
    if not amendment_diff(history.record, frozen, prepared.plan, prepared.files):
        raise BadInput("Nothing differs from the frozen version, so there is nothing to amend.")
    if history.unsettled(in_a_batch=True):
        raise Refused("A batch is out under the frozen terms. Read or abandon it first.")
    version = prepared.register(history, reason)
    if not any(each.state == ANSWERED and each.purpose in JUDGING for each in history.attempts.values()):
        _excuse_failures(history)
    warnings = [
        f'The roster\'s "{name}" has changed, and this experiment keeps the juror that it froze. '
        "To take the new one, and buy its answers afresh, amend again with no other change."
        for name in kept
    ]
    warnings += costs_of_amending(history, frozen.plan, version.plan)
    return registered(version, warnings)


def _frozen_roster(history: History, frozen: Version) -> dict[str, Juror]:
    """The jurors whose answers a changed roster would cast off, if the amendment is about something else."""
    folder, design = history.record.path.parent, frozen.plan.design
    if not (design.jury and history.has_answers and differences(history.record, frozen, Files(folder))):
        return {}
    roster = load_workspace(folder).jurors
    return {
        name: design.jurors[name]
        for name in design.jury
        if name in roster and juror_changes(design.jurors[name], roster[name]).keys() - OPERATIONAL
    }


def _excuse_failures(history: History) -> None:
    """While there is no vote at all, asking every call again selects for nothing."""
    failed: dict[str, list[str]] = {}
    for attempt in history.sent:
        if attempt.state == FAILED and attempt.purpose in JUDGING and not attempt.excused:
            failed.setdefault(attempt.juror, []).append(attempt.id)
    history.add(*(Outage(juror=juror, attempts=attempts) for juror, attempts in failed.items()))
