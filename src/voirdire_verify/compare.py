"""Compare the expected tree with results.json, value by value and type by type."""

import math
import re
from decimal import MIN_EMIN, ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

from .record import Log
from .stats import Interval, Supremum

HUGE = 10**4000
TWELVE_DIGITS = Context(prec=12, rounding=ROUND_CEILING, Emin=MIN_EMIN)
SLACK = Fraction(1, 100_000)


def is_huge(value: object) -> bool:
    return isinstance(value, Fraction) and value.denominator >= HUGE


def spelt(value: Any) -> Any:
    value = value.value if isinstance(value, Supremum) else value
    if is_huge(value):
        return f"{TWELVE_DIGITS.divide(Decimal(value.numerator), Decimal(value.denominator)):.11e}"
    return str(value) if isinstance(value, Fraction) else value


def agrees(want: Any, got: Any, rounded: bool) -> bool:
    """`rounded` says that this value's finding admits to a supremum that is rounded up."""
    if isinstance(want, Interval):
        numbers = type(got) is list and len(got) == 2 and all(type(end) in (int, float) for end in got)
        return numbers and all(b == round(b, 4) and abs(a - b) < 1.5e-4 for a, b in zip(want, got, strict=True))
    if isinstance(want, float):
        return type(got) in (int, float) and math.isclose(
            want, got, rel_tol=1.1e-5 if rounded else 1e-12, abs_tol=1e-320
        )
    if isinstance(want, Supremum) and rounded:
        number = isinstance(got, str) and re.fullmatch(r"\d+(/[1-9]\d*)?|\d\.\d{11}e-\d{1,6}", got)
        return bool(number) and want.value <= Fraction(got) <= min(Fraction(1), want.value * (1 + SLACK))
    want = spelt(want)
    return type(want) is type(got) and bool(want == got)


def compare(want: Any, got: Any, log: Log, path: tuple[str | int, ...] = (), rounded: bool = False) -> None:
    if type(want) is dict and type(got) is dict:
        rounded = isinstance(want.get("p"), Supremum) and got.get("exact") is False
        if rounded or any(map(is_huge, want.values())):
            want = want | {"exact": False}
        for key in want | got:
            if key in want and key in got:
                compare(want[key], got[key], log, (*path, key), rounded)
            else:
                log.fail("this is missing" if key in want else "nothing in the record gives this", *path, key)
    elif type(want) is list and type(got) is list and len(want) == len(got):
        for index, pair in enumerate(zip(want, got, strict=True)):
            compare(pair[0], pair[1], log, (*path, index))
    else:
        log.checked += 1
        if not agrees(want, got, rounded):
            log.fail(f"results.json has {got!r:.200}, but the record gives {brief(want):.200}", *path)


def brief(value: Any) -> str:
    if type(value) in (dict, list):
        return f"{'an object' if type(value) is dict else 'a list'} of {len(value)}"
    return repr(list(value) if isinstance(value, Interval) else spelt(value))
