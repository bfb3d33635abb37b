"""Findings that are a series of sign-flip tests: the dose ladder and the ranking."""

from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.selection import Selection, voting
from voirdire.analysis.significance import SignFlip
from voirdire.analysis.statistic import Outcome, Statistic
from voirdire.design.base import Where
from voirdire.design.findings import DoseLadder, Ranking, SignTest, Tested
from voirdire.exact import Json, fractions
from voirdire.stats.signs import holm

_SHOWN = ("p", "positive", "negative", "ties", "effect", "effect_interval", "exact")


def _sign_flip(finding: Tested, selection: Selection, where: Where, direction: str = "greater") -> SignFlip:
    keys = finding.model_dump(include={"alpha", "sense", "toward"}) | {"test": "sign-flip", "direction": direction}
    return SignFlip(SignTest.model_validate(keys), selection.changed(where))


def _brief(test: SignFlip, ballots: Ballots, exclude: bool) -> Json:
    return {key: value for key, value in test.figures(ballots, exclude).items() if key in _SHOWN}


class Ladder(Statistic):
    """Testing from the highest dose down, and stopping at the first failure, needs no correction."""

    def __init__(self, finding: DoseLadder, selection: Selection) -> None:
        self.tests = {arm: _sign_flip(finding, selection, {"arm": [arm]}) for arm in finding.arm}
        self.positions = sorted(at for test in self.tests.values() for at in test.positions)

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        return next(iter(self.tests.values())).outcome(ballots, exclude)

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        lowest = None
        for arm, test in self.tests.items():
            if not test.outcome(ballots, exclude):
                break
            lowest = arm
        return {"lowest": lowest, "doses": {arm: _brief(test, ballots, exclude) for arm, test in self.tests.items()}}


class League(Statistic):
    def __init__(self, finding: Ranking, selection: Selection) -> None:
        self.alpha = Fraction(finding.alpha)
        read = voting(selection, finding.sense, finding.toward).positions()
        pairs = dict.fromkeys(selection.plan.calls[at].item.names for at in read)
        self.tests = {
            (text, rival): _sign_flip(finding, selection, {"text": [text], "rival": [rival]}, "either")
            for text, rival in pairs
        }
        self.candidates = list(dict.fromkeys(name for pair in pairs for name in pair))
        self.positions = sorted(at for test in self.tests.values() for at in test.positions)

    def _standings(self, ballots: Ballots, exclude: bool, bound: int) -> tuple[list[Fraction], set[tuple[str, str]]]:
        """The adjusted p-values and who beats whom, at the smallest (0) or the largest (1) p."""
        adjusted = holm([test.p_range(ballots, exclude)[bound] for test in self.tests.values()])
        return adjusted, {
            win
            for (pair, test), p in zip(self.tests.items(), adjusted, strict=True)
            for win, direction in ((pair, "greater"), (pair[::-1], "less"))
            if p <= self.alpha and 2 * test.p_range(ballots, exclude, direction)[bound] <= self.alpha
        }

    def _unseparated(self, wins: set[tuple[str, str]]) -> list[str]:
        """The unbeaten, and all whom none of them beats. A loss to a loser does not separate one from the leaders."""
        beaten = {loser for _, loser in wins}
        behind = {loser for winner, loser in wins if winner not in beaten}
        return [name for name in self.candidates if name not in behind]

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        _, wins = self._standings(ballots, exclude, 1)
        if len(self._unseparated(wins)) == 1:
            return True
        if None not in ballots.votes or exclude:
            return False
        _, possible = self._standings(ballots, exclude, 0)
        sweeps = (all((one, other) in possible for other in self.candidates if other != one) for one in self.candidates)
        return None if possible != wins and any(sweeps) else False

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        adjusted, wins = self._standings(ballots, exclude, 1)
        unseparated = self._unseparated(wins)
        pairs = [
            {"text": text, "rival": rival, **_brief(test, ballots, exclude), **fractions(p_adjusted=p)}
            for ((text, rival), test), p in zip(self.tests.items(), adjusted, strict=True)
        ]
        return {"winner": unseparated[0] if len(unseparated) == 1 else None, "unseparated": unseparated, "pairs": pairs}
