"""Damage is found before money is spent, and makes nothing worse."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from support import change, discerning, make

OUTPUTS = ("results.json", "report.md", "report.html")


def outputs(folder):
    return {name: (folder / name).read_bytes() for name in OUTPUTS}


def alter(record, old, new):
    data = record.read_bytes()
    assert old in data
    record.write_bytes(data.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new"), [(b'"finish":"stop"', b'"finish":"stoq"'), (b"It is good.", b"It is gold."), (b'"kind"', b'"kine"')]
)
def test_nothing_is_bought_or_written_on_a_record_with_one_byte_changed(cli, run, service, tmp_path, old, new):
    service.reply = lambda body: (401, {}) if len(service.requests) == 9 else discerning(body)
    run(make(tmp_path, service.juror()), status=3)
    alter(tmp_path / "record.sqlite", old, new)
    before = outputs(tmp_path)
    for command in (["run"], ["report"], ["batch", "write"]):
        assert "is damaged" in cli(*command, tmp_path, status=1).err
    assert (len(service.requests), outputs(tmp_path)) == (9, before)


def test_verifying_a_truncated_record_keeps_the_last_good_reports_and_export_saves_the_rest(
    cli, run, service, tmp_path
):
    run(make(tmp_path, service.juror(), rows=100))
    cli("export", tmp_path)
    good, exported = outputs(tmp_path), (tmp_path / "export" / "votes.csv").read_bytes()
    os.truncate(record := tmp_path / "record.sqlite", record.stat().st_size * 9 // 10)
    left = record.read_bytes()
    for _ in range(2):
        assert "The last reports are in earlier/" in cli("verify", tmp_path, status=1).said
    assert [outputs(kept) for kept in (tmp_path / "earlier").iterdir()] == [good]
    saved = cli("export", tmp_path, "--json", status=1).json
    folder = Path(saved["folder"])
    votes = [json.loads(line) for line in (folder / "votes.jsonl").read_text("utf-8").splitlines()]
    assert 100 < len(votes) < 200
    assert {(each["vote"], each["labels"]) for each in votes} == {("text", "DAMAGED")}
    assert (saved["damaged"], (folder / "DAMAGED.txt").exists()) == (True, True)
    assert ((tmp_path / "export" / "votes.csv").read_bytes(), record.read_bytes()) == (exported, left)


def test_an_altered_event_is_left_out_of_the_export(cli, run, service, tmp_path):
    run(make(tmp_path, service.juror()))
    alter(tmp_path / "record.sqlite", b'"finish":"stop"', b'"finish":"stoq"')
    assert cli("export", tmp_path, "--json", status=1).json["rows"]["votes"] == 23


def test_no_flipped_bit_gives_a_traceback_or_other_results(cli, run, service, tmp_path):
    results = run(sound := make(tmp_path / "sound", service.juror(), rows=5))
    luck, data, statuses = random.Random(0), (sound / "record.sqlite").read_bytes(), set()
    for place in luck.sample([at for at, byte in enumerate(data) if byte], 40) + list(range(96, 4096, 400)):
        folder = shutil.copytree(sound, tmp_path / str(place), dirs_exist_ok=True)
        flipped = data[place] ^ 1 << luck.randrange(8)
        (folder / "record.sqlite").write_bytes(data[:place] + bytes([flipped]) + data[place + 1 :])
        for command in ("status", "export", "verify"):
            cli(command, folder, status=None)
        ran = cli("run", folder, "--json", status=None)
        assert ran.status or ran.json["findings"] == results["findings"]
        statuses.add(ran.status)
    assert (1 in statuses, len(service.requests)) == (True, 10)


@pytest.mark.parametrize("lose", [Path.unlink, lambda record: record.write_bytes(b"")])
def test_a_lost_record_is_not_taken_for_a_new_experiment(cli, run, tmp_path, lose):
    run(make(tmp_path))
    good = outputs(tmp_path)
    lose(tmp_path / "record.sqlite")
    assert "Restore the record from a copy" in cli("run", tmp_path, status=1).err
    assert "results.json shows an earlier run" in cli("freeze", tmp_path).err
    cli("run", tmp_path)
    assert [outputs(kept) for kept in (tmp_path / "earlier").iterdir()] == [good]


def test_an_ordinary_life_keeps_no_earlier_reports(cli, run, tmp_path):
    run(make(tmp_path))
    change(tmp_path / "design.toml", "2.00", "3.00")
    assert "warning: " not in cli("amend", tmp_path, "--reason", "more").err
    for command in ("verify", "run", "report", "rehearse", "rehearse"):
        cli(command, tmp_path)
    assert not list(tmp_path.rglob("earlier"))


@pytest.mark.parametrize("page", ["report.md", "report.html"])
def test_an_edited_page_fails_verification_and_withdraws_nothing(cli, run, tmp_path, page):
    run(make(tmp_path))
    (tmp_path / page).write_bytes((tmp_path / page).read_bytes().replace(b"\n", b"\r\n"))
    cli("verify", tmp_path)
    change(tmp_path / page, " of 12 rows", " of 13 rows")
    assert f"Not what the record gives: {page}." in cli("verify", tmp_path, status=1).err
    assert cli("report", tmp_path, "--json").json["withdrawn"] == []
    cli("verify", tmp_path)


def test_pages_of_another_version_are_said_to_be_unchecked(cli, run, tmp_path):
    version = run(make(tmp_path))["record"]["voirdire"]
    change(tmp_path / "results.json", f'"voirdire": "{version}"', '"voirdire": "0.0.1"')
    assert "report.md: Another version wrote it" in cli("verify", tmp_path).out
