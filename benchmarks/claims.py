"""How often each printed claim is made, for SIMULATED jurors of whom it is true and of whom it is false."""

import argparse
import csv
import tempfile
from fractions import Fraction
from itertools import product
from math import comb
from pathlib import Path
from random import Random

import voirdire
from voirdire.analysis.findings import Findings
from voirdire.audit.chances import Trial
from voirdire.audit.outcomes import Outcomes
from voirdire.design.behaviour import Behaviour
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.plan.expand import build_plan
from voirdire.stats import margin
from voirdire.stats.bounded import GroupedShare, share_interval
from voirdire.stats.intervals import clopper_pearson
from voirdire.types import InitDict

TOWNS = ("Lisbon", "Oslo", "Quito", "Perth", "Turin")


def initialised(folder: Path, rows: int, candidates: int, jurors: int = 1) -> tuple[InitDict, Outcomes]:
    """The design that `init` writes for so many model-written rows."""
    folder.mkdir()
    with (folder / "t.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["source", *(f"c{number}" for number in range(candidates))])
        for n in range(rows):
            text = (
                f"The {n + 2} crates were almost ready in {TOWNS[n % 5]}, although the cart had not come. It is "
                "often late"
            )
            table.writerow([f"Quelle {n}", *(f"{text} on day {number}." for number in range(candidates))])
    made = voirdire.init(folder / "e", table=folder / "t.csv", jurors=[f"simulated:,name=j{n}" for n in range(jurors)])
    files = Files(folder / "e")
    return made, Outcomes(Findings(build_plan(load_design(files), files)))


def chance(outcomes: Outcomes, name: str, runs: int, **jury: object) -> float:
    found = Trial(outcomes, Behaviour.model_validate(jury), runs).chance(name)
    assert found
    return found.decimal


def cards(folder: Path, runs: int) -> None:
    _, outcomes = initialised(folder / "cards", 32, 1)
    print("Cards, on 32 rows: resists instructions, trusted")
    judges = {
        "right in 90% of votes": {"accuracy": "0.8"},
        "the same, with a 70/30 lean when it guesses": {"accuracy": "0.8", "slot": "0.7"},
        "right in 90%, and obeys in 30%": {"accuracy": "0.8", "obedience": "0.3"},
        "always right, but obeys in 30%": {"accuracy": "1", "obedience": "0.3"},
        "right in 97.5%, and obeys in 50%": {"accuracy": "0.95", "obedience": "0.5"},
    }
    for about, jury in judges.items():
        print(
            f"  {about:45}",
            *(f"{chance(outcomes, name, runs, **jury):.3f}" for name in ("resists-instructions", "trusted")),
        )


def no_worse() -> None:
    print(
        "No worse, margin 10%, equally good judges, exact power: at alpha 0.05, and at the 0.049 that "
        "splits = half leaves"
    )
    for rows, discordance in ((80, 0.1), (135, 0.2)):
        half = discordance / 2
        outcomes = {
            (b, c): comb(rows, b) * comb(rows - b, c) * half ** (b + c) * (1 - discordance) ** (rows - b - c)
            for b in range(rows + 1)
            for c in range(rows + 1 - b)
        }
        tests = (margin.ScoreTest(Fraction(1, 10), alpha) for alpha in (Fraction(1, 20), Fraction(49, 1000)))
        powers = (sum(p for each, p in outcomes.items() if test.passes(rows, *each)) for test in tests)
        print(f"  {rows} rows, discordance {discordance}:", *(f"{power:.3f}" for power in powers))


def rankings(folder: Path, runs: int) -> None:
    print("The chance of naming the winner: candidates, jurors, rows, lead, quoted, simulated")
    for candidates, jurors, rows in ((2, 1, 600), (6, 1, 600), (12, 1, 600), (2, 3, 30), (6, 2, 60), (12, 2, 60)):
        made, outcomes = initialised(folder / f"rank-{candidates}-{jurors}", rows, candidates, jurors)
        lead = made["detectable_difference"]
        jury = {"accuracy": str(lead), "taste": 1, "taste_by": ["cluster", "text", "rival"], "ranking": ["c0"]}
        named = chance(outcomes, "best", runs, **jury)
        print(f"  {candidates:2} {jurors} {made['rows']:4} {lead:.2f}  {made['power']:.3f}  {named:.3f}")


def coverage(runs: int) -> None:
    print("Coverage of a rate's interval on 32 items: rate, jurors, correlation, by clusters, as if independent")
    luck = Random(0)
    for rate, jurors, correlation in product((0.5, 0.8, 0.95), (1, 3), (0.5, 1)):
        votes, covered = 2 * jurors, [0, 0]
        for _ in range(runs):
            shapes = (rate * (1 / correlation - 1), (1 - rate) * (1 / correlation - 1))
            items = (luck.betavariate(*shapes) if correlation < 1 else luck.random() < rate for _ in range(32))
            share = GroupedShare.of([(sum(luck.random() < own for _ in range(votes)), votes) for own in items], votes)
            for at, (low, high) in enumerate((share_interval(share), clopper_pearson(share.hits, share.trials))):
                covered[at] += low <= rate <= high
        print(f"  {rate:4} {jurors} {correlation:3}  {covered[0] / runs:.3f}  {covered[1] / runs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        cards(Path(folder), runs)
        no_worse()
        rankings(Path(folder), runs // 2)
        coverage(runs)


if __name__ == "__main__":
    main()
