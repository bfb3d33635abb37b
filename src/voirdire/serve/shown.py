"""What a person is shown of a call, on the page or in a spreadsheet."""

from dataclasses import dataclass
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from voirdire.plan.plan import Call, Plan
from voirdire.tasks.template import fill, paragraphs_of

_TITLES = {"a": "Passage A", "b": "Passage B", "text": "Passage"}
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\p{M}*|(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])\w)+|\X"
)


class Stretch(NamedTuple):
    text: str
    differs: bool = False


class Passage(NamedTuple):
    name: str
    title: str
    stretches: list[Stretch]


@dataclass(frozen=True)
class Shown:
    question: str
    instructions: str
    source: str
    passages: list[Passage]
    senses: dict[str, str]


def shown_to_person(plan: Plan, call: Call) -> Shown:
    task, person, values = plan.design.task, plan.design.persons[call.juror], call.values()
    preamble, names = plan.design.conditions[call.condition].preamble, plan.task.shown
    if own := person.prompt:
        # The passages keep their own place on the page, and its buttons stand for the format of a reply.
        prompt = fill(
            paragraphs_of(own.system, own.user), {"question": task.question, "preamble": preamble, "format": ""}
        )
        instructions, source = fill(prompt, values | {name: f"[{_TITLES[name]}]" for name in names}), ""
    else:
        instructions = fill(paragraphs_of(task.instructions, preamble), values)
        source = values["source"] if task.show_source and values["source"].strip() else ""
    texts = [values[name] for name in names]
    stretches = _differences(*texts) if person.mark_differences else [[Stretch(text)] for text in texts]
    return Shown(
        question=fill(task.question, values),
        instructions=instructions.strip(),
        source=source,
        passages=[Passage(name, _TITLES[name], each) for name, each in zip(names, stretches, strict=True)],
        senses={sense: fill(wording, values) for sense, wording in task.senses.items()},
    )


def _differences(a: str, b: str) -> list[list[Stretch]]:
    """It knows the slots alone, so the marks cannot tell which passage is the original."""
    of_a, of_b = _WORD.findall(a), _WORD.findall(b)
    steps = Indel.opcodes(of_a, of_b)
    return [
        _joined([Stretch("".join(of_a[step.src_start : step.src_end]), step.tag != "equal") for step in steps]),
        _joined([Stretch("".join(of_b[step.dest_start : step.dest_end]), step.tag != "equal") for step in steps]),
    ]


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Without empty ones, and with one mark over words that differ and the spaces between them."""
    joined: list[Stretch] = []
    for each in (each for each in stretches if each.text):
        if each.differs and len(joined) > 1 and joined[-1].text.isspace() and joined[-2].differs:
            joined[-2:] = [Stretch(joined[-2].text + joined[-1].text + each.text, True)]
        else:
            joined.append(each)
    return joined
