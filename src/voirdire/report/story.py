"""The story of a result: what was concluded, and on what."""

from collections.abc import Iterator

from voirdire.analysis.results import Analysed
from voirdire.exact import Json
from voirdire.report import background, jurors, plots
from voirdire.report.blocks import Block, Bullets, Cell, Depth, Link, Paragraph, Section, Table, share
from voirdire.report.figures import in_words, remarks, verdict
from voirdire.report.opening import opening

_CONSEQUENCES = {"stop": "the run stops", "void": "the run is void"}


def story(analysed: Analysed, verification: Json) -> list[Section]:
    results, design = analysed.results, analysed.registered.design
    added = results["unregistered"]
    return [
        Section("", list(opening(results, verification))),
        Section("Claims", [_claims(results["claims"])]),
        Section("Findings", [_findings(results["findings"], "")]),
        Section("Gates", [_gates(results["gates"])]),
        Section("UNREGISTERED", list(_unregistered(added)) if added else []),
        *jurors.cards(results, design),
        Section("Predictions", [_predictions(results["predictions"])]),
        Section("Arms", [_arms(results["arms"], by=None), Bullets(_sides(analysed))]),
        Section("Jurors", list(jurors.behaviour(results, design))),
        Section("Each condition", [_arms(results["arms"], "conditions")]),
        *plots.sections(analysed),
        Section("Each juror", [_arms(results["arms"], "jurors"), _groups(results["findings"])], Depth.MARKDOWN),
        *background.sections(results, design, verification),
    ]


def _gates(gates: Json) -> Table:
    rows = [
        [
            name,
            gate["state"],
            _CONSEQUENCES.get(gate["otherwise"]) or f"{gate['otherwise']} {', '.join(gate['figures'])}",
            gate["text"] * (gate["state"] == "failed"),
        ]
        for name, gate in gates.items()
    ]
    return Table(["Gate", "State", "If it fails", "So"], rows, style="stacked")


def _claims(claims: Json) -> Table:
    rows = [
        [name, verdict(claim), claim["text"] + (f" Scope: {claim['scope']}" if claim["scope"] else ""), remarks(claim)]
        for name, claim in claims.items()
    ]
    return Table(["Claim", "Outcome", "What it says", "Remarks"], rows, style="stacked")


def _findings(findings: Json, prefix: str) -> Table:
    rows: list[list[Cell]] = [
        [Link(name, prefix + name, title=each["about"]), verdict(each), in_words(each["test"], each), remarks(each)]
        for name, each in findings.items()
    ]
    return Table(["Finding", "Outcome", "Figures", "Remarks"], rows, style="stacked")


def _predictions(predictions: Json, mark: str = "") -> Table:
    rows = [[name, each["outcome"], each["text"], each["basis"], mark] for name, each in predictions.items()]
    return Table(["Prediction", "Outcome", "What was predicted", "Basis", "Remarks"], rows, style="stacked")


def _unregistered(added: Json) -> Iterator[Block]:
    yield Paragraph(
        "UNREGISTERED: an addendum, or a change made after answers existed. The registered analysis stands above.",
        "alarm",
    )
    yield from (Paragraph(f"UNREGISTERED reading: {each['text']}") for each in added["readings"].values())
    yield from (_claims(added["claims"]), _findings(added["findings"], "+"), _gates(added["gates"]))
    yield from (_predictions(added["predictions"], "UNREGISTERED"), _arms(added["arms"], by=None))


def _sides(analysed: Analysed) -> list[str]:
    """Which candidate is the text, where an arm has just two."""
    plan = analysed.registered.plan
    pairs = {arm: {item.names for item in plan.items if item.arm == arm and not item.edits} for arm in plan.design.arms}
    named = ((arm, *names.pop()) for arm, names in pairs.items() if len(names) == 1)
    return [f"In {arm} the text is {text}, and the rival is {rival}." for arm, text, rival in named if text != "text"]


def _arms(arms: Json, by: str | None) -> Table:
    rows: list[list[Cell]] = []
    for name, arm in arms.items():
        if arm["votes"] is None:
            rows += [] if by else [[name, "", *[""] * 4, "WITHDRAWN" if "withdrawn" in arm else "WITHHELD"]]
            continue
        for level, tally in (arm[by] if by else {"": arm}).items():
            where = {"arm": name} | ({by.removesuffix("s"): level} if by else {})
            right = tally.get("accuracy")
            remark = [
                *arm["labels"],
                *([f"units with one order only: {tally['one_order']}"] if tally["one_order"] else []),
            ]
            rows.append(
                [
                    Link(name, where=where),
                    level,
                    " / ".join(map(str, tally["units"].values())),
                    " / ".join(map(str, tally["votes"].values())),
                    share(right["right_votes"], right["votes"]) if right else "",
                    share(right["right_units"], right["units"]) if right else "",
                    "; ".join(remark),
                ]
            )
    head = ["Arm", (by or "").removesuffix("s").title(), "Units for / against / split / incomplete"]
    return Table([*head, "Votes text / rival / none / void", "Right votes", "Right in both orders", "Remarks"], rows)


def _groups(findings: Json) -> Table:
    rows: list[list[Cell]] = []
    for name, finding in findings.items():
        for factors, groups in finding.get("groups", {}).items():
            for level, figures in groups.items() if len(groups) > 1 else ():
                where = dict(zip(factors.split("+"), level.split("+"), strict=False))
                outcome = figures["outcome"] * (figures["outcome"] != "undetermined")
                rows.append([Link(name, name, where), level, outcome, in_words(finding["test"], figures)])
    return Table(
        ["Finding", "Group", "Alone", "Figures"], rows, "Each group alone, uncorrected. No claim rests on these."
    )
