"""What `--label` says of a column of scores. Its cells are rewritten once, before anything else reads them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from math import ceil, floor

from voirdire.materials.cells import is_turned, read_number, read_pass_or_fail
from voirdire.materials.sheet import Line, Sheet
from voirdire.start.request import read_meaning
from voirdire.start.wide import plain_name, plain_score
from voirdire.tasks.replies import label_of
from voirdire.untrusted import printable

_MOST_SHOWN = 10


def _height(written: str) -> Decimal | None:
    """Where a verdict stands by itself, on any scale."""
    if (passes := read_pass_or_fail(written)) is not None:
        return Decimal("Infinity" if passes else "-Infinity")
    return read_number(written)


def _listed(words: Iterable[str]) -> str:
    listed = list(dict.fromkeys(words))
    return str(printable(", ".join(listed[:_MOST_SHOWN]))) + (", and more" if listed[_MOST_SHOWN:] else "")


class Meanings:
    """`sheet` has each score as it is meant, and `notes` say for each judge what was changed."""

    def __init__(self, written: Sheet, labels: Mapping[str, str], scale: tuple[int, int] | None) -> None:
        self._scale = scale
        self._labels = {plain_score(said): str(read_meaning(plain_score(meant))) for said, meant in labels.items()}
        self._by_number = {read_number(said): said for said in self._labels if read_number(said) is not None}
        # Where yes is a fail, or 2 a pass, a "true" or a 1 must not be read as the pass that it is by default.
        self._needs_every_label = any(map(self._regrades, self._labels))
        self._numbers = [int(number) for meant in self._labels.values() if (number := read_number(meant)) is not None]
        self.highest: dict[str, int] = {}
        """For each judge to which labels give numbers, the highest in any label. It may never have given it."""
        self.sheet, self.notes = written, list[str]()
        if labels:
            self.sheet = self._rewritten(written)

    def _regrades(self, said: str) -> bool:
        """Whether a label changes a grade, and not a stray word, a half point or an error code."""
        if (number := read_number(said)) is not None:
            low, high = self._scale or (0, number)
            if number != int(number) or not low <= number <= high:
                return False
        return _height(said) not in (None, _height(self._labels[said]))

    def _said(self, cell: str) -> str | None:
        """The label that a cell is, as the user wrote it."""
        found = label_of(cell, {said: said for said in self._labels})
        return self._by_number.get(read_number(cell)) if found is None else str(found)

    def _rewritten(self, sheet: Sheet) -> Sheet:
        verdicts = [(plain_name(cells["juror"]), plain_score(cells["score"])) for _, cells in sheet.lines]
        by_juror = defaultdict[str, list[str]](list)
        for juror, cell in verdicts:
            by_juror[juror].append(cell)
        changes = {juror: self._changes(juror, cells) for juror, cells in by_juror.items()}
        lines = [
            Line(number, cells | {"score": changes[juror].get(cell, cell)})
            for (number, cells), (juror, cell) in zip(sheet.lines, verdicts, strict=True)
        ]
        return replace(sheet, lines=lines)

    def _changes(self, juror: str, cells: list[str]) -> dict[str, str]:
        """What becomes of each of one judge's cells that does not stay as it is. An empty one is void."""
        said = {cell: self._said(cell) for cell in dict.fromkeys(cells)}
        measured = _measured(cells, said)
        labelled = {cell: label for cell, label in said.items() if label is not None and cell not in measured}
        used = {label: meant for label, meant in self._labels.items() if label in labelled.values()}
        readings = _listed(f'"{label}" as {meant}' for label, meant in used.items())
        note = f"From {juror}, --label reads {readings}." if used else f"--label changes no verdict of {juror}."
        if any(said[cell] is not None for cell in measured):
            note += " Its numbers are mostly fractions, so they are taken as they are."
        doubtful = [
            cell
            for cell, label in said.items()
            if self._needs_every_label and label is None and cell not in measured and _height(cell) is not None
        ]
        if doubtful:
            note += f" Its other grades are void, unless you give each a label too: {_listed(doubtful)}."
        self.notes.append(note)
        if any(read_number(meant) is not None for meant in used.values()):
            self.highest[juror] = max(self._numbers)
        return {cell: used[label] for cell, label in labelled.items()} | dict.fromkeys(doubtful, "")

    def turned(self, scale: tuple[int, int]) -> list[tuple[str, str, str]]:
        """The labels that put people's same word in doubt, also if no judge gave it: they may be meant for people."""
        highest = max(self._numbers, default=1)
        own = self._scale or ((min(1, *self._numbers), highest) if highest > 1 else (0, 1))
        return [
            ("a judge", said, meant)
            for said, meant in self._labels.items()
            if is_turned(said, meant, own) or (read_number(said) is not None and is_turned(said, meant, scale))
        ]


def _measured(cells: list[str], said: Mapping[str, str | None]) -> set[str]:
    """The numbers of a judge that gives mostly fractions. Its exact 0 or 1 is no code, though a -1 or 99 may be."""
    numbers = [(cell, number) for cell in cells if (number := read_number(cell)) is not None]
    fractions = [number for cell, number in numbers if number != int(number) and said[cell] is None]
    if 2 * len(fractions) <= len(numbers):
        return set()
    low, high = floor(min(fractions)), ceil(max(fractions))
    return {cell for cell, number in numbers if low <= number <= high or said[cell] is None}
