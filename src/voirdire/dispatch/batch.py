"""A stage as OpenAI Batch files, for a provider's batch service or for `vllm run-batch`."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from voirdire.analysis.replies import body_of, dig
from voirdire.design.jurors import ChatJuror
from voirdire.dispatch.attempts import breach_message
from voirdire.dispatch.docket import Docket, refuse_after_breach
from voirdire.dispatch.purse import Purse
from voirdire.errors import BadInput, Refused
from voirdire.exact import Json, canonical
from voirdire.jurors import services
from voirdire.jurors.seat import Delivery, Reply, request_body
from voirdire.plan.plan import Call, Plan
from voirdire.record.history import FAILED, Attempt, History

BATCH_FOLDER = "batches"
MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000


def _line(attempt: str, body: bytes) -> bytes:
    return b'{"custom_id":"%s","method":"POST","url":"/v1/chat/completions","body":%s}\n' % (attempt.encode(), body)


def _envelope(plan: Plan, call: Call, cap: int, schema: Json) -> str | None:
    juror = plan.design.jurors[call.juror]
    if not isinstance(juror, ChatJuror) or juror.provider in ("anthropic", "openrouter"):
        return None
    return canonical(services.request(juror, cap, schema, call.replicate)).decode()


def write_batches(plan: Plan, history: History) -> dict[str, int]:
    """Reserves and issues the next stage, and writes every batch that is still out. Returns each file's lines."""
    purse, docket = Purse(history, plan.design.budget.ceiling), Docket(plan, history)
    purse.recover()
    refuse_after_breach(history)
    errand = docket.errand()
    stages = {} if history.unsettled(in_a_batch=True) else next(docket.groups(), {})
    fit = {stage: [c for c in calls if _envelope(plan, c, 0, errand.tariff.schema)] for stage, calls in stages.items()}
    if stages and not any(fit.values()):
        raise BadInput("The next stage has no juror that takes OpenAI Batch files. Use `voirdire run` for it.")
    if stages:
        with purse.reserved(fit, errand.tariff):
            calls = sorted(next(calls for calls in fit.values() if calls), key=lambda call: call.juror)
            _issue(calls, plan, docket, purse)
    return _write_files(plan, docket)


def _issue(calls: Sequence[Call], plan: Plan, docket: Docket, purse: Purse) -> None:
    history, errand = docket.history, docket.errand()
    number = len({attempt.batch for attempt in history.attempts.values() if attempt.batch})
    events, envelopes, juror, requests, size = [], set(), "", 0, 0
    for call in calls:
        retry, attempt = history.failures(call.id) > 0, history.next_attempt(call.id)
        if deferral := purse.cover(call, errand.tariff.worst(call, retry)):
            raise purse.defer(deferral)
        envelope = _envelope(plan, call, errand.tariff.cap(call, retry), errand.tariff.schema) or ""
        body = request_body(envelope, call)
        length = len(_line(attempt, body))
        if call.juror != juror or requests == MAX_REQUESTS or size + length > MAX_BYTES:
            number, juror, requests, size = number + 1, call.juror, 0, 0
        requests, size = requests + 1, size + length
        events.append(errand.issued(call, attempt, retry, envelope, body, batch=f"{BATCH_FOLDER}/{number:03}.jsonl"))
        envelopes.add(envelope.encode())
    history.record.append(events, envelopes)


def _write_files(plan: Plan, docket: Docket) -> dict[str, int]:
    calls, schema = {call.id: call for call in plan.calls}, docket.errand().tariff.schema
    files: dict[str, list[Attempt]] = {}
    for attempt in docket.history.unsettled(in_a_batch=True):
        files.setdefault(attempt.batch or "", []).append(attempt)
    for name, attempts in files.items():
        path = docket.history.record.path.parent / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            for attempt in attempts:
                call = calls[attempt.call]
                file.write(_line(attempt.id, request_body(_envelope(plan, call, attempt.cap, schema) or "", call)))
    return {name: len(attempts) for name, attempts in files.items()}


def read_batches(plan: Plan, history: History, paths: Sequence[Path], partial: bool) -> Json:
    """Settles the attempts that the lines answer. Unless `partial`, those that their batches lack have failed."""
    lines: dict[str, bytes] = {}
    for attempt_id, raw in (each for path in paths for each in _lines(path, history)):
        lines.setdefault(attempt_id, raw)
    errand, calls = Docket(plan, history).errand(), {call.id: call for call in plan.calls}
    # An error file alone says nothing of the lines that it lacks.
    batches = {
        history.attempts[name].batch
        for name, raw in lines.items()
        if dig(body_of(raw), "response", "status_code") == 200
    }
    due = [
        each
        for each in history.unsettled(in_a_batch=True)
        if each.id in lines or (each.batch in batches and not partial)
    ]
    settled, breaches = list[Json](), list[Json]()
    for attempt in due:
        call = calls[attempt.call]
        reply = _reply(lines.get(attempt.id), plan, call)
        settled.append(errand.settled(call, attempt.id, attempt.usd, history.failures(call.id), reply, batch=True))
        breaches += filter(None, [errand.breach(call, attempt.cap, attempt.usd, reply)])
    history.record.append([*settled, *breaches[:1]], (lines[each.id] for each in due if each.id in lines))
    Purse(history, Decimal(0)).recover()
    if breaches:
        raise Refused(breach_message(breaches[0]))
    missing, failed = sum(each.id not in lines for each in due), sum(each["state"] == FAILED for each in settled)
    return {"settled": len(due), "failed": failed, "missing": missing, "already_read": len(lines) - len(due) + missing}


def _lines(path: Path, history: History) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            if not (raw := raw.strip()):
                continue
            try:
                line = json.loads(raw)
            except (ValueError, RecursionError):
                raise BadInput(f"{path}, line {number}: this is not JSON. Download the file again.") from None
            attempt = history.attempts.get(str(dig(line, "custom_id")))
            if attempt is None or not attempt.batch:
                raise BadInput(f"{path}, line {number}: its custom_id belongs to no batch of this experiment.")
            if "response" not in line and "error" not in line:
                raise BadInput(f"{path}, line {number}: this is a request. Read the service's output file instead.")
            yield attempt.id, raw


def _reply(raw: bytes | None, plan: Plan, call: Call) -> Reply:
    juror = plan.design.jurors[call.juror]
    assert isinstance(juror, ChatJuror)
    line = body_of(raw or b"")
    if raw is None or not isinstance(status := dig(line, "response", "status_code"), int):
        if dig(line, "error", "code") in ("batch_expired", "batch_cancelled"):
            return Reply(Delivery.BUSY, raw, "its batch ended before it was run")
        reason = "missing from its batch" if raw is None else f"failed in its batch: {str(line.get('error'))[:300]!a}"
        return Reply(Delivery.BROKEN, raw, reason)
    return services.interpret(Reply(raw=raw, status=status), body_of(raw, batch=True), juror)
