"""Making the rival from the text, by an arm's operator and dose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from voirdire.design.load import DESIGN_FILE
from voirdire.design.materials import Edit, EditFile
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.materials.draw import seeded
from voirdire.materials.edits import (
    Site,
    by_item,
    changed_count,
    edited,
    hold_to_catalogue,
    place_edits,
    read_edit_file,
)
from voirdire.materials.item import AppliedEdit, Row
from voirdire.materials.lexicon import language_code
from voirdire.materials.mechanical import Subject, mechanical_sites
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources
from voirdire.materials.where import matching

_LENDERS = 8


class Variant(NamedTuple):
    suffix: str
    passage: str
    edits: list[AppliedEdit]


class Editor:
    """Edits the text of each row of one arm."""

    def __init__(self, name: str, sources: Sources, rows: list[Row], column: str) -> None:
        self.sources, self.column = sources, column
        self.arm = sources.design.arms[name]
        self.operator = sources.design.operators[self.arm.operator or ""]
        self.dose = self.operator.doses.get(self.arm.dose or "")
        self.files: dict[str, EditFile] = {}
        self._edits: dict[str, dict[str, list[tuple[int, Edit]]]] = {}
        self._kin: defaultdict[object, list[str]] = defaultdict(list)
        for row in matching(rows, name, sources.design):
            self._kin[self._kind(row)].append(row.cells[column])
        if column_name(self.arm.language) not in rows[0].cells and len(self._language(rows[0])) > 3:
            hint = did_you_mean(self.arm.language, rows[0].cells)
            raise BadInput(f"{DESIGN_FILE}: arms.{name}.language: this is neither a code nor a column. {hint}")
        if self.arm.edits:
            ids = {row.id for row in rows}
            for item, edits in self._read(self.arm.edits).items():
                if item not in ids:
                    fault = f'there is no row "{item}". {did_you_mean(item, ids)}' if item else "it needs an item."
                    raise BadInput(f"{self.arm.edits}: edit[{edits[0][0]}]: {fault}")

    def variants(self, row: Row) -> Iterator[Variant]:
        """The row's edited passages: none if the operator cannot serve it."""
        if self.operator.types:
            yield from self._from_file(row)
        elif self.arm.each_type:
            for mechanism in self.operator.mechanical:
                yield from self._mechanical(row, [mechanism], f":{mechanism}")
        else:
            yield from self._mechanical(row, self.operator.mechanical, "")

    def _language(self, row: Row) -> str:
        return language_code(row.cells.get(column_name(self.arm.language), self.arm.language))

    def _kind(self, row: Row) -> tuple[str, str]:
        """Edits borrow from the same language and the same book, so that no other hand shows in them."""
        passage = row.origin.passage("text")
        return self._language(row), self.sources.spec(passage).file if passage else ""

    def _read(self, file: str) -> dict[str, list[tuple[int, Edit]]]:
        if file not in self.files:
            self.files[file] = read_edit_file(self.sources.files, file)
            self._edits[file] = by_item(self.files[file])
        return self._edits[file]

    def _mechanical(self, row: Row, mechanisms: Sequence[str], suffix: str) -> Iterator[Variant]:
        random = seeded(self.sources.design.seed, self.arm.operator, row.id, suffix)
        passage, language = row.cells[self.column], self._language(row)
        kin = self._kin[self._kind(row)]
        lenders = random.sample(kin, min(_LENDERS, len(kin)))
        subject = Subject(passage, language, lenders, row.loci.get(self.column, []), random)
        size, then = self.dose if isinstance(self.dose, int) else 1, self.operator.then
        # Each added edit may stand in the way of one or two others.
        sites = list(islice(mechanical_sites(subject, mechanisms), size + 2 * len(then)))
        if then:
            added = [site for name in then for site in islice(mechanical_sites(subject, [name]), 1)]
            clear = [site for site in sites if all(site.end < each.start or each.end < site.start for each in added)]
            sites, size = added + clear[:size], size + len(then)
        if len(sites) >= size:
            variant = _variant(passage, sorted(sites[:size]), range(1, size + 1), suffix)
            if not (self.operator.neutral and changed_count(passage, variant.passage)):
                yield variant

    def _from_file(self, row: Row) -> Iterator[Variant]:
        file = self.arm.edits or row.origin.edits or ""
        grouped = self._read(file)
        edits = grouped.get(row.id, []) if self.arm.edits else [each for edits in grouped.values() for each in edits]
        if not edits and self.arm.edits:
            return
        passage, place = row.cells[self.column], f'{file}, item "{row.id}"'
        prose = row.origin.passage("text")
        normalise = self.sources.spec(prose or self.arm.pairs or "").normalise
        sites = place_edits(passage, edits, self.operator, file, bool(prose) if normalise is None else normalise)
        hold_to_catalogue(sites, self.operator, place)
        numbers = list(range(1, len(sites) + 1))
        needed = max(self.dose) if isinstance(self.dose, list) else self.dose or 1
        if needed > len(sites):
            raise Refused(f"{place}: it has {len(sites)} edits, and its dose needs {needed}.")
        if isinstance(self.dose, int):
            seeded(self.sources.design.seed, self.arm.operator, row.cluster).shuffle(numbers)
        chosen = sorted(set(self.dose) if isinstance(self.dose, list) else numbers[: self.dose])
        variant = _variant(passage, sites, chosen, "")
        if self.operator.neutral and (fault := changed_count(passage, variant.passage)):
            raise Refused(f"{place}: {fault}.")
        yield variant


def _variant(passage: str, sites: Sequence[Site], numbers: Sequence[int], suffix: str) -> Variant:
    chosen = {number: sites[number - 1] for number in numbers}
    log = [AppliedEdit(site=n, find=passage[site.start : site.end], **site._asdict()) for n, site in chosen.items()]
    return Variant(suffix, edited(passage, chosen.values()), log)
