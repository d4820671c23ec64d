"""A Store at the far end of a pipe, so that a laptop needs neither a route to OpenSearch nor its Secrets.

A call is one line of JSON. The answer is any number of `stored` lines, then a `result` or an `error` line.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any, Protocol, get_type_hints

from opensearchpy import TransportError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from hybridrag.caveats import Backlog
from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.failures import message_for
from hybridrag.readers.model import Problem
from hybridrag.records import Document, Entry
from hybridrag.state.ledger import Note
from hybridrag.state.receipts import SkippedItem
from hybridrag.sync.restore import Restored
from hybridrag.sync.store import OnBacklog, OnStored, Store
from hybridrag.values import Json

HEARTBEAT_SECONDS = 15
"""Proxies drop a connection that is silent during a long call."""


class Disconnected(Unavailable):
    """The channel was lost. The next `send` connects again."""


class Channel(Protocol):
    """Carries lines to the far end and back."""

    async def send(self, line: str) -> None: ...

    async def receive(self) -> str: ...


@cache
def _adapter(method: str, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(getattr(Store, method))[name])


async def answer(store: Store, request: str, reply: Callable[[Json], object]) -> None:
    method, given = json.loads(request)
    try:
        arguments = {name: _adapter(method, name).validate_python(value) for name, value in given.items()}
    except (AttributeError, KeyError, ValidationError):
        reply({"error": "The stack runs another version of hybridrag. Install the operator's version."})
        return
    if method == "write":
        arguments["on_stored"] = lambda count: reply({"stored": count})
    if method == "wait_for_vectors":
        arguments["on_backlog"] = lambda backlog: reply({"stored": 0, "backlog": asdict(backlog)})
    call = asyncio.create_task(getattr(store, method)(**arguments))
    while not (await asyncio.wait([call], timeout=HEARTBEAT_SECONDS))[0]:
        reply({"stored": 0})
    try:
        reply({"result": to_jsonable_python(call.result())})
    except (HybridRagError, TransportError) as error:
        reply({"error": message_for(error)})


class RelayedStore:
    """A Store whose calls are answered at the far end of a channel."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def indexes(self) -> list[str]:
        return list(await self._call("indexes"))

    async def declared_sources(self) -> list[str]:
        return list(await self._call("declared_sources"))

    async def skipped(self) -> dict[str, list[SkippedItem]]:
        return dict(await self._call("skipped"))

    async def listing(self, source: str | None) -> list[Entry]:
        return list(await self._call("listing", source=source))

    async def read(self, keys: list[str], vectors: bool) -> tuple[list[Document], int]:
        documents, taken = await self._call("read", keys=keys, vectors=vectors)
        return documents, taken

    async def write(self, documents: list[Document], on_stored: OnStored) -> dict[str, str]:
        return dict(await self._call("write", on_stored, documents=documents))

    async def restore(self, documents: list[Document], dry_run: bool) -> Restored:
        return Restored.model_validate(await self._call("restore", documents=documents, dry_run=dry_run))

    async def wait_for_vectors(self, sources: list[str], on_backlog: OnBacklog) -> list[Problem]:
        return list(await self._call("wait_for_vectors", on_backlog=on_backlog, sources=sources))

    async def delete(self, keys: list[str]) -> None:
        await self._call("delete", keys=keys)

    async def notes(self, source: str) -> dict[str, Note]:
        return dict(await self._call("notes", source=source))

    async def update_notes(self, source: str, notes: dict[str, Note | None]) -> None:
        await self._call("update_notes", source=source, notes=notes)

    async def _call(
        self,
        method: str,
        on_stored: OnStored = lambda _: None,
        on_backlog: OnBacklog = lambda _: None,
        **arguments: object,
    ) -> Any:
        request = json.dumps([method, to_jsonable_python(arguments)])
        reported = 0

        async def attempt() -> Json:
            nonlocal reported
            arrived = 0
            await self._channel.send(request)
            while "stored" in (reply := json.loads(await self._channel.receive())):
                # A repeated call stores the same documents again.
                arrived += reply["stored"]
                on_stored(max(arrived - reported, 0))
                reported = max(arrived, reported)
                if "backlog" in reply:
                    on_backlog(Backlog(**reply["backlog"]))
            return dict(reply)

        reply: Json = await AsyncRetrying(
            retry=retry_if_exception_type(Disconnected),
            stop=stop_after_attempt(10),
            wait=wait_exponential(multiplier=0.5, max=15),
            reraise=True,
        )(attempt)
        if "error" in reply:
            raise HybridRagError(reply["error"])
        return _adapter(method, "return").validate_python(reply["result"])
