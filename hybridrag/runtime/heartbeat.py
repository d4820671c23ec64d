"""The time at which a Job last made progress. It tells a long Job from one that hangs."""

import time
from contextvars import ContextVar


class Heartbeat:
    """Records each `beat` of the asyncio task that created it, and of the tasks which that one starts."""

    def __init__(self) -> None:
        self.last = time.time()
        _listening.set(self)


_listening: ContextVar[Heartbeat | None] = ContextVar("heartbeat", default=None)


def beat() -> None:
    """Notes progress. Call it after a unit of work, and never after an attempt that failed."""
    if heartbeat := _listening.get():
        heartbeat.last = time.time()
