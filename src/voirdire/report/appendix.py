"""What stands behind a result: robustness, limits, history, materials, money and verification."""

from collections.abc import Iterator

from voirdire.analysis.results import Notes, RegisteredStep, Results
from voirdire.analysis.spend import Spend
from voirdire.analysis.verification import Verification
from voirdire.design.model import Design
from voirdire.design.problem import Problem
from voirdire.record.events import Critiqued, Failure, KeyAudited, Reanalysed, Registered, Sealed
from voirdire.report import materials
from voirdire.report.blocks import Block, Bullets, Depth, Paragraph, Section, Table
from voirdire.report.figures import sameness
from voirdire.report.methods import was_judged_elsewhere
from voirdire.report.words import dollars, interval, number

_WITHOUT = {"holds": "is then met", "fails": "is then not met", "undetermined": "is then undetermined"}


def sections(results: Results, design: Design, verification: Verification) -> Iterator[Section]:
    notes = results.notes
    yield Section("Limitations", [Bullets(list(_limitations(notes)))])
    yield Section("Robustness", [_subsets(results), _agreement(results)], Depth.MARKDOWN)
    yield Section("What the audit and the critics found", [_problems(notes.problems)], Depth.MARKDOWN)
    yield Section("Registration", list(_history(notes, was_judged_elsewhere(design))), Depth.MARKDOWN)
    yield Section("Materials", list(materials.summary(notes.materials, design)), Depth.MARKDOWN)
    yield Section("Profiles", list(materials.profiles(notes.materials.log)), Depth.HTML)
    yield Section("Spend", [] if was_judged_elsewhere(design) else list(_spend(results.spend, notes)), Depth.MARKDOWN)
    unverified = [failure(Failure(each.path, each.reason)) for each in verification.unverified]
    yield Section("What the verifier does not recompute", [Bullets(unverified)], Depth.HTML)


def failure(value: Failure) -> str:
    return f"{'.'.join(map(str, value.path)) or 'The record'}: {value.message}"


def _limitations(notes: Notes) -> Iterator[str]:
    yield from notes.limitations
    yield from (f"{name}: {threat}" for name, threat in notes.threats.items())
    for problem in notes.problems:
        if problem.disposition and problem.disposition.decision == "limitation":
            yield f"{problem.message} Accepted: {problem.disposition.reason}"
    if in_bulk := [name for name, arm in notes.materials.log.arms.items() if arm.taken_in_bulk]:
        yield f"Model-written edits in {', '.join(in_bulk)} were accepted in bulk, and were not reviewed."
    if notes.evaluates == "jury":
        yield "This experiment evaluates the jury. It makes no claim about the quality of any text."


def _subsets(results: Results) -> Table:
    main = {name: each.outcome for name, each in results.registered.decisions.items()}
    subsets = {f"{name} (registered)": outcomes for name, outcomes in results.sensitivity.items()}
    for factor, levels in results.leave_one_out.items():
        subsets |= {f"without {factor} {level}": outcomes for level, outcomes in levels.items()}
    rows = []
    for name, outcomes in subsets.items():
        changes = [f"{each} {_WITHOUT[outcome]}" for each, outcome in outcomes.items() if outcome != main.get(each)]
        rows.append([name, "; ".join(changes) or "nothing"])
    caption = "A count rule keeps its thresholds, so it may fail for want of units."
    return Table(["The analysis again", "What changes"], rows, caption)


def _agreement(results: Results) -> Table:
    rows = []
    for name, arm in results.registered.arms.items():
        if arm.tally and (agreement := arm.tally.agreement):
            pairs = (f"{' and '.join(pair.jurors)}: {sameness(pair)}" for pair in agreement.decided_pairs)
            rows.append([name, f"{number(agreement.kappa)} {interval(agreement.kappa_interval)}", ". ".join(pairs)])
    return Table(
        ["Arm", "Fleiss's kappa", "Agreement where both chose a side"], rows, "Kappa's 95% interval is approximate."
    )


def _problems(problems: list[Problem]) -> Table:
    rows = []
    for problem in problems:
        answer = problem.disposition
        rows.append([problem.id, problem.message, f"{answer.decision}: {answer.reason}" if answer else ""])
    return Table(["Problem", "What was found", "Disposition"], rows, style="small")


def _history(notes: Notes, imported: bool) -> Iterator[Block]:
    events = [step.event if isinstance(step, RegisteredStep) else step for step in notes.history]
    yield Paragraph(f"It follows {notes.parent}" if notes.parent else "")
    rows = []
    for event in events:
        commit = event.commit if isinstance(event, Sealed | Registered) else None
        rows.append([event.time[:19].replace("T", " "), _step(event, imported), (commit or "")[:12]])
    yield Table(["Time (UTC)", "What", "Commit"], rows)
    versions = (event for event in events if isinstance(event, Registered))
    yield Bullets([f"Version {each.version}: {line.strip()}" for each in versions for line in each.diff])
    yield Paragraph(
        "A local hash chain shows order, not dates. Only a signature published before the run is binding.", "aside"
    )


def _step(step: Sealed | Critiqued | Registered | Reanalysed, imported: bool) -> str:
    if isinstance(step, Reanalysed):
        return f"REANALYSED after a withdrawal: {step.reason}"
    if isinstance(step, Critiqued):
        return f"{step.critic} read the design: {step.assessment}, with {len(step.findings)} findings."
    when = "after answers existed" if step.answers_existed or imported else "before any answer"
    if isinstance(step, Sealed):
        absent = f" Not yet written: {', '.join(step.absent)}." if step.absent else ""
        return f"Sealed {', '.join(step.files)}, {when}.{absent} {step.note}"
    said = f"Version {step.version} registered by voirdire {step.voirdire}, {when}."
    if step.changed_since_sealed:
        said += f" Changed since it was sealed: {', '.join(step.changed_since_sealed)}."
    if step.reason:
        said += f" Changed: {', '.join(step.changed) or 'wording'}. Reason: {step.reason}"
    return said


def _spend(spend: Spend, notes: Notes) -> Iterator[Block]:
    stages = [
        [name, str(each.attempts), dollars(each.usd), dollars(each.reserved_usd)] for name, each in spend.stages.items()
    ]
    yield Table(["Stage", "Attempts", "Spent", "Reserved"], stages)
    jurors = [
        [name, str(each.attempts), dollars(each.usd), ", ".join(each.providers), ", ".join(each.models)]
        for name, each in spend.jurors.items()
    ]
    yield Table(["Juror", "Attempts", "Spent", "Served by", "Model"], jurors)
    caps = [", ".join(f"{juror} {cap}" for juror, cap in each.caps.items()) for each in notes.caps]
    yield Bullets([f"The probe set these caps: {each}." for each in caps if each])
    yield Bullets(key_audits(notes.key_audits))
    yield Paragraph("Costs are read off the replies. That is provenance, and not an invoice.", "aside")


def key_audits(audits: list[KeyAudited]) -> list[str]:
    lines = []
    for key in dict.fromkeys(each.key for each in audits):
        first, *later = (each for each in audits if each.key == key)
        if later:
            last = later[-1]
            used, booked = last.key_usage_usd - first.key_usage_usd, last.ledger_usd - first.ledger_usd
            lines.append(
                f"By {last.time[:19]}Z the usage of {key} had risen by {dollars(used)}, "
                f"and the ledger by {dollars(booked)}. Usage lags."
            )
    return lines
