"""`hybridrag relay`, a hidden command that runs in a stack's MCP pods."""

import asyncio
import json
import signal
import sys
from typing import Annotated

import typer

from hybridrag.errors import HybridRagError

RELAY_IDLE_SECONDS = 600


async def relay(index: Annotated[str | None, typer.Option()] = None) -> None:
    """Answer the calls of a `sync` or `export` that runs outside the cluster."""
    from hybridrag.sync.relay import answer
    from hybridrag.sync.store import Store
    from hybridrag_cli.cluster.stores import own_client

    def request() -> str:
        # Not every runtime closes standard input when the caller goes away.
        signal.alarm(RELAY_IDLE_SECONDS)
        line = sys.stdin.readline()
        signal.alarm(0)
        return line

    try:
        async with own_client() as client:
            store = Store(client, index)
            while (line := await asyncio.to_thread(request)).endswith("\n"):
                await answer(store, line, lambda reply: print(json.dumps(reply), flush=True))
    except HybridRagError as error:
        print(json.dumps({"error": str(error)}), flush=True)
