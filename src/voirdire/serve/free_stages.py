"""Getting people past a gate that waits for models."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from voirdire.design.files import Files
from voirdire.dispatch.interrupt import Halt
from voirdire.dispatch.progress_bar import no_progress
from voirdire.dispatch.run import Dispatcher
from voirdire.errors import Refused, VoirdireError
from voirdire.record.differences import differences
from voirdire.record.history import History
from voirdire.record.store import Record, exclusive
from voirdire.record.versions import latest
from voirdire.serve.assignments import Assignments

_LOOK_EVERY = 0.25


class FreeStages:
    """Makes the calls that hold people back where they cost nothing, and otherwise says what to run."""

    def __init__(self, assignments: Assignments, halt: Halt, tell: Callable[[str], None]) -> None:
        self.assignments, self.halt, self.tell = assignments, halt, tell
        self._met: set[tuple[object, ...]] = set()

    async def keep_open(self) -> None:
        seen = -1
        while not self.halt.error:
            self.assignments.refresh()
            if seen != self.assignments.history.count:
                seen = self.assignments.history.count
                await self._open_next()
            await asyncio.sleep(_LOOK_EVERY)

    async def _open_next(self) -> None:
        assignments, schedule = self.assignments, self.assignments.schedule
        waiting = ", ".join(filter(assignments.is_held_back, assignments.queues))
        stages = schedule.next_group() if waiting else None
        if not stages or (occasion := (assignments.version.signature, *stages)) in self._met:
            return
        self._met.add(occasion)
        needed = f"The next items for {waiting} wait for the models' part of {' and '.join(stages)}."
        by_hand = f"Leave this running, and in another terminal: voirdire run {assignments.folder}"
        if not schedule.is_free(stages):
            self.tell(f"{needed} {by_hand}")
            return
        self.tell(f"{needed} It costs nothing, so it is being run now.")
        try:
            await asyncio.to_thread(_run_free_stages, assignments.folder, self.halt)
        except VoirdireError as error:
            self.tell(f"{error}\n{by_hand}")


def _run_free_stages(folder: Path, interrupted: Halt) -> None:
    with Record(folder) as record, exclusive(folder):
        version = latest(history := History(record))
        if differences(record, version, Files(folder)):
            raise Refused("This is not the frozen design.")
        Dispatcher(version.plan, history, no_progress, {}, Halt(within=interrupted)).run(only_free=True)
