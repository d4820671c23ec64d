"""One index of a stack, as a sync or an export uses it. Each call is safe to repeat."""

from collections.abc import Callable
from typing import Protocol

from hybridrag.api.client import Client
from hybridrag.api.index_client import IndexClient
from hybridrag.readers.model import Problem
from hybridrag.records import Document, Entry, Filter
from hybridrag.sync.embedding import Embedding, ShowBacklog
from hybridrag.sync.ledger import Ledger, Note
from hybridrag.sync.receipts import SkippedItem, receipts
from hybridrag.sync.skipped import skipped_by_source

Stored = Callable[[int], object]
"""Told how many more documents have arrived."""

CALL_CHARACTERS = 1_000_000
"""A call stops taking documents at this size, which keeps memory flat at both ends."""


def characters(document: Document) -> int:
    """About how long it is as JSON."""
    return len(document.body) + sum(10 * len(passage.vector or ()) for passage in document.passages or ())


class Store(Protocol):
    """What a sync or an export needs of an index, wherever that is."""

    async def indexes(self) -> list[str]:
        """The stack's indexes, this one first."""

    async def declared_sources(self) -> list[str]:
        """The sources that the spec gives this index."""

    async def skipped(self) -> dict[str, list[SkippedItem]]:
        """What the last sync of each declared source left out, whichever index it fills."""

    async def listing(self, source: str | None) -> list[Entry]: ...

    async def read(self, keys: list[str], vectors: bool) -> tuple[list[Document], int]:
        """The documents of as many of the first keys as fit in a call, and how many keys that was."""

    async def write(self, documents: list[Document], stored: Stored, embeds: bool = True) -> dict[str, str]:
        """Why each refused document was refused, by key."""

    async def embed(self, sources: list[str], show: ShowBacklog) -> list[Problem]:
        """Returns once the documents of these sources have their vectors, or cannot get them."""

    async def delete(self, keys: list[str]) -> None: ...

    async def notes(self, source: str) -> dict[str, Note]: ...

    async def update_notes(self, source: str, notes: dict[str, Note | None]) -> None: ...


class OpenSearchStore:
    """A Store with a route to OpenSearch, as a stack's own pods have."""

    def __init__(self, client: Client, index: str | None) -> None:
        self.client, self.collection = client, client.index(index)
        self.index = index or client.spec.index_names[0]

    async def indexes(self) -> list[str]:
        return list(dict.fromkeys([self.index, *self.client.spec.index_names]))

    async def declared_sources(self) -> list[str]:
        # A pod is not told the spec's sources, but each has had a receipt since its first Job started.
        return [source for index, source in await receipts(self.client) if index == self.index]

    async def skipped(self) -> dict[str, list[SkippedItem]]:
        return await skipped_by_source(self.client)

    async def listing(self, source: str | None) -> list[Entry]:
        await self.collection.meta()
        return list((await self.collection.listing(source=source)).values())

    async def read(self, keys: list[str], vectors: bool) -> tuple[list[Document], int]:
        documents: list[Document] = []
        size = 0
        async for document in self.collection.read(keys, vectors=vectors):
            documents.append(document)
            if (size := size + characters(document)) >= CALL_CHARACTERS:
                return documents, keys.index(document.key) + 1
        return documents, len(keys)

    async def write(self, documents: list[Document], stored: Stored, embeds: bool = True) -> dict[str, str]:
        writer = self.collection.writer(embeds=embeds, donors=await self._earlier_homes())
        refused = await writer.write(documents, lambda batch: stored(len(batch)))
        return {rejection.document.key: rejection.reason for rejection in refused}

    async def _earlier_homes(self) -> list[IndexClient]:
        """The other indexes that sources have filled. One that has moved here left its vectors there."""
        others = {index for index, _ in await receipts(self.client)} - {self.index}
        return [self.client.open(self.client.config.alias(index)) for index in sorted(others)]

    async def embed(self, sources: list[str], show: ShowBacklog) -> list[Problem]:
        return [
            Problem(one.path or one.id, f'"{one.id}" is found by keyword only: {reason}.', transient=True)
            for one, reason in await Embedding(self.collection, show, Filter(sources=sources)).run()
        ]

    async def delete(self, keys: list[str]) -> None:
        await self.collection.delete(keys)

    async def notes(self, source: str) -> dict[str, Note]:
        return await Ledger(self.client, self.index, source).read()

    async def update_notes(self, source: str, notes: dict[str, Note | None]) -> None:
        await Ledger(self.client, self.index, source).update(notes)
