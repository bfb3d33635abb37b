"""People's answers, strict replies and batches, on records whose events are written here."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st
from verifier.test_rules import TWO_STAGES, caught, finish, first, results_of

from support import BETTER, Service, completion, make, pairs
from voirdire_verify import check_manifest, describe, replies, reuse, words
from voirdire_verify.mutate import Copy
from voirdire_verify.parent import Parent
from voirdire_verify.plan import Call, fill
from voirdire_verify.record import Log, batch_suffix, blob, connect, sha256
from voirdire_verify.replay import Replay
from voirdire_verify.results import expected

Json = dict[str, Any]
ANN = '[jurors.ann]\nprovider = "person"\n'
CONDITIONS = '[conditions.plain]\n[conditions.told]\npreamble = "Mind."\n[conditions.warned]\npreamble = "Beware."\n'
A, B = '{"preference": "A"}', '{"preference": "B"}'


class Draft(Copy):
    """A record in memory, to which events are added. Its results are recomputed, and not compared."""

    def __init__(self, folder: Path) -> None:
        db = sqlite3.connect(":memory:")
        with connect(folder) as source:
            source.backup(db)
        super().__init__(db, results_of(folder))
        self.manifest = json.loads(blob(db, self.registration["manifest"]))

    def refreeze(self) -> None:
        """After a change to `manifest`."""
        self.rewrite(self.seq, self.registration | {"manifest": self.store(json.dumps(self.manifest).encode())})
        super().__init__(self.db, self.results)

    def amend(self, **more: object) -> None:
        name = self.store(json.dumps(self.manifest).encode())
        self.append(self.registration | {"version": 2, "manifest": name, "answers_existed": True} | more)

    def calls(self, **factors: str) -> list[Call]:
        return [call for call in self.version.planned if all(getattr(call, k) == v for k, v in factors.items())]

    def issue(self, call: Call, **more: object) -> str:
        envelope, values, cap = "{{a}} {{b}}", call.values(), 0
        if self.version.jurors[call.juror]["provider"] not in ("person", "simulated"):
            messages = [{"role": role, "content": f"{{{{{role}}}}}"} for role in ("system", "user")]
            body = {"model": "model-mine", "max_tokens": 200, "messages": messages, "service_tier": "flex"}
            envelope, values, cap = json.dumps(body) + "  ", call.filled(), 200
        sent = fill(envelope, {key: json.dumps(value)[1:-1] for key, value in values.items()})
        event = {"kind": "issued", "attempt": f"{call.id}.1", "call": call.id, "purpose": "vote", "juror": call.juror}
        event |= {"stage": call.stage, "envelope": self.store(envelope.encode()), "request": sha256(sent.encode())}
        self.append(event | {"cap": cap, "worst": "0.0100" if cap else "0.0000"} | more)
        return f"{call.id}.1"

    def settle(self, attempt: str, reply: str | Json | None, state: str = "answered", **more: object) -> None:
        event: Json = {"kind": "settled", "attempt": attempt, "state": state, "basis": "worst"}
        event["usd"] = first(self, "issued", attempt=attempt)[1]["worst"]
        if reply is not None:
            event["reply"] = self.store((reply if isinstance(reply, str) else json.dumps(reply)).encode())
        self.append(event | more)

    def answer(self, call: Call, revisable: bool = True) -> str:
        """For the text."""
        self.settle(attempt := self.issue(call), A if call.turn == 1 else B, revisable=revisable)
        return attempt

    def chat(self, body: Json, state: str = "answered", **more: object) -> None:
        read, written = replies.count_tokens(body["usage"])
        more = {"status": 200, "strict": True, "input_tokens": read, "output_tokens": written} | more
        self.settle(self.issue(self.calls()[0]), body, state, **more)

    def revise(self, attempt: str, reply: str = B) -> None:
        self.append({"kind": "revised", "attempt": attempt, "reply": self.store(reply.encode()), "seconds": 2})

    def replay(self) -> Replay:
        self.rehash()
        (replay := Replay(self.db, Log(), [], None)).run(self.results["record"]["events"])
        return replay

    def said(self) -> str:
        return describe({"failures": self.replay().log.failures})

    def recomputed(self) -> Json:
        assert self.said() == ""
        return expected(self.replay(), self.results, 2)


def waiting(folder: Path, jurors: str = ANN, rest: str = BETTER, rows: int | list[Json] = 6) -> Draft:
    finish(make(folder, jurors, rest, rows))
    return Draft(folder)


@pytest.fixture
def person(tmp_path: Path) -> Draft:
    return waiting(tmp_path)


@pytest.fixture(scope="module")
def long_prompts(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    with closing(Service()) as service:
        rows = pairs(6, source=lambda n: f"Quelle {n}" + " word" * 700)
        finish(folder := make(tmp_path_factory.mktemp("long"), service.juror(), rows=rows))
    yield folder


@pytest.fixture
def chat(long_prompts: Path) -> Draft:
    draft = Draft(long_prompts)
    draft.db.execute("DELETE FROM events WHERE seq > ?", (draft.seq,))
    return draft


# Changed answers


def test_the_last_answer_counts(person: Draft) -> None:
    attempt = person.answer(person.calls(order="text-first")[0])
    for reply, side in (B, "rival"), (A, "text"), (B, "rival"):
        person.revise(attempt, reply)
        assert person.recomputed()["arms"]["main"]["votes"] == {"text": 0, "rival": 0, "none": 0, "void": 0, side: 1}
    assert ["revised", "seconds"] in [entry["path"] for entry in person.replay().log.unverified]
    assert Parent(person.db).done[attempt[:-2]].copied["reply"] == sha256(B.encode())


def test_only_a_revisable_answer_changes(person: Draft) -> None:
    person.revise(person.answer(person.calls()[0], revisable=False))
    assert "is not revisable" in person.said()


def test_only_an_answer_of_a_person_is_revisable(person: Draft, chat: Draft) -> None:
    person.settle(person.issue(person.calls()[0]), None, "lost", revisable=True)
    chat.chat(completion(A), revisable=True)
    assert "is no answer of a person's" in person.said() and "is no answer of a person's" in chat.said()


def test_a_changed_answer_holds_a_vote(person: Draft) -> None:
    person.revise(person.answer(person.calls()[0]), "No idea.")
    assert "holds no vote" in person.said()


def test_finishing_fixes_only_that_jurors_answers_so_far(person: Draft) -> None:
    early = person.answer(person.calls()[0])
    person.append({"kind": "finished", "juror": "ann", "by": "condition"})
    late = person.answer(person.calls()[1])
    person.append({"kind": "finished", "juror": "bob", "by": "juror"})
    person.revise(late)
    assert person.said() == ""
    person.revise(early)
    assert "its juror has finished" in person.said()


def test_a_changed_answer_is_in_the_version_in_force(person: Draft) -> None:
    attempt = person.answer(person.calls()[0])
    person.manifest["calls"][0][0] = "another"
    person.amend(revisions={"a/model": "0" * 40})
    assert person.said() == ""
    person.revise(attempt)
    assert "is not in the version in force" in person.said()


@pytest.mark.parametrize("otherwise", ["stop", "void"])
def test_a_decided_gate_fixes_the_answers_of_its_stages(tmp_path: Path, otherwise: str) -> None:
    rest = f'{TWO_STAGES}[gates]\ng = {{ requires = "early", otherwise = "{otherwise}" }}'
    draft = waiting(tmp_path, rest=rest, rows=pairs(6, third=lambda n: f"POOR third <{n}>."))
    *most, last = draft.calls(stage="one")
    attempts = [draft.answer(call) for call in most]
    draft.revise(attempts[0], A if most[0].turn == 1 else B)
    draft.answer(last)
    draft.revise(draft.answer(draft.calls(stage="two")[0]))
    assert draft.said() == ""
    draft.revise(attempts[0])
    assert "after the gate g was decided" in draft.said()


def test_mutations_of_changed_answers_are_caught(person: Draft, tmp_path: Path) -> None:
    for call in person.calls():
        person.revise(person.answer(call))
    (tmp_path / "results.json").write_text(json.dumps(person.recomputed(), default=str), encoding="utf-8")
    with closing(sqlite3.connect(tmp_path / "record.sqlite")) as db:
        person.db.backup(db)
    found = caught(tmp_path)
    assert found["answer changed too late"] and found["flipped vote"] and False not in found.values()


# What a person is asked


def refused(draft: Draft) -> str:
    blobs = {name: blob(draft.db, name) for name in draft.manifest["files"].values()}
    return describe({"failures": check_manifest(json.dumps(draft.manifest).encode(), blobs)})


@pytest.mark.parametrize("in_turn", [True, False])
def test_conditions_are_taken_in_their_order(tmp_path: Path, in_turn: bool) -> None:
    draft = waiting(tmp_path, rest=BETTER + CONDITIONS)
    draft.manifest["design"]["jurors"]["ann"]["conditions"] = ["told", "plain"]
    assert "calls that the design does not ask for" in refused(draft)
    draft.manifest["calls"] = [row for row in draft.manifest["calls"] if row[3] != "warned"]
    draft.refreeze()
    for call in draft.calls(condition="told")[not in_turn :] + draft.calls(condition="plain"):
        draft.answer(call)
    assert draft.said() == "" if in_turn else "owes a call under an earlier condition" in draft.said()


@pytest.mark.parametrize("provider", ["simulated", "person"])
def test_a_simulated_juror_is_held_to_its_conditions_but_not_their_order(tmp_path: Path, provider: str) -> None:
    draft = waiting(tmp_path, rest=BETTER + CONDITIONS)
    ann = draft.manifest["design"]["jurors"]["ann"]
    ann |= {"provider": provider, "conditions": ["told", "plain"]}
    assert "calls that the design does not ask for" in refused(draft)
    draft.manifest["calls"] = [row for row in draft.manifest["calls"] if row[3] != "warned"]
    ann["one_order"] = True
    assert "in both orders" in refused(draft)
    draft.manifest["calls"] = [row for row in draft.manifest["calls"] if row[2] % 2 == (row[5] == "text-first")]
    draft.refreeze()
    for call in draft.calls(condition="plain") + draft.calls(condition="told"):
        draft.answer(call, revisable=False)
    assert draft.said() == "" if provider == "simulated" else "owes a call under an earlier condition" in draft.said()


@pytest.fixture
def one_order(tmp_path: Path) -> Draft:
    draft = waiting(tmp_path, rest=f'{BETTER}[findings.slot]\ntest = "rate"\nof = "first"\nbelow = 0.9\n{CONDITIONS}')
    draft.manifest["design"]["jurors"]["ann"]["one_order"] = True
    assert "in both orders" in refused(draft)
    draft.manifest["calls"] = [row for row in draft.manifest["calls"] if row[2] % 2 == (row[5] == "text-first")]
    draft.refreeze()
    return draft


def test_a_call_in_one_order_is_a_whole_unit(one_order: Draft) -> None:
    void, *others = one_order.calls()
    one_order.settle(one_order.issue(void), "No idea.", "failed", final=True)
    for call in others:
        one_order.answer(call)
    results = one_order.recomputed()
    assert results["arms"]["main"]["units"] == {"for": 17, "against": 0, "split": 0, "incomplete": 1}
    assert results["findings"]["better"]["outcome"] == "holds" and results["findings"]["slot"]["reason"] == "no votes"


def test_one_order_is_fixed_balanced_and_not_repeated(one_order: Draft) -> None:
    rows = one_order.manifest["calls"]
    turned = {
        "in both orders": [[*r[:5], "text-first", *r[6:]] if r[2:4] == [0, "told"] else r for r in rows],
        "not balanced": [[*r[:5], "text-first", *r[6:]] if r[2] == 0 else r for r in rows],
        "has no repeats": [*rows, ["again", "repeats", *rows[0][2:6], 1, rows[0][7]]],
        "call for ann": rows[1:],
    }
    for message, one_order.manifest["calls"] in turned.items():
        assert message in refused(one_order)


def test_rows_beyond_the_overlap_are_dealt_out(tmp_path: Path) -> None:
    jurors = ANN + ANN.replace("ann", "bob") + ANN.replace("ann", "judge")
    draft = waiting(tmp_path, jurors, f'{BETTER}[people]\njurors = ["bob", "ann"]\nsample = 6', rows=8)
    design, items = draft.manifest["design"], draft.manifest["items"]
    design["people"]["overlap"] = 3
    assert "calls that the design does not ask for" in refused(draft)
    drawn = sorted((item["row"] for item in items), key=lambda row: sha256(f"{design['seed']} people {row}".encode()))
    spared = {("ann", drawn[3]), ("bob", drawn[4]), ("ann", drawn[5])}
    draft.manifest["calls"] = [row for row in draft.manifest["calls"] if (row[4], items[row[2]]["row"]) not in spared]
    assert refused(draft) == ""


# Strict replies


@pytest.mark.parametrize(("end", "sound"), [("STOP", True), ("eos_token", True), ("abort", False), (None, False)])
@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("state", ["answered", "failed"])
def test_a_strict_reply_has_finished(chat: Draft, end: str | None, sound: bool, strict: bool, state: str) -> None:
    chat.chat(completion(A, end), state, strict=strict)
    assert (chat.said() == "") == ((sound or not strict) == (state == "answered"))


@pytest.mark.parametrize("state", ["answered", "failed"])
@pytest.mark.parametrize("case", ["few", "cut", "just cut", "whole"])
def test_a_cut_prompt_is_void(chat: Draft, case: str, state: str) -> None:
    enough = -(-9 * sum(len(text.split()) for text in chat.calls()[0].filled().values()) // 10)
    tokens = {"few": 511, "just cut": enough - 1, "whole": enough}.get(case, 512)
    chat.chat(completion(A, tokens=(tokens, 5)), state, final=state == "failed")
    assert not replies.was_cut(chat.calls()[0], {"provider": "openai"}, tokens)
    if ("cut" in case) != (state == "failed"):
        assert "which its reply does not bear out" in chat.said()
    else:
        assert chat.said() == ""
        origin = Parent(chat.db).done[(call := chat.calls()[0]).id]  # Its adoption is borne out too.
        assert origin.copied["strict"] is True
        assert bool(origin.answer(blob(chat.db, origin.copied["reply"]), call, chat.version)) == origin.answered


@given(st.text(st.sampled_from("a.é \n\x1f\x85\u3000日ภ\ud800") | st.characters()))
def test_the_quick_bound_on_words_holds(text: str) -> None:
    assert words.count_words(text) <= words.most_words(text)


@pytest.mark.parametrize(
    ("content", "rest"),
    [
        *((f"a{start}x{end}b{start}y{end}c", "abc") for start, end in replies.MARKS.items()),
        ('{"reason": "<think>"}', '{"reason": "<think>"}'),
        ("x</reasoning>y[/THINK]z", "z"),
        ("a<think>x<think>y</think>z</think>b", "b"),
        ("<thought>x<think>y</thought>z</think>b", ""),
        ("a<scratchpad>x", ""),
        ("a<THINK>x", "a<THINK>x"),
        ("analysisWe think.assistantfinalb", "b"),
        (" analysisWe think.", ""),
        ("analysis: fine", "analysis: fine"),
        ("<|channel|>analysis x<|channel|>final b", " b"),
        ("<|channel|>analysis x", ""),
    ],
)
def test_reasoning_is_taken_out(content: str, rest: str) -> None:
    assert replies.without_reasoning(content) == rest


@pytest.mark.parametrize("strict", [True, False])
def test_a_draft_verdict_is_passed_over_only_if_strict(chat: Draft, strict: bool) -> None:
    chat.chat(completion(f"[THINK]{B}[/THINK]{A}"), strict=strict)
    assert (chat.said() == "") == strict


@pytest.mark.parametrize(
    ("usage", "price", "strict", "usd"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 100}}, {}, True, "0.0010"),
        ({"prompt_tokens_details": {"cached_tokens": 100}}, {"cached": "0.5"}, True, "0.0008"),
        ({"prompt_tokens_details": {"cached_tokens": 100}}, {"cached": "0.5"}, False, "0.0010"),
        ({"prompt_cache_hit_tokens": 100, "cache_read_input_tokens": 7}, {"cached": "0"}, True, "0.00075"),
        ({"cache_creation_input_tokens": 160}, {}, True, "0.0011"),
        ({"cache_creation_input_tokens": 160, "cache_read_input_tokens": 99}, {"cached": "0"}, True, "0.0010"),
        ({"prompt_tokens_details": {"cache_write_tokens": 999}}, {"cache_write": "5"}, True, "0.0015"),
    ],
)
def test_cached_tokens_have_their_prices(chat: Draft, usage: Json, price: Json, strict: bool, usd: str) -> None:
    chat.manifest["design"]["jurors"]["mine"]["price"] |= price
    chat.refreeze()
    chat.chat(completion(A, **usage), basis="priced", usd="0.0099", strict=strict)
    assert chat.said().endswith(f"cost {usd}, not 0.0099")


def test_a_dearer_tier_is_booked_at_its_worst(chat: Draft) -> None:
    chat.chat(completion(A) | {"service_tier": "priority"})
    assert chat.recomputed()["spend"]["assumed_usd"] == "0.0100"


def test_a_tier_and_headers_are_neither_request_nor_protocol(chat: Draft) -> None:
    def identity() -> tuple[str, str]:
        return reuse.request(chat.calls()[0], chat.version, chat.version), reuse.protocol(chat.version.stored)

    before, juror = identity(), chat.version.stored["jurors"]["mine"]
    juror |= {"service_tier": "flex", "headers_env": {"X-Team": "TEAM"}}
    assert identity() == before
    juror["zdr"] = True
    assert set(identity()).isdisjoint(before)


# Batches and outages


@pytest.mark.parametrize(
    ("dot", "kind", "status", "message"),
    [
        ("_", "succeeded", 200, ""),
        ("_", "errored", None, ""),
        ("_", "errored", 529, ""),
        (".", "succeeded", 200, "another attempt's"),
        ("_", "succeeded", None, "not its line's"),
        ("_", "errored", 200, "not its line's"),
    ],
)
def test_a_line_of_anthropics(chat: Draft, dot: str, kind: str, status: int | None, message: str) -> None:
    attempt = chat.issue(chat.calls()[0], batch="b")
    body = {"content": [{"type": "text", "text": A}], "stop_reason": "end_turn"}
    result = {"type": kind, "message": body, "error": {"type": "error", "error": {"type": "overloaded_error"}}}
    line = {"custom_id": attempt.replace(".", dot) + batch_suffix(chat.db), "result": result}
    chat.settle(attempt, line, "answered" if kind == "succeeded" else "failed", status=status, strict=True)
    assert message in chat.said() and bool(chat.said()) == bool(message)


def test_a_batch_is_submitted_while_it_is_open(chat: Draft) -> None:
    attempt = chat.issue(chat.calls()[0], batch="b")
    for name in None, "batch_1":
        chat.append({"kind": "submitted", "batch": "b", "id": name})
    assert chat.said() == ""
    chat.settle(attempt, None, "lost")
    chat.append({"kind": "submitted", "batch": "b", "id": None})
    assert "no attempt is open in the batch b" in chat.said()


@pytest.mark.parametrize("state", ["unbilled", "lost"])
def test_a_refused_batch_leaves_no_answers(chat: Draft, state: str) -> None:
    chat.settle(chat.issue(chat.calls()[0], batch="b"), None, state)
    chat.amend(answers_existed=False)
    assert chat.said() == "" if state == "unbilled" else "answers_existed should be True" in chat.said()


@pytest.mark.parametrize("still_asked", [True, False])
def test_an_outage_goes_by_the_version_in_force(chat: Draft, still_asked: bool) -> None:
    chat.chat(completion(A))
    chat.settle(failed := chat.issue(chat.calls()[1]), None, "failed", final=True)
    if not still_asked:
        chat.manifest["calls"][0][0] = "another"
    chat.amend()
    chat.append({"kind": "outage", "juror": "mine", "attempts": [failed]})
    assert "an outage follows an answer" in chat.said() if still_asked else chat.said() == ""
