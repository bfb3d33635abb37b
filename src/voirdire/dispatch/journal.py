"""Grouped, durable writing: the events of all the calls in flight share one commit."""

import asyncio
from collections.abc import Iterable

from voirdire.errors import VoirdireError
from voirdire.record.events import Event
from voirdire.record.history import History


class Journal:
    """Queues events, and commits them together."""

    def __init__(self, history: History) -> None:
        self.history = history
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
            self.history.record.append(self._events, self._blobs)
        except VoirdireError as error:
            # The events stay queued: room may come free before the last call in flight lands.
            self.error = self.error or error
        else:
            self._events, self._blobs = [], set()
        finally:
            self._committed = None
            committed.set()
