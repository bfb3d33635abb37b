"""What is done and what is owed, for `status` and for `NEXT.md`."""

from decimal import Decimal

from voirdire.dispatch.ledger import Day
from voirdire.dispatch.reservations import explain
from voirdire.dispatch.status import NoStatus, PersonStatus, Status, WorkspaceStatus
from voirdire.report.appendix import key_audits
from voirdire.report.blocks import Block, Bullets, Paragraph, Section, Table
from voirdire.report.words import dollars

CHANGED = "Its files have changed since it was frozen. Undo that, or register it with `voirdire amend --reason ...`."
_BY_PEOPLE = (
    "People answer through `voirdire serve` or `voirdire labels write`. If one has stopped for good, "
    "`voirdire labels close` ends the wait."
)
_BY_FILE = "A batch file's output comes back through `voirdire batch read`."
_BY_SERVICE = "`voirdire run --batch` waits for a batch at its service, and reads it."


def awaited_message(status: Status) -> str:
    waiting = ", ".join(f"{who} ({calls} calls)" for who, calls in status.awaited.items())
    ways = dict.fromkeys(
        _BY_PEOPLE if who in status.people else _BY_FILE if who.endswith(".jsonl") else _BY_SERVICE
        for who in status.awaited
    )
    return " ".join([f"Waiting for answers from {waiting}.", *ways])


def progress_of(name: str, person: PersonStatus) -> str:
    closed = f", and {person.closed} closed without an answer" if person.closed else ""
    return f"{name}: {person.answered} of {person.calls} answered{closed}"


def status_sections(status: Status, stopped_by: str = "") -> list[Section]:
    stages = []
    for name, stage in status.stages.items():
        state = [f"{stage.owed} owed", dollars(stage.needs_usd)] if stage.owed else ["done", ""]
        stages.append([name, f"{stage.calls - stage.owed}/{stage.calls}", *state])
    blocks: list[Block] = [
        Paragraph(" ".join([*status.labels, f"Status: {status.status}.", status.signature])),
        Table(["Stage", "Calls done", "State", "Needs at worst"], stages),
        Bullets([progress_of(name, person) for name, person in status.people.items()]),
        Paragraph(
            f"Spent {_spent(status)} of a ceiling of {dollars(status.ceiling_usd)}, "
            f"which leaves {dollars(status.headroom_usd)}."
        ),
        Paragraph(CHANGED if status.differences else "", "lead"),
        *(Paragraph(breach, "alarm") for breach in status.breaches[:1]),
        *(_day(status.day) if status.day else []),
        Bullets(key_audits(status.key_audits)),
        Paragraph(explain(status.deferred) if status.deferred else "", "lead"),
        Paragraph(stopped_by or (awaited_message(status) if status.awaited else ""), "lead"),
    ]
    return [Section(status.title, blocks)]


def _spent(status: Status) -> str:
    return dollars(status.spend.usd or Decimal(0))


def workspace_sections(workspace: WorkspaceStatus) -> list[Section]:
    rows = []
    for name, each in workspace.experiments.items():
        if isinstance(each, NoStatus):
            rows.append([name, each.status, "", "", each.error or ""])
        else:
            outcomes = ", ".join(f"{claim}: {outcome}" for claim, outcome in each.outcomes.items())
            owed = explain(each.deferred) if each.deferred else ""
            rows.append([name, " ".join([each.status, *each.labels]), outcomes, _spent(each), owed])
    return [
        Section("Workspace", [Table(["Experiment", "Status", "Outcome", "Spent", "Owed"], rows), *_day(workspace.day)])
    ]


def _day(day: Day) -> list[Block]:
    said = f"On {day.day} (UTC) the workspace has spent {dollars(day.spent_usd)} and holds {dollars(day.held_usd)}."
    for outer in day.above:
        if outer.cap_usd is not None:
            spent, held = dollars(outer.spent_usd), dollars(outer.held_usd)
            said += f" It lies in {outer.folder}, which has spent {spent} and holds {held}."
    if day.tightest_cap is not None and day.headroom_usd is not None:
        said += f" The cap of {dollars(day.tightest_cap)} leaves {dollars(day.headroom_usd)}."
    lines = [f"{dollars(each.usd)} was booked: {each.note}" for each in day.booked]
    lines += [
        f"{dollars(each.usd)} is held by {each.folder}. If its run crashed, running it again releases the rest."
        for each in day.holds
    ]
    return [Paragraph(said), Bullets(lines)]
