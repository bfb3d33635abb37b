"""From files to a checked design, with errors that name the file, the key and the mend."""

import os
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from voirdire.design.files import Files
from voirdire.design.jurors import Juror
from voirdire.design.model import Design, Workspace
from voirdire.design.names import dangling_names
from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import DOCUMENT_FORMAT, Json

DESIGN_FILE = "design.toml"
WORKSPACE_FILE = "voirdire.toml"

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]


def load_design(files: Files, kept: Mapping[str, Juror] | None = None) -> Design:
    """`kept` holds jurors that stand in place of the roster's."""
    if DESIGN_FILE not in files.read and not files.path(DESIGN_FILE).is_file():
        raise BadInput(f"{files.folder} has no {DESIGN_FILE}. Name an experiment's folder, or run `voirdire init`.")
    own = files.toml(DESIGN_FILE)
    if isinstance(version := own.get("format"), int) and version > DOCUMENT_FORMAT:
        raise BadInput(f"{DESIGN_FILE} has format {version}, which this version cannot read. Upgrade voirdire.")
    parts = {DESIGN_FILE: own} | {name: files.toml(name) for name in _strings(own.get("include"))}
    merged: Json = {}
    for name, part in parts.items():
        merged = _merge(merged, part, name)
    if jury := _strings(merged.get("jury")):
        merged = _merge({"jurors": _from_roster(jury, files.folder, kept or {})}, merged, DESIGN_FILE)
    design = validate(Design, merged, parts)
    if faults := [f"{_file_of(place, parts)}: {_dotted(place)}: {fault}" for place, fault in dangling_names(design)]:
        raise BadInput("\n".join(faults))
    return design


def find_workspaces(folder: Path) -> list[Path]:
    """Each folder, this one or above, that has a workspace file. The nearest comes first."""
    # The shell remembers the way that it came, through any link.
    shell = Path(os.environ.get("PWD", ""))
    here = shell if shell.is_absolute() and shell.resolve() == Path.cwd() else Path.cwd()
    for root in _workspaces_above(Path(os.path.normpath(here / folder))):
        if not folder.resolve().is_relative_to(root):
            raise BadInput(f"{folder} links out of the workspace {root}, and would escape its daily cap. Move it in.")
    return _workspaces_above(folder.resolve())


def _workspaces_above(path: Path) -> list[Path]:
    return [each.resolve() for each in (path, *path.parents) if (each / WORKSPACE_FILE).is_file()]


def read_workspace_file(root: Path) -> Workspace:
    data = Files(root).toml(WORKSPACE_FILE)
    return validate(Workspace, data, {str(root / WORKSPACE_FILE): data})


def load_workspace(folder: Path) -> Workspace:
    """The nearest one, with the lowest daily cap of all that the folder is in."""
    if not (workspaces := list(map(read_workspace_file, find_workspaces(folder)))):
        return Workspace()
    caps = [each.daily_cap for each in workspaces if each.daily_cap is not None]
    return workspaces[0].model_copy(update={"daily_cap": min(caps, default=None)})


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
    lines = [f"{_file_of(place, parts)}: {_dotted(place)}: {fault}" for place, fault in faults.items()]
    raise BadInput("\n".join(lines[:20]))


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _plain_options(value: Any, inside: bool = False) -> Any:
    """A juror's `options` go out as JSON, which has floats where the rest of a design has decimals."""
    if isinstance(value, dict):
        return {name: _plain_options(each, inside or name == "options") for name, each in value.items()}
    if isinstance(value, list):
        return [_plain_options(each, inside) for each in value]
    return float(value) if inside and isinstance(value, Decimal) else value


def _merge(base: Json, added: Json, file: str, place: Place = ()) -> Json:
    merged = dict(base)
    for name, value in added.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merge(merged[name], value, file, [*place, name])
        elif name in merged:
            raise BadInput(f"{file}: {_dotted([*place, name])}: another file sets this too. Keep one of the two.")
        else:
            merged[name] = value
    return merged


def _from_roster(jury: list[str], folder: Path, kept: Mapping[str, Juror]) -> Json:
    if not find_workspaces(folder):
        raise BadInput(f"{DESIGN_FILE}: jury: there is no {WORKSPACE_FILE} with a roster here or in a folder above.")
    roster = {**load_workspace(folder).jurors, **kept}
    for name in jury:
        if name not in roster:
            raise BadInput(f'{DESIGN_FILE}: jury: the roster has no "{name}". {did_you_mean(name, roster)}')
    return {name: roster[name].model_dump(exclude_unset=True) for name in jury}


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The tables that a key's type admits."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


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
            candidates = list(models_in(owner.model_fields[str(part)].annotation)) or candidates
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


def _dotted(place: Place) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".") or "top"


def _file_of(place: Place, parts: dict[str, Json]) -> str:
    """The file that holds most of the path to a key."""

    def depth(data: Any) -> int:
        for reached, part in enumerate(place):
            if not isinstance(data, dict) or part not in data:
                return reached
            data = data[part]
        return len(place)

    return max(parts, key=lambda name: depth(parts[name]))
