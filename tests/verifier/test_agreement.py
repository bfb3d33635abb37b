"""The product and the verifier agree on random designs. VOIRDIRE_SEEDS=500 tries more of them."""

import csv
import json
import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import tomli_w

import voirdire
import voirdire_verify

Json = dict[str, Any]
KINDS = ["sign-flip", "sign", "permutation", "equivalence", "not-worse", "count", "dose", "ranking", "rate"]
KINDS += ["decided", "drop", "scale"]
RATES = ["text", "rival", "none", "first", "correct", "void", "consistent", "repeated"]
SENSES = ["accuracy", "style", "voice"]


class Dice(random.Random):
    def maybe(self, chance: float, **keys: Any) -> Json:
        return keys if self.random() < chance else {}

    def pick(self, *options: Any) -> Any:
        return self.choice(options)

    def some(self, options: list[Any], most: int = 2) -> list[Any]:
        return self.sample(options, self.randint(1, min(most, len(options))))


def write_table(dice: Dice, path: Path) -> None:
    """Clusters of unequal size, with identical and blank candidates among them. Or every row stands alone."""
    alone = dice.random() < 0.4
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "source", "text", "rival", "third", "cluster", "genre", "expected"])
        for row in range(dice.randint(4, dice.pick(9, 9, 24))):
            text, rival, third = (f'She said "{word}" {row + 2} times, and it was not late.' for word in "abç")
            rival = dice.choices([rival, text, ""], [12, 1, 1])[0] if row > 1 else rival
            expected = dice.pick("text", "rival", "tie", "") if row > 1 else "text"
            cluster = f"c{row if row < 2 else dice.randrange(5)}"
            cluster = "" if alone else cluster
            table.writerow([f"r{row}", f"源 {row}", text, rival, third, cluster, f"g{row % 2}", expected])


def random_finding(dice: Dice, kind: str, design: Json) -> Json:
    conditions, jurors, senses = list(design["conditions"]), list(design["jurors"]), list(design["task"]["senses"])
    finding = {"test": kind, "arm": dice.pick("main", "main", "other", ["main", "other"])}
    finding |= dice.maybe(0.4, missing="exclude") | dice.maybe(0.07, descriptive=True)
    finding |= dice.maybe(0.4, by=dice.some(["genre", "arm", ["juror", "condition"], "cluster"]))
    narrow = dice.pick({"genre": "g0"}, {"juror": dice.some(jurors)}, {"candidate": "text"})
    narrow = dice.pick(narrow, {"order": "text-first"}) if kind in ("drop", "scale") else narrow
    finding |= dice.maybe(0.25, where=narrow)
    if senses and kind != "scale":
        finding |= dice.maybe(1 if kind == "drop" else 0.3, sense=dice.choice(senses))
    if kind not in ("rate", "decided", "drop", "scale"):
        finding |= dice.maybe(0.25, toward=dice.pick("first", "expected"))
        finding |= {} if kind == "count" else {"alpha": dice.pick(0.05, 0.25, 0.45)}
    if kind in ("sign-flip", "sign", "permutation"):
        finding |= {"direction": dice.pick("greater", "less", "either"), "level": dice.pick("unit", "vote")}
        finding |= dice.maybe(0.4, family=dice.pick("one", "two"))
        finding |= dice.maybe(0.3 * (finding["level"] == "vote"), by=["order"])
    if kind in ("sign-flip", "sign"):
        finding |= dice.maybe(0.4, cluster=dice.pick("cell", "item", "juror", "genre"))
    if kind in ("sign-flip", "sign", "permutation", "equivalence", "not-worse") and dice.random() < 0.45:
        contrasts = {"arm": ["main", "other"], "condition": conditions, "juror": jurors}
        contrasts |= {"order": ["text-first", "rival-first"]} if finding.get("level") == "vote" else {}
        names = dice.some([name for name in contrasts if len(contrasts[name]) > 1], 2 if "level" in finding else 1)
        finding |= {"arm": "main", "where": {name: contrasts[name][0] for name in names}}
        finding["minus"] = [{name: contrasts[name][1]} for name in names]
    if kind == "permutation" or (kind == "drop" and dice.random() < 0.3):
        finding |= {"where": finding.get("where", {}) | {"genre": "g0"}, "versus": {"genre": "g1"}}
    elif kind == "drop":
        finding |= dice.maybe(
            0.6,
            **{dice.pick("less_mean_of", "less_largest_of"): dice.some([s for s in senses if s != finding["sense"]])},
        )
    elif kind in ("equivalence", "not-worse"):
        finding["margin"] = dice.pick(0.1, 0.25, 0.5, 0.8)
        if dice.random() < 0.7:
            finding |= {"order": "score"} | dice.maybe(0.6 * ("minus" in finding), splits="half")
            if dice.random() < 0.6:  # At most one observation for each row.
                finding |= {"arm": "main", "where": {"juror": "j0", "condition": "plain"} | finding.get("where", {})}
    elif kind == "count":
        finding |= {"min_for": dice.randint(1, 4)} | dice.maybe(0.4, max_against=dice.randint(0, 3))
        finding |= dice.maybe(0.2, max_for=dice.randint(4, 9)) | dice.maybe(0.3, either=True)
        finding |= dice.maybe(0.3, unanimous_jurors=dice.randint(1, 2)) | dice.maybe(0.5, family="rules")
        finding |= {} if "max_against" in finding else dice.maybe(0.3, min_against=1)
    elif kind == "dose":
        finding["arm"] = dice.sample(["main", "other", "damaged"], 3)
    elif kind == "ranking":
        finding |= {"arm": "ranked", "toward": "text"} | dice.maybe(0.6, winner="each")
    elif kind == "rate":
        finding["of"] = dice.choice(RATES if "repeats" in design else RATES[:-1])
        finding |= dice.maybe(0.5 * (finding["of"] in ("text", "rival", "first")), ties="drop")
        finding |= dice.maybe(0.5 * (finding["of"] in ("text", "rival", "none")), level="unit")
        finding |= dice.maybe(0.6, alpha=dice.pick(0.05, 0.25, 0.45))
    elif kind == "scale":
        finding |= {"min_sd": dice.pick(0.5, 1.2, 2), "min_distinct": dice.randint(2, 7)}
    if kind in ("rate", "decided", "drop"):
        edge = dice.pick(1, 2, 3) if kind == "decided" else dice.pick(0.1, 0.25, 0.5)
        finding |= dice.pick(
            {"min": edge}, {"above": edge}, {"max": edge}, {"below": edge}, {"min": edge, "max": 2 * edge}
        )
    return finding


def random_design(dice: Dice) -> Json:
    jurors = {
        f"j{n}": {"provider": "simulated", "seed": n, "accuracy": dice.pick(0, 0.6, 0.95), "slot": dice.pick(0.5, 0.8)}
        | {
            "failure": dice.pick(0, 0, 0.1, 0.35, 0.5, 0.7),
            "none": dice.pick(0, 0.3),
            "blind_to_order": n > 0 and dice.random() < 0.3,
        }
        for n in range(dice.randint(1, 3))
    }
    table = {"pairs": "pairs.csv", "blank": "loses"}
    senses = dict.fromkeys(SENSES[: dice.pick(0, 2, 3, 3)], "as it says")
    design: Json = {
        "format": 1,
        "title": "Random",
        "seed": dice.randrange(1000),
        "task": {
            "question": "Which?",
            "senses": senses,
            "allow_none": dice.random() < 0.6,
            "scale": dice.pick([1, 7], [0, 4]),
        },
        "conditions": {"plain": {}} | dice.maybe(0.5, told={"preamble": "It is {{ genre }}."}),
        "jurors": jurors,
        "operators": {"damage": {"mechanical": ["number"]}},
        "arms": {
            "main": table,
            "other": table | {"rival": "third"} | dice.maybe(0.3, sample={"size": 3}),
            "damaged": {"pairs": "pairs.csv", "operator": "damage"} | dice.maybe(0.3, jurors=["j0"]),
            "ranked": table | {"candidates": ["text", "rival", "third"], "conditions": ["plain"]},
        },
        "dispatch": {"retries": 0},
    }
    design["arms"]["other"] |= dice.maybe(0.2 * bool(senses), admissible=["accuracy", "preference"])
    design |= dice.maybe(0.5, repeats={"calls": 6})
    design |= dice.maybe(0.5, stages={"one": {"arms": ["main", "damaged"]}, "two": {"arms": ["other", "ranked"]}})
    kinds = [kind for kind in KINDS if senses or kind not in ("drop", "scale")]
    kinds = dice.sample(kinds, 6) + dice.choices(["sign-flip", "rate", "rate", "count", "not-worse"], k=3)
    design["findings"] = {f"f{n}": random_finding(dice, kind, design) for n, kind in enumerate(kinds)}
    return with_conclusions(dice, design, random_finding)


def with_conclusions(dice: Dice, design: Json, new_finding: Callable[[Dice, str, Json], Json]) -> Json:
    findings = design["findings"]
    names = [name for name in findings if "descriptive" not in findings[name]]

    def rule() -> Json:
        return {key: dice.some(names) for key in dice.some(["all", "any", "none"])} | {"text": f"Text {dice.random()}."}

    for table_name in ("claims", "readings", "predictions"):
        design[table_name] = {}
        for n in range(3):
            design[table_name][name := f"{table_name}{n}"] = rule()
            names += [name] if table_name == "claims" else []
    for prediction in design["predictions"].values():
        prediction |= dice.maybe(0.4, given=dice.some(names))
    design["gates"] = {}
    for n in range(dice.randint(0, 3)):
        gate = {"requires": dice.choice(names), "otherwise": dice.pick("stop", "void", *["withhold", "label"] * 2)}
        if gate["otherwise"] in ("withhold", "label"):
            gate["figures"] = dice.some([name for name in names if name != gate["requires"]] + ["arms.other"], 3)
        design["gates"][f"g{n}"] = gate | dice.maybe(0.6, text=f"label {n}") | dice.maybe(0.4, if_undetermined="pass")
    if dice.random() < 0.5:  # A label on a claim that lies two deep.
        design["claims"] |= {"middle": rule() | {"all": ["claims0"]}, "outer": {"any": ["middle"], "text": "Outer."}}
        design["gates"]["nested"] = {"requires": names[0], "otherwise": "label", "figures": ["claims0"]}
    design |= dice.maybe(
        0.5, sensitivity={"less": {"without": dice.pick({"juror": "j0"}, {"genre": "g1", "item": "r0"})}}
    )
    if len(carded := [name for name in names if name in findings and "by" not in findings[name]]) > 1:
        design |= dice.maybe(0.4, card={"wants": carded[::2], "fears": carded[1::2]})
    if "told" in design["conditions"] and dice.random() < 0.4:
        design["addenda"] = {"later": {"arm": "ranked", "conditions": ["told"], "reason": "Curiosity."}}
        findings["added"] = new_finding(dice, "sign-flip", design) | {"addendum": True}
        findings["added"] |= {} if "minus" in findings["added"] else {"arm": "ranked"}
    for finding in findings.values():
        if "descriptive" in finding or "addendum" in finding:
            finding.pop("family", None)
    return design


def rehearse(seed: int, folder: Path) -> None:
    """Rehearse the first design from this seed that the product accepts."""
    dice = Dice(seed)
    for _ in range(50):
        write_table(dice, folder / "pairs.csv")
        (folder / "design.toml").write_text(tomli_w.dumps(random_design(dice)), encoding="utf-8")
        try:
            voirdire.Experiment(folder).rehearse()
        except voirdire.BadInput:
            continue
        except voirdire.Refused as error:  # A void run has results too.
            if error.results is None:
                continue
        return
    pytest.fail("the product accepted none of 50 designs")


@pytest.mark.parametrize("seed", range(int(os.environ.get("VOIRDIRE_SEEDS", "12"))))
def test_a_random_design_verifies(seed: int, tmp_path: Path) -> None:
    rehearse(seed, tmp_path)
    verification = voirdire_verify.verify(tmp_path / "rehearsal")
    assert verification["failures"] == []
    assert verification["checked"] > 100


def test_the_first_designs_reach_the_rare_rules(tmp_path: Path) -> None:
    wanted = {"half void", "nested label"}
    for seed in range(12):
        (folder := tmp_path / str(seed)).mkdir()
        rehearse(seed, folder)
        results = json.loads((folder / "rehearsal" / "results.json").read_text(encoding="utf-8"))
        if any(
            "bounded" in f and f["reason"] == "open" and 2 * f["void"] >= f["votes"] > f["void"]
            for f in results["findings"].values()
        ):
            wanted.discard("half void")
        if "the gate nested failed" in results["claims"].get("outer", {}).get("labels", ()):
            wanted.discard("nested label")
        if not wanted:
            return
    pytest.fail(f"no design has {wanted}")


SMALL = """
format = 1
title = "Small"
task = { question = "Which?" }
jurors = { j = { provider = "simulated" } }
arms = { main = { pairs = "pairs.csv", candidates = ["text", "rival", "third"] } }
[findings.f]
"""


@pytest.mark.parametrize("finding", ['test = "sign"\nby = "candidate"', 'test = "ranking"'])
def test_a_corner_verifies(finding: str, tmp_path: Path) -> None:
    (tmp_path / "pairs.csv").write_text("text,rival,third,expected\na,b,c,text\n", encoding="utf-8")
    (tmp_path / "design.toml").write_text(SMALL + finding, encoding="utf-8")
    voirdire.Experiment(tmp_path).rehearse()
    assert voirdire_verify.verify(tmp_path / "rehearsal")["verified"]
