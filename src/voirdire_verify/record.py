"""Read the record without writing to its folder, and check its hashes."""

import codecs
import hashlib
import io
import json
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

Json = dict[str, Any]
Source = sqlite3.Blob | io.BytesIO
Files = Callable[[str], bytes]  # From a hash to its bytes.
FORMAT = 2  # The newest that is understood.
CHUNK = 1 << 20
DESCRIPTIVE = "It describes, and decides nothing."


class Fault(Exception):
    """The evidence breaks a rule of docs/formats.md."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Fault(message)


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, Fault) else f"malformed data ({type(error).__name__}: {error})"


def located(path: list[str | int], message: str) -> str:
    return f"{'.'.join(map(str, path))}: {message}" if path else message


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Log:
    """What a verification has found so far."""

    def __init__(self) -> None:
        self.checked = 0
        self.failures: list[Json] = []
        self.unverified: list[Json] = []
        self.notes = ["The provider and cost of each attempt are provenance, and not an invoice."]
        self.subjects: set[tuple[str | int, ...]] = set()

    def fail(self, message: str, *path: str | int) -> None:
        # Past the limit, keep one failure for each finding, claim or arm, since each is withdrawn by its own.
        subject = path[: 3 if path[:1] == ("unregistered",) else 2]
        if len(self.failures) < (100 if path else 50) or subject not in self.subjects:
            message = message[:500].encode(errors="backslashreplace").decode()  # It may quote a lone surrogate.
            self.failures.append({"path": list(path), "message": message})
            self.subjects.add(subject)

    def skip(self, reason: str, *path: str) -> None:
        if (entry := {"path": list(path), "reason": reason}) not in self.unverified:
            self.unverified.append(entry)

    @contextmanager
    def checking(self, what: str) -> Iterator[None]:
        """Damaged data can raise anything. Make that a failure, and go on to the next check."""
        try:
            yield
        except Exception as error:
            self.fail(f"{what}: {explain(error)}")


def uri(path: PurePath) -> str:
    """Unlike `as_uri`, this keeps the server of a Windows network path out of the host part, which SQLite refuses."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{name}" if name.startswith("/") else f"file:///{name}"


@contextmanager
def connect(folder: Path) -> Iterator[sqlite3.Connection]:
    """One snapshot of the record. Left to itself, even a read-only SQLite makes files beside it."""
    path = (folder / "record.sqlite").resolve()
    with ExitStack() as stack:
        if not Path(f"{path}-wal").exists():
            options = "immutable=1"
        elif Path(f"{path}-shm").exists():
            options = "readonly_shm=1"
        else:  # The log's index has to be rebuilt, so do that elsewhere.
            import shutil  # These two are slow to import, and this is rare.
            import tempfile

            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            shutil.copy(f"{path}-wal", scratch)
            path, options = Path(shutil.copy(path, scratch)), ""
        db = stack.enter_context(closing(sqlite3.connect(f"{uri(path)}?mode=ro&{options}", uri=True)))
        db.execute("BEGIN")
        yield db


def events(db: sqlite3.Connection) -> Iterator[tuple[int, str, str]]:
    return db.execute("SELECT seq, body, hash FROM events ORDER BY seq")


def signature(registration: Json, digest: str) -> str:
    return f"voirdire|version:{registration['version']}|frozen:{registration['time'][:19]}Z|{digest[:32]}"


def batch_suffix(db: sqlite3.Connection) -> str:
    """What follows the attempt's id in the `custom_id` of a batch's line."""
    return f"-{db.execute('SELECT hash FROM events ORDER BY seq LIMIT 1').fetchone()[0][:12]}"


def open_blob(db: sqlite3.Connection, name: str) -> sqlite3.Blob:
    row = db.execute("SELECT rowid FROM blobs WHERE hash = ?", (name,)).fetchone()
    require(row, f"the blob {name} is missing")
    return db.blobopen("blobs", "data", row[0], readonly=True)


def blob(db: sqlite3.Connection, name: str) -> bytes:
    row = db.execute("SELECT CASE WHEN length(data) < ? THEN data END FROM blobs WHERE hash = ?", (CHUNK, name))
    if type(small := (row.fetchone() or [None])[0]) is bytes:
        return small
    with open_blob(db, name) as source:  # A query would hold a large one twice.
        return source.read()


def check_chain(db: sqlite3.Connection, log: Log) -> tuple[int, list[Json], list[Json]]:
    """Return the number of events, the withdrawn values that stand, and the events that issue a witness."""
    count, previous = 0, ""
    withdrawn: list[Json] = []
    witnesses = []
    for count, (seq, body, digest) in enumerate(events(db), 1):
        if seq != count or sha256((previous + body).encode()) != digest:
            log.fail(f"the hash chain is broken at event {seq}")
        previous = digest
        if not ("withdrawn" in body or "reanalysed" in body or "witness" in body or "\\u00" in body):
            continue  # To parse it twice would take time.
        event = json.loads(body)
        if event["kind"] == "withdrawn":
            withdrawn += event["values"]
        elif event["kind"] == "reanalysed":
            withdrawn = []
        elif event.get("purpose") == "witness":
            witnesses.append(event)
    return count, withdrawn, witnesses


def check_blobs(db: sqlite3.Connection, log: Log) -> None:
    for name, small in db.execute("SELECT hash, CASE WHEN length(data) < ? THEN data END FROM blobs", (CHUNK,)):
        digest = hashlib.sha256(small or b"")
        if small is None:
            with open_blob(db, name) as source:
                while chunk := source.read(CHUNK):
                    digest.update(chunk)
        if digest.hexdigest() != name:
            log.fail(f"the blob {name} does not have that hash")


def read_manifest(source: Source) -> Json:
    """Parse it an item at a time, sharing equal strings. As one string it could take four times its bytes."""
    decoder = json.JSONDecoder(
        object_pairs_hook=lambda pairs: {sys.intern(k): sys.intern(v) if type(v) is str else v for k, v in pairs}
    )
    utf8, gap, text, at = codecs.getincrementaldecoder("utf-8")(), re.compile(r"[\s,:]*"), "", 0

    def peek(more: bool = False) -> str:
        nonlocal text, at
        if more or len(text) - at < CHUNK // 2:
            chunk = source.read(max(CHUNK, len(text) - at))
            require(chunk or not more, "the manifest is not JSON")
            if chunk:
                text, at = text[at:] + utf8.decode(chunk), 0
        at = gap.match(text, at).end()  # type: ignore[union-attr]
        return text[at]

    def value(depth: int) -> Any:
        nonlocal at
        if (opening := peek()) in "[{" and depth:
            at, parts = at + 1, []
            while peek() not in "]}":
                parts.append(value(depth - 1))
            at += 1
            return parts if opening == "[" else dict(zip(parts[::2], parts[1::2], strict=True))
        while True:
            try:
                found, at = decoder.raw_decode(text, at)
                return found
            except json.JSONDecodeError:
                peek(more=True)

    with source:
        return dict(value(2))
