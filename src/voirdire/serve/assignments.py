"""What each person may answer or change now, and how that enters the record."""

import hmac
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Literal

from voirdire.analysis.progress import StageState
from voirdire.dispatch.attempts import voting_terms
from voirdire.dispatch.schedule import Schedule
from voirdire.exact import sha256
from voirdire.plan.plan import Call
from voirdire.plan.request import PLAIN_ENVELOPE, request_body
from voirdire.record.events import FAILED, Finished, Issued, Registered, Revised, Settled
from voirdire.record.history import History
from voirdire.record.versions import latest
from voirdire.serve.links import tokens_of
from voirdire.serve.queues import queue_of
from voirdire.services.reply import Reply


class Assignments:
    """People's calls, under the version that is in force. Whatever writes must be inside `up_to_date`."""

    def __init__(self, history: History) -> None:
        self.history, self.folder = history, history.record.path.parent
        self._load()

    def _load(self) -> None:
        self.version = latest(self.history)
        self.plan, self.design = self.version.plan, self.version.plan.design
        self.schedule, self.tokens = Schedule(self.plan, self.history), tokens_of(self.folder, self.design.persons)
        self.queues = {name: queue_of(self.plan, name, token) for name, token in self.tokens.items()}

    def refresh(self) -> None:
        if self.history.refresh().of_kind(Registered)[-1].seq != self.version.event.seq:
            self._load()

    @contextmanager
    def up_to_date(self) -> Iterator[None]:
        """No run, amendment or other server can come between what is read inside and what is written."""
        with self.history.unchanging():
            self.refresh()
            yield

    def person(self, token: str) -> str | None:
        given = token.encode(errors="replace")
        return next((name for name, own in self.tokens.items() if hmac.compare_digest(own.encode(), given)), None)

    def owed(self, person: str) -> dict[str, Call]:
        return {ticket: call for ticket, call in self.queues[person].items() if not self.history.closing(call.id)}

    def open_calls(self, person: str) -> dict[str, Call]:
        """Those that are owed, and that neither a gate nor an earlier condition holds back."""
        states = self.schedule.states()
        calls = {ticket: call for ticket, call in self.owed(person).items() if states[call.stage] is StageState.OPEN}
        if calls and self.design.persons[person].conditions:
            first = next(iter(calls.values())).condition
            return {ticket: call for ticket, call in calls.items() if call.condition == first}
        return calls

    def is_held_back(self, person: str) -> bool:
        """Whether calls of theirs wait for a gate that may yet pass."""
        states = self.schedule.states()
        return any(states[call.stage] is StageState.WAITING for call in self.owed(person).values())

    def changeable(self, person: str) -> dict[str, Call]:
        """Their answers that they have not finished with and no gate has read, in the order in which they gave them."""
        fixed, unfinished = self.schedule.gated(decided=True), self.history.revisable[person]
        tickets = {call.id: (ticket, call) for ticket, call in self.queues[person].items() if call.stage not in fixed}
        attempts = (each for each in self.history.attempts.values() if each.id in unfinished)
        return dict(tickets[each.call] for each in attempts if each.call in tickets)

    def ends_a_part(self, call: Call) -> bool:
        """Whether to answer it may fix their answers so far: a gate is then decided, or another condition shown."""
        owed = [each for each in self.owed(call.juror).values() if each.id != call.id]
        gated = self.schedule.gated(decided=False)
        if call.stage in gated and not any(each.stage == call.stage for each in owed):
            return True
        return bool(owed and self.design.persons[call.juror].conditions) and len(self.open_calls(call.juror)) == 1

    def record(self, call: Call, raw: bytes, seconds: float | None = None, revisable: bool = False) -> None:
        """`raw` must hold an answer."""
        attempt, reply = self.history.next_attempt(call.id), Reply(raw=raw, provider="person")
        settled = voting_terms(self.plan).settled(call, attempt, Decimal(0), 0, reply)
        settled = replace(settled, seconds=seconds, revisable=revisable or None)
        self.history.add(self._issued(call), settled, blobs=[PLAIN_ENVELOPE.encode(), raw])
        if revisable and self.design.persons[call.juror].conditions:
            following = next(iter(self.open_calls(call.juror).values()), None)
            if self.owed(call.juror) and (not following or following.condition != call.condition):
                self.finish(call.juror, "condition")

    def revise(self, call: Call, raw: bytes, seconds: float | None) -> None:
        attempt = self.history.tried(call.id)[-1]
        self.history.add(Revised(attempt=attempt.id, reply=sha256(raw), seconds=seconds), blobs=[raw])

    def finish(self, person: str, by: Literal["juror", "organiser", "condition", "results"]) -> None:
        if self.history.revisable[person]:
            self.history.add(Finished(juror=person, by=by))

    def finish_for_results(self) -> None:
        """Whoever is through with their calls cannot change them once results can be read."""
        with self.up_to_date():
            for person in self.queues:
                if not self.open_calls(person):
                    self.finish(person, "results")

    def while_open(self, calls: Collection[Call]) -> Iterator[Call]:
        """Stage by stage, for recording. What is recorded for one stage may fail a gate, which shuts the later ones."""
        for stage in self.plan.stages:
            own = [call for call in calls if call.stage == stage]
            if own and self.schedule.states()[stage] is StageState.OPEN:
                yield from own

    def close(self, people: Iterable[str]) -> int:
        """Makes void, for good, all that these people could answer. Returns how many calls that was."""
        people, closed = list(people), 0
        while calls := next(filter(None, map(self.open_calls, people)), None):
            for call in self.while_open(calls.values()):
                closed += 1
                issued, reason = self._issued(call), "closed by the organiser, without an answer"
                void = Settled(
                    attempt=issued.attempt, state=FAILED, usd=Decimal(0), basis="worst", final=True, reason=reason
                )
                self.history.add(issued, void, blobs=[PLAIN_ENVELOPE.encode()])
        for person in people:
            self.finish(person, "organiser")
        return closed

    def _issued(self, call: Call) -> Issued:
        attempt, body = self.history.next_attempt(call.id), request_body(PLAIN_ENVELOPE, call)
        return voting_terms(self.plan).issued(call, attempt, False, PLAIN_ENVELOPE, body)
