"""Numbers, ranges and lists as a report writes them."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor

from voirdire.exact import usd

WEIGHED_OTHERWISE = " The test gives groups of rows other weights than this does, and has the other side ahead."


def number(value: Fraction | float | None, signed: bool = False) -> str:
    return "n/a" if value is None else f"{float(value):{'+' if signed else ''}.2f}"


def dollars(amount: Decimal) -> str:
    return f"${usd(amount)}"


def odds(chance: Fraction) -> str:
    """As in "Luck would do that ...". It is never rounded towards the rarer."""
    if chance >= Fraction(1, 10):
        return f"about {ceil(100 * chance)} times in 100"
    if chance < Fraction(1, 10**9):
        return "less than once in a billion"
    times = floor(1 / chance)
    unit = 10 ** (len(str(times)) - 1) if times >= 100 else 1
    times -= times % unit
    return "about once in " + (
        f"{times:,}" if times < 10**6 else "a million" if times == 10**6 else f"{times // 10**6} million"
    )


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def probability(value: Fraction | None) -> str:
    """Three digits, and the fraction where that is short enough to read."""
    if value is None:
        return "n/a"
    if value and not float(value):
        return "< 1e-300"
    return f"{float(value):.3g}" + (f" ({value})" if 1 < value.denominator < 10**7 else "")


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else ""


def interval(ends: Sequence[float] | None) -> str:
    return f"[{ends[0]:.2f}, {ends[1]:.2f}]" if ends else ""


def percent(value: Fraction | float | None) -> str:
    """Only none is 0%, and only all is 100%."""
    if value is None:
        return "n/a"
    decimals = next((n for n in range(5) if 0 < round(100 * float(value), n) < 100), 0)
    return f"{float(value):.{decimals}%}"


def _percents_outwards(low: Fraction | float, high: Fraction | float) -> tuple[int, int]:
    return floor(round(100 * low, 6)), ceil(round(100 * high, 6))


def between(low: Fraction | float, high: Fraction | float) -> str:
    least, most = _percents_outwards(low, high)
    return f"between {least}% and {most}%"


def span(ends: Sequence[Fraction | float]) -> str:
    """A range short enough for a table."""
    if not ends:
        return ""
    least, most = _percents_outwards(*ends)
    return f"{least} to {most}%"
