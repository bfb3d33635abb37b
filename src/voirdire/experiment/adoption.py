"""Taking over a parent's answers to the calls that are the same."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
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
from voirdire.errors import BadInput, VoirdireError
from voirdire.exact import Json, sha256
from voirdire.experiment.protocol import changed_names, changed_rows, without
from voirdire.plan.expand import rechecks_of
from voirdire.plan.plan import Call, Plan, Reuse, distinct
from voirdire.record.events import ANSWERED, Adopted, Registered
from voirdire.record.history import Attempt, History, attempt_id
from voirdire.record.registration import latest, since_registered, superseded
from voirdire.record.store import RECORD_FILE, Record
from voirdire.serial import to_json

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
        version, design = latest(parent), to_json(plan.design)
        registered = superseded(parent) or version
        before = reused(registered.plan, parent)
        offers: defaultdict[str, deque[Attempt]] = defaultdict(deque)
        origins, as_registered = dict[str, Call](), defaultdict[str, deque[Call]](deque)
        # By request, since an amendment may have changed the ids.
        for call in _adoptable(registered.plan):
            if call.juror in version.plan.design.jurors:
                as_registered[_request(call, designs[version.event.version])].append(call)
        for call in _adoptable(version.plan):
            same = as_registered[_request(call, designs[version.event.version])]
            registered_call = same.popleft() if same else call
            if (attempt := parent.closing(call.id)) and not (before and call.juror in before.drifted):
                offers[_request(call, designs[attempt.version])].append(attempt)
                origins[attempt.id] = registered_call
        taken = [(call, offer.popleft()) for call in _adoptable(plan) if (offer := offers[_request(call, design)])]
        answers = [(_event(*each), parent.record.blob(each[1].reply) if each[1].reply else b"") for each in taken]
    inherited = before.changed if before and any(attempt.origin for _, attempt in taken) else []
    reuse = Reuse(
        adopted={call.id: attempt.id for call, attempt in taken},
        rechecks=_rechecks(plan, [call for call, attempt in taken if attempt.state == ANSWERED]),
        changed=changed_names(plan.design, designs[registered.event.version], inherited) if taken else [],
        dropped_rows=((_rows(version.plan) | _rows(registered.plan)) - _rows(plan)).total() if taken else 0,
    )
    same_calls = [(origins[attempt.id], call) for call, attempt in taken]
    return Adoption(_with(plan, reuse), answers, list(changed_rows(registered.plan, version.plan, plan, same_calls)))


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
            why = "it is not a whole record" if scratch in str(fault) and "Upgrade" not in str(fault) else fault
            raise BadInput(
                f"{DESIGN_FILE}: reuse: {file} cannot be used, as {why}. Start again with `voirdire init --like`, or "
                "delete reuse and buy afresh."
            ) from None


def _stays_the_same(juror: Juror) -> bool:
    """A function or a model without a revision may be another under the same name, and a column is read afresh."""
    if isinstance(juror, LocalJuror):
        return juror.revision is not None
    return isinstance(juror, ChatJuror) or juror.provider in ("person", "simulated")


def _adoptable(plan: Plan) -> Iterator[Call]:
    jurors = {name for name, juror in plan.design.jurors.items() if _stays_the_same(juror)}
    return (call for call in distinct(plan.calls) if call.is_asked and not call.replicate and call.juror in jurors)


def _request(call: Call, design: Json) -> str:
    """Not the call's id, which changes with a row's place in a table that has no ids."""
    juror, prompt = design["jurors"][call.juror], call.prompt.filled(call.values())
    settings = without(juror, _NOT_IN_A_REQUEST), without(design["task"], _NOT_IN_A_REQUEST)
    source = call.item.source if juror["provider"] == "local" else ""
    return sha256(json.dumps([call.juror, settings, prompt.system, prompt.user, source], sort_keys=True).encode())


def _rows(plan: Plan) -> Counter[str]:
    """Each by its source, which stays when its texts or its place change."""
    return Counter({item.row: item.source or item.row for item in plan.items}.values())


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
    for name in (name for name, juror in plan.design.jurors.items() if isinstance(juror, ChatJuror)):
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
