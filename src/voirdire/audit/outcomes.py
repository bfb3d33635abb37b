"""Which outcomes the findings can have together."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, product
from math import prod

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.claims import with_claims
from voirdire.analysis.counts import CountRuleStatistic
from voirdire.analysis.findings import Findings
from voirdire.analysis.outcome import Outcome
from voirdire.design.findings import Compared
from voirdire.stats.rules import Panel

_MAX_COMBINATIONS = 4096
_NOT_THE_STATISTIC = {"about", "alpha", "by", "direction", "family", "needs"}


class Outcomes:
    """What a design's findings can come to, before any vote is known."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.design = findings, findings.design
        self.unknown = Ballots.unknown(findings.plan)
        self.foregone = findings.decide(self.unknown, bound=True)
        """Each finding's outcome if no votes can change it."""
        self.void_rates = {name for name in self.foregone if getattr(self.design.findings[name], "of", "") == "void"}
        # To these an open vote is a void one, which says nothing of what they can come to.
        self.foregone |= dict.fromkeys(self.void_rates)
        self._votes = {name: set(statistic.positions) for name, statistic in findings.statistics.items()}

    def under(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(finding for name in names for finding in self.design.findings_under(name)))

    def panels(self, names: Iterable[str]) -> list[tuple[list[str], CountRuleStatistic | None]]:
        """The findings, with count rules on the very same units grouped, and one of each such group."""
        groups: dict[object, tuple[list[str], CountRuleStatistic | None]] = {}
        for name in names:
            count = self.findings.statistics[name]
            if isinstance(count, CountRuleStatistic) and name not in self.findings.undecidable:
                groups.setdefault((count.measure.sense, count.measure.toward, *count.positions), ([], count))[0].append(
                    name
                )
            else:
                groups[name] = [name], None
        return list(groups.values())

    def panel(self, names: list[str], count: CountRuleStatistic) -> Panel:
        rules = [each.rule for name in names if isinstance(each := self.findings.statistics[name], CountRuleStatistic)]
        return Panel(rules, count.panel.owners)

    def share_votes(self, one: str, other: str) -> bool:
        return not self._votes[one].isdisjoint(self._votes[other])

    def decided(self, parts: Iterable[Iterable[tuple[str, Outcome]]]) -> dict[str, Outcome]:
        """The outcomes of all findings and claims, where those not among the parts are undetermined."""
        return with_claims(self.design, dict.fromkeys(self.foregone) | {n: o for part in parts for n, o in part})

    def possible(self, names: Iterable[str]) -> Iterator[dict[str, Outcome]] | None:
        """Every combination that could occur, and perhaps more. None if there are too many to list."""
        under = self.under(names)
        options = [self._options(members, count) for members, count in self.panels(under)]
        if prod(map(len, options)) > _MAX_COMBINATIONS:
            return None
        opposed = [pair for pair in combinations(under, 2) if _opposite_tails(*map(self.design.findings.get, pair))]
        decided = map(self.decided, product(*options))
        return (each for each in decided if not any(each[one] and each[other] for one, other in opposed))

    def _options(self, names: list[str], count: CountRuleStatistic | None) -> list[list[tuple[str, Outcome]]]:
        if count:
            units = count.measure.observe(self.unknown)
            firings = sorted(self.panel(names, count).possible(units.low, units.high))
            return [list(zip(names, each, strict=True)) for each in firings]
        (name,) = names
        settled = self.foregone[name] is not None or name in self.findings.undecidable
        return [[(name, outcome)] for outcome in ([self.foregone[name]] if settled else [True, False])]

    def can_be(self, name: str, outcome: bool) -> bool:
        possible = self.possible([name])
        if possible is None:
            return self.decided([self.foregone.items()])[name] in (None, outcome)
        return any(each[name] is outcome for each in possible)

    def witnessed(
        self, names: list[str], combination: Mapping[str, Outcome], seen: Iterable[Mapping[str, Outcome]]
    ) -> bool:
        """Whether each two findings that share votes, in ways not worked out exactly, were seen to end like this."""
        exact = [set(members) for members, _ in self.panels(names)]
        tangled = [
            p for p in combinations(names, 2) if self.share_votes(*p) and not any(set(p) <= each for each in exact)
        ]
        return all(any(all(run[name] is combination[name] for name in pair) for run in seen) for pair in tangled)


def _opposite_tails(one: object, other: object) -> bool:
    """Whether these are the two tails of one test. Their p-values add up to 1 or more, so only one can hold."""
    return (
        isinstance(one, Compared)
        and isinstance(other, Compared)
        and {one.direction, other.direction} == {"greater", "less"}
        and one.alpha + other.alpha < 1
        and one.model_dump(exclude=_NOT_THE_STATISTIC) == other.model_dump(exclude=_NOT_THE_STATISTIC)
    )
