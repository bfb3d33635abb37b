"""`power`: the error rates of a rule, and the cheapest design that reaches a wanted power."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from typing import ClassVar

from voirdire.errors import BadInput, Refused
from voirdire.exact import round_up
from voirdire.serial import inline
from voirdire.stats.rules import MAX_UNITS, TWO_COINS, Law, Panel, Rule, firing, law, worst_size
from voirdire.stats.sizing import MAX_CLUSTERS, best_rule, fewest, sign_test_power

_MAX_JURORS = 8


@dataclass(frozen=True)
class RuleChances:
    """A count rule's chance of holding for fair coins, and for the units that are expected."""

    DERIVED: ClassVar = ("null_decimal", "power_decimal")

    null: Fraction
    power: Fraction

    @property
    def null_decimal(self) -> float:
        return float(self.null)

    @property
    def power_decimal(self) -> float:
        return float(self.power)


@dataclass(frozen=True)
class RuleRates(RuleChances):
    worst_size: Fraction | None


@dataclass(frozen=True)
class PlannedRule(RuleChances):
    min_for: int
    max_against: int | None
    test: str = "count"


@dataclass(frozen=True)
class PlannedSignTest:
    alpha: float
    power_decimal: float
    test: str = "sign"


@dataclass(frozen=True)
class PlannedSize:
    """The cheapest design that reaches a power."""

    items: int
    jurors: int
    units: int
    calls: int
    usd: Decimal
    rule: PlannedRule | PlannedSignTest | None = inline()


def unit_law(p_for: float, p_against: float) -> Law:
    try:
        return law(*(Fraction(str(chance)).limit_denominator(10**6) for chance in (p_for, p_against)))
    except ValueError as error:
        raise BadInput(f"--p-for and --p-against: {error}.") from None


def rule_rates(rule: Rule, units: int, jurors: int, unit: Law) -> RuleRates:
    if not 1 <= units <= MAX_UNITS:
        raise BadInput(f"--units lies between 1 and {MAX_UNITS}. For more, plan a sign test with --target and --sign.")
    if max(rule.min_for, rule.min_against) > units:
        raise BadInput(f"The rule asks for more units than the {units} that there are.")
    if units % jurors or not rule.unanimous_jurors <= jurors <= _MAX_JURORS:
        raise BadInput(f"--jurors must divide --units, and lie between --unanimous-jurors and {_MAX_JURORS}.")
    panel = Panel([rule], sorted(unit % jurors for unit in range(units)))
    null, power = (firing(panel.chances([each] * units)) for each in (TWO_COINS, unit))
    worst = worst_size(rule, panel.owners) if units <= 24 else None
    return RuleRates(null, power, worst)


def cheapest(
    unit: Law, power: float, size: float, prices: Sequence[Decimal], max_items: int | None, sign: bool
) -> PlannedSize:
    """`prices` holds what one call costs for each juror that could sit. Units are taken to be independent."""
    if not (0 < power < 1 and 0 < size < 1):
        raise BadInput("--target and --alpha lie between 0 and 1.")

    @cache
    def reached(units: int) -> PlannedRule | PlannedSignTest | None:
        if sign:
            found = sign_test_power(units, float(unit[1]), float(unit[-1]), size)
            return PlannedSignTest(size, found) if found >= power else None
        if (best := best_rule(units, unit, Fraction(str(size)))) is None:
            return None
        rule, null, reach = best
        return PlannedRule(null, reach, rule.min_for, rule.max_against) if reach >= power else None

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
    return PlannedSize(items, jurors, units, 2 * units, round_up(price), reached(units))
