"""What the product does when its verifier disagrees."""

import json
import sqlite3
from fractions import Fraction

import pytest

import voirdire
from support import BETTER, change, make, simulated
from voirdire.analysis import significance
from voirdire.analysis.analyse import analyse
from voirdire.analysis.verification import Verification
from voirdire.record.events import Failure, Reanalysed, Withdrawn
from voirdire.record.history import History
from voirdire.record.store import Record
from voirdire.record.versions import latest
from voirdire.report.markdown import markdown
from voirdire.report.sections import report_sections
from voirdire.tasks.answer import Answer
from voirdire.tasks.pair import PairTask

CLAIMED = BETTER + '[claims.c]\nall = "better"\n[findings.other]\ntest = "rate"\nof = "void"\nmax = 0\n'


def test_a_number_that_does_not_reproduce_is_withdrawn_and_never_corrected_in_place(cli, run, tmp_path):
    run(make(tmp_path, rest=CLAIMED))
    change(tmp_path / "results.json", '"p": "1/4096"', '"p": "1/9999"')
    assert "findings.better.p" in cli("verify", tmp_path, status=1).err
    assert "1/9999" in (tmp_path / "results.json").read_text()
    assert all("WITHDRAWN" in (tmp_path / name).read_text() for name in ("report.md", "report.html"))
    results = cli("report", tmp_path, "--json", status=1).json
    assert (results["findings"]["better"]["p"], results["claims"]["c"]["outcome"]) == (None, "undetermined")
    assert results["findings"]["other"]["outcome"] == "holds"
    assert (
        cli("report", tmp_path, "--reanalyse", "The file was edited.", "--json").json["claims"]["c"]["outcome"]
        == "holds"
    )
    assert "REANALYSED after a withdrawal: The file was edited." in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        'UPDATE events SET body = replace(body, \'"usd":"0.0000"\', \'"usd":"9.0000"\')',
        "DELETE FROM events WHERE seq = 5",
        "DELETE FROM blobs",
    ],
)
def test_a_damaged_record_withdraws_everything(cli, run, tmp_path, damage):
    run(make(tmp_path, rest=CLAIMED))
    with sqlite3.connect(tmp_path / "record.sqlite") as db:
        db.execute(damage)
    db.close()
    cli("verify", tmp_path, status=1)
    report = (tmp_path / "report.md").read_text()
    assert ("WITHDRAWN" in report, "1/4096" in report) == (True, False)


def misread(task, text, juror, order):
    return Answer(-1 if json.loads(text)["preference"] == task.choice(1, order) else 1, {})


@pytest.mark.parametrize(
    ("module", "name", "fault"),
    [
        (PairTask, "read", misread),
        (PairTask, "unit_score", staticmethod(lambda first, second: first if first == second else 1)),
        (significance, "sign_flip", lambda totals: Fraction(1, 2 ** sum(total > 0 for total in totals))),
    ],
)
def test_a_fault_planted_in_the_main_package_is_caught(run, tmp_path, monkeypatch, module, name, fault):
    assert run(make(tmp_path / "sound", simulated(accuracy=0.3), rows=30))["withdrawn"] == []
    monkeypatch.setattr(module, name, fault)
    results = run(make(tmp_path / "faulty", simulated(accuracy=0.3), rows=30), status=1)
    assert results["findings"]["better"]["reason"] == "withdrawn"


def test_the_mutations_are_all_caught(cli, service, run, tmp_path):
    run(make(tmp_path, service.juror(), '[operators.o]\nmechanical = ["number"]\n' + BETTER, arm='operator = "o"'))
    assert [each["caught"] for each in cli("verify", tmp_path, "--mutations", "--json").json["mutations"]][:6] == [
        True
    ] * 6


def test_the_report_survives_the_withdrawal_of_anything(tmp_path):
    voirdire.init(tmp_path, example="disclosure")
    results = voirdire.Experiment(tmp_path).rehearse()
    paths = [
        [table, *list(entries)[:1]] if isinstance(entries, dict) else [table] for table, entries in results.items()
    ]
    with Record(tmp_path / "rehearsal") as record:
        history = History(record)
        for path in ([], ["unknown", 1], ["findings"], *paths):
            history.add(Reanalysed(reason="next"), Withdrawn(values=[Failure(path, "m")]))
            sections = report_sections(analyse(history, latest(history)), Verification(False, 0, [], [], []))
            assert "WITHDRAWN" in markdown("t", sections)


def test_results_that_are_cut_off_withdraw_nothing(cli, run, tmp_path):
    results = run(make(tmp_path))
    (tmp_path / "results.json").write_text("{")
    assert "`voirdire report` writes it again" in cli("verify", tmp_path, status=1).err
    assert cli("report", tmp_path, "--json").json == results
