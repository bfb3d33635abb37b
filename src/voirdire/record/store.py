"""One SQLite file of hash-chained events, and of blobs kept by their hash."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from voirdire.design.load import DESIGN_FILE
from voirdire.errors import BadInput, Refused, Unfinished
from voirdire.exact import FORMAT, sha256
from voirdire.record.events import Event, read_event
from voirdire.serial import canonical

RECORD_FILE = "record.sqlite"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        mend = "Nothing stored is lost. Make room on the disk, or mend its permissions, and run again."
        raise Unfinished(f"{path} cannot be used just now ({error}). {mend}") from None
    except sqlite3.DatabaseError as error:
        raise Refused(f"{path} is damaged ({error}). Restore it from a copy.") from None


class Record:
    """An experiment's `record.sqlite`, which only grows."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.path = folder / RECORD_FILE
        if not create and not self.path.is_file():
            if not (folder / DESIGN_FILE).is_file():
                raise BadInput(f"{folder} has no {DESIGN_FILE}. Name an experiment's folder, or run `voirdire init`.")
            raise Refused(f"{folder} is not frozen yet. Run `voirdire freeze` on it first.")
        self._writing = False
        with storage_errors(self.path):
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if not version:
                self._db.executescript(_SCHEMA)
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

    def append(self, events: Iterable[Event], blobs: Iterable[bytes] = ()) -> None:
        """Adds all or nothing, and returns once it is on the disk."""
        if not (events := list(events)):
            return
        with storage_errors(self.path):
            if not self._writing:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute("PRAGMA synchronous = FULL")
                self._writing = True
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                last = self._db.execute("SELECT hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
                head = last[0] if last else ""
                for each in events:
                    body = canonical(each)
                    head = sha256(head.encode() + body)
                    self._db.execute("INSERT INTO events (body, hash) VALUES (?, ?)", (body.decode(), head))
                self._db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", ((sha256(b), b) for b in blobs))

    def events(self, after: int = 0) -> Iterator[Event]:
        with storage_errors(self.path):
            for seq, body, head in self._db.execute("SELECT * FROM events WHERE seq > ? ORDER BY seq", (after,)):
                try:
                    event = read_event(json.loads(body))
                except (ValueError, LookupError, TypeError):
                    raise Refused(f"{self.path} is damaged at event {seq}. Restore it from a copy.") from None
                event.seq, event.hash = seq, head
                yield event

    def blob(self, digest: str) -> bytes:
        with storage_errors(self.path):
            row = self._db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE hash = ?", (digest,)).fetchone()
        if row is None:
            raise Refused(f"{self.path} is damaged: the blob {digest} is missing. Restore it from a copy.")
        return bytes(row[0])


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
