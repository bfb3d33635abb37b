"""Single judgments, columns as jurors and people's labels: the product keeps each rule, and a breach is caught."""

import itertools
import json
import math
import shutil
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import pytest
import tomli_w
from verifier.test_rules import finish, first, forged
from verifier.test_verifier import edit_results

import voirdire
from support import PRICE, Service, completion, prompt_of
from voirdire_verify import buehler, check_manifest, describe, mutations, verify
from voirdire_verify.mutate import Copy
from voirdire_verify.plan import RULES
from voirdire_verify.record import blob, connect, events, sha256

Json = dict[str, Any]
TOP = 'format = 1\ntitle = "Judged"\nbudget = { ceiling = 5 }\ndispatch = { retries = 0 }\n'
SINGLE = """
task = { kind = "single", question = "Is it good?", scale = [1, 5] }
people = { columns = "human_*", random = true }
arms = { main = { pairs = "t.csv", candidates = ["x", "y", "z"] } }
[findings]
passing = { test = "rate", of = "pass", min = 0.1 }
mean = { test = "rate", of = "score", min = 2 }
agrees = { test = "agreement", alpha = 0.25 }
share = { test = "corrected", where = { candidate = "x" }, min = 0.1 }
[jurors]
comet = { provider = "column", column = "comet_*", metric = true, pass_at = 0.5 }
grade = { provider = "column", column = "grade_*" }
raw = { provider = "column", column = "grade_*", prompt = { user = "{{ text }}", pattern = '(\\d)' } }
"""
PAIR = """
task = { question = "Which is better?" }
people = { scores = "human_*", random = true }
arms = { main = { pairs = "t.csv", text = "x", rival = "y" } }
findings = { agrees = { test = "agreement" }, share = { test = "corrected", min = 0.1 } }
jurors = { comet = { provider = "column", column = "comet_*" } }
"""


def experiment(folder: Path, design: str, rows: int = 12) -> Path:
    lines = [",".join(f"{name},comet_{name},grade_{name},human_{name}" for name in "xyz")]
    for n in range(rows):
        cells = (
            f"Row <{n}> by {name}.,0.{(n + k) * 3 % 10},{(n + k) % 5 + 1},{(n + 2 * k) % 5 + 1 if n < 8 else ''}"
            for k, name in enumerate("xyz")
        )
        lines.append(",".join(cells))
    (folder / "t.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "design.toml").write_text(TOP + design, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def judged(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    designs = {"single": SINGLE, "pair": PAIR}
    folders = {name: experiment(tmp_path_factory.mktemp(name), design) for name, design in designs.items()}
    for folder in folders.values():
        finish(folder)
    return folders


def registered(folder: Path) -> tuple[Json, dict[str, bytes]]:
    with connect(folder) as db:
        event = next(e for _, body, _ in events(db) if (e := json.loads(body))["kind"] == "registered")
        manifest = json.loads(blob(db, event["manifest"]))
        return manifest, {name: blob(db, name) for name in manifest["files"].values()}


def caught(folder: Path) -> set[str]:
    """The mutations that apply, none of which may go unseen."""
    found = mutations(folder)["mutations"]
    assert [mutation for mutation in found if mutation["caught"] is False] == []
    return {mutation["name"] for mutation in found if mutation["caught"]}


@pytest.mark.parametrize(
    ("strata", "low", "high"),
    [
        ([(12, 4, 4), (8, 3, 0)], 6, 17),
        ([(60, 12, 11), (40, 8, 1)], 43, 75),
        ([(1160, 58, 54), (840, 42, 6)], 1075, 1332),
        ([(2000, 100, 60), (0, 0, 0)], 1000, 1388),
        ([(2645, 60, 24), (1778, 40, 3)], 847, 1578),
    ],
)
def test_known_bounds(strata: list[buehler.Stratum], low: int, high: int) -> None:
    assert buehler.least_count(*strata) == low
    assert (
        sum(size for size, _, _ in strata) - buehler.least_count(*((size, n, n - k) for size, n, k in strata)) == high
    )


def test_a_chance_of_exactly_one_in_forty_is_not_possible() -> None:
    assert buehler.least_count((40, 1, 1), (0, 0, 0)) == 2


def test_the_search_for_a_bound_agrees_with_enumeration() -> None:
    for one, two in itertools.product(range(6), range(4)):
        fewest = buehler.region((14, 5, one), (9, 3, two))

        def tail(m1: int, m2: int, fewest: list[int] = fewest) -> Fraction:
            ways = (w * sum(buehler.ways(9, 3, m2)[fewest[k] :]) for k, w in enumerate(buehler.ways(14, 5, m1)))
            return Fraction(sum(ways), math.comb(14, 5) * math.comb(9, 3))

        least = min(m1 + m2 for m1 in range(15) for m2 in range(10) if tail(m1, m2) > Fraction(1, 40))
        assert buehler.least_count((14, 5, one), (9, 3, two)) == least


@pytest.mark.parametrize("kind", ["single", "pair"])
def test_mutations_are_caught(judged: dict[str, Path], kind: str) -> None:
    assert caught(judged[kind]) >= {"flipped vote", "swapped order label", "dropped attempt", "unlogged edit"}
    assert [entry for entry in verify(judged[kind])["unverified"] if "unknown" in entry["reason"]] == []


@pytest.mark.parametrize(
    "path",
    [
        "arms.main.votes.pass",
        "arms.main.jurors.comet.units.for",
        "stages.main.calls",
        "findings.passing.count",
        "findings.passing.votes",
        "findings.mean.value",
        "findings.agrees.p",
        "findings.agrees.balanced",
        "findings.share.low",
        "findings.share.high",
        "findings.share.estimate",
        "corrected.grade.low",
        "corrected.grade.labels",
    ],
)
def test_a_changed_figure_fails_at_its_path(judged: dict[str, Path], tmp_path: Path, path: str) -> None:
    def change(table: Json) -> None:
        *outer, last = path.split(".")
        for key in outer:
            table = table[key]
        table[last] = "1/977" if isinstance(table[last], str) else table[last] + 1

    edit_results(folder := Path(shutil.copytree(judged["single"], tmp_path / "copy")), change)
    assert [failure["path"] for failure in verify(folder)["failures"]] == [path.split(".")]


@pytest.mark.parametrize(
    ("kind", "juror", "reply"),
    [
        ("single", "comet", b'{"metric": 0.01}'),
        ("single", "grade", b'{"score": "1.0"}'),
        ("single", "raw", b"It is 1."),
        ("pair", "comet", b'{"preference": "N"}'),
    ],
)
def test_a_column_must_give_its_cells(judged: dict[str, Path], kind: str, juror: str, reply: bytes) -> None:
    def damage(copy: Copy) -> None:
        seq, event = first(copy, "settled", attempt=first(copy, "issued", juror=juror)[1]["attempt"])
        copy.rewrite(seq, event | {"reply": copy.store(reply)})

    assert "is not what its column has" in forged(judged[kind], damage)


def share_an_id(manifest: Json) -> None:
    manifest["calls"][-1][0] = manifest["calls"][0][0]


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("single", share_an_id, "do not ask the same"),
        ("pair", share_an_id, "is repeated"),
        ("single", lambda m: m["calls"].pop(), "has no rival call"),
        ("single", lambda m: m["items"][0].update(expected=1), "nothing is expected"),
        ("single", lambda m: m["items"][0]["fields"].update(human_x="5"), "the field human_x"),
        ("single", lambda m: m["design"]["jurors"]["comet"].update(pass_at=0.9), "pass_at"),
        ("pair", lambda m: m["items"][0]["fields"].pop("comet_y"), "does not ask for"),
    ],
)
def test_a_changed_manifest_fails(
    judged: dict[str, Path], kind: str, change: Callable[[Json], object], message: str
) -> None:
    manifest, blobs = registered(judged[kind])
    assert check_manifest(json.dumps(manifest).encode(), blobs) == []
    change(manifest)
    assert message in describe({"failures": check_manifest(json.dumps(manifest).encode(), blobs)})


GRADES = [4, "5", " Pass ", False, "2,0", 3.0, 2.5, 9, None, "good", [1], "1e0", "−1", True, "+3", "n"]
CRITERIA = [{"criteria": {"style": grade}} for grade in (2, "yes", "4", "good", 1, None, 5)]


@pytest.mark.parametrize(
    ("task", "own", "replies"),
    [
        ('kind = "single"', "", [{"pass": grade} for grade in [0, 1, *GRADES]]),
        (
            'kind = "single", scale = [1, 5], senses = { style = "It reads well." }',
            "",
            [{"score": grade} | more for grade, more in zip(GRADES * 2, itertools.cycle(CRITERIA))],
        ),
        (
            'kind = "single", scale = [1, 5], senses = { style = "It reads well." }',
            'prompt = { user = "{{ text }}", json_key = "a.b", labels = { good = 4, null = "fail" } }',
            [{"a.b": grade} for grade in GRADES] + [{"score": 3}],
        ),
        (
            'senses = { style = "It reads well." }',
            'prompt = { user = "{{ a }} {{ b }}", json_key = "best", labels = { 1 = "A", true = "B" } }',
            [{"best": choice} for choice in (1, " 1 ", True, "b", 1.0, "N", None)] + [{"preference": "A"}],
        ),
    ],
    ids=["pass", "criteria", "single key", "pair key"],
)
def test_a_chat_jurors_replies_are_read_alike(
    service: Service, tmp_path: Path, task: str, own: str, replies: list[Json]
) -> None:
    def reply(body: Json) -> Json:
        row = int(prompt_of(body).partition("Row <")[2].partition(">")[0])
        return completion(json.dumps(replies[row]))

    service.reply = reply
    design = f'task = {{ question = "Is it good?", {task} }}\n[arms.main]\npairs = "t.csv"\ntext = "x"\nrival = "y"\n'
    design += f'[findings.f]\ntest = "sign"\n{service.juror(more=PRICE)}{own}\n'
    votes = finish(experiment(tmp_path, design, len(replies)))["arms"]["main"]["votes"]
    assert 0 < votes["void"] < 2 * len(replies)
    assert caught(tmp_path) >= {"flipped vote", "swapped order label", "temperature changed"}


def test_a_run_that_waits_for_its_labeller_verifies(tmp_path: Path) -> None:
    design = SINGLE.replace('columns = "human_*", random = true', 'jurors = "me", sample = 5')
    results = finish(experiment(tmp_path, design + 'me = { provider = "person" }\n'))
    assert results["stages"]["main"]["owed"] == 15
    assert results["findings"]["share"]["reason"] == "incomplete"


def test_a_text_that_a_damage_arm_shows_first_verifies(tmp_path: Path) -> None:
    design = """
task = { kind = "single", question = "Is it good?", scale = [1, 5] }
people = { columns = "human_*" }
jurors = { j = { provider = "simulated" } }
operators = { damage = { mechanical = "number" } }
[arms]
damaged = { pairs = "t.csv", text = "x", operator = "damage" }
main = { pairs = "t.csv", text = "x", rival = "y" }
[findings]
right = { test = "rate", of = "correct", min = 0.5 }
toward = { test = "sign", toward = "expected" }
agrees = { test = "agreement", alpha = 0.25 }
"""
    assert finish(experiment(tmp_path, design))["findings"]["toward"]["votes"] == 16


def without_nulls(value: Any) -> Any:
    return {k: without_nulls(v) for k, v in value.items() if v is not None} if isinstance(value, dict) else value


def test_an_import_is_checked_against_its_design_file(tmp_path: Path) -> None:
    rows = (f"i{n},j,{side},{'AB'[n % 2]}\n" for n in range(6) for side in ("text", "rival"))
    (tmp_path / "votes.csv").write_text("item,juror,first,preference\n" + "".join(rows), encoding="utf-8")
    voirdire.import_votes(tmp_path / "votes.csv", tmp_path / "in")
    assert "flipped vote" in caught(tmp_path / "in")
    manifest, blobs = registered(tmp_path / "in")
    design = manifest["design"]
    rules = {table: without_nulls(design[table]) for table in RULES}
    for title, message in (design["title"], ""), ("Other", "design.toml.title"):
        file = tomli_w.dumps(rules | {"title": title}).encode()
        manifest["files"]["design.toml"] = sha256(file)
        failures = check_manifest(json.dumps(manifest).encode(), blobs | {sha256(file): file})
        assert bool(failures) == bool(message) and message in describe({"failures": failures})
