"""A whole `voirdire run` beside a bare durable HTTP client and Inspect AI, on one loopback mock."""

import argparse
import compileall
import csv
import random
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from measure import measure, voirdire
from rivals import IN_FLIGHT

RIVALS = Path(__file__).with_name("rivals.py")
DESIGN = f"""format = 1
title = "A benchmark"
task.question = "Which is more accurate?"
arms.main.pairs = "pairs.csv"
findings.better = {{ test = "sign-flip", arm = "main" }}
budget.ceiling = 100000
dispatch.concurrency = {IN_FLIGHT}
"""
JUROR = """[jurors.j{number}]
provider = "openai-compatible"
base_url = "{url}"
model = "mock"
max_tokens = 200
price = {{ input = 2.5, output = 10 }}
"""


def write_table(path: Path, rows: int, size: int) -> None:
    luck = random.Random(0)
    words = ["".join(luck.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(5000)]
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "source", "text", "rival"])
        for row in range(rows):
            table.writerow(
                [row, *(" ".join([mark, *luck.choices(words, k=size // 18)]) for mark in ("S", "GOOD", "POOR"))]
            )


def compare(options: argparse.Namespace, url: str, folder: Path) -> None:
    write_table(folder / "pairs.csv", options.calls // 2 // options.jurors, options.bytes)
    (folder / "design.toml").write_text(
        DESIGN + "".join(JUROR.format(number=n, url=url) for n in range(options.jurors))
    )
    # As an installed package has it.
    for package in ("voirdire", "voirdire_verify"):
        compileall.compile_dir(Path(str(files(package))), quiet=1)
    work = (url, folder / "pairs.csv", options.jurors)
    print(f"voirdire --help  {voirdire('--help')}")
    print(f"voirdire freeze  {voirdire('freeze', folder)}")
    print(f"bare client      {(bare := measure(sys.executable, RIVALS, 'bare', *work, folder / 'bare.sqlite'))}")
    print(
        f"voirdire run     {(ours := voirdire('run', folder))}   {ours.wall / bare.wall:.2f} x the "
        "bare client's wall time"
    )
    print(
        f"voirdire report  {voirdire('report', folder)}   "
        f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB of HTML"
    )
    print(f"voirdire verify  {voirdire('verify', folder)}")
    if options.inspect:
        theirs = measure(options.inspect, RIVALS, "inspect", *work, folder / "logs", MOCK_API_KEY="none")
        print(f"Inspect AI       {theirs}   voirdire takes {ours.cpu / theirs.cpu:.3f} x its CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--jurors", type=int, default=1)
    parser.add_argument("--bytes", type=int, default=6000, help="the size of a source and its two passages")
    parser.add_argument("--latency", type=float, default=0.2, help="in seconds")
    parser.add_argument("--inspect", metavar="PYTHON", help="a Python that has inspect-ai and openai installed")
    options = parser.parse_args()
    command = [sys.executable, str(RIVALS), "mock", str(options.latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as mock, tempfile.TemporaryDirectory() as folder:
        assert mock.stdout
        try:
            compare(options, f"http://127.0.0.1:{int(mock.stdout.readline())}/v1", Path(folder))
        finally:
            mock.terminate()


if __name__ == "__main__":
    main()
