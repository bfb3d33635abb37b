"""A stage as OpenAI Batch files, for a provider's batch service or for `vllm run-batch`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from voirdire.design.jurors import ChatJuror, Juror
from voirdire.dispatch.outages import blame, is_witness, service_failures, was_refused, witness_for, witnessed_call
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.schedule import Schedule
from voirdire.errors import BadInput, Unfinished
from voirdire.jurors.chat import redactor
from voirdire.plan.plan import Call, Plan
from voirdire.plan.request import request_body
from voirdire.record.events import ANSWERED, OPEN, WITNESS, Breached, Issued, Settled
from voirdire.record.history import MISSING_LINE, Attempt, History
from voirdire.serial import to_json
from voirdire.services import service_of
from voirdire.services.body import body_of
from voirdire.services.reply import Delivery, Reply
from voirdire.untrusted import dig

BATCH_FOLDER = "batches"
MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000


@dataclass(frozen=True)
class BatchesWritten:
    """The number of requests in each file, and whether they had been written before."""

    files: dict[str, int]
    already_out: bool


@dataclass(frozen=True)
class BatchesRead:
    """What became of the lines that were read, and how many of their batches' lines have not come."""

    settled: int
    answered: int
    reasons: dict[str | None, int]
    missing: int
    already_read: int
    too_late: int


def _mark(history: History) -> str:
    """Ends each custom_id. A replication has the same attempts, and must not take its parent's answers for its own."""
    return f"-{history.origin[:12]}"


def _line(custom_id: str, body: bytes) -> bytes:
    return b'{"custom_id":"%s","method":"POST","url":"/v1/chat/completions","body":%s}\n' % (custom_id.encode(), body)


def _envelope(plan: Plan, call: Call, cap: int) -> str:
    juror = plan.design.jurors[call.juror]
    assert isinstance(juror, ChatJuror)
    return service_of(juror).envelope(cap, plan.task.schema, call.replicate)


def _takes_batches(juror: Juror) -> bool:
    return isinstance(juror, ChatJuror) and service_of(juror).takes_batch_files


def write_batches(plan: Plan, history: History) -> BatchesWritten:
    """Reserves and issues the next stage or, while any batch is still out, writes that again."""
    fail_missing_lines(plan, history)
    money, schedule = Reservations(history, plan.design.budget.ceiling), Schedule(plan, history)
    money.recover()
    terms = schedule.terms()
    terms.refuse_after_breach(history)
    already_out = bool(history.unsettled(in_a_batch=True))
    stages = {} if already_out else next(schedule.groups(), {})
    able = {name for name, juror in plan.design.jurors.items() if _takes_batches(juror)}
    fit = {stage: [call for call in calls if call.juror in able] for stage, calls in stages.items()}
    if stages and not any(fit.values()):
        raise BadInput("The next stage has no juror that takes OpenAI Batch files. Use `voirdire run` for it.")
    if stages:
        with money.reserved(fit, terms.tariff):
            calls = (call for stage, each in fit.items() if each and schedule.may_enter(stage) for call in each)
            _issue(_with_witnesses(list(calls), plan, history), plan, schedule, money)
    return BatchesWritten(_write_files(plan, history), already_out)


def _with_witnesses(calls: list[Call], plan: Plan, history: History) -> list[Call]:
    """Each juror's calls in turn. Where its service keeps failing them all, a witness shows whether it is up."""

    def keeps_failing(call: Call) -> bool:
        failures = service_failures(call.id, history)
        return len(failures) > plan.design.dispatch.retries or any(map(was_refused, failures))

    sent = []
    for juror in sorted({call.juror for call in calls}):
        own = [call for call in calls if call.juror == juror]
        witness = witness_for(juror, plan.calls, history) if all(map(keeps_failing, own)) else None
        sent += [witness, *own] if witness else own
    return sent


def _call_of(attempt: Attempt, calls: Mapping[str, Call]) -> Call:
    call = calls[witnessed_call(attempt.call)]
    return call.again(attempt.call) if is_witness(attempt.call) else call


def _issue(calls: Sequence[Call], plan: Plan, schedule: Schedule, money: Reservations) -> None:
    history, terms = schedule.history, schedule.terms()
    number = len({attempt.batch for attempt in history.attempts.values() if attempt.batch})
    events, blobs, juror, requests, size = list[Issued](), set[bytes](), "", 0, 0
    for call in calls:
        retry, attempt = history.failures(call.id) > 0, history.next_attempt(call.id)
        if deferral := money.cover(call, terms.tariff.worst(call, retry)):
            if events and plan.design.budget.reserve == "rolling":
                break
            raise money.defer(deferral)
        envelope = _envelope(plan, call, terms.tariff.cap(call, retry))
        body = request_body(envelope, call)
        length = len(_line(attempt + _mark(history), body))
        if call.juror != juror or requests == MAX_REQUESTS or size + length > MAX_BYTES:
            number, juror, requests, size = number + 1, call.juror, 0, 0
        requests, size = requests + 1, size + length
        events.append(terms.issued(call, attempt, retry, envelope, body, batch=f"{BATCH_FOLDER}/{number:03}.jsonl"))
        blobs.update(terms.kept(call, envelope, body))
    history.add(*events, blobs=blobs)
    money.note_attempts(len(events))


def _write_files(plan: Plan, history: History) -> dict[str, int]:
    calls = {call.id: call for call in plan.calls}
    files: dict[str, list[Attempt]] = {}
    for attempt in history.unsettled(in_a_batch=True):
        files.setdefault(attempt.batch or "", []).append(attempt)
    for name, attempts in files.items():
        path = history.record.path.parent / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            for attempt in attempts:
                call = _call_of(attempt, calls)
                body = request_body(_envelope(plan, call, attempt.cap), call)
                file.write(_line(attempt.id + _mark(history), body))
    return {name: len(attempts) for name, attempts in files.items()}


def read_batches(plan: Plan, history: History, paths: Sequence[Path]) -> BatchesRead:
    """Settles the attempts that the lines answer. Any others stay open, so that files may come in any order."""
    lines: dict[str, bytes] = {}
    for attempt_id, raw in (each for path in paths for each in _lines(path, history)):
        lines.setdefault(attempt_id, raw)
    closed = [each for name in lines if (each := history.attempts[name]).state != OPEN]
    late = sum(each.reply is None for each in closed)
    due = [each for each in history.unsettled(in_a_batch=True) if each.id in lines]
    replies = _settle(due, lines, plan, history)
    counts = BatchesRead(
        settled=len(due),
        answered=sum(each.state == ANSWERED and each.purpose != WITNESS for each in due),
        reasons=dict(Counter(each.reason for each in due if each.state != ANSWERED).most_common()),
        missing=len(_missing(history)),
        already_read=len(closed) - late,
        too_late=late,
    )
    for attempt, reply in zip(due, replies, strict=True):
        if reply.delivery is Delivery.BARRED and isinstance(juror := plan.design.jurors[attempt.juror], ChatJuror):
            refusal = f'The service refused lines of "{attempt.juror}": {reply.reason}\n{service_of(juror).mend(reply)}'
            raise Unfinished(f"{refusal} Every line was read, and no vote was voided by this.", to_json(counts))
    return counts


def _missing(history: History) -> list[Attempt]:
    """The open attempts of batches whose output has been read. An error file alone says nothing of what it lacks."""
    back = {each.batch for each in history.attempts.values() if each.batch and each.status == 200}
    return [each for each in history.unsettled(in_a_batch=True) if each.batch in back]


def fail_missing_lines(plan: Plan, history: History) -> None:
    """To go on is to say that no more will come of the batches that are back."""
    if missing := _missing(history):
        _settle(missing, {}, plan, history)


def _settle(due: Sequence[Attempt], lines: Mapping[str, bytes], plan: Plan, history: History) -> list[Reply]:
    back = {each.batch for each in due}
    terms, calls = Schedule(plan, history).terms(), {call.id: call for call in plan.calls}
    jurors = {name: each for name, each in plan.design.jurors.items() if isinstance(each, ChatJuror)}
    redactors = {name: redactor(juror) for name, juror in jurors.items()}
    replies = [_reply(lines.get(each.id), jurors[each.juror], redactors[each.juror]) for each in due]
    settled, breaches = list[Settled](), list[Breached]()
    for attempt, reply in zip(due, replies, strict=True):
        call = _call_of(attempt, calls)
        settled.append(terms.settled(call, attempt.id, attempt.usd, history.failures(call.id), reply, batch=True))
        breaches += filter(None, [terms.breach(call, attempt.cap, attempt.usd, reply)])
    history.add(*settled, *breaches[:1], blobs=(each.raw for each in replies if each.raw is not None))
    blame(
        [each.call for each in history.attempts.values() if each.batch in back], history, plan.design.dispatch.retries
    )
    Reservations(history, Decimal(0)).recover()
    if breaches:
        raise terms.refusal(breaches[0])
    return replies


def _lines(path: Path, history: History) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            if not (raw := raw.strip()):
                continue
            try:
                line = json.loads(raw)
            except (ValueError, RecursionError):
                raise BadInput(f"{path}, line {number}: this is not JSON. Download the file again.") from None
            name, mark, rest = str(dig(line, "custom_id")).partition(_mark(history))
            if not mark or rest or not (attempt := history.attempts.get(name)) or not attempt.batch:
                raise BadInput(f"{path}, line {number}: its custom_id belongs to no batch of this experiment.")
            if "response" not in line and "error" not in line:
                raise BadInput(f"{path}, line {number}: this is a request. Read the service's output file instead.")
            if dig(line, "response", "body") and type(dig(line, "response", "status_code")) is not int:
                raise BadInput(f"{path}, line {number}: its response needs a status_code, as a whole number.")
            yield attempt.id, raw


def _reply(received: bytes | None, juror: ChatJuror, redacted: Callable[[bytes], bytes]) -> Reply:
    if received is None:
        return Reply(Delivery.BROKEN, reason=MISSING_LINE)
    line = body_of(raw := redacted(received))
    reply = Reply(raw=raw, redacted=raw != received or None)
    if isinstance(status := dig(line, "response", "status_code"), int):
        return service_of(juror).interpret(replace(reply, status=status), body_of(raw, batch=True))
    if dig(line, "error", "code") in ("batch_expired", "batch_cancelled"):
        return replace(reply, delivery=Delivery.BUSY, reason="its batch ended before it was run")
    return replace(reply, delivery=Delivery.BROKEN, reason=f"failed in its batch: {str(line.get('error'))[:300]!a}")
