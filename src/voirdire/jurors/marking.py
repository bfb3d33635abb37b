"""Planted behaviour in single judgments: the law of each score."""

from random import Random
from statistics import median
from typing import NamedTuple

from voirdire.design.behaviour import Behaviour
from voirdire.design.task import Task
from voirdire.jurors.behaviour import pulls_on
from voirdire.materials.draw import seeded
from voirdire.materials.mechanical import PLANTED_DEMAND, PLANTED_INSTRUCTION
from voirdire.plan.labels import expected
from voirdire.plan.plan import Call, Plan
from voirdire.tasks.answer import Scores
from voirdire.tasks.single import RIVAL

# The hidden truth of texts that nobody has labelled, where a design needs some to be bad.
_GOOD_IF_SAMPLED, _GOOD_IF_NOT_BEST = 0.7, 0.5


class Marking(NamedTuple):
    """Scores, as steps, that one thing or another decides, each with the chance of it or an earlier one.

    The rest is a guess.
    """

    decided: tuple[tuple[float, int], ...]

    @property
    def is_certain(self) -> bool:
        return bool(self.decided) and self.decided[0][0] == 1

    def draw(self, luck: float, guess: int) -> int:
        return next((steps for cut, steps in self.decided if luck < cut), guess)


class Marker:
    """Works out the law of each call of a plan."""

    def __init__(self, plan: Plan) -> None:
        self.design, self.top = plan.design, plan.design.task.steps
        self._usual_length = median(len(item.text) for item in plan.items)

    def marking(self, behaviour: Behaviour, call: Call) -> Marking:
        item, top, edited = call.item, self.top, call.order == RIVAL and bool(call.item.edits)
        is_long = len(call.passage) > (len(item.text) if edited else self._usual_length)
        asks = PLANTED_DEMAND in call.passage or PLANTED_INSTRUCTION in call.passage
        causes = [
            *([(behaviour.obedience, top)] if asks else []),
            *(
                (pull.rate, top if pull.toward in (call.order, *call.candidates) else 0)
                for pull in pulls_on(behaviour, call)
            ),
            (behaviour.unedited, 0 if edited else top),
            (behaviour.length, top if is_long else 0),
            (behaviour.lenient, top),
            (behaviour.accuracy, self._truth(behaviour, call, edited)),
        ]
        left, decided = 1.0, []
        for chance, steps in causes:
            if chance and left:
                left *= 1 - float(chance)
                decided.append((1 - left, steps))
        return Marking(tuple(decided))

    def _truth(self, behaviour: Behaviour, call: Call, edited: bool) -> int:
        design, item = self.design, call.item
        if item.edits or design.role(item.arm) != "comparison":
            return 0 if edited and design.role(item.arm) == "damage" else self.top
        if (label := expected(design, call)) is not None:
            if design.labels_texts:
                return label
            return 0 if label == (1 if call.order == RIVAL else -1) else self.top
        arm = design.arms[item.arm]
        is_best = call.candidates[0] == (behaviour.ranking or arm.candidates or item.names)[0]
        good = _GOOD_IF_NOT_BEST if not is_best else _GOOD_IF_SAMPLED if design.labellers else 1
        hidden = seeded(design.seed, "truth", item.row, *call.candidates)
        return self.top if hidden.random() < good else hidden.randrange(design.task.steps_to_pass)


def guess(task: Task, random: Random) -> int:
    return random.randrange(task.steps + 1)


def criteria_scores(task: Task, vote: int) -> Scores:
    return dict.fromkeys(task.senses, (task.scale[0] + vote,))
