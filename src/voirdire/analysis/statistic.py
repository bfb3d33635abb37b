"""What every kind of finding can do."""

from abc import ABC, abstractmethod
from fractions import Fraction

from voirdire.analysis.ballots import Ballots
from voirdire.exact import Json, fractions

Outcome = bool | None
"""Holds, fails or undetermined."""
PRange = tuple[Fraction, Fraction]
"""The smallest and the largest p that the void votes allow."""

WORDS = {True: "holds", False: "fails", None: "undetermined"}


class Statistic(ABC):
    """A finding, bound to a plan. With `exclude`, void votes are left out instead of being filled in every way."""

    positions: list[int]
    """The calls that it reads."""

    @abstractmethod
    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome: ...

    @abstractmethod
    def figures(self, ballots: Ballots, exclude: bool) -> Json: ...

    def mostly_void(self, ballots: Ballots) -> bool:
        """Leaving out so many votes could leave nothing, and no control may pass for that."""
        return None in ballots.votes and 2 * sum(ballots.votes[at] is None for at in self.positions) >= len(
            self.positions
        )

    def context(self, ballots: Ballots) -> Json:
        """Figures that stand beside the whole finding, and not beside each of its groups."""
        return {}


class Test(Statistic):
    alpha: Fraction

    @abstractmethod
    def p_range(self, ballots: Ballots, exclude: bool) -> PRange: ...

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        return significant(self.p_range(ballots, exclude), self.alpha)

    def figures(self, ballots: Ballots, exclude: bool) -> Json:
        smallest, largest = self.p_range(ballots, exclude)
        return fractions(p=largest, p_smallest=smallest) | {"p_decimal": float(largest)}


def significant(p: PRange, alpha: Fraction) -> Outcome:
    return True if p[1] <= alpha else False if p[0] > alpha else None
