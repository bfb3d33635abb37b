"""When a juror may next be sent a request."""

import asyncio
from time import monotonic
from typing import NamedTuple

from voirdire.dispatch.interrupt import Halt
from voirdire.jurors.chat import TIMED_OUT
from voirdire.services.reply import Delivery, Reply

_FIRST_PAUSE, _LONGEST_PAUSE = 0.4, 20.0
_CONNECTION_PATIENCE = 1.0
# A service is down after so many refusals, or failures each of a request sent after the one before had failed.
_DOWN, _TIMEOUT_WEIGHT = 8, 3
_SPEEDING_UP = 0.01


class Turn(NamedTuple):
    number: int
    time: float


class RateLimit:
    """Learns the rate that a service allows, from the requests that it took between one limit and the next."""

    def __init__(self) -> None:
        self._gap = 0.0
        self._started: float | None = None
        self._taken = self._refused = self._trusted_for = 0
        self._is_hit = False

    @property
    def gap(self) -> float:
        """Seconds between requests."""
        return max(self._gap, _FIRST_PAUSE) if self._is_hit else self._gap

    def refused(self, reply: Reply) -> None:
        """A lone 429 that names no time is more often a hiccup than a limit."""
        if reply.status == 429:
            self._refused += 1
            self._is_hit = self._is_hit or self._refused > 1 or bool(reply.retry_after)

    def taken(self, turn: Turn, since_the_refusal: bool) -> None:
        if self._started is None or (self._is_hit and since_the_refusal):
            if self._started is not None:
                self._gap = min((turn.time - self._started) / self._taken, _LONGEST_PAUSE)
            self._started, self._trusted_for, self._taken, self._is_hit = turn.time, self._taken, 0, False
        if since_the_refusal:
            self._refused = 0
        self._taken += 1
        # The limit may have been another user's doing, so a rate that has held is tried higher, ever more boldly.
        self._gap *= max(0.5, 1 - _SPEEDING_UP * max(0, self._taken - self._trusted_for))


class Pace:
    """Keeps one juror to its rate, waits out its refusals, and sends one request at a time while its service fails."""

    def __init__(self, calls_per_minute: int | None, patience: float) -> None:
        self._gap, self._patience = 60 / calls_per_minute if calls_per_minute else 0, patience
        self._limit, self._waits = RateLimit(), list[float]()
        self._last_turn = self._next_turn = self._next_try = float("-inf")
        self._sent = self._sent_at_last_failure = self._sent_at_last_wait = self._in_flight = 0
        self._failures = self._refusals = 0

    async def turn(self, halt: Halt) -> Turn | None:
        """Waits until a request may go, which must then be reported as `landed`. None if the run has been halted."""
        while not halt.error and (left := self._ready_at() - monotonic()) > 0:
            await asyncio.sleep(min(left, 0.1))
        if halt.error:
            return None
        self._back_off()
        self._sent, self._in_flight, self._last_turn = self._sent + 1, self._in_flight + 1, monotonic()
        return Turn(self._sent, self._last_turn)

    def _ready_at(self) -> float:
        return max(self._last_turn + max(self._gap, self._limit.gap), self._next_turn, self._next_try)

    def landed(self) -> None:
        self._in_flight -= 1

    async def all_landed(self) -> None:
        while self._in_flight:
            await asyncio.sleep(0.01)

    def _back_off(self) -> None:
        if self._failures > 1:
            self._next_try = monotonic() + _FIRST_PAUSE * min(4, 2 ** (self._failures - 2))

    def heard(self, turn: Turn) -> None:
        """A late reply to an earlier request does not show that the service is up."""
        if turn.number > self._sent_at_last_failure:
            self._failures, self._refusals, self._next_try = 0, 0, float("-inf")
        self._waits.clear()
        self._limit.taken(turn, since_the_refusal=turn.number > self._sent_at_last_wait)

    def failed(self, turn: Turn, reply: Reply) -> None:
        if reply.delivery is Delivery.REJECTED:
            self._refusals += 1
        elif turn.number > self._sent_at_last_failure:
            self._sent_at_last_failure = self._sent
            self._failures += _TIMEOUT_WEIGHT if reply.reason == TIMED_OUT else 1
            self._back_off()
        self._hold_off(reply.retry_after or 0)

    @property
    def seems_down(self) -> bool:
        return self._failures + self._refusals >= _DOWN

    def waits_out(self, turn: Turn, reply: Reply) -> bool:
        """Whether a call that was turned away is to be sent again. Patience runs out only while nothing is answered."""
        patience = {Delivery.UNSENT: _CONNECTION_PATIENCE, Delivery.BUSY: self._patience}.get(reply.delivery)
        if patience is None or (reply.retry_after or 0) > patience:
            return False
        self._limit.refused(reply)
        # Requests that were in flight together share one wait.
        if turn.number > self._sent_at_last_wait:
            self._sent_at_last_wait = self._sent
            doubled = min(_FIRST_PAUSE * 2 ** min(len(self._waits), 20), _LONGEST_PAUSE)
            self._waits.append(max(doubled, reply.retry_after or 0))
            if sum(self._waits) > patience:
                return False
            self._hold_off(self._waits[-1])
        self._hold_off(reply.retry_after or 0)
        return True

    def _hold_off(self, seconds: float) -> None:
        self._next_turn = max(self._next_turn, monotonic() + min(seconds, self._patience))
