"""Every hosted service here is a mock on loopback, which follows the service's documentation."""

import asyncio
import json
from decimal import Decimal
from time import monotonic

import pytest
from aiohttp import web

from support import BETTER, PRICE, completion, discerning, make, right_choice, row_of, shared
from voirdire.design.jurors import SERVICES

KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def keys(no_real_keys, monkeypatch):
    for provider, hosted in SERVICES.items():
        monkeypatch.setenv(hosted.key_variable, f"{KEY}-{provider}")


def error(code, message="no", **more):
    return {"error": {"code": code, "message": message, **more}}


def anthropic(body, stop="end_turn"):
    text = json.dumps({"preference": right_choice(body)})
    usage = {"input_tokens": 100, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 40, "output_tokens": 50}
    return {
        "content": [{"type": "thinking", "thinking": "B"}, {"type": "text", "text": text}],
        "stop_reason": stop,
        "usage": usage,
    }


def once(service, first, then=discerning):
    service.reply = lambda body: first if len(service.requests) == 1 else then(body)


@pytest.mark.parametrize(
    ("provider", "cap", "kind"),
    [
        ("openai-compatible", "max_tokens", "json_schema"),
        ("openai", "max_completion_tokens", "json_schema"),
        ("gemini", "max_tokens", "json_schema"),
        ("deepseek", "max_tokens", "json_object"),
        ("openrouter", "max_tokens", "json_schema"),
    ],
)
def test_each_service_gets_its_own_cap_field_format_and_key(run, service, tmp_path, provider, cap, kind):
    assert run(make(tmp_path, service.juror(provider=provider), rows=5))["spend"]["usd"] == "0.0100"
    body = service.requests[0]
    assert {name: value for name, value in body.items() if name.startswith("max_") or name == "temperature"} == {
        cap: 200
    }
    assert (body["response_format"]["type"], service.paths[0]) == (kind, "/v1/chat/completions")
    assert "JSON" in body["messages"][-1]["content"]
    assert service.headers[0].get("Authorization") == (f"Bearer {KEY}-{provider}" if provider in SERVICES else None)


def test_anthropics_own_api(run, service, tmp_path):
    service.reply = anthropic
    results = run(make(tmp_path, service.juror(provider="anthropic"), rows=5))
    assert (results["spend"]["usd"], results["arms"]["main"]["votes"]["text"]) == ("0.01025", 10)
    body, headers = service.requests[0], service.headers[0]
    assert (service.paths[0], sorted(body)) == (
        "/v1/messages",
        ["max_tokens", "messages", "model", "output_config", "service_tier", "system"],
    )
    assert (headers["x-api-key"], "Authorization" in headers) == (f"{KEY}-anthropic", False)


def test_openrouter_is_held_to_the_price_the_providers_and_the_whole_prompt(run, cli, service, tmp_path):
    service.reply = lambda body: discerning(body, cost=0.0005) | {"provider": "Somewhere"}
    service.gets["/v1/key"] = lambda: {"data": {"usage": 7 + len(service.requests) / 2000}}
    juror = service.juror(provider="openrouter", more=f'{PRICE}\nproviders = ["somewhere"]\ntemperature = 0')
    results = run(make(tmp_path, juror, rows=5))
    body = service.requests[0]
    assert body["provider"]["max_price"] == {"prompt": "2.5", "completion": "10", "request": "0"}
    assert (body["provider"]["only"], body["provider"]["allow_fallbacks"], body["temperature"]) == (
        ["somewhere"],
        False,
        0,
    )
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert service.headers[0]["X-OpenRouter-Cache"] == "false"
    assert results["spend"]["jurors"]["mine"] == {
        "usd": "0.0050",
        "attempts": 10,
        "providers": {"Somewhere": 10},
        "models": {"served-model": 10},
    }
    assert "had risen by $0.0050, and the ledger by $0.0050" in cli("status", tmp_path, "--reconcile").said


@pytest.mark.parametrize(
    ("usage", "booked"),
    [
        ({"cost": 0.00004, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.0008}}, "0.0084"),
        ({"cost": 0.0008, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.0008}}, "0.0080"),
        ({"cost": None}, "0.0100"),
        ({"total_tokens": 350}, "0.0200"),
        ({"completion_tokens_details": {"reasoning_tokens": 40}}, "0.0100"),
        ({"completion_tokens_details": {"reasoning_tokens": 150}}, "0.0200"),
    ],
)
def test_own_key_costs_and_hidden_thinking_are_booked_once(run, service, tmp_path, usage, booked):
    service.reply = lambda body: discerning(body, **usage)
    assert run(make(tmp_path, service.juror(provider="openrouter"), rows=5))["spend"]["usd"] == booked


def test_prices_are_the_dearest_that_a_call_can_meet(cli, service):
    tiered = {
        "prompt": "0.000001",
        "completion": "0.000004",
        "input_cache_write": "0.00000125",
        "overrides": [{"completion": "0.000006"}],
    }
    endpoints = [
        {"tag": "a/eu", "pricing": tiered},
        {"tag": "b", "pricing": {"prompt": "0.000003", "completion": "0.000002"}},
    ]
    service.gets["/v1/models/x/y/endpoints"] = lambda: {"data": {"endpoints": endpoints}}
    assert "price = { input = 3, output = 6, request = 0 }" in cli("prices", "x/y", "--base-url", service.url).out
    assert cli("prices", "x/y", "--base-url", service.url, "--provider", "a", "--json").json["price"]["input"] == "1.25"
    assert "lists no endpoint" in cli("prices", "x/z", "--base-url", service.url, status=2).err
    pinned = ["--provider", "a", "--provider", "typo"]
    assert "among typo" in cli("prices", "x/y", "--base-url", service.url, *pinned, status=2).err
    tiered |= {"overrides": None, "request": None}
    assert "output = 4" in cli("prices", "x/y", "--base-url", service.url).out
    endpoints.append({"tag": "b/priority", "pricing": {"prompt": "0.000009", "completion": "0.00002"}})
    assert "input = 3," in cli("prices", "x/y", "--base-url", service.url, "--provider", "b").out
    assert "input = 3," in cli("prices", "x/y", "--base-url", service.url).out
    assert "input = 9," in cli("prices", "x/y", "--base-url", service.url, "--provider", "b/priority").out
    tiered["prompt"] = "-1"
    assert "no fixed price" in cli("prices", "x/y", "--base-url", service.url, status=2).err


def test_a_key_audit_that_was_asked_for_does_not_fail_in_silence(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror(provider="openrouter")))
    assert "No key's usage could be read" in cli("status", tmp_path, "--reconcile", status=3).err


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openrouter", (400, error(400, "not a valid model"))),
        ("openrouter", (401, error(401, f"bad key {KEY}-openrouter"))),
        ("openrouter", (402, error(402, "add credits"))),
        ("openrouter", (403, error(403, "key limit exceeded"))),
        ("openrouter", (404, error(404, "no endpoints"))),
        ("openrouter", (307, {}, {"Location": "/elsewhere"})),
        ("openrouter", (429, error(429), {"Retry-After": "3600"})),
        ("openai", (429, error("credit_balance_exhausted", type="insufficient_quota"))),
        ("anthropic", (429, error(429))),
        ("anthropic", (400, error(400, "You have reached your specified API usage limits"))),
        ("gemini", (429, [error(429, "quota GenerateRequestsPerDayPerProject exceeded")])),
        ("openrouter", (503, {"error": {"http_status": 503, "availability": {"retryable": False}}})),
        ("gemini", (402, error(402))),
    ],
)
def test_what_needs_a_person_stops_the_run_and_voids_nothing(cli, service, tmp_path, provider, refusal):
    service.reply = lambda body: refusal
    cli("freeze", make(tmp_path, service.juror(provider=provider), rows=5))
    stopped = cli("run", tmp_path, status=3)
    # These might be about one prompt, until eight, and the other two as witnesses, have been refused.
    sent = 10 if refusal[0] in (400, 403, 404) else 1
    assert (len(service.requests), f"HTTP {refusal[0]}" in stopped.err) == (sent, True)
    assert provider != "gemini" or '{"error"' not in stopped.err
    service.reply = discerning
    results = cli("run", tmp_path, "--json").json
    assert (results["arms"]["main"]["votes"]["text"], results["spend"]["usd"]) == (10, "0.0100")
    cli("export", tmp_path)
    assert KEY not in stopped.said
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "refusal",
    [
        (429, error(429)),
        (429, error(429), {"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"}),
        (503, {"error": {"http_status": 503, "availability": {"retryable": True}}}),
        (529, b"overloaded"),
        (402, error(402, metadata={"limit_source": "openrouter_in_flight_budget"}), {"Retry-After": "0"}),
    ],
)
def test_a_passing_refusal_costs_nothing_and_uses_no_retry(run, service, tmp_path, refusal):
    once(service, refusal)
    results = run(make(tmp_path, service.juror(provider="openrouter"), BETTER + "[dispatch]\nretries = 0", rows=5))
    assert (
        results["spend"]["usd"],
        results["spend"]["states"]["unbilled"],
        results["arms"]["main"]["votes"]["text"],
    ) == ("0.0100", 1, 10)


def test_retry_after_is_obeyed(run, service, tmp_path):
    arrivals = []
    service.reply = lambda body: (
        arrivals.append(monotonic()) or ((429, {}, {"Retry-After": "0.3"}) if len(arrivals) == 1 else discerning(body))
    )
    run(make(tmp_path, service.juror(), rows=5))
    assert arrivals[1] - arrivals[0] >= 0.3


async def drip(request):
    response = web.StreamResponse(headers={"X-Generation-Id": "gen-1"})
    await response.prepare(request)
    for _ in range(100):
        await response.write(b" ")
        await asyncio.sleep(0.05)
    return response


async def hang_up(request):
    request.transport.close()
    return web.Response()


@pytest.mark.parametrize(
    "fault",
    [
        *((status, error(status)) for status in (408, 500, 502, 504, 524)),
        (200, error(502, "upstream failed")),
        (200, {"choices": [{"error": {"code": 502}, "message": {"content": '{"preference": "B"}'}}]}),
        (200, {"choices": [{"message": {"content": None}}]}),
        (200, b"  \n "),
        drip,
        hang_up,
    ],
)
def test_a_failure_of_unknown_cost_is_booked_at_its_worst_and_retried(run, service, tmp_path, fault):
    once(service, fault)
    juror = service.juror(provider="openrouter", more=f"{PRICE}\nmax_input_tokens = 400")
    results = run(make(tmp_path, juror, BETTER + "[dispatch]\ntimeout = 1", rows=5))
    assert (
        results["spend"]["usd"],
        results["spend"]["states"]["failed"],
        results["arms"]["main"]["votes"]["text"],
    ) == ("0.0130", 1, 10)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion("", "length"), "truncated"),
        (completion('{"preference": "A"}', "abort"), "stopped by abort"),
        (completion('{"preference": "A"}', "repetition"), "stopped by repetition"),
        (completion('{"preference": "A"}', "content_filter: RECITATION"), "stopped by content_filter: RECITATION"),
        (completion('{"preference": "A"}', None), "the reply does not say that it finished"),
        (completion("I cannot decide."), "no verdict"),
        (completion("x", "content_filter"), "stopped by content_filter"),
        (completion("x", "insufficient_system_resource"), "stopped by insufficient_system_resource"),
        ({"choices": [{"message": {"content": None, "refusal": "No."}}]}, "stopped by refusal"),
        ({"content": [], "stop_reason": "schema_enforcement_failed"}, "stopped by schema_enforcement_failed"),
        ({"content": [], "stop_reason": "max_tokens"}, "truncated"),
    ],
)
def test_truncation_is_told_apart_from_other_void_replies(run, service, tmp_path, reply, reason):
    service.reply = lambda body: reply if body == service.requests[0] else discerning(body)
    assert run(make(tmp_path, service.juror(), rows=5))["notes"]["void_reasons"] == {reason: 1}


@pytest.mark.parametrize(
    ("recorded", "reason"), [("length", "truncated"), ("overflow", "HTTP 400: request (3031 tokens) exceeds")]
)
def test_bodies_recorded_from_llama_cpp(run, service, tmp_path, recorded, reason):
    raw = shared("data", "llama-server", f"{recorded}.json").read_bytes()
    status = 400 if recorded == "overflow" else 200
    service.reply = lambda body: (status, raw) if body == service.requests[0] else discerning(body)
    (found,) = run(make(tmp_path, service.juror(), BETTER + "[dispatch]\nretries = 0", rows=5))["notes"]["void_reasons"]
    assert found.startswith(reason)


def test_an_answer_from_a_cache_is_no_vote(cli, run, service, tmp_path):
    service.reply = lambda body: (200, discerning(body, cost=0), {"X-OpenRouter-Cache-Status": "HIT"})
    assert run(make(tmp_path, service.juror(provider="openrouter")), status=3)["arms"]["main"]["votes"]["text"] == 0


@pytest.mark.parametrize(
    "step",
    [
        {"type": "context_compression", "name": "context-compression"},
        {"type": "response_healing", "name": "response-healing"},
        {"type": "plugin", "name": "web-search"},
        {"type": "guardrail", "name": "content-filter", "data": {"action": "redacted"}},
    ],
)
def test_an_answer_that_the_router_altered_is_paid_for_and_is_no_vote(cli, run, service, tmp_path, step):
    service.reply = lambda body: discerning(body) | {"openrouter_metadata": {"pipeline": [step]}}
    results = run(make(tmp_path, service.juror(provider="openrouter")), status=3)
    votes = results["arms"]["main"]["votes"]
    assert (votes["text"], votes["void"], Decimal(results["spend"]["usd"])) == (0, 0, service.billed)
    assert f"({step['name']})\nTurn that off" in cli("run", tmp_path, status=3).err
    service.reply = discerning
    assert cli("run", tmp_path, "--json").json["arms"]["main"]["votes"]["text"] == 24


def test_a_guardrail_that_only_looked_costs_no_vote(run, service, tmp_path):
    routing = {
        "pipeline": [{"type": "guardrail", "name": "moderation", "data": {"flagged": False}}, {"type": []}, None],
        "endpoints": {"available": [{"provider": "Passed", "selected": False}, {"provider": "Used", "selected": True}]},
    }
    service.reply = lambda body: discerning(body) | {"provider": None, "openrouter_metadata": routing}
    results = run(make(tmp_path, service.juror(provider="openrouter")))
    assert results["arms"]["main"]["votes"]["text"] == 24
    assert list(results["spend"]["jurors"]["mine"]["providers"]) == ["Used"]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        (3, (502, b"")),
        (40, (502, b"")),
        (12, b"<html>"),
        (12, completion("", "error")),
        (12, error(403, "Key limit exceeded")),
    ],
)
def test_a_server_that_only_fails_stops_the_run_and_voids_nothing(cli, run, service, tmp_path, rows, fault):
    service.reply = lambda body: fault
    results = run(make(tmp_path, service.juror(), "", rows=rows), status=3)
    assert (results["arms"]["main"]["votes"]["void"], len(service.requests) <= 16) == (0, True)
    assert Decimal(results["spend"]["usd"]) >= service.billed
    service.reply = discerning
    assert cli("run", tmp_path, "--json").json["arms"]["main"]["votes"]["text"] == 2 * rows


def test_calls_that_always_break_the_server_are_voided_in_the_end(cli, run, service, tmp_path):
    service.reply = lambda body: (500, {}) if any(f"<{n}>" in json.dumps(body) for n in range(5)) else discerning(body)
    assert run(make(tmp_path, service.juror()))["arms"]["main"]["votes"] == {
        "text": 14,
        "rival": 0,
        "none": 0,
        "void": 10,
    }


def test_a_dead_server_costs_nothing(cli, service, tmp_path):
    cli("freeze", make(tmp_path, service.juror()))
    service.close()
    stopped = cli("run", tmp_path, "--json", status=3)
    assert (stopped.json["spend"]["usd"], "no connection" in stopped.err) == ("0.0000", True)


def test_a_missing_key_is_named_before_anything_is_sent(cli, service, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    cli("freeze", make(tmp_path, service.juror("first") + service.juror(provider="openai")))
    assert "set the environment variable OPENAI_API_KEY" in cli("run", tmp_path, status=2).err
    assert not service.requests


def test_a_server_that_dies_for_the_last_calls_and_again_on_resume_voids_nothing(cli, run, service, tmp_path):
    service.reply = lambda body: discerning(body) if len(service.requests) <= 19 else (502, b"")
    run(make(tmp_path, service.juror()), status=3)
    assert cli("run", tmp_path, "--json", status=3).json["arms"]["main"]["votes"]["void"] == 0
    service.reply = discerning
    assert cli("run", tmp_path, "--json").json["arms"]["main"]["votes"]["text"] == 24


def test_a_tail_of_overlong_prompts_is_void_and_no_outage(run, service, tmp_path):
    service.reply = lambda body: discerning(body) if row_of(body) < 7 else (400, error(400, "context length"))
    assert run(make(tmp_path, service.juror()))["arms"]["main"]["votes"]["void"] == 10


def test_a_rate_limit_inside_a_200_is_booked_and_uses_no_retry(run, service, tmp_path):
    once(service, error(429))
    juror = service.juror(provider="openrouter", more=f"{PRICE}\nmax_input_tokens = 400")
    results = run(make(tmp_path, juror, "[dispatch]\nretries = 0", rows=5))
    assert (results["spend"]["usd"], results["arms"]["main"]["votes"]["text"]) == ("0.0130", 10)


@pytest.mark.parametrize(("usage", "booked"), [({"tokens": (200, 0)}, "0.0300"), ({"cost": 0}, "0.0100")])
def test_a_zero_that_was_not_counted_is_not_believed(run, service, tmp_path, usage, booked):
    service.reply = lambda body: discerning(body, **usage)
    assert run(make(tmp_path, service.juror(more=f"{PRICE}\nmax_input_tokens = 400"), rows=5))["spend"]["usd"] == booked


def test_a_key_that_comes_back_escaped_is_redacted(cli, service, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc+def/ghi=")
    service.reply = lambda body: (401, rb'{"error": {"message": "no sk-abc\u002Bdef\/ghi\u003d here"}}')
    cli("freeze", make(tmp_path, service.juror(provider="openai")))
    assert "no [key redacted] here" in cli("run", tmp_path, status=3).err
    assert b"sk-abc" not in (tmp_path / "record.sqlite").read_bytes()
