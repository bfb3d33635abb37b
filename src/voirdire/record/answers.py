"""The one place where a raw reply becomes an answer. Dispatch, analysis, export and import all come here."""

from contextlib import suppress

from voirdire.design.jurors import ChatJuror, Juror
from voirdire.materials.measure import word_count
from voirdire.plan.plan import Call, Plan
from voirdire.plan.request import Request
from voirdire.record.events import ANSWERED
from voirdire.record.history import History
from voirdire.services.body import body_of, content_of
from voirdire.tasks.answer import Answer
from voirdire.tasks.replies import Void

PROMPT_CUT = "the server cut the prompt short"
# No server's context is smaller, so a lower count is a stub's, or leaves out what was cached.
_SMALLEST_CONTEXT = 512


def prompt_was_cut(juror: Juror, call: Request, input_tokens: int | None) -> bool:
    """A word is a token at least. Ollama drops the start of a long prompt, and only the count gives it away."""
    if juror.provider != "openai-compatible" or not input_tokens or input_tokens < _SMALLEST_CONTEXT:
        return False
    prompt = call.prompt.filled(call.values())
    return 10 * input_tokens < 9 * (word_count(prompt.system) + word_count(prompt.user))


def read_answer(plan: Plan, call: Call, raw: bytes, batch: bool = False, strict: bool = True) -> Answer:
    """Raises `Void` if the reply, which may be a line of a batch, holds no answer."""
    juror = plan.design.jurors[call.juror]
    text = content_of(body_of(raw, batch), strict) if isinstance(juror, ChatJuror) else raw.decode(errors="replace")
    return plan.task.read(text, juror, call.order)


def recorded_answer(plan: Plan, call: Call, history: History) -> Answer | None:
    """None if the call is owed, or its vote is void."""
    attempt = history.closing(call.id)
    if attempt and attempt.state == ANSWERED and attempt.reply:
        with suppress(Void):
            return read_answer(plan, call, history.record.blob(attempt.reply), bool(attempt.batch), attempt.strict)
    return None
