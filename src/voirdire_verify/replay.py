"""Replay the events: versions, requests, replies, caps and money."""

import itertools
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial
from json.encoder import encode_basestring

from . import replies
from .materials import check_materials
from .plan import CHAT, Call, Version, check_calls, check_design, fill, pieces
from .record import Json, Log, batch_suffix, blob, events, explain, open_blob, require, sha256
from .replies import Answer, dig

STATES = ("answered", "failed", "unbilled", "lost", "open")


@dataclass(slots=True)
class History:
    """What has happened to one call."""

    call: Call | None  # As it was when last issued. A critique or a draft has none.
    attempts: int = 0
    answer: Answer | None = None
    failed: tuple[str, ...] = ()
    final: tuple[str, ...] = ()


class Replay:
    registered: Version
    latest: Version

    def __init__(self, db: sqlite3.Connection, log: Log, listen: Callable[[Json], object] | None = None) -> None:
        self.db, self.log, self.listen = db, log, listen
        self.versions, self.head, self.readable = 0, "", False
        self.awaited: set[str] = set()  # Votes and probes issued in a batch, with no reply yet.
        self.histories: dict[str, History] = {}
        self.open: dict[str, tuple[Json, Version | None]] = {}
        self.excused: set[str] = set()
        self.caps: dict[str, int] = {}
        self.probed: dict[str, int] = {}  # The output tokens of each answered probe.
        self.truncated: set[str] = set()
        self.withdrawn: list[Json] = []
        self.reserved: dict[str, Decimal] = defaultdict(Decimal)
        # Attempts and their cost, by stage, juror, state, basis, provider and model.
        self.attempts: Counter[tuple[str, ...]] = Counter()
        self.usd: dict[tuple[str, ...], Decimal] = defaultdict(Decimal)
        self.blob = lru_cache(maxsize=64)(partial(blob, db))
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
        for issued, _ in self.open.values():
            self.book(issued, {"state": "open", "basis": "worst", "usd": issued["worst"]})

    def apply(self, event: Json) -> None:
        kind = event["kind"]
        require(isinstance(event["time"], str), "it has no time")
        if kind in ("sealed", "critiqued", "registered") and event["answers_existed"] is not self.answers_exist:
            self.log.fail(f"answers_existed should be {self.answers_exist} in the {kind} event of {event['time']}")
        if kind == "issued":
            self.issue(event)
        elif kind == "settled":
            self.settle(event)
        elif kind == "registered":
            self.register(event)
        elif kind == "reserved":
            for stage, usd in event["stages"].items():
                self.reserved[stage] += Decimal(usd)
        elif kind == "outage":
            self.excused.update(event["attempts"])
            for attempt in event["attempts"]:
                require(attempt in self.histories[attempt.rpartition(".")[0]].failed, f"{attempt} did not fail")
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
        self.versions += 1
        self.latest = version = Version(self.db, event, self.head)
        if not self.answers_exist:
            self.registered = version
        with self.log.checking(f"the design of version {self.versions}"):
            check_design(self.db, version, self.log)
        with self.log.checking(f"the plan of version {self.versions}"):
            check_calls(version)
        check_materials(self.db, version, self.log)
        require(event["version"] == self.versions, "its version is out of sequence")

    def probe_caps(self) -> dict[str, int]:
        probe, caps = self.latest.design["probe"], {}
        for name, juror in self.latest.jurors.items():
            calls = [call.id for call in self.latest.calls.values() if call.stage == "probe" and call.juror == name]
            counts = [self.probed.get(call, 0) for call in calls]
            if counts and min(counts) > 0 and self.truncated.isdisjoint(calls):
                caps[name] = min(max(probe["factor"] * max(counts), probe["floor"]), juror["max_tokens"])
        return caps

    def issue(self, event: Json) -> None:
        name, attempt, voting = event["call"], event["attempt"], event["purpose"] not in ("critique", "draft")
        require(attempt not in self.open, f"{attempt} is issued twice")
        require(self.versions or not voting, "a vote is asked for before any registration")
        self.open[attempt] = event, self.latest if voting else None
        history = self.histories.setdefault(name, History(None))
        history.attempts += 1
        if voting:
            if event.get("batch"):
                self.awaited.add(attempt)
            history.call = call = self.latest.calls.get(name)
            require(call, f"the call {name} is not in the version in force")
            require(not history.answer and self.excused.issuperset(history.final), f"the call {name} was already done")
            self.check_request(event, self.latest.calls[name], not self.excused.issuperset(history.failed))
        require(attempt == f"{name}.{history.attempts}", f"{attempt} is out of sequence")

    def check_request(self, event: Json, call: Call, retry: bool) -> None:
        design, juror, cap = self.latest.design, self.latest.jurors[call.juror], 0
        planned = call.juror, call.stage, "probe" if call.stage == "probe" else "vote"
        require((event["juror"], event["stage"], event["purpose"]) == planned, "it is not the call that was planned")
        require(call.item["verdict"] is None, "its item needs no call")
        if juror["provider"] == "imported":
            return require(event["envelope"] is None and event["request"] is None, "an import has no requests")
        envelope = self.blob(event["envelope"]).decode()
        if juror["provider"] in CHAT:
            limit = self.caps[call.juror] if call.juror in self.caps else juror["max_tokens"]
            cap = design["probe"]["max_tokens"] if call.stage == "probe" else limit
            cap *= 2 if retry and design["dispatch"]["double_cap"] else 1
            require(asked(envelope) == (juror["model"], {cap}), f"its envelope lacks its model, or the cap {cap}")
            least = replies.priced(juror["price"] and juror["price"] | {"request": 0}, 0, cap, "batch" in event)
            require(Decimal(event["worst"]) >= least, "its worst case is below the price of its cap")
        require(event["cap"] == cap, f"its cap should be {cap}")
        values, names = call.values(), pieces(envelope)[2::3]
        if "{{user}}" in envelope:
            values = {role: fill(call.prompt[role], values) for role in ("system", "user")}
            require("system" in names or not values["system"], "its envelope leaves out the system prompt")
        else:
            values = {key: values[key] for key in ("source", "a", "b")}
            require("a" in names and "b" in names, "its envelope does not hold both passages")
        body = fill(envelope, {key: encode_basestring(value)[1:-1] for key, value in values.items()})
        return require(
            sha256(body.encode()) == event["request"], f"the request of {call.id} is not what its labels say"
        )

    def settle(self, event: Json) -> None:
        attempt, state, basis = event["attempt"], event["state"], event["basis"]
        require(attempt in self.open, f"{attempt} is settled but not open")
        issued, version = self.open.pop(attempt)
        self.book(issued, event)
        require(state in STATES[:4], f"the state {state!r} is unknown")
        history, juror = self.histories[issued["call"]], version.jurors[issued["juror"]] if version else {}
        history.failed += (attempt,) * (state == "failed")
        history.final += (attempt,) * (event.get("final") is True)
        reply = self.blob(event["reply"]) if event.get("reply") else None
        if reply is not None:
            self.awaited.discard(attempt)
        chat, body, status = not version or juror["provider"] in CHAT, None, event.get("status")
        if chat and reply is not None:
            body = replies.read_body(reply)
            if issued.get("batch"):
                custom_id = attempt + batch_suffix(self.db)
                require(dig(body, "custom_id") == custom_id, "its line of the batch is another attempt's")
                require(dig(body, "response", "status_code") == status, "its status is not its line's")
                body = dig(body, "response", "body")
        if version:
            content = replies.chat_content(body, status) if chat else (reply or b"").decode(errors="replace")
            answer = self.read_answer(content, issued["juror"], version) if content and state != "lost" else None
            self.readable |= state == "answered" or (reply is not None and status in (200, None))
            require(not (answer and history.answer), f"the call {issued['call']} is answered twice")
            history.answer = history.answer or answer
            require(bool(answer) == (state == "answered"), f"{attempt} is {state}, which its reply does not bear out")
        if issued["purpose"] == "probe" and state == "answered":
            self.probed[issued["call"]] = event.get("output_tokens") or 0
        if event.get("reason") == "truncated":
            self.truncated.add(issued["call"])

        usage = dig(body, "usage")
        read, written = replies.count_tokens(usage)
        stated: Json = {"input_tokens": read, "output_tokens": written}
        if chat:
            model = dig(body, "model")
            stated |= {"provider": replies.provider(body), "model": model if isinstance(model, str) else None}
        if not stated.get("provider"):  # The juror's own, which is known only under a manifest.
            stated["provider"] = event.get("provider") and juror.get("provider", event["provider"])
            require(stated["provider"] or state != "answered", "it names no provider")
        for key, value in stated.items():
            require(event.get(key) == value, f"the {key} of {attempt} should be {value!r}")
        if basis == "billed":
            usd = replies.billed(usage)
            counts = Decimal(usage["cost"]) or not version or juror["provider"] == "openrouter"
            require(counts, f"{attempt} is billed at 0, which counts only from OpenRouter")
        elif basis == "priced" and version:
            usd = replies.priced(juror.get("price"), event["input_tokens"], event["output_tokens"], "batch" in issued)
        elif basis == "priced":
            return self.log.skip(
                "The prices of critiques and drafts are not recorded, so their cost is taken as booked."
            )
        else:
            require(basis == "worst" or (basis == "refused" and status != 200), f"the basis {basis!r} does not apply")
            usd = Decimal(issued["worst"] if basis == "worst" else 0)
        return require(Decimal(event["usd"]) == usd, f"{attempt} cost {money(usd)}, not {event['usd']}")

    def book(self, issued: Json, settled: Json) -> None:
        key = issued["stage"], issued["juror"], *(settled.get(k, "") for k in ("state", "basis", "provider", "model"))
        self.attempts[key] += 1
        self.usd[key] += Decimal(settled["usd"])
        if self.listen:
            fields = dict(zip(("stage", "juror", "state", "basis", "provider", "model"), key, strict=True))
            self.listen({"attempt": issued["attempt"], **fields, "usd": settled["usd"]})

    def give_votes(self, version: Version) -> None:
        for call in version.calls.values():
            history = self.histories.get(call.id) or History(None)
            if call.item["verdict"] is not None:
                call.vote = call.item["verdict"]
            elif history.answer:
                call.vote, call.scores = (
                    {"A": 1, "B": -1, "N": 0}[history.answer.choice] * call.turn,
                    history.answer.scores,
                )
            else:
                call.owed = self.excused.issuperset(history.final)
            if history.answer and history.call and history.call is not call and shown(history.call) != shown(call):
                self.log.fail(f"the call {call.id} was answered under a version in which it showed something else")

    def spend(self) -> Json:
        def total(index: int, value: str | None) -> Json:
            keys = [key for key in self.attempts if value is None or key[index] == value]
            return {"usd": money(sum(self.usd[key] for key in keys)), "attempts": sum(self.attempts[k] for k in keys)}

        def tally(index: int, juror: str | None = None) -> dict[str, int]:
            counts: Counter[str] = Counter()
            for key, attempts in self.attempts.items():
                if key[index] and juror in (None, key[1]):
                    counts[key[index]] += attempts
            return dict(counts)

        return total(0, None) | {
            "assumed_usd": total(3, "worst")["usd"],
            "states": dict.fromkeys(STATES, 0) | tally(2),
            "stages": {stage: total(0, stage) | {"reserved_usd": money(self.reserved[stage])} for stage in tally(0)},
            "jurors": {j: total(1, j) | {"providers": tally(4, j), "models": tally(5, j)} for j in tally(1)},
        }


@lru_cache(maxsize=64)
def asked(envelope: str) -> tuple[str, set[int]]:
    body = json.loads(envelope)
    return body["model"], {body[key] for key in ("max_tokens", "max_completion_tokens") if key in body}


def shown(call: Call) -> tuple[str, ...]:
    return call.juror, call.order, *(fill(call.prompt[role], call.values()) for role in ("system", "user"))


def money(usd: Decimal | int) -> str:
    whole, _, decimals = f"{Decimal(usd):f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<4}"
