"""`results.json`, derived from the record alone."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.conclusions import Conclusions, marks
from voirdire.analysis.spend import spend
from voirdire.exact import FORMAT, Json
from voirdire.materials.build import without_texts
from voirdire.record.history import FAILED, History
from voirdire.record.registration import Version, before_data, signature

_WITHDRAWABLE = ("findings", "claims", "gates", "readings", "predictions", "arms")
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
    first = before_data(history, version)
    design = first.plan.design
    paths = [each["path"] for each in withdrawals]
    withdrawn = [*design.findings, *design.claims] if [] in paths else [path[1] for path in paths if _decides(path)]
    ballots = Ballots.read(version.plan, history)
    registered = Conclusions(ballots if first is version else Ballots.read(first.plan, history), withdrawn=withdrawn)
    concluded = registered.to_json()
    later = version.plan.design
    post_hoc = later.addenda or any(finding.addendum for finding in later.findings.values()) or first is not version
    current = Conclusions(ballots, unregistered=True, withdrawn=withdrawn) if post_hoc else registered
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
        "notes": _notes(history, version, ballots),
    }
    for name, gate in design.gates.items():
        if {gate.requires, *design.findings_under(gate.requires)}.intersection(withdrawn):
            results["gates"][name]["state"] = "withdrawn"
    for path in paths:
        _withdraw(results, path, withdrawn)
    return Analysed(results, registered, current)


def stages(ballots: Ballots) -> Json:
    owed = Counter(ballots.plan.calls[at].stage for at in ballots.owed)
    return {name: {"calls": len(calls), "owed": owed[name]} for name, calls in ballots.plan.stages.items()}


def _status(registered: Conclusions, current: Conclusions) -> str:
    if registered.gates.failed("void"):
        return "void"
    if current.gates.failed("stop", "void"):
        return "stopped"
    return "incomplete" if current.ballots.owed else "complete"


def _added(registered: Json, current: Json) -> Json | None:
    """What the latest version, on all votes, says that the registered analysis does not."""

    def unlabelled(entry: Json | None) -> Json:
        return {key: value for key, value in (entry or {}).items() if key != "labels"}

    added = {
        table: {n: e for n, e in current[table].items() if unlabelled(e) != unlabelled(registered[table].get(n))}
        for table in _WITHDRAWABLE
    }
    return added if any(added.values()) else None


def _decides(path: list[Any]) -> bool:
    return len(path) > 1 and path[0] in ("findings", "claims")


def _withdraw(results: Json, path: list[Any], names: list[str]) -> None:
    """Blanks a value that did not reproduce. A finding, a claim or an arm goes as a whole."""
    if not path:
        for table in ("findings", "claims", "arms"):
            for name in results[table]:
                _withdraw(results, [table, name], names)
        results |= {"unregistered": None, "people": None, "cards": {}}
    elif path[0] == "unregistered":
        results["unregistered"] = None
    elif len(path) > 1 and path[0] in ("findings", "claims", "arms") and path[1] in results[path[0]]:
        entry = results[path[0]][path[1]]
        kept = ("outcome", "reason", "test", "about", "labels", "text", "scope", "role")
        results[path[0]][path[1]] = {key: entry[key] for key in kept if key in entry} | _NOTHING_SHOWN
    elif len(path) > 1:
        holder: Any = results
        try:
            for step in path[:-1]:
                holder = holder[step]
            if not isinstance(holder[path[-1]], dict | list):
                holder[path[-1]] = None
        except (LookupError, TypeError):
            pass  # The value was never the record's own, so there is nothing to blank.


def _notes(history: History, version: Version, ballots: Ballots) -> Json:
    """What travels with the result and is stated, not computed from the votes."""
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
