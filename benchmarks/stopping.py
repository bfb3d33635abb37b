"""What stopping early saves: on SIMULATED votes through the product's own findings, and on LLMBar's recorded judges.

Usage: python benchmarks/stopping.py [FOLDER], where the folder has LLMBar's results for the Natural subset.
"""

import json
import random
import re
import sys
import tempfile
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from voirdire.analysis.ballots import NO_SCORES, Ballots, sign
from voirdire.analysis.findings import Findings
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.plan.expand import build_plan
from voirdire.stats.sequential import SequentialTest, looks_at
from voirdire.stats.signs import sign_flip

ALPHA, DECIDED = Fraction(1, 20), 0.8


def sequentially(totals: list[int]) -> tuple[bool, int]:
    test = SequentialTest(looks_at(len(totals), 10), ALPHA)
    for start, end in pairwise((0, *test.looks)):
        test.look(totals[start:end])
    return bool(test.outcome), len(test.totals)


def one_comparison(runs: int = 4000, rows: int = 200, design_lead: float = 0.161) -> None:
    print(
        f"{rows} rows fixed, or up to {round(1.2 * rows)} in ten looks: lead, holds if fixed, holds with "
        "looks, share of calls"
    )
    luck = random.Random(0)
    for lead in (0, design_lead, 2 * design_lead, 3 * design_lead):
        weights = ((DECIDED + lead) / 2, 1 - DECIDED, (DECIDED - lead) / 2)
        draws = [luck.choices((1, 0, -1), weights, k=round(1.2 * rows)) for _ in range(runs)]
        holds, used = zip(*map(sequentially, draws), strict=True)
        print(
            f"  {lead:.3f} {fmean(sign_flip(each[:rows]) <= ALPHA for each in draws):.3f} {fmean(holds):.3f} "
            f"{fmean(used) / rows:.3f}"
        )


def ranker(names: list[str], rows: int, keys: str) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        lines = [names, *([f"{name} {row}" for name in names] for row in range(rows))]
        Path(folder, "t.csv").write_text("\n".join(map(",".join, lines)), "utf-8")
        design = (
            'format = 1\ntitle = "-"\ntask.question = "-"\njurors.j.provider = "simulated"\narms.a = '
            f'{{ pairs = "t.csv", candidates = {json.dumps(names)} }}\nfindings.best = {{ test = "ranking", {keys} }}\n'
        )
        Path(folder, "design.toml").write_text(design, "utf-8")
        return Findings(build_plan(load_design(files := Files(Path(folder))), files))


def ranked(findings: Findings, score: Callable[[str, tuple[str, str]], int]) -> tuple[bool, int]:
    plan, votes = findings.plan, [0] * len(findings.plan.calls)
    for unit in plan.units:
        votes[unit.calls[0]] = votes[unit.calls[1]] = score(unit.item.row, unit.item.names)
    ballots = Ballots(plan, list(votes), [NO_SCORES] * len(votes))
    return bool(findings.decide(ballots)["best"]), len(votes) - len(ballots.unasked)


def ranking(candidates: int, rows: int, runs: int) -> None:
    """A row gives each candidate a normal quality, and each unit adds noise. The first leads by about 0.2."""
    names, luck = [f"c{number}" for number in range(candidates)], random.Random(candidates)
    designs = (
        ranker(names, rows, 'winner = "holm"'),
        ranker(names, rows, 'winner = "each"'),
        ranker(names, round(1.2 * rows), "looks = 10"),
    )
    results = []
    for _ in range(runs):
        quality = {
            str(row + 1): {name: luck.gauss(0.455 * (name == "c0"), 1) for name in names}
            for row in range(round(1.2 * rows))
        }
        scores = {
            (unit.item.row, unit.item.names): sign(
                round(
                    1e6
                    * (
                        quality[unit.item.row][unit.item.names[0]]
                        - quality[unit.item.row][unit.item.names[1]]
                        + luck.gauss(0, 0.2**0.5)
                    )
                )
            )
            * (luck.random() < DECIDED)
            for unit in designs[-1].plan.units
        }
        results.append([ranked(each, lambda row, pair, scores=scores: scores[row, pair]) for each in designs])
    named = " ".join(f"{fmean(run[at][0] for run in results):.3f}" for at in range(3))
    print(f"  {candidates} {rows} {named} {fmean(run[2][1] / run[0][1] for run in results):.3f}")


def recorded(folder: Path, orders: int = 200) -> None:
    print(
        "LLMBar, 100 pairs in random orders, toward the label: judge, holds if fixed, holds with looks, share of calls"
    )
    for path in sorted(folder.glob("*Vanilla*.json")):
        totals = []
        for record in json.loads(path.read_text("utf-8")):
            rights = []
            for swapped in (False, True):
                said = re.findall(
                    r"(?:^|\n) ?Output \((a|b)\)", record["results"][-1][f"swap = {swapped}"]["completion"][0]
                )
                rights.append(bool(said) and (said[0] == "a") == ((record["label"] == 1) != swapped))
            totals.append(sum(rights) - 1)
        luck = random.Random(0)
        holds, used = zip(*(sequentially(luck.sample(totals, len(totals))) for _ in range(orders)), strict=True)
        print(f"  {path.stem} {sign_flip(totals) <= ALPHA} {fmean(holds):.2f} {fmean(used) / len(totals):.2f}")


if __name__ == "__main__":
    one_comparison()
    if sys.argv[1:]:
        recorded(Path(sys.argv[1]))
    print("Rankings: candidates, rows, a winner is named by Holm, by each, with looks; share of the calls of all pairs")
    ranking(6, 293, 400)
    ranking(12, 365, 150)
