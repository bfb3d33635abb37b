"""From an arm's rows to its items."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from math import ceil

from voirdire.design.load import DESIGN_FILE
from voirdire.design.materials import EditFile
from voirdire.errors import BadInput
from voirdire.materials.cells import read_choice
from voirdire.materials.clean import refuse_scan_artefacts
from voirdire.materials.item import Item, Row
from voirdire.materials.log import ArmLog, EditFileLog
from voirdire.materials.profile import profile_of
from voirdire.materials.rivals import Editor, Variant
from voirdire.materials.rows import matching, passage_columns, read_rows, sampled, shown_columns
from voirdire.materials.sources import Sources
from voirdire.materials.tables import column_name

EDITED = "edited"
_MOST_PROFILED = 200


class ArmBuilder:
    """Makes one arm's items, and counts the rows that it skips."""

    def __init__(self, name: str, sources: Sources, romanise: Callable[[str], str] | None) -> None:
        self.name, self.sources, self.romanise = name, sources, romanise
        self.arm = arm = sources.design.arms[name]
        self.place = f"{DESIGN_FILE}: arms.{name}"
        self.skipped: Counter[str] = Counter()
        self.rows = read_rows(name, sources)
        self.editor = Editor(name, sources, self.rows, column_name(arm.text)) if arm.operator else None
        shown = shown_columns(sources.design, arm.pairs, arm.segments) or ["text", "rival"]
        self.single = sources.design.task.is_single
        # A single judgment has no expected choice, and its prompt may show a column of that name.
        self._not_fields = {"id", "cluster", "source", *shown, column_name(arm.rival) if self.single else "expected"}
        if arm.segments:
            self._not_fields |= set(self.rows[0].loci)

    def made(self) -> dict[str, list[Item]]:
        """The items of each row that yields any, before a sample is drawn."""
        rows = matching(self.rows, self.name, self.sources.design)
        return {row.id: items for row in rows if (items := list(self._items_of(row)))}

    def items(self) -> list[Item]:
        if not (made := self.made()):
            why = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items()) or "where matches no row"
            raise BadInput(f"{self.place}: it has no items ({why}).")
        drawn = sampled([row for row in self.rows if row.id in made], self.name, self.sources.design)
        items = [item for row in drawn for item in made[row.id]]
        if twice := [item_id for item_id, count in Counter(item.id for item in items).items() if count > 1]:
            raise BadInput(f'{self.place}: two items would have the id "{twice[0]}". Rename a row or a column.')
        compared = {name for item in items for name in item.names}
        if absent := next((name for name in self.arm.candidates if name not in compared), None):
            raise BadInput(f'{self.place}: the candidate "{absent}" is blank in every row that is used. Leave it out.')
        return items

    def log(self, items: list[Item]) -> ArmLog:
        files = self.editor.files if self.editor else {}
        step = ceil(len(items) / _MOST_PROFILED)
        return ArmLog(
            rows=len(self.rows),
            skipped=dict(self.skipped),
            edit_files={name: _edit_file_log(file) for name, file in files.items()},
            items=len(items),
            without_a_call=sum(item.fixed_vote is not None for item in items),
            types=dict(Counter(edit.type for item in items for edit in item.edits)),
            profiles={item.id: profile_of(item) for item in items[::step] if item.has_a_rival},
        )

    def _items_of(self, row: Row) -> Iterator[Item]:
        arm = self.arm
        if self.editor:
            if self._usable(row, [arm.text]):
                variants = list(self.editor.variants(row))
                wanted = len(self.editor.operator.mechanical) if arm.each_type else 1
                self.skipped += {"not served by the operator": wanted - len(variants)}
                yield from (self._item(row, row.id + each.suffix, arm.text, EDITED, each) for each in variants)
        elif arm.candidates:
            against_baseline = [
                (each, arm.baseline) for each in arm.candidates if arm.baseline and each != arm.baseline
            ]
            for text, rival in against_baseline or combinations(passage_columns(arm), 2):
                if self._usable(row, [text, rival]):
                    yield self._item(row, f"{row.id}:{text}:{rival}", text, rival)
        elif self.single and column_name(arm.rival) not in row.cells:
            if self._usable(row, [arm.text]):
                yield self._item(row, row.id, arm.text, "")
        elif self._usable(row, [arm.text, arm.rival]):
            yield self._item(row, row.id, arm.text, arm.rival)

    def _usable(self, row: Row, columns: list[str]) -> bool:
        blank = [column for column in columns if not row.cells[column_name(column)].strip()]
        if blank and self.arm.blank == "error":
            raise BadInput(
                f'{row.place}: the cell under "{blank[0]}" is blank. Fill it in, or register a rule for such cells: '
                f'arms.{self.name}.blank = "skip" or "loses".'
            )
        if blank and (self.arm.blank == "skip" or self.editor):
            self.skipped["blank"] += 1
            return False
        return True

    def _item(self, row: Row, item_id: str, text_name: str, rival_name: str, variant: Variant | None = None) -> Item:
        source, text = row.cells.get(column_name(self.arm.source), ""), row.cells[column_name(text_name)]
        rival = variant.passage if variant else row.cells.get(column_name(rival_name), "")
        fields = {name: cell.strip() for name, cell in row.cells.items() if name not in self._not_fields}
        if self.romanise:
            fields["romanised"] = self.romanise(source)
        if variant:
            types = {edit.type for edit in variant.edits}
            fields["type"] = types.pop() if len(types) == 1 else "mixed"
        passages = row.origin.passages or {}
        if variant and passages:
            refuse_scan_artefacts(rival, self.sources.spec(passages["text"]).hyphens, f"{row.place}, once edited")
        return Item(
            arm=self.name,
            id=item_id,
            row=passages.get("text", row.id),
            cluster=row.cluster,
            source=source,
            text=text,
            rival=rival,
            names=(passages.get("text", text_name), passages.get("rival", rival_name)),
            fields=fields,
            origin=row.origin,
            edits=variant.edits if variant else [],
            expected=None if variant or self.single else self._expected(row, text_name, rival_name),
            fixed_vote=None if self.single else _fixed_vote(text, rival),
        )

    def _expected(self, row: Row, text_name: str, rival_name: str) -> int | None:
        try:
            return read_choice(row.cells.get("expected", ""), self.arm, (text_name, rival_name))
        except ValueError as fault:
            raise BadInput(f"{row.place}: expected {fault}") from None


def _fixed_vote(text: str, rival: str) -> int | None:
    match bool(text.strip()), bool(rival.strip()):
        case True, True:
            return 0 if text == rival else None
        case True, False:
            return 1
        case False, True:
            return -1
    return 0


def _edit_file_log(file: EditFile) -> EditFileLog:
    reviews = Counter(edit.review for edit in file.edit)
    return EditFileLog(
        file.author,
        file.model,
        pending=reviews.get("pending"),
        accepted=reviews.get("accepted"),
        rejected=reviews.get("rejected"),
        skipped=reviews.get("skipped"),
    )
