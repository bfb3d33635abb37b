"""Read a parent's record: its versions, and the attempts that made its calls done."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import NamedTuple

from . import replies
from .plan import CHAT, Call, Version
from .record import FORMAT, Json, Log, blob, check_blobs, check_chain, events, open_blob, require, signature
from .replies import Answer, dig

COPIED = (
    "state",
    "reply",
    "reason",
    "batch",
    "provider",
    "model",
    "strict",
)  # What an adopted event has of its origin.


class Origin(NamedTuple):
    """A settled attempt of the parent's."""

    attempt: str
    manifest: str  # That of the version in force.
    copied: Json
    status: int | None
    adopted: bool  # If so its status is unknown: only an earlier record has it.

    @property
    def answered(self) -> bool:
        return bool(self.copied["state"] == "answered")

    def answer(self, reply: bytes, call: Call, version: Version) -> Answer | None:
        juror = version.jurors[call.juror]
        strict = self.copied["strict"] is True and juror["provider"] in CHAT
        if juror["provider"] not in CHAT:
            content = reply.decode(errors="replace")
        else:
            body = replies.read_body(reply)
            body = replies.body_of(body) if self.copied["batch"] else body
            content = replies.chat_content(body, 200 if self.adopted and self.answered else self.status, strict)
            # A cut prompt voids no adopted vote, but it may be why the origin failed.
            if (
                strict
                and not self.answered
                and replies.was_cut(call, juror, replies.count_tokens(dig(body, "usage"))[0])
            ):
                return None
        answer = replies.read_answer(content, call.juror, version, strict)
        if self.answered and not answer:  # Its writer may have been able to read deeper.
            return replies.read_answer(replies.shallow(content), call.juror, version, strict)
        return answer


class Parent:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.version = cache(lambda name: Version(open_blob(db, name)))
        self.registrations: list[Json] = []
        self.signature = ""
        settled: list[tuple[str, Origin]] = []
        issued: dict[str, tuple[str, str | None]] = {}  # The manifest and the batch of each open vote.
        final: set[str] = set()  # Those that are not excused.
        revised: dict[str, str] = {}  # The last reply of each attempt whose answer was changed.
        for _, body, digest in events(db):
            event = json.loads(body)
            kind, attempt = event["kind"], event.get("attempt")
            if kind == "registered":
                self.registrations.append(event)
                self.signature = signature(event, digest)
            elif kind == "outage":
                final.difference_update(event["attempts"])
            elif kind == "revised":
                revised[attempt] = event["reply"]
            elif kind == "blamed":
                final.update(event["attempts"])
            elif kind == "adopted" or (kind == "issued" and event["purpose"] == "vote"):
                issued[attempt] = self.registrations[-1]["manifest"], event.get("batch")
            if kind in ("adopted", "settled") and attempt in issued:
                manifest, batch = issued.pop(attempt)
                copied = {key: event.get(key) for key in COPIED} | {"batch": batch}
                origin = Origin(attempt, manifest, copied, event.get("status"), kind == "adopted")
                settled.append((attempt.rpartition(".")[0], origin))
                if origin.adopted or event.get("final") is True:
                    final.add(attempt)
        require(self.registrations, "the parent was never registered")
        for _, origin in settled:
            origin.copied["reply"] = revised.get(origin.attempt, origin.copied["reply"])
        self.done = {call: origin for call, origin in settled if origin.attempt in final}
        self.done |= {call: origin for call, origin in settled if origin.answered}

    @property
    def first(self) -> Version:
        return self.version(self.registrations[0]["manifest"])

    @property
    def registered(self) -> Version:
        return self.version([event for event in self.registrations if not event["answers_existed"]][-1]["manifest"])

    @property
    def latest(self) -> Version:
        return self.version(self.registrations[-1]["manifest"])

    def answer(self, name: str) -> Answer | None:
        if not (origin := self.done.get(name)) or not origin.answered:
            return None
        version = self.version(origin.manifest)
        return origin.answer(blob(self.db, origin.copied["reply"]), version.calls[name], version)


@contextmanager
def open_parent(data: bytes) -> Iterator[Parent]:
    require(data.startswith(b"SQLite format 3\0"), "the parent's record is no record")
    image, log = bytearray(data), Log()
    image[18:20] = b"\1\1"  # SQLite opens nothing in memory whose header asks for a write-ahead log.
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(image)
        del image
        require(1 <= db.execute("PRAGMA user_version").fetchone()[0] <= FORMAT, "the parent's format is unknown")
        check_chain(db, log)
        check_blobs(db, log)
        for failure in log.failures:
            require(False, f"in the parent's record, {failure['message']}")
        yield Parent(db)
