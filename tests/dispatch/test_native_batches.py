"""`run --batch`, against mocks on loopback."""

import asyncio
import json
import signal
from decimal import Decimal

import pytest
from aiohttp import web

from support import BETTER, change, completion, make, pairs, row_of, simulated, spawn, write_table
from vendors import BatchVendor, answer_to
from voirdire.dispatch import batch_runner

HALF = "price = { input = 2.50, output = 10.00, batch = 0.5 }"
STEPS = {"openai": ["upload", "create", "poll", "download"], "anthropic": ["create", "poll", "download"]}


@pytest.fixture(params=list(STEPS))
def vendor(request, no_real_keys, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", "sk-test-0123456789")
    mock = BatchVendor(request.param)
    yield mock
    mock.close()
    assert not mock.faults


def frozen(cli, vendor, folder, others="", rest=BETTER, **design):
    cli("freeze", make(folder, vendor.juror(provider=vendor.provider, more=HALF) + others, rest, 6, **design))
    return folder


def votes(results):
    counts = results["arms"]["main"]["votes"]
    return counts["text"], counts["void"]


def test_a_run_goes_by_batch_at_half_the_price_beside_other_jurors_and_a_direct_probe(cli, vendor, tmp_path):
    results = cli(
        "run", frozen(cli, vendor, tmp_path, simulated(accuracy=1), BETTER + "[probe]"), "--batch", "--json"
    ).json
    assert (votes(results), len(vendor.requests), len(vendor.batches)) == ((24, 0), 2, 1)
    assert Decimal(results["spend"]["usd"]) == vendor.billed == Decimal("0.008")
    assert cli("verify", tmp_path, "--mutations", "--json").json["verified"]
    cli("run", tmp_path, "--batch")
    assert len(vendor.batches) == 1


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_each_step_loses_no_batch_and_buys_none_twice(cli, vendor, tmp_path, moment):
    for step in STEPS[vendor.provider]:
        folder, billed, bought = frozen(cli, vendor, tmp_path / step), vendor.billed, len(vendor.bought)

        async def kill(at, step=step):
            if at == step and running.poll() is None:
                running.kill()
                running.wait()
                return web.Response(status=500)
            return None

        setattr(vendor, moment, kill)
        with spawn("run", folder, "--batch") as running:
            assert running.wait() == -signal.SIGKILL
        assert Decimal(cli("status", folder, "--json").json["spend"]["usd"]) >= vendor.billed - billed
        # Someone else's batch of the same size is newer, and must not be taken for ours.
        other = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "POOR GOOD"}]}
        vendor.add({f"other-{n}": other for n in range(12)}, ours=False)
        results = cli("run", folder, "--batch", "--json").json
        assert (votes(results), len(vendor.bought) - bought, results["spend"]["attempts"]) == ((12, 0), 12, 12), step
        assert Decimal(results["spend"]["usd"]) == vendor.billed - billed


def test_a_batch_that_appears_late_after_a_broken_reply_is_not_bought_again(cli, vendor, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_runner, "_TIME_TO_APPEAR", 0.1)
    hidden = {}

    async def after(step):
        if step == "create":
            hidden.update([vendor.batches.popitem()])
            return web.Response(status=502)
        if step == "list":
            vendor.batches.update(hidden)
        return None

    vendor.after = after
    assert "not known whether" in cli("run", frozen(cli, vendor, tmp_path), "--batch", status=3).err
    assert "run --batch" in cli("run", tmp_path, status=3).err
    assert "with its service already" in cli("batch", "write", tmp_path, status=3).err
    assert (votes(cli("run", tmp_path, "--batch", "--json").json), len(vendor.bought)) == ((12, 0), 12)


def test_ctrl_c_leaves_the_batch_running_and_faults_in_polling_are_waited_out(cli, vendor, tmp_path):
    async def interrupt(step):
        if step == "poll":
            running.send_signal(signal.SIGINT)
            await asyncio.sleep(0.2)

    vendor.before = interrupt
    with spawn("run", frozen(cli, vendor, tmp_path), "--batch") as running:
        assert (running.wait(), "goes on at its service" in running.stderr.read()) == (3, True)
    faults = iter([web.Response(status=503), web.Response(text="<html>")])
    vendor.before = lambda step: asyncio.sleep(0, next(faults, None))
    assert (votes(cli("run", tmp_path, "--batch", "--json").json), len(vendor.batches)) == ((12, 0), 1)


def test_a_batch_that_is_refused_whole_costs_nothing_and_no_registration(cli, vendor, tmp_path):
    refusal = {"error": {"message": "Enqueued token limit reached."}}
    vendor.fails_validation = vendor.provider == "openai"
    if not vendor.fails_validation:
        vendor.before = lambda step: asyncio.sleep(0, web.json_response(refusal, status=400))
    stopped = cli("run", frozen(cli, vendor, tmp_path), "--batch", "--json", status=3)
    assert ("Enqueued token limit" in stopped.err, stopped.json["spend"]["usd"]) == (True, "0.0000")
    change(tmp_path / "design.toml", "model-mine", "another")
    assert not cli("amend", tmp_path, "--reason", "A smaller model.", "--json").json["answers_existed"]
    assert votes(cli("run", tmp_path, "--json").json) == (12, 0)


@pytest.mark.parametrize(
    ("fault", "lasting", "ends"), [(500, False, (12, 0)), (400, True, (10, 2)), (500, True, (10, 2))]
)
def test_lines_that_fail_are_sent_again_or_voided_as_any_call_is(cli, vendor, tmp_path, fault, lasting, ends):
    vendor.line = lambda body: fault if row_of(body) == 3 and (lasting or not vendor.batches) else None
    results = cli("run", frozen(cli, vendor, tmp_path), "--batch", "--json").json
    assert (votes(results), Decimal(results["spend"]["usd"]) >= vendor.billed) == (ends, True)


@pytest.mark.parametrize(
    ("fault", "said"), [("expired", "expired or was cancelled"), (400, "No."), (500, "batch after batch")]
)
def test_a_batch_that_comes_to_nothing_stops_the_run_and_voids_nothing(cli, vendor, tmp_path, fault, said):
    vendor.line = lambda body: fault
    assert said in cli("run", frozen(cli, vendor, tmp_path), "--batch", status=3).err
    assert len(vendor.batches) == (3 if fault == 500 else 1)
    vendor.line = lambda body: None
    assert votes(cli("run", tmp_path, "--batch", "--json").json) == (12, 0)


def test_a_batch_of_replies_that_are_all_cut_off_is_not_bought_again(cli, vendor, tmp_path):
    whole = vendor.reply
    cut = {"stop_reason": "max_tokens"} if vendor.provider == "anthropic" else completion("", "length")
    vendor.reply = lambda body: whole(body) | cut
    stopped = cli("run", frozen(cli, vendor, tmp_path), "--batch", "--json", status=3)
    assert ("max_tokens" in stopped.err, votes(stopped.json), len(vendor.batches)) == (True, (0, 0), 1)


def test_the_ceiling_and_the_key_are_checked_before_anything_is_sent(cli, vendor, tmp_path, monkeypatch):
    assert "Deferred" in cli("run", frozen(cli, vendor, tmp_path, ceiling="0.001"), "--batch", status=3).err
    monkeypatch.delenv(f"{vendor.provider.upper()}_API_KEY")
    assert "needs a key" in cli("run", frozen(cli, vendor, tmp_path / "keyless"), "--batch", status=2).err
    assert (
        json.loads(cli("status", tmp_path / "keyless", "--json").out)["spend"]["attempts"] == len(vendor.batches) == 0
    )
    cli("freeze", make(tmp_path / "simulated"))
    assert "voirdire batch write" in cli("run", tmp_path / "simulated", "--batch", status=2).err


def test_credit_that_runs_out_inside_a_batch_voids_nothing(cli, vendor, tmp_path):
    frozen(cli, vendor, tmp_path)
    for credit in (4, 8):
        vendor.line = lambda body, credit=credit: 400 if len(vendor.bought) >= credit else None
        assert votes(cli("run", tmp_path, "--batch", "--json", status=3).json) == (credit, 0)
    vendor.line = lambda body: None
    assert votes(cli("run", tmp_path, "--batch", "--json").json) == (12, 0)


def test_a_successors_batches_never_take_the_name_of_its_parents(cli, vendor, tmp_path):
    vendor.line = lambda body: None if vendor.batches else "expired"
    cli("run", old := frozen(cli, vendor, tmp_path / "old"), "--batch", status=3)
    cli("run", old, "--batch")
    write_table(tmp_path / "more.csv", pairs(10))
    cli("init", new := tmp_path / "new", "--like", old, "--from", tmp_path / "more.csv")
    cli("freeze", new)
    before, results = vendor.billed, cli("run", new, "--batch", "--json").json
    assert (votes(results), Decimal(results["spend"]["usd"])) == ((20, 0), vendor.billed - before)


def test_batches_behind_a_refused_one_are_not_left_open(cli, vendor, tmp_path):
    vendor.before = lambda step: asyncio.sleep(0, web.json_response({"error": "No such model."}, status=400))
    frozen(cli, vendor, tmp_path, vendor.juror("second", vendor.provider, HALF))
    assert cli("run", tmp_path, "--batch", "--json", status=3).json["spend"]["usd"] == "0.0000"
    change(tmp_path / "design.toml", "model-mine", "another")
    assert not cli("amend", tmp_path, "--reason", "Its name.", "--json").json["answers_existed"]


@pytest.mark.parametrize("refused", [True, False])
def test_a_first_stage_that_fails_for_its_items_sake_does_not_block_the_next(cli, vendor, tmp_path, refused):
    stages = '[arms.pilot]\npairs = "pilot.csv"\n[stages]\none.arms = "pilot"\ntwo.arms = "main"'
    write_table(tmp_path / "pilot.csv", [row | {"source": "BANNED"} for row in pairs(2)])
    vendor.line = lambda body: 400 if refused and "BANNED" in str(body) else None
    vendor.reply = lambda body: answer_to(vendor.provider, body, {"no": "vote"} if "BANNED" in str(body) else None)
    cli("run", frozen(cli, vendor, tmp_path, rest=stages), "--batch", status=3)
    results = cli("run", tmp_path, "--batch", "--json").json
    assert (votes(results), results["arms"]["pilot"]["votes"]["void"]) == ((12, 0), 4)


def test_replies_that_only_need_room_are_not_voided_by_another_stages_answers(cli, vendor, tmp_path):
    def reply(body):
        is_cut = "LONG" in str(body) and (body.get("max_tokens") or body["max_completion_tokens"]) < 2000
        return cut_off(answer_to(vendor.provider, body, None)) if is_cut else answer_to(vendor.provider, body, None)

    def cut_off(answer):
        if "choices" in answer:
            return completion("", "length")
        return answer | {"stop_reason": "max_tokens"}

    vendor.reply = reply
    stages = '[arms.pilot]\npairs = "pilot.csv"\n[stages]\none.arms = "pilot"\ntwo.arms = "main"'
    write_table(tmp_path / "pilot.csv", [row | {"source": "LONG"} for row in pairs(2)])
    frozen(cli, vendor, tmp_path, rest=stages, ceiling="20.00")
    for cap, raised in ((200, 400), (400, 4000)):
        cli("run", tmp_path, "--batch", status=3)
        change(tmp_path / "design.toml", f"max_tokens = {cap}", f"max_tokens = {raised}")
        cli("amend", tmp_path, "--reason", "More room.")
    assert cli("run", tmp_path, "--batch", "--json").json["arms"]["pilot"]["votes"]["void"] == 0
