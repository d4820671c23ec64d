"""How a Job tells of its progress while it works."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from opensearchpy import TransportError

T = TypeVar("T")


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
