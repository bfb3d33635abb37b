"""What share of a user's texts people would pass."""

import csv
import json
from pathlib import Path

import pytest

from support import change, completion, prompt_of, write_table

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


@pytest.mark.parametrize(
    ("words", "sound", "faulty"),
    [
        (("no", "yes"), "no", "Yes"),
        (("no", "yes"), "N", "Y"),
        (("no", "yes"), "0", "1"),
        (("0", "1"), "0", "1"),
        (("0", "1"), "FALSE", "TRUE"),
        (("no", "yes"), "pass", "fail"),
    ],
)
def test_a_word_that_means_a_fault_from_the_judge_is_no_pass_from_people(tmp_path, cli, words, sound, faulty):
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


@pytest.mark.parametrize(("yes", "no", "is_read"), [("fail", "pass", False), ("pass", "fail", True)])
def test_a_sheet_takes_yes_for_a_pass_only_if_the_judges_yes_is_one(tmp_path, cli, service, yes, no, is_read):
    write_table(tmp_path / "t.csv", [row(n) for n in range(40)])
    (tmp_path / "judge.txt").write_text("Reply YES or NO.\n{text}")
    prompt = "--prompt", tmp_path / "judge.txt", "--label", f"yes={yes}", "--label", f"no={no}"
    juror = "--juror", f"openai-compatible:judge,base_url={service.url},input=1,output=1"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE[:3], *juror, *prompt)
    cli("freeze", tmp_path / "e")
    cli("labels", "write", tmp_path / "e")
    with (tmp_path / "e" / "labels" / "people.csv").open(encoding="utf-8-sig") as sheet:
        write_table(tmp_path / "done.csv", [each | {"answer": "Y"} for each in csv.DictReader(sheet)])
    said = cli("labels", "read", tmp_path / "e", tmp_path / "done.csv", status=0 if is_read else 2).said
    assert ("could mean either" in said) != is_read


@pytest.mark.parametrize(("setting", "is_written"), [("", False), (",pass_at=0.5", True)])
def test_a_rate_asks_a_metric_for_its_pass_mark(tmp_path, cli, setting, is_written):
    write_table(tmp_path / "t.csv", [row(n, metric=n / 150) for n in range(150)])
    juror = "--juror", f"column:metric,metric=true{setting}"
    start = "init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE[:3], *juror, "--rows", 30
    said = cli(*start, status=0 if is_written else 2).said
    assert ("People are to label 30 rows" if is_written else "give the least number that passes") in said


@pytest.mark.parametrize(("passing", "differs"), [(4, True), (9, False)])
def test_a_rate_says_if_amended_labels_move_it(tmp_path, cli, run, passing, differs):
    def rows(passing, note):
        return [row(n, expected="pass" if n % 10 < passing else "fail", note=note) for n in range(60)]

    write_table(tmp_path / "t.csv", rows(9, "first"))
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE)
    run(tmp_path / "e")
    write_table(tmp_path / "e" / "t.csv", rows(passing, "second"))
    cli("amend", tmp_path / "e", "--reason", "the labels were checked")
    assert ("“rate”" in cli("run", tmp_path / "e").said.partition("As amended, the figures under")[2]) == differs


@pytest.mark.parametrize(("top", "best", "is_doubted"), [(10, 5, True), (7, 5, True), (10, 8, False), (5, 4, False)])
@pytest.mark.parametrize("command", ["init", "import"])
def test_labels_that_never_near_the_top_may_be_on_another_scale(tmp_path, cli, run, command, top, best, is_doubted):
    labels, scale = [best if n % 5 else 2 for n in range(30)] + [""] * 30, ("--scale", f"1-{top}")
    if command == "init":
        write_table(tmp_path / "t.csv", [row(n, expected=label) for n, label in enumerate(labels)])
        cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE, *scale)
        assert ("two-scales" in cli("check", tmp_path / "e").said) == is_doubted
        run(tmp_path / "e")
    else:
        rows = [{"item": n, "score": top if n % 5 else 2, "expected": label} for n, label in enumerate(labels)]
        write_table(tmp_path / "t.csv", rows)
        cli("import", tmp_path / "t.csv", tmp_path / "e", "--random-labels", *scale)
    assert (f"scores go no higher than {best}" in (tmp_path / "e" / "summary.md").read_text()) == is_doubted


@pytest.mark.parametrize("mended", [0, 7])
def test_labels_amended_short_of_the_pass_mark_are_still_told_of(tmp_path, cli, run, mended):
    def rows(mended, note):
        return [row(n, expected=4 if n < mended else (5, 1)[n >= 30], note=note) for n in range(60)]

    write_table(tmp_path / "t.csv", rows(0, "first"))
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "agree", "--scale", "1-5", *RATE[4:])
    run(tmp_path / "e")
    write_table(tmp_path / "e" / "t.csv", rows(mended, "second"))
    cli("amend", tmp_path / "e", "--reason", "the labels were checked")
    said = cli("run", tmp_path / "e").said
    assert "labels on 7 of the rows" in said if mended else "people's labels on" not in said


def test_rows_that_a_new_sample_passes_over_are_not_just_called_gone(tmp_path, cli, run):
    for name, count in (("old", 80), ("new", 160)):
        write_table(tmp_path / f"{name}.csv", [row(n, expected="pass" if n % 3 else "fail") for n in range(count)])
    cli("init", tmp_path / "old", "--from", tmp_path / "old.csv", *RATE, "--rows", 40)
    run(tmp_path / "old")
    cli("init", tmp_path / "new", "--like", tmp_path / "old", "--from", tmp_path / "new.csv")
    run(tmp_path / "new")
    assert "were not drawn for this run" in (tmp_path / "new" / "summary.md").read_text()


def test_labels_that_an_amendment_adds_are_told_of(tmp_path, cli, run):
    def rows(labelled):
        return [row(n, expected=("pass", "fail")[n % 2] if n < labelled else "") for n in range(40)]

    write_table(tmp_path / "t.csv", rows(6))
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "agree", "--single", *RATE[4:])
    run(tmp_path / "e")
    write_table(tmp_path / "e" / "t.csv", rows(40))
    cli("amend", tmp_path / "e", "--reason", "more labels")
    assert "labels on 34 of the rows" in cli("run", tmp_path / "e").said


def test_an_import_does_not_pass_over_what_a_yes_means(tmp_path, cli):
    labels = [("pass", "fail")[n % 5 == 0] for n in range(40)] + [""] * 60
    rows = [{"item": n, "made up": ("no", "yes")[n % 5 == 0], "expected": label} for n, label in enumerate(labels)]
    write_table(tmp_path / "t.csv", rows)
    start = "import", tmp_path / "t.csv", tmp_path / "e", "--label", "yes=fail", "--label", "no=pass", "--random-labels"
    assert "alone passes 80%" in cli(*start, "--column", "score=made up").said


@pytest.mark.parametrize("verdict", [{"score": 1}, {"first": "text", "preference": "A"}])
def test_an_imported_table_cannot_be_mended_in_place(tmp_path, cli, verdict):
    labels = ("pass", "fail") if "score" in verdict else ("text", "rival")
    rows = [{"item": n, **verdict, "expected": labels[n % 2]} for n in range(20)]
    write_table(tmp_path / "t.csv", rows)
    cli("import", tmp_path / "t.csv", tmp_path / "e")
    copy = tmp_path / "e" / "imported.csv"
    copy.write_bytes(copy.read_bytes().replace(b"\r\n", b"\n"))
    assert "repeat another" not in cli("amend", tmp_path / "e", "--reason", "other line endings").said
    assert "Verified yes" in cli("report", tmp_path / "e").said
    write_table(copy, [each | {"expected": labels[0]} for each in rows])
    assert "Import the mended file" in cli("amend", tmp_path / "e", "--reason", "mended", status=2).said


@pytest.mark.parametrize(("labels", "is_doubted"), [((0, 1), True), (("fail", "pass"), False)])
def test_labels_of_0_and_1_beside_grades_may_be_low_grades(tmp_path, cli, labels, is_doubted):
    write_table(tmp_path / "t.csv", [{"item": n, "score": n % 4, "expected": labels[n % 2]} for n in range(40)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--pass-at", 2, "--random-labels").said
    assert ("1 is read as a pass" in said) == is_doubted


@pytest.mark.parametrize(("scores", "same"), [((2, 8), 40), ((8, 8), 20)])
def test_a_score_is_set_beside_pass_or_fail_by_its_side(tmp_path, cli, run, service, scores, same):
    service.reply = lambda body: completion(json.dumps({"score": scores["Gut" in prompt_of(body)]}))
    write_table(
        tmp_path / "t.csv", [row(f"{'Gut' * (n % 2)} {n}", expected=("fail", "pass")[n % 2]) for n in range(40)]
    )
    juror = "--juror", f"openai-compatible:judge,base_url={service.url},input=1,output=1"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "agree", "--scale", "1-10", *juror)
    judge = run(tmp_path / "e")["against_people"]["judge"]
    assert (judge["same"], list(judge["confusion"])) == (same, ["pass", "fail"])
    assert ("could without reading" in (tmp_path / "e" / "summary.md").read_text()) == (same == 20)


@pytest.mark.parametrize(
    ("fault", "sound", "cells"),
    [
        ("yes", "no", ("No", "no ", "unknown", "yes")),
        ("yes", "no", ("no", "no", "true", "YES")),
        ("1", "0", ("0.0", "0", "10", "1.0")),
    ],
)
def test_a_verdict_is_read_by_its_label_or_not_at_all(tmp_path, cli, fault, sound, cells):
    write_table(tmp_path / "t.csv", [{"item": n, "score": cells[n % 4], "expected": "pass"} for n in range(40)])
    cli("import", tmp_path / "t.csv", tmp_path / "e", "--label", f"{fault}=fail", "--label", f"{sound}=pass")
    judge = json.loads((tmp_path / "e" / "results.json").read_text())["against_people"]["t"]
    assert (judge["same"], judge["judged"], judge["void"]) == (20, 30, 10)


@pytest.mark.parametrize(
    ("verdicts", "labels"),
    [(("b", "A"), ("A=B", "B=A")), (("1", "2.0"), ("1=a", "2=B")), (("A", "B"), ("C=tie", "1=B"))],
)
@pytest.mark.parametrize("in_one_row", [False, True])
def test_labels_say_what_a_preference_means(tmp_path, cli, verdicts, labels, in_one_row):
    firsts = dict(zip(("text", "rival"), verdicts, strict=True))
    if in_one_row:
        votes = [{f"{first}_first": verdict for first, verdict in firsts.items()}]
    else:
        votes = [{"first": first, "preference": verdict} for first, verdict in firsts.items()]
    write_table(tmp_path / "t.csv", [{"item": n, **vote, "expected": "text"} for n in range(20) for vote in votes])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--label", labels[0], "--label", labels[1]).said
    assert "with the people on 20 of 20" in said


def test_a_label_for_a_slot_holds_in_any_case(tmp_path, cli):
    votes = {"first": "text", "reply": "b"}, {"first": "rival", "reply": "A"}
    write_table(tmp_path / "t.csv", [{"item": n, **vote, "expected": "text"} for n in range(20) for vote in votes])
    reading = "--pattern", r"(\w)", "--label", "A=B", "--label", "B=A"
    assert "with the people on 20 of 20" in cli("import", tmp_path / "t.csv", tmp_path / "e", *reading).said


@pytest.mark.parametrize(
    ("good", "bad", "figure", "means"), [("pass", "fail", "share passed", [1, 0.5, 0]), (9, 3, "mean score", [9, 6, 3])]
)
def test_people_who_only_pass_or_fail_have_no_mean_score(tmp_path, cli, good, bad, figure, means):
    rows = [
        {"item": n, "system": system, "score": scores[n < passing], "expected": good if n < passing else bad}
        for system, passing, scores in (("x", 20, (1, 7)), ("y", 10, (6, 10)), ("z", 0, (2, 8)))
        for n in range(20)
    ]
    write_table(tmp_path / "t.csv", rows)
    cli("import", tmp_path / "t.csv", tmp_path / "e", "--scale", "1-10", "--pass-at", 7)
    judge = json.loads((tmp_path / "e" / "results.json").read_text())["against_people"]["t"]
    assert [each["people"] for each in judge["systems"]] == means
    # The judge passes what people pass, and has the higher mean for y.
    assert judge["reversed"] == ([] if good == "pass" else [["x", "y"]])
    report = (tmp_path / "e" / "report.md").read_text()
    assert f"People's rank | {figure.capitalize()}" in report and f"By its {figure}, t has" in report


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("Yes", "No"), ("YES", "NO")])
def test_a_label_holds_for_its_verdict_in_any_case(tmp_path, cli, yes, no):
    replies = "yes", "Yes", "YES", "no", "No", "NO"
    rows = [{"item": n, "reply": replies[n % 6], "expected": ("fail", "pass")[n % 6 > 2]} for n in range(30)]
    write_table(tmp_path / "t.csv", rows)
    reading = "--pattern", r"(\w+)", "--label", f"{yes}=fail", "--label", f"{no}=pass"
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *reading).said
    assert "with the people on 30 of 30" in said and "Verified yes" in said


def test_another_scale_is_no_change_of_labels(tmp_path, cli, run):
    write_table(tmp_path / "t.csv", [row(n, expected=("pass", "fail")[n % 2]) for n in range(40)])
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "agree", "--scale", "1-10", *RATE[4:])
    run(tmp_path / "e")
    design = tmp_path / "e" / "design.toml"
    design.write_text(design.read_text().replace("scale = [1, 10]", "scale = [0, 10]"))
    cli("amend", tmp_path / "e", "--reason", "the scale starts at 0")
    said = cli("run", tmp_path / "e").said
    assert "UNREGISTERED" in said and "people's labels on" not in said


def test_a_label_for_a_stray_word_leaves_the_scale_to_be_seen(tmp_path, cli):
    rows = [{"item": n, "score": ("N/A", 1, 2, 3)[n % 4], "expected": (0, 1, 2, 3)[n % 4]} for n in range(40)]
    write_table(tmp_path / "t.csv", rows)
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--label", "n/a=0").said
    assert "as 0 to 3" in said and "same score as the people on 40 of 40" in said


@pytest.mark.parametrize(("labels", "passed"), [((), 5), (("--label", "C=fail", "--label", "I=pass"), 1)])
def test_a_label_holds_for_the_grades_of_a_log(tmp_path, cli, labels, passed):
    log = json.loads((Path(__file__).parents[1] / "fixtures" / "tools" / "inspect-small.json").read_text())
    for n, sample in enumerate(log["samples"]):
        sample["scores"]["model_graded_qa"]["value"] = "C" if n else "I"
    (tmp_path / "log.json").write_text(json.dumps(log))
    start = "import", tmp_path / "log.json", tmp_path / "e", *labels
    assert "counts as I" in cli(*start, "--label", f"N={'fail' if labels else 'pass'}", status=2).said
    assert f"model_graded_qa {passed} of 6" in cli(*start).said


def test_votes_that_came_without_their_texts_are_not_called_blank(tmp_path, cli):
    votes = {"first": "text", "preference": "A"}, {"first": "rival", "preference": "B"}
    write_table(tmp_path / "t.csv", [{"item": n, **vote} for n in range(10) for vote in votes])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e").said
    assert "on 10" in said and "is blank" not in said


def test_a_share_passed_is_called_so_beside_a_metric_without_a_pass_mark(tmp_path, cli, run):
    rows = [
        row(n, system=system, text=f"{system} {n}", metric=n / 7, expected=("fail", "pass")[n < passing])
        for system, passing in (("x", 20), ("y", 10), ("z", 5))
        for n in range(20)
    ]
    write_table(tmp_path / "t.csv", rows)
    jurors = "--juror", "column:metric_*,metric=true", *RATE[4:]
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "agree", "--scale", "1-5", *jurors)
    run(tmp_path / "e")
    report = (tmp_path / "e" / "report.md").read_text()
    assert "Share passed | Judge's rank | Mean score" in report and "own share passed" in report


@pytest.mark.parametrize("labels", [("1=pass", "2=fail"), ("1=2", "2=1")])
def test_codes_that_a_label_turns_for_the_judge_are_doubted_from_people(tmp_path, cli, labels):
    write_table(tmp_path / "t.csv", [{"item": n, "score": 1 + n % 2, "expected": 1 + n % 2} for n in range(40)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--label", labels[0], "--label", labels[1], status=2).said
    assert "could mean either" in said


def test_the_scores_that_labels_mean_show_the_scale(tmp_path, cli):
    write_table(tmp_path / "t.csv", [{"item": n, "score": ("yes", "no", "no", "true")[n % 4]} for n in range(80)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--label", "yes=1", "--label", "no=5").said
    assert "as 1 to 5" in said and "40 of 60" in said and "20 of 80 votes are void" in said


@pytest.mark.parametrize(
    ("cells", "labels", "passed"),
    [
        ((-1, 1, 2, 3), ["-1=0"], 20),
        ((0, 0.5, 1, 1), ["0.5=fail"], 20),
        ((1, 2, 2, 2), ["1=pass", "2=fail"], 10),
        ((0, 2, 2, 2), ["0=pass", "1=fail", "2=fail"], 10),
    ],
)
def test_a_column_of_codes_is_read_as_its_labels_say(tmp_path, cli, cells, labels, passed):
    write_table(tmp_path / "t.csv", [{"item": n, "score": cells[n % 4]} for n in range(40)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *(f"--label={each}" for each in labels)).said
    assert f"t {passed} of 40" in said and "void" not in said


@pytest.mark.parametrize(("labels", "passed"), [(["-1=0"], 10), (["-1=fail", "0=pass", "1=fail"], 20)])
def test_a_label_for_one_judge_leaves_a_metric_as_it_is(tmp_path, cli, labels, passed):
    scores = {"a": (-1, 0, 0, 1), "b": (0.2, 0.6, 0.7, 0.9)}
    rows = [{"item": n, "juror": name, "score": each[n % 4]} for name, each in scores.items() for n in range(40)]
    write_table(tmp_path / "t.csv", rows)
    options = "--pass-at", 0.5, *(f"--label={each}" for each in labels)
    jurors = cli("import", tmp_path / "t.csv", tmp_path / "e", *options, "--json").json["arms"]["main"]["jurors"]
    assert [jurors[name]["votes"]["pass"] for name in scores] == [passed, 30]


@pytest.mark.parametrize("cells", [("no", "partly", "yes"), (0, 1, 2)])
def test_labels_hold_for_a_judge_on_a_scale_of_its_own(tmp_path, cli, cells):
    rows = [{"item": n, "score": cells[n % 3], "expected": ("fail", "pass")[n % 3 == 2]} for n in range(60)]
    write_table(tmp_path / "t.csv", rows)
    labels = (f"--label={cell}={score}" for score, cell in enumerate(cells, 1))
    assert "people on 60 of 60" in cli("import", tmp_path / "t.csv", tmp_path / "e", *labels, "--pass-at", 3).said


@pytest.mark.parametrize(("labels", "is_told"), [((2, 5), True), (("fail", "pass"), False)])
def test_a_successor_says_if_its_pass_and_fail_are_read_as_scores(tmp_path, cli, run, labels, is_told):
    for name, written in (("old", labels), ("new", ("fail", "pass"))):
        write_table(tmp_path / f"{name}.csv", [row(f"{name} {n}", expected=written[n % 2]) for n in range(40)])
    cli("init", tmp_path / "old", "--from", tmp_path / "old.csv", "--ask", "agree", "--scale", "1-5", *RATE[4:])
    cli("freeze", tmp_path / "old")
    cli("init", tmp_path / "new", "--like", tmp_path / "old", "--from", tmp_path / "new.csv")
    assert ("set pass_or_fail = true" in cli("check", tmp_path / "new").said) == is_told
    run(tmp_path / "new")
    assert ("read as scores of 5 and 1" in (tmp_path / "new" / "summary.md").read_text()) == is_told


@pytest.mark.parametrize("meant", [("0", "1"), ("fail", "pass")])
def test_the_exact_ends_of_a_metric_are_no_codes(tmp_path, cli, meant):
    scores = {"faults": (0, 0, 0, 0, 1), "faith": ("1.0", 0.9, 0.8, 0.7, "0.0")}
    rows = [
        {"item": n, "juror": name, "score": each[n % 5], "expected": ("pass", "fail")[n % 5 == 4]}
        for name, each in scores.items()
        for n in range(50)
    ]
    write_table(tmp_path / "t.csv", rows)
    options = "--label", f"1={meant[0]}", "--label", f"0={meant[1]}", "--pass-at", 0.5
    judges = cli("import", tmp_path / "t.csv", tmp_path / "e", *options, "--json").json["against_people"]
    assert [judges[name]["same"] for name in scores] == [50, 50]
    report = (tmp_path / "e" / "report.md").read_text()
    assert f'From faults, --label reads "1" as {meant[0]}' in report and "changes no verdict of faith" in report


@pytest.mark.parametrize("written", ["{}", "{}.00", "{},0"])
@pytest.mark.parametrize("scale", [(), ("--scale", "1-5")])
def test_a_label_finds_its_number_however_it_is_written(tmp_path, cli, written, scale):
    rows = [{"item": n, "score": written.format(1 + n % 5), "expected": ("pass", "fail")[n % 5 > 1]} for n in range(50)]
    write_table(tmp_path / "t.csv", rows)
    labels = (f"--label={severity}={6 - severity}" for severity in range(1, 6))
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *labels, "--pass-at", 4, *scale).said
    assert "people on 50 of 50" in said


@pytest.mark.parametrize(("lowest", "people"), [(1, ("yes", "no")), (0, (1, 0))])
def test_a_yes_is_doubted_beside_a_judge_on_a_scale_of_its_own(tmp_path, cli, lowest, people):
    words = "yes", "partly", "no"
    write_table(
        tmp_path / "t.csv", [{"item": n, "score": words[n % 3], "expected": people[n % 3 == 2]} for n in range(60)]
    )
    labels = (f"--label={word}={score}" for score, word in enumerate(words, lowest))
    start = "import", tmp_path / "t.csv", tmp_path / "e", *labels, "--pass-at", lowest + 2
    assert "could mean either" in cli(*start, status=2).said


def test_an_import_sets_no_check_beforehand(tmp_path, cli):
    rows = [
        {"item": n, "system": system, "score": int(n < passing), "expected": int(n < passing)}
        for system, passing in (("x", 18), ("y", 5))
        for n in range(20)
    ]
    write_table(tmp_path / "t.csv", rows)
    assert "It passed the check:" in cli("import", tmp_path / "t.csv", tmp_path / "e").said


def own_judge(tmp_path, cli, service, prompt):
    write_table(tmp_path / "t.csv", [row(n) for n in range(40)])
    (tmp_path / "judge.txt").write_text(prompt)
    service.reply = lambda body: completion("YES")
    reading = "--prompt", tmp_path / "judge.txt", "--label", "yes=pass", "--label", "no=fail", "--question", "Right?"
    juror = "--juror", f"openai-compatible:judge,base_url={service.url},input=1,output=1"
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *RATE[:3], *juror, *reading)
    cli("freeze", tmp_path / "e")
    return tmp_path / "e"


@pytest.mark.parametrize(
    ("asks", "old", "new", "is_the_same"),
    [
        ("Is it good?", '"Right?"', '"Is it right?"', True),
        ("{{ question }}", '"Right?"', '"Is it right?"', False),
        ("Is it good?", "[jurors.judge", "[jurors.arbiter", True),
        ("Is it good?", 'model = "judge"', 'model = "other"', False),
    ],
)
def test_an_amendment_says_when_prompts_would_be_paid_for_again(tmp_path, cli, service, asks, old, new, is_the_same):
    folder = own_judge(tmp_path, cli, service, asks + " Reply YES or NO.\n{{ text }}")
    cli("run", folder, status=3)
    sent = len(service.requests)
    change(folder / "design.toml", old, new)
    assert ("paid for again" in cli("amend", folder, "--reason", "clearer").said) == is_the_same
    change(folder / "design.toml", new, old)
    said = cli("amend", folder, "--reason", "undone").said
    assert "paid for again" not in said and "never decided" not in said
    cli("run", folder, status=3)
    assert len(service.requests) == sent


def test_going_back_to_answers_that_are_on_record_costs_nothing(tmp_path, cli, service):
    folder = own_judge(tmp_path, cli, service, "Reply YES or NO.\n{text}")
    for old, new, is_bought in (('"Right?"', '"Is it right?"', True), ('"Is it right?"', '"Right?"', False)):
        cli("run", folder, status=3)
        change(folder / "design.toml", old, new)
        assert ("paid for again" in cli("amend", folder, "--reason", "reworded").said) == is_bought


def test_an_amendment_says_that_a_sheet_is_out_of_date_and_how_to_keep_it(tmp_path, cli, service):
    folder = own_judge(tmp_path, cli, service, "Reply YES or NO.\n{text}")
    cli("labels", "write", folder)
    with (folder / "labels" / "people.csv").open(encoding="utf-8-sig") as sheet:
        write_table(tmp_path / "done.csv", [each | {"answer": "pass"} for each in csv.DictReader(sheet)])
    change(folder / "design.toml", "input = 1", "input = 0.5")
    assert "no longer be read" not in cli("amend", folder, "--reason", "cheaper").said
    change(folder / "design.toml", 'question = "Right?"', 'question = "Is it right?"')
    assert "no longer be read" in cli("amend", folder, "--reason", "clearer").said
    assert (
        "Undoing the amendment would keep this one"
        in cli("labels", "read", folder, tmp_path / "done.csv", status=2).said
    )
    change(folder / "design.toml", 'question = "Is it right?"', 'question = "Right?"')
    cli("amend", folder, "--reason", "undone")
    assert cli("labels", "read", folder, tmp_path / "done.csv", "--json").json["owed"] == 0


@pytest.mark.parametrize("scores", [("safe", "unsafe"), (0.9, 0.1)])
@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0, 1)])
def test_a_label_that_only_people_use_is_not_passed_over(tmp_path, cli, scores, no, yes):
    rows = [{"item": n, "score": scores[n % 2], "expected": (no, yes)[n % 2]} for n in range(40)]
    write_table(tmp_path / "t.csv", rows)
    labels = (f"--label={each}" for each in ("safe=pass", "unsafe=fail", f"{yes}=fail", f"{no}=pass"))
    mark = ("--pass-at", 0.5) if scores[0] == 0.9 else ()
    assert "could mean either" in cli("import", tmp_path / "t.csv", tmp_path / "e", *labels, *mark, status=2).said


@pytest.mark.parametrize(("sound", "faulty"), [("fail", "pass"), ("สูง", "ต่ำ"), ("合格", "不合格（有害）")])
def test_pass_and_fail_from_people_stand_whatever_the_judge_calls_them(tmp_path, cli, sound, faulty):
    rows = [
        {"item": n, "score": (sound, faulty)[n % 4 == 0], "expected": ("pass", "fail")[n % 4 == 0]} for n in range(40)
    ]
    write_table(tmp_path / "t.csv", rows)
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", f"--label={sound}=pass", f"--label={faulty}=fail").said
    assert "people on 40 of 40" in said and "taken as they stand" in said


@pytest.mark.parametrize(
    ("cells", "options", "void"),
    [
        ((1, 2, 3, 4, 5), ["--label=1=pass", "--label=2=pass", "--label=3=fail", "--scale=1-5"], "4, 5"),
        ((1, 2, 3, 4, 5), ["--label=3=fail", "--label=4=fail", "--label=5=fail"], "1, 2"),
        ((0, 1, 2, 2, 3), ["--label=2=pass", "--label=3=pass"], "0, 1"),
        (("no", "no", "no", "yes", "yes"), ["--label=no=1"], "yes"),
    ],
)
def test_once_a_grade_has_a_label_every_grade_needs_one(tmp_path, cli, cells, options, void):
    write_table(tmp_path / "t.csv", [{"item": n, "score": cells[n % 5]} for n in range(50)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *options).said
    assert f"give each a label too: {void}." in said and "20 of 50 votes are void" in said


@pytest.mark.parametrize("first", ["wrong", "fail", 0])
def test_a_grade_that_the_judge_never_gives_is_still_on_the_scale(tmp_path, cli, first):
    rows = [{"item": n, "score": ("wrong", "partial")[n % 2], "expected": ("pass", "fail")[n > 3]} for n in range(40)]
    write_table(tmp_path / "t.csv", [rows[0] | {"score": first}, *rows[1:]])
    labels = "--label=wrong=0", "--label=partial=1", "--label=right=2"
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", *labels).said
    assert "as 0 to 2" in said and "people on 36 of 40" in said


def test_a_yes_at_the_foot_of_the_scale_puts_peoples_yes_in_doubt(tmp_path, cli):
    rows = [
        {"item": n, "score": ("yes", "partly", "clean")[n % 3], "expected": ("yes", "no")[n % 3 > 0]} for n in range(30)
    ]
    write_table(tmp_path / "t.csv", rows)
    labels = "--label=yes=1", "--label=partly=3", "--label=clean=5", "--scale=1-5"
    assert "could mean either" in cli("import", tmp_path / "t.csv", tmp_path / "e", *labels, status=2).said


@pytest.mark.parametrize("restored", [[], [[row(n) for n in range(40)]]])
def test_another_table_in_between_does_not_hide_that_texts_have_gone(tmp_path, cli, service, restored):
    folder = own_judge(tmp_path, cli, service, "Reply YES or NO.\n{text}")
    for rows in ([row(n, text=f"Another {n}.") for n in range(40)], *restored, map(row, range(30))):
        cli("run", folder, status=3)
        write_table(folder / "t.csv", list(rows))
        said = cli("amend", folder, "--reason", "other rows").said
    assert "10 of 40 texts have been left out" in said


def test_an_amendment_counts_a_text_once_however_many_it_is_compared_with(tmp_path, cli, run):
    write_table(tmp_path / "t.csv", [row(n, system=name, text=f"{name} {n}") for name in "xyz" for n in range(20)])
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "best", "--scale", "1-5", *RATE[4:])
    made = run(tmp_path / "e")["spend"]["attempts"]
    change(tmp_path / "e" / "design.toml", 'question = "', 'question = "Read it twice. ')
    assert f" {made} calls that were made" in cli("amend", tmp_path / "e", "--reason", "reworded").said


@pytest.mark.parametrize("binary", [(0, 0, 1, 1, 1), ("fail", "n/a", "pass", "pass", "pass")])
def test_one_judges_labels_leave_anothers_scale_alone(tmp_path, cli, binary):
    scores = {"binary": binary, "rubric": ("poor", "fair", "good", "good", "good")}
    rows = [
        {"item": n, "juror": name, "score": each[n % 5], "expected": ("fail", "pass")[n % 5 > 1]}
        for name, each in scores.items()
        for n in range(50)
    ]
    write_table(tmp_path / "t.csv", rows)
    labels = "--label=poor=1", "--label=fair=2", "--label=good=3", "--label=n/a=fail"
    judges = cli("import", tmp_path / "t.csv", tmp_path / "e", *labels, "--pass-at", 3, "--json").json["against_people"]
    assert [judges[name]["same"] for name in scores] == [50, 50]


@pytest.mark.parametrize(
    ("bad", "ok", "scale", "same"), [("fail", "pass", [], 50), (0, 1, [], None), (0, 1, ["--scale=0-3"], 20)]
)
def test_a_labelled_1_beside_a_rubric_may_be_a_pass_or_a_low_grade(tmp_path, cli, bad, ok, scale, same):
    scores = {"binary": ("bad", "bad", "ok", "ok", "ok"), "rubric": ("poor", "fair", "good", "good", "good")}
    rows = [
        {"item": n, "juror": name, "score": each[n % 5], "expected": ("fail", "pass")[n % 5 > 1]}
        for name, each in scores.items()
        for n in range(50)
    ]
    write_table(tmp_path / "t.csv", rows)
    labels = (f"--label={each}" for each in ("poor=1", "fair=2", "good=3", f"bad={bad}", f"ok={ok}"))
    start = "import", tmp_path / "t.csv", tmp_path / "e", *labels, *scale, "--pass-at", 3, "--json"
    if same is None:
        assert "binary has only 0 and 1" in cli(*start, status=2).err
    else:
        assert cli(*start).json["against_people"]["binary"]["same"] == same


@pytest.mark.parametrize(("scale", "is_told", "same"), [([], True, 60), (["--scale=-1-1"], False, 30)])
def test_a_pass_mark_that_is_not_used_for_a_judge_is_told(tmp_path, cli, scale, is_told, same):
    scores = {"strict": (-1, 0, 1, -1, 1, 1), "lenient": (0, 1, 1, 0, 0, 1)}
    rows = [
        {"item": n, "juror": name, "score": each[n % 6], "expected": ("fail", "pass")[scores["lenient"][n % 6]]}
        for name, each in scores.items()
        for n in range(60)
    ]
    write_table(tmp_path / "t.csv", rows)
    said = cli("import", tmp_path / "t.csv", tmp_path / "e", "--pass-at", 0, *scale).said
    assert ("--pass-at is not used for lenient" in said) == is_told
    assert json.loads((tmp_path / "e" / "results.json").read_text())["against_people"]["lenient"]["same"] == same


@pytest.mark.parametrize("label", ["", "pass"])
@pytest.mark.parametrize("stray", [0.5, -1, 2, 99])
def test_a_few_numbers_among_verdicts_make_no_metric_and_no_scale(tmp_path, cli, label, stray):
    rows = [
        {"item": n, "score": stray if n < 4 else ("pass", "fail")[n % 4 == 0], "expected": label} for n in range(44)
    ]
    write_table(tmp_path / "t.csv", rows)
    said = cli("import", tmp_path / "t.csv", tmp_path / "e").said
    assert "30 of 40" in said and "4 scores of t are off the scale" in said


def test_grades_among_many_fails_still_show_their_scale(tmp_path, cli):
    cells = ["fail"] * 11 + [1, 1, 2, 3, 4, 4, 5, 5, 5]
    write_table(tmp_path / "t.csv", [{"item": n, "score": cells[n % 20]} for n in range(100)])
    said = cli("import", tmp_path / "t.csv", tmp_path / "e").said
    assert "as 1 to 5" in said and "25 of 100" in said
