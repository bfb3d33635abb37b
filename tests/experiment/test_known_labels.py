"""People's labels, when a successor or an amendment changes the table."""

import json

import pytest

from support import change, completion, make_single, simulated, write_table

CORRECTED = '[people]\ncolumns = ["human"]\nrandom = true\n[findings.rate]\ntest = "corrected"\ndescriptive = true\n'
COLUMN = '[jurors.mine]\nprovider = "column"\ncolumn = "judge"\n'
ANSWER = '[dispositions.unsampled-rows]\ndecision = "limitation"\nreason = "No time to label."\n[budget]'
UNSAMPLED, STALE = "have come since the labelled rows were drawn", "kept the label of its old wording"


def rows(numbers, wording="GOOD", label="pass"):
    return [
        {"id": n, "source": f"Q {n}.", "text": f"{wording} <{n}>.", "human": label * (n % 2), "judge": "pass"}
        for n in numbers
    ]


OLD = rows(range(20))
GROWN = OLD + rows(range(20, 50), "POOR", "")


@pytest.fixture(params=["asked", "column"])
def old(request, tmp_path, service, cli):
    service.reply = lambda body: completion(json.dumps({"pass": True}))
    juror = service.juror() if request.param == "asked" else COLUMN
    cli("freeze", folder := make_single(tmp_path / "old", juror, CORRECTED, OLD))
    cli("run", folder)
    return folder


@pytest.fixture(params=["successor", "amendment"])
def step(request, cli):
    """Gives an experiment other rows, and returns the folder and the command that registers them."""

    def changed(old, table):
        if request.param == "amendment":
            write_table(old / "pairs.csv", table)
            change(old / "design.toml", "ceiling = 2", "ceiling = 22")
            return old, ("amend", old, "--reason", "Other rows.")
        write_table(file := old.with_name(f"{old.name}.csv"), table)
        cli("init", new := old.with_name(f"{old.name}+"), "--like", old, "--from", file)
        return new, ("freeze", new)

    return changed


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (GROWN, f"30 texts {UNSAMPLED}"),
        (
            GROWN[:-1] + rows([49], "POOR", "fail"),
            f"30 texts {UNSAMPLED}. 1 of them have a label, against 10 of the other 20",
        ),
        (rows(range(20), "NEW", "fail") + GROWN[20:], f"30 texts {UNSAMPLED}"),
        (OLD[:8] + rows(range(8, 20), "POOR", ""), f"12 texts {UNSAMPLED}"),
    ],
)
def test_labels_do_not_speak_for_texts_that_came_after_the_draw(old, step, cli, table, said):
    assert said in cli(*step(old, table)[1], status=1).err


@pytest.mark.parametrize(
    ("table", "is_stale"),
    [
        (rows(range(20), "POOR"), True),
        (rows(range(22), "POOR"), True),
        (rows(range(20), "POOR", "fail"), False),
        (OLD + rows(range(20, 50), "POOR", "fail"), False),
        (OLD + rows(range(20, 50)), False),
        (rows([0], "POOR") + OLD[1:], False),
        (OLD[:10], False),
        (OLD[::-1], False),
    ],
)
def test_labels_of_an_old_wording_are_named(old, step, cli, table, is_stale):
    said = cli(*step(old, table)[1], "--json").out
    assert (STALE in said, UNSAMPLED in said) == (is_stale, False)


def test_a_doubt_stands_until_labels_are_given(old, step, cli):
    folder, command = step(old, GROWN)
    change(folder / "design.toml", "[budget]", ANSWER)
    for table in (GROWN, OLD + rows(range(20, 50), "POOR", "fail")):
        assert UNSAMPLED in cli(*command, "--json").out
        cli("run", folder)
        folder, command = step(folder, table)
    assert UNSAMPLED not in cli(*command, "--json").out


def test_an_amendments_doubt_reaches_the_successors_first_screen(old, cli, run, tmp_path):
    write_table(old / "pairs.csv", rows(range(2), "POOR") + OLD[2:] + rows(range(20, 90), "POOR", ""))
    change(old / "design.toml", "[budget]", ANSWER)
    cli("amend", old, "--reason", "More rows.")
    cli("run", old)
    new = tmp_path / "new"
    assert UNSAMPLED in cli("init", new, "--like", old, "--from", old / "pairs.csv").said
    run(new)
    summary = (new / "summary.md").read_text("utf-8")
    assert (STALE in summary, "The author says: No time to label." in summary) == (True, True)


def test_unlabelled_rows_may_stand_on_top_of_a_bare_table(tmp_path, cli, run, step):
    def bare(table):
        return [{name: row[name] for name in ("text", "human", "judge")} for row in table]

    run(old := make_single(tmp_path / "old", COLUMN, CORRECTED, bare(OLD)))
    assert f"30 texts {UNSAMPLED}" in cli(*step(old, bare(GROWN[::-1]))[1], status=1).err


@pytest.mark.parametrize(
    ("table", "is_named"),
    [
        (OLD[4:], True),
        (rows(range(4), "MENDED") + OLD[4:], True),
        (rows(range(40)), False),
        (rows(range(20, 40)), False),
    ],
)
@pytest.mark.parametrize("drawn_by", ["user", "tool"])
def test_texts_that_changed_after_the_labels_are_named(tmp_path, service, cli, step, drawn_by, table, is_named):
    service.reply = lambda body: completion(json.dumps({"pass": True}))
    rest = CORRECTED
    if drawn_by == "tool":
        rest = rest.replace('columns = ["human"]\nrandom = true', 'jurors = ["rater"]\nsample = 10')
        rest += '[jurors.rater]\nprovider = "person"\n'
    cli("freeze", old := make_single(tmp_path / "old", service.juror(), rest, OLD))
    cli("run", old, status=None)
    assert ("4 of 20 texts have been left out or rewritten" in cli(*step(old, table)[1], "--json").out) == is_named


@pytest.mark.parametrize(("shift", "is_stale"), [(0, True), (2, False)])
def test_old_labels_are_known_by_their_ids_when_the_sources_change_too(tmp_path, cli, run, step, shift, is_stale):
    def table(wording, shift):
        labels = ["", "pass", "", "fail"]
        return [
            row | {"source": f"{wording} {n}?", "human": labels[(n + shift) % 4]}
            for n, row in enumerate(rows(range(20), wording))
        ]

    run(old := make_single(tmp_path / "old", COLUMN, CORRECTED, table("GOOD", 0)))
    assert (STALE in cli(*step(old, table("POOR", shift))[1], "--json").out) == is_stale


def test_new_rows_are_new_although_their_texts_repeat(tmp_path, cli, run, step):
    def table(of):
        return [row | {"source": "", "text": ["billing", "shipping", "other"][row["id"] % 3]} for row in of]

    run(old := make_single(tmp_path / "old", COLUMN, CORRECTED, table(OLD)))
    assert f"30 texts {UNSAMPLED}" in cli(*step(old, table(GROWN))[1], status=1).err


@pytest.mark.parametrize("labels", ["01", "11", ("fail", "1")])
def test_later_labels_of_0_and_1_are_not_taken_for_low_scores(tmp_path, cli, run, labels):
    design = make_single(old := tmp_path / "old", COLUMN, CORRECTED, OLD) / "design.toml"
    change(design, 'kind = "single"', 'kind = "single"\nscale = [0, 10]')
    run(old)
    write_table(file := tmp_path / "new.csv", [row | {"human": labels[row["id"] % 2]} for row in OLD])
    assert "write them so" in cli("init", tmp_path / "new", "--like", old, "--from", file, status=2).err


@pytest.mark.parametrize(
    ("arm", "blanks", "said"),
    [
        ("", 0, "of all 20 rows"),
        ('blank = "skip"', 4, "of the 16 rows that were used (of the table's 20, leaving out blank texts)"),
        ("sample = { size = 12 }", 0, "of the 12 rows that were used (of the table's 20)"),
    ],
)
def test_a_rate_says_which_rows_it_is_of(tmp_path, cli, arm, blanks, said):
    table = [row | {"text": ""} for row in OLD[:blanks]] + OLD[blanks:]
    cli("freeze", make_single(tmp_path, simulated(), CORRECTED, table, arm=arm))
    assert said in cli("run", tmp_path).said


def test_one_rater_may_give_only_low_grades(tmp_path, cli):
    table = [row | {"human": row["id"] % 4, "second": row["id"] % 2} for row in OLD]
    design = make_single(tmp_path, COLUMN, CORRECTED.replace('"human"', '"human", "second"'), table) / "design.toml"
    change(design, 'kind = "single"', 'kind = "single"\nscale = [0, 3]')
    cli("freeze", tmp_path)


def test_another_table_in_between_does_not_hide_rows_dropped_before_the_run(tmp_path, cli):
    cli("freeze", make_single(tmp_path, COLUMN, CORRECTED, OLD))
    for table in (rows(range(100, 120)), OLD[:15]):
        write_table(tmp_path / "pairs.csv", table)
        said = cli("amend", tmp_path, "--reason", "Other rows.").said
    assert "5 of 20 texts have been left out" in said


def test_old_texts_that_come_back_under_newer_labels_are_named(old, step, cli):
    write_table(old / "pairs.csv", rows(range(20), "NEW", "fail"))
    cli("amend", old, "--reason", "Other texts.")
    cli("run", old)
    assert STALE in cli(*step(old, rows(range(20), label="fail"))[1]).said
