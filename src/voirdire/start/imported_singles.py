"""Single judgments that were made elsewhere, as an ordinary design whose jurors are columns."""

import json
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from math import comb
from pathlib import Path
from unicodedata import normalize

from voirdire.analysis.findings import Findings
from voirdire.analysis.people import AgreementStatistic
from voirdire.analysis.soundness import check_selections
from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.cells import read_number
from voirdire.materials.sheet import Sheet, column_name
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import Plan
from voirdire.record.history import History
from voirdire.record.registration import register
from voirdire.record.store import Record
from voirdire.start.folder import create
from voirdire.start.imported_pairs import title_for
from voirdire.start.labels import breakdowns, grade_of
from voirdire.start.request import read_meaning
from voirdire.start.templates import imported_design
from voirdire.start.wide import Wide, widen
from voirdire.untrusted import printable

_TABLE = "judgments.jsonl"
# A whole score that no person gave is on the scale if jurors give it this often. A rarer one may be an error code.
_OFTEN = 0.01
_MOST_PAIRS = 20_000


@dataclass(frozen=True)
class Grading:
    """What the user said of the scores and the labels."""

    scale: tuple[int, int] | None
    pass_at: float | None
    random_labels: bool
    prompt: Json | None


def record_singles(sheet: Sheet, folder: Path, stored: dict[str, bytes], grading: Grading) -> list[str]:
    """Registers the design, which a run then reads off its table. Returns what was assumed."""
    importer = _Importer(sheet, grading)
    table = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in importer.wide.rows).encode()
    keys, files = importer.design(list(stored)), Files(folder)

    def planned() -> Plan:
        files.read |= stored | {_TABLE: table, DESIGN_FILE: imported_design(keys)}
        return build_plan(load_design(files), files)

    plan = planned()
    tests = Findings(plan).statistics.items()
    if untestable := [
        name for name, each in tests if not each.positions or (isinstance(each, AgreementStatistic) and each.fault())
    ]:
        keys["findings"] = {name: each for name, each in keys["findings"].items() if name not in untestable}
        plan = planned()
    if gates := _agreement_gates(importer.wide.jurors, keys["findings"]):
        keys["gates"] = gates
        plan = planned()
    check_selections(plan)
    create(folder, files.read)
    with Record(folder, create=True) as record:
        register(History(record), plan, files, [])
    return importer.notes


def _agreement_gates(jurors: list[str], findings: Json) -> Json:
    return {
        name: {
            "requires": f"{name}-agrees",
            "otherwise": "label",
            "figures": [f"{name}-best"],
            "text": f"{name} was not shown to agree with the people",
        }
        for name in jurors
        if {f"{name}-agrees", f"{name}-best"} <= findings.keys()
    }


def _numbers(cells: list[str]) -> list[Decimal]:
    return [number for cell in cells if (number := read_number(cell)) is not None]


def _whole(numbers: list[Decimal]) -> list[int]:
    return [int(number) for number in numbers if number == int(number)]


class _Importer:
    def __init__(self, sheet: Sheet, grading: Grading) -> None:
        self.sheet, self.grading, self.verdict = sheet, grading, "reply" if grading.prompt else "score"
        self.wide: Wide = widen(sheet, self.verdict)
        self.labels = [cell for _, cells in sheet.lines if (cell := cells.get("expected", "").strip())]
        self.scores: dict[str, list[Decimal]] = {juror: [] for juror in self.wide.jurors}
        for _, cells in sheet.lines if not grading.prompt else ():
            self.scores[normalize("NFC", cells["juror"]).strip()] += _numbers([cells["score"]])
        numbers = _numbers(self.labels)
        self.labels_are_compared = len(self.wide.systems) > 1 and len(_whole(numbers)) < len(numbers)
        self.labels_are_verdicts = bool(self.labels) and all(grade_of(cell, (0, 1)) is not None for cell in self.labels)
        self.metrics = [juror for juror in self.scores if self._is_metric(self.scores[juror])]
        self.scale = grading.scale or self._likely_scale()
        self._check_labels()
        self.notes = self._notes()

    def _is_metric(self, scores: list[Decimal]) -> bool:
        if 2 * len(_whole(scores)) < len(scores):
            return True
        beyond_verdicts = sum(score not in (0, 1) for score in scores) > _OFTEN * len(scores)
        return self.labels_are_verdicts and beyond_verdicts and not self.grading.scale

    def _likely_scale(self) -> tuple[int, int]:
        given = Counter(
            score for juror, scores in self.scores.items() if juror not in self.metrics for score in _whole(scores)
        )
        labelled = [] if self.labels_are_compared else _whole(_numbers(self.labels))
        used = {
            *labelled,
            *(
                score
                for score, count in given.items()
                if count > _OFTEN * given.total() and not (score < 0 and count == 1)
            ),
        }
        if used <= {0, 1}:
            return 0, 1
        if not 0 < max(used) - min(used) <= 1000:
            raise BadInput(f"{self.sheet.file}: the scores do not show their scale. Give it, as in --scale 1-5.")
        return min(1, *used), max(used)

    def _check_labels(self) -> None:
        grading, (low, high) = self.grading, self.scale
        for number, cells in self.sheet.lines:
            if not (cell := cells.get("expected", "").strip()):
                continue
            if (read_number(cell) if self.labels_are_compared else grade_of(cell, self.scale)) is None:
                raise BadInput(
                    f'{self.sheet.file}, line {number}: expected is "{cell[:40]}". It is pass, fail, a whole '
                    f"number from {low} to {high}, or empty."
                )
        if self.metrics and self.labels and not self.labels_are_compared and grading.pass_at is None:
            raise BadInput(
                f"The scores of {self.metrics[0]} are not on the scale of people's labels. Give the least "
                "that passes, with --pass-at."
            )
        if (
            grading.pass_at is not None
            and not self.metrics
            and not (low < grading.pass_at <= high and grading.pass_at % 1 == 0)
        ):
            raise BadInput(
                f"--pass-at is a whole number above {low}, and at most {high}. If that is not the scale, give --scale."
            )
        if grading.random_labels and (not self.labels or self.labels_are_compared):
            raise BadInput("--random-labels needs labels under expected that are pass, fail or whole scores.")

    @property
    def _pass_at(self) -> int:
        low, high = self.scale
        stated = self.grading.pass_at
        return (
            int(stated)
            if stated is not None and low < stated <= high and stated % 1 == 0
            else low + (high - low) // 2 + 1
        )

    def _notes(self) -> list[str]:
        (low, high), notes = self.scale, []
        if self.scale != (0, 1) and not self.grading.scale:
            notes.append(f"The scale is guessed from the table, as {low} to {high}. If that is wrong, give --scale.")
        if self.scale != (0, 1):
            hint = " To change that, give --pass-at." if self.grading.pass_at is None else ""
            notes.append(f"A score of {self._pass_at} or more passes.{hint}")
        for juror, scores in self.scores.items():
            if juror in self.metrics:
                notes.append(
                    f"The scores of {juror} are taken to be on a scale of their own, where the higher is better."
                )
            elif off := [score for score in scores if not low <= score <= high or score % 1]:
                values = ", ".join(map(str, sorted(set(off))[:5]))
                notes.append(
                    f"{len(off)} scores of {juror} are off the scale ({values}). They are void: left out, and "
                    "never clipped."
                )
        if any(score % 1 for juror, scores in self.scores.items() if juror not in self.metrics for score in scores):
            notes.append("The scale has whole numbers only. To keep half points, double every score and label.")
        if self.labels_are_compared:
            notes.append("People's numbers say only which of two systems is better. The higher is taken to be.")
        if len(self.wide.systems) > 1 and not self._compares:
            notes.append(
                f"Systems are not tested against each other, as they share no item, or make over {_MOST_PAIRS:,} pairs."
            )
        return notes

    @property
    def _pairs(self) -> int:
        systems = list(map(column_name, self.wide.systems))
        return sum(comb(sum(system in row for system in systems), 2) for row in self.wide.rows)

    @property
    def _compares(self) -> bool:
        return self._pairs > 0 and (self._pairs <= _MOST_PAIRS or self.labels_are_compared)

    @property
    def _title(self) -> str:
        file = printable(Path(self.sheet.file).name)
        if self.labels and self.grading.random_labels and not self.labels_are_compared:
            return f"What share of the texts in {file} would people pass?"
        return title_for(str(file), bool(self.labels))

    def design(self, attachments: list[str]) -> Json:
        wide = self.wide
        arm = {"pairs": _TABLE, "blank": "skip"}
        arms: Json = {name: arm | {"text": name, "rival": ""} for name in wide.systems} or {"main": arm | {"rival": ""}}
        if self._compares:
            met = [
                name
                for name in wide.systems
                if any(
                    column_name(name) in row and sum(column_name(each) in row for each in wide.systems) > 1
                    for row in wide.rows
                )
            ]
            arms["all pairs"] = arm | {"candidates": met}
        keys: Json = {
            "format": 1,
            "title": self._title,
            "attachments": attachments,
            "limitations": self.notes,
            "task": {
                "kind": "single",
                "question": "Not recorded.",
                "scale": list(self.scale),
                "pass_at": self._pass_at,
            },
            "jurors": {name: self._juror(name) for name in wide.jurors},
            "arms": arms,
            "dispatch": {"concurrency": 512, "retries": 0},
            "findings": self._findings(),
        }
        if self.labels:
            by = breakdowns({name: [row.get(name, "") for row in wide.rows] for name in wide.fields})
            source = "scores" if self.labels_are_compared else "columns"
            keys["people"] = {source: [wide.column("expected")], "random": self.grading.random_labels, "by": by}
        return keys

    def _juror(self, name: str) -> Json:
        juror: Json = {"provider": "column", "column": self.wide.column(name, self.verdict)}
        if "reason" in self.sheet.columns:
            juror["reasons"] = self.wide.column(name, "reason")
        if name in self.metrics:
            juror |= {"metric": True} | ({} if self.grading.pass_at is None else {"pass_at": self.grading.pass_at})
        if prompt := self.grading.prompt:
            meanings = {said: read_meaning(meant) for said, meant in prompt["labels"].items()}
            juror["prompt"] = {"user": "{{ text }}", **prompt, "labels": meanings}
        return juror

    def _findings(self) -> Json:
        findings: Json = {}
        for name in self.wide.jurors:
            own = {"where": {"juror": name}}
            if self.labels:
                findings[f"{name}-agrees"] = {
                    "about": f"{name} agrees with people beyond chance",
                    "test": "agreement",
                    **own,
                }
            if self._compares:
                findings[f"{name}-best"] = {
                    "about": f"For {name}, one system beats every other",
                    "test": "ranking",
                    "winner": "each",
                    **own,
                }
            findings[f"{name}-passes"] = {
                "about": f"The share that {name} passes",
                "test": "rate",
                "of": "pass",
                "descriptive": True,
                **own,
            }
            if self.scale != (0, 1):
                findings[f"{name}-mean"] = {
                    "about": f"The mean score of {name}",
                    "test": "rate",
                    "of": "score",
                    "descriptive": True,
                    **own,
                }
        if self.grading.random_labels:
            parts = {f"rate-{name}": {"arm": name} for name in self.wide.systems} if self._pairs else {"rate": {}}
            findings |= {
                name: {"about": "The share that people would pass", "test": "corrected", "descriptive": True, **part}
                for name, part in parts.items()
            }
        return findings
