"""Tidy tables of items, votes, scores, units and attempts, as CSV and as JSON Lines."""

import csv
import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from voirdire.analysis.ballots import Ballots
from voirdire.analysis.conclusions import marks
from voirdire.analysis.selection import Selection
from voirdire.analysis.stopping import as_far_as_due
from voirdire.design.jurors import SEVERAL_SERVERS, LocalJuror
from voirdire.design.model import PROBE
from voirdire.errors import BadInput
from voirdire.exact import Json, usd
from voirdire.plan.plan import Call, Plan
from voirdire.record.answers import recorded_answer
from voirdire.record.events import Registered
from voirdire.record.history import History
from voirdire.record.salvage import Salvaged
from voirdire.record.store import Record
from voirdire.record.versions import Version, jurors_on_several_servers, load_version, since_registered
from voirdire.tasks.pair import VOTE_NAMES, PairTask

_MARKER = ".voirdire-export"
DAMAGED = "DAMAGED"
_CELL = ["version", "arm", "item", "cluster", "condition", "juror", "stage", "labels"]
_ITEM = ["version", "arm", "item", "cluster", "text_name", "rival_name", "expected", "source", "text", "rival"]
_ATTEMPT = ["call", "purpose", "juror", "stage", "time", "state", "basis", "cap", "reason", "provider", "model"]
_ATTEMPT += ["finish", "input_tokens", "output_tokens", "seconds"]


def export(history: History, folder: Path, damaged: bool = False) -> dict[str, int]:
    """The registered version's rows, and those of the calls that each later one adds. Returns each table's size."""
    versions = [] if damaged and not history.of_kind(Registered) else since_registered(history)
    parts, given = list[_Rows](), set[str]()
    for version in (load_version(history.record, each) for each in versions):
        plan = as_far_as_due(version.plan, history)
        if new := {call.id for call in plan.calls if call.stage != PROBE} - given:
            parts.append(_Rows(version, plan, history, new, damaged))
            given |= new
    fields = dict.fromkeys(f"field_{name}" for part in parts for item in part.plan.items for name in item.fields)
    votes, scores = ["first", "preference", "vote"], ["first", "sense", "text", "rival"]
    if any(part.plan.design.task.is_single for part in parts):
        votes, scores = ["candidate", "score", "pass"], ["candidate", "sense", "score"]
    origin = ["origin"] if any(each.origin for each in history.attempts.values()) else []
    replaced = ["replaced_replies"] if history.replaced_replies else []
    tables = {
        "items": ([*_ITEM, *fields], chain(*map(_Rows.items, parts))),
        "votes": (
            ["call", *_CELL, "replicate", *votes, "reason"],
            chain(*map(_Rows.votes, parts)),
        ),
        "scores": (["call", *_CELL, *scores], chain(*map(_Rows.scores, parts))),
        "units": ([*_CELL, "score"], chain(*map(_Rows.units, parts))),
        "attempts": (["attempt", *_ATTEMPT, "usd", "raw_reply", *origin, *replaced], _attempts(history)),
    }
    targets = [folder / f"{name}{suffix}" for name in tables for suffix in (".csv", ".jsonl")]
    written = (folder / _MARKER).read_text("utf-8").split() if (folder / _MARKER).exists() else []
    if taken := next((path for path in targets if path.exists() and _digest(path) not in written), None):
        raise BadInput(f"{taken} exists, and no export wrote it as it is. Delete it, or name another folder with --to.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{DAMAGED}.txt").unlink(missing_ok=True)
    try:
        return {name: _write(folder / name, *table) for name, table in tables.items()}
    finally:
        (folder / _MARKER).write_text("\n".join(_digest(path) for path in targets if path.exists()), "utf-8")


def export_salvaged(salvaged: Salvaged, folder: Path, damage: str) -> tuple[Path, dict[str, int]]:
    """The tables of what is left of a record, beside any earlier export. Returns where they are, and their sizes."""
    if (folder / _MARKER).exists() and not (folder / f"{DAMAGED}.txt").exists():
        folder /= "damaged"
    with tempfile.TemporaryDirectory() as scratch, Record(Path(scratch), create=True) as record:
        (history := History(record)).add(*salvaged.events, blobs=salvaged.blobs.values())
        sizes = export(history, folder, damaged=True)
    tabled = {attempt.reply for attempt in history.attempts.values()}
    (folder / "blobs").mkdir(exist_ok=True)
    for digest, data in salvaged.blobs.items():
        if digest not in tabled:
            (folder / "blobs" / digest).write_bytes(data)
    note = (
        f"{damage}\n\nThese tables hold what could still be read. They are incomplete and unverified.\n"
        "The folder blobs has all else that was intact: files, requests, and replies whose attempts are lost.\n"
    )
    (folder / f"{DAMAGED}.txt").write_text(note, "utf-8")
    return folder, sizes


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Rows:
    """The rows of some of one version's calls."""

    def __init__(self, version: Version, plan: Plan, history: History, calls: set[str], damaged: bool) -> None:
        self.history, self.plan = history, plan
        self.ballots = Ballots.read(self.plan, history)
        self._registration, self._calls = version.event, calls
        self._damaged = [DAMAGED] if damaged else []
        self._pooled = jurors_on_several_servers(history)

    def _cell(self, call: Call) -> Json:
        unregistered = self._registration.answers_existed or call.stage in self.plan.design.addenda
        doubts = [SEVERAL_SERVERS] if call.juror in self._pooled else []
        labels = " ".join(marks([self.plan.design.jurors[call.juror]], unregistered, doubts) + self._damaged)
        item = (self._registration.version, call.item.arm, call.item.id, call.item.cluster)
        cell = dict(zip(_CELL, (*item, call.condition, call.juror, call.stage, labels), strict=True))
        return cell | {"call": call.id, "first": call.order.removesuffix("-first"), "candidate": call.candidates[0]}

    def _cast(self) -> Iterator[tuple[int, Call]]:
        """A text that is judged alone comes once in each arm, however many comparisons use it."""
        seen = set()
        for at, call in enumerate(self.plan.calls):
            use = call.id, call.item.arm, call.candidates
            if at not in self.ballots.owed and call.id in self._calls and use not in seen:
                seen.add(use)
                yield at, call

    def items(self) -> Iterator[Json]:
        for item in self.plan.items:
            yield {
                "version": self._registration.version,
                "arm": item.arm,
                "item": item.id,
                "cluster": item.cluster,
                "text_name": item.names[0],
                "rival_name": item.names[1],
                "expected": None if item.expected is None else VOTE_NAMES[item.expected],
                "source": item.source,
                "text": item.text,
                "rival": item.rival,
                **{f"field_{name}": value for name, value in item.fields.items()},
            }

    def votes(self) -> Iterator[Json]:
        for at, call in self._cast():
            yield (
                self._cell(call) | self._answer(at, call) | {"replicate": call.replicate, "reason": self._reason(call)}
            )

    def _answer(self, at: int, call: Call) -> Json:
        vote, task = self.ballots.votes[at], self.plan.design.task
        if not call.is_single:
            return {"preference": None if vote is None else PairTask.choice(vote, call.order), "vote": VOTE_NAMES[vote]}
        if vote is None:
            return {}
        passes = vote >= task.steps_to_pass if self.plan.design.jurors[call.juror].gives_a_value else None
        return {"score": self.ballots.metrics.get(at, task.scale[0] + vote), "pass": passes}

    def _reason(self, call: Call) -> str | None:
        """The juror's reason for a vote, or ours for there being none."""
        if answer := recorded_answer(self.plan, call, self.history):
            return answer.reason
        attempt = self.history.closing(call.id)
        return attempt.reason if attempt else "decided without a call"

    def scores(self) -> Iterator[Json]:
        for at, call in self._cast():
            scores: dict[str, tuple[float, ...]] = dict(self.ballots.scores[at])
            if isinstance(self.plan.design.jurors[call.juror], LocalJuror):
                answer = recorded_answer(self.plan, call, self.history)
                scores |= {"metric": answer.metric} if answer and answer.metric else {}
            for sense, given in scores.items():
                columns = ["score"] if call.is_single else ["text", "rival"]
                yield self._cell(call) | {"sense": sense, **dict(zip(columns, given, strict=True))}

    def units(self) -> Iterator[Json]:
        scores = self.ballots.by_unit()
        for unit in Selection(self.plan, addenda=True).units():
            if (call := self.plan.calls[unit.calls[0]]).id in self._calls:
                yield self._cell(call) | {"score": None if scores.is_void(unit.number) else scores.low[unit.number]}


def _attempts(history: History) -> Iterator[Json]:
    for attempt in history.attempts.values():
        raw = history.record.blob(attempt.reply).decode(errors="replace") if attempt.reply else None
        replaced = history.replaced_replies.get(attempt.id, [])
        yield {key: getattr(attempt, key) for key in _ATTEMPT} | {
            "attempt": attempt.id,
            "usd": usd(attempt.usd),
            "raw_reply": raw,
            "origin": attempt.origin,
            "replaced_replies": "\n".join(history.record.blob(each).decode() for each in replaced) or None,
        }


def inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from reading text as a formula. JSON Lines has the text as it is."""
    risky = isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if risky else cell


def _write(stem: Path, columns: list[str], rows: Iterable[Json]) -> int:
    count = 0
    with (
        stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as table,
        stem.with_suffix(".jsonl").open("w", encoding="utf-8", newline="") as lines,
    ):
        writer = csv.writer(table, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        for row in rows:
            writer.writerow([inert(row.get(column)) for column in columns])
            lines.write(json.dumps({column: row.get(column) for column in columns}, ensure_ascii=False) + "\n")
            count += 1
    return count
