"""A folder of experiments that share a roster and a daily cap."""

from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from pathlib import Path

from voirdire.design.load import DESIGN_FILE
from voirdire.design.workspace import WORKSPACE_FILE
from voirdire.dispatch.ledger import Day, day_of, ledgers_around
from voirdire.dispatch.status import NoStatus, Status, WorkspaceStatus
from voirdire.errors import BadInput, VoirdireError
from voirdire.exact import round_up
from voirdire.experiment.experiment import read_status
from voirdire.record.store import RECORD_FILE
from voirdire.report.blocks import Section
from voirdire.report.status import workspace_sections
from voirdire.serial import as_dict
from voirdire.types import DayDict, WorkspaceDict


class Workspace:
    """The workspace that a folder is, or is in."""

    def __init__(
        self, folder: str | Path = ".", *, tell: Callable[[list[Section]], None] = lambda sections: None
    ) -> None:
        """`tell` is given what a command would print."""
        self._tell = tell
        if not (ledgers := ledgers_around(Path(folder))):
            raise BadInput(f"There is no {WORKSPACE_FILE} in {Path(folder).resolve()} or in a folder above it.")
        self._ledgers, self.folder = ledgers, ledgers[0].root

    def _day(self) -> Day:
        day = day_of(self._ledgers)
        assert day
        return day

    def status(self) -> WorkspaceDict:
        """Every experiment's outcome, spend and deferrals, and the day's headroom."""
        folders = sorted(path.parent for path in self.folder.rglob(DESIGN_FILE))
        experiments = {folder.relative_to(self.folder).as_posix(): _status(folder) for folder in folders}
        status = WorkspaceStatus(experiments, self._day())
        self._tell(workspace_sections(status))
        return as_dict(WorkspaceDict, status)

    def book(self, usd: str | Decimal, note: str) -> DayDict:
        """Counts money that was spent elsewhere against today's cap, and those of any workspaces above."""
        try:
            amount = round_up(Decimal(str(usd).removeprefix("$")), Decimal("1e-10"))
            if amount <= 0:
                raise InvalidOperation
        except InvalidOperation:
            raise BadInput(f'"{usd}" is not an amount of dollars above zero, such as 1.25.') from None
        for ledger in self._ledgers:
            ledger.book(amount, note)
        return as_dict(DayDict, self._day())


def _status(folder: Path) -> Status | NoStatus:
    try:
        return read_status(folder) if (folder / RECORD_FILE).exists() else NoStatus("not frozen")
    except VoirdireError as error:
        return NoStatus("unreadable", str(error))
