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
