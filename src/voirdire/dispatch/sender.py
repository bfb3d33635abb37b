"""Sending one stage's calls: pacing, retries, and knowing when to stop."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from time import monotonic
from typing import Generic

from voirdire.design.jurors import ChatJuror
from voirdire.dispatch.attempts import AttemptTerms, Sent
from voirdire.dispatch.interrupt import Halt
from voirdire.dispatch.journal import Journal
from voirdire.dispatch.outages import Broken, Outages
from voirdire.dispatch.reservations import Reservations
from voirdire.errors import Unfinished
from voirdire.jurors.client import Client
from voirdire.plan.request import request_body
from voirdire.record.events import ANSWERED, FAILED, Deferred, Settled
from voirdire.record.history import History, attempt_id
from voirdire.services import service_of
from voirdire.services.reply import Delivery, Reply

_CONNECTION_PATIENCE = 1.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.4, 20.0


class Sender(Generic[Sent]):
    """Sends requests under one reservation."""

    def __init__(
        self,
        history: History,
        money: Reservations,
        terms: AttemptTerms[Sent],
        clients: Mapping[str, Client[Sent]],
        halt: Halt,
    ) -> None:
        self.history, self.money, self.terms, self.clients, self.halt = history, money, terms, clients, halt
        self.design = terms.tariff.design
        self.journal = Journal(history)
        self._envelope = cache(lambda juror, cap, replicate: clients[juror].envelope(cap, replicate))
        self._next_turn: defaultdict[str, float] = defaultdict(float)
        self._outages = Outages(history)
        self._deferral: Deferred | None = None

    async def send(self, calls: Sequence[Sent], advance: Callable[[], None]) -> None:
        queue = deque(self._outages.interleaved(calls))
        while queue and not self.halt.error:
            waiting, uncovered = len(queue), list[Sent]()
            workers = min(self.design.dispatch.concurrency, waiting)
            await asyncio.gather(*(self._work(queue, uncovered, advance) for _ in range(workers)))
            await self.journal.write()
            self.history.refresh()
            if self._deferral and len(uncovered) == waiting and not self.halt.error:
                self.halt.set(self.money.defer_rest(self._deferral, uncovered, self.terms.tariff))
            # What the other calls saved may now cover these.
            queue.extend(uncovered)
        for juror in self._outages.in_doubt(halted=bool(self.halt.error)):
            self._outage(juror)
        await self.journal.write()
        self.history.refresh()
        if error := self.journal.error or self.halt.error:
            raise error

    async def _work(self, queue: deque[Sent], uncovered: list[Sent], advance: Callable[[], None]) -> None:
        try:
            while queue and not self.halt.error:
                call = queue.popleft()
                if await self._make(call):
                    advance()
                else:
                    uncovered.append(call)
        except Unfinished as error:
            self.halt.set(error)

    async def _make(self, call: Sent) -> bool:
        """Whether the call ended, answered or void."""
        number, failures = len(self.history.tried(call.id)), self.history.failures(call.id)
        broken: Broken = []
        waited, pause = 0.0, _FIRST_PAUSE
        while True:
            worst = self.terms.tariff.worst(call, retry=failures > 0)
            if deferral := self.money.cover(call, worst):
                self._deferral = deferral
                return False
            if not await self._wait_turn(call.juror):
                return False
            number += 1
            attempt = attempt_id(call.id, number)
            reply, settled = await self._attempt(call, attempt, worst, failures)
            if reply.delivery is Delivery.REPLIED:
                self._outages.replied(call.juror)
            elif settled.state == FAILED:
                broken.append((attempt, reply))
            if settled.state == ANSWERED or settled.final:
                if reply.delivery is not Delivery.REPLIED and self._outages.given_up(call, broken):
                    self._outage(call.juror)
                return True
            if settled.state == FAILED:
                failures += 1
            if reply.delivery is not Delivery.REPLIED:
                wait, pause = max(pause, reply.retry_after or 0), min(2 * pause, _LONGEST_PAUSE)
                waited += wait
                await self._hold_off(call.juror, reply, wait, waited)

    async def _attempt(self, call: Sent, attempt: str, worst: Decimal, failures: int) -> tuple[Reply, Settled]:
        terms, cap = self.terms, self.terms.tariff.cap(call, failures > 0)
        envelope = self._envelope(call.juror, cap, call.replicate)
        body = request_body(envelope, call)
        # A vote's request can be rebuilt from the manifest. Any other is kept whole.
        kept = [envelope.encode(), *([] if terms.purpose == "vote" else [body])]
        if not await self.journal.write([terms.issued(call, attempt, failures > 0, envelope, body)], kept):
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

    async def _wait_turn(self, juror: str) -> bool:
        while not self.halt.error and (left := self._next_turn[juror] - monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))
        if rate := getattr(self.design.jurors[juror], "calls_per_minute", None):
            self._next_turn[juror] = monotonic() + 60 / rate
        return not self.halt.error

    async def _hold_off(self, juror: str, reply: Reply, wait: float, waited: float) -> None:
        patience = {
            Delivery.BARRED: -1,
            Delivery.UNSENT: _CONNECTION_PATIENCE,
            Delivery.BUSY: self.design.dispatch.patience,
        }
        if waited > patience.get(reply.delivery, waited):
            raise Unfinished(_stopped(juror, self.design.jurors[juror], reply))
        if reply.delivery is not Delivery.BROKEN or reply.retry_after:
            self._next_turn[juror] = max(self._next_turn[juror], monotonic() + min(wait, self.design.dispatch.patience))
        else:
            await asyncio.sleep(wait)

    def _outage(self, juror: str) -> None:
        excuse, last = self._outages.excuse(juror)
        self.journal.add([excuse])
        self.halt.set(Unfinished(_stopped(juror, self.design.jurors[juror], last)))


def _stopped(name: str, juror: object, reply: Reply) -> str:
    mend = service_of(juror).mend(reply) if isinstance(juror, ChatJuror) else "Mend the juror."
    return f'"{name}" cannot be heard: {reply.reason}\n{mend} Then run again: no vote was voided by this.'
