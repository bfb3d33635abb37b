"""Void votes under a sequential failure, and cases that no juror was asked about under `agreement`."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from verifier.test_agreement import Dice, Json
from verifier.test_rules import finish, results_of
from verifier.test_verifier import edit_results

import voirdire
from support import Service, completion, make, pairs, right_choice, row_of, simulated
from voirdire_verify import verify

SEEDS = range(int(os.environ.get("VOIRDIRE_SEEDS", "4")))
BLANK = 'blank = "loses"'
AGREEMENT = '[findings.f]\ntest = "agreement"\n'


def rehearsed(folder: Path) -> Json:
    """The finding `f`, from results that verify."""
    voirdire.Experiment(folder).rehearse()
    assert verify(folder / "rehearsal")["failures"] == []
    return dict(results_of(folder / "rehearsal")["findings"]["f"])


@pytest.mark.parametrize(
    ("finding", "wave", "outcome"),
    [
        ('test = "sign-flip"', "++++????", "undetermined"),
        ('test = "sign-flip"\ndirection = "less"', "----????", "undetermined"),
        ('test = "sign-flip"', "-------?", "fails"),
        ('test = "ranking"', "++++????", "undetermined"),
        ('test = "ranking"', "0000000?", "undetermined"),  # At best it asks for a wave that was never bought.
        ('test = "ranking"', "+-+-+-0?", "fails"),
    ],
)
def test_a_failure_stands_only_if_it_does_at_best(tmp_path: Path, finding: str, wave: str, outcome: str) -> None:
    def reply(body: Json) -> object:
        """The units of the first wave are as in `wave`, where ? is void."""
        unit = wave[[*dict.fromkeys(map(row_of, service.requests))].index(row_of(body))]
        choice = "A" if unit == "0" or (right_choice(body) == "A") == (unit == "+") else "B"
        return completion("No idea." if unit == "?" else f'{{"preference": "{choice}", "reason": "It is good."}}')

    with closing(Service()) as service:
        service.reply = reply
        found = finish(make(tmp_path, service.juror(), f"[findings.f]\n{finding}\nlooks = 2\n", 16))["findings"]["f"]
    assert (found["outcome"], found["votes"], found["void"]) == (outcome, 16, 2 * wave.count("?"))
    other = "undetermined" if outcome == "fails" else "fails"
    edit_results(tmp_path, lambda results: results["findings"]["f"].update(outcome=other))
    assert ["findings", "f", "outcome"] in [failure["path"] for failure in verify(tmp_path)["failures"]]


def with_void_votes(dice: Dice, folder: Path, kind: str) -> Path:
    single, names = dice.random() < 0.3, ["text", "rival", "third", "fourth"][: dice.randint(2, 4)]
    rows = pairs(dice.randint(6, 24), third=lambda n: f"POOR too <{n}>.", fourth=lambda n: f"POOR again <{n}>.")
    gaps, clustered = dice.pick(0, 0, 0.3), dice.random() < 0.2
    for n, row in enumerate(rows):
        row["cluster"] = f"c{n // 2 if clustered else n}"
        row |= dice.maybe(gaps * (n > 1), **{dice.choice(names[1:]): dice.pick("", row["text"])})
    finding = f'[findings.f]\ntest = "{kind}"\nlooks = {dice.pick(2, 3, 5, 30)}\nalpha = {dice.pick(0.05, 0.2, 0.45)}\n'
    finding += f'missing = "{dice.pick("bound", "bound", "bound", "exclude")}"\n'
    finding += "" if kind == "ranking" else f'direction = "{dice.pick("greater", "less", "either")}"\n'
    juror = simulated(seed=dice.randrange(99), accuracy=dice.pick(0.2, 0.5, 0.8, 1), failure=dice.pick(0.05, 0.2, 0.5))
    arm = f"candidates = {names}" if kind == "ranking" else ""
    return Path(make(folder, juror, finding, rows, 'kind = "single"' * single, f"{arm}\n{BLANK}"))


@pytest.mark.parametrize("kind", ["sign-flip", "sign", "ranking"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_looks_with_void_votes_verify(seed: int, kind: str, tmp_path: Path) -> None:
    rehearsed(with_void_votes(Dice(seed), tmp_path, kind))


def labelled(count: int) -> list[Json]:
    rows: list[Json] = pairs(count, ann=lambda n: ["text", "rival"][n % 2])
    for n, row in enumerate(rows):
        row |= {"ann_text": "pass", "ann_rival": "fail", "mqm_text": n % 2, "mqm_rival": 0.5}
    return rows


@pytest.mark.parametrize(
    ("task", "people", "sizes", "votes"),
    [
        ("", 'columns = ["ann"]', [3, 3], 12),  # Both rows have a verdict.
        ('kind = "single"', 'scores = ["mqm_*"]', [4, 3], 13),  # Identical passages are asked about, once.
        ('kind = "single"', 'columns = ["ann_*"]', [8, 7], 14),  # The text beside a blank one is a case of its own.
    ],
)
def test_agreement_leaves_out_what_was_not_put(
    tmp_path: Path, task: str, people: str, sizes: list[int], votes: int
) -> None:
    rows = labelled(8)
    rows[6]["rival"], rows[7]["rival"] = "", rows[7]["text"]
    found = rehearsed(make(tmp_path, None, f"[people]\n{people}\n{AGREEMENT}", rows, task, BLANK))
    assert (found["sizes"], found["votes"]) == (sizes, votes)


def with_blanks(dice: Dice, folder: Path, single: bool) -> Path:
    rows = labelled(dice.randint(6, 14))
    for row in rows[2:]:
        row |= dice.pick({}, {}, {"text": ""}, {"rival": ""}, {"rival": " "}, {"rival": row["text"]})
        row |= dice.maybe(0.1, text="", rival="")
    jurors = "".join(simulated(f"j{n}", seed=n, failure=dice.pick(0, 0.3)) for n in range(dice.randint(1, 2)))
    people = dice.pick('columns = ["ann_*"]' if single else 'columns = ["ann"]', 'scores = ["mqm_*"]', 'jurors = ["p"]')
    jurors += simulated("p", seed=9, accuracy=0.6, failure=dice.pick(0, 0.3)) * ("jurors" in people)
    rest = f'[people]\n{people}\n{AGREEMENT}missing = "{dice.pick("bound", "exclude")}"\n'
    return Path(make(folder, jurors, rest, rows, 'kind = "single"' * single, BLANK))


@pytest.mark.parametrize("single", [True, False], ids=["single", "pair"])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_agreement_with_blanks_verifies(seed: int, single: bool, tmp_path: Path) -> None:
    rehearsed(with_blanks(Dice(seed), tmp_path, single))
