"""Stopping when the answer is known, and reserving only what is about to be sent."""

import json
from decimal import Decimal

import pytest

import voirdire
from support import (
    BETTER,
    answers,
    batch_output,
    change,
    completion,
    discerning,
    make,
    pairs,
    right_choice,
    row_of,
    simulated,
    write_table,
)

LOOKS = BETTER + "looks = 10\n"
ANSWERED = (
    '[findings.answered]\ntest = "rate"\nof = "void"\nmax = 0.1\n[gates.g]\nrequires = "answered"\notherwise = "void"\n'
)


def mixed(body):
    """Right on two rows in three, and for slot A on the rest."""
    return discerning(body) if row_of(body) % 3 else completion('{"preference": "A"}')


def test_a_plain_lead_stops_the_run_which_is_complete(tmp_path, service, cli, run):
    results = run(make(tmp_path, service.juror(), LOOKS + ANSWERED + "[repeats]\ncalls = 100\n", rows=100))
    better = results["findings"]["better"]
    # Ten rows in a row have the chance 1/1024, and the first look may spend only 1/2000.
    assert [better[key] for key in ("outcome", "look", "clusters", "saved_calls")] == ["holds", 2, 20, 160]
    assert (results["status"], results["stages"]["main"], results["gates"]["g"]["state"]) == (
        "complete",
        {"calls": 40, "owed": 0},
        "passed",
    )
    assert "p" not in better
    assert len(service.requests) == 40 + results["stages"]["repeats"]["calls"] < 80
    assert len({row_of(body) for body in service.requests}) == 20
    assert (
        "stopped after 20 of 100 rows or groups of rows, which saved 160 calls. The size of the lead is now known less"
        in cli("run", tmp_path).said
    )
    assert cli("export", tmp_path, "--json").json["rows"]["units"] == 20


def test_a_hopeless_run_gives_up_and_one_that_goes_to_the_end_claims_no_saving(tmp_path, cli, run):
    hopeless = run(make(tmp_path / "a", simulated(accuracy=1), LOOKS + 'direction = "less"', rows=100))["findings"][
        "better"
    ]
    assert (hopeless["outcome"], hopeless["look"]) == ("fails", 1)
    assert (
        run(make(tmp_path / "b", simulated(accuracy=1), BETTER + "looks = 2", rows=8))["findings"]["better"]["look"]
        == 2
    )
    assert "saved" not in cli("report", tmp_path / "b").said


def test_the_outcome_is_the_same_however_the_calls_are_sent(tmp_path, service, cli, run):
    service.reply = mixed
    plain = run(make(tmp_path / "plain", service.juror(), LOOKS, rows=100))
    at_once = run(
        make(tmp_path / "at-once", service.juror(), LOOKS + "[dispatch]\nconcurrency = 32\nshuffle = true", rows=100)
    )
    cli("freeze", batched := make(tmp_path / "batched", service.juror(), LOOKS, rows=100))
    for _ in range(plain["findings"]["better"]["look"]):
        assert cli("report", batched, "--json").json["status"] == "incomplete"
        cli("batch", "read", batched, batch_output(batched, mixed))
    assert cli("batch", "write", batched, "--json").json["files"] == {}
    sent = len(service.requests)
    service.reply = lambda body: (401, {}) if len(service.requests) == sent + 27 else mixed(body)
    run(resumed := make(tmp_path / "resumed", service.juror(), LOOKS, rows=100), status=3)
    for results in (at_once, cli("report", batched, "--json").json, cli("run", resumed, "--json").json):
        assert (results["findings"], results["arms"]) == (plain["findings"], plain["arms"])


def test_money_is_reserved_a_wave_at_a_time(tmp_path, service, run):
    assert (
        voirdire.Experiment(make(tmp_path, service.juror(), LOOKS, rows=100, ceiling="0.20")).check(0)["worst_case_usd"]
        > "1"
    )
    assert run(tmp_path)["status"] == "complete"


def test_another_test_on_the_same_calls_only_describes(tmp_path, cli, run):
    make(tmp_path, rest=LOOKS + '[findings.other]\ntest = "sign"\n', rows=100)
    assert "follows-a-stop:other" in cli("check", tmp_path).said
    assert run(tmp_path)["findings"]["other"]["reason"] == "descriptive"
    change(tmp_path / "design.toml", 'test = "sign"\n', 'test = "sign"\nlooks = 5\n')
    assert "only one can decide when to stop" in cli("check", tmp_path, status=2).said


@pytest.mark.parametrize(
    ("jurors", "missing", "outcome"), [(1, "bound", "holds"), (2, "bound", "undetermined"), (2, "exclude", "holds")]
)
def test_void_votes_are_bounded_only_where_that_is_known_to_be_safe(tmp_path, service, run, jurors, missing, outcome):
    service.reply = lambda body: completion("?") if row_of(body) % 5 == 0 else discerning(body)
    seats = "".join(service.juror(f"j{n}") for n in range(jurors))
    better = run(make(tmp_path, seats, LOOKS + f'missing = "{missing}"', rows=100))["findings"]["better"]
    assert (better["outcome"], better["void"] > 0) == (outcome, True)


@pytest.mark.parametrize(("kind", "most"), [("pair", 0.15), ("single", 0.5)])
def test_a_ranking_asks_the_leaders_pairs_first(tmp_path, cli, run, kind, most):
    names = list("abcdef")
    rows = [{"id": n, **{name: f"Passage {name}{n}." for name in names}} for n in range(150)]
    rest = '[findings.best]\ntest = "ranking"\nlooks = 10\n'
    make(
        tmp_path,
        simulated(accuracy=1, ranking=["d", "a"]),
        rest,
        rows,
        f'kind = "{kind}"',
        f"candidates = {json.dumps(names)}",
    )
    checked = cli("check", tmp_path, "--json").json
    results = run(tmp_path)
    assert results["findings"]["best"]["winner"] == "d"
    assert (
        results["spend"]["attempts"]
        == checked["calls"] - results["findings"]["best"]["saved_calls"]
        < most * checked["calls"]
    )
    assert "It tested only for a winner, and not the order of the rest" in cli("report", tmp_path).said


def test_check_gives_the_expected_cost_and_blocks_looks_that_cannot_hold(tmp_path, service, cli):
    checked = cli("check", make(tmp_path / "a", service.juror(), LOOKS, rows=100), "--json").json
    assert checked["expected"]["perfect"]["calls"] == 40 < checked["expected"]["coin"]["calls"] < checked["calls"]
    assert Decimal(checked["expected"]["perfect"]["usd"]) == pytest.approx(
        Decimal(checked["central_usd"]) / 5, abs=Decimal("0.001")
    )
    assert checked["chances"]["findings"]["better"]["fallible"]["decimal"] == 1
    assert "unreachable:better" in cli("check", make(tmp_path / "b", rest=LOOKS, rows=4), status=1).said


def test_init_stops_early_where_the_user_pays_and_says_so(tmp_path, cli, service):
    write_table(
        tmp_path / "t.csv",
        [
            {"source": row["Question"], "old": row["Answer"], "new": row["Answer"] + " Come early."}
            for row in answers(250)
        ],
    )
    paid = f"openai-compatible:m,base_url={service.url},input=2.5,output=10"
    assert "delete looks" in cli("init", tmp_path / "paid", "--from", tmp_path / "t.csv", "--juror", paid).said
    assert "looks" not in cli("init", tmp_path / "free", "--from", tmp_path / "t.csv", "--juror", "simulated").said
    expected = cli("check", tmp_path / "paid", "--json").json["expected"]
    assert expected["slot-only"]["calls"] < expected["perfect"]["calls"] < 250
    assert cli("rehearse", tmp_path / "paid", "--winner", "new", "--json").json["findings"]["best"]["winner"] == "new"


ROLLING = '\nreserve = "rolling"'


def test_a_stage_that_can_never_start_is_called_that_and_runs_if_it_rolls(tmp_path, service, cli, run):
    rest = BETTER + "[dispatch]\nconcurrency = 8"
    make(tmp_path / "whole", service.juror(max_tokens=2000), rest, ceiling="0.10")
    assert "main can never start" in cli("check", tmp_path / "whole").said
    make(tmp_path / "rolls", service.juror(max_tokens=2000), rest, ceiling="0.10" + ROLLING)
    assert "never start" not in cli("check", tmp_path / "rolls").said
    service.delay = 0.02
    assert run(tmp_path / "rolls")["spend"]["usd"] == "0.0240"
    # Each call may cost over two cents.
    assert 1 < service.most_in_flight <= 4


def test_a_rolling_cap_holds_when_every_call_costs_its_worst(tmp_path, service, run):
    service.reply = lambda body: discerning(body, tokens=(200, 2000))
    results = run(
        make(
            tmp_path, service.juror(max_tokens=2000), BETTER + "[dispatch]\nconcurrency = 8", ceiling="0.10" + ROLLING
        ),
        status=3,
    )
    assert (len(service.requests), results["spend"]["usd"]) == (4, "0.0820")


def test_a_rolling_batch_takes_what_fits(tmp_path, service, cli):
    cli("freeze", make(tmp_path, service.juror(max_tokens=2000), ceiling="0.20" + ROLLING))
    # Each call may cost over two cents, so at most nine go at once.
    assert 6 < sum(cli("batch", "write", tmp_path, "--json").json["files"].values()) <= 9
    for _ in range(4):
        cli("batch", "read", tmp_path, batch_output(tmp_path, discerning))
    assert cli("run", tmp_path, "--json").json["status"] == "complete"
    assert not service.requests


def test_the_disclosure_example_finishes_under_its_own_ceiling(tmp_path, service, cli, run, monkeypatch):
    """The reference design measured $0.1905 for 54 calls."""
    voirdire.init(tmp_path, example="disclosure")
    monkeypatch.setenv("OPENROUTER_API_KEY", "a-test-key")
    change(tmp_path / "design.toml", 'provider = "openrouter"', f'provider = "openrouter"\nbase_url = "{service.url}"')
    service.reply = lambda body: completion('{"preference": "A"}', tokens=(800, 600), cost=0.003528)
    assert "The probe will put the worst case between" in cli("check", tmp_path, "--runs", 0).said
    results = run(tmp_path)
    assert results["status"] == "complete"
    assert Decimal(results["spend"]["usd"]) == Decimal("0.003528") * len(service.requests) < Decimal("2.20")


def test_looks_may_not_part_a_text_from_its_rival(tmp_path, cli):
    rest = '[people]\ncolumns = "human"\n' + LOOKS + 'toward = "expected"'
    make(tmp_path, rest=rest, rows=pairs(30, human=lambda n: n % 2), task='kind = "single"')
    assert "between a text and its rival" in cli("check", tmp_path, status=2).said


def test_a_clear_loss_is_not_called_luck(tmp_path, service, run):
    service.reply = lambda body: completion(json.dumps({"preference": "AB"[right_choice(body) == "A"], "reason": "x"}))
    run(make(tmp_path, service.juror(), BETTER + "looks = 2", 60))
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert ("could be luck" in summary, "looked only for a lead" in summary) == (False, True)


def test_a_lead_that_void_votes_leave_open_is_not_called_luck(tmp_path, service, run):
    service.reply = lambda body: completion("nonsense") if row_of(body) % 30 == 0 else discerning(body)
    run(make(tmp_path, service.juror(), BETTER + "looks = 3", pairs(120, cluster=lambda n: n // 4), ceiling="20"))
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert ("could be luck" in summary, "could not be used leave it open" in summary) == (False, True)


@pytest.mark.parametrize(("looks", "count", "void"), [("looks = 3", 120, (0, 30, 60, 90)), ("", 36, range(24, 36))])
def test_a_ranking_that_void_votes_leave_open_says_so(tmp_path, service, run, looks, count, void):
    rows = pairs(count, third=lambda n: f"POOR too <{n}>.", cluster=lambda n: n // 4)
    service.reply = lambda body: completion("nonsense") if row_of(body) in void else discerning(body)
    rest, arm = f'[findings.best]\ntest = "ranking"\n{looks}', 'candidates = ["text", "rival", "third"]'
    assert (
        run(make(tmp_path, service.juror(), rest, rows, arm=arm, ceiling="20"))["findings"]["best"]["outcome"]
        == "undetermined"
    )
    assert "could not be used leave it open" in (tmp_path / "summary.md").read_text("utf-8")


def test_calls_that_stopping_saved_are_not_owed_when_an_amendment_drops_them(tmp_path, service, cli, run):
    run(make(tmp_path, service.juror(), LOOKS, rows=100))
    change(tmp_path / "design.toml", 'model = "', 'model = "other-')
    said = cli("amend", tmp_path, "--reason", "another model").said
    assert "40 calls that were made" in said and "were owed" not in said
