"""A stage as OpenAI Batch files that the user carries, to a provider's batch service or to `vllm run-batch`."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from voirdire.dispatch import batch
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.schedule import Schedule
from voirdire.errors import BadInput, Unfinished
from voirdire.jurors.batches import request_line
from voirdire.plan.plan import Plan
from voirdire.record.events import ANSWERED, OPEN, WITNESS
from voirdire.record.history import History
from voirdire.serial import to_json
from voirdire.services import service_of
from voirdire.untrusted import dig

_FOLDER = "batches/"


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


def write_batches(plan: Plan, history: History) -> BatchesWritten:
    """Reserves and issues the next stage or, while any batch is still out, writes that again."""
    batch.fail_missing_lines(plan, history)
    money, schedule = Reservations(history, plan.design.budget.ceiling), Schedule(plan, history)
    money.recover()
    schedule.terms().refuse_after_breach(history)
    if not all(name.startswith(_FOLDER) for name in batch.open_batches(history)):
        raise Unfinished("A batch is with its service already. `voirdire run --batch` reads it.")
    already_out = bool(batch.open_batches(history))
    if stages := {} if already_out else schedule.next_group():
        able = [name for name, juror in plan.design.chat_jurors.items() if service_of(juror).takes_batch_files]
        if not batch.issue(stages, able, schedule, money, _FOLDER + "{:03}.jsonl"):
            raise BadInput("The next stage has no juror that takes OpenAI Batch files. Use `voirdire run` for it.")
    for name, attempts in (files := batch.open_batches(history)).items():
        path = history.record.path.parent / name
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            file.writelines(request_line(*each) for each in batch.requests_of(attempts, plan, history))
    return BatchesWritten({name: len(attempts) for name, attempts in files.items()}, already_out)


def read_batches(plan: Plan, history: History, paths: Sequence[Path]) -> BatchesRead:
    """Settles the attempts that the lines answer. Any others stay open, so that files may come in any order."""
    lines: dict[str, bytes] = {}
    for attempt_id, raw in (each for path in paths for each in _lines(path, history)):
        lines.setdefault(attempt_id, raw)
    closed = [each for name in lines if (each := history.attempts[name]).state != OPEN]
    late = sum(each.reply is None for each in closed)
    due = [each for each in history.unsettled(in_a_batch=True) if each.id in lines]
    to_mend = batch.settle(due, lines, plan, history)
    counts = BatchesRead(
        settled=len(due),
        answered=sum(each.state == ANSWERED and each.purpose != WITNESS for each in due),
        reasons=dict(Counter(each.reason for each in due if each.state != ANSWERED).most_common()),
        missing=len(batch.missing_lines(history)),
        already_read=len(closed) - late,
        too_late=late,
    )
    if to_mend:
        raise Unfinished(str(to_mend), to_json(counts))
    return counts


def _lines(path: Path, history: History) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        for number, raw in enumerate(file, 1):
            if not (raw := raw.strip()):
                continue
            try:
                line = json.loads(raw)
            except (ValueError, RecursionError):
                raise BadInput(f"{path}, line {number}: this is not JSON. Download the file again.") from None
            if not (attempt := batch.attempt_named(dig(line, "custom_id"), history)):
                raise BadInput(f"{path}, line {number}: its custom_id belongs to no batch of this experiment.")
            if not line.keys() & {"response", "result", "error"}:
                raise BadInput(f"{path}, line {number}: this is a request. Read the service's output file instead.")
            if dig(line, "response", "body") and type(dig(line, "response", "status_code")) is not int:
                raise BadInput(f"{path}, line {number}: its response needs a status_code, as a whole number.")
            yield attempt.id, raw
