"""Findings that are a series of sign-flip tests: the dose ladder and the ranking."""

from fractions import Fraction
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.figures import DoseLadderFigures, RankedPair, RankingFigures
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.selection import Selection, voting
from voirdire.analysis.significance import SignTestStatistic
from voirdire.analysis.statistic import Statistic
from voirdire.design.base import Where
from voirdire.design.findings import DoseLadder, Ranking, SignTest, Tested
from voirdire.stats.signs import holm


def _sign_flip(finding: Tested, selection: Selection, where: Where, direction: str = "greater") -> SignTestStatistic:
    keys = finding.model_dump(include={"alpha", "sense", "toward"}) | {"test": "sign-flip", "direction": direction}
    return SignTestStatistic(SignTest.model_validate(keys), selection.changed(where))


class DoseLadderStatistic(Statistic):
    """Testing from the highest dose down, and stopping at the first failure, needs no correction."""

    def __init__(self, finding: DoseLadder, selection: Selection) -> None:
        self.alpha = Fraction(finding.alpha)
        self.tests = {arm: _sign_flip(finding, selection, {"arm": [arm]}) for arm in finding.arm}
        self.positions = sorted(at for test in self.tests.values() for at in test.positions)

    def smallest_p(self, ballots: Ballots) -> Fraction:
        return next(iter(self.tests.values())).smallest_p(ballots)

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        return next(iter(self.tests.values())).outcome(ballots, exclude)

    def figures(self, ballots: Ballots, exclude: bool) -> DoseLadderFigures:
        lowest = None
        for arm, test in self.tests.items():
            if not test.outcome(ballots, exclude):
                break
            lowest = arm
        return DoseLadderFigures(
            lowest, {arm: test.figures(ballots, exclude).brief() for arm, test in self.tests.items()}
        )


class Standings(NamedTuple):
    """Holm's p for each pair of candidates, and each (winner, loser) that follows."""

    p_adjusted: list[Fraction]
    wins: set[tuple[str, str]]


class RankingStatistic(Statistic):
    """Tests every pair of candidates that met, and looks for one that beats all."""

    def __init__(self, finding: Ranking, selection: Selection) -> None:
        self.alpha, self.winner = Fraction(finding.alpha), finding.winner
        read = voting(selection, finding.sense, finding.toward).positions()
        pairs = dict.fromkeys(item.names for at in read if (item := selection.plan.calls[at].item).has_a_rival)
        self.tests = {
            (text, rival): _sign_flip(finding, selection, {"text": [text], "rival": [rival]}, "either")
            for text, rival in pairs
        }
        self.candidates = list(dict.fromkeys(name for pair in pairs for name in pair))
        self.positions = sorted(at for test in self.tests.values() for at in test.positions)

    def smallest_p(self, ballots: Ballots) -> Fraction:
        """Of the pair that can show most, before any correction."""
        return min((test.smallest_p(ballots) for test in self.tests.values()), default=Fraction(1))

    def _standings(self, ballots: Ballots, exclude: bool, at_best: bool = False) -> Standings:
        """At the largest p that the void votes allow or, `at_best`, at the smallest."""

        def p_of(test: SignTestStatistic, direction: str) -> Fraction:
            p = test.p_range(ballots, exclude, direction)
            return p.smallest if at_best else p.largest

        adjusted, wins = holm([p_of(test, "either") for test in self.tests.values()]), set()
        for ((text, rival), test), p in zip(self.tests.items(), adjusted, strict=True):
            if p <= self.alpha and 2 * p_of(test, "greater") <= self.alpha:
                wins.add((text, rival))
            if p <= self.alpha and 2 * p_of(test, "less") <= self.alpha:
                wins.add((rival, text))
        return Standings(adjusted, wins)

    def _unseparated(self, wins: set[tuple[str, str]]) -> list[str]:
        """The unbeaten, and all whom none of them beats. A loss to a loser does not separate one from the leaders."""
        beaten = {loser for _, loser in wins}
        behind = {loser for winner, loser in wins if winner not in beaten}
        return [name for name in self.candidates if name not in behind]

    def _beats(self, ballots: Ballots, exclude: bool, one: str, other: str, at_best: bool = False) -> bool:
        """At a one-sided alpha / K. A false winner must pass this against one fixed rival, so no more is needed."""
        level = self.alpha / len(self.candidates)
        for pair, direction in (((one, other), "greater"), ((other, one), "less")):
            if pair in self.tests:
                p = self.tests[pair].p_range(ballots, exclude, direction)
                if (p.smallest if at_best else p.largest) <= level:
                    return True
        return False

    def _sweepers(self, ballots: Ballots, exclude: bool, at_best: bool = False) -> list[str]:
        """Those who beat each other candidate."""
        return [
            one
            for one in self.candidates
            if all(self._beats(ballots, exclude, one, other, at_best) for other in self.candidates if other != one)
        ]

    def _leaders(self, ballots: Ballots, exclude: bool, wins: set[tuple[str, str]]) -> list[str]:
        leaders = self._unseparated(wins)
        if self.winner == "holm":
            return leaders
        if sweepers := self._sweepers(ballots, exclude):
            return sweepers
        if len(leaders) > 1:
            return leaders
        return [
            name for name in self.candidates if name in leaders or not self._beats(ballots, exclude, leaders[0], name)
        ]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        if self.winner == "each":
            if sweepers := self._sweepers(ballots, exclude):
                return len(sweepers) == 1
            may_yet = None in ballots.votes and self._sweepers(ballots, exclude, at_best=True)
            return None if may_yet else False
        wins = self._standings(ballots, exclude).wins
        if len(self._unseparated(wins)) == 1:
            return True
        if None not in ballots.votes or exclude:
            return False
        possible = self._standings(ballots, exclude, at_best=True).wins
        sweeps = (all((one, other) in possible for other in self.candidates if other != one) for one in self.candidates)
        return None if possible != wins and any(sweeps) else False

    def figures(self, ballots: Ballots, exclude: bool) -> RankingFigures:
        standings = self._standings(ballots, exclude)
        unseparated = self._leaders(ballots, exclude, standings.wins)
        pairs = [
            RankedPair(text=text, rival=rival, test=test.figures(ballots, exclude).brief(), p_adjusted=p)
            for ((text, rival), test), p in zip(self.tests.items(), standings.p_adjusted, strict=True)
        ]
        return RankingFigures(unseparated[0] if len(unseparated) == 1 else None, unseparated, pairs)
