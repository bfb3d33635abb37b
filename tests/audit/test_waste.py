"""The audit stops a design that would waste its money or its rows."""

import pytest

import voirdire
from support import BETTER, change, make, pairs, simulated, write_table

CANDIDATES = 'candidates = ["text", "rival"]'


def problems(folder, runs=20):
    return {each["id"]: each for each in voirdire.Experiment(folder).check(runs=runs)["problems"]}


def blocking(folder):
    return [name for name, each in problems(folder).items() if each["blocks"]]


def test_a_main_finding_that_cannot_hold_blocks_even_beside_a_claim(tmp_path):
    rest = (
        '[findings]\nbest = { test = "ranking" }\nfine = { test = "rate", of = "void", max = 1 '
        '}\n[claims.c]\nall = "fine"\n'
    )
    rest += '[gates.g]\nrequires = "c"\notherwise = "stop"'
    found = problems(make(tmp_path, rest=rest, rows=pairs(40, cluster=lambda n: n % 4), arm=CANDIDATES))
    assert (
        found["unreachable:best"]["blocks"],
        "more rows in those will not help" in found["unreachable:best"]["mend"],
    ) == (True, True)


def test_init_writes_no_ranking_that_a_group_could_not_decide(cli, tmp_path):
    text = "The {} crates were not ready in Oslo, although the cart had come{}".format
    rows = [
        {
            "source": f"Q {n}",
            "language": ("de", "fr")[n % 2],
            "cluster": n % 10,
            "a": text(n + 2, "."),
            "b": text(n + 2, "!"),
        }
        for n in range(80)
    ]
    write_table(tmp_path / "t.csv", rows)
    assert (
        "No outcome can make"
        in cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--juror", "simulated", status=2).err
    )


@pytest.mark.parametrize("test", ['"ranking"', '"dose"\narm = "main"'])
def test_rankings_and_doses_get_the_warnings_and_error_rates_of_any_test(tmp_path, test):
    make(tmp_path, rest=f"[findings.f]\ntest = {test}", rows=5)
    assert {"few-clusters:f", "no-control:f"} <= problems(tmp_path).keys()
    assert voirdire.Experiment(tmp_path).check(runs=20)["rules"]["f"]["smallest_p"] in ("1/32", "1/16")


@pytest.mark.parametrize(("task", "expected"), [("", ["tie-not-allowed:sim"]), ("allow_none = true", [])])
def test_a_label_for_a_tie_needs_ties_to_be_allowed(tmp_path, task, expected):
    prompt = '[jurors.sim.prompt]\nuser = "{{ a }} {{ b }}"\npattern = "(A|B|C)"\nlabels = { C = "N" }'
    assert blocking(make(tmp_path, simulated() + prompt, task=task)) == expected


@pytest.mark.parametrize(("task", "expected"), [("", ["forced-tie:task"]), ("allow_none = true", [])])
def test_expected_ties_under_a_forced_choice(tmp_path, task, expected):
    rest, rows = (
        '[findings.r]\ntest = "rate"\nof = "correct"\nmin = 0.8',
        pairs(9, expected=lambda n: ("tie", "text")[n % 2]),
    )
    assert blocking(make(tmp_path, rest=rest, rows=rows, task=task)) == expected


@pytest.mark.parametrize(("same_rows", "expected"), [(False, ["shared-clusters:both"]), (True, [])])
def test_two_tables_without_ids(tmp_path, same_rows, expected):
    rows = [{"text": f"One {n}.", "rival": f"Two {n}."} for n in range(12)]
    make(tmp_path, rest='[arms.more]\npairs = "more.csv"\n[findings.both]\ntest = "sign-flip"', rows=rows[:6])
    write_table(tmp_path / "more.csv", [row | {"rival": "Other."} for row in (rows[:6] if same_rows else rows[6:])])
    assert blocking(tmp_path) == expected


def test_a_column_that_a_factor_hides(cli, tmp_path):
    make(tmp_path, rows=pairs(12, stage=lambda n: ("draft", "final")[n % 2]))
    assert problems(tmp_path)["shadowed-column:stage"]["severity"] == "warning"
    change(tmp_path / "design.toml", BETTER, BETTER + 'by = "stage"\n')
    assert blocking(tmp_path) == ["shadowed-column:stage"]
    change(tmp_path / "design.toml", 'by = "stage"', 'where = { stage = "draft" }')
    assert 'The column "stage" is hidden' in cli("check", tmp_path, status=2).err


def test_a_slot_only_jury_passes_equivalence_and_check_says_so(tmp_path):
    make(tmp_path, rest='[findings.close]\ntest = "equivalence"\nmargin = 0.3', rows=40)
    assert "slot-only" in problems(tmp_path)["credits-blind-jury:close"]["message"]


def test_the_disclosure_designs_main_faults_are_found_with_the_usual_runs(tmp_path):
    voirdire.init(tmp_path, example="disclosure")
    assert {"dependent-cells:P1a", "dependent-cells:P1b"} <= problems(tmp_path, runs=0).keys()
    assert "credits-slot-drift:shown" in problems(tmp_path, runs=None)


def test_a_rate_of_void_votes_can_hold_in_any_subset(tmp_path):
    voirdire.init(tmp_path, example="tier-d")
    assert "answered" not in problems(tmp_path)["unreachable-in-subset:without-P5"]["message"]


def test_a_problem_that_is_found_later_does_not_strand_a_run_that_needs_more_money(cli, run, tmp_path):
    (tmp_path / "voirdire.toml").write_text('[dispositions.unreachable]\ndecision = "limitation"\nreason = "A pilot."')
    run(folder := make(tmp_path / "e", rows=4))
    (tmp_path / "voirdire.toml").write_text("")
    change(folder / "design.toml", "2.00", "3.00")
    cli("amend", folder, "--reason", "more money")
    change(folder / "design.toml", BETTER, BETTER + "alpha = 0.01\n")
    cli("amend", folder, "--reason", "stricter", status=1)
