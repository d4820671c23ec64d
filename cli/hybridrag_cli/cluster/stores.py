"""The way to a stack's index: direct inside its pods or on this machine, and else through one of its pods."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.opensearch.replies import explain
from hybridrag.runtime.config import STACK_VARIABLE
from hybridrag.sync.relay import relayed
from hybridrag.sync.store import Store
from hybridrag_cli.local.find import LocalStack, find, is_local


@asynccontextmanager
async def own_client(local: LocalStack | None = None) -> AsyncIterator[Client]:
    try:
        async with Client(local.run.config, local.home.secret) if local else Client.from_env() as client:
            yield client
    except TransportError as error:
        raise Unavailable(f"{explain(error)}. Try again once the stack is ready.") from error


@asynccontextmanager
async def open_store(
    stack: str | None, namespace: str | None, context: str | None, index: str | None
) -> AsyncIterator[Store]:
    is_in_pod = not stack and STACK_VARIABLE in os.environ
    if is_in_pod or is_local(stack, namespace, context):
        async with own_client(None if is_in_pod else find(stack)) as client:
            yield Store(client, index)
        return

    assert stack
    from hybridrag_cli.cluster.forward import StackInCluster
    from hybridrag_cli.cluster.pod_exec import PodExec

    command = ["hybridrag", "relay", *([f"--index={index}"] if index else [])]
    with closing(PodExec(StackInCluster(stack, namespace, context), command)) as channel:
        yield relayed(channel)
