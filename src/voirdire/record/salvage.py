"""Reading what is left of a damaged record."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from voirdire.exact import sha256
from voirdire.record.events import Adopted, Blamed, Event, Issued, Outage, Registered, Settled, read_event
from voirdire.record.store import chained

_SMALLEST_ROW = 64


@dataclass(frozen=True)
class Salvaged:
    """The events that are as they were written and fit together, and the blobs that have their hashes."""

    events: list[Event]
    blobs: dict[str, bytes]


def salvage(path: Path) -> Salvaged:
    # `as_uri` would give a network path a host, which SQLite refuses.
    with closing(sqlite3.connect(f"file:{quote(os.fsencode(path.resolve()), safe='')}?mode=ro", uri=True)) as db:
        # This lets SQLite open a file that is shorter than its header says.
        db.execute("PRAGMA writable_schema = ON")
        most = path.stat().st_size // _SMALLEST_ROW
        blobs = {
            sha256(data): data
            for _, name, data in _rows(db, "blobs", "hash", "data", most)
            if sha256(data) == _ascii(name)
        }
        events = _as_written(_rows(db, "events", "body", "hash", most))
        return Salvaged(list(_coherent(events, blobs)), blobs)


def _ascii(stored: bytes) -> str:
    return stored.decode("ascii", "replace")


def _rows(db: sqlite3.Connection, table: str, one: str, other: str, most: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Row by row, so that a bad page costs only its own."""
    query = f"SELECT CAST({one} AS BLOB), CAST({other} AS BLOB) FROM {table} WHERE rowid = ?"
    for number in range(1, most + 1):
        try:
            row = db.execute(query, (number,)).fetchone()
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            continue
        if row and None not in row:
            yield number, row[0], row[1]


def _as_written(rows: Iterable[tuple[int, bytes, bytes]]) -> Iterator[Event]:
    """An event that follows a gap cannot be checked, and is kept if it can be read."""
    last, heads = 0, {""}
    for seq, body, stored in rows:
        computed = {chained(head, body) for head in heads}
        if seq != last + 1 or _ascii(stored) in computed:
            computed = set()
            with suppress(ValueError, LookupError, TypeError):
                yield read_event(json.loads(body))
        # Either the body or the hash has changed, so the next event may follow from either.
        last, heads = seq, {_ascii(stored), *computed}


def _coherent(events: Iterable[Event], blobs: Collection[str]) -> Iterator[Event]:
    known: set[str] = set()
    for event in events:
        match event:
            case Issued():
                known.add(event.attempt)
                yield event
            case Settled() if event.attempt in known and (event.reply is None or event.reply in blobs):
                yield event
            case Outage() | Blamed():
                yield replace(event, attempts=[each for each in event.attempts if each in known])
            case Adopted() if event.reply is None or event.reply in blobs:
                yield event
            case Registered() if event.manifest in blobs:
                yield event
