"""A design's findings, bound to its plan. The audit and the analysis both decide them here."""

from collections import defaultdict
from collections.abc import Collection
from fractions import Fraction
from functools import cached_property

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.corrected import CorrectedStatistic
from voirdire.analysis.counts import CountRuleStatistic
from voirdire.analysis.margins import MarginTestStatistic
from voirdire.analysis.outcome import Outcome
from voirdire.analysis.people import AgreementStatistic
from voirdire.analysis.rates import DecidedStatistic, RateStatistic
from voirdire.analysis.scores import DropStatistic, MeanScoreStatistic, ScaleUseStatistic
from voirdire.analysis.selection import Selection
from voirdire.analysis.sequential import LeaderFirstRanking, SequentialSignTest, StoppedPlan
from voirdire.analysis.series import DoseLadderStatistic, RankingStatistic
from voirdire.analysis.significance import PermutationTestStatistic, SignTestStatistic
from voirdire.analysis.statistic import PRange, Statistic, Test, significant
from voirdire.design import findings as kinds
from voirdire.design.base import Where
from voirdire.design.jurors import ColumnJuror
from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput
from voirdire.plan.labels import has_cells
from voirdire.plan.plan import Plan
from voirdire.stats.signs import holm

_STATISTICS: dict[type, type] = {
    kinds.CountRule: CountRuleStatistic,
    kinds.SignTest: SignTestStatistic,
    kinds.PermutationTest: PermutationTestStatistic,
    kinds.MarginTest: MarginTestStatistic,
    kinds.DoseLadder: DoseLadderStatistic,
    kinds.Ranking: RankingStatistic,
    kinds.Rate: RateStatistic,
    kinds.Decided: DecidedStatistic,
    kinds.Drop: DropStatistic,
    kinds.ScaleUse: ScaleUseStatistic,
    kinds.PeopleAgree: AgreementStatistic,
    kinds.CorrectedRate: CorrectedStatistic,
}
_SEQUENTIAL: dict[type, type] = {kinds.SignTest: SequentialSignTest, kinds.Ranking: LeaderFirstRanking}
_RATES_OF_BEHAVIOUR = ("void", "first", "consistent", "repeated")


class Findings:
    """Each finding's statistic, and the families that join them."""

    def __init__(self, plan: Plan, without: Where | None = None, addenda: bool = False) -> None:
        """`addenda` admits the findings that read an addendum, which no registered analysis does."""
        self.plan, self.design, self.without = plan, plan.design, without or {}
        names = [name for name, finding in self.design.findings.items() if addenda or not finding.addendum]
        self.statistics = {name: self.bind(name) for name in names}
        self.families: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            if isinstance(finding := self.design.findings[name], kinds.Compared) and finding.family:
                self.families[finding.family].append(name)

    def selection(self, name: str) -> Selection:
        finding = self.design.findings[name]
        where = ({"arm": finding.arm} if finding.arm else {}) | finding.where
        return Selection(self.plan, where, self.without, finding.addendum)

    def bind(self, name: str, narrowed: Where | None = None) -> Statistic:
        finding = self.design.findings[name]
        if isinstance(self.plan, StoppedPlan) and finding.stops_early:
            return self.plan.stopped[name]
        kind = (_SEQUENTIAL if finding.stops_early else _STATISTICS)[type(finding)]
        if isinstance(finding, kinds.Rate) and finding.of == "score":
            kind = MeanScoreStatistic
        try:
            statistic: Statistic = kind(finding, self.selection(name).changed(narrowed or {}))
        except BadInput as fault:
            raise type(fault)(f"{DESIGN_FILE}: findings.{name}: {fault}.") from None
        return statistic

    def touched(self, name: str, factor: str) -> list[str]:
        """The levels of a factor that a finding reads."""
        read = set(self.statistics[name].positions)
        return [level for level, positions in self.plan.levels(factor).items() if not positions.isdisjoint(read)]

    def rows_without_a_cell(self, name: str) -> dict[str, int]:
        """For each column juror that has no judgment of some rows that a finding would read, how many."""
        arms, where, counts = self.touched(name, "arm"), self.design.findings[name].where, {}
        items = [
            item
            for item in self.plan.items
            if item.arm in arms
            and not item.edits
            and all(item.fields[key] in where[key] for key in where.keys() & item.fields.keys())
        ]
        for juror, spec in self.design.jurors.items():
            if isinstance(spec, ColumnJuror) and juror in where.get("juror", [juror]):
                own = (item for item in items if juror in (self.design.arms[item.arm].jurors or [juror]))
                counts[juror] = len({item.row for item in own if not has_cells(spec, item)})
        return {juror: rows for juror, rows in counts.items() if rows}

    def inadmissible(self, name: str) -> list[str]:
        """The arms on which a finding reads an answer that may not be an outcome."""
        finding, arms = self.design.findings[name], self.design.arms
        if isinstance(finding, kinds.ScaleUse):
            return []
        if isinstance(finding, kinds.Rate) and finding.of in _RATES_OF_BEHAVIOUR:
            return []
        limited = {arm: allowed for arm in arms if (allowed := arms[arm].admissible) is not None}
        read = getattr(finding, "sense", None) or "preference"
        return [arm for arm in self.touched(name, "arm") if read not in limited.get(arm, [read])] if limited else []

    @cached_property
    def undecidable(self) -> dict[str, str]:
        """The findings that decide nothing whatever the votes, each with the reason."""
        reasons = {}
        for name, statistic in self.statistics.items():
            finding = self.design.findings[name]
            if not statistic.positions:
                reasons[name] = "no votes"
            elif finding.descriptive or self.follows_a_stop(name):
                reasons[name] = "descriptive"
            elif getattr(finding, "sense", None) and self.inadmissible(name):
                reasons[name] = "comparator"
        return reasons

    def follows_a_stop(self, name: str) -> bool:
        """Whether it is a fixed test of calls that are bought until another likes them, which would spoil its size."""
        finding, read = self.design.findings[name], set(self.statistics[name].positions)
        if finding.stops_early or not (finding.needs_evidence or isinstance(finding, kinds.CountRule)):
            return False
        stopping = (each for other, each in self.statistics.items() if self.design.findings[other].stops_early)
        return any(not read.isdisjoint(each.positions) for each in stopping)

    def incomplete(self, ballots: Ballots) -> set[str]:
        """The findings that wait for a stage. A part-run stage yields none."""
        if not (owed := ballots.owed_stages):
            return set()
        return {name for name in self.statistics if not owed.isdisjoint(self.stages(name))}

    def stages(self, name: str) -> list[str]:
        return [*self.touched(name, "stage"), *self.design.findings[name].needs]

    def adjusted(self, ballots: Ballots, waiting: Collection[str] = (), bound: bool = False) -> dict[str, PRange]:
        """Holm's adjusted p-values. A member that waits could yet have any p."""
        adjusted: dict[str, PRange] = {}
        for members in self.families.values():
            ranges = [self._p_range(name, ballots, waiting, bound) for name in members]
            smallest, largest = holm([p.smallest for p in ranges]), holm([p.largest for p in ranges])
            adjusted |= dict(zip(members, map(PRange, smallest, largest), strict=True))
        return adjusted

    def _p_range(self, name: str, ballots: Ballots, waiting: Collection[str], bound: bool) -> PRange:
        test = self.statistics[name]
        if name in waiting or not isinstance(test, Test):
            return PRange(Fraction(0), Fraction(1))
        return test.p_range(ballots, self.excludes(name, bound))

    def _differs_from_its_stop(self, name: str, ballots: Ballots, bound: bool) -> bool:
        """On other votes it might have asked for calls that were never made."""
        if not self.design.findings[name].stops_early:
            return False
        refilled = (
            bound
            and isinstance(self.plan, StoppedPlan)
            and any(ballots.votes[at] is None for at in self.statistics[name].positions)
        )
        return bool(self.without) or refilled

    def excludes(self, name: str, bound: bool = False) -> bool:
        return self.design.findings[name].missing == "exclude" and not bound

    def decide(self, ballots: Ballots, bound: bool = False) -> dict[str, Outcome]:
        """The outcome of each finding, before any gate acts. `bound` overrides `missing = "exclude"`."""
        waiting = self.incomplete(ballots)
        adjusted = self.adjusted(ballots, waiting, bound)
        outcomes: dict[str, Outcome] = {}
        for name, statistic in self.statistics.items():
            exclude = self.excludes(name, bound)
            is_open = (exclude and statistic.mostly_void(ballots)) or self._differs_from_its_stop(name, ballots, bound)
            if name in waiting or name in self.undecidable or is_open:
                outcomes[name] = None
            elif name in adjusted and isinstance(statistic, Test):
                outcomes[name] = significant(adjusted[name], statistic.alpha)
            else:
                outcomes[name] = statistic.outcome(ballots, exclude)
        return outcomes
