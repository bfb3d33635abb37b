"""What a run is likely to buy, where a gate or a sequential finding can cut it short."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.findings import Findings
from voirdire.analysis.gates import Gates
from voirdire.analysis.outcome import Outcome
from voirdire.design.model import Design
from voirdire.exact import round_up
from voirdire.plan.cost import Tariff


@dataclass(frozen=True)
class Expected:
    """Means over simulated runs, at the estimated price of each call."""

    calls: int
    usd: Decimal


def can_be_cut_short(design: Design) -> bool:
    return design.stops_early or any(gate.otherwise == "stop" for gate in design.gates.values())


class Purchases:
    """Adds up the calls of simulated runs."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.runs, self._times = findings, 0, dict[str, int]()

    def add(self, ballots: Ballots, outcomes: Mapping[str, Outcome]) -> None:
        plan, gates = self.findings.plan, Gates.decide(self.findings, ballots, outcomes)
        order = list(plan.stages)
        last = min((max(map(order.index, gates.stages[name])) for name in gates.failed("stop")), default=len(order))
        for call in {plan.calls[at].id for at in plan.at("stage", order[: last + 1]) - ballots.unasked}:
            self._times[call] = self._times.get(call, 0) + 1
        self.runs += 1

    def expected(self) -> Expected:
        tariff = Tariff(self.findings.design)
        bought = [(call, self._times.get(call.id, 0)) for stage in self.findings.plan.to_buy.values() for call in stage]
        usd = sum((times * tariff.central(call) for call, times in bought), Decimal(0))
        return Expected(round(sum(times for _, times in bought) / self.runs), round_up(usd / self.runs))
