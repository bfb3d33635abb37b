"""A folder of experiments that share a roster and a daily cap."""

from decimal import Decimal, InvalidOperation
from pathlib import Path

from voirdire.design.load import DESIGN_FILE, WORKSPACE_FILE
from voirdire.dispatch.ledger import Ledger
from voirdire.errors import BadInput, VoirdireError
from voirdire.exact import Json, round_up
from voirdire.experiment.experiment import Experiment
from voirdire.record.store import RECORD_FILE


class Workspace:
    """The workspace that a folder is, or is in."""

    def __init__(self, folder: str | Path = ".") -> None:
        if (ledger := Ledger.around(Path(folder))) is None:
            raise BadInput(f"There is no {WORKSPACE_FILE} in {Path(folder).resolve()} or in a folder above it.")
        self._ledger, self.folder = ledger, ledger.root

    def status(self) -> Json:
        """Every experiment's outcome, spend and deferrals, and the day's headroom."""
        experiments: Json = {}
        for folder in sorted(path.parent for path in self.folder.rglob(DESIGN_FILE)):
            name = folder.relative_to(self.folder).as_posix()
            try:
                experiments[name] = (
                    Experiment(folder).status() if (folder / RECORD_FILE).exists() else {"status": "not frozen"}
                )
            except VoirdireError as error:
                experiments[name] = {"status": "unreadable", "error": str(error)}
        return {"experiments": experiments, "day": self._ledger.day()}

    def book(self, usd: str | Decimal, note: str) -> Json:
        """Counts money that was spent elsewhere against today's cap."""
        try:
            amount = round_up(Decimal(str(usd).removeprefix("$")), Decimal("1e-10"))
            if amount <= 0:
                raise InvalidOperation
        except InvalidOperation:
            raise BadInput(f'"{usd}" is not an amount of dollars above zero, such as 1.25.') from None
        self._ledger.book(amount, note)
        return self._ledger.day()
