"""Asking chat models for something other than a vote, under the experiment's budget and ledger."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from voirdire.design.jurors import ChatJuror
from voirdire.design.model import Design
from voirdire.design.workspace import load_workspace
from voirdire.dispatch.attempts import AttemptTerms
from voirdire.dispatch.interrupt import Halt, run_to_end
from voirdire.dispatch.progress_bar import ProgressBar
from voirdire.dispatch.reservations import Reservations
from voirdire.dispatch.sender import Sender
from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import Json, sha256
from voirdire.jurors.chat import ChatClient
from voirdire.jurors.connection import open_session
from voirdire.plan.cost import Tariff
from voirdire.record.events import ANSWERED
from voirdire.record.history import History
from voirdire.serial import canonical
from voirdire.services.body import body_of, content_of
from voirdire.tasks.template import Prompt

Read = TypeVar("Read")


@dataclass(frozen=True)
class Query:
    """A question to a critic or a drafter."""

    id: str
    stage: str
    juror: str
    name: str
    """What it is about."""
    prompt: Prompt
    question: str
    replicate: int = 0

    def values(self) -> dict[str, str]:
        return {"question": self.question}

    def again(self, new_id: str) -> "Query":
        return replace(self, id=new_id, replicate=1)


class Consultation:
    """Some chat models, to be asked on behalf of an experiment whose folder's lock is held."""

    def __init__(self, history: History, design: Design, names: Sequence[str], progress: ProgressBar) -> None:
        """`names` are of the design's critics or jurors, or of the workspace's roster. Default: the critics."""
        self.history, self.progress, self.halt = history, progress, Halt()
        offered = load_workspace(self.history.record.path.parent).jurors | design.jurors | design.critics
        models = {name: each for name, each in offered.items() if isinstance(each, ChatJuror)}
        for name in names:
            if name not in models:
                raise BadInput(f'There is no chat model "{name}". {did_you_mean(name, models)}')
        if not (names or design.critics):
            raise BadInput("Name a chat model with --with, or describe one under [critics.NAME] as you would a juror.")
        # What was declared for a vote's prompt does not fit these.
        self.models = {
            n: models[n].model_copy(update={"prompt": None, "max_input_tokens": None}) for n in names or design.critics
        }
        self.design = design.model_copy(update={"jurors": self.models})

    def _call_id(self, asked: list[object]) -> str:
        """The same for the same question, unless that got no answer: it is no vote, so it may be put again."""
        call_id = sha256(canonical(asked))[:20]
        while (closing := self.history.closing(call_id)) and closing.state != ANSWERED:
            call_id = sha256(call_id.encode())[:20]
        return call_id

    def ask(
        self, purpose: str, system: str, schema: Json, questions: Mapping[str, str], read: Callable[[str, str], Read]
    ) -> list[tuple[Query, Read | None]]:
        """Each model's answer to each question, or None. `read` takes a question's name and a reply's text.

        An answer that is in the record already is not bought again.
        """

        def read_raw(query: Query, raw: bytes, batch: bool = False, strict: bool = True) -> Read:
            return read(query.name, content_of(body_of(raw), strict))

        def answer(query: Query) -> Read | None:
            attempt = self.history.closing(query.id)
            if attempt and attempt.state == ANSWERED and attempt.reply:
                return read_raw(query, self.history.record.blob(attempt.reply), strict=attempt.strict)
            return None

        queries = []
        for name, question in questions.items():
            for juror, model in self.models.items():
                call_id = self._call_id([purpose, system, name, question, juror, model.model_dump(mode="json")])
                queries.append(Query(call_id, purpose, juror, name, Prompt(system, "{{ question }}"), question))
        run_to_end(self._send(queries, AttemptTerms(purpose, Tariff(self.design, schema=schema), read_raw)), self.halt)
        return [(query, answer(query)) for query in queries]

    async def _send(self, queries: list[Query], terms: AttemptTerms[Query]) -> None:
        money, timeout = Reservations(self.history, self.design.budget.ceiling), self.design.dispatch.timeout
        money.recover()
        if not (owed := [query for query in queries if not self.history.closing(query.id)]):
            return
        terms.refuse_after_breach(self.history)
        async with open_session() as session:
            clients = {
                name: ChatClient(name, self.models[name], terms.tariff.schema, session, timeout)
                for name in dict.fromkeys(query.juror for query in owed)
            }
            with (
                money.reserved({terms.purpose: owed}, terms.tariff),
                self.progress(terms.purpose, len(owed)) as advance,
            ):
                await Sender(self.history, money, terms, clients, self.halt, queries).send(owed, advance)
