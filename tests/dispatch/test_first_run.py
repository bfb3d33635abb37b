"""What must not ruin a first run. Every service is a mock on loopback."""

import asyncio
import json
import random
import tomllib
from datetime import UTC, datetime
from decimal import Decimal
from time import monotonic

import pytest
from aiohttp import web

from support import BETTER, PRICE, change, completion, discerning, make, pairs, prompt_of, row_of, write_table
from vendors import answer_to, check_request
from voirdire.design.jurors import SERVICES
from voirdire.dispatch.pace import RateLimit, Turn
from voirdire.services.reply import Reply

REFUSALS = [
    ("deepseek", 400, {"error": {"message": "Content Exists Risk", "type": "invalid_request_error"}}),
    ("anthropic", 400, {"type": "error", "error": {"message": "Output blocked by content filtering policy"}}),
    ("openrouter", 403, {"error": {"code": 403, "message": "Request blocked by a guardrail"}}),
    ("openrouter", 404, {"error": {"code": 404, "message": "No endpoints found"}}),
    ("openai", 400, {"error": {"code": "string_too_long", "message": "Invalid 'messages[1].content'"}}),
    ("gemini", 400, [{"error": {"code": 400, "message": "Request contains an invalid argument."}}]),
]


@pytest.fixture(autouse=True)
def keys(no_real_keys, monkeypatch):
    for hosted in SERVICES.values():
        monkeypatch.setenv(hosted.key_variable, "sk-test-0123456789")


def votes(results):
    counts = results["arms"]["main"]["votes"]
    return counts["text"], counts["void"]


def problems(cli, folder):
    return {each["code"] for each in cli("check", folder, "--json", status=None).json["problems"]}


@pytest.mark.parametrize(
    ("provider", "more"),
    [
        ("openai", 'options = { reasoning_effort = "low" }'),
        ("openai", 'service_tier = "flex"'),
        ("anthropic", 'options = { output_config = { effort = "low" } }'),
        ("gemini", ""),
        ("deepseek", "temperature = 0.5"),
        ("openai-compatible", ""),
        ("openrouter", 'zdr = true\ndata_collection = "deny"\nquantizations = "fp8"\nproviders = "deepinfra"'),
    ],
)
def test_requests_fit_the_vendors_published_types(run, service, tmp_path, provider, more):
    scores = {slot: {f"s{n}": 50 for n in range(5)} for slot in "AB"}
    service.reply = lambda body: answer_to(provider, body, scores | {"preference": "A"})
    task = "scale = [0, 100]\nsenses = { " + ", ".join(f's{n} = "Good."' for n in range(5)) + " }"
    run(make(tmp_path, service.juror(provider=provider, more=f"{PRICE}\n{more}"), "[repeats]\ncalls = 1", 2, task))
    assert len(service.requests) == 5
    for body in service.requests:
        check_request(provider, body)
    with pytest.raises((AssertionError, ValueError)):
        check_request(provider, body | {"unheard_of": 1})
    tier = "flex" if "flex" in more else {"openai": "default", "anthropic": "standard_only"}.get(provider)
    assert body.get("service_tier") == tier
    if provider == "openrouter":
        assert [body["provider"][key] for key in ("zdr", "data_collection", "quantizations")] == [True, "deny", ["fp8"]]


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize(("provider", "status", "refusal"), REFUSALS)
def test_a_refused_prompt_voids_its_own_votes_whatever_the_words(
    run, service, tmp_path, provider, status, refusal, concurrency
):
    service.reply = lambda body: (status, refusal) if "<2>" in prompt_of(body) else answer_to(provider, body)
    results = run(make(tmp_path, service.juror(provider=provider), f"[dispatch]\nconcurrency = {concurrency}", 10))
    assert (votes(results), Decimal(results["spend"]["usd"])) == ((18, 2), service.billed)


@pytest.mark.parametrize("rest", ["", "[probe]", "[dispatch]\nconcurrency = 16"])
def test_refused_prompts_at_the_very_start_do_not_bar_the_juror(run, service, tmp_path, rest):
    rows = [row | {"source": "BANNED " * 9} if n < 6 else row for n, row in enumerate(pairs(10))]
    service.reply = lambda body: (400, {"error": "no"}) if "BANNED" in prompt_of(body) else discerning(body)
    assert votes(run(make(tmp_path, service.juror(), rest, rows))) == (8, 12)


@pytest.mark.parametrize("concurrency", [1, 6])
@pytest.mark.parametrize(("start", "length"), [(0, 3), (8, 1), (8, 5), (8, 10**6), (22, 10**6), (23, 1)])
def test_a_spell_of_refusing_everything_voids_nothing(cli, run, service, tmp_path, start, length, concurrency):
    service.reply = lambda body: (403, {}) if start < len(service.requests) <= start + length else discerning(body)
    first = run(make(tmp_path, service.juror(), f"[dispatch]\nconcurrency = {concurrency}"), 3 if length > 24 else 0)
    service.reply = discerning
    assert (votes(first)[1], votes(cli("run", tmp_path, "--json").json)) == (0, (24, 0))


def reasoner(body):
    cap = body["max_tokens"]
    return discerning(body, tokens=(200, 900)) if cap >= 900 else completion("", "length", (200, cap))


@pytest.mark.parametrize(("concurrency", "most"), [(1, 6), (4, 9)])
def test_a_model_that_is_always_cut_off_stops_early_and_its_cap_can_be_raised(
    cli, run, service, tmp_path, concurrency, most
):
    service.reply = reasoner
    gate = '[gates.sees]\nrequires = "better"\notherwise = "void"\n'
    jurors = '[jurors.sim]\nprovider = "simulated"\naccuracy = 1\n' + service.juror(max_tokens=300)
    cli("freeze", make(tmp_path, jurors, f"{BETTER}{gate}[dispatch]\nconcurrency = {concurrency}", 15))
    stopped = cli("run", tmp_path, "--json", status=3)
    assert "cut off at 300 tokens" in stopped.err and "jurors.mine.max_tokens" in stopped.err
    assert (len(service.requests) <= most, votes(stopped.json)[1]) == (True, 0)
    change(tmp_path / "design.toml", "max_tokens = 300", "max_tokens = 2000")
    cli("amend", tmp_path, "--reason", "It reasons.")
    results = cli("run", tmp_path, "--json").json
    assert (votes(results), results["unregistered"], results["gates"]["sees"]["state"]) == ((60, 0), None, "passed")
    assert results["labels"] == ["SIMULATED"]


@pytest.mark.parametrize(("probed", "said"), [(300, "and probe.max_tokens"), (4000, "wrote 900 tokens")])
def test_a_probe_finds_that_out_before_any_vote(cli, service, tmp_path, probed, said):
    service.reply = reasoner
    cli("freeze", make(tmp_path, service.juror(max_tokens=300), f"[probe]\nmax_tokens = {probed}"))
    stopped = cli("run", tmp_path, "--json", status=3)
    assert (said in stopped.err, stopped.json["stages"]["main"]["owed"], len(service.requests) <= 4) == (True, 24, True)
    if probed > 300:
        assert said in cli("batch", "write", tmp_path, status=3).err
    change(tmp_path / "design.toml", "max_tokens = 300", "max_tokens = 2000")
    cli("amend", tmp_path, "--reason", "It reasons.")
    results = cli("run", tmp_path, "--json").json
    assert (votes(results), results["labels"]) == ((24, 0), [])


def test_first_replies_that_are_unreadable_for_their_items_sake_cost_one_more_run(cli, run, service, tmp_path):
    service.reply = lambda body: completion("I would rather not.") if row_of(body) < 2 else discerning(body)
    assert votes(run(make(tmp_path, service.juror()), status=3)) == (0, 0)
    assert votes(cli("run", tmp_path, "--json").json) == (20, 4)


def test_a_doubled_cap_gets_its_chance_and_a_slow_answer_is_waited_for(run, service, tmp_path):
    service.reply = reasoner
    rest = "[dispatch]\ndouble_cap = true\nconcurrency = 16"
    assert votes(run(make(tmp_path / "doubled", service.juror(max_tokens=500), rest))) == (24, 0)

    def late(body):
        async def reply(request):
            await asyncio.sleep(0.3)
            return web.json_response(discerning(body))

        return reply if row_of(body) == 0 else completion("?")

    service.reply = late
    assert votes(run(make(tmp_path / "slow", service.juror(), "[dispatch]\nconcurrency = 4"))) == (2, 22)


@pytest.mark.parametrize(
    "marked",
    [
        "<thinking>DRAFT</thinking>\nFINAL",
        "[THINK]DRAFT[/THINK]FINAL",
        "DRAFT[/THINK]FINAL",
        "FINAL<reasoning>DRAFT</reasoning>",
        "analysisMaybe DRAFT.assistantfinalFINAL",
        "<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>FINAL",
    ],
)
def test_no_vote_comes_from_reasoning(run, service, tmp_path, marked):
    def reply(body):
        right = discerning(body)["choices"][0]["message"]["content"]
        draft = json.dumps({"preference": "B" if '"A"' in right else "A"})
        unended = marked.replace("FINAL", "").partition("DRAFT")[0]
        endings = {1: marked.replace("FINAL", "I cannot say."), 2: unended + "DRAFT" if unended else ""}
        return completion(endings.get(row_of(body), marked).replace("DRAFT", draft).replace("FINAL", right))

    service.reply = reply
    assert votes(run(make(tmp_path, service.juror(), "", 5))) == (6, 4)


def test_a_prompt_that_the_server_cut_is_no_vote(cli, run, service, tmp_path):
    rows = [row | {"source": "word " * (5000 if n == 3 else 1500)} for n, row in enumerate(pairs(5))]
    service.reply = lambda body: discerning(body, tokens=(2048, 50))
    results = run(make(tmp_path, service.juror(), "", rows))
    assert (votes(results), results["notes"]["void_reasons"]) == ((8, 2), {"the server cut the prompt short": 2})
    service.reply = lambda body: discerning(body, tokens=(1024, 50))
    cli("freeze", make(tmp_path / "all", service.juror(), "", rows))
    assert "Raise the context length" in cli("run", tmp_path / "all", status=3).err


@pytest.mark.parametrize(
    ("written", "bound", "status"), [(205, "", 0), (205, "max_input_tokens = 200", 1), (260, "", 1)]
)
def test_a_few_tokens_over_the_cap_pass_only_within_the_reservation(run, service, tmp_path, written, bound, status):
    service.reply = lambda body: discerning(body, tokens=(200, written))
    run(make(tmp_path, service.juror(more=f"{PRICE}\n{bound}")), status)


def test_a_field_that_marks_repeats_is_dropped_where_it_is_refused(run, service, tmp_path):
    service.reply = lambda body: (422, {"detail": "extra_forbidden"}) if "user" in body else discerning(body)
    results = run(
        make(
            tmp_path, service.juror(), '[repeats]\ncalls = 4\n[findings.again]\ntest = "rate"\nof = "repeated"\nmin = 1'
        )
    )
    assert (results["findings"]["again"]["count"], results["spend"]["states"]["unbilled"]) == (4, 1)


def test_a_rate_limit_is_found_and_kept_to(run, service, tmp_path):
    window = [0.0, 0]

    def reply(body):
        if (now := monotonic()) - window[0] >= 0.2:
            window[:] = now, 0
        window[1] += 1
        return discerning(body) if window[1] <= 4 else (429, {}, {"Retry-After": f"{window[0] + 0.21 - now:.3f}"})

    service.reply = reply
    results = run(make(tmp_path, service.juror(), "[dispatch]\nconcurrency = 16\npatience = 0.5", 30))
    assert (votes(results), results["spend"]["states"]["unbilled"] < 30) == ((60, 0), True)


@pytest.mark.parametrize("a_minute", [3, 60, 500])
def test_the_rate_that_is_learnt_is_near_the_services_own(a_minute):
    """On a simulated clock, with a service that counts each minute afresh."""
    limit, now, start, used, refused, waited = RateLimit(), 0.0, 0.0, 0, 0, False
    for number in range(20 * a_minute):
        while True:
            now += max(limit.gap, 0.01)
            start, used = (now, 0) if now - start >= 60 else (start, used)
            if used < a_minute:
                break
            limit.refused(Reply(status=429, retry_after=start + 60 - now))
            now, refused, waited = start + 60, refused + 1, True
        used += 1
        limit.taken(Turn(number, now), since_the_refusal=True)
    assert waited and now < 1.25 * 20 * 60 and refused <= 20


def test_stray_429s_slow_nothing():
    limit, luck = RateLimit(), random.Random(0)
    for number in range(1000):
        if luck.random() < 0.05:
            limit.refused(Reply(status=429))
        limit.taken(Turn(number, number), since_the_refusal=True)
    assert limit.gap == 0


@pytest.mark.parametrize(
    ("provider", "asked", "served", "stops"),
    [
        ("openai", "", {"service_tier": "priority"}, True),
        ("openai", "", {"service_tier": "default"}, False),
        ("openai", 'service_tier = "flex"', {"service_tier": "default"}, True),
        ("openai", 'service_tier = "priority"', {"service_tier": "priority"}, False),
        ("anthropic", "", {"usage": {"input_tokens": 200, "output_tokens": 50, "inference_geo": "us"}}, True),
        ("anthropic", "", {"usage": {"input_tokens": 200, "output_tokens": 50, "speed": "fast"}}, True),
    ],
)
def test_a_dearer_tier_than_was_asked_for_stops_the_run(run, service, tmp_path, provider, asked, served, stops):
    service.reply = lambda body: answer_to(provider, body) | served
    spend = run(make(tmp_path, service.juror(provider=provider, more=f"{PRICE}\n{asked}")), int(stops))["spend"]
    assert (spend["attempts"], Decimal(spend["assumed_usd"]) >= Decimal("0.002")) == (
        (1, True) if stops else (24, False)
    )


@pytest.mark.parametrize(
    ("provider", "more", "rest", "code"),
    [
        ("openai-compatible", 'api_key_env = "KEY"', "", "unpriced"),
        ("openai-compatible", 'api_key_env = "KEY"\nprice = { input = 0, output = 0 }', "", None),
        ("openai-compatible", "", "", None),
        ("anthropic", f'{PRICE}\noptions.speed = "fast"', "", "premium-option"),
        ("anthropic", f'{PRICE}\noptions.inference_geo = "global"', "", None),
        ("anthropic", f"{PRICE}\noptions.thinking.budget_tokens = 1500", "[probe]", "thinking-over-cap"),
        ("anthropic", f"{PRICE}\noptions.thinking.budget_tokens = 1500", "", None),
        ("openrouter", f'{PRICE}\noptions.reasoning.effort = "high"', "[probe]", "cap-changes-juror"),
        ("openrouter", f'{PRICE}\noptions.reasoning.effort = "high"', "", None),
    ],
)
def test_check_doubts_a_price_or_a_cap_that_may_not_hold(cli, service, tmp_path, provider, more, rest, code):
    juror = service.juror(provider=provider, more=more, max_tokens=2000).replace("model-mine", "anthropic/claude")
    found = problems(cli, make(tmp_path, juror, rest)) & {
        "unpriced",
        "premium-option",
        "thinking-over-cap",
        "cap-changes-juror",
    }
    assert found == {code} - {None}


@pytest.mark.parametrize(
    ("usage", "rates", "each"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 100}}, ", cached = 0.25", "0.000775"),
        ({"prompt_tokens_details": {"cached_tokens": 100}}, "", "0.001"),
        ({"prompt_cache_hit_tokens": 9999}, ", cached = 0", "0.0005"),
        ({"prompt_tokens_details": {"cache_write_tokens": 200}}, "", "0.001125"),
        ({"prompt_tokens_details": {"cache_write_tokens": 200}}, ", cache_write = 5", "0.0015"),
    ],
)
def test_cached_input_is_booked_at_its_own_price(run, service, tmp_path, usage, rates, each):
    service.reply = lambda body: discerning(body, **usage)
    results = run(make(tmp_path, service.juror(provider="openai", more=PRICE.replace(" }", rates + " }")), rows=5))
    assert Decimal(results["spend"]["usd"]) == 10 * Decimal(each)


def test_init_writes_a_dated_price_and_a_probe_and_a_reasoning_model_then_runs(cli, run, service, tmp_path):
    write_table(table := tmp_path / "t.csv", [row | {"text": f"{row['text']} It is 5."} for row in pairs(8)])
    folder, juror = tmp_path / "e", f"openai:gpt-4o-mini,base_url={service.url}"
    assert "$0.15 and $0.6 a million" in cli("init", folder, "--from", table, "--juror", juror).said
    text = (folder / "design.toml").read_text()
    price = tomllib.loads(text)["jurors"]["gpt-4o-mini"]["price"]
    assert price == {"input": 0.15, "output": 0.6, "cached": 0.075, "batch": 0.5}
    assert f"{datetime.now(UTC):%Y-%m-%d}, by genai-prices" in text
    service.reply = lambda body: reasoner(body | {"max_tokens": body["max_completion_tokens"]})
    results = run(folder)
    assert (results["spend"]["states"]["failed"], results["notes"]["caps"][0]["caps"]) == (0, {"gpt-4o-mini": 3600})
    tight = cli("init", tmp_path / "tight", "--from", table, "--juror", juror, "--budget", "0.04", "--json").json
    assert Decimal(tight["worst_case_usd"]) <= Decimal("0.04") and "To fit --budget" in " ".join(tight["notes"])


def test_a_refusal_inside_a_200_is_settled_after_a_few_tries(run, service, tmp_path):
    service.reply = lambda body: {"error": {"code": 403}} if row_of(body) == 11 else discerning(body)
    assert (votes(run(make(tmp_path, service.juror()))), len(service.requests) < 40) == ((22, 2), True)


def test_a_probe_whose_row_breaks_the_server_does_not_block_the_votes(run, service, tmp_path):
    rows = [row | {"source": "BANNED " * 9} if n == 3 else row for n, row in enumerate(pairs(10))]
    service.reply = lambda body: (500, {}) if "BANNED" in prompt_of(body) else discerning(body)
    assert votes(run(make(tmp_path, service.juror(), "[probe]", rows))) == (18, 2)


FAULTS = {"refused": (400, {}), "broken": (500, {}), "unreadable": completion("", "content_filter")}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("looks", [1, 10])
def test_a_server_that_fails_every_prompt_voids_nothing_however_small_the_waves(cli, service, tmp_path, fault, looks):
    service.reply = lambda body: FAULTS[fault]
    cli("freeze", make(tmp_path, service.juror(), f"{BETTER}looks = {looks}", 30))
    for _ in range(3):
        assert votes(cli("run", tmp_path, "--json", status=3).json) == (0, 0)
    service.reply = discerning
    assert cli("run", tmp_path, "--json").json["findings"]["better"]["outcome"] == "holds"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rows", [1, 4, 8])
def test_a_first_stage_that_fails_for_its_items_sake_does_not_block_the_next(cli, service, tmp_path, fault, rows):
    service.reply = lambda body: FAULTS[fault] if "BANNED" in prompt_of(body) else discerning(body)
    make(
        tmp_path, service.juror(), '[arms.pilot]\npairs = "pilot.csv"\n[stages]\none.arms = "pilot"\ntwo.arms = "main"'
    )
    write_table(tmp_path / "pilot.csv", [row | {"source": f"BANNED {row['id']}"} for row in pairs(rows)])
    cli("freeze", tmp_path)
    results = next(ran.json for _ in range(3) if (ran := cli("run", tmp_path, "--json", status=None)).status != 3)
    assert (results["status"], votes(results), results["arms"]["pilot"]["votes"]["void"]) == (
        "complete",
        (24, 0),
        2 * rows,
    )
    assert cli("verify", tmp_path, "--json").json["verified"]


def test_late_replies_do_not_convict_calls_that_were_refused_in_a_short_outage(cli, run, service, tmp_path):
    began = []

    def reply(body):
        number = len(service.requests)
        began.extend([monotonic()] if number == 9 else [])
        if began and monotonic() - began[0] < 0.4:
            return 404, {}

        async def slow(request):
            await asyncio.sleep(0.1 * number if number <= 8 else 0.02)
            return web.json_response(discerning(body))

        return slow

    service.reply = reply
    assert votes(run(make(tmp_path, service.juror(), "[dispatch]\nconcurrency = 8", 30), None))[1] == 0
