"""Admits calls by the size of their work, since one large call can cost as much as hundreds of small ones."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hybridrag_mcp.access.calls import Refusal


class Budget:
    """Limits the work that one tool has in progress. Large calls queue, in order of arrival."""

    def __init__(self, capacity: int, *, calls: int, patience: float) -> None:
        """`calls` is the tool's limit on calls at once, and `patience` the seconds that one may wait."""
        self.capacity, self.patience = capacity, patience
        # A call up to this size never waits, since `calls` of them together fit in the capacity.
        self._small = capacity / calls
        self._most_waiting = calls
        self._used = self.waiting = 0
        self._turn, self._freed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def spend(self, size: int) -> AsyncIterator[None]:
        """Holds `size` of the capacity during the block. A call larger than the capacity runs alone."""
        size = min(size, self.capacity) if size > self._small else 0
        if size:
            await self._take(size)
        try:
            yield
        finally:
            self._used -= size
            self._freed.set()

    async def _take(self, size: int) -> None:
        busy = Refusal("overloaded", "The server is busy with other large calls. Try again soon.")
        if self.waiting >= self._most_waiting:
            raise busy
        self.waiting += 1
        try:
            async with asyncio.timeout(self.patience), self._turn:
                while self._used + size > self.capacity:
                    self._freed.clear()
                    await self._freed.wait()
                self._used += size
        except TimeoutError:
            raise busy from None
        finally:
            self.waiting -= 1
