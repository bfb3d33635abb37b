"""Build what results.json should be: the arms' tallies, and the whole tree."""

import itertools
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from .analysis import Analysis, juror_labels
from .findings import mean_drop
from .plan import Call, Version
from .record import Json
from .replay import Replay
from .stats import kappa
from .votes import factor, grouped, observe_unit, unit_counts, units

VOTE = attrgetter("vote")


def tally(calls: list[Call], version: Version) -> Json:
    done = [call for call in calls if not call.owed]
    pairs, votes = [unit for unit in units(calls) if not (unit[0].owed and unit[-1].owed)], Counter(map(VOTE, done))
    slotted = [unit for unit in pairs if unit[0].juror not in version.blind and unit[0].item["verdict"] is None]
    slots = Counter(call.vote * call.turn for unit in slotted for call in unit if call.vote)
    flips = [u[0].vote != u[1].vote for u in slotted if len(u) == 2 and None not in (u[0].vote, u[1].vote)]
    drops = {sense: mean_drop(done, sense) for sense in version.design["task"]["senses"]}
    found = {
        "votes": {"text": votes[1], "rival": votes[-1], "none": votes[0], "void": votes[None]},
        "units": unit_counts([observe_unit(unit, VOTE) for unit in pairs]),
        "one_order": sum(len(unit) == 1 for unit in pairs),
        "slots": {"first": slots[1], "second": slots[-1]},
        "flips": {"flipped": sum(flips), "of": len(flips)},
        "drops": {sense: drop for sense, drop in drops.items() if drop is not None},
    }
    if keyed := [unit for unit in pairs if unit[0].item["expected"] is not None]:
        right = [sum(call.vote == call.item["expected"] for call in unit) for unit in keyed]
        asked = sum(not call.owed for unit in keyed for call in unit)
        found["accuracy"] = {
            "right_votes": sum(right),
            "votes": asked,
            "right_units": right.count(2),
            "units": len(keyed),
        }
    return found


def agreement(calls: Iterable[Call], version: Version) -> Json | None:
    scores: dict[str, dict[tuple[int, str], int]] = {juror: {} for juror in version.jurors}
    for unit in units(call for call in calls if call.item["verdict"] is None):
        if (observation := observe_unit(unit, VOTE)).known:
            scores[unit[0].juror][unit[0].cell[:2]] = observation.low
    scores = {juror: own for juror, own in scores.items() if own}
    if len(scores) < 2:
        return None
    pairs = []
    for (first, a), (second, b) in itertools.combinations(scores.items(), 2):
        same = [a[item] == b[item] for item in a if item in b]
        pairs.append({"jurors": [first, second], "same": sum(same), "of": len(same)})
    rows = [[own[item] for own in scores.values()] for item in set.intersection(*map(set, scores.values()))]
    return {"kappa": kappa(rows), "items": len(rows), "pairs": pairs}


def tallied(analysis: Analysis) -> list[Call]:
    barred = () if analysis.unregistered else analysis.design["addenda"]
    return [call for call in analysis.version.calls.values() if not call.replicate and call.stage not in barred]


def arms(analysis: Analysis) -> Json:
    version, design, found = analysis.version, analysis.design, {}
    by_arm = grouped(tallied(analysis), factor("arm"))
    for name, arm in design["arms"].items():
        calls, operator = by_arm.get(name, []), design["operators"].get(arm["operator"])
        role = arm["role"] or ("comparison" if not operator else "sham" if operator["neutral"] else "damage")
        found[name] = entry = {
            "role": role,
            "labels": analysis.labels(arm["jurors"] or version.jurors, {f"arms.{name}"}),
        }
        if gate := analysis.withheld.get(f"arms.{name}"):
            entry |= {"withheld": gate, "votes": None, "units": None, "jurors": None}
            continue
        entry |= tally(calls, version) | {"agreement": agreement(calls, version), "conditions": {}}
        for key in ("juror", "condition") if len(design["conditions"]) > 1 else ("juror",):
            entry[f"{key}s"] = {level: tally(own, version) for level, own in grouped(calls, factor(key)).items()}
    return found


def people(analysis: Analysis) -> Json | None:
    jurors = analysis.version.jurors
    if not (persons := {name for name, juror in jurors.items() if juror["provider"] == "person"}):
        return None
    pairs = (agreement(tallied(analysis), analysis.version) or {"pairs": []})["pairs"]

    def total(*others: str) -> Json:
        return {key: sum(p[key] for p in pairs if set(p["jurors"]) - persons == set(others)) for key in ("same", "of")}

    return {"among_people": total(), "with_people": {name: total(name) for name in jurors if name not in persons}}


def expected(replay: Replay, count: int) -> Json:
    registered, latest, design = replay.registered, replay.latest, replay.registered.design
    for version in {registered, latest}:
        replay.give_votes(version)
    first = last = Analysis(registered)
    results, changes = first.conclusions() | {"arms": arms(first)}, {}
    if latest is not registered or design["addenda"] or first.specs != design["findings"]:
        last, unlabelled = Analysis(latest, first), {"labels": None}
        for part, entries in (last.conclusions() | {"arms": arms(last)}).items():
            changes[part] = {
                n: e for n, e in entries.items() if e | unlabelled != results[part].get(n, {}) | unlabelled
            }
    unregistered = changes if any(changes.values()) else None
    stopped = first.failed("stop") or last.failed("stop", "void")
    status = "stopped" if stopped else "incomplete" if last.owing else "complete"
    stages = {
        stage: {"calls": sum(call.item["verdict"] is None for call in calls), "owed": sum(call.owed for call in calls)}
        for stage, calls in grouped(latest.calls.values(), factor("stage")).items()
    }
    labels = juror_labels([*registered.jurors.values(), *latest.jurors.values()]) + ["UNREGISTERED"] * bool(
        unregistered
    )
    notes = {key: design[key] for key in ("evaluates", "parent", "limitations", "threats")}
    return {
        "format": 1,
        "status": "void" if first.failed("void") else status,
        "title": design["title"],
        "question": design["question"] or design["title"],
        "signature": registered.signature,
        "labels": labels,
        "record": {"events": count, "head": replay.head},
        "spend": replay.spend(),
        "stages": stages,
        **results,
        **first.extras(results["findings"]),
        "people": people(first),
        "unregistered": unregistered,
        "withdrawn": replay.withdrawn,
        "notes": notes | {"problems": registered.manifest["problems"]},
    }
