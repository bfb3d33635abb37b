"""One SQLite file of hash-chained events, and of blobs kept by their hash."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock, Timeout

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput, Refused, Unfinished
from voirdire.exact import FORMAT, sha256
from voirdire.record.events import Event, read_event
from voirdire.serial import canonical

RECORD_FILE, RESULTS_FILE = "record.sqlite", "results.json"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


_LARGE_BLOB = 2**20
_OF_THE_DISK = ("FULL", "IOERR", "READONLY", "CANTOPEN", "BUSY", "LOCKED", "PERM", "PROTOCOL")


class Damaged(Refused):
    """A record or a ledger is not as it was written."""

    def __init__(self, path: Path, how: object) -> None:
        salvage = " Without one, `voirdire export` saves what can be read." if path.name == RECORD_FILE else ""
        super().__init__(f"{path} is damaged ({how}). Restore it from a copy.{salvage}")


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_OF_THE_DISK):
            raise Damaged(path, error) from None
        mend = "Nothing stored is lost. Make room on the disk, or mend its permissions, and run again."
        raise Unfinished(f"{path} cannot be used just now ({error}). {mend}") from None


def make_durable(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA synchronous = FULL")
    # Without this, macOS leaves a commit in the drive's cache.
    db.execute("PRAGMA fullfsync = ON")


def chained(previous: str, body: bytes) -> str:
    """The hash of an event."""
    return sha256(previous.encode() + body)


def not_frozen(folder: Path) -> Refused:
    if (folder / RESULTS_FILE).is_file():
        return Refused(
            f"{folder} has {RESULTS_FILE}, and the {RECORD_FILE} that it came from is gone or empty. Restore the "
            "record from a copy. To freeze again would start afresh, and buy every answer again."
        )
    return Refused(f"{folder} is not frozen yet. Run `voirdire freeze` on it first.")


class Record:
    """An experiment's `record.sqlite`, which only grows."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.path = folder / RECORD_FILE
        if not create and not self.path.is_file():
            if not (folder / DESIGN_FILE).is_file():
                raise BadInput(f"{folder} has no {DESIGN_FILE}. Name an experiment's folder, or run `voirdire init`.")
            raise not_frozen(folder)
        self._writing = False
        with storage_errors(self.path):
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if not version:
                self._db.executescript(_SCHEMA)
        self._format = version or FORMAT
        if version > FORMAT:
            self._db.close()
            raise BadInput(
                f"{self.path} has format {version}, and this version reads up to {FORMAT}. Upgrade voirdire."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Leaving write-ahead mode leaves one file. It fails, harmlessly, while another process has the record open.
        with suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA busy_timeout = 0")
            self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()

    def take_format(self) -> None:
        """Comes before anything is written, so that an earlier release refuses the folder and cannot misjudge it."""
        if self._format < FORMAT:
            with storage_errors(self.path):
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            self._format = FORMAT

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps other writers out, and ends once all that was appended is on the disk, or none of it."""
        if self._db.in_transaction:
            yield
            return
        self.take_format()
        with storage_errors(self.path):
            if not self._writing:
                self._db.execute("PRAGMA journal_mode = WAL")
                make_durable(self._db)
                self._writing = True
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The reads inside share one lock, which is most of the cost of each. Nothing may be written there."""
        if self._db.in_transaction:
            yield
            return
        with storage_errors(self.path), self._db:
            self._db.execute("BEGIN")
            yield

    def append(self, events: Iterable[Event], blobs: Iterable[bytes] = ()) -> None:
        """Adds all or nothing. Each event is given its place."""
        if not (events := list(events)):
            return
        with self.transaction():
            last = self._db.execute("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
            (count, head), rows = last or (0, ""), []
            for seq, body in enumerate(map(canonical, events), count + 1):
                head = chained(head, body)
                rows.append((seq, body.decode(), head))
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
            for data in blobs:
                self._store(data)
        for event, (seq, _, head) in zip(events, rows, strict=True):
            event.seq, event.hash = seq, head

    def _store(self, data: bytes) -> None:
        if len(data) < _LARGE_BLOB:
            self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (sha256(data), data))
            return
        # As a parameter it would be copied twice in memory.
        added = self._db.execute("INSERT OR IGNORE INTO blobs VALUES (?, zeroblob(?))", (sha256(data), len(data)))
        if added.rowcount and added.lastrowid:
            with self._db.blobopen("blobs", "data", added.lastrowid) as blob:
                blob.write(data)

    def events(self, after: int, head: str, until: int | None = None) -> Iterator[Event]:
        """Those that follow the event whose hash is `head`, each checked against the chain."""
        query = "SELECT seq, CAST(body AS BLOB), hash FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        with storage_errors(self.path):
            rows = self._db.execute(query, (after, -1 if until is None else until - after))
            for place, (seq, body, stored) in enumerate(rows, after + 1):
                try:
                    if seq != place or (head := chained(head, body)) != stored:
                        raise ValueError
                    event = read_event(json.loads(body))
                except (ValueError, LookupError, TypeError):
                    raise Damaged(self.path, f"event {place} is not as it was written") from None
                event.seq, event.hash = seq, head
                yield event

    def excerpt(self, events: int, without: Iterable[str]) -> bytes:
        """A record of the first so many events, without these blobs."""
        with TemporaryDirectory() as scratch, storage_errors(self.path):
            with closing(sqlite3.connect(path := Path(scratch) / RECORD_FILE, isolation_level=None)) as copy:
                self._db.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                copy.execute("DELETE FROM events WHERE seq > ?", (events,))
                copy.executemany("DELETE FROM blobs WHERE hash = ?", zip(without))
                copy.execute("VACUUM")
            return path.read_bytes()

    def has_event(self, seq: object, head: object) -> bool:
        with storage_errors(self.path):
            return bool(
                self._db.execute("SELECT 1 FROM events WHERE seq = ? AND hash = ?", (str(seq), str(head))).fetchone()
            )

    def blob(self, digest: str) -> bytes:
        with storage_errors(self.path):
            row = self._db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE hash = ?", (digest,)).fetchone()
        if row is None or sha256(data := row[0] or b"") != digest:
            raise Damaged(self.path, f"the blob {digest} is missing or changed")
        return data

    def intact_blobs(self) -> set[str]:
        """The hash of every blob, once the whole file is known to be sound."""
        with storage_errors(self.path):
            if (state := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise Damaged(self.path, " ".join(state.split()))
            intact = set()
            for digest, data in self._db.execute("SELECT hash, data FROM blobs"):
                if not isinstance(data, bytes) or sha256(data) != digest:
                    raise Damaged(self.path, f"the blob {digest} has changed")
                intact.add(digest)
        return intact


@contextmanager
def exclusive(folder: Path, lock_file: str = ".voirdire.lock") -> Iterator[None]:
    """The right to dispatch or register. The system releases it if the process dies."""
    lock = FileLock(folder / lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Unfinished(f"{folder} is locked: another voirdire is at work on it. Try again when it ends.") from None
    try:
        yield
    finally:
        lock.release()
