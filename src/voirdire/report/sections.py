"""The sections of a report: what was concluded, and on what."""

from collections.abc import Iterator, Sequence
from typing import Literal

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.figures import MarginTestFigures
from voirdire.analysis.results import (
    ArmResult,
    ClaimResult,
    Concluded,
    FindingResult,
    GateResult,
    PredictionResult,
)
from voirdire.analysis.verification import Verification
from voirdire.design.findings import MarginTest
from voirdire.design.model import Design
from voirdire.report import appendix, cards, jurors, people, plots
from voirdire.report.arms import pairs_table
from voirdire.report.blocks import Block, Cell, Depth, Paragraph, Section, Table
from voirdire.report.figures import finding_in_words, in_words, remarks
from voirdire.report.losses import losses
from voirdire.report.marks import marks_table
from voirdire.report.methods import methods
from voirdire.report.opening import opening
from voirdire.report.outcomes import Wording
from voirdire.report.sides import changed_levels
from voirdire.report.subject import Subject

_CONSEQUENCES = {"stop": "the run stops", "void": "the run is void"}


def report_sections(analysed: Analysed, verification: Verification) -> list[Section]:
    results, conclusions = analysed.results, analysed.registered
    concluded, design, wording = results.registered, conclusions.design, Wording(conclusions)
    added = list(_unregistered(results.unregistered, Wording(analysed.current))) if results.unregistered else []
    return [
        Section("", list(opening(analysed, verification)), Depth.SUMMARY),
        Section("Rows that got worse", list(losses(analysed)), Depth.SUMMARY),
        Section("Methods", [Paragraph(methods(analysed, verification))], Depth.MARKDOWN),
        *people.sections(analysed),
        Section("Claims", [_claims(concluded.claims, wording)]),
        Section("Findings", [_findings(concluded.findings, wording), *_contrasted_sides(concluded.findings, design)]),
        Section("Gates: the checks set beforehand", [_gates(concluded.gates)]),
        Section("UNREGISTERED", added),
        *cards.sections(analysed),
        Section("Predictions", [_predictions(concluded.predictions, wording)]),
        Section("Arms", _arms(concluded.arms, conclusions)),
        Section("Jurors", list(jurors.behaviour(results, design))),
        Section("Each condition", _arms(concluded.arms, conclusions, "condition")),
        *plots.sections(analysed),
        Section(
            "Each juror",
            [*_arms(concluded.arms, conclusions, "juror"), _groups(concluded.findings, wording)],
            Depth.MARKDOWN,
        ),
        *appendix.sections(results, design, verification),
    ]


def _gates(gates: dict[str, GateResult]) -> Table:
    rows = []
    for name, gate in gates.items():
        consequence = _CONSEQUENCES.get(gate.otherwise) or f"{gate.otherwise} {', '.join(gate.figures)}"
        rows.append([name, gate.state, consequence, gate.text if gate.state == "failed" else ""])
    return Table(["Gate", "State", "If it fails", "So"], rows, style="stacked")


def _claims(claims: dict[str, ClaimResult], wording: Wording) -> Table:
    rows = [
        [name, wording.of(name, claim), claim.text + (f" Scope: {claim.scope}" if claim.scope else ""), remarks(claim)]
        for name, claim in claims.items()
    ]
    return Table(["Claim", "Outcome", "What it says", "Remarks"], rows, style="stacked")


def _findings(findings: dict[str, FindingResult], wording: Wording) -> Table:
    rows: list[list[Cell]] = []
    for name, each in findings.items():
        subject = Subject(wording.conclusions, name)
        said = remarks(each, wording.leaning_the_other_way(name, each))
        rows.append([subject.link(), each.about, wording.of(name, each), finding_in_words(each, subject), said])
    return Table(["Finding", "What it tests", "Outcome", "Figures", "Remarks"], rows, style="stacked")


def _contrasted_sides(findings: dict[str, FindingResult], design: Design) -> Iterator[Table]:
    for name, finding in findings.items():
        spec, figures = design.findings[name], finding.measured and finding.measured.figures
        if isinstance(spec, MarginTest) and isinstance(figures, MarginTestFigures) and figures.sides:
            labels = changed_levels({"arm": spec.arm} | spec.where, spec.minus[0])
            rows = [
                [
                    label,
                    *map(
                        str,
                        (
                            units.in_favour,
                            units.split or ("" if design.task.is_single else 0),
                            units.against,
                            units.incomplete or "",
                        ),
                    ),
                ]
                for label, units in zip(labels, figures.sides, strict=True)
            ]
            won, lost = ("Right", "Wrong") if spec.toward == "expected" else ("For", "Against")
            both = "" if design.task.is_single else " in both orders"
            yield Table(
                ["", won + both, "Split", lost + both, "Void"],
                rows,
                f"The two sides of {name}.",
            )


def _predictions(predictions: dict[str, PredictionResult], wording: Wording, labels: Sequence[str] = ()) -> Table:
    rows = [
        [
            name,
            wording.of_prediction(name, each.outcome),
            each.text,
            each.basis,
            "; ".join([*labels, *wording.prediction_remarks(name, each.outcome)]),
        ]
        for name, each in predictions.items()
    ]
    return Table(["Prediction", "Outcome", "What was predicted", "Basis", "Remarks"], rows, style="stacked")


def _unregistered(added: Concluded, wording: Wording) -> Iterator[Block]:
    yield Paragraph(
        "UNREGISTERED: an addendum, or a change made after answers existed. The registered analysis stands above.",
        "alarm",
    )
    yield from (Paragraph(f"UNREGISTERED reading: {each.text}") for each in added.readings.values())
    yield from (_claims(added.claims, wording), _findings(added.findings, wording), _gates(added.gates))
    yield from (_predictions(added.predictions, wording, ["UNREGISTERED"]), *_arms(added.arms, wording.conclusions))


def _arms(
    arms: dict[str, ArmResult], conclusions: Conclusions, by: Literal["juror", "condition"] | None = None
) -> list[Table]:
    return [pairs_table(arms, conclusions, by), marks_table(arms, conclusions, by)]


def _groups(findings: dict[str, FindingResult], wording: Wording) -> Table:
    rows: list[list[Cell]] = []
    for name, finding in findings.items():
        for factors, groups in finding.measured.groups.items() if finding.measured else ():
            for level, group in groups.items() if len(groups) > 1 else ():
                subject = Subject(wording.conclusions, name).group(factors, level)
                figures = in_words(group.figures, group.outcome, subject)
                rows.append([subject.link(), level, wording.of_group(name, group.outcome), figures])
    caption = "Each group alone, uncorrected. No claim rests on these."
    return Table(["Finding", "Group", "Alone", "Figures"], rows, caption, "stacked")
