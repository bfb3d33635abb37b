"""Grouped, durable writing: the events of all the calls in flight share one commit."""

import asyncio
from collections.abc import Callable, Iterable

from voirdire.errors import VoirdireError
from voirdire.record.events import Event, Issued
from voirdire.record.history import History


class Journal:
    """Queues events, and commits them together."""

    def __init__(self, history: History, on_issue: Callable[[int], None]) -> None:
        """`on_issue` is told how many attempts each commit issues."""
        self.history, self._on_issue = history, on_issue
        self.error: VoirdireError | None = None
        self._events: list[Event] = []
        self._blobs: set[bytes] = set()
        self._committed: asyncio.Event | None = None

    def add(self, events: Iterable[Event], blobs: Iterable[bytes] = ()) -> asyncio.Event:
        """Queues events for the commit at the end of this turn of the loop."""
        self._events += events
        self._blobs.update(blobs)
        if self._committed is None:
            self._committed = asyncio.Event()
            asyncio.get_running_loop().call_soon(self._commit, self._committed)
        return self._committed

    async def write(self, events: Iterable[Event] = (), blobs: Iterable[bytes] = ()) -> bool:
        """Whether these events, and all before them, are on the disk."""
        await self.add(events, blobs).wait()
        return self.error is None

    def _commit(self, committed: asyncio.Event) -> None:
        try:
            self.history.add(*self._events, blobs=self._blobs)
            written, self._events, self._blobs = self._events, [], set()
            self._on_issue(sum(isinstance(event, Issued) for event in written))
        except VoirdireError as error:
            # Unwritten events stay queued: room may come free before the last call in flight lands.
            self.error = self.error or error
        finally:
            self._committed = None
            committed.set()
