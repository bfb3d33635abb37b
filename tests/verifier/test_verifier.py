"""The verifier's own arithmetic, and that it can fail."""

import ast
import csv
import io
import itertools
import json
import math
import random
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from fractions import Fraction
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

import voirdire
import voirdire_verify
from voirdire_verify import describe, mutate, mutations, stats, verify, words
from voirdire_verify.materials import split_rows
from voirdire_verify.record import sha256, uri
from voirdire_verify.replay import escaped

Json = dict[str, Any]
PACKAGE = Path(voirdire_verify.__file__).parent
RULE = {"min_for": 0, "max_for": None, "min_against": 0, "max_against": None, "unanimous_jurors": 0, "either": False}
SIMULATED_MUTATIONS = [True] * 8 + [None] * 5  # It has no chat juror, money, gate, parent or person.
DESIGN = """
format = 1
title = "Small"
task = { question = "Which?", senses = { accuracy = "It is right." } }
jurors = { a = { provider = "simulated", accuracy = 0.8 }, b = { provider = "simulated", failure = 0.2 } }
texts = { one = { file = "one.txt" }, two = { file = "two.txt" } }
passages = { cut = { text = "one", start = "'It was", before = "The end" } }
overlaps = { apart = { text = "cut", against = "two", n = 4 } }
operators = { damage = { mechanical = ["number"] } }
findings = { better = { test = "sign-flip", arm = "main" }, rule = { test = "count", min_for = 3 } }
claims = { both = { all = ["better", "rule"] } }
[arms]
main = { pairs = "pairs.csv" }
damaged = { pairs = "pairs.csv", operator = "damage" }
prose = { items = [{ id = "p", text = "cut", rival = "two" }] }
"""


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("small")
    rows = "".join(f"There are {n} bees.,Bees are {n}.\n" for n in range(2, 8))
    files = {"design.toml": DESIGN, "pairs.csv": f"text,rival\n{rows}", "two.txt": "It was a day like others.\n"}
    for name, text in (files | {"one.txt": "She spoke. “It was a ﬁne\nday,” she said. The end.\n"}).items():
        (folder / name).write_text(text, encoding="utf-8")
    voirdire.Experiment(folder).rehearse()
    return folder / "rehearsal"


@pytest.fixture
def folder(rehearsal: Path, tmp_path: Path) -> Path:
    return Path(shutil.copytree(rehearsal, tmp_path / "a copy?#%41"))


def edit_results(folder: Path, change: Callable[[Json], object]) -> None:
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    change(results)
    (folder / "results.json").write_text(json.dumps(results), encoding="utf-8")


def append(db: sqlite3.Connection, **event: object) -> None:
    seq, head = db.execute("SELECT seq, hash FROM events ORDER BY seq DESC").fetchone()
    body = json.dumps({"time": "2026-12-25T19:00:00.000Z", **event})
    db.execute("INSERT INTO events VALUES (?, ?, ?)", (seq + 1, body, sha256((head + body).encode())))
    db.commit()


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_known_answers() -> None:
    nine = [(juror, (1, 1, 2)) for juror in "aaabbbccc"]
    seven = RULE | {"min_for": 7, "max_against": 0}
    assert stats.rule_chance(seven, nine) == Fraction(36 * 4 + 9 * 2 + 1, 4**9)
    assert stats.rule_chance(seven | {"unanimous_jurors": 2}, nine) == Fraction(9 * 4 + 9 * 2 + 1, 4**9)
    assert stats.sign_flip([1] * 8 + [-1, 0]) == Fraction(1 + 9, 2**9)
    assert stats.sign_flip([]) == 1
    assert stats.permutation([1, 1, 1], [0, 0, 0]) == Fraction(1, 20)
    assert stats.holm([Fraction(3, 100), Fraction(1, 100), Fraction(4, 100)]) == [Fraction(n, 100) for n in (6, 3, 6)]
    assert stats.margin_tail(2, 0, Fraction(1, 2)) == Fraction(7, 16)  # At q = 1/4, all but two wins.
    assert stats.mean_of_means([[1, 1, 0], [1], [1]]) == Fraction(8, 9)


@pytest.mark.parametrize(
    ("n", "plus", "minus", "margin", "p"),
    [
        (20, 2, 1, "0.2", 0.021029),
        (80, 4, 4, "0.1", 0.010535),
        (100, 3, 8, "0.1", 0.095952),
        (130, 13, 13, "0.1", 0.008475),
    ],
)
def test_known_answers_by_score(n: int, plus: int, minus: int, margin: str, p: float) -> None:
    assert float(stats.score_tail(n, plus, minus, Fraction(margin))) == pytest.approx(p, abs=1e-6)


def test_a_supremum_at_an_end_is_exact() -> None:
    assert stats.score_tail(28, 0, 0, Fraction(1, 10)) == Fraction(9, 10) ** 28
    assert stats.score_tail(5, 0, 5, Fraction(1, 10)) == stats.score_tail(0, 0, 0, Fraction(1, 10)) == 1


def test_shares_by_cluster() -> None:
    m, alpha = Fraction(3, 10), Fraction(1, 20)
    for hits in range(10):
        tail = sum(math.comb(9, k) * m**k * (1 - m) ** (9 - k) for k in range(hits, 10))
        assert Fraction(*stats.binomial_tail(9, hits, m)) == tail
    groups = [(3, 3), (3, 3), (1, 2), (0, 1)]
    wealth = sum(math.prod(1 + Fraction(k, 16) * (h - m * n) / (m * 4) for h, n in groups) for k in (1, 2, 4, 8, 14))
    assert Fraction(*stats.bets(groups, 4, m)) == 5 / wealth
    assert Fraction(*stats.bets([(0, 2)], 2, m)) == 1
    ends = [(0, -1), (0, 0), (1, 0), (1, 1)]
    assert [stats.shown_above([(h, 1)], 1, Fraction(end), alpha) for h, end in ends] == [True, False, True, False]


@pytest.mark.parametrize("seed", range(10))
def test_statistics_agree_with_enumeration(seed: int) -> None:
    dice = random.Random(seed)
    totals = [dice.choice([-3, -1, 1, 2, 7]) for _ in range(12)]
    sums = map(sum, itertools.product(*[(total, -total) for total in totals]))
    assert stats.sign_flip(totals) == stats.mean(total >= sum(totals) for total in sums)
    chosen = itertools.combinations(totals, 5)
    assert stats.permutation(totals[:5], totals[5:]) == stats.mean(sum(c) >= sum(totals[:5]) for c in chosen)

    def holds(scores: list[int]) -> bool:
        unanimous = sum(all(s == 1 for j, s in zip(jurors, scores, strict=True) if j == one) for one in set(jurors))
        return scores.count(1) >= 2 and scores.count(-1) <= 1 and unanimous >= seed % 3

    jurors = dice.choices("abc", k=6)
    rule = RULE | {"min_for": 2, "max_against": 1, "unanimous_jurors": seed % 3, "either": True}
    every = itertools.product((1, 0, -1), repeat=6)
    share = stats.mean(holds(list(scores)) or holds([-s for s in scores]) for scores in every)
    assert stats.rule_chance(rule, [(juror, (1, 1, 1)) for juror in jurors]) == share


@pytest.mark.parametrize("seed", range(10))
def test_overlap_agrees_with_a_plain_search(seed: int) -> None:
    dice = random.Random(seed)
    a, b = (dice.choices("xy", k=dice.randint(0, 60)) for _ in range(2))
    b += a[: 4 * seed]

    def shared(n: int) -> int:
        first, second = ({tuple(side[i : i + n]) for i in range(len(side) - n + 1)} for side in (a, b))
        return len(first & second)

    assert words.overlap(" ".join(a), " ".join(b), 5, None) == (shared(5), max(filter(shared, range(61))))


def test_words() -> None:
    assert list(words.tokens("It’s 'Straße' a''b x2y 日本")) == ["it's", "strasse", "a", "b", "x", "y", "日", "本"]
    assert words.count_words("two words 日本語 ภาษา") == 5
    assert words.locate('"So - on...', "He: “So\n—— on… no") == (4, 14)


@given(st.text('a é"\\\n\x7f\u2028') | st.text())
def test_the_quick_escape_is_jsons(text: str) -> None:
    assert escaped(text) == json.dumps(text, ensure_ascii=False)[1:-1].encode()


@given(st.text('a ,"\n\\\0\x85', min_size=20), st.booleans(), st.booleans())
def test_rows_are_split_as_by_csv(text: str, quoted: bool, skip_spaces: bool) -> None:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    rows = csv.reader(io.StringIO(text), skipinitialspace=skip_spaces, quoting=quoting)
    table = {"delimiter": ",", "quoted": quoted, "skip_spaces": skip_spaces}
    assert [row or [""] for row in split_rows(io.StringIO(text), table)] == [row or [""] for row in rows]


def test_it_verifies_and_writes_nothing(folder: Path) -> None:
    before, verification = contents(folder), verify(folder)
    assert verification["verified"] and verification["checked"] > 150
    assert "not an invoice" in describe(verification)
    assert describe(verification).count("descriptive") == 1 and "key_audits" not in describe(verification)
    assert ["notes", "key_audits"] in [entry["path"] for entry in verification["unverified"]]
    assert [mutation["caught"] for mutation in mutations(folder)["mutations"]] == SIMULATED_MUTATIONS
    assert contents(folder) == before


def test_recomputation_and_not_the_chain_catches_each_mutation(folder: Path) -> None:
    assert mutate.trial(folder, mutate.Copy.nothing) == []
    for mutation in mutations(folder)["mutations"]:
        assert not any(word in mutation["message"] for word in ("hash", "signature", "record.head")), mutation


def test_mutations_prove_nothing_on_a_folder_that_fails(folder: Path) -> None:
    edit_results(folder, lambda results: results.update(title="Other"))
    assert [mutation["caught"] for mutation in mutations(folder)["mutations"]] == [False] * 13


@pytest.mark.parametrize(
    ("change", "path"),
    [
        (lambda r: r["findings"].update(extra={}), ["findings", "extra"]),
        (lambda r: r["findings"]["better"].update(bounded="holds"), ["findings", "better", "bounded"]),
        (lambda r: r["findings"]["rule"]["groups"]["juror"].update(c={}), ["findings", "rule", "groups", "juror", "c"]),
        (lambda r: r["claims"].pop("both"), ["claims", "both"]),
        (lambda r: r.update(format=True), ["format"]),
        (lambda r: r["arms"]["main"]["votes"].update(none=0.0), ["arms", "main", "votes", "none"]),
        (lambda r: r["findings"]["better"].update(effect="7"), ["findings", "better", "effect"]),
        (lambda r: r["notes"].update(limitations=["None."]), ["notes", "limitations"]),
        (lambda r: r["record"].update(head="0" * 64), ["record", "head"]),
        (lambda r: r["record"].update(events=10**6), []),
    ],
)
def test_a_changed_result_fails_at_its_path(folder: Path, change: Callable[[Json], object], path: list[str]) -> None:
    edit_results(folder, change)
    assert [failure["path"] for failure in verify(folder)["failures"]] == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m["design"]["findings"]["better"].update(test="tarot"), "'tarot' is unknown"),
        (lambda m: m["design"]["findings"]["better"].update(alpha="0.5"), "default of findings.better.alpha"),
        (lambda m: m["design"]["findings"]["rule"].update(min_for=2), "min_for is 3"),
        (lambda m: m["calls"].pop(), "has no rival-first call"),
        (lambda m: m["items"][0].update(text="Other words."), "is not what its file has"),
        (lambda m: m["materials"]["texts"]["one"]["steps"][0]["changes"].insert(0, [0, 1, "X"]), "alters letters"),
        (lambda m: m["materials"]["passages"]["cut"].update(start=0), "its landmarks give"),
        (lambda m: m["materials"]["overlaps"]["apart"]["two"].update(longest_run=1), "longest=3"),
        (lambda m: m.update(items=None), "malformed"),
    ],
)
def test_a_changed_manifest_fails(folder: Path, change: Callable[[Json], object], message: str) -> None:
    failures = mutate.trial(folder, lambda copy: copy.with_manifest(lambda manifest: (change(manifest), True)[1]))
    assert message in describe({"failures": failures})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE events SET body = body || ' ' WHERE seq = 5", "chain is broken at event 5"),
        ("UPDATE blobs SET data = x'00' WHERE rowid = 1", "does not have that hash"),
        ("UPDATE events SET body = '[' WHERE seq = 5", "chain is broken"),
        ("DROP TABLE blobs", "malformed"),
    ],
)
def test_a_damaged_record_fails(folder: Path, statement: str, message: str) -> None:
    with closing(sqlite3.connect(folder / "record.sqlite")) as db, db:
        db.execute(statement)
    assert message in describe(verify(folder))


@pytest.mark.parametrize("name", ["record.sqlite", "results.json"])
@pytest.mark.parametrize("data", [b"", b"[]", b"\xff" * 999, b"[" * 99_999])
def test_rubbish_is_a_failure_and_no_error(folder: Path, name: str, data: bytes) -> None:
    (folder / name).write_bytes(data)
    assert not verify(folder)["verified"]


def test_later_events_are_seen_in_a_live_log(folder: Path, tmp_path: Path) -> None:
    values = [{"path": ["findings", "better", "p"], "message": "It did not reproduce.\x1b[2J"}]
    with closing(sqlite3.connect(folder / "record.sqlite")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        append(db, kind="withdrawn", values=values)
        assert verify(folder)["failures"] == values
        assert "\x1b" not in describe(verify(folder))
        for name, left_out in ("whole", "none"), ("no index", "*-shm"):
            copy = Path(shutil.copytree(folder, tmp_path / name, ignore=shutil.ignore_patterns(left_out)))
            before = contents(copy)
            assert verify(copy)["failures"] == values
            assert contents(copy) == before
        append(db, kind="reanalysed", reason="Mended.")
        assert verify(folder)["verified"] and "rest on the first" in verify(folder)["notes"][1]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (PureWindowsPath(r"\\server\share\a b?"), "file:////server/share/a%20b%3F"),
        (PureWindowsPath(r"C:\a"), "file:///C:/a"),
        (PurePosixPath("/é#%"), "file:///%C3%A9%23%25"),
    ],
)
def test_the_uri_of_a_record_has_no_host(path: PurePath, name: str) -> None:
    assert uri(path) == name


def test_it_imports_only_the_standard_library() -> None:
    for path in PACKAGE.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names, path


def test_it_runs_alone(folder: Path, tmp_path: Path) -> None:
    shutil.copytree(PACKAGE, tmp_path / "alone" / "voirdire_verify")
    start = "import runpy, sys; sys.path.append('alone'); runpy.run_module('voirdire_verify', run_name='__main__')"

    def run(*arguments: object) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-I", "-S", "-c", start, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)

    done = run(folder, "--json", "--attempts")
    assert done.returncode == 0
    assert {attempt["provider"] for attempt in json.loads(done.stdout)["attempts"]} == {"simulated"}
    assert run(tmp_path).returncode == 2
    edit_results(folder, lambda results: results.update(title="Other"))
    assert run(folder).returncode == 1
    edit_results(folder, lambda results: results.update(format=2))
    assert run(folder).returncode == 2
