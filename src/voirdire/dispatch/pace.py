"""When a juror may next be sent a request."""

import asyncio
from time import monotonic

from voirdire.dispatch.interrupt import Halt
from voirdire.jurors.chat import TIMED_OUT
from voirdire.services.reply import Delivery, Reply

_FIRST_PAUSE, _LONGEST_PAUSE = 0.4, 20.0
_CONNECTION_PATIENCE = 1.0
# A service is down after so many failures in a row, each of a request sent after the one before had failed.
_DOWN, _TIMEOUT_WEIGHT = 8, 3


class Pace:
    """Keeps one juror to its rate, waits out its refusals, and sends one request at a time while its service fails."""

    def __init__(self, calls_per_minute: int | None, patience: float) -> None:
        self._gap, self._patience = 60 / calls_per_minute if calls_per_minute else 0, patience
        self._next_turn = self._next_try = 0.0
        self._ever_heard = False
        self._sent = self._sent_at_last_failure = self._failures = 0

    async def turn(self, halt: Halt) -> int | None:
        """Waits, and numbers the request that may now go. None if the run has been halted."""
        while not halt.error and (left := max(self._next_turn, self._next_try) - monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))
        if halt.error:
            return None
        if self._gap:
            self._next_turn = monotonic() + self._gap
        self._back_off()
        self._sent += 1
        return self._sent

    def _back_off(self) -> None:
        if self._failures > 1:
            self._next_try = monotonic() + _FIRST_PAUSE * min(4, 2 ** (self._failures - 2))

    def heard(self, number: int) -> None:
        """A late reply to an earlier request does not show that the service is up."""
        self._ever_heard = True
        if number > self._sent_at_last_failure:
            self._failures, self._next_try = 0, 0.0

    def failed(self, number: int, reply: Reply) -> None:
        if reply.delivery is Delivery.REJECTED and self._ever_heard:
            return
        if number > self._sent_at_last_failure:
            self._sent_at_last_failure = self._sent
            self._failures += _TIMEOUT_WEIGHT if reply.reason == TIMED_OUT else 1
            if reply.delivery is Delivery.BROKEN:
                self._back_off()
        self._hold_off(reply.retry_after or 0)

    @property
    def seems_down(self) -> bool:
        return self._failures >= _DOWN

    def waits_out(self, reply: Reply, waits: list[float]) -> bool:
        """Whether a call that was turned away is to be sent again. `waits` holds its waits so far, and gains one."""
        waits.append(max(min(_FIRST_PAUSE * 2 ** min(len(waits), 20), _LONGEST_PAUSE), reply.retry_after or 0))
        patience = {Delivery.UNSENT: _CONNECTION_PATIENCE, Delivery.BUSY: self._patience}
        if reply.delivery not in patience or sum(waits) > patience[reply.delivery]:
            return False
        self._hold_off(waits[-1])
        return True

    def _hold_off(self, seconds: float) -> None:
        self._next_turn = max(self._next_turn, monotonic() + min(seconds, self._patience))
