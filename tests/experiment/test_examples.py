"""The reference designs, from end to end, on simulated juries."""

import json
import shutil
from collections import Counter
from fractions import Fraction as F

import pytest

import voirdire
from support import change, shared


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    done = {}

    def check(name):
        if name not in done:
            voirdire.init(folder := tmp_path_factory.mktemp(name), example=name)
            done[name] = voirdire.Experiment(folder).check()
        return done[name]

    return check


def example(folder, name):
    voirdire.init(folder, example=name)
    return voirdire.Experiment(folder)


def known(case):
    return next(
        c["expected"] for c in json.loads(shared("data", "known-answers.json").read_text())["cases"] if c["id"] == case
    )


def test_tier_d_has_its_calls_and_its_reservations(checked):
    tier_d = checked("tier-d")
    assert (tier_d["items"], tier_d["payloads"], tier_d["calls"]) == (10, 20, 60)
    assert [stage["cumulative_usd"] for stage in tier_d["stages"].values()] == ["0.7320", "1.4640", "2.5082", "3.5524"]


def test_the_known_reservations_and_call_counts(checked, tmp_path):
    assert [str(F(each["worst_case_usd"])) for each in checked("tier-d")["stages"].values()] == known(
        "budget-ten-percent"
    )["stage"]
    experiment = example(tmp_path, "tier-d")
    change(tmp_path / "setting.toml", "[budget]", "[dispatch]\nretry_pool = 0.333\n[budget]")
    # Our dearest call is $0.05375, which the known answer rounds to $0.0538.
    stages = experiment.check(runs=0)["stages"].values()
    assert [each["retries"] for each in stages] == [4, 4, 6, 6]
    assert [float(each["worst_case_usd"]) for each in stages] == pytest.approx(
        [float(F(e)) for e in known("budget-one-per-payload")["stage"]], abs=0.0003
    )
    stages = checked("disclosure")["stages"]
    assert [stages[name]["calls"] for name in ("main", "placebo", "placebo-told")] == list(
        known("design2-calls").values()
    )


def test_check_finds_that_tier_d_rejects_a_perfect_jury(checked):
    chances, rules = checked("tier-d")["chances"], checked("tier-d")["rules"]
    assert chances["findings"]["sham-low"]["coin"]["chance"] == "2187/4096"
    assert chances["claims"]["controls"]["perfect"]["chance"] == "1923075/4194304"
    assert rules["heavy-detected"]["size_with_taste"]["juror"]["0.2"]["chance"] == "79/12096"
    assert (rules["separates"]["worst_size"], round(rules["heavy-pooled"]["power_ceiling"]["decimal"], 3)) == (
        "1/16",
        0.63,
    )
    codes = {each["code"] for each in checked("tier-d")["problems"]}
    assert codes >= {
        "gate-rejects-perfect-jury",
        "inadmissible",
        "unreachable-in-subset",
        "power-ceiling",
        "few-clusters",
        "low-power",
    }
    assert "unreachable" not in codes


def test_tier_d_freezes_only_with_its_disposition(cli, tmp_path):
    example(tmp_path, "tier-d")
    change(
        tmp_path / "design.toml",
        '"limitation"\nreason = "The rule is kept',
        '"implemented"\nreason = "The rule is kept',
    )
    assert "[gate-rejects-perfect-jury:sham]" in cli("freeze", tmp_path, status=1).err
    change(tmp_path / "design.toml", '"implemented"', '"limitation"')
    cli("freeze", tmp_path)
    assert "OPENROUTER_API_KEY" in cli("run", tmp_path, status=2).err


@pytest.mark.parametrize(("name", "claim"), [("tier-d-repaired", "tier-d"), ("demo", "sees-errors")])
def test_the_repaired_rules_pass_a_perfect_jury_and_no_blind_one(checked, name, claim):
    chances = {jury: each["decimal"] for jury, each in checked(name)["chances"]["claims"][claim].items()}
    assert chances["perfect"] >= 0.95
    assert max(chances[jury] for jury in ("coin", "slot-only", "edit-spotting")) <= 0.05
    assert not [each for each in checked(name)["problems"] if each["severity"] == "blocking"]


def test_tier_d_reports_its_exact_rates_and_its_registered_words(cli, tmp_path):
    # Only where the sham lands in its band, as it does for under half of all seeds, is a detection claimed.
    experiment = example(tmp_path, "tier-d")
    rehearsals = (experiment.rehearse("perfect", seed) for seed in range(10))
    results = next(each for each in rehearsals if each["gates"]["sham"]["state"] == "passed")
    findings = results["findings"]
    assert [findings[name]["null"] for name in ("heavy-pooled", "heavy-detected", "separates")] == [
        "163/262144",
        "55/262144",
        "13/2048",
    ]
    assert [round(float(F(findings["separates"]["power"][level])), 3) for level in ("0.8", "0.5")] == [0.557, 0.1]
    assert results["families"]["detection"]["bonferroni"] == "163/131072"
    assert [results["predictions"][name]["outcome"] for name in "1237"] == ["held", "held", "falsified", "held"]
    assert results["sensitivity"]["without-P5"]["heavy-detected"] == "fails"
    report = (tmp_path / "rehearsal" / "report.md").read_text()
    assert all(
        words in report
        for words in (
            "SIMULATED",
            results["readings"]["outcome"]["text"],
            results["claims"]["tier-d"]["scope"],
            "canonicity",
        )
    )
    assert not (tmp_path / "record.sqlite").exists()


@pytest.mark.parametrize(
    ("jury", "credited"), [("perfect", True), ("slot-only", False), ("coin", False), ("edit-spotting", False)]
)
@pytest.mark.parametrize(("name", "claim"), [("tier-d-repaired", "tier-d"), ("demo", "sees-errors")])
def test_only_a_discerning_jury_is_credited(tmp_path, name, claim, jury, credited):
    results = example(tmp_path, name).rehearse(jury)
    assert (results["claims"][claim]["outcome"] == "holds", results["labels"]) == (credited, ["SIMULATED"])


def test_the_scale_gate_stops_tier_d_after_its_first_stage(cli, tmp_path):
    experiment = example(tmp_path, "tier-d")
    setting = (tmp_path / "setting.toml").read_text("utf-8")
    jurors = "".join(f'[jurors.{name}]\nprovider = "function"\nscripted = true\n' for name in ("P1", "P2", "P5"))
    change(tmp_path / "setting.toml", setting[setting.index("[jurors.P1]") : setting.index("[texts]")], jurors)
    experiment.freeze()
    senses = ("accuracy", "naturalness", "voice", "style-correspondence", "literary-quality", "cultural-mediation")
    flat = {"A": dict.fromkeys(senses, 7), "B": dict.fromkeys(senses, 6), "preference": "A"}
    results = experiment.run(jurors=dict.fromkeys(("P1", "P2", "P5"), lambda question: flat))
    assert (results["status"], results["spend"]["attempts"], results["predictions"]["1"]["outcome"]) == (
        "stopped",
        12,
        "untested",
    )
    assert cli("run", tmp_path, "--json").json["spend"]["attempts"] == 12


def test_the_disclosure_design_has_its_calls_under_its_ceiling(checked):
    disclosure = checked("disclosure")
    calls = {name: stage["calls"] for name, stage in disclosure["stages"].items()}
    assert calls == {"probe": 6, "main": 216, "placebo": 108, "controls": 24, "repeats": 18, "placebo-told": 54}
    problems = [each["id"] for each in disclosure["problems"]]
    assert "no-control:P1a" in problems
    assert "no-control:P1b" not in problems
    # Its reservations roll, so it can start and is only not sure to finish.
    (money,) = (each for each in disclosure["problems"] if each["code"].startswith("over-"))
    assert money["message"].startswith("To be sure of finishing main")


def test_conditions_change_only_what_stands_above_the_question(cli, tmp_path):
    example(tmp_path, "disclosure")
    prompts = {
        c: cli("check", tmp_path, "--prompt", f"arm=main,item=G01,condition={c}", "--json").json["user"]
        for c in ("I0", "I2", "IS")
    }
    assert all(prompt.endswith(prompts["I0"]) for prompt in prompts.values())
    assert ["خَرَجْتُ" in prompt and "kharajtu" in prompt for prompt in prompts.values()] == [False, False, True]
    assert cli("check", tmp_path, "--runs", 0, "--chunks", "12/8", "--chunks", "20/8", "--json").json["yields"] == [
        ["tale", "12/8", "9"],
        ["tale", "20/8", "6"],
    ]


def test_a_jury_that_moves_only_when_told(cli, tmp_path):
    results = example(tmp_path, "disclosure").rehearse("moves-when-told")
    assert [claim["outcome"] for claim in results["claims"].values()] == ["holds", "fails", "fails"]
    assert "placebo-told" not in results["findings"]
    assert results["unregistered"]["findings"]["placebo-told"]["labels"] == ["SIMULATED", "UNREGISTERED"]
    assert sum(results["arms"]["placebo"]["votes"].values()) == 108
    cli("export", tmp_path / "rehearsal")
    votes = [json.loads(line) for line in (tmp_path / "rehearsal" / "export" / "votes.jsonl").read_text().splitlines()]
    assert sum("UNREGISTERED" in vote["labels"] for vote in votes) == 54
    repeats = Counter((vote["arm"], vote["condition"], vote["juror"]) for vote in votes if vote["stage"] == "repeats")
    assert list(repeats.values()) == [1] * 18


@pytest.mark.parametrize(("jury", "specific"), [("moves-with-placebo", "fails"), ("moves-when-shown", "holds")])
def test_specificity_is_claimed_only_if_the_placebo_stays(tmp_path, jury, specific):
    claims = example(tmp_path, "disclosure").rehearse(jury)["claims"]
    assert (claims["shown"]["outcome"], claims["about-the-rhyme"]["outcome"]) == ("holds", specific)


def test_five_segments_cannot_carry_two_primaries_under_holm(cli, tmp_path):
    example(tmp_path, "disclosure")
    change(tmp_path / "design.toml", "min_differing = 2", "min_differing = 4")
    change(tmp_path / "design.toml", 'cluster = "cell"\n', "")
    change(tmp_path / "design.toml", "differing = [3, 4, 5, 6]", "differing = [5, 6]")
    change(tmp_path / "design.toml", "differing = 2 }", "differing = 4 }")
    checked = cli("check", tmp_path, "--runs", 20, "--json", status=1).json
    assert checked["materials"]["arms"]["main"]["items"] == 5
    (told,) = (each for each in checked["problems"] if each["id"] == "unreachable:told")
    assert (told["blocks"], "after Holm's correction is 1/16" in told["message"]) == (True, True)


def test_a_near_duplicate_rendering_is_refused(cli, tmp_path):
    example(tmp_path, "disclosure")
    change(tmp_path / "design.toml", 'text = "tale.ORD"', 'text = "tale.DCH"')
    assert '"tale.DCH" and "tale.RHY" share' in cli("check", tmp_path, status=1).err


def test_init_overwrites_nothing(cli, tmp_path):
    cli("init", tmp_path / "a")
    cli("freeze", tmp_path / "a")
    assert "holds an experiment already" in cli("init", tmp_path / "a", "--example", "demo", status=2).err
    (tmp_path / "b").mkdir()
    shutil.copy(tmp_path / "a" / "design.toml", tmp_path / "b" / "pairs.csv")
    assert "would be overwritten" in cli("init", tmp_path / "b", status=2).err
