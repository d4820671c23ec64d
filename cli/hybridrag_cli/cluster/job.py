"""The process of a Job's pod."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable

from hybridrag.api.client import Client
from hybridrag_cli.cluster.stores import own_client


def run_as_job(work: Callable[[Client, str], Awaitable[None]]) -> None:
    """`work` is given the stack, and the fingerprint of the operator's request."""

    async def run() -> None:
        async with own_client() as client:
            await work(client, os.environ["HYBRIDRAG_FINGERPRINT"])

    # Process 1 ignores a signal that it has no handler for, and the pod would wait out its grace period.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    asyncio.run(run())
