from collections import Counter
from fractions import Fraction as F
from math import sqrt

import pytest

import voirdire
from support import BETTER, PRICE, make, pairs, simulated

COUNT = '[findings.many]\ntest = "count"\nmin_for = 8\n[findings.some]\ntest = "count"\nmin_for = 3\n'
TAILS = BETTER + BETTER.replace("better", "worse") + 'direction = "less"\n'


def reading(name, logic):
    return f'[readings.{name}]\n{logic}\ntext = "{name}"\n'


def problems(folder, **parts):
    return {each["id"]: each for each in voirdire.Experiment(make(folder, **parts)).check(runs=100)["problems"]}


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"rows": 5}, []),
        ({"rows": 4}, ["unreachable:better"]),
        (
            {"rest": TAILS + 'alpha = 0.01\n[claims.c]\nall = "better"\nnone = "worse"', "rows": 6},
            ["unreachable:worse"],
        ),
        ({"rest": TAILS + '[claims.c]\nall = ["better", "worse"]'}, ["unreachable:c"]),
        ({"rest": COUNT + '[claims.c]\nall = "many"\nnone = "some"'}, ["unreachable:c"]),
        ({"rest": COUNT + reading("a", 'all = "many"') + reading("b", 'none = "some"')}, ["no-reading:outcome"]),
        ({"rest": COUNT + reading("a", 'all = "some"') + reading("b", 'none = "many"')}, ["two-readings:outcome"]),
        (
            {
                "rest": COUNT
                + reading("a", 'all = "many"')
                + reading("b", 'all = "some"\nnone = "many"')
                + reading("c", 'none = "some"')
            },
            [],
        ),
        (
            {"rest": COUNT + '[claims.few]\nnone = "many"\n[predictions.p]\nany = ["some", "few"]\ntext = "p"'},
            ["unfalsifiable:p"],
        ),
        (
            {"rest": COUNT + '[gates.g]\nrequires = "many"\notherwise = "stop"', "arm": 'role = "sham"'},
            ["gate-rejects-perfect-jury:g"],
        ),
        (
            {
                "rest": BETTER + 'sense = "voice"\n[claims.c]\nall = "better"',
                "task": 'senses = { accuracy = "", voice = "" }',
                "arm": 'admissible = "accuracy"',
            },
            ["inadmissible:better"],
        ),
    ],
)
def test_blocking_problems(tmp_path, parts, expected):
    assert [name for name, each in problems(tmp_path, **parts).items() if each["blocks"]] == expected


def test_opposite_tests_need_no_reading_for_holding_together(tmp_path):
    rest = (
        TAILS
        + reading("a", 'all = "better"')
        + reading("b", 'all = "worse"')
        + reading("c", 'none = ["better", "worse"]')
    )
    assert not [name for name in problems(tmp_path, rest=rest) if "reading" in name]


def test_warnings_for_money_power_clusters_controls_and_own_text(tmp_path):
    (tmp_path / "voirdire.toml").write_text("daily_cap = 0.001")
    juror = f'[jurors.j]\nprovider = "openrouter"\nmodel = "lab/writer"\nmax_tokens = 99\n{PRICE}\n'
    found = problems(
        tmp_path / "e",
        jurors=juror,
        rows=5,
        ceiling="0.001",
        rest=BETTER + '[texts.t]\nfile = "pairs.csv"\nmodel = "writer"',
    )
    assert set(found) == {
        "over-ceiling:main",
        "over-daily-cap:main",
        "low-power:better",
        "few-clusters:better",
        "no-control:better",
        "self-judging:j",
    }
    assert all(each["severity"] == "warning" and each["mend"] for each in found.values())


def test_a_workspace_may_hold_a_standing_disposition(tmp_path):
    (tmp_path / "voirdire.toml").write_text('[dispositions.unreachable]\ndecision = "limitation"\nreason = "Pilots."')
    assert not problems(tmp_path / "e", rows=4)["unreachable:better"]["blocks"]


def test_rehearsals_agree_with_the_audit(tmp_path):
    """A few here. benchmarks/audit.py runs thousands."""
    rest = (
        BETTER
        + '[findings.many]\ntest = "count"\nmin_for = 4\nmax_against = 0\n[juries.mine]\naccuracy = 0.6\nslot = 0.7\n'
    )
    experiment, runs = voirdire.Experiment(make(tmp_path, simulated(), rest, rows=8)), 60
    chances = experiment.check(runs=2000)["chances"]["findings"]
    held = Counter(
        n
        for seed in range(runs)
        for n, each in experiment.rehearse("mine", seed)["findings"].items()
        if each["outcome"] == "holds"
    )
    assert (chances["many"]["mine"]["exact"], chances["better"]["mine"]["exact"]) == (True, False)
    for name, by_jury in chances.items():
        chance = by_jury["mine"]["decimal"]
        assert abs(held[name] / runs - chance) < 3 * sqrt(chance * (1 - chance) / runs)


def test_power_gives_a_rules_error_rates(cli):
    rates = cli(
        "power", "--units", 9, "--min-for", 7, "--max-against", 0, "--p-for", 0.8, "--p-against", 0.05, "--json"
    ).json
    assert (rates["null"], round(float(F(rates["power"])), 3)) == ("163/262144", 0.531)
    rates = cli("power", "--units", 6, "--min-for", 5, "--max-against", 0, "--either", "--json").json
    assert (rates["null"], rates["power"]) == ("13/2048", "35651603/64000000")
    assert (
        "55/262144"
        in cli("power", "--units", 9, "--min-for", 7, "--max-against", 0, "--jurors", 3, "--unanimous-jurors", 2).out
    )
    assert "do not fit into 1" in cli("power", "--units", 9, "--p-for", 0.9, "--p-against", 0.5, status=2).err


def test_power_finds_the_cheapest_design(cli):
    wanted = ("power", "--target", 0.9, "--alpha", 0.001, "--call-usd", 0.05, "--call-usd", 0.01, "--json")
    found = cli(*wanted).json
    assert (found["items"], found["jurors"], found["min_for"], found["usd"]) == (13, 1, 9, "0.2600")
    assert cli(*wanted, "--max-items", 8).json["jurors"] == 2
    cli(*wanted, "--max-items", 2, status=1)
    assert [
        cli("power", "--target", 0.8, "--alpha", alpha, "--sign", "--json").json["items"] for alpha in (0.001, 0.025)
    ] == [20, 11]


def test_rows_that_repeat_or_lack_their_source_are_pointed_out(tmp_path):
    rows = pairs(8)
    assert not {"repeated-items:main", "missing-source:main"} & set(problems(tmp_path, rows=rows))
    found = problems(tmp_path, rows=[*rows, rows[0] | {"id": "again"}, rows[1] | {"id": "bare", "source": ""}])
    assert '"again" repeats "r0"' in found["repeated-items:main"]["message"]
    assert '"bare"' in found["missing-source:main"]["message"]
