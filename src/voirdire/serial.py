"""The one serialiser between our dataclasses and JSON.

A field is written under its name. Fractions and money are written as `exact` says.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import MISSING, field, fields, is_dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, TypeAdapter

from voirdire.exact import Json, fraction, is_rounded, usd

Value = TypeVar("Value")


def optional() -> Any:
    """A field that is left out while it is None."""
    return field(default=None, metadata={"optional": True})


def inline(without: Collection[str] = (), default: Any = MISSING) -> Any:
    """A field whose own keys, if it is not None, are written among those of its holder."""
    return field(default=default, metadata={"inline": without})


def unwritten() -> Any:
    """A field that only the reports read."""
    return field(metadata={"unwritten": True})


def stored_as(key: str, default: Any = MISSING) -> Any:
    """A field that has another name in JSON."""
    return field(default=default, metadata={"alias": key})


class _Field(NamedTuple):
    attribute: str
    key: str
    optional: bool
    inline_without: Collection[str] | None


@cache
def _layout(kind: type) -> list[_Field]:
    """A dataclass's fields, and then the properties that it lists under `DERIVED`, which are optional."""
    own = [
        _Field(
            each.name, each.metadata.get("alias", each.name), "optional" in each.metadata, each.metadata.get("inline")
        )
        for each in fields(kind)
        if "unwritten" not in each.metadata
    ]
    return own + [_Field(name, name, True, None) for name in getattr(kind, "DERIVED", ())]


def _keys(holder: object) -> Json:
    kind: type = type(holder)
    if not is_dataclass(kind) and isinstance(holder, BaseModel):
        return holder.model_dump(mode="json")
    keys: Json = {}
    for attribute, key, is_optional, inline_without in _layout(kind):
        value = getattr(holder, attribute)
        if inline_without is not None:
            inner = {} if value is None else _keys(value)
            keys |= {name: part for name, part in inner.items() if name not in inline_without}
        elif value is not None or not is_optional:
            keys[key] = value
    if Fraction in map(type, keys.values()) and any(
        type(each) is Fraction and is_rounded(each) for each in keys.values()
    ):
        keys["exact"] = False
    return keys


def _written(value: object) -> object:
    if isinstance(value, Decimal):
        return usd(value)
    return fraction(value) if type(value) is Fraction else _keys(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_written)


def canonical(value: object) -> bytes:
    """The compact JSON that is stored and hashed."""
    return _ENCODER.encode(value).encode()


def to_json(value: object) -> Any:
    """The value as plain dicts, lists, strings and numbers."""
    return json.loads(_ENCODER.encode(value))


def as_dict(shape: type[Value], value: object) -> Value:
    """For the public API, whose shapes are in `voirdire.types`."""
    shaped: Value = to_json(value)
    return shaped


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def from_json(kind: type[Value], stored: object) -> Value:
    """Raises `ValueError` if what was stored does not have that shape."""
    value: Value = _adapter(kind).validate_python(stored)
    return value
