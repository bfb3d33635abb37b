"""`init` and `demo`."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput, did_you_mean
from voirdire.experiment.experiment import Experiment
from voirdire.record.history import History
from voirdire.record.registration import latest
from voirdire.record.store import RECORD_FILE, Record
from voirdire.serial import as_dict, to_json
from voirdire.start.folder import create
from voirdire.start.request import TableRequest, read_kind, read_margin, read_roles, read_rows, read_scale
from voirdire.types import InitDict, ResultsDict

_EXAMPLES = Path(__file__).parent.parent / "examples"
# Each example is these folders, laid one over the other.
_LAYERS = {
    "tier-d": ["tier-d"],
    "tier-d-repaired": ["tier-d", "tier-d-repaired"],
    "disclosure": ["disclosure"],
    "demo": ["demo"],
}


def init(
    folder: str | Path,
    *,
    example: str | None = None,
    table: str | Path | None = None,
    like: str | Path | None = None,
    jurors: Sequence[str] = (),
    budget: str | Decimal | None = None,
    source: str = "source",
    candidates: Sequence[str] = (),
    group: str | None = None,
    encoding: str = "utf-8",
    margin: str | Decimal | None = None,
    ask: str | None = None,
    question: str | None = None,
    prompt: str | Path | None = None,
    pattern: str | None = None,
    single: bool = False,
    scale: str | None = None,
    pass_at: int | None = None,
    columns: Sequence[str] = (),
    rows: int | str | None = None,
    to_label: int | None = None,
    labels: Mapping[str, str] | None = None,
    random_labels: bool = False,
) -> InitDict:
    """Starts an experiment from an example, a table, or an earlier one. With none of these, from the smallest design.

    The arguments from `jurors` on go with `table`.
    """
    folder = Path(folder)
    if sum(map(bool, (example, table, like))) > 1:
        raise BadInput("Give only one of --example, --from and --like.")
    if not table and (jurors or budget or candidates or group or margin):
        raise BadInput("--juror, --budget, --candidate, --group and --margin go with --from TABLE.")
    if not table and any((ask, question, prompt, single, scale, pass_at, columns, rows, to_label, random_labels)):
        raise BadInput("The options that choose a question, and say how to ask it, go with --from TABLE.")
    if (pattern or labels) and not prompt:
        raise BadInput("--pattern and --label go with --prompt FILE.")
    if pass_at is not None and not scale:
        raise BadInput("--pass-at goes with --scale.")
    summary = None
    if table:
        from voirdire.start.from_table import design_for

        roles = read_roles(columns, ("source", "text", "expected", "group"))
        request = TableRequest(
            folder=folder,
            table=Path(table),
            jurors=jurors,
            budget=budget,
            source=roles.get("source", [source])[-1],
            candidates=[*candidates, *roles.get("text", [])],
            label_columns=roles.get("expected", []),
            group=roles["group"][-1] if "group" in roles else group,
            encoding=encoding,
            margin=read_margin(margin),
            kind=read_kind(ask),
            question=question,
            prompt=Path(prompt) if prompt else None,
            pattern=pattern,
            single=single or bool(scale),
            scale=read_scale(scale),
            pass_at=pass_at,
            rows=read_rows(rows),
            to_label=to_label,
            labels=labels or {},
            random_labels=random_labels,
        )
        try:
            files, summary = design_for(request)
        except BadInput as fault:
            raise BadInput(str(fault).replace(f"{DESIGN_FILE}: people:", f"{table}:")) from None
    elif like:
        files = _successor(Path(like))
    elif example and example not in _LAYERS:
        raise BadInput(f'There is no example "{example}". {did_you_mean(example, _LAYERS)}')
    else:
        files = _example(_LAYERS[example] if example else ["smallest"])
    create(folder, files)
    made = {"folder": str(folder), "files": list(files), "notes": []}
    return as_dict(InitDict, made | to_json(summary) if summary else made)


def _example(layers: list[str]) -> dict[str, bytes]:
    roots = [_EXAMPLES / layer for layer in layers]
    return {
        p.relative_to(root).as_posix(): p.read_bytes() for root in roots for p in sorted(root.rglob("*")) if p.is_file()
    }


def _successor(old: Path) -> dict[str, bytes]:
    """The frozen files of an experiment, with its signature as the parent."""
    with Record(old) as record:
        version = latest(History(record))
        files = {name: record.blob(digest) for name, digest in version.files.items()}
    if version.plan.design.is_imported:
        raise BadInput(f"{old} holds imported judgments, so it has no design to start from.")
    # A shared file becomes the new experiment's own, as it was when it was frozen.
    moved = {name: f"shared/{at}-{Path(name).name}" for at, name in enumerate(files) if _is_outside(name)}
    stored = Files(old)
    stored.read = dict(files)
    for name in (DESIGN_FILE, *version.plan.design.include):
        document = tomlkit.parse(text := stored.text(name))
        document.pop("parent", None)
        _rename(document, moved)
        if (edited := document.as_string()) != text or name == DESIGN_FILE:
            files[name] = edited.encode()
    # Below the opening comments, since an editor looks for its schema there.
    parent = rf'\g<0>parent = "{version.signature}"\n'
    files[DESIGN_FILE] = re.sub(r"\A(?:#.*\n)*", parent, files[DESIGN_FILE].decode()).encode()
    return {moved.get(name, name.replace("\\", "/")): data for name, data in files.items()}


def _is_outside(name: str) -> bool:
    return Path(name).is_absolute() or ".." in Path(name.replace("\\", "/")).parts


def _rename(holder: object, moved: Mapping[str, str]) -> None:
    """Puts each file's new name in place of its old one, anywhere in a TOML document."""
    if not isinstance(holder, dict | list):
        return
    for place, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if isinstance(value, str) and value in moved:
            holder[place] = moved[value]
        else:
            _rename(value, moved)


def demo(folder: str | Path = "voirdire-demo", **display: Any) -> ResultsDict:
    """A whole real experiment on local models. `display` is passed to `Experiment`. Running it again resumes it."""
    if not (Path(folder) / RECORD_FILE).exists():
        init(folder, example="demo")
    elif (Path(folder) / DESIGN_FILE).read_bytes() != (_EXAMPLES / "demo" / DESIGN_FILE).read_bytes():
        raise BadInput(f"{folder} holds another experiment. Name a new folder for the demo.")
    experiment = Experiment(folder, **display)
    experiment.freeze()
    return experiment.run()
