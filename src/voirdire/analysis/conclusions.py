"""All that one version of a design concludes from the votes."""

from collections.abc import Collection
from fractions import Fraction
from itertools import product
from math import prod

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.counts import Count
from voirdire.analysis.findings import INCOMPLETE, Findings, joined, with_claims
from voirdire.analysis.gates import FAILED, PENDING, Gates
from voirdire.analysis.selection import Selection
from voirdire.analysis.statistic import WORDS, Outcome
from voirdire.analysis.tallies import agreement_with_people, arm_tally
from voirdire.design.base import Where
from voirdire.design.findings import CountRule
from voirdire.design.jurors import IMPORTED, SIMULATED, UNREGISTERED, BaseJuror
from voirdire.exact import Json, fractions
from voirdire.plan.plan import levels_of

UNDETERMINED = "The votes do not determine the outcome, so no registered reading applies and nothing is claimed."
UNFORESEEN = "No reading was registered for this outcome, so nothing is claimed."
MAX_GROUPS = 100
_LEFT_OUT = {"juror": 10, "cluster": 12}
_PREDICTED = {True: "held", False: "falsified", None: "untested"}


def marks(jurors: Collection[BaseJuror], unregistered: bool) -> list[str]:
    found = {juror.label for juror in jurors}
    return [mark for mark in (SIMULATED, IMPORTED) if mark in found] + [UNREGISTERED] * unregistered


def _as_decided(figures: Json, outcome: Outcome) -> Json:
    """A winner or a dose is a verdict, so a program must not find one beside an outcome that gives none."""
    return figures if outcome else figures | {key: None for key in ("winner", "lowest") if key in figures}


class Conclusions:
    def __init__(
        self, ballots: Ballots, registered: "Conclusions | None" = None, withdrawn: Collection[str] = ()
    ) -> None:
        """Given the `registered` conclusions, these are the unregistered ones beside them."""
        self.ballots, self.plan, self.design = ballots, ballots.plan, ballots.plan.design
        self.unregistered = registered is not None
        self.findings = Findings(self.plan, addenda=self.unregistered)
        self.waiting = self.findings.incomplete(ballots)
        raw = self.findings.decide(ballots)
        self.gates = Gates.decide(self.findings, ballots, raw)
        self.withheld = self.gates.withheld(FAILED, PENDING)
        if registered:
            self.withheld |= registered.gates.withheld(FAILED)
        self.blocked = dict.fromkeys(self.gates.voided([*raw, *self.design.claims]), "void run")
        self.blocked |= dict.fromkeys(self.withheld, "withheld") | dict.fromkeys(withdrawn, "withdrawn")
        self.outcomes = with_claims(self.design, raw, self.blocked)

    def to_json(self) -> Json:
        design = self.design
        findings = {name: self._finding(name) for name in self.findings.statistics}
        return {
            "arms": {name: self._arm(name) for name in design.arms},
            "findings": findings,
            "claims": {name: self._claim(name) for name in design.claims},
            "gates": {
                name: {"state": self.gates.states[name], **gate.model_dump(exclude={"if_undetermined"})}
                for name, gate in design.gates.items()
            },
            "readings": self._readings(),
            "predictions": {
                name: {"outcome": _PREDICTED[joined(each, self.outcomes)], "text": each.text, "basis": each.basis}
                for name, each in design.predictions.items()
            },
            "families": self._families(),
            "sensitivity": {name: self._without(each.without) for name, each in design.sensitivity.items()},
            "leave_one_out": {
                name: {level: self._without({name: [level]}) for level in levels}
                for name, most in _LEFT_OUT.items()
                if 1 < len(levels := self.plan.levels(name)) <= most
            },
            "cards": self._cards(findings),
            "people": agreement_with_people(self.ballots),
        }

    def _labels(self, figures: list[str], jurors: Collection[str]) -> list[str]:
        gated = {label for figure in figures for label in self.gates.labels(figure)}
        return marks([self.design.jurors[juror] for juror in jurors], self.unregistered) + sorted(gated)

    def _arm(self, name: str) -> Json:
        jurors = self.design.arms[name].jurors or self.design.jurors
        head = {"role": self.design.role(name), "labels": self._labels([f"arms.{name}"], jurors)}
        if gate := self.withheld.get(f"arms.{name}"):
            return head | {"withheld": gate, "votes": None, "units": None, "jurors": None}
        return head | arm_tally(Selection(self.plan, {"arm": [name]}, addenda=self.unregistered), self.ballots)

    def _reason(self, name: str) -> str | None:
        if self.outcomes[name] is not None:
            return None
        waiting = INCOMPLETE if self.waiting.intersection(self.design.findings_under(name)) else None
        return self.blocked.get(name) or waiting or self.findings.undecidable.get(name) or "open"

    def _finding(self, name: str) -> Json:
        finding, statistic = self.design.findings[name], self.findings.statistics[name]
        head = {
            "outcome": WORDS[self.outcomes[name]],
            "reason": self._reason(name),
            "test": finding.test,
            "about": finding.about,
            "labels": self._labels([name], self.findings.touched(name, "juror")),
        }
        if name in self.withheld or name in self.waiting:
            return head | {"withheld": self.withheld.get(name), "p": None, "value": None}
        ballots, exclude = self.ballots, self.findings.excludes(name)
        void = sum(ballots.votes[at] is None for at in statistic.positions)
        figures: Json = {"votes": len(statistic.positions), "void": void}
        figures |= _as_decided(statistic.figures(ballots, exclude), self.outcomes[name])
        if adjusted := self.findings.adjusted(ballots, self.waiting).get(name):
            figures |= fractions(p_adjusted=adjusted[1])
        if exclude:
            figures["bounded"] = WORDS[
                None if name in self.blocked else self.findings.decide(ballots, bound=True)[name]
            ]
        groups = {"+".join(factors): self._groups(name, factors) for factors in finding.by}
        return head | figures | statistic.context(ballots) | {"groups": groups}

    def _groups(self, name: str, factors: list[str]) -> Json:
        """The finding on each part of its votes alone, with no correction. No claim rests on these."""
        finding, exclude = self.design.findings[name], self.findings.excludes(name)
        calls = (self.plan.calls[at] for at in self.findings.selection(name).positions())
        levels = dict.fromkeys(level for call in calls for level in product(*[levels_of(call, f) for f in factors]))
        decides = name not in self.findings.undecidable and name not in self.blocked and finding.test != "count"
        groups = {}
        for level in levels if len(levels) <= MAX_GROUPS else ():
            part = self.findings.bind(name, {each: [value] for each, value in zip(factors, level, strict=True)})
            if part.positions:
                outcome = (
                    part.outcome(self.ballots, exclude)
                    if decides and not (exclude and part.mostly_void(self.ballots))
                    else None
                )
                groups["+".join(level)] = {
                    "outcome": WORDS[outcome],
                    **_as_decided(part.figures(self.ballots, exclude), outcome),
                }
        return groups

    def _claim(self, name: str) -> Json:
        claim, under = self.design.claims[name], self.design.findings_under(name)
        jurors = {juror for finding in under for juror in self.findings.touched(finding, "juror")}
        return {
            "outcome": WORDS[self.outcomes[name]],
            "reason": self._reason(name),
            "text": claim.text,
            "scope": claim.scope,
            "labels": self._labels(self.design.names_under(name), jurors),
        }

    def _readings(self) -> Json:
        readings: Json = {}
        for topic in dict.fromkeys(each.topic for each in self.design.readings.values()):
            on_topic = {name: each for name, each in self.design.readings.items() if each.topic == topic}
            outcomes: dict[str, Outcome] = {name: joined(each, self.outcomes) for name, each in on_topic.items()}
            held = [name for name, outcome in outcomes.items() if outcome]
            default = UNDETERMINED if None in outcomes.values() else UNFORESEEN
            readings[topic] = {"names": held, "text": " ".join(on_topic[name].text for name in held) or default}
        return readings

    def _families(self) -> Json:
        members: dict[str, dict[str, Fraction]] = {}
        for name, statistic in self.findings.statistics.items():
            finding = self.design.findings[name]
            if isinstance(finding, CountRule) and isinstance(statistic, Count) and finding.family:
                members.setdefault(finding.family, {})[name] = statistic.null()
        return {
            family: {"findings": list(nulls)}
            | fractions(
                bonferroni=min(Fraction(1), sum(nulls.values(), Fraction(0))),
                independent=1 - prod((1 - null for null in nulls.values()), start=Fraction(1)),
            )
            for family, nulls in members.items()
        }

    def _without(self, votes: Where) -> Json:
        findings = Findings(self.plan, votes, addenda=self.unregistered)
        outcomes = with_claims(self.design, findings.decide(self.ballots), {*self.blocked, *self.waiting})
        return {name: WORDS[outcome] for name, outcome in outcomes.items()}

    def _cards(self, findings: Json) -> Json:
        if not (card := self.design.card):
            return {}

        def outcome(name: str, juror: str) -> object:
            return findings.get(name, {}).get("groups", {}).get("juror", {}).get(juror, {}).get("outcome")

        return {
            juror: {
                "flaws": [name for name in card.wants if outcome(name, juror) == "fails"]
                + [name for name in card.fears if outcome(name, juror) == "holds"]
            }
            for juror in self.design.jurors
        }
