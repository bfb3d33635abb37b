"""A strange reply costs at most its own vote."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import BETTER, completion, discerning, make

ODD_VALUES = [
    '"ju\\ud83d"', "1e9999999999999999999", "-1e-9999999999999999999", "1e-99999", "NaN", "-Infinity",
    "9" * 5000, "25.5", '"25"', "-1", "0",
    "true", "null", "[]", '{"\\udc00": ["\\ud83d"]}', '"\\u0000"', "[" * 200 + "]" * 200, '""',
]  # fmt: skip
PLACES = ["model", "provider", "error", "usage", "choices", "stop_reason", "content", "openrouter_metadata"]
USAGE = ["cost", "prompt_tokens", "completion_tokens", "total_tokens", "input_tokens", "is_byok", "cost_details"]
odd_keys = st.lists(
    st.tuples(st.sampled_from(PLACES + USAGE + ["finish_reason"]), st.sampled_from(ODD_VALUES)), max_size=3, min_size=1
)


def with_odd_values(body, odd):
    reply = discerning(body)
    for number, (key, _) in enumerate(odd):
        holder = reply["usage"] if key in USAGE else reply["choices"][0] if key == "finish_reason" else reply
        holder[key] = f"@{number}"
    raw = json.dumps(reply)
    for number, (_, value) in enumerate(odd):
        raw = raw.replace(f'"@{number}"', value)
    return raw.encode()


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(odd_keys.map(lambda odd: sorted(odd, key=lambda each: each[0] in PLACES)), min_size=4, max_size=4))
def test_odd_values_anywhere_in_a_body_leave_the_run_verified(cli, service, tmp_path_factory, oddities):
    left = list(oddities)
    service.reply = lambda body: with_odd_values(body, left.pop()) if left else discerning(body)
    folder = make(tmp_path_factory.mktemp("odd"), service.juror(more=""), BETTER + "[dispatch]\nretries = 0", rows=5)
    cli("freeze", folder)
    results = cli("run", folder, "--json").json
    assert (results["withdrawn"], results["arms"]["main"]["votes"]["text"] >= 6) == ([], True)


@pytest.mark.parametrize("when", ["Wed, 21 Oct 99999999999 07:28:00 GMT", "nan", "-5", "soon"])
def test_an_absurd_time_to_retry_is_ignored(run, service, tmp_path, when):
    service.reply = lambda body: (429, {}, {"Retry-After": when}) if len(service.requests) == 3 else discerning(body)
    assert run(make(tmp_path, service.juror()))["arms"]["main"]["votes"]["text"] == 24


@pytest.mark.parametrize("written", [2500.0, "2500", 2499.5])
def test_a_count_of_tokens_is_held_to_the_cap_however_it_is_written(cli, service, tmp_path, written):
    service.reply = lambda body: discerning(body, tokens=(200, written))
    cli("freeze", make(tmp_path, service.juror()))
    stopped = cli("run", tmp_path, "--json", status=1)
    assert "billed 2500 output tokens against a cap of 200" in stopped.said
    assert (stopped.json["spend"]["usd"], stopped.json["withdrawn"]) == ("0.0255", [])


def test_half_an_emoji_in_a_draft_is_saved_as_a_question_mark(cli, service, tmp_path):
    edits = {"edits": [{"find": "GOOD", "replace": "BAD", "type": "t", "note": "cut \ud83d"}]}
    service.reply = lambda body: completion(json.dumps(edits))
    make(tmp_path, service.juror(), '[operators.o]\nbasis = "b"\ntypes = "t"', arm='operator = "o"\nedits = "e.toml"')
    cli("draft", tmp_path, "--arm", "main", "--with", "mine")
    assert 'note = "cut ?"' in (tmp_path / "e.toml").read_text("utf-8")
