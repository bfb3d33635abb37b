"""What a call and a stage can cost at worst. The reservation and the runner both read this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from math import ceil

from voirdire.design.jurors import FREE, ChatJuror, Price
from voirdire.design.model import PROBE, Design
from voirdire.exact import Json, round_up
from voirdire.plan.plan import Plan
from voirdire.plan.request import Request
from voirdire.serial import canonical, optional
from voirdire.tasks import task_of

# A token is a byte at least. This allows for what a chat template and a service's own preamble add.
TEMPLATE_TOKENS = 512
_BYTES_PER_TOKEN = 4


def input_bytes(call: Request) -> int:
    known = call.values()
    parts = (call.prompt.system, call.prompt.user, *(known.get(name, "") for name in call.prompt.placeholders))
    return sum(len(part) if part.isascii() else len(part.encode()) for part in parts)


def price_of(juror: object) -> Price:
    return (juror.price if isinstance(juror, ChatJuror) else None) or FREE


class Tariff:
    """Caps and costs. `probed` holds the caps that a probe has set."""

    def __init__(self, design: Design, probed: Mapping[str, int] | None = None, schema: Json | None = None) -> None:
        self.design, self.probed, self.schema = design, probed or {}, schema or task_of(design.task).schema
        self._overhead = TEMPLATE_TOKENS + len(canonical(self.schema))
        self._bounds: dict[str, int] = {}
        self._at_most = lru_cache(4096)(lambda juror, *tokens: price_of(design.jurors[juror]).at_most(*tokens))

    def cap(self, call: Request, retry: bool = False) -> int:
        juror = self.design.jurors[call.juror]
        if not isinstance(juror, ChatJuror):
            return 0
        probe = self.design.probe if call.stage == PROBE else None
        cap = probe.max_tokens if probe else self.probed.get(call.juror, juror.max_tokens)
        return 2 * cap if retry and self.design.dispatch.double_cap else cap

    def input_bound(self, call: Request) -> int:
        juror = self.design.jurors[call.juror]
        if not isinstance(juror, ChatJuror):
            return 0
        if call.id not in self._bounds:
            self._bounds[call.id] = juror.max_input_tokens or input_bytes(call) + self._overhead
        return self._bounds[call.id]

    def worst(self, call: Request, retry: bool = False) -> Decimal:
        return self._at_most(call.juror, self.input_bound(call), self.cap(call, retry))

    def retries(self, calls: Sequence[Request]) -> int:
        dispatch = self.design.dispatch
        return ceil(dispatch.retry_pool * len(calls)) if dispatch.retries else 0

    def reservation(self, calls: Sequence[Request]) -> Decimal:
        """Every call at its worst, and the retry pool at the dearest call."""
        dearest = max((self.worst(call, retry=True) for call in calls), default=Decimal(0))
        return round_up(sum(map(self.worst, calls), self.retries(calls) * dearest))

    def needed_to_start(self, calls: Sequence[Request]) -> Decimal:
        """The whole reservation or, if it rolls, the estimate, which must also cover the dearest call."""
        if self.design.budget.reserve == "stage":
            return self.reservation(calls)
        return round_up(max([sum(map(self.central, calls), Decimal(0)), *map(self.worst, calls)]))

    def central(self, call: Request) -> Decimal:
        """A rough guess, which knows nothing of a model's reasoning."""
        answer = 60 + 16 * len(self.design.task.senses)
        price = price_of(self.design.jurors[call.juror])
        return price.of(input_bytes(call) // _BYTES_PER_TOKEN, min(answer, self.cap(call)))


@dataclass(frozen=True)
class StageQuote:
    calls: int
    retries: int
    worst_case_usd: Decimal
    cumulative_usd: Decimal
    central_usd: Decimal


@dataclass(frozen=True)
class Quote:
    """The price of a whole plan, stage by stage."""

    items: int
    payloads: int
    calls: int
    worst_case_usd: Decimal
    central_usd: Decimal
    stages: dict[str, StageQuote]
    worst_case_at_floor_usd: Decimal | None = optional()
    """If the probe sets every cap at its floor."""
    adopted: int | None = optional()
    """The further calls for which the parent's answers stand."""


def quote(plan: Plan) -> Quote:
    tariff, stages = Tariff(plan.design), {}
    cumulative = central = Decimal(0)
    for name, calls in plan.to_buy.items():
        worst, likely = tariff.reservation(calls), round_up(sum(map(tariff.central, calls), Decimal(0)))
        cumulative, central = cumulative + worst, central + likely
        stages[name] = StageQuote(len(calls), tariff.retries(calls), worst, cumulative, likely)
    made = [call for calls in plan.to_buy.values() for call in calls]
    payloads = {(call.item.key, call.condition, call.order) for call in made}
    least = sum(map(at_floor(plan.design).reservation, plan.to_buy.values()), Decimal(0)) if plan.design.probe else None
    adopted = len(plan.reuse.adopted) if plan.reuse else None
    return Quote(len(plan.items), len(payloads), len(made), cumulative, central, stages, least, adopted)


def at_floor(design: Design) -> Tariff:
    """With the lowest caps that a probe could set."""
    if not (probe := design.probe):
        return Tariff(design)
    return Tariff(design, {name: min(probe.floor, each.max_tokens) for name, each in design.chat_jurors.items()})


def reserved_together(plan: Plan) -> list[list[str]]:
    """The plan's stages in order, with tied ones grouped."""
    groups: list[list[str]] = []
    for name in plan.stages:
        stage = plan.design.stages.get(name)
        if stage and stage.tied and groups and groups[-1] != [PROBE]:
            groups[-1].append(name)
        else:
            groups.append([name])
    return groups
