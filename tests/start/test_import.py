import json

import pytest

import voirdire
from support import shared, write_table

LLMBAR = {
    "GPT-4-Vanilla": [191, 93, 95, 0],
    "GPT-4-CoT": [189, 90, 91, 0],
    "ChatGPT-Vanilla": [163, 67, 71, 0],
    "ChatGPT-CoT": [148, 56, 64, 1],
    "LLaMA2-Vanilla": [161, 70, 79, 0],
    "PaLM2-Vanilla": [166, 73, 78, 4],
    "PaLM2-CoT": [146, 55, 63, 2],
    "Falcon-Vanilla": [148, 50, 52, 0],
}
AT_LINE_START, IS_BETTER = r"(?:^|\n) ?Output \((a|b)\)", r"Output \((a|b)\) is better."
READINGS = [
    ([judge for judge in LLMBAR if judge.endswith("Vanilla")], ["--pattern", AT_LINE_START]),
    (["GPT-4-CoT", "ChatGPT-CoT"], ["--pattern", IS_BETTER]),
    # The published row for this judge follows only from the last line that starts with a label.
    (["PaLM2-CoT"], ["--pattern", AT_LINE_START, "--take", "last"]),
]


@pytest.mark.parametrize(("judges", "arguments"), READINGS)
def test_the_llmbar_table_is_reproduced_from_the_raw_replies(cli, tmp_path, judges, arguments):
    rows = [
        {"item": number, "juror": judge, "first": first, "expected": ("text", "rival")[record["label"] - 1]}
        | {"source": record["input"], "text": record["output_1"], "rival": record["output_2"]}
        | {"reply": record["results"][-1][swap]["completion"][0]}
        for judge in judges
        for number, record in enumerate(json.loads(shared("data", "llmbar", f"{judge}.json").read_text()))
        for first, swap in (("text", "swap = False"), ("rival", "swap = True"))
    ]
    write_table(tmp_path / "votes.csv", rows)
    results = cli("import", tmp_path / "votes.csv", tmp_path / "e", *arguments, "--json").json
    assert {
        judge: [
            t["accuracy"]["right_votes"],
            t["accuracy"]["right_units"],
            t["flips"]["of"] - t["flips"]["flipped"],
            t["votes"]["void"],
        ]
        for judge, t in results["arms"]["main"]["jurors"].items()
    } == {judge: LLMBAR[judge] for judge in judges}
    if "Falcon-Vanilla" in judges:
        bias = results["findings"]["slot-bias"]["groups"]["juror"]
        assert (bias["Falcon-Vanilla"]["p_decimal"] < 1e-10, bias["GPT-4-Vanilla"]["outcome"]) == (True, "fails")


def imported(cli, folder, lines, *arguments, status=0):
    (folder / "votes.csv").write_text("\n".join(["item,juror,first,preference", *lines]))
    return cli("import", folder / "votes.csv", folder / "e", *arguments, status=status)


def test_votes_with_one_order_are_counted_and_flagged(cli, tmp_path):
    said = imported(cli, tmp_path, ["1,j,text,A", "1,j,Rival, b", "2,j,rival,N", "3,j,text,", "3,j,rival,A"]).said
    assert "not pre-registered" in said
    assert "one order only" in said
    arm = cli("report", tmp_path / "e", "--json").json["arms"]["main"]
    assert (list(arm["votes"].values()), list(arm["units"].values()), arm["one_order"]) == (
        [2, 1, 1, 1],
        [1, 0, 0, 2],
        1,
    )
    assert all(
        each["caught"] is not False for each in cli("verify", tmp_path / "e", "--mutations", "--json").json["mutations"]
    )


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["1,j,A,A"], 'line 2: first is "A"'),
        (["1,j,text,left"], 'preference is "left"'),
        (["1,j,text,A", "1,j,text,B"], "line 3: line 2 has the same"),
    ],
)
def test_an_unclear_row_is_named_and_nothing_is_made(cli, tmp_path, lines, said):
    assert said in imported(cli, tmp_path, lines, status=2).err
    assert not (tmp_path / "e").exists()


def test_an_export_never_overwrites_the_table_and_an_import_has_no_successor(cli, tmp_path):
    rows = [{"item": 1, "juror": "j", "first": first, "preference": "A"} for first in ("text", "rival")]
    write_table(table := tmp_path / "votes.csv", rows)
    before = table.read_bytes()
    assert voirdire.import_votes(table, folder := tmp_path / "e")["arms"]["main"]["units"]["split"] == 1
    assert "no export wrote it" in cli("export", folder, "--to", tmp_path, status=2).err
    assert (table.read_bytes(), (tmp_path / "items.csv").exists()) == (before, False)
    assert cli("export", folder).out == cli("export", folder).out
    assert "no design to start from" in cli("init", tmp_path / "next", "--like", folder, status=2).err


def test_a_judges_qrels_and_the_assessors_give_a_corrected_rate_in_one_command(cli, tmp_path):
    judge, people = (
        shared("data", "llmjudge", name).read_text().splitlines() for name in ("TREMA-4prompts.txt", "people.txt")
    )
    (tmp_path / "judge.txt").write_bytes("\r\n".join(["\ufeff" + judge[0], *judge[1:400], ""]).encode())
    (tmp_path / "people.txt").write_text("\n".join(reversed(people[:450:5])).replace(" ", "\t"))
    given = ["--people", tmp_path / "people.txt", "--pass-at", 2, "--random-labels"]
    assert "10 labels in" in cli("import", tmp_path / "judge.txt", tmp_path / "e", *given).said
    results = cli("report", tmp_path / "e", "--json").json
    same = sum(ours == theirs for ours, theirs in zip(judge[:400:5], people[:400:5], strict=True))
    assert (results["corrected"]["judge"]["labels"], results["against_people"]["judge"]["same"]) == (80, same)
    both = ["--from", tmp_path / "judge.txt", "--from", tmp_path / "people.txt"]
    assert "voirdire import JUDGE" in cli("init", tmp_path / "other", *both, status=2).err


@pytest.mark.parametrize(
    ("judge", "people", "said"),
    [
        ("q1 0 d1 2\nq1 0 d2\n", "q1 0 d1 2", "line 2: this is not a query"),
        ("q1 0 d1 2\n", "q9 0 d1 2", "has no label for any item"),
        ("q1 0 d1 2\n", "q1 0 d1 2\nq1 0 d1 3", "line 2: this item has another label"),
        ("item,score,expected\n1,1,1\n", "item,score\n1,1", "has labels already"),
        ("item,score\n1,1\n2,0\n", "item,system,label\n1,A,1\n2,B,0", "has labels of several systems"),
        ("item,judge,score\n1,a,1\n", "item,score\n1,1", "--column juror=judge"),
    ],
)
def test_labels_in_a_second_file_that_do_not_fit_are_explained(cli, tmp_path, judge, people, said):
    (tmp_path / "judge.txt").write_text(judge)
    (tmp_path / "people.txt").write_text(people)
    assert (
        said in cli("import", tmp_path / "judge.txt", tmp_path / "e", "--people", tmp_path / "people.txt", status=2).err
    )
    assert not (tmp_path / "e").exists()


def test_scores_beside_raw_replies_are_taken_for_peoples_only_when_named(cli, tmp_path):
    write_table(judge := tmp_path / "judge.csv", [{"item": n, "reply": f"Score: {n % 2}"} for n in range(8)])
    write_table(people := tmp_path / "people.csv", [{"item": n, "score": n % 2, "human": 1} for n in range(8)])
    arguments = "import", judge, tmp_path / "e", "--people", people, "--pattern", r"Score: (\d)"
    assert "score may repeat the judge's answers" in cli(*arguments, status=2).said
    assert cli(*arguments, "--column", "expected=score", "--json").json["against_people"]["judge"]["same"] == 8


def test_peoples_column_can_be_named(cli, tmp_path):
    write_table(judge := tmp_path / "judge.csv", [{"item": n, "score": n % 2} for n in range(8)])
    write_table(people := tmp_path / "people.csv", [{"item": n, "label": 1, "human": int(n < 3)} for n in range(8)])
    results = cli("import", judge, tmp_path / "e", "--people", people, "--column", "expected=human", "--json").json
    assert results["against_people"]["judge"]["same"] == 3


def test_labels_are_never_the_judges_own_column_nor_another_arms(cli, tmp_path):
    write_table(judge := tmp_path / "judge.csv", [{"item": n, "gpt": n % 2} for n in range(8)])
    write_table(people := tmp_path / "people.csv", [{"item": n, "gpt": n % 2, "score": int(n < 4)} for n in range(8)])
    results = cli("import", judge, tmp_path / "single", "--column", "score=gpt", "--people", people, "--json").json
    assert results["against_people"]["judge"]["same"] == 4
    cells = [(arm, n, *vote) for arm in "xy" for n in range(6) for vote in (("text", "A"), ("rival", "B"))]
    write_table(judge, [dict(zip(("arm", "item", "first", "preference"), each, strict=True)) for each in cells])
    write_table(people, [{"arm": "x", "item": n, "expected": "text"} for n in range(6)])
    arms = cli("import", judge, tmp_path / "pairs", "--people", people, "--json").json["arms"]
    assert ("accuracy" in arms["x"], "accuracy" in arms["y"]) == (True, False)


def test_the_judges_column_in_a_copy_of_its_file_is_not_taken_for_peoples(cli, tmp_path):
    def copy(judges, peoples):
        write_table(tmp_path / "j.csv", [{"item": n, judges: n % 2} for n in range(8)])
        write_table(tmp_path / "p.csv", [{"item": n, judges: n % 2, peoples: int(n < 4)} for n in range(8)])
        return tmp_path / "j.csv", tmp_path / judges, "--people", tmp_path / "p.csv", "--json"

    results = cli("import", *copy("label", "score"), "--column", "score=label").json
    assert [each["same"] for each in results["against_people"].values()] == [4]
    assert "--column expected=human" in cli("import", *copy("score", "human"), status=2).err


def test_labels_need_an_arm_only_where_items_recur_and_never_cross_arms(cli, tmp_path):
    orders = (("text", "A"), ("rival", "B"))
    votes = [(arm, f"{arm}{n}", *vote) for arm in "xy" for n in range(6) for vote in orders]
    columns = ("arm", "item", "first", "preference")
    write_table(judge := tmp_path / "j.csv", [dict(zip(columns, each, strict=True)) for each in votes])
    write_table(people := tmp_path / "p.csv", [{"item": f"y{n}", "expected": "text"} for n in range(6)])
    assert "accuracy" in cli("import", judge, tmp_path / "e", "--people", people, "--json").json["arms"]["y"]
    write_table(judge, [dict(zip(columns, each, strict=True)) for each in votes[12:]])
    write_table(people, [{"arm": "x", "item": f"y{n}", "expected": "text"} for n in range(6)])
    assert "no label for any item" in cli("import", judge, tmp_path / "f", "--people", people, status=2).err


def test_a_blank_column_that_people_filled_in_is_not_passed_over_but_a_note_is(cli, tmp_path):
    judge, people = tmp_path / "j.csv", tmp_path / "p.csv"
    write_table(judge, [{"item": n, "gpt": n % 2, "human": ""} for n in range(8)])
    write_table(people, [{"item": n, "gpt": n % 2, "human": 1 - n % 2} for n in range(8)])
    arguments = ("import", judge, tmp_path / "e", "--column", "score=gpt", "--people", people, "--json")
    assert "--column expected=human" in cli(*arguments, status=2).err
    write_table(people, [{"item": n, "score": int(n < 4), "notes": "Read twice."} for n in range(8)])
    assert [each["same"] for each in cli(*arguments).json["against_people"].values()] == [4]


@pytest.mark.parametrize(("pass_at", "least"), [("2.5", 3), ("4.5", 5)])
def test_a_pass_mark_between_two_scores_holds_for_the_labels_too(cli, tmp_path, pass_at, least):
    """The judge is an average on the people's own scale, and is always on their side of the mark."""
    truth = [n % 5 + 1 for n in range(100)]
    scores = [each + (0.2 if each < 3 else -0.2) for each in truth]
    write_table(tmp_path / "j.csv", [{"item": f"i{n}", "score": each} for n, each in enumerate(scores)])
    write_table(tmp_path / "p.csv", [{"item": f"i{n}", "score": each} for n, each in enumerate(truth[:50])])
    options = ["--people", tmp_path / "p.csv", "--random-labels", "--scale", "1-5", "--pass-at", pass_at]
    cli("import", tmp_path / "j.csv", tmp_path / "out", *options)
    summary = next((tmp_path / "out").rglob("summary.md")).read_text("utf-8")
    assert f"People would pass about {sum(each >= least for each in truth)}%" in summary, summary


@pytest.mark.parametrize(
    ("judge", "pass_at"),
    [
        (lambda grade: int(grade >= 3), 3),
        (lambda grade: 20 * grade - 10, 50),
        (lambda grade: 2 * grade, 5),
        (lambda grade: 2 * grade - 1, 6),
    ],
)
def test_two_scales_are_not_merged_in_silence(cli, tmp_path, judge, pass_at):
    truth = [n % 5 + 1 for n in range(100)]
    write_table(tmp_path / "j.csv", [{"item": f"i{n}", "score": judge(each)} for n, each in enumerate(truth)])
    write_table(tmp_path / "p.csv", [{"item": f"i{n}", "score": each} for n, each in enumerate(truth[:50])])
    command = ["import", tmp_path / "j.csv", tmp_path / "out", "--people", tmp_path / "p.csv", "--pass-at", pass_at]
    assert "seem to be on two scales" in cli(*command, status=2).said
    cli(*command, "--scale", "0-100")


@pytest.mark.parametrize("command", ["import", "init"])
def test_labels_of_0_and_1_are_not_taken_for_low_scores(cli, tmp_path, command):
    def start(labels, status):
        if command == "import":
            rows = [{"item": n, "score": n % 4, "expected": labels[n % 4 > 1]} for n in range(40)]
            arguments = [tmp_path / "t.csv", tmp_path / "out"]
        else:
            rows = [{"text": f"Text {n}.", "expected": labels[n % 4 > 1]} for n in range(40)]
            arguments = [tmp_path / "out", "--from", tmp_path / "t.csv", "--ask", "agree", "--juror", "simulated"]
        write_table(tmp_path / "t.csv", rows)
        return cli(command, *arguments, "--scale", "0-3", status=status).said

    assert "If they mean fail and pass, write them so" in start((0, 1), status=2)
    start(("fail", "pass"), status=0)


@pytest.mark.parametrize("saved", [lambda passes: str(passes).upper(), float, str], ids=["Excel", "pandas", "plain"])
def test_a_copy_of_one_judges_scores_is_known_however_it_was_saved(cli, tmp_path, saved):
    scores = [
        {"item": n, "juror": juror, "score": n % 10 < most} for n in range(50) for juror, most in (("a", 7), ("b", 4))
    ]
    write_table(tmp_path / "j.csv", scores)
    write_table(tmp_path / "p.csv", [{"item": n, "score": saved(n % 10 < 7), "human": n % 10 < 2} for n in range(30)])
    ran = cli("import", tmp_path / "j.csv", tmp_path / "out", "--people", tmp_path / "p.csv", status=2)
    assert "repeats the judge's answers" in ran.err


def test_the_judges_own_column_label_is_not_taken_for_peoples(cli, tmp_path):
    judged = [{"item": n, "label": ["fail", "pass"][n % 10 < 8], "score": int(n % 10 < 8)} for n in range(60)]
    write_table(tmp_path / "j.csv", judged)
    write_table(tmp_path / "p.csv", [row | {"score": int(row["item"] % 10 < 3)} for row in judged[::3]])
    ran = cli("import", tmp_path / "j.csv", tmp_path / "out", "--people", tmp_path / "p.csv", status=2)
    assert "label repeats the judge's answers" in ran.err


@pytest.mark.parametrize("systems", [("alpha", "beta"), ("beta",)])
def test_a_rate_of_one_system_among_several_names_it(cli, tmp_path, systems):
    write_table(
        tmp_path / "j.csv", [{"item": n, "system": each, "score": n % 2} for n in range(60) for each in systems]
    )
    write_table(tmp_path / "p.csv", [{"item": n, "system": "beta", "label": n % 2} for n in range(0, 60, 3)])
    said = cli("import", tmp_path / "j.csv", tmp_path / "out", "--people", tmp_path / "p.csv", "--random-labels").said
    assert ("People would pass" in said, "beta only: People" in said) == (True, "alpha" in systems)


def test_labels_of_one_system_give_no_rate_for_another_that_shares_no_item(cli, tmp_path):
    rows = [{"item": n, "system": "beta" if n < 60 else "alpha", "score": n % 2} for n in range(120)]
    write_table(tmp_path / "j.csv", [row | {"expected": "pass" if row["item"] < 20 else ""} for row in rows])
    said = cli("import", tmp_path / "j.csv", tmp_path / "out", "--random-labels").said
    assert said.count("People would pass") == said.count("beta only: People would pass") == 1


def test_ids_that_have_lost_their_zeros_are_named(cli, tmp_path):
    write_table(tmp_path / "j.csv", [{"item": f"{n:02}", "score": n % 2} for n in range(60)])
    write_table(tmp_path / "p.csv", [{"item": n, "label": n % 2} for n in range(3, 60, 3)])
    ran = cli("import", tmp_path / "j.csv", tmp_path / "out", "--people", tmp_path / "p.csv", status=2)
    assert 'labels the item "3", and the one that was judged is "03"' in ran.err
