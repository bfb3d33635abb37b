"""What `init` takes a table to mean, and what it says of that."""

import pytest

from support import change, make, write_table
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.materials import mechanical

SIMULATED = ("--juror", "simulated:,accuracy=0.9")


def sentence(n, end="and the river was very high"):
    return f"The ferry {n} did not reach the town on day {n + 2}, {end}."


@pytest.fixture
def init(cli, tmp_path):
    def started(columns, *options, rows=30, status=0):
        write_table(tmp_path / "t.csv", [{name: cell(n) for name, cell in columns.items()} for n in range(rows)])
        return cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *SIMULATED, *options, status=status).said

    return started


ASKED = {"Question": lambda n: f"When did ferry {n} reach the town?"}
TWO = {"output_1": sentence, "output_2": lambda n: sentence(n, "or so they say")}


def test_a_question_is_the_source_and_all_that_is_left_out_is_named(init):
    more = {"notes": sentence, "latency": str, "human": lambda n: ["pass", "fail"][n % 2]}
    said = init(ASKED | {"GPT New": sentence, "GPT Old": TWO["output_2"]} | more)
    assert "Source, which jurors see: Question" in said and "Texts to judge: GPT New, GPT Old" in said
    assert "better response" in said and "translation" not in said
    assert "a remark (to judge one, give --candidate): notes" in said and ": latency" in said
    assert "give --column expected=NAME: human" in said


def test_a_source_in_another_language_is_translated(init):
    german = {"source": lambda n: f"Die Fähre {n} hat die Stadt nicht erreicht, und der Fluss war sehr hoch."}
    assert "Which translation is more accurate?" in init(german | TWO)


@pytest.mark.parametrize("labels", [("1", "2"), ("A", "b"), ("model_a", "model_b")])
@pytest.mark.parametrize("order", [(), ("--candidate", "output_2", "--candidate", "output_1")])
def test_two_slots_with_labels_measure_the_judge(init, run, tmp_path, labels, order):
    said = init(ASKED | TWO | {"label": lambda n: labels[n % 3 == 0]}, *order)
    assert "That is --ask agree" in said and "People's labels: label" in said
    votes = run(tmp_path / "e")["arms"]["main"]["votes"]
    assert (votes["text"] > votes["rival"]) == (not order)


def test_slots_that_change_hands_are_not_ranked_unasked(init):
    columns = ASKED | TWO | {"model_1": lambda n: "xy"[n % 2], "model_2": lambda n: "yx"[n % 2]}
    said = init(columns, status=2)
    assert "--ask trust --candidate output_1" in said and "--ask best" in said
    init(columns, "--ask", "best")


def test_two_plausible_sources_are_refused_with_the_option_for_each(init):
    columns = {"instruction": ASKED["Question"], "input": lambda n: sentence(n + 50)} | TWO
    said = init(columns, status=2)
    assert "--column source=instruction" in said and "--column source=input" in said
    assert "Texts to judge: output_1, output_2" in init(columns, "--column", "source=input")


def test_an_expected_answer_is_no_label(init, run, tmp_path):
    assert ": expected" in init(ASKED | TWO | {"expected": lambda n: f"It came on day {n + 3}."})
    assert run(tmp_path / "e")["status"] == "complete"


def test_a_free_jury_reads_every_row(init):
    assert "on 600 of 600 rows" in init(ASKED | TWO, rows=600)


@pytest.mark.parametrize(
    ("text", "column", "code"),
    [
        ("El tren {} de la noche sale de la estación del norte en tres minutos.", None, "es"),
        ("Влакът {} не тръгва от северната гара, защото времето е много лошо тази вечер.", None, "bg"),
        ("Поезд {} не отправляется с северного вокзала, потому что погода очень плохая.", None, "ru"),
        ("Le train {} de la nuit part de la gare du nord dans trois minutes.", "es-MX", "es"),
    ],
)
def test_the_language_is_the_columns_or_else_detected(init, tmp_path, text, column, code):
    said = init({"source": sentence, "text": text.format} | ({"language": lambda n: column} if column else {}))
    assert load_design(Files(tmp_path / "e")).arms["light"].language == code
    assert ("no harmless edit (sham)" in said) == (code == "bg")


def test_a_group_may_be_named_like_a_factor(init, run, tmp_path):
    init(ASKED | TWO | {"condition": lambda n: "xy"[n % 2]}, "--group", "condition")
    assert {"best-x", "best-y"} <= run(tmp_path / "e")["findings"].keys()


def test_an_import_gives_no_item_a_cluster_of_its_own(cli, tmp_path):
    rows = [{"item": n, "juror": "j", "first": "text", "preference": "A", "cluster": "d" * n} for n in (1, 0)]
    write_table(tmp_path / "t.csv", rows)
    assert "line 3: the cluster is blank" in cli("import", tmp_path / "t.csv", tmp_path / "e", status=2).err


def test_an_amendment_keeps_the_items_that_another_release_made(cli, tmp_path, monkeypatch):
    rows, rest = [{"text": sentence(n)} for n in range(12)], '[operators.o]\nmechanical = "number"\n'
    cli("freeze", make(tmp_path, rest=rest, rows=rows, arm='operator = "o"'))
    monkeypatch.setitem(mechanical.MECHANISMS, "number", mechanical.MECHANISMS["negation"])
    change(tmp_path / "design.toml", "2.00", "3.00")
    assert cli("amend", tmp_path, "--reason", "money", "--json").json["changed"] == ["operations"]
    change(tmp_path / "design.toml", '"number"', '["number", "omission"]')
    assert "materials" in cli("amend", tmp_path, "--reason", "edits", "--json").json["changed"]
