"""When a Job last got something done. That tells a long Job from one that hangs."""

import time
from contextvars import ContextVar


class Heartbeat:
    """Hears each `beat` of the task that made it, and of the tasks that this one starts."""

    def __init__(self) -> None:
        self.last = time.time()
        _listening.set(self)


_listening: ContextVar[Heartbeat | None] = ContextVar("heartbeat", default=None)


def beat() -> None:
    """Called after a unit of work, never after an attempt that failed."""
    if heartbeat := _listening.get():
        heartbeat.last = time.time()
