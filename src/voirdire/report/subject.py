"""A finding, or a part of one, as a report speaks of it: its sides, what it counts, and the way to those votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from voirdire.analysis.ballots import sign
from voirdire.analysis.conclusions import Conclusions
from voirdire.analysis.counts import CountRuleStatistic
from voirdire.analysis.margins import MarginTestStatistic
from voirdire.analysis.rates import RateStatistic
from voirdire.analysis.series import DoseLadderStatistic, RankingStatistic
from voirdire.analysis.significance import SignTestStatistic, without_voids
from voirdire.analysis.statistic import Statistic
from voirdire.design.findings import Finding, SignTest
from voirdire.plan.plan import Call, levels_of
from voirdire.report.blocks import Counted, Link
from voirdire.report.sides import BY_ANSWER, BY_SLOT, Sides, sides_of


@dataclass(frozen=True)
class Subject:
    conclusions: Conclusions
    name: str
    part: dict[str, str] = field(default_factory=dict)

    def within(self, **levels: str) -> "Subject":
        return replace(self, part=self.part | levels)

    def group(self, factors: str, levels: str) -> "Subject":
        """Both are joined by +, which a level such as C++ may hold too."""
        names = factors.split("+")
        if len(names) > 1 and levels.count("+") >= len(names):
            calls = Subject(self.conclusions, self.name).calls
            found = (each for call in calls for each in product(*(levels_of(call, name) for name in names)))
            parts: Sequence[str] = next(each for each in found if "+".join(each) == levels)
        else:
            parts = levels.split("+", len(names) - 1)
        return replace(self, part=dict(zip(names, parts, strict=True)))

    @property
    def spec(self) -> Finding:
        return self.conclusions.design.findings[self.name]

    @property
    def for_its_group(self) -> str:
        """The opening of a sentence about a ranking of some rows only."""
        group = ", ".join(level for levels in self.spec.where.values() for level in levels)
        return f"For {group}: " if group and self.spec.test == "ranking" else ""

    @property
    def version(self) -> str:
        return "+" if self.conclusions.unregistered else ""

    @property
    def toward(self) -> str:
        return str(getattr(self.spec, "toward", "text"))

    @property
    def is_contrast(self) -> bool:
        return bool(self.spec.changes())

    @cached_property
    def statistic(self) -> Statistic:
        """One dose, or one pair of a ranking, is a test of its own."""
        findings, where = self.conclusions.findings, {factor: [level] for factor, level in self.part.items()}
        if not where:
            return findings.statistics[self.name]
        if isinstance(findings.statistics[self.name], DoseLadderStatistic | RankingStatistic):
            keys = self.spec.model_dump(include={"sense", "toward"})
            return SignTestStatistic(SignTest(test="sign-flip", **keys), findings.selection(self.name).changed(where))
        return findings.bind(self.name, where)

    @cached_property
    def calls(self) -> list[Call]:
        return [self.conclusions.plan.calls[at] for at in self.statistic.positions]

    @cached_property
    def sides(self) -> Sides:
        if self.toward != "text":
            return BY_SLOT if self.toward == "first" else BY_ANSWER
        if self.conclusions.design.task.is_single and not any(call.item.has_a_rival for call in self.calls):
            return Sides("a higher mark", "a lower one")
        return sides_of((call.item for call in self.calls), self.conclusions.design)

    def noun(self, counted: int) -> str:
        """What a test counts, if it has so many of them."""
        by_cluster = (
            self.spec.test not in ("count", "not-worse", "equivalence") and getattr(self.spec, "cluster", "") != "cell"
        )
        if counted == len({call.item.row for call in self.calls}):
            return "rows"
        if by_cluster:
            return "rows" if all(call.item.row == call.item.cluster for call in self.calls) else "groups of rows"
        return "votes" if getattr(self.spec, "level", "") == "vote" and not self.is_contrast else "comparisons"

    def link(self, text: str = "") -> Link:
        return Link(text or self.name, self.version + self.name, self.part)

    def count(self, number: int, side: int, text: str = "") -> str | Link:
        """A number that opens what it counts. For a rate, the side is +1."""
        if not number or self.spec.stops_early:
            return text or f"{number:,}"
        key = "/".join(
            [self.version + self.name, *(f"{factor}={level}" for factor, level in self.part.items()), str(side)]
        )
        what = {1: f"for {self.sides.up}", -1: f"for {self.sides.down}", 0: "undecided"}[side]
        title = ", ".join(
            [self.spec.about or self.name, *self.part.values(), *([] if self.spec.test == "rate" else [what])]
        )
        return Link(text or f"{number:,}", counted=Counted(key, title, self.version, lambda: self._counted(side)))

    def _counted(self, side: int) -> Sequence[Sequence[int]]:
        ballots, statistic = self.conclusions.ballots, self.statistic
        if isinstance(statistic, RateStatistic):
            return statistic.hits(ballots)
        if isinstance(statistic, MarginTestStatistic):
            groups = [[at] for at, lead in statistic.leads(ballots).items() if sign(lead) == side]
            return list(map(statistic.measure.positions, groups))
        assert isinstance(statistic, SignTestStatistic | CountRuleStatistic)
        observed = statistic.measure.observe(ballots)
        clusters = statistic.clusters if isinstance(statistic, SignTestStatistic) else [[at] for at in observed.known()]
        groups = [
            each for each in without_voids(clusters, observed) if sign(sum(observed.low[at] for at in each)) == side
        ]
        return list(map(statistic.measure.positions, groups))
