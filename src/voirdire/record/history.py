"""Attempts, spend and registrations, as derived from the record's events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from sys import intern
from typing import TypeVar

from voirdire.errors import VoirdireError
from voirdire.record.events import (
    ANSWERED,
    FAILED,
    LOST,
    OPEN,
    UNBILLED,
    VOTE,
    WITNESS,
    Adopted,
    Blamed,
    Event,
    Finished,
    Issued,
    Outage,
    Registered,
    Reserved,
    Revised,
    Settled,
    State,
)
from voirdire.record.store import Damaged, Record

JUDGING = ("vote", "probe")
ABANDONED, MISSING_LINE = "its batch was abandoned", "missing from its batch"
Kind = TypeVar("Kind", bound=Event)


def attempt_id(call: str, number: int) -> str:
    return f"{call}.{number}"


@dataclass(slots=True)
class Attempt:
    """One sending of a request, and what came of it."""

    id: str
    call: str
    purpose: str
    juror: str
    stage: str
    time: str
    hold: str
    version: int
    """The one that was in force."""
    cap: int
    batch: str | None
    """The batch in which it went out."""
    usd: Decimal
    """The worst case until it is settled."""
    basis: str = "worst"
    state: State = OPEN
    final: bool = False
    excused: bool = False
    service_failed: bool = False
    """It failed without any reply of the juror's, whoever is to blame."""
    reply: str | None = None
    status: int | None = None
    reason: str | None = None
    provider: str | None = None
    model: str | None = None
    finish: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    envelope: str = ""
    strict: bool = False
    """Whether its reply is read by the present rules, and not by those of format 1."""
    origin: str | None = None
    """The parent's attempt, if it was adopted and never sent."""

    @classmethod
    def opened(cls, issued: Issued, hold: str, version: int) -> "Attempt":
        return cls(
            id=issued.attempt,
            call=issued.call,
            purpose=intern(issued.purpose),
            juror=intern(issued.juror),
            stage=intern(issued.stage),
            time=issued.time,
            hold=hold,
            version=version,
            cap=issued.cap,
            batch=issued.batch,
            usd=issued.worst,
            envelope=intern(issued.envelope or ""),
        )

    @classmethod
    def adopted(cls, event: Adopted, version: int) -> "Attempt":
        return cls(
            id=event.attempt,
            call=event.call,
            purpose=VOTE,
            juror=intern(event.juror),
            stage=intern(event.stage),
            time=event.time,
            hold="",
            version=version,
            cap=0,
            batch=event.batch,
            usd=Decimal(0),
            basis="adopted",
            state=event.state,
            final=event.state == FAILED,
            reply=event.reply,
            reason=_shared(event.reason),
            provider=_shared(event.provider),
            model=_shared(event.model),
            strict=bool(event.strict),
            origin=event.origin,
        )

    def settle(self, settled: Settled) -> None:
        self.state, self.final, self.excused = settled.state, bool(settled.final), bool(settled.excused)
        self.service_failed = self.excused
        self.usd, self.basis = settled.usd, intern(settled.basis)
        self.reply, self.status, self.reason = settled.reply, settled.status, _shared(settled.reason)
        self.provider, self.model, self.finish = map(_shared, (settled.provider, settled.model, settled.finish))
        self.input_tokens, self.output_tokens = settled.input_tokens, settled.output_tokens
        self.seconds, self.strict = settled.seconds, bool(settled.strict)

    @property
    def was_heard(self) -> bool:
        """Whether the juror itself replied, readably or not."""
        return self.state == ANSWERED or (self.state == FAILED and not (self.service_failed or self.excused))

    @property
    def could_be_seen(self) -> bool:
        """Whether anything that the juror said could have been read, even in a reply that gave no vote."""
        if self.reply:
            return self.state == ANSWERED or self.status in (None, 200)
        return self.batch is not None and self.state != UNBILLED


def cost(attempts: Iterable[Attempt]) -> Decimal:
    return sum((attempt.usd for attempt in attempts), Decimal(0))


def _shared(text: str | None) -> str | None:
    """One copy of a string that a million attempts may have."""
    return text and intern(text)


class History:
    """What a record's events add up to."""

    def __init__(self, record: Record, until: int | None = None) -> None:
        """With `until`, as it stood after so many events."""
        self._until = until
        self.record = record
        self._reread()

    def _reread(self) -> None:
        self.attempts: dict[str, Attempt] = {}
        self.by_call: defaultdict[str, list[Attempt]] = defaultdict(list)
        self._envelopes: set[str] = set()
        self.revisable: defaultdict[str, set[str]] = defaultdict(set)
        """For each person, the attempts that they have not yet finished with."""
        self.replaced_replies: dict[str, list[str]] = {}
        """For each attempt that was revised, its replies before the last."""
        self.others: list[Event] = []
        """Every event that is not part of an attempt."""
        self.count, self.head, self._hold, self._version = 0, "", "", 0
        self.refresh()

    def refresh(self) -> "History":
        self._take_all(self.record.events(self.count, self.head, self._until))
        return self

    def _take_all(self, events: Iterable[Event]) -> None:
        for event in events:
            try:
                self._take(event)
            except KeyError:
                raise Damaged(self.record.path, f"event {event.seq} names no attempt") from None
            self.count, self.head = event.seq or 0, event.hash or ""

    def _take(self, event: Event) -> None:
        if isinstance(event, Issued):
            attempt = self.attempts[event.attempt] = Attempt.opened(event, self._hold, self._version)
            self.by_call[event.call].append(attempt)
            if event.envelope:
                self._envelopes.add(event.envelope)
        elif isinstance(event, Adopted):
            attempt = self.attempts[event.attempt] = Attempt.adopted(event, self._version)
            self.by_call[event.call].append(attempt)
        elif isinstance(event, Settled):
            (attempt := self.attempts[event.attempt]).settle(event)
            if event.revisable:
                self.revisable[attempt.juror].add(attempt.id)
        elif isinstance(event, Revised):
            attempt = self.attempts[event.attempt]
            self.replaced_replies.setdefault(attempt.id, []).append(attempt.reply or "")
            attempt.reply = event.reply
        else:
            self.others.append(event)
        if isinstance(event, Finished):
            self.revisable.pop(event.juror, None)
        if isinstance(event, Reserved):
            self._hold = event.hold
        if isinstance(event, Outage):
            for excused in event.attempts:
                self.attempts[excused].excused = True
        if isinstance(event, Blamed):
            for blamed in event.attempts:
                self.attempts[blamed].excused, self.attempts[blamed].final = False, True
        if isinstance(event, Registered):
            self._version = event.version

    def add(self, *events: Event, blobs: Iterable[bytes] = ()) -> None:
        """Appends to the record, and takes in what it now holds."""
        self.record.append(events, blobs)
        if events and events[0].seq == self.count + 1:
            self._take_all(events)
        else:
            self.refresh()

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Up to date, and closed to other processes. What is added inside is stored together, as it ends."""
        try:
            with self.record.transaction():
                self.refresh()
                yield
        except VoirdireError:
            self._reread()
            raise

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [event for event in self.others if isinstance(event, kind)]

    def since(self, kind: type[Kind], reset: type[Event]) -> list[Kind]:
        """The events of one kind after the last event of another."""
        start = max((at for at, event in enumerate(self.others) if isinstance(event, reset)), default=0)
        return [event for event in self.others[start:] if isinstance(event, kind)]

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
    def origin(self) -> str:
        """The hash of the first event, which no other experiment has."""
        return (self.others[0].hash or "") if self.others else ""

    @property
    def revisions(self) -> dict[str, str]:
        """Of each local model that a version has fixed."""
        return {model: at for each in self.of_kind(Registered) for model, at in (each.revisions or {}).items()}

    @property
    def sent(self) -> list[Attempt]:
        """The attempts that this experiment made itself."""
        return [each for each in self.attempts.values() if not each.origin]

    @property
    def spent(self) -> Decimal:
        return cost(self.attempts.values())

    @property
    def has_answers(self) -> bool:
        return any(each.could_be_seen for each in self.attempts.values() if each.purpose in (*JUDGING, WITNESS))

    def lose(self, attempts: list[Attempt], reason: str) -> None:
        """Settles attempts whose fate will never be known, at their worst case."""
        self.add(
            *(Settled(attempt=each.id, state=LOST, usd=each.usd, basis="worst", reason=reason) for each in attempts)
        )

    def check(self) -> None:
        """Refuses a record that has lost or changed any blob. Its events were checked as they were read."""
        intact = self.record.intact_blobs()
        needed = {each.reply for each in self.attempts.values() if each.reply}
        needed |= {each.manifest for each in self.of_kind(Registered)} | self._envelopes
        needed.update(*self.replaced_replies.values())
        if lost := needed - intact:
            raise Damaged(self.record.path, f"the blob {min(lost)} is missing")

    def unsettled(self, in_a_batch: bool) -> list[Attempt]:
        return [each for each in self.attempts.values() if each.state == OPEN and bool(each.batch) == in_a_batch]
