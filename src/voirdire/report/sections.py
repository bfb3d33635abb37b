"""The sections of a report: what was concluded, and on what."""

from collections.abc import Iterator, Sequence
from typing import Literal

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import MarginTestFigures
from voirdire.analysis.results import (
    ArmResult,
    ClaimResult,
    Concluded,
    FindingResult,
    GateResult,
    PredictionResult,
    WithheldArm,
)
from voirdire.analysis.tallies import Tally
from voirdire.analysis.verification import Verification
from voirdire.design.findings import MarginTest
from voirdire.design.model import Design
from voirdire.plan.plan import Plan
from voirdire.report import appendix, jurors, marks, people, plots
from voirdire.report.blocks import Block, Bullets, Cell, Depth, Link, Paragraph, Section, Table, share
from voirdire.report.figures import finding_in_words, in_words, remarks
from voirdire.report.losses import losses
from voirdire.report.opening import opening
from voirdire.report.outcomes import Wording

_CONSEQUENCES = {"stop": "the run stops", "void": "the run is void"}


def report_sections(analysed: Analysed, verification: Verification) -> list[Section]:
    results, design = analysed.results, analysed.registered.design
    concluded, wording = results.registered, Wording(analysed.registered)
    return [
        Section("", list(opening(analysed, verification)), Depth.SUMMARY),
        Section("Rows that got worse", list(losses(analysed)), Depth.SUMMARY),
        *people.sections(results, design),
        Section("Claims", [_claims(concluded.claims, wording)]),
        Section(
            "Findings", [_findings(concluded.findings, wording, ""), *_contrasted_sides(concluded.findings, design)]
        ),
        Section("Gates", [_gates(concluded.gates)]),
        Section(
            "UNREGISTERED",
            list(_unregistered(results.unregistered, Wording(analysed.current))) if results.unregistered else [],
        ),
        *jurors.cards(results, design),
        Section("Predictions", [_predictions(concluded.predictions, wording)]),
        Section("Arms", [*_arms(concluded.arms, design), Bullets(list(_sides(analysed.registered.plan)))]),
        Section("Jurors", list(jurors.behaviour(results, design))),
        Section("Each condition", _arms(concluded.arms, design, "condition")),
        *plots.sections(analysed),
        Section(
            "Each juror",
            [*_arms(concluded.arms, design, "juror"), _groups(concluded.findings, wording)],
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


def _findings(findings: dict[str, FindingResult], wording: Wording, prefix: str) -> Table:
    rows: list[list[Cell]] = [
        [
            Link(name, prefix + name, title=each.about),
            wording.of(name, each),
            finding_in_words(each),
            remarks(each, wording.leaning_the_other_way(name, each)),
        ]
        for name, each in findings.items()
    ]
    return Table(["Finding", "Outcome", "Figures", "Remarks"], rows, style="stacked")


def _contrasted_sides(findings: dict[str, FindingResult], design: Design) -> Iterator[Table]:
    for name, finding in findings.items():
        spec, figures = design.findings[name], finding.measured and finding.measured.figures
        if isinstance(spec, MarginTest) and isinstance(figures, MarginTestFigures) and figures.sides:
            (changed,) = spec.minus
            own = {"arm": spec.arm} | spec.where
            labels = (
                ", ".join(level for factor in changed for level in where.get(factor, ["all"]))
                for where in (own, changed)
            )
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
    yield from (_claims(added.claims, wording), _findings(added.findings, wording, "+"), _gates(added.gates))
    yield from (_predictions(added.predictions, wording, ["UNREGISTERED"]), *_arms(added.arms, wording.design))


def _sides(plan: Plan) -> Iterator[str]:
    """Which candidate is the text, where an arm has just two."""
    for arm in plan.design.arms:
        match list({item.names for item in plan.items if item.arm == arm and not item.edits}):
            case [(text, rival)] if text != "text" and rival:
                yield f"In {arm} the text is {text}, and the rival is {rival}."


def _arms(arms: dict[str, ArmResult], design: Design, by: Literal["juror", "condition"] | None = None) -> list[Table]:
    rows: list[list[Cell]] = []
    for name, arm in arms.items():
        if arm.tally and by:
            for level, tally in (arm.tally.jurors if by == "juror" else arm.tally.conditions).items():
                rows.append([Link(name, where={"arm": name, by: level}), level, *_tally(tally, arm.labels)])
        elif arm.tally:
            rows.append([Link(name, where={"arm": name}), "", *_tally(arm.tally.whole, arm.labels)])
        elif not by and not arm.marks:
            rows.append([name, "", "", "", "", "", "WITHHELD" if isinstance(arm.detail, WithheldArm) else "WITHDRAWN"])
    head = ["Arm", (by or "").title(), "Units for / against / split / incomplete"]
    head += ["Votes text / rival / none / void", "Right votes", "Right in both orders", "Remarks"]
    return [Table(head, rows), marks.arms_table(arms, design, by)]


def _tally(tally: Tally, labels: list[str]) -> list[str]:
    units, votes, right = tally.units, tally.votes, tally.accuracy
    one_order = [f"units with one order only: {tally.one_order}"] if tally.one_order else []
    return [
        f"{units.in_favour} / {units.against} / {units.split} / {units.incomplete}",
        f"{votes.text} / {votes.rival} / {votes.none} / {votes.void}",
        share(right.right_votes, right.votes) if right else "",
        share(right.right_units, right.units) if right else "",
        "; ".join([*labels, *one_order]),
    ]


def _groups(findings: dict[str, FindingResult], wording: Wording) -> Table:
    rows: list[list[Cell]] = []
    for name, finding in findings.items():
        for factors, groups in finding.measured.groups.items() if finding.measured else ():
            for level, group in groups.items() if len(groups) > 1 else ():
                where = dict(zip(factors.split("+"), level.split("+"), strict=False))
                outcome = "" if group.outcome == "undetermined" else wording.of_group(name, group.outcome)
                rows.append([Link(name, name, where), level, outcome, in_words(group.figures, group.outcome)])
    return Table(
        ["Finding", "Group", "Alone", "Figures"], rows, "Each group alone, uncorrected. No claim rests on these."
    )
