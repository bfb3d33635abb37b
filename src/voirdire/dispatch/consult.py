"""Asking chat models for something other than a vote, under the experiment's budget and ledger."""

from collections.abc import Callable, Mapping, Sequence

from voirdire.design.jurors import ChatJuror
from voirdire.design.load import load_workspace
from voirdire.design.model import Design
from voirdire.dispatch.attempts import Errand
from voirdire.dispatch.run import Dispatcher
from voirdire.errors import BadInput, did_you_mean
from voirdire.exact import Json, canonical, sha256
from voirdire.materials.item import Item
from voirdire.plan.cost import Tariff
from voirdire.plan.plan import TEXT_FIRST, Call
from voirdire.plan.prompts import Prompt
from voirdire.record.history import ANSWERED


class Consultation:
    def __init__(self, dispatcher: Dispatcher, design: Design, names: Sequence[str]) -> None:
        """`names` are of the design's critics or jurors, or of the workspace's roster. Default: the critics."""
        self.dispatcher, self.history = dispatcher, dispatcher.history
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
        self, purpose: str, system: str, schema: Json, questions: Mapping[str, str], read: Callable[[str, bytes], Json]
    ) -> list[tuple[Call, Json | None]]:
        """Each model's answer to each question, or None. `read` takes a question's name and a raw reply.

        An answer that is in the record already is not bought again.
        """
        calls = []
        for name, question in questions.items():
            item = Item(purpose, name, name, name, question, "", "", ("", ""), {}, {})
            for juror, model in self.models.items():
                call_id = self._call_id([purpose, system, name, question, juror, model.model_dump(mode="json")])
                calls.append(Call(call_id, purpose, item, "", juror, TEXT_FIRST, 0, Prompt(system, "{{ source }}")))
        errand = Errand(purpose, Tariff(self.design, schema=schema), lambda call, raw, _: read(call.item.id, raw))
        self.dispatcher.run_errand(errand, calls)
        closing = [(call, self.history.closing(call.id)) for call in calls]
        return [
            (
                call,
                read(call.item.id, self.history.record.blob(each.reply))
                if each and each.state == ANSWERED and each.reply
                else None,
            )
            for call, each in closing
        ]
