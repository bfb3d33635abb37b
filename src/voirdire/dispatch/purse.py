"""Reservations. Nothing is sent that a reservation does not cover at its worst case."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal

from voirdire.dispatch.ledger import Ledger
from voirdire.errors import Unfinished
from voirdire.exact import Json, round_up, usd
from voirdire.plan.cost import Tariff
from voirdire.plan.plan import Call
from voirdire.record.history import History
from voirdire.record.store import event


class Deferred(Unfinished):
    def __init__(self, deferral: Json) -> None:
        super().__init__(explain(deferral))


def explain(deferral: Json) -> str:
    opening = f"Deferred: {' and '.join(deferral['stages'])} needs ${deferral['needs_usd']} at worst, and"
    if deferral["limit"] == "day":
        if Decimal(deferral["needs_usd"]) > Decimal(deferral["cap_usd"]):
            return f"{opening} the whole day's cap is ${deferral['cap_usd']}. Raise daily_cap, or split the stage."
        return (
            f"{opening} the day's cap leaves ${deferral['left_usd']}. Run again after midnight UTC, or raise daily_cap."
        )
    return (
        f"{opening} the ceiling leaves ${deferral['left_usd']}. "
        f"Raise budget.ceiling to {deferral['ceiling_needed_usd']} "
        "or more, register that with `voirdire amend --reason ...` if it is frozen, and run again."
    )


class Purse:
    """One experiment's money. Its folder's lock must be held."""

    def __init__(self, history: History, ceiling: Decimal) -> None:
        self.history, self.ceiling, self.folder = history, ceiling, history.record.path.parent
        self.ledger = Ledger.around(self.folder)
        self._hold = ""
        self._held = self._free = self._spent_before = Decimal(0)
        self._set_aside: dict[str, Decimal] = {}

    def recover(self) -> None:
        """Books what a crash left in flight at its worst case, and brings the ledger into line with the record."""
        history = self.history.refresh()
        history.lose(history.unsettled(in_a_batch=False), "the run ended while it was in flight")
        if self.ledger:
            spent: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)
            for attempt in history.attempts.values():
                spent[attempt.hold, attempt.time[:10]] += attempt.usd
            self.ledger.settle({each["hold"] for each in history.of_kind("reserved")}, self.folder, spent)

    @contextmanager
    def reserved(self, stages: Mapping[str, Sequence[Call]], tariff: Tariff) -> Iterator[None]:
        """Holds the whole worst case of these stages, or defers them all."""
        self._hold, self._held, self._spent_before = uuid.uuid4().hex, Decimal(0), self.history.spent
        self._set_aside = {call.id: tariff.worst(call) for calls in stages.values() for call in calls}
        self._free = -sum(self._set_aside.values(), Decimal(0))
        if deferral := self._reserve({stage: tariff.reservation(calls) for stage, calls in stages.items()}):
            raise self.defer(deferral)
        try:
            yield
        finally:
            self.recover()

    def _reserve(self, stages: dict[str, Decimal]) -> Json | None:
        """Adds to the hold, in the ledger first. If it does not fit, returns why."""
        more, left = sum(stages.values(), Decimal(0)), self.ceiling - self._spent_before - self._held
        deferral = {"stages": list(stages), "needs_usd": usd(more)}
        if more and more > left:
            needed = usd(round_up(self.ceiling - left + more))
            return deferral | {"limit": "ceiling", "left_usd": usd(max(left, Decimal(0))), "ceiling_needed_usd": needed}
        if self.ledger and more:
            headroom = self.ledger.hold(self._hold, self.folder, self._held + more)
            if headroom is not None:
                return deferral | {
                    "limit": "day",
                    "left_usd": usd(headroom),
                    "cap_usd": usd(self.ledger.cap or Decimal(0)),
                }
        amounts = {stage: usd(amount) for stage, amount in stages.items()}
        self.history.record.append([event("reserved", hold=self._hold, stages=amounts)])
        self._held += more
        self._free += more
        return None

    def defer(self, deferral: Json) -> Deferred:
        self.history.record.append([event("deferred", **deferral)])
        return Deferred(deferral)

    def defer_rest(self, deferral: Json, calls: Sequence[Call], tariff: Tariff) -> Deferred:
        """When the pool is spent, what matters is what the next run must reserve for the calls that are left."""
        retries = round_up(sum((tariff.worst(call, retry=True) for call in calls), Decimal(0)))
        needs, spent = max(retries, tariff.reservation(calls)), self.history.spent
        ceiling = {"left_usd": usd(self.ceiling - spent), "ceiling_needed_usd": usd(round_up(spent + needs))}
        return self.defer(deferral | {"needs_usd": usd(needs)} | (ceiling if deferral["limit"] == "ceiling" else {}))

    def cover(self, call: Call, worst: Decimal) -> Json | None:
        """Sets a call's next attempt aside, from the pool or a further reservation. If it cannot, says why."""
        needed = worst - self._set_aside.get(call.id, 0)
        if needed > self._free and (deferral := self._reserve({call.stage: round_up(needed - self._free)})):
            return deferral
        self._free -= needed
        self._set_aside[call.id] = worst
        return None

    def pay(self, call: Call, cost: Decimal) -> None:
        """What an attempt did not use goes to the pool."""
        self._free += self._set_aside.pop(call.id) - cost
