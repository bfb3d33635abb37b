"""Taking over a parent's answers to the calls that are the same."""

import json
from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from voirdire.analysis.drift import reused
from voirdire.design.files import Files
from voirdire.design.jurors import ChatJuror, Juror, LocalJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import PROBE
from voirdire.design.problem import Problem
from voirdire.errors import BadInput, Refused, VoirdireError
from voirdire.exact import Json, sha256
from voirdire.experiment.known_labels import label_problems
from voirdire.experiment.known_rows import Known, changed_rows, dropped_rows, inherited_problems
from voirdire.experiment.new_table import misfits
from voirdire.experiment.protocol import changed_names, without
from voirdire.plan.expand import rechecks_of
from voirdire.plan.plan import Call, Plan, Reuse, distinct
from voirdire.record.events import ANSWERED, Adopted, Registered
from voirdire.record.history import Attempt, History, attempt_id
from voirdire.record.store import RECORD_FILE, Record
from voirdire.record.versions import earlier_versions, load_version, since_registered, was_run
from voirdire.serial import canonical, to_json

_NOT_IN_A_REQUEST = (
    "price",
    "calls_per_minute",
    "api_key_env",
    "headers_env",
    "service_tier",
    "max_input_tokens",
    "pass_at",
)
_ONE_IN, _FEWEST_RECHECKS, _MOST_RECHECKS = 20, 3, 20


class Question(NamedTuple):
    juror: str
    prompt: str
    """Its hash."""


class Adoption(NamedTuple):
    """A plan that knows what it adopts, and each such answer with its reply."""

    plan: Plan
    answers: list[tuple[Adopted, bytes]]
    problems: Sequence[Problem] = ()


def adopt(plan: Plan, files: Files) -> Adoption:
    if not (file := plan.design.reuse):
        return Adoption(plan, [])
    with _opened(file, files.data(file)) as parent:
        if since_registered(parent)[-1].signature != plan.design.parent:
            raise BadInput("it is not the record of the experiment whose signature is under parent")
        designs = {
            each.version: json.loads(parent.record.blob(each.manifest))["design"] for each in parent.of_kind(Registered)
        }
        versions = [load_version(parent.record, each) for each in since_registered(parent)]
        registered, version = versions[0], versions[-1]
        were_run = [registered.plan, *(each.plan for each in versions[1:] if was_run(parent, each.event))]
        of_labels = label_problems(version, plan, has_answers=True, earlier=earlier_versions(parent))
        before = reused(registered.plan, parent)
        asked_then, asked_now = _questions(version.plan), _questions(plan)
        offers = _offers(parent, asked_then, designs, before.drifted if before else set())
        settings = _settings(to_json(plan.design))
        taken = [
            (call, offer.popleft())
            for call in distinct(plan.calls)
            if (question := asked_now.get(call.id)) and (offer := offers.get((question, settings[call.juror])))
        ]
        answers = [(_event(*each), parent.record.blob(each[1].reply) if each[1].reply else b"") for each in taken]
    inherits = any(attempt.origin for _, attempt in taken)
    inherited = before.changed if before and inherits else []
    reuse = Reuse(
        adopted={call.id: attempt.id for call, attempt in taken},
        rechecks=_rechecks(plan, [call for call, attempt in taken if attempt.state == ANSWERED]),
        changed=changed_names(plan.design, designs[registered.event.version], inherited) if taken else [],
        dropped_rows=dropped_rows(were_run, plan) if taken else 0,
    )
    adopting = {
        question: (calls, adopted)
        for question, calls in _by_question(plan, asked_now).items()
        if (adopted := [call for call in calls if call.id in reuse.adopted])
    }
    known: list[dict[Hashable, Known]] = []
    for each in versions:
        then = _by_question(each.plan, asked_then if each is version else _questions(each.plan))
        known.append({question: Known(then[question], *now) for question, now in adopting.items() if question in then})
    problems = list(changed_rows([each.plan for each in versions], plan, known))
    problems += of_labels + misfits(version, plan)
    problems += inherited_problems(registered.problems) if inherits else ()
    return Adoption(_with(plan, reuse), answers, problems)


def carry_over(plan: Plan, frozen: Plan) -> Plan:
    """`frozen` is the first version. Answers are adopted once, at the freeze.

    An amendment can neither add to them nor escape their recheck.
    """
    if plan.design.reuse != frozen.design.reuse:
        raise BadInput(
            f"{DESIGN_FILE}: reuse cannot change once a design is frozen. Undo that, or start a successor with "
            "`voirdire init --like`."
        )
    if not (reuse := frozen.reuse):
        return plan
    remaining = {call.id for call in plan.calls}
    adopted = {call: origin for call, origin in reuse.adopted.items() if call in remaining}
    rechecks = {call: again for call, again in reuse.rechecks.items() if call in remaining}
    return _with(plan, replace(reuse, adopted=adopted, rechecks=rechecks, carried=True))


@contextmanager
def _opened(file: str, data: bytes) -> Iterator[History]:
    with TemporaryDirectory() as scratch:
        (Path(scratch) / RECORD_FILE).write_bytes(data)
        try:
            with Record(Path(scratch)) as record:
                yield History(record)
        except VoirdireError as fault:
            why = "it is not a whole record" if isinstance(fault, Refused) else fault
            raise BadInput(
                f"{DESIGN_FILE}: reuse: {file} cannot be used, as {why}. Start again with `voirdire init --like`, or "
                "delete reuse and buy afresh."
            ) from None


def _stays_the_same(juror: Juror) -> bool:
    """A function or a model without a revision may be another under the same name, and a column is read afresh."""
    if isinstance(juror, LocalJuror):
        return juror.revision is not None
    return isinstance(juror, ChatJuror) or juror.provider in ("person", "simulated")


def _questions(plan: Plan) -> dict[str, Question]:
    """By the id of each call that can adopt or be adopted. An id changes with a row's place in a table without ids."""
    jurors = {name: juror for name, juror in plan.design.jurors.items() if _stays_the_same(juror)}
    questions = {}
    for call in distinct(plan.calls):
        if call.is_asked and not call.replicate and call.juror in jurors:
            prompt = call.prompt.filled(call.values())
            source = call.item.source if isinstance(jurors[call.juror], LocalJuror) else ""
            questions[call.id] = Question(call.juror, sha256(canonical([prompt.system, prompt.user, source])))
    return questions


def _by_question(plan: Plan, questions: Mapping[str, Question]) -> dict[Question, list[Call]]:
    calls: dict[Question, list[Call]] = {}
    for call in plan.calls:
        if call.id in questions:
            calls.setdefault(questions[call.id], []).append(call)
    return calls


def _settings(design: Json) -> dict[str, str]:
    """For each juror of a stored design, all that goes into a request beside the question."""
    task = without(design["task"], _NOT_IN_A_REQUEST)
    return {
        name: json.dumps([without(juror, _NOT_IN_A_REQUEST), task], sort_keys=True)
        for name, juror in design["jurors"].items()
    }


def _offers(
    parent: History, questions: Mapping[str, Question], designs: Mapping[int, Json], drifted: Collection[str]
) -> dict[tuple[Question, str], deque[Attempt]]:
    """The parent's answers, by their question and by its latest settings, with the address that each came from.

    An amendment that keeps a call's id, as one of `max_tokens` does, keeps its answer. So does a successor.
    """
    latest = designs[max(designs)]
    settings = {version: _settings(_at_the_addresses_of(design, latest)) for version, design in designs.items()}
    offers: defaultdict[tuple[Question, str], deque[Attempt]] = defaultdict(deque)
    for call, question in questions.items():
        if (attempt := parent.closing(call)) and question.juror not in drifted:
            offers[question, settings[attempt.version][question.juror]].append(attempt)
    return offers


def _at_the_addresses_of(earlier: Json, design: Json) -> Json:
    jurors = {name: dict(juror) for name, juror in design["jurors"].items()}
    for name, juror in jurors.items():
        if "base_url" in juror:
            juror["base_url"] = earlier["jurors"].get(name, {}).get("base_url")
    return design | {"jurors": jurors}


def _event(call: Call, origin: Attempt) -> Adopted:
    return Adopted(
        attempt=attempt_id(call.id, 1),
        call=call.id,
        juror=call.juror,
        stage=call.stage,
        origin=origin.id,
        state=origin.state,
        reply=origin.reply,
        reason=origin.reason,
        batch=origin.batch,
        provider=origin.provider,
        model=origin.model,
        strict=origin.strict or None,
    )


def _rechecks(plan: Plan, answered: list[Call]) -> dict[str, tuple[str, str]]:
    """The parent's signature is in the draw, so that each successor looks at other calls."""
    rechecks = {}
    for name in plan.design.chat_jurors:
        own = [call for call in answered if call.juror == name]
        own.sort(key=lambda call: sha256(f"{plan.design.parent} {call.id}".encode()))
        for call in own[: min(_MOST_RECHECKS, max(_FEWEST_RECHECKS, ceil(len(own) / _ONE_IN)))]:
            first, second = rechecks_of(call)
            rechecks[call.id] = first.id, second.id
    return rechecks


def _with(plan: Plan, reuse: Reuse) -> Plan:
    again = [each for call in distinct(plan.calls) if call.id in reuse.rechecks for each in rechecks_of(call)]
    probes = sum(call.stage == PROBE for call in plan.calls)
    return replace(plan, calls=[*plan.calls[:probes], *again, *plan.calls[probes:]], reuse=reuse, _levels={})
