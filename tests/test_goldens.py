"""A stored experiment exports the rows, and reports the figures, that its release gave."""

import csv
import json
import re
import shutil

import pytest

from support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
TABLES = ("items", "votes", "scores", "units", "attempts")
# The digits in a name, such as made-up-1 or r0, are no figure.
OLD_AGREEMENT = ("0.08 6 9 67", "1 1 100", "-0.67 2 10 20")
NUMBER = re.compile(r"(?<![\w.+-])[+-]?\d+(?:\.\d+)?(?:e[+-]?\d+)?")


@pytest.fixture(params=sorted(path.name for path in (FIXTURES / "format-1").iterdir() if path.is_dir()))
def folder(request, tmp_path):
    return shutil.copytree(FIXTURES / "format-1" / request.param, tmp_path / request.param)


def json_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def as_cell(value):
    """Null is empty, and text that a spreadsheet would take for a formula has an apostrophe in front."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if value is None else str(value)


def narrowed(rows, golden):
    """Later exports may have more columns, and never other rows."""
    assert len(rows) == len(golden)
    return [{column: row[column] for column in old} for row, old in zip(rows, golden, strict=True)]


def figures(report, name):
    """The numbers on each table row that starts with a name. Rows of money are a stage's, which may share the name."""
    rows = re.findall(rf"(?m)^\| *{re.escape(name)}(?: *\||: )(.*)$", report.replace("\\", "").replace("−", "-"))
    return [" ".join(numbers) for row in rows if "$" not in row and (numbers := NUMBER.findall(row))]


def test_the_export_has_the_released_rows_in_both_formats(cli, folder):
    cli("export", folder)
    for table in TABLES:
        golden = json_lines(FIXTURES / "golden" / folder.name / f"{table}.jsonl")
        assert narrowed(json_lines(folder / "export" / f"{table}.jsonl"), golden) == golden, table
        with (folder / "export" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
            cells = narrowed(list(csv.DictReader(file)), golden)
        assert cells == [{column: as_cell(value) for column, value in row.items()} for row in golden], table


def test_the_report_has_the_released_figures(cli, folder):
    results = cli("report", folder, "--json").json
    report = (folder / "report.md").read_text("utf-8")
    golden = json.loads((FIXTURES / "golden" / folder.name / "figures.json").read_text("utf-8"))
    # That release printed two splits as agreement. Tests of their own cover those rows now.
    report = re.sub(r"(?s)## Robustness.*?(?=\n## )", "", report)
    golden["arms"] = {name: [row for row in rows if row not in OLD_AGREEMENT] for name, rows in golden["arms"].items()}
    for kind in ("findings", "arms"):
        # Where one row ends and the next starts is layout.
        printed = {name: " ".join(figures(report, name)) for name in results[kind]}
        assert printed == {name: " ".join(rows) for name, rows in golden[kind].items()}
