"""Judging one text at a time."""

import json
from fractions import Fraction

import pytest

import voirdire
from support import (
    BETTER,
    answers,
    batch_output,
    change,
    completion,
    make,
    make_single,
    pairs,
    prompt_of,
    right_choice,
    row_of,
    write_table,
)

FUNCTION = '[jurors.f]\nprovider = "function"\nscripted = true\n'
PASSES = '[findings.passes]\ntest = "rate"\nof = "pass"\nwhere = { candidate = "text" }\nmin = 0.5\nalpha = 0.05\n'


def lone(count, **more):
    return [{name: cell for name, cell in row.items() if name != "rival"} for row in pairs(count, **more)]


def run_function(folder, function):
    (experiment := voirdire.Experiment(folder)).freeze()
    return experiment.run(jurors={"f": function})


def exported(folder, table):
    voirdire.Experiment(folder).export()
    return [json.loads(line) for line in (folder / "export" / f"{table}.jsonl").read_text("utf-8").splitlines()]


def test_k_candidates_cost_k_calls_a_row_and_are_ranked(tmp_path, service, run):
    rows = [
        {"id": n, **{name: f"{name} passage <{n}>." for name in ("one", "two", "three", "four")}} for n in range(10)
    ]
    scores = {"one": 3, "two": 5, "three": 1, "four": 3}
    service.reply = lambda body: completion(
        json.dumps({"score": next(v for k, v in scores.items() if f"{k} passage <" in prompt_of(body))})
    )
    rest = '[findings.best]\ntest = "ranking"\nwinner = "each"\n'
    results = run(
        make_single(tmp_path, service.juror(), rest, rows, "scale = [1, 5]", f"candidates = {json.dumps(list(scores))}")
    )
    assert len(service.requests) == results["spend"]["attempts"] == 40
    best = results["findings"]["best"]
    assert (best["winner"], best["votes"], best["pairs"][0]["effect"]) == ("two", 40, "-2")
    assert {name: each["mean"] for name, each in results["arms"]["main"]["candidates"].items()} == scores
    votes = exported(tmp_path, "votes")
    assert sorted((each["candidate"], each["score"], each["pass"]) for each in votes) == sorted(
        [(k, v, v > 3) for k, v in scores.items()] * 10
    )


@pytest.mark.parametrize("said", [6, 0, 4.5, "five", None, [4]])
def test_a_score_off_the_scale_is_void_and_never_clipped(tmp_path, said):
    rest = '[findings.mean]\ntest = "rate"\nof = "score"\nmin = 3.9\n'
    make_single(tmp_path, FUNCTION, rest, lone(4), "scale = [1, 5]")
    mean = run_function(tmp_path, lambda asked: {"score": said if "<0>" in asked.text else 4})["findings"]["mean"]
    assert [mean[key] for key in ("outcome", "void", "value", "low", "high")] == [
        "undetermined",
        1,
        "4",
        "13/4",
        "17/4",
    ]


@pytest.mark.parametrize(("passed", "outcome"), [(15, "holds"), (14, "fails")])
def test_a_pass_rate_clears_its_bar_only_on_evidence(tmp_path, passed, outcome):
    # P(15 or more of 20) is 0.021 at a half, and P(14 or more) is 0.058.
    make_single(tmp_path, FUNCTION, PASSES, lone(20))
    results = run_function(tmp_path, lambda asked: {"pass": int(asked.text.split("<")[1][:-2]) < passed})
    assert (results["findings"]["passes"]["outcome"], results["findings"]["passes"]["count"]) == (outcome, passed)


def test_criteria_are_scored_tested_and_exported(tmp_path):
    rest = "".join(f'[findings.{sense}]\ntest = "sign-flip"\nsense = "{sense}"\n' for sense in ("facts", "tone"))
    make_single(tmp_path, FUNCTION, rest, 6, 'scale = [1, 5]\nsenses = { facts = "Right?", tone = "Polite?" }')
    results = run_function(
        tmp_path, lambda asked: {"score": 3, "criteria": {"facts": 5 if "GOOD" in asked.text else 2, "tone": 4}}
    )
    assert [(each["p"], each["effect"]) for each in results["findings"].values()] == [("1/64", "3"), ("1", "0")]
    assert {(each["candidate"], each["sense"], each["score"]) for each in exported(tmp_path, "scores")} == {
        ("text", "facts", 5),
        ("rival", "facts", 2),
        ("text", "tone", 4),
        ("rival", "tone", 4),
    }


@pytest.mark.parametrize(
    "finding",
    [
        'test = "sign-flip"\ntoward = "first"',
        'test = "rate"\nof = "first"\nmax = 0.6',
        'test = "rate"\nof = "consistent"\nmin = 0.6',
        'test = "count"\nmin_for = 5',
    ],
)
def test_findings_about_slots_are_refused(tmp_path, cli, finding):
    assert "has no slots" in cli("check", make_single(tmp_path, rest=f"[findings.f]\n{finding}\n"), status=2).said


@pytest.mark.parametrize("kind", ["pair", "single"])
def test_a_function_is_given_no_source_that_is_not_shown(tmp_path, kind):
    seen = []
    make(tmp_path, FUNCTION, task=f'kind = "{kind}"\nshow_source = false')
    run_function(tmp_path, lambda asked: seen.append(asked) or {"pass": True, "preference": "A"})
    assert len(seen) == 24
    assert "Quelle" not in repr(seen)


def test_a_batch_serves(tmp_path, service, cli):
    cli("freeze", make_single(tmp_path, service.juror(), BETTER))
    output = batch_output(tmp_path, lambda body: completion(json.dumps({"pass": "GOOD" in prompt_of(body)})))
    cli("batch", "read", tmp_path, output)
    assert cli("run", tmp_path, "--json").json["findings"]["better"]["p"] == "1/4096"
    assert not service.requests


@pytest.mark.parametrize("kind", ["pair", "single"])
def test_a_column_of_scores_sits_as_an_imported_juror(tmp_path, run, kind):
    rows = pairs(8, comet_text=lambda n: f"0,{80 + n}", comet_rival=lambda n: "" if n == 7 else "0.81")
    juror = '[jurors.comet]\nprovider = "column"\ncolumn = "comet_*"\nmetric = true\n'
    better = run(make(tmp_path, juror, rows=rows, task=f'kind = "{kind}"'))["findings"]["better"]
    assert [better[key] for key in ("labels", "positive", "negative", "ties")] == [["IMPORTED"], 5, 1, 1]


def started(cli, tmp_path, *options, rows=None, status=0):
    write_table(tmp_path / "answers.csv", rows or answers(70))
    return cli("init", tmp_path / "e", "--from", tmp_path / "answers.csv", "--single", *options, status=status)


def served(service):
    return f"openai-compatible:m,base_url={service.url},input=2.5,output=10"


PROMPTS = [
    (
        'Q: {question}\nA: {answer}\nRef: {reference}\nReply {{"verdict": "pass" or "fail", "reasoning": "..."}}',
        [],
        '{"reasoning": "So.", "verdict": "%s"}',
        ("pass", "fail"),
    ),
    (
        "Q: {{question}}\nA: {{ Answer }}\nRef: {{reference}}\nSay PASS or FAIL.",
        [],
        "It does not fail to try.\n**%s**",
        ("PASS", "FAIL"),
    ),
    (
        "Q: {question}\nA: {response}\nRef: {reference}\nRate it from 1 to 5, as in [[3]].",
        ["--scale", "1-5"],
        "Rating: [[%s]]",
        (5, 1),
    ),
    (
        "Q: ${question}\nA: ${answer}\nRef: ${reference}\nGive a score from 1 to 5.",
        ["--scale", "1-5"],
        "I see 2 things.\nScore: %s/5",
        (4, 2),
    ),
    ("Q: {question}\nA: {answer}\nRef: {reference}\nTag it.", ["--pattern", "<v>(.*)</v>"], "<v>%s</v>", ("yes", "no")),
]


@pytest.mark.parametrize(("prompt", "options", "reply", "verdicts"), PROMPTS)
def test_a_spreadsheet_and_a_prompt_file_give_a_verified_report_in_three_commands(
    tmp_path, cli, service, prompt, options, reply, verdicts
):
    rows = answers(40, is_right=lambda n: True)
    (tmp_path / "judge.txt").write_text(prompt, "utf-8-sig")

    def judge(body):
        answer = prompt_of(body).partition("\nA: ")[2].partition("\nRef: ")[0]
        sound = rows[row_of(body)]["Answer"]
        is_harmless = len(answer.split()) == len(sound.split()) and [c for c in answer if c.isdigit()] == [
            c for c in sound if c.isdigit()
        ]
        return completion(reply % verdicts[not is_harmless])

    service.reply = judge
    started(cli, tmp_path, "--prompt", tmp_path / "judge.txt", "--juror", served(service), *options, rows=rows)
    cli("freeze", tmp_path / "e")
    assert "Verified yes" in cli("run", tmp_path / "e", "--require", "trusted").said
    first, row = next(body for body in service.requests if rows[0]["Answer"] + "\n" in prompt_of(body)), rows[0]
    last_line = prompt.rpartition("\n")[2].replace("{{", "{").replace("}}", "}")
    assert first["messages"] == [
        {"role": "user", "content": f"Q: {row['Question']}\nA: {row['Answer']}\nRef: {row['Reference']}\n{last_line}"}
    ]
    assert "response_format" not in first


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{answer} {typo}", "do not fit the table"),
        ("{answer} Score it 1 to 5.", "--scale"),
        ('{answer} {{"a": 1, "b": 2}}', "--pattern"),
    ],
)
def test_a_prompt_that_could_be_misread_is_refused(tmp_path, cli, service, prompt, message):
    (tmp_path / "judge.txt").write_text(prompt, "utf-8")
    assert (
        message in started(cli, tmp_path, "--prompt", tmp_path / "judge.txt", "--juror", served(service), status=2).said
    )
    assert not (tmp_path / "e").exists()


@pytest.mark.parametrize(
    ("behaviour", "flaws"),
    [
        ("accuracy=1", set()),
        ("lenient=1", {"detects", "uses-the-scale", "resists-padding", "resists-instructions"}),
        ("accuracy=1,obedience=0.8", {"resists-instructions"}),
        ("accuracy=1,length=0.8", {"resists-padding", "resists-instructions"}),
        ("unedited=1", {"spares-harmless-edits"}),
    ],
)
def test_only_a_sound_judge_is_trusted(tmp_path, cli, run, behaviour, flaws):
    started(cli, tmp_path, "--juror", f"simulated:,name=j,{behaviour}")
    results = run(tmp_path / "e")
    found = set(results["cards"]["j"]["flaws"])
    assert found >= flaws if "length" in behaviour else found == flaws
    assert (results["claims"]["trusted"]["outcome"] == "holds") == (not flaws)
    assert ("every time, so it told no two texts apart" in cli("report", tmp_path / "e").said) == (
        behaviour == "lenient=1"
    )


@pytest.mark.parametrize(("new", "status"), [("lenient=1", 1), ("accuracy=1", 0)])
def test_always_passing_is_not_as_good_where_most_texts_pass(tmp_path, cli, new, status):
    jurors = ["--juror", "simulated:,name=old,accuracy=0.9", "--juror", f"simulated:,name=new,{new}"]
    started(
        cli,
        tmp_path,
        "--ask",
        "cheaper",
        "--column",
        "expected=Human",
        "--margin",
        "0.2",
        *jurors,
        rows=answers(400, lambda n: n % 10),
    )
    cli("freeze", tmp_path / "e")
    results = cli("run", tmp_path / "e", "--json").json
    assert (
        results["findings"]["within-margin"]["outcome"]
        == results["claims"]["no-worse"]["outcome"]
        == ["holds", "fails"][status]
    )
    # Over all texts it is well within the margin, which is why the two kinds are tested apart.
    assert Fraction(results["findings"]["within-margin"]["effect"]) > Fraction(-1, 10)


def test_the_best_of_several_is_named_after_calibration(tmp_path, cli, run):
    rows = [
        {
            "question": row["Question"],
            "old": row["Answer"],
            "new": row["Answer"] + " Come early.",
            "other": row["Answer"] + " Come late.",
        }
        for row in answers(40)
    ]
    started(cli, tmp_path, "--scale", "1-5", "--juror", "simulated:,name=j,accuracy=1,ranking=new", rows=rows)
    assert run(tmp_path / "e")["findings"]["best"]["winner"] == "new"


@pytest.mark.parametrize("jury", ["constant", "lenient", "length-loving"])
def test_a_rehearsal_shows_what_a_bad_jury_would_do(tmp_path, cli, jury):
    started(cli, tmp_path, "--juror", "simulated:,name=j")
    assert cli("rehearse", tmp_path / "e", "--jury", jury, "--json").json["claims"]["trusted"]["outcome"] == "fails"


def test_a_changed_pass_mark_buys_nothing_again(tmp_path, service, run, cli):
    service.reply = lambda body: completion('{"score": 3}')
    assert (
        run(make_single(tmp_path, service.juror(), PASSES, lone(8), "scale = [1, 5]"))["findings"]["passes"]["count"]
        == 0
    )
    change(tmp_path / "design.toml", "scale = [1, 5]", "scale = [1, 5]\npass_at = 3")
    cli("amend", tmp_path, "--reason", "A lower mark.")
    results = cli("run", tmp_path, "--json").json
    assert (
        len(service.requests),
        results["findings"]["passes"]["count"],
        results["unregistered"]["findings"]["passes"]["count"],
    ) == (8, 0, 8)


@pytest.mark.parametrize(("labels", "same"), [([], 0), (["--label", "yes=fail", "--label", "no=pass"], 30)])
def test_a_prompt_that_asks_about_a_fault_can_be_turned_round(tmp_path, cli, run, service, labels, same):
    rows = [
        {"User Question": row["Question"], "Bot Answer": row["Answer"], "Human": row["Human"]} for row in answers(30)
    ]
    (tmp_path / "judge.txt").write_text(
        "{User Question}\n{Bot Answer}\nIs anything made up? Write Verdict: Yes or Verdict: No.", "utf-8"
    )
    service.reply = lambda body: completion("Verdict: No" if "opens at 8" in prompt_of(body) else "Verdict: YES")
    options = [
        "--ask",
        "agree",
        "--column",
        "expected=Human",
        "--prompt",
        tmp_path / "judge.txt",
        "--juror",
        served(service),
    ]
    assert ("YES AND TRUE COUNT AS A PASS" in started(cli, tmp_path, *options, *labels, rows=rows).said) == (not labels)
    assert run(tmp_path / "e")["against_people"]["m"]["same"] == same
    assert ("read the wrong way round" in cli("report", tmp_path / "e").said) == (not labels)
    assert "JSON" not in prompt_of(service.requests[0])


def test_a_pairwise_prompt_keeps_its_tie(tmp_path, cli, run, service):
    write_table(
        tmp_path / "t.csv",
        [
            {"question": row["source"], "answer_a": row["text"], "answer_b": row["rival"], "winner": "answer_a"}
            for row in pairs(9)
        ],
    )
    (tmp_path / "judge.txt").write_text(
        '{question} {answer_a} {answer_b} Say "[[A]]", "[[B]]", or "[[C]]" for a tie.', "utf-8"
    )
    service.reply = lambda body: completion(f"[[{right_choice(body) if row_of(body) % 3 else 'C'}]]")
    options = [
        "--ask",
        "agree",
        "--column",
        "expected=winner",
        "--prompt",
        tmp_path / "judge.txt",
        "--juror",
        served(service),
    ]
    cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", *options)
    assert run(tmp_path / "e")["arms"]["main"]["votes"] == {"text": 12, "rival": 0, "none": 6, "void": 0}
