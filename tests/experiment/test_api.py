import asyncio
import subprocess
import sys

import pytest

import voirdire
from support import BETTER, PRICE, completion, make, pairs, prompt_of, right_choice, simulated

FUNCTION = '[jurors.f]\nprovider = "function"\n'


def test_the_smallest_design_gives_the_documented_result(cli, run, service, tmp_path):
    results = run(make(tmp_path, service.juror()))
    assert (results["format"], results["status"], results["spend"]["usd"], results["spend"]["attempts"]) == (
        1,
        "complete",
        "0.0240",
        24,
    )
    assert results["arms"]["main"]["jurors"]["mine"]["units"] == {"for": 12, "against": 0, "split": 0, "incomplete": 0}
    assert (results["findings"]["better"]["outcome"], results["findings"]["better"]["p"]) == ("holds", "1/4096")
    assert [right_choice(body) for body in service.requests] == ["A", "B"] * 12
    assert {len(body["messages"]) for body in service.requests} == {2}
    assert "Luck would do that about once in 4,000." in cli("run", tmp_path, "--require", "better").said
    assert "1/4096" in cli("report", tmp_path).out
    assert len(service.requests) == 24


def test_require_wants_real_votes_and_a_known_name(cli, tmp_path):
    cli("freeze", make(tmp_path))
    assert 'Did you mean "better"?' in cli("run", tmp_path, "--require", "beter", status=2).err
    assert "SIMULATED" in cli("run", tmp_path, "--require", "better", status=1).err


def test_one_model_sits_twice_and_once_with_its_own_prompt(run, service, tmp_path):
    own = (
        '[jurors.own.prompt]\nuser = "{{ domain }}: 1) {{ a }} 2) {{ b }}"\n'
        'pattern = \'\\[\\[(\\d)\\]\\]\'\nlabels = { 1 = "A", 2 = "B" }'
    )
    usual = service.reply
    service.reply = lambda body: (
        usual(body) if "response_format" in body else completion(f"[[{'AB'.index(right_choice(body)) + 1}]]")
    )
    rows = pairs(5, domain=lambda n: "law")
    rows[0]["text"] += " {{ b }} {% raw %}"
    results = run(make(tmp_path, service.juror("usual") + service.juror("own", more=f"{PRICE}\n{own}"), rows=rows))
    assert results["arms"]["main"]["units"]["for"] == 10
    assert service.requests[1]["messages"] == [
        {"role": "user", "content": "law: 1) GOOD passage <0>. {{ b }} {% raw %} 2) POOR passage <0>."}
    ]


def test_a_condition_can_label_one_passage_wherever_it_stands(run, service, tmp_path):
    conditions = (
        '[conditions.none]\n[conditions.told]\npreamble = "Passage {{ rival_slot }} is a machine translation."\n'
    )
    run(make(tmp_path, service.juror(), conditions, rows=1))
    assert [prompt_of(body)[:9] for body in service.requests[2:]] == ["Passage B", "Passage A"]


def test_a_repeat_is_a_new_request_with_the_same_prompt(run, service, tmp_path):
    run(make(tmp_path, service.juror(), "[repeats]\ncalls = 3", rows=3))
    for repeat in service.requests[6:]:
        assert repeat not in service.requests[:6]
        assert repeat["messages"] in [body["messages"] for body in service.requests[:6]]
    assert len(service.requests) == 9


def test_a_slot_only_juror_is_named_as_such(cli, tmp_path):
    cli("freeze", make(tmp_path, simulated(slot=1)))
    assert "sim chose slot A, the first, in 24/24 (100%) of its votes" in cli("run", tmp_path).said


def test_a_function_juror_works_inside_a_running_event_loop(cli, tmp_path):
    async def juror(question):
        return {"preference": "A" if "GOOD" in question.a else "B"}

    async def cell():
        experiment = voirdire.Experiment(make(tmp_path, FUNCTION, BETTER))
        experiment.freeze()
        assert "Run it from Python" in cli("run", tmp_path, status=2).err
        return experiment.run(require=["better"], jurors={"f": juror})

    assert asyncio.run(cell())["findings"]["better"]["p"] == "1/4096"


def test_a_function_that_raises_stops_the_run_with_its_results(tmp_path, caplog):
    experiment = voirdire.Experiment(make(tmp_path, FUNCTION, rest="[dispatch]\nretries = 0"))
    experiment.freeze()
    with pytest.raises(voirdire.Unfinished, match="raised ZeroDivisionError") as stopped:
        experiment.run(jurors={"f": lambda question: 1 / 0})
    assert stopped.value.results["status"] == "incomplete"
    assert caplog.text.count("division by zero") == 1


def test_require_is_not_met_in_a_run_that_a_gate_stopped(cli, service, tmp_path):
    gate = '[findings.even]\ntest = "rate"\nof = "none"\nmin = 0.5\n[gates.g]\nrequires = "even"\notherwise = "stop"\n'
    answered = '[dispositions.gate-rejects-perfect-jury]\ndecision = "rebutted"\nreason = "A test."\n'
    cli("freeze", make(tmp_path, service.juror(), BETTER + gate + answered, task="allow_none = true"))
    refused = cli("run", tmp_path, "--require", "better", "--json", status=1)
    assert (refused.json["findings"]["better"]["outcome"], "has stopped the run" in refused.err) == ("holds", True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "--bogus"], "--bogus"),
        (["amend"], "--reason"),
        (["power", "--target", "0.8", "--either"], "one-sided"),
        (["power", "--units", "9", "--sign"], "go with --target"),
    ],
)
def test_a_wrong_command_line_gets_its_cause_as_json_too(cli, arguments, said):
    assert said in cli(*arguments, "--json", status=2).json["error"]


def test_a_placeholder_with_a_space_is_not_sent_as_it_is(cli, tmp_path):
    make(tmp_path, task='[conditions.told]\npreamble = "{{ My Note }}"', rows=pairs(8, my_note=str))
    assert "Write {{ my_note }}" in cli("check", tmp_path, status=2).err


def test_every_public_name_exists_and_is_documented():
    assert all(getattr(voirdire, name).__doc__ for name in voirdire.__all__)


def test_help_imports_nothing_heavy_and_the_core_needs_no_pytorch():
    steps = "import sys, voirdire.cli", "voirdire.Experiment", "import voirdire.dispatch.run"
    program = "".join(f"{step}; print(*sys.modules)\n" for step in steps)
    at_help, at_work, at_sending = map(
        str.split, subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.splitlines()
    )
    assert not {"pydantic", "aiohttp", "rich", "jinja2"} & set(at_help)
    assert ("pydantic" in at_work, "aiohttp" in at_work) == (True, False)
    assert ("aiohttp" in at_sending, "torch" in at_sending) == (True, False)
