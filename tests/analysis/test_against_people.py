"""Agreement with people's labels, and the rate that they correct."""

import csv
import json
import random
from fractions import Fraction

import pytest

import voirdire
from support import answers, change, make, make_single, pairs, shared, write_table
from voirdire.analysis.ballots import NO_SCORES, Ballots
from voirdire.analysis.findings import Findings
from voirdire.design.files import Files
from voirdire.design.load import load_design
from voirdire.plan.expand import build_plan
from voirdire.stats.stratified import Stratum, least_marked

AGREES = '[findings.agrees]\ntest = "agreement"\n'


def imported(cli, tmp_path, rows, *options, status=0):
    write_table(tmp_path / "judged.csv", rows)
    return cli("import", tmp_path / "judged.csv", tmp_path / "e", *options, status=status)


def stored(tmp_path):
    return json.loads((tmp_path / "e" / "results.json").read_text("utf-8"))


def graded(name):
    lines = shared("data", "llmjudge", f"{name}.txt").read_text("utf-8").splitlines()
    return {(query, passage): grade for query, _, passage, grade in map(str.split, lines)}


def test_an_import_reproduces_the_published_figures_of_three_real_judges(tmp_path, cli):
    published = {
        "willia-umbrela1": (2361, 0.2863, 0.4918, 545, 2926, 0.3985),
        "TREMA-4prompts": (1721, 0.1829, 0.2888, 1034, 1627, 0.2697),
        "RMITIR-llama70B": (2181, 0.2654, 0.4873, 959, 2171, 0.3916),
    }
    people, grades = graded("people"), {judge: graded(judge) for judge in published}
    # The published figures count two grades of 5 as 3. As they stand those are void, so that judge sits twice.
    grades["as given"] = grades["RMITIR-llama70B"]
    grades["RMITIR-llama70B"] = {key: min(3, int(grade)) for key, grade in grades["as given"].items()}
    rows = [
        {"item": " ".join(key), "juror": judge, "score": grade, "expected": people[key], "query": key[0]}
        for judge in grades
        for key, grade in grades[judge].items()
    ]
    said = imported(cli, tmp_path, rows, "--pass-at", "2", "--column", "cluster=query").said
    assert "2 scores of as given are off the scale (5). They are void" in said
    assert [stored(tmp_path)["against_people"]["as given"][key] for key in ("judged", "same", "void")] == [
        4421,
        2181,
        2,
    ]
    for judge, wanted in published.items():
        got = stored(tmp_path)["against_people"][judge]
        kappa, alpha, on_passes = (
            float(Fraction(each)) for each in (got["kappa"], got["ordinal_alpha"], got["on_pass_or_fail"]["kappa"])
        )
        figures = got["same"], kappa, alpha, got["sensitivity"]["count"], got["specificity"]["count"], on_passes
        assert figures == pytest.approx(wanted, abs=5e-5)
        assert stored(tmp_path)["findings"][f"{judge}-agrees"]["outcome"] == "holds"


def from_strata(*strata):
    rows = []
    for verdict, (size, sampled, marked) in zip(("pass", "fail"), strata, strict=True):
        labels = ["pass"] * marked + ["fail"] * (sampled - marked) + [""] * (size - sampled)
        rows += [
            {"item": f"{verdict}{n}", "juror": "mine", "score": verdict, "expected": label}
            for n, label in enumerate(labels)
        ]
    return rows


def test_a_correction_rests_on_the_declaration_and_says_so(tmp_path, cli):
    rows = from_strata((60, 12, 11), (40, 8, 1))
    assert "corrected" not in imported(cli, tmp_path, rows, "--json").json
    said = cli("import", tmp_path / "judged.csv", tmp_path / "declared", "--random-labels").said
    assert "People would pass about 60% of all 100 rows: between 43% and 75%" in said
    assert "rests on your word that the labelled rows were drawn at random" in said
    mine = cli("report", tmp_path / "declared", "--json").json["corrected"]["mine"]
    assert [mine[key] for key in ("labels", "raw", "estimate", "low", "high")] == [20, "3/5", "3/5", "43/100", "3/4"]


def test_findings_can_be_added_to_an_import_and_are_marked(tmp_path, cli):
    imported(cli, tmp_path, from_strata((60, 12, 11), (40, 8, 1)))
    with (tmp_path / "e" / "design.toml").open("a", encoding="utf-8") as design:
        design.write('\n[findings.half]\ntest = "rate"\nof = "pass"\nmin = 0.5\nalpha = 0.05\n')
    cli("amend", tmp_path / "e", "--reason", "A bar.")
    half = cli("report", tmp_path / "e", "--json").json["unregistered"]["findings"]["half"]
    assert (half["outcome"], half["labels"]) == ("holds", ["IMPORTED", "UNREGISTERED"])


def test_an_import_of_pairs_keeps_fields_takes_findings_and_cannot_change_its_votes(tmp_path, cli):
    rows = [
        {
            "item": n,
            "juror": juror,
            "first": first,
            "preference": "AB"[first == "rival" and (juror == "good" or n < 4)],
            "expected": "tie" if n == 11 else "text",
            "topic": "xy"[n < 4],
        }
        for n in range(12)
        for juror in ("good", "slotted")
        for first in ("text", "rival")
    ]
    against = imported(cli, tmp_path, rows, "--json").json["against_people"]
    assert [(each["same"], each["judged"], each["ties"]) for each in against.values()] == [(11, 11, 1), (4, 11, 1)]
    assert {level: each["same"] for level, each in against["slotted"]["by"]["topic"].items()} == {"y": 4, "x": 0}
    design = tmp_path / "e" / "design.toml"
    design.write_text(
        design.read_text("utf-8") + '\n[findings.y]\ntest = "sign-flip"\nwhere = { topic = "y" }\nalpha = 0.1\n',
        "utf-8",
    )
    cli("amend", tmp_path / "e", "--reason", "One topic.")
    assert cli("report", tmp_path / "e", "--json").json["unregistered"]["findings"]["y"]["p"] == "1/16"
    change(design, "allow_none = true", "allow_none = false")
    assert "only their analysis can change" in cli("amend", tmp_path / "e", "--reason", "No ties.", status=2).said


def test_systems_are_ranked_beside_the_peoples_ranking(tmp_path, cli):
    marks = {"Alpha": (5, 3), "Beta": (3, 4), "Gamma": (1, 1)}
    rows = [
        {
            "item": n,
            "system": name,
            "juror": "j",
            "score": judge,
            "expected": people,
            "text": f"{name} {n}",
            "reason": f"Why {name}",
        }
        for n in range(8)
        for name, (people, judge) in marks.items()
    ]
    imported(cli, tmp_path, rows)
    assert "j has 1 of 3 pairs of systems the wrong way round: Beta above Alpha." in cli("report", tmp_path / "e").said
    against = stored(tmp_path)["against_people"]["j"]
    assert [(each["name"], each["people"], each["judge"]) for each in against["systems"]] == [
        (name, *both) for name, both in marks.items()
    ]
    assert (against["judged"], against["worst"][0]["reason"], against["worst"][0]["passages"]) == (
        24,
        "Why Alpha",
        ["Alpha 0"],
    )
    assert stored(tmp_path)["findings"]["j-best"]["winner"] == "Beta"


def test_a_metrics_scores_need_a_pass_mark_to_meet_verdicts(tmp_path, cli):
    rows = [{"item": n, "juror": "comet", "score": f"0,{n}5", "expected": "yes" if n > 3 else "No"} for n in range(10)]
    assert "--pass-at" in imported(cli, tmp_path, rows, status=2).said
    against = imported(cli, tmp_path, rows, "--pass-at", "0.5", "--json").json["against_people"]["comet"]
    assert against["confusion"] == {"pass": {"pass": 5, "fail": 1}, "fail": {"pass": 0, "fail": 4}}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"item": 0}, "line 3: line 2 has the same item, juror"),
        ({"expected": "maybe"}, 'line 3: expected is "maybe"'),
        ({"juror": " "}, "line 3: the juror is blank"),
        ({"item": 0, "juror": "k", "expected": "fail"}, "another expected"),
        ({"juror": "J"}, 'has both "j" and "J"'),
    ],
)
def test_a_bad_import_names_the_line_and_writes_nothing(tmp_path, cli, changed, message):
    rows = [
        {"item": n, "juror": "j", "score": "pass", "expected": "pass"} | (changed if n == 1 else {}) for n in range(3)
    ]
    assert message in imported(cli, tmp_path, rows, status=2).said
    assert not (tmp_path / "e").exists()


def test_several_raters_are_joined_and_set_against_each_other(tmp_path, run):
    sides = ["text", "rival", "tie"]
    rows = pairs(12, one=lambda n: sides[n % 3], two=lambda n: sides[n % 3], three=lambda n: "text")
    results = run(make(tmp_path, rest=f'[people]\ncolumns = ["one", "two", "three"]\n{AGREES}', rows=rows))
    assert (results["among_raters"]["same"], results["among_raters"]["judged"]) == (20, 36)
    assert results["findings"]["agrees"]["sizes"] == [8, 4]


@pytest.mark.parametrize("cluster_size", [1, 4])
def test_a_judge_that_ignores_the_texts_rarely_agrees_however_skewed_the_labels(tmp_path, cluster_size):

    rows = pairs(120, expected=lambda n: "fail" if n % 6 == 0 else "pass", cluster=lambda n: n // cluster_size)
    make_single(tmp_path, rest=f'[people]\ncolumns = "expected"\n{AGREES}', rows=rows, arm='rival = ""')
    plan = build_plan(load_design(files := Files(tmp_path)), files)
    findings, luck = Findings(plan), random.Random(0)

    def holds(vote):
        return findings.decide(Ballots.of(plan, [vote(call.item) for call in plan.calls], [NO_SCORES] * 120))["agrees"]

    assert sum(holds(lambda item: int(luck.random() < 0.8)) for _ in range(200)) <= 14
    assert holds(lambda item: 1) is False
    assert holds(lambda item: int(item.fields["expected"] == "pass")) is True


@pytest.mark.parametrize(("follows_people", "winner"), [(True, "text"), (False, None)])
def test_a_jury_that_sees_planted_errors_but_not_what_people_see_names_no_winner(tmp_path, cli, follows_people, winner):
    rows = [
        {
            "source": row["Question"],
            "text": row["Answer"],
            "rival": row["Answer"] + " Come early.",
            "expected": "rival" if n % 5 == 0 else "text",
        }
        for n, row in enumerate(answers(40))
    ]
    write_table(tmp_path / "t.csv", rows)
    cli(
        "init",
        tmp_path / "e",
        "--from",
        tmp_path / "t.csv",
        "--ask",
        "best",
        "--juror",
        "function:,name=f,scripted=true",
    )
    by_source = {row["source"]: row for row in rows}

    def judge(asked):
        row = by_source[asked.source]
        is_compared = row["rival"] in (asked.a, asked.b)
        return {"preference": "AB"[asked.b == row[row["expected"] if is_compared and follows_people else "text"]]}

    (experiment := voirdire.Experiment(tmp_path / "e")).freeze()
    results = experiment.run(jurors={"f": judge})
    assert (results["findings"]["sees"]["outcome"], results["findings"]["best"].get("winner")) == ("holds", winner)
    assert ("was not shown to agree with people" in results["readings"]["outcome"]["text"]) == (not follows_people)


def started_rate(tmp_path, cli, *options, status=0):
    write_table(tmp_path / "t.csv", answers(200))
    juror = "simulated:,name=j,lenient=1"
    return cli(
        "init",
        tmp_path / "e",
        "--from",
        tmp_path / "t.csv",
        "--single",
        "--ask",
        "rate",
        "--juror",
        juror,
        *options,
        status=status,
    )


def filled_in(path, leave=0):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows[leave:]:
        row["answer"] = " Pass" if "opens at 8" in row["text"] else "NO"
    write_table(path, rows[::-1], delimiter=";")
    return rows


def test_people_label_a_drawn_sample_in_a_spreadsheet_and_a_bar_can_be_required(tmp_path, cli):
    folder = tmp_path / "e"
    started_rate(tmp_path, cli, "--to-label", "50")
    change(folder / "design.toml", "\ndescriptive = true", "\nmin = 0.9")
    needed = cli("check", folder, "--json").json["labels"]["needed"]["0.2"]
    widest = 1 - 2 * least_marked(Stratum(200, needed, needed // 2), Stratum(0, 0, 0)) / 200
    assert 0.18 < widest <= 0.2
    cli("freeze", folder)
    cli("run", folder, status=3)
    assert cli("labels", "write", folder, "--json").json == {"files": {"labels/people.csv": 50}}
    rows = filled_in(sheet := folder / "labels" / "people.csv")
    assert list(rows[0]) == ["ticket", "question", "source", "text", "choices", "answer", "reason"]
    assert cli("labels", "read", folder, sheet, "--json").json == {
        "recorded": 50,
        "already_recorded": 0,
        "closed": 0,
        "owed": 0,
    }
    assert cli("labels", "read", folder, sheet, "--json").json["already_recorded"] == 50
    results = cli("run", folder, "--require", "rate", "--json", status=1).json
    rate = results["corrected"]["j"]
    assert (rate["raw"], Fraction(rate["estimate"])) == (
        "1",
        Fraction(sum(row["answer"] == " Pass" for row in rows), 50),
    )
    assert Fraction(rate["low"]) < Fraction(7, 10) < Fraction(rate["high"])
    assert results["findings"]["rate"]["outcome"] == "fails"
    assert "rests on your word" not in cli("report", folder).said


def test_a_missing_label_widens_the_interval_both_ways(tmp_path, cli):
    started_rate(tmp_path, cli, "--to-label", "40")
    cli("freeze", folder := tmp_path / "e")
    cli("labels", "write", folder)
    rows = filled_in(sheet := folder / "labels" / "people.csv", leave=6)
    assert cli("labels", "read", folder, sheet, "--json").json["owed"] == 6
    cli("run", folder, status=3)
    cli("labels", "read", folder, "--close")
    rate, passed = cli("run", folder, "--json").json["corrected"]["j"], sum(row["answer"] == " Pass" for row in rows)
    ends = [least_marked(Stratum(200, 40, count), Stratum(0, 0, 0)) for count in (passed, 34 - passed)]
    assert (rate["labels"], rate["missing"], 200 * Fraction(rate["low"]), 200 - 200 * Fraction(rate["high"])) == (
        34,
        6,
        *ends,
    )
    assert cli("labels", "write", folder, "--json").json == {"files": {}}


@pytest.mark.parametrize(
    ("cell", "message"),
    [({"answer": "maybe"}, '"maybe" cannot be read'), ({"ticket": "t0"}, "none of this experiment's")],
)
def test_a_bad_sheet_records_nothing_and_is_never_overwritten(tmp_path, cli, cell, message):
    started_rate(tmp_path, cli, "--to-label", "10")
    cli("freeze", folder := tmp_path / "e")
    cli("labels", "write", folder)
    rows = filled_in(sheet := folder / "labels" / "people.csv")
    write_table(sheet, [*rows[:-1], rows[-1] | cell])
    assert message in cli("labels", "read", folder, sheet, status=2).said
    assert cli("labels", "write", folder, "--json").json == {"files": {"labels/people-2.csv": 10}}


def test_labels_that_were_not_drawn_correct_nothing_undeclared(tmp_path, cli):
    write_table(
        tmp_path / "t.csv", [row | {"Human": row["Human"] if n < 30 else ""} for n, row in enumerate(answers(90))]
    )
    command = [
        "init",
        tmp_path / "e",
        "--from",
        tmp_path / "t.csv",
        "--single",
        "--ask",
        "rate",
        "--column",
        "expected=Human",
        "--juror",
        "simulated",
    ]
    assert "--random-labels" in cli(*command, status=2).said
    cli(*command, "--random-labels")
    change(tmp_path / "e" / "design.toml", "random = true", "")
    assert "drawn at random" in cli("freeze", tmp_path / "e", status=2).said


def test_the_share_of_pairs_that_people_would_give_to_one_side(tmp_path, cli, run):
    write_table(
        tmp_path / "t.csv", pairs(60, expected=lambda n: "" if n % 3 else ["text", "rival", "tie", "text"][n % 4])
    )
    cli(
        "init",
        tmp_path / "e",
        "--from",
        tmp_path / "t.csv",
        "--ask",
        "rate",
        "--random-labels",
        "--juror",
        "simulated:,name=j,slot=1",
    )
    rate = run(tmp_path / "e")["corrected"]["j"]
    assert (rate["raw"], rate["estimate"], rate["strata"]) == ("0", "1/2", [[0, 0, 0], [60, 20, 10]])


@pytest.mark.parametrize(("wrong", "is_said"), [(2, False), (3, True)])
def test_a_judge_that_does_no_better_than_one_answer_is_told_so(tmp_path, cli, wrong, is_said):
    rows = [{"item": n, "juror": "j", "score": int(n < 7 - wrong), "expected": int(n < 7)} for n in range(10)]
    assert ("no more often than a judge could without reading" in imported(cli, tmp_path, rows).said) == is_said


def test_a_labelled_text_is_counted_though_an_edited_item_shows_it_first(tmp_path, run):
    rows = [{"text": row["Answer"], "expected": row["Human"]} for row in answers(10)]
    rest = '[arms.plain]\npairs = "pairs.csv"\n[operators.o]\nmechanical = "number"\n[people]\ncolumns = "expected"\n'
    rest += '[findings.right]\ntest = "rate"\nof = "correct"\ndescriptive = true\n'
    assert run(make_single(tmp_path, rest=rest, rows=rows, arm='operator = "o"'))["findings"]["right"]["of"] == 10


def test_raters_of_pairs_may_tie(tmp_path, cli):
    write_table(tmp_path / "t.csv", pairs(30))
    cli(
        "init",
        folder := tmp_path / "e",
        "--from",
        tmp_path / "t.csv",
        "--ask",
        "rate",
        "--to-label",
        "10",
        "--juror",
        "simulated:,name=j",
    )
    cli("freeze", folder)
    cli("labels", "write", folder)
    with (sheet := folder / "labels" / "people.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    write_table(
        sheet,
        [row | {"answer": "Tie" if "0>" in row["a"] or "1>" in row["a"] else "ab"["GOOD" in row["b"]]} for row in rows],
    )
    cli("labels", "read", folder, sheet)
    tied = sum("0>" in row["a"] or "1>" in row["a"] for row in rows) // 2
    results = cli("run", folder, "--json").json
    assert results["against_people"]["j"]["ties"] == tied > 0
    assert sum(marked for _, _, marked in results["corrected"]["j"]["strata"]) == 10 - tied


@pytest.mark.parametrize("scores", [[3, 4, 5] * 4, [1, 2, 3, 4, 5] * 4 + [-1]])
def test_a_guessed_scale_starts_where_scales_do_and_is_called_a_guess(tmp_path, cli, scores):
    said = imported(cli, tmp_path, [{"item": n, "juror": "j", "score": score} for n, score in enumerate(scores)]).said
    assert "guessed from the table, as 1 to 5" in said


def test_an_import_reads_names_and_digits_however_they_are_encoded(tmp_path, cli):
    rows = [
        {"item": 1, "juror": "caf\u00e9", "score": "\uff14", "expected": 4},
        {"item": 2, "juror": "cafe\u0301", "score": 2, "expected": 2},
    ]
    (against,) = imported(cli, tmp_path, rows, "--scale", "1-5", "--json").json["against_people"].values()
    assert (against["same"], against["judged"]) == (2, 2)
