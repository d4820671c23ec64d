"""The hidden commands that run in a stack's pods."""

import asyncio
import json
import os
import signal
import sys
from typing import Annotated

import typer

from hybridrag.errors import HybridRagError

app = typer.Typer()

RELAY_IDLE_SECONDS = 600


@app.command(hidden=True)
def sync_source() -> None:
    """Sync the source in HYBRIDRAG_SOURCE and leave a receipt. The operator runs this as a Job."""
    from hybridrag.spec import Source
    from hybridrag.sync.job import Job
    from hybridrag_cli.stores import own_client
    from hybridrag_cli.sync import print_report

    async def run() -> None:
        source = Source.model_validate_json(os.environ["HYBRIDRAG_SOURCE"])
        async with own_client() as client:
            job = Job(client, source, os.environ["HYBRIDRAG_FINGERPRINT"])
            receipt = await job.run()
        print_report(job.report, limit=None)
        if receipt.error:
            raise HybridRagError(receipt.error)

    # Process 1 ignores a signal that it has no handler for, and the pod would wait out its grace period.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    asyncio.run(run())


@app.command(hidden=True)
def relay(index: Annotated[str | None, typer.Option()] = None) -> None:
    """Answer the calls of a `sync` or `export` that runs outside the cluster."""
    from hybridrag.sync.relay import answer
    from hybridrag.sync.store import DirectStore
    from hybridrag_cli.stores import own_client

    def request() -> str:
        # Not every runtime closes standard input when the caller goes away.
        signal.alarm(RELAY_IDLE_SECONDS)
        line = sys.stdin.readline()
        signal.alarm(0)
        return line

    async def run() -> None:
        async with own_client() as client:
            store = DirectStore(client, index)
            while (line := await asyncio.to_thread(request)).endswith("\n"):
                await answer(store, line, lambda reply: print(json.dumps(reply), flush=True))

    try:
        asyncio.run(run())
    except HybridRagError as error:
        print(json.dumps({"error": str(error)}), flush=True)
