"""Build what results.json should be: the arms' tallies, and the whole tree."""

from collections import Counter

from .analysis import Analysis, Marks
from .plan import Call, Version
from .record import Json
from .replay import Replay
from .replies import dig
from .reuse import drifted
from .votes import VOTE, factor, grouped, observe_unit, texts, unit_counts, units


def tally(version: Version, calls: list[Call]) -> Json:
    done = [call for call in texts(version, calls, valueless=True) if not call.owed]
    if version.single:
        sides = Counter(
            version.scale.side(c.vote) for c in done if c.vote is not None and c.juror not in version.valueless
        )
        votes = {"pass": sides[1], "fail": sides[-1], "void": sum(call.vote is None for call in done)}
    else:
        counts = Counter(call.vote for call in done)
        votes = {"text": counts[1], "rival": counts[-1], "none": counts[0], "void": counts[None]}
    pairs = (unit for unit in units(version, calls) if not (unit[0].owed and unit[-1].owed))
    scored = unit_counts([observe_unit(version, unit, VOTE) for unit in pairs])
    if halves := {call.twin for call in version.left_out if call.twin}:  # Their units have lost the text's call.
        scored["incomplete"] += sum(call in halves and not call.owed for call in calls)
    return {"votes": votes, "units": scored}


def arms(analysis: Analysis) -> Json:
    version, design, found = analysis.version, analysis.design, {}
    barred = () if analysis.unregistered else design["addenda"]
    by_arm = grouped((c for c in version.every if not c.replicate and c.stage not in barred), factor("arm"))
    for name, arm in design["arms"].items():
        calls, operator = by_arm.get(name, []), design["operators"].get(arm["operator"])
        role = arm["role"] or ("comparison" if not operator else "sham" if operator["neutral"] else "damage")
        found[name] = entry = {
            "role": role,
            "labels": analysis.labels(set(arm["jurors"] or version.jurors), {f"arms.{name}"}),
        }
        if gate := analysis.withheld.get(f"arms.{name}"):
            entry |= {"withheld": gate, "votes": None, "units": None, "jurors": None}
        else:
            entry |= tally(version, [call for call in calls if call.juror not in version.labellers])
            entry["jurors"] = {juror: tally(version, own) for juror, own in grouped(calls, factor("juror")).items()}
    return found


def expected(replay: Replay, stated: Json, form: int) -> Json:
    """All that is checked of results in the format `form`. They are `stated`, and choose only what the page leaves."""
    registered, latest, design = replay.registered, replay.latest, replay.registered.design
    for version in {registered, latest}:
        replay.give_votes(version)
        replay.check_shown(version)
    replay.check_stops()
    moved = {juror for juror, servers in replay.servers.items() if len(servers) > 1 and form >= 2}
    reuse = replay.adoption.figures(replay.answer)
    marks = Marks(moved, drifted(reuse["jurors"]), set(reuse["changed"])) if reuse else Marks(moved, set(), set())
    first = last = Analysis(registered, form, marks)
    results, changes = first.conclusions() | {"arms": arms(first)}, {}
    if latest is not registered or design["addenda"] or first.specs != design["findings"]:
        last, unlabelled = Analysis(latest, form, marks, first), {"labels": None}
        for part, entries in (last.conclusions() | {"arms": arms(last)}).items():
            # An entry may differ only in what is not checked, so one that is stated is checked and not refused.
            changes[part] = {
                name: entry
                for name, entry in entries.items()
                if entry | unlabelled != results[part].get(name, {}) | unlabelled
                or dig(stated, "unregistered", part, name)
            }
    unregistered = changes if any(changes.values()) else None
    stopped = first.failed("stop") or last.failed("stop", "void")
    status = "stopped" if stopped else "incomplete" if last.owing else "complete"
    stages = {stage: {"calls": 0, "owed": 0} for stage in latest.stages}
    for call in latest.remaining.values():
        stages[call.stage]["calls"] += call.standing is None
        stages[call.stage]["owed"] += call.owed
    labels = marks.labels([*registered.jurors.items(), *latest.jurors.items()], bool(unregistered or marks.changed))
    stated_record = {key: value for key, value in stated["record"].items() if key in ("events", "format")}
    notes = {key: design[key] for key in ("evaluates", "parent", "limitations", "threats")}
    return {
        "format": 1,
        "status": "void" if first.failed("void") else status,
        "title": design["title"],
        "question": design["question"] or design["title"],
        "signature": registered.signature,
        "labels": labels,
        "record": stated_record | {"head": replay.head},
        "spend": replay.spend(),
        "stages": stages,
        **results,
        **first.extras(results["findings"]),
        **({"reuse": reuse} if reuse else {}),
        "unregistered": unregistered,
        "withdrawn": replay.withdrawn,
        "notes": notes | {"problems": registered.manifest["problems"]},
    }
