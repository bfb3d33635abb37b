"""How exact values are written down: money, probabilities, canonical JSON and hashes."""

import hashlib
import json
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

Json = dict[str, Any]

FORMAT = 1
_TOO_LONG = 10**4000
_SHOWN_MONEY = Decimal("0.0001")


def usd(amount: Decimal) -> str:
    """Every digit of the amount, and four decimals at least."""
    shown = amount.quantize(_SHOWN_MONEY)
    return f"{shown if shown == amount else amount.normalize():f}"


def round_up(amount: Decimal, step: Decimal = _SHOWN_MONEY) -> Decimal:
    return amount.quantize(step, ROUND_CEILING)


def fraction(value: Fraction) -> str:
    """The fraction itself or, past 4,000 digits, twelve digits rounded up."""
    if value.denominator < _TOO_LONG:
        return str(value)
    upward = Context(prec=12, rounding=ROUND_CEILING, Emin=-(10**9))
    return f"{upward.divide(Decimal(value.numerator), Decimal(value.denominator)):e}"


def fractions(**values: Fraction | None) -> Json:
    """The values as strings, with `exact: false` if any had to be rounded."""
    written: Json = {name: None if value is None else fraction(value) for name, value in values.items()}
    if any(value is not None and value.denominator >= _TOO_LONG for value in values.values()):
        written["exact"] = False
    return written


def canonical(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
