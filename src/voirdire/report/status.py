"""What is done and what is owed, for `status` and for `NEXT.md`."""

from collections import Counter
from decimal import Decimal

from voirdire.analysis.results import analyse
from voirdire.analysis.spend import spend
from voirdire.dispatch.docket import Docket
from voirdire.dispatch.ledger import Ledger
from voirdire.dispatch.purse import explain
from voirdire.exact import Json, usd
from voirdire.plan.cost import Tariff
from voirdire.record.history import History
from voirdire.record.registration import Version
from voirdire.report.background import key_audits
from voirdire.report.blocks import Block, Bullets, Paragraph, Section, Table
from voirdire.report.figures import verdict

CHANGED = "Its files have changed since it was frozen. Undo that, or register it with `voirdire amend --reason ...`."


def status_of(history: History, version: Version, results: Json | None = None) -> Json:
    results = results or analyse(history, version).results
    plan, docket = version.plan, Docket(version.plan, history)
    tariff, ledger = Tariff(plan.design, docket.probed_caps()), Ledger.around(history.record.path.parent)
    unfinished = results["status"] == "incomplete"
    day, headroom = ledger.day() if ledger else None, max(Decimal(0), plan.design.budget.ceiling - history.spent)
    deferrals = history.since("deferred", "reserved") if unfinished else []
    awaited = Counter(who for stage in plan.stages for call in docket.owed(stage) if (who := docket.awaited(call)))
    stages = {
        name: stage | {"needs_usd": usd(tariff.reservation(docket.sendable(name)))}
        for name, stage in results["stages"].items()
    }
    return {
        **{key: results[key] for key in ("title", "status", "signature", "labels")},
        "spend": spend(history),
        "outcomes": {name: verdict(each) for name, each in (results["claims"] or results["findings"]).items()},
        "stages": stages,
        "ceiling_usd": usd(plan.design.budget.ceiling),
        "headroom_usd": usd(headroom),
        "deferred": _as_of_now(deferrals[-1], headroom, day) if deferrals else None,
        "breaches": list(dict.fromkeys(each["message"] for each in history.since("breached", "registered"))),
        "awaited": dict(awaited) if unfinished else {},
        "key_audits": results["notes"]["key_audits"],
        "day": day,
    }


def _as_of_now(deferral: Json, headroom: Decimal, day: Json | None) -> Json | None:
    """A deferral against today's limits, or None if what it needs now fits."""
    now: Json = {"left_usd": usd(headroom)}
    if deferral["limit"] == "day":
        now = {"left_usd": day and day["headroom_usd"], "cap_usd": day and day["cap_usd"]}
    fits = now["left_usd"] is None or Decimal(deferral["needs_usd"]) <= Decimal(now["left_usd"])
    return None if fits else deferral | now


def awaited_message(awaited: Json) -> str:
    waiting = ", ".join(f"{who} ({calls} calls)" for who, calls in awaited.items())
    return (
        f"Waiting for answers from {waiting}. "
        "People answer through `voirdire serve`; a batch comes back through `voirdire batch read`."
    )


def status_story(status: Json, stopped_by: str = "") -> list[Section]:
    stages = [
        [
            name,
            f"{stage['calls'] - stage['owed']}/{stage['calls']}",
            f"{stage['owed']} owed" if stage["owed"] else "done",
            f"${stage['needs_usd']}" * bool(stage["owed"]),
        ]
        for name, stage in status["stages"].items()
    ]
    blocks: list[Block] = [
        Paragraph(" ".join([*status["labels"], f"Status: {status['status']}.", status["signature"]])),
        Table(["Stage", "Calls done", "State", "Needs at worst"], stages),
        Paragraph(
            f"Spent ${status['spend']['usd']} of a ceiling of ${status['ceiling_usd']}, "
            f"which leaves ${status['headroom_usd']}."
        ),
        Paragraph(CHANGED if status.get("differences") else "", "lead"),
        *(Paragraph(breach, "alarm") for breach in status["breaches"][:1]),
        *_day(status["day"]),
        Bullets(key_audits(status["key_audits"])),
        Paragraph(explain(status["deferred"]) if status["deferred"] else "", "lead"),
        Paragraph(stopped_by or (awaited_message(status["awaited"]) if status["awaited"] else ""), "lead"),
    ]
    return [Section(status["title"], blocks)]


def workspace_story(status: Json) -> list[Section]:
    rows = [
        [
            name,
            " ".join([each["status"], *each.get("labels", [])]),
            ", ".join(f"{claim}: {outcome}" for claim, outcome in each.get("outcomes", {}).items()),
            f"${each['spend']['usd']}" if "spend" in each else "",
            explain(each["deferred"]) if each.get("deferred") else each.get("error", ""),
        ]
        for name, each in status["experiments"].items()
    ]
    return [
        Section("Workspace", [Table(["Experiment", "Status", "Outcome", "Spent", "Owed"], rows), *_day(status["day"])])
    ]


def _day(day: Json | None) -> list[Block]:
    if not day:
        return []
    cap = f" The cap of ${day['cap_usd']} leaves ${day['headroom_usd']}." if day["cap_usd"] else ""
    lines = [f"${each['usd']} was booked: {each['note']}" for each in day["booked"]]
    lines += [
        f"${each['usd']} is held by {each['folder']}. If its run crashed, running it again releases the rest."
        for each in day["holds"]
    ]
    return [
        Paragraph(
            f"On {day['day']} (UTC) the workspace has spent ${day['spent_usd']} and holds ${day['held_usd']}.{cap}"
        ),
        Bullets(lines),
    ]
