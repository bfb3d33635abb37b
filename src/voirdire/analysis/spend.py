"""What was spent, by stage and by juror."""

from collections import Counter, defaultdict
from collections.abc import Collection
from decimal import Decimal

from voirdire.exact import Json, usd
from voirdire.record.history import STATES, Attempt, History


def _total(attempts: Collection[Attempt]) -> Json:
    return {"usd": usd(sum((attempt.usd for attempt in attempts), Decimal(0))), "attempts": len(attempts)}


def spend(history: History) -> Json:
    attempts = history.attempts.values()
    by_stage: defaultdict[str, list[Attempt]] = defaultdict(list)
    by_juror: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_stage[attempt.stage].append(attempt)
        by_juror[attempt.juror].append(attempt)
    reserved: defaultdict[str, Decimal] = defaultdict(Decimal)
    for event in history.of_kind("reserved"):
        for stage, amount in event["stages"].items():
            reserved[stage] += Decimal(amount)
    states = Counter(attempt.state for attempt in attempts)
    return {
        **_total(attempts),
        "assumed_usd": _total([attempt for attempt in attempts if attempt.basis == "worst"])["usd"],
        "states": {state: states[state] for state in STATES},
        "stages": {name: _total(each) | {"reserved_usd": usd(reserved[name])} for name, each in by_stage.items()},
        "jurors": {
            name: {
                **_total(each),
                "providers": dict(Counter(attempt.provider for attempt in each if attempt.provider)),
                "models": dict(Counter(attempt.model for attempt in each if attempt.model)),
            }
            for name, each in by_juror.items()
        },
    }
