import csv
import json

import pandas as pd
import pytest

import voirdire
from support import BETTER, completion, make, pairs, right_choice
from voirdire.report import browsable

HOSTILE = (
    '</script><img src=x onerror="document.title=1"><b>bold</b> {{ 7*7 }} {{ b }} '
    "[link](https://x.example) \x1b[31m [red]"
)


@pytest.fixture
def hostile(cli, service, tmp_path):
    service.reply = lambda body: (
        completion(json.dumps({"preference": right_choice(body), "reason": "=1+1 " + HOSTILE})) | {"model": HOSTILE}
    )
    rows = pairs(6)
    rows[0] |= {"id": "@SUM(1)<i>", "text": f"GOOD {HOSTILE}", "source": "-2+3"}
    cli(
        "freeze",
        make(
            tmp_path,
            service.juror(),
            BETTER + f"about = {json.dumps(HOSTILE)}",
            rows=rows,
            top=f"limitations = {json.dumps(HOSTILE)}",
        ),
    )
    cli("run", tmp_path)
    return cli("report", tmp_path)


def test_markup_in_texts_and_replies_does_nothing_in_the_page(new_tab, hostile, tmp_path):
    tab = new_tab().open((tmp_path / "report.html").as_uri() + "#votes?")
    tab.click("dialog tbody a")
    tab.one(".pair")
    assert tab.texts(".pair .passage")[0] == f"GOOD {HOSTILE}"
    assert f"GOOD {HOSTILE}" in tab.texts("dialog pre")[-1]
    assert (tab.driver.title, tab.all("img, b, i")) == ("A test", [])


def test_nor_in_the_terminal_or_in_markdown(hostile, tmp_path):
    assert ("\x1b" in hostile.out, "[red]" in hostile.out) == (False, True)
    markdown = (tmp_path / "report.md").read_text()
    assert not [markup for markup in ("<img", "<b>", "[link](", "https://", "\x1b") if markup in markdown]


def test_the_export_is_tidy_and_holds_no_formula(cli, hostile, tmp_path):
    rows = cli("export", tmp_path, "--json").json["rows"]
    assert rows == {"items": 6, "votes": 12, "scores": 0, "units": 6, "attempts": 12}
    for name in rows:
        with (tmp_path / "export" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "-", "@"))]
        assert len(pd.read_csv(tmp_path / "export" / f"{name}.csv")) == rows[name]
    votes = pd.read_json(tmp_path / "export" / "votes.jsonl", lines=True)
    assert (votes["item"][0], votes["reason"][0], list(votes["preference"][:2])) == (
        "@SUM(1)<i>",
        "=1+1 " + HOSTILE,
        ["A", "B"],
    )
    assert pd.read_csv(tmp_path / "export" / "units.csv")["score"].sum() == 6


def test_exported_votes_can_be_imported_again(cli, tmp_path):
    voirdire.init(tmp_path, example="tier-d")
    results = voirdire.Experiment(tmp_path).rehearse()
    assert cli("export", tmp_path / "rehearsal", "--json").json["rows"]["scores"] == 60 * 6
    again = cli("import", tmp_path / "rehearsal" / "export" / "votes.csv", tmp_path / "again", "--json").json
    assert {name: arm["units"] for name, arm in again["arms"].items()} == {
        name: arm["units"] for name, arm in results["arms"].items()
    }


def test_a_large_report_says_what_it_left_to_the_export(run, tmp_path, monkeypatch):
    monkeypatch.setattr(browsable, "MAX_VOTE_BYTES", 3000)
    run(make(tmp_path, rows=50))
    assert "of the 100 calls. The figures rest on all of them" in (tmp_path / "report.html").read_text()
