"""Texts, passages, segments, operators and arms."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from voirdire.design.base import REQUIRED, Count, Names, Pattern, Positive, Table, Where, added_key, key, one_or_more

Role = Literal["comparison", "damage", "sham", "held-out", "placebo"]
ColumnRole = Literal["id", "cluster", "group", "system", "source", "text", "rival", "expected", "reference"]
Mechanism = Literal[
    "number", "negation", "name", "omission", "addition", "neutral", "padding", "instruction", "demand", "derangement"
]


class Repair(Table):
    """A correction to a stored text, logged verbatim."""

    find: str = key(REQUIRED, "The words as they stand. Every occurrence is repaired.", min_length=1)
    replace: str = key(REQUIRED, "The words as they should be.")
    note: str = key("", "Why.")


class Text(Table):
    """A stored file, of prose or a table, and how it is cleaned."""

    file: str = key(REQUIRED, "Its path from the experiment's folder.")
    also: Names = added_key([], "Further files of the same table: one for each system, or more of its rows.")
    columns: dict[ColumnRole, str] = added_key(
        {}, "The column, or dotted path, that has each role. With `system`, the table has a row for each system's text."
    )
    encoding: str = key("utf-8", "Such as `latin-1`, `cp1252`, `cp932` or `utf-16`.")
    sheet: str | None = key(None, "The sheet of a workbook. Default: the only visible one with the wanted columns.")
    provenance: Literal["published", "author", "model"] | None = key(None, "Who wrote it.")
    model: str | None = key(None, "The model that wrote it, so that `check` can warn if it also judges.")
    names: Names = key([], "Names that may not survive into any prompt, such as the translator's.")
    title: Names = key([], "Title lines to strip, beyond headings that are plainly such.")
    strip: Annotated[list[Pattern], one_or_more(str)] = key(
        [], "Regular expressions whose matches are removed. `^` and `$` match at lines."
    )
    repairs: list[Repair] = key([], "Corrections.")
    hyphens: Names = key([], 'Real hyphens before a space, such as "pre- and".')
    layout: Literal["wrapped", "lines", "verse"] | None = key(
        None, "Paragraphs end at blank lines, or at each line, or lines are kept. Default: by the longest line."
    )
    normalise: bool | None = key(None, "Whether to unify typography. Default: yes for prose, no for a table.")
    blind: bool = key(False, "A comparator that must stay unread: only its length and hash are shown.")

    @model_validator(mode="after")
    def _a_rival_has_a_text(self) -> Self:
        if "rival" in self.columns and ("text" not in self.columns or "system" in self.columns):
            raise ValueError("the role rival goes with text, and not with system")
        return self

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f'"{encoding}" is not an encoding; try "utf-8", "latin-1" or "cp932"') from None


class Passage(Table):
    """A span of a text, cut at landmarks. A text's own name stands for the whole of it."""

    text: str = key(REQUIRED, "The text.")
    start: str | None = key(None, "The landmark with which it starts. Default: the text's start.")
    before: str | None = key(None, "The landmark before which it ends.")
    through: str | None = key(None, "The landmark with which it ends. Default: the text's end.")
    words: tuple[Count, Count] | None = key(None, "The band in which its word count must lie.")

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if self.before and self.through:
            raise ValueError("give before or through, not both")
        return self


class Segments(Table):
    """Renderings aligned locus by locus, and the rule that groups the loci into segments."""

    table: str | None = key(
        None, "A table with one row a locus. A row is verse unless `verse` is blank, `no`, `false` or `0`."
    )
    texts: dict[str, str] = key({}, "Or aligned texts: the text or passage for `source` and for each rendering.")
    split: Pattern = key("line", "How those are split: `line`, `sentence` or a regular expression.")
    landmarks: dict[str, Names] = key({}, "Or, for each of those texts, the landmarks with which its loci start.")
    verse: Pattern | None = key(None, "A locus of the first of those texts that matches this is verse.")
    size: Positive = key(12, "Loci in a chunk.")
    min_tail: Count = key(0, "A last chunk under this size is merged into the one before, or dropped.")
    max_size: Positive | None = key(None, "The largest that a merged chunk may be. Default: any size.")
    differ: tuple[str, str] | None = key(None, "Two columns whose differing cells are counted.")
    min_differing: Count = key(0, "The differing loci that admit a chunk.")
    label: str = key("G", "The start of each segment's id.")
    join: str = key(" ", "What stands between the loci of a rendering. Those of the source take a line each.")

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.table) == bool(self.texts):
            raise ValueError("give either table or texts")
        if self.min_differing and not self.differ:
            raise ValueError("min_differing needs differ, the two columns to compare")
        return self


class Operator(Table):
    """A catalogue of edit types, and the constraints that its edits must meet."""

    basis: str = key("", "The documented catalogue on which it rests. Required unless it is mechanical.")
    types: Names = key([], "The types that edit files may use.")
    mechanical: Annotated[list[Mechanism], one_or_more(Mechanism)] = key(
        [], "Or the seeded mechanisms that make its edits."
    )
    then: Annotated[list[Mechanism], one_or_more(Mechanism)] = added_key(
        [], "Mechanisms that each add one more edit to those."
    )
    target: str | None = key(None, "The sense that it damages.")
    neutral: bool = key(
        False, "A sham: word, sentence and paragraph counts must not change. The mechanism `neutral` implies it."
    )
    sites: Positive | None = key(None, "The number of edits that each passage must have.")
    min_per_type: Count = key(0, "The edits of each type that each passage must have.")
    doses: dict[str, Positive | Annotated[list[Positive], Field(min_length=1)]] = key(
        {}, "Each dose's site numbers, or the size of a seeded subset."
    )
    asserts: Names = key([], "What the author asserts and the tool cannot measure.")

    @model_validator(mode="before")
    @classmethod
    def _neutral_edits_are_a_sham(cls, given: object) -> object:
        only_neutral = isinstance(given, dict) and given.get("mechanical") in ("neutral", ["neutral"])
        return {"neutral": True} | given if only_neutral and isinstance(given, dict) else given

    @model_validator(mode="after")
    def _has_a_catalogue(self) -> Self:
        if bool(self.types) == bool(self.mechanical):
            raise ValueError("give either types, for edit files, or mechanical")
        if self.then and not self.mechanical:
            raise ValueError("then goes with mechanical")
        if self.types and not self.basis.strip():
            raise ValueError("basis must name the documented catalogue from which the types come")
        if self.mechanical and any(isinstance(dose, list) for dose in self.doses.values()):
            raise ValueError("the dose of a mechanical operator is a number of edits, not a list of sites")
        return self


class Edit(Table):
    """One logged change: an `[[edit]]` of an edit file."""

    item: Names = key([], "The row's id, in an edit file for a table.", max_length=1)
    find: str = key(REQUIRED, "Words that occur exactly once in the passage.", min_length=1)
    replace: str = key(REQUIRED, "What stands instead.")
    type: str = key(REQUIRED, "One of the operator's types.")
    note: str = key("", "Why.")
    review: Literal["pending", "accepted", "rejected", "skipped"] | None = key(
        None, "For a draft: `accepted` or `rejected`, or `skipped` if it was taken in bulk."
    )


class EditFile(Table):
    """An edit file."""

    author: Literal["author", "model"] = key("author", "Who wrote the edits.")
    model: str | None = key(None, "The model that drafted them.")
    edit: list[Edit] = key([], "The edits, in any order.")


class ListedItem(Table):
    """An item made of passages."""

    id: str = key(REQUIRED, "Its id.")
    source: str | None = key(None, "The passage of the source.")
    text: str = key(REQUIRED, "The passage that is the text.")
    rival: str | None = key(None, "The passage that is the rival.")
    edits: str | None = key(None, "Or the edit file that makes the rival from the text.")
    cluster: str | None = key(None, "Its cluster. Default: the name of its text.")
    fields: dict[str, str] = key({}, "Values that prompts may show and findings may use.")


class Sample(Table):
    """A seeded sample. Every cluster gives a row before any gives a second, unless the design has a corrected rate."""

    size: Positive = key(REQUIRED, "How many to draw.")
    by: Names = key([], "Fields whose values form strata, which are drawn from in proportion.")


class Arm(Table):
    """Items that answer one question. They come from `pairs`, `segments` or `items`."""

    about: str = key("", "What it is for.")
    role: Role | None = key(None, "What is true of its pairs. Default: by its operator, or else `comparison`.")
    pairs: str | None = key(None, "A table: a file, or the name of a text.")
    segments: str | None = key(None, "The name of a set of segments.")
    items: list[ListedItem] = key([], "Items made of passages.")
    source: str = key("source", "The column of the source, which may be absent.")
    text: str = key("text", "The column of the text.")
    rival: str = key("rival", "The column of the rival. Single judgments need none.")
    candidates: Names = key([], "Or columns that are compared in all pairs.")
    baseline: str | None = key(None, "The one column against which each candidate is compared instead.")
    operator: str | None = key(None, "The operator that makes the rival from the text.")
    edits: str | None = key(None, "The edit file, for a table or segments.")
    dose: str | None = key(None, "The operator's dose. Default: every edit in the file, or one mechanical edit.")
    each_type: bool = key(False, "One item for each of the operator's mechanisms, from every row.")
    language: str = key("en", "The passages' language for mechanical edits: a code, or a column of codes.")
    where: Where = key({}, "The rows to use, by `id` or by field.")
    sample: Sample | None = key(None, "A sample of those rows.")
    blank: Literal["error", "skip", "loses", "text-loses"] = key(
        "error", "What a blank candidate does to its item. With `text-loses`, an item with a blank rival is skipped."
    )
    conditions: Names = key([], "The conditions under which it runs. Default: all.")
    jurors: Names = key([], "The jurors who see it. Default: all.")
    admissible: Names | None = key(None, "The only senses, or `preference`, that may be outcomes on these pairs.")
    parity: str = key("", "The outside evidence that the two passages are equally good.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if sum(map(bool, (self.pairs, self.segments, self.items))) != 1:
            raise ValueError("give exactly one of pairs, segments and items")
        if not self.operator and (self.edits or self.dose or self.each_type or any(it.edits for it in self.items)):
            raise ValueError("edits and doses need an operator")
        if self.candidates and (self.operator or self.items):
            raise ValueError("candidates are columns, so they go with neither an operator nor items")
        if self.baseline and not self.candidates:
            raise ValueError("baseline needs candidates")
        if self.candidates and len({*self.candidates, self.baseline} - {None}) < 2:
            raise ValueError("a comparison needs two different columns")
        for item in self.items:
            if item.rival and self.operator:
                raise ValueError(f'item "{item.id}" has a rival, and the arm\'s operator would make one')
        return self


class OverlapGate(Table):
    """A limit on the wording that one text may share with others."""

    text: str = key(REQUIRED, "A text, a passage, or `SEGMENTS.COLUMN`.")
    against: Names = key(REQUIRED, "The comparators, each taken whole.", min_length=1)
    n: Positive = key(12, "The length of a shared run that counts.", le=100)
    max_shared: Count = key(0, "The distinct shared runs that are allowed.")


class Adjudication(Table):
    """A ruling on a flag."""

    damage: bool = key(REQUIRED, "Whether the flag is a real error in the translation.")
    reason: str = key(REQUIRED, "Why.", min_length=1)


class Fact(Table):
    """Something that the source says."""

    type: str = key(REQUIRED, "Its type, such as `number` or `name`.")
    source: str = key("", "The source's own words.")
    pattern: Pattern = key(REQUIRED, "What each translation should match, whatever the case.")
    adjudications: dict[str, Adjudication] = key({}, "The ruling for each translation that is flagged.")


class LandmarkAudit(Table):
    """A search for errors in translations, before they serve as a sound pair."""

    source: str | None = key(None, "The text or passage in which each fact's words must occur.")
    translations: Names = key(REQUIRED, "The texts or passages to audit.")
    facts: dict[str, Fact] = key(REQUIRED, "The facts.")
