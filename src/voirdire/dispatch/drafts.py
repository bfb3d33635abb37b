"""Edits that a model drafts, for the author to review."""

from pydantic import ValidationError

from voirdire.analysis.replies import Void, body_of, content_of, objects_in
from voirdire.design.files import Files
from voirdire.design.materials import Edit, EditFile, Operator
from voirdire.design.model import Design
from voirdire.dispatch.consult import Consultation
from voirdire.errors import BadInput, VoirdireError, did_you_mean
from voirdire.exact import Json
from voirdire.materials.edits import changed_count, edited, hold_to_catalogue, place_edits
from voirdire.materials.item import Row
from voirdire.materials.review import save
from voirdire.materials.rows import matching, read_rows, sampled
from voirdire.materials.shelf import Shelf
from voirdire.materials.tables import column_name
from voirdire.plan.prompts import strict_object

_KEYS = ("find", "replace", "type", "note")
_DAMAGE = "Each edit must be a real error against the source, yet read naturally and leave the style untouched."
_SHAM = (
    "Each edit must be free variation: the same meaning and register, no archaism, and exactly as many words, "
    "sentences and paragraphs as before."
)


def draft(consultation: Consultation, design: Design, files: Files, name: str) -> Json:
    """Writes those edit files of an arm that do not exist yet."""
    if name not in design.arms:
        raise BadInput(f'There is no arm "{name}". {did_you_mean(name, design.arms)}')
    arm = design.arms[name]
    operator = design.operators.get(arm.operator or "")
    if operator is None or not operator.types:
        raise BadInput(f'The arm "{name}" needs an operator with types, and an edit file to write.')
    if len(consultation.models) > 1:
        raise BadInput(f"Choose the one model that drafts: --with {' or --with '.join(consultation.models)}.")
    chosen = sampled(matching(read_rows(name, Shelf(design, files)), name, design), name, design)
    rows = {row.id: row for row in chosen if not files.path(arm.edits or row.origin["edits"]).exists()}
    if not rows:
        raise BadInput(f'The edit files of "{name}" exist already, and drafts never overwrite one.')

    def passage(row: Row) -> str:
        return row.cells[column_name(arm.text)]

    questions = {
        row.id: (
            f"<source>\n{row.cells.get(column_name(arm.source), '')}\n</source>\n\n<passage>\n"
            f"{passage(row)}\n</passage>"
        )
        for row in rows.values()
    }
    answers = consultation.ask(
        "draft",
        _instructions(operator),
        _schema(operator),
        questions,
        lambda row, raw: _read(raw, passage(rows[row]), operator),
    )
    drafts: dict[str, list[Edit]] = {}
    for call, answer in answers:
        for edit in answer["edits"] if answer else ():
            file = arm.edits or rows[call.item.id].origin["edits"]
            drafts.setdefault(file, []).append(Edit(**edit, item=[call.item.id] if arm.edits else [], review="pending"))
    (model,) = consultation.models.values()
    for file, edits in drafts.items():
        save(files, file, EditFile(author="model", model=model.model, edit=edits))
    failed = {call.item.id: consultation.history.tried(call.id)[-1].reason for call, answer in answers if not answer}
    return {"files": {file: len(edits) for file, edits in drafts.items()}, "failed": failed}


def _sites(operator: Operator) -> int:
    doses = (max(dose) if isinstance(dose, list) else dose for dose in operator.doses.values())
    return operator.sites or max([len(operator.types) * max(1, operator.min_per_type), *doses])


def _instructions(operator: Operator) -> str:
    each = f", at least {operator.min_per_type} of each" if operator.min_per_type else ""
    return (
        f"You prepare a test of judges. Write exactly {_sites(operator)} small edits to the passage, "
        "in its own language, "
        f"of these types{each}: {', '.join(operator.types)}. {_SHAM if operator.neutral else _DAMAGE} "
        "Each `find` is copied exactly from the passage and occurs there only once. Edits do not overlap. "
        'Reply with one JSON object: {"edits": [{"find": ..., "replace": ..., "type": ..., "note": <why>}, ...]}'
    )


def _schema(operator: Operator) -> Json:
    edit = {key: {"type": "string"} for key in _KEYS} | {"type": {"type": "string", "enum": operator.types}}
    return strict_object({"edits": {"type": "array", "items": strict_object(edit)}})


def _read(raw: bytes, passage: str, operator: Operator) -> Json:
    """A draft is held to all that any edit file is held to."""
    try:
        (answer,) = (each for each in objects_in(content_of(body_of(raw))) if "edits" in each)
        edits = [Edit(**{key: each[key] for key in _KEYS if key in each}) for each in answer["edits"]]
        sites = place_edits(passage, list(enumerate(edits, 1)), operator, "the draft", normalised=False)
        hold_to_catalogue(sites, operator.model_copy(update={"sites": _sites(operator)}), "the draft")
    except VoirdireError as fault:
        raise Void(str(fault).splitlines()[0][:200]) from None
    except (ValueError, TypeError, ValidationError):
        raise Void("no list of edits") from None
    if operator.neutral and (changed := changed_count(passage, edited(passage, sites))):
        raise Void(changed)
    return {"edits": [edit.model_dump(include=set(_KEYS)) for edit in edits]}
