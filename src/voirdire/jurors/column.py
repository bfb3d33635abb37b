"""A juror whose judgments a table has already."""

from voirdire.design.jurors import ColumnJuror
from voirdire.materials.cells import cell_of
from voirdire.plan.labels import cells_judged
from voirdire.plan.plan import Call
from voirdire.services.reply import Reply
from voirdire.tasks import TaskShape


class ColumnClient:
    """Gives a row's cells as its reply, so that they are recorded and read like any other."""

    def __init__(self, juror: ColumnJuror, task: TaskShape) -> None:
        self.juror, self.task = juror, task

    def envelope(self, cap: int, replicate: int) -> str:
        return "{}"

    async def ask(self, call: Call, body: bytes, attempt: str) -> Reply:
        juror = self.juror
        reason = cell_of(call.item, juror.reasons, call.candidates[0]) if juror.reasons else ""
        return Reply(raw=self.task.column_reply(cells_judged(juror, call), reason, juror), provider="column")
