"""What is done and what is owed, and the money that is left for it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from decimal import Decimal

from voirdire.analysis.analyse import analyse
from voirdire.analysis.progress import StageState
from voirdire.analysis.results import Results
from voirdire.analysis.spend import Spend, spend
from voirdire.design.model import PROBE
from voirdire.dispatch.ledger import Day, day_of, ledgers_around
from voirdire.dispatch.schedule import Schedule
from voirdire.plan.cost import Tariff
from voirdire.plan.plan import Plan
from voirdire.record.events import ANSWERED, FAILED, Breached, Deferred, KeyAudited, Registered, Reserved
from voirdire.record.history import History
from voirdire.record.versions import Version
from voirdire.serial import optional


@dataclass(frozen=True)
class StageStatus:
    calls: int
    owed: int
    needs_usd: Decimal


@dataclass(frozen=True)
class PersonStatus:
    calls: int
    answered: int
    closed: int


def people_status(plan: Plan, history: History) -> dict[str, PersonStatus]:
    people = {}
    for name in plan.design.persons:
        ends = [history.closing(call.id) for calls in plan.stages.values() for call in calls if call.juror == name]
        states = Counter(attempt.state for attempt in ends if attempt)
        people[name] = PersonStatus(len(ends), states[ANSWERED], states[FAILED])
    return people


@dataclass(frozen=True, kw_only=True)
class Status:
    """Where one experiment stands."""

    title: str
    status: str
    signature: str
    labels: list[str]
    spend: Spend
    outcomes: dict[str, str]
    stages: dict[str, StageStatus]
    ceiling_usd: Decimal
    headroom_usd: Decimal
    deferred: Deferred | None
    breaches: list[str]
    awaited: dict[str, int]
    """The calls that each person or batch holds."""
    people: dict[str, PersonStatus]
    key_audits: list[KeyAudited]
    day: Day | None
    differences: list[str] = field(default_factory=list)
    """How the files on the disk differ from the frozen ones."""


@dataclass(frozen=True)
class NoStatus:
    """In place of the status of an experiment that is not frozen, or cannot be read."""

    status: str
    error: str | None = optional()


@dataclass(frozen=True)
class WorkspaceStatus:
    experiments: dict[str, Status | NoStatus]
    day: Day


def status_of(history: History, version: Version, results: Results | None = None) -> Status:
    results = results or analyse(history, version).results
    schedule = Schedule(version.plan, history)
    plan = schedule.plan
    tariff, day = Tariff(plan.design, schedule.probed_caps()), day_of(ledgers_around(history.record.path.parent))
    unfinished = results.status == "incomplete"
    headroom = max(Decimal(0), plan.design.budget.ceiling - history.spent)
    deferrals = history.since(Deferred, Reserved) if unfinished else []
    # Nobody is waited for while a gate holds their calls back.
    open_stages = [stage for stage, state in schedule.states().items() if state is StageState.OPEN or stage == PROBE]
    holders = (schedule.awaited(call) for stage in open_stages for call in schedule.owed(stage))
    return Status(
        title=results.title,
        status=results.status,
        signature=results.signature,
        labels=results.labels,
        spend=spend(history),
        outcomes={name: each.outcome_word for name, each in results.registered.headlines.items()},
        stages={
            name: StageStatus(stage.calls, stage.owed, tariff.needed_to_start(schedule.sendable(name)))
            for name, stage in results.stages.items()
        },
        ceiling_usd=plan.design.budget.ceiling,
        headroom_usd=headroom,
        deferred=_as_of_now(deferrals[-1], headroom, day) if deferrals else None,
        breaches=list(dict.fromkeys(each.message for each in history.since(Breached, Registered))),
        awaited=dict(Counter(filter(None, holders))) if unfinished else {},
        people=people_status(plan, history),
        key_audits=results.notes.key_audits,
        day=day,
    )


def _as_of_now(deferral: Deferred, headroom: Decimal, day: Day | None) -> Deferred | None:
    """A deferral against today's limits, or None if what it needs now fits."""
    if deferral.limit == "ceiling":
        deferral = replace(deferral, left_usd=headroom)
    elif day and day.headroom_usd is not None:
        deferral = replace(deferral, left_usd=day.headroom_usd, cap_usd=day.tightest_cap)
    else:
        return None
    return deferral if deferral.needs_usd > deferral.left_usd else None
