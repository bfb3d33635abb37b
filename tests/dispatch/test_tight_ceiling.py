"""Calls that keep failing, under a ceiling that leaves little room."""

import json
import re
from collections import Counter

import pytest

from support import batch_output, change, discerning, make, row_of
from vendors import BatchVendor, answer_to

ROLLING = '\nreserve = "rolling"'
TOO_LONG = (400, {"error": {"message": "This model's maximum context length is 4096 tokens."}})
HALF = "price = { input = 2.50, output = 10.00, batch = 0.5 }"


@pytest.fixture
def anthropic(no_real_keys, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test-0123456789")
    mock = BatchVendor("anthropic")
    yield mock
    mock.close()


@pytest.mark.parametrize("fault", ["refused", "unreadable"])
def test_a_rolling_batch_gets_past_bad_rows_at_its_head(cli, anthropic, tmp_path, fault):
    sent = Counter()

    def line(body):
        sent[row_of(body)] += 1
        return 400 if fault == "refused" and row_of(body) < 3 else None

    anthropic.line = line
    anthropic.reply = lambda body: answer_to("anthropic", body, {"no": "vote"} if row_of(body) < 3 else None)
    juror = anthropic.juror(provider="anthropic", more=HALF, max_tokens=2000)
    cli("freeze", make(tmp_path, juror, rows=20, ceiling="0.15" + ROLLING))
    ran = [cli("run", tmp_path, "--batch", status=None) for _ in range(8)]
    assert ran[-1].status == 0, (dict(sent), anthropic.billed, ran[-1].err)


@pytest.mark.parametrize("ceiling", ["0.05", "0.04"])
def test_a_rolling_batch_is_never_a_witness_alone(cli, service, tmp_path, ceiling):
    cli("freeze", make(tmp_path, service.juror(max_tokens=2000), rows=6, ceiling=ceiling + ROLLING))
    batches = []
    for _ in range(40):
        if (written := cli("batch", "write", tmp_path, "--json", status=None)).status or not written.json["files"]:
            break
        ids = [
            json.loads(x)["custom_id"] for f in written.json["files"] for x in (tmp_path / f).read_text().splitlines()
        ]
        batches.append("".join("w" if "-w" in each else "c" for each in ids))
        output = batch_output(
            tmp_path,
            lambda b: (
                TOO_LONG
                if row_of(b) == 5
                and b["messages"][-1]["content"].find("GOOD") > b["messages"][-1]["content"].find("POOR")
                else discerning(b)
            ),
        )
        cli("batch", "read", tmp_path, output, status=None)
    assert "w" not in batches, " ".join(batches)


@pytest.mark.parametrize("reserve", ["", ROLLING], ids=["stage", "rolling"])
@pytest.mark.parametrize("first_bad", [11, 8])
def test_raising_the_ceiling_as_advised_ends_a_run_that_needs_witnesses(cli, service, tmp_path, reserve, first_bad):
    service.reply = lambda body: (502, {}) if row_of(body) >= first_bad else discerning(body)
    juror = service.juror(more="price = { input = 2.50, output = 10.00 }\nmax_input_tokens = 200", max_tokens=50)
    cli("freeze", make(tmp_path, juror, ceiling="0.001" + reserve))
    design, steps = tmp_path / "design.toml", []
    for _ in range(16):
        if not (ran := cli("run", tmp_path, status=None)).status:
            return
        advised = re.search(r"Raise budget.ceiling to ([\d.]+\d)", ran.said)
        steps.append((advised and advised[1], len(service.requests)))
        if advised:
            design.write_text(re.sub(r"ceiling = .*", f"ceiling = {advised[1]}", design.read_text()))
            cli("amend", tmp_path, "--reason", "as advised", status=None)
    pytest.fail(f"never finished: {steps}")


def test_a_rolling_batch_says_what_would_send_every_call(cli, service, tmp_path):
    cli("freeze", make(tmp_path, service.juror(max_tokens=2000), rows=6, ceiling="0.001" + ROLLING))
    advised = re.search(r"To send all 12 at once, leave \$([\d.]+) free", cli("batch", "write", tmp_path, status=3).err)
    change(tmp_path / "design.toml", "0.001", advised[1])
    cli("amend", tmp_path, "--reason", "As advised.")
    (file,) = cli("batch", "write", tmp_path, "--json").json["files"]
    assert len((tmp_path / file).read_text().splitlines()) == 12
