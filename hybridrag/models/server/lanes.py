"""The threads that run models. Queries and passages have their own, so neither waits behind the other."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
NICEST = 19


class Full(Exception):
    """A lane has as many requests as it takes."""


class Lane:
    """Threads that share out the texts of each request, first come first served."""

    def __init__(self, threads: int, most_requests: int, *, yields: bool = False) -> None:
        """With `yields`, its threads get only the processor time that all others leave."""
        self._threads = ThreadPoolExecutor(threads, initializer=_yield_to_others if yields else None)
        self._most_requests, self._requests = most_requests, 0

    async def run(self, work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
        """If the caller is cancelled, the texts that have not begun are dropped."""
        if self._requests >= self._most_requests:
            raise Full
        self._requests += 1
        try:
            return await asyncio.gather(
                *(asyncio.wrap_future(self._threads.submit(work, text)) for text in texts)
            )
        finally:
            self._requests -= 1


def _yield_to_others() -> None:
    if sys.platform == "linux":  # Elsewhere, only a whole process has a priority.
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), NICEST)
