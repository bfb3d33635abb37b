import json
from fractions import Fraction as F

from support import shared
from voirdire.stats.agreement import consistency_by_chance, fleiss_kappa
from voirdire.stats.margin import below_margin
from voirdire.stats.rules import Panel, Rule, firing, law, worst_size
from voirdire.stats.signs import holm, permutation, sign_flip, two_sided

SEATS = [0, 0, 0, 1, 1, 1, 2, 2, 2]


def rule(spec):
    low, high = spec.get("plus_between", (spec.get("min_for"), None))
    return Rule(
        low, high, 0, spec.get("max_against"), spec.get("min_unanimous_jurors", 0), spec.get("either_direction", False)
    )


def chance(spec, units, plus, minus):
    return firing(Panel([rule(spec)], SEATS[:units]).chances([law(F(plus), F(minus))] * units))


def familywise(given):
    single = chance(given["rule"], given["units"], given["p_plus"], given["p_minus"])
    return {"bonferroni": given["cells"] * single, "independent": 1 - (1 - single) ** given["cells"]}


def gate(given):
    unit = given["p_plus"], given["p_minus"]
    return chance(given["sham"]["must_fire"], 6, *unit) * (1 - chance(given["heldout"]["must_not_fire"], 6, *unit))


def slot_bias(given):
    rates = [F(given["first_slot_rate_by_juror"][seat]) for seat in SEATS]
    return firing(Panel([rule(given["rule"])], SEATS).chances([law(b * (1 - b), b * (1 - b)) for b in rates]))


def sign_test(given):
    signs = [1] * given["positive"] + [-1] * given["negative"] + [0] * given["ties"]
    return {"greater": sign_flip(signs), "two_sided": two_sided(sign_flip(signs), sign_flip(-s for s in signs))}


def adjusted(given):
    values = holm([F(p) for p in given["p"]])
    return {"adjusted": values, "reject": [p <= F(given["alpha"]) for p in values]}


def permuted(given):
    def group(name):
        return given.get(name) or [
            v for v, n in zip(given["values"], given[f"{name}_counts"], strict=True) for _ in range(n)
        ]

    return permutation(group("x"), group("y"))


KINDS = {
    "rule_probability": lambda g: chance(g["rule"], g["units"], g["p_plus"], g["p_minus"]),
    "familywise": familywise,
    "gate_probability": gate,
    "rule_probability_slot_bias": slot_bias,
    "rule_probability_juror_taste": lambda g: firing(
        Panel([rule(g["rule"])], SEATS).chances_with_taste(SEATS, [2] * 9, F(g["vote_icc"]))
    ),
    "sign_test": sign_test,
    "holm": adjusted,
    "sign_flip": lambda g: sign_flip(g["totals"]),
    "two_sample_permutation": permuted,
    "equivalence_tost": lambda g: below_margin(g["units"], g["net_score"], F(g["margin"]))[0],
    "consistency_chance": lambda g: consistency_by_chance(F(g["p_first"]), F(g["p_second"]), F(g["p_none"])),
    "agreement": lambda g: fleiss_kappa(g["unit_scores_item_by_juror"]),
}
# These are of whole designs, and are tested with the examples.
ELSEWHERE = {"stage_reservation", "call_count"}


def test_known_answers():
    cases = [
        c for c in json.loads(shared("data", "known-answers.json").read_text())["cases"] if c["kind"] not in ELSEWHERE
    ]
    found = {case["id"]: KINDS[case["kind"]](case["inputs"]) for case in cases}
    assert json.loads(json.dumps(found, default=str)) == {case["id"]: case["expected"] for case in cases}


def test_the_worst_sizes_over_independent_symmetric_units():
    assert worst_size(Rule(7, max_against=0), SEATS) == F(1, 128)
    assert worst_size(Rule(7, max_against=0, unanimous_jurors=2), SEATS) == F(1, 128)
    assert worst_size(Rule(5, max_against=0, either=True), SEATS[:6]) == F(1, 16)
