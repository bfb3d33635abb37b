"""Formats grow without harm to what an earlier release stored, or to an earlier release's view of a later folder."""

import io
import json
import os
import shutil
import subprocess
import tarfile

import pytest
import tomlkit

from support import ROOT, make, spawn
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import latest
from voirdire.serial import canonical, to_json

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
FIRST_RELEASE = "801bbf3"


def test_keys_that_the_verifier_does_not_know_withdraw_nothing(cli, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "simulated", tmp_path / "e")
    results = json.loads((folder / "results.json").read_text("utf-8"))
    results["later"] = next(iter(results["findings"].values()))["later"] = 1
    (folder / "results.json").write_text(json.dumps(results), "utf-8")
    unchecked = [each["path"] for each in cli("verify", folder, "--json").json["unverified"]]
    assert [path[0] for path in unchecked if path[-1:] == ["later"]] in (["later", "findings"], ["findings", "later"])


def test_results_that_lack_keys_added_since_still_verify(cli, tmp_path):
    folder = shutil.copytree(FORMAT_1 / "served", tmp_path / "e")
    stored = json.loads((folder / "results.json").read_text("utf-8"))
    assert cli("verify", folder, "--json").json["verified"]
    assert cli("report", folder, "--json").json["record"].keys() > stored["record"].keys()


@pytest.mark.parametrize("name", ["served", "simulated"])
def test_a_budget_amendment_of_an_old_experiment_changes_operations_alone(cli, tmp_path, name):
    folder = shutil.copytree(FORMAT_1 / name, tmp_path / "e")
    design = tomlkit.parse((folder / "design.toml").read_text("utf-8"))
    design.setdefault("budget", tomlkit.table())["ceiling"] = 77
    (folder / "design.toml").write_text(design.as_string(), "utf-8")
    assert cli("amend", folder, "--reason", "more money", "--json").json["changed"] == ["operations"]


@pytest.mark.parametrize("name", ["served", "simulated", "imported"])
def test_an_old_design_is_written_today_as_it_was_then_so_no_hash_of_it_moves(tmp_path, name):
    """If this fails, a new key was declared with `key` and not with `added_key`."""
    with Record(shutil.copytree(FORMAT_1 / name, tmp_path / "e")) as record:
        version = latest(History(record))
        stored = json.loads(record.blob(version.event.manifest))
    assert canonical(version.plan.design) == canonical(stored["design"])
    assert to_json(version.plan.items) == stored["items"]


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    root = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as sources:
        sources.extractall(root, filter="data")
    return os.environ | {"PYTHONPATH": str(root / "src")}


@pytest.mark.parametrize("begun", ["today", "by that release"])
def test_the_first_release_refuses_a_folder_that_this_one_wrote_in(cli, run, tmp_path, first_release, begun):
    if begun == "today":
        run(folder := make(tmp_path / "e"))
    else:
        cli("report", folder := shutil.copytree(FORMAT_1 / "simulated", tmp_path / "e"))
    before = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    for command in ("verify", "run"):
        process = spawn(command, folder, env=first_release)
        assert ("Upgrade voirdire" in process.communicate()[1], process.returncode) == (True, 2)
    assert {name: (folder / name).read_bytes() for name in before} == before


def test_an_experiment_that_was_withdrawn_over_a_quoted_value_recovers(cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "withdrawn" / "quoted", tmp_path / "e")
    assert cli("report", folder, "--json", status=1).json["findings"]["better"]["reason"] == "withdrawn"
    results = cli("report", folder, "--reanalyse", "The verifier is mended.", "--json").json
    assert (results["findings"]["better"]["outcome"], results["withdrawn"]) == ("holds", [])
