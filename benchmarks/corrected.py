"""The corrected rate on real judges: coverage, width, and the raw rate's error. Then the time of one interval.

Usage: python benchmarks/corrected.py FOLDER, which has the LLMJudge challenge's people.txt and judges' files.
"""

import random
import sys
from pathlib import Path
from statistics import fmean
from time import perf_counter

from voirdire.stats.stratified import Stratum, least_marked, step_for

DRAWS, LABELS, PASS_AT = 200, 100, 2


def passes(path: Path) -> dict[tuple[str, str], bool]:
    """A grade off the scale is void, and so does not pass."""
    lines = map(str.split, path.read_text("utf-8").splitlines())
    return {(query, passage): PASS_AT <= int(grade) <= 3 for query, _, passage, grade in lines}


def interval(one: Stratum, other: Stratum) -> tuple[float, float]:
    rows = one.size + other.size
    return least_marked(one, other) / rows, 1 - least_marked(one.flipped(), other.flipped()) / rows


def main(folder: Path) -> None:
    people = passes(folder / "people.txt")
    truth, rows = fmean(people.values()), sorted(people)
    print(
        f"People pass {truth:.3f}.\njudge, raw error, mean error once corrected, coverage, width, width of labels alone"
    )
    for path in sorted(set(folder.glob("*.txt")) - {folder / "people.txt"}):
        judge, luck, runs = passes(path), random.Random(path.stem), []
        sizes = {True: sum(judge.values()), False: len(rows) - sum(judge.values())}
        for _ in range(DRAWS):
            drawn = luck.sample(rows, LABELS)
            labels = {side: [people[row] for row in drawn if judge[row] == side] for side in sizes}
            low, high = interval(*(Stratum(sizes[side], len(each), sum(each)) for side, each in labels.items()))
            alone = interval(Stratum(len(rows), LABELS, sum(people[row] for row in drawn)), Stratum(0, 0, 0))
            estimate = sum(sizes[side] * fmean(each) for side, each in labels.items()) / len(rows)
            runs.append((abs(estimate - truth), low <= truth <= high, high - low, alone[1] - alone[0]))
        means = ", ".join(f"{fmean(column):.3f}" for column in zip(*runs, strict=True))
        print(f"{path.stem}, {fmean(judge.values()) - truth:+.3f}, {means}")
    for size in (5_000, 100_000):
        started = perf_counter()
        low, high = interval(Stratum(size * 3 // 5, 180, 140), Stratum(size * 2 // 5, 120, 25))
        print(
            f"{size:,} rows, 300 labels, steps of {step_for(size)}: {low:.4f} to {high:.4f} in "
            f"{perf_counter() - started:.2f} s"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
