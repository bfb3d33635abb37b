"""Findings on votes that a test scripts one by one, through a function juror."""

import re
import tempfile
from collections import Counter
from fractions import Fraction as F
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import voirdire
from support import BETTER, make, pairs, simulated
from voirdire.analysis.ballots import NO_SCORES, Ballots
from voirdire.analysis.findings import Findings
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.plan.expand import build_plan

SCRIPT = '[jurors.f]\nprovider = "function"\nscripted = true\n'
ANSWERED = '[dispositions.unreachable]\ndecision = "rebutted"\nreason = "A test."\n'


def scripted(folder, units, rest, senses=None, **parts):
    """Each unit is two letters, for the two orders: t for the text, r for the rival, n for none and v for void."""

    def juror(question):
        text_first = question.a.startswith("GOOD")
        row = int(re.search(r"<(\d+)>", question.a)[1])
        vote, slots = units[row][not text_first], "AB" if text_first else "BA"
        scores = (
            {slot: {s: pair[side] for s, pair in senses(row, text_first).items()} for side, slot in enumerate(slots)}
            if senses
            else {}
        )
        return "rubbish" if vote == "v" else scores | {"preference": {"t": slots[0], "r": slots[1], "n": "N"}[vote]}

    parts = {"rows": len(units), "task": "allow_none = true"} | parts
    experiment = voirdire.Experiment(make(folder, SCRIPT, rest + "\n" + ANSWERED, **parts))
    experiment.freeze()
    try:
        return experiment.run(jurors={"f": juror})
    except voirdire.Refused as void:
        assert "void" in str(void)
        return void.results


def test_a_unit_needs_both_orders_and_a_void_is_never_a_tie(tmp_path):
    arm = scripted(tmp_path, ["tt", "rr", "tr", "tn", "nn", "tv", "vv"], BETTER)["arms"]["main"]
    assert arm["units"] == {"for": 1, "against": 1, "split": 3, "incomplete": 2}
    assert arm["votes"] == {"text": 5, "rival": 3, "none": 3, "void": 3}


@pytest.mark.parametrize(
    ("units", "outcome", "p"),
    [
        (["tt"] * 5 + ["tv"], "holds", "1/32"),
        (["tt"] * 5 + ["vv"], "undetermined", "7/64"),
        (["tt", "tt", "rr", "tr", "tr", "vv"], "fails", "11/16"),
    ],
)
def test_with_void_votes_a_finding_is_decided_only_if_every_filling_agrees(tmp_path, units, outcome, p):
    finding = scripted(tmp_path, units, BETTER)["findings"]["better"]
    assert (finding["outcome"], finding["p"]) == (outcome, p)


def test_excluding_voids_reports_the_bounded_outcome_too(tmp_path):
    finding = scripted(tmp_path, ["tt"] * 5 + ["vv"], BETTER + 'missing = "exclude"')["findings"]["better"]
    assert [finding[key] for key in ("outcome", "p", "incomplete", "bounded")] == ["holds", "1/32", 1, "undetermined"]


def test_a_control_cannot_pass_because_calls_failed(tmp_path):
    rest = (
        '[findings.fires]\ntest = "count"\nmin_for = 5\nmax_against = 0\neither = true\n[claims.clear]\n'
        'none = "fires"\n'
    )
    rest += (
        '[readings.yes]\nall = "clear"\ntext = "Clear."\n[readings.no]\nnone = "clear"\n'
        'text = "Not clear."\n[predictions.p]\nall = "clear"\ntext = "It clears."'
    )
    results = scripted(tmp_path, ["tt"] * 4 + ["tv"] * 2, rest)
    assert (results["claims"]["clear"]["outcome"], results["predictions"]["p"]["outcome"]) == (
        "undetermined",
        "untested",
    )
    assert "do not determine" in results["readings"]["outcome"]["text"]


def test_the_rows_of_a_cluster_count_once(tmp_path):
    rows = pairs(12, cluster=lambda n: f"doc{n // 2}")
    assert scripted(tmp_path, ["tt"] * 12, BETTER, rows=rows)["findings"]["better"]["p"] == "1/64"


def test_unequal_clusters_weigh_the_same(tmp_path):
    rows = pairs(6, cluster=lambda n: "big" if n < 4 else n)
    finding = scripted(tmp_path, ["tt"] * 4 + ["rr", "tt"], BETTER, rows=rows)["findings"]["better"]
    assert (finding["p"], finding["effect"]) == ("1/2", "1/3")


def test_a_text_against_itself_gives_p_of_one(tmp_path):
    rows = [row | {"rival": row["text"]} for row in pairs(8)]
    results = scripted(tmp_path, [], BETTER, rows=rows)
    assert (results["findings"]["better"]["p"], results["spend"]["attempts"]) == ("1", 0)


def test_a_margin_on_its_boundary_is_judged_exactly(tmp_path):
    """Drops that total 23 against 10, 10, 9 and 9 over 18 calls are 0.75 apart, which floats put just under."""
    totals = {"accuracy": 23, "a": 10, "b": 10, "c": 9, "d": 9}

    def senses(row, text_first):
        return {sense: (5, 5 - (total + 2 * row + text_first) // 18) for sense, total in totals.items()}

    drop = 'test = "drop"\nsense = "accuracy"\nless_mean_of = ["a", "b", "c", "d"]\n'
    rest = f"[findings.at-least]\n{drop}min = 0.75\n[findings.more]\n{drop}above = 0.75\n"
    task = "senses = { " + ", ".join(f'{sense} = ""' for sense in totals) + " }"
    findings = scripted(tmp_path, ["tt"] * 9, rest, senses, task=task)["findings"]
    assert [(each["value"], each["outcome"]) for each in findings.values()] == [("3/4", "holds"), ("3/4", "fails")]


def test_an_inadmissible_sense_is_a_comparator_and_no_outcome(tmp_path):
    rest = BETTER + 'sense = "voice"\n' + BETTER.replace("better", "accurate") + 'sense = "accuracy"'
    parts = {"task": 'senses = { accuracy = "", voice = "" }', "arm": 'admissible = ["accuracy"]'}
    findings = scripted(tmp_path, ["rr"] * 6, rest, lambda *_: {"accuracy": (6, 2), "voice": (6, 2)}, **parts)[
        "findings"
    ]
    assert [(each["outcome"], each["reason"], each["p"]) for each in findings.values()] == [
        ("undetermined", "comparator", "1/64"),
        ("holds", None, "1/64"),
    ]


GATE = (
    BETTER
    + '[findings.answered]\ntest = "rate"\nof = "void"\nmax = 0.1\n[gates.g]\nrequires = "answered"\notherwise = '
)


@pytest.mark.parametrize(("voids", "status", "outcome"), [(2, "complete", "holds"), (3, "void", "undetermined")])
def test_the_void_limit_allows_exactly_a_tenth(tmp_path, voids, status, outcome):
    results = scripted(tmp_path, ["tv"] * voids + ["tt"] * (10 - voids), GATE + '"void"')
    assert (results["status"], results["findings"]["better"]["outcome"]) == (status, outcome)


def test_a_withheld_figure_is_absent_from_every_report(tmp_path):
    results = scripted(tmp_path, ["tv"] * 3 + ["tt"] * 11, GATE + '"withhold"\nfigures = ["better", "arms.main"]')
    assert (results["findings"]["better"]["p"], results["arms"]["main"]["votes"]) == (None, None)
    for name in ("results.json", "report.md", "report.html"):
        text = (tmp_path / name).read_text()
        assert "WITHHELD" in text.upper()
        assert not [figure for figure in ("1/2048", "0.000488", "11 up", "25 / 0") if figure in text]


def test_order_consistency_stands_beside_its_true_chance(tmp_path):
    rest = '[findings.c]\ntest = "rate"\nof = "consistent"\nabove = 0.5'
    finding = scripted(tmp_path, ["nn"] * 4 + ["tr"], rest)["findings"]["c"]
    assert (finding["value"], finding["chance"]) == ("4/5", "16/25")
    assert F(finding["p_chance"]) == F(16, 25) ** 5 + 5 * F(16, 25) ** 4 * F(9, 25)


def test_metrics_get_the_null_that_fits_them(run, tmp_path):
    jurors = "".join(simulated(name, accuracy=1, blind_to_order=True) for name in "abc")
    rule = '[findings.r]\ntest = "count"\nmin_for = 7\nmax_against = 0'
    results = run(make(tmp_path, jurors, rule, rows=3, task='senses = { accuracy = "", voice = "" }'))
    assert (results["findings"]["r"]["null"], results["findings"]["r"]["null_clustered"]) == ("1/512", "1/8")
    assert (results["arms"]["main"]["drops"], results["arms"]["main"]["slots"]) == ({}, {"first": 0, "second": 0})


def test_a_contrast_may_compare_jurors_and_shows_a_drift_to_one_slot(run, tmp_path):
    rest = BETTER + 'level = "vote"\nwhere = { juror = "slot" }\nminus = { juror = "sees" }\ndirection = "less"'
    finding = run(make(tmp_path, simulated("sees", accuracy=1) + simulated("slot", slot=1), rest))["findings"]["better"]
    assert (finding["p"], finding["effect"], finding["first_slot_change"]) == ("1/4096", "-1", "1/2")
    assert finding["effect_in_order"] == {"text-first": "0", "rival-first": "-2"}


def test_leaving_a_juror_out_shows_what_rests_on_it(run, tmp_path):
    results = run(make(tmp_path, simulated("sees", accuracy=1) + simulated("slot", slot=1)))
    assert results["leave_one_out"]["juror"] == {"sees": {"better": "fails"}, "slot": {"better": "holds"}}
    assert results["arms"]["main"]["agreement"]["kappa"] == "-1"


EVERY_KIND = """
[conditions.x]
[conditions.y]
[findings]
flip = { test = "sign-flip", alpha = 0.3 }
less = { test = "sign-flip", direction = "less", alpha = 0.3, family = "f" }
either = { test = "sign-flip", direction = "either", cluster = "cell", alpha = 0.3 }
band = { test = "count", min_for = 2, max_for = 3, unanimous_jurors = 0 }
mirror = { test = "count", min_for = 3, max_against = 1, either = true }
permuted = { test = "permutation", where = { condition = "y" }, versus = { condition = "x" }, alpha = 0.3 }
same = { test = "equivalence", margin = 0.7, alpha = 0.3 }
first = { test = "rate", of = "first", ties = "drop", min = 0.4, max = 0.6 }
steady = { test = "rate", of = "consistent", above = 0.4 }
decided = { test = "decided", min = 2 }
[findings.sign]
test = "sign"
level = "vote"
cluster = "cell"
where = { condition = "y" }
minus = { condition = "x" }
alpha = 0.3
family = "f"
"""


@pytest.fixture(scope="module")
def findings():
    with tempfile.TemporaryDirectory() as folder:
        files = Files(make(Path(folder), rest=EVERY_KIND, rows=3, task="allow_none = true"))
        return Findings(build_plan(load_design(files), files))


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([1, 1, 0, -1]), min_size=12, max_size=12),
    st.sets(st.integers(0, 11), min_size=1, max_size=3),
)
def test_a_decided_finding_is_so_under_every_filling(findings, votes, voids):
    def decide(filling):
        cast = [dict(zip(voids, filling, strict=True)).get(at, vote) for at, vote in enumerate(votes)]
        return findings.decide(Ballots(findings.plan, cast, [NO_SCORES] * 12))

    filled = [decide(filling) for filling in product((1, 0, -1), repeat=len(voids))]
    for name, outcome in decide([None] * len(voids)).items():
        outcomes = Counter(each[name] for each in filled)
        assert outcome is None or list(outcomes) == [outcome]
        if name in ("flip", "band", "mirror", "permuted", "decided"):
            assert (outcome is None) == (len(outcomes) > 1)


def test_excluding_voids_cannot_pass_a_control_on_no_votes(tmp_path):
    rest = '[findings.quiet]\ntest = "count"\nmax_for = 2\nmissing = "exclude"'
    assert scripted(tmp_path, ["tv"] * 6, rest)["findings"]["quiet"]["outcome"] == "undetermined"


def test_a_gates_label_reaches_every_claim_above_and_the_first_screen(tmp_path):
    rest = GATE + '"label"\nfigures = "inner"\ntext = "Shaky"\n[claims]\ninner.all = "better"\nouter.all = "inner"'
    assert scripted(tmp_path, ["tv"] * 3 + ["tt"] * 11, rest)["claims"]["outer"]["labels"] == ["SIMULATED", "Shaky"]
    assert "A check failed, so the result is marked: Shaky" in (tmp_path / "summary.md").read_text()


def ranked(folder, wins, rest=""):
    """`wins` has the pairs of winner and loser. Any other pair ties."""

    def juror(question):
        a, b = question.a[0], question.b[0]
        return {"preference": "A" if a + b in wins else "B" if b + a in wins else "N"}

    rows = [{name: f"{name} {n}" for name in "abc"} for n in range(8)]
    rest = f'[findings.best]\ntest = "ranking"\n{rest}'
    make(folder, SCRIPT, rest, rows=rows, task="allow_none = true", arm='candidates = ["a", "b", "c"]')
    experiment = voirdire.Experiment(folder)
    experiment.freeze()
    return experiment.run(jurors={"f": juror})["findings"]["best"]


@pytest.mark.parametrize(
    ("wins", "winner", "unseparated"),
    [
        (["ab", "ac"], "a", ["a"]),
        (["ca", "cb", "ab"], "c", ["c"]),
        (["ab", "bc"], None, ["a", "c"]),
        (["ac", "bc"], None, ["a", "b"]),
        (["ab", "bc", "ca"], None, ["a", "b", "c"]),
    ],
)
def test_a_winner_beats_every_other_candidate(tmp_path, wins, winner, unseparated):
    best = ranked(tmp_path, wins)
    assert (best["outcome"], best["winner"], best["unseparated"]) == (
        "holds" if winner else "fails",
        winner,
        unseparated,
    )


def test_a_ranking_that_gives_no_verdict_names_no_winner(tmp_path):
    best = ranked(tmp_path, ["ab", "ac"], "descriptive = true")
    assert (best["outcome"], best["winner"], best["groups"]["juror"]["f"]["winner"]) == ("undetermined", None, None)


def test_a_sensitivity_analysis_cannot_cut_units_in_half(cli, tmp_path):
    one_order = '[sensitivity.s]\nwithout = { order = "text-first" }\n'
    assert "cannot be narrowed by order" in cli("check", make(tmp_path, rest=BETTER + one_order), status=2).err
    results = scripted(tmp_path, ["tr"] * 2 + ["rt"] * 8, f'{BETTER}level = "vote"\n{one_order}')
    assert results["sensitivity"] == {"s": {"better": "fails"}}


def test_a_ranking_is_of_votes_for_candidates_and_says_who_never_met(cli, run, tmp_path):
    rows, arm = pairs(8, third=lambda n: f"THIRD {n}"), 'candidates = ["text", "third"]\nbaseline = "rival"'
    best = '[findings.best]\ntest = "ranking"\n'
    assert "findings.best.toward" in cli("check", make(tmp_path, rest=best + 'toward = "first"'), status=2).err
    run(make(tmp_path, simulated(accuracy=1, ranking=["text", "rival", "third"]), best, rows=rows, arm=arm))
    assert "cannot separate text, third (never compared: text and third)" in cli("report", tmp_path).said
