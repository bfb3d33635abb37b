"""Running a plan, stage by stage."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal

import aiohttp

from voirdire.design.jurors import ChatJuror, LocalJuror, SimulatedJuror
from voirdire.dispatch.attempts import Errand
from voirdire.dispatch.batch import fail_missing_lines
from voirdire.dispatch.docket import Docket
from voirdire.dispatch.interrupt import Halt, run_to_end
from voirdire.dispatch.purse import Purse
from voirdire.dispatch.sender import Sender
from voirdire.errors import BadInput
from voirdire.exact import usd
from voirdire.jurors.chat import ChatSeat, open_session
from voirdire.jurors.function import FunctionSeat, JurorFunction
from voirdire.jurors.local import LocalSeat
from voirdire.jurors.openrouter import key_usage
from voirdire.jurors.seat import Seat
from voirdire.jurors.simulated import SimulatedSeat
from voirdire.plan.plan import Call, Plan
from voirdire.record.history import History
from voirdire.record.store import event

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Given a stage's name and size, a context that gives the function to call as each call ends."""


def no_progress(stage: str, calls: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


class Dispatcher:
    """Sends calls for one experiment, whose folder's lock must be held."""

    def __init__(
        self, history: History, progress: Progress = no_progress, functions: Mapping[str, JurorFunction] | None = None
    ) -> None:
        self.history, self.progress, self.functions = history, progress, functions or {}
        self.halt = Halt()
        self._seats: dict[str, Seat] = {}

    def run(self, plan: Plan) -> None:
        run_to_end(self._run(plan), self.halt)

    def run_errand(self, errand: Errand, calls: list[Call]) -> None:
        """Sends calls that belong to no plan, under the same budget and ledger."""
        run_to_end(self._run_errand(errand, calls), self.halt)

    def audit_keys(self, plan: Plan) -> None:
        async def audit() -> None:
            async with open_session() as session:
                await _audit_keys(plan, self.history, session)

        run_to_end(audit())

    async def _run(self, plan: Plan) -> None:
        purse, docket = Purse(self.history, plan.design.budget.ceiling), Docket(plan, self.history)
        purse.recover()
        fail_missing_lines(plan, self.history)
        Errand.voting(plan.design).refuse_after_breach(self.history)
        async with open_session() as session:
            for stages in docket.groups():
                errand = docket.errand()
                with purse.reserved(stages, errand.tariff):
                    self._seat(errand, (call for calls in stages.values() for call in calls), session)
                    if not self.history.of_kind("audited"):
                        await _audit_keys(plan, self.history, session)
                    sender = Sender(self.history, purse, errand, self._seats, self.halt)
                    for number, (stage, calls) in enumerate(stages.items()):
                        if not number or docket.may_enter(stage):
                            with self.progress(stage, len(calls)) as advance:
                                await sender.send(calls, advance)
            if self._seats:
                await _audit_keys(plan, self.history, session)

    async def _run_errand(self, errand: Errand, calls: list[Call]) -> None:
        purse = Purse(self.history, errand.tariff.design.budget.ceiling)
        purse.recover()
        if owed := [call for call in calls if not self.history.closing(call.id)]:
            errand.refuse_after_breach(self.history)
            async with open_session() as session:
                self._seat(errand, owed, session)
                with (
                    purse.reserved({errand.purpose: owed}, errand.tariff),
                    self.progress(errand.purpose, len(owed)) as advance,
                ):
                    await Sender(self.history, purse, errand, self._seats, self.halt).send(owed, advance)

    def _seat(self, errand: Errand, calls: Iterable[Call], session: aiohttp.ClientSession) -> None:
        for name in dict.fromkeys(call.juror for call in calls):
            if name not in self._seats:
                self._seats[name] = self._new_seat(name, errand, session)

    def _new_seat(self, name: str, errand: Errand, session: aiohttp.ClientSession) -> Seat:
        design = errand.tariff.design
        match juror := design.jurors[name]:
            case ChatJuror():
                return ChatSeat(name, juror, errand.tariff.schema, session, design.dispatch.timeout)
            case LocalJuror():
                return LocalSeat(name, juror, self.history.record.path.parent)
            case SimulatedJuror():
                return SimulatedSeat(juror, design)
        if juror.provider == "imported":
            raise BadInput(f'"{name}" is imported, so it cannot be asked anything new.')
        if name not in self.functions:
            raise BadInput(
                f'"{name}" is a function. Run it from Python: Experiment(folder).run(jurors={{"{name}": ...}}).'
            )
        return FunctionSeat(self.functions[name])


async def _audit_keys(plan: Plan, history: History, session: aiohttp.ClientSession) -> None:
    """Records each OpenRouter key's own count of its spend, beside ours."""
    routed = {n: j for n, j in plan.design.jurors.items() if isinstance(j, ChatJuror) and j.provider == "openrouter"}
    for variable, name in {juror.key_variable: name for name, juror in routed.items()}.items():
        if (usage := await key_usage(session, name, routed[name])) is not None:
            sharing = {each for each, juror in routed.items() if juror.key_variable == variable}
            booked = sum((each.usd for each in history.attempts.values() if each.juror in sharing), Decimal(0))
            history.record.append([event("audited", key=variable, key_usage_usd=usd(usage), ledger_usd=usd(booked))])
    history.refresh()
