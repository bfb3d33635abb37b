"""The text of a design for a user's table."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property
from math import comb
from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.jurors import FREE
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.design.materials import Arm, Text
from voirdire.design.model import Design
from voirdire.design.validation import validate
from voirdire.design.workspace import load_workspace
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.arms import ArmBuilder
from voirdire.materials.cells import TIES, grade_of
from voirdire.materials.lexicon import language_code
from voirdire.materials.readers.mqm import MQM
from voirdire.materials.sheet import Line, column_name
from voirdire.materials.sources import Sources
from voirdire.plan.cost import price_of
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import Plan
from voirdire.start import asking
from voirdire.start.jury import jury
from voirdire.start.labels import LabelColumns, breakdowns, verdict_keys
from voirdire.start.own_prompt import Converted, convert, placeholders_in
from voirdire.start.pricing import Pricing
from voirdire.start.request import TableRequest
from voirdire.start.sizing import CARD_ROWS, FEWEST_ROWS, ROWS_FOR_LOOKS, Sizing
from voirdire.start.survey import Survey, clusters, filled, survey
from voirdire.start.templates import render
from voirdire.untrusted import printable

_DAMAGE = ["number", "negation", "name", "omission", "addition"]
_DOSES = {"light": 1, "medium": 2, "heavy": 3}
_ROWS_FOR_STRICT_BOUNDS = 20
_FEWEST_FOR_LOOKS, _MOST_FREE_CALLS = 50, 100_000
_ENOUGH_TO_PLANT = 200
_BEYOND_THE_ROW = 4000
_LABELLER, _USUAL_LABELS = "people", 100


def points(share: Decimal) -> str:
    return f"{(100 * share).normalize():f} points"


def _stored_names(tables: Sequence[Path]) -> list[str]:
    """Files of one name are told apart by their folders."""
    names = [each.name for each in tables]
    if len(set(map(str.casefold, names))) < len(names):
        names = [f"{each.resolve().parent.name}-{each.name}" for each in tables]
    if len(set(map(str.casefold, names))) < len(names):
        raise BadInput("--from names the same file twice, or two that cannot be told apart. Rename one.")
    return [printable(name) or "" for name in names]


class Writer:
    """Writes the design for a table, at any number of rows."""

    def __init__(self, request: TableRequest, may_stop_early: bool = True) -> None:
        self.request, self._may_stop_early, given = request, may_stop_early, Files(Path())
        self.data = dict(zip(_stored_names(request.tables), map(given.data, map(str, request.tables)), strict=True))
        given.read |= self.data
        file, *also = self.data
        spec = validate(Text, {"file": file, "also": also, "encoding": request.encoding}, {"--encoding": {}})
        prompt = given.text(str(request.prompt), "utf-8", "Save it as UTF-8.") if request.prompt else ""
        self.table: Survey = survey(given, spec, request, placeholders_in(prompt))
        self.roster, self.jurors, self.names = jury(request.folder, request.jurors)
        longest_row = max(
            (sum(len(cell.encode()) for cell in line.cells.values()) for line in self.table.lines), default=0
        )
        roster, longest_input = (
            load_workspace(request.folder).jurors,
            longest_row + len(prompt.encode()) + _BEYOND_THE_ROW,
        )
        self.pricing = Pricing(self.jurors, [roster[name] for name in self.roster], longest_input)
        self.own_prompt = self._seat_prompt(prompt) if request.prompt else Converted()
        self.labels = LabelColumns.of(self.table, request)
        self.kind = request.kind or asking.likely_kind(request, self.table, self.labels)
        asking.refuse_if_unfit(self.kind, request, self.table, self.labels, len(self.names))
        self.all_rows, self.table = len(self.table.lines), replace(self.table, lines=self._usable_lines())
        self.people = self._people()
        self.tests_agreement = bool(self.people)
        """Off if the labels are too few, or too alike, for any jury to be shown to agree with them."""
        self.groups, self.clustered = self.table.groups(), clusters(self.table.lines) < len(self.table.lines)
        self.languages = {group: self.table.language(lines) for group, lines in self.groups.items()}
        # Edits borrow only from rows of the same language, so the column serves wherever it tells languages apart.
        are_codes = all(len(language_code(group)) <= 3 for group in self.groups)
        by_column = not self.table.language_column and are_codes and len(set(self.languages.values())) > 1
        self.language = self.table.group if self.table.group and by_column else self.table.language(self.table.lines)
        base = self._design(self._render("head", rows=0, ceiling=Decimal(0)) + '[arms.any]\npairs = "table"\n')
        asking.refuse_rate_without_verdicts(self.kind, base)
        self._base_design, self._served = base, dict[str, tuple[int, int]]()
        self.sizing = Sizing(
            self.table, self.kind, [juror.order_blind for juror in base.jurors.values()], request.single
        )
        self._sources = Sources(base, self._files(""))
        self.calibration_sizes: dict[str, int] = {}
        self.sighted = sum(not juror.order_blind for juror in base.jurors.values())

    def _seat_prompt(self, prompt: str) -> Converted:
        readers = [juror for juror in self.jurors.values() if juror["provider"] not in ("local", "person", "column")]
        if self.roster or not readers:
            raise BadInput(
                "--prompt needs a model to send it to. Describe one with --juror PROVIDER:MODEL, and not by the roster."
            )
        converted = convert(prompt, self.table, self.request)
        for juror in readers:
            # A simulated juror answers in our own format, whatever it is asked.
            wanted = ("system", "user") if juror["provider"] == "simulated" else converted.keys
            juror["prompt"] = {key: value for key, value in converted.keys.items() if key in wanted}
        return converted

    @cached_property
    def question(self) -> str:
        return asking.question_for_jurors(self.request, self.table, self.plants_errors)

    @property
    def old_and_new(self) -> tuple[str, str]:
        return asking.old_and_new(self.request, self.table)

    @property
    def is_free(self) -> bool:
        jurors = self._base_design.jurors.values()
        return all(price_of(juror) == FREE and juror.provider not in ("person", "function") for juror in jurors)

    def first_rows(self) -> int:
        """As many as the question needs or, if they cost nothing, as many as there are."""
        available = len(self.table.lines)
        if self.request.rows:
            return min(available, self.request.rows)
        rows = min(available, self.sizing.wanted_rows())
        if self.is_free and self.kind != "calibrate":
            calls = 2 * len(self.names) * max(1, comb(len(self.table.candidates), 2))
            return max(rows, min(available, _MOST_FREE_CALLS // calls))
        return min(available, round(ROWS_FOR_LOOKS * rows)) if self.stops_early(rows) else rows

    def _people(self) -> Json:
        """The design's table of that name."""
        table, lines = self.table, self.table.lines
        if self.kind == "regress":
            return {}
        if self.labels and self.labels.cells(lines):
            people: Json = {
                "scores" if self.labels.are_compared(lines, self.request) else "columns": self.labels.raters
            }
            if (
                self.kind == "rate"
                and not self.request.random_labels
                and len(filled(lines, self.labels.columns, 1)) < len(lines)
            ):
                raise BadInput(
                    "Labels can correct a rate only if their rows were drawn at random. If they were, say so "
                    "with --random-labels. "
                    "If not, leave their column out, and a sample is drawn for people to label."
                )
            # Only our own weights count errors. WMT publishes the same scores negated, under the same name.
            if table.sheet.maker == MQM and table.labels == ["mqm_*"] and "scores" in people:
                people["lower_is_better"] = True
            people |= {"random": True} if self.request.random_labels else {}
            people |= verdict_keys(self.labels.cells(lines), self.request.scale) if self.request.single else {}
        elif self.kind in ("agree", "rate"):
            if not (labellers := [name for name, juror in self.jurors.items() if juror["provider"] == "person"]):
                self.jurors[_LABELLER], labellers = {"provider": "person"}, [_LABELLER]
            people = {"jurors": labellers, "sample": min(len(lines), self.request.to_label or _USUAL_LABELS)}
        else:
            return {}
        taken = {table.source, *table.candidates, *self.labels.columns, "id", "expected"}
        taken |= {
            juror["column"].replace("*", name)
            for juror in self.jurors.values()
            if "column" in juror
            for name in table.candidates
        }
        taken |= {name for name in table.columns if any(fnmatchcase(name, pattern) for pattern in table.labels)}
        fields = breakdowns({name: [line.cells[name] for line in lines] for name in table.columns if name not in taken})
        return people | ({"by": fields} if fields else {})

    @property
    def plants_errors(self) -> bool:
        return self.kind in ("calibrate", "rank", "regress")

    @property
    def allows_a_tie(self) -> bool:
        return not self.request.single and (
            "jurors" in self.people or "N" in self.own_prompt.keys.get("labels", {}).values()
        )

    def stops_early(self, rows: int) -> bool:
        """For a ranking that is paid for. Agreement with people needs every pair, and few rows save little."""
        jurors = self._base_design.jurors.values()
        is_paid = any(price_of(juror) != FREE for juror in jurors) and all(
            juror.provider != "person" for juror in jurors
        )
        return (
            self.kind == "rank"
            and self._may_stop_early
            and is_paid
            and not self.people
            and self.sizing.smallest_group(rows)[0] >= _FEWEST_FOR_LOOKS
        )

    @property
    def has_larger_totals(self) -> bool:
        """Whether a cluster can score more than one point."""
        return self.clustered or len(self.names) > 1 or bool(self.request.scale)

    def margin(self, rows: int) -> Decimal:
        sizing, counted = self.margin_sizing(rows)
        return self.request.margin or sizing.margin(counted)

    def margin_sizing(self, rows: int) -> tuple[Sizing, int]:
        """Texts that people pass and fail are tested apart, so the rarer kind sets the margin."""
        if not self.request.single or self.kind == "regress":
            return self.sizing, rows
        passed = self._passed_lines()
        numbers = {line.number for line in passed}
        rarer = min(passed, [line for line in self.table.lines if line.number not in numbers], key=len)
        if not rarer:
            raise BadInput(
                f"{self.request.table}: people pass all of these texts, or none, so a judge that never looks "
                "would do as well."
            )
        return Sizing(replace(self.table, lines=rarer), self.kind, [], True), max(
            1, len(rarer) * rows // len(self.table.lines)
        )

    def _passed_lines(self) -> list[Line]:
        """By the first rater's label of the first candidate."""
        task, column = self._base_design.task, self.labels.columns[0]
        grades = ((line, grade_of(line.cells[column], task.scale)) for line in self.table.lines)
        return [line for line, grade in grades if grade is not None and grade - task.scale[0] >= task.steps_to_pass]

    @property
    def sound_rows(self) -> Json:
        """A `where`. An error that is planted in a text which fails already could not be seen to matter."""
        if not (self.request.single and "columns" in self.people):
            return {}
        column, passed = self.labels.columns[0], self._passed_lines()
        return (
            {column: sorted({line.cells[column].strip() for line in passed})}
            if clusters(passed) >= 2 * FEWEST_ROWS
            else {}
        )

    @property
    def labelled_rows(self) -> Json:
        """A `where`, if a row of this table or of a later one would be of no use for want of a label."""
        if not self._needs_labels or len(self.labels.columns) > 1:
            return {}
        return {self.labels.columns[0]: sorted({*self.labels.cells(self.table.lines), *self._possible_labels()})}

    def _possible_labels(self) -> list[str]:
        """A later table may have some that this one lacks."""
        if not self.request.single:
            return [*self.table.names, *([] if self.kind == "replace" else ["tie"])]
        low, high = self._base_design.task.scale
        if self._base_design.task.is_pass_or_fail:
            return ["pass", "fail"]
        return list(map(str, range(low, high + 1)))

    @property
    def _needs_labels(self) -> bool:
        return self.kind in ("replace", "agree") and bool(self.labels.cells(self.table.lines))

    def _usable_lines(self) -> list[Line]:
        table = self.table
        needed = self.old_and_new[:1] if self.kind == "regress" else table.candidates
        lines = filled(table.lines, list(map(column_name, needed)), min(2, len(needed)))
        if len(self.labels.columns) == 1 and (self._needs_labels or self.kind == "replace"):
            useless = ("", *TIES) if self.kind == "replace" and not self.request.single else ("",)
            lines = [line for line in lines if column_name(line.cells[self.labels.columns[0]]) not in useless]
        if not lines:
            wanted = " and names the better one" if self.kind == "replace" else ""
            raise BadInput(f"{self.request.table}: no row has the texts to judge{wanted}.")
        return lines

    def _files(self, text: str) -> Files:
        files = Files(self.request.folder)
        files.read |= {DESIGN_FILE: text.encode(), **self.data}
        return files

    def _design(self, text: str) -> Design:
        return load_design(self._files(text))

    def served(self, **arm: object) -> tuple[int, int]:
        """The rows from which an arm with these keys can make items, and their clusters."""
        if (key := repr(arm)) not in self._served:
            spec = Arm.model_validate({"pairs": "table", "text": self.table.candidates[0], "blank": "skip", **arm})
            self._sources.design = self._base_design.model_copy(update={"arms": {"trial": spec}})
            asked_for = self.request.rows if self.kind == "calibrate" else None
            made = ArmBuilder("trial", self._sources, None).made(max(_ENOUGH_TO_PLANT, asked_for or 0))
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
            return {"margin": self.margin(rows), "points": points(self.margin(rows))}
        if self.kind in ("agree", "rate"):
            return {}
        if self.kind == "regress":
            size, independent = self.served(operator="damage", language=self.language, text=self.old_and_new[0])
            self._require(independent, FEWEST_ROWS)
            margin = self.margin(rows)
            return {"size": min(size, CARD_ROWS), "margin": margin, "share": f"{(100 * margin).normalize():f}%"}
        if self.kind == "rank":
            wanted = self.sizing.calibration_rows(rows)
            where = {
                group: {self.table.group: [group]} if self.table.group else self.sound_rows for group in self.groups
            }
            served = {
                g: self.served(operator="damage", language=code, where=where[g]) for g, code in self.languages.items()
            }
            self._require(min(independent for _, independent in served.values()), 5)
            sizes = {group: min(wanted, size) for group, (size, _) in served.items()}
            return {"sizes": sizes, "where": where, "alpha": self.sizing.group_alpha}
        arms: Json = {dose: {"operator": "damage", "dose": dose} for dose in _DOSES}
        arms |= {name: {"operator": name} for name in ("sham", "padding", "instruction")}
        served = {name: self.served(language=self.language, where=self.sound_rows, **arm) for name, arm in arms.items()}
        self._require(min(served[name][1] for name in ("light", "padding", "instruction")), FEWEST_ROWS)
        sizes = {name: min(rows, size) for name, (size, independent) in served.items() if independent >= FEWEST_ROWS}
        self.calibration_sizes = sizes
        doses = [dose for dose in reversed(_DOSES) if dose in sizes]
        return {
            "sizes": sizes,
            "doses": doses,
            "repeats": self.sighted * (1 if self.request.single else 2) * (sizes["padding"] + sizes["instruction"]),
            "on_the_scale": any(not juror.is_metric for juror in self._base_design.jurors.values()),
            "least_sd": Decimal("0.15") * self._base_design.task.steps,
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
        return render(
            name, it=self, table=self.table, single=self.request.single, damage=_DAMAGE, dose_sizes=_DOSES, **values
        )
