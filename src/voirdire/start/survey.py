"""What a user's table holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.materials import Text
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.cells import TIES
from voirdire.materials.lexicon import language_code
from voirdire.materials.readers.aligned import ALIGNED
from voirdire.materials.readers.mqm import MQM
from voirdire.materials.sheet import Line, NoSuchColumn, Sheet, column_name, one_spelling
from voirdire.materials.tables import ENCODING_FLAG_MEND, read_rows, read_table
from voirdire.plan.plan import FACTORS
from voirdire.start import columns
from voirdire.start.language import language_of
from voirdire.start.request import TableRequest

_LANGUAGES = ("target_language", "target_lang", "tgt_lang", "language", "lang", "locale")
_MOST_GROUPS = 12


@dataclass(frozen=True)
class Survey:
    spec: Text
    """How a design reads the table."""
    sheet: Sheet
    lines: list[Line]
    source: str | None
    candidates: list[str]
    labels: list[str]
    """A column, or a pattern of columns, for each rater."""
    group: str | None
    unfit_group: str | None = None
    """A column that is named like a group, and cannot serve as one."""

    @property
    def columns(self) -> list[str]:
        return self.sheet.columns

    @property
    def names(self) -> list[str]:
        """The candidates as their owner writes them."""
        return [self.sheet.headers[column] for column in self.candidates]

    def groups(self) -> dict[str, list[Line]]:
        groups: dict[str, list[Line]] = {}
        for line in self.lines:
            groups.setdefault(line.cells[self.group].strip() if self.group else "", []).append(line)
        return groups

    @property
    def language_column(self) -> str | None:
        """One that has a language's code, or a name that is known, on every row."""
        for column in (each for each in _LANGUAGES if each in self.columns):
            codes = map(language_code, {line.cells[column] for line in self.lines})
            if all(re.fullmatch("[a-z]{2,3}", code) for code in codes):
                return column
        return None

    def language(self, lines: Sequence[Line]) -> str:
        """A code or, if the rows differ, the column of codes. The design states it, so that the user can correct it."""
        if not (column := self.language_column):
            return language_of(line.cells[self.candidates[0]] for line in lines)
        codes = set(map(language_code, {line.cells[column] for line in lines}))
        return codes.pop() if len(codes) == 1 else column


def clusters(lines: Sequence[Line]) -> int:
    """How many of the lines are independent."""
    return len(cluster_sizes(lines))


def cluster_sizes(lines: Sequence[Line]) -> list[int]:
    return list(Counter(line.cells.get("cluster", "").strip() or line.number for line in lines).values())


def filled(lines: Sequence[Line], columns: Sequence[str], at_least: int) -> list[Line]:
    return [line for line in lines if sum(bool(line.cells[column].strip()) for column in columns) >= at_least]


def survey(files: Files, spec: Text, request: TableRequest, in_prompt: Sequence[str]) -> Survey:
    """`in_prompt` has the placeholders of the user's own prompt."""
    spec = spec.model_copy(update={"columns": _roles(files, spec, request)})

    def now_called(name: str) -> str:
        return next((role for role, column in spec.columns.items() if column == column_name(name)), column_name(name))

    chosen = list(dict.fromkeys(map(column_name, request.candidates)))
    chosen = chosen if "text" in spec.columns else list(dict.fromkeys([*chosen, *map(column_name, request.texts)]))
    source, group = (now_called(each) if each else None for each in (request.source, request.group))
    label_columns = list(map(column_name, request.label_columns))
    # A label of a single text is of one system's, even where all systems happen to have the same.
    patterns = [*label_columns, *(f"{name}_*" for name in label_columns if request.single)]
    sheet = _sheet(files, spec, [*chosen, *filter(None, (source, group))], patterns)
    labels = _label_patterns(sheet, label_columns)
    source = source or columns.likely_source(sheet, [*chosen, *sheet.systems], bool(request.prompt))
    if not (source or chosen or sheet.systems or request.single or request.prompt):
        _refuse_without_a_source(sheet)
    chosen = chosen or sheet.systems or _likely_candidates(sheet, request, source, labels, in_prompt)
    if roles := _label_roles(sheet, chosen, labels, request):
        spec = spec.model_copy(update={"columns": spec.columns | roles})
        sheet = _sheet(files, spec, [*chosen, *filter(None, (source, group))], patterns)
        labels = ["expected"] if "expected" in roles else [each for each in labels if each != "expected"]
    grouping = group or next((each for each in ("group", *_LANGUAGES) if each in sheet.columns), None)
    if sheet.maker and not group and grouping and len({line.cells[grouping] for line in sheet.lines}) == 1:
        grouping = None
    found = Survey(spec, sheet, sheet.lines, source, chosen, labels, grouping)
    if len(groups := found.groups()) > _MOST_GROUPS or (grouping and "" in groups):
        if group:
            raise BadInput(
                f'{sheet.file}: "{request.group}" must have no blank cell, and at most {_MOST_GROUPS} values.'
            )
        return Survey(spec, sheet, sheet.lines, source, chosen, labels, None, grouping)
    one_spelling(groups, f"{sheet.file}: {grouping}")
    return found


def _sheet(files: Files, spec: Text, named: Sequence[str], patterns: Sequence[str]) -> Sheet:
    """A column called source, if there is one, shows which row is the header."""
    try:
        return read_table(files, spec, named or ["source"], ENCODING_FLAG_MEND, patterns)
    except NoSuchColumn:
        if named:
            raise
        return read_table(files, spec, [], ENCODING_FLAG_MEND, patterns)


def _roles(files: Files, spec: Text, request: TableRequest) -> dict[str, str]:
    """The columns that the reader has to rename, or to make a long table wide by."""
    roles = {role: column_name(name) for role, name in request.roles.items()}
    if request.group and column_name(request.group) in (*FACTORS, "candidate"):
        roles["group"] = column_name(request.group)
    texts, source = list(map(column_name, request.texts)), request.source and column_name(request.source)
    naming: list[str] = []
    if request.candidates and "system" not in roles and not spec.also:
        naming = _columns_that_name(files, spec, request.candidates)
        if not naming and _has_columns(files, spec, request.candidates):
            return roles
    rows = read_rows(files, spec, [*roles.values(), *texts, *filter(None, [source])], ENCODING_FLAG_MEND)
    if rows.maker or len(texts) > 1:
        return roles
    source = source or columns.likely_source(rows, [*texts, *roles.values()], bool(request.prompt))
    system = roles.get("system") or columns.likely_system(rows, source)
    if naming and system not in naming:
        if naming[1:]:
            doubt = f"{rows.file}: several columns have the candidates' names. Which says whose text a row has?"
            raise columns.either(doubt, [columns.option("system", rows, each) for each in naming])
        system = naming[0]
    labels = list(map(column_name, request.label_columns))
    free = [each for each in rows.columns if each not in (source, system, *labels, *roles.values())]
    texts = texts or [each for each in free if not columns.why_not_judged(rows, each, bool(system))]
    if system and len(texts) != 1 and len(texts := columns.answers_among(texts) or texts) != 1:
        if "system" not in roles and not naming and texts:
            return roles
        doubt = f"{rows.file} has a row for each {system}. Which column has the texts to judge?"
        raise columns.either(doubt, [columns.option("text", rows, each) for each in texts or free])
    if system or (spec.also and len(texts) == 1):
        shape = {"system": None if rows.is_long else system, "source": source, "text": texts[0]}
        roles |= {role: column for role, column in shape.items() if column}
    return roles


def _columns_that_name(files: Files, spec: Text, names: Sequence[str]) -> list[str]:
    """Those of a long table. Sought as a header, a system's name would be found in one of its rows."""
    try:
        sheet = read_rows(files, spec, [], ENCODING_FLAG_MEND)
    except BadInput:
        return []
    wanted = set(map(column_name, names))
    if sheet.maker or wanted <= set(sheet.columns):
        return []
    return [column for column in sheet.columns if columns.may_name_systems(sheet, column, wanted)]


def _has_columns(files: Files, spec: Text, names: Sequence[str]) -> bool:
    """Otherwise they may be the systems of a long table."""
    try:
        return set(map(column_name, names)) <= set(read_rows(files, spec, names, ENCODING_FLAG_MEND).columns)
    except BadInput:
        return False


def _label_patterns(sheet: Sheet, named: list[str]) -> list[str]:
    """In a long table, a column of labels has become one for each system."""
    usual = "mqm" if sheet.maker == MQM else "expected"
    for_each = {name for name in (*named, usual) if sheet.systems and f"{name}_{sheet.systems[0]}" in sheet.columns}
    labels = named or [usual] * (usual in for_each or usual in sheet.columns)
    return [f"{name}_*" if name in for_each else name for name in labels]


def _refuse_without_a_source(sheet: Sheet) -> None:
    if Path(sheet.file).suffix.lower() == ".txt" and sheet.maker != ALIGNED:
        raise BadInput(
            f'{sheet.file} has no column "source". If it has a segment on each line, give each file with its own '
            "--from. If it is a book, see docs/materials.md."
        )
    raise BadInput(
        f'{sheet.file}: there is no column "source". {did_you_mean("source", [each[:40] for each in sheet.columns])} '
        "Name the source's column with --source. If there is none, name the texts with --candidate."
    )


def _likely_candidates(
    sheet: Sheet, request: TableRequest, source: str | None, labels: Sequence[str], in_prompt: Sequence[str]
) -> list[str]:
    others = [
        each for each in sheet.columns if each != source and not any(fnmatchcase(each, label) for label in labels)
    ]
    chosen = [each for each in others if not columns.why_not_judged(sheet, each, request.single)]
    if sheet.maker == ALIGNED:
        chosen = [each for each in others if columns.why_not_judged(sheet, each, request.single) != "background"]
    if request.single:
        shown = [each for each in chosen if each in in_prompt]
        chosen = columns.answers_among(shown) or shown or chosen
    if not chosen:
        hint = did_you_mean("text", others)
        raise BadInput(f"{sheet.file}: no column seems to hold texts to judge. Name each with --candidate. {hint}")
    return chosen


def _label_roles(sheet: Sheet, candidates: list[str], labels: list[str], request: TableRequest) -> dict[str, str]:
    """For labels that name a text by its position, and for an `expected` that is a model answer and no label."""
    has_expected = labels == ["expected"] and "expected" in sheet.columns
    if has_expected and columns.holds_prose(sheet, "expected") and "reference" not in sheet.columns:
        return {"reference": "expected"}
    if sheet.systems or request.single or len(candidates) != 2 or len(labels) > 1 or "*" in "".join(labels):
        return {}
    if (choice := labels[0] if labels else columns.likely_choice(sheet, candidates)) not in sheet.columns:
        return {}
    given = {column_name(line.cells[choice or ""]) for line in sheet.lines}
    if labels and given <= {*candidates, *TIES, "", "text", "rival"}:
        return {}
    text, rival = columns.as_slots(candidates) or sorted(candidates, key=sheet.columns.index)
    return {"text": text, "rival": rival, "expected": choice or ""}
