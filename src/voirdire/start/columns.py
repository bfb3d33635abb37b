"""What the columns of a user's table are for, as far as their names and cells tell."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from shlex import quote
from statistics import median

from voirdire.errors import BadInput
from voirdire.materials.cells import TIES
from voirdire.materials.measure import word_count
from voirdire.materials.reshape import slot_of
from voirdire.materials.sheet import Sheet, column_name

_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "context", "reason", "explanation"}
_SOURCES = {"source", "src", "original"}
_QUESTIONS = ("question", "prompt", "input", "query", "instruction")
_ANSWERS = {"answer", "response", "output", "completion", "reply", "hypothesis", "hyp", "mt", "translation"}
_SYSTEMS = {"system", "sys", "model", "engine", "vendor", "provider"}
_CHOICES = {"expected", "label", "winner", "preference", "preferred", "choice", "human"}
_BACKGROUND = re.compile(r"reference|context|gold|truth|expected|ideal|rubric|retrieved|^ref$")
_SAMPLE, _MOST_SYSTEMS = 500, 100


def _words(column: str) -> list[str]:
    return re.split(r"[_.-]", column)


def _cells(sheet: Sheet, column: str) -> list[str]:
    return [cell for line in sheet.lines[:_SAMPLE] if (cell := line.cells[column].strip())]


def _has_words(sheet: Sheet, column: str) -> bool:
    return median(map(word_count, _cells(sheet, column) or [""])) >= 3


def holds_prose(sheet: Sheet, column: str) -> bool:
    cells = _cells(sheet, column)
    is_json = bool(cells) and all(cell[0] + cell[-1] in ("[]", "{}") for cell in cells)
    return _has_words(sheet, column) and len(set(cells)) > len(cells) / 2 and not is_json


def is_question(column: str) -> bool:
    return column in _QUESTIONS or column.rpartition(".")[2] in _QUESTIONS


def either(doubt: str, readings: Sequence[str]) -> BadInput:
    """Two readings are plausible, so the user chooses."""
    return BadInput(
        "\n".join([f"{doubt} Give the same command again, with one of these:", *(f"  {each}" for each in readings)])
    )


def option(role: str, sheet: Sheet, column: str) -> str:
    return f"--column {quote(f'{role}={sheet.headers[column]}')}"


def likely_source(sheet: Sheet, taken: Collection[str], has_own_prompt: bool) -> str | None:
    """A user's own prompt can show any number of columns, so there the first will do."""
    free = [column for column in sheet.columns if column not in taken]
    asked = [column for word in _QUESTIONS for column in free if is_question(column) and _words(column)[-1] == word]
    if "source" in free:
        # Beside a question, a few values that repeat say where each row came from.
        cells = _cells(sheet, "source")
        if not asked or len(set(cells)) > len(cells) / 2:
            return "source"
    named = [each for each in free if each != "source" and _SOURCES & set(_words(each)) and _has_words(sheet, each)]
    likely = named or asked or [column for word in _QUESTIONS for column in free if _words(column)[-1] == word]
    distinct = list(
        {tuple(_cells(sheet, column)): column for column in reversed(likely) if _cells(sheet, column)}.values()
    )
    distinct.sort(key=likely.index)
    if distinct[1:] and not has_own_prompt:
        doubt = (
            f"{sheet.file}: jurors see one column beside the texts, and several could be it. (A --prompt can show "
            "them all.)"
        )
        raise either(doubt, [option("source", sheet, column) for column in distinct])
    return distinct[0] if distinct else None


def why_not_judged(sheet: Sheet, column: str, one_text: bool) -> str | None:
    """None if it seems to hold texts to judge. Beside `one_text`, a reference is no rival."""
    last = _words(column)[-1]
    if column in ("text", "rival"):
        return None
    if is_question(column):
        return "a question"
    if last in _REMARKS or column in ("id", "cluster", "source", "expected"):
        return "a remark" if last in _REMARKS else "not texts"
    if one_text and _BACKGROUND.search(column):
        return "background"
    return None if holds_prose(sheet, column) or (one_text and last in _ANSWERS) else "not texts"


def answers_among(columns: Sequence[str]) -> list[str]:
    return [column for column in columns if _words(column)[-1] in _ANSWERS or column in ("text", "target")]


def likely_system(sheet: Sheet, source: str | None) -> str | None:
    """The column that names a system, if each row comes once for each."""
    key = source or ("id" if "id" in sheet.columns else None)
    for column in sheet.columns if key else ():
        if _is_named_for_systems(column):
            met = {(cells[key or ""], cells[column]) for _, cells in sheet.lines}
            rows, systems = (len(set(each)) for each in zip(*met, strict=True))
            if 1 < systems <= _MOST_SYSTEMS and len(met) >= 1.5 * rows and not holds_prose(sheet, column):
                return column
    return None


def _is_named_for_systems(column: str) -> bool:
    return bool(_SYSTEMS.intersection(_words(column))) and _words(column)[-1] in (*_SYSTEMS, "name", "id")


def may_name_systems(sheet: Sheet, column: str, names: Collection[str]) -> bool:
    """A column of winners, or one that names the same grader throughout, has systems' names too."""
    counts = Counter(line.cells[column] for line in sheet.lines)
    repeated = {column_name(cell) for cell, count in counts.items() if count > 1}
    if not repeated.issuperset(names) or likely_labels(sheet, column):
        return False
    return len(counts) > 1 or _is_named_for_systems(column)


def as_slots(candidates: Sequence[str]) -> tuple[str, str] | None:
    """Two columns whose names give only a position, in that order."""
    if set(candidates) == {"text", "rival"}:
        return "text", "rival"
    by_slot = {slot_of(column): column for column in candidates}
    return (by_slot[0], by_slot[1]) if len(candidates) == 2 and by_slot.keys() == {0, 1} else None


def likely_choice(sheet: Sheet, pair: Sequence[str]) -> str | None:
    """The column that says which of two texts people preferred."""

    def is_a_choice(cell: str) -> bool:
        return slot_of(cell) is not None or column_name(cell) in (*pair, *TIES) or cell.lower().startswith("tie")

    named = (column for column in sheet.columns if _words(column)[-1] in _CHOICES)
    return next((each for each in named if _cells(sheet, each) and all(map(is_a_choice, _cells(sheet, each)))), None)


def changing_systems(sheet: Sheet) -> list[str]:
    """Columns such as model_a, which show that a slot does not always hold the same system."""
    named = (each for each in sheet.columns if _words(each)[0] in _SYSTEMS and slot_of(each) is not None)
    return [column for column in named if len(set(_cells(sheet, column))) > 1 and not holds_prose(sheet, column)]


def likely_labels(sheet: Sheet, column: str) -> bool:
    return bool({*_CHOICES, "gold", "rating", "rater"}.intersection(_words(column))) and not holds_prose(sheet, column)
