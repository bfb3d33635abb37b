"""What was adopted from a parent, and whether each juror still answers as it did then."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from math import comb

from voirdire.design.model import RECHECK
from voirdire.plan.plan import Plan
from voirdire.record.answers import recorded_answer
from voirdire.record.events import FAILED
from voirdire.record.history import History

_ALPHA = Fraction(1, 20)


@dataclass(frozen=True)
class JurorReuse:
    """Of the calls that were asked twice more: all three votes agree, only the old one differs, or a new one does."""

    answers: int
    rechecked: int
    same: int
    moved: int
    noisy: int
    p: Fraction
    drifted: bool
    models: list[str]


@dataclass(frozen=True)
class Reused:
    answers: int
    void: int
    changed: list[str]
    dropped_rows: int
    jurors: dict[str, JurorReuse]

    @property
    def drifted(self) -> set[str]:
        return {name for name, juror in self.jurors.items() if juror.drifted}


def reused(plan: Plan, history: History) -> Reused | None:
    """`plan` is the registered one."""
    if not plan.reuse:
        return None
    adopted = [each for each in history.attempts.values() if each.origin]
    again = {call.id: call for call in plan.stages.get(RECHECK, [])}
    triples: dict[str, list[list[int]]] = {each.juror: [] for each in adopted}
    for original, (first, second) in plan.reuse.rechecks.items():
        calls = again[first]._replace(id=original), again[first], again[second]
        if len(votes := [each.vote for call in calls if (each := recorded_answer(plan, call, history))]) == 3:
            triples[again[first].juror].append(votes)
    jurors = {}
    for name, votes_of_juror in triples.items():
        own = [each for each in adopted if each.juror == name]
        jurors[name] = _compared(len(own), votes_of_juror, sorted({each.model for each in own if each.model}))
    return Reused(
        len(adopted), sum(each.state == FAILED for each in adopted), plan.reuse.changed, plan.reuse.dropped_rows, jurors
    )


def _compared(answers: int, triples: list[list[int]], models: list[str]) -> JurorReuse:
    """However noisy a juror is, if it has not changed then the odd vote of three is the old one once in three."""
    kinds = Counter(([first, second].count(old), first == second) for old, first, second in triples)
    same, moved, noisy = kinds[2, True], kinds[0, True], kinds[1, False]
    odd = moved + noisy
    p = Fraction(sum(comb(odd, hits) * 2 ** (odd - hits) for hits in range(moved, odd + 1)), 3**odd)
    return JurorReuse(answers, len(triples), same, moved, noisy, p, p <= _ALPHA, models)
