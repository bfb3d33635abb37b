"""Edits that a model drafts, for the author to review."""

from dataclasses import dataclass

from pydantic import ValidationError

from voirdire.design.files import Files
from voirdire.design.materials import Edit, EditFile, Operator
from voirdire.design.model import Design
from voirdire.dispatch.consult import Consultation
from voirdire.errors import BadInput, VoirdireError, did_you_mean
from voirdire.exact import Json
from voirdire.materials.edits import changed_count, edited, hold_to_catalogue, place_edits
from voirdire.materials.item import Row
from voirdire.materials.review import save
from voirdire.materials.rows import rows_of_arm, sampled
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources
from voirdire.materials.where import matching
from voirdire.tasks.replies import Void, objects_in, strict_object
from voirdire.untrusted import printable

_KEYS = ("find", "replace", "type", "note")
_DAMAGE = "Each edit must be a real error against the source, yet read naturally and leave the style untouched."
_SHAM = (
    "Each edit must be free variation: the same meaning and register, no archaism, and exactly as many words, "
    "sentences and paragraphs as before."
)


@dataclass(frozen=True)
class Drafted:
    """The number of edits in each file that was written, and why each row that has none failed."""

    files: dict[str, int]
    failed: dict[str, str | None]


def draft(consultation: Consultation, design: Design, files: Files, name: str) -> Drafted:
    """Writes those edit files of an arm that do not exist yet."""
    if name not in design.arms:
        raise BadInput(f'There is no arm "{name}". {did_you_mean(name, design.arms)}')
    arm = design.arms[name]
    operator = design.operators.get(arm.operator or "")
    if operator is None or not operator.types:
        raise BadInput(f'The arm "{name}" needs an operator with types, and an edit file to write.')
    if len(consultation.models) > 1:
        raise BadInput(f"Choose the one model that drafts: --with {' or --with '.join(consultation.models)}.")
    chosen = sampled(matching(rows_of_arm(name, Sources(design, files)), name, design), name, design)
    file_of = {row.id: arm.edits or row.origin.edits or "" for row in chosen}
    rows = {row.id: row for row in chosen if not files.path(file_of[row.id]).exists()}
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
        lambda row, text: _read(text, passage(rows[row]), operator),
    )
    drafts: dict[str, list[Edit]] = {}
    for query, edits in answers:
        pending = {"item": [query.name] if arm.edits else [], "review": "pending"}
        for edit in edits or ():
            drafts.setdefault(file_of[query.name], []).append(edit.model_copy(update=pending))
    (model,) = consultation.models.values()
    for file, edits in drafts.items():
        save(files, file, EditFile(author="model", model=model.model, edit=edits))
    failed = {query.name: consultation.history.tried(query.id)[-1].reason for query, edits in answers if edits is None}
    return Drafted({file: len(edits) for file, edits in drafts.items()}, failed)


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


def _read(text: str, passage: str, operator: Operator) -> list[Edit]:
    """A draft is held to all that any edit file is held to."""
    try:
        (answer,) = (each for each in objects_in(text) if "edits" in each)
        edits = [
            Edit.model_validate({key: printable(each[key]) for key in _KEYS if key in each}) for each in answer["edits"]
        ]
        sites = place_edits(passage, list(enumerate(edits, 1)), operator, "the draft", normalised=False)
        hold_to_catalogue(sites, operator.model_copy(update={"sites": _sites(operator)}), "the draft")
    except VoirdireError as fault:
        raise Void(str(fault).splitlines()[0][:200]) from None
    except (ValueError, TypeError, ValidationError):
        raise Void("no list of edits") from None
    if operator.neutral and (changed := changed_count(passage, edited(passage, sites))):
        raise Void(changed)
    return edits
