"""A workspace's ledger, through which its experiments share one daily cap."""

import sqlite3
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from voirdire.design.load import find_workspace, load_workspace
from voirdire.exact import usd
from voirdire.record.events import now
from voirdire.record.store import storage_errors

LEDGER_FILE = "voirdire-ledger.sqlite"
_TABLES = (
    "holds (id TEXT PRIMARY KEY, folder TEXT, day TEXT, usd TEXT)",
    "spend (hold TEXT, day TEXT, folder TEXT, usd TEXT, note TEXT, PRIMARY KEY (hold, day))",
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


class Ledger:
    """Money is either held, for a run that may be under way, or spent on a day. A hold counts on every day."""

    def __init__(self, root: Path) -> None:
        self.root, self.cap = root, load_workspace(root).daily_cap

    @classmethod
    def around(cls, folder: Path) -> "Ledger | None":
        root = find_workspace(folder)
        return cls(root) if root else None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        path = self.root / LEDGER_FILE
        with storage_errors(path), closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db, db:
            db.execute("BEGIN IMMEDIATE")
            for table in _TABLES:
                db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            yield db

    def _name(self, folder: Path) -> str:
        return folder.resolve().relative_to(self.root).as_posix()

    def _committed(self, db: sqlite3.Connection) -> tuple[Decimal, Decimal]:
        spent, held = db.execute("SELECT usd FROM spend WHERE day = ?", (today(),)), db.execute("SELECT usd FROM holds")
        return sum((Decimal(row[0]) for row in spent), Decimal(0)), sum((Decimal(row[0]) for row in held), Decimal(0))

    def hold(self, hold: str, folder: Path, total: Decimal) -> Decimal | None:
        """Raises a hold to `total`. If that does not fit, nothing changes and the day's headroom is returned."""
        with self._transaction() as db:
            (already,) = db.execute("SELECT usd FROM holds WHERE id = ?", (hold,)).fetchone() or (0,)
            more = total - Decimal(already)
            if more and self.cap is not None and more > (headroom := self.cap - sum(self._committed(db))):
                return max(headroom, Decimal(0))
            row = (hold, self._name(folder), today(), usd(total))
            db.execute("INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)", row)
        return None

    def settle(self, recorded: Collection[str], folder: Path, spent: Mapping[tuple[str, str], Decimal]) -> None:
        """Replaces the holds that a folder has recorded with what it spent, by hold and day. Its lock must be held."""
        name = self._name(folder)
        with self._transaction() as db:
            # A copy of a folder has the same history, and must leave the original's entries alone.
            others = db.execute("SELECT id, folder FROM holds UNION SELECT hold, folder FROM spend").fetchall()
            foreign = {hold for hold, owner in others if owner and owner != name and (self.root / owner).is_dir()}
            for hold, owner, day, amount in db.execute("SELECT * FROM holds").fetchall():
                if hold not in foreign:
                    db.execute("DELETE FROM holds WHERE id = ?", (hold,))
                    if hold not in recorded:
                        # Its record is gone or older, so nothing shows that any of the hold went unspent.
                        self._spend(db, hold, day, owner, Decimal(amount), "held by a run that left no record")
            for (hold, day), amount in spent.items():
                if hold not in foreign:
                    self._spend(db, hold, day, name, amount, None)

    def _spend(
        self, db: sqlite3.Connection, hold: str, day: str, folder: str, amount: Decimal, note: str | None
    ) -> None:
        db.execute("INSERT OR REPLACE INTO spend VALUES (?, ?, ?, ?, ?)", (hold, day, folder, usd(amount), note))

    def book(self, amount: Decimal, note: str) -> None:
        with self._transaction() as db:
            self._spend(db, uuid.uuid4().hex, today(), "", amount, note)

    def day(self) -> Day:
        with self._transaction() as db:
            spent, held = self._committed(db)
            booked = db.execute("SELECT usd, note FROM spend WHERE day = ? AND note NOT NULL", (today(),)).fetchall()
            holds = db.execute("SELECT folder, usd FROM holds").fetchall()
        return Day(
            day=today(),
            cap_usd=self.cap,
            spent_usd=spent,
            held_usd=held,
            headroom_usd=None if self.cap is None else max(Decimal(0), self.cap - spent - held),
            booked=[Booking(Decimal(amount), note) for amount, note in booked],
            holds=[Hold(folder, Decimal(amount)) for folder, amount in holds],
        )
