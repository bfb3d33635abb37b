"""What was registered binds, whatever is amended."""

import json

import pytest

from support import (
    BETTER,
    batch_output,
    change,
    completion,
    discerning,
    make,
    pairs,
    prompt_of,
    right_choice,
    row_of,
    write_table,
)

TWO_STAGES = (
    BETTER
    + """
[arms.two]
pairs = "two.csv"
[stages]
one = { arms = "main" }
two = { arms = "two" }
[findings.second]
test = "sign-flip"
arm = "two"
[claims.c]
all = "second"
[gates.g]
requires = "better"
"""
)


def wrong(body):
    return completion(json.dumps({"preference": "B" if right_choice(body) == "A" else "A"}))


@pytest.mark.parametrize(
    ("otherwise", "reason", "labels"),
    [
        ('"void"', "behind a gate", []),
        ('"stop"', "behind a gate", []),
        ('"withhold"\nfigures = "second"', "withheld", []),
        ('"label"\nfigures = "second"', None, ["the gate g is pending"]),
    ],
)
def test_a_gate_that_is_bound_to_fail_is_not_escaped_by_dropping_its_rows(
    cli, run, service, tmp_path, otherwise, reason, labels
):
    make(tmp_path, service.juror(), f"{TWO_STAGES}otherwise = {otherwise}")
    write_table(tmp_path / "two.csv", pairs(12, source=lambda n: "SECOND"))

    def reply(body):
        if len(service.requests) == 23:
            return 402, {}
        return discerning(body) if row_of(body) < 5 or "SECOND" in prompt_of(body) else wrong(body)

    service.reply = reply
    run(tmp_path, status=3)
    write_table(tmp_path / "pairs.csv", pairs(5))
    assert "2 calls that were owed will not be made" in cli("amend", tmp_path, "--reason", "bad rows").said
    for name in ("second", "c"):
        results = cli("run", tmp_path, "--require", name, "--json", status=1).json
    second = results["findings"]["second"]
    assert (second["reason"], second["labels"], results["withdrawn"]) == (reason, labels, [])
    assert "An amendment dropped 2 registered calls" in (tmp_path / "report.md").read_text("utf-8")


def test_a_void_gate_on_a_nested_claim_fails_with_that_claim(run, service, tmp_path):
    service.reply = wrong
    claims = '[claims]\ninner.all = "better"\nouter.all = "inner"\n[gates.g]\nrequires = "outer"\notherwise = "void"'
    results = run(make(tmp_path, service.juror(), BETTER + claims), status=1)
    assert ([each["outcome"] for each in results["claims"].values()], results["withdrawn"]) == (["fails"] * 2, [])


@pytest.mark.parametrize("rows", [pairs(12, rival=lambda n: f"POOR again <{n}>"), pairs(14), pairs(10)])
def test_require_does_not_pass_on_texts_that_have_been_replaced(cli, run, service, tmp_path, rows):
    run(make(tmp_path, service.juror()))
    change(tmp_path / "design.toml", "2.00", "3.00")
    cli("amend", tmp_path, "--reason", "more money")
    cli("run", tmp_path, "--require", "better")
    write_table(tmp_path / "pairs.csv", rows)
    cli("amend", tmp_path, "--reason", "this week's texts")
    assert "an amendment has changed their texts" in cli("run", tmp_path, "--require", "better", status=1).err


def test_a_higher_ceiling_keeps_the_frozen_juror_and_a_changed_roster_is_spelt_out(cli, run, service, tmp_path):
    (tmp_path / "voirdire.toml").write_text(service.juror())
    service.reply = lambda body: (402, {}) if len(service.requests) == 20 else discerning(body)
    run(folder := make(tmp_path / "e", "", top='jury = "mine"'), status=3)
    change(tmp_path / "voirdire.toml", "model-mine", "model-two")
    change(folder / "design.toml", "2.00", "3.00")
    assert "keeps the juror that it froze" in cli("amend", folder, "--reason", "more money").said
    assert cli("run", folder, "--json").json["findings"]["better"]["outcome"] == "holds"
    assert [body["model"] for body in service.requests] == ["model-mine"] * 25
    amended = cli("amend", folder, "--reason", "the new model", "--json").json
    assert amended["diff"] == ['The roster\'s "mine" has changed: model was "model-mine", and is "model-two".']


@pytest.mark.parametrize(("answered", "labels"), [(0, []), (5, ["SEVERAL SERVERS"])])
def test_votes_from_two_servers_are_labelled(cli, run, service, tmp_path, answered, labels):
    service.reply = lambda body: (401, {}) if len(service.requests) == answered + 1 else discerning(body)
    run(make(tmp_path, service.juror()), status=3)
    change(tmp_path / "design.toml", "/v1", "/elsewhere/v1")
    cli("amend", tmp_path, "--reason", "it has moved")
    results = cli("run", tmp_path, "--json").json
    assert (results["labels"], results["findings"]["better"]["labels"]) == (labels, labels)


def test_what_is_admissible_is_part_of_the_analysis(cli, run, tmp_path):
    run(make(tmp_path, arm="# here", task='senses = { accuracy = "" }'))
    change(tmp_path / "design.toml", "# here", 'admissible = "preference"')
    assert cli("amend", tmp_path, "--reason", "narrower", "--json").json["changed"] == ["analysis"]


@pytest.mark.parametrize("abandoned", [True, False])
def test_the_report_tells_of_a_batch_that_was_given_up(cli, service, tmp_path, abandoned):
    cli("freeze", make(tmp_path, service.juror()))
    output = batch_output(tmp_path, wrong if abandoned else discerning)
    cli("batch", *(["abandon", tmp_path] if abandoned else ["read", tmp_path, output]))
    assert ("24 requests in batches/001.jsonl were abandoned" in cli("run", tmp_path).said) == abandoned


def test_a_successor_takes_the_frozen_copy_of_a_file_that_an_included_file_names(cli, run, tmp_path):
    write_table(tmp_path / "common.csv", pairs(6))
    (tmp_path / "arms.toml").write_text("# Shared.\n[arms.common]\npairs = '''../common.csv'''\n")
    cli("freeze", make(tmp_path / "old", top='include = ["../arms.toml"]'))
    write_table(tmp_path / "common.csv", pairs(9))
    cli("init", tmp_path / "new", "--like", tmp_path / "old")
    assert run(tmp_path / "new")["arms"]["common"]["units"]["for"] == 6
