import io
import json
import tomllib

from support import BETTER, change, completion, make, prompt_of, simulated

FINDINGS = [
    {"severity": "major", "problem": "No sham.", "mend": "Add one."},
    {"severity": "minor", "problem": "Few rows.", "mend": ""},
]
OPERATOR = '[operators.o]\nbasis = "MQM"\ntypes = ["sense"]\n'


def test_each_finding_of_a_critic_needs_its_own_disposition(cli, service, tmp_path):
    (tmp_path / "voirdire.toml").write_text(
        'notes = ["Always swap the order."]\n[dispositions.critic]\ndecision = "rebutted"\nreason = "All."'
    )
    service.reply = lambda body: completion(json.dumps({"verdict": "needs-redesign", "findings": FINDINGS}))
    folder = make(tmp_path / "e", simulated(accuracy=1) + service.juror("reader", table="critics"))
    for _ in range(2):
        assert "[critic:2] (minor) Few rows." in cli("critique", folder).out
    (request,) = service.requests
    assert all(part in prompt_of(request) for part in ("Always swap the order.", "[arms.main]", "no-control:better"))
    assert "[critic:1]" in cli("freeze", folder, status=1).err
    answers = (
        '[dispositions."critic:1"]\ndecision = "limitation"\nreason = "Too dear."\n'
        '[dispositions."critic:2"]\ndecision = "implemented"\nreason = "Added."\n'
    )
    change(folder / "design.toml", "[budget]", answers + "[budget]")
    cli("freeze", folder)
    cli("run", folder)
    assert "No sham. Accepted: Too dear." in (folder / "report.md").read_text("utf-8")
    results = json.loads((folder / "results.json").read_text())
    assert results["spend"]["stages"]["critique"]["usd"] == "0.0010"
    assert [step["kind"] for step in results["notes"]["history"]] == ["critiqued", "registered"]
    assert cli("status", tmp_path, "--json").json["day"]["spent_usd"] == "0.0010"


def test_a_critique_is_under_the_ceiling(cli, service, tmp_path):
    cli("critique", make(tmp_path, service.juror(), ceiling="0.001"), "--with", "mine", status=3)
    assert not service.requests


def test_a_critic_that_overbilled_is_not_asked_again_on_the_same_terms(cli, service, tmp_path):
    service.reply = lambda body: completion(json.dumps({"verdict": "needs-redesign", "findings": []}), cost=0.5)
    make(tmp_path, simulated(accuracy=1) + service.juror("reader", table="critics", max_tokens=1000))
    assert "amend" not in cli("critique", tmp_path, status=1).err
    change(tmp_path / "design.toml", "[budget]", "[findings.other]\ntest = 'sign'\n[budget]")
    assert "billed $0.5" in cli("critique", tmp_path, status=1).err
    assert len(service.requests) == 1
    change(tmp_path / "design.toml", "max_tokens = 1000", "max_tokens = 1001")
    cli("critique", tmp_path, status=1)
    assert len(service.requests) == 2


def test_a_critique_that_failed_is_asked_again_and_no_old_disposition_answers_it(cli, service, tmp_path):
    old = '[dispositions."critic:1"]\ndecision = "implemented"\nreason = "Of an earlier design."\n'
    make(tmp_path, simulated(accuracy=1) + service.juror("reader", table="critics"), BETTER + old)
    assert "No critique could be read" in cli("critique", tmp_path, status=1).err
    service.reply = lambda body: completion(json.dumps({"verdict": "needs-redesign", "findings": FINDINGS[:1]}))
    cli("critique", tmp_path)
    assert "[critic:2] reader (major): No sham." in cli("freeze", tmp_path, status=1).err


def drafting(service, folder):
    def draft(body):
        find = "GOOD" if "<0>" not in prompt_of(body) else "not there"
        return completion(
            json.dumps({"edits": [{"find": find, "replace": "BAD", "type": "sense", "note": "opposite"}]})
        )

    service.reply = draft
    jurors = simulated(accuracy=1) + service.juror("writer", table="critics")
    return make(folder, jurors, BETTER + OPERATOR, rows=8, arm='operator = "o"\nedits = "edits/e.toml"')


def test_drafts_are_validated_and_cannot_be_frozen_until_each_is_reviewed(cli, run, service, tmp_path, monkeypatch):
    drafted = cli("draft", drafting(service, tmp_path), "--arm", "main", "--json").json
    assert (drafted["files"], list(drafted["failed"])) == ({"edits/e.toml": 7}, ["r0"])
    assert '"not there" does not occur' in drafted["failed"]["r0"]
    assert "never overwrite" in cli("draft", tmp_path, "--arm", "main", status=2).err
    assert "await review" in cli("freeze", tmp_path, status=1).err
    monkeypatch.setattr("sys.stdin", io.StringIO("r\nc\nGOOD\nWORSE\n"))
    cli("review", tmp_path, status=3)
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n" * 5))
    cli("review", tmp_path)
    file = tomllib.loads((tmp_path / "edits" / "e.toml").read_text())
    assert (file["author"], file["model"], file["edit"][1]["replace"]) == ("model", "model-writer", "WORSE")
    assert run(tmp_path)["arms"]["main"]["units"]["for"] == 6
    assert "not reviewed" not in (tmp_path / "report.md").read_text()


def test_drafts_taken_in_bulk_are_reported_as_not_reviewed(cli, service, tmp_path):
    cli("draft", drafting(service, tmp_path), "--arm", "main")
    cli("review", tmp_path, "--accept-all")
    cli("freeze", tmp_path)
    cli("run", tmp_path)
    assert "accepted in bulk, and were not reviewed" in (tmp_path / "report.md").read_text("utf-8")
