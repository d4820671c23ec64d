"""Simulated time for the running event loop: a sleep ends as soon as nothing else can run."""

import asyncio
import time
from contextlib import contextmanager
from unittest.mock import patch

import looptime


async def _in_line(function, *arguments):
    return function(*arguments)


@contextmanager
def simulated_time():
    """Nothing inside may wait on a socket, a thread or a process."""
    loop = looptime.patch_event_loop(asyncio.get_running_loop())
    loop.setup_looptime(noop_cycles=0, _enabled=False)
    with loop.looptime_enabled():
        epoch = time.time() - loop.time()
        with (
            patch("time.time", lambda: epoch + loop.time()),
            patch("time.monotonic", loop.time),
            patch("asyncio.to_thread", _in_line),
        ):
            yield
