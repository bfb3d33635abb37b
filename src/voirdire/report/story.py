"""The story of a result: what was concluded, and on what."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from voirdire.analysis.results import Analysed
from voirdire.design.model import Design
from voirdire.exact import Json
from voirdire.report import background, plots
from voirdire.report.blocks import Block, Bullets, Cell, Depth, Dot, Link, Paragraph, Section, Table, share
from voirdire.report.figures import in_words, remarks, verdict
from voirdire.stats.intervals import clopper_pearson

_MARKS = {
    "SIMULATED": "SIMULATED: this rests on simulated jurors. It shows how the design behaves, and nothing about any real judge.",
    "IMPORTED": "IMPORTED: these judgments were made elsewhere, and the analysis was not pre-registered.",
    "UNREGISTERED": "UNREGISTERED additions are reported apart, below. No registered claim rests on them.",
}
_STATUS = {
    "incomplete": "The run is not finished. A stage that is part-run yields no finding.",
    "stopped": "The run stopped at a registered gate.",
    "void": "The run is void, by a registered gate. Nothing is claimed.",
}
_SLOT_BOUND, _ENOUGH_VOTES = 0.9, 8


def story(analysed: Analysed, verification: Json) -> list[Section]:
    results, design = analysed.results, analysed.registered.design
    added = results["unregistered"]
    return [
        Section("", list(_opening(results, verification))),
        Section("Claims", [_claims(results["claims"])]),
        Section("Findings", [_findings(results["findings"], "")]),
        Section("UNREGISTERED", list(_unregistered(added)) if added else []),
        *_cards(results, design),
        Section("Predictions", [_predictions(results["predictions"])]),
        Section("Arms", [_arms(results["arms"], by=None)]),
        Section("Jurors", list(_jurors(results, design))),
        Section("Each juror", [_arms(results["arms"], "jurors"), _groups(results["findings"])], Depth.MARKDOWN),
        Section("Each condition", [_arms(results["arms"], "conditions")], Depth.MARKDOWN),
        *plots.sections(analysed),
        *background.sections(results, analysed.current.design, verification),
    ]


def _opening(results: Json, verification: Json) -> Iterator[Block]:
    yield from (Paragraph(_MARKS[label], "alarm") for label in results["labels"])
    if results["withdrawn"]:
        yield Paragraph(
            "WITHDRAWN: these did not reproduce, and are withdrawn with every claim that rests on them.", "alarm"
        )
        yield Bullets([background.failure(each) for each in results["withdrawn"][:10]])
    if withheld := [
        name for table in ("findings", "arms") for name, each in results[table].items() if each.get("withheld")
    ]:
        yield Paragraph(f"WITHHELD by a registered gate: {', '.join(withheld)}.", "alarm")
    yield Paragraph(results["question"] if results["question"] != results["title"] else "")
    yield Paragraph(_STATUS.get(results["status"], ""), "alarm")
    for text in dict.fromkeys(reading["text"] for reading in results["readings"].values()):
        yield Paragraph(text, "lead")
    if not results["readings"]:
        headline = results["claims"] or results["findings"]
        for name, entry in list(headline.items())[:3]:
            said = entry.get("text") or entry.get("about") or name
            figures = in_words(entry["test"], entry) if "test" in entry else ""
            yield Paragraph(f"{said.rstrip('.')}: {verdict(entry)}. {figures}".strip(), "lead")
    for scope in dict.fromkeys(claim["scope"] for claim in results["claims"].values() if claim["scope"]):
        yield Paragraph(f"Scope: {scope}")
    yield _gates(results["gates"])
    spend = results["spend"]
    checked = f"yes, {verification['checked']:,} values recomputed independently" if verification["verified"] else "NO"
    assumed = (
        f", of which ${spend['assumed_usd']} is booked at its worst case" if Decimal(spend["assumed_usd"] or 0) else ""
    )
    facts = [
        ["Status", results["status"]],
        ["Verified", checked],
        ["Cost", f"${spend['usd']} in {spend['attempts']} attempts{assumed}"],
        ["Signature", results["signature"]],
    ]
    yield Table(["", ""], facts, style="facts")


def _gates(gates: Json) -> Table:
    rows = [
        [
            name,
            gate["state"],
            f"{gate['otherwise']} {', '.join(gate['figures'])}".strip(),
            gate["text"] * (gate["state"] == "failed"),
        ]
        for name, gate in gates.items()
    ]
    return Table(["Gate", "State", "If it fails", "So"], rows)


def _claims(claims: Json) -> Table:
    rows = [
        [name, verdict(claim), claim["text"] + (f" Scope: {claim['scope']}" if claim["scope"] else ""), remarks(claim)]
        for name, claim in claims.items()
    ]
    return Table(["Claim", "Outcome", "What it says", "Remarks"], rows)


def _findings(findings: Json, prefix: str) -> Table:
    rows: list[list[Cell]] = [
        [Link(name, prefix + name, title=each["about"]), verdict(each), in_words(each["test"], each), remarks(each)]
        for name, each in findings.items()
    ]
    return Table(["Finding", "Outcome", "Figures", "Remarks"], rows)


def _predictions(predictions: Json, mark: str = "") -> Table:
    rows = [[name, each["outcome"], each["text"], each["basis"], mark] for name, each in predictions.items()]
    return Table(["Prediction", "Outcome", "What was predicted", "Basis", "Remarks"], rows)


def _unregistered(added: Json) -> Iterator[Block]:
    yield Paragraph(
        "UNREGISTERED: added or changed after answers existed. The registered analysis stands above.", "alarm"
    )
    yield from (Paragraph(f"UNREGISTERED reading: {each['text']}") for each in added["readings"].values())
    yield from (_claims(added["claims"]), _findings(added["findings"], "+"), _gates(added["gates"]))
    yield from (_predictions(added["predictions"], "UNREGISTERED"), _arms(added["arms"], by=None))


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
                *([f"{tally['one_order']} units have one order only"] if tally["one_order"] else []),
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


def _jurors(results: Json, design: Design) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for name, juror in design.jurors.items():
        counts: Counter[str] = Counter()
        for arm in results["arms"].values():
            if tally := (arm["jurors"] or {}).get(name):
                counts.update(tally["slots"] | tally["flips"] | {"void": tally["votes"]["void"]})
        first, votes = counts["first"], counts["first"] + counts["second"]
        if votes >= _ENOUGH_VOTES and max(first, votes - first) >= _SLOT_BOUND * votes:
            slot = "A" if 2 * first > votes else "B"
            yield Paragraph(
                f"{name} chose slot {slot} in {share(max(first, votes - first), votes)} of its votes: it follows the slot, not the text.",
                "alarm",
            )
        rows.append(
            [
                Link(name, where={"juror": name}),
                juror.label or getattr(juror, "model", juror.provider),
                "blind to order" if juror.order_blind else share(first, votes),
                Dot(first / votes, (0, 1), 0.5, clopper_pearson(first, votes)) if votes else "",
                share(counts["flipped"], counts["of"]),
                str(counts["void"] or ""),
            ]
        )
    yield Table(["Juror", "Model", "Chose slot A", "0 to 100%", "Changed with the order", "Void"], rows)
    yield Bullets([f"{count} votes are void: {reason}" for reason, count in results["notes"]["void_reasons"].items()])
    if people := results["people"]:
        among = people["among_people"]
        agreeing = [["the people, with each other", share(among["same"], among["of"])]]
        agreeing += [
            [f"{name}, with the people", share(each["same"], each["of"])]
            for name, each in people["with_people"].items()
        ]
        yield Table(["Agreement", "Units with the same score"], agreeing)
        yield Paragraph(
            "People remember, so a person's two orders of an item are not independent, though they were kept apart."
        )


def _cards(results: Json, design: Design) -> Iterator[Section]:
    on_card = [*design.card.wants, *design.card.fears, *design.card.shows] if design.card else []
    for juror, card in results["cards"].items():
        rows: list[list[Cell]] = []
        for name in on_card:
            finding = results["findings"][name]
            groups = finding.get("groups", {})
            own = groups.get("juror", {}).get(juror)
            flaw = "FLAW" if name in card["flaws"] else ""
            absent = verdict(finding) if not groups else "does not apply"
            rows.append(
                [
                    Link(finding["about"] or name, name, {"juror": juror}),
                    flaw,
                    in_words(finding["test"], own) if own else absent,
                ]
            )
            for level, figures in (
                each for key, part in groups.items() if key.startswith("juror+") for each in part.items()
            ):
                if level.startswith(f"{juror}+"):
                    rows.append([f"· {level.removeprefix(f'{juror}+')}", "", in_words(finding["test"], figures)])
        if (spent := results["spend"]["jurors"].get(juror)) and spent["usd"] and spent["attempts"]:
            rows.append(["Cost per call", "", f"${float(Fraction(spent['usd']) / spent['attempts']):.5f}"])
        mark = design.jurors[juror].label
        yield Section(f"Card: {juror}" + (f" ({mark})" if mark else ""), [Table(["", "", ""], rows)])
