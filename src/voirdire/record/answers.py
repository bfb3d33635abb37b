"""The one place where a raw reply becomes an answer. Dispatch, analysis, export and import all come here."""

from contextlib import suppress

from voirdire.design.jurors import ChatJuror
from voirdire.plan.plan import Call, Plan
from voirdire.record.events import ANSWERED
from voirdire.record.history import History
from voirdire.services.body import body_of, content_of
from voirdire.tasks.answer import Answer
from voirdire.tasks.replies import Void


def read_answer(plan: Plan, call: Call, raw: bytes, batch: bool = False) -> Answer:
    """Raises `Void` if the reply, which may be a line of a batch, holds no answer."""
    juror = plan.design.jurors[call.juror]
    text = content_of(body_of(raw, batch)) if isinstance(juror, ChatJuror) else raw.decode(errors="replace")
    return plan.task.read(text, juror, call.order)


def recorded_answer(plan: Plan, call: Call, history: History) -> Answer | None:
    """None if the call is owed, or its vote is void."""
    attempt = history.closing(call.id)
    if attempt and attempt.state == ANSWERED and attempt.reply:
        with suppress(Void):
            return read_answer(plan, call, history.record.blob(attempt.reply), bool(attempt.batch))
    return None
