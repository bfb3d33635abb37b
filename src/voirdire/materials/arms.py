"""From an arm's rows to its items."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.clean import refuse_scan_artefacts
from voirdire.materials.item import Item, Row
from voirdire.materials.rivals import Editor, Variant
from voirdire.materials.rows import matching, passage_columns, read_rows, sampled, shown_columns
from voirdire.materials.shelf import Shelf
from voirdire.materials.tables import column_name

EDITED = "edited"
TIES = ("tie", "none", "n", "equal")


class ArmBuilder:
    def __init__(self, name: str, shelf: Shelf, romanise: Callable[[str], str] | None) -> None:
        self.name, self.shelf, self.romanise = name, shelf, romanise
        self.arm = arm = shelf.design.arms[name]
        self.place = f"{DESIGN_FILE}: arms.{name}"
        self.skipped: Counter[str] = Counter()
        self.rows = read_rows(name, shelf)
        self.editor = Editor(name, shelf, self.rows, column_name(arm.text)) if arm.operator else None
        shown = shown_columns(shelf.design, arm.pairs, arm.segments) or ["text", "rival"]
        self._not_fields = {"id", "cluster", "expected", "source", *shown}
        if arm.segments:
            self._not_fields |= set(self.rows[0].loci)

    def made(self) -> dict[str, list[Item]]:
        """The items of each row that yields any, before a sample is drawn."""
        rows = matching(self.rows, self.name, self.shelf.design)
        return {row.id: items for row in rows if (items := list(self._items_of(row)))}

    def items(self) -> list[Item]:
        if not (made := self.made()):
            why = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items()) or "where matches no row"
            raise BadInput(f"{self.place}: it has no items ({why}).")
        drawn = sampled([row for row in self.rows if row.id in made], self.name, self.shelf.design)
        items = [item for row in drawn for item in made[row.id]]
        compared = {name for item in items for name in item.names}
        if absent := next((name for name in self.arm.candidates if name not in compared), None):
            raise BadInput(f'{self.place}: the candidate "{absent}" is blank in every row that is used. Leave it out.')
        return items

    def log(self) -> Json:
        files = self.editor.files if self.editor else {}
        return {
            "rows": len(self.rows),
            "skipped": dict(self.skipped),
            "edit_files": {
                name: {"author": file.author, "model": file.model, **Counter(e.review for e in file.edit if e.review)}
                for name, file in files.items()
            },
        }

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
        rival = variant.passage if variant else row.cells[column_name(rival_name)]
        fields = {name: cell.strip() for name, cell in row.cells.items() if name not in self._not_fields}
        if self.romanise:
            fields["romanised"] = self.romanise(source)
        if variant:
            types = {edit["type"] for edit in variant.edits}
            fields["type"] = types.pop() if len(types) == 1 else "mixed"
        passages = row.origin.get("passages", {})
        if variant and passages:
            refuse_scan_artefacts(rival, self.shelf.spec(passages["text"]).hyphens, f"{row.place}, once edited")
        has_text, has_rival = bool(text.strip()), bool(rival.strip())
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
            expected=None if variant else self._expected(row, text_name, rival_name),
            verdict=None if has_text and has_rival and text != rival else has_text - has_rival,
        )

    def _expected(self, row: Row, text_name: str, rival_name: str) -> int | None:
        written = column_name(row.cells.get("expected", ""))
        meanings: dict[str, int | None] = {"": None, **dict.fromkeys(TIES, 0)}
        others = dict.fromkeys(map(column_name, passage_columns(self.arm)))
        meanings |= others if self.arm.candidates else {"text": 1, "rival": -1}
        meanings |= {column_name(text_name): 1, column_name(rival_name): -1}
        if written not in meanings:
            choices = ", ".join(dict.fromkeys([*passage_columns(self.arm), "tie"]))
            raise BadInput(f'{row.place}: expected is "{written}". It names the better column: one of {choices}.')
        return meanings[written]
