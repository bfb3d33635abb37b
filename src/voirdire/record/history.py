"""Attempts, spend and registrations, as derived from the record's events."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from sys import intern

from voirdire.errors import Refused
from voirdire.exact import Json, usd
from voirdire.record.store import Record, event

ANSWERED, FAILED, UNBILLED, LOST, OPEN = STATES = "answered", "failed", "unbilled", "lost", "open"
JUDGING = ("vote", "probe")


def attempt_id(call: str, number: int) -> str:
    return f"{call}.{number}"


@dataclass(slots=True)
class Attempt:
    id: str
    call: str
    purpose: str
    juror: str
    stage: str
    time: str
    hold: str
    cap: int
    batch: str | None
    """The batch file in which it went out."""
    usd: Decimal
    """The worst case until it is settled."""
    basis: str = "worst"
    state: str = OPEN
    final: bool = False
    excused: bool = False
    reply: str | None = None
    status: int | None = None
    reason: str | None = None
    provider: str | None = None
    model: str | None = None
    finish: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None


class History:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.attempts: dict[str, Attempt] = {}
        self.by_call: defaultdict[str, list[Attempt]] = defaultdict(list)
        self.others: list[Json] = []
        """Every event that is not part of an attempt, with its `seq` and `hash`."""
        self.count, self.head, self._hold = 0, "", ""
        self.refresh()

    def refresh(self) -> "History":
        for seq, body, head in self.record.events(self.count):
            try:
                self._take(body, seq, head)
            except (KeyError, TypeError, ArithmeticError):
                raise Refused(f"{self.record.path} is damaged at event {seq}. Restore it from a copy.") from None
            self.count, self.head = seq, head
        return self

    def _take(self, event: Json, seq: int, head: str) -> None:
        if event["kind"] == "issued":
            purpose, juror, stage = (intern(event[key]) for key in ("purpose", "juror", "stage"))
            attempt = Attempt(
                *(event["attempt"], event["call"], purpose, juror, stage, event["time"], self._hold, event["cap"]),
                batch=event.get("batch"),
                usd=Decimal(event["worst"]),
            )
            self.attempts[attempt.id] = attempt
            self.by_call[attempt.call].append(attempt)
        elif event["kind"] == "settled":
            attempt = self.attempts[event["attempt"]]
            attempt.usd = Decimal(event["usd"])
            for key in ("state", "basis", "reason", "provider", "model", "finish"):
                setattr(attempt, key, event.get(key) and intern(event[key]))
            for key in ("reply", "status", "input_tokens", "output_tokens", "seconds"):
                setattr(attempt, key, event.get(key))
            attempt.final = event.get("final", False)
        else:
            self.others.append(event | {"seq": seq, "hash": head})
            if event["kind"] == "reserved":
                self._hold = event["hold"]
            for excused in event["attempts"] if event["kind"] == "outage" else ():
                self.attempts[excused].excused = True

    def of_kind(self, *kinds: str) -> list[Json]:
        return [event for event in self.others if event["kind"] in kinds]

    def since(self, kind: str, reset: str) -> list[Json]:
        """The events of one kind after the last event of another."""
        start = max((event["seq"] for event in self.of_kind(reset)), default=0)
        return [event for event in self.of_kind(kind) if event["seq"] > start]

    def tried(self, call: str) -> list[Attempt]:
        return self.by_call.get(call, [])

    def closing(self, call: str) -> Attempt | None:
        """The attempt that answered the call or voided it, if the call is done."""
        for attempt in self.tried(call):
            if attempt.state == ANSWERED or (attempt.final and not attempt.excused):
                return attempt
        return None

    def failures(self, call: str) -> int:
        return sum(attempt.state == FAILED and not attempt.excused for attempt in self.tried(call))

    def next_attempt(self, call: str) -> str:
        return attempt_id(call, len(self.tried(call)) + 1)

    @property
    def spent(self) -> Decimal:
        return sum((attempt.usd for attempt in self.attempts.values()), Decimal(0))

    @property
    def has_answers(self) -> bool:
        """Whether anything that a juror said could have been seen, even in a reply that gave no vote."""
        judging = (attempt for attempt in self.attempts.values() if attempt.purpose in JUDGING)
        return any(
            each.state == ANSWERED or (each.status in (None, 200) if each.reply else each.batch) for each in judging
        )

    def lose(self, attempts: list[Attempt], reason: str) -> None:
        """Settles attempts whose fate will never be known, at their worst case."""
        lost = {"state": LOST, "basis": "worst", "reason": reason}
        self.record.append(event("settled", attempt=each.id, usd=usd(each.usd), **lost) for each in attempts)
        self.refresh()

    def unsettled(self, in_a_batch: bool) -> list[Attempt]:
        return [each for each in self.attempts.values() if each.state == OPEN and bool(each.batch) == in_a_batch]
