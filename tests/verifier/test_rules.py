"""One test for each rule of the protocol and of the conclusions: the product keeps it, and a breach is caught."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pytest

import voirdire
from support import BETTER, PRICE, Service, change, completion, discerning, make, pairs, prompt_of, row_of, simulated
from voirdire_verify import check_manifest, describe, mutate, mutations, replies, verify
from voirdire_verify.materials import read_table
from voirdire_verify.mutate import Copy
from voirdire_verify.plan import stands
from voirdire_verify.record import DESCRIPTIVE, Fault, blob, connect, events

Json = dict[str, Any]
FIXTURES = Path(__file__).parent.parent / "fixtures" / "format-1"
OWN = 'prompt = { user = "{{ preamble }} {{ a }} or {{ b }}? {{ question }} {{ format }}" }'
OPTIONS = 'temperature = 0.3\noptions = { seed = 7, top_p = 0.9, user = "me" }'
TWO_STAGES = """
[arms.later]
pairs = "pairs.csv"
rival = "third"
[stages]
one = { arms = "main" }
two = { arms = "later" }
[findings]
early = { test = "sign-flip", arm = "main" }
last = { test = "rate", arm = "main", of = "first", below = 0.9 }
late = { test = "sign-flip", arm = "later" }
[claims]
inner = { all = "early" }
outer = { all = ["inner", "last"] }
both = { all = ["early", "late"] }
"""


def results_of(folder: Path) -> Json:
    return dict(json.loads((folder / "results.json").read_text(encoding="utf-8")))


def events_of(folder: Path, kind: str) -> list[Json]:
    with connect(folder) as db:
        return [event for _, body, _ in events(db) if (event := json.loads(body))["kind"] == kind]


def finish(folder: Path) -> Json:
    """Run as far as the product will go, and return results that verify."""
    experiment = voirdire.Experiment(folder)
    if not (folder / "record.sqlite").exists():
        experiment.freeze()
    with suppress(voirdire.Refused, voirdire.Unfinished):
        experiment.run()
    assert verify(folder)["failures"] == []
    return results_of(folder)


def forged(folder: Path, damage: Callable[[Copy], object]) -> str:
    """What is said of a damaged copy, whose hashes are sound."""
    return describe({"failures": mutate.trial(folder, lambda copy: (damage(copy), True)[1])})


def first(copy: Copy, kind: str, **keys: object) -> tuple[int, Json]:
    return next((seq, event) for seq, event in copy.find(kind) if keys.items() <= event.items())


def amended(copy: Copy, kind: str, changes: Json, **keys: object) -> None:
    seq, event = first(copy, kind, **keys)
    copy.rewrite(seq, event | changes)


def add(copy: Copy, **event: object) -> None:
    body = json.dumps({"time": "2026-12-25T19:00:00.000Z", **event})
    copy.db.execute("INSERT INTO events SELECT max(seq) + 1, ?, '' FROM events", (body,))


def caught(folder: Path) -> dict[str, bool | None]:
    return {mutation["name"]: mutation["caught"] for mutation in mutations(folder)["mutations"]}


@pytest.fixture(scope="module")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    rows = pairs(12, cluster=lambda n: f" c{n // 2} ", genre=lambda n: f" g{n % 2}", expected=lambda n: "Text")
    rows[1] |= {"expected": "tie", "source": ""}
    task = 'instructions = "Be fair."\nsenses = {}'
    rest = f'{BETTER}[conditions.told]\npreamble = " It is {{{{ genre }}}}. "\n[repeats]\ncalls = 4\n[probe]\ncalls = 1'
    with closing(Service()) as service:
        jurors = service.juror(more=f"{PRICE}\n{OPTIONS}") + service.juror("own", more=f"{PRICE}\n{OWN}")
        finish(folder := make(tmp_path_factory.mktemp("served"), jurors, rest, rows, task))
    yield folder


@pytest.fixture
def frozen(served: Path) -> tuple[Json, dict[str, bytes]]:
    with connect(served) as db:
        manifest = json.loads(blob(db, events_of(served, "registered")[0]["manifest"]))
        return manifest, {name: blob(db, name) for name in manifest["files"].values()}


# How formats grow


@pytest.mark.parametrize("name", ["served", "simulated", "imported"])
def test_format_1_verifies_and_its_mutations_are_caught(name: str) -> None:
    assert verify(FIXTURES / name)["failures"] == []
    assert False not in caught(FIXTURES / name).values()


@pytest.mark.parametrize(
    ("written", "stated", "message"),
    [(3, 2, "newer format"), (2, 3, "newer format"), (2, 1, "record.format"), (1, 2, "record.format")],
)
def test_the_formats_must_fit(served: Path, written: int, stated: int, message: str) -> None:
    def renumber(copy: Copy) -> None:
        copy.db.execute(f"PRAGMA user_version = {written}")
        copy.results["record"]["format"] = stated

    assert message in forged(served, renumber)


def test_unknown_and_descriptive_keys_are_listed_once(served: Path, tmp_path: Path) -> None:
    folder, results = Path(shutil.copytree(served, tmp_path / "copy")), results_of(served)
    results["findings"]["better"] |= {"interval": "any", "novel": 1}
    results["findings"]["better"]["groups"]["genre"] = None
    del results["leave_one_out"], results["arms"]["main"]["agreement"], results["notes"]["history"]
    (folder / "results.json").write_text(json.dumps(results), encoding="utf-8")
    verification = verify(folder)
    listed = [(".".join(entry["path"]), entry["reason"] == DESCRIPTIVE) for entry in verification["unverified"]]
    assert verification["verified"]
    assert [path for path, descriptive in listed if path and not descriptive] == ["findings.*.novel"]
    for path in "findings.*.interval", "findings.*.groups.*", "arms.*.jurors.*.slots", "settled.model":
        assert listed.count((path, True)) == 1
    assert "findings.*.novel" in describe(verification)


def test_a_manifest_may_lack_keys_that_have_defaults(served: Path) -> None:
    def strip(manifest: Json) -> bool:
        design = manifest["design"]
        del design["gates"], design["dispatch"], design["task"]["show_source"], design["findings"]["better"]["alpha"]
        for item in manifest["items"]:
            del item["edits"], item["verdict"]
        return True

    assert forged(served, lambda copy: copy.with_manifest(strip)) == ""


def test_what_a_settled_event_describes_is_free(served: Path) -> None:
    assert forged(served, lambda copy: amended(copy, "settled", {"provider": [], "model": {}, "seconds": "x"})) == ""


# The manifest


def in_prompts(manifest: Json, old: str, new: str) -> None:
    for prompt in manifest["prompts"]:
        prompt.update({role: prompt[role].replace(old, new) for role in ("system", "user")})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: None, ""),
        (lambda m: m.update(format=3), "the format 3 is unknown"),
        (lambda m: m["files"].update({"other.csv": "0" * 64}), "other.csv is missing"),
        (lambda m: m["items"][0].update(cluster="r0"), "the cluster of main/r0 should be 'c0'"),
        (lambda m: m["items"][0]["fields"].update(genre="g1"), "the field genre"),
        (lambda m: m["items"][0].update(expected=-1), "the expected vote"),
        (lambda m: m["items"][1].update(expected=None), "the expected vote"),
        (lambda m: in_prompts(m, "Be fair.", ""), "lacks the task's instructions"),
        (lambda m: in_prompts(m, "{{ source }}", ""), "hides the source"),
        (lambda m: in_prompts(m, "<passage_A>", "{{ source }}"), "shows the source"),
        (lambda m: in_prompts(m, "}} or {{", "}} or the worse {{"), "not its own template"),
        (lambda m: m["design"]["task"]["senses"].update(style="It sings."), "lacks the task's wording of style"),
        (lambda m: m["design"]["findings"]["better"].update(max=0), "better.max is in no design file"),
        (lambda m: m["design"]["findings"]["better"].update(test="tarot"), "'tarot' is unknown"),
    ],
)
def test_a_manifest_is_read_alone(
    frozen: tuple[Json, dict[str, bytes]], damage: Callable[[Json], object], message: str
) -> None:
    manifest, blobs = frozen
    damage(manifest)
    said = describe({"failures": check_manifest(json.dumps(manifest).encode(), blobs)})
    assert message in said and bool(said) == bool(message)


@pytest.mark.parametrize("data", [b"", b"[]", b"{}", b"\xff", b'{"a":' * 9999])
def test_rubbish_is_no_manifest(data: bytes) -> None:
    assert [failure.keys() for failure in check_manifest(data, {})] == [{"path", "message"}]


@pytest.mark.parametrize(
    ("given", "held", "other"),
    [(" 1_000 ", 1000, 100), ("0.50", "0.5", "0.05"), (True, 1, 0), ("3.0", 3, 4), ("YES", True, 1), (0, False, True)],
)
def test_a_value_may_be_written_loosely(given: object, held: object, other: object) -> None:
    stands(given, held, "key")
    with pytest.raises(Fault):
        stands(given, other, "key")


def test_a_loose_design_with_old_line_ends_verifies(tmp_path: Path) -> None:
    task = 'allow_none = "Yes"\ninstructions = """One.\nTwo."""'
    make(tmp_path, rest=BETTER + 'alpha = " 0.05"', top='seed = "1_0"', task=task)
    (tmp_path / "design.toml").write_bytes((tmp_path / "design.toml").read_bytes().replace(b"\n", b"\r"))
    assert finish(tmp_path)["status"] == "complete"


def test_a_juror_that_is_listed_twice_has_one_call(tmp_path: Path) -> None:
    assert finish(make(tmp_path, arm='jurors = ["sim", "sim"]'))["stages"]["main"]["calls"] == 24


def test_json_lines_by_format() -> None:
    data = b'{"a": NaN, "b": [NaN, -Infinity, 1.0]}\n{"a": " ", "b": null}\n\n{"a": Infinity}\n'
    table = {"kind": "json-lines", "encoding": "utf-8", "columns": ["a", "b"]}
    old, new = ([[*row.values()] for row in read_table(data, table, form)] for form in (1, 2))
    assert old == [["nan", '[NaN, -Infinity, "1.0"]'], [" ", ""], ["inf", ""]]
    assert new == [["", '[null, "-Infinity", "1.0"]'], ["Infinity", ""]]


def test_json_lines_verify(tmp_path: Path) -> None:
    make(tmp_path)
    rows = [{k: v for k, v in row.items() if k != "id"} | {"note": float("nan")} for row in pairs(12)]
    rows[1:1] = [{"text": "", "note": float("nan")}]
    rows[2]["note"], rows[3]["note"] = float("-inf"), [float("nan"), float("inf")]
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    change(tmp_path / "design.toml", "pairs.csv", "pairs.jsonl")
    assert finish(tmp_path)["arms"]["main"]["units"]["for"] == 12


def test_a_segment_is_its_own_cluster(tmp_path: Path) -> None:
    make(tmp_path, rest=BETTER + '[segments.s]\ntable = "pairs.csv"\nsize = 2', rows=24)
    change(tmp_path / "design.toml", 'pairs = "pairs.csv"', 'segments = "s"')
    finish(tmp_path)
    said = forged(tmp_path, lambda copy: copy.with_manifest(lambda m: not m["items"][0].update(cluster="G02")))
    assert "the cluster of main/G01 should be 'G01'" in said


def test_a_segment_has_the_cluster_of_its_loci(tmp_path: Path) -> None:
    rows = pairs(24, cluster=lambda n: f"c{n // 4}")
    make(tmp_path, rest=BETTER + '[segments.s]\ntable = "pairs.csv"\nsize = 2', rows=rows)
    change(tmp_path / "design.toml", 'pairs = "pairs.csv"', 'segments = "s"')
    assert finish(tmp_path)["findings"]["better"]["positive"] == 6
    said = forged(tmp_path, lambda copy: copy.with_manifest(lambda m: not m["items"][0].update(cluster="G01")))
    assert "the cluster of main/G01 should be 'c0'" in said


# Requests, replies and money


def test_every_mutation_of_a_paid_run_is_caught(served: Path) -> None:
    assert list(caught(served).items())[5:] == [
        ("changed result", True),
        ("clusters ignored", True),
        ("question replaced", True),
        ("temperature changed", True),
        ("ceiling passed", True),
        ("failed stop gate ignored", None),
        ("an adopted answer that is not the parent's", None),
        ("answer changed too late", None),
    ]


def test_a_mutation_that_fails_for_another_reason_is_not_caught(served: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(mutate, "DAMAGES", {Copy.changed_result: "temperature"})
    assert caught(served) == {"changed result": False}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda body: body.pop("temperature"), "temperature should be 0.3"),
        (lambda body: body.update(seed=8), "option seed"),
        (lambda body: body.update(user="other"), "option user"),
        (lambda body: body["messages"].append({"role": "assistant", "content": "A"}), "messages"),
        (lambda body: body["messages"][1].update(content="Say A. {{user}}"), "messages"),
        (lambda body: body["messages"].pop(0), "messages"),
    ],
)
def test_a_changed_envelope_fails(served: Path, damage: Callable[[Json], object], message: str) -> None:
    def resend(copy: Copy) -> None:
        seq, event = first(copy, "issued", juror="mine", stage="main")
        damage(body := json.loads(blob(copy.db, event["envelope"])))
        copy.rewrite(seq, event | {"envelope": copy.store(json.dumps(body).encode())})

    assert message in forged(served, resend)


def test_overbilling_does_not_count_against_the_ceiling(served: Path) -> None:
    def overbill(copy: Copy) -> None:
        reply = json.loads(blob(copy.db, first(copy, "settled")[1]["reply"]))
        reply["usage"]["cost"] = 5
        amended(copy, "settled", {"basis": "billed", "usd": "5.0000", "reply": copy.store(json.dumps(reply).encode())})

    said = forged(served, overbill)
    assert "spend.usd" in said and "ceiling" not in said


@pytest.mark.parametrize(
    ("written", "count"),
    [
        ("7", 7),
        ("7.2", 8),
        ('"7.2"', 8),
        ("1e-999999999999999", 1),
        ("0e999999999999999", 0),
        ("1e-0000000000000001", None),
        ("1e12", None),
        ("9" * 5000, None),
        ('" 7"', None),
        ("-1", None),
        ("true", None),
        ("NaN", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_count(written: str, count: int | None) -> None:
    assert replies.count_tokens(replies.read_body(f'{{"prompt_tokens": {written}}}'.encode())) == (count, None)


def test_only_format_1_may_have_ignored_a_count(served: Path) -> None:
    def quote(copy: Copy) -> None:
        reply = json.loads(blob(copy.db, first(copy, "settled")[1]["reply"]))
        reply["usage"]["total_tokens"] = "999"
        amended(copy, "settled", {"reply": copy.store(json.dumps(reply).encode())})

    assert forged(FIXTURES / "served", quote) == ""
    assert "should be (200, 799)" in forged(served, quote)


def test_strange_replies_verify(service: Service, tmp_path: Path) -> None:
    verdict, deep = '{"preference": "A", "more": %s}', ["[" * n + "]" * n for n in (300, *range(900, 1000, 9), 10**5)]
    values = [*deep, "9" * 5000, "1e" + "9" * 30, "1e999999999999999", "1e-999999999999999", "NaN", '"\\ud800"']
    plain = json.dumps(completion(verdict % 0) | {"provider": "p"})
    bodies = [json.dumps(completion(verdict % value)) for value in values]
    for old, new in ('"p"', "%s"), ("200", "%s"), ("50", '50, "cost": %s'):
        bodies += [plain.replace(old, new % value) for value in values]
    queue = [body.encode() for body in bodies] + [plain.encode("utf-16"), plain.encode().replace(b'"p"', b'"\xff"')]
    queue.append(plain.encode().replace(b'"p"', b'"\xed\xa0\x80"'))
    service.reply = lambda body: queue.pop() if queue and len(service.requests) % 2 else discerning(body)
    finish(make(tmp_path, service.juror(), rows=len(queue) + 1, ceiling="20"))
    assert not queue


def test_a_deep_reply_that_was_answered_is_read(served: Path) -> None:
    def deepen(copy: Copy) -> None:
        reply, deep = json.loads(blob(copy.db, first(copy, "settled")[1]["reply"])), "[" * 10**5 + "]" * 10**5
        message = reply["choices"][0]["message"]
        message["content"] = f'{message["content"][:-1]}, "more": {deep}}}'
        amended(copy, "settled", {"reply": copy.store(f'{json.dumps(reply)[:-1]}, "more": {deep}}}'.encode())})

    assert forged(served, deepen) == ""


# Excuses and witnesses


@pytest.fixture
def blamed(service: Service, tmp_path: Path) -> Path:
    """The service fails on the last calls alone, so a witness has to show that it is up."""
    service.reply = lambda body: (
        (500, {}) if any(f"<{n}>" in prompt_of(body) for n in range(7, 12)) else discerning(body)
    )
    assert finish(make(tmp_path, service.juror()))["arms"]["main"]["votes"]["void"] == 10
    return tmp_path


def test_a_breach_of_the_rules_of_excuse_fails(blamed: Path) -> None:
    attempt = events_of(blamed, "blamed")[0]["attempts"][0]
    answered = next(event["attempt"] for event in events_of(blamed, "settled") if event["state"] == "answered")

    def under_another_hold(copy: Copy) -> None:
        add(copy, kind="reserved", hold="another", stages={})
        add(copy, **first(copy, "issued", attempt=attempt)[1] | {"attempt": f"{attempt[:-1]}{int(attempt[-1]) + 1}"})
        add(copy, **first(copy, "settled", attempt=attempt)[1] | {"attempt": f"{attempt[:-1]}{int(attempt[-1]) + 1}"})
        add(copy, kind="blamed", attempts=[f"{attempt[:-1]}{int(attempt[-1]) + 1}"])

    def excuse_a_bad_reply(copy: Copy) -> None:
        reply = copy.store(json.dumps(completion("No verdict.")).encode())
        amended(copy, "settled", {"state": "failed", "excused": True, "reply": reply}, attempt=answered)

    def unblamed(then: Callable[[Copy], object]) -> Callable[[Copy], object]:
        return lambda copy: (amended(copy, "blamed", {"attempts": []}), then(copy))

    damages: dict[str, Callable[[Copy], object]] = {
        "is excused, but is final": lambda copy: amended(copy, "settled", {"final": True}, attempt=attempt),
        "its service did not fail": excuse_a_bad_reply,
        "was not settled as excused": lambda copy: add(copy, kind="blamed", attempts=[answered]),
        "not the last attempt": unblamed(lambda copy: add(copy, kind="blamed", attempts=[attempt[:-1] + "1"])),
        "nothing shows that its service was up": unblamed(under_another_hold),
        "but the record gives 'incomplete'": unblamed(lambda _: None),
        "an outage follows an answer": lambda copy: add(copy, kind="outage", juror="mine", attempts=[attempt]),
        "repeats no request": lambda copy: amended(copy, "issued", {"request": copy.store(b"{}")}, purpose="witness"),
        "is missing": lambda copy: copy.db.execute(
            "DELETE FROM blobs WHERE hash = ?", (first(copy, "issued", purpose="witness")[1]["request"],)
        ),
        "passes the ceiling": lambda copy: amended(copy, "issued", {"worst": "2.0000"}, purpose="witness"),
    }
    for message, damage in damages.items():
        assert message in forged(blamed, damage)


@pytest.fixture
def unasked(service: Service, tmp_path: Path) -> Path:
    """Nothing is answered, and the two jurors have different prompts."""
    service.reply = lambda body: (401, {})
    finish(make(tmp_path, service.juror() + service.juror("own", more=f"{PRICE}\n{OWN}")))
    return tmp_path


def message_of(copy: Copy, juror: str) -> str:
    return [call for call in copy.version.planned if call.juror == juror][-1].filled()["user"]


def scout(copy: Copy, user: str, system: str = "Judge.", name: str = "scout", **more: object) -> None:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    request = copy.store(json.dumps({"messages": messages}).encode())
    event = {"attempt": f"{name}.1", "call": name, "juror": "mine", "stage": "main", "worst": "0", "request": request}
    add(copy, kind="issued", purpose="witness", **event | more)


def replayed(folder: Path, damage: Callable[[Copy], object]) -> list[str]:
    """What is said of a damaged copy's events. Its results are stale, since they lack the attempts that were added."""
    failures = mutate.trial(folder, lambda copy: (damage(copy), True)[1]) or []
    return [failure["message"] for failure in failures if not failure["path"]]


def test_a_scout_asks_what_a_call_of_its_juror_asks(unasked: Path) -> None:
    assert replayed(unasked, lambda copy: scout(copy, message_of(copy, "mine"))) == []
    assert replayed(unasked, lambda copy: scout(copy, message_of(copy, "own"), juror="own")) == []
    damages: list[Callable[[Copy], object]] = [
        lambda copy: scout(copy, "A: This is a test.\nB: This is a test.\nWhich is better?"),
        lambda copy: scout(copy, message_of(copy, "own")),
        lambda copy: scout(copy, message_of(copy, "mine") + " "),
        lambda copy: scout(copy, "Which is better?", system=message_of(copy, "mine")),
    ]
    for damage in damages:
        (message,) = replayed(unasked, damage)
        assert "is no scout" in message


def test_a_scout_is_of_the_version_in_force(unasked: Path) -> None:
    change(unasked / "design.toml", "{{ a }} or {{ b }}", "{{ a }} against {{ b }}")
    voirdire.Experiment(unasked).amend("Reworded.")
    finish(unasked)

    def under_both(copy: Copy, again: str) -> None:
        new = message_of(copy, "own")
        scout(copy, new.replace(" against ", " or "), name="early", juror="own")
        (last,) = copy.db.execute("SELECT max(seq) FROM events").fetchone()
        copy.db.execute("UPDATE events SET seq = seq + ? WHERE seq >= ? AND seq < ?", (last, copy.seq, last))
        copy.seq += last  # The amendment now follows that scout.
        scout(copy, new.replace(" against ", again), juror="own")

    assert replayed(unasked, lambda copy: under_both(copy, " against ")) == []
    (message,) = replayed(unasked, lambda copy: under_both(copy, " or "))
    assert "scout.1 repeats no request" in message


def test_a_juror_that_has_answered_may_have_a_scout(blamed: Path) -> None:
    def of_a_void_call(copy: Copy) -> None:
        call = copy.version.calls[first(copy, "blamed")[1]["attempts"][0].rpartition(".")[0]]
        scout(copy, call.filled()["user"])

    assert replayed(blamed, of_a_void_call) == []


@pytest.mark.parametrize(
    ("batch", "settled", "exist"),
    [
        (False, None, False),
        (False, {"state": "answered", "status": 200, "reply": True}, True),
        (False, {"state": "failed", "status": 200, "reply": True}, True),
        (False, {"state": "failed", "reply": True}, True),
        (False, {"state": "failed", "status": 500, "reply": True}, False),
        (False, {"state": "lost"}, False),
        (True, None, True),
        (True, {"state": "lost"}, True),
        (True, {"state": "unbilled"}, False),
    ],
)
def test_a_scout_makes_answers_exist_as_a_vote_would(
    unasked: Path, batch: bool, settled: Json | None, exist: bool
) -> None:
    def sealed(copy: Copy, stated: bool) -> None:
        scout(copy, message_of(copy, "mine"), **({"batch": "one"} if batch else {}))
        if settled:
            reply = {"reply": copy.store(b"{}")} if "reply" in settled else {}
            add(copy, kind="settled", attempt="scout.1", usd="0", basis="worst", **settled | reply)
        add(copy, kind="sealed", files={}, answers_existed=stated)

    assert replayed(unasked, lambda copy: sealed(copy, exist)) == []
    (message,) = replayed(unasked, lambda copy: sealed(copy, not exist))
    assert f"answers_existed should be {exist}" in message


@pytest.mark.parametrize("exist", [False, True])
def test_the_products_scouts_verify(service: Service, tmp_path: Path, exist: bool) -> None:
    """Every call of the first stage fails, so the first answer, if there is one, is a scout's."""
    service.reply = lambda body: discerning(body) if exist and "POOR third" in prompt_of(body) else (500, {})
    finish(staged(tmp_path, "", service.juror()))
    witnesses = {event["attempt"] for event in events_of(tmp_path, "issued") if event["purpose"] == "witness"}
    answered = [event["attempt"] for event in events_of(tmp_path, "settled") if event["state"] == "answered"]
    assert witnesses
    assert answered[0] in witnesses if exist else not answered
    change(tmp_path / "design.toml", "ceiling = 2.00", "ceiling = 3.00")
    voirdire.Experiment(tmp_path).amend(reason="More money.")
    finish(tmp_path)
    assert events_of(tmp_path, "registered")[-1]["answers_existed"] is exist


# Gates


def staged(folder: Path, gates: str, jurors: str | None = None) -> Path:
    rows = pairs(12, third=lambda n: f"POOR third <{n}>.")
    return make(folder, jurors, f"{TWO_STAGES}[gates]\n{gates}", rows)


def test_a_failed_stop_gate_holds_calls_back(tmp_path: Path) -> None:
    gate = 'g = { requires = "early", otherwise = "stop" }'
    assert finish(staged(tmp_path, gate, simulated(slot=1)))["status"] == "stopped"
    assert caught(tmp_path)["failed stop gate ignored"] is True


def test_a_pending_stop_gate_holds_calls_back(tmp_path: Path) -> None:
    assert finish(staged(tmp_path, 'g = { requires = "early", otherwise = "stop" }'))["status"] == "complete"
    assert caught(tmp_path)["failed stop gate ignored"] is None

    def settle_late(copy: Copy) -> None:
        seq, event = first(copy, "settled")
        copy.db.execute("DELETE FROM events WHERE seq = ?", (seq,))
        add(copy, **event)

    assert forged(tmp_path, settle_late).endswith("the stage two: it was started, though held back by the gate g")


def test_a_claim_under_a_failed_void_gate_is_spared(tmp_path: Path) -> None:
    results = finish(staged(tmp_path, 'g = { requires = "outer", otherwise = "void" }', simulated(slot=1)))
    assert results["claims"]["inner"]["outcome"] == "fails" and results["claims"]["both"]["reason"] == "void run"


def test_a_finding_behind_a_failed_stop_gate_is_undetermined(tmp_path: Path) -> None:
    finish(staged(tmp_path, "", simulated(slot=1)))
    change(tmp_path / "design.toml", "[gates]", '[gates]\ng = { requires = "last", otherwise = "stop" }')
    voirdire.Experiment(tmp_path).amend(reason="A gate.")
    later = finish(tmp_path)["unregistered"]
    assert {name: finding["reason"] for name, finding in later["findings"].items()} == {"late": "behind a gate"}


def test_a_void_gate_that_will_never_be_decided_hides_nothing(tmp_path: Path) -> None:
    gates = 'g = { requires = "last", otherwise = "stop" }\nv = { requires = "late", otherwise = "void" }'
    results = finish(staged(tmp_path, gates, simulated(slot=1)))
    assert results["gates"]["v"]["state"] == "pending" and results["findings"]["early"]["outcome"] == "fails"


def halfway(service: Service, folder: Path, gates: str) -> Json:
    service.reply = lambda body: (401, {}) if "third" in prompt_of(body) else discerning(body)
    return finish(staged(folder, gates, service.juror()))


def test_a_pending_void_gate_leaves_the_rest_undetermined(service: Service, tmp_path: Path) -> None:
    gates = 'g = { requires = "late", otherwise = "void" }\n[sensitivity.s]\nwithout = { item = "r0" }'
    results = halfway(service, tmp_path, gates)
    assert results["findings"]["early"]["reason"] == results["claims"]["inner"]["reason"] == "behind a gate"
    assert results["claims"]["both"]["reason"] == "incomplete"
    assert results["sensitivity"]["s"]["early"] == "undetermined"


def test_a_pending_label_gate_says_so(service: Service, tmp_path: Path) -> None:
    results = halfway(service, tmp_path, 'g = { requires = "late", otherwise = "label", figures = "early" }')
    assert results["claims"]["outer"]["labels"] == ["the gate g is pending"]


def test_an_amendment_does_not_lift_a_pending_withhold(service: Service, tmp_path: Path) -> None:
    gate = 'g = { requires = "late", otherwise = "withhold", figures = "early" }'
    halfway(service, tmp_path, gate)
    change(tmp_path / "design.toml", gate, "")
    voirdire.Experiment(tmp_path).amend(reason="No gate.")
    results = finish(tmp_path)
    assert results["findings"]["early"]["withheld"] == "g" and results["unregistered"] is None
    said = forged(tmp_path, lambda copy: copy.results["findings"]["early"].update(effect="1"))
    assert "findings.early.effect: nothing in the record gives this" in said


def test_a_juror_that_moved_is_labelled(service: Service, tmp_path: Path) -> None:
    halfway(service, tmp_path, "")
    with closing(Service()) as other:
        change(tmp_path / "design.toml", service.url, other.url)
        voirdire.Experiment(tmp_path).amend(reason="It moved.")
        results = finish(tmp_path)
    assert results["labels"] == results["findings"]["early"]["labels"] == ["SEVERAL SERVERS"]


def test_an_amendment_that_changes_only_a_description_verifies(tmp_path: Path) -> None:
    finish(make(tmp_path))
    change(tmp_path / "design.toml", BETTER, BETTER + 'by = ["juror", "item"]\n')
    voirdire.Experiment(tmp_path).amend(reason="More groups.")
    assert list(finish(tmp_path)["unregistered"]["findings"]) == ["better"]
    said = forged(tmp_path, lambda copy: copy.results["unregistered"]["findings"]["better"].update(p="1"))
    assert "unregistered.findings.better.p" in said


@pytest.mark.parametrize(("alpha", "unseparated"), [(0.1, ["third"]), (0.07, ["rival", "third"])])
def test_a_winner_must_sweep(service: Service, tmp_path: Path, alpha: float, unseparated: list[str]) -> None:
    def reply(body: Json) -> Json:
        """The third beats the rival in just five rows, so p = 1/32. Every other pair is clear."""
        prompt = prompt_of(body)
        better, worse = (word for word in ("BEST", "GOOD", "POOR") if word in prompt)
        is_first = prompt.find(better) < prompt.find(worse) or ("GOOD" not in prompt and row_of(body) >= 5)
        return completion(json.dumps({"preference": "A" if is_first else "B", "reason": "So."}))

    service.reply = reply
    ranking = f'[findings.f]\ntest = "ranking"\nwinner = "each"\nalpha = {alpha}'
    rows = pairs(10, third=lambda n: f"BEST passage <{n}>.")
    make(tmp_path, service.juror(), ranking, rows, arm='candidates = ["text", "rival", "third"]')
    finding = finish(tmp_path)["findings"]["f"]
    assert finding["unseparated"] == unseparated
    assert finding["winner"] == ("third" if len(unseparated) == 1 else None)
