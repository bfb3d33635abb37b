"""What every kind of finding can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.figures import Context, Figures
from voirdire.analysis.outcome import Outcome
from voirdire.stats.bounded import GroupedShare, share_interval
from voirdire.stats.intervals import Interval, clopper_pearson, student


class PRange(NamedTuple):
    """The p-values that the void votes allow."""

    smallest: Fraction
    largest: Fraction


class Statistic(ABC):
    """A finding, bound to a plan. With `exclude`, void votes are left out instead of being filled in every way."""

    positions: list[int]
    """The calls that it reads."""

    @abstractmethod
    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome: ...

    @abstractmethod
    def figures(self, ballots: Ballots, exclude: bool) -> Figures: ...

    def mostly_void(self, ballots: Ballots) -> bool:
        """Leaving out so many votes could leave nothing, and no control may pass for that."""
        if None not in ballots.votes:
            return False
        votes = {ballots.plan.calls[at].id: ballots.votes[at] for at in self.positions}
        return 2 * sum(vote is None for vote in votes.values()) >= len(votes)

    def context(self, ballots: Ballots) -> Context | None:
        """Figures that stand beside the whole finding, and not beside each of its groups."""
        return None


class Test(Statistic):
    """A statistic that is decided by a p-value."""

    alpha: Fraction

    @abstractmethod
    def p_range(self, ballots: Ballots, exclude: bool) -> PRange: ...

    def smallest_p(self, ballots: Ballots) -> Fraction:
        return self.p_range(ballots, exclude=False).smallest

    def outcome(self, ballots: Ballots, exclude: bool) -> Outcome:
        return significant(self.p_range(ballots, exclude), self.alpha)


def significant(p: PRange, alpha: Fraction) -> Outcome:
    if p.largest <= alpha:
        return True
    return False if p.smallest > alpha else None


def interval_of_share(share: GroupedShare, ballots: Ballots) -> Interval:
    return clopper_pearson(share.hits, share.trials) if ballots.keeps_old_intervals else share_interval(share)


def interval_of_mean(values: Sequence[float], limit: float, ballots: Ballots) -> Interval | None:
    return student(values, inf if ballots.keeps_old_intervals else limit)
