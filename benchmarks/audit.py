"""How long `check` takes, and whether whole rehearsals come out at the rates that it reckons.

A rehearsal goes through prompts, replies, the record, the analysis and the verifier. The audit draws bare votes.
"""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from math import sqrt
from pathlib import Path

from measure import voirdire as timed

import voirdire


def rehearse(example: str, jury: str, seeds: range) -> Counter[str]:
    held: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        voirdire.init(folder, example=example)
        for seed in seeds:
            results = voirdire.Experiment(folder).rehearse(jury, seed)
            held.update(
                name for name, each in (results["findings"] | results["claims"]).items() if each["outcome"] == "holds"
            )
    return held


def compare(example: str, jury: str, runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        voirdire.init(folder, example=example)
        print(f"check {example:12}{timed('check', Path(folder))}")
        chances = voirdire.Experiment(folder).check(runs=4000)["chances"]
    with ProcessPoolExecutor(2) as pool:
        held = sum(
            pool.map(rehearse, [example] * 2, [jury] * 2, [range(0, runs, 2), range(1, runs, 2)]), Counter[str]()
        )
    gaps = []
    for name, by_jury in (chances["findings"] | chances["claims"]).items():
        chance, rate = by_jury[jury]["decimal"], held[name] / runs
        error = sqrt(max(chance * (1 - chance), 1 / runs) / runs + by_jury[jury].get("error", 0) ** 2)
        gaps.append((abs(rate - chance) / error, name, chance, rate))
    print(f"  {runs} rehearsals with the jury {jury}, on {len(gaps)} findings and claims. The largest gaps:")
    for gap, name, chance, rate in sorted(gaps, reverse=True)[:3]:
        print(f"  {name:20} audit {chance:.4f}, rehearsed {rate:.4f}: {gap:.1f} standard errors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    compare("tier-d", "fallible", runs)
    compare("disclosure", "moves-when-shown", runs // 4)
