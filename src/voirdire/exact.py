"""How exact values are written down: money, probabilities and hashes."""

import hashlib
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

Json = dict[str, Any]
"""JSON or TOML as it comes in, or a request as it goes out. What is ours has a dataclass."""

FORMAT = 2
"""Of the record. It rises with any release whose folders an earlier one could misjudge."""
DOCUMENT_FORMAT = 1
"""Of designs and results, to which keys are only ever added."""
_TOO_LONG = 10**4000
_SHOWN_MONEY = Decimal("0.0001")


def usd(amount: Decimal) -> str:
    """Every digit of the amount, and four decimals at least."""
    shown = amount.quantize(_SHOWN_MONEY)
    return f"{shown if shown == amount else amount.normalize():f}"


def round_up(amount: Decimal, step: Decimal = _SHOWN_MONEY) -> Decimal:
    return amount.quantize(step, ROUND_CEILING)


def is_rounded(value: Fraction) -> bool:
    """Whether it is too long to be written whole."""
    return value.denominator >= _TOO_LONG


def fraction(value: Fraction) -> str:
    """The fraction itself or, past 4,000 digits, twelve digits rounded up."""
    if not is_rounded(value):
        return str(value)
    upward = Context(prec=12, rounding=ROUND_CEILING, Emin=-(10**9))
    return f"{upward.divide(Decimal(value.numerator), Decimal(value.denominator)):e}"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
