import json
import shutil
import sqlite3
import subprocess

import pytest

from support import BETTER, change, completion, discerning, make, pairs, simulated, write_table
from voirdire.exact import FORMAT

LET_BE = '[dispositions.gate-rejects-perfect-jury]\ndecision = "rebutted"\nreason = "A test."\n'


def test_run_refuses_anything_but_the_frozen_version_and_says_what_differs(cli, tmp_path):
    assert "not frozen yet" in cli("run", make(tmp_path), status=1).err
    signature = cli("freeze", tmp_path).out
    assert (signature.count("\n"), cli("freeze", tmp_path).out) == (1, signature)
    change(tmp_path / "pairs.csv", "POOR passage <3>", "Another")
    for command in ("run", "freeze"):
        said = cli(command, tmp_path, status=1).err
        assert "pairs.csv has changed" in said
        assert "+r3,Quelle Nummer 3.,GOOD passage <3>.,Another." in said


def test_the_record_holds_every_file_so_it_reports_and_verifies_anywhere(cli, run, tmp_path):
    (tmp_path / "log.txt").write_text("The translator's log.")
    results = run(make(tmp_path / "e", top='attachments = "../log.txt"'))
    (tmp_path / "log.txt").write_text("Mended later.")
    assert "../log.txt has changed" in cli("run", tmp_path / "e", status=1).err
    (copy := tmp_path / "far" / "a?way #1").mkdir(parents=True)
    shutil.copy(tmp_path / "e" / "record.sqlite", copy)
    assert cli("report", copy, "--json").json == results
    assert cli("verify", copy, "--json").json["verified"]


def test_the_git_commit_is_recorded_if_there_is_one(cli, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    assert cli("freeze", make(tmp_path), "--json").json["commit"] == git("rev-parse", "HEAD").strip()


def test_an_amendment_before_any_answer_is_the_registered_design(cli, tmp_path):
    cli("freeze", make(tmp_path))
    assert "Nothing differs" in cli("amend", tmp_path, "--reason", "none", status=2).err
    change(tmp_path / "design.toml", BETTER, BETTER + "alpha = 0.01\n")
    amended = cli("amend", tmp_path, "--reason", "stricter", "--json").json
    assert (amended["answers_existed"], amended["changed"], amended["diff"][1]) == (
        False,
        ["analysis"],
        "  +alpha = 0.01",
    )
    results = cli("run", tmp_path, "--json").json
    assert (results["signature"], results["unregistered"]) == (amended["signature"], None)


def test_an_analysis_changed_after_data_stands_labelled_beside_the_registered_one(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror(), BETTER + 'direction = "less"'))
    change(tmp_path / "design.toml", '"less"', '"greater"')
    cli("amend", tmp_path, "--reason", "the other way")
    results = cli("run", tmp_path, "--json", "--require", "better", status=1).json
    later = results["unregistered"]["findings"]["better"]
    assert (results["findings"]["better"]["outcome"], later["outcome"], later["labels"]) == (
        "fails",
        "holds",
        ["UNREGISTERED"],
    )
    assert len(service.requests) == 24
    assert "after answers existed. Changed: analysis. Reason: the other way" in (tmp_path / "report.md").read_text()


def test_rows_added_after_data_cannot_rescue_a_registered_finding(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror(), rows=5))
    write_table(tmp_path / "pairs.csv", pairs(8))
    cli("amend", tmp_path, "--reason", "more rows")
    results = cli("run", tmp_path, "--json").json
    assert (results["findings"]["better"]["p"], results["unregistered"]["findings"]["better"]["p"]) == ("1/32", "1/256")
    assert len(service.requests) == 16


def test_answers_are_never_reused_for_a_changed_prompt(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror()))
    change(tmp_path / "design.toml", "more accurate?", "nicer?")
    cli("amend", tmp_path, "--reason", "another question")
    cli("run", tmp_path)
    assert len(service.requests) == 48


@pytest.mark.parametrize("spelt", ["design.toml", "./design.toml"])
def test_a_part_is_sealed_ahead_of_the_rest(cli, run, tmp_path, spelt):
    make(tmp_path, rest=BETTER + '[operators.o]\nbasis = "MQM"\ntypes = ["t"]', arm='operator = "o"\nedits = "e.toml"')
    assert cli("seal", tmp_path, spelt, "pairs.csv", "--json").json["absent"] == ["e.toml"]
    (tmp_path / "e.toml").write_text(
        "".join(f'[[edit]]\nitem = "r{n}"\nfind = "GOOD"\nreplace = "BAD"\ntype = "t"\n' for n in range(6))
    )
    change(tmp_path / "design.toml", "A test", "Retitled")
    assert "design.toml has changed since it was sealed" in cli("freeze", tmp_path).err
    sealed, registered = run(tmp_path)["notes"]["history"]
    assert (sealed["kind"], registered["changed_since_sealed"]) == ("sealed", ["design.toml"])


def test_a_successor_records_its_parents_signature(cli, run, tmp_path):
    (tmp_path / "shared.toml").write_text(simulated(accuracy=1))
    parent = run(make(tmp_path / "old", "", top='include = ["../shared.toml"]'))
    for old, new in (("old", "deep/er/new"), ("deep/er/new", "newer")):
        cli("init", tmp_path / new, "--like", tmp_path / old)
        child = run(tmp_path / new)
        assert child["notes"]["parent"] == parent["signature"] != child["signature"]
        parent = child


def test_a_record_from_a_newer_format_is_refused(cli, run, tmp_path):
    run(make(tmp_path))
    db = sqlite3.connect(tmp_path / "record.sqlite")
    db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    db.close()
    for command in ("run", "report", "status", "export", "verify"):
        assert "Upgrade voirdire" in cli(command, tmp_path, status=2).err


def test_raw_replies_are_kept_byte_for_byte(run, service, tmp_path):
    content = json.dumps(json.dumps({"preference": "A", "reason": "\ud800"}))
    raw = b'\n\n {"choices":[{"message":{"content":%s},"finish_reason":"stop"}],  "x": 1.50}\r\n' % content.encode()
    service.reply = lambda body: raw
    assert run(make(tmp_path, service.juror()))["arms"]["main"]["slots"]["first"] == 24
    db = sqlite3.connect(tmp_path / "record.sqlite")
    replies = {json.loads(body).get("reply") for (body,) in db.execute("SELECT body FROM events")} - {None}
    assert [db.execute("SELECT data FROM blobs WHERE hash = ?", (each,)).fetchone() for each in replies] == [(raw,)]
    db.close()


def test_check_and_status_notice_a_change_since_freezing(cli, tmp_path):
    assert "has no design.toml" in cli("run", tmp_path, status=2).err
    signature = cli("freeze", make(tmp_path)).out.strip()
    assert f"It is frozen, as {signature}" in cli("check", tmp_path).said
    change(tmp_path / "pairs.csv", "<3>", "<33>")
    assert all("changed since it was frozen" in cli(command, tmp_path).said for command in ("check", "status"))


def test_if_no_vote_could_be_read_a_mended_design_asks_again(cli, service, tmp_path):
    service.reply = lambda body: discerning(body, finish="length" if body["max_tokens"] < 500 else "stop")
    cli("freeze", make(tmp_path, service.juror()))
    assert "Raise jurors.mine.max_tokens" in cli("run", tmp_path, status=3).said
    change(tmp_path / "design.toml", "max_tokens = 200", "max_tokens = 500")
    cli("amend", tmp_path, "--reason", "a higher cap")
    results = cli("run", tmp_path, "--json").json
    assert (results["findings"]["better"]["p"], results["spend"]["attempts"], results["labels"]) == ("1/4096", 30, [])


def test_a_failed_gate_cannot_be_amended_away(cli, run, tmp_path):
    gate = '[gates.g]\nrequires = "better"\notherwise = "stop"\n'
    stages = '[arms.later]\npairs = "pairs.csv"\n[stages]\none = { arms = "main" }\ntwo = { arms = "later" }\n'
    assert run(make(tmp_path, simulated(slot=1), BETTER + gate + stages))["status"] == "stopped"
    change(tmp_path / "design.toml", gate, "")
    cli("amend", tmp_path, "--reason", "no gate")
    results = cli("run", tmp_path, "--json").json
    assert (results["status"], results["spend"]["attempts"]) == ("stopped", 24)


def test_a_reply_that_gave_no_vote_could_still_be_read(cli, run, service, tmp_path):
    service.reply = lambda body: completion("I prefer B.")
    run(make(tmp_path, service.juror()), status=3)
    change(tmp_path / "design.toml", BETTER, BETTER + 'direction = "less"\n')
    assert cli("amend", tmp_path, "--reason", "the other way", "--json").json["answers_existed"]


def test_nor_can_an_amendment_bring_out_what_a_gate_withheld(cli, run, tmp_path):
    gate = '[gates.g]\nrequires = "never"\notherwise = "withhold"\nfigures = ["better", "arms.main"]\n'
    run(make(tmp_path, rest=BETTER + '[findings.never]\ntest = "rate"\nof = "rival"\nmin = 0.5\n' + gate + LET_BE))
    change(tmp_path / "design.toml", gate, "")
    cli("amend", tmp_path, "--reason", "no gate")
    cli("run", tmp_path)
    assert not [
        name for name in ("results.json", "report.md", "report.html") if "1/4096" in (tmp_path / name).read_text()
    ]


def test_after_an_amendment_the_export_still_has_every_registered_vote(cli, run, tmp_path):
    run(make(tmp_path, rows=8))
    write_table(tmp_path / "pairs.csv", pairs(9)[2:])
    cli("amend", tmp_path, "--reason", "other rows")
    cli("run", tmp_path)
    cli("export", tmp_path)
    votes, items, units = (
        [json.loads(line) for line in (tmp_path / "export" / f"{name}.jsonl").read_text("utf-8").splitlines()]
        for name in ("votes", "items", "units")
    )
    cells = [(1, f"r{n}", "SIMULATED") for n in range(8)] + [(2, "r8", "SIMULATED UNREGISTERED")]
    assert [(each["version"], each["item"], each["labels"]) for each in units] == cells
    assert sorted((each["version"], each["item"], each["labels"]) for each in votes) == sorted(2 * cells)
    assert {(each["version"], each["item"]) for each in items} >= {cell[:2] for cell in cells}


def test_the_export_has_the_votes_of_a_version_that_was_dropped_and_none_of_a_probe(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror(), BETTER + "[probe]\ncalls = 2"))
    for old, new in (("model-mine", "model-other"), ("model-other", "model-mine")):
        change(tmp_path / "design.toml", old, new)
        cli("amend", tmp_path, "--reason", new)
        cli("run", tmp_path)
    cli("export", tmp_path)
    votes = [json.loads(line) for line in (tmp_path / "export" / "votes.jsonl").read_text("utf-8").splitlines()]
    assert [(each["version"], each["labels"]) for each in votes] == [(1, "")] * 24 + [(2, "UNREGISTERED")] * 24
    (tmp_path / "export" / "votes.csv").write_text("my own notes")
    assert "no export wrote it" in cli("export", tmp_path, status=2).err


def test_what_is_only_sealed_has_nothing_to_export(cli, tmp_path):
    cli("seal", make(tmp_path), "design.toml")
    assert "is not frozen yet" in cli("export", tmp_path, status=1).err
