"""Tidy tables of items, votes, scores, units and attempts, as CSV and as JSON Lines."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from voirdire.analysis.ballots import VOTE_NAMES
from voirdire.analysis.conclusions import marks
from voirdire.analysis.replies import Void, body_of, dig, read_reply
from voirdire.analysis.results import Analysed
from voirdire.analysis.selection import Selection
from voirdire.exact import Json, usd
from voirdire.plan.plan import Call
from voirdire.record.history import ANSWERED, History

_CELL = ["arm", "item", "cluster", "condition", "juror", "stage", "labels"]
_ATTEMPT = [
    "call",
    "purpose",
    "juror",
    "stage",
    "time",
    "state",
    "basis",
    "cap",
    "reason",
    "provider",
    "model",
    "finish",
]
_ATTEMPT += ["input_tokens", "output_tokens", "seconds"]


class Export:
    def __init__(self, analysed: Analysed, history: History) -> None:
        self.history, self.ballots, self.plan = history, analysed.current.ballots, analysed.current.plan
        self._registered = analysed.registered_calls

    def write(self, folder: Path) -> dict[str, int]:
        """Returns each table's number of rows."""
        folder.mkdir(parents=True, exist_ok=True)
        fields = list(dict.fromkeys(f"field_{name}" for item in self.plan.items for name in item.fields))
        tables = {
            "items": (
                ["arm", "item", "cluster", "text_name", "rival_name", "expected", "source", "text", "rival", *fields],
                self._items(),
            ),
            "votes": (["call", *_CELL, "replicate", "first", "preference", "vote", "reason"], self._votes()),
            "scores": (["call", *_CELL, "first", "sense", "text", "rival"], self._scores()),
            "units": ([*_CELL, "score"], self._units()),
            "attempts": (["attempt", *_ATTEMPT, "usd", "raw_reply"], self._attempts()),
        }
        return {name: _write(folder / name, *table) for name, table in tables.items()}

    def _cell(self, call: Call) -> Json:
        labels = " ".join(marks([self.plan.design.jurors[call.juror]], call.id not in self._registered))
        values = (call.item.arm, call.item.id, call.item.cluster, call.condition, call.juror, call.stage, labels)
        return dict(zip(_CELL, values, strict=True)) | {"call": call.id, "first": call.order.removesuffix("-first")}

    def _cast(self) -> Iterator[tuple[int, Call]]:
        return ((at, call) for at, call in enumerate(self.plan.calls) if at not in self.ballots.owed)

    def _items(self) -> Iterator[Json]:
        for item in self.plan.items:
            yield {
                **{key: getattr(item, key) for key in ("arm", "cluster", "source", "text", "rival")},
                **{"item": item.id, "text_name": item.names[0], "rival_name": item.names[1]},
                "expected": None if item.expected is None else VOTE_NAMES[item.expected],
                **{f"field_{name}": value for name, value in item.fields.items()},
            }

    def _votes(self) -> Iterator[Json]:
        design = self.plan.design
        for at, call in self._cast():
            vote, attempt = self.ballots.votes[at], self.history.closing(call.id)
            reason = attempt.reason if attempt else "decided without a call"
            if attempt and attempt.state == ANSWERED and attempt.reply:
                with suppress(Void):
                    raw = self.history.record.blob(attempt.reply)
                    reason = read_reply(raw, design.jurors[call.juror], design.task, bool(attempt.batch)).reason
            preference = None if vote is None else "NAB"[vote * call.slot_sign]
            yield self._cell(call) | {
                "replicate": call.replicate,
                "preference": preference,
                "vote": VOTE_NAMES[vote],
                "reason": reason,
            }

    def _scores(self) -> Iterator[Json]:
        for at, call in self._cast():
            scores: Json = dict(self.ballots.scores[at])
            attempt = self.history.closing(call.id)
            if self.plan.design.jurors[call.juror].provider == "local" and attempt and attempt.reply:
                metric = dig(body_of(self.history.record.blob(attempt.reply)), "metric")
                scores["metric"] = [float(metric[slot]) for slot in "AB"[:: call.slot_sign]]
            yield from (
                self._cell(call) | {"sense": s, "text": text, "rival": rival} for s, (text, rival) in scores.items()
            )

    def _units(self) -> Iterator[Json]:
        scores = self.ballots.column(level="unit")
        for at in Selection(self.plan, addenda=True).units():
            yield self._cell(self.plan.calls[at]) | {
                "score": None if scores.void and scores.void[at] else scores.low[at]
            }

    def _attempts(self) -> Iterator[Json]:
        for attempt in self.history.attempts.values():
            raw = self.history.record.blob(attempt.reply).decode(errors="replace") if attempt.reply else None
            yield {key: getattr(attempt, key) for key in _ATTEMPT} | {
                "attempt": attempt.id,
                "usd": usd(attempt.usd),
                "raw_reply": raw,
            }


def _inert(cell: object) -> object:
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
            writer.writerow([_inert(row.get(column)) for column in columns])
            lines.write(json.dumps({column: row.get(column) for column in columns}, ensure_ascii=False) + "\n")
            count += 1
    return count
