"""Compare the expected tree with results.json, value by value and type by type."""

import math
import re
from decimal import MIN_EMIN, ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

from .record import DESCRIPTIVE, Json, Log
from .stats import Supremum

HUGE = 10**4000
TWELVE_DIGITS = Context(prec=12, rounding=ROUND_CEILING, Emin=MIN_EMIN)
SLACK = Fraction(1, 100_000)
Place = tuple[str | int, ...]

# The objects whose keys are names. One name too many there is an invention, and not a key from a later release.
NAMED = {"findings", "claims", "gates", "readings", "predictions", "arms", "stages", "cards", "sensitivity"}
NAMED |= {"sensitivity.*", "spend.stages", "spend.jurors", "arms.*.jurors", "notes.threats", "findings.*.doses"}
NAMED |= {"findings.*.groups.juror", "findings.*.groups.juror.*.doses", "corrected", "reuse.jurors"}
# Keys that are known, and wrong wherever the record does not give them.
CONDITIONAL = {"findings.*": {"withheld", "bounded", "p_adjusted"}, "findings.*.groups": {"juror"}}
CONDITIONAL |= {"arms.*": {"withheld"}, "": {"corrected", "reuse"}}
FIGURES = {"p_smallest", "p_decimal", "positive", "negative", "ties", "incomplete", "unpaired", "effect", "sizes"}
FIGURES |= {"units", "doses", "lowest", "pairs", "unseparated", "winner", "low", "high", "count", "of", "rival"}
FIGURES |= {"variance", "distinct", "votes", "void", "groups", "balanced", "rows", "labelled", "missing", "strata"}
FIGURES |= {"raw", "estimate", "declared_random", "step", "look", "clusters", "alpha_spent", "saved_calls"}
# Like any other key that is not recomputed, these are only listed. They have a reason of their own.
DESCRIBING = {"families", "leave_one_out", "people", "voirdire", "providers", "models", "agreement", "conditions"}
DESCRIBING |= {"one_order", "slots", "flips", "drops", "accuracy", "interval", "effect_interval", "p_two_sided"}
DESCRIBING |= {"p_clustered", "effect_in_order", "first_slot_change", "none_change", "null", "null_clustered"}
DESCRIBING |= {"power", "chance", "p_chance", "sd", "exact", "bounds", "sides", "approximate", "decided_pairs"}
DESCRIBING |= {"against_people", "among_raters", "labels_alone", "scores", "mean", "candidates", "dropped_rows"}
DESCRIBING |= {"saved_calls", "positive", "negative", "ties", "effect", "unseparated", "pairs"}  # With looks.


def is_huge(value: object) -> bool:
    return isinstance(value, Fraction) and value.denominator >= HUGE


def spelt(value: Any) -> Any:
    value = value.value if isinstance(value, Supremum) else value
    if is_huge(value):
        return f"{TWELVE_DIGITS.divide(Decimal(value.numerator), Decimal(value.denominator)):.11e}"
    return str(value) if isinstance(value, Fraction) else value


def agrees(want: Any, got: Any, rounded: bool) -> bool:
    """`rounded` says that this value's finding admits to a supremum that is rounded up."""
    if isinstance(want, float):
        return type(got) in (int, float) and math.isclose(
            want, got, rel_tol=1.1e-5 if rounded else 1e-12, abs_tol=1e-320
        )
    if isinstance(want, Supremum) and rounded:
        number = isinstance(got, str) and re.fullmatch(r"\d+(/[1-9]\d*)?|\d\.\d{11}e-\d{1,6}", got)
        return bool(number) and want.value <= Fraction(got) <= min(Fraction(1), want.value * (1 + SLACK))
    want = spelt(want)
    return type(want) is type(got) and bool(want == got)


def kind_of(shape: tuple[str, ...]) -> str:
    return ".".join(shape).removeprefix("unregistered.")


def surplus(key: str, want: Json, log: Log, path: Place, shape: tuple[str, ...]) -> None:
    """Judge a key of the results that was not recomputed."""
    kind = kind_of(shape)
    leaked = kind == "findings.*" and "withheld" in want and key in FIGURES
    if kind in NAMED or key in CONDITIONAL.get(kind, ()) or leaked:
        log.fail("nothing in the record gives this", *path, key)
    elif kind == "findings.*.groups":
        log.skip(DESCRIPTIVE, *shape, "*")
    else:
        log.skip(DESCRIPTIVE if key in DESCRIBING or kind == "notes" else "This key is unknown here.", *shape, key)


def compare(
    want: Any, got: Any, log: Log, path: Place = (), shape: tuple[str, ...] = (), rounded: bool = False
) -> None:
    """`shape` is the path with `*` for each name and index."""
    if type(want) is dict and type(got) is dict:
        rounded, named = isinstance(want.get("p"), Supremum) and got.get("exact") is False, kind_of(shape) in NAMED
        if rounded or any(map(is_huge, want.values())):
            want = want | {"exact": False}
        for key in want | got:
            if key not in want:
                surplus(key, want, log, path, shape)
            elif key not in got:
                log.fail("this is missing", *path, key)
            else:
                compare(want[key], got[key], log, (*path, key), (*shape, "*" if named else key), rounded)
    elif type(want) is list and type(got) is list and len(want) == len(got):
        for index, pair in enumerate(zip(want, got, strict=True)):
            compare(pair[0], pair[1], log, (*path, index), (*shape, "*"))
    else:
        log.checked += 1
        if not agrees(want, got, rounded):
            log.fail(f"results.json has {got!r:.200}, but the record gives {brief(want):.200}", *path)


def brief(value: Any) -> str:
    if type(value) in (dict, list):
        return f"{'an object' if type(value) is dict else 'a list'} of {len(value)}"
    return repr(spelt(value))
