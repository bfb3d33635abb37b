"""Finding an answer in the text of a reply. What cannot be read beyond doubt is void, and is never a tie."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from voirdire.design.task import OwnPrompt
from voirdire.exact import Json


class Void(Exception):
    """A reply that holds no answer. The message is the reason."""


def strict_object(properties: Json) -> Json:
    """The JSON Schema of an object with just these keys."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _after_thinking(text: str) -> str:
    text = text.rpartition("</think>")[2]
    if "<think>" in text:
        raise Void("the thinking never ends")
    return text


def matches_in(text: str, prompt: OwnPrompt) -> list[str]:
    """The verdicts that a juror's own pattern finds, as they are written."""
    matches = re.finditer(prompt.pattern or "", _after_thinking(text))
    found = [next(filter(None, match.groups()), "").strip() for match in matches]
    return {"all": found, "first": found[:1], "last": found[-1:]}[prompt.take]


def as_written(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


def label_of(value: object, labels: Mapping[str, str | int]) -> str | int | None:
    """What a verdict is said to mean, in whichever case it comes, and as 1.0 for 1."""
    written = as_written(value)
    forms = written, written.lower(), written.upper(), written.capitalize(), written.removesuffix(".0")
    return next((labels[form] for form in forms if form in labels), None)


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


def objects_with(key: str, text: str) -> list[Json]:
    """The objects of a reply that have this key."""
    found = [each for each in objects_in(text) if key in each]
    # An answer inside a broken object must not lose to one that the object only quotes.
    mentions = re.findall(rf'(?<!\\)"{re.escape(key)}"\s*:', text.rpartition("</think>")[2])
    if len(mentions) > len(found):
        raise Void("malformed JSON")
    return found


def whole_score(value: object, scale: tuple[int, int]) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,9}", value.strip()):
        value = int(value.strip())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Void("a score is missing, or is not a number")
    if not scale[0] <= value <= scale[1] or value != int(value):
        raise Void("a score is off the scale")
    return int(value)
