"""The error rates of each rule."""

from collections.abc import Mapping
from fractions import Fraction

from voirdire.analysis.counts import POWER_AGAINST, Count
from voirdire.analysis.statistic import Test
from voirdire.audit.chances import Chance, Trial
from voirdire.audit.outcomes import Outcomes
from voirdire.exact import Json, fraction, fractions
from voirdire.stats.rules import firing, law, worst_size

CORRELATIONS = [Fraction(1, 10), Fraction(1, 5), Fraction(1, 2), Fraction(1)]
SIMULATED_CORRELATION = "0.5"
_MAX_WORST_CASE_UNITS = 24


def error_rates(outcomes: Outcomes, trials: Mapping[str, Trial], correlated: Mapping[str, Trial]) -> Json:
    findings, rates = outcomes.findings, {}
    adjusted = findings.adjusted(outcomes.unknown, bound=True)
    for name, statistic in findings.statistics.items():
        if name in findings.undecidable:
            continue
        if isinstance(statistic, Count):
            rates[name] = _of_count_rule(statistic, outcomes)
        elif isinstance(statistic, Test):
            smallest = (adjusted.get(name) or statistic.p_range(outcomes.unknown, False))[0]
            sound = {jury: trials[jury].chance(name) for jury in ("fallible", *outcomes.design.juries)}
            best = max(filter(None, [trials["perfect"].chance(name), *sound.values()]), default=None)
            rates[name] = fractions(size=statistic.alpha, worst_size=statistic.alpha, smallest_p=smallest) | {
                "size_for_a_coin": _written(trials["coin"].chance(name)),
                "size_with_taste": {
                    within: {SIMULATED_CORRELATION: _written(trial.chance(name))}
                    for within, trial in correlated.items()
                },
                "power": {jury: _written(chance) for jury, chance in sound.items()},
                "power_ceiling": _written(best),
            }
    return rates


def _written(chance: Chance | Fraction | None) -> Json | None:
    return None if chance is None else (Chance(chance) if isinstance(chance, Fraction) else chance).to_json()


def power_ceiling(count: Count) -> Fraction:
    """Power when every unit is at +1, but for the few that go against."""
    return firing(count.panel.chances([law(1 - POWER_AGAINST, POWER_AGAINST)] * len(count.votes)))


def _of_count_rule(count: Count, outcomes: Outcomes) -> Json:
    worst = worst_size(count.rule, count.panel.seats) if len(count.votes) <= _MAX_WORST_CASE_UNITS else None
    power = count.context(outcomes.unknown)["power"]
    return {
        "size": fraction(count.null()),
        **fractions(worst_size=worst, smallest_p=None),
        "size_for_a_coin": _written(count.null()),
        "size_with_taste": {
            within: {f"{float(level):g}": _written(count.null_with_taste(within, level)) for level in CORRELATIONS}
            for within in ("juror", "cluster")
        },
        "power": {level: _written(Fraction(chance)) for level, chance in power.items()},
        "power_ceiling": _written(power_ceiling(count)),
    }
