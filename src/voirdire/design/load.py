"""From a design's files, and its roster, to a checked design."""

from collections.abc import Mapping
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.jurors import Juror
from voirdire.design.model import Design
from voirdire.design.names import dangling_names
from voirdire.design.validation import Place, dotted, file_of, validate
from voirdire.design.workspace import WORKSPACE_FILE, find_workspaces, load_workspace
from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import DOCUMENT_FORMAT, Json

DESIGN_FILE = "design.toml"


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
    if faults := [f"{file_of(place, parts)}: {dotted(place)}: {fault}" for place, fault in dangling_names(design)]:
        raise BadInput("\n".join(faults))
    return design


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def _merge(base: Json, added: Json, file: str, place: Place = ()) -> Json:
    merged = dict(base)
    for name, value in added.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merge(merged[name], value, file, [*place, name])
        elif name in merged:
            raise BadInput(f"{file}: {dotted([*place, name])}: another file sets this too. Keep one of the two.")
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
