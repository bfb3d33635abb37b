import json
import re

import pytest

from support import completion, prompt_of, write_table

SOUND = "The ferry <{}> did not reach the town on day 12, and the river was very high all week."

PROBED = 2


def table(worse=(), reworded=(), rows=100):
    def current(n):
        return SOUND.format(n) + (" WRONG." if n in worse else " Also." if n in reworded else "")

    return [
        {"source": f"Die Fähre {n} kam nicht.", "current": current(n), "baseline": SOUND.format(n)} for n in range(rows)
    ]


def is_sound(passage):
    return bool(re.fullmatch(re.escape(SOUND).replace(r"\{\}", r"\d+") + "( Also.)?", passage.strip()))


def judge(body):
    """It knows the sound text, and otherwise picks the first slot."""
    *_, first, second = ["", *re.findall(r"(?m)^The ferry <.*$", prompt_of(body))]
    if not first:
        return completion(json.dumps({"pass": is_sound(second)}))
    return completion(json.dumps({"preference": "B" if is_sound(second) and not is_sound(first) else "A"}))


@pytest.fixture
def week(cli, service, tmp_path):
    """Freezes and runs the check on these rows, as a CI job would."""
    service.reply, done = judge, []

    def checked(rows, *options, status=0):
        write_table(path := tmp_path / "outputs.csv", rows)
        juror = f"openai-compatible:judge,base_url={service.url},input=2.5,output=10"
        start = ("--like", done[-1]) if done else ("--ask", "regress", "--juror", juror, *options)
        done.append(folder := tmp_path / f"week{len(done)}")
        cli("init", folder, "--from", path, *start)
        cli("freeze", folder)
        service.requests.clear()
        return cli("run", folder, "--require", "no-worse", status=status), (folder / "summary.md").read_text()

    return checked


def test_the_check_tells_no_worse_from_worse_and_from_not_shown(week, service):
    _, summary = week(table(), "--margin", "10%")
    assert "No worse: current is no worse than baseline, within a margin of 10% of the rows" in summary
    assert len(service.requests) == PROBED + 64
    ran, summary = week(table(worse=range(50, 80)), status=1)
    assert "Worse: current loses to baseline" in ran.err
    assert "The first 10 of 30" in summary and re.search(r"\| 51 \| .* \| .*WRONG", summary)
    assert len(service.requests) == PROBED + 60 + 8
    ran, summary = week(table(worse=range(50, 54), reworded=range(10), rows=60), status=1)
    assert "Not shown" in ran.err and "Worse" not in ran.err
    assert len(summary.splitlines()) < 40


def test_a_judge_that_sees_nothing_does_not_pass_the_texts(week, service):
    service.reply = lambda body: completion('{"preference": "A"}')
    ran, _ = week(table(worse=range(30)), status=1)
    assert "Not shown: the judge missed too many" in ran.err
    assert len(service.requests) == PROBED + 64


def test_a_blank_output_is_a_loss(week):
    rows = [row | {"current": ""} if n < 25 else row for n, row in enumerate(table())]
    ran, summary = week(rows, status=1)
    assert "Worse" in ran.err and "(blank)" in summary
    assert "counts as the worst unjudged: current on 25." in summary and "left out" not in summary


@pytest.mark.parametrize("options", [[], ["--single"]], ids=["pairs", "single"])
def test_new_rows_without_a_baseline_do_not_make_up_for_losses(week, options):
    rows = [row | {"baseline": ""} if n >= 100 else row for n, row in enumerate(table(worse=range(15), rows=115))]
    ran, summary = week(rows, "--margin", "10%", *options, status=1)
    assert "Worse" in ran.err
    assert "left out, as a text is blank: 15." in summary and "unjudged" not in summary


def test_single_judgments_serve_too(week):
    assert "No worse" in week(table(reworded=range(30)), "--single")[1]
    assert "Worse" in week(table(worse=range(30)), status=1)[0].err


def test_the_baseline_is_never_guessed(cli, tmp_path):
    write_table(tmp_path / "t.csv", [{"source": r["source"], "x": r["current"], "y": r["baseline"]} for r in table()])
    start = ("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--ask", "regress", "--juror", "simulated")
    assert "--candidate y --candidate x" in cli(*start, status=2).err
    assert "whether x is no worse than y" in cli(*start, "--candidate", "y", "--candidate", "x").out


@pytest.mark.parametrize(("rows", "is_turned"), [(table(worse=range(40)), True), (table(reworded=range(3)), False)])
def test_an_amendment_that_turns_the_answer_is_on_the_first_screen(week, cli, tmp_path, rows, is_turned):
    week(table(), "--margin", "10%")
    write_table(tmp_path / "week0" / "outputs.csv", rows)
    cli("amend", tmp_path / "week0", "--reason", "new outputs")
    said = cli("run", tmp_path / "week0").said
    assert "No worse: current" in said and "UNREGISTERED" in said
    assert ("came out the other way" in said) == is_turned
