"""A workspace's ledger, through which its experiments share one daily cap. Each workspace above has its own."""

import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from voirdire.design.workspace import find_workspaces, read_workspace_file
from voirdire.exact import usd
from voirdire.record.events import now
from voirdire.record.store import make_durable, storage_errors

LEDGER_FILE = "voirdire-ledger.sqlite"
_TABLES = (
    "holds (id TEXT PRIMARY KEY, folder TEXT, day TEXT, usd TEXT)",
    "spend (hold TEXT, day TEXT, folder TEXT, usd TEXT, note TEXT, PRIMARY KEY (hold, day))",
    # What tells a record that was restored from a copy: it lacks attempts that its runs are known to have made.
    "runs (hold TEXT PRIMARY KEY, record TEXT, attempts INTEGER)",
)


def today() -> str:
    return now()[:10]


@dataclass(frozen=True)
class Booking:
    usd: Decimal
    note: str


@dataclass(frozen=True)
class Hold:
    folder: str
    usd: Decimal


@dataclass(frozen=True)
class Day:
    """A workspace's money today."""

    day: str
    cap_usd: Decimal | None
    spent_usd: Decimal
    held_usd: Decimal
    headroom_usd: Decimal | None
    booked: list[Booking]
    holds: list[Hold]
    above: "list[Day]"
    """The workspaces around it. Their caps hold too, so `headroom_usd` is the least of all."""
    folder: str

    @property
    def tightest_cap(self) -> Decimal | None:
        """The cap that leaves the headroom."""
        outer = (day.cap_usd for day in reversed(self.above) if day.headroom_usd == self.headroom_usd)
        return next(outer, self.cap_usd)


@dataclass
class Run:
    """What a record shows of one hold."""

    attempts: int = 0
    by_day: dict[str, Decimal] = field(default_factory=dict)
    is_a_batch: bool = False


class Ledger:
    """Money is either held, for a run that may be under way, or spent on a day. A hold counts on every day."""

    def __init__(self, root: Path) -> None:
        self.root, self.cap = root, read_workspace_file(root).daily_cap

    @contextmanager
    def _transaction(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        path = self.root / LEDGER_FILE
        with storage_errors(path), closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db, db:
            if durable:
                make_durable(db)
            else:
                db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            for table in _TABLES:
                db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            yield db

    def _name(self, folder: Path) -> str:
        # A name that is not UTF-8 must stay distinct, and be storable.
        return folder.resolve().relative_to(self.root).as_posix().encode(errors="backslashreplace").decode()

    def _committed(self, db: sqlite3.Connection) -> tuple[Decimal, Decimal]:
        spent, held = db.execute("SELECT usd FROM spend WHERE day = ?", (today(),)), db.execute("SELECT usd FROM holds")
        return sum((Decimal(row[0]) for row in spent), Decimal(0)), sum((Decimal(row[0]) for row in held), Decimal(0))

    def hold(self, hold: str, folder: Path, record: str, total: Decimal) -> Decimal | None:
        """Sets a hold to `total`. If that does not fit, nothing changes and the day's headroom is returned."""
        with self._transaction() as db:
            (already,) = db.execute("SELECT usd FROM holds WHERE id = ?", (hold,)).fetchone() or (0,)
            more = total - Decimal(already)
            if more > 0 and self.cap is not None and more > (headroom := self.cap - sum(self._committed(db))):
                return max(headroom, Decimal(0))
            row = (hold, self._name(folder), today(), usd(total))
            db.execute("INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)", row)
            if not total:
                db.execute("DELETE FROM holds WHERE id = ?", (hold,))
            db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, 0)", (hold, record))
        return None

    def note_attempts(self, hold: str, attempts: int) -> None:
        with self._transaction(durable=False) as db:
            db.execute("UPDATE runs SET attempts = ? WHERE hold = ?", (attempts, hold))

    def settle(self, folder: Path, record: str, runs: Mapping[str, Run]) -> Decimal:
        """Replaces a folder's holds with what it spent, and returns what it spent that its record no longer shows.

        The folder's lock must be held.
        """
        name = self._name(folder)
        with self._transaction() as db:
            # A copy of a folder has the same history, and must leave the original's entries alone.
            others = db.execute("SELECT id, folder FROM holds UNION SELECT hold, folder FROM spend").fetchall()
            foreign = {hold for hold, owner in others if owner and owner != name and (self.root / owner).is_dir()}
            own = {hold: run for hold, run in runs.items() if hold not in foreign}
            made = dict(db.execute("SELECT hold, attempts FROM runs").fetchall())
            for hold, owner, day, amount in db.execute("SELECT * FROM holds").fetchall():
                if hold not in foreign:
                    db.execute("DELETE FROM holds WHERE id = ?", (hold,))
                    if hold not in own or own[hold].attempts < made.get(hold, 0):
                        # Its record is gone or older, so nothing shows that any of the hold went unspent.
                        self._spend(db, hold, day, owner, Decimal(amount), "held by a run that left no record")
            booked = {
                (hold, day): (Decimal(usd), note)
                for hold, day, usd, note in db.execute("SELECT hold, day, usd, note FROM spend")
            }
            for hold, run in own.items():
                for day, amount in run.by_day.items():
                    before, note = booked.get((hold, day), (amount, None))
                    # Only a batch gets cheaper: it is booked at its worst case until it is read.
                    self._spend(db, hold, day, name, amount if run.is_a_batch else max(amount, before), note)
            query = "SELECT hold, usd FROM spend JOIN runs USING (hold) WHERE record = ?"
            ever = [(hold, Decimal(usd)) for hold, usd in db.execute(query, (record,)) if hold not in foreign]
        shown = (amount for hold in {hold for hold, _ in ever} & own.keys() for amount in own[hold].by_day.values())
        return sum(amount for _, amount in ever) - sum(shown, Decimal(0))

    def _spend(
        self, db: sqlite3.Connection, hold: str, day: str, folder: str, amount: Decimal, note: str | None
    ) -> None:
        db.execute("INSERT OR REPLACE INTO spend VALUES (?, ?, ?, ?, ?)", (hold, day, folder, usd(amount), note))

    def book(self, amount: Decimal, note: str) -> None:
        with self._transaction() as db:
            self._spend(db, uuid.uuid4().hex, today(), "", amount, note)

    def day(self, above: list[Day]) -> Day:
        with self._transaction() as db:
            spent, held = self._committed(db)
            booked = db.execute("SELECT usd, note FROM spend WHERE day = ? AND note NOT NULL", (today(),)).fetchall()
            holds = db.execute("SELECT folder, usd FROM holds").fetchall()
        left = [day.headroom_usd for day in above if day.headroom_usd is not None]
        if self.cap is not None:
            left.append(max(Decimal(0), self.cap - spent - held))
        return Day(
            day=today(),
            cap_usd=self.cap,
            spent_usd=spent,
            held_usd=held,
            headroom_usd=min(left, default=None),
            booked=[Booking(Decimal(amount), note) for amount, note in booked],
            holds=[Hold(folder, Decimal(amount)) for folder, amount in holds],
            above=above,
            folder=str(self.root),
        )


def ledgers_around(folder: Path) -> list[Ledger]:
    """The nearest first."""
    return list(map(Ledger, find_workspaces(folder)))


def day_of(ledgers: Sequence[Ledger]) -> Day | None:
    days: list[Day] = []
    for ledger in reversed(ledgers):
        days.insert(0, ledger.day(above=list(days)))
    return days[0] if days else None
