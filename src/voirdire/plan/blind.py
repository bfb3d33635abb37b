"""Checks that every prompt shows what it should, and nothing that would unblind a juror."""

import re
from collections.abc import Iterable
from functools import cache

import regex

from voirdire.design.jurors import ColumnJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.design.task import PLACEHOLDER
from voirdire.errors import BadInput, Refused, did_you_mean
from voirdire.materials.item import ItemKey
from voirdire.materials.landmarks import any_typography
from voirdire.materials.sheet import column_name
from voirdire.plan.plan import Call, Plan
from voirdire.tasks.pair import RIVAL_FIRST
from voirdire.tasks.template import Prompt


def check_prompts(plan: Plan) -> None:
    _check_own_prompts(plan)
    shown: dict[tuple[ItemKey, str, Prompt], Call] = {}
    for call in plan.calls:
        juror = plan.design.jurors[call.juror]
        if (call.order != RIVAL_FIRST or juror.sees_one_order) and not isinstance(juror, ColumnJuror):
            shown.setdefault((call.item.key, call.order, call.prompt), call)
    names = [form for text in plan.design.texts.values() for name in text.names for form in (name, name.upper())]
    letter = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
    spellings = "|".join(map(any_typography, names))
    declared = regex.compile(rf"(?<!{letter})(?:{spellings})(?!{letter})") if names else None
    for call in shown.values():
        known = call.values()
        place = f'{DESIGN_FILE}: the prompt of "{call.juror}" for arm "{call.item.arm}", item "{call.item.id}"'
        if unknown := next((name for name in call.prompt.placeholders if name not in known), None):
            raise BadInput(f"{place} has {{{{ {unknown} }}}}, which is nothing. {did_you_mean(unknown, known)}")
        if single := next((name for name in _in_single_braces(call.prompt) if name in known), None):
            raise BadInput(f"{place} has {{{single}}}, which would be sent as it is. Did you mean {{{{ {single} }}}}?")
        if plan.design.jurors[call.juror].provider == "local" and not call.item.source.strip():
            raise BadInput(f"{place}: a local juror scores against the source, and this item has none.")
        if declared:
            prompt = call.prompt.filled(known)
            text = f"{prompt.system}\n{prompt.user}"
            if match := declared.search(text):
                around = " ".join(text[max(0, match.start() - 30) : match.end() + 30].split())
                raise Refused(f'{place} names "{match[0]}": ...{around}... Remove it with a strip pattern in its text.')


@cache
def _in_single_braces(prompt: Prompt) -> list[str]:
    return re.findall(r"(?<!\{)\{ *(\w+) *\}(?!\})", prompt.system + prompt.user)


def _check_own_prompts(plan: Plan) -> None:
    design = plan.design
    _refuse_logic([design.task.question, *(each.preamble for each in design.conditions.values())], "a template")
    for name, juror in design.jurors.items():
        if (own := juror.prompt) and not isinstance(juror, ColumnJuror):
            place = f"jurors.{name}.prompt"
            _refuse_logic([own.system, own.user], place)
            conditioned = any(condition.preamble for condition in design.conditions.values())
            for needed in [*plan.task.shown, *(["preamble"] if conditioned else [])]:
                if needed not in PLACEHOLDER.findall(own.system + own.user):
                    raise BadInput(f"{DESIGN_FILE}: {place} must show {{{{ {needed} }}}}.")


def _refuse_logic(templates: Iterable[str], place: str) -> None:
    for template in templates:
        if match := re.search(r"\{%.*?%\}|\{\{ *\w+ *\|.*?\}\}", template):
            raise BadInput(f"{DESIGN_FILE}: {place} has {match[0]}. Templates know {{{{ name }}}} and nothing more.")
        if match := re.search(r"\{\{ *(\w+(?: +\w+)+) *\}\}", template):
            meant = column_name(match[1])
            raise BadInput(f"{DESIGN_FILE}: {place} has {match[0]}, and no name has a space. Write {{{{ {meant} }}}}.")
