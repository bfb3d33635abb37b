"""A table with a row for each system's text, of which one system is asked about."""

import pytest

from support import write_table

SIMULATED = "--juror", "simulated:accuracy=1"


def long_table(system="system", label="human"):
    """Each item has a label for one system. People pass all of one's texts, and none of the other's."""
    return [
        {
            "id": n,
            "source": f"Wann öffnet der Laden {n}?",
            system: name,
            "text": f"Shop {n} opens at {hour} in the morning.",
            label: verdict if n % 4 == turn else "",
        }
        for n in range(80)
        for turn, (name, hour, verdict) in enumerate([("old", "nine", "fail"), ("new", "eight", "pass")])
    ]


@pytest.mark.parametrize(("system", "label"), [("system", "human"), ("system", "expected"), ("setup", "human")])
def test_a_systems_rate_rests_on_its_own_texts_and_labels(tmp_path, cli, run, system, label):
    write_table(tmp_path / "t.csv", long_table(system, label))
    options = "--ask", "rate", "--single", "--random-labels", "--candidate", "new", "--column", f"expected={label}"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED, *options)
    (rate,) = (each for each in run(tmp_path / "e")["findings"].values() if each["test"] == "corrected")
    assert (rate["rows"], rate["labelled"], rate["estimate"]) == (80, 20, "1")


def test_a_column_of_labels_that_is_not_there_is_named(tmp_path, cli):
    write_table(tmp_path / "t.csv", [row for row in long_table() if row["system"] == "new"])
    arguments = "--from", tmp_path / "t.csv", *SIMULATED, "--single", "--column", "expected=expected"
    assert 'there is no column "expected"' in cli("init", tmp_path / "e", *arguments, status=2).said


@pytest.mark.parametrize("system", ["model", "setup"])
@pytest.mark.parametrize("other", ["grader", "winner"])
def test_another_column_with_a_systems_name_is_not_that_of_systems(tmp_path, cli, run, system, other):
    names = {"grader": ["new"], "winner": ["new", "old"]}[other]
    write_table(tmp_path / "t.csv", [{other: names[row["id"] % len(names)]} | row for row in long_table(system)])
    options = "--ask", "rate", "--single", "--random-labels", "--candidate", "new", "--column", "expected=human"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED, *options)
    (rate,) = (each for each in run(tmp_path / "e")["findings"].values() if each["test"] == "corrected")
    assert (rate["rows"], rate["labelled"], rate["estimate"]) == (80, 20, "1")


def test_two_columns_that_could_name_the_systems_are_asked_about(tmp_path, cli):
    write_table(tmp_path / "t.csv", [{"best": ("new", "old")[row["id"] % 2]} | row for row in long_table("setup")])
    arguments = "--from", tmp_path / "t.csv", *SIMULATED, "--single", "--candidate", "new"
    said = cli("init", tmp_path / "e", *arguments, status=2).said
    assert "--column system=best" in said and "--column system=setup" in said


@pytest.mark.parametrize(
    ("expected", "are_labels"), [(lambda n: ("new", "old")[n % 3 == 0], True), ("It opens at {} sharp.".format, False)]
)
def test_an_expected_that_is_of_the_whole_row_is_read_as_in_a_wide_table(tmp_path, cli, expected, are_labels):
    write_table(tmp_path / "t.csv", [row | {"expected": expected(row["id"])} for row in long_table()])
    said = cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED).said
    assert ("People's labels: expected" in said) == are_labels
    cli("freeze", tmp_path / "e")


def test_a_reference_that_is_written_once_is_every_systems_though_one_is_short(tmp_path, cli):
    rows = [row | {"gold": "No" if row["id"] == 7 else f"At {row['id']} sharp"} for row in long_table()]
    write_table(tmp_path / "t.csv", [row | {"gold": ""} if row["system"] == "new" else row for row in rows])
    (tmp_path / "p.txt").write_text("Q: {source}\nRight: {gold}\nA: {text}\nReply pass or fail.")
    options = "--single", "--prompt", tmp_path / "p.txt", "--ask", "agree"
    said = cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED, *options).said
    assert "Shown in your prompt: gold" in said


@pytest.mark.parametrize("written", ["human", "human_*"])
def test_labels_that_happen_to_be_the_same_for_all_systems_are_each_systems(tmp_path, cli, run, written):
    rows = [row | {"human": "" if row["id"] % 4 else ("pass", "fail")[row["id"] % 8 == 0]} for row in long_table()]
    write_table(tmp_path / "t.csv", rows)
    options = "--ask", "rate", "--single", "--random-labels", "--candidate", "new", "--column", f"expected={written}"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED, *options)
    (rate,) = (each for each in run(tmp_path / "e")["findings"].values() if each["test"] == "corrected")
    assert (rate["rows"], rate["labelled"], rate["estimate"]) == (80, 20, "1/2")
