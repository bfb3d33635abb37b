"""Findings that stop when the answer is known: a sign-flip test in waves, and a ranking that asks its leader first."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots, Column, sign
from voirdire.analysis.figures import LeaderFigures, PairAsked, SequentialFigures
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection
from voirdire.analysis.series import RankingStatistic
from voirdire.analysis.significance import SignTestStatistic, cluster_scale
from voirdire.analysis.statistic import Statistic
from voirdire.design.findings import Ranking, SignTest
from voirdire.errors import BadInput
from voirdire.materials.draw import luck
from voirdire.plan.plan import Plan, factor
from voirdire.stats.bounded import GroupedShare, share_interval
from voirdire.stats.intervals import Interval
from voirdire.stats.sequential import SequentialTest, looks_at
from voirdire.stats.signs import coarse_unit, in_units

GREATER, LESS = "greater", "less"
_MOST_WORK = 200_000_000


class TooLargeForLooks(BadInput):
    """The exact bounds would take too long to find."""


class Waves:
    """A sign-flip test's clusters in their frozen order, cut at its looks."""

    def __init__(self, test: SignTestStatistic, looks: int) -> None:
        self.measure, finding, design = test.measure, test.finding, test.measure.plan.design
        level, anchors = factor(finding.cluster), self.measure.anchors
        self.clusters = sorted(
            test.clusters, key=lambda members: luck(design.seed, f"looks {level(anchors[members[0]])}")
        )
        self.looks = looks_at(len(self.clusters), looks)
        self.waves = [self.clusters[start:end] for start, end in pairwise((0, *self.looks))]
        self.calls = [self.measure.positions([at for members in wave for at in members]) for wave in self.waves]
        self.reach, self.signs, self.scale = test.reach, finding.test == "sign", cluster_scale(self.clusters)
        self.bounds_voids = self.signs or (self.reach == 1 and len(self.clusters) == len(anchors))
        """With larger totals a lower one could raise the chance of holding, so the lows are not known to be safe."""
        self.has_large_totals = test.has_large_totals
        if len(self.clusters) ** 2 * test.largest_total > _MOST_WORK:
            raise TooLargeForLooks(
                "it has too many clusters, or too unequal ones, for looks. Delete looks, or take a sample"
            )

    def totals(self, values: Sequence[int], wave: int) -> list[int]:
        totals = [
            sum(values[at] for at in members) * (self.scale or len(members)) // len(members)
            for members in self.waves[wave]
        ]
        return list(map(sign, totals)) if self.signs else totals


class _Play:
    """One test's waves, read in turn."""

    def __init__(
        self, waves: Waves, ballots: Ballots, levels: dict[str, Fraction], exclude: bool, at_best: bool
    ) -> None:
        self.waves, self.owed, self.observed = waves, ballots.owed, waves.measure.observe(ballots)
        self.tests = {direction: SequentialTest(waves.looks, alpha) for direction, alpha in levels.items()}
        self.asked = self.read = 0
        low, high = self.observed.low, self.observed.high
        self._leaves_voids_open = not (exclude or waves.bounds_voids or at_best)
        if at_best:
            low, high = high, low
        elif self.observed.void and (exclude or not waves.bounds_voids):
            low = high = [0 if void else value for value, void in zip(low, self.observed.void, strict=True)]
        self._values = {GREATER: low, LESS: [-value for value in high]}
        self._unit = 1
        if ballots.simulated and waves.has_large_totals:
            self._unit = coarse_unit([total for wave in range(len(waves.looks)) for total in waves.totals(low, wave)])

    def ask(self) -> bool:
        """For the next wave. False if it is not yet complete."""
        self.asked = self.read + 1
        return self.owed.isdisjoint(self.waves.calls[self.read])

    def look(self) -> None:
        for direction, test in self.tests.items():
            test.look(in_units(self.waves.totals(self._values[direction], self.read), self._unit))
        self.read += 1

    @property
    def clusters(self) -> list[list[int]]:
        return [members for wave in self.waves.waves[: self.read] for members in wave]

    @property
    def is_open(self) -> bool:
        return self._leaves_voids_open and any(self.observed.is_void(at) for members in self.clusters for at in members)

    @property
    def due(self) -> set[int]:
        return {at for wave in self.waves.calls[: self.asked] for at in wave}

    def lead(self) -> int:
        known = [0 if self.observed.is_void(at) else value for at, value in enumerate(self.observed.low)]
        return sign(sum(sum(self.waves.totals(known, wave)) for wave in range(self.read)))

    def effect(self) -> tuple[list[int], Fraction | None, Interval]:
        """Each cluster's sign, the mean known observation, and an interval for it that holds at any stop."""
        observed: Column = self.observed
        known = [[observed.low[at] for at in members if not observed.is_void(at)] for members in self.clusters]
        reach, count = self.waves.reach, sum(map(len, known))
        largest = 2 * reach * max(map(len, self.waves.clusters))
        share = GroupedShare.of(((sum(each) + reach * len(each), 2 * reach * len(each)) for each in known), largest)
        interval = [round(reach * (2 * end - 1), 4) for end in share_interval(share)]
        return (
            [sign(sum(each)) for each in known if each],
            Fraction(sum(map(sum, known)), count) if count else None,
            interval,
        )


class Stop(NamedTuple):
    """Where a sequential finding has got to. Its outcome is None while it waits, or if void votes leave it open."""

    outcome: Outcome
    due: set[int]
    plays: dict[tuple[str, str], _Play]
    winner: str | None = None


class SequentialStatistic(Statistic):
    """Its `positions` are all the calls that it could ask for."""

    alpha: Fraction
    plan: Plan
    bounds_voids: bool

    @abstractmethod
    def _play(self, ballots: Ballots, exclude: bool, at_best: bool) -> Stop: ...

    @abstractmethod
    def figures_at(self, stop: Stop) -> SequentialFigures | LeaderFigures: ...

    def play(self, ballots: Ballots, exclude: bool) -> Stop:
        """It fails only if it would have, by then, with its void votes at their best."""
        stop = self._play(ballots, exclude, at_best=False)
        if stop.outcome is not False or exclude or all(ballots.votes[at] is not None for at in stop.due):
            return stop
        so_far = copy(ballots)
        so_far.owed = set(self.positions) - stop.due
        return stop if self._play(so_far, exclude, at_best=True).outcome is False else stop._replace(outcome=None)

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if all(ballots.votes[at] is None or not self.plan.calls[at].is_asked for at in self.positions):
            return None if self._play(ballots, exclude, at_best=True).outcome else False
        stop = self.play(ballots, exclude)
        ballots.unasked |= set(self.positions) - stop.due
        return stop.outcome

    def figures(self, ballots: Ballots, exclude: bool) -> SequentialFigures | LeaderFigures:
        return self.figures_at(self.play(ballots, exclude))

    def _saved(self, stop: Stop) -> int:
        left_out, calls = set(self.positions) - stop.due, self.plan.calls
        kept = {call.id for at, call in enumerate(calls) if at not in left_out}
        return len({calls[at].id for at in left_out if calls[at].is_asked} - kept)


def _stop(outcome: Outcome, plays: dict[tuple[str, str], _Play], winner: str | None = None) -> Stop:
    due = set().union(*(play.due for play in plays.values()))
    return Stop(None, due, plays) if any(play.is_open for play in plays.values()) else Stop(outcome, due, plays, winner)


class SequentialSignTest(SequentialStatistic):
    def __init__(self, finding: SignTest, selection: Selection) -> None:
        self.fixed, self.alpha, self.plan = (
            SignTestStatistic(finding, selection),
            Fraction(finding.alpha),
            selection.plan,
        )
        self.waves, self.positions = Waves(self.fixed, finding.looks), self.fixed.positions
        self.bounds_voids = self.waves.bounds_voids
        directions = (GREATER, LESS) if finding.direction == "either" else (finding.direction,)
        self._levels: dict[str, Fraction] = dict.fromkeys(directions, self.alpha / len(directions))

    def _play(self, ballots: Ballots, exclude: bool, at_best: bool) -> Stop:
        play = _Play(self.waves, ballots, self._levels, exclude, at_best)
        plays = {("", ""): play}
        while self.positions and play.ask():
            play.look()
            outcomes = [test.outcome for test in play.tests.values()]
            if True in outcomes or None not in outcomes:
                return _stop(True in outcomes, plays)
        return _stop(None, plays)

    def figures_at(self, stop: Stop) -> SequentialFigures:
        (play,) = stop.plays.values()
        tests, (signs, effect, interval) = list(play.tests.values()), play.effect()
        return SequentialFigures(
            look=play.read,
            looks=len(self.waves.looks),
            clusters=len(play.clusters),
            planned_clusters=len(self.waves.clusters),
            alpha_spent=next((test for test in tests if test.outcome), tests[0]).spent,
            saved_calls=self._saved(stop),
            positive=signs.count(1),
            negative=signs.count(-1),
            ties=signs.count(0),
            effect=effect,
            effect_interval=interval,
            lead=play.lead(),
        )


class LeaderFirstRanking(SequentialStatistic):
    """A false winner must pass a true null against one fixed rival, so alpha / K serves under any schedule."""

    def __init__(self, finding: Ranking, selection: Selection) -> None:
        fixed = RankingStatistic(finding, selection)
        self.alpha, self.plan, self.candidates = fixed.alpha, selection.plan, fixed.candidates
        self.waves: dict[tuple[str, str], Waves] = {}
        for (text, rival), test in fixed.tests.items():
            if (rival, text) not in self.waves:
                self.waves[text, rival] = Waves(test, finding.looks)
        self.bounds_voids = all(waves.bounds_voids for waves in self.waves.values())
        self.positions = sorted(at for waves in self.waves.values() for wave in waves.calls for at in wave)

    def _play(self, ballots: Ballots, exclude: bool, at_best: bool) -> Stop:
        levels = dict.fromkeys((GREATER, LESS), self.alpha / max(1, len(self.candidates)))
        plays = {pair: _Play(waves, ballots, levels, exclude, at_best) for pair, waves in self.waves.items()}
        contests: dict[str, list[_Contest]] = {name: [] for name in self.candidates}
        for (text, rival), play in plays.items():
            contests[text].append(_Contest(play, play.tests[GREATER], play.tests[LESS]))
            contests[rival].append(_Contest(play, play.tests[LESS], play.tests[GREATER]))
        while running := [
            name for name, own in contests.items() if len(own) == len(contests) - 1 and not _is_out(own, at_best)
        ]:
            undecided = {name: [each for each in contests[name] if each.own.outcome is None] for name in running}
            if winner := next((name for name in running if not undecided[name]), None):
                return _stop(True, plays, winner)
            leader = max(running, key=lambda name: min(each.own.lead_per_cluster for each in undecided[name]))
            fewest = min(each.play.read for each in undecided[leader])
            wanted = [each.play for each in undecided[leader] if each.play.read == fewest]
            complete = [play.ask() for play in wanted]
            if not all(complete):
                return _stop(None, plays)
            for play in wanted:
                play.look()
        return _stop(False, plays)

    def figures_at(self, stop: Stop) -> LeaderFigures:
        pairs = []
        for (text, rival), play in stop.plays.items():
            if play.read:
                _, effect, interval = play.effect()
                better = text if play.tests[GREATER].outcome else rival if play.tests[LESS].outcome else None
                pairs.append(PairAsked(text, rival, len(play.clusters), effect, interval, better))
        beaten = {pair.rival if pair.better == pair.text else pair.text for pair in pairs if pair.better}
        return LeaderFigures(
            stop.winner, [name for name in self.candidates if name not in beaten], pairs, self._saved(stop)
        )


class _Contest(NamedTuple):
    """A pair, as one of its two candidates sees it."""

    play: _Play
    own: SequentialTest
    against: SequentialTest


def _is_out(contests: Iterable[_Contest], at_best: bool) -> bool:
    """At best, each direction has the open votes for itself, so one that is against it says nothing."""
    return any(each.own.outcome is False or (each.against.outcome and not at_best) for each in contests)


class StoppedStatistic(Statistic):
    """A sequential finding that has been played on the record's votes."""

    def __init__(self, positions: list[int], outcome: Outcome, figures: SequentialFigures | LeaderFigures) -> None:
        self.positions, self._outcome, self._figures = positions, outcome, figures

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        return self._outcome

    def figures(self, ballots: Ballots, exclude: bool) -> SequentialFigures | LeaderFigures:
        return self._figures


@dataclass(eq=False)
class StoppedPlan(Plan):
    """A plan without the calls that its sequential findings have not asked for."""

    stopped: dict[str, StoppedStatistic] = field(default_factory=dict)
