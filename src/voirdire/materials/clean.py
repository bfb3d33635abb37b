"""Cleaning a stored text. Every change is logged by offset, so that the verifier can replay it."""

import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from operator import itemgetter

import regex

from voirdire.design.materials import Text
from voirdire.errors import BadInput, Refused
from voirdire.materials.landmarks import APOSTROPHES, DOUBLE_QUOTES, nearest, occurrences
from voirdire.materials.log import Change, CleaningStep

Rewrite = str | Callable[[str], str]

_LICENCE = (
    r"(?is)\A.*?^\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG.*?\*{3}(?:\s*(?:Produced|E-?text prepared) by .*?\n\n)?",
    r"(?is)^(?:\*{3} ?END OF TH(?:E|IS)|End of(?: the)?) Project Gutenberg.*",
)
_SECTION_NUMBER = r"^\h*(?:(?i:chapter|part|book|section|глава|kapitel|chapitre)\h+|§\h*)?(?:[IVXLC]+|\d{1,3})\.?\h*$"
_ALONE = r"(?<=\A\s*|\n\h*\n)%s(?=\n\h*\n)"
_TITLES = (
    _ALONE % r"\h*\p{Lu}{2}[\p{Lu}\d\h'’,:-]{0,70}",
    _ALONE % r"\h*(?:Translated by|Copyright,? (?:\d{4}|©|\(c\))).{0,80}",
    # Short opening lines that stand alone and end no sentence.
    r"\A(?:\s*[^\n]{0,60}[\p{L}\p{M}\d]\h*\n\h*\n){1,4}(?=\s*\S)",
)
_FOOTNOTES = (
    r"(?s)\[Footnote\b(?:[^\[\]]|\[[^\[\]]*\])*\]",
    r"(?<=\n\h*\n)\h*\[(?:\d{1,3}|[A-Z*†])\]\h+\S.*(?:\n\h*\S.*)*",
    r"\[(?:\d{1,3}|[A-Z*†])\]|(?<=[.,;:!?])[¹²³⁴-⁹⁰]+",
)
_NORMALISER: tuple[tuple[str, str, Rewrite], ...] = (
    ("whitespace", "[\u00ad\u200b\u2060\ufeff]", ""),
    ("ligatures", "[ﬀ-ﬆ]", lambda ligature: unicodedata.normalize("NFKC", ligature)),
    ("whitespace", r"[^\S\n]+$", ""),
    ("whitespace", r"(?<=\S)(?:[^\S\n]{2,}|[^\S\n ])", " "),
    ("quotes", f"[{DOUBLE_QUOTES}]", '"'),
    ("apostrophes", f"[{APOSTROPHES}]", "'"),
    ("ellipses", "…", "..."),
    ("dashes", r"[‐‑]|(?<=\d)[‒–](?=\d)", "-"),
    ("dashes", r"[-‒–—―]{2,}|[‒–―]|(?<=\s)-(?=\s)", "—"),
)
_LONGEST_WRAPPED_LINE = 200


def apply(text: str, changes: Iterable[Change]) -> str:
    """The text with each span replaced. The spans are in order and do not overlap."""
    pieces, done = [], 0
    for start, end, replacement in changes:
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


@dataclass
class Cleaning:
    text: str
    steps: list[CleaningStep] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    """What was taken for a title. It is a guess, so it is shown."""
    guesses: list[tuple[int, str]] = field(default_factory=list)
    """All that was removed on a guess, with the place in the text where it stood."""

    def change(self, kind: str, changes: list[Change]) -> None:
        if not changes:
            return
        if kind in ("titles", "section numbers", "footnotes"):
            removed = [(start, " ".join(self.text[start:end].split())) for start, end, _ in changes]
            self.guesses += removed
            self.titles += (words for _, words in removed if kind == "titles")
        if self.guesses:
            self._move_guesses(changes)
        self.text = apply(self.text, changes)
        self.steps.append(CleaningStep(kind, changes))

    def _move_guesses(self, changes: list[Change]) -> None:
        growth = [0, *accumulate(len(new) - (end - start) for start, end, new in changes)]
        for number, (at, words) in enumerate(self.guesses):
            before = bisect_right(changes, at, key=itemgetter(1))
            inside = changes[before][0] if before < len(changes) else at
            self.guesses[number] = min(at, inside) + growth[before], words

    def rewrite(self, kind: str, pattern: str, rewrite: Rewrite = "") -> None:
        found = regex.finditer(pattern, self.text, regex.MULTILINE)
        rewritten = ((match, rewrite if isinstance(rewrite, str) else rewrite(match[0])) for match in found)
        self.change(kind, [(match.start(), match.end(), new) for match, new in rewritten if new != match[0]])

    def normalise(self) -> "Cleaning":
        for kind, pattern, rewrite in _NORMALISER:
            self.rewrite(kind, pattern, rewrite)
        if not unicodedata.is_normalized("NFC", self.text):
            self.rewrite("unicode", r"\S+", lambda word: unicodedata.normalize("NFC", word))
        return self

    def counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for step in self.steps:
            counts[step.kind] = counts.get(step.kind, 0) + len(step.changes)
        return counts


def normalise(text: str) -> str:
    return Cleaning(text).normalise().text


def without_licence(raw: str) -> Cleaning:
    cleaning = Cleaning(raw)
    for pattern in _LICENCE:
        cleaning.rewrite("licence", pattern)
    return cleaning


def clean_prose(raw: str, spec: Text, place: str) -> Cleaning:
    cleaning = without_licence(raw)
    for pattern in spec.strip:
        cleaning.rewrite("patterns", pattern)
    for title in spec.title:
        cleaning.rewrite("titles", rf"^\h*{regex.escape(title)}\h*$")
    cleaning.rewrite("section numbers", _SECTION_NUMBER if spec.layout == "lines" else _ALONE % _SECTION_NUMBER)
    for pattern in _TITLES if spec.layout != "verse" else ():
        cleaning.rewrite("titles", pattern)
    for pattern in _FOOTNOTES:
        cleaning.rewrite("footnotes", pattern)
    _unwrap(cleaning, spec)
    for number, repair in enumerate(spec.repairs, 1):
        if not (spans := occurrences(repair.find, cleaning.text)):
            hint = "" if spec.blind else nearest(repair.find, cleaning.text)
            raise BadInput(f'{place}.repairs[{number}]: "{repair.find}" does not occur.{hint}')
        apart = [span for before, span in zip([(0, 0), *spans], spans, strict=False) if span[0] >= before[1]]
        cleaning.change("repairs", [(start, end, repair.replace) for start, end in apart])
    return cleaning if spec.normalise is False else cleaning.normalise()


def clean_cell(cell: str, spec: Text) -> str:
    """A table's cell is verbatim, but for what its source asks for."""
    cleaning = Cleaning(cell)
    for pattern in spec.strip:
        cleaning.rewrite("patterns", pattern)
    if spec.layout:
        _unwrap(cleaning, spec)
    for repair in spec.repairs:
        cleaning.rewrite("repairs", regex.escape(repair.find), repair.replace)
    return cleaning.normalise().text if spec.normalise else cleaning.text


def _unwrap(cleaning: Cleaning, spec: Text) -> None:
    cleaning.rewrite("layout", r"\A\s*\n|\s+\Z")
    cleaning.rewrite("layout", r"\h*\n(?:\h*\n)+", "\n\n")
    longest = max(map(len, cleaning.text.split("\n")))
    layout = spec.layout or ("lines" if longest > _LONGEST_WRAPPED_LINE else "wrapped")
    if layout == "lines":
        cleaning.rewrite("layout", r"\s*\n\s*", "\n\n")
        cleaning.rewrite("layout", r"\A\h+")
    elif layout == "wrapped":
        changes: list[Change] = []
        for block in regex.finditer(r"(?:.+\n?)+", cleaning.text):
            lines = block[0].splitlines()
            # Printed books set verse off by indenting every line of it.
            if len(lines) == 1 or not all(line[:1].isspace() for line in lines):
                for gap in regex.finditer(r"\A\h+|\h*\n\h*(?=\S)", block[0]):
                    changes.append((block.start() + gap.start(), block.start() + gap.end(), " " if gap.start() else ""))
        cleaning.change("layout", changes)


def refuse_scan_artefacts(passage: str, real_hyphens: list[str], place: str) -> None:
    """A hyphen before a space marks a scanned text at a glance."""
    declared = [span for words in real_hyphens for span in occurrences(words, passage)]
    for match in regex.finditer(r"\b\p{L}+- (?=(\p{L}+))", passage):
        if not any(start < match.end() - 1 <= end for start, end in declared):
            words = match[0] + match[1]
            raise Refused(
                f'{place}: "{words}" looks like a scan artefact. Repair it in its text, with repairs = '
                f'[{{ find = "{words}", replace = "{words.replace("- ", "")}" }}], or declare hyphens = ["{words}"].'
            )
