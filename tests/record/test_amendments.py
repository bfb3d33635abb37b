"""Which calls are asked again after an amendment."""

import pytest

from support import change, completion, discerning, make, pairs, prompt_of, row_of, write_table


def amended_and_run(cli, service, folder):
    """Returns the prompts that were sent after the amendment, and the results."""
    service.reply = discerning
    service.requests.clear()
    cli("amend", folder, "--reason", "a correction")
    results = cli("run", folder, "--json").json
    return [prompt_of(body) for body in service.requests], results


def test_a_void_vote_stays_void_once_any_call_is_answered(cli, run, service, tmp_path):
    service.reply = lambda body: completion("?") if "<3>" in prompt_of(body) else discerning(body)
    before = run(make(tmp_path, service.juror(), rows=6))["arms"]["main"]["votes"]
    assert before == {"text": 10, "rival": 0, "none": 0, "void": 2}
    change(tmp_path / "design.toml", "ceiling = 2.00", "ceiling = 3.00")
    sent, results = amended_and_run(cli, service, tmp_path)
    assert (sent, results["arms"]["main"]["votes"]) == ([], before)


def test_failed_calls_are_asked_again_while_none_is_answered(cli, service, tmp_path):
    service.reply = lambda body: completion("?")
    cli("freeze", make(tmp_path, service.juror(), "", rows=3))
    assert cli("run", tmp_path, "--json", status=3).json["spend"]["states"]["failed"] == 6
    change(tmp_path / "design.toml", "ceiling = 2.00", "ceiling = 3.00")
    sent, results = amended_and_run(cli, service, tmp_path)
    assert (len(sent), results["arms"]["main"]["votes"]) == (6, {"text": 6, "rival": 0, "none": 0, "void": 0})


@pytest.mark.parametrize(("field", "asked_again"), [("genre", 2), ("shelf", 0)], ids=["shown", "not shown"])
def test_a_changed_field_makes_new_calls_only_if_the_prompt_shows_it(cli, run, service, tmp_path, field, asked_again):
    rows = pairs(6, genre=lambda n: "prose", shelf=lambda n: "top")
    run(make(tmp_path, service.juror(), rows=rows, top='conditions.told.preamble = "The genre is {{ genre }}."'))
    rows[3][field] = "verse"
    write_table(tmp_path / "pairs.csv", rows)
    sent, _ = amended_and_run(cli, service, tmp_path)
    assert len(sent) == asked_again
    assert all("The genre is verse." in prompt and "<3>" in prompt for prompt in sent)


@pytest.mark.parametrize("rows", [8, 200])
def test_void_votes_are_counted_among_the_registered_ones(tmp_path, cli, run, service, rows):
    service.reply = lambda body: completion("no idea") if row_of(body) in (1, 2, 3) else discerning(body)
    run(make(tmp_path, service.juror(), rows=20, ceiling="20.00"))
    write_table(tmp_path / "pairs.csv", pairs(rows))
    cli("amend", tmp_path, "--reason", "Other rows.")
    assert "6 of 40 votes are void" in cli("run", tmp_path).said
