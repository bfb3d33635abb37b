"""What a rerun buys when a tenth of its rows have changed, against a loopback mock."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from dispatch import DESIGN, JUROR, RIVALS, write_table

import voirdire


def attempts(folder: Path) -> int:
    experiment = voirdire.Experiment(folder)
    experiment.freeze()
    return int(experiment.run()["spend"]["attempts"])


def rerun(folder: Path, url: str, rows: int) -> None:
    (old := folder / "old").mkdir()
    write_table(old / "pairs.csv", rows, 300)
    (old / "design.toml").write_text(DESIGN + JUROR.format(number=0, url=url))
    first = attempts(old)
    with (old / "pairs.csv").open(newline="") as before, (folder / "new.csv").open("w", newline="") as after:
        for number, (name, source, text, rival) in enumerate(csv.reader(before)):
            csv.writer(after).writerow([name, source, text + " anew" * (number % 10 == 1), rival])
    voirdire.init(folder / "new", like=old, table=folder / "new.csv")
    again = attempts(folder / "new")
    print(f"{rows:5} rows: {again} calls of {first}, a share of {again / first:.2f}")


def main() -> None:
    with subprocess.Popen([sys.executable, str(RIVALS), "mock", "0"], stdout=subprocess.PIPE) as mock:
        assert mock.stdout
        try:
            url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
            for rows in (30, 100, 1000):
                with tempfile.TemporaryDirectory() as folder:
                    rerun(Path(folder), url, rows)
        finally:
            mock.terminate()


if __name__ == "__main__":
    main()
