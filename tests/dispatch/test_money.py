import json
import random
import shutil
import signal
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import voirdire
from support import BETTER, PRICE, change, completion, discerning, make, prompt_of, spawn
from voirdire.dispatch import ledger

# With this bound a call is $0.003 at worst, and $0.001 as the mock bills it.
BOUNDED = f"{PRICE}\nmax_input_tokens = 400"
TWO_STAGES = BETTER + '[arms.later]\npairs = "pairs.csv"\n[stages]\none = { arms = "main" }\ntwo = { arms = "later" }\n'


def events(folder, kind):
    with sqlite3.connect(folder / "record.sqlite") as db:
        bodies = [json.loads(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")]
    db.close()
    return [body for body in bodies if body["kind"] == kind]


def test_the_worst_case_is_every_call_and_a_tenth_more(cli, service, tmp_path):
    checked = cli("check", make(tmp_path, service.juror(more=BOUNDED)), "--json").json
    assert (checked["calls"], checked["worst_case_usd"]) == (24, "0.0810")


def test_a_stage_that_does_not_fit_is_deferred_until_the_ceiling_is_raised(cli, run, service, tmp_path):
    results = run(make(tmp_path, service.juror(more=BOUNDED), TWO_STAGES, ceiling="0.10"), status=3)
    assert (len(service.requests), results["status"], results["findings"]["better"]["outcome"]) == (
        24,
        "incomplete",
        "holds",
    )
    for said in (cli("status", tmp_path).said, (tmp_path / "NEXT.md").read_text().replace("\\", "")):
        assert "two needs $0.0810 at worst, and the ceiling leaves $0.0760. Raise budget.ceiling to 0.1050" in said
    change(tmp_path / "design.toml", "ceiling = 0.10", "ceiling = 0.105")
    assert cli("amend", tmp_path, "--reason", "more money", "--json").json["changed"] == ["operations"]
    results = cli("run", tmp_path, "--json").json
    assert (len(service.requests), results["status"], results["labels"]) == (48, "complete", [])
    assert not (tmp_path / "NEXT.md").exists()


def test_tied_stages_are_deferred_together(run, service, tmp_path):
    run(
        make(
            tmp_path,
            service.juror(more=BOUNDED),
            TWO_STAGES.replace('"later" }', '"later", tied = true }'),
            ceiling="0.16",
        ),
        3,
    )
    assert not service.requests


def test_a_spent_pool_is_topped_up_if_that_fits_and_otherwise_the_run_stops(cli, run, service, tmp_path):
    def dear_rubbish_first(body):
        first = sum(prompt_of(each) == prompt_of(body) for each in service.requests) == 1
        return completion("?", tokens=(400, 200)) if first else discerning(body, tokens=(400, 200))

    service.reply = dear_rubbish_first
    results = run(make(tmp_path, service.juror(more=BOUNDED), ceiling="0.1"), status=3)
    assert (results["spend"]["usd"], results["arms"]["main"]["votes"]["void"]) == ("0.0990", 0)
    assert "needs $0.0510 at worst, and the ceiling leaves $0.0010" in cli("status", tmp_path).said
    change(tmp_path / "design.toml", "ceiling = 0.1", "ceiling = 0.15")
    cli("amend", tmp_path, "--reason", "more money")
    results = cli("run", tmp_path, "--json").json
    assert (results["spend"]["usd"], results["spend"]["attempts"], results["findings"]["better"]["p"]) == (
        "0.1440",
        48,
        "1/4096",
    )


def test_a_retry_may_have_twice_the_cap_and_the_pool_allows_for_it(cli, run, service, tmp_path):
    service.reply = lambda body: completion('{"pre', "length") if len(service.requests) == 1 else discerning(body)
    make(tmp_path, service.juror(more=BOUNDED), BETTER + "[dispatch]\ndouble_cap = true")
    assert cli("check", tmp_path, "--json").json["worst_case_usd"] == "0.0870"
    run(tmp_path)
    assert [body["max_tokens"] for body in service.requests[:3]] == [200, 400, 200]


@pytest.mark.parametrize(
    ("usage", "said", "booked"),
    [
        ({"tokens": (200, 900)}, "900 output tokens against a cap of 200", "0.0095"),
        ({"tokens": (500, 50)}, "500 input tokens against a bound of 400", "0.00175"),
        ({"cost": 0.002}, "billed $0.0020 where its price allows $0.0010", "0.0020"),
    ],
)
def test_billing_beyond_the_reservation_stops_the_run_until_it_is_amended(
    cli, run, service, tmp_path, usage, said, booked
):
    service.reply = lambda body: discerning(body, **usage)
    assert run(make(tmp_path, service.juror(more=BOUNDED)), status=1)["spend"]["usd"] == booked
    assert said in cli("run", tmp_path, status=1).err
    assert said in cli("status", tmp_path).said
    assert len(service.requests) == 1


def test_an_unknown_cost_is_booked_at_its_worst(run, service, tmp_path):
    service.reply = lambda body: discerning(body) | {"usage": None}
    spend = run(make(tmp_path, service.juror(more=BOUNDED)))["spend"]
    assert (spend["usd"], spend["assumed_usd"]) == ("0.0720", "0.0720")


@pytest.mark.parametrize(
    ("tokens", "finish", "cap"), [(700, "stop", 1400), (50, "stop", 1200), (3000, "stop", 5000), (4000, "length", 5000)]
)
def test_a_probe_sets_the_cap_by_the_registered_rule(run, service, tmp_path, tokens, finish, cap):
    service.reply = lambda body: (
        discerning(body, tokens=(200, tokens), finish=finish) if len(service.requests) == 1 else discerning(body)
    )
    results = run(make(tmp_path, service.juror(max_tokens=5000), BETTER + "[probe]\ncalls = 2"))
    assert (service.requests[0]["max_tokens"], service.requests[-1]["max_tokens"]) == (4000, cap)
    assert results["arms"]["main"]["votes"]["text"] == 24


def workspace(root, service, cap, names):
    (root / "voirdire.toml").write_text(f"daily_cap = {cap}\n{service.juror('P1', more=BOUNDED)}")
    for name in names:
        voirdire.Experiment(make(root / name, "", BETTER + "[dispatch]\nconcurrency = 4", top='jury = ["P1"]')).freeze()


def test_experiments_share_the_days_cap_and_outside_spend_counts(cli, service, tmp_path, monkeypatch):
    workspace(tmp_path, service, "0.15", "ab")
    cli("book", "0.05", tmp_path, "--note", "a notebook")
    cli("run", tmp_path / "a")
    assert "the day's cap leaves $0.0760" in cli("run", tmp_path / "b", status=3).err
    status = cli("status", tmp_path, "--json").json
    assert [each["status"] for each in status["experiments"].values()] == ["complete", "incomplete"]
    assert (status["day"]["spent_usd"], status["day"]["held_usd"]) == ("0.0740", "0.0000")
    assert all(words in cli("status", tmp_path).said for words in ("better: holds", "a notebook", "Deferred"))
    monkeypatch.setattr(ledger, "today", lambda: "2999-01-01")
    assert cli("status", tmp_path / "b", "--json").json["deferred"] is None
    cli("run", tmp_path / "b")


def test_nobody_is_told_to_wait_for_a_day_that_is_too_small(cli, service, tmp_path):
    workspace(tmp_path, service, "0.01", "a")
    assert "the whole day's cap is $0.0100. Raise" in cli("run", tmp_path / "a", status=3).err


def test_a_link_out_of_a_workspace_does_not_escape_its_cap(cli, service, tmp_path, monkeypatch):
    cli("freeze", outside := make(tmp_path / "outside", service.juror()))
    (lab := tmp_path / "lab").mkdir()
    (lab / "voirdire.toml").write_text("daily_cap = 0.01")
    (lab / "e").symlink_to(outside)
    assert "escape its daily cap" in cli("run", lab / "e", status=2).err
    monkeypatch.chdir(lab / "e")
    monkeypatch.setenv("PWD", str(lab / "e"))
    assert "escape its daily cap" in cli("run", status=2).err
    assert not service.requests


def test_the_roster_is_frozen_as_it_was_resolved(cli, service, tmp_path):
    workspace(tmp_path, service, "1", "a")
    change(tmp_path / "voirdire.toml", "model-P1", "another")
    cli("run", tmp_path / "a")
    assert {body["model"] for body in service.requests} == {"model-P1"}


def test_experiments_that_run_at_once_cannot_both_take_the_last_of_the_cap(service, tmp_path):
    workspace(tmp_path, service, "0.1", "abcd")
    service.delay = 0.02

    def finishes(name):
        try:
            return bool(voirdire.Experiment(tmp_path / name).run())
        except voirdire.Unfinished:
            return False

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(finishes, "abcd")) == 1
    assert len(service.requests) == 24


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_second_dispatcher_is_locked_out_until_a_crash_frees_the_lock_and_the_hold(cli, service, tmp_path):
    workspace(tmp_path, service, "1", "a")
    service.delay = 5
    with spawn("run", tmp_path / "a") as first:
        wait_for(lambda: len(service.requests) == 4)
        assert "locked" in cli("run", tmp_path / "a", status=3).err
        first.kill()
    assert cli("status", tmp_path, "--json").json["day"]["held_usd"] == "0.0810"
    service.delay = 0
    results = cli("run", tmp_path / "a", "--json").json
    assert (results["spend"]["states"]["lost"], results["spend"]["usd"]) == (4, "0.0360")
    day = cli("status", tmp_path, "--json").json["day"]
    assert (day["held_usd"], day["spent_usd"]) == ("0.0000", "0.0360")


@pytest.mark.parametrize("reserve", ["stage", "rolling"])
def test_killed_at_random_it_resumes_and_never_books_less_than_was_billed(cli, service, tmp_path, reserve):
    luck, kills, service.delay = random.Random(4), 6, 0.005
    cli(
        "freeze",
        make(
            tmp_path,
            service.juror(more=BOUNDED),
            BETTER + "[dispatch]\nconcurrency = 8\nretries = 0",
            rows=150,
            ceiling=f'2.00\nreserve = "{reserve}"',
        ),
    )
    for _ in range(kills):
        target = len(service.requests) + luck.randint(1, 30)
        with spawn("run", tmp_path) as process:
            wait_for(lambda target=target: len(service.requests) >= target)
            time.sleep(luck.random() / 200)
            process.kill()
        assert Decimal(cli("status", tmp_path, "--json").json["spend"]["usd"]) >= service.billed
    results = cli("run", tmp_path, "--json").json
    states = results["spend"]["states"]
    assert results["arms"]["main"]["votes"] == {"text": 300, "rival": 0, "none": 0, "void": 0}
    assert states["answered"] == 300
    assert 0 < len(service.requests) - 300 <= states["lost"] <= 8 * kills
    assert Decimal(results["spend"]["usd"]) >= service.billed
    assert [path.name for path in tmp_path.glob("record*")] == ["record.sqlite"]


def test_ctrl_c_lets_the_calls_in_flight_land(cli, service, tmp_path):
    service.delay = 0.5
    cli("freeze", make(tmp_path, service.juror(), BETTER + "[dispatch]\nconcurrency = 4"))
    with spawn("run", tmp_path) as process:
        wait_for(lambda: len(service.requests) == 4)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate()[1]
    assert (process.returncode, [each["state"] for each in events(tmp_path, "settled")]) == (3, ["answered"] * 4)
    service.delay = 0
    assert cli("run", tmp_path, "--json").json["spend"]["attempts"] == len(service.requests) == 24


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, service, tmp_path):
    resource = pytest.importorskip("resource")
    cli("freeze", make(tmp_path, service.juror(), BETTER + "[dispatch]\nconcurrency = 4", rows=60))
    with spawn(
        "run", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
    ) as process:
        said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said) == (3, False)
    assert 0 < len(service.requests) < 120
    results = cli("run", tmp_path, "--json").json
    assert results["arms"]["main"]["votes"]["text"] == 120
    assert len(service.requests) <= 124
    assert Decimal(results["spend"]["usd"]) >= service.billed


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 999), st.sampled_from([1, 3, 16]), st.integers(30, 90), st.integers(0, 3), st.booleans())
def test_spend_never_passes_the_cap_under_any_mix_of_faults(service, seed, concurrency, ceiling, retries, doubled):
    luck, billed = random.Random(seed), []

    def faulty(body):
        fault = luck.choice(["none", "none", "rubbish", "rubbish", "truncated", "500", "429", "no usage"])
        if fault == "429":
            return 429, {}, {"Retry-After": "0"}
        billed.append(Decimal(400 * 25 + body["max_tokens"] * 100).scaleb(-7))
        reply = discerning(body, tokens=(400, body["max_tokens"]), finish="length" if fault == "truncated" else "stop")
        return {"500": (500, {}), "no usage": reply | {"usage": {}}, "rubbish": reply | {"choices": []}}.get(
            fault, reply
        )

    service.reply, cap = faulty, Decimal(ceiling) / 1000
    dispatch = f"[dispatch]\nconcurrency = {concurrency}\nretries = {retries}\ndouble_cap = {json.dumps(doubled)}"
    with tempfile.TemporaryDirectory() as folder:
        experiment = voirdire.Experiment(make(Path(folder), service.juror(more=BOUNDED), dispatch, rows=5, ceiling=cap))
        experiment.freeze()
        for _ in range(2):
            try:
                results = experiment.run()
            except voirdire.Unfinished as stopped:
                results = stopped.results
            assert sum(billed) <= Decimal(results["spend"]["usd"]) <= cap


def test_results_do_not_depend_on_concurrency_and_limits_are_kept(run, service, tmp_path):
    service.delay = 0.01
    sequential = run(make(tmp_path / "a", service.juror()))
    assert service.most_in_flight == 1
    parallel = run(make(tmp_path / "b", service.juror(), BETTER + "[dispatch]\nconcurrency = 6\nshuffle = true"))
    assert 1 < service.most_in_flight <= 6
    assert (parallel["arms"], parallel["findings"]) == (sequential["arms"], sequential["findings"])


def test_a_jurors_rate_limit_spaces_its_calls(run, service, tmp_path):
    run(make(tmp_path, service.juror(more=f"{PRICE}\ncalls_per_minute = 1200"), "[dispatch]\nconcurrency = 8", rows=5))
    first, *_, last = (each["time"] for each in events(tmp_path, "issued"))
    assert (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds() >= 9 * 0.05 - 0.002


@pytest.mark.parametrize("loss", ["the folder", "the newer record"])
def test_a_hold_that_no_record_accounts_for_is_booked_in_full(cli, service, tmp_path, loss):
    workspace(tmp_path, service, "1", "ab")
    shutil.copytree(tmp_path / "a", backup := tmp_path.with_name(f"{tmp_path.name}-backup"))
    service.delay = 5
    with spawn("run", tmp_path / "a") as crashing:
        wait_for(lambda: len(service.requests) == 4)
        crashing.kill()
    service.delay = 0
    shutil.rmtree(tmp_path / "a")
    cli("run", tmp_path / "b" if loss == "the folder" else shutil.copytree(backup, tmp_path / "a"))
    day = cli("status", tmp_path, "--json").json["day"]
    assert (day["held_usd"], day["spent_usd"]) == ("0.0000", "0.1050")
