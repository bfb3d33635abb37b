"""What a user's table holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from statistics import median

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.lexicon import lexicon
from voirdire.materials.measure import tokens, word_count
from voirdire.materials.tables import ENCODING_FLAG_MEND, Line, Sheet, column_name, read_table
from voirdire.start.request import TableRequest

_REMARKS = {"note", "notes", "comment", "comments", "remark", "remarks", "context"}
_GROUPS = ("group", "target_language", "target_lang", "language", "lang", "locale")
_QUESTIONS = ("question", "prompt", "input", "query", "instruction")
_ANSWERS = ("answer", "response", "output", "completion", "reply")
_BACKGROUND = re.compile(r"reference|context|gold|truth|expected|ideal|rubric|retrieved")
_MOST_GROUPS = 12
_UNKNOWN_LANGUAGE = "und"


@dataclass(frozen=True)
class Survey:
    lines: list[Line]
    columns: list[str]
    source: str | None
    candidates: list[str]
    group: str | None
    unfit_group: str | None = None
    """A column that is named like a group, and cannot serve as one."""

    def groups(self) -> dict[str, list[Line]]:
        groups: dict[str, list[Line]] = {}
        for line in self.lines:
            groups.setdefault(line.cells[self.group].strip() if self.group else "", []).append(line)
        return groups

    def language(self, lines: Sequence[Line]) -> str:
        """A guess from function words, which the design states so that the user can correct it."""
        words = [token for line in lines[:200] for token in tokens(line.cells[self.candidates[0]])]
        lists = {code: set(listed.split()) for code, listed in lexicon()["function_words"].items()}
        hits, code = max((sum(word in listed for word in words), code) for code, listed in lists.items())
        return str(code) if hits >= 0.15 * len(words) > 0 else _UNKNOWN_LANGUAGE


def clusters(lines: Sequence[Line]) -> int:
    """How many of the lines are independent."""
    return len(cluster_sizes(lines))


def cluster_sizes(lines: Sequence[Line]) -> list[int]:
    return list(Counter(line.cells.get("cluster", "").strip() or line.number for line in lines).values())


def filled(lines: Sequence[Line], columns: Sequence[str], at_least: int) -> list[Line]:
    return [line for line in lines if sum(bool(line.cells[column].strip()) for column in columns) >= at_least]


def _is_remark(column: str) -> bool:
    return column in ("id", "cluster", "expected") or _last_word(column) in _REMARKS


def _last_word(column: str) -> str:
    return column.rpartition("_")[2]


def survey(files: Files, spec: Text, request: TableRequest, in_prompt: Sequence[str]) -> Survey:
    """`in_prompt` has the placeholders of the user's own prompt."""
    group, source = request.group, column_name(request.source)
    named = [*request.candidates, *([group] if group else []), *([source] if source != "source" else [])]
    is_chat = request.single or bool(request.prompt)
    sheet = _sheet(files, spec, named, is_chat)
    lines, labels = sheet.lines, list(map(column_name, request.label_columns))
    chosen = list(dict.fromkeys(map(column_name, request.candidates)))
    if is_chat and source not in sheet.columns:
        asked = (each for word in _QUESTIONS for each in sheet.columns if _last_word(each) == word)
        source = next((each for each in asked if each not in chosen), source)

    def holds_prose(column: str) -> bool:
        cells = [line.cells[column] for line in lines[:500]]
        is_named = column in ("text", "rival") or (request.single and _last_word(column) in _ANSWERS)
        return is_named or (median(map(word_count, cells)) >= 3 and len(set(cells)) > len(cells) / 2)

    if not chosen:
        others = [
            each for each in sheet.columns if each != source and not any(fnmatchcase(each, label) for label in labels)
        ]
        chosen = [each for each in others if not _is_remark(each) and holds_prose(each)]
        if request.single:
            chosen = [each for each in chosen if not _BACKGROUND.search(each)]
            shown = [each for each in chosen if each in in_prompt]
            chosen = [each for each in shown if _last_word(each) in _ANSWERS] or shown or chosen
    if not chosen:
        hint = did_you_mean("text", [each for each in sheet.columns if each != source])
        raise BadInput(f"{spec.file}: no column seems to hold texts to judge. Name each with --candidate. {hint}")
    grouping = column_name(group) if group else next((each for each in _GROUPS if each in sheet.columns), None)
    found = Survey(lines, sheet.columns, source if source in sheet.columns else None, chosen, grouping)
    if len(groups := found.groups()) > _MOST_GROUPS or (grouping and "" in groups):
        if group:
            raise BadInput(f'{spec.file}: "{group}" must have no blank cell, and at most {_MOST_GROUPS} values.')
        return Survey(lines, sheet.columns, found.source, chosen, None, grouping)
    spellings: dict[str, str] = {}
    for value in groups:
        if (other := spellings.setdefault(value.casefold(), value)) != value:
            raise BadInput(f'{spec.file}: {grouping} has both "{other}" and "{value}". Spell each group one way.')
    return found


def _sheet(files: Files, spec: Text, named: Sequence[str], may_lack_a_source: bool) -> Sheet:
    try:
        return read_table(files, spec, named or ["source"], ENCODING_FLAG_MEND)
    except BadInput as fault:
        if named or 'no column "source"' not in str(fault):
            raise
        if spec.file.lower().endswith(".txt"):
            raise BadInput(f'{spec.file} has no column "source". If it is a book, see docs/materials.md.') from None
        if may_lack_a_source:
            return read_table(files, spec, [], ENCODING_FLAG_MEND)
        raise BadInput(
            f"{fault} Name the source's column with --source. If there is none, name the texts with --candidate."
        ) from None
