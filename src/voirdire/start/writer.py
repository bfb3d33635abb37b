"""The text of a design for a user's table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design, validate
from voirdire.design.materials import Arm, Text
from voirdire.design.model import Design
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.arms import ArmBuilder
from voirdire.materials.cells import TIES
from voirdire.materials.lexicon import language_code
from voirdire.materials.sources import Sources
from voirdire.materials.tables import Line, column_name
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import Plan
from voirdire.start.jury import jury
from voirdire.start.sizing import FEWEST_ROWS, Sizing
from voirdire.start.survey import Survey, clusters, filled, survey
from voirdire.start.templates import render

_DAMAGE = ["number", "negation", "name", "omission", "addition"]
_DOSES = {"light": 1, "medium": 2, "heavy": 3}
_ROWS_FOR_STRICT_BOUNDS = 20


def points(share: Decimal) -> str:
    return f"{(100 * share).normalize():f} points"


@dataclass(frozen=True)
class TableRequest:
    """What `init --from` was given."""

    folder: Path
    table: Path
    jurors: Sequence[str]
    budget: str | Decimal | None
    source: str
    candidates: Sequence[str]
    group: str | None
    encoding: str
    margin: str | Decimal | None


class Writer:
    """Writes the design for a table, at any number of rows."""

    def __init__(self, request: TableRequest) -> None:
        self.request, given = request, Files(Path())
        spec = validate(Text, {"file": str(request.table), "encoding": request.encoding}, {"--encoding": {}})
        self.table: Survey = survey(given, spec, request.source, request.candidates, request.group)
        self.file, self.data, self.encoding = request.table.name, given.data(spec.file), spec.encoding
        self.roster, self.jurors, self.names = jury(request.folder, request.jurors)
        self.kind = "calibrate" if len(self.table.candidates) == 1 else "rank"
        if "expected" in self.table.columns and len(self.table.candidates) == 2 and len(request.jurors) == 2:
            self.kind = "replace"
        self.all_rows, self.table = len(self.table.lines), replace(self.table, lines=self._usable_lines())
        self.stated_margin = self._stated_margin()
        self.groups, self.clustered = self.table.groups(), clusters(self.table.lines) < len(self.table.lines)
        self.languages = {group: self.table.language(lines) for group, lines in self.groups.items()}
        # Edits borrow only from rows of the same language, so the column serves wherever it tells languages apart.
        coded = all(code in (language_code(group), "und") for group, code in self.languages.items())
        by_column = len(self.groups) > 1 and (coded or len(set(self.languages.values())) > 1)
        self.language = self.table.group if by_column else self.table.language(self.table.lines)
        base = self._design(self._render("head", rows=0, ceiling=Decimal(0)) + '[arms.any]\npairs = "table"\n')
        self._base_design, self._served = base, dict[str, tuple[int, int]]()
        self.sizing = Sizing(self.table, self.kind, [juror.order_blind for juror in base.jurors.values()])
        self.sighted = sum(not juror.order_blind for juror in base.jurors.values())

    def _stated_margin(self) -> Decimal | None:
        if (written := self.request.margin) is None:
            return None
        if self.kind != "replace":
            raise BadInput(
                "--margin goes with two jurors, and a table that has two candidates and the column expected."
            )
        text = str(written).strip().replace(",", ".")
        with suppress(InvalidOperation):
            value = Decimal(text.removesuffix("%"))
            value = value / 100 if text.endswith("%") else value
            if 0 < value < 1 and value == round(value, 3):
                return value
        raise BadInput(f'--margin: "{written}" is not a share between 0 and 1 in thousandths, such as 0.1 or 10%.')

    def margin(self, rows: int) -> Decimal:
        return self.stated_margin or self.sizing.margin(rows)

    def _usable_lines(self) -> list[Line]:
        table = self.table
        lines = filled(table.lines, table.candidates, min(2, len(table.candidates)))
        if self.kind == "replace":
            lines = [line for line in lines if column_name(line.cells["expected"]) not in ("", *TIES)]
        if not lines:
            wanted = " and names the better one" if self.kind == "replace" else ""
            raise BadInput(f"{self.request.table}: no row has the texts to judge{wanted}.")
        return lines

    def _files(self, text: str) -> Files:
        files = Files(self.request.folder)
        files.read |= {DESIGN_FILE: text.encode(), self.file: self.data}
        return files

    def _design(self, text: str) -> Design:
        return load_design(self._files(text))

    def served(self, **arm: object) -> tuple[int, int]:
        """The rows from which an arm with these keys can make items, and their clusters."""
        if (key := repr(arm)) not in self._served:
            spec = Arm.model_validate({"pairs": "table", "text": self.table.candidates[0], "blank": "skip", **arm})
            design = self._base_design.model_copy(update={"arms": {"trial": spec}})
            made = ArmBuilder("trial", Sources(design, self._files("")), None).made()
            self._served[key] = len(made), len({items[0].cluster for items in made.values()})
        return self._served[key]

    def plan(self, rows: int) -> Plan:
        files = self._files(self.text(rows, Decimal(0)))
        return build_plan(load_design(files), files)

    def text(self, rows: int, ceiling: Decimal) -> str:
        return self._render("head", rows=rows, ceiling=ceiling) + self._render(
            self.kind, rows=rows, **self._parts(rows)
        )

    def _parts(self, rows: int) -> Json:
        if self.kind == "replace":
            return {
                "margin": self.margin(rows),
                "points": points(self.margin(rows)),
                "winners": sorted({e.cells["expected"].strip() for e in self.table.lines}),
            }
        if self.kind == "rank":
            wanted = self.sizing.calibration_rows(rows)
            where = {group: {"where": {self.table.group: [group]}} if self.table.group else {} for group in self.groups}
            served = {
                g: self.served(operator="damage", language=code, **where[g]) for g, code in self.languages.items()
            }
            self._require(min(independent for _, independent in served.values()), 5)
            sizes = {group: min(wanted, size) for group, (size, _) in served.items()}
            return {"sizes": sizes, "alpha": self.sizing.group_alpha}
        arms: Json = {dose: {"operator": "damage", "dose": dose} for dose in _DOSES}
        arms |= {name: {"operator": name} for name in ("sham", "padding", "instruction")}
        served = {name: self.served(language=self.language, **arm) for name, arm in arms.items()}
        self._require(min(served[name][1] for name in ("light", "padding", "instruction")), FEWEST_ROWS)
        sizes = {name: min(rows, size) for name, (size, independent) in served.items() if independent >= FEWEST_ROWS}
        doses = [dose for dose in reversed(_DOSES) if dose in sizes]
        return {
            "sizes": sizes,
            "doses": doses,
            "repeats": self.sighted * 2 * (sizes["padding"] + sizes["instruction"]),
            "few": min(sizes["padding"], served["padding"][1]) < _ROWS_FOR_STRICT_BOUNDS,
        }

    def _require(self, served: int, needed: int) -> None:
        if served < needed:
            each = " in each group" if self.kind == "rank" and self.table.group else ""
            unit = "clusters" if self.clustered else "rows"
            raise BadInput(
                f"{self.request.table}: damage can be planted in {served} {unit}, and a test needs {needed}{each}."
            )

    def _render(self, name: str, **values: object) -> str:
        return render(name, it=self, table=self.table, damage=_DAMAGE, dose_sizes=_DOSES, **values)
