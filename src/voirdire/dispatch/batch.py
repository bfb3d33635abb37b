"""Issuing calls as a batch, and settling them from its lines, whoever carries it to the service."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from voirdire.design.jurors import ChatJuror
from voirdire.dispatch.first_replies import excuse_if_unreadable, needs_room
from voirdire.dispatch.outages import (
    blame,
    is_witness,
    scouts_for,
    service_failures,
    was_refused,
    witness_for,
    witnessed_call,
)
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.schedule import Schedule
from voirdire.errors import Unfinished
from voirdire.exact import usd
from voirdire.jurors.batches import request_line
from voirdire.jurors.credentials import redactor
from voirdire.plan.plan import Call, Plan
from voirdire.plan.request import request_body
from voirdire.record.events import Breached, Issued, Settled
from voirdire.record.history import MISSING_LINE, Attempt, History
from voirdire.services import service_of
from voirdire.services.body import body_of, status_in_line
from voirdire.services.reply import Delivery, Reply
from voirdire.untrusted import dig

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000
ENDED_EARLY = "its batch ended before it was run"


def _mark(history: History) -> str:
    """Ends each custom_id. A replication has the same attempts, and must not take its parent's answers for its own."""
    return f"-{history.origin[:12]}"


def attempt_named(custom_id: object, history: History) -> Attempt | None:
    name, mark, rest = str(custom_id).partition(_mark(history))
    attempt = history.attempts.get(name.replace("_", ".")) if mark and not rest else None
    return attempt if attempt and attempt.batch else None


def open_batches(history: History) -> dict[str, list[Attempt]]:
    batches: dict[str, list[Attempt]] = {}
    for attempt in history.unsettled(in_a_batch=True):
        batches.setdefault(attempt.batch or "", []).append(attempt)
    return batches


def requests_of(attempts: Iterable[Attempt], plan: Plan, history: History) -> Iterator[tuple[str, bytes]]:
    """The custom_id and the body of each, as it was issued."""
    calls, envelopes = {call.id: call for call in plan.calls}, dict[str, str]()
    for attempt in attempts:
        if attempt.envelope not in envelopes:
            envelopes[attempt.envelope] = history.record.blob(attempt.envelope).decode()
        yield attempt.id + _mark(history), request_body(envelopes[attempt.envelope], _call_of(attempt, calls))


def issue(
    stages: Mapping[str, list[Call]], jurors: Collection[str], schedule: Schedule, money: Reservations, naming: str
) -> bool:
    """Reserves and issues these jurors' calls, if they have any. `naming` makes a batch's name from its number."""
    fit = {stage: [call for call in calls if call.juror in jurors] for stage, calls in stages.items()}
    if not (calls := [call for stage, each in fit.items() if each and schedule.may_enter(stage) for call in each]):
        return False
    schedule.refuse_if_probe_needs_more()
    tariff, sent = schedule.terms().tariff, _with_witnesses(calls, schedule.whole, schedule.history)
    try:
        with money.reserved(fit, tariff):
            _issue(_covered(sent, schedule, money), schedule, money, naming)
    except Unfinished as deferred:
        if tariff.design.budget.reserve == "stage":
            raise
        raise Unfinished(
            f"{deferred} A batch takes only the calls that are covered at their worst, which may then be one. "
            f"To send all {len(sent)} at once, leave ${usd(tariff.reservation(sent))} free."
        ) from None
    return True


def _with_witnesses(calls: list[Call], plan: Plan, history: History) -> list[Call]:
    """Each juror's calls in turn. Where its service keeps failing them all, a witness shows whether it is up."""

    def keeps_failing(call: Call) -> bool:
        failures = service_failures(call.id, history)
        was_unreadable = any(each.excused and not each.service_failed for each in history.tried(call.id))
        return len(failures) > plan.design.dispatch.retries or any(map(was_refused, failures)) or was_unreadable

    sent = []
    for juror in sorted({call.juror for call in calls}):
        # A rolling batch takes only the first calls, so those that have failed must not stand in the others' way.
        own = [call for call in calls if call.juror == juror]
        own.sort(key=lambda call: (keeps_failing(call), len(history.tried(call.id))))
        if all(map(keeps_failing, own)):
            if witness := witness_for(juror, plan.calls, history):
                sent.append(witness)
            elif not needs_room(own, history):
                sent += scouts_for(juror, plan.calls, history)
        sent += own
    return sent


def _covered(calls: Sequence[Call], schedule: Schedule, money: Reservations) -> list[Call]:
    """All of them or, if the reservation rolls, as many as it covers. A witness goes only with a call of its juror."""
    tariff, covered = schedule.terms().tariff, list[Call]()
    for call in calls:
        if deferral := money.cover(call, tariff.worst(call, schedule.history.failures(call.id) > 0)):
            while covered and is_witness(covered[-1].id):
                covered.pop()
            if covered and tariff.design.budget.reserve == "rolling":
                break
            witnesses = [each for each in calls if is_witness(each.id)]
            raise money.defer_rest(deferral, [each for each in calls if not is_witness(each.id)], witnesses, tariff)
        covered.append(call)
    return covered


def _call_of(attempt: Attempt, calls: Mapping[str, Call]) -> Call:
    call = calls[witnessed_call(attempt.call)]
    return call.again(attempt.call) if is_witness(attempt.call) else call


def _issue(calls: Sequence[Call], schedule: Schedule, money: Reservations, naming: str) -> None:
    plan, history, terms = schedule.plan, schedule.history, schedule.terms()
    services = {name: service_of(each) for name, each in plan.design.chat_jurors.items()}
    # Adopted answers bring the names of the parent's batches with them.
    names = {attempt.batch for attempt in history.attempts.values() if attempt.batch}
    number = max((int(re.sub(r"\D", "", name)) for name in names), default=0)
    events, blobs, juror, requests, size = list[Issued](), set[bytes](), "", 0, 0
    for call in calls:
        retry, attempt = history.failures(call.id) > 0, history.next_attempt(call.id)
        envelope = services[call.juror].envelope(
            terms.tariff.cap(call, retry), plan.task.schema, call.replicate, batch=True
        )
        body = request_body(envelope, call)
        length = len(request_line(attempt + _mark(history), body))
        if call.juror != juror or requests == MAX_REQUESTS or size + length > MAX_BYTES:
            number, juror, requests, size = number + 1, call.juror, 0, 0
        requests, size = requests + 1, size + length
        events.append(terms.issued(call, attempt, retry, envelope, body, batch=naming.format(number)))
        blobs.update(terms.kept(call, envelope, body))
    history.add(*events, blobs=blobs)
    money.note_attempts(len(events))


def missing_lines(history: History) -> list[Attempt]:
    """The open attempts of batches whose output has been read. An error file alone says nothing of what it lacks."""
    back = {each.batch for each in history.attempts.values() if each.batch and each.status == 200}
    return [each for each in history.unsettled(in_a_batch=True) if each.batch in back]


def fail_missing_lines(plan: Plan, history: History) -> None:
    """To go on is to say that no more will come of the batches that are back."""
    if missing := missing_lines(history):
        settle(missing, {}, plan, history)


def settle(due: Sequence[Attempt], lines: Mapping[str, bytes], plan: Plan, history: History) -> Unfinished | None:
    """`lines` are by attempt. Returns what a person must mend before more is sent, if anything."""
    if not due:
        return None
    back = {each.batch for each in due}
    terms, calls = Schedule(plan, history).terms(), {call.id: call for call in plan.calls}
    jurors = plan.design.chat_jurors
    redactors = {name: redactor(juror) for name, juror in jurors.items()}
    replies = [_reply(lines.get(each.id), jurors[each.juror], redactors[each.juror]) for each in due]
    settled, breaches = list[Settled](), list[Breached]()
    for attempt, reply in zip(due, replies, strict=True):
        call = _call_of(attempt, calls)
        settled.append(terms.settled(call, attempt.id, attempt.usd, history.failures(call.id), reply, batch=True))
        breaches += filter(None, [terms.breach(call, attempt.cap, attempt.usd, reply)])
    with history.unchanging():
        history.add(*settled, *breaches[:1], blobs=(each.raw for each in replies if each.raw is not None))
        own_calls = [each.call for each in history.attempts.values() if each.batch in back]
        unreadable = excuse_if_unreadable(
            [calls[each] for each in own_calls if each in calls], plan.calls, plan.design, history
        )
        blame(own_calls, history, plan.design.dispatch.retries)
    Reservations(history, Decimal(0)).recover()
    if breaches:
        raise terms.refusal(breaches[0])
    wholly_refused = back - {each.batch for each in history.attempts.values() if not was_refused(each)}
    for attempt, reply in zip(due, replies, strict=True):
        if reply.delivery is Delivery.BARRED or attempt.batch in wholly_refused:
            mend = service_of(jurors[attempt.juror]).mend(reply)
            refusal = f'The service refused lines of "{attempt.juror}": {reply.reason}\n{mend}'
            return Unfinished(f"{refusal} Every line was read, and no vote was voided by this.")
    return unreadable


def _reply(received: bytes | None, juror: ChatJuror, redacted: Callable[[bytes], bytes]) -> Reply:
    if received is None:
        return Reply(Delivery.BROKEN, reason=MISSING_LINE)
    line = body_of(raw := redacted(received))
    reply = Reply(raw=raw, redacted=raw != received or None)
    if status := status_in_line(line):
        return service_of(juror).interpret(replace(reply, status=status), body_of(raw, batch=True))
    if (dig(line, "error", "code") or dig(line, "result", "type")) in (
        "batch_expired",
        "batch_cancelled",
        "expired",
        "canceled",
    ):
        return replace(reply, delivery=Delivery.BUSY, reason=ENDED_EARLY)
    return replace(reply, delivery=Delivery.BROKEN, reason=f"failed in its batch: {str(line.get('error'))[:300]!a}")
