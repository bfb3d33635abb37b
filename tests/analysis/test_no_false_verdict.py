"""Ways in which a verdict could pass on evidence that is not there. Every judge is a mock or a column."""

import json

import pytest

from support import BETTER, change, completion, make, make_single, pairs, prompt_of, right_choice, row_of, write_table

PEOPLE = '[people]\ncolumns = "human"\n'
COLUMN = '[jurors.judge]\nprovider = "column"\ncolumn = "verdict"\n'


def summary(folder):
    return (folder / "summary.md").read_text("utf-8")


@pytest.mark.parametrize(("winner", "void", "outcome"), [("rival", 7, "undetermined"), ("text", 1, "fails")])
def test_void_votes_alone_do_not_make_a_finding_that_stops_early_fail(run, service, tmp_path, winner, void, outcome):
    def reply(body):
        choice = right_choice(body) if winner == "text" else "AB".replace(right_choice(body), "")
        return completion("no idea" if row_of(body) % 10 >= 10 - void else json.dumps({"preference": choice}))

    service.reply = reply
    rest = '[findings.worse]\ntest = "sign-flip"\ndirection = "less"\nlooks = 3\n[dispatch]\nconcurrency = 64'
    worse = run(make(tmp_path, service.juror(), rest, rows=60))["findings"]["worse"]
    assert (worse["outcome"], worse["void"] > 0) == (outcome, True)


@pytest.mark.parametrize("amended", ["sides", "clusters", "unbought rows", "title"])
def test_require_fails_once_an_amendment_has_changed_the_evidence(cli, run, service, tmp_path, amended):
    rows = pairs(60, cluster=lambda n: n)
    if amended == "sides":
        service.reply = lambda body: completion(json.dumps({"pass": "GOOD" in prompt_of(body)}))
        run(make_single(tmp_path, service.juror(), BETTER, rows))
        rows = [row | {"text": row["rival"], "rival": row["text"]} for row in rows]
    else:
        run(make(tmp_path, service.juror(), BETTER + ("looks = 5" if amended != "clusters" else ""), rows))
    cli("run", tmp_path, "--require", "better")
    if amended == "clusters":
        rows = pairs(60, cluster=lambda n: n // 2)
    if amended == "unbought rows":
        cli("export", tmp_path)
        bought = {json.loads(line)["item"] for line in (tmp_path / "export" / "votes.jsonl").read_text().splitlines()}
        rows = [row if row["id"] in bought else row | {"text": "Another."} for row in rows]
    write_table(tmp_path / "pairs.csv", rows)
    change(tmp_path / "design.toml", "A test", "Retitled")
    cli("amend", tmp_path, "--reason", amended)
    cli("run", tmp_path, "--require", "better", status=0 if amended == "title" else 1)


def test_adding_looks_in_mid_run_is_warned_of(cli, run, tmp_path):
    run(make(tmp_path, rows=60))
    change(tmp_path / "design.toml", 'arm = "main"', 'arm = "main"\nlooks = 5')
    assert "may now stop before" in cli("amend", tmp_path, "--reason", "Cheaper.").err


@pytest.mark.parametrize(
    ("is_finished", "rows", "is_warned"), [(False, 90, True), (False, 60, False), (True, 90, False)]
)
def test_more_rows_in_the_middle_of_a_run_with_looks_are_warned_of(
    cli, service, tmp_path, is_finished, rows, is_warned
):
    answer = service.reply
    service.reply = lambda body: answer(body) if is_finished or len(service.requests) < 12 else (401, {})
    cli("freeze", make(tmp_path, service.juror(), BETTER + "looks = 5", pairs(60)))
    assert cli("run", tmp_path, "--json", status=None).json["status"] == ("complete" if is_finished else "incomplete")
    write_table(tmp_path / "pairs.csv", pairs(rows))
    change(tmp_path / "design.toml", "A test", "Retitled")
    assert ("may now stop before" in cli("amend", tmp_path, "--reason", "More.").said) == is_warned


def test_rows_that_a_column_leaves_empty_are_not_passed_off_as_all_rows(cli, run, tmp_path):
    rows = [
        {"text": f"Answer {n}", "verdict": "pass" * (n < 12), "human": ("pass", "fail")[n >= 12]} for n in range(20)
    ]
    make_single(tmp_path, COLUMN, f'{PEOPLE}[findings.rate]\ntest = "corrected"\nmin = 0.9\nby = "juror"', rows)
    assert "empty cell on 8 rows" in cli("freeze", tmp_path, status=1).err
    change(
        tmp_path / "design.toml",
        "[budget]",
        '[dispositions.unjudged-rows]\ndecision = "limitation"\nreason = "So."\n[budget]',
    )
    run(tmp_path)
    assert "of the 12 rows that judge judged, which leaves out 8" in summary(tmp_path)


def test_blank_texts_do_not_make_a_judge_that_passes_all_agree(run, service, tmp_path):
    service.reply = lambda body: completion('{"pass": true}')
    rows = [
        {"text": f"Answer {n}" * (n >= 6), "source": f"Q{n}", "human": "fail" if n < 18 else "pass"} for n in range(60)
    ]
    rest = f'{PEOPLE}[findings.agrees]\ntest = "agreement"'
    results = run(make_single(tmp_path, service.juror(), rest, rows, arm='blank = "loses"'))
    assert (results["findings"]["agrees"]["outcome"], results["against_people"]["mine"]["judged"]) == ("fails", 54)


def test_a_corrected_rate_names_the_candidate_that_it_is_about(run, tmp_path):
    rows = [{name: f"{name} {n}" for name in ("alpha", "beta", "gamma")} | {"human": "beta"} for n in range(20)]
    rate = '[findings.rate]\ntest = "corrected"\nmin = 0.5\nby = "juror"\nwhere = { text = "beta", rival = "gamma" }'
    run(make(tmp_path, rest=PEOPLE + rate, rows=rows, arm='candidates = ["alpha", "beta", "gamma"]'))
    assert "People prefer beta on" in summary(tmp_path)


def test_no_rate_for_all_rows_is_given_after_an_early_stop(run, tmp_path):
    rest = f'{BETTER}looks = 5\n{PEOPLE}[findings.rate]\ntest = "corrected"\nmin = 0.5\nby = "juror"'
    run(make(tmp_path, rest=rest, rows=pairs(100, human=lambda n: ("text", "rival")[n % 3 == 0])))
    assert "no rate for all rows" in summary(tmp_path) and "People would" not in summary(tmp_path)


def test_require_fails_once_the_labels_under_a_gate_have_been_amended(cli, run, service, tmp_path):
    gate = '[findings.right]\ntest = "rate"\nof = "correct"\narm = "gold"\nmin = 0.8\n'
    gate += '[gates.trust]\nrequires = "right"\notherwise = "withhold"\nfigures = "better"\n'
    make(tmp_path, service.juror(), f'{BETTER}[arms.gold]\npairs = "gold.csv"\n{gate}')
    write_table(tmp_path / "gold.csv", pairs(6, expected=lambda n: "text"))
    run(tmp_path)
    cli("run", tmp_path, "--require", "better")
    write_table(tmp_path / "gold.csv", pairs(6, expected=lambda n: "rival"))
    cli("amend", tmp_path, "--reason", "The labels were the wrong way round.")
    cli("run", tmp_path, "--require", "better", status=1)


def test_require_fails_once_two_arms_of_single_texts_have_been_swapped(cli, run, service, tmp_path):
    service.reply = lambda body: completion(json.dumps({"pass": "GOOD" in prompt_of(body)}))
    good, poor = ([{"id": row["id"], "text": row[side]} for row in pairs(12)] for side in ("text", "rival"))
    make_single(tmp_path, service.juror(), f'{BETTER}minus.arm = "old"\n[arms.old]\npairs = "old.csv"', good)
    write_table(tmp_path / "old.csv", poor)
    run(tmp_path)
    cli("run", tmp_path, "--require", "better")
    write_table(tmp_path / "old.csv", good)
    write_table(tmp_path / "pairs.csv", poor)
    cli("amend", tmp_path, "--reason", "The files were swapped.")
    cli("run", tmp_path, "--require", "better", status=1)


def test_require_fails_once_the_column_that_makes_the_sides_has_been_amended(cli, run, service, tmp_path):
    service.reply = lambda body: completion(json.dumps({"preference": right_choice(body) if row_of(body) < 6 else "A"}))
    rest = '[findings.better]\ntest = "permutation"\nwhere.release = "new"\nversus.release = "old"'
    run(make(tmp_path, service.juror(), rest, pairs(12, release=lambda n: ("new", "old")[n >= 6])))
    cli("run", tmp_path, "--require", "better")
    write_table(tmp_path / "pairs.csv", pairs(12, release=lambda n: ("old", "new")[n >= 6]))
    cli("amend", tmp_path, "--reason", "The column was the wrong way round.")
    cli("run", tmp_path, "--require", "better", status=1)
