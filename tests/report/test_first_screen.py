"""What a newcomer reads first. Every juror here is simulated or a function, and the labels are made up."""

import json
import re

import pytest

import voirdire
from support import BETTER, make, pairs, simulated, write_table

SEES = '[findings.sees]\nabout = "Sees errors"\ntest = "sign-flip"\narm = "main"\n'


def summary(folder):
    return (folder / "summary.md").read_text("utf-8").replace("\\", "")


def test_a_ranking_names_the_winner_its_counts_and_its_own_chance(cli, run, tmp_path):
    rows = [{"source": each["source"], "Acme": each["rival"], "Borealis": each["text"]} for each in pairs(20)]
    rest = '[findings.best]\ntest = "ranking"\n'
    run(
        make(tmp_path, simulated(accuracy=1, ranking=["Borealis"]), rest, rows, arm='candidates = ["Acme", "Borealis"]')
    )
    said = (
        "Borealis is the better. Borealis was chosen on 20 of 20 rows, Acme on none, and none were undecided. "
        "Luck would do that about once in 500,000."
    )
    ran = cli("run", tmp_path)
    assert said in ran.said
    assert said in summary(tmp_path)
    assert said in re.sub("<[^>]+>", "", (tmp_path / "report.html").read_text("utf-8"))
    assert len(ran.out.splitlines()) <= 24
    assert str(tmp_path / "report.html") in ran.out
    assert "That is not known: this experiment does not test it." in ran.said


def test_a_coin_gets_no_winner(run, tmp_path):
    run(make(tmp_path, simulated(accuracy=0), rows=20))
    assert "Not shown." in summary(tmp_path)
    assert "Shown." not in summary(tmp_path)


def imported(cli, folder, right):
    """A hundred pairs, of which each judge has so many right in both orders, and the rest wrong."""
    rows = [
        {
            "item": n,
            "juror": judge,
            "first": first,
            "preference": "A" if (first == ["text", "rival"][n % 2]) == (n < count) else "B",
            "expected": ["text", "rival"][n % 2],
        }
        for judge, count in right.items()
        for n in range(100)
        for first in ("text", "rival")
    ]
    write_table(folder / "votes.csv", rows)
    return cli("import", folder / "votes.csv", folder / "e").said


def test_each_judge_has_its_own_headline(cli, tmp_path):
    said = imported(cli, tmp_path, {"good": 83, "fair": 58, "poor": 40})
    good, fair, poor = re.split("(?:good|fair|poor) agreed", said)[1:]
    assert ("83 of 100" in good, "58 of 100" in fair, "40 of 100" in poor) == (True, True, True)
    assert ["not certain" in each for each in (good, fair, poor)] == [False, True, False]
    assert ["without reading" in each.partition("Agreement with")[0] for each in (good, fair, poor)] == [0, 0, 1]


def test_an_import_claims_no_registration_and_no_price(cli, tmp_path):
    imported(cli, tmp_path, {"j": 83})
    report = (tmp_path / "e" / "report.md").read_text("utf-8")
    assert [
        words for words in ("before any answer", "0.0000", "registered before", "+1 is for") if words in report
    ] == []


def test_one_jurors_row_does_not_bear_the_mark_of_another(tmp_path):
    experiment = voirdire.Experiment(make(tmp_path, simulated(accuracy=1) + '[jurors.own]\nprovider = "function"\n'))
    experiment.freeze()
    experiment.run(jurors={"own": lambda question: {"preference": "A"}})
    rows = [line for line in (tmp_path / "report.md").read_text("utf-8").splitlines() if line.startswith("|")]
    assert any("| sim |" in row and "SIMULATED" in row for row in rows)
    assert {"SIMULATED" in row for row in rows if "| own |" in row} == {False}


@pytest.mark.parametrize(
    ("accuracy", "said"),
    [
        (1, "It passed the check set beforehand: “Sees errors”."),
        (0, "No. It did not pass the check set beforehand: “Sees errors”."),
    ],
)
def test_the_judges_standing_follows_its_gate(cli, tmp_path, accuracy, said):
    gate = '[gates.g]\nrequires = "sees"\notherwise = "withhold"\nfigures = "better"\n'
    cli("freeze", make(tmp_path, simulated(accuracy=accuracy), BETTER + SEES + gate))
    assert f"Can the judge be trusted? {said}" in cli("run", tmp_path, status=None).said


def test_a_comparison_that_was_never_bought_says_nothing_of_agreement(cli, tmp_path):
    rows = [
        {
            "source": f"Quelle {n}",
            "Acme": (text := f"The ferry did not reach the town before {n + 2} o'clock, and the big shop was closed."),
            "Borealis": text if n % 2 else text + " Sorry.",
            "expected": "Acme" if n % 3 else "Borealis",
        }
        for n in range(60)
    ]
    write_table(tmp_path / "t.csv", rows)
    cli("init", folder := tmp_path / "e", "--from", tmp_path / "t.csv", "--juror", "simulated:,accuracy=0,slot=1")
    cli("freeze", folder)
    assert "agreed with the people" not in cli("run", folder, status=None).said
    results = json.loads((folder / "results.json").read_text("utf-8"))
    assert (results["status"], results.get("against_people", {})) == ("stopped", {})
