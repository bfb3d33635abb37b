"""A design's findings and claims, bound to its plan. The audit and the analysis both decide them here."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction
from functools import cached_property

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.bands import ContentDecided, ScaleUsage, ScoreMargin, Share
from voirdire.analysis.counts import Count
from voirdire.analysis.selection import Selection
from voirdire.analysis.series import Ladder, League
from voirdire.analysis.significance import Margin, Permutation, SignFlip
from voirdire.analysis.statistic import Outcome, PRange, Statistic, Test, significant
from voirdire.design import findings as kinds
from voirdire.design.base import Where
from voirdire.design.findings import Finding, Logic
from voirdire.design.load import DESIGN_FILE
from voirdire.design.model import Design
from voirdire.errors import BadInput, did_you_mean
from voirdire.plan.plan import FACTORS, Plan
from voirdire.stats.signs import holm

_STATISTICS: dict[type, type] = {
    kinds.CountRule: Count,
    kinds.SignTest: SignFlip,
    kinds.PermutationTest: Permutation,
    kinds.MarginTest: Margin,
    kinds.DoseLadder: Ladder,
    kinds.Ranking: League,
    kinds.Rate: Share,
    kinds.Decided: ContentDecided,
    kinds.Drop: ScoreMargin,
    kinds.ScaleUse: ScaleUsage,
}
INCOMPLETE = "incomplete"


class Findings:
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
        try:
            statistic: Statistic = _STATISTICS[type(finding)](finding, self.selection(name).changed(narrowed or {}))
        except BadInput as fault:
            raise BadInput(f"{DESIGN_FILE}: findings.{name}: {fault}.") from None
        return statistic

    def touched(self, name: str, factor: str) -> list[str]:
        """The levels of a factor that a finding reads."""
        read = set(self.statistics[name].positions)
        return [level for level, positions in self.plan.levels(factor).items() if not positions.isdisjoint(read)]

    def inadmissible(self, name: str) -> list[str]:
        """The arms on which a finding reads an answer that may not be an outcome."""
        finding, arms = self.design.findings[name], self.design.arms
        if isinstance(finding, kinds.ScaleUse) or getattr(finding, "of", "") in (
            "void",
            "first",
            "consistent",
            "repeated",
        ):
            return []
        limited = {arm: allowed for arm in arms if (allowed := arms[arm].admissible) is not None}
        read = finding.sense or "preference"
        return [arm for arm in self.touched(name, "arm") if read not in limited.get(arm, [read])] if limited else []

    @cached_property
    def undecidable(self) -> dict[str, str]:
        """The findings that decide nothing whatever the votes, each with the reason."""
        reasons = {}
        for name, statistic in self.statistics.items():
            finding = self.design.findings[name]
            if not statistic.positions:
                reasons[name] = "no votes"
            elif finding.descriptive:
                reasons[name] = "descriptive"
            elif getattr(finding, "sense", None) and self.inadmissible(name):
                reasons[name] = "comparator"
        return reasons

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
            ranges = [
                test.p_range(ballots, self.excludes(name, bound))
                if name not in waiting and isinstance(test := self.statistics[name], Test)
                else (Fraction(0), Fraction(1))
                for name in members
            ]
            smallest, largest = (holm(ends) for ends in zip(*ranges, strict=True))
            adjusted |= dict(zip(members, zip(smallest, largest, strict=True), strict=True))
        return adjusted

    def excludes(self, name: str, bound: bool = False) -> bool:
        return self.design.findings[name].missing == "exclude" and not bound

    def decide(self, ballots: Ballots, bound: bool = False) -> dict[str, Outcome]:
        """The outcome of each finding, before any gate acts. `bound` overrides `missing = "exclude"`."""
        waiting = self.incomplete(ballots)
        adjusted = self.adjusted(ballots, waiting, bound)
        outcomes: dict[str, Outcome] = {}
        for name, statistic in self.statistics.items():
            exclude = self.excludes(name, bound)
            if name in waiting or name in self.undecidable or (exclude and statistic.mostly_void(ballots)):
                outcomes[name] = None
            elif name in adjusted and isinstance(statistic, Test):
                outcomes[name] = significant(adjusted[name], statistic.alpha)
            else:
                outcomes[name] = statistic.outcome(ballots, exclude)
        return outcomes


def joined(logic: Logic, outcomes: Mapping[str, Outcome]) -> Outcome:
    """Kleene's three-valued logic."""
    needed = [outcomes[name] for name in logic.all]
    needed += [None if outcomes[name] is None else not outcomes[name] for name in logic.none]
    if options := [outcomes[name] for name in logic.any]:
        needed.append(True if True in options else None if None in options else False)
    return False if False in needed else None if None in needed else True


def with_claims(design: Design, outcomes: Mapping[str, Outcome], blocked: Collection[str] = ()) -> dict[str, Outcome]:
    """The findings' outcomes and the claims'. Those that are blocked are undetermined."""
    decided = {name: None if name in blocked else outcome for name, outcome in outcomes.items()}

    def decide(name: str) -> None:
        if name not in decided:
            for part in design.claims[name].names:
                decide(part)
            decided[name] = None if name in blocked else joined(design.claims[name], decided)

    for name in design.claims:
        decide(name)
    return decided


def check_selections(plan: Plan) -> Findings:
    """The findings, once every factor and level that they name is known to exist."""
    factors = [*FACTORS, "candidate", *dict.fromkeys(name for item in plan.items for name in item.fields)]
    for place, where in _selectors(plan.design):
        for name, levels in where.items():
            if name not in factors:
                raise BadInput(f'{DESIGN_FILE}: {place}: there is no factor "{name}". {did_you_mean(name, factors)}')
            for level in levels:
                if level not in (known := plan.levels(name)):
                    raise BadInput(f'{DESIGN_FILE}: {place}: no {name} is "{level}". {did_you_mean(level, known)}')
    findings = Findings(plan, addenda=True)
    for name, statistic in findings.statistics.items():
        if fault := _unsound(plan.design.findings[name], statistic, plan.design):
            raise BadInput(f"{DESIGN_FILE}: findings.{name}: {fault}.")
    return findings


def _unsound(finding: Finding, statistic: Statistic, design: Design) -> str | None:
    if not statistic.positions:
        return "it selects no votes. Check its arm, where and minus, and that some juror gives what it reads"
    by_unit = (
        not isinstance(finding, kinds.Rate | kinds.Drop | kinds.ScaleUse) and getattr(finding, "level", "") != "vote"
    )
    narrowings = [finding.where, *finding.by, getattr(finding, "versus", None) or {}, *getattr(finding, "minus", [])]
    narrowings += [each.without for each in design.sensitivity.values()]
    if (by_unit or getattr(finding, "of", "") == "consistent") and any("order" in each for each in narrowings):
        return (
            "a unit has both orders, so it cannot be narrowed by order, here or in a sensitivity analysis. "
            'Tests take level = "vote"'
        )
    if isinstance(statistic, Ladder):
        doses = [
            max((len(call.item.edits) for call in test.measure.anchors), default=0) for test in statistic.tests.values()
        ]
        if doses != sorted(doses, reverse=True):
            return f"list the arms from the highest dose to the lowest. Their items have up to {doses} edits"
    if getattr(finding, "cluster", "") == "candidate":
        return "an item has two candidates, so they cannot be its cluster"
    if isinstance(statistic, SignFlip | Margin):
        cells = [at for _, positions in statistic.measure.terms for at in positions]
        if len(set(cells)) < len(cells):
            return "minus selects some of the same votes again. Narrow the first side with where"
    return None


def _selectors(design: Design) -> Iterator[tuple[str, Where]]:
    for name, finding in design.findings.items():
        yield f"findings.{name}.where", finding.where
        yield f"findings.{name}.by", {factor: [] for factors in finding.by for factor in factors}
        yield f"findings.{name}.versus", getattr(finding, "versus", None) or {}
        yield from ((f"findings.{name}.minus", where) for where in getattr(finding, "minus", []))
        if isinstance(finding, kinds.SignTest) and finding.cluster != "cell":
            yield f"findings.{name}.cluster", {finding.cluster: []}
    yield from ((f"sensitivity.{name}.without", each.without) for name, each in design.sensitivity.items())
    yield "repeats.by", {name: [] for name in (design.repeats.by if design.repeats else [])}
    simulated = {f"jurors.{name}": juror for name, juror in design.jurors.items() if juror.provider == "simulated"}
    for place, jury in (simulated | {f"juries.{name}": jury for name, jury in design.juries.items()}).items():
        yield from ((f"{place}.pulls", pull.where) for pull in jury.pulls)
        yield f"{place}.taste_by", {name: [] for name in jury.taste_by}
        yield f"{place}.ranking", {"candidate": jury.ranking}
