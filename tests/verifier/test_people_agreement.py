"""The product and the verifier agree on random designs with single judgments, columns and people's labels."""

import csv
import os
from pathlib import Path

import pytest
import tomli_w
from verifier.test_agreement import KINDS, Dice, Json, random_design, random_finding, with_conclusions

import voirdire
import voirdire_verify

NAMES = ["text", "rival", "third"]
TESTS = ["sign-flip", "sign", "permutation", "equivalence", "not-worse"]


def write_table(dice: Dice, folder: Path, task: Json) -> None:
    """Blank and identical candidates, with metrics, grades and labels that have gaps."""
    (bottom, top), alone, gaps, rows = task["scale"], dice.random() < 0.5, dice.pick(0, 0.1, 0.4), []

    def cell(*options: object) -> object:
        return "" if dice.random() < gaps else dice.pick(*options)

    def grade() -> object:
        return cell("Pass", "no", *range(bottom, top + 1), f"{top}.0")

    for n in range(dice.randint(5, dice.pick(9, 9, 24))):
        row: Json = {"id": f"r{n}", "source": f"源 {n}", "genre": f"g{n % 2}"}
        row["cluster"] = "" if alone else f"c{n if n < 2 else dice.randrange(5)}"
        row |= {name: f'She said "{name}" {n + 2} times, and it was not late.' for name in NAMES}
        row["rival"] = dice.choices([row["rival"], row["text"], ""], [10, 1, 1])[0] if n > 1 else row["rival"]
        row |= {name: cell("text", "rival", "tie") for name in ("expected", "ann", "bob")} | {"once": grade()}
        for name in NAMES:
            row |= {f"{rater}_{name}": grade() for rater in ("grade", "ann", "bob")}
            row |= {
                f"{rater}_{name}": cell(0, 0.5, "0,5", "−1", "7e-1", 2, "2.00000000000000000001")
                for rater in ("comet", "mqm", "esa")
            }
            row[f"raw_{name}"] = cell("So: good", "So: bad", "So: bad", "No idea")
            row |= dice.maybe(0.05, **{f"{dice.pick('comet', 'grade')}_{name}": "n/a"})
        rows.append(row)
    for name, left_out in ("pairs.csv", ""), ("lone.csv", "rival"):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            table = csv.DictWriter(file, [key for key in rows[0] if key != left_out], extrasaction="ignore")
            table.writeheader()
            table.writerows(rows)


def add_columns_and_people(dice: Dice, design: Json) -> None:
    single, jurors = design["task"].get("kind") == "single", design["jurors"]
    metric = {"provider": "column", "column": "Comet *"}
    metric |= {"metric": True} | dice.maybe(0.6, pass_at=0.5) if single else {}
    jurors |= dice.maybe(0.6, comet=metric)
    if single:
        jurors |= dice.maybe(0.4, grade={"provider": "column", "column": "grade_*"})
        prompt = {"user": "{{ text }}", "pattern": r"So: (\w+)", "labels": {"good": "pass", "bad": "fail"}}
        jurors |= dice.maybe(0.3, raw={"provider": "column", "column": "raw_*", "prompt": prompt})
    source = dice.pick("columns", "columns", "scores", "jurors", "jurors", None)
    if source == "columns":
        raters = ["ann_*", "bob_*", "once"] if single else ["ann", "bob", "expected"]
        design["people"] = {"columns": dice.some(raters, 3), "random": True}
    elif source == "scores":
        design["people"] = {"scores": dice.some(["mqm_*", "esa_*"]), "random": True}
        design["people"] |= dice.maybe(0.5, lower_is_better=True)
    elif source == "jurors":
        labellers = dice.some(["p0", "p1", "p2"], 3)
        for n, name in enumerate(labellers):
            jurors[name] = {"provider": "simulated", "seed": 9 + n, "accuracy": 0.6, "failure": dice.pick(0, 0.3)}
        design["people"] = {"jurors": labellers} | dice.maybe(0.6, sample=dice.randint(2, 5))


def people_finding(dice: Dice, kind: str, design: Json) -> Json:
    arms = [arm for arm in design["arms"] if arm != "damaged"]
    finding = {"test": kind} | dice.maybe(0.8, arm=dice.some(arms)) | dice.maybe(0.4, missing="exclude")
    narrow = dice.pick({"genre": "g0"}, {"juror": dice.some(list(design["jurors"]), 3)}, {"candidate": "rival"})
    finding |= dice.maybe(0.3, where=narrow)
    if kind == "agreement":
        return finding | {"alpha": dice.pick(0.05, 0.45)}
    # It takes one text or pair from each row.
    finding |= {"arm": "main", "where": finding.get("where", {}) | {"condition": "plain"}}
    if design["task"].get("kind") == "single" and "scores" not in design["people"]:
        finding["arm"] = dice.pick("main", "ranked", ["main", "other", "damaged"])
        finding["where"]["candidate"] = dice.pick("text", "rival")
    return finding | dice.pick({"min": 0.05}, {"above": 0.2}, {"max": 0.8}, {"min": 0.1, "below": 0.95})


def single_finding(dice: Dice, kind: str, design: Json) -> Json:
    if kind in ("agreement", "corrected"):
        return people_finding(dice, kind, design)
    finding, people = random_finding(dice, kind, design), design.get("people", {})
    labelled = bool(people) and "jurors" not in people
    finding.pop("toward", None)
    if kind in [*TESTS, "dose"]:
        finding |= dice.maybe(0.4 * labelled, toward="expected")
    if "scores" in people and "toward" in finding and "level" in finding:
        finding["level"] = "unit"
    if finding.get("by") == ["order"]:
        del finding["by"]
    if "order" in finding.get("where", {}):  # There are no slots to select or to contrast.
        return single_finding(dice, kind, design)
    if kind in [*TESTS, "rate", "scale"] and "minus" not in finding:
        finding |= dice.maybe(0.4, arm=dice.pick("lone", "ranked", ["lone", "main", "damaged"]))
    elif kind in TESTS and all("arm" not in table for table in finding["minus"]):
        finding |= dice.maybe(0.4, arm=dice.pick("lone", "ranked"))
    if kind in ("sign-flip", "sign") and not {"minus", "toward"} & finding.keys():  # Texts alone have no sign.
        finding |= {"level": "unit"} | ({"arm": "main"} if finding["arm"] == "lone" else {})
    if any("arm" in table for table in finding.get("minus", ())):
        finding["where"] |= dice.maybe(
            1 if finding.get("level") == "vote" or "toward" in finding else 0.3, candidate="text"
        )
    if kind == "ranking":
        finding |= dice.maybe(0.3, arm=["ranked", "lone"])
    if kind == "rate":
        shares = ["pass", "pass", "score", "score", "void", "text", "rival", "none"]
        of = dice.choice(shares + ["correct"] * 2 * labelled + ["repeated"] * 2 * ("repeats" in design))
        finding = {key: value for key, value in finding.items() if key not in ("ties", "level")} | {"of": of}
        finding |= {"level": "unit"} if of in ("text", "rival", "none") else {}
        finding |= dice.maybe(0.4 * (of in ("text", "rival")), ties="drop")
        if of == "score":
            bottom, top = design["task"]["scale"]
            finding |= {
                e: bottom + finding[e] * (top - bottom) for e in ("min", "above", "max", "below") if e in finding
            }
    return finding


def pair_finding(dice: Dice, kind: str, design: Json) -> Json:
    return (people_finding if kind in ("agreement", "corrected") else random_finding)(dice, kind, design)


def design_with_people(dice: Dice, single: bool) -> Json:
    keys = ("format", "title", "seed", "task", "conditions", "jurors", "operators", "arms", "dispatch", "repeats")
    design = {key: value for key, value in random_design(dice).items() if key in keys}
    task, kinds = design["task"], KINDS
    if single:
        task |= {"kind": "single", "allow_none": False, "scale": dice.pick([0, 1], [0, 1], [1, 5], [-2, 1])}
        task |= dice.maybe(0.3 * (task["scale"] != [0, 1]), pass_at=task["scale"][1])
        design["arms"]["lone"] = {"pairs": "lone.csv", "text": dice.pick("text", "third")}
        kinds = [kind for kind in KINDS if kind not in ("count", "decided")]
    order = dice.sample(list(design["arms"]), len(design["arms"]))
    design["arms"] = {arm: design["arms"][arm] for arm in order}
    design |= dice.maybe(0.5, stages={"one": {"arms": order[:2]}, "two": {"arms": order[2:]}})
    add_columns_and_people(dice, design)
    kinds = [kind for kind in kinds if task["senses"] or kind not in ("drop", "scale")]
    kinds = dice.sample(kinds, 4) + dice.choices(["sign-flip", "rate", "rate", "not-worse"], k=3)
    kinds += ["agreement", "corrected", dice.pick("agreement", "corrected")] if "people" in design else []
    new_finding = single_finding if single else pair_finding
    design["findings"] = {f"f{n}": new_finding(dice, kind, design) for n, kind in enumerate(kinds)}
    for finding in design["findings"].values():
        if finding["test"] == "dose":
            finding["arm"].sort(key=lambda arm: arm != "damaged")  # The highest dose comes first.
    design = with_conclusions(dice, design, new_finding)
    return design | dice.maybe(0.3, sensitivity={"fewer": {"without": {"candidate": dice.pick("rival", "third")}}})


def rehearse(seed: int, folder: Path, single: bool) -> None:
    """Rehearse the first design from this seed that the product accepts."""
    dice = Dice(seed)
    for _ in range(100):
        design = design_with_people(dice, single)
        write_table(dice, folder, design["task"])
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
@pytest.mark.parametrize("seed", range(int(os.environ.get("VOIRDIRE_SEEDS", "12"))))
def test_a_random_design_verifies(seed: int, single: bool, tmp_path: Path) -> None:
    rehearse(seed, tmp_path, single)
    verification = voirdire_verify.verify(tmp_path / "rehearsal")
    assert verification["failures"] == []
    assert verification["checked"] > 100
