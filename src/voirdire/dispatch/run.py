"""Running a plan, stage by stage."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import aiohttp

from voirdire.design.jurors import ChatJuror, ColumnJuror, LocalJuror, SimulatedJuror
from voirdire.design.model import PROBE
from voirdire.dispatch.attempts import voting_terms
from voirdire.dispatch.batch import fail_missing_lines
from voirdire.dispatch.batch_runner import BatchRunner, batch_jurors
from voirdire.dispatch.interrupt import Halt, run_to_end
from voirdire.dispatch.progress_bar import ProgressBar
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.schedule import Schedule
from voirdire.dispatch.sender import Sender
from voirdire.errors import BadInput
from voirdire.jurors.chat import ChatClient
from voirdire.jurors.client import Client
from voirdire.jurors.column import ColumnClient
from voirdire.jurors.connection import open_session
from voirdire.jurors.function import FunctionClient, JurorFunction
from voirdire.jurors.openrouter import key_usage
from voirdire.plan.plan import Call, Plan
from voirdire.record.events import KeyAudited
from voirdire.record.history import History, cost
from voirdire.services import service_of
from voirdire.services.openrouter import OpenRouter


class Dispatcher:
    """Sends a plan's calls. The folder's lock must be held."""

    def __init__(
        self,
        plan: Plan,
        history: History,
        progress: ProgressBar,
        functions: Mapping[str, JurorFunction],
        halt: Halt | None = None,
    ) -> None:
        self.plan, self.history, self.progress, self.functions = plan, history, progress, functions
        self.halt = halt or Halt()
        self._clients: dict[str, Client[Call]] = {}

    def run(self, in_batches: bool = False, only_free: bool = False) -> None:
        """With `only_free` it ends before the first stage that could cost anything."""
        if in_batches and not batch_jurors(self.plan):
            raise BadInput(
                "--batch needs a juror of openai or anthropic, with no service_tier. For a server that reads "
                "OpenAI Batch files, such as vLLM, use `voirdire batch write`."
            )
        run_to_end(self._run(in_batches, only_free), self.halt)

    async def _run(self, in_batches: bool, only_free: bool) -> None:
        plan, history = self.plan, self.history
        money, schedule = Reservations(history, plan.design.budget.ceiling), Schedule(plan, history)
        money.recover()
        fail_missing_lines(plan, history)
        async with open_session() as session:
            batches = BatchRunner(plan, schedule, money, session, self.halt, self.progress) if in_batches else None
            if batches:
                await batches.collect()
            voting_terms(plan).refuse_after_breach(history)
            while (stages := schedule.next_group()) and (not only_free or schedule.is_free(stages)):
                schedule.refuse_if_probe_needs_more()
                # A probe is not worth a day's wait.
                if batches and PROBE not in stages:
                    if await batches.send(stages):
                        continue
                    stages = {
                        name: [c for c in calls if c.juror not in batches.jurors] for name, calls in stages.items()
                    }
                await self._send(stages, schedule, money, session)
            if self._clients:
                await _audit_keys(plan, history, session)

    async def _send(
        self, stages: dict[str, list[Call]], schedule: Schedule, money: Reservations, session: aiohttp.ClientSession
    ) -> None:
        plan, history, terms = self.plan, self.history, schedule.terms()
        with money.reserved(stages, terms.tariff):
            self._connect((call for calls in stages.values() for call in calls), session)
            if not history.of_kind(KeyAudited):
                await _audit_keys(plan, history, session)
            sender = Sender(history, money, terms, self._clients, self.halt, plan.calls)
            for number, (stage, calls) in enumerate(stages.items()):
                if calls and (not number or schedule.may_enter(stage)):
                    with self.progress(stage, len(calls)) as advance:
                        await sender.send(calls, advance)

    def _connect(self, calls: Iterable[Call], session: aiohttp.ClientSession) -> None:
        for name in dict.fromkeys(call.juror for call in calls):
            if name not in self._clients:
                self._clients[name] = self._new_client(name, session)

    def _new_client(self, name: str, session: aiohttp.ClientSession) -> Client[Call]:
        design = self.plan.design
        match juror := design.jurors[name]:
            case ChatJuror():
                return ChatClient(name, juror, self.plan.task.schema, session, design.dispatch.timeout)
            case LocalJuror():
                from voirdire.jurors.local import LocalClient

                return LocalClient(name, juror, self.history.record.path.parent, self.plan.task, self.history.revisions)
            case SimulatedJuror():
                from voirdire.jurors.simulated import SimulatedClient

                return SimulatedClient(juror, self.plan)
            case ColumnJuror():
                return ColumnClient(juror, self.plan.task)
        if juror.provider == "imported":
            raise BadInput(f'"{name}" is imported, so it cannot be asked anything new.')
        if name not in self.functions:
            raise BadInput(
                f'"{name}" is a function. Run it from Python: Experiment(folder).run(jurors={{"{name}": ...}}).'
            )
        return FunctionClient(self.functions[name], self.plan.task)


def audit_keys(plan: Plan, history: History) -> None:
    async def audit() -> None:
        async with open_session() as session:
            await _audit_keys(plan, history, session)

    run_to_end(audit())


async def _audit_keys(plan: Plan, history: History, session: aiohttp.ClientSession) -> None:
    """Records each OpenRouter key's own count of its spend, beside ours."""
    by_key: defaultdict[str, dict[str, ChatJuror]] = defaultdict(dict)
    for name, juror in plan.design.chat_jurors.items():
        if isinstance(service_of(juror), OpenRouter):
            by_key[juror.key_variable or ""][name] = juror
    for variable, sharing in by_key.items():
        name = list(sharing)[-1]
        if (usage := await key_usage(session, name, sharing[name])) is not None:
            booked = cost(each for each in history.attempts.values() if each.juror in sharing)
            history.add(KeyAudited(key=variable, key_usage_usd=usage, ledger_usd=booked))
