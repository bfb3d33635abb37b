"""What share of a user's texts people would pass."""

import pytest

from support import write_table

RATE = "--ask", "rate", "--single", "--random-labels", "--juror", "simulated:accuracy=1"


def row(n, **cells):
    return {"id": n, "source": f"Wann öffnet der Laden {n}?", "text": f"Shop {n} opens at nine.", **cells}


def test_a_sample_for_a_rate_does_not_favour_small_clusters(tmp_path, cli, run):
    alone = [row(n, cluster=n, expected="pass") for n in range(100)]
    together = [row(n, cluster=f"chat {n % 5}", expected="fail") for n in range(100, 400)]
    write_table(tmp_path / "t.csv", alone + together)
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE, "--rows", 100)
    rate = run(tmp_path / "e")["findings"]["rate"]
    # A quarter pass. A row from each cluster first would find nineteen in twenty.
    assert rate["rows"] == 100 and 15 <= rate["strata"][0][2] + rate["strata"][1][2] <= 35


@pytest.mark.parametrize(("sound", "faulty"), [("no", "Yes"), ("0", "1"), ("pass", "fail")])
def test_a_word_that_means_a_fault_from_the_judge_is_no_pass_from_people(tmp_path, cli, sound, faulty):
    words = ("no", "yes") if sound == "pass" else (sound, faulty.lower())
    rows = [
        {"item": n, "reply": f"Invented: {words[n % 20 == 0]}", "expected": (sound, faulty)[n % 20 == 0]}
        for n in range(100)
    ]
    write_table(tmp_path / "t.csv", rows[:60] + [each | {"expected": ""} for each in rows[60:]])
    options = "--pattern", r"Invented: (\w+)", "--label", f"{words[0]}=pass", "--label", f"{words[1]}=fail"
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *options, "--random-labels", status=None).said
    assert ("People would pass about 95%" if sound == "pass" else "Write their labels as pass and fail") in said


def test_a_successor_can_do_without_a_column_that_only_broke_agreement_down(tmp_path, cli, run):
    rows = [row(n, expected="pass" if n % 3 else "fail") for n in range(60)]
    write_table(tmp_path / "old.csv", [each | {"topic": ("law", "food")[each["id"] % 2]} for each in rows])
    write_table(tmp_path / "new.csv", rows)
    cli("init", tmp_path / "old", "--from", tmp_path / "old.csv", *RATE)
    run(tmp_path / "old")
    cli("init", tmp_path / "new", "--like", tmp_path / "old", "--from", tmp_path / "new.csv")
    assert "UNREGISTERED" not in run(tmp_path / "new")["labels"]
    assert ["by topic" in (tmp_path / each / "report.md").read_text() for each in ("old", "new")] == [True, False]
