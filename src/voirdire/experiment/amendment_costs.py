"""What an amendment casts off, buys again or leaves undecided, as warnings."""

from collections.abc import Iterator

from voirdire.analysis.stopping import as_far_as_due
from voirdire.design.jurors import SEVERAL_SERVERS, ChatJuror
from voirdire.exact import sha256
from voirdire.experiment.known_rows import has_renumbered_rows
from voirdire.plan.plan import Call, Plan, distinct
from voirdire.plan.request import PLAIN_ENVELOPE, request_body
from voirdire.record.differences import juror_changes
from voirdire.record.events import ANSWERED
from voirdire.record.history import History
from voirdire.record.versions import superseded
from voirdire.serve.sheets import FOLDER as SHEETS_FOLDER


def costs_of_amending(history: History, old: Plan, new: Plan) -> Iterator[str]:
    remaining = {call.id for call in new.calls}
    yield from _consequences(history, old, new, remaining)
    yield from _not_adopted(history, old, new)
    yield from _outdated_sheets(history, old, remaining)


def _consequences(history: History, old: Plan, new: Plan, remaining: set[str]) -> Iterator[str]:
    if not history.has_answers:
        return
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


def _outdated_sheets(history: History, old: Plan, remaining: set[str]) -> Iterator[str]:
    if not (history.record.path.parent / SHEETS_FOLDER).is_dir():
        return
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
