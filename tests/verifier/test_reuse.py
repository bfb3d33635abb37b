"""Reuse: experiments that adopt a parent's answers verify, and forged adoptions do not."""

import json
import shutil
import sqlite3
import tomllib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
import tomli_w
from verifier.test_rules import amended, caught, events_of, finish, first, forged, results_of

import voirdire
from support import (
    BETTER,
    Service,
    batch_output,
    change,
    completion,
    discerning,
    make,
    make_single,
    pairs,
    prompt_of,
    right_choice,
    row_of,
    simulated,
    write_table,
)
from voirdire_verify import check_manifest, describe, verify
from voirdire_verify.mutate import Copy
from voirdire_verify.record import DESCRIPTIVE, blob, connect, sha256

Json = dict[str, Any]
MUTATION = "an adopted answer that is not the parent's"
RULES = """
[findings]
better = { test = "sign-flip", family = "f" }
signs = { test = "sign", family = "f" }
slot = { test = "rate", of = "first", below = 0.9 }
[claims]
inner = { all = "better" }
outer = { all = ["inner", "slot"] }
"""
EVERY = ["better", "signs", "slot", "inner", "outer"]


def follow(old: Path, rows: int | list[Json], edit: Callable[[Json], object] | None = None) -> Path:
    """A successor on these rows, not yet frozen."""
    new, table = old.with_name(f"{old.name}+"), old.with_name(f"{old.name}+.csv")
    write_table(table, pairs(rows) if isinstance(rows, int) else rows)
    voirdire.init(new, like=old, table=table)
    if edit:
        redesign(new, edit)
    return new


def redesign(folder: Path, edit: Callable[[Json], object]) -> None:
    design = tomllib.loads((folder / "design.toml").read_text("utf-8"))
    edit(design)
    (folder / "design.toml").write_text(tomli_w.dumps(design), "utf-8")


def parent(tmp_path: Path, *parts: Any, **more: Any) -> Path:
    finish(old := make(tmp_path / "e", *parts, **more))
    return old


def void_on_row_3(body: Json) -> Json:
    return completion("No idea.") if row_of(body) == 3 else discerning(body)


def contrary(body: Json) -> Json:
    return completion(json.dumps({"preference": "AB"[right_choice(body) == "A"]}))


def no_mutation_is_missed(folder: Path) -> None:
    found = caught(folder)
    assert found[MUTATION] is True and False not in found.values()


@pytest.fixture(scope="module")
def child(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """It adopts 22 answers and 2 voids, has a probe and repeats, and has changed one finding."""
    with closing(Service()) as service:
        service.reply = void_on_row_3
        old = parent(
            tmp_path_factory.mktemp("child"), service.juror(), f"{RULES}[repeats]\ncalls = 4\n[probe]\ncalls = 1"
        )
        service.reply = discerning
        finish(new := follow(old, 16, lambda design: design["findings"]["slot"].update(below=0.8)))
    return new


# What the product writes


def test_pairs_and_their_voids_are_adopted(child: Path) -> None:
    results = results_of(child)
    reuse, juror = results["reuse"], results["reuse"]["jurors"]["mine"]
    assert (reuse["answers"], reuse["void"], reuse["changed"]) == (24, 2, ["slot", "outer"])
    assert (juror["rechecked"], juror["same"], juror["p"], juror["drifted"]) == (3, 3, "1", False)
    assert results["labels"] == results["claims"]["outer"]["labels"] == ["UNREGISTERED"]
    assert results["findings"]["better"]["labels"] == results["arms"]["main"]["labels"] == []
    assert [entry for entry in verify(child)["unverified"] if "unknown" in entry["reason"]] == []
    no_mutation_is_missed(child)


def test_dropped_rows_are_listed_and_not_checked(child: Path) -> None:
    listed = [entry["path"] for entry in verify(child)["unverified"] if entry["reason"] == DESCRIPTIVE]
    assert ["reuse", "dropped_rows"] in listed and ["manifest", "reuse", "dropped_rows"] in listed
    assert forged(child, lambda copy: copy.results["reuse"].update(dropped_rows=99)) == ""
    assert forged(child, lambda copy: copy.results["reuse"].pop("dropped_rows")) == ""


def test_single_judgments_that_share_an_id_adopt_once(service: Service, tmp_path: Path) -> None:
    service.reply = lambda body: completion(json.dumps({"pass": "GOOD" in prompt_of(body)}))
    rows, arm = pairs(10, third=lambda n: f"POOR too <{n}>."), 'candidates = ["text", "rival", "third"]'
    finish(old := make_single(tmp_path / "e", service.juror(), BETTER, rows[:8], arm=arm))
    new = follow(old, rows)
    assert finish(new)["reuse"]["answers"] == 24
    no_mutation_is_missed(new)


def test_equal_requests_each_adopt_an_attempt_of_their_own(service: Service, tmp_path: Path) -> None:
    rows = pairs(8) + [pairs(1)[0] | {"id": f"again{n}"} for n in range(2)]
    new = follow(parent(tmp_path, service.juror(), rows=rows[:9]), rows[::-1])
    assert finish(new)["reuse"]["answers"] == len({event["origin"] for event in events_of(new, "adopted")}) == 18


def test_only_chat_jurors_are_rechecked(service: Service, tmp_path: Path) -> None:
    old = parent(tmp_path, service.juror() + simulated(accuracy=0.8, failure=0.2), rows=40)
    jurors = finish(follow(old, 40))["reuse"]["jurors"]
    assert {name: (j["answers"], j["rechecked"]) for name, j in jurors.items()} == {"mine": (80, 4), "sim": (80, 0)}


def test_batches(service: Service, tmp_path: Path) -> None:
    def by_batch(folder: Path) -> Path:
        (experiment := voirdire.Experiment(folder)).freeze()
        while (output := batch_output(folder, void_on_row_3)).stat().st_size:
            experiment.read_batch([output])
        assert finish(folder)["status"] == "complete" and not service.requests
        return folder

    new = by_batch(follow(by_batch(make(tmp_path / "e", service.juror())), 14))
    assert [bool(event["batch"]) for event in events_of(new, "adopted")] == [True] * 24
    no_mutation_is_missed(new)
    assert finish(follow(new, 15))["reuse"]["answers"] == 28


def test_a_failure_of_the_service_is_adopted_and_a_witness_may_repeat_an_answer(
    service: Service, tmp_path: Path
) -> None:
    service.reply = lambda body: (500, {}) if row_of(body) >= 7 else discerning(body)
    new = follow(parent(tmp_path, service.juror()), 16)
    assert finish(new)["reuse"]["void"] == 10
    assert finish(follow(new, 16))["reuse"]["void"] == 18


def test_answers_exist_from_an_adopted_reply_whatever_its_status(service: Service, tmp_path: Path) -> None:
    service.reply = lambda body: (500, {}) if row_of(body) >= 7 else discerning(body)
    voirdire.Experiment(new := follow(parent(tmp_path, service.juror(), rows=14), pairs(14)[7:])).freeze()
    redesign(new, lambda design: design.update(title="Other"))
    voirdire.Experiment(new).amend(reason="Another title.")
    finish(new)
    assert {(event["state"], "reply" in event) for event in events_of(new, "adopted")} == {("failed", True)}
    assert [event["answers_existed"] for event in events_of(new, "registered")] == [False, True]
    said = forged(new, lambda copy: amended(copy, "registered", {"answers_existed": False}, version=2))
    assert "answers_existed should be True" in said


def test_a_change_is_inherited_with_the_answers_that_it_has_seen(service: Service, tmp_path: Path) -> None:
    service.reply = void_on_row_3
    second = follow(parent(tmp_path, service.juror(), RULES), 20, lambda d: d["findings"]["slot"].update(below=0.8))
    finish(second)
    reuse = finish(third := follow(second, 22))["reuse"]
    assert (reuse["answers"], reuse["void"], reuse["changed"]) == (40, 2, ["slot", "outer"])
    shutil.rmtree(third)
    assert finish(follow(second, pairs(24)[12:]))["reuse"]["changed"] == []


@pytest.mark.parametrize(
    ("edit", "answers", "changed"),
    [
        (lambda d: d.update(title="Other", limitations=["None."]), 24, []),
        (lambda d: d["findings"]["signs"].update(alpha=0.1), 24, ["better", "signs", "inner", "outer"]),
        (lambda d: d["findings"].pop("signs"), 24, ["better", "inner", "outer"]),
        (lambda d: d["claims"].update(new={"all": "slot"}), 24, ["new"]),
        (lambda d: d.update(seed=7), 24, EVERY),
        (lambda d: d["jurors"]["mine"].update(calls_per_minute=10**6), 24, []),
        (lambda d: d["jurors"]["mine"].update(temperature=0.5), 0, []),
        (lambda d: d["task"].update(question="Which is better?"), 0, []),
    ],
)
def test_what_has_changed(
    service: Service, tmp_path: Path, edit: Callable[[Json], object], answers: int, changed: list[str]
) -> None:
    reuse = finish(follow(parent(tmp_path, service.juror(), RULES), 14, edit))["reuse"]
    assert (reuse["answers"], reuse["changed"]) == (answers, changed)


def test_all_has_changed_if_a_gate_rests_on_a_change(service: Service, tmp_path: Path) -> None:
    old = parent(tmp_path, service.juror(), f'{RULES}[gates.g]\nrequires = "slot"\notherwise = "void"')
    assert finish(follow(old, 14, lambda d: d["findings"]["slot"].update(below=0.8)))["reuse"]["changed"] == EVERY


def test_a_juror_that_drifted_is_labelled_and_offers_nothing(service: Service, tmp_path: Path) -> None:
    new = follow(parent(tmp_path, service.juror() + service.juror("steady")), 14)
    service.reply = lambda body: contrary(body) if body["model"] == "model-mine" else discerning(body)
    results = finish(new)
    assert [juror["p"] for juror in results["reuse"]["jurors"].values()] == ["1/27", "1"]
    assert results["labels"] == results["findings"]["better"]["labels"] == results["arms"]["main"]["labels"]
    assert results["labels"] == ["DRIFTED"]
    assert list(finish(follow(new, 14))["reuse"]["jurors"]) == ["steady"]

    def hide(copy: Copy) -> None:
        copy.results["reuse"]["jurors"]["mine"].update(moved=0, same=3, p="1", drifted=False)
        for entry in copy.results, copy.results["findings"]["better"], copy.results["arms"]["main"]:
            entry["labels"] = []

    said = forged(new, hide)
    assert "reuse.jurors.mine.drifted: " in said and "findings.better.labels: " in said


def test_an_amendment_carries_what_it_still_has_calls_of(service: Service, tmp_path: Path) -> None:
    finish(new := follow(parent(tmp_path, service.juror()), 14))
    redesign(new, lambda design: design["arms"]["main"].update(where={"id": [f"r{n}" for n in range(8, 14)]}))
    voirdire.Experiment(new).amend(reason="Fewer rows.")
    results = finish(new)
    assert results["reuse"]["answers"] == 24 and results["unregistered"]
    assert finish(follow(new, 14))["reuse"]["answers"] == 12

    def said_of_second(edit: Callable[[Json], object]) -> str:
        def damage(copy: Copy) -> None:
            copy.seq, copy.registration = first(copy, "registered", version=2)
            copy.with_manifest(lambda manifest: (edit(manifest), True)[1])

        return forged(new, damage)

    assert "not carried from the first manifest" in said_of_second(lambda manifest: manifest.pop("reuse"))
    assert "not carried" not in said_of_second(lambda manifest: manifest["reuse"].update(dropped_rows=99))


def test_answers_exist_from_the_adoption(service: Service, tmp_path: Path) -> None:
    new = follow(parent(tmp_path, service.juror()), 14)
    voirdire.Experiment(new).freeze()
    with closing(Service()) as other:
        change(new / "design.toml", service.url, other.url)
        voirdire.Experiment(new).amend(reason="It moved.")
        assert "SEVERAL SERVERS" in finish(new)["labels"]
    assert [event["answers_existed"] for event in events_of(new, "registered")] == [False, True]


def test_an_answer_bought_at_another_base_url_is_not_on_offer(service: Service, tmp_path: Path) -> None:
    old = parent(tmp_path, service.juror())
    with closing(Service()) as other:
        change(old / "design.toml", service.url, other.url)
        voirdire.Experiment(old).amend(reason="It moved.")
        finish(old)
        assert not other.requests
        new = follow(old, 12)
        assert finish(new)["reuse"]["answers"] == 0
    shutil.rmtree(new)
    back = follow(old, 12, lambda design: design["jurors"]["mine"].update(base_url=service.url))
    assert finish(back)["reuse"]["answers"] == 24


@pytest.mark.parametrize("looks", [1, 3])
def test_adopted_answers_may_lie_past_a_stop(service: Service, tmp_path: Path, looks: int) -> None:
    old = parent(tmp_path, service.juror(), f"{BETTER}looks = {looks}", 24)
    results = finish(new := follow(old, 30, lambda design: design["findings"]["better"].update(looks=3)))
    assert results["findings"]["better"]["look"] == 1 and results["stages"]["recheck"] == {"calls": 6, "owed": 0}
    no_mutation_is_missed(new)
    finish(follow(new, 30))


def test_a_rehearsal_of_a_successor_verifies(child: Path, tmp_path: Path) -> None:
    voirdire.Experiment(folder := Path(shutil.copytree(child, tmp_path / "copy"))).rehearse()
    assert verify(folder / "rehearsal")["failures"] == []


# Forgeries


def drop(copy: Copy, seq: int) -> None:
    copy.db.execute("DELETE FROM events WHERE seq = ?", (seq,))


def in_reuse(copy: Copy, edit: Callable[[Json], object]) -> None:
    copy.with_manifest(lambda manifest: (edit(manifest["reuse"]), True)[1])


def other_reply(copy: Copy) -> None:
    own = first(copy, "adopted")[1]["reply"]
    amended(copy, "adopted", {"reply": next(e["reply"] for _, e in copy.find("adopted") if e["reply"] != own)})


def skip_void(copy: Copy) -> None:
    seq, event = first(copy, "adopted", state="failed")
    drop(copy, seq)
    in_reuse(copy, lambda reuse: reuse["adopted"].pop(event["call"]))


def swap_events(copy: Copy) -> None:
    (a, one), (b, two) = [*copy.find("adopted")][:2]
    copy.rewrite(a, two)
    copy.rewrite(b, one)


def empty_changed(copy: Copy) -> None:
    in_reuse(copy, lambda reuse: reuse.update(changed=[]))
    copy.results["reuse"]["changed"] = []
    for entry in copy.results, copy.results["findings"]["slot"], copy.results["claims"]["outer"]:
        entry["labels"] = []


def ask_again(copy: Copy) -> None:
    name = first(copy, "adopted", state="failed")[1]["call"]
    amended(copy, "issued", {"call": name, "attempt": f"{name}.2"}, stage="main")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (other_reply, "is not the parent's"),
        (skip_void, ", and not nothing"),
        (swap_events, "out of turn"),
        (empty_changed, "what has changed is ['slot', 'outer']"),
        (ask_again, "was already done"),
        (lambda c: drop(c, first(c, "adopted", state="failed")[0]), "do not follow the registration"),
        (lambda c: amended(c, "adopted", {"state": "failed"}), "the state of"),
        (lambda c: in_reuse(c, lambda reuse: reuse.update(carried=True)), "first manifest's reuse is carried"),
        (lambda c: c.with_manifest(lambda manifest: manifest.pop("reuse")), "just one of it and its design"),
        (lambda c: c.db.execute("DELETE FROM blobs WHERE hash = ?", (first(c, "adopted")[1]["reply"],)), "is missing"),
        (lambda c: c.results["reuse"]["jurors"].update(other={}), "nothing in the record gives this"),
        (lambda c: c.results.pop("reuse"), "reuse: this is missing"),
    ],
)
def test_a_forged_record_fails(child: Path, damage: Callable[[Copy], object], message: str) -> None:
    assert message in forged(child, damage)


@pytest.mark.parametrize("stage", ["repeats", "probe"])
def test_a_repeat_or_a_probe_is_not_on_offer(child: Path, stage: str) -> None:
    old = child.with_name("e")
    with connect(old) as db:
        calls = json.loads(blob(db, events_of(old, "registered")[0]["manifest"]))["calls"]
    settled = {event["attempt"]: event for event in events_of(old, "settled")}
    again = next(call for call in calls if call[1] == stage and settled[f"{call[0]}.1"]["state"] == "answered")
    original = next(call for call in calls if call[2:6] == again[2:6] and not call[6])

    def adopt(copy: Copy) -> None:
        seq, event = first(copy, "adopted", origin=f"{original[0]}.1")
        copy.rewrite(seq, event | {"origin": f"{again[0]}.1", "reply": settled[f"{again[0]}.1"]["reply"]})
        in_reuse(copy, lambda reuse: reuse["adopted"].update({event["call"]: f"{again[0]}.1"}))

    assert f"should adopt {original[0]}.1, and not {again[0]}.1" in forged(child, adopt)


def test_results_have_no_reuse_without_a_parent(child: Path) -> None:
    said = forged(child.with_name("e"), lambda copy: copy.results.update(reuse=results_of(child)["reuse"]))
    assert "reuse: nothing in the record gives this" in said


# The manifest alone


def registered(folder: Path) -> tuple[Json, dict[str, bytes]]:
    with connect(folder) as db:
        manifest = json.loads(blob(db, events_of(folder, "registered")[0]["manifest"]))
        return manifest, {name: blob(db, name) for name in manifest["files"].values()}


@pytest.fixture
def frozen(child: Path) -> tuple[Json, dict[str, bytes]]:
    return registered(child)


def said_of(manifest: Json, blobs: dict[str, bytes]) -> str:
    return describe({"failures": check_manifest(json.dumps(manifest).encode(), blobs)})


def replace_file(manifest: Json, blobs: dict[str, bytes], path: str, data: bytes) -> None:
    manifest["files"][path], blobs[sha256(data)] = sha256(data), data


def fewer_rechecks(manifest: Json) -> None:
    ids = manifest["reuse"]["rechecks"].popitem()[1]
    manifest["calls"] = [call for call in manifest["calls"] if call[0] not in ids]


def recheck_another(manifest: Json) -> None:
    call = next(call for call in manifest["calls"] if call[1] == "recheck")
    call[5] = "text-first" if call[5] == "rival-first" else "rival-first"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (fewer_rechecks, "rechecks 2 answers of mine, and not 3"),
        (recheck_another, "does not ask"),
        (lambda m: m["calls"].sort(key=lambda call: call[1] == "recheck"), "comes too late"),
        (lambda m: m["reuse"]["rechecks"].popitem(), "are not the calls of that stage"),
        (lambda m: m["reuse"].update(changed=["outer", "slot"]), "what has changed"),
        (lambda m: m["design"].update(parent="voirdire|version:1"), "parent should be"),
        (lambda m: m["design"]["jurors"]["mine"].update(structured=False), "should adopt nothing"),
    ],
)
def test_a_manifest_is_held_against_its_parent(
    frozen: tuple[Json, dict[str, bytes]], edit: Callable[[Json], object], message: str
) -> None:
    assert said_of(*frozen) == ""
    edit(frozen[0])
    assert message in said_of(*frozen)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE events SET body = body || ' ' WHERE seq = 5", "parent's record, the hash chain is broken"),
        ("UPDATE blobs SET data = x'00' WHERE rowid = (SELECT max(rowid) FROM blobs)", "does not have that hash"),
        ("PRAGMA user_version = 3", "format is unknown"),
        ("PRAGMA journal_mode = WAL", ""),
    ],
)
def test_the_parents_record_must_be_sound(
    frozen: tuple[Json, dict[str, bytes]], tmp_path: Path, statement: str, message: str
) -> None:
    (manifest, blobs), path = frozen, tmp_path / "record.sqlite"
    path.write_bytes(blobs[manifest["files"][manifest["design"]["reuse"]]])
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)
    replace_file(manifest, blobs, manifest["design"]["reuse"], path.read_bytes())
    assert message in (said := said_of(manifest, blobs)) and bool(said) == bool(message)


@pytest.mark.parametrize(("kind", "available"), [("pair", 20), ("single", 21), ("shared", 32), ("one arm", 20)])
def test_only_a_successor_with_too_few_calls_has_fewer_repeats(tmp_path: Path, kind: str, available: int) -> None:
    rows, jurors = pairs(30, third=lambda n: f"POOR too <{n}>."), simulated() + simulated("blind", blind_to_order=True)
    rows[0]["rival"] = ""  # What has a blank passage is not asked.
    rest = f"{BETTER}[repeats]\ncalls = 40\n"
    if kind == "one arm":
        rest += 'arms = ["main"]\n[arms.other]\npairs = "pairs.csv"\nrival = "third"\n'
    arm = 'blank = "loses"\n' + ('candidates = ["text", "rival", "third"]' if kind == "shared" else "")
    build = make_single if kind in ("single", "shared") else make
    finish(old := build(tmp_path / "e", jurors, rest, rows, arm=arm))
    finish(new := follow(old, rows[:11]))
    wrong = "the number of repeats is not the design's"

    manifest, blobs = registered(new)
    repeats = [call for call in manifest["calls"] if call[1] == "repeats"]
    assert len(repeats) == available and said_of(manifest, blobs) == ""
    assert wrong in said_of(manifest | {"calls": [call for call in manifest["calls"] if call != repeats[-1]]}, blobs)
    manifest["design"]["parent"] = None
    assert wrong in said_of(manifest, blobs)


def test_a_successor_with_enough_calls_has_all_its_repeats(frozen: tuple[Json, dict[str, bytes]]) -> None:
    calls = frozen[0]["calls"]
    calls.remove(next(call for call in calls if call[1] == "repeats"))
    assert "the number of repeats is not the design's" in said_of(*frozen)


def test_a_carried_manifest_is_held_against_no_parent(frozen: tuple[Json, dict[str, bytes]]) -> None:
    manifest, blobs = frozen
    replace_file(manifest, blobs, manifest["design"]["reuse"], b"Rubbish.")
    assert "is no record" in said_of(manifest, blobs)
    manifest["reuse"]["carried"] = True
    assert said_of(manifest, blobs) == ""


@pytest.mark.parametrize("kind", ["converted", "of a later release"])
@pytest.mark.parametrize("keys", [{"also": ["more.json"], "columns": {"text": "a.b"}}, {"also": [], "columns": {}}])
def test_a_converted_table_is_not_read_again(frozen: tuple[Json, dict[str, bytes]], kind: str, keys: Json) -> None:
    manifest, blobs = frozen
    ((name, table),) = manifest["materials"]["tables"].items()
    text = {"texts": {name: {"file": table["file"]} | keys}}
    manifest["materials"]["tables"][name] = table | {"kind": kind}
    manifest["design"]["texts"][name] = {key: value for key, value in text["texts"][name].items() if value}
    manifest["reuse"]["carried"] = True
    design = blobs[manifest["files"]["design.toml"]] + b"\n" + tomli_w.dumps(text).encode()
    for path, data in {"design.toml": design, table["file"]: b"{}", "more.json": b"[]"}.items():
        replace_file(manifest, blobs, path, data)
    assert said_of(manifest, blobs) == ""
