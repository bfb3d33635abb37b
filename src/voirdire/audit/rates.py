"""The error rates of each rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from voirdire.analysis.counts import POWER_AGAINST, CountRuleStatistic
from voirdire.analysis.sequential import SequentialStatistic
from voirdire.analysis.series import DoseLadderStatistic, RankingStatistic
from voirdire.analysis.statistic import Test
from voirdire.audit.chances import Chance, Trial
from voirdire.audit.outcomes import Outcomes
from voirdire.stats.rules import worst_size

CORRELATIONS = [Fraction(1, 10), Fraction(1, 5), Fraction(1, 2), Fraction(1)]
SIMULATED_CORRELATION = "0.5"
_MAX_WORST_CASE_UNITS = 24


@dataclass(frozen=True)
class ErrorRates:
    """How often a rule or a test holds with no real effect (its size), and with one (its power)."""

    size: Fraction
    worst_size: Fraction | None
    smallest_p: Fraction | None
    size_for_a_coin: Chance | None
    size_with_taste: dict[str, dict[str, Chance | None]]
    """By the factor within which votes correlate, and then by the correlation."""
    power: dict[str, Chance | None]
    power_ceiling: Chance | None


def error_rates(
    outcomes: Outcomes, trials: Mapping[str, Trial], correlated: Mapping[str, Trial]
) -> dict[str, ErrorRates]:
    findings, rates = outcomes.findings, {}
    adjusted = findings.adjusted(outcomes.unknown, bound=True)
    for name, statistic in findings.statistics.items():
        if name in findings.undecidable:
            continue
        if isinstance(statistic, CountRuleStatistic):
            rates[name] = _of_count_rule(statistic, outcomes)
        elif isinstance(statistic, Test | DoseLadderStatistic | RankingStatistic | SequentialStatistic):
            sound = {jury: trials[jury].chance(name) for jury in ("fallible", *outcomes.design.juries)}
            known = filter(None, [trials["perfect"].chance(name), *sound.values()])
            smallest = None if isinstance(statistic, SequentialStatistic) else statistic.smallest_p(outcomes.unknown)
            rates[name] = ErrorRates(
                size=statistic.alpha,
                worst_size=statistic.alpha,
                smallest_p=(adjusted[name].smallest if name in adjusted else smallest),
                size_for_a_coin=trials["coin"].chance(name),
                size_with_taste={
                    within: {SIMULATED_CORRELATION: trial.chance(name)} for within, trial in correlated.items()
                },
                power=sound,
                power_ceiling=max(known, key=lambda chance: (chance.value, chance.runs or 0), default=None),
            )
    return rates


def _exactly(value: Fraction | None) -> Chance | None:
    return None if value is None else Chance(value=value)


def power_ceiling(count: CountRuleStatistic) -> Fraction:
    """Power when every unit is at +1, but for the few that go against."""
    return count.power(1 - POWER_AGAINST)


def _of_count_rule(count: CountRuleStatistic, outcomes: Outcomes) -> ErrorRates:
    return ErrorRates(
        size=count.null(),
        worst_size=worst_size(count.rule, count.panel.owners) if len(count.votes) <= _MAX_WORST_CASE_UNITS else None,
        smallest_p=None,
        size_for_a_coin=_exactly(count.null()),
        size_with_taste={
            within: {f"{float(level):g}": _exactly(count.null_with_taste(within, level)) for level in CORRELATIONS}
            for within in ("juror", "cluster")
        },
        power={level: _exactly(chance) for level, chance in count.context(outcomes.unknown).power.items()},
        power_ceiling=_exactly(power_ceiling(count)),
    )
