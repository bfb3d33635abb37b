"""Sending one stage's calls: retries, and knowing when to stop."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from enum import Enum, auto
from time import monotonic
from typing import Generic

from voirdire.design.jurors import ChatJuror
from voirdire.design.model import PROBE
from voirdire.dispatch.attempts import AttemptTerms, Sent
from voirdire.dispatch.first_replies import ENOUGH_TO_STOP, excuse_if_unreadable, needs_room, never_readable
from voirdire.dispatch.interrupt import Halt
from voirdire.dispatch.journal import Journal
from voirdire.dispatch.outages import blame, is_witness, most_to_settle, scouts_for, service_failures, witness_for
from voirdire.dispatch.pace import Pace
from voirdire.dispatch.reservations import Reservations
from voirdire.errors import Refused, Unfinished
from voirdire.jurors.client import Client
from voirdire.plan.request import request_body
from voirdire.record.events import ANSWERED, FAILED, VOTE, Deferred, Settled
from voirdire.record.history import History
from voirdire.services import service_of
from voirdire.services.reply import Delivery, Reply


class Ending(Enum):
    """How a turn of a call ended."""

    DONE = auto()
    """It was answered, or its replies could not be read."""
    SERVICE_FAILED = auto()
    REFUSED = auto()
    """The service says that it will not take it."""
    NOT_SENT = auto()
    """The run has been halted, or the money does not cover it."""


class Sender(Generic[Sent]):
    """Sends requests under one reservation."""

    def __init__(
        self,
        history: History,
        money: Reservations,
        terms: AttemptTerms[Sent],
        clients: Mapping[str, Client[Sent]],
        halt: Halt,
        peers: Sequence[Sent],
    ) -> None:
        """`peers` are the requests among which a witness may be found."""
        self.history, self.money, self.terms, self.clients, self.halt = history, money, terms, clients, halt
        self.design, self.peers = terms.tariff.design, peers
        self.journal = Journal(history, money.note_attempts)
        self._paces = {
            name: Pace(getattr(juror, "calls_per_minute", None), self.design.dispatch.patience)
            for name, juror in self.design.jurors.items()
        }
        self._deferral: Deferred | None = None
        self._last_failure: dict[str, Reply] = {}
        self._unreadable: dict[str, int] = {}
        """The replies so far of each juror that has given no readable one."""
        self._to_retry: defaultdict[str, deque[Sent]] = defaultdict(deque)
        """Calls at which the service has failed. Each goes again after one that it answers."""
        self._in_doubt: list[Sent] = []
        """Those at which it has failed again, or that it has refused."""
        self._uncovered: list[Sent] = []
        self._calls: Sequence[Sent] = ()
        self._retried: set[str] = set()
        self._one_witness = asyncio.Lock()
        self._advance: Callable[[], None] = lambda: None

    async def send(self, calls: Sequence[Sent], advance: Callable[[], None]) -> None:
        self._advance, self._calls, fresh = advance, calls, list[Sent]()
        never = never_readable(self.peers, self.design, self.history) if self.terms.purpose == VOTE else ()
        self._unreadable = dict.fromkeys(never, 0)
        for call in calls:
            (self._to_retry[call.juror] if service_failures(call.id, self.history) else fresh).append(call)
        # Calls that had unreadable replies go last, in case it was they and not the juror.
        fresh.sort(key=lambda call: any(each.excused for each in self.history.tried(call.id)))
        await self._send_all(fresh)
        while retries := [call for waiting in self._to_retry.values() for call in waiting]:
            self._to_retry.clear()
            self._retried.update(call.id for call in retries)
            await self._send_all(retries)
        try:
            await self._settle_doubts()
            for juror in list(self._unreadable):
                await self._look_elsewhere(juror)
        except Unfinished as unheard:
            self.halt.set(unheard)
        await self.journal.write()
        if self.journal.error:
            raise self.journal.error
        unreadable = any(self.history.failures(call.id) for call in calls if call.juror in self._unreadable)
        if unreadable and (to_mend := excuse_if_unreadable(calls, self.peers, self.design, self.history)):
            raise self.halt.error if isinstance(self.halt.error, Refused) else to_mend
        if self.halt.error:
            raise self.halt.error

    async def _send_all(self, calls: list[Sent]) -> None:
        while calls and not self.halt.error:
            queue, self._uncovered, attempts = deque(calls), [], len(self.history.attempts)
            await asyncio.gather(*(self._work(queue) for _ in range(min(self.design.dispatch.concurrency, len(calls)))))
            await self.journal.write()
            if len(self.history.attempts) == attempts:
                await self._defer()
            # What the other calls saved may now cover these.
            calls = self._uncovered

    async def _defer(self) -> None:
        await self.journal.write()
        if self._deferral and not self.halt.error:
            left = [call for call in self._calls if not self.history.closing(call.id)]
            further = most_to_settle(left, self.peers, self.history, self.design.dispatch.retries)
            self.halt.set(self.money.defer_rest(self._deferral, left, further, self.terms.tariff))

    async def _work(self, queue: deque[Sent]) -> None:
        try:
            while queue and not self.halt.error:
                call = queue.popleft()
                if await self._take_turn(call) is Ending.DONE and self._to_retry[call.juror]:
                    retry = self._to_retry[call.juror].popleft()
                    self._retried.add(retry.id)
                    await self._take_turn(retry)
        except Unfinished as error:
            self.halt.set(error)

    async def _take_turn(self, call: Sent) -> Ending:
        match ending := await self._make(call):
            case Ending.DONE:
                self._advance()
            case Ending.NOT_SENT:
                self._uncovered.append(call)
            case Ending.SERVICE_FAILED if call.id not in self._retried:
                self._to_retry[call.juror].append(call)
            case _:
                self._in_doubt.append(call)
        if self._paces[call.juror].seems_down:
            async with self._one_witness:
                await self._paces[call.juror].all_landed()
                if self._paces[call.juror].seems_down:
                    await self._hear_witness(call.juror)
        return ending

    async def _settle_doubts(self) -> None:
        """Each call that is left goes again, alone and between two witnesses, until it is answered or blamed."""
        while self._in_doubt and not self.halt.error:
            await self.journal.write()
            for _ in blame([call.id for call in self._in_doubt], self.history, self.design.dispatch.retries):
                self._advance()
            doubted, self._in_doubt = [call for call in self._in_doubt if not self.history.closing(call.id)], []
            for juror in dict.fromkeys(call.juror for call in doubted):
                await self._hear_witness(juror)
                endings = [await self._try_alone(call) for call in doubted if call.juror == juror]
                if endings[-1] is Ending.REFUSED:
                    await self._hear_witness(juror)

    async def _try_alone(self, call: Sent) -> Ending:
        ending = await self._make(call)
        if ending is Ending.DONE:
            self._advance()
        elif ending is Ending.NOT_SENT:
            await self._defer()
        else:
            self._in_doubt.append(call)
            if ending is Ending.SERVICE_FAILED:
                await self._hear_witness(call.juror)
        return ending

    async def _hear_witness(self, juror: str) -> None:
        """Returns once the service has answered a witness, or the run is halted."""
        await self.journal.write()
        if self.halt.error:
            return
        witnesses = list(filter(None, [witness_for(juror, self.peers, self.history)]))
        was_refused = self._last_failure[juror].delivery is Delivery.REJECTED
        if not witnesses and (was_refused or isinstance(self.design.jurors[juror], ChatJuror)):
            witnesses = scouts_for(juror, self.peers, self.history)
        for witness in witnesses:
            while (ending := await self._make(witness)) is Ending.SERVICE_FAILED and not self._paces[juror].seems_down:
                await self.journal.write()
            if ending is Ending.NOT_SENT:
                await self._defer()
            if ending in (Ending.DONE, Ending.NOT_SENT):
                return
        self.halt.set(self._cannot_be_heard(juror, self._last_failure[juror]))

    async def _make(self, call: Sent) -> Ending:
        """Sends a call until its juror has had its say, or its service fails."""
        pace = self._paces[call.juror]
        while True:
            if not is_witness(call.id):
                await self._stop_if_unreadable(call.juror)
            failures = self.history.failures(call.id)
            worst = self.terms.tariff.worst(call, retry=failures > 0)
            if deferral := self.money.cover(call, worst):
                self._deferral = deferral
                return Ending.NOT_SENT
            if (turn := await pace.turn(self.halt)) is None:
                return Ending.NOT_SENT
            try:
                reply, settled = await self._attempt(call, worst, failures)
            finally:
                pace.landed()
            if reply.delivery is Delivery.REPLIED:
                pace.heard(turn)
                self._note_reply(call, settled)
                if settled.state == ANSWERED or settled.final or is_witness(call.id):
                    return Ending.DONE
            elif settled.state == FAILED:
                pace.failed(turn, reply)
                self._last_failure[call.juror] = reply
                return Ending.REFUSED if settled.basis == "refused" else Ending.SERVICE_FAILED
            elif not pace.waits_out(turn, reply):
                raise self._cannot_be_heard(call.juror, reply)
            await self.journal.write()

    def _note_reply(self, call: Sent, settled: Settled) -> None:
        if call.juror not in self._unreadable:
            return
        if settled.state == ANSWERED:
            del self._unreadable[call.juror]
        elif call.stage != PROBE and (settled.final or not self.design.dispatch.double_cap):
            self._unreadable[call.juror] += 1

    async def _stop_if_unreadable(self, juror: str) -> None:
        if self._unreadable.get(juror, 0) < ENOUGH_TO_STOP:
            return
        async with self._one_witness:
            await self._paces[juror].all_landed()
            await self._look_elsewhere(juror)
            if juror in self._unreadable:
                self.halt.set(Unfinished(f'No reply of "{juror}" can be read.'))

    async def _look_elsewhere(self, juror: str) -> None:
        """Once all its calls here have been unreadable, or in a second run, others may show that the items are why."""
        await self.journal.write()
        own = [call for call in self._calls if call.juror == juror and call.stage != PROBE]
        tried = [self.history.tried(call.id) for call in own]
        is_again = any(each.excused for attempts in tried for each in attempts)
        if own and (all(tried) or is_again) and not needs_room(own, self.history):
            for scout in scouts_for(juror, self.peers, self.history):
                if juror in self._unreadable and not self.halt.error:
                    await self._make(scout)

    async def _attempt(self, call: Sent, worst: Decimal, failures: int) -> tuple[Reply, Settled]:
        terms, cap = self.terms, self.terms.tariff.cap(call, failures > 0)
        attempt, envelope = self.history.next_attempt(call.id), self.clients[call.juror].envelope(cap, call.replicate)
        body = request_body(envelope, call)
        issued = terms.issued(call, attempt, failures > 0, envelope, body)
        if not await self.journal.write([issued], terms.kept(call, envelope, body)):
            raise Unfinished(str(self.journal.error))
        started = monotonic()
        reply = await self.clients[call.juror].ask(call, body, attempt)
        settled = terms.settled(call, attempt, worst, failures, reply)
        settled.seconds = round(monotonic() - started, 3)
        self.journal.add([settled], [] if reply.raw is None else [reply.raw])
        if settled.basis != "refused" or settled.state == FAILED:
            self.money.pay(call, settled.usd)
        if breach := terms.breach(call, cap, worst, reply):
            self.journal.add([breach])
            self.halt.set(terms.refusal(breach))
        return reply, settled

    def _cannot_be_heard(self, name: str, reply: Reply) -> Unfinished:
        juror = self.design.jurors[name]
        mend = service_of(juror).mend(reply) if isinstance(juror, ChatJuror) else "Mend the juror."
        return Unfinished(
            f'"{name}" cannot be heard: {reply.reason}\n{mend} Then run again: no vote was voided by this.'
        )
