"""From an arm's rows to its items."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations
from math import ceil

from voirdire.design.load import DESIGN_FILE
from voirdire.design.materials import EditFile
from voirdire.errors import BadInput
from voirdire.materials.cells import passage_columns, read_choice
from voirdire.materials.clean import refuse_scan_artefacts
from voirdire.materials.draw import luck
from voirdire.materials.item import Item, Row
from voirdire.materials.log import ArmLog, EditFileLog
from voirdire.materials.profile import profile_of
from voirdire.materials.rivals import Editor, Variant
from voirdire.materials.rows import rows_of_arm, sampled, shown_columns
from voirdire.materials.sheet import column_name
from voirdire.materials.sources import Sources
from voirdire.materials.where import matching, unlisted_labels

EDITED = "edited"
MAX_CALLS = 1_000_000
_MOST_PROFILED, _TRIED_IN_FULL = 200, 1000


class ArmBuilder:
    """Makes one arm's items, and counts the rows that it skips."""

    def __init__(self, name: str, sources: Sources, romanise: Callable[[str], str] | None) -> None:
        self.name, self.sources, self.romanise = name, sources, romanise
        self.arm = arm = sources.design.arms[name]
        self.place = f"{DESIGN_FILE}: arms.{name}"
        self.skipped: Counter[str] = Counter()
        self.rows = rows_of_arm(name, sources)
        self.editor = Editor(name, sources, self.rows, column_name(arm.text)) if arm.operator else None
        shown = shown_columns(sources.design, arm.pairs, arm.segments) or ["text", "rival"]
        self.single = sources.design.task.is_single
        # A single judgment has no expected choice, and its prompt may show a column of that name.
        self._not_fields = {"id", "cluster", "source", *shown, column_name(arm.rival) if self.single else "expected"}
        if arm.segments:
            self._not_fields |= set(self.rows[0].loci)

    def made(self, enough: int | None = None) -> dict[str, list[Item]]:
        """The items of each row that yields any. A large table is tried only until a sample would have `enough`."""
        design = self.sources.design
        rows, made = matching(self.rows, self.name, design), dict[str, list[Item]]()
        is_lazy = enough and len(rows) > _TRIED_IN_FULL and all(row.cluster == row.id for row in rows)
        for row in sorted(rows, key=lambda row: luck(design.seed, row.id)) if is_lazy else rows:
            if items := list(self._items_of(row)):
                made[row.id] = items
            if is_lazy and len(made) == enough:
                break
        return made

    def _drawn(self) -> list[Item]:
        design, sample = self.sources.design, self.arm.sample
        if self.editor:
            made = self.made(sample.size if sample and not sample.by else None)
            sizes = {row_id: len(items) for row_id, items in made.items()}
        else:
            sizes = {row.id: size for row in matching(self.rows, self.name, design) if (size := self._count(row))}
        if not sizes:
            why = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items()) or "where matches no row"
            if labels := unlisted_labels(self.rows, self.name, design):
                why += f', and does not list the label "{next(iter(labels))}"'
            raise BadInput(f"{self.place}: it has no items ({why}).")
        drawn = sampled([row for row in self.rows if row.id in sizes], self.name, design)
        if (calls := sum(sizes[row.id] for row in drawn) * (1 if self.single else 2)) > MAX_CALLS:
            raise BadInput(
                f"{self.place}: it plans {calls:,} calls or more, over the limit of {MAX_CALLS:,}. Take a sample."
            )
        if self.editor:
            return [item for row in drawn for item in made[row.id]]
        return [item for row in drawn for item in self._comparisons(row)]

    def items(self) -> list[Item]:
        items = self._drawn()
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
            unlisted_labels=dict(unlisted_labels(self.rows, self.name, self.sources.design)) or None,
        )

    def _items_of(self, row: Row) -> Iterator[Item]:
        """Those with an edited rival."""
        arm = self.arm
        assert self.editor
        if self._blank(row):
            self.skipped["blank"] += 1
            return
        variants = list(self.editor.variants(row))
        wanted = len(self.editor.operator.mechanical) if arm.each_type else 1
        self.skipped += {"not served by the operator": wanted - len(variants)}
        yield from (self._item(row, row.id + each.suffix, arm.text, EDITED, each) for each in variants)

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        """The names of each item that a row makes. A lone text has no second."""
        arm = self.arm
        if arm.candidates:
            against_baseline = [
                (each, arm.baseline) for each in arm.candidates if arm.baseline and each != arm.baseline
            ]
            return against_baseline or list(combinations(passage_columns(arm), 2))
        is_lone = self.editor or (self.single and all(column_name(arm.rival) not in row.cells for row in self.rows))
        return [(arm.text, "" if is_lone else arm.rival)]

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {name: column_name(name) for pair in self._pairs for name in pair if name}

    def _blank(self, row: Row) -> list[str]:
        blank = [
            name for name, column in self._columns.items() if column in row.cells and not row.cells[column].strip()
        ]
        if blank and self.arm.blank == "error":
            raise BadInput(
                f'{row.place}: the cell under "{blank[0]}" is blank. Fill it in, or register a rule for such cells: '
                f'arms.{self.name}.blank = "skip" or "loses".'
            )
        return blank

    def _usable_pairs(self, row: Row) -> list[tuple[str, str]]:
        if not (blank := self._blank(row)) or self.arm.blank == "loses":
            return self._pairs
        with_a_rival = [(text, rival) for text, rival in self._pairs if rival not in blank]
        return (
            with_a_rival if self.arm.blank == "text-loses" else [each for each in with_a_rival if each[0] not in blank]
        )

    def _count(self, row: Row) -> int:
        usable = len(self._usable_pairs(row))
        if usable < len(self._pairs):
            self.skipped["blank"] += len(self._pairs) - usable
        return usable

    def _comparisons(self, row: Row) -> Iterator[Item]:
        for text, rival in self._usable_pairs(row):
            yield self._item(
                row,
                f"{row.id}:{text}:{rival}" if self.arm.candidates else row.id,
                text,
                rival if column_name(rival) in row.cells else "",
            )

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
