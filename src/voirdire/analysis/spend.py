"""What was spent, by stage and by juror."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from voirdire.record.events import STATES, Reserved
from voirdire.record.history import Attempt, History, cost


@dataclass(frozen=True)
class StageSpend:
    usd: Decimal
    attempts: int
    reserved_usd: Decimal


@dataclass(frozen=True)
class JurorSpend:
    usd: Decimal
    attempts: int
    providers: dict[str, int]
    models: dict[str, int]


@dataclass(frozen=True)
class Spend:
    """The cost of every attempt. The amounts are None only if they were withdrawn."""

    usd: Decimal | None
    attempts: int
    assumed_usd: Decimal | None
    states: dict[str, int]
    stages: dict[str, StageSpend]
    jurors: dict[str, JurorSpend]


def spend(history: History) -> Spend:
    attempts = history.sent
    by_stage: defaultdict[str, list[Attempt]] = defaultdict(list)
    by_juror: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_stage[attempt.stage].append(attempt)
        by_juror[attempt.juror].append(attempt)
    reserved: defaultdict[str, Decimal] = defaultdict(Decimal)
    for event in history.of_kind(Reserved):
        for stage, amount in event.stages.items():
            reserved[stage] += amount
    states = Counter(attempt.state for attempt in attempts)
    return Spend(
        usd=cost(attempts),
        attempts=len(attempts),
        assumed_usd=cost(attempt for attempt in attempts if attempt.basis == "worst"),
        states={state: states[state] for state in STATES},
        stages={name: StageSpend(cost(each), len(each), reserved[name]) for name, each in by_stage.items()},
        jurors={name: _of_juror(each) for name, each in by_juror.items()},
    )


def _of_juror(attempts: list[Attempt]) -> JurorSpend:
    providers = Counter(attempt.provider for attempt in attempts if attempt.provider)
    models = Counter(attempt.model for attempt in attempts if attempt.model)
    return JurorSpend(cost(attempts), len(attempts), dict(providers), dict(models))
