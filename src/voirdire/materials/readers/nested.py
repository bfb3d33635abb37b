"""A JSON object as cells: nested values by their dotted paths, and chat messages as their words."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from voirdire.exact import Json
from voirdire.materials.sheet import column_name
from voirdire.untrusted import dig

PROMPT = "prompt"
"""Ends the name of the column that has what came before a conversation's last answer."""
_ANSWERING = ("assistant", "gpt", "model", "bot")
_DEEPEST = 4
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Number(str):
    """As it was spelt."""


def parse(text: str | bytes) -> Any:
    return json.loads(text, parse_float=Number, parse_int=Number, parse_constant=_constant)


def _constant(written: str) -> Number | None:
    """NaN is how pandas writes an empty cell."""
    return None if written == "NaN" else Number(written)


def is_plain(record: Json) -> bool:
    """Whether each value is a cell as it stands."""
    return not any(
        isinstance(value, dict | list) or _HALF_CHARACTER.search(f"{name}{value}") for name, value in record.items()
    )


def cells_of(record: Json, wanted: Collection[str] = ()) -> dict[str, str]:
    """An object that is wanted stays whole, and a list is entered only along a wanted path."""
    cells = dict(_leaves(record, "", {*wanted, "text", "rival"}))
    for path in wanted:
        if "." in path and (value := _at(record, path)) is not None:
            cells = {name: cell for name, cell in cells.items() if column_name(name) != path} | {path: as_text(value)}
    return cells


def _leaves(record: Json, prefix: str, whole: Collection[str]) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        path = _whole_characters(prefix + key)
        if turns := _turns(value):
            yield path, as_text(value)
            if turns[1:] and turns[-1][0] in _ANSWERING:
                yield f"{path}.{PROMPT}", _transcript(turns[:-1])
        elif isinstance(value, dict) and column_name(path) not in whole and path.count(".") < _DEEPEST:
            yield from _leaves(value, f"{path}.", whole)
        else:
            yield path, as_text(value)


def _at(value: object, path: str) -> object:
    for step in path.split("."):
        if isinstance(value, dict):
            value = next((each for key, each in value.items() if column_name(key) == step), None)
        else:
            value = dig(value, int(step)) if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step) else None
    return value


def as_text(value: object) -> str:
    """A conversation that ends in an answer stands for that answer."""
    if turns := _turns(value):
        return turns[-1][1] if turns[-1][0] in _ANSWERING else _transcript(turns)
    text = "" if value is None else str(value) if isinstance(value, str) else _json(value)
    return _whole_characters(text).replace("\r\n", "\n").replace("\r", "\n")


def _whole_characters(text: str) -> str:
    """A text that was cut in the middle of an emoji keeps a mark in its place."""
    return _HALF_CHARACTER.sub("\ufffd", text)


def _json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(key)}: {_json(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_json, value)) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def _turns(value: object) -> list[tuple[str, str]]:
    """Each message's role and words, in OpenAI's, Anthropic's or ShareGPT's shape. Other values have none."""
    turns = []
    for message in value if isinstance(value, list) else [value]:
        if not isinstance(message, dict):
            return []
        if isinstance(message.get("role"), str) and "content" in message:
            turns.append((message["role"].lower(), _words(message["content"])))
        elif isinstance(message.get("from"), str) and "value" in message:
            turns.append((message["from"].lower(), _words(message["value"])))
        else:
            return []
    return turns


def _words(content: object) -> str:
    """A model's reasoning is no part of its answer, and an image is only named."""
    if not (isinstance(content, list) and all(isinstance(dig(part, "type"), str) for part in content)):
        return as_text(content)
    shown = (part for part in content if not re.search("reasoning|thinking", part["type"]))
    return "\n".join(as_text(part.get("text", f"[{part['type']}]")) for part in shown)


def _transcript(turns: list[tuple[str, str]]) -> str:
    return "\n\n".join(f"{role.capitalize()}: {words}" for role, words in turns) if turns[1:] else turns[0][1]
