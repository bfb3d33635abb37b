"""A vote is void only for something about its call. A service that is down leaves calls owed."""

import asyncio
import random
from decimal import Decimal

import pytest
from aiohttp import web

from support import BETTER, batch_output, change, completion, discerning, make, row_of

DOWN = (502, {})
TOO_LONG = (400, {"error": {"message": "This model's maximum context length is 4096 tokens."}})


def votes(results):
    counts = results["arms"]["main"]["votes"]
    return counts["text"], counts["void"]


def until_done(cli, folder, most=8):
    for _ in range(most):
        if not (ran := cli("run", folder, "--json", status=None)).status:
            return ran.json
        assert (ran.status, votes(ran.json)[1]) == (3, 0)
    pytest.fail("it never finished")


@pytest.mark.parametrize("concurrency", [1, 6])
@pytest.mark.parametrize(("start", "length"), [(0, 2), (8, 1), (8, 4), (8, 30), (21, 3), (22, 2), (23, 1), (23, 25)])
def test_no_outage_voids_a_vote_wherever_it_falls(cli, service, tmp_path, start, length, concurrency):
    service.reply = lambda body: DOWN if start < len(service.requests) <= start + length else discerning(body)
    cli("freeze", make(tmp_path, service.juror(), f"{BETTER}[dispatch]\nconcurrency = {concurrency}"))
    results = until_done(cli, tmp_path)
    assert (votes(results), Decimal(results["spend"]["usd"]) >= service.billed) == ((24, 0), True)


def test_late_replies_to_earlier_requests_do_not_clear_a_service_that_is_down(cli, run, service, tmp_path):
    def reply(body):
        if len(service.requests) > 8:
            return DOWN

        wait = 0.02 * len(service.requests)

        async def late(request):
            await asyncio.sleep(wait)
            return web.json_response(discerning(body))

        return late

    service.reply = reply
    results = run(make(tmp_path, service.juror(), f"{BETTER}[dispatch]\nconcurrency = 16", rows=40), status=3)
    assert votes(results) == (8, 0)


def test_a_service_that_fails_at_random_voids_nothing(cli, service, tmp_path):
    luck = random.Random(1)
    service.reply = lambda body: DOWN if luck.random() < 0.3 else discerning(body)
    cli("freeze", make(tmp_path, service.juror(), rows=60))
    assert votes(until_done(cli, tmp_path)) == (120, 0)


def test_a_failure_of_the_service_does_not_use_up_the_retry(run, service, tmp_path):
    first = iter([DOWN, completion("?")])
    service.reply = lambda body: next(first, discerning(body)) if body == service.requests[0] else discerning(body)
    assert votes(run(make(tmp_path, service.juror()))) == (24, 0)


def test_a_call_that_fails_among_answered_ones_is_tried_twice_and_is_void(run, service, tmp_path):
    service.reply = lambda body: DOWN if row_of(body) == 3 else discerning(body)
    assert (votes(run(make(tmp_path, service.juror()))), len(service.requests)) == ((22, 2), 26)


@pytest.mark.parametrize("first_bad_row", [11, 4])
def test_with_no_other_call_left_a_witness_shows_that_the_service_is_up(cli, run, service, tmp_path, first_bad_row):
    service.reply = lambda body: DOWN if row_of(body) >= first_bad_row else discerning(body)
    results = run(make(tmp_path, service.juror()))
    assert votes(results) == (2 * first_bad_row, 24 - 2 * first_bad_row)
    assert Decimal(results["spend"]["usd"]) >= service.billed
    cli("export", tmp_path)
    assert '"purpose": "witness"' in (tmp_path / "export" / "attempts.jsonl").read_text("utf-8")


@pytest.mark.parametrize("fault", [DOWN, TOO_LONG])
def test_a_batch_whose_every_line_fails_voids_nothing_however_often(cli, service, tmp_path, fault):
    cli("freeze", make(tmp_path, service.juror("sound") + service.juror("failing"), ceiling="5"))
    for _ in range(3):
        output = batch_output(tmp_path, lambda body: fault if body["model"] == "model-failing" else discerning(body))
        cli("batch", "read", tmp_path, output, status=3 if fault == TOO_LONG else 0)
    assert votes(cli("run", tmp_path, "--json").json) == (48, 0)


@pytest.mark.parametrize(("fault", "batches"), [(DOWN, 3), (TOO_LONG, 2)])
def test_a_line_that_fails_while_others_are_answered_is_void_by_batches_alone(cli, service, tmp_path, fault, batches):
    cli("freeze", make(tmp_path, service.juror()))
    for _ in range(batches):
        cli("batch", "read", tmp_path, batch_output(tmp_path, lambda b: fault if row_of(b) == 3 else discerning(b)))
    assert (votes(cli("run", tmp_path, "--json").json), service.requests) == ((22, 2), [])


def test_a_setting_that_makes_the_service_refuse_all_voids_nothing_even_after_answers(cli, run, service, tmp_path):
    service.reply = lambda body: (402, {}) if len(service.requests) > 6 else discerning(body)
    run(make(tmp_path, service.juror()), status=3)
    change(tmp_path / "design.toml", "max_tokens = 200", "max_tokens = 5000")
    cli("amend", tmp_path, "--reason", "more room")
    service.reply = lambda body: TOO_LONG
    assert votes(cli("run", tmp_path, "--json", status=3).json) == (6, 0)
