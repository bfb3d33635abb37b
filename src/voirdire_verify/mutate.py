"""Show that verification can fail: damage copies, repair their hashes, and see that each is still caught."""

import json
import math
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from .cells import FAILS, PASSES
from .check import examine, read_results
from .materials import is_read_again
from .plan import CHAT, Call, Version
from .record import Json, batch_suffix, blob, connect, events, explain, located, open_blob, sha256
from .replay import money
from .replies import body_of, chat_content, dig, read_answer, read_body


class Copy:
    """A scratch record and its results. Each way to damage it returns whether there was anything to damage."""

    def __init__(self, db: sqlite3.Connection, results: Json) -> None:
        self.db, self.results = db, results
        db.execute("DELETE FROM events WHERE seq > ?", (results["record"]["events"],))
        self.seq, self.registration = [(s, e) for s, e in self.find("registered") if not e["answers_existed"]][-1]
        self.version = Version(open_blob(db, self.registration["manifest"]))

    def find(self, kind: str) -> Iterator[tuple[int, Json]]:
        return ((seq, event) for seq, body, _ in events(self.db) if (event := json.loads(body))["kind"] == kind)

    def store(self, data: bytes) -> str:
        self.db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (sha256(data), data))
        return sha256(data)

    def rewrite(self, seq: int, event: Json) -> bool:
        self.db.execute("UPDATE events SET body = ? WHERE seq = ?", (json.dumps(event), seq))
        return True

    def append(self, event: Json) -> bool:
        body = json.dumps({"time": self.registration["time"]} | event)
        self.db.execute("INSERT INTO events SELECT max(seq) + 1, ?, '' FROM events", (body,))
        return True

    def repair(self) -> None:
        before = batch_suffix(self.db)
        self.rehash()
        if (after := batch_suffix(self.db)) != before:  # The first event has changed, and a batch's lines name it.
            batched = {event["attempt"] for _, event in self.find("issued") if event.get("batch")}
            for seq, event in [(s, e) for s, e in self.find("settled") if e["attempt"] in batched and e.get("reply")]:
                line = blob(self.db, event["reply"]).replace(before.encode(), after.encode())
                self.rewrite(seq, event | {"reply": self.store(line)})
            self.rehash()

    def rehash(self) -> None:
        head, rows = "", self.db.execute("SELECT seq FROM events ORDER BY seq").fetchall()
        for number, (seq,) in enumerate(rows, 1):
            (body,) = self.db.execute("SELECT body FROM events WHERE seq = ?", (seq,)).fetchone()
            head = sha256((head + body).encode())
            self.db.execute("UPDATE events SET seq = ?, hash = ? WHERE seq = ?", (number, head, seq))
            if seq == self.seq:
                self.results["signature"] = self.results["signature"][:-32] + head[:32]
        self.results["record"] |= {"events": len(rows), "head": head}
        self.db.commit()

    def answers(self) -> Iterator[tuple[int, Json, Call]]:
        """The answered attempts that the arms' tallies show, each in the event that has its last reply."""
        version, revised = self.version, {event["attempt"]: (seq, event) for seq, event in self.find("revised")}
        for seq, event in self.find("settled"):
            call = version.calls.get(event["attempt"].rpartition(".")[0])
            regular = call and not call.replicate and call.stage not in version.design["addenda"]
            if call and regular and event["state"] == "answered" and self.results["arms"][call.item["arm"]]["votes"]:
                yield *revised.get(event["attempt"], (seq, event)), call

    def with_manifest(self, change: Callable[[Json], bool]) -> bool:
        manifest = json.loads(blob(self.db, self.registration["manifest"]))
        name = change(manifest) and self.store(json.dumps(manifest).encode())
        return bool(name) and self.rewrite(self.seq, self.registration | {"manifest": name})

    def nothing(self) -> bool:
        return self.with_manifest(lambda _: True)  # It is spelt anew, so every hash after it needs the repair.

    def gist(self, reply: bytes, juror: str, strict: bool) -> float | None:
        """As much of a reply as a tally, or the check of a column's cells, is sure to show."""
        version, content = self.version, reply.decode(errors="replace")
        if version.jurors[juror]["provider"] in CHAT:
            body = read_body(reply)
            content = chat_content(body_of(body) or body, 200)
        if not (answer := read_answer(content, juror, version, strict)):
            return None
        if juror in version.metrics and juror in version.columns:
            return answer.own
        return version.scale.side(answer.vote) if version.single else answer.vote

    def flipped_vote(self) -> bool:
        version = self.version
        grades = [*PASSES, *FAILS, *map(str.upper, PASSES + FAILS), *map(str, version.scale[:2]), "1e99", "-1e99"]
        for seq, event, call in self.answers():
            reply, labels = blob(self.db, event["reply"]), dig(version.jurors[call.juror], "prompt", "labels") or ()
            # Try one word at a time, until the reply is still readable but says something else.
            words = [word.encode() for word in (*(grades if version.single else "ABN"), *labels)]
            patterns = [*map(re.escape, words), *[rb"-?[0-9][0-9.e+-]*"] * version.single]
            spans = dict.fromkeys(m.span() for pattern in patterns for m in re.finditer(pattern, reply, re.IGNORECASE))
            strict = event.get("strict") is True
            before = self.gist(reply, call.juror, strict)
            for changed in (reply[:start] + word + reply[end:] for start, end in spans for word in words):
                if self.gist(changed, call.juror, strict) not in (None, before):
                    return self.rewrite(seq, event | {"reply": self.store(changed)})
        return False

    def swapped_order_label(self) -> bool:
        version, orders = self.version, self.version.orders

        def swap(manifest: Json) -> bool:
            # Swap both calls of the unit, so that the plan stays complete. Where no request would show that, as in
            # an import, swap one.
            both = call.prompt["user"] and call.juror not in version.columns and call.item["text"] != call.item["rival"]
            for row in manifest["calls"]:
                if tuple(row[2:5]) == call.cell and (both or (row[0], row[5]) == (call.id, call.order)):
                    row[5] = orders[row[5] == orders[0]]
            return True

        for _, _, call in self.answers():  # noqa: B007
            return self.with_manifest(swap)
        return False

    def dropped_attempt(self) -> bool:
        for _, event, _ in self.answers():
            own = [(s,) for s, body, _ in events(self.db) if json.loads(body).get("attempt") == event["attempt"]]
            return bool(self.db.executemany("DELETE FROM events WHERE seq = ?", own))
        return False

    def changed_cost(self) -> bool:
        for seq, event in self.find("settled"):
            return self.rewrite(seq, event | {"usd": money(Decimal(event["usd"]) + Decimal("0.01"))})
        return False

    def unlogged_edit(self) -> bool:
        def edit(manifest: Json) -> bool:
            item = max(manifest["items"], key=lambda item: (len(item["edits"]), item["verdict"] is None))
            item["rival"] += " not"
            table = manifest["materials"]["tables"].get(item["origin"].get("table"))
            sent = self.results["spend"]["jurors"].keys() - self.version.columns.keys()  # A column is sent nothing.
            return bool(item["edits"] or (item["origin"] and sent) or (table and is_read_again(table)))

        return self.with_manifest(edit)

    def changed_result(self) -> bool:
        for finding in self.results["findings"].values():
            finding["outcome"] = "fails" if finding["outcome"] == "holds" else "holds"
            return True
        self.results["spend"]["attempts"] += 1
        return True

    def clusters_ignored(self) -> bool:
        def ignore(manifest: Json) -> bool:
            tables, arms, changed = manifest["materials"]["tables"], manifest["design"]["arms"], False
            listed = {(arm, entry["id"]) for arm, spec in arms.items() for entry in spec["items"]}
            for item in manifest["items"]:
                table = item["origin"].get("table")
                checked = is_read_again(tables[table]) if table else (item["arm"], item["id"]) in listed
                if checked and item["cluster"] != (own := item["row" if table else "id"]):
                    item["cluster"], changed = own, True
            return changed

        return not self.version.imported and self.with_manifest(ignore)

    def question_replaced(self) -> bool:
        question = self.version.design["task"]["question"].strip()

        def replace(manifest: Json) -> bool:
            other = "Which is longer?" if question not in "Which is longer?" else "…"
            used = {row[7] for row in manifest["calls"] if row[4] not in self.version.columns}
            prompts = [manifest["prompts"][index] for index in used]
            asking = [(p, role) for p in prompts for role in ("system", "user") if question in p[role]]
            for prompt, role in asking:
                prompt[role] = prompt[role].replace(question, other)
            return bool(asking)

        return bool(question) and not self.version.imported and self.with_manifest(replace)

    def asked(self) -> Iterator[tuple[int, Json]]:
        return ((seq, event) for seq, event in self.find("issued") if event["purpose"] in ("vote", "probe"))

    def in_force(self, seq: float) -> tuple[int, Version]:
        at, event = [(at, event) for at, event in self.find("registered") if at < seq][-1]
        return at, self.version if at == self.seq else Version(open_blob(self.db, event["manifest"]))

    def temperature_changed(self) -> bool:
        for seq, event in self.asked():
            if event["cap"]:  # Only a chat juror has one.
                body = json.loads(blob(self.db, event["envelope"]))
                body["temperature"] = 0 if body.get("temperature") else 1
                return self.rewrite(seq, event | {"envelope": self.store(json.dumps(body).encode())})
        return False

    def ceiling_passed(self) -> bool:
        for seq, event in self.asked():
            if Decimal(event["worst"]):
                ceiling = Decimal(self.in_force(seq)[1].design["budget"]["ceiling"])
                return self.rewrite(seq, event | {"worst": money(ceiling + Decimal("0.01"))})
        return False

    def failed_stop_gate_ignored(self) -> bool:
        if not any((g["otherwise"], g["state"]) == ("stop", "failed") for g in self.results["gates"].values()):
            return False
        since, version = self.in_force(math.inf)
        started = {event["stage"] for seq, event in self.asked() if seq > since} | {"probe"}
        for call in version.calls.values():
            if call.stage not in started and call.standing is None and self.results["stages"][call.stage]["owed"]:
                # Only the product can make the request. The gates are checked before it is.
                event = {"kind": "issued", "purpose": "vote", "worst": "0"}
                event |= {"attempt": f"{call.id}.1", "call": call.id, "juror": call.juror, "stage": call.stage}
                return self.append(event)
        return False

    def foreign_answer(self) -> bool:
        for seq, event in self.find("adopted"):
            # It holds the same vote, so that nothing but the parent's record can show it.
            reply = blob(self.db, event["reply"]) if event.get("reply") else b""
            return self.rewrite(seq, event | {"reply": self.store(reply + b" ")})
        return False

    def answer_changed_too_late(self) -> bool:
        for _, event, call in self.answers():
            if self.version.jurors[call.juror]["provider"] == "person":
                # It holds the same vote, so that nothing but the order of events can show it.
                self.append({"kind": "finished", "juror": call.juror, "by": "juror"})
                return self.append({"kind": "revised", "attempt": event["attempt"], "reply": event["reply"]})
        return False


# Each way to damage a copy, and words of the failure that is meant for it. Others that follow prove nothing.
DAMAGES = {
    Copy.flipped_vote: "",
    Copy.swapped_order_label: "",
    Copy.dropped_attempt: "",
    Copy.changed_cost: "",
    Copy.unlogged_edit: "",
    Copy.changed_result: "",
    Copy.clusters_ignored: "the cluster of",
    Copy.question_replaced: "question",
    Copy.temperature_changed: "temperature",
    Copy.ceiling_passed: "passes the ceiling",
    Copy.failed_stop_gate_ignored: "held back by the gate",
    Copy.foreign_answer: "is not the parent's",
    Copy.answer_changed_too_late: "its juror has finished",
}
NAMES = {"foreign_answer": "an adopted answer that is not the parent's"}  # Any other is named as its method is.


def trial(folder: Path, damage: Callable[[Copy], bool]) -> list[Json] | None:
    """The failures of a damaged and repaired copy, or None if there was nothing to damage."""
    with tempfile.TemporaryDirectory() as name:
        scratch, results = Path(name), read_results(folder)
        with connect(folder) as source, closing(sqlite3.connect(scratch / "record.sqlite")) as db:
            source.backup(db)
            if not damage(copy := Copy(db, results)):
                return None
            copy.repair()
        (scratch / "results.json").write_text(json.dumps(results), encoding="utf-8")
        return list(examine(scratch)[0]["failures"])


def mutations(folder: Path) -> Json:
    found = []
    try:  # Unless an undamaged copy passes, a failure proves nothing.
        control = examine(folder)[0]["failures"] or trial(folder, Copy.nothing)
    except Exception as error:
        control = [{"message": explain(error)}]
    for damage, words in DAMAGES.items():
        caught: bool | None = False
        if control:
            message = f"Not tried, since an undamaged copy does not verify: {control[0]['message']}"
        elif (failures := trial(folder, damage)) is None:
            caught, message = None, "This experiment has nothing to damage in that way."
        elif meant := [failure for failure in failures if words in failure["message"]]:
            caught, message = True, located(meant[0]["path"], meant[0]["message"])
        else:
            message = (
                "The damaged copy failed only for other reasons." if failures else "The damaged copy still verified."
            )
        name = NAMES.get(damage.__name__, damage.__name__.replace("_", " "))
        found.append({"name": name, "caught": caught, "message": message})
    return {"mutations": found}
