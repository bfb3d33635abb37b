"""Registering a change to a frozen design, and saying what it costs."""

from collections.abc import Iterator

from voirdire.analysis.stopping import as_far_as_due
from voirdire.design.files import Files
from voirdire.design.jurors import OPERATIONAL, SEVERAL_SERVERS, ChatJuror, Juror
from voirdire.design.workspace import load_workspace
from voirdire.errors import BadInput, Refused
from voirdire.exact import sha256
from voirdire.experiment.known_rows import has_renumbered_rows
from voirdire.experiment.preparation import prepare, registered
from voirdire.plan.plan import Call, Plan, distinct
from voirdire.plan.request import PLAIN_ENVELOPE, request_body
from voirdire.record.differences import amendment_diff, differences, juror_changes
from voirdire.record.events import ANSWERED, FAILED, Outage
from voirdire.record.history import JUDGING, History
from voirdire.record.versions import Version, latest, superseded
from voirdire.serve.sheets import FOLDER as SHEETS_FOLDER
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
    warnings += _consequences(history, frozen.plan, version.plan)
    warnings += _not_adopted(history, frozen.plan, version.plan)
    warnings += _outdated_sheets(history, frozen.plan, version.plan)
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


def _consequences(history: History, old: Plan, new: Plan) -> Iterator[str]:
    if not history.has_answers:
        return
    remaining = {call.id for call in new.calls}
    due = [call for call in as_far_as_due(old, history).calls if call.is_asked]
    dropped = [call for call in distinct(due) if call.id not in remaining]
    if done := sum(history.closing(call.id) is not None for call in dropped):
        yield f"{done} calls that were made are no part of the new version."
        if has_renumbered_rows(old, new):
            yield (
                "Old rows have new ids or places, so they would be bought again. To keep their answers, put them back "
                "as they were, with new rows last, and amend again before you run."
            )
        elif again := _bought_again(history, dropped, old, new):
            yield (
                f"Up to {again} prompts that were answered would be sent and paid for again, as an answer is kept only "
                "under the same task, juror and arm. To keep them, undo the change, and amend again before you run."
            )
    first = each.plan if (each := superseded(history)) else old
    if owed := {call.id for call in dropped if not history.closing(call.id)}:
        is_registered = any(call.id in owed for call in first.calls)
        effect = " A registered finding that reads them is never decided, nor is anything behind a gate that does."
        yield f"{len(owed)} calls that were owed will not be made.{effect if is_registered else ''}"
    is_part_run = any(history.closing(call.id) is None for call in due)
    has_other_waves = is_part_run and _order_of_waves(first) != _order_of_waves(new)
    for name, finding in new.design.findings.items():
        before = first.design.findings.get(name)
        if finding.stops_early and before and (has_other_waves or finding != before):
            yield (
                f'"{name}" may now stop before its registered calls are made. It is then never decided. To be sure '
                "of it, undo the change, amend again, and finish the run first."
            )
    for name in old.design.persons.keys() & new.design.persons.keys():
        if lost := sum(call.juror == name and history.closing(call.id) is not None for call in dropped):
            yield f'{lost} answers of "{name}" are cast off, so they start again on those items. Tell them why.'
    heard = {each.juror for each in history.attempts.values() if each.state == ANSWERED}
    for name, juror in new.design.jurors.items():
        if name in heard and name in old.design.jurors and "base_url" in juror_changes(old.design.jurors[name], juror):
            yield f'"{name}" has answered at another address. Votes from both will be marked {SEVERAL_SERVERS}.'


def _bought_again(history: History, dropped: list[Call], old: Plan, new: Plan) -> int:
    """How many new calls would send a model a prompt that it has answered."""

    def asked(call: Call, plan: Plan) -> str | None:
        if not isinstance(juror := plan.design.jurors[call.juror], ChatJuror):
            return None
        return sha256(juror.model.encode() + request_body(PLAIN_ENVELOPE, call))

    cast_off = {asked(call, old) for call in dropped if history.closing(call.id)} - {None}
    owed = (call for call in distinct(new.calls) if call.is_asked and not history.closing(call.id))
    return sum(asked(call, new) in cast_off for call in owed)


def _not_adopted(history: History, old: Plan, new: Plan) -> Iterator[str]:
    if not new.reuse:
        return
    planned, jurors = {call.id for call in old.calls}, {*new.design.chat_jurors, *new.design.persons}
    added = [call for call in distinct(new.calls) if call.id not in planned and call.juror in jurors]
    if count := sum(call.is_asked and not call.replicate and not history.closing(call.id) for call in added):
        yield (
            f"{count} new calls will be asked afresh, even if the earlier run has their answers, as those are taken "
            "only at the freeze. To reuse any that it has, start again with `voirdire init --like`."
        )


def _outdated_sheets(history: History, old: Plan, new: Plan) -> Iterator[str]:
    if not (history.record.path.parent / SHEETS_FOLDER).is_dir():
        return
    remaining = {call.id for call in new.calls}
    dropped = [call for call in distinct(old.calls) if call.id not in remaining and not history.closing(call.id)]
    for name in old.design.persons:
        if rows := sum(call.juror == name for call in dropped):
            yield (
                f'If "{name}" has a sheet of the version before this, up to {rows} of its rows can no longer be read. '
                "To keep them, undo the change, and amend again before you run."
            )


def _order_of_waves(plan: Plan) -> tuple[int, set[tuple[str, str]]]:
    """What decides which calls a test that stops early asks for next."""
    return plan.design.seed, {(call.id, call.item.cluster) for call in plan.calls}


def _excuse_failures(history: History) -> None:
    """While there is no vote at all, asking every call again selects for nothing."""
    failed: dict[str, list[str]] = {}
    for attempt in history.sent:
        if attempt.state == FAILED and attempt.purpose in JUDGING and not attempt.excused:
            failed.setdefault(attempt.juror, []).append(attempt.id)
    history.add(*(Outage(juror=juror, attempts=attempts) for juror, attempts in failed.items()))
