"""Reading and cleaning each of a design's texts and tables once, with a log of how."""

from collections.abc import Collection
from dataclasses import asdict, replace

from voirdire.design.files import Files
from voirdire.design.jurors import ColumnJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.materials import Passage, Text
from voirdire.design.model import Design
from voirdire.errors import BadInput, Refused
from voirdire.exact import sha256
from voirdire.materials.clean import Cleaning, clean_cell, clean_prose
from voirdire.materials.landmarks import locate
from voirdire.materials.log import MaterialsLog, PassageLog, TableLog, TextLog
from voirdire.materials.measure import word_count
from voirdire.materials.sheet import Line, Sheet
from voirdire.materials.tables import read_table


class Sources:
    """The texts, passages and tables from which a design's items are made."""

    def __init__(self, design: Design, files: Files) -> None:
        self.design, self.files = design, files
        self.log = MaterialsLog()
        self._texts: dict[str, Cleaning] = {}
        self._sheets: dict[str, Sheet] = {}

    def spec(self, name: str) -> Text:
        """The text behind a text's or a passage's name, or a table that is named by its file alone."""
        passage = self.design.passages.get(name)
        return self.design.texts.get(passage.text if passage else name) or Text(file=name)

    def text(self, name: str, by_line: bool = False) -> str:
        if name not in self._texts:
            spec = self.design.texts[name]
            if by_line and not spec.layout:
                spec = spec.model_copy(update={"layout": "verse"})
            mend = f'Name its encoding in {DESIGN_FILE}: texts.{name}.encoding = "latin-1" (or "cp1252", "cp932").'
            raw = self.files.text(spec.file, spec.encoding, mend)
            cleaning = clean_prose(raw, spec, f"{DESIGN_FILE}: texts.{name}")
            if not cleaning.text:
                raise BadInput(f"{spec.file}: there is no text in it, once it is cleaned.")
            self._texts[name] = cleaning
            self.log.texts[name] = TextLog(
                sha256=sha256(self.files.data(spec.file)),
                words=word_count(cleaning.text),
                counts=cleaning.counts(),
                titles=[] if spec.blind else cleaning.titles,
                steps=cleaning.steps,
            )
        return self._texts[name].text

    def passage(self, name: str, by_line: bool = False) -> str:
        spec = self.design.passages.get(name) or Passage(text=name)
        text = self.text(spec.text, by_line)
        if name not in self.log.passages:
            self.log.passages[name] = self._cut(name, spec, text)
        span = self.log.passages[name]
        return text[span.start : span.end]

    def _cut(self, name: str, spec: Passage, text: str) -> PassageLog:
        place = f"{DESIGN_FILE}: passages.{name}"
        if self.design.texts[spec.text].blind and name in self.design.passages:
            raise BadInput(f'{place}: "{spec.text}" is a blind comparator, so it can only be used whole.')
        start = locate(spec.start, text, f"{place}.start")[0] if spec.start else 0
        end = locate(spec.before, text, f"{place}.before")[0] if spec.before else len(text)
        end = locate(spec.through, text, f"{place}.through")[1] if spec.through else end
        end = start + len(text[start:end].rstrip())
        if end == start:
            raise BadInput(f"{place}: it ends before it starts. Check the order of its landmarks.")
        words = word_count(text[start:end])
        if spec.words and not spec.words[0] <= words <= spec.words[1]:
            raise Refused(f"{place}: it has {words} words, outside its band of {spec.words[0]} to {spec.words[1]}.")
        guesses = [] if self.design.texts[spec.text].blind else sorted(self._texts[spec.text].guesses)
        removed = [each[:80] for at, each in guesses if start < at < end]
        return PassageLog(spec.text, start, end, words, removed)

    def table(self, name: str, wanted: Collection[str]) -> Sheet:
        """The table, with its cells cleaned as its source asks. `wanted` holds the columns of every use of it."""
        if name not in self._sheets:
            spec = self.spec(name)
            declared = f'Name its encoding in {DESIGN_FILE}: texts.{name}.encoding = "cp1252" (or "utf-16").'
            mend = declared if name in self.design.texts else ""
            sheet = read_table(self.files, spec, wanted, mend, _judgment_columns(self.design))
            verbatim = not (spec.strip or spec.repairs or spec.layout or spec.normalise)
            if not verbatim:
                lines = [
                    Line(number, {column: clean_cell(cell, spec) for column, cell in cells.items()})
                    for number, cells in sheet.lines
                ]
                sheet = replace(sheet, lines=lines)
            self._sheets[name] = sheet
            self.log.tables[name] = TableLog(
                **asdict(sheet.dialect),
                file=spec.file,
                encoding=spec.encoding,
                rows=len(sheet.lines),
                verbatim=verbatim,
                columns=sheet.columns,
            )
        return self._sheets[name]


def _judgment_columns(design: Design) -> list[str]:
    jurors = [juror.column for juror in design.jurors.values() if isinstance(juror, ColumnJuror)]
    return [*jurors, *design.people.columns, *design.people.scores] if design.people else jurors
