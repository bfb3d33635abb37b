"""Running a coroutine from plain code, so that Ctrl-C lets the calls in flight land."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from voirdire.errors import Unfinished, VoirdireError

Result = TypeVar("Result")


class Halt:
    """Why no further call may be sent. The first reason stands, unless a graver one follows."""

    def __init__(self, within: "Halt | None" = None) -> None:
        """It also halts when the one that it lies `within` does."""
        self._within, self._own = within, list[VoirdireError]()

    @property
    def error(self) -> VoirdireError | None:
        if self._own:
            return min(self._own, key=lambda error: error.exit_status)
        return self._within.error if self._within else None

    def set(self, error: VoirdireError) -> None:
        self._own.append(error)


def run_to_end(work: Coroutine[object, object, Result], halt: Halt | None = None) -> Result:
    if halt is None or threading.current_thread() is not threading.main_thread():
        return _run(work)

    def interrupt(*_: object) -> None:
        halt.set(Unfinished("Interrupted. The calls in flight have landed; run again to resume."))
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        return _run(work)
    finally:
        signal.signal(signal.SIGINT, before)


def _run(work: Coroutine[object, object, Result]) -> Result:
    if _inside_a_loop():
        # A notebook's loop is busy with the cell that called us, so the work gets a loop of its own.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _inside_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
