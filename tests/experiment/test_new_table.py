"""A later table that differs in shape from the one that its design was written for."""

import json

import pytest

from support import BETTER, change, completion, make, make_single, pairs, row_of, write_table
from voirdire.design import files
from voirdire.start import successor

ANSWER = '[dispositions.{}]\ndecision = "limitation"\nreason = "It is meant."\n[budget]'


def renamed(rows, old, new):
    return [{new if key == old else key: cell for key, cell in row.items()} for row in rows]


def follow(cli, old, rows):
    write_table(table := old.with_name(f"{old.name}+.csv"), rows)
    return (new := old.with_name(f"{old.name}+")), cli("init", new, "--like", old, "--from", table).said


@pytest.mark.parametrize(("column", "harm"), [("source", "see no source"), ("cluster", "counts as independent")])
def test_a_column_that_may_be_absent_cannot_be_lost_unseen(tmp_path, cli, run, service, column, harm):
    rows = pairs(48, cluster=lambda n: f"d{n // 2}")
    run(old := make(tmp_path / "old", service.juror(), rows=rows[:24]))
    new, said = follow(cli, old, later := renamed(rows[24:], column, "other"))
    assert harm in said
    assert harm in cli("freeze", new, status=1).said
    change(new / "design.toml", "[budget]", ANSWER.format("lost-column"))
    cli("freeze", new)
    assert f"{harm}. The author says: It is meant." in cli("run", new).said
    assert harm in follow(cli, new, later)[1]

    write_table(old / "pairs.csv", later)
    assert harm in cli("amend", old, "--reason", "New rows.", status=1).said


def test_a_column_may_be_taken_out_before_any_answer(tmp_path, cli):
    cli("freeze", make(tmp_path, rows=pairs(24, cluster=lambda n: f"d{n // 2}")))
    write_table(tmp_path / "pairs.csv", pairs(24))
    cli("amend", tmp_path, "--reason", "The rows are independent after all.")
    assert "counts as independent" not in cli("run", tmp_path).said


def labelled(labels):
    return [
        {"id": n, "source": f"When does shop <{n}> open?", "text": f"Shop {n} opens at eight.", "expected": label}
        for n, label in enumerate(labels)
    ]


@pytest.fixture
def agreement(tmp_path, cli, run, service):
    def on(first_labels, *options, unlabelled=20):
        service.reply = lambda body: completion(json.dumps({"pass": bool(row_of(body) % 2), "score": 3}))
        write_table(tmp_path / "t.csv", labelled([*first_labels * 10, *[""] * unlabelled]))
        juror = f"openai-compatible:m,base_url={service.url},input=1,output=1"
        arguments = "--ask", "agree", "--single", "--juror", juror, "--budget", "5", *options
        cli("init", tmp_path / "old", "--from", tmp_path / "t.csv", *arguments)
        run(tmp_path / "old")
        return tmp_path / "old"

    return on


@pytest.mark.parametrize(
    ("first", "later", "options"),
    [
        (["fail", "pass"], ["Pass", "FAIL"], []),
        (["1", "0"], ["1.0", "no"], []),
        (["3", "5"], ["1", "2"], ["--scale", "1-5"]),
    ],
    ids=["capitals", "other spellings", "new scores"],
)
def test_rows_that_are_labelled_later_are_counted(cli, run, agreement, first, later, options):
    new, _ = follow(cli, agreement(first, *options), labelled(first * 10 + later * 10))
    results = run(new)
    assert (results["against_people"]["m"]["judged"], results["labels"]) == (40, [])


def test_rows_that_have_no_label_yet_are_not_bought(cli, agreement):
    old = agreement(["fail", "pass"], unlabelled=0)
    _, said = follow(cli, old, labelled(["fail", "pass"] * 10 + [""] * 100))
    assert "20 answers are adopted" in said
    assert "It makes 8 calls" in said


def test_a_column_that_was_judged_can_move_into_the_question(tmp_path, cli):
    other = '[arms.other]\npairs = "pairs.csv"\nrival = "human"\n'
    rows = pairs(12, human=lambda n: f"A reference for {n}.")
    cli("freeze", make(tmp_path, rest=BETTER + other, rows=rows))
    make(tmp_path, rows=rows, task='instructions = "The reference is: {{ human }}"')
    cli("amend", tmp_path, "--reason", "That column is the reference.")
    assert "A reference for" in cli("check", tmp_path, "--prompt", "1").out


def test_labels_in_other_words_are_not_left_out_unseen(cli, agreement):
    new, _ = follow(cli, agreement(["fail", "pass"]), labelled(["fail", "pass"] * 10 + ["good", "bad"] * 10))
    said = cli("freeze", new, status=1).said
    assert '20 rows are left out, as arms.main.where does not list their labels, such as "good", "bad"' in said


def test_nor_are_they_in_a_first_design(tmp_path, cli):
    rest = '[people]\ncolumns = ["expected"]\n[findings.agrees]\ntest = "agreement"'
    rows = labelled(["fail", "pass"] * 10 + ["unsure"])
    make_single(tmp_path, rest=rest, rows=rows, arm='where = { expected = ["pass", "fail"] }')
    assert "1 rows are left out" in cli("freeze", tmp_path, status=1).said
    change(tmp_path / "design.toml", "[budget]", ANSWER.format("unlisted-labels"))
    cli("freeze", tmp_path)
    assert '"unsure". The author says: It is meant.' in cli("run", tmp_path).said


def test_ties_and_names_of_pairs_match_however_they_are_spelt(tmp_path, run):
    rows = pairs(12, expected=lambda n: ["Text", "RIVAL", "equal", ""][n % 4])
    arm = 'where = { expected = ["text", "rival", "tie"] }'
    results = run(make(tmp_path, rest=BETTER + '[people]\ncolumns = ["expected"]', rows=rows, arm=arm))
    assert results["spend"]["attempts"] == 2 * 9


@pytest.mark.parametrize(("groups", "is_said"), [("ab", False), ("abc", True)])
def test_a_new_group_without_a_verdict_is_named(tmp_path, cli, run, service, groups, is_said):
    findings = "".join(f'[findings.{each}]\ntest = "sign-flip"\nwhere = {{ domain = "{each}" }}\n' for each in "ab")
    run(old := make(tmp_path / "old", service.juror(), findings, pairs(12, domain=lambda n: "ab"[n // 6])))
    new, said = follow(cli, old, pairs(6 * len(groups), domain=lambda n: groups[n // 6]))
    cli("freeze", new)
    assert ['has none for "c"' in each for each in (said, cli("run", new).said)] == [is_said] * 2


def test_a_shared_table_does_not_overwrite_an_own_one_of_its_name(tmp_path, cli, run, service):
    rows, shared = pairs(36), tmp_path / "shared" / "pairs.csv"
    shared.parent.mkdir()
    write_table(shared, rows[12:24])
    control = '[arms.control]\npairs = "../shared/pairs.csv"\n'
    run(old := make(tmp_path / "old", service.juror(), BETTER + control, rows[:12]))
    write_table(shared, rows[24:])
    assert "24 answers are adopted" in cli("init", tmp_path / "new", "--like", old, "--from", shared).said
    assert (tmp_path / "new" / "pairs.csv").read_bytes() == (old / "pairs.csv").read_bytes()


def test_a_parents_record_may_be_larger_than_a_table(tmp_path, cli, run, service, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    run(old := make(tmp_path / "old", service.juror()))
    new, _ = follow(cli, old, pairs(13))
    assert (new / "parent.sqlite").stat().st_size > files.MAX_FILE_BYTES
    run(new)
    monkeypatch.setattr(successor, "MAX_RECORD_BYTES", 10_000)
    said = cli("init", tmp_path / "third", "--like", old, "--from", old / "pairs.csv", status=2).said
    assert "too much to reuse" in said
