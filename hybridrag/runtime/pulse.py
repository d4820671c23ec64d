"""When a Job last got something done. That tells a long Job from one that hangs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

from opensearchpy import TransportError

T = TypeVar("T")


class Pulse:
    """Hears each `beat` of the task that made it, and of the tasks that this one starts."""

    def __init__(self) -> None:
        self.last = time.time()
        _listening.set(self)


_listening: ContextVar[Pulse | None] = ContextVar("pulse", default=None)


def beat() -> None:
    """Called after a unit of work, never after an attempt that failed."""
    if pulse := _listening.get():
        pulse.last = time.time()


async def with_reports(work: Awaitable[T], report: Callable[[], Awaitable[None]], seconds: float) -> T:
    """Awaits the work, and meanwhile calls `report` at intervals. One that OpenSearch refuses is left out."""
    running = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([running], timeout=seconds))[0]:
            with suppress(TransportError):
                await report()
        return running.result()
    finally:
        running.cancel()
        await asyncio.wait([running])
