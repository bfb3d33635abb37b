import json

from support import BETTER, PRICE, change, discerning, make
from voirdire.dispatch import batch

JUROR = '[jurors.j]\nprovider = "openai"\nmodel = "m"\nmax_tokens = 200\nmax_input_tokens = 400\n' + PRICE.replace(
    " }", ", batch = 0.5 }"
)


def requests(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def answers(lines):
    return [
        {
            "custom_id": line["custom_id"],
            "response": {"status_code": 200, "body": discerning(line["body"])},
            "error": None,
        }
        for line in lines
    ]


def save(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_stage_goes_out_and_comes_back_in_any_order_with_its_failures_retried(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    assert cli("batch", "write", tmp_path, "--json").json == {"files": {"batches/001.jsonl": 24}, "already_out": False}
    assert cli("batch", "write", tmp_path, "--json").json == {"files": {"batches/001.jsonl": 24}, "already_out": True}
    assert "still out" in cli("batch", "write", tmp_path).out
    assert cli("status", tmp_path, "--json").json["spend"]["usd"] == "0.0720"
    assert "batches/001.jsonl (24 calls)" in cli("run", tmp_path, status=3).err
    lines = requests(tmp_path / "batches" / "001.jsonl")
    assert (lines[0]["method"], lines[0]["url"], lines[0]["body"]["max_completion_tokens"]) == (
        "POST",
        "/v1/chat/completions",
        200,
    )
    output = save(tmp_path / "out.jsonl", answers(lines[:1:-1]))
    errors = save(
        tmp_path / "errors.jsonl",
        [{"custom_id": lines[0]["custom_id"], "response": None, "error": {"code": "server_error"}}],
    )
    assert cli("batch", "read", tmp_path, output, errors, "--json").json == {
        "settled": 23,
        "answered": 22,
        "reasons": {"failed in its batch: \"{'code': 'server_error'}\"": 1},
        "missing": 1,
        "already_read": 0,
        "too_late": 0,
    }
    before = (tmp_path / "record.sqlite").read_bytes()
    assert cli("batch", "read", tmp_path, output, "--json").json["already_read"] == 22
    assert (tmp_path / "record.sqlite").read_bytes() == before
    assert cli("batch", "write", tmp_path, "--json").json["files"] == {"batches/002.jsonl": 2}
    assert "1 came after they were given up" in cli("batch", "read", tmp_path, save(errors, answers(lines[1:2]))).out
    cli("batch", "read", tmp_path, save(output, answers(requests(tmp_path / "batches" / "002.jsonl"))))
    results = cli("run", tmp_path, "--json").json
    assert (results["findings"]["better"]["p"], results["spend"]["usd"], results["spend"]["attempts"]) == (
        "1/4096",
        "0.0180",
        26,
    )


def test_files_are_split_at_the_limits_and_by_model(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_REQUESTS", 10)
    cli("freeze", make(tmp_path, JUROR + "\n" + JUROR.replace("jurors.j", "jurors.k"), rows=6))
    assert list(cli("batch", "write", tmp_path, "--json").json["files"].values()) == [10, 2, 10, 2]
    assert cli("batch", "abandon", tmp_path, "--json").json == {"lost": 24}
    monkeypatch.setattr(batch, "MAX_BYTES", 5000)
    sizes = [(tmp_path / name).stat().st_size for name in cli("batch", "write", tmp_path, "--json").json["files"]]
    assert (max(sizes) <= 5000, len(sizes) > 4) == (True, True)


def test_a_batch_that_does_not_fit_is_not_written(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR, ceiling="0.08"))
    cli("batch", "write", tmp_path, status=3)
    assert not (tmp_path / "batches").exists()


def test_the_wrong_file_is_refused_and_changes_nothing(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    cli("batch", "write", tmp_path)
    assert "this is a request" in cli("batch", "read", tmp_path, tmp_path / "batches" / "001.jsonl", status=2).err
    good = answers(requests(tmp_path / "batches" / "001.jsonl"))
    foreign = save(tmp_path / "out.jsonl", [*good, good[0] | {"custom_id": "other.1"}])
    assert "line 25" in cli("batch", "read", tmp_path, foreign, status=2).err
    del good[3]["response"]["status_code"]
    assert (
        "line 4: its response needs a status_code" in cli("batch", "read", tmp_path, save(foreign, good), status=2).err
    )
    assert cli("status", tmp_path, "--json").json["awaited"] == {"batches/001.jsonl": 24}


def test_a_replication_refuses_its_parents_answers(cli, tmp_path):
    cli("freeze", parent := make(tmp_path / "parent", JUROR))
    cli("init", child := tmp_path / "child", "--like", parent)
    cli("freeze", child)
    for folder in (parent, child):
        cli("batch", "write", folder)
    output = save(tmp_path / "out.jsonl", answers(requests(parent / "batches" / "001.jsonl")))
    assert "no batch of this experiment" in cli("batch", "read", child, output, status=2).err


def test_an_output_in_parts_loses_no_answer_and_its_record_shows_each_mutation(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    cli("batch", "write", tmp_path)
    good = answers(requests(tmp_path / "batches" / "001.jsonl"))
    assert "19 are missing" in cli("batch", "read", tmp_path, save(tmp_path / "one.jsonl", good[:5])).out
    assert cli("batch", "read", tmp_path, save(tmp_path / "two.jsonl", good[5:]), "--json").json["answered"] == 19
    assert cli("run", tmp_path, "--json").json["spend"]["usd"] == "0.0120"
    assert False not in [each["caught"] for each in cli("verify", tmp_path, "--mutations", "--json").json["mutations"]]


def test_run_sends_the_lines_that_are_missing_from_an_output(cli, service, tmp_path):
    cli("freeze", make(tmp_path, service.juror()))
    cli("batch", "write", tmp_path)
    good = answers(requests(tmp_path / "batches" / "001.jsonl"))
    cli("batch", "read", tmp_path, save(tmp_path / "out.jsonl", good[2:]))
    assert (cli("run", tmp_path, "--json").json["spend"]["states"]["failed"], len(service.requests)) == (2, 2)


def test_a_batch_that_the_service_refuses_says_why(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    cli("batch", "write", tmp_path)
    refusal = {"status_code": 400, "body": {"error": {"message": "Unsupported parameter"}}}
    lines = [each | {"response": refusal} for each in answers(requests(tmp_path / "batches" / "001.jsonl"))]
    assert "Unsupported parameter" in cli("batch", "read", tmp_path, save(tmp_path / "out.jsonl", lines), status=3).err
    assert cli("report", tmp_path, "--json").json["spend"]["usd"] == "0.0000"


def test_an_error_file_alone_closes_nothing_and_expiry_is_free(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    cli("batch", "write", tmp_path)
    first, *rest = requests(tmp_path / "batches" / "001.jsonl")
    change(tmp_path / "design.toml", "batch = 0.5", "batch = 0.1")
    assert "A batch is out" in cli("amend", tmp_path, "--reason", "cheaper", status=1).err
    expired = {"custom_id": first["custom_id"], "response": None, "error": {"code": "batch_expired"}}
    assert cli("batch", "read", tmp_path, save(tmp_path / "errors.jsonl", [expired]), "--json").json["settled"] == 1
    assert cli("batch", "read", tmp_path, save(tmp_path / "out.jsonl", answers(rest)), "--json").json["settled"] == 23
    spend = cli("report", tmp_path, "--json").json["spend"]
    assert (spend["usd"], spend["states"]["unbilled"]) == ("0.0115", 1)


def test_an_echoed_key_is_kept_nowhere_and_a_refused_batch_leaves_the_design_open(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "made-up-key-12345")
    cli("freeze", folder := make(tmp_path / "e", JUROR))
    cli("batch", "write", folder)
    refusal = {"status_code": 401, "body": {"error": {"message": f"Wrong key {key}"}}}
    lines = [each | {"response": refusal} for each in answers(requests(folder / "batches" / "001.jsonl"))]
    assert "[key redacted]" in cli("batch", "read", folder, save(tmp_path / "out.jsonl", lines), status=3).err
    change(folder / "design.toml", 'model = "m"', 'model = "other"')
    assert not cli("amend", folder, "--reason", "the model", "--json").json["answers_existed"]
    cli("report", folder)
    assert not [path for path in folder.rglob("*.*") if key.encode() in path.read_bytes()]


def test_an_abandoned_batch_may_have_been_read(cli, tmp_path):
    cli("freeze", make(tmp_path, JUROR))
    cli("batch", "write", tmp_path)
    cli("batch", "abandon", tmp_path)
    change(tmp_path / "design.toml", 'model = "m"', 'model = "other"')
    assert cli("amend", tmp_path, "--reason", "the model", "--json").json["answers_existed"]
    cli("report", tmp_path)


def test_tied_stages_go_out_together(cli, tmp_path):
    stages = (
        '[arms.later]\npairs = "pairs.csv"\n[stages]\none = { arms = "main" }\ntwo = { arms = "later", tied = true }'
    )
    cli("freeze", make(tmp_path, JUROR, BETTER + stages))
    assert cli("batch", "write", tmp_path, "--json").json["files"] == {"batches/001.jsonl": 48}
