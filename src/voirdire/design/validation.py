"""From TOML to a model, with errors that name the file, the key and the mend."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import Json

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]


def validate(model: type[Model], data: Json, parts: dict[str, Json]) -> Model:
    """The data as a model. `parts` holds the files that the data came from."""
    try:
        return model.model_validate(_plain_options(data))
    except ValidationError as failure:
        errors = failure.errors()
    faults: dict[tuple[str | int, ...], str] = {}
    for error in errors:
        place, owner = _walk(model, error["loc"], data)
        # A misspelt key is both unknown and missing, and the first says it all.
        misspelt = any(each["type"] == "extra_forbidden" and each["loc"][:-1] == error["loc"][:-1] for each in errors)
        if error["type"] != "missing" or not misspelt:
            faults.setdefault(tuple(place), _explain(error, owner))
    lines = [f"{file_of(place, parts)}: {dotted(place)}: {fault}" for place, fault in faults.items()]
    raise BadInput("\n".join(lines[:20]))


def _plain_options(value: Any, inside: bool = False) -> Any:
    """A juror's `options` go out as JSON, which has floats where the rest of a design has decimals."""
    if isinstance(value, dict):
        return {name: _plain_options(each, inside or name == "options") for name, each in value.items()}
    if isinstance(value, list):
        return [_plain_options(each, inside) for each in value]
    return float(value) if inside and isinstance(value, Decimal) else value


def tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The tables that a key's type admits."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from tables_in(argument)


def _walk(model: type[BaseModel], location: Place, data: Any) -> tuple[Place, type[BaseModel]]:
    """The key that an error is about, without pydantic's names for union members, and the table that holds it."""
    place: list[str | int] = []
    candidates, owner = [model], model
    for step, part in enumerate(location):
        tagged = [each for each in candidates if part in _tags(each)]
        if tagged and candidates[1:] and isinstance(data, dict) and part in (data.get("test"), data.get("provider")):
            candidates = tagged
            continue
        present = part in data if isinstance(data, dict) else isinstance(data, list) and isinstance(part, int)
        if not present and not (isinstance(data, dict) and step == len(location) - 1):
            break
        place.append(part)
        data = data[part] if present else None
        owner = candidates[0] if candidates else owner
        if len(candidates) == 1 and part in owner.model_fields and step < len(location) - 1:
            candidates = list(tables_in(owner.model_fields[str(part)].annotation)) or candidates
    return place, owner


def _tags(model: type[BaseModel]) -> tuple[str, ...]:
    field = model.model_fields.get("test") or model.model_fields.get("provider")
    return get_args(field.annotation) if field else ()


def _explain(error: ErrorDetails, owner: type[BaseModel]) -> str:
    context = error.get("ctx", {})
    choices = [each.strip("'") for each in str(context.get("expected_tags", "")).split(", ")]
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key. {did_you_mean(str(error['loc'][-1]), owner.model_fields)}"
        case "missing":
            return "this key is required."
        case "union_tag_invalid" if context["tag"] in ("ollama", "vllm", "llama.cpp", "lmstudio"):
            return 'for such a server, set provider = "openai-compatible" and its base_url.'
        case "union_tag_invalid":
            return f'"{context["tag"]}" is no {context["discriminator"]}. {did_you_mean(context["tag"], choices)}'
        case "union_tag_not_found":
            return f"the key {context['discriminator']} is required."
        case "value_error":
            return f"{context['error']}."
        case "model_type" | "model_attributes_type" | "dict_type":
            return "this should be a table of keys."
    given = error["input"]
    shown = (
        f', not "{given}"' if isinstance(given, str) else f", not {given}" if isinstance(given, int | Decimal) else ""
    )
    return f"{error['msg'].replace('Input should', 'this should')}{shown}."


def dotted(place: Place) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".") or "top"


def file_of(place: Place, parts: dict[str, Json]) -> str:
    """The file that holds most of the path to a key."""

    def depth(data: Any) -> int:
        for reached, part in enumerate(place):
            if not isinstance(data, dict) or part not in data:
                return reached
            data = data[part]
        return len(place)

    return max(parts, key=lambda name: depth(parts[name]))
