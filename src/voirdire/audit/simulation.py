"""Drawing whole sets of votes from a behaviour, quickly and without replies."""

from collections.abc import Iterator
from random import Random

from voirdire.analysis.ballots import NO_SCORES, Ballots
from voirdire.analysis.selection import grouped
from voirdire.design.behaviour import Behaviour
from voirdire.design.model import Design
from voirdire.jurors.behaviour import JURIES, Lean, draw_scores, draw_taste, draw_vote, lean, target_sense
from voirdire.jurors.marking import Marker, Marking, criteria_scores
from voirdire.plan.plan import Call, Plan, distinct, factor


class Simulation:
    """One behaviour on one plan."""

    def __init__(self, plan: Plan, behaviour: Behaviour) -> None:
        self.plan, self.behaviour = plan, behaviour
        design, calls = plan.design, plan.calls
        self.leans: list[Lean] = [lean(_behaviour_at(call, behaviour, design), design, call) for call in calls]
        self._cuts, self._better = [each.cuts for each in self.leans], [each.better for each in self.leans]
        self._fixed = {at: call.item.fixed_vote for at, call in enumerate(calls) if not call.is_asked}
        self.certain = set(self._fixed)
        """The calls whose vote is the same in every draw."""
        if not behaviour.failure:
            self.certain |= {at for at, each in enumerate(self.leans) if each.is_certain}
        readers = [factor(name) for name in behaviour.taste_by]
        self._tastes = grouped(tuple([read(call) for read in readers]) for call in calls) if behaviour.taste else []
        blind = {name for name, juror in design.jurors.items() if juror.order_blind}
        self._blind_units = [unit for unit in plan.units if unit.juror in blind]
        scoring = {name for name, juror in design.jurors.items() if juror.gives_scores and design.task.senses}
        self._scored = [
            (at, target_sense(design, c)) for at, c in enumerate(calls) if c.juror in scoring and c.is_asked
        ]

    def draws(self, runs: int, random: Random) -> Iterator[Ballots]:
        for _ in range(runs):
            yield self._draw(random)

    def _draw(self, random: Random) -> Ballots:
        design, uniform = self.plan.design, random.random
        tastes = [0.5] * len(self.leans)
        for members in self._tastes:
            taste = draw_taste(self.behaviour, random)
            for at in members:
                tastes[at] = taste
        luck = [uniform() for _ in tastes]
        votes: list[int | None] = list(map(draw_vote, self._better, self._cuts, tastes, luck))
        for unit in self._blind_units:
            for at in unit.calls[1:]:
                votes[at] = votes[unit.calls[0]]
        if self.behaviour.failure:
            void = float(self.behaviour.failure) ** (design.dispatch.retries + 1)
            votes = [None if uniform() < void else vote for vote in votes]
        for at, vote in self._fixed.items():
            votes[at] = vote
        scores = [NO_SCORES] * len(votes)
        for at, target in self._scored:
            if (vote := votes[at]) is not None:
                scores[at] = draw_scores(design, target, vote, luck[at] < self._cuts[at][0], random)
        return _simulated(Ballots(self.plan, votes, scores))


class SingleSimulation:
    """One behaviour on a plan of single judgments."""

    def __init__(self, plan: Plan, behaviour: Behaviour) -> None:
        self.plan, self.behaviour, self._calls = plan, behaviour, distinct(plan.calls)
        marker, place = Marker(plan), {call.id: number for number, call in enumerate(self._calls)}
        self._markings = [
            marker.marking(_behaviour_at(call, behaviour, plan.design), call) if call.is_asked else Marking(((1, 0),))
            for call in self._calls
        ]
        self._places = [place[call.id] for call in plan.calls]
        self.certain = {
            at for at, place in enumerate(self._places) if self._markings[place].is_certain and not behaviour.failure
        }
        self._tastes = [tuple(factor(name)(call) for name in behaviour.taste_by) for call in self._calls]
        self._metrics = [at for at, call in enumerate(plan.calls) if plan.design.jurors[call.juror].is_metric]

    def draws(self, runs: int, random: Random) -> Iterator[Ballots]:
        for _ in range(runs):
            yield self._draw(random)

    def _draw(self, random: Random) -> Ballots:
        design, task, uniform, taste = (
            self.plan.design,
            self.plan.design.task,
            random.random,
            float(self.behaviour.taste),
        )
        guesses = random.choices(range(task.steps + 1), k=len(self._calls))
        if taste:
            shared = dict(zip(self._tastes, guesses, strict=True))
            guesses = [
                shared[key] if uniform() < taste else own for key, own in zip(self._tastes, guesses, strict=True)
            ]
        drawn: list[int | None] = [each.draw(uniform(), own) for each, own in zip(self._markings, guesses, strict=True)]
        if void := float(self.behaviour.failure) ** (design.dispatch.retries + 1):
            drawn = [None if uniform() < void else vote for vote in drawn]
        votes = [drawn[place] for place in self._places]
        scores = [criteria_scores(task, vote) if task.senses and vote is not None else NO_SCORES for vote in votes]
        ballots = Ballots.of(self.plan, votes, scores)
        ballots.metrics = {at: votes[at] or 0 for at in self._metrics}
        return _simulated(ballots)


def _behaviour_at(call: Call, behaviour: Behaviour, design: Design) -> Behaviour:
    """People's labels are the truth, whatever the jury."""
    return JURIES["perfect"] if call.juror in design.labellers else behaviour


def _simulated(ballots: Ballots) -> Ballots:
    ballots.simulated = True
    return ballots
