"""Problems in how a design fares with good and with bad juries."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from voirdire.analysis.counts import POWER_AGAINST, CountRuleStatistic
from voirdire.analysis.margins import MarginTestStatistic
from voirdire.analysis.significance import SignTestStatistic
from voirdire.analysis.statistic import Test
from voirdire.audit.chances import Chance, Trial
from voirdire.audit.outcomes import Outcomes
from voirdire.audit.rates import SIMULATED_CORRELATION, power_ceiling
from voirdire.design.problem import BLOCKING, WARNING, Problem
from voirdire.exact import fraction
from voirdire.jurors.behaviour import SLOT_DRIFT, blind_jury

_CONTROLS = {"sham", "held-out", "placebo"}
_FEW_CLUSTERS = 6
_SIZE = 0.05


class Strength:
    """Looks at a design's headline claims and gates under each simulated jury."""

    def __init__(self, outcomes: Outcomes, trials: Mapping[str, Trial], correlated: Mapping[str, Trial]) -> None:
        self.findings, self.design = outcomes.findings, outcomes.design
        self.trials, self.correlated = trials, correlated
        design = self.design
        inner = {name for claim in design.claims.values() for name in claim.names}
        inner |= {gate.requires for gate in design.gates.values()} | set(design.card.fears if design.card else ())
        tops = [name for name in design.claims if name not in inner]
        announced = {name for reading in design.readings.values() for name in reading.all + reading.any}
        tops += [name for name in self.findings.statistics if name not in inner and (name in announced or not tops)]
        self.headlines = [name for name in tops if name not in self.findings.undecidable and not self._is_control(name)]
        self.primaries = [
            name
            for name in dict.fromkeys(finding for headline in self.headlines for finding in self._asserted(headline))
            if self._is_a_rule(name) and not self._is_control(name)
        ]

    def _is_a_rule(self, name: str) -> bool:
        return self.design.findings[name].needs_evidence or isinstance(
            self.findings.statistics[name], CountRuleStatistic
        )

    def _asserted(self, name: str) -> list[str]:
        """The findings that a claim wants to hold."""
        claim = self.design.claims.get(name)
        return [finding for part in claim.all + claim.any for finding in self._asserted(part)] if claim else [name]

    def problems(self) -> Iterator[Problem]:
        yield from self._gates()
        yield from self._power()
        yield from self._lax()
        yield from self._drift()
        yield from self._slot_proof()
        for name in self.primaries:
            yield from self._clusters(name)
            yield from self._deaf(name)
            if getattr(self.design.findings[name], "toward", "text") == "text" and self.design.findings[
                name
            ].test not in ("rate", "agreement", "corrected"):
                yield from self._control(name)

    def _roles(self, name: str) -> set[str]:
        arms = (arm for each in self.design.findings_under(name) for arm in self.findings.touched(each, "arm"))
        return set(map(self.design.role, arms))

    def _is_control(self, name: str) -> bool:
        return self._roles(name) <= _CONTROLS

    def _gates(self) -> Iterator[Problem]:
        perfect = self.trials["perfect"]
        for name, gate in self.design.gates.items():
            chance, failing = perfect.chance(gate.requires), perfect.chance(gate.requires, False)
            if chance and failing and gate.if_undetermined == "pass":
                chance = Chance(value=1 - failing.value, runs=failing.runs)
            if chance and chance.surely_below(float(self.design.audit.gate_floor)):
                parts = [each for each in self.design.findings_under(gate.requires) if each != gate.requires]
                why = "".join(f' "{each}" holds with chance {perfect.chance(each)}.' for each in parts)
                yield Problem(
                    "gate-rejects-perfect-jury",
                    BLOCKING,
                    name,
                    f'A perfect jury passes the gate "{name}" with chance {chance}.{why}',
                    "Reject only on evidence of a fault: count units against (min_against), and never splits.",
                    fraction(chance.value),
                )

    def _sound_juries(self, name: str) -> Iterator[tuple[str, Chance]]:
        for jury in self.design.juries or ["fallible"]:
            if chance := self.trials[jury].chance(name):
                yield jury, chance

    def _is_true_for_a_sound_jury(self, name: str) -> bool:
        """Such a jury prefers the text, or what people's labels do, so it says nothing of a loss or of a winner."""
        finding = self.design.findings.get(name)
        is_a_loss = getattr(finding, "direction", "") == "less" and not (finding and finding.changes())
        by_labels = getattr(finding, "test", "") == "ranking" and bool(self.design.people)
        return not (is_a_loss or by_labels)

    def _power(self) -> Iterator[Problem]:
        wanted = float(self.design.audit.power)
        for name in self.headlines:
            jury, chance = max(self._sound_juries(name), key=lambda each: each[1].value, default=("", None))
            if chance and chance.surely_below(wanted) and (self.design.juries or self._is_true_for_a_sound_jury(name)):
                message = f'Under the jury "{jury}", "{name}" holds with chance {chance}.'
                message += " That simulated jury is right in 90% of its votes." if jury == "fallible" else ""
                mend = "Add items (see `voirdire power`), or describe the jury that you expect under [juries]."
                yield Problem("low-power", WARNING, name, message, mend, fraction(chance.value))
        for name in self.primaries:
            count = self.findings.statistics[name]
            if (
                isinstance(count, CountRuleStatistic)
                and count.rule.max_against is not None
                and (top := power_ceiling(count)) < wanted
            ):
                message = (
                    f"If {float(POWER_AGAINST):.0%} of units go against, "
                    f'the power of "{name}" is at most {Chance(value=top)}.'
                )
                yield Problem("power-ceiling", WARNING, name, message, "Allow more units against.", str(top))

    def _lax(self) -> Iterator[Problem]:
        for name in self.headlines:
            if "damage" in self._roles(name) and name in self.design.claims:
                juries, mend = (
                    ["coin", blind_jury(self.design), "edit-spotting"],
                    "Require the damaged arm to beat a sham directly, with minus.",
                )
            elif any(isinstance(self.findings.statistics[each], MarginTestStatistic) for each in self._asserted(name)):
                juries, mend = (
                    [blind_jury(self.design)],
                    "A judge that sees nothing finds no difference. Join it in a claim with planted damage.",
                )
            else:
                continue
            for jury in juries:
                if (chance := self.trials[jury].chance(name)) and chance.surely_above(_SIZE):
                    message = f'A jury that sees no errors ("{jury}") makes "{name}" hold with chance {chance}.'
                    yield Problem("credits-blind-jury", WARNING, name, message, mend, fraction(chance.value))
                    break

    def _drift(self) -> Iterator[Problem]:
        announced = [name for reading in self.design.readings.values() for name in reading.all + reading.any]
        for name in dict.fromkeys([*self.headlines, *announced]) if SLOT_DRIFT in self.trials else ():
            if (chance := self.trials[SLOT_DRIFT].chance(name)) and chance.surely_above(_SIZE):
                message = (
                    f'A jury that only drifts to slot A under a condition makes "{name}" hold with chance {chance}.'
                )
                mend = "Require the contrast in each order alone, or read it beside the report's change in slot A."
                yield Problem("credits-slot-drift", WARNING, name, message, mend, fraction(chance.value))

    def _slot_proof(self) -> Iterator[Problem]:
        wanted = {gate.requires: True for gate in self.design.gates.values()}
        for claim in (self.design.claims[name] for name in self.headlines if name in self.design.claims):
            wanted |= dict.fromkeys(claim.all, True) | dict.fromkeys(claim.none, False)
        for name, outcome in wanted.items():
            rules = all(
                isinstance(self.findings.statistics[n], CountRuleStatistic | Test)
                for n in self.design.findings_under(name)
            )
            chance = (
                self.trials[blind_jury(self.design)].chance(name, outcome) if rules and self._is_control(name) else None
            )
            if chance and chance.value > Fraction(1, 2):
                message = f'A jury that always gives the same answer passes the control "{name}" with chance {chance}.'
                mend = "Read it only beside a finding that such a jury fails."
                yield Problem("slot-passes-control", WARNING, name, message, mend, fraction(chance.value))

    def _clusters(self, name: str) -> Iterator[Problem]:
        clusters, statistic = len(self.findings.touched(name, "cluster")), self.findings.statistics[name]
        if clusters < _FEW_CLUSTERS and self.design.findings[name].test != "corrected":
            message = f'"{name}" rests on {clusters} clusters, which cannot support a p below 1/{2**clusters}.'
            mend = "Add passages, or limit the claim to these."
            yield Problem("few-clusters", WARNING, name, message, mend, f"1/{2**clusters}")
        if (
            isinstance(statistic, MarginTestStatistic)
            and not statistic.by_bets_alone
            and len(statistic.measure.anchors) > clusters
        ):
            message = (
                f'"{name}" counts {len(statistic.measure.anchors)} units as independent, '
                f"and they share {clusters} clusters."
            )
            yield Problem("dependent-cells", WARNING, name, message, 'Set order = "score", which respects clusters.')
        if isinstance(statistic, SignTestStatistic) and len(statistic.clusters) > clusters:
            message = (
                f'"{name}" counts {len(statistic.clusters)} cells as independent, and they share {clusters} clusters.'
            )
            chance = self.correlated["cluster"].chance(name)
            if chance and chance.surely_above(float(statistic.alpha)):
                message += (
                    f" If their votes correlate at {SIMULATED_CORRELATION}, it holds by chance with probability "
                    f"{chance}."
                )
            mend = 'Let test = "sign-flip" on whole clusters decide.'
            yield Problem("dependent-cells", WARNING, name, message, mend, fraction(chance.value) if chance else None)

    def _deaf(self, name: str) -> Iterator[Problem]:
        changes = self.design.findings[name].changes()
        told = any(key == "minus" and "condition" in where for key, where in changes)
        metrics = [each for each in self.findings.touched(name, "juror") if self.design.jurors[each].order_blind]
        if told and metrics:
            message = (
                f'"{name}" contrasts conditions, but {", ".join(metrics)} never sees a prompt, and so cannot move.'
            )
            yield Problem("metric-sees-no-condition", WARNING, name, message, "Seat chat models or people.")

    def _control(self, name: str) -> Iterator[Problem]:
        conditions = self.findings.touched(name, "condition")
        calibrated = len(conditions) == 1 and "comparison" in self._roles(name)
        roles = _CONTROLS | ({"damage"} if calibrated else set())
        for arm, spec in self.design.arms.items():
            if self.design.role(arm) in roles and set(conditions) <= set(spec.conditions or self.design.conditions):
                return
        under = f" under {' and '.join(conditions)}" if len(self.design.conditions) > 1 else ""
        mend = (
            "Add an arm with planted damage, to show that the jury can see errors."
            if calibrated
            else "Add a sham or a placebo."
        )
        yield Problem("no-control", WARNING, name, f'No control arm runs beside "{name}"{under}.', mend)
