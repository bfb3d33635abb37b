"""Putting an audited design to critics, and recording what they find."""

import re
from dataclasses import replace

from voirdire.audit import critique
from voirdire.design.model import Design
from voirdire.design.problem import CRITIC
from voirdire.design.workspace import load_workspace
from voirdire.dispatch.consult import Consultation
from voirdire.errors import Refused
from voirdire.experiment.preparation import Prepared
from voirdire.record.events import Critiqued
from voirdire.record.history import History
from voirdire.serial import to_json
from voirdire.types import CritiqueDict


def ask_critics(prepared: Prepared, consultation: Consultation) -> CritiqueDict:
    history = consultation.history
    brief = critique.brief(prepared.plan, prepared.files, prepared.audited, load_workspace(prepared.files.folder).notes)
    answers = consultation.ask(
        "critique",
        critique.SYSTEM,
        critique.SCHEMA,
        {"design": brief},
        lambda _, text: critique.read_critique(text),
    )
    for query, answer in answers:
        if answer and all(each.call != query.id for each in history.of_kind(Critiqued)):
            taken = _last_criticism(prepared.plan.design, history)
            history.add(
                Critiqued(
                    critic=query.juror,
                    call=query.id,
                    assessment=answer.assessment,
                    findings=[replace(each, number=taken + each.number) for each in answer.findings],
                    answers_existed=history.has_answers,
                )
            )
    asked = {query.id for query, _ in answers}
    result = CritiqueDict(critiques=to_json([each for each in history.of_kind(Critiqued) if each.call in asked]))
    if silent := [f"{each.juror} ({history.tried(each.id)[-1].reason})" for each, answer in answers if not answer]:
        raise Refused(
            f"No critique could be read from {', '.join(silent)}. Raise its max_tokens, or try another.", result
        )
    return result


def _last_criticism(design: Design, history: History) -> int:
    """A disposition that came with a copied design must not answer a finding that is new."""
    answered = re.findall(rf"(?m)^{CRITIC}:(\d{{1,9}})$", "\n".join(design.dispositions))
    raised = (finding.number for each in history.of_kind(Critiqued) for finding in each.findings)
    return max([0, *map(int, answered), *raised])
