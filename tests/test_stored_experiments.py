"""What a release stored opens whole in every later one."""

import json
import shutil

import pytest

from support import ROOT
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.experiment.adoption import adopt
from voirdire.plan.expand import build_plan
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import latest

STORED = sorted((ROOT / "tests" / "fixtures").glob("format-*/*"))


def keeps(new, old):
    """Later results may have more keys, and never other values."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and keeps(new[key], value) for key, value in old.items())
    return new == old


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_verifies_reports_runs_and_exports_unchanged(cli, tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "e")
    assert cli("verify", folder, "--json").json["verified"]
    for command in ("report", "run"):
        assert keeps(cli(command, folder, "--json").json, json.loads((stored / "results.json").read_text("utf-8")))
    assert cli("export", folder, "--json").json["rows"]["votes"] > 0


@pytest.mark.parametrize(
    "stored", [path for path in STORED if (path / "design.toml").exists()], ids=lambda path: path.name
)
def test_its_design_still_gives_the_same_calls_so_an_amendment_buys_nothing_again(tmp_path, stored):
    files = Files(shutil.copytree(stored, tmp_path / "e"))
    with Record(files.folder) as record:
        frozen = latest(History(record)).plan
    plan = adopt(build_plan(load_design(files), files), files).plan
    assert [call.id for call in plan.calls] == [call.id for call in frozen.calls]
