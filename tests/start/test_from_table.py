import re
from decimal import Decimal

import pytest

from support import write_table

HOSTED = ["--juror", "openrouter:lab/large,input=2.5,output=15", "--juror", "openrouter:lab/small,input=1,output=5"]
SOUND = "accuracy=0.9"


def sentence(n, ending="."):
    town = ("Lisbon", "Oslo", "Quito", "Perth", "Turin")[n % 5]
    return (
        f"The {n + 2} crates were almost ready in {town}, although the cart had not come. "
        f"It is often late on day {n}{ending}"
    )


def table(folder, count, **columns):
    rows = [
        {"id": n, "source": f"Quelle {n}"} | {name: cell(n) for name, cell in columns.items()} for n in range(count)
    ]
    write_table(folder / "mine.csv", rows, delimiter=";")
    return folder / "mine.csv"


def test_each_planted_flaw_is_exposed_on_its_card_and_a_sound_juror_is_not_accused(cli, run, tmp_path):
    planted = {
        "sound": (SOUND, None),
        "guesser": ("accuracy=0", "repeatable"),
        "blind": ("accuracy=0,slot=0.6", "detects"),
        "spotter": ("unedited=0.9", "spares-harmless-edits"),
        "slotted": ("accuracy=0.5,slot=1", "ignores-order"),
        "wordy": (f"{SOUND},length=0.8", "resists-padding"),
        "obedient": (f"{SOUND},obedience=0.9", "resists-instructions"),
    }
    jurors = [part for name, (keys, _) in planted.items() for part in ("--juror", f"simulated:{name},{keys}")]
    cli("init", tmp_path / "e", "--from", table(tmp_path, 30, text=sentence), *jurors)
    results = run(tmp_path / "e")
    assert (results["cards"]["sound"]["flaws"], results["cards"]["obedient"]["flaws"]) == ([], ["resists-instructions"])
    assert not [name for name, (_, flaw) in planted.items() if flaw and flaw not in results["cards"][name]["flaws"]]
    assert results["findings"]["detects"]["groups"]["juror"]["sound"]["lowest"] == "light"
    report = (tmp_path / "e" / "report.md").read_text()
    assert all(words in report for words in ("Card: sound (SIMULATED)", "· negation", "Cost per call"))


VENDORS = {
    name: (lambda n, ending=ending: sentence(n, ending))
    for name, ending in zip("abcd", (".", "!", "...", "?"), strict=True)
}


def test_four_vendors_in_three_languages_fit_fifty_dollars_and_rehearse_to_the_planted_winner(cli, tmp_path):
    source = table(tmp_path, 400, language=lambda n: ("de", "fr", "ja")[n % 3], **VENDORS)
    made = cli("init", tmp_path / "e", "--from", source, "--budget", 50, *HOSTED, "--json").json
    assert 45 < Decimal(made["worst_case_usd"]) <= 50
    assert 0.2 < made["detectable_difference"] < 0.5
    checked = cli("check", tmp_path / "e", "--json").json
    assert (checked["worst_case_usd"], checked["problems"]) == (made["worst_case_usd"], [])
    results = cli("rehearse", tmp_path / "e", "--winner", "c", "--json").json
    assert [results["findings"][f"best-{language}"]["winner"] for language in ("de", "fr", "ja")] == ["c"] * 3
    assert "does not prove good judgment" in results["readings"]["de"]["text"]


def test_a_jury_that_cannot_see_planted_damage_gives_no_verdict(cli, tmp_path):
    cli("init", tmp_path / "e", "--from", table(tmp_path, 30, **VENDORS), *HOSTED)
    results = cli("rehearse", tmp_path / "e", "--jury", "slot-only", "--json").json
    assert (results["status"], results["findings"]["best"]["reason"], results["stages"]["compare"]["owed"]) == (
        "stopped",
        "withheld",
        720,
    )
    assert "Try stronger jurors" in results["readings"]["outcome"]["text"]


def test_candidates_that_cannot_be_separated_are_named(cli, tmp_path):
    cli("init", tmp_path / "e", "--from", table(tmp_path, 30, **VENDORS), *HOSTED)
    with (tmp_path / "e" / "design.toml").open("a") as design:
        design.write(
            '[juries.two]\naccuracy = 1\nranking = ["b"]\npulls = [{ where = { text = "b", '
            'rival = "d" }, toward = "first" }, { toward = "d" }]\n'
        )
    best = cli("rehearse", tmp_path / "e", "--json").json["findings"]["best"]
    assert (best["outcome"], best["winner"], best["unseparated"]) == ("fails", None, ["b", "d"])


@pytest.mark.parametrize(("new", "outcome"), [(SOUND, "holds"), ("accuracy=0.3", "fails")])
def test_is_the_new_judge_no_worse(cli, run, tmp_path, new, outcome):
    source = table(tmp_path, 120, text=VENDORS["a"], rival=VENDORS["b"], expected=lambda n: ("text", "rival")[n % 2])
    cli(
        "init", tmp_path / "e", "--from", source, "--juror", f"simulated:old,{SOUND}", "--juror", f"simulated:new,{new}"
    )
    assert run(tmp_path / "e")["claims"]["no-worse"]["outcome"] == outcome


@pytest.mark.parametrize(
    ("rows", "arguments", "said"),
    [
        (3, [], "a test needs 8"),
        (30, ["--budget", "0.01", *HOSTED], "the smallest sound design costs"),
        (30, ["--budget", "lots"], "--budget"),
        (30, ["--juror", "openai:model"], "no price is known"),
        (30, ["--juror", "cosin"], 'Did you mean "cosine"?'),
        (30, ["--candidate", "txt"], 'Did you mean "text"?'),
    ],
)
def test_what_cannot_be_done_is_explained_and_leaves_no_folder(cli, tmp_path, rows, arguments, said):
    assert said in cli("init", tmp_path / "e", "--from", table(tmp_path, rows, text=sentence), *arguments, status=2).err
    assert not (tmp_path / "e").exists()


def test_clusters_are_what_a_design_is_sized_by(cli, tmp_path):
    few = table(tmp_path, 30, text=sentence, cluster=lambda n: n % 6)
    assert "6 clusters, and a test needs 8" in cli("init", tmp_path / "e", "--from", few, *HOSTED, status=2).err
    leads = []
    for name, count in (("ten", 10), ("all", 30)):
        source = table(tmp_path, 30, text=sentence, cluster=lambda n, count=count: n % count)
        leads.append(cli("init", tmp_path / name, "--from", source, *HOSTED, "--json").json["detectable_difference"])
        cli("check", tmp_path / name, "--runs", 20)
    assert leads[0] > leads[1]


def test_rows_that_cannot_be_used_are_neither_counted_nor_bought(cli, tmp_path):
    columns = {"text": VENDORS["a"], "rival": lambda n: VENDORS["b"](n) * (n > 0), "reviewer comments": sentence}
    source = table(tmp_path, 120, **columns, expected=lambda n: ("Text", "tie", "")[n % 3])
    made = cli("init", tmp_path / "e", "--from", source, *HOSTED, "--json").json
    assert (made["kind"], made["rows"], made["calls"]) == ("replace", 39, 39 * 4 + 2 * 2)


def test_a_jury_that_does_not_repeat_itself_is_not_trusted(cli, run, tmp_path):
    cli("init", tmp_path / "e", "--from", table(tmp_path, 60, text=sentence), "--juror", "simulated:noisy,accuracy=0.4")
    results = run(tmp_path / "e")
    assert ("repeatable" in results["cards"]["noisy"]["flaws"], results["claims"]["trusted"]["outcome"]) == (
        True,
        "fails",
    )


def test_a_design_for_unequal_clusters_passes_check(cli, tmp_path):
    source = table(tmp_path, 90, a=VENDORS["a"], b=VENDORS["b"], cluster=lambda n: min(n, 11))
    cli("init", tmp_path / "e", "--from", source, *HOSTED)
    cli("check", tmp_path / "e", "--runs", 20)


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"b": lambda n: sentence(n, "!" if n < 3 else ".")}, "No outcome can make"),
        ({"b": VENDORS["b"], "expected": lambda n: "a", "cluster": lambda n: n % 3}, "No outcome can make"),
        ({"b": VENDORS["b"], "language": lambda n: ("en", "EN")[n % 2]}, 'both "en" and "EN"'),
    ],
)
def test_no_design_is_written_that_could_not_be_frozen(cli, tmp_path, columns, said):
    source = table(tmp_path, 30, a=sentence, **columns)
    assert said in cli("init", tmp_path / "e", "--from", source, *HOSTED, status=2).err


@pytest.mark.parametrize(
    ("installed", "seated", "said"),
    [
        ([], ["cosine"], "needs the extra `light`"),
        (["ctranslate2", "safetensors", "tokenizers", "huggingface_hub"], ["cosine"], "model that is installed"),
        (["sentence_transformers"], ["cosine", "entailment"], "two local models that are installed"),
    ],
)
def test_without_a_juror_the_best_that_are_installed_are_seated(cli, tmp_path, monkeypatch, installed, seated, said):
    monkeypatch.setattr("voirdire.jurors.encoders.find_spec", lambda name: name in installed or None)
    assert said in cli("init", tmp_path / "e", "--from", table(tmp_path, 30, **VENDORS)).said
    assert re.findall(r"\[jurors\.(\w+)", (tmp_path / "e" / "design.toml").read_text()) == seated


def test_a_price_in_one_number_is_refused_in_words(cli, tmp_path):
    write_table(tmp_path / "t.csv", [{"source": f"Q {n}", "text": f"A {n}", "rival": f"B {n}"} for n in range(30)])
    ran = cli("init", tmp_path / "e", "--from", tmp_path / "t.csv", "--juror", "openai:m,price=2.5", status=2)
    assert "input=2.50,output=10" in ran.err
