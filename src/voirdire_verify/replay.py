"""Replay the events: versions, requests, replies, caps, gates and money."""

import itertools
import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache, partial
from json.encoder import encode_basestring
from typing import Any, NamedTuple

from . import replies
from .analysis import Gates, halting_gates
from .looks import Looks
from .manifest import check_version
from .plan import CHAT, Call, Version, fill, number, pieces
from .record import (
    DESCRIPTIVE,
    Fault,
    Json,
    Log,
    batch_suffix,
    blob,
    events,
    explain,
    open_blob,
    require,
    sha256,
    signature,
)
from .replies import Answer, dig
from .reuse import Adoption
from .votes import grouped

STATES = ("answered", "failed", "unbilled", "lost", "open")
PROSE = bytes([ord("\n"), *range(0x20, 0x100)])  # No other control character.
UNCHECKED = {"revised": "seconds", "finished": "by", "registered": "revisions", "submitted": "id"}


@dataclass(slots=True)
class History:
    """What has happened to one call."""

    call: Call | None  # As it was when last issued. A witness, a critique or a draft has none.
    version: Version | None = None  # The one that was then in force.
    attempts: int = 0
    answer: Answer | None = None
    failed: tuple[str, ...] = ()
    final: tuple[str, ...] = ()
    adopted: bool = False  # Whether its last attempt is a parent's.


class Attempt(NamedTuple):
    issued: Json
    version: Version | None  # Only a vote or a probe belongs to one.
    hold: str | None


class Replay:
    registered: Version
    latest: Version
    adoption: Adoption

    def __init__(
        self, db: sqlite3.Connection, log: Log, witnesses: list[Json], listen: Callable[[Json], object] | None
    ) -> None:
        self.db, self.log, self.listen = db, log, listen
        self.versions, self.head, self.readable = 0, "", False
        self.awaited: set[str] = set()  # Votes, probes and scouts issued in a batch, with no reply yet.
        self.histories: dict[str, History] = {}
        self.open: dict[str, Attempt] = {}
        self.newest = 1  # The highest format of a manifest.
        self.hold: str | None = None
        self.excused: set[str] = set()
        self.blameable: dict[str, tuple[str, str | None]] = {}  # Attempts settled as excused, with juror and hold.
        self.served: set[tuple[str, str | None]] = set()  # Each juror and hold under which the service was up.
        # Only what the witnesses ask is watched, since to note every request would take memory.
        self.watched = {self.asked(event) for event in witnesses}
        self.asking: dict[str, str] = {}  # The requests that ask one of those things.
        self.proven: set[str] = set()  # Those things that have been answered.
        self.scoutable: dict[str, set[str]] = {}  # Those that a juror's calls ask in the version in force.
        self.started: set[str] = set()  # The stages with a vote issued under the version in force.
        self.revisable: dict[str, Json] = {}  # Attempts whose answers may still be changed, as they were issued.
        self.servers: dict[str, set[str]] = defaultdict(set)  # Where each juror's answered votes went.
        self.exposure = Decimal(0)  # What counts against the ceiling.
        self.caps: dict[str, int] = {}
        self.probed: dict[str, int] = {}  # The output tokens of each answered probe.
        self.truncated: set[str] = set()
        self.withdrawn: list[Json] = []
        self.reserved: dict[str, Decimal] = defaultdict(Decimal)
        # Attempts and their cost, by stage, juror, state and basis.
        self.attempts: Counter[tuple[str, ...]] = Counter()
        self.usd: dict[tuple[str, ...], Decimal] = defaultdict(Decimal)
        self.blob = lru_cache(maxsize=64)(partial(blob, db))
        self.looks = cache(Looks)
        self.earlier = cache(earlier_calls)
        self.check_envelope = lru_cache(maxsize=64)(check_envelope)
        self.price_of_cap = lru_cache(maxsize=64)(price_of_cap)
        self.read_answer = lru_cache(maxsize=256)(replies.read_answer)

    @property
    def answers_exist(self) -> bool:
        return self.readable or bool(self.awaited)

    def run(self, count: int) -> None:
        for seq, body, self.head in itertools.islice(events(self.db), count):  # noqa: B020
            try:
                self.apply(json.loads(body))
            except Exception as error:
                self.log.fail(f"event {seq}: {explain(error)}")
        if self.versions:
            self.adoption.close(self.log)
        for issued, _, _ in self.open.values():
            self.book(issued, {"state": "open", "basis": "worst", "usd": issued["worst"]})

    def apply(self, event: Json) -> None:
        kind = event["kind"]
        require(isinstance(event["time"], str), "it has no time")
        if kind in ("sealed", "critiqued", "registered") and event["answers_existed"] is not self.answers_exist:
            self.log.fail(f"answers_existed should be {self.answers_exist} in the {kind} event of {event['time']}")
        if self.versions and kind != "adopted":
            self.adoption.close(self.log)
        if kind in UNCHECKED and UNCHECKED[kind] in event:
            self.log.skip(DESCRIPTIVE, kind, UNCHECKED[kind])
        if kind == "issued":
            self.issue(event)
        elif kind == "settled":
            self.settle(event)
        elif kind == "registered":
            self.register(event)
        elif kind == "adopted":
            self.adopt(event)
        elif kind == "revised":
            self.revise(event)
        elif kind == "finished":
            self.revisable = {name: own for name, own in self.revisable.items() if own["juror"] != event["juror"]}
        elif kind == "submitted":
            batches = (attempt.issued.get("batch") for attempt in self.open.values())
            require(event["batch"] and event["batch"] in batches, f"no attempt is open in the batch {event['batch']}")
        elif kind == "reserved":
            self.hold = event["hold"]
            for stage, usd in event["stages"].items():
                self.reserved[stage] += Decimal(usd)
        elif kind == "outage":
            self.excused.update(event["attempts"])
            self.earlier.cache_clear()  # A call that was done may be owed again.
            for attempt in event["attempts"]:
                require(attempt in self.histories[attempt.rpartition(".")[0]].failed, f"{attempt} did not fail")
            own = (name for name, call in self.latest.calls.items() if call.juror == event["juror"])
            require(self.newest == 1 or not any(map(self.answer, own)), "an outage follows an answer")
        elif kind == "blamed":
            for attempt in event["attempts"]:
                self.blame(attempt)
        elif kind == "capped":
            self.caps = event["caps"]
            require(self.caps == self.probe_caps(), f"the probe gives the caps {self.probe_caps()}")
        elif kind == "sealed":
            for name in event["files"].values():
                open_blob(self.db, name).close()
        elif kind in ("withdrawn", "reanalysed"):
            self.withdrawn = self.withdrawn + event["values"] if kind == "withdrawn" else []
        else:
            require(kind in ("critiqued", "deferred", "breached", "audited"), f"the kind {kind!r} is unknown")

    def register(self, event: Json) -> None:
        self.latest = version = Version(open_blob(self.db, event["manifest"]), signature(event, self.head))
        self.versions += 1
        self.newest, self.started, self.scoutable = max(self.newest, version.format), set(), {}
        if not self.answers_exist:
            self.registered = version
        origins = check_version(partial(blob, self.db), version, self.log, f"version {self.versions}")
        if self.versions == 1:
            self.adoption = Adoption(version, origins)
        with self.log.checking(f"version {self.versions}"):
            self.adoption.check_version(version)
        for name in version.manifest["files"].values():
            open_blob(self.db, name).close()
        require(event["version"] == self.versions, "its version is out of sequence")

    def adopt(self, event: Json) -> None:
        require(self.versions, "an answer is adopted before any registration")
        (call, origin), version, attempt = self.adoption.take(event), self.latest, event["attempt"]
        reply = self.blob(event["reply"]) if event.get("reply") else b""
        answer, failed = origin.answer(reply, call, version), () if origin.answered else (attempt,)
        self.histories[call.id] = History(call, version, 1, None if failed else answer, failed, failed, adopted=True)
        self.readable |= bool(event.get("reply") or event.get("batch"))  # Whatever its status was.
        if origin.answered:
            self.note_answer({"purpose": "vote", "juror": call.juror}, event, version.jurors[call.juror])
            if self.watched and (what := fill(call.prompt["user"], call.values())) in self.watched:
                self.proven.add(what)
        borne_out = bool(answer) == origin.answered or (failed and replies.is_extreme(reply))
        require(borne_out, f"{attempt} is {event['state']}, which its reply does not bear out")

    def revise(self, event: Json) -> None:
        attempt = event["attempt"]
        require(attempt in self.revisable, f"{attempt} is changed, but is not revisable or its juror has finished")
        issued = self.revisable[attempt]
        require(issued["call"] in self.latest.calls, f"{attempt} is changed, but is not in the version in force")
        for version in self.halting():
            gates = self.gates(version).decided_on(issued["stage"])
            require(not gates, f"{attempt} is changed after the gate {', '.join(gates)} was decided")
        history = self.histories[issued["call"]]
        answer = self.read_answer(self.blob(event["reply"]).decode(errors="replace"), issued["juror"], history.version)
        require(answer, f"{attempt} is changed to a reply that holds no vote")
        history.answer = answer

    def answer(self, name: str) -> Answer | None:
        return self.histories[name].answer if name in self.histories else None

    def is_owed(self, history: History) -> bool:
        return not history.answer and self.excused.issuperset(history.final)

    def blame(self, attempt: str) -> None:
        require(attempt in self.blameable, f"{attempt} is blamed, but was not settled as excused")
        name = attempt.rpartition(".")[0]
        history, service = self.histories[name], self.blameable.pop(attempt)
        last = attempt == f"{name}.{history.attempts}" and history.call and self.is_owed(history)
        self.excused.discard(attempt)
        history.final += (attempt,)
        require(last, f"{attempt} is blamed, but is not the last attempt of a call that is owed")
        require(service in self.served, f"{attempt} is blamed, but nothing shows that its service was up")

    def probe_caps(self) -> dict[str, int]:
        probe, caps = self.latest.design["probe"], {}
        for name, juror in self.latest.jurors.items():
            calls = [call.id for call in self.latest.calls.values() if call.stage == "probe" and call.juror == name]
            counts = [self.probed.get(call, 0) for call in calls]
            if counts and min(counts) > 0 and self.truncated.isdisjoint(calls):
                caps[name] = min(max(probe["factor"] * max(counts), probe["floor"]), juror["max_tokens"])
        return caps

    def issue(self, event: Json) -> None:
        name, attempt, purpose, worst = event["call"], event["attempt"], event["purpose"], Decimal(event["worst"])
        voting = purpose not in ("witness", "critique", "draft")
        require(attempt not in self.open, f"{attempt} is issued twice")
        require(self.versions or not voting, "a vote is asked for before any registration")
        self.open[attempt] = Attempt(event, self.latest if voting else None, self.hold)
        history = self.histories.setdefault(name, History(None))
        history.attempts += 1
        self.exposure += worst
        if worst > 0 and (voting or purpose == "witness"):
            ceiling = Decimal(self.latest.design["budget"]["ceiling"])
            if self.exposure > ceiling:
                self.log.fail(
                    f"{attempt} passes the ceiling: it could bring the cost to ${self.exposure} of ${ceiling}"
                )
        if purpose == "vote" and event["stage"] not in self.started:
            self.started.add(event["stage"])
            self.check_gates(event["stage"])
        if voting:
            if event.get("batch"):
                self.awaited.add(attempt)
            history.call = call = self.latest.calls.get(name)
            history.version, history.adopted = self.latest, False
            require(call, f"the call {name} is not in the version in force")
            require(self.is_owed(history), f"the call {name} was already done")
            self.check_request(event, self.latest.calls[name], not self.excused.issuperset(history.failed))
            juror = self.latest.jurors[event["juror"]]
            if juror["conditions"] and juror["provider"] != "simulated":
                self.check_turn(self.latest.calls[name], event["stage"])
        elif purpose == "witness":
            open_blob(self.db, event["request"]).close()
            if (asked := self.asked(event)) not in self.proven:
                self.scout(event, asked)
            require(not history.call and name not in self.latest.calls, f"the witness {attempt} has a call's id")
        require(attempt == f"{name}.{history.attempts}", f"{attempt} is out of sequence")

    def scout(self, event: Json, asked: str) -> None:
        """A witness that repeats no answered request. The juror's prompts are filled once a version, and only here."""
        attempt, juror = event["attempt"], event["juror"]
        if juror not in self.scoutable:
            own = (call for call in self.latest.planned if call.juror == juror)
            self.scoutable[juror] = self.watched.intersection(fill(call.prompt["user"], call.values()) for call in own)
        require(
            asked in self.scoutable[juror],
            f"the witness {attempt} repeats no request that was answered, and is no scout for a call of {juror}",
        )
        self.asking[event["request"]] = asked
        if event.get("batch"):
            self.awaited.add(attempt)

    def asked(self, witness: Json) -> str:
        """A witness's user message, since like a repeat it may be marked against caches. Without one, its hash."""
        try:
            return str(json.loads(blob(self.db, witness["request"]))["messages"][-1]["content"])
        except (Fault, ValueError, LookupError, TypeError):
            return str(witness.get("request"))

    def halting(self) -> list[Version]:
        """The versions whose `stop` and `void` gates bind now."""
        return [version for version in dict.fromkeys((self.latest, self.registered)) if version.halting]

    def gates(self, version: Version) -> Gates:
        self.give_votes(version)
        return halting_gates(version, version is self.registered)

    def check_gates(self, stage: str) -> None:
        for version in self.halting():
            with self.log.checking(f"the gates before the stage {stage}"):
                gates = self.gates(version).holding_back(stage if version is self.latest else None)
                require(not gates, f"it was started, though held back by the gate {', '.join(gates)}")

    def check_turn(self, call: Call, stage: str) -> None:
        """A person takes their conditions one after another. What is done is dropped, so it is looked at once."""
        earlier = self.earlier(self.latest, call.juror, stage, call.condition)
        while earlier and earlier[-1] in self.histories and not self.is_owed(self.histories[earlier[-1]]):
            earlier.pop()
        require(not earlier, f"{call.id} is issued while {call.juror} owes a call under an earlier condition")

    def stage_of(self, call: Call, stated: str) -> str:
        """That of the id's first remaining call. The findings are played again only if the last play disagrees."""
        version = self.latest
        if not version.sequential or stated not in self.looks(version).stages.get(call.id, ()):
            return call.stage
        if not version.played or call.id not in version.remaining or version.remaining[call.id].stage != stated:
            self.give_votes(version)
        return version.remaining.get(call.id, call).stage

    def check_request(self, event: Json, call: Call, retry: bool) -> None:
        design, juror, cap = self.latest.design, self.latest.jurors[call.juror], 0
        planned = call.juror, self.stage_of(call, event["stage"]), "probe" if call.stage == "probe" else "vote"
        require((event["juror"], event["stage"], event["purpose"]) == planned, "it is not the call that was planned")
        require(call.standing is None, "its item needs no call")
        if juror["provider"] == "imported":
            return require(event["envelope"] is None and event["request"] is None, "an import has no requests")
        envelope = self.blob(event["envelope"]).decode()
        if juror["provider"] in CHAT:
            limit = self.caps[call.juror] if call.juror in self.caps else juror["max_tokens"]
            cap = design["probe"]["max_tokens"] if call.stage == "probe" else limit
            cap *= 2 if retry and design["dispatch"]["double_cap"] else 1
            self.check_envelope(envelope, self.latest, call.juror, cap, bool(call.replicate))
            least = self.price_of_cap(self.latest, call.juror, cap, "batch" in event)
            require(Decimal(event["worst"]) >= least, "its worst case is below the price of its cap")
        require(event["cap"] == cap, f"its cap should be {cap}")
        values, names = call.values(), pieces(envelope)[2::3]
        if call.juror in self.latest.columns:
            require(envelope == "{}", "the envelope of a column is not empty")
        elif "{{user}}" in envelope:
            values = {role: fill(call.prompt[role], values) for role in ("system", "user")}
            require("system" in names or not values["system"], "its envelope leaves out the system prompt")
        else:
            values = {key: values[key] for key in ("source", *self.latest.passages)}
            held = "its passage" if self.latest.single else "both passages"
            require(set(names).issuperset(self.latest.passages), f"its envelope does not hold {held}")
        if self.watched and (what := values["user"] if juror["provider"] in CHAT else event["request"]) in self.watched:
            self.asking[event["request"]] = what
        sent = sha256(request_body(envelope, values))
        return require(sent == event["request"], f"the request of {call.id} is not what its labels say")

    def settle(self, event: Json) -> None:
        attempt, state, basis = event["attempt"], event["state"], event["basis"]
        require(attempt in self.open, f"{attempt} is settled but not open")
        issued, version, hold = self.open.pop(attempt)
        self.book(issued, event)
        cost, worst = Decimal(event["usd"]), Decimal(issued["worst"])
        self.exposure += min(cost, worst) - worst
        require(state in STATES[:4], f"the state {state!r} is unknown")
        history, juror = self.histories[issued["call"]], version.jurors[issued["juror"]] if version else {}
        history.failed += (attempt,) * (state == "failed")
        history.final += (attempt,) * (event.get("final") is True)
        if event.get("excused") is True:
            require(state == "failed" and not event.get("final"), f"{attempt} is excused, but is final or did not fail")
            self.excused.add(attempt)
            self.blameable[attempt] = issued["juror"], hold
        elif state in ("answered", "failed"):
            self.served.add((issued["juror"], hold))
        reply, status = self.blob(event["reply"]) if event.get("reply") else None, event.get("status")
        if reply is not None or state == "unbilled":
            self.awaited.discard(attempt)
        if version or issued["purpose"] == "witness":  # If it is no scout, answers exist already.
            self.readable |= state == "answered" or (reply is not None and status in (200, None))
        if state == "answered":
            require(reply is not None, f"{attempt} is answered, but has no reply")
            self.note_answer(issued, event, juror)
        if event.get("revisable") is True:
            allowed = state == "answered" and juror.get("provider") == "person"
            require(allowed, f"{attempt} is revisable, but is no answer of a person's")
            self.revisable[attempt] = issued
        if event.get("reason") == "truncated":
            self.truncated.add(issued["call"])

        body = None
        if reply is not None and (not version or juror["provider"] in CHAT):
            body = replies.read_body(reply)
            if issued.get("batch"):
                replies.check_line(body, attempt, batch_suffix(self.db), status)
                body = replies.body_of(body)
        usage = dig(body, "usage")
        try:
            if version:
                self.check_vote(event, issued, version, body if juror["provider"] in CHAT else reply)
            self.check_tokens(event, usage, version)
        except Fault:
            if state == "answered" or not replies.is_extreme(reply or b""):
                raise
            self.log.skip("A reply at the limits of what JSON readers accept is taken as void, as it was settled.")
        if basis == "billed":
            usd = replies.billed(usage)
            counts = Decimal(usage["cost"]) or not version or juror["provider"] == "openrouter"
            require(counts, f"{attempt} is billed at 0, which counts only from OpenRouter")
        elif basis == "priced" and version:
            read, written = event["input_tokens"], event["output_tokens"]
            parts = replies.cache_tokens(usage, read) if usage and event.get("strict") is True else (0, 0)
            usd = replies.priced(juror["price"], read, written, "batch" in issued, *parts)
        elif basis == "priced":
            self.log.skip("The cost of critiques, drafts and witnesses is taken as booked: they have no manifest.")
            return
        else:
            require(basis == "worst" or (basis == "refused" and status != 200), f"the basis {basis!r} does not apply")
            usd = worst if basis == "worst" else Decimal(0)
        if cost != usd:
            raise Fault(f"{attempt} cost {money(usd)}, not {event['usd']}")

    def note_answer(self, issued: Json, settled: Json, juror: Json) -> None:
        if issued.get("request") in self.asking:
            self.proven.add(self.asking[issued["request"]])
        if issued["purpose"] == "vote":
            self.servers[issued["juror"]].add((juror["base_url"] or "").rstrip("/"))
        elif issued["purpose"] == "probe":
            self.probed[issued["call"]] = settled.get("output_tokens") or 0

    def check_vote(self, event: Json, issued: Json, version: Version, reply: Any) -> None:
        """`reply` is a chat juror's body, or any other's bytes."""
        attempt, state, history = event["attempt"], event["state"], self.histories[issued["call"]]
        name, strict = issued["juror"], event.get("strict") is True
        if isinstance(reply, bytes):
            content, strict = reply.decode(errors="replace"), False
        else:
            content = replies.chat_content(reply, event.get("status"), strict)
            if strict and replies.was_cut(
                version.calls[issued["call"]], version.jurors[name], event.get("input_tokens")
            ):
                content = ""
            require(not (content and event.get("excused")), f"{attempt} is excused, but its service did not fail")
        answer = self.read_answer(content, name, version, strict) if state != "lost" else None
        if state == "answered" and not answer:  # Its writer may have been able to read deeper.
            answer = self.read_answer(replies.shallow(content), name, version, strict)
        require(bool(answer) == (state == "answered"), f"{attempt} is {state}, which its reply does not bear out")
        if name in version.columns and state in ("answered", "failed"):
            agrees = replies.agrees_with_cells(content, answer, version.calls[issued["call"]], version)
            require(agrees, f"the reply of {attempt} is not what its column has")
        require(not (answer and history.answer), f"the call {issued['call']} is answered twice")
        history.answer = history.answer or answer

    def check_tokens(self, event: Json, usage: Any, version: Version | None) -> None:
        stated, counts = (event.get("input_tokens"), event.get("output_tokens")), replies.count_tokens(usage)
        if stated != counts:
            old = (version.format if version else self.newest) == 1
            excused = old and stated == replies.count_tokens(usage, replies.as_integer)
            require(excused, f"the input and output tokens of {event['attempt']} should be {counts}")

    def book(self, issued: Json, settled: Json) -> None:
        key = issued["stage"], issued["juror"], settled["state"], settled["basis"]
        self.attempts[key] += 1
        self.usd[key] += Decimal(settled["usd"])
        if self.listen:
            fields = dict(zip(("stage", "juror", "state", "basis"), key, strict=True))
            fields |= {name: settled.get(name, "") for name in ("provider", "model", "usd")}
            self.listen({"attempt": issued["attempt"], **fields})

    def give_votes(self, version: Version) -> None:
        """Give its calls the votes that they have by now, and drop those that these votes leave out."""
        unasked = History(None)
        for call in version.planned:
            history, call.vote, call.owed = self.histories.get(call.id, unasked), call.standing, False
            if call.vote is not None:
                call.own = -math.inf  # A blank passage is below any that a metric measures.
            elif history.answer:
                vote, call.scores, call.own = history.answer
                call.vote = vote if version.single else vote * call.turn
            else:
                call.owed = self.is_owed(history)
        if version.sequential:
            self.looks(version).play()

    def check_stops(self) -> None:
        """No vote was answered past the stop of the version under which it was issued."""
        answered = (history for history in self.histories.values() if history.answer and not history.adopted)
        for version, histories in grouped(answered, lambda history: history.version).items():
            if version and version.sequential:
                self.give_votes(version)
                if past := [h.call.id for h in histories if h.call and h.call.id not in version.remaining]:
                    self.log.fail(f"{len(past)} answered calls are left out by stopping early, such as {past[0]}")

    def check_shown(self, version: Version) -> None:
        for name, history in self.histories.items():
            asked, call = history.call, version.calls.get(name)
            then = history.version if history.answer and history.version is not version else None
            if then and asked and call and then.shown(asked) != version.shown(call):
                self.log.fail(f"the call {name} was answered under a version in which it showed something else")

    def spend(self) -> Json:
        def total(index: int, value: str | None) -> Json:
            keys = [key for key in self.attempts if value is None or key[index] == value]
            return {"usd": money(sum(self.usd[key] for key in keys)), "attempts": sum(self.attempts[k] for k in keys)}

        def tally(index: int) -> dict[str, int]:
            counts: Counter[str] = Counter()
            for key, attempts in self.attempts.items():
                if key[index]:
                    counts[key[index]] += attempts
            return dict(counts)

        return total(0, None) | {
            "assumed_usd": total(3, "worst")["usd"],
            "states": dict.fromkeys(STATES, 0) | tally(2),
            "stages": {stage: total(0, stage) | {"reserved_usd": money(self.reserved[stage])} for stage in tally(0)},
            "jurors": {juror: total(1, juror) for juror in tally(1)},
        }


def escaped(text: str) -> bytes:
    """The inside of a JSON string. Prose needs only three escapes, and replacing them is five times as fast."""
    if (data := text.encode()).translate(None, PROSE):
        return encode_basestring(text)[1:-1].encode()
    return data.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


def request_body(envelope: str, values: dict[str, str]) -> bytes:
    parts = pieces(envelope)
    filled = [parts[0].encode()]
    for i in range(1, len(parts), 3):
        filled += escaped(values[parts[i + 1]]) if parts[i + 1] in values else parts[i].encode(), parts[i + 2].encode()
    return b"".join(filled)


def earlier_calls(version: Version, juror: str, stage: str, condition: str) -> list[str]:
    """The ids of a person's calls in a stage, under the conditions that their list has before this one."""
    before = set(itertools.takewhile(lambda name: name != condition, version.jurors[juror]["conditions"]))
    calls = (call for call in version.planned if call.juror == juror and call.stage == stage)
    return [call.id for call in calls if call.condition in before and call.standing is None]


def price_of_cap(version: Version, juror: str, cap: int, batch: bool) -> Decimal:
    price = version.jurors[juror]["price"]
    return replies.priced(price and price | {"request": 0}, 0, cap, batch)


def check_envelope(envelope: str, version: Version, name: str, cap: int, repeat: bool) -> None:
    body, juror = json.loads(envelope), version.jurors[name]
    caps = {body[key] for key in ("max_tokens", "max_completion_tokens") if key in body}
    require((body["model"], caps) == (juror["model"], {cap}), f"its envelope lacks its model, or the cap {cap}")
    for key, value in juror["options"].items():
        if key == "output_config" and isinstance(value, dict):
            same = key in body and value.items() <= body[key].items()
        else:
            same = key in body and (body[key] == value or (repeat and key in ("user", "metadata")))
        require(same, f"its envelope lacks the juror's option {key}")
    if "temperature" not in juror["options"]:
        due = juror["temperature"]
        same = "temperature" not in body if due is None else number(body.get("temperature")) == number(due)
        require(same, f"its envelope's temperature should be {'absent' if due is None else due}")
    messages = [("system", body["system"])] if "system" in body else []
    messages += [(message["role"], message["content"]) for message in body["messages"]]
    both = [("system", "{{system}}"), ("user", "{{user}}")]
    alone = juror["prompt"] and not juror["prompt"]["system"]
    require(messages == both or (alone and messages == both[1:]), "its envelope's messages are not the prompts alone")


def money(usd: Decimal | int) -> str:
    whole, _, decimals = f"{Decimal(usd):f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<4}"
