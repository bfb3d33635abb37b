"""`run --batch`: carrying batches to their services and back.

A `submitted` event without an id comes before the request that makes a batch, and one with the id after it. A run that
finds only the first looks for the batch at the service, and makes it again only if it is not there.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from decimal import Decimal
from functools import partial
from time import monotonic
from typing import TypeVar

import aiohttp

from voirdire.design.jurors import ChatJuror
from voirdire.dispatch import batch
from voirdire.dispatch.interrupt import Halt
from voirdire.dispatch.progress_bar import ProgressBar
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.schedule import Schedule
from voirdire.errors import Unfinished
from voirdire.exact import sha256
from voirdire.jurors.batches import BATCH_SERVICES, BatchService, Ended, ServiceFault, Submission
from voirdire.plan.plan import Call, Plan
from voirdire.record.events import UNBILLED, Settled, Submitted
from voirdire.record.history import Attempt, History
from voirdire.services import service_of
from voirdire.services.body import body_of
from voirdire.services.reply import Delivery

Result = TypeVar("Result")

_NAME = "batch "
_FIRST_POLL, _LONGEST_POLL = 0.5, 60.0
# A service may still be making a batch for a run that has just been killed.
_TIME_TO_APPEAR = 10.0
_FRUITLESS_ROUNDS = 2


def batch_jurors(plan: Plan) -> dict[str, ChatJuror]:
    """Another tier has its own price, and is not to be had in a batch."""
    chat = plan.design.chat_jurors
    return {name: juror for name, juror in chat.items() if juror.provider in BATCH_SERVICES and not juror.service_tier}


def release_unsubmitted(history: History) -> None:
    """No service was ever asked to make these batches."""
    asked = {each.batch for each in history.of_kind(Submitted)}
    for name, attempts in batch.open_batches(history).items():
        if name.startswith(_NAME) and name not in asked:
            _settle_unbilled(attempts, "its batch was never submitted", history)


def _settle_unbilled(attempts: list[Attempt], reason: str, history: History) -> None:
    history.add(
        *(Settled(attempt=each.id, state=UNBILLED, usd=Decimal(0), basis="refused", reason=reason) for each in attempts)
    )


class BatchRunner:
    """Sends the calls of the jurors whose services take batches, and waits for them."""

    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        money: Reservations,
        session: aiohttp.ClientSession,
        halt: Halt,
        progress: ProgressBar,
    ) -> None:
        self.plan, self.schedule, self.history, self.money = plan, schedule, schedule.history, money
        self.session, self.halt, self.progress = session, halt, progress
        self.jurors, self._fruitless = batch_jurors(plan), 0

    def _service(self, juror: str) -> BatchService:
        return BATCH_SERVICES[self.jurors[juror].provider](juror, self.jurors[juror], self.session)

    async def send(self, stages: Mapping[str, list[Call]]) -> bool:
        """One round of batches, if any of these calls can go in one."""
        calls = [call for each in stages.values() for call in each if call.juror in self.jurors]
        # A missing key must show before anything is issued.
        for juror in {call.juror for call in calls}:
            self._service(juror)
        if calls and self._fruitless >= _FRUITLESS_ROUNDS + self.plan.design.dispatch.retries:
            reason = next(each.reason for call in calls for each in reversed(self.history.tried(call.id)))
            raise Unfinished(f"Calls fail in batch after batch: {reason}\nNo vote was voided by this. Run again later.")
        if not batch.issue(stages, self.jurors, self.schedule, self.money, _NAME + "{}"):
            return False
        await self.collect()
        self._fruitless = 0 if any(self.history.closing(call.id) for call in calls) else self._fruitless + 1
        return True

    async def collect(self) -> None:
        """Submits each batch that its service lacks, and then reads each as it ends."""
        ours = {name: each for name, each in batch.open_batches(self.history).items() if name.startswith(_NAME)}
        try:
            ids = {name: await self._id_of(name, attempts) for name, attempts in ours.items()}
        except Unfinished:
            release_unsubmitted(self.history)
            self.money.recover()
            raise
        faults = []
        for name, attempts in ours.items():
            with self.progress(f"{name}, at the service as {ids[name]}", len(attempts)) as advance:
                ended = await self._wait_for(attempts[0].juror, ids[name])
                faults.append(self._settle(attempts, ended))
                for _ in attempts:
                    advance()
        if fault := next(filter(None, faults), None):
            raise fault

    async def _id_of(self, name: str, attempts: list[Attempt]) -> str:
        earlier = [each for each in self.history.of_kind(Submitted) if each.batch == name]
        if earlier and earlier[-1].id:
            return earlier[-1].id
        mark = sha256(f"{attempts[0].hold} {name}".encode())[:24]
        found = None
        if earlier:
            submission = Submission(mark, len(attempts), datetime.fromisoformat(earlier[0].time))
            if not (found := await self._look_for(name, attempts[0].juror, submission)):
                await self._pause(_TIME_TO_APPEAR)
                found = await self._look_for(name, attempts[0].juror, submission)
        found = found or await self._submit(name, attempts, mark)
        self.history.add(Submitted(batch=name, id=found))
        return found

    async def _look_for(self, name: str, juror: str, submission: Submission) -> str | None:
        known = {each.id for each in self.history.of_kind(Submitted)}
        for candidate in await self._patiently(juror, partial(self._service(juror).candidates, submission)):
            if candidate not in known:
                ended = await self._wait_for(juror, candidate)
                named = (batch.attempt_named(body_of(line).get("custom_id"), self.history) for line in ended.lines)
                if not ended.lines or any(each and each.batch == name for each in named):
                    return candidate
        return None

    async def _submit(self, name: str, attempts: list[Attempt], mark: str) -> str:
        if self.halt.error:
            raise self.halt.error
        juror, body = attempts[0].juror, None
        service = self._service(juror)
        try:
            body = await service.prepare(dict(batch.requests_of(attempts, self.plan, self.history)), mark)
            self.history.add(Submitted(batch=name, id=None))
            return await service.create(body)
        except ServiceFault as fault:
            if body is None or fault.had_no_effect:
                raise self._release(
                    attempts, f"{fault.reply.reason}", service_of(self.jurors[juror]).mend(fault.reply)
                ) from None
            raise Unfinished(
                f'It is not known whether the service made the batch of "{juror}": {fault.reply.reason}\n'
                "`voirdire run --batch` will look for it there before it sends anything."
            ) from None

    async def _wait_for(self, juror: str, batch_id: str) -> Ended:
        service, pause = self._service(juror), _FIRST_POLL
        while not (ended := await self._patiently(juror, partial(service.ended, batch_id))):
            await self._pause(pause)
            pause = min(1.5 * pause, _LONGEST_POLL)
        return ended

    async def _patiently(self, juror: str, look: Callable[[], Awaitable[Result]]) -> Result:
        """To look costs nothing, so a fault that may pass is waited out."""
        deadline, pause = monotonic() + self.plan.design.dispatch.patience, _FIRST_POLL
        while True:
            try:
                return await look()
            except ServiceFault as fault:
                if fault.reply.delivery in (Delivery.BARRED, Delivery.REJECTED) or monotonic() + pause > deadline:
                    raise Unfinished(
                        f'The batch of "{juror}" cannot be looked up: {fault.reply.reason}\nRun again with --batch, '
                        "and the same key. If it is gone for good, `voirdire batch abandon`."
                    ) from None
            await self._pause(pause)
            pause = min(2 * pause, _LONGEST_POLL)

    async def _pause(self, seconds: float) -> None:
        end = monotonic() + seconds
        while not self.halt.error and (left := end - monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))
        if self.halt.error:
            raise Unfinished("Interrupted. The batch goes on at its service, and `voirdire run --batch` picks it up.")

    def _settle(self, attempts: list[Attempt], ended: Ended) -> Unfinished | None:
        if ended.refusal:
            return self._release(attempts, ended.refusal, "Mend that, or run without --batch.")
        named = ((batch.attempt_named(body_of(line).get("custom_id"), self.history), line) for line in ended.lines)
        lines = {attempt.id: line.strip() for attempt, line in named if attempt}
        to_mend = batch.settle(attempts, lines, self.plan, self.history)
        if left := sum(each.reason == batch.ENDED_EARLY for each in attempts):
            return to_mend or Unfinished(f"A batch expired or was cancelled. Run again to send its last {left} calls.")
        return to_mend

    def _release(self, attempts: list[Attempt], reason: str, mend: str) -> Unfinished:
        """The service has run none of them."""
        _settle_unbilled(attempts, reason, self.history)
        self.money.recover()
        return Unfinished(f'The batch of "{attempts[0].juror}" was not run, and cost nothing: {reason}\n{mend}')
