"""Each figure is reported for the side that earned it."""

import json
import re

import pytest

import voirdire
from support import BETTER, make

FUNCTION = '[jurors.mine]\nprovider = "function"\n'
COUNT = '[findings.many]\ntest = "count"\nmin_for = 5\n'


def judged(folder, juror, **parts):
    experiment = voirdire.Experiment(make(folder, FUNCTION, **parts))
    experiment.freeze()
    experiment.run(jurors={"mine": juror})
    return experiment


def rows_about(name, folder, text, rival):
    """The report's lines on a finding, when so many items go to the text and to the rival, and one is split."""

    def juror(question):
        row = int(re.search(r"<(\d+)>", question.a)[1])
        wanted = "GOOD" if row < text else "POOR"
        return {"preference": "A" if row == text + rival or wanted in question.a else "B"}

    judged(folder, juror, rest=BETTER + COUNT, rows=text + rival + 1)
    return "\n".join(line for line in (folder / "report.md").read_text("utf-8").splitlines() if name in line)


SEVEN_TWO_ONE = {("7", 'for the column "text"'), ("2", 'for the column "rival"'), ("1", "undecided")}


def sides_in(rows):
    return set(re.findall(r'(\d+) (for the column "\w+"|undecided)', rows))


def test_a_count_tells_for_from_against(tmp_path):
    rows = rows_about("many", tmp_path, text=7, rival=2)
    assert sides_in(rows) == SEVEN_TWO_ONE


def test_a_sign_flip_tells_up_from_down(tmp_path):
    rows = rows_about("better", tmp_path, text=7, rival=2)
    assert sides_in(rows) == SEVEN_TWO_ONE


@pytest.mark.parametrize(("text", "rival", "effect"), [(7, 2, "+0.50"), (2, 7, "-0.50")])
def test_the_effect_is_positive_for_the_text_and_negative_for_the_rival(tmp_path, text, rival, effect):
    assert set(re.findall(r"[+-]0\.50\b", rows_about("better", tmp_path, text, rival))) == {effect}
    row = next(row for row in (tmp_path / "report.html").read_text("utf-8").split("<tr>") if f">{effect} " in row)
    assert float(re.search(r'<circle cx="([\d.]+)%"', row)[1]) == 50 + 50 * float(effect)


def test_exported_scores_follow_the_passage_in_both_orders(tmp_path):
    def juror(question):
        a, b = (7, 2) if "GOOD" in question.a else (3, 6)
        return {"A": {"accuracy": a}, "B": {"accuracy": b}, "preference": "A" if a > b else "B"}

    judged(tmp_path, juror, rows=6, task='senses = { accuracy = "It is right." }').export()
    scores = map(json.loads, (tmp_path / "export" / "scores.jsonl").read_text("utf-8").splitlines())
    assert [(row["first"], row["text"], row["rival"]) for row in scores] == [("text", 7, 2), ("rival", 6, 3)] * 6
