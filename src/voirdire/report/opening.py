"""The first screen: the marks, the registered reading, the gates, the verification, the cost and the signature."""

from collections.abc import Iterator
from decimal import Decimal

from voirdire.exact import Json
from voirdire.report.background import failure
from voirdire.report.blocks import Block, Bullets, Paragraph, Table
from voirdire.report.figures import in_words, verdict

_MARKS = {
    "SIMULATED": "SIMULATED: this shows how the design behaves, and nothing about any real judge.",
    "IMPORTED": "IMPORTED: these judgments were made elsewhere, and the analysis was not pre-registered.",
    "UNREGISTERED": "UNREGISTERED additions are reported apart, below. No registered claim rests on them.",
}
_STATUS = {
    "incomplete": "The run is not finished. A stage that is part-run yields no finding.",
    "stopped": "The run stopped at a gate.",
    "void": "The run is void, by a registered gate. Nothing is claimed.",
}
_HEADLINES = 3


def opening(results: Json, verification: Json) -> Iterator[Block]:
    yield from _alarms(results)
    yield Paragraph(results["question"] if results["question"] != results["title"] else "")
    yield from (Paragraph(text, "lead") for text in _verdicts(results))
    scopes = dict.fromkeys(claim["scope"] for claim in results["claims"].values() if claim["scope"])
    yield from (Paragraph(f"Scope: {scope}") for scope in scopes if sum(scope in other for other in scopes) == 1)
    yield _facts(results, verification)


def _alarms(results: Json) -> Iterator[Block]:
    yield from (Paragraph(_MARKS[label], "alarm") for label in results["labels"])
    if results["withdrawn"]:
        yield Paragraph("WITHDRAWN: these did not reproduce. Every claim that rests on them goes with them.", "alarm")
        yield Bullets([failure(each) for each in results["withdrawn"][:10]])
    entries = (*results["findings"].items(), *results["claims"].items(), *results["arms"].items())
    if withheld := [name for name, each in entries if each.get("withheld") or each.get("reason") == "withheld"]:
        yield Paragraph(f"WITHHELD by a registered gate: {', '.join(withheld)}.", "alarm")
    yield Paragraph(_void_votes(results), "alarm")
    labelling = (
        gate for gate in results["gates"].values() if (gate["otherwise"], gate["state"]) == ("label", "failed")
    )
    on_claims = (
        gate
        for gate in labelling
        if any(gate["text"] in each["labels"] for each in results["claims"].values()) or not results["claims"]
    )
    yield from (
        Paragraph(f"A gate failed, for {', '.join(gate['figures'])}: {gate['text']}", "alarm") for gate in on_claims
    )
    halting = (gate for gate in results["gates"].values() if gate["otherwise"] in ("stop", "void"))
    why = "".join(f" {gate['text']}" for gate in halting if gate["state"] == "failed")
    yield Paragraph((_STATUS.get(results["status"], "") + why).strip(), "alarm")


def _void_votes(results: Json) -> str:
    reasons, calls = results["notes"]["void_reasons"], sum(stage["calls"] for stage in results["stages"].values())
    if 10 * (void := sum(reasons.values())) <= calls:
        return ""
    commonest = max(reasons, key=reasons.__getitem__)
    mend = "Raise the juror's max_tokens." if commonest == "truncated" else "Each vote leads to its raw reply."
    return f"{void} of {calls} votes are void, most often because: {commonest}. {mend}"


def _verdicts(results: Json) -> Iterator[str]:
    """The registered readings or, without any, the first claims or findings."""
    if results["readings"]:
        yield from dict.fromkeys(reading["text"] for reading in results["readings"].values())
        rankings = ((name, each) for name, each in results["findings"].items() if "unseparated" in each)
        yield from (f"{name}: {in_words('ranking', each)}" for name, each in rankings)
        return
    deciding = (
        each for each in (results["claims"] or results["findings"]).items() if each[1]["reason"] != "descriptive"
    )
    for name, entry in list(deciding)[:_HEADLINES]:
        said = entry.get("text") or entry.get("about") or name
        figures = in_words(entry["test"], entry) if "test" in entry else ""
        yield f"{said.rstrip('.')}: {verdict(entry)}. {figures}".strip()


def _facts(results: Json, verification: Json) -> Table:
    by_state: dict[str, list[str]] = {}
    for name, gate in results["gates"].items():
        by_state.setdefault(gate["state"], []).append(name)
    gates = "; ".join(f"{state}: {', '.join(names)}" for state, names in by_state.items())
    spend = results["spend"]
    assumed = f", with ${spend['assumed_usd']} booked at its worst case" if Decimal(spend["assumed_usd"] or 0) else ""
    checked = f"yes, {verification['checked']:,} values recomputed independently" if verification["verified"] else "NO"
    facts = {
        "Status": results["status"],
        "Gates": gates,
        "Verified": checked,
        "Cost": f"${spend['usd']} in {spend['attempts']} attempts{assumed}" if spend["usd"] else "WITHDRAWN",
        "Signature": results["signature"],
    }
    return Table(["", ""], [[name, fact] for name, fact in facts.items() if fact], style="facts")
