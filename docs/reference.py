"""Writes the references for designs, commands and Python from the code: `python docs/reference.py`."""

import inspect
import json
import textwrap
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, is_typeddict

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import voirdire
from voirdire.cli import app
from voirdire.design import behaviour, findings, jurors, materials, model, task
from voirdire.types import ResultsDict

_NOTE = "<!-- Written by docs/reference.py from the code. Change it there. -->"
# Each table, the keys that an earlier table has explained already, and its heading.
_TABLES: list[tuple[type[BaseModel], type[BaseModel] | None, str]] = [
    (model.Design, None, "Top level"),
    (task.Task, None, "`[task]`"),
    (task.Condition, None, "`[conditions.NAME]`"),
    (jurors.ChatJuror, None, "`[jurors.NAME]`: chat models"),
    (jurors.Price, None, "A juror's `price`"),
    (task.OwnPrompt, None, "A juror's `prompt`"),
    (jurors.LocalJuror, jurors.BaseJuror, "`[jurors.NAME]`: local models"),
    (jurors.ColumnJuror, jurors.BaseJuror, "`[jurors.NAME]`: a column of the table"),
    (jurors.PersonJuror, None, "`[jurors.NAME]`: people"),
    (jurors.OtherJuror, jurors.BaseJuror, "`[jurors.NAME]`: functions and imports"),
    (jurors.SimulatedJuror, behaviour.Behaviour, "`[jurors.NAME]`: simulated, with the keys of a jury"),
    (behaviour.Behaviour, None, "`[juries.NAME]`: simulated juries for `check` and `rehearse`"),
    (behaviour.Pull, None, "A jury's `pulls`"),
    (task.People, None, "`[people]`"),
    (materials.Text, None, "`[texts.NAME]`"),
    (materials.Repair, None, "A text's `repairs`"),
    (materials.Passage, None, "`[passages.NAME]`"),
    (materials.Segments, None, "`[segments.NAME]`"),
    (materials.Operator, None, "`[operators.NAME]`"),
    (materials.OverlapGate, None, "`[overlaps.NAME]`"),
    (materials.LandmarkAudit, None, "`[landmark_audits.NAME]`"),
    (materials.Fact, None, "An audit's `facts.NAME`"),
    (materials.Adjudication, None, "A fact's `adjudications.TRANSLATION`"),
    (materials.Arm, None, "`[arms.NAME]`"),
    (materials.ListedItem, None, "An arm's `items`"),
    (materials.Sample, None, "An arm's `sample`"),
    (model.Stage, None, "`[stages.NAME]`"),
    (model.Probe, None, "`[probe]`"),
    (model.Repeats, None, "`[repeats]`"),
    (model.Addendum, None, "`[addenda.NAME]`"),
    (findings.BaseFinding, None, "`[findings.NAME]`"),
    *(
        (
            kind,
            findings.BaseFinding,
            "Findings: " + " and ".join(f"`{t}`" for t in get_args(kind.model_fields["test"].annotation)),
        )
        for kind in get_args(get_args(findings.Finding)[0])
    ),
    (findings.Claim, None, "`[claims.NAME]`"),
    (findings.Gate, None, "`[gates.NAME]`"),
    (findings.Reading, None, "`[readings.NAME]`"),
    (findings.Prediction, None, "`[predictions.NAME]`"),
    (findings.Sensitivity, None, "`[sensitivity.NAME]`"),
    (findings.Card, None, "`[card]`"),
    (model.Disposition, None, "`[dispositions.ID]`"),
    (model.Audit, None, "`[audit]`"),
    (model.Budget, None, "`[budget]`"),
    (model.Dispatch, None, "`[dispatch]`"),
    (materials.EditFile, None, "An edit file"),
    (materials.Edit, None, "An edit file's `[[edit]]`"),
    (model.Workspace, None, "The workspace file"),
]
_EVERYDAY: dict[type[BaseModel], str] = {
    model.Design: "format title limitations seed",
    task.Task: "kind question instructions scale pass_at allow_none",
    task.Condition: "preamble",
    jurors.ChatJuror: "provider model base_url api_key_env max_tokens price temperature options prompt",
    jurors.Price: "input output batch",
    task.OwnPrompt: "system user pattern labels json_key",
    jurors.LocalJuror: "provider model metric",
    jurors.ColumnJuror: "provider column metric pass_at",
    jurors.PersonJuror: "provider conditions one_order",
    task.People: "columns scores lower_is_better jurors sample overlap random",
    materials.Text: "file columns encoding sheet",
    materials.Operator: "mechanical",
    materials.Arm: "pairs source text rival candidates operator where sample blank",
    materials.Sample: "size",
    model.Stage: "arms",
    findings.BaseFinding: "about arm where by",
    findings.Claim: "all none text",
    findings.Gate: "requires otherwise text",
    model.Disposition: "decision reason",
    model.Budget: "ceiling",
    model.Dispatch: "concurrency timeout",
}
_EVERYDAY_FINDINGS = {
    "sign-flip": "alpha direction minus looks",
    "not-worse": "margin order",
    "ranking": "winner looks",
    "rate": "of min max alpha",
    "agreement": "alpha",
    "corrected": "min max",
}
_MORE = """# Design reference: the other keys

The keys that [the everyday reference](design.md) leaves out: those for books, edit files, rules that were
registered elsewhere, simulated juries and workspaces. Many serve only the two reference designs,
[Tier D](tier-d.md) and [disclosure](disclosure.md).
"""
_DESIGN = """# Design reference

The everyday keys of `design.toml`. [The other keys](design-more.md) have a page of their own, and the
[glossary](glossary.md) has the words.

An unknown key is an error. A key that takes several names also takes one without brackets.

`where` and `minus` pick calls by their factors, as in `{ condition = "told", juror = ["a", "b"] }`. The factors are
`arm`, `item`, `row`, `cluster`, `text`, `rival`, `candidate`, `condition`, `juror`, `order`, `stage` and every other
column of the table.

For completion in an editor, save the output of `voirdire schema` as `design.schema.json`, and start the design with
the comment `#:schema ./design.schema.json`.
"""
_COMMANDS = """# Command reference

`DIR` is an experiment's folder, and defaults to `.` where it stands in brackets. With `--json`, any command prints one
JSON object on standard output and nothing else. Progress and messages go to standard error.

| Exit status | Meaning |
|---|---|
| 0 | Done. A null result, or a stop at a registered gate, is a result. |
| 1 | A check or a verification failed, the design is not the frozen one, the run is void, or a service overbilled. |
| 2 | Bad usage or bad input. The message names the file, the place and the mend. |
| 3 | Not finished, and safe to run again: deferred, interrupted, locked, or waiting for a service or for answers. |
"""


def _choices(annotation: Any) -> Iterator[Any]:
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _choices(argument)


def _key(name: str, field: FieldInfo) -> str:
    shown = "" if field.default in (None, "", [], {}) or field.default_factory else field.default
    default = (
        "required"
        if field.is_required()
        else shown
        if shown == ""
        else f"`{shown}`"
        if isinstance(shown, Decimal)
        else f"`{json.dumps(shown)}`"
    )
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    return f"| `{name}` | {default} | {field.description}{f' Values: {choices}.' if choices else ''} |"


def _everyday_keys(table: type[BaseModel]) -> list[str]:
    tests = get_args(table.model_fields["test"].annotation) if "test" in table.model_fields else ()
    return " ".join([_EVERYDAY.get(table, ""), *(_EVERYDAY_FINDINGS.get(test, "") for test in tests)]).split()


def design_reference(everyday: bool) -> str:
    parts = [_NOTE, (_DESIGN if everyday else _MORE).strip()]
    for table, explained, heading in _TABLES:
        fields, usual = table.model_fields, _everyday_keys(table)
        known = {"test", *usual, *(explained.model_fields if explained else ())}
        names = usual if everyday else [name for name in fields if fields[name].description and name not in known]
        if rows := [_key(name, fields[name]) for name in names]:
            about = [inspect.cleandoc(table.__doc__ or "")] if everyday or not usual else []
            parts += [f"## {heading}", *about, "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


def _signature(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    shown = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    shown = [each.replace(default=...) if inspect.isroutine(each.default) else each for each in shown]
    written = name + str(signature.replace(parameters=shown, return_annotation=signature.empty))
    return textwrap.fill(written.replace("Ellipsis", "..."), 110, subsequent_indent="    ", break_on_hyphens=False)


def _entry(name: str, function: Any) -> str:
    returned, said = inspect.signature(function).return_annotation, inspect.getdoc(function) or ""
    if returned is ResultsDict:
        said += "\n\nReturns the whole of [`results.json`](formats.md#resultsjson)."
    elif is_typeddict(returned):
        keys = ", ".join(f"`{key}`" for key in returned.__annotations__)
        said += f"\n\nReturns `{returned.__name__}`: {keys}. {inspect.getdoc(returned)}"
    return f"### `{name}`\n\n```text\n{_signature(name, function)}\n```\n\n{said}"


def python_reference() -> str:
    """The page's own opening is kept."""
    parts = [Path(__file__).with_name("python.md").read_text("utf-8").partition(_NOTE)[0] + _NOTE, "## Functions"]
    public = {name: getattr(voirdire, name) for name in voirdire.__all__}
    parts += [_entry(name, each) for name, each in public.items() if inspect.isfunction(each)]
    for kind in (voirdire.Experiment, voirdire.Workspace):
        parts += [f"## `{kind.__name__}`", f"```text\n{_signature(kind.__name__, kind.__init__)}\n```"]
        parts += [inspect.getdoc(kind.__init__)] if kind is voirdire.Experiment else []
        parts += [_entry(name, each) for name, each in vars(kind).items() if not name.startswith("_")]
    return "\n\n".join(parts) + "\n"


def _commands(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in sorted(group.commands.items()):
        yield from (
            _commands(command, f"{prefix} {name}") if hasattr(command, "commands") else [(f"{prefix} {name}", command)]
        )


def command_reference() -> str:
    parts = [_NOTE, _COMMANDS.strip()]
    for name, command in _commands(typer.main.get_command(app), "voirdire"):
        usage, rows = [name], []
        for each in command.params:
            if each.param_type_name == "argument":
                label = each.metavar or each.name.upper()
                usage.append(label if each.required else f"[{label}]")
            else:
                label = each.opts[0] + ("" if each.is_flag else f" {each.metavar or 'VALUE'}")
            default = "required" if each.required else f"`{each.default}`" if each.default else ""
            rows += [f"| `{label}` | {default} | {each.help} |"] if each.name != "as_json" else []
        table = ["\n".join(["| Argument | Default | Meaning |", "|---|---|---|", *rows])] if rows else []
        parts += [f"## `{' '.join(usage)}`", command.help, *table]
    return "\n\n".join(parts) + "\n"


PAGES = {
    "design.md": lambda: design_reference(everyday=True),
    "design-more.md": lambda: design_reference(everyday=False),
    "commands.md": command_reference,
    "python.md": python_reference,
}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), "utf-8")
