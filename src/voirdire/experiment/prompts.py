"""Finding one call of a design, to show its prompt."""

from pathlib import Path

from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.errors import BadInput, did_you_mean
from voirdire.plan.expand import build_plan
from voirdire.plan.plan import FACTORS
from voirdire.types import PromptDict


def prompt_of(folder: Path, wanted: str) -> PromptDict:
    files = Files(folder)
    calls = build_plan(load_design(files), files).calls
    if "=" in wanted:
        for name, _, level in (part.strip().partition("=") for part in wanted.split(",")):
            if name not in FACTORS:
                raise BadInput(f'--prompt: there is no factor "{name}". {did_you_mean(name, FACTORS)}')
            levels = dict.fromkeys(map(FACTORS[name], calls))
            if not (calls := [call for call in calls if FACTORS[name](call) == level]):
                raise BadInput(f'--prompt: no such call has the {name} "{level}". {did_you_mean(level, levels)}')
    else:
        calls = [call for number, call in enumerate(calls, 1) if wanted in (call.id, str(number))]
    if not calls:
        raise BadInput(
            f'--prompt: there is no call "{wanted}". Give a number, an id, or factors such as arm=main,item=7.'
        )
    call = calls[0]
    prompt = call.prompt.filled(call.values())
    return PromptDict(
        call=call.id,
        arm=call.item.arm,
        item=call.item.id,
        condition=call.condition,
        juror=call.juror,
        order=call.order,
        system=prompt.system,
        user=prompt.user,
    )
