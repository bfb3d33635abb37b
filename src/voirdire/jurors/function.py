"""A juror that is a plain Python function."""

import asyncio
import inspect
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from voirdire.exact import Json
from voirdire.plan.plan import Call
from voirdire.plan.request import PLAIN_ENVELOPE
from voirdire.services.reply import Delivery, Reply
from voirdire.tasks import TaskShape


@dataclass(frozen=True)
class Question:
    """All that a function juror is shown: the prompt, and the passages that are in it."""

    system: str
    user: str
    source: str
    a: str
    b: str
    text: str = ""
    """The passage of a single judgment, where `a` and `b` are empty."""


JurorFunction = Callable[[Question], str | Json | Awaitable[str | Json]]
"""Returns the reply's text, or the object that the prompt asks for, such as `{"preference": "A"}` or `{"pass": true}`.
"""


class FunctionClient:
    """Calls the user's function."""

    def __init__(self, function: JurorFunction, task: TaskShape) -> None:
        self.function, self.task, self._has_raised = function, task, False

    def envelope(self, cap: int, replicate: int) -> str:
        return PLAIN_ENVELOPE

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        known = call.values()
        passages = {"a": "", "b": ""} | {name: known[name] for name in self.task.shown}
        question = Question(
            **json.loads(body), source=known["source"] if self.task.spec.show_source else "", **passages
        )
        try:
            answer = await asyncio.to_thread(self.function, question)
            answer = await answer if inspect.isawaitable(answer) else answer
            raw = (answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)).encode()
        except Exception as error:
            # The error's text is shown, and left out of the record, as it could hold a key.
            if not self._has_raised:
                self._has_raised = True
                logging.getLogger("voirdire").warning('The function of "%s" raised:', call.juror, exc_info=True)
            return Reply(Delivery.BROKEN, reason=f"the function raised {type(error).__name__}")
        return Reply(raw=raw, provider="function")
