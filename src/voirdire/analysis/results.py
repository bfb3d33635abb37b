"""`results.json`, derived from the record alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.conclusions import Conclusions, marks
from voirdire.analysis.spend import spend
from voirdire.design.model import Design
from voirdire.exact import FORMAT, Json
from voirdire.materials.build import without_texts
from voirdire.record.history import FAILED, History
from voirdire.record.registration import Version, signature, superseded

_CONCLUDED = ("findings", "claims", "gates", "readings", "predictions", "arms")
_DERIVED = ("gates", "readings", "predictions", "families", "sensitivity", "leave_one_out", "cards")
_KEPT = ("outcome", "reason", "test", "about", "labels", "text", "scope", "role")
_NOTHING_SHOWN = {"withdrawn": True, "votes": None, "units": None, "jurors": None, "p": None, "value": None}


@dataclass(frozen=True)
class Analysed:
    """The results, and what a report needs to lead from a figure down to its votes."""

    results: Json
    registered: Conclusions
    current: Conclusions

    @cached_property
    def registered_calls(self) -> set[str]:
        plan = self.registered.plan
        return {call.id for call in plan.calls if call.stage not in plan.design.addenda}


def analyse(history: History, version: Version) -> Analysed:
    withdrawals = [each for event in history.since("withdrawn", "reanalysed") for each in event["values"]]
    first = superseded(history) or version
    design = first.plan.design
    paths = [each["path"] for each in withdrawals]
    withdrawn = [name for path in paths for name in _conclusions_at(path, design)]
    ballots = Ballots.read(version.plan, history)
    registered = Conclusions(ballots if first is version else Ballots.read(first.plan, history), withdrawn=withdrawn)
    concluded = registered.to_json()
    later = version.plan.design
    post_hoc = later.addenda or any(finding.addendum for finding in later.findings.values()) or first is not version
    current = Conclusions(ballots, registered, withdrawn) if post_hoc else registered
    added = _added(concluded, current.to_json()) if post_hoc else None
    results: Json = {
        "format": FORMAT,
        "status": _status(registered, current),
        "title": design.title,
        "question": design.question or design.title,
        "signature": first.signature,
        "labels": marks([*design.jurors.values(), *later.jurors.values()], added is not None),
        "record": {"events": history.count, "head": history.head},
        "spend": spend(history),
        "stages": stages(ballots),
        **concluded,
        "unregistered": added,
        "withdrawn": withdrawals,
        "notes": _notes(history, first, registered.ballots),
    }
    for name, gate in design.gates.items():
        if {gate.requires, *design.findings_under(gate.requires)}.intersection(withdrawn):
            results["gates"][name]["state"] = "withdrawn"
    for path in paths:
        _withdraw(results, path)
    return Analysed(results, registered, current)


def stages(ballots: Ballots) -> Json:
    owed = Counter(ballots.plan.calls[at].stage for at in ballots.owed)
    return {name: {"calls": len(calls), "owed": owed[name]} for name, calls in ballots.plan.stages.items()}


def _status(registered: Conclusions, current: Conclusions) -> str:
    if registered.gates.failed("void"):
        return "void"
    if registered.gates.failed("stop") or current.gates.failed("stop", "void"):
        return "stopped"
    return "incomplete" if current.ballots.owed else "complete"


def _added(registered: Json, current: Json) -> Json | None:
    """What the latest version, on all votes, says that the registered analysis does not."""

    def unlabelled(entry: Json | None) -> Json:
        return {key: value for key, value in (entry or {}).items() if key != "labels"}

    added = {
        table: {n: e for n, e in current[table].items() if unlabelled(e) != unlabelled(registered[table].get(n))}
        for table in _CONCLUDED
    }
    return added if any(added.values()) else None


def _conclusions_at(path: list[Any], design: Design) -> list[str]:
    """The findings and claims that a withdrawn path covers."""
    tables = {"findings": list(design.findings), "claims": list(design.claims)}
    return [name for table, names in tables.items() for name in names if path[:2] in ([], [table], [table, name])]


def _withdraw(results: Json, path: list[Any]) -> None:
    """Takes out the whole entry in which a value did not reproduce. The empty path stands for every entry."""
    for table in path[:1] or list(results):
        entries: Any = results.get(table)
        if table == "spend":
            results[table] = entries | {"usd": None, "assumed_usd": None, "stages": {}, "jurors": {}}
        elif table in ("unregistered", "people"):
            results[table] = None
        elif table in ("findings", "claims", "arms"):
            for name in entries.keys() & (path[1:2] or entries):
                entries[name] = {key: entries[name][key] for key in _KEPT if key in entries[name]} | _NOTHING_SHOWN
        elif table in _DERIVED and path:
            results[table] = {name: entry for name, entry in entries.items() if path[1:2] not in ([name], [])}


def _notes(history: History, version: Version, ballots: Ballots) -> Json:
    """What is stated and not computed. It is the registered version's, so no later amendment can drop a limitation."""
    design = version.plan.design
    closing = (
        history.closing(call.id) for call, vote in zip(version.plan.calls, ballots.votes, strict=True) if vote is None
    )
    return {
        **design.model_dump(mode="json", include={"evaluates", "parent", "limitations", "threats"}),
        "problems": version.problems,
        "history": [_step(event) for event in history.of_kind("sealed", "critiqued", "registered", "reanalysed")],
        "key_audits": history.of_kind("audited"),
        "caps": history.of_kind("capped"),
        "void_reasons": dict(Counter(each.reason for each in closing if each and each.state == FAILED)),
        "materials": without_texts(version.plan.materials),
    }


def _step(event: Json) -> Json:
    shown = {key: value for key, value in event.items() if key not in ("manifest", "parts")}
    return shown | ({"signature": signature(event)} if event["kind"] == "registered" else {})
