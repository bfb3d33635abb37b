"""What all tables of a design share."""

from decimal import Decimal
from typing import Annotated, Any

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

REQUIRED: Any = ...


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True, defer_build=True)


def key(default: Any, description: str, **limits: Any) -> Any:
    if isinstance(default, type):
        return Field(default_factory=default, description=description, **limits)
    return Field(default, description=description, **limits)


def added_key(default: Any, description: str, **limits: Any) -> Any:
    """A key that format 1 lacked. At its default it is neither stored nor hashed, so old designs keep their hashes."""
    return key(default, description, exclude_if=lambda value: value == default, **limits)


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def one_or_more(kind: Any) -> BeforeValidator:
    """Lets a list of one be written without its brackets."""
    return BeforeValidator(_listed, json_schema_input_type=list[kind] | kind)


def _as_names(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(each) if type(each) is int else each for each in values]


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return pattern


Names = Annotated[list[str], BeforeValidator(_as_names, json_schema_input_type=list[str | int] | str | int)]
"""One name or a list of them."""
Where = dict[str, Names]
"""Factors or fields, each with the values that it may have."""
Pattern = Annotated[str, AfterValidator(_compiles)]
Chance = Annotated[Decimal, Field(ge=0, le=1, decimal_places=9)]
Money = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=10)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Positive = Annotated[int, Field(ge=1, le=10**9)]
