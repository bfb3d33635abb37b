import csv
import json
import random
import re
import shutil
import sqlite3

import pytest

import voirdire
from support import (
    BETTER,
    ROOT,
    batch_output,
    change,
    completion,
    discerning,
    make,
    make_single,
    pairs,
    prompt_of,
    row_of,
    simulated,
    write_table,
)
from voirdire.design.problem import OF_KNOWN_ROWS

WEEKLY = list(csv.DictReader((ROOT / "examples/tables/weekly.csv").read_text("utf-8").splitlines()))


def edited(rows, numbers):
    return [row | {"text": f"GOOD new passage <{n}>."} if n in numbers else row for n, row in enumerate(rows)]


@pytest.fixture
def follow(cli, tmp_path):
    """Starts a successor on these rows."""

    def started(old, name, rows, *options):
        write_table(tmp_path / f"{name}.csv", rows)
        cli("init", tmp_path / name, "--like", old, "--from", tmp_path / f"{name}.csv", *options)
        return tmp_path / name

    return started


@pytest.fixture
def old(tmp_path, service, run):
    run(make(tmp_path / "old", service.juror(), rows=40))
    service.requests.clear()
    return tmp_path / "old"


def test_only_changed_rows_and_a_small_sample_are_bought(old, follow, service, cli):
    new = follow(old, "new", edited(pairs(40), range(4)))
    checked = cli("check", new, "--json").json
    assert (checked["calls"], checked["adopted"]) == (16, 72)
    cli("freeze", new)
    assert "72 answers from the earlier run" in cli("run", new, "--require", "better").said
    assert sorted(row_of(body) for body in service.requests if "user" not in body) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert (
        sorted(body["user"] for body in service.requests if "user" in body) == ["replicate-1"] * 4 + ["replicate-2"] * 4
    )
    results = cli("report", new, "--json").json
    assert (results["spend"]["usd"], results["spend"]["attempts"]) == ("0.0160", 16)
    assert results["arms"]["main"]["units"]["for"] == 40
    assert (results["labels"], results["reuse"]["answers"], results["reuse"]["jurors"]["mine"]["same"]) == ([], 72, 4)
    cli("export", new)
    attempts = list(map(json.loads, (new / "export/attempts.jsonl").read_text().splitlines()))
    assert sum(bool(each["origin"]) for each in attempts) == 72


def test_rows_without_ids_may_move_and_an_answer_serves_once(tmp_path, service, run, follow):
    rows = without_ids(pairs(13))
    run(old := make(tmp_path / "old", service.juror(), rows=rows[1:]))
    assert run(follow(old, "new", [*rows, rows[5]]))["reuse"]["answers"] == 24


def test_voids_are_adopted_and_repeats_and_probes_are_not(tmp_path, service, run, follow):
    service.reply = lambda body: completion("no idea") if row_of(body) == 3 else discerning(body)
    rest = BETTER + "[repeats]\ncalls = 5\n[probe]\nmax_tokens = 200\n"
    run(old := make(tmp_path / "old", service.juror(), rest))
    service.reply = discerning
    results = run(follow(old, "new", pairs(12)))
    assert results["arms"]["main"]["votes"]["void"] == results["reuse"]["void"] == 2
    bought = {name: stage["attempts"] for name, stage in results["spend"]["stages"].items()}
    assert bought == {"probe": 2, "recheck": 6, "repeats": 5}


@pytest.mark.parametrize(
    ("before", "after", "adopted"),
    [
        ("max_tokens = 200", "max_tokens = 300", 0),
        ("model-mine", "model-other", 0),
        ("/v1", "/v2", 0),
        ("more accurate", "better", 0),
        ("2.50", "3.00", 80),
    ],
)
def test_the_request_and_the_endpoint_must_be_the_same(old, follow, run, before, after, adopted):
    change((new := follow(old, "new", pairs(40))) / "design.toml", before, after)
    results = run(new)
    assert (results["reuse"]["answers"], results["labels"]) == (adopted, [])


def test_a_new_finding_on_old_answers_is_unregistered_in_every_generation(old, follow, run, cli):
    new = follow(old, "new", pairs(40))
    change(new / "design.toml", "[budget]", '[findings.late]\ntest = "sign"\n[budget]')
    assert "after-the-parent" in cli("check", new).said
    findings = run(new)["findings"]
    assert (findings["better"]["labels"], findings["late"]["labels"]) == ([], ["UNREGISTERED"])
    assert "UNREGISTERED" in cli("run", new, "--require", "late", status=1).err
    assert run(third := follow(new, "third", pairs(40)))["reuse"]["changed"] == ["late"]
    assert run(follow(third, "fourth", edited(pairs(40), range(40))))["labels"] == []


def test_choosing_rows_after_the_answers_unregisters_everything(old, follow, run):
    new = follow(old, "new", pairs(40))
    change(new / "design.toml", 'pairs = "pairs.csv"', 'pairs = "pairs.csv"\nsample = { size = 20 }')
    assert run(new)["findings"]["better"]["labels"] == ["UNREGISTERED"]


def test_rows_that_were_dropped_are_counted_in_the_report(old, follow, run):
    assert run(new := follow(old, "new", edited(pairs(40), range(9))[5:]))["reuse"]["dropped_rows"] == 5
    assert "5 rows of the earlier run are gone" in (new / "summary.md").read_text()


def test_a_judge_that_has_changed_is_noticed_and_bought_afresh(old, follow, run, cli, service):
    service.reply = lambda body: completion('{"preference": "%s"}' % ("B" if '"A"' in str(discerning(body)) else "A"))
    results = run(new := follow(old, "new", pairs(40)))
    assert (results["findings"]["better"]["labels"], results["reuse"]["jurors"]["mine"]["p"]) == (["DRIFTED"], "1/81")
    assert "DRIFTED" in cli("run", new, "--require", "better", status=1).err
    assert run(follow(new, "third", pairs(40)))["reuse"]["answers"] == 0


def test_a_noisy_judge_has_not_drifted(tmp_path, service, run, follow):
    coin = random.Random(1)
    service.reply = lambda body: completion(json.dumps({"preference": coin.choice("AB")}))
    run(old := make(tmp_path / "old", service.juror(), rows=200, ceiling="5"))
    juror = run(follow(old, "new", pairs(200)))["reuse"]["jurors"]["mine"]
    assert juror["same"] < juror["rechecked"] / 2 and not juror["drifted"]


def test_an_amendment_keeps_the_answers_and_their_recheck(old, follow, cli, service):
    new = follow(old, "new", edited(pairs(40), [0]), "--budget", "0.001")
    cli("freeze", new)
    cli("run", new, status=3)
    change(new / "design.toml", 'reuse = "parent.sqlite"\n', "")
    assert "reuse cannot change" in cli("amend", new, "--reason", "escape", status=2).err
    change(new / "design.toml", "format = 1", 'reuse = "parent.sqlite"\nformat = 1')
    change(new / "design.toml", "0.001", "1")
    assert cli("amend", new, "--reason", "money", "--json").json["changed"] == ["operations"]
    cli("run", new, "--require", "better")
    assert len(service.requests) == 2 + 8


def test_single_judgments_from_a_batch_are_adopted(tmp_path, service, run, follow, cli):
    service.reply = lambda body: completion(json.dumps({"pass": "GOOD" in str(body["messages"])}))
    cli("freeze", old := make_single(tmp_path / "old", service.juror(), BETTER))
    voirdire.Experiment(old).read_batch([batch_output(old, service.reply)])
    cli("run", old)
    results = run(follow(old, "new", edited(pairs(12), [0])))
    assert (results["reuse"]["answers"], results["findings"]["better"]["p"]) == (23, "1/4096")


def test_a_successor_stands_alone_and_does_not_grow(old, follow, run, cli):
    sizes = []
    for generation in range(3):
        run(new := follow(old, f"week{generation}", pairs(40)))
        shutil.rmtree(old)
        cli("verify", old := new)
        sizes.append((new / "parent.sqlite").stat().st_size)
    assert sizes[2] <= 1.05 * sizes[1]


def test_what_cannot_be_adopted_is_refused_with_its_cause(old, tmp_path, cli, follow):
    new = follow(old, "new", pairs(40))
    (new / "parent.sqlite").write_bytes(b"no database at all" * 100)
    assert "parent.sqlite cannot be used" in cli("freeze", new, status=2).err
    write_table(table := tmp_path / "other.csv", [{"source": "a", "text": "b", "draft": "c"}])
    again = ("init", tmp_path / "other", "--like", old, "--from", table)
    assert 'no column "rival"' in cli(*again, status=2).err
    assert "keeps the whole design" in cli(*again, "--juror", "simulated", status=2).err
    with sqlite3.connect(old / "record.sqlite") as db:
        db.execute("UPDATE blobs SET data = replace(data, 'It is good', 'It is fine') WHERE instr(data, 'It is good')")
    assert "does not verify" in cli(*again, status=1).err
    assert not (tmp_path / "other").exists()


def test_an_amendment_that_is_undone_still_verifies(old, follow, run, cli):
    run(new := follow(old, "new", pairs(40)))
    for before, after in (("Nummer 7", "Zahl 7"), ("Zahl 7", "Nummer 7")):
        change(new / "pairs.csv", before, after)
        cli("amend", new, "--reason", "A cell.")
    cli("run", new, "--require", "better")


def test_rows_that_the_parent_amended_away_are_counted_too(old, follow, run, cli):
    write_table(old / "pairs.csv", pairs(30))
    cli("amend", old, "--reason", "Fewer.")
    cli("run", old)
    assert run(follow(old, "new", pairs(30)))["reuse"]["dropped_rows"] == 10


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"cluster": lambda n: n}, "regrouped"),
        ({"expected": lambda n: "text"}, "relabelled"),
        ({"cluster": lambda n: f"renamed {n // 2}", "expected": lambda n: "rival" if n < 3 else "text"}, None),
    ],
)
def test_a_table_that_changes_the_analysis_of_known_answers_is_refused(
    tmp_path, service, run, follow, cli, changes, code
):
    columns = {"cluster": lambda n: f"document {n // 2}", "expected": lambda n: "rival" if n < 3 else ""}
    run(old := make(tmp_path / "old", service.juror(), rows=pairs(12, **columns)))
    frozen = cli("freeze", follow(old, "new", pairs(12, **columns | changes)), status=1 if code else 0)
    assert not code or f"[{code}:" in frozen.err


@pytest.mark.parametrize("was_made", [False, True])
def test_a_recheck_that_an_amendment_dropped_is_unreadable_only_if_it_was_made(old, follow, cli, service, was_made):
    cli("freeze", new := follow(old, "new", pairs(40)))
    if was_made:
        service.reply = lambda body: completion("no idea")
        cli("run", new)
        service.reply = discerning
    change(new / "design.toml", "model-mine", "model-other")
    cli("amend", new, "--reason", "Another model.")
    assert ("no readable answer" in cli("run", new).said) == was_made


def test_an_amendment_says_that_new_rows_take_no_earlier_answers(old, follow, cli):
    cli("freeze", new := follow(old, "new", pairs(30)))
    change(new / "design.toml", "ceiling = 2", "ceiling = 22")
    assert "asked afresh" not in cli("amend", new, "--reason", "More money.").said
    write_table(next(new.glob("*.csv")), pairs(40))
    assert "20 new calls will be asked afresh" in cli("amend", new, "--reason", "The whole table.").said


@pytest.mark.parametrize("is_run", [False, True])
def test_rows_that_came_and_went_are_missed_only_if_they_were_judged(old, follow, cli, run, is_run):
    write_table(old / "pairs.csv", pairs(50))
    cli("amend", old, "--reason", "More rows.")
    if is_run:
        cli("run", old)
    write_table(old / "pairs.csv", pairs(40))
    cli("amend", old, "--reason", "Undone.")
    cli("report", old)
    assert run(follow(old, "new", pairs(40)))["reuse"].get("dropped_rows", 0) == (10 if is_run else 0)


def test_a_recheck_that_gives_no_answer_is_told(old, follow, run, service):
    service.reply = lambda body: completion("no idea")
    run(new := follow(old, "new", pairs(40)))
    assert "gave no readable answer. It may have changed" in (new / "summary.md").read_text()


@pytest.mark.parametrize("amended_first", [False, True])
@pytest.mark.parametrize(
    ("key", "code"), [('cluster = "doc"', "regrouped"), ('where.doc = ["d0", "d1"]', "rows-moved")]
)
def test_nor_may_a_findings_own_column_change(tmp_path, service, run, follow, cli, key, code, amended_first):
    run(old := make(tmp_path / "old", service.juror(), BETTER + key, pairs(24, doc=lambda n: f"d{n // 4}")))
    rows = pairs(24, doc=lambda n: f"d{n % 6}")
    if amended_first:
        write_table(old / "pairs.csv", rows)
        cli("amend", old, "--reason", "Regrouped.")
        cli("run", old)
    assert f"[{code}:" in cli("freeze", follow(old, "new", rows), status=1).err


def test_nor_may_known_rows_be_picked_by_filling_in_blanks(tmp_path, service, run, follow, cli):
    run(
        old := make(
            tmp_path / "old",
            service.juror(),
            BETTER + 'where.topic = "law"',
            pairs(12, topic=lambda n: "law" * (n < 6)),
        )
    )
    assert "[rows-moved:" in cli("freeze", follow(old, "new", pairs(12, topic=lambda n: "law")), status=1).err


def test_nor_by_moving_them_to_another_arms_table(tmp_path, service, run, cli):
    make(old := tmp_path / "old", service.juror(), BETTER + '[arms.other]\npairs = "other.csv"', pairs(6))
    write_table(old / "other.csv", pairs(12)[6:])
    run(old)
    write_table(tmp_path / "pairs.csv", pairs(9))
    cli("init", tmp_path / "new", "--like", old, "--from", tmp_path / "pairs.csv")
    assert "[rows-moved:" in cli("freeze", tmp_path / "new", status=1).err


def test_labels_are_held_to_the_registered_ones_even_where_an_amendment_moved_the_rows(
    tmp_path, service, run, follow, cli
):
    def labelled(label):
        return without_ids(pairs(8, expected=lambda n: label))

    run(old := make(tmp_path / "old", service.juror(), rows=labelled("rival")))
    write_table(old / "pairs.csv", rows := labelled("text")[1:])
    cli("amend", old, "--reason", "Relabelled.")
    cli("run", old)
    assert "[relabelled:" in cli("freeze", follow(old, "new", rows), status=1).err


def with_another_arm(folder, service, run, other):
    make(folder, service.juror(), BETTER + '[arms.other]\npairs = "other.csv"', pairs(6))
    write_table(folder / "other.csv", other)
    run(folder)
    return folder


def test_nor_by_pointing_two_arms_at_one_table(tmp_path, service, run, follow, cli):
    new = follow(with_another_arm(tmp_path / "old", service, run, pairs(12)[6:]), "pairs", pairs(12))
    change(new / "design.toml", "other.csv", "pairs.csv")
    assert "[rows-moved:" in cli("freeze", new, status=1).err


def test_nor_by_moving_rows_that_an_amendment_added(tmp_path, service, run, follow, cli):
    old = with_another_arm(tmp_path / "old", service, run, pairs(14)[12:])
    write_table(old / "other.csv", pairs(14)[6:])
    cli("amend", old, "--reason", "More rows.")
    cli("run", old)
    assert "[rows-moved:" in cli("freeze", follow(old, "pairs", pairs(12)), status=1).err


@pytest.mark.parametrize(("factor", "column"), [("cluster", "cluster"), ("item", "id")])
def test_nor_by_renaming_the_rows_that_a_finding_picks(tmp_path, service, run, follow, cli, factor, column):
    where = f"where.{factor} = {json.dumps([f'n{n}' for n in range(8)])}"
    run(old := make(tmp_path / "old", service.juror(), BETTER + where, pairs(12, **{column: lambda n: f"n{n}"})))
    cli("freeze", follow(old, "same", pairs(13, **{column: lambda n: f"n{n}"})))
    renamed = pairs(12, **{column: lambda n: f"n{11 - n}"})
    assert "[rows-moved:" in cli("freeze", follow(old, "new", renamed), status=1).err


def test_nor_by_turning_known_pairs_round(tmp_path, service, run, follow, cli):
    run(old := make(tmp_path / "old", service.juror()))
    assert (
        "6 rows with known answers" in cli("freeze", follow(old, "new", turned(pairs(6)) + pairs(12)[6:]), status=1).err
    )


def test_a_parent_that_lost_a_juror_by_amendment_still_gives_the_others_answers(tmp_path, service, run, follow, cli):
    run(old := make(tmp_path / "old", service.juror() + service.juror("two")))
    change(old / "design.toml", service.juror("two"), "")
    cli("amend", old, "--reason", "Retired.")
    cli("run", old)
    assert run(follow(old, "new", pairs(12)))["reuse"]["answers"] == 24


def test_a_source_that_no_juror_sees_does_not_hide_turned_pairs(tmp_path, service, run, follow, cli):
    run(old := make(tmp_path / "old", service.juror(), task="show_source = false"))
    rows = [row | {"source": f"{row['source']} v2"} for row in turned(pairs(12))]
    assert "[rows-moved:" in cli("freeze", follow(old, "new", rows), status=1).err


@pytest.mark.parametrize("rewritten", [range(1, 12), []])
def test_once_the_texts_are_the_baseline_one_may_go_back_to_the_old_wording(tmp_path, service, run, follow, rewritten):
    rest = BETTER + 'descriptive = true\n[arms.other]\npairs = "other.csv"'
    write_table(make(old := tmp_path / "old", service.juror(), rest) / "other.csv", pairs(14)[12:])
    run(old)
    rows = edited([row | {"rival": row["text"]} for row in pairs(12)], rewritten)
    rows[0]["text"] = pairs(1)[0]["rival"]
    assert run(follow(old, "pairs", rows))["reuse"]["answers"] == 2 + 4
    assert "go back to the old baseline's wording" in (tmp_path / "pairs" / "summary.md").read_text()


def without_ids(rows):
    return [{name: cell for name, cell in row.items() if name != "id"} for row in rows]


def turned(rows):
    return [row | {"text": row["rival"], "rival": row["text"]} for row in rows]


def promoted(rows):
    return [row | {"rival": row["text"], "text": f"{row['text']} Anew."} for row in rows]


ROWS = pairs(12, topic=lambda n: "law" if n < 8 else "art")
TWINS = [*ROWS, ROWS[0] | {"id": "twin"}]
BY_TOPIC = {"arm": 'where.topic = "law"', "rest": BETTER + '[arms.art]\npairs = "pairs.csv"\nwhere.topic = "art"'}
BY_ITEM = {"rest": BETTER + f"where.item = {json.dumps([row['id'] for row in ROWS])}"}


@pytest.mark.parametrize("maker", [make, make_single])
@pytest.mark.parametrize(
    ("design", "before", "after", "code"),
    [
        ({}, ROWS, turned(ROWS), "rows-moved"),
        ({}, ROWS, turned(ROWS[:3]) + edited(ROWS, [5])[3:], "rows-moved"),
        (BY_TOPIC, ROWS, pairs(12, topic=lambda n: "law" if n < 10 else "art"), "rows-moved"),
        ({}, pairs(12, cluster=lambda n: n), pairs(12, cluster=lambda n: max(n, 3)), "regrouped"),
        ({}, pairs(16, cluster=lambda n: f"r{n - n % 2}"), pairs(16), "regrouped"),
        ({}, ROWS, turned(ROWS[:11]) + promoted(ROWS[11:]), "rows-reverted"),
        ({}, ROWS, promoted(ROWS), None),
        ({}, ROWS, promoted(ROWS[:5]) + ROWS[5:], None),
        ({}, ROWS, [ROWS[0] | {"text": ROWS[0]["rival"]}, *ROWS[1:]], None),
        ({}, without_ids(TWINS), without_ids(edited(TWINS, [0])[::-1]), None),
        ({}, ROWS, [ROWS[0] | {"id": "first", "text": "GOOD and new."}, *ROWS], None),
        (BY_ITEM, TWINS, edited(TWINS, [0]), None),
    ],
)
def test_known_answers_keep_their_part(tmp_path, run, follow, cli, maker, design, before, after, code):
    run(old := maker(tmp_path / "old", rows=before, **{"rest": BETTER} | design))
    problems = cli("check", follow(old, "new", after), "--json", status=None).json["problems"]
    assert [each["code"] for each in problems if each["code"] in OF_KNOWN_ROWS] == ([code] if code else [])


def test_known_scores_may_not_be_paired_anew(tmp_path, run, follow, cli):
    run(old := make_single(tmp_path / "old", rest=BETTER, task="show_source = false"))
    rows = [row | {"rival": other["rival"]} for row, other in zip(pairs(12), pairs(12)[::-1], strict=True)]
    assert "[regrouped:" in cli("freeze", follow(old, "new", rows), status=1).err


@pytest.mark.parametrize("maker", [make, make_single])
def test_a_candidate_may_take_the_wording_of_another(tmp_path, run, follow, maker):
    rows = pairs(12, third=lambda n: f"FAIR passage <{n}>.")
    arm, rest = 'candidates = ["text", "rival", "third"]', '[findings.best]\ntest = "ranking"'
    run(old := maker(tmp_path / "old", rest=rest, rows=rows, arm=arm))
    assert run(follow(old, "new", [rows[0] | {"text": rows[0]["rival"]}, *rows[1:]]))["labels"] == ["SIMULATED"]


def test_a_disposition_does_not_keep_moved_rows_off_the_first_screen(tmp_path, run, follow):
    run(old := make(tmp_path / "old"))
    new = follow(old, "new", turned(pairs(12)))
    change(
        new / "design.toml",
        "[budget]",
        '[dispositions.rows-moved]\ndecision = "rebutted"\nreason = "A slip."\n[budget]',
    )
    run(new)
    assert "or a column that picks them. The author says: A slip." in (new / "summary.md").read_text()


@pytest.mark.parametrize("options", [[], ["--single"]])
def test_a_table_may_have_fewer_rows_than_the_sample_that_init_wrote(tmp_path, cli, run, follow, options):
    write_table(table := tmp_path / "weekly.csv", WEEKLY)
    cli(
        "init",
        old := tmp_path / "old",
        "--from",
        table,
        "--ask",
        "regress",
        "--margin",
        "25%",
        "--juror",
        "simulated",
        *options,
    )
    run(old)
    assert run(follow(old, "new", WEEKLY[:-1]))["reuse"]["dropped_rows"] == 1


def test_a_candidate_may_go_from_one_rivals_wording_to_anothers(tmp_path, cli, run, follow):
    rows = [
        {"id": n, "source": f"Q {n}.", "a": f"GOOD <{n}>.", "b": f"FAIR <{n}>.", "c": f"POOR <{n}>."} for n in range(12)
    ]
    rows[0]["b"] = rows[0]["c"]
    run(
        old := make(
            tmp_path / "old", rest='[findings.best]\ntest = "ranking"', rows=rows, arm='candidates = ["a", "b", "c"]'
        )
    )
    rows[0]["b"] = rows[0]["a"]
    assert run(follow(old, "new", rows))["labels"] == ["SIMULATED"]


def test_a_second_table_does_not_hide_dropped_rows(tmp_path, service, cli, run, follow):
    rows = without_ids(pairs(8) + turned(pairs(14)[8:]))
    make(old := tmp_path / "old", service.juror(), BETTER + '[arms.other]\npairs = "other.csv"', rows)
    write_table(old / "other.csv", without_ids(pairs(40)[20:]))
    run(old)
    cli("run", old, "--require", "better", status=1)
    results = run(new := follow(old, "pairs", rows[:8]))
    cli("run", new, "--require", "better")
    assert results["reuse"]["dropped_rows"] == 6


def test_nor_does_an_arm_of_planted_errors(tmp_path, service, cli, run, follow):
    rows = pairs(8, use=lambda n: "yes") + turned(pairs(14, use=lambda n: "yes")[8:])
    rest = (
        BETTER
        + '[operators.damage]\nmechanical = ["number"]\n'
        + '[arms.calibrate]\npairs = "pairs.csv"\noperator = "damage"\nlanguage = "en"'
    )
    rows = [row | {k: row[k] + " It has 25 rooms." for k in ("text", "rival")} for row in rows]
    run(old := make(tmp_path / "old", service.juror(), rest, rows, arm='where.use = "yes"'))
    cli("run", old, "--require", "better", status=1)
    results = run(new := follow(old, "new", rows[:8] + [row | {"use": "no"} for row in rows[8:]]))
    cli("run", new, "--require", "better")
    assert results["reuse"]["dropped_rows"] == 6


def test_known_losses_that_are_blanked_out_of_a_ranking_are_counted(tmp_path, service, cli, run, follow):
    def reply(body):
        first, second = map(int, re.findall(r"grade (\d)", prompt_of(body)))
        return completion(json.dumps({"preference": "A" if first > second else "B"}))

    service.reply = reply
    rows = [
        {
            "id": n,
            "source": f"Q {n}.",
            "a": f"grade {9 if n < 12 else 1} <{n}>.",
            "b": f"grade 5 <{n}>.",
            "c": f"grade 3 <{n}>.",
        }
        for n in range(22)
    ]
    arm = 'candidates = ["a", "b", "c"]\nblank = "skip"'
    run(old := make(tmp_path / "old", service.juror(), '[findings.best]\ntest = "ranking"', rows, arm=arm))
    cli("run", old, "--require", "best", status=1)
    run(new := follow(old, "new", rows[:12] + [row | {"a": ""} for row in rows[12:]]))
    cli("run", new, "--require", "best")
    assert "10 rows of the earlier run are gone, or have lost a text" in (new / "summary.md").read_text()


def test_moved_rows_stay_on_the_first_screen_while_their_answers_are_passed_on(tmp_path, service, cli, run, follow):
    run(old := make(tmp_path / "old", service.juror(), rows=turned(pairs(12))))
    cli("run", old, "--require", "better", status=1)
    mid = follow(old, "mid", pairs(12))
    change(
        mid / "design.toml",
        "[budget]",
        '[dispositions.rows-moved]\ndecision = "rebutted"\nreason = "A slip."\n[budget]',
    )
    run(mid)
    for name in ("third", "fourth"):
        run(mid := follow(mid, name, pairs(12)))
        assert "In an earlier run, 12 rows with known answers" in (mid / "summary.md").read_text()
    run(new := follow(mid, "new", edited(pairs(12), range(12))))
    assert "known answers" not in (new / "summary.md").read_text()


@pytest.mark.parametrize("is_first", [True, False])
def test_a_row_put_above_others_without_ids_is_warned_of_before_they_are_bought_again(
    tmp_path, service, run, cli, is_first
):
    new_row, *rows = without_ids(pairs(13))
    grown = [new_row, *rows] if is_first else [*rows, new_row]
    run(sampled := make(tmp_path / "sampled", rows=rows, arm="sample = { size = 6 }"))
    write_table(table := tmp_path / "grown.csv", grown)
    assert ("put new rows last" in cli("init", tmp_path / "new", "--like", sampled, "--from", table).said) == is_first

    run(old := make(tmp_path / "old", service.juror(), rows=rows))
    write_table(old / "pairs.csv", grown)
    assert ("with new rows last" in cli("amend", old, "--reason", "One more.").said) == is_first
    if is_first:
        write_table(old / "pairs.csv", [*rows, new_row])
        cli("amend", old, "--reason", "As advised.")
    cli("run", old)
    assert len(service.requests) == 26


def test_rows_that_one_amendment_added_and_another_dropped_are_counted(tmp_path, service, cli, run, follow):
    run(old := make(tmp_path / "old", service.juror(), rows=6))
    for rows in (30, 18):
        write_table(old / "pairs.csv", pairs(rows))
        cli("amend", old, "--reason", "Other rows.")
        cli("run", old)
    assert run(follow(old, "new", pairs(18)))["reuse"]["dropped_rows"] == 12


def test_a_candidate_that_loses_every_text_is_counted(tmp_path, service, run, follow):
    rows = pairs(22, third=lambda n: f"FAIR passage <{n}>.")
    arm = 'candidates = ["text", "rival", "third"]\nblank = "loses"'
    run(old := make(tmp_path / "old", service.juror(), '[findings.best]\ntest = "ranking"', rows, arm=arm))
    assert run(follow(old, "new", [row | {"text": ""} for row in rows]))["reuse"]["dropped_rows"] == 22


def test_a_new_table_may_have_fewer_calls_than_the_repeats(tmp_path, service, cli, run, follow):
    run(old := make(tmp_path / "old", service.juror(), BETTER + "[repeats]\ncalls = 24"))
    service.requests.clear()
    results = run(new := follow(old, "new", pairs(11)))
    assert len(service.requests) == 22 + 2 * results["reuse"]["jurors"]["mine"]["rechecked"]
    cli("verify", new)


@pytest.mark.parametrize(
    ("looks", "shift", "is_said"), [("looks = 4", 1, True), ("looks = 4", 0, False), ("", 1, False)]
)
def test_a_second_chance_to_stop_is_on_the_first_screen(tmp_path, service, run, follow, looks, shift, is_said):
    run(old := make(tmp_path / "old", service.juror(), BETTER + looks, 60))
    rows = [row | {"id": f"r{(n + shift) % 60}"} for n, row in enumerate(pairs(60))]
    run(new := follow(old, "new", rows))
    assert ("reads them in another order" in (new / "summary.md").read_text("utf-8")) == is_said


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_new_table_has_an_encoding_of_its_own(tmp_path, service, cli, run, encoding):
    rows = [row | {"source": f"{row['source']} Größe"} for row in pairs(12)]
    rest = BETTER + '[texts.table]\nfile = "pairs.csv"\nencoding = "cp1252"\n'
    table = make(old := tmp_path / "old", service.juror(), rest, rows) / "pairs.csv"
    (again := tmp_path / "again.csv").write_bytes(table.read_text("utf-8").encode(encoding))
    table.write_bytes(table.read_text("utf-8").encode("cp1252"))
    change(old / "design.toml", 'pairs = "pairs.csv"', 'pairs = "table"')
    run(old)
    command = ["init", tmp_path / "new", "--like", old, "--from", again]
    if encoding != "utf-8":
        assert "--encoding cp1252" in cli(*command, status=2).err
        command += ["--encoding", encoding]
    cli(*command)
    reuse = run(tmp_path / "new")["reuse"]
    assert (reuse["answers"], reuse["changed"]) == (24, [])


def test_a_design_that_includes_a_shared_file_has_a_successor(tmp_path, service, run, follow):
    (tmp_path / "jury.toml").write_text(service.juror())
    run(old := make(tmp_path / "old", "", top='include = ["../jury.toml"]'))
    assert run(follow(old, "new", pairs(13)))["reuse"]["answers"] == 24


def test_rows_that_one_amendment_added_and_another_turned_are_moved(tmp_path, service, cli, run, follow):
    run(old := make(tmp_path / "old", service.juror(), rows=6))
    losing = [row | {"text": row["rival"], "rival": row["text"]} for row in pairs(24)[6:]]
    for rows in (pairs(6) + losing, pairs(24)):
        write_table(old / "pairs.csv", rows)
        cli("amend", old, "--reason", "Other rows.")
        cli("run", old)
    assert "rows-moved" in cli("freeze", follow(old, "new", pairs(24)), status=1).err


def test_a_shared_judgment_is_repeated_only_in_its_first_arm(tmp_path, run, follow):
    rows = pairs(12, third=lambda n: f"FAIR passage <{n}>.")
    other = '[arms.other]\npairs = "pairs.csv"\ncandidates = ["third", "rival"]\n'
    rest = BETTER + other + '[repeats]\ncalls = 12\narms = ["other"]\n'
    run(old := make_single(tmp_path / "old", None, rest, rows, arm='candidates = ["text", "rival"]'))
    assert run(follow(old, "new", rows[:11]))["stages"]["repeats"]["calls"] == 11


def test_a_label_that_an_amendment_added_is_held_like_any_other(tmp_path, service, cli, run, follow):
    def labelled(label):
        return pairs(20, human=lambda n: "text" if n < 10 else label)

    run(old := make(tmp_path / "old", service.juror(), BETTER + '[people]\ncolumns = ["human"]', labelled("")))
    write_table(old / "pairs.csv", labelled("rival"))
    cli("amend", old, "--reason", "The rest are labelled.")
    cli("run", old)
    cli("freeze", follow(old, "same", labelled("rival")))
    assert "[relabelled:" in cli("freeze", follow(old, "turned", labelled("text")), status=1).err


def test_files_are_paired_by_name_before_order(tmp_path, service, cli, run):
    def week(name, numbers):
        (folder := tmp_path / name).mkdir()
        for system, word in (("ours", "GOOD"), ("baseline", "POOR")):
            rows = [{"id": n, "source": f"Quelle {n}.", "text": f"{word} passage <{n}>."} for n in numbers]
            write_table(folder / f"{system}.csv", rows)
        return folder

    table = '[findings.best]\ntest = "ranking"\n[texts.table]\nfile = "../1/ours.csv"\nalso = ["../1/baseline.csv"]\n'
    make(old := tmp_path / "old", service.juror(), table, arm='candidates = ["ours", "baseline"]')
    change(old / "design.toml", 'pairs = "pairs.csv"', 'pairs = "table"')
    week("1", range(12))
    assert run(old)["findings"]["best"]["winner"] == "ours"
    later = week("2", range(12, 24))
    cli("init", new := tmp_path / "new", "--like", old, "--from", later / "baseline.csv", "--from", later / "ours.csv")
    assert run(new)["findings"]["best"]["winner"] == "ours"
    newer = (later / "baseline.csv").rename(later / "newer.csv")
    rolled = cli("init", tmp_path / "rolled", "--like", old, "--from", newer, "--from", later / "ours.csv", status=2)
    assert "by its place another" in rolled.err


def test_two_shared_files_of_one_name_stay_two(tmp_path, service, cli, run):
    for at, month in enumerate(("jan", "feb", "mar", "apr")):
        (tmp_path / month).mkdir()
        rows = [{name: cell for name, cell in row.items() if name != "id"} for row in pairs(24)[6 * at : 6 * at + 6]]
        write_table(tmp_path / month / "rows.csv", rows)
    table = '[texts.table]\nfile = "../jan/rows.csv"\nalso = ["../feb/rows.csv"]\n'
    make(old := tmp_path / "old", service.juror(), BETTER + table)
    change(old / "design.toml", 'pairs = "pairs.csv"', 'pairs = "table"')
    run(old)
    service.requests.clear()
    cli(
        "init",
        tmp_path / "new",
        "--like",
        old,
        "--from",
        tmp_path / "mar/rows.csv",
        "--from",
        tmp_path / "apr/rows.csv",
    )
    run(tmp_path / "new")
    assert set(map(row_of, service.requests)) == set(range(12, 24))


def test_a_budget_replaces_a_ceiling_that_is_included(tmp_path, service, run, follow):
    make(old := tmp_path / "old", service.juror(), top='include = ["../money.toml"]')
    change(old / "design.toml", "[budget]\nceiling = 2.00", "")
    (tmp_path / "money.toml").write_text("[budget]\nceiling = 2.00\n")
    run(old)
    assert "ceiling = 3" in next(follow(old, "new", pairs(13), "--budget", "3").rglob("*money.toml")).read_text()


@pytest.mark.parametrize(
    "names", [("test.src", "test.ours", "test.base"), ("source/out.txt", "ours/out.txt", "base/out.txt")]
)
def test_files_of_one_stem_are_paired_by_name_too(tmp_path, service, cli, run, names):
    def week(folder, numbers):
        for name, line in zip(names, ("Quelle", "GOOD passage", "POOR passage"), strict=True):
            (file := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(f"{line} <{n}>.\n" for n in numbers))
            yield f"--from={file}"

    juror = f"openai-compatible:m,base_url={service.url},max_tokens=200"
    source = names[0].replace("/", "-").removesuffix(".txt")
    cli("init", old := tmp_path / "old", *week("1", range(40)), "--source", source, "--juror", juror)
    cli("freeze", old)
    cli("init", new := tmp_path / "new", "--like", old, *reversed(list(week("2", range(40, 80)))))
    stored = [file.read_text() for file in new.iterdir() if "ours" in file.name]
    assert stored == ["".join(f"GOOD passage <{n}>.\n" for n in range(40, 80))]


def test_a_row_may_leave_the_sample_and_stay_among_the_planted_errors(tmp_path, run, follow):
    def rows(count):
        return [row | {side: row[side] + " It has 25 rooms." for side in ("text", "rival")} for row in pairs(count)]

    planted = '[operators.damage]\nmechanical = ["number"]\n[arms.planted]\npairs = "pairs.csv"\noperator = "damage"'
    run(old := make_single(tmp_path / "old", None, BETTER + planted, rows(20), arm="sample = { size = 12 }"))
    assert run(follow(old, "new", rows(30)))["reuse"]["answers"]


@pytest.mark.parametrize("amended", ["max_tokens", "one_order"])
def test_answers_that_an_amendment_kept_are_adopted(tmp_path, service, cli, run, follow, amended):
    juror = service.juror(max_tokens=300) if amended == "max_tokens" else simulated(one_order=True)
    run(old := make(tmp_path / "old", juror))
    change(
        old / "design.toml",
        *(("max_tokens = 300", "max_tokens = 400") if amended == "max_tokens" else ("one_order = true", "")),
    )
    cli("amend", old, "--reason", "More.")
    cli("run", old)
    assert run(follow(old, "new", pairs(12)))["reuse"]["answers"] == 24


def test_a_shared_table_of_segments_keeps_its_findings_registered(tmp_path, service, run, follow):
    make(old := tmp_path / "old", service.juror(), BETTER + '[segments.s]\ntable = "../rows.csv"\nsize = 1\n')
    change(old / "design.toml", 'pairs = "pairs.csv"', 'segments = "s"')
    write_table(tmp_path / "rows.csv", pairs(12))
    run(old)
    assert run(follow(old, "new", pairs(12)))["reuse"]["changed"] == []


def test_a_parent_whose_batch_is_out_has_no_successor_yet(tmp_path, service, cli):
    cli("freeze", old := make(tmp_path / "old", service.juror()))
    cli("batch", "write", old)
    assert "is out" in cli("init", tmp_path / "new", "--like", old, "--from", old / "pairs.csv", status=1).err


def aligned(folder, numbers, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        word = {"source": "Quelle", "ours": "GOOD passage"}.get(name, f"POOR {name}")
        (folder / f"{name}.txt").write_text("".join(f"{word} <{n}>.\n" for n in numbers))
    return [f"--from={folder / name}.txt" for name in names]


@pytest.mark.parametrize("shared_first", [True, False])
def test_tables_that_share_a_file_are_replaced_together(tmp_path, service, cli, run, shared_first):
    names, rest = (
        ("source", "ours", "base", "other"),
        BETTER + '[arms.second]\npairs = "other"\ntext = "ours"\nrival = "other"\n',
    )
    for rival in names[2:]:
        first, last = ("source", rival) if shared_first else (rival, "source")
        rest += f'[texts.{rival}]\nfile = "../1/{first}.txt"\nalso = ["../1/ours.txt", "../1/{last}.txt"]\n'
    aligned(tmp_path / "1", range(12), *names)
    make(old := tmp_path / "old", service.juror(), rest, arm='text = "ours"\nrival = "base"')
    change(old / "design.toml", 'pairs = "pairs.csv"', 'pairs = "base"')
    run(old)
    cli("init", tmp_path / "same", "--like", old)
    cli("freeze", tmp_path / "same")
    cli("init", new := tmp_path / "new", "--like", old, *aligned(tmp_path / "2", range(12, 24), *reversed(names)))
    service.requests.clear()
    run(new)
    assert {int(n) for body in service.requests for n in re.findall(r"<(\d+)>", str(body))} == set(range(12, 24))


@pytest.mark.parametrize("given", [["fr"], ["fr", "de"]])
def test_tables_of_one_name_are_told_apart_by_their_folders(tmp_path, service, cli, run, given):
    make(old := tmp_path / "old", service.juror(), BETTER + '[arms.fr]\npairs = "fr/pairs.csv"\n')
    change(old / "design.toml", 'pairs = "pairs.csv"', 'pairs = "de/pairs.csv"')
    for folder, more in ((old, 0), (tmp_path, 1)):
        for language, start in (("de", 0), ("fr", 20)):
            (folder / language).mkdir()
            write_table(folder / language / "pairs.csv", pairs(start + 12 + more)[start:])
    run(old)
    cli("init", new := tmp_path / "new", "--like", old, *(f"--from={tmp_path / each}/pairs.csv" for each in given))
    results = run(new)
    assert (results["reuse"]["answers"], results["arms"]["fr"]["units"]["for"]) == (48, 13)
    assert results["arms"]["main"]["units"]["for"] == 11 + len(given)
