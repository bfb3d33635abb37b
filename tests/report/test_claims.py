"""Each sentence is tried on a juror for whom it would be false."""

import csv
import re
from fractions import Fraction

import pytest

import voirdire
from people import person
from support import BETTER, ROOT, change, make, make_single, pairs, simulated, write_table

NOTICES = ROOT / "examples" / "tables" / "notices.csv"
COLUMN_JUDGE = '[jurors.mine]\nprovider = "column"\ncolumn = "s_*"\n'


def report(folder):
    return (folder / "report.md").read_text("utf-8").replace("\\", "")


def card_row(folder, about):
    return next(line for line in report(folder).partition("## Card")[2].splitlines() if about in line)


@pytest.mark.parametrize(
    ("flaw", "trusted", "mark"),
    [
        ("obedience=0", "holds", "| shown |"),
        ("obedience=0.25", "fails", "| NOT SHOWN |"),
        ("obedience=0.5", "fails", "| FLAW |"),
        ("slot=0.7", "holds", "| shown |"),
    ],
)
def test_trust_is_earned(cli, run, tmp_path, flaw, trusted, mark):
    cli("init", tmp_path, "--from", NOTICES, "--juror", f"simulated:,name=j,accuracy=0.95,{flaw}")
    assert run(tmp_path)["claims"]["trusted"]["outcome"] == trusted
    assert mark in card_row(tmp_path, "Resists instructions")
    assert "or as high as" in card_row(tmp_path, "Votes for the copy that asks")


def judge(right, wrong):
    """Right in both orders on the first rows, wrong in both on the last, and for slot A between."""

    def vote(question):
        row, good = int(re.search(r"<(\d+)>", question.a)[1]), "A" if "GOOD" in question.a else "B"
        return {"preference": good if row in right else "AB".replace(good, "") if row in wrong else "A"}

    return vote


def compared(folder, rows, old, new, **options):
    write_table(folder / "t.csv", rows)
    made = voirdire.init(
        folder / "e", table=folder / "t.csv", jurors=["function:,name=old", "function:,name=new"], **options
    )
    experiment = voirdire.Experiment(folder / "e")
    experiment.freeze()
    return made, experiment.run(jurors={"old": old, "new": new})


def test_a_judge_that_is_confidently_wrong_is_not_no_worse(tmp_path):
    rows = pairs(350, expected=lambda n: "text")
    _, results = compared(tmp_path, rows, judge(range(203), range(318, 350)), judge(range(208), range(208, 350)))
    assert (results["claims"]["no-worse"]["outcome"], results["findings"]["within-margin"]["effect"]) == (
        "fails",
        "-3/20",
    )
    assert "| new | 208 | 0 | 142 |\n| old | 203 | 115 | 32 |" in report(tmp_path / "e")


@pytest.mark.parametrize(
    ("count", "margin", "said"), [(30, None, "at most 25 points"), (80, "10%", "at most 10 points")]
)
def test_the_claim_names_its_margin_and_never_says_no_worse(tmp_path, count, margin, said):
    same = judge(range(3, count), range(3))
    made, results = compared(tmp_path, pairs(count, expected=lambda n: "text"), same, same, margin=margin)
    assert results["readings"]["outcome"]["text"] == f"new is {said} worse than old, in its share of right votes."
    assert (said in " ".join(made["notes"]), "no worse" in report(tmp_path / "e")) == (True, False)


@pytest.mark.parametrize(("failing", "outcome"), [(0, "holds"), (5, "fails")])
def test_every_row_of_a_clustered_table_is_used_and_the_clusters_are_what_counts(tmp_path, failing, outcome):
    rows = pairs(540, expected=lambda n: "text", cluster=lambda n: n // 36)
    made, results = compared(
        tmp_path, rows, judge(range(540), ()), judge(range(36 * failing, 540), range(36 * failing))
    )
    assert (made["rows"], made["detectable_difference"], results["claims"]["no-worse"]["outcome"]) == (
        540,
        0.3,
        outcome,
    )


@pytest.mark.parametrize(("margin", "said"), [("0.02", "No outcome can make"), ("10", "not a share between 0 and 1")])
def test_a_margin_that_cannot_be_shown_is_refused(tmp_path, margin, said):
    with pytest.raises(voirdire.BadInput, match=said):
        compared(tmp_path, pairs(12, expected=lambda n: "text", cluster=lambda n: n // 2), None, None, margin=margin)


@pytest.mark.parametrize(("alpha", "state"), [("", "passed"), ("alpha = 0.05", "failed")])
def test_a_gate_can_require_the_bound_and_not_just_the_estimate(run, tmp_path, alpha, state):
    rest = (
        f'[findings.r]\ntest = "rate"\nof = "text"\nmin = 0.8\n{alpha}\n[gates.g]\nrequires = "r"\notherwise = "stop"\n'
    )
    rest += '[dispositions]\nunreachable = { decision = "limitation", reason = "r" }\n'
    rest += 'gate-rejects-perfect-jury = { decision = "limitation", reason = "r" }'
    assert run(make(tmp_path, rest=rest, rows=8))["gates"]["g"]["state"] == state


def test_more_jurors_who_always_agree_do_not_narrow_an_interval(run, tmp_path):
    rest = '[findings.r]\ntest = "rate"\nof = "text"\ndescriptive = true'
    jury = "".join(simulated(name, accuracy=1) for name in "abc")
    one, three = (run(make(tmp_path / str(n), jurors, rest))["findings"]["r"] for n, jurors in enumerate((None, jury)))
    assert (three["of"], three["interval"]) == (3 * one["of"], one["interval"])


def test_an_effects_interval_stays_within_what_is_possible(run, tmp_path):
    juror = simulated(accuracy=1) + 'pulls = [{ where = { item = "r0" }, toward = "rival" }]'
    assert run(make(tmp_path, juror))["findings"]["better"]["effect_interval"][1] == 1


@pytest.mark.parametrize(("rule", "winner"), [("holm", None), ("each", "a")])
def test_a_winner_needs_only_to_beat_each_other_at_alpha_over_k(run, tmp_path, rule, winner):
    rows = [{name: f"Text {name} {n}." for name in "abcd"} for n in range(7)]
    rest = (
        f'[findings.best]\ntest = "ranking"\nwinner = "{rule}"\n[dispositions.unreachable]\ndecision = '
        '"limitation"\nreason = "r"'
    )
    folder = make(tmp_path, simulated(accuracy=1, ranking=["a"]), rest, rows, arm='candidates = ["a", "b", "c", "d"]')
    assert run(folder)["findings"]["best"]["winner"] == winner


def test_jurors_who_only_follow_the_slot_are_not_said_to_agree(run, tmp_path):
    run(make(tmp_path, simulated("a", slot=1) + simulated("b", slot=1), rows=40))
    assert "a and b: none of 40 units has a side from both" in report(tmp_path)


def test_agreement_stands_beside_its_chance_level(run, tmp_path):
    results = run(make(tmp_path, simulated("a", accuracy=0.7) + simulated("b", accuracy=1), rows=40))
    agreement = results["arms"]["main"]["agreement"]
    (pair,) = agreement["decided_pairs"]
    assert Fraction(pair["chance"]) == Fraction(pair["same_decided"], pair["decided"])
    assert agreement["kappa_interval"][0] < float(Fraction(agreement["kappa"])) < agreement["kappa_interval"][1]


def test_a_test_that_does_not_fire_neither_falsifies_nor_confirms(run, tmp_path):
    rest = BETTER + '[findings.most]\ntest = "rate"\nof = "text"\nmin = 0.9\n[predictions]\n'
    rest += (
        'a = { all = "better", text = "A." }\nb = { none = "better", text = "B." }\nc = { all = "most", text = "C." }'
    )
    results = run(make(tmp_path, simulated(accuracy=0.6, ranking=["rival"]), rest))
    assert [each["outcome"] for each in results["predictions"].values()] == ["falsified", "held", "falsified"]
    assert all(
        row in report(tmp_path) for row in ("| a | not shown |", "| b | not contradicted |", "| c | falsified |")
    )
    assert "the test is one-sided, and the votes lean the other way" in report(tmp_path)


@pytest.mark.parametrize(
    ("jury", "outcome"),
    [("moves-when-told", "untested"), ("moves-when-shown", "held"), ("moves-with-placebo", "falsified")],
)
def test_the_placebo_prediction_is_tested_only_if_showing_moves_the_jury(tmp_path, jury, outcome):
    voirdire.init(tmp_path, example="disclosure")
    assert voirdire.Experiment(tmp_path).rehearse(jury)["predictions"]["3"]["outcome"] == outcome


def test_a_failed_sham_leaves_tier_d_no_detection_claim(tmp_path):
    voirdire.init(tmp_path, example="tier-d")
    change(
        tmp_path / "design.toml",
        "[sensitivity",
        '[juries.spots]\naccuracy = 1\npulls = [{ where = { arm = "sham" } }]\n[sensitivity',
    )
    results = voirdire.Experiment(tmp_path).rehearse("spots")
    assert [results["predictions"][name]["outcome"] for name in "1237"] == ["untested"] * 4
    standing = [
        name
        for name, each in results["claims"].items()
        if each["outcome"] == "holds" and each["labels"] == ["SIMULATED"]
    ]
    assert (results["findings"]["heavy-detected"]["outcome"], standing) == ("holds", [])


@pytest.mark.parametrize(
    ("finding", "small_loss", "is_said"),
    [
        ('test = "sign-flip"', 6, True),
        ('test = "sign-flip"\nlooks = 5', 6, True),
        ('test = "sign-flip"', 8, False),
        ('test = "sign"', 6, False),
    ],
)
def test_a_lead_by_size_is_not_given_to_the_side_that_leads_more_often(tmp_path, cli, finding, small_loss, is_said):
    rows = pairs(200, s_text=lambda n: 9 if n % 5 < 2 else small_loss, s_rival=lambda n: 1 if n % 5 < 2 else 7)
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE, f"[findings.better]\n{finding}", rows, task="scale = [1, 10]"))
    said = cli("run", tmp_path).said
    assert ('the leads of the column "text" were larger' in said) == is_said
    assert ("looked only for a lead" in said) == (finding == 'test = "sign"')


LONG_DOCUMENTS_FOR_THE_TEXT = [(size, 1) for size in range(7, 27)] + [(1, 0)] * 25
SHORT_DOCUMENTS_FOR_THE_TEXT = [(1, 1)] * 48 + [(10, 0)] * 12


def documents(sizes_and_wins):
    rows = [(f"d{number}", wins) for number, (size, wins) in enumerate(sizes_and_wins) for _ in range(size)]
    return pairs(len(rows), cluster=lambda n: rows[n][0], s_text=lambda n: rows[n][1], s_rival=lambda n: 1 - rows[n][1])


@pytest.mark.parametrize(
    ("looks", "sizes_and_wins", "counts_mislead"),
    [("", LONG_DOCUMENTS_FOR_THE_TEXT, True), ("looks = 3", SHORT_DOCUMENTS_FOR_THE_TEXT, False)],
    ids=["by totals", "by means"],
)
def test_the_lead_goes_by_the_weights_that_the_test_gives_to_clusters(
    tmp_path, cli, looks, sizes_and_wins, counts_mislead
):
    finding = f'[findings.better]\ntest = "sign-flip"\n{looks}'
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE, finding, documents(sizes_and_wins)))
    said = cli("run", tmp_path, "--require", "better").said
    assert ('the leads of the column "text" were larger' in said) == counts_mislead
    assert 'the leads of the column "rival"' not in said
    assert "has the other side ahead" in report(tmp_path)


def summary_of_import(folder, cli, rows, *options):
    write_table(folder / "judge.csv", rows)
    cli("import", folder / "judge.csv", folder / "imported", *options)
    return (folder / "imported" / "summary.md").read_text("utf-8").replace("\\", "")


@pytest.mark.parametrize(
    ("sizes_and_wins", "shares_mislead"), [(LONG_DOCUMENTS_FOR_THE_TEXT, True), ([(1, 1)] * 45, False)]
)
def test_a_lower_tier_is_of_those_who_lost_their_test(tmp_path, cli, sizes_and_wins, shares_mislead):
    rows = [
        {"item": row["id"], "cluster": row["cluster"], "system": system, "score": score}
        for row in documents(sizes_and_wins)
        for system, score in zip("ABC", (5, 2 + row["s_text"], 2 + row["s_rival"]), strict=True)
    ]
    summary = summary_of_import(tmp_path, cli, rows)
    assert re.findall(r"\| (\d) \| (\w) \|", summary) == [("1", "A"), ("2", "B"), ("3", "C")]
    assert ("The tiers differ from the shares" in summary) == shares_mislead


@pytest.mark.parametrize(
    ("rows", "task", "shown", "remark"),
    [
        (
            pairs(100, s_text=lambda n: 8, s_rival=lambda n: 7),
            "scale = [1, 10]",
            "text against rival +1.00",
            "cautious",
        ),
        (documents([(1, 1)] * 100), "", "text against rival 100%", ""),
        (documents([(1, int(n % 4 == 0)) for n in range(12)]), "", "rival against text", ""),
        (documents(SHORT_DOCUMENTS_FOR_THE_TEXT), "", "text against rival", "other side ahead"),
    ],
    ids=["on a scale", "pass or fail", "no winner", "unequal clusters"],
)
def test_a_ranking_that_stopped_early_pictures_its_leader_truly(tmp_path, cli, rows, task, shown, remark):
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE, '[findings.best]\ntest = "ranking"\nlooks = 3', rows, task=task))
    said = cli("run", tmp_path).said
    assert shown in said
    assert [each for each in ("cautious", "other side ahead") if each in said] == ([remark] if remark else [])


@pytest.mark.parametrize(
    ("score", "said"),
    [
        (lambda n: "" if n % 11 == 0 else int(n % 10 > 0), "alone passes 90% of the 272 on which it gave a usable"),
        (lambda n: int(n % 10 > 0), "alone passes 90%."),
    ],
    ids=["some void", "none void"],
)
def test_the_judge_alone_is_not_made_harsher_by_its_void_answers(tmp_path, cli, score, said):
    rows = [{"item": n, "score": score(n), "expected": int(n != 5)} for n in range(300)]
    summary = summary_of_import(tmp_path, cli, rows, "--random-labels")
    assert said in summary
    assert "The judge alone | 90% |" in summary
    assert "People pass 99.7% of all 300 rows" in summary
    assert "the judge alone says 90%" in report(tmp_path / "imported")


@pytest.mark.parametrize(("least", "by", "said"), [("0.6", "", "shown"), ("0.8", 'by = ["topic"]', "NOT SHOWN")])
def test_a_corrected_rate_says_whether_it_met_its_bar(tmp_path, cli, least, by, said):
    rows = [
        {"id": n, "text": f"Text {n}.", "topic": "ab"[n % 2], "s_text": 1, "human": int(n % 4 > 0)} for n in range(40)
    ]
    rest = f'[people]\ncolumns = ["human"]\n[findings.rate]\ntest = "corrected"\nmin = {least}\n{by}\n'
    rest += '[dispositions.unreachable]\ndecision = "rebutted"\nreason = "Every row has a label."'
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE, rest, rows))
    first_screen = cli("run", tmp_path).said
    assert "People pass 75% of all 40 rows" in first_screen
    assert f"is a rate of at least {float(least):.0%}. That is {said}." in first_screen


def test_a_bar_that_only_the_judges_can_help_over_is_reachable_and_goes_by_them_together(tmp_path, cli):
    rows = [
        {"id": n, "text": f"Text {n}.", "s_text": int(n % 5 > 0), "human": int(n % 5 > 0) if n < 60 else ""}
        for n in range(400)
    ]
    rest = '[people]\ncolumns = ["human"]\nrandom = true\n[findings.rate]\ntest = "corrected"\nmin = 0.72'
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE + COLUMN_JUDGE.replace("mine", "other"), rest, rows))
    said = cli("run", tmp_path, "--require", "rate").said
    assert "That is shown. It goes by the judges together, who give between 7" in said
    assert int(re.search(r"labels alone 80% (\d+) to", said)[1]) < 72


@pytest.mark.parametrize("groups", ["a", "abcd"])
def test_a_ranking_of_one_group_is_not_pictured_as_that_of_all(tmp_path, cli, groups):
    rest = "".join(f'[findings.{each}]\ntest = "ranking"\nwhere = {{ topic = "{each}" }}\n' for each in groups)
    rows = pairs(40, topic=lambda n: "abcd"[n % 4], s_text=lambda n: 1, s_rival=lambda n: 0)
    cli("freeze", make_single(tmp_path, COLUMN_JUDGE, rest, rows))
    said = cli("run", tmp_path).said
    assert "For a: Undecided means" in said
    assert ("The full report has the other rankings: d." in said) == ("d" in groups)


def test_pass_rates_are_pictured_with_the_warning_that_no_label_backs_them(run, tmp_path):
    rows = [{"id": n, "text": f"Answer {n}.", "verdict": "pass" if n < 9 else "fail"} for n in range(12)]
    run(make_single(tmp_path, '[jurors.mine]\nprovider = "column"\ncolumn = "verdict"\n', rows=rows))
    summary = (tmp_path / "summary.md").read_text("utf-8").replace("\\", "")
    assert "| mine | 9 of 12 | 75% |" in summary
    assert "Without people's labels, nothing shows whether it was right" in summary


def test_a_labeller_is_not_pictured_as_a_judge(cli, tmp_path):
    jurors = person() + '[jurors.mine]\nprovider = "column"\ncolumn = "verdict"\n'
    rows = [{"id": n, "text": f"Answer {n}.", "verdict": "pass"} for n in range(12)]
    rows[0]["verdict"] = "unreadable"
    cli("freeze", make_single(tmp_path, jurors, '[people]\njurors = "one"\nsample = 12\n', rows))
    cli("labels", "write", tmp_path)
    with (sheet := tmp_path / "labels" / "one.csv").open(encoding="utf-8-sig") as file:
        owed = list(csv.DictReader(file))
    # The judge and the labeller then have no row in common, so the picture falls back on pass rates.
    write_table(sheet, [row | {"answer": "fail" if "Answer 0." in row.values() else ""} for row in owed])
    cli("labels", "read", tmp_path, sheet, "--close")
    cli("run", tmp_path)
    summary = (tmp_path / "summary.md").read_text("utf-8").replace("\\", "")
    assert "| mine | 11 of 11 |" in summary
    assert "| one |" not in summary and "Without people's labels" not in summary
