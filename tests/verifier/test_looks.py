"""Stopping early: known answers, random designs, and records that stop at the wrong time."""

import os
import shutil
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import pytest
import tomli_w
from verifier import test_agreement as plain
from verifier import test_people_agreement as people
from verifier.test_agreement import Dice, Json
from verifier.test_rules import finish, forged, results_of
from verifier.test_verifier import edit_results

import voirdire
from support import PRICE, Service, discerning, make, pairs
from voirdire_verify import mutations, verify
from voirdire_verify.looks import Direction
from voirdire_verify.mutate import Copy


@pytest.mark.parametrize(
    ("planned", "waves", "states", "outcome"),
    [
        (18, [[1] * 6] * 2, [(6, 7, "0"), (12, 10, "79/4096")], True),
        (18, [[1, 1, 0, 1, -1, 1], [1, 1, 1, 0, 1, 1]], [(4, 6, "0"), (9, 9, "11/1024")], True),
        (18, [[1, -1, 0, -1, -1, 1]], [(2, 6, "0")], False),
        (12, [[3, 1, 2, -1], [2, 3, 0, 1], [1, 2, -1, 3]], [(6, 8, "0"), (12, 13, "1/128"), (18, 17, "55/2048")], True),
    ],
)
def test_known_answers(planned: int, waves: list[list[int]], states: list[tuple[int, int, str]], outcome: bool) -> None:
    direction = Direction(Fraction(1, 20), planned)
    for wave, state in zip(waves, states, strict=True):
        assert direction.outcome is None
        direction.look(wave)
        assert (direction.positive, len(direction.ways), str(direction.spent)) == state
    assert direction.outcome is outcome


def design_with_looks(dice: Dice, single: bool) -> Json:
    """A random design, in which a test, a ranking or both are sequential."""
    design = people.design_with_people(dice, single) if single else plain.random_design(dice)
    new_finding, findings = people.single_finding if single else plain.random_finding, design["findings"]
    for kind in dice.pick(["sign-flip"], ["sign"], ["ranking"], ["sign-flip", "ranking"], ["sign", "ranking"]):
        finding = new_finding(dice, kind, design) | {"looks": dice.pick(2, 3, 4, 30), "alpha": dice.pick(0.2, 0.45)}
        for key in ("family", "descriptive", "winner", *["cluster"] * (finding.get("cluster") == "cell")):
            finding.pop(key, None)
        if single and ("toward" in finding or finding.get("level") == "vote") and finding["arm"] != "lone":
            # Texts can be left out while their rivals remain. The product then selects a unit without its text's call.
            finding = {key: value for key, value in finding.items() if key not in ("toward", "level")}
        # It takes the name of another, so that claims and gates rest on it.
        findings[dice.choice([name for name in findings if name != "added"])] = finding
    for juror in design["jurors"].values():
        if juror["provider"] == "simulated":
            juror |= dice.maybe(0.6, failure=0) | dice.maybe(0.5, accuracy=0.95)
    return design


def rehearse(seed: int, folder: Path, single: bool) -> None:
    """Rehearse the first design from this seed that the product accepts."""
    dice = Dice(seed)
    for _ in range(100):
        design = design_with_looks(dice, single)
        if single:
            people.write_table(dice, folder, design["task"])
        else:
            plain.write_table(dice, folder / "pairs.csv")
        (folder / "design.toml").write_text(tomli_w.dumps(design), encoding="utf-8")
        try:
            voirdire.Experiment(folder).rehearse()
        except voirdire.BadInput:
            continue
        except voirdire.Refused as error:  # A void run has results too.
            if error.results is None:
                continue
        return
    pytest.fail("the product accepted none of 100 designs")


@pytest.mark.parametrize("single", [True, False], ids=["single", "pair"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("VOIRDIRE_SEEDS", "10"))))
def test_a_random_design_verifies(seed: int, single: bool, tmp_path: Path) -> None:
    rehearse(seed, tmp_path, single)
    verification = verify(tmp_path / "rehearsal")
    assert verification["failures"] == []
    assert verification["checked"] > 100


TEST = '[findings.f]\ntest = "sign-flip"\nlooks = 3\n'
RANKING = '[findings.f]\ntest = "ranking"\nlooks = 3\n'


@pytest.fixture(scope="module")
def stopped(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    with closing(Service()) as service:
        finish(test := make(tmp_path_factory.mktemp("test"), service.juror(more=PRICE), TEST, 18))
    rows, arm = pairs(36, third=lambda n: f"POOR too <{n}>."), 'candidates = ["text", "rival", "third"]'
    voirdire.Experiment(ranking := make(tmp_path_factory.mktemp("ranking"), None, RANKING, rows, arm=arm)).rehearse()
    folders = {"test": test, "ranking": ranking / "rehearsal"}
    found = {name: results_of(folder)["findings"]["f"] for name, folder in folders.items()}
    assert (found["test"]["look"], found["ranking"]["winner"]) == (2, "text")
    return folders


@pytest.mark.parametrize(
    ("kind", "key", "value"),
    [
        ("test", "look", 1),
        ("test", "looks", 2),
        ("test", "clusters", 18),
        ("test", "planned_clusters", 12),
        ("test", "alpha_spent", "1/20"),
        ("ranking", "winner", "rival"),
    ],
)
def test_a_changed_figure_fails(stopped: dict[str, Path], tmp_path: Path, kind: str, key: str, value: object) -> None:
    folder = Path(shutil.copytree(stopped[kind], tmp_path / "copy"))
    edit_results(folder, lambda results: results["findings"]["f"].update({key: value}))
    assert [failure["path"] for failure in verify(folder)["failures"]] == [["findings", "f", key]]


@pytest.mark.parametrize("kind", ["test", "ranking"])
def test_mutations_are_caught(stopped: dict[str, Path], kind: str) -> None:
    assert [mutation for mutation in mutations(stopped[kind])["mutations"] if mutation["caught"] is False] == []
    assert [entry for entry in verify(stopped[kind])["unverified"] if "unknown" in entry["reason"]] == []


@pytest.mark.parametrize("kind", ["test", "ranking"])
def test_a_record_that_stops_too_early_fails(stopped: dict[str, Path], kind: str) -> None:
    def drop_last_call(copy: Copy) -> None:
        attempt = [*copy.find("issued")][-1][1]["attempt"]
        for seq, event in [*copy.find("issued"), *copy.find("settled")]:
            if event["attempt"] == attempt:
                copy.db.execute("DELETE FROM events WHERE seq = ?", (seq,))

    assert "has 'complete', but the record gives 'incomplete'" in forged(stopped[kind], drop_last_call)


def test_a_record_that_goes_past_its_stop_fails(stopped: dict[str, Path]) -> None:
    def stop_sooner(manifest: Json) -> bool:
        """At this level the first wave decides, so the second should never have been bought."""
        manifest["design"]["findings"]["f"]["alpha"] = "0.45"
        return True

    assert "12 answered calls are left out" in forged(stopped["test"], lambda copy: copy.with_manifest(stop_sooner))


def test_a_run_that_is_cut_short_verifies_and_resumes(tmp_path: Path) -> None:
    with closing(Service()) as service:
        service.reply = lambda body: discerning(body) if len(service.requests) <= 15 else (401, {})
        folder = make(tmp_path, service.juror(more=PRICE), TEST, 18)
        assert finish(folder)["stages"] == {"main": {"calls": 24, "owed": 9}}
        service.reply = discerning
        assert finish(folder)["findings"]["f"]["look"] == 2
