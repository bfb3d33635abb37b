"""What stands behind a result: robustness, limits, history, materials, money and verification."""

from collections.abc import Iterator
from decimal import Decimal

from voirdire.design.model import Design
from voirdire.exact import Json, usd
from voirdire.report import materials
from voirdire.report.blocks import Block, Bullets, Depth, Paragraph, Section, Table, number, share


def sections(results: Json, design: Design, verification: Json) -> Iterator[Section]:
    notes = results["notes"]
    yield Section("Limitations", list(_limitations(notes)))
    yield Section("Robustness", list(_robustness(results)), Depth.MARKDOWN)
    yield Section("What the audit and the critics found", [_problems(notes["problems"])], Depth.MARKDOWN)
    yield Section("Registration", list(_history(notes)), Depth.MARKDOWN)
    yield Section("Materials", list(materials.summary(notes["materials"], design)), Depth.MARKDOWN)
    yield Section("Profiles", list(materials.profiles(notes["materials"])), Depth.HTML)
    yield Section("Spend", list(_spend(results["spend"], notes)), Depth.MARKDOWN)
    unverified = [failure({"path": each["path"], "message": each["reason"]}) for each in verification["unverified"]]
    yield Section("What the verifier does not recompute", [Bullets(unverified)], Depth.HTML)


def failure(value: Json) -> str:
    return f"{'.'.join(map(str, value['path'])) or 'The record'}: {value['message']}"


def _limitations(notes: Json) -> Iterator[Block]:
    stated = [*notes["limitations"], *(f"{name}: {threat}" for name, threat in notes["threats"].items())]
    accepted = (
        each for each in notes["problems"] if each["disposition"] and each["disposition"]["decision"] == "limitation"
    )
    stated += [f"{each['message']} Accepted: {each['disposition']['reason']}" for each in accepted]
    skipped = [name for name, log in notes["materials"]["arms"].items() if materials.unreviewed(log, "skipped")]
    stated += (
        [f"Model-written edits in {', '.join(skipped)} were accepted in bulk, and were not reviewed."]
        if skipped
        else []
    )
    if notes["evaluates"] == "jury":
        stated.append("This experiment evaluates the jury. It makes no claim about the quality of any text.")
    yield Bullets(stated)


def _robustness(results: Json) -> Iterator[Block]:
    main = {name: each["outcome"] for table in ("findings", "claims") for name, each in results[table].items()}
    subsets = {f"{name} (registered)": outcomes for name, outcomes in results["sensitivity"].items()}
    for factor, levels in results["leave_one_out"].items():
        subsets |= {f"without {factor} {level}": outcomes for level, outcomes in levels.items()}
    rows = [
        [
            name,
            "; ".join(f"{each}: {outcome}" for each, outcome in outcomes.items() if outcome != main.get(each))
            or "nothing",
        ]
        for name, outcomes in subsets.items()
    ]
    yield Table(
        ["The analysis again", "What changes"],
        rows,
        "A count rule keeps its thresholds, so it may fail for want of units.",
    )
    agreement = [
        [
            name,
            number(arm["agreement"]["kappa"]),
            "; ".join(f"{' and '.join(p['jurors'])} {share(p['same'], p['of'])}" for p in arm["agreement"]["pairs"]),
        ]
        for name, arm in results["arms"].items()
        if arm.get("agreement")
    ]
    yield Table(["Arm", "Fleiss's kappa", "Units on which two jurors agree"], agreement)


def _problems(problems: list[Json]) -> Table:
    rows = [
        [
            each["id"],
            each["message"],
            "{decision}: {reason}".format(**each["disposition"]) if each["disposition"] else "",
        ]
        for each in problems
    ]
    return Table(["Problem", "What was found", "Disposition"], rows, style="small")


def _history(notes: Json) -> Iterator[Block]:
    yield Paragraph(f"It follows {notes['parent']}" if notes["parent"] else "")
    rows = [
        [step["time"][:19].replace("T", " "), _step(step), (step.get("commit") or "")[:12]] for step in notes["history"]
    ]
    yield Table(["Time (UTC)", "What", "Commit"], rows)
    yield Bullets(
        [f"Version {step['version']}: {line.strip()}" for step in notes["history"] for line in step.get("diff", [])]
    )
    yield Paragraph(
        "A local hash chain shows order, not dates. Only a signature published before the run is binding.", "aside"
    )


def _step(step: Json) -> str:
    when = "after answers existed" if step.get("answers_existed") else "before any answer"
    match step["kind"]:
        case "sealed":
            absent = f" Not yet written: {', '.join(step['absent'])}." if step["absent"] else ""
            return f"Sealed {', '.join(step['files'])}, {when}.{absent} {step['note']}"
        case "critiqued":
            return f"{step['critic']} read the design: {step['verdict']}, with {len(step['findings'])} findings."
        case "reanalysed":
            return f"REANALYSED after a withdrawal: {step['reason']}"
    altered = (
        f" Changed since it was sealed: {', '.join(step['changed_since_sealed'])}."
        if step["changed_since_sealed"]
        else ""
    )
    amended = f" Changed: {', '.join(step['changed']) or 'wording'}. Reason: {step['reason']}" if step["reason"] else ""
    return f"Version {step['version']} registered by voirdire {step['voirdire']}, {when}.{altered}{amended}"


def _spend(spend: Json, notes: Json) -> Iterator[Block]:
    stages = [
        [name, str(each["attempts"]), f"${each['usd']}", f"${each['reserved_usd']}"]
        for name, each in spend["stages"].items()
    ]
    yield Table(["Stage", "Attempts", "Spent", "Reserved"], stages)
    jurors = [
        [name, str(each["attempts"]), f"${each['usd']}", ", ".join(each["providers"]), ", ".join(each["models"])]
        for name, each in spend["jurors"].items()
    ]
    yield Table(["Juror", "Attempts", "Spent", "Served by", "Model"], jurors)
    yield Bullets(
        [
            f"The probe set these caps: {', '.join(f'{n} {cap}' for n, cap in each['caps'].items())}."
            for each in notes["caps"]
            if each["caps"]
        ]
    )
    yield Bullets(key_audits(notes["key_audits"]))
    yield Paragraph("Costs are read off the replies. That is provenance, and not an invoice.", "aside")


def key_audits(audits: list[Json]) -> list[str]:
    lines = []
    for key in dict.fromkeys(each["key"] for each in audits):
        first, *later = (each for each in audits if each["key"] == key)
        if later:
            used, booked = (
                usd(Decimal(later[-1][part]) - Decimal(first[part])) for part in ("key_usage_usd", "ledger_usd")
            )
            lines.append(
                f"By {later[-1]['time'][:19]}Z the usage of {key} had risen by ${used}, "
                f"and the ledger by ${booked}. Usage lags."
            )
    return lines
