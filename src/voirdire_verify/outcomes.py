"""When a finding holds (True), fails (False) or is left open (None)."""

import operator
from fractions import Fraction

from .record import Json
from .votes import Query

Result = tuple[Json, bool | None]  # The figures, and the outcome.
EDGES = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}


def decide(holds: bool, fails: bool) -> bool | None:
    return True if holds else False if fails else None


def significant(p: Fraction, smallest: Fraction, spec: Json) -> bool | None:
    return decide(p <= Fraction(spec["alpha"]), smallest > Fraction(spec["alpha"]))


def inside(spec: Json, number: Fraction, *edges: str) -> bool:
    return all(EDGES[edge](number, Fraction(spec[edge])) for edge in edges if spec[edge] is not None)


def banded(query: Query, value: Fraction | None, low: Fraction | None, high: Fraction | None, figures: Json) -> Result:
    spec, figures = query.spec, {"value": value, "low": low, "high": high} | figures
    low, high = (value, value) if query.exclude else (low, high)
    if low is None or high is None:
        return figures, None
    holds = inside(spec, low, "min", "above") and inside(spec, high, "max", "below")
    return figures, decide(holds, not inside(spec, high, "min", "above") or not inside(spec, low, "max", "below"))
