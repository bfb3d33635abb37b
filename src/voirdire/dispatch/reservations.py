"""Reservations. Nothing is sent that a reservation does not cover at its worst case."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

from voirdire.dispatch.ledger import Run, ledgers_around
from voirdire.errors import Unfinished
from voirdire.exact import round_up, usd
from voirdire.plan.cost import Tariff
from voirdire.plan.request import Request
from voirdire.record.events import Deferred, Reserved, now
from voirdire.record.history import History


def explain(deferral: Deferred) -> str:
    opening = f"Deferred: {' and '.join(deferral.stages)} needs ${usd(deferral.needs_usd)} at worst, and"
    if deferral.ceiling_needed_usd is not None:
        return (
            f"{opening} the ceiling leaves ${usd(deferral.left_usd)}. "
            f"Raise budget.ceiling to {usd(deferral.ceiling_needed_usd)} "
            "or more, register that with `voirdire amend --reason ...` if it is frozen, and run again."
        )
    if deferral.cap_usd is not None and deferral.needs_usd > deferral.cap_usd:
        return f"{opening} the whole day's cap is ${usd(deferral.cap_usd)}. Raise daily_cap, or split the stage."
    left = usd(deferral.left_usd)
    return f"{opening} the day's cap leaves ${left}. Run again after midnight UTC, or raise daily_cap."


class Reservations:
    """One experiment's money. Its folder's lock must be held."""

    def __init__(self, history: History, ceiling: Decimal) -> None:
        self.history, self.ceiling, self.folder = history, ceiling, history.record.path.parent
        self.ledgers = ledgers_around(self.folder)
        self._hold = ""
        self._held = self._free = self._spent_before = Decimal(0)
        self._forgotten = Decimal(0)
        """Spend that a ledger knows of and the record does not, because it was restored from a copy."""
        self._attempts = 0
        self._set_aside: dict[str, Decimal] = {}

    def recover(self) -> None:
        """Books what a crash left in flight at its worst case, and brings the ledger into line with the record."""
        history = self.history.refresh()
        history.lose(history.unsettled(in_a_batch=False), "the run ended while it was in flight")
        if self.ledgers:
            runs = {each.hold: Run() for each in history.of_kind(Reserved)}
            for attempt in history.sent:
                run, day = runs.setdefault(attempt.hold, Run()), attempt.time[:10]
                run.attempts, run.is_a_batch = run.attempts + 1, run.is_a_batch or bool(attempt.batch)
                run.by_day[day] = run.by_day.get(day, 0) + attempt.usd
            self._forgotten = max(ledger.settle(self.folder, history.origin, runs) for ledger in self.ledgers)

    @property
    def _spent(self) -> Decimal:
        return self.history.spent + self._forgotten

    def note_attempts(self, issued: int) -> None:
        """Comes after attempts are recorded and before they are sent."""
        self._attempts += issued
        for ledger in self.ledgers if issued and self._held else ():
            ledger.note_attempts(self._hold, self._attempts)

    @contextmanager
    def reserved(self, stages: Mapping[str, Sequence[Request]], tariff: Tariff) -> Iterator[None]:
        """Holds what these stages need to start, or defers them all. If that rolls, `cover` adds the rest."""
        self._hold, self._held, self._spent_before = uuid.uuid4().hex, Decimal(0), self._spent
        self._attempts = 0
        promised = stages.values() if tariff.design.budget.reserve == "stage" else ()
        self._set_aside = {call.id: tariff.worst(call) for calls in promised for call in calls}
        self._free = -sum(self._set_aside.values(), Decimal(0))
        if deferral := self._reserve({stage: tariff.needed_to_start(calls) for stage, calls in stages.items()}):
            raise self.defer(deferral)
        try:
            yield
        finally:
            self.recover()

    def _reserve(self, stages: dict[str, Decimal]) -> Deferred | None:
        """Adds to the hold, in the ledger first. If it does not fit, returns why."""
        more, left = sum(stages.values(), Decimal(0)), self.ceiling - self._spent_before - self._held
        if more and more > left:
            needed, left = round_up(self.ceiling - left + more), max(left, Decimal(0))
            return Deferred(stages=[*stages], needs_usd=more, limit="ceiling", left_usd=left, ceiling_needed_usd=needed)
        for number, ledger in enumerate(self.ledgers if more else ()):
            if (headroom := ledger.hold(self._hold, self.folder, self.history.origin, self._held + more)) is not None:
                for granted in self.ledgers[:number]:
                    granted.hold(self._hold, self.folder, self.history.origin, self._held)
                return Deferred(stages=[*stages], needs_usd=more, limit="day", left_usd=headroom, cap_usd=ledger.cap)
        self.history.add(Reserved(hold=self._hold, stages=stages))
        self._held += more
        self._free += more
        return None

    def defer(self, deferral: Deferred) -> Unfinished:
        self.history.add(deferral)
        return Unfinished(explain(deferral))

    def defer_rest(
        self, deferral: Deferred, calls: Sequence[Request], further: Sequence[Request], tariff: Tariff
    ) -> Unfinished:
        """When the pool is spent, what matters is what the next run must reserve for the calls that are left.

        `further` are the witnesses and the tries that it may take to settle those at which a service keeps failing.
        """
        retries = round_up(sum((tariff.worst(call, retry=True) for call in calls), Decimal(0)))
        needs, spent = max(retries, tariff.reservation(calls)), self._spent
        if tariff.design.budget.reserve == "rolling":
            needs = round_up(
                tariff.needed_to_start(calls) + max((tariff.worst(call, retry=True) for call in calls), default=0)
            )
        needs += round_up(sum((tariff.worst(each, retry=True) for each in further), Decimal(0)))
        if deferral.limit == "ceiling":
            deferral = replace(deferral, left_usd=self.ceiling - spent, ceiling_needed_usd=round_up(spent + needs))
        return self.defer(replace(deferral, needs_usd=needs, time=now()))

    def cover(self, call: Request, worst: Decimal) -> Deferred | None:
        """Sets a call's next attempt aside, from the pool or a further reservation. If it cannot, says why."""
        needed = worst - self._set_aside.get(call.id, 0)
        if needed > self._free and (deferral := self._reserve({call.stage: round_up(needed - self._free)})):
            return deferral
        self._free -= needed
        self._set_aside[call.id] = worst
        return None

    def pay(self, call: Request, cost: Decimal) -> None:
        """What an attempt did not use goes to the pool."""
        self._free += self._set_aside.pop(call.id) - cost
