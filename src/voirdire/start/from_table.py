"""A complete design for a user's table, sized by the planner and fitted to a budget."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from importlib.resources import files as package_files
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined

from voirdire.analysis.findings import Findings
from voirdire.audit.logic import logic_problems
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.problem import BLOCKING
from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design, validate
from voirdire.design.materials import Arm, Text
from voirdire.design.model import Budget, Design
from voirdire.errors import BadInput
from voirdire.exact import Json, round_up
from voirdire.materials.arms import TIES, ArmBuilder
from voirdire.materials.lexicon import language_code
from voirdire.materials.shelf import Shelf
from voirdire.materials.tables import Line, column_name
from voirdire.plan.cost import quote
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import Plan
from voirdire.start.jury import jury
from voirdire.start.sizing import FEWEST_ROWS, Sizing
from voirdire.start.survey import Survey, clusters, filled, survey

_DAMAGE = ["number", "negation", "name", "omission", "addition"]
_DOSES = {"light": 1, "medium": 2, "heavy": 3}


@dataclass(frozen=True)
class Request:
    folder: Path
    table: Path
    jurors: Sequence[str]
    budget: str | Decimal | None
    source: str
    candidates: Sequence[str]
    group: str | None
    encoding: str


def design_for(request: Request) -> tuple[dict[str, bytes], Json]:
    """The files of the new experiment, and what there is to say about it."""
    writer = Writer(request)
    budget = None
    if request.budget is not None:
        budget = validate(Budget, {"ceiling": str(request.budget).removeprefix("$")}, {"--budget": {}}).ceiling
    rows, fewest_rows = writer.sizing.wanted_rows(), min(writer.sizing.fewest_rows(), writer.sizing.wanted_rows())
    while True:
        priced = quote(plan := writer.plan(rows))
        price = Decimal(priced["worst_case_usd"])
        if budget is None or price <= budget:
            break
        if rows <= fewest_rows:
            raise BadInput(
                f"--budget: the smallest sound design costs ${price} at worst. Raise it, or seat cheaper jurors."
            )
        rows = max(fewest_rows, min(rows - 1, int(rows * budget / price)))
    text = writer.text(rows, round_up(price, Decimal("0.01")) if budget is None else budget)
    _refuse_if_hopeless(plan, request.table)
    lead = writer.sizing.detectable(rows)
    notes = [
        *writer.notes(rows),
        f"It makes {priced['calls']} calls, "
        f"for about ${priced['central_usd']} and at worst ${priced['worst_case_usd']}.",
    ]
    facts = {"kind": writer.kind, "rows": rows, "detectable_difference": lead, "notes": notes}
    facts |= {key: priced[key] for key in ("calls", "worst_case_usd", "central_usd")}
    return {DESIGN_FILE: text.encode(), writer.file: writer.data}, facts


def _refuse_if_hopeless(plan: Plan, table: Path) -> None:
    problems = logic_problems(Outcomes(Findings(plan)), [])
    if found := next((each for each in problems if each.code == "unreachable" and each.severity == BLOCKING), None):
        raise BadInput(
            f"{table}: too few independent rows have texts that differ. {found.message} "
            "Add rows or clusters, or compare fewer candidates."
        )


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    return (
        str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


class Writer:
    def __init__(self, request: Request) -> None:
        self.request, given = request, Files(Path())
        spec = validate(Text, {"file": str(request.table), "encoding": request.encoding}, {"--encoding": {}})
        self.table: Survey = survey(given, spec, request.source, request.candidates, request.group)
        self.file, self.data, self.encoding = request.table.name, given.data(spec.file), spec.encoding
        self.roster, self.jurors, self.names = jury(request.folder, request.jurors)
        self.kind = "calibrate" if len(self.table.candidates) == 1 else "rank"
        if "expected" in self.table.columns and len(self.table.candidates) == 2 and len(request.jurors) == 2:
            self.kind = "replace"
        self.all_rows, self.table = len(self.table.lines), replace(self.table, lines=self._usable_lines())
        self.sizing = Sizing(self.table, self.kind)
        self.groups, self.clustered = self.sizing.groups, clusters(self.table.lines) < len(self.table.lines)
        self.languages = {group: self.table.language(lines) for group, lines in self.groups.items()}
        # Edits borrow only from rows of the same language, so the column serves wherever it tells languages apart.
        coded = all(code in (language_code(group), "und") for group, code in self.languages.items())
        by_column = len(self.groups) > 1 and (coded or len(set(self.languages.values())) > 1)
        self.language = self.table.group if by_column else self.table.language(self.table.lines)
        base = self._design(self._render("head", rows=0, ceiling=Decimal(0)) + '[arms.any]\npairs = "table"\n')
        self._shelf_design, self._served = base, dict[str, tuple[int, int]]()
        self.sighted = sum(not juror.order_blind for juror in base.jurors.values())

    def _usable_lines(self) -> list[Line]:
        table = self.table
        lines = filled(table.lines, table.candidates, min(2, len(table.candidates)))
        if self.kind == "replace":
            lines = [line for line in lines if column_name(line.cells["expected"]) not in ("", *TIES)]
        if not lines:
            wanted = " and names the better one" * (self.kind == "replace")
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
            design = self._shelf_design.model_copy(update={"arms": {"trial": spec}})
            made = ArmBuilder("trial", Shelf(design, self._files("")), None).made()
            self._served[key] = len(made), len({items[0].cluster for items in made.values()})
        return self._served[key]

    def notes(self, rows: int) -> list[str]:
        table, lead = self.table, self.sizing.detectable(rows)
        asks = {
            "calibrate": f"It asks whether the jury can be trusted on the column {table.candidates[0]}",
            "rank": f"It asks which of {', '.join(table.candidates)} is best"
            + (f", for each {table.group}" if table.group else ""),
            "replace": f"It asks whether {self.names[-1]} is no worse than {self.names[0]}",
        }
        if self.kind == "replace":
            reach = f"Its margin is {lead:.0%} of rows, about the narrowest that two equally good jurors would clear."
        elif lead is None:
            reach = "With so few rows it will miss all but a clean sweep."
        else:
            reach = f"The smallest difference that it can detect, four times in five, is a lead of {lead:.0%} of rows."
        lack = "a text, or a winner under expected" if self.kind == "replace" else "the texts to judge"
        used = (table.source, table.group, *table.candidates, "id", "cluster", "expected")
        unused = [each for each in table.columns if each not in used]
        lacking = self.all_rows - len(table.lines)
        remarks = [
            (lacking, f"{lacking} rows lack {lack}."),
            (
                self.clustered,
                f"They are in {min(rows, clusters(table.lines))} clusters, and those are what a test counts.",
            ),
            (table.unfit_group, f"All rows are judged TOGETHER: {table.unfit_group} has blanks or too many values."),
            (unused and not self.request.candidates, f"Not judged: {', '.join(unused)}. To choose, use --candidate."),
            (
                unused and not table.source,
                f"Jurors see NO SOURCE. If one of {', '.join(unused)} is it, say so with --source.",
            ),
            (not self.request.jurors, "The jurors are two local models, which need the extra `local`. See --juror."),
        ]
        opening = f"{asks[self.kind]}, on {rows} of {self.all_rows} rows."
        return [opening, *(remark for applies, remark in remarks if applies), reach]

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
                "margin": self.sizing.margin(rows),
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
        self._require(served["light"][1], FEWEST_ROWS)
        sizes = {name: min(rows, size) for name, (size, independent) in served.items() if independent >= FEWEST_ROWS}
        doses = [dose for dose in reversed(_DOSES) if dose in sizes]
        return {
            "sizes": sizes,
            "doses": doses,
            "repeats": self.sighted * min(60, 2 * sum(sizes[dose] for dose in doses)),
        }

    def _require(self, served: int, needed: int) -> None:
        if served < needed:
            each = " in each group" if self.kind == "rank" and self.table.group else ""
            unit = "clusters" if self.clustered else "rows"
            raise BadInput(
                f"{self.request.table}: damage can be planted in {served} {unit}, and a test needs {needed}{each}."
            )

    def _render(self, name: str, **values: object) -> str:
        def read(template: str) -> str:
            return package_files(__package__).joinpath("designs", f"{template}.toml.jinja").read_text("utf-8")

        jinja = Environment(
            loader=FunctionLoader(read), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
        )
        jinja.filters |= {"toml": _toml, "key": _key}
        return jinja.get_template(name).render(it=self, table=self.table, damage=_DAMAGE, dose_sizes=_DOSES, **values)
