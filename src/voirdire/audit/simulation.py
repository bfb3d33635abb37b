"""Drawing whole sets of votes from a behaviour, quickly and without replies."""

from collections.abc import Iterator
from random import Random

from voirdire.analysis.ballots import NO_SCORES, Ballots
from voirdire.analysis.selection import grouped
from voirdire.design.jurors import Behaviour
from voirdire.jurors.behaviour import Lean, draw_scores, draw_taste, draw_vote, lean, target_sense
from voirdire.plan.plan import Plan, factor


class Simulation:
    def __init__(self, plan: Plan, behaviour: Behaviour) -> None:
        self.plan, self.behaviour = plan, behaviour
        design, calls = plan.design, plan.calls
        self.leans: list[Lean] = [lean(behaviour, design, call) for call in calls]
        distinct = {id(each): each for each in self.leans}
        cuts = {key: each.cuts() for key, each in distinct.items()}
        self._cuts, self._better = [cuts[id(each)] for each in self.leans], [each.better for each in self.leans]
        certain = {key for key, each in distinct.items() if 1 in (each.seen, each.text, each.rival, each.none)}
        self._verdicts = [(at, call.item.verdict) for at, call in enumerate(calls) if call.item.verdict is not None]
        fixed = {at for at, _ in self._verdicts}
        self.certain = fixed | {
            at for at, each in enumerate(self.leans) if id(each) in certain and not behaviour.failure
        }
        """The calls whose vote is the same in every draw."""
        readers = [factor(name) for name in behaviour.taste_by]
        self._tastes = grouped(tuple([read(call) for read in readers]) for call in calls) if behaviour.taste else []
        blind = {name for name, juror in design.jurors.items() if juror.order_blind}
        self._echoes = [
            (at, other) for at, other in enumerate(plan.other_order) if 0 <= other < at and calls[at].juror in blind
        ]
        scoring = {name for name, juror in design.jurors.items() if juror.gives_scores and design.task.senses}
        self._scored = [
            (at, target_sense(design, c)) for at, c in enumerate(calls) if c.juror in scoring and at not in fixed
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
        for at, other in self._echoes:
            votes[at] = votes[other]
        if self.behaviour.failure:
            void = float(self.behaviour.failure) ** (design.dispatch.retries + 1)
            votes = [None if uniform() < void else vote for vote in votes]
        for at, verdict in self._verdicts:
            votes[at] = verdict
        scores = [NO_SCORES] * len(votes)
        for at, target in self._scored:
            if (vote := votes[at]) is not None:
                scores[at] = draw_scores(design, target, vote, luck[at] < self._cuts[at][0], random)
        return Ballots(self.plan, votes, scores)
