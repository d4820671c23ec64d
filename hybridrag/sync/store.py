"""One index of a stack, as a sync or an export uses it. Each call is safe to repeat."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.api.index_client import IndexClient
from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.filters import Filter
from hybridrag.index.backlog import REFUSED, keys_of
from hybridrag.index.writer import PATIENCE
from hybridrag.readers.model import Problem
from hybridrag.records import Document, RecordInfo
from hybridrag.state.ledger import Ledger, Note
from hybridrag.state.progress import REPORT_SECONDS, backlog_of, embed_progress
from hybridrag.state.receipts import SkippedItem, receipts, skipped_by_source
from hybridrag.sync.restore import Restored, keep_sources, restore_documents, without_foreign_vectors

CALL_CHARACTERS = 1_000_000
"""A call stops taking documents at this size, which keeps memory flat at both ends."""
POLL_SECONDS = 0.5


def characters(document: Document) -> int:
    """About how long the document is as JSON."""
    return len(document.body) + sum(10 * len(passage.vector or ()) for passage in document.passages or ())


class Store:
    """One index, through calls whose arguments and results can be JSON. So `relay` can carry them."""

    def __init__(self, client: Client, index: str | None) -> None:
        self.client, self.target, self.index = client, client.index(index), client.index_name(index)
        self._donors: list[IndexClient] | None = None

    async def indexes(self) -> list[str]:
        """The stack's indexes, this one first."""
        return list(dict.fromkeys([self.index, *self.client.spec.index_names]))

    async def declared_sources(self) -> list[str]:
        """The sources that the spec gives this index."""
        # A pod is not told the spec's sources, but each has had a receipt since its first Job started.
        return [source for index, source in await receipts(self.client.state) if index == self.index]

    async def skipped(self) -> dict[str, list[SkippedItem]]:
        """What the last sync of each declared source left out, whichever index it fills."""
        return await skipped_by_source(self.client.state)

    async def listing(self, source: str | None) -> list[RecordInfo]:
        await self.target.meta()
        return list((await self.target.listing(source=source)).values())

    async def read(self, keys: list[str], vectors: bool) -> tuple[list[Document], int]:
        """The documents of as many of the first keys as fit in a call, and how many keys that was."""
        documents: list[Document] = []
        size = 0
        async for document in self.target.read(keys, vectors=vectors):
            documents.append(document)
            if (size := size + characters(document)) >= CALL_CHARACTERS:
                return documents, keys.index(document.key) + 1
        return documents, len(keys)

    async def write(self, documents: list[Document], report: Callable[[int], object]) -> dict[str, str]:
        """Stores the text, and reports how many have arrived. Returns the reason for each rejected key."""
        if self._donors is None:
            # A source that has moved here from another index has left its vectors there.
            others = {index for index, _ in await receipts(self.client.state)} - {self.index}
            self._donors = [self.client.open(self.client.config.alias(index)) for index in sorted(others)]
        writer = self.target.writer(embeds=False, donors=self._donors)
        stored: list[Document] = []

        def count(batch: list[Document]) -> None:
            stored.extend(batch)
            report(len(stored))

        rejected = await writer.write(documents, count)
        return {document.key: reason for document, reason in rejected}

    async def restore(self, documents: list[Document], dry_run: bool) -> Restored:
        """Stores the documents of an export, in place of any that differ."""
        if not dry_run:
            await keep_sources(
                self.client, self.index, {one.source for one in documents if one.origin == "spec"}
            )
            documents = await without_foreign_vectors(self.client.index(self.index), documents)
        return await restore_documents(
            self.client, self.index, documents, "replace", embeds=False, dry_run=dry_run
        )

    async def wait_for_vectors(
        self, sources: list[str], report: Callable[[Backlog], object]
    ) -> list[Problem]:
        """Watches the operator's Job embed these sources. Returns the documents that it could not."""
        index, where, waiting, advanced = self.target, Filter(sources=sources), None, time.time()
        while waiting != 0:
            if time.time() > advanced + PATIENCE:
                cause = (await embed_progress(index)).error or "`hybridrag status` may show why."
                raise Unavailable(
                    f"The documents are stored, and found by keyword. But the operator has embedded nothing "
                    f"for {PATIENCE // 60} minutes, so the command stops waiting. {cause}"
                )
            await asyncio.sleep(0 if waiting is None else POLL_SECONDS)
            with suppress(Unavailable, TransportError):
                report(backlog := await backlog_of(index, where))
                if backlog.seconds is not None or backlog.documents != waiting:
                    waiting, advanced = backlog.documents, time.time()
        return await self._refusals(await keys_of(index, REFUSED, where))

    async def _refusals(self, keys: list[str]) -> list[Problem]:
        """The reasons come with the Job's next report."""
        reasons: dict[str, str] = {}
        deadline = time.time() + 2 * REPORT_SECONDS
        while not reasons.keys() >= set(keys) and time.time() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            reasons |= (await embed_progress(self.target)).refusals
        return [
            Problem(
                one.path or one.id,
                f'"{one.id}" is found by keyword only: {reasons.get(one.key, "it cannot be embedded")}.',
                transient=True,
            )
            async for one in self.target.read(keys)
        ]

    async def delete(self, keys: list[str]) -> None:
        await self.target.delete(keys)

    async def notes(self, source: str) -> dict[str, Note]:
        return await Ledger(self.client.state, self.index, source).read()

    async def update_notes(self, source: str, notes: dict[str, Note | None]) -> None:
        await Ledger(self.client.state, self.index, source).update(notes)
