"""`power`: the error rates of a rule, and the cheapest design that reaches a wanted power."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial

from voirdire.errors import BadInput, Refused
from voirdire.exact import Json, fractions, round_up, usd
from voirdire.stats.rules import MAX_UNITS, TWO_COINS, Law, Panel, Rule, firing, law, worst_size
from voirdire.stats.sizing import MAX_CLUSTERS, best_rule, fewest, sign_test_power

_MAX_JURORS = 8


def unit_law(p_for: float, p_against: float) -> Law:
    try:
        return law(*(Fraction(str(chance)).limit_denominator(10**6) for chance in (p_for, p_against)))
    except ValueError as error:
        raise BadInput(f"--p-for and --p-against: {error}.") from None


def rule_rates(rule: Rule, units: int, jurors: int, unit: Law) -> Json:
    if not 1 <= units <= MAX_UNITS:
        raise BadInput(f"--units lies between 1 and {MAX_UNITS}. For more, plan a sign test with --target and --sign.")
    if max(rule.min_for, rule.min_against) > units:
        raise BadInput(f"The rule asks for more units than the {units} that there are.")
    if units % jurors or not rule.unanimous_jurors <= jurors <= _MAX_JURORS:
        raise BadInput(f"--jurors must divide --units, and lie between --unanimous-jurors and {_MAX_JURORS}.")
    panel = Panel([rule], sorted(unit % jurors for unit in range(units)))
    null, power = (firing(panel.chances([each] * units)) for each in (TWO_COINS, unit))
    worst = worst_size(rule, panel.seats) if units <= 24 else None
    return fractions(null=null, power=power, worst_size=worst) | {
        "null_decimal": float(null),
        "power_decimal": float(power),
    }


def cheapest(
    unit: Law, power: float, size: float, prices: Sequence[Decimal], max_items: int | None, sign: bool
) -> Json:
    """`prices` holds what one call costs for each juror that could sit. Units are taken to be independent."""
    if not (0 < power < 1 and 0 < size < 1):
        raise BadInput("--target and --alpha lie between 0 and 1.")

    @cache
    def reached(units: int) -> Json | None:
        if sign:
            found = sign_test_power(units, float(unit[1]), float(unit[-1]), size)
            return {"test": "sign", "alpha": size, "power_decimal": found} if found >= power else None
        best = best_rule(units, unit, Fraction(str(size)))
        if best is None or best[2] < power:
            return None
        figures = fractions(null=best[1], power=best[2]) | {
            "null_decimal": float(best[1]),
            "power_decimal": float(best[2]),
        }
        return {"test": "count", "min_for": best[0].min_for, "max_against": best[0].max_against, **figures}

    def enough(jurors: int, items: int) -> bool:
        return reached(jurors * items) is not None

    options, most = [], MAX_CLUSTERS if sign else MAX_UNITS // 2
    for jurors in range(1, len(prices) + 1):
        items = fewest(partial(enough, jurors), min(max_items or most, most // jurors))
        if items:
            options.append((2 * items * sum(sorted(prices)[:jurors], Decimal(0)), items * jurors, jurors, items))
    if not options:
        raise Refused(
            f"No design within the limits ({most} units) reaches that. Allow more items or jurors, or try --sign."
        )
    price, units, jurors, items = min(options)
    sized = {"items": items, "jurors": jurors, "units": units, "calls": 2 * units, "usd": usd(round_up(price))}
    return sized | (reached(units) or {})
