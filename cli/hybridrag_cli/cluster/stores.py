"""The way to a stack's index: direct inside its pods, and through one of them from outside."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.opensearch.replies import explain
from hybridrag.sync.relay import relayed
from hybridrag.sync.store import Store


@asynccontextmanager
async def own_client() -> AsyncIterator[Client]:
    try:
        async with Client.from_env() as client:
            yield client
    except TransportError as error:
        raise Unavailable(f"{explain(error)}. Try again once the stack is ready.") from error


@asynccontextmanager
async def open_store(
    stack: str | None, namespace: str | None, context: str | None, index: str | None
) -> AsyncIterator[Store]:
    if not stack:
        async with own_client() as client:
            yield Store(client, index)
        return

    from hybridrag_cli.cluster.forward import StackInCluster
    from hybridrag_cli.cluster.pod_exec import PodExec

    command = ["hybridrag", "relay", *([f"--index={index}"] if index else [])]
    with closing(PodExec(StackInCluster(stack, namespace, context), command)) as channel:
        yield relayed(channel)
