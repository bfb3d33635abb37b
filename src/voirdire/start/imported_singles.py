"""Single judgments that were made elsewhere, as an ordinary design whose jurors are columns."""

import json
from math import comb
from pathlib import Path

from voirdire.analysis.findings import Findings
from voirdire.analysis.people import AgreementStatistic
from voirdire.analysis.soundness import check_selections
from voirdire.audit.materials import two_scales
from voirdire.design.files import Files
from voirdire.design.load import DESIGN_FILE, load_design
from voirdire.design.model import IMPORTED_TABLE
from voirdire.errors import BadInput
from voirdire.exact import Json
from voirdire.materials.sheet import Sheet, column_name
from voirdire.plan.expand import build_plan
from voirdire.plan.labels import either_meaning
from voirdire.plan.plan import Plan
from voirdire.record.history import History
from voirdire.record.registration import register
from voirdire.record.store import Record
from voirdire.start.folder import create
from voirdire.start.grading import Grading, Scores
from voirdire.start.imported_pairs import title_for
from voirdire.start.labels import breakdowns, verdict_keys
from voirdire.start.meanings import Meanings
from voirdire.start.request import read_meaning
from voirdire.start.templates import imported_design
from voirdire.start.wide import widen
from voirdire.untrusted import printable

_MOST_PAIRS = 20_000


def record_singles(sheet: Sheet, folder: Path, stored: dict[str, bytes], grading: Grading) -> list[str]:
    """Registers the design, which a run then reads off its table. Returns what was assumed."""
    importer = _Importer(sheet, grading)
    table = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in importer.wide.rows).encode()
    keys, files = importer.design(list(stored)), Files(folder)

    def planned() -> Plan:
        files.read |= stored | {IMPORTED_TABLE: table, DESIGN_FILE: imported_design(keys)}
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
        register(History(record), plan, files, [*two_scales(plan), *importer.scores.doubts()])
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


class _Importer:
    def __init__(self, sheet: Sheet, grading: Grading) -> None:
        meanings = Meanings(sheet, grading.meanings, grading.scale)
        self.sheet, self.grading, self.verdict = meanings.sheet, grading, "reply" if grading.prompt else "score"
        self.wide = widen(self.sheet, self.verdict)
        self.scores = Scores(self.sheet, self.wide, grading, meanings.highest)
        labels, scale = [] if self.scores.labels_are_compared else sorted({*self.scores.labels}), self.scores.scale
        if doubt := either_meaning(meanings.turned(scale), labels, scale):
            raise BadInput(doubt)
        self.notes = meanings.notes
        if grading.meanings and self.scores.labels:
            self.notes.append("People's labels are taken as they stand, as --label is for judges.")
        self.notes += self.scores.notes()
        if len(self.wide.systems) > 1 and not self._compares:
            self.notes.append(
                f"Systems are not tested against each other, as they share no item, or make over {_MOST_PAIRS:,} pairs."
            )

    @property
    def _pairs(self) -> int:
        systems = list(map(column_name, self.wide.systems))
        return sum(comb(sum(system in row for system in systems), 2) for row in self.wide.rows)

    @property
    def _compares(self) -> bool:
        return self._pairs > 0 and (self._pairs <= _MOST_PAIRS or self.scores.labels_are_compared)

    @property
    def _title(self) -> str:
        file = printable(Path(self.sheet.file).name)
        if self.scores.labels and self.grading.random_labels and not self.scores.labels_are_compared:
            return f"What share of the texts in {file} would people pass?"
        return title_for(str(file), bool(self.scores.labels))

    def design(self, attachments: list[str]) -> Json:
        wide = self.wide
        arm = {"pairs": IMPORTED_TABLE, "blank": "skip"}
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
                "scale": list(self.scores.scale),
                "pass_at": self.scores.pass_at,
            },
            "jurors": {name: self._juror(name) for name in wide.jurors},
            "arms": arms,
            "dispatch": {"concurrency": 512, "retries": 0},
            "findings": self._findings(),
        }
        if self.scores.labels:
            by = breakdowns({name: [row.get(name, "") for row in wide.rows] for name in wide.fields})
            source = "scores" if self.scores.labels_are_compared else "columns"
            keys["people"] = {source: [wide.column("expected")], "random": self.grading.random_labels, "by": by}
            keys["people"] |= verdict_keys(self.scores.labels, self.scores.scale)
        return keys

    def _juror(self, name: str) -> Json:
        juror: Json = {"provider": "column", "column": self.wide.column(name, self.verdict)}
        if "reason" in self.sheet.columns:
            juror["reasons"] = self.wide.column(name, "reason")
        if name in self.scores.metrics:
            juror |= {"metric": True} | ({} if self.grading.pass_at is None else {"pass_at": self.grading.pass_at})
        elif prompt := self.grading.prompt:
            meanings = {said: read_meaning(meant) for said, meant in prompt["labels"].items()}
            juror["prompt"] = {"user": "{{ text }}", **prompt, "labels": meanings}
        return juror

    def _findings(self) -> Json:
        findings: Json = {}
        for name in self.wide.jurors:
            own = {"where": {"juror": name}}
            if self.scores.labels:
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
            if self.scores.scale != (0, 1):
                findings[f"{name}-mean"] = {
                    "about": f"The mean score of {name}",
                    "test": "rate",
                    "of": "score",
                    "descriptive": True,
                    **own,
                }
        if self.grading.random_labels:
            # Labels may have been drawn for each system apart, or for one alone.
            systems = self.wide.systems
            parts = {f"rate-{name}": {"arm": name} for name in systems} if systems[1:] else {"rate": {}}
            findings |= {
                name: {"about": "The share that people would pass", "test": "corrected", "descriptive": True, **part}
                for name, part in parts.items()
            }
        return findings
