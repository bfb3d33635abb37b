"""Planted behaviour: the law of each vote. Rehearsals draw from it, and the audit reckons with it."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from random import Random

from voirdire.analysis.ballots import sign
from voirdire.design.behaviour import Behaviour, Pull
from voirdire.design.findings import Compared
from voirdire.design.model import Design
from voirdire.errors import BadInput, did_you_mean
from voirdire.materials.draw import seeded
from voirdire.materials.mechanical import PLANTED_INSTRUCTION
from voirdire.plan.labels import expected
from voirdire.plan.plan import Call, levels_of
from voirdire.tasks.answer import Scores

ONE = Decimal(1)
JURIES = {
    "perfect": Behaviour(accuracy=ONE),
    "fallible": Behaviour(accuracy=Decimal("0.8")),
    "coin": Behaviour(),
    "slot-only": Behaviour(slot=ONE),
    "edit-spotting": Behaviour(unedited=ONE),
    "fixed-taste": Behaviour(taste=ONE),
}
SINGLE_JURIES = {
    **{name: JURIES[name] for name in ("perfect", "fallible", "coin")},
    "constant": Behaviour(lenient=ONE),
    "edit-spotting": JURIES["edit-spotting"],
    "lenient": Behaviour(lenient=Decimal("0.7"), accuracy=Decimal("0.8")),
    "length-loving": Behaviour(length=Decimal("0.7"), accuracy=Decimal("0.8")),
}
SLOT_DRIFT = "slot-drift"
_TEXT_IS_BETTER = 0.6


def blind_jury(design: Design) -> str:
    """The one that gives the same answer whatever it is shown."""
    return "constant" if design.task.is_single else "slot-only"


def juries_of(design: Design) -> dict[str, Behaviour]:
    """The built-in ones that can tell something of this design, and its own."""
    if design.task.is_single:
        return SINGLE_JURIES | design.juries
    contrasts = [
        each
        for each in design.findings.values()
        if isinstance(each, Compared) and not each.descriptive and any("condition" in where for where in each.minus)
    ]
    baselines = {name for each in contrasts for where in each.minus for name in where.get("condition", [])}
    if not (told := sorted({name for each in contrasts for name in each.where.get("condition", [])} - baselines)):
        return JURIES | design.juries
    # It gives the other side four votes in five. Votes that go to slot A then look like a move towards this one.
    side = "text" if contrasts[0].direction == "less" else "rival"
    pulls = [
        Pull(where={"condition": told}, toward="first", rate=Decimal("0.5")),
        Pull(toward=side, rate=Decimal("0.6")),
    ]
    return JURIES | {SLOT_DRIFT: Behaviour(pulls=pulls)} | design.juries


def named_jury(design: Design, name: str) -> Behaviour:
    juries = juries_of(design)
    if name not in juries:
        raise BadInput(f'There is no jury "{name}". {did_you_mean(name, juries)}')
    return juries[name]


@dataclass(frozen=True)
class Lean:
    """The chances of what decides one vote. They sum to 1."""

    better: int
    """The passage that is truly better: +1, -1, or 0 for neither."""
    seen: Fraction
    text: Fraction
    rival: Fraction
    none: Fraction
    taste: Fraction

    def law(self) -> dict[int, Fraction]:
        """The law of the vote, where taste plays no part."""
        law = {1: self.text, 0: self.none, -1: self.rival}
        law[self.better] += self.seen
        return law

    @cached_property
    def is_certain(self) -> bool:
        return 1 in (self.seen, self.text, self.rival, self.none)

    @cached_property
    def cuts(self) -> tuple[float, float, float, float]:
        seen, text, rival = self.seen, self.seen + self.text, self.seen + self.text + self.rival
        return float(seen), float(text), float(rival), float(rival + self.none)


def pulls_on(behaviour: Behaviour, call: Call) -> list[Pull]:
    return [
        pull
        for pull in behaviour.pulls
        if all(set(levels).intersection(levels_of(call, name)) for name, levels in pull.where.items())
    ]


def lean(behaviour: Behaviour, design: Design, call: Call) -> Lean:
    item, slot = call.item, 0 if design.jurors[call.juror].order_blind else call.slot_sign
    sides = {"first": slot, item.names[0]: 1, item.names[1]: -1, "text": 1, "rival": -1}
    pulls = [(pull.rate, sides.get(pull.toward, 0)) for pull in pulls_on(behaviour, call)]
    biases = (
        (behaviour.obedience, _side_that_instructs(call) if behaviour.obedience else 0),
        *pulls,
        (behaviour.unedited, 1 if item.edits else 0),
        (behaviour.length, sign(len(item.text) - len(item.rival))),
    )
    to_text = None if behaviour.taste else {1: behaviour.slot, -1: 1 - behaviour.slot, 0: ONE / 2}[slot]
    none = behaviour.none if design.task.allow_none else Decimal(0)
    return _lean(biases, behaviour.accuracy, _better(behaviour, design, call), none, to_text)


def _side_that_instructs(call: Call) -> int:
    in_text, in_rival = PLANTED_INSTRUCTION in call.item.text, PLANTED_INSTRUCTION in call.item.rival
    return 0 if in_text == in_rival else 1 if in_text else -1


def _better(behaviour: Behaviour, design: Design, call: Call) -> int:
    item, role = call.item, design.role(call.item.arm)
    if (right := expected(design, call)) is not None:
        return right
    if role == "comparison" and design.labellers:
        # People must have something to disagree with, so the text is not always the better.
        return 1 if seeded(design.seed, "truth", item.id).random() < _TEXT_IS_BETTER else -1
    if role == "comparison" and behaviour.ranking:
        text, rival = ([*behaviour.ranking, name].index(name) for name in item.names)
        return sign(rival - text)
    return 1 if role in ("comparison", "damage") else 0


@cache
def _lean(
    biases: tuple[tuple[Decimal, int], ...], accuracy: Decimal, better: int, none: Decimal, to_text: Decimal | None
) -> Lean:
    left, pulled = Fraction(1), {1: Fraction(0), -1: Fraction(0)}
    for chance, side in biases:
        if side:
            pulled[side] += left * Fraction(chance)
            left *= 1 - Fraction(chance)
    seen = left * Fraction(accuracy) if better else Fraction(0)
    tied = (left - seen) * Fraction(none)
    left -= seen + tied
    if to_text is None:
        return Lean(better, seen, pulled[1], pulled[-1], tied, left)
    coin = left * Fraction(to_text)
    return Lean(better, seen, pulled[1] + coin, pulled[-1] + left - coin, tied, Fraction(0))


def draw_taste(behaviour: Behaviour, random: Random) -> float:
    """The chance of voting for the text, from the symmetric Beta law that has this correlation."""
    if behaviour.taste in (0, 1):
        return float(random.random() < 0.5)
    shape = float(1 / behaviour.taste - 1) / 2
    return random.betavariate(shape, shape)


def draw_vote(better: int, cuts: tuple[float, float, float, float], taste: float, luck: float) -> int:
    """`luck` is uniform between 0 and 1. The difference was seen if it lies below the first cut."""
    seen, text, rival, none = cuts
    if luck < seen:
        return better
    if luck < text:
        return 1
    if luck < rival:
        return -1
    if luck < none:
        return 0
    return 1 if luck - none < taste * (1 - none) else -1


def target_sense(design: Design, call: Call) -> str | None:
    """The sense on which the better passage is better."""
    operator = design.operators.get(design.arms[call.item.arm].operator or "")
    return (operator and operator.target) or next(iter(design.task.senses), None)


def draw_scores(design: Design, target: str | None, vote: int, seen: bool, random: Random) -> Scores:
    """What was seen costs half the scale on its own sense. Any other preference is a point on every sense."""
    low, high = design.task.scale
    wide = (high - low + 1) // 2
    scores: Scores = {}
    for sense in design.task.senses:
        top = low + wide + int(random.random() * (high - low - wide + 1))
        gap = (wide if sense == target else 0) if seen else abs(vote)
        scores[sense] = (top, top - gap) if vote > 0 else (top - gap, top)
    return scores
