"""The first screen: what was asked, the answer, how sure it is, the judges' standing, one picture, and the cost."""

from collections.abc import Iterator
from dataclasses import replace

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.gates import HALTING
from voirdire.analysis.results import Results, WithheldArm
from voirdire.analysis.spend import Spend
from voirdire.analysis.verification import Verification
from voirdire.design.jurors import UNREGISTERED
from voirdire.design.model import RECHECK
from voirdire.design.problem import ON_THE_FIRST_SCREEN
from voirdire.report.answer import answer, main_findings, tells_of_agreement
from voirdire.report.appendix import failure
from voirdire.report.blocks import Block, Bullets, Paragraph, Table
from voirdire.report.methods import was_judged_elsewhere
from voirdire.report.pictures import picture
from voirdire.report.standing import judges, standing
from voirdire.report.words import dollars, listed

_MARKS = {
    "SIMULATED": (
        "SIMULATED: a judge here is a stand-in. This shows how the design behaves, and nothing about any real judge."
    ),
    "IMPORTED": "IMPORTED: judgments that were made elsewhere are used, so what rests on them was not pre-registered.",
    "UNREGISTERED": "UNREGISTERED additions are set apart in the full report. No registered claim rests on them.",
    "SEVERAL SERVERS": "SEVERAL SERVERS: an amendment changed a juror's address, and its votes from each are pooled.",
    "DRIFTED": (
        "DRIFTED: a judge no longer answers as it did, so its old answers and its new ones should not be mixed. "
        "Start a successor, which will buy them all afresh."
    ),
}
_STATUS = {
    "incomplete": "The run is not finished. A stage that is part-run yields no finding.",
    "stopped": "The run stopped, as a check set beforehand was not passed.",
    "void": "The run is void, by a registered gate. Nothing is claimed.",
}


def opening(analysed: Analysed, verification: Verification) -> Iterator[Block]:
    results, design = analysed.results, analysed.registered.design
    yield from _alarms(analysed)
    if dropped := analysed.dropped:
        yield Paragraph(
            f"An amendment dropped {dropped} registered calls before they were made. "
            "What rests on them, or on a gate that does, is never decided.",
            "alarm",
        )
    if relabelled := analysed.relabelled:
        yield Paragraph(
            f"An amendment added or changed people's labels on {relabelled} of the rows. This answer goes by the old "
            "labels. For one by the new, give `voirdire init` this folder as `--like` and the table as `--from`.",
            "alarm",
        )
    if given_up := results.notes.given_up:
        yield Paragraph(
            f"{sum(given_up.values())} requests in {', '.join(given_up)} were abandoned or never read back. "
            "Their replies may have been seen before the calls were sent again.",
            "alarm",
        )
    for name, juror in (results.reuse.jurors if results.reuse and results.status == "complete" else {}).items():
        if not juror.rechecked and _was_asked_again(analysed, name):
            yield Paragraph(f"Asked old questions again, {name} gave no readable answer. It may have changed.", "alarm")
    yield Paragraph(_asked(analysed), "aside")
    main = main_findings(analysed)
    yield from answer(analysed, main)
    yield from standing(analysed, tells_of_agreement(analysed, main))
    scopes = dict.fromkeys(claim.scope for claim in results.registered.claims.values() if claim.scope)
    yield from (
        Paragraph(f"Scope: {scope}", "aside") for scope in scopes if sum(scope in other for other in scopes) == 1
    )
    if shown := picture(analysed, main):
        yield replace(shown, style=f"picture {shown.style}")
    yield _facts(results, verification, was_judged_elsewhere(design))


def _was_asked_again(analysed: Analysed, juror: str) -> bool:
    calls, owed = analysed.registered.plan.calls, analysed.registered.ballots.owed
    return any(call.stage == RECHECK and call.juror == juror and at not in owed for at, call in enumerate(calls))


def _asked(analysed: Analysed) -> str:
    results, design = analysed.results, analysed.registered.design
    names, question = judges(design), results.question if results.question != results.title else ""
    who = "The judge" if names == ["judge"] else f"The {'judges' if names[1:] else 'judge'}, {listed(names)},"
    if was_judged_elsewhere(design):
        return f"{question} {who} gave these verdicts elsewhere.".strip()
    if all(design.jurors[name].provider == "local" for name in names):
        return f"{question} {who} measured how close each text is to its source.".strip()
    if all(design.jurors[name].prompt for name in names):
        return f"{question} {who} had your own prompt.".strip()
    return f"{question} {who} {'were' if names[1:] else 'was'} asked: “{design.task.question}”".strip()


def _alarms(analysed: Analysed) -> Iterator[Block]:
    results, design = analysed.results, analysed.registered.design
    concluded = results.registered
    marks = [label for label in results.labels if label != UNREGISTERED or results.unregistered]
    yield from (Paragraph(_MARKS[label], "alarm") for label in marks)
    if changed := _as_amended(results):
        yield Paragraph(f"This is the answer as it was registered. As amended, {changed}.", "alarm")
    if results.reuse and results.reuse.changed:
        yield Paragraph(
            f"UNREGISTERED: {', '.join(results.reuse.changed)}. These were set or changed after the answers of the "
            "earlier run were known.",
            "alarm",
        )
    if results.reuse and (dropped := results.reuse.dropped_rows):
        is_sampled = any(arm.sample for arm in design.arms.values())
        undrawn = "were not drawn for this run's sample, " if is_sampled else ""
        yield Paragraph(
            f"{dropped} rows of the earlier run are gone, {undrawn}or have lost a text that was judged. Their answers "
            f"were known by then, so ask why{', unless the draw explains it' if is_sampled else ''}.",
            "alarm",
        )
    for problem in results.notes.problems:
        if problem.code in ON_THE_FIRST_SCREEN:
            defence = f" The author says: {problem.disposition.reason}" if problem.disposition else ""
            yield Paragraph(problem.message + defence, "alarm")
    if results.withdrawn:
        yield Paragraph("WITHDRAWN: these did not reproduce. Every claim that rests on them goes with them.", "alarm")
        yield Bullets([failure(each) for each in results.withdrawn[:10]])
    withheld = [name for name, each in concluded.decisions.items() if each.reason == "withheld"]
    withheld += [name for name, arm in concluded.arms.items() if isinstance(arm.detail, WithheldArm)]
    if withheld:
        named = listed([f"“{name}”" for name in withheld], len(withheld))
        yield Paragraph(f"WITHHELD, as a check set beforehand was not passed: the figures under {named}.", "alarm")
    yield Paragraph(_void_votes(analysed), "alarm")
    if lone := sum(arm.tally.whole.one_order for arm in concluded.arms.values() if arm.tally):
        yield Paragraph(f"Comparisons with one order only: {lone:,}. A lean to one slot could explain them.", "alarm")
    failed = [gate for gate in concluded.gates.values() if gate.state == "failed"]
    for gate in failed:
        on_a_claim = any(gate.text in claim.labels for claim in concluded.claims.values())
        if gate.otherwise == "label" and (on_a_claim or not concluded.claims):
            yield Paragraph(f"A check failed, so the result is marked: {gate.text}", "alarm")
    why = "".join(f" {gate.text}" for gate in failed if gate.otherwise in HALTING)
    yield Paragraph((_STATUS.get(results.status, "") + why).strip(), "alarm")


def _as_amended(results: Results) -> str:
    """What an amendment does to the registered outcomes or, where they stand, to their figures."""
    if not (amended := results.unregistered):
        return ""
    turned = [
        f"“{name}”"
        for name, each in results.registered.decisions.items()
        if name in amended.decisions and {each.outcome, amended.decisions[name].outcome} == {"holds", "fails"}
    ]
    if turned:
        return f"{listed(turned)} came out the other way"
    measured = {name: each.measured.figures for name, each in amended.findings.items() if each.measured}
    moved = [
        f"“{name}”"
        for name, each in results.registered.findings.items()
        if each.measured and name in measured and each.measured.figures != measured[name]
    ]
    return f"the figures under {listed(moved)} differ, and are in the full report" if moved else ""


def _void_votes(analysed: Analysed) -> str:
    reasons, calls = analysed.results.notes.void_reasons, sum(map(len, analysed.registered.plan.stages.values()))
    if 10 * (void := sum(reasons.values())) <= calls:
        return ""
    commonest = max(reasons, key=reasons.__getitem__)
    mend = "Raise the juror's max_tokens." if commonest == "truncated" else "Each vote leads to its raw reply."
    return f"{void} of {calls} votes are void, most often because: {commonest}. {mend}"


def _cost(spend: Spend) -> str:
    if spend.usd is None:
        return "WITHDRAWN"
    assumed = f", with {dollars(spend.assumed_usd)} booked at its worst case" if spend.assumed_usd else ""
    return f"{dollars(spend.usd) if spend.usd else 'Nothing'}, for {spend.attempts:,} requests{assumed}"


def _reused(results: Results) -> str:
    if not (reuse := results.reuse):
        return ""
    said = [f"{reuse.answers:,} answers from the earlier run{f', {reuse.void} of them void' if reuse.void else ''}."]
    for name, juror in reuse.jurors.items():
        if juror.rechecked:
            said.append(f"Asked {juror.rechecked} of them twice more, {name} gave the same answer to {juror.same}.")
        served = results.spend.jurors[name].models if name in results.spend.jurors else {}
        if juror.models and (others := [model for model in served if model not in juror.models]):
            said.append(f"It was {', '.join(juror.models)} then, and is {', '.join(others)} now.")
    return " ".join(said)


def _facts(results: Results, verification: Verification, imported: bool) -> Table:
    recomputed = f"{verification.checked:,} values recomputed independently"
    facts = {
        "Verified": f"yes, the arithmetic: {recomputed}" if verification.verified else "NO",
        "Cost": "" if imported else _cost(results.spend),
        "Reused": _reused(results),
        "Signature": "" if imported else results.signature,
    }
    return Table(["", ""], [[name, fact] for name, fact in facts.items() if fact], style="facts")
