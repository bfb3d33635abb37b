"""Reading a raw reply. What cannot be read beyond doubt is void, with a reason, and is never a tie."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from voirdire.design.jurors import BaseJuror, ChatJuror, OwnPrompt, Task
from voirdire.exact import Json

_TRUNCATED = ("length", "max_tokens", "model_context_window_exceeded")
_ABORTED = ("error", "content_filter", "refusal", "schema_enforcement_failed", "insufficient_system_resource")
_VERDICT_KEY = re.compile(r'(?<!\\)"preference"\s*:')


class Void(Exception):
    """A reply that holds no vote. The message is the reason."""


class Answer(NamedTuple):
    choice: str
    scores: dict[str, tuple[int, int]]
    """For each sense, the scores of A and of B."""
    reason: str = ""


def body_of(raw: bytes, batch: bool = False) -> Json:
    """A service's JSON body, which is empty if it is not an object."""
    try:
        body = json.loads(raw, parse_float=Decimal)
        body = body["response"]["body"] if batch else body
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def dig(body: Any, *path: str | int) -> Any:
    """The value at a path, or None where a service left any part of it out."""
    try:
        for step in path:
            body = body[step]
    except (LookupError, TypeError):
        return None
    return body


def finish_reason(body: Json) -> str | None:
    reason = body.get("stop_reason") or dig(body, "choices", 0, "finish_reason")
    return reason if isinstance(reason, str) else None


def content_of(body: Json) -> str:
    """The text that a chat model wrote."""
    if not body:
        raise Void("the body is not a JSON object")
    if body.get("error") or dig(body, "choices", 0, "error"):
        raise Void("the service reported an error")
    if (finish := finish_reason(body)) in _TRUNCATED:
        raise Void("truncated")
    if finish in _ABORTED or dig(body, "choices", 0, "message", "refusal"):
        raise Void(f"stopped by {finish}" if finish in _ABORTED else "stopped by refusal")
    content = dig(body, "choices", 0, "message", "content") if "choices" in body else body.get("content")
    if isinstance(content, list):
        content = "".join(str(dig(part, "text")) for part in content if dig(part, "type") == "text")
    return content if isinstance(content, str) else ""


def read_reply(raw: bytes, juror: BaseJuror, task: Task, batch: bool = False) -> Answer:
    text = content_of(body_of(raw, batch)) if isinstance(juror, ChatJuror) else raw.decode(errors="replace")
    return read_answer(text, juror, task)


def read_answer(text: str, juror: BaseJuror, task: Task) -> Answer:
    if not text.strip():
        raise Void("empty")
    if juror.prompt and juror.prompt.pattern:
        answers = [Answer(choice, {}) for choice in _matches(_after_thinking(text), juror.prompt)]
    else:
        answers = [_answer(each, task, juror.gives_scores) for each in _verdicts(text)]
    if not answers:
        raise Void("no verdict")
    if any(answer[:2] != answers[0][:2] for answer in answers):
        raise Void("conflicting verdicts")
    if answers[0].choice not in ("A", "B", *(["N"] if task.allow_none or juror.order_blind else [])):
        raise Void("the preference is not one of the choices")
    return answers[0]


def _after_thinking(text: str) -> str:
    text = text.rpartition("</think>")[2]
    if "<think>" in text:
        raise Void("the thinking never ends")
    return text


def _matches(text: str, prompt: OwnPrompt) -> list[str]:
    found = [next(filter(None, match.groups()), "").strip() for match in re.finditer(prompt.pattern or "", text)]
    taken = {"all": found, "first": found[:1], "last": found[-1:]}[prompt.take]
    return [prompt.labels.get(label, label.upper()) for label in taken]


def _no_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")
    return found


def _no_constants(name: str) -> None:
    raise ValueError(name)


_STRICT = json.JSONDecoder(object_pairs_hook=_no_duplicates, parse_constant=_no_constants, strict=False)


def objects_in(text: str) -> Iterator[Json]:
    """The JSON objects of a reply: the whole of it if it is one, or else each that stands after any thinking."""
    try:
        whole = _STRICT.decode(text)
    except (ValueError, RecursionError):
        text, done = _after_thinking(text), 0
        for opening in re.finditer(r'\{\s*"', text):
            if opening.start() >= done:
                try:
                    found, done = _STRICT.raw_decode(text, opening.start())
                except (ValueError, RecursionError):
                    continue
                yield found
        return
    if not isinstance(whole, dict):
        raise Void("the JSON is not an object")
    yield whole


def _verdicts(text: str) -> list[Json]:
    verdicts = [each for each in objects_in(text) if "preference" in each]
    # A verdict inside a broken object must not lose to one that the object only quotes.
    if len(_VERDICT_KEY.findall(text.rpartition("</think>")[2])) > len(verdicts):
        raise Void("malformed JSON")
    return verdicts


def _answer(verdict: Json, task: Task, scored: bool) -> Answer:
    choice, reason = verdict["preference"], verdict.get("reason")
    senses = task.senses if scored else ()
    scores = {s: (_score(dig(verdict, "A", s), task), _score(dig(verdict, "B", s), task)) for s in senses}
    return Answer(choice.strip().upper() if isinstance(choice, str) else "", scores, printable(reason) or "")


def printable(value: object) -> str | None:
    """A string from a reply, without the lone surrogates that JSON allows and no file can hold."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def _score(value: object, task: Task) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
        value = int(value.strip())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Void("a score is missing, or is not a number")
    if not task.scale[0] <= value <= task.scale[1] or value != int(value):
        raise Void("a score is off the scale")
    return int(value)
