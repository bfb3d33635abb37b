"""`init` and `demo`."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.errors import BadInput, did_you_mean
from voirdire.experiment.experiment import Experiment
from voirdire.record.store import RECORD_FILE
from voirdire.serial import as_dict, to_json
from voirdire.start.folder import create
from voirdire.start.request import (
    TableRequest,
    read_budget,
    read_kind,
    read_margin,
    read_roles,
    read_row_count,
    read_scale,
)
from voirdire.start.successor import rerun, successor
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
    table: str | Path | Sequence[str | Path] | None = None,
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

    The arguments from `jurors` on go with `table`. With `like` and `table`, the earlier answers are reused.
    """
    folder = Path(folder)
    tables = [Path(each) for each in ([table] if isinstance(table, str | Path) else table or ())]
    if example and (table or like):
        raise BadInput("--example goes with neither --from nor --like.")
    choices = (jurors, candidates, group, margin, ask, question, prompt, single, scale, columns, rows, to_label)
    if like and (any(choices) or random_labels or source != "source" or (encoding != "utf-8" and not table)):
        raise BadInput(
            "--like keeps the whole design, so only --from, --encoding and --budget go with it. For more, edit "
            "design.toml."
        )
    if not table and (jurors or budget or candidates or group or margin):
        raise BadInput("--juror, --budget, --candidate, --group and --margin go with --from TABLE.")
    if not table and any((ask, question, prompt, single, scale, pass_at, columns, rows, to_label, random_labels)):
        raise BadInput("The options that choose a question, and say how to ask it, go with --from TABLE.")
    if (pattern or labels) and not prompt:
        raise BadInput("--pattern and --label go with --prompt FILE.")
    if pass_at is not None and not scale:
        raise BadInput("--pass-at goes with --scale.")
    summary: object = None
    if like and table:
        files, summary = rerun(Path(like), folder, tables, encoding, read_budget(budget))
    elif table:
        from voirdire.start.from_table import design_for

        roles = read_roles(columns, ("id", "source", "text", "system", "cluster", "expected", "group", "rival"))
        request = TableRequest(
            folder=folder,
            tables=tables,
            jurors=jurors,
            budget=read_budget(budget),
            source=roles.get("source", [None if source == "source" else source])[-1],
            candidates=candidates,
            texts=[*roles.get("text", []), *roles.get("rival", [])],
            roles={role: roles[role][-1] for role in ("id", "cluster", "system") if role in roles},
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
            rows=read_row_count(rows),
            to_label=to_label,
            labels=labels or {},
            random_labels=random_labels,
        )
        try:
            files, summary = design_for(request)
        except BadInput as fault:
            raise BadInput(str(fault).replace(f"{DESIGN_FILE}: people:", f"{request.table}:")) from None
    elif like:
        files = successor(Path(like))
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


def _is_a_demo(folder: Path) -> bool:
    """An earlier release's demo has other jurors, and the same passages."""
    if not all((folder / name).is_file() for name in ("passages.csv", DESIGN_FILE)):
        return False
    is_local = all(juror.provider == "local" for juror in load_design(Files(folder)).jurors.values())
    return is_local and (folder / "passages.csv").read_bytes() == (_EXAMPLES / "demo" / "passages.csv").read_bytes()


def demo(folder: str | Path = "voirdire-demo", **display: Any) -> ResultsDict:
    """A whole real experiment on a local model. `display` is passed to `Experiment`. Running it again resumes it."""
    if not (Path(folder) / RECORD_FILE).exists():
        init(folder, example="demo")
    elif not _is_a_demo(Path(folder)):
        raise BadInput(f"{folder} holds another experiment. Name a new folder for the demo.")
    experiment = Experiment(folder, **display)
    experiment.freeze()
    return experiment.run()
