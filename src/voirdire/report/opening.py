"""The first screen: the marks, the registered reading, the gates, the verification, the cost and the signature."""

from collections.abc import Iterator

from voirdire.analysis.analyse import Analysed
from voirdire.analysis.figures import LeaderFigures, RankingFigures
from voirdire.analysis.gates import HALTING
from voirdire.analysis.results import ClaimResult, Concluded, Results, WithheldArm
from voirdire.analysis.spend import Spend
from voirdire.analysis.verification import Verification
from voirdire.design.jurors import UNREGISTERED
from voirdire.report import people
from voirdire.report.appendix import failure
from voirdire.report.blocks import Block, Bullets, Paragraph, Table, dollars
from voirdire.report.figures import finding_in_words, stop_in_words
from voirdire.report.outcomes import Wording

_MARKS = {
    "SIMULATED": "SIMULATED: this shows how the design behaves, and nothing about any real judge.",
    "IMPORTED": "IMPORTED: judgments that were made elsewhere are used, so what rests on them was not pre-registered.",
    "UNREGISTERED": "UNREGISTERED additions are reported apart, below. No registered claim rests on them.",
    "SEVERAL SERVERS": "SEVERAL SERVERS: an amendment changed a juror's address, and its votes from each are pooled.",
    "DRIFTED": (
        "DRIFTED: a judge no longer answers as it did, so its old answers and its new ones should not be mixed. "
        "Start a successor, which will buy them all afresh."
    ),
}
_STATUS = {
    "incomplete": "The run is not finished. A stage that is part-run yields no finding.",
    "stopped": "The run stopped at a gate.",
    "void": "The run is void, by a registered gate. Nothing is claimed.",
}
_HEADLINES = 3


def opening(analysed: Analysed, verification: Verification) -> Iterator[Block]:
    results = analysed.results
    yield from _alarms(results)
    if dropped := analysed.dropped:
        yield Paragraph(
            f"An amendment dropped {dropped} registered calls before they were made. "
            "What rests on them, or on a gate that does, is never decided.",
            "alarm",
        )
    if given_up := results.notes.given_up:
        yield Paragraph(
            f"{sum(given_up.values())} requests in {', '.join(given_up)} were abandoned or never read back. "
            "Their replies may have been seen before the calls were sent again.",
            "alarm",
        )
    yield Paragraph(results.question if results.question != results.title else "")
    yield from (Paragraph(text, "lead") for text in _headlines(results.registered, Wording(analysed.registered)))
    yield from people.headlines(results, analysed.registered.design)
    yield from (Paragraph(stop_in_words(*each)) for each in results.registered.findings.items())
    scopes = dict.fromkeys(claim.scope for claim in results.registered.claims.values() if claim.scope)
    yield from (Paragraph(f"Scope: {scope}") for scope in scopes if sum(scope in other for other in scopes) == 1)
    yield _facts(results, verification)


def _alarms(results: Results) -> Iterator[Block]:
    concluded = results.registered
    marks = [label for label in results.labels if label != UNREGISTERED or results.unregistered]
    yield from (Paragraph(_MARKS[label], "alarm") for label in marks)
    if results.reuse and results.reuse.changed:
        yield Paragraph(
            f"UNREGISTERED: {', '.join(results.reuse.changed)}. These were set or changed after the answers of the "
            "earlier run were known.",
            "alarm",
        )
    if results.reuse and (dropped := results.reuse.dropped_rows):
        yield Paragraph(
            f"{dropped} rows of the earlier run are gone. Their answers were known by then, so ask why they "
            "were dropped.",
            "alarm",
        )
    if results.withdrawn:
        yield Paragraph("WITHDRAWN: these did not reproduce. Every claim that rests on them goes with them.", "alarm")
        yield Bullets([failure(each) for each in results.withdrawn[:10]])
    withheld = [name for name, each in concluded.decisions.items() if each.reason == "withheld"]
    withheld += [name for name, arm in concluded.arms.items() if isinstance(arm.detail, WithheldArm)]
    if withheld:
        yield Paragraph(f"WITHHELD by a registered gate: {', '.join(withheld)}.", "alarm")
    yield Paragraph(_void_votes(results), "alarm")
    failed = [gate for gate in concluded.gates.values() if gate.state == "failed"]
    for gate in failed:
        on_a_claim = any(gate.text in claim.labels for claim in concluded.claims.values())
        if gate.otherwise == "label" and (on_a_claim or not concluded.claims):
            yield Paragraph(f"A gate failed, for {', '.join(gate.figures)}: {gate.text}", "alarm")
    why = "".join(f" {gate.text}" for gate in failed if gate.otherwise in HALTING)
    yield Paragraph((_STATUS.get(results.status, "") + why).strip(), "alarm")


def _void_votes(results: Results) -> str:
    reasons, calls = results.notes.void_reasons, sum(stage.calls for stage in results.stages.values())
    if 10 * (void := sum(reasons.values())) <= calls:
        return ""
    commonest = max(reasons, key=reasons.__getitem__)
    mend = "Raise the juror's max_tokens." if commonest == "truncated" else "Each vote leads to its raw reply."
    return f"{void} of {calls} votes are void, most often because: {commonest}. {mend}"


def _headlines(concluded: Concluded, wording: Wording) -> Iterator[str]:
    """The registered readings or, without any, the first claims or findings."""
    if concluded.readings:
        yield from dict.fromkeys(reading.text for reading in concluded.readings.values())
        for name, finding in concluded.findings.items():
            if finding.measured and isinstance(finding.measured.figures, RankingFigures | LeaderFigures):
                yield f"{name}: {finding_in_words(finding)}"
        return
    said_elsewhere = {gate.requires for gate in concluded.gates.values() if gate.otherwise == "void"}
    said_elsewhere |= {name for name, finding in concluded.findings.items() if finding.test == "agreement"}
    deciding = [
        (name, entry)
        for name, entry in concluded.headlines.items()
        if entry.reason != "descriptive" and name not in said_elsewhere
    ]
    for name, entry in deciding[:_HEADLINES]:
        said, figures = (entry.text, "") if isinstance(entry, ClaimResult) else (entry.about, finding_in_words(entry))
        yield f"{(said or name).rstrip('.')}: {wording.of(name, entry)}. {figures}".strip()


def _cost(spend: Spend) -> str:
    if spend.usd is None:
        return "WITHDRAWN"
    assumed = f", with {dollars(spend.assumed_usd)} booked at its worst case" if spend.assumed_usd else ""
    return f"{dollars(spend.usd)} in {spend.attempts} attempts{assumed}"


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


def _facts(results: Results, verification: Verification) -> Table:
    by_state: dict[str, list[str]] = {}
    for name, gate in results.registered.gates.items():
        by_state.setdefault(gate.state, []).append(name)
    facts = {
        "Status": results.status,
        "Gates": "; ".join(f"{state}: {', '.join(names)}" for state, names in by_state.items()),
        "Verified": f"yes, {verification.checked:,} values recomputed independently" if verification.verified else "NO",
        "Cost": _cost(results.spend),
        "Reused": _reused(results),
        "Signature": results.signature,
    }
    return Table(["", ""], [[name, fact] for name, fact in facts.items() if fact], style="facts")
