"""All that one version of a design concludes from the votes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.claims import joined, predicted, with_claims
from voirdire.analysis.counts import CountRuleStatistic
from voirdire.analysis.figures import DoseLadderFigures, Figures, LeaderFigures, RankingFigures
from voirdire.analysis.findings import Findings
from voirdire.analysis.gates import Gates
from voirdire.analysis.marks import arm_marks
from voirdire.analysis.outcome import WORDS, Outcome
from voirdire.analysis.results import (
    ArmResult,
    CardResult,
    ClaimResult,
    Concluded,
    FamilyResult,
    FindingResult,
    GateResult,
    Group,
    Measured,
    PredictionResult,
    ReadingResult,
    UnshownFinding,
    WithheldArm,
)
from voirdire.analysis.selection import Selection
from voirdire.analysis.tallies import arm_tally
from voirdire.design.base import Where
from voirdire.design.findings import CountRule
from voirdire.design.jurors import DRIFTED, IMPORTED, SEVERAL_SERVERS, SIMULATED, UNREGISTERED, BaseJuror
from voirdire.plan.plan import levels_of

UNDETERMINED = "The votes do not determine the outcome, so no registered reading applies and nothing is claimed."
UNFORESEEN = "No reading was registered for this outcome, so nothing is claimed."
BEHIND = "behind a gate"
MAX_GROUPS = 100
_MOST_LEVELS_LEFT_OUT = {"juror": 10, "cluster": 12}
_PREDICTED = {True: "held", False: "falsified", None: "untested"}


def marks(jurors: Collection[BaseJuror], unregistered: bool, doubts: Collection[str] = ()) -> list[str]:
    """`doubts` has the marks that the record has put on any of these jurors."""
    found = {*(juror.label for juror in jurors), *doubts, UNREGISTERED if unregistered else None}
    return [mark for mark in (SIMULATED, IMPORTED, UNREGISTERED, SEVERAL_SERVERS, DRIFTED) if mark in found]


def _as_decided(figures: Figures, outcome: Outcome) -> Figures:
    """A program must not find a winner or a dose beside an outcome that gives none."""
    if not outcome and isinstance(figures, RankingFigures | LeaderFigures):
        return replace(figures, winner=None)
    if not outcome and isinstance(figures, DoseLadderFigures):
        return replace(figures, lowest=None)
    return figures


class Conclusions:
    """The outcome of every finding and claim once the gates have acted, and the results that follow."""

    def __init__(
        self,
        ballots: Ballots,
        registered: "Conclusions | None" = None,
        withdrawn: Collection[str] = (),
        doubted: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        """Given the `registered` conclusions, these are the unregistered ones beside them.

        `doubted` has the jurors that bear each of the record's marks.
        """
        self.ballots, self.plan, self.design = ballots, ballots.plan, ballots.plan.design
        self.unregistered, self.doubted = registered is not None, doubted or {}
        self.findings = Findings(self.plan, addenda=self.unregistered)
        self.waiting = self.findings.incomplete(ballots)
        raw = self.findings.decide(ballots)
        self.gates = Gates.decide(self.findings, ballots, raw)
        self.withheld = self.gates.withheld()
        if registered:
            self.withheld |= registered.gates.withheld()
        self.blocked = dict.fromkeys(self.gates.behind(self.findings) - self.waiting, BEHIND)
        self.blocked |= dict.fromkeys(self.gates.voided([*raw, *self.design.claims]), "void run")
        self.blocked |= dict.fromkeys(self.withheld, "withheld") | dict.fromkeys(withdrawn, "withdrawn")
        self.outcomes = with_claims(self.design, raw, self.blocked)

    def concluded(self) -> Concluded:
        design = self.design
        return Concluded(
            arms={name: self._arm(name) for name in design.arms},
            findings={name: self._finding(name) for name in self.findings.statistics},
            claims={name: self._claim(name) for name in design.claims},
            gates={
                name: GateResult(self.gates.states[name], gate.requires, gate.otherwise, gate.figures, gate.text)
                for name, gate in design.gates.items()
            },
            readings={each.topic: self._reading(each.topic) for each in design.readings.values()},
            predictions={
                name: PredictionResult(_PREDICTED[predicted(each, self.outcomes)], each.text, each.basis)
                for name, each in design.predictions.items()
            },
        )

    def _labels(self, figures: list[str], jurors: Collection[str]) -> list[str]:
        gated = {label for figure in figures for label in self.gates.labels(figure)}
        doubts = [mark for mark, bearers in self.doubted.items() if any(juror in bearers for juror in jurors)]
        is_late = self.unregistered or bool(self.plan.reuse and figures[0] in self.plan.reuse.changed)
        return marks([self.design.jurors[juror] for juror in jurors], is_late, doubts) + sorted(gated)

    def _arm(self, name: str) -> ArmResult:
        role = self.design.role(name)
        labels = self._labels([f"arms.{name}"], self.design.arms[name].jurors or self.design.jurors)
        if gate := self.withheld.get(f"arms.{name}"):
            return ArmResult(role, labels, WithheldArm(gate))
        selection = Selection(self.plan, {"arm": [name]}, addenda=self.unregistered)
        return ArmResult(
            role, labels, (arm_marks if self.design.task.is_single else arm_tally)(selection, self.ballots)
        )

    def _reason(self, name: str) -> str | None:
        """Why a finding or a claim is undetermined."""
        if self.outcomes[name] is not None:
            return None
        if name in self.blocked:
            return self.blocked[name]
        if self.waiting.intersection(self.design.findings_under(name)):
            return "incomplete"
        if any(self.blocked.get(each) == BEHIND for each in self.design.findings_under(name)):
            return BEHIND
        return self.findings.undecidable.get(name, "open")

    def _finding(self, name: str) -> FindingResult:
        finding, shown = self.design.findings[name], name not in self.withheld and name not in self.waiting
        return FindingResult(
            outcome=WORDS[self.outcomes[name]],
            reason=self._reason(name),
            test=finding.test,
            about=finding.about,
            labels=self._labels([name], self.findings.touched(name, "juror")),
            detail=self._measured(name) if shown else UnshownFinding(self.withheld.get(name)),
        )

    def _measured(self, name: str) -> Measured:
        ballots, statistic, exclude = self.ballots, self.findings.statistics[name], self.findings.excludes(name)
        adjusted, bounded = self.findings.adjusted(ballots, self.waiting).get(name), None
        if exclude:
            bounded = WORDS[None if name in self.blocked else self.findings.decide(ballots, bound=True)[name]]
        read = {self.plan.calls[at].id: ballots.votes[at] for at in statistic.positions}
        return Measured(
            votes=len(read),
            void=sum(vote is None for vote in read.values()),
            figures=_as_decided(statistic.figures(ballots, exclude), self.outcomes[name]),
            p_adjusted=adjusted.largest if adjusted else None,
            bounded=bounded,
            context=statistic.context(ballots),
            groups={"+".join(factors): self._groups(name, factors) for factors in self.design.findings[name].by},
        )

    def _groups(self, name: str, factors: list[str]) -> dict[str, Group]:
        """The finding on each part of its votes alone, with no correction. No claim rests on these."""
        finding, exclude = self.design.findings[name], self.findings.excludes(name)
        calls = (self.plan.calls[at] for at in self.findings.selection(name).positions())
        levels = dict.fromkeys(level for call in calls for level in product(*[levels_of(call, f) for f in factors]))
        if len(levels) > MAX_GROUPS or finding.stops_early:
            return {}
        decides = name not in self.findings.undecidable and name not in self.blocked and finding.test != "count"
        groups = {}
        for level in levels:
            part = self.findings.bind(name, {each: [value] for each, value in zip(factors, level, strict=True)})
            if part.positions:
                too_few = exclude and part.mostly_void(self.ballots)
                outcome = part.outcome(self.ballots, exclude) if decides and not too_few else None
                figures = _as_decided(part.figures(self.ballots, exclude), outcome)
                groups["+".join(level)] = Group(WORDS[outcome], figures)
        return groups

    def _claim(self, name: str) -> ClaimResult:
        claim, under = self.design.claims[name], self.design.findings_under(name)
        jurors = {juror for finding in under for juror in self.findings.touched(finding, "juror")}
        labels = self._labels(self.design.names_under(name), jurors)
        return ClaimResult(WORDS[self.outcomes[name]], self._reason(name), claim.text, claim.scope, labels)

    def _reading(self, topic: str) -> ReadingResult:
        on_topic = {name: each for name, each in self.design.readings.items() if each.topic == topic}
        outcomes = {name: joined(each, self.outcomes) for name, each in on_topic.items()}
        held = [name for name, outcome in outcomes.items() if outcome]
        default = UNDETERMINED if None in outcomes.values() else UNFORESEEN
        return ReadingResult(held, " ".join(on_topic[name].text for name in held) or default)

    def families(self) -> dict[str, FamilyResult]:
        members: dict[str, dict[str, Fraction]] = {}
        for name, statistic in self.findings.statistics.items():
            finding = self.design.findings[name]
            if isinstance(finding, CountRule) and isinstance(statistic, CountRuleStatistic) and finding.family:
                members.setdefault(finding.family, {})[name] = statistic.null()
        return {
            family: FamilyResult(
                findings=list(nulls),
                bonferroni=min(Fraction(1), sum(nulls.values(), Fraction(0))),
                independent=1 - prod((1 - null for null in nulls.values()), start=Fraction(1)),
            )
            for family, nulls in members.items()
        }

    def sensitivity(self) -> dict[str, dict[str, str]]:
        return {name: self._without(each.without) for name, each in self.design.sensitivity.items()}

    def leave_one_out(self) -> dict[str, dict[str, dict[str, str]]]:
        return {
            factor: {level: self._without({factor: [level]}) for level in self.plan.levels(factor)}
            for factor, most in _MOST_LEVELS_LEFT_OUT.items()
            if 1 < len(self.plan.levels(factor)) <= most
        }

    def _without(self, votes: Where) -> dict[str, str]:
        findings = Findings(self.plan, votes, addenda=self.unregistered)
        outcomes = with_claims(self.design, findings.decide(self.ballots), {*self.blocked, *self.waiting})
        return {name: WORDS[outcome] for name, outcome in outcomes.items()}

    def cards(self, findings: dict[str, FindingResult]) -> dict[str, CardResult]:
        if not (card := self.design.card):
            return {}

        def outcome(name: str, juror: str) -> str | None:
            measured = findings[name].measured if name in findings else None
            group = measured.groups["juror"].get(juror) if measured else None
            return group.outcome if group else None

        return {
            juror: CardResult(
                [name for name in card.wants if outcome(name, juror) == "fails"]
                + [name for name in card.fears if outcome(name, juror) == "holds"]
            )
            for juror in self.design.jurors
        }
