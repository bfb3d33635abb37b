"""The log of how a design's items were built. It is stored in the manifest, and shown by `check` and the report."""

from dataclasses import dataclass, field, replace
from typing import Literal

from voirdire.design.materials import Adjudication
from voirdire.serial import inline, optional

Change = tuple[int, int, str]
"""A span's start and end, and what is put in its place."""
Locus = dict[str, str]
"""The cell under each column."""


@dataclass(frozen=True)
class CleaningStep:
    kind: str
    changes: list[Change]


@dataclass(frozen=True)
class TextLog:
    sha256: str
    words: int
    counts: dict[str, int]
    titles: list[str]
    steps: list[CleaningStep] | None = optional()


@dataclass(frozen=True)
class PassageLog:
    text: str
    start: int
    end: int
    words: int
    removed: list[str]


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a table's file was read. All but `kind` is for delimited files."""

    kind: Literal["delimited", "json-lines", "xlsx", "converted"]
    delimiter: str | None = optional()
    skip_spaces: bool | None = optional()
    quoted: bool | None = optional()


@dataclass(frozen=True, kw_only=True)
class TableLog(Dialect):
    file: str
    encoding: str
    rows: int
    verbatim: bool
    columns: list[str]


@dataclass(frozen=True)
class Chunk:
    """A run of loci. It has a label if it is admitted as a segment."""

    start: int
    end: int
    differing: int
    label: str | None


@dataclass(frozen=True)
class SegmentsLog:
    loci: list[Locus]
    chunks: list[Chunk]


@dataclass(frozen=True)
class Spelling:
    british: int
    american: int


@dataclass(frozen=True)
class PassageProfile:
    words: int
    sentences: int
    sentence_mean: float
    sentence_sd: float
    paragraphs: int
    punctuation: dict[str, int]
    spelling: dict[str, Spelling]
    spelt_otherwise_there: list[str]
    own_characters: list[str]

    @property
    def total_spelling(self) -> Spelling:
        counts = self.spelling.values()
        return Spelling(sum(each.british for each in counts), sum(each.american for each in counts))


@dataclass(frozen=True)
class PairProfile:
    """What could tell an item's passages apart without reading them. The last three are for an edited rival."""

    text: PassageProfile
    rival: PassageProfile
    length_difference: float
    flags: list[str]
    types: list[str] | None = optional()
    edits: list[str] | None = optional()
    sites_per_100_words: float | None = optional()


@dataclass(frozen=True)
class EditFileLog:
    """Who wrote an edit file, and how many of its drafts are in each state of review."""

    author: str
    model: str | None
    pending: int | None = optional()
    accepted: int | None = optional()
    rejected: int | None = optional()
    skipped: int | None = optional()


@dataclass(frozen=True)
class ArmLog:
    rows: int
    skipped: dict[str, int]
    edit_files: dict[str, EditFileLog]
    items: int
    without_a_call: int
    types: dict[str, int]
    profiles: dict[str, PairProfile]
    unlisted_labels: dict[str, int] | None = optional()

    @property
    def awaiting_review(self) -> int:
        return sum(file.pending or 0 for file in self.edit_files.values())

    @property
    def taken_in_bulk(self) -> int:
        return sum(file.skipped or 0 for file in self.edit_files.values())


@dataclass(frozen=True)
class OverlapLog:
    shared: int
    longest_run: int
    run: str | None
    content_words: int


@dataclass(frozen=True)
class LandmarkLog:
    """One translation's audit. `flags` has each fact that it misses, with any ruling."""

    matched: int
    facts: int
    flags: dict[str, Adjudication | None]


@dataclass(frozen=True)
class MechanismLog:
    basis: str
    languages: list[str] | None


@dataclass(frozen=True)
class MaterialsLog:
    """The whole log. Its tables are filled as the items are built."""

    texts: dict[str, TextLog] = field(default_factory=dict)
    passages: dict[str, PassageLog] = field(default_factory=dict)
    tables: dict[str, TableLog] = field(default_factory=dict)
    segments: dict[str, SegmentsLog] = field(default_factory=dict)
    arms: dict[str, ArmLog] = field(default_factory=dict)
    overlaps: dict[str, dict[str, OverlapLog]] = field(default_factory=dict)
    landmark_audits: dict[str, dict[str, LandmarkLog]] = field(default_factory=dict)
    mechanisms: dict[str, MechanismLog] = field(default_factory=dict)

    def summary(self) -> "MaterialsSummary":
        texts = {name: replace(text, steps=None) for name, text in self.texts.items()}
        return MaterialsSummary(texts, {name: each.chunks for name, each in self.segments.items()}, self)


@dataclass(frozen=True)
class MaterialsSummary:
    """The log as results give it: without the offsets and the loci that only the verifier needs."""

    texts: dict[str, TextLog]
    segments: dict[str, list[Chunk]]
    log: MaterialsLog = inline(without=("texts", "segments"))
