"""Writes and deletes documents in small batches, with retries through overload, repairs and alias swaps."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from opensearchpy import ConflictError, TransportError
from pydantic_core import to_json

from hybridrag.currency.copies import text_key
from hybridrag.errors import ModelError, Unavailable
from hybridrag.failures import Failure, classify
from hybridrag.index.inspection import Inspected, inspect
from hybridrag.index.languages import language_of
from hybridrag.index.layout import LANGUAGE, STAMP, TEXT_KEY, Embedder, Meta
from hybridrag.index.limits import TOO_LARGE, RequestLimit, why_invalid
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.retries import Retries
from hybridrag.index.stored import stamp
from hybridrag.index.vectors import BatchEmbedder, Embeds, Record
from hybridrag.opensearch.replies import WriteResult, http_status, reason
from hybridrag.records import Document, Rejection
from hybridrag.values import Json

PATIENCE = 300
BATCH_DOCUMENTS = 16
BATCH_CHARACTERS = 16_000
TEXT_ONLY_BATCHES = 8
"""A batch that is not embedded may be this many times as large."""
REFUSALS = (400, 413, 422)
"""The HTTP statuses by which a model server refuses a text."""
CATCH_UPS = 10
PROBE = Document(id="hybridrag-write-probe", title="Probe", body="This is never stored.")

# Refusals with status 400 that are no fault of the document's: a repair or a swap is under way.
UNDER_REPAIR = re.compile(
    r"Model not ready|pipeline with id|field \[embedder\]|no write index|Vector dimension"
)

Keeps = Callable[[Document], Awaitable[bool]]
"""Decides whether a document that cannot get all its vectors is stored without them, or is rejected."""
_OVERTAKEN: WriteResult = {"result": "overtaken"}
"""The result of a conditional write whose record another write changed first."""


async def always(_: Document) -> bool:
    return True


def _refused(cause: str) -> WriteResult:
    """The result for a document that hybridrag itself refuses."""
    return {"result": "refused", "error": {"reason": cause}}


def _refusal(result: WriteResult) -> str | None:
    """Says why a write is refused for good. Raises if a retry may work."""
    if "error" not in result:
        return None
    if result.get("result") == "refused":
        return reason(result["error"])
    error = TransportError(result["status"], "bulk item", result)
    is_mendable = result["status"] != 400 or UNDER_REPAIR.search(json.dumps(result["error"]))
    if is_mendable or classify(error) is not Failure.PERMANENT:
        raise error
    return reason(result["error"])


def _require_stored(result: WriteResult, index: str) -> None:
    """OpenSearch answers 200 for a document that an ingest pipeline drops."""
    if result.get("result") == "noop":
        raise Unavailable(f"An ingest pipeline of {index} drops documents, so nothing was stored.")


def _as_given(document: Document) -> Json:
    return document.record() | document.model_dump(include={"embedder", "passages"}, exclude_none=True)


def _language(record: Mapping[str, Any]) -> Json:
    """It matters only to the model, so a sync that stores just the text does not load the detector."""
    has_vectors = any("vector" in passage for passage in record["passages"])
    return {LANGUAGE: code} if has_vectors and (code := language_of(record["body"])) else {}


async def _each(documents: Iterable[Document] | AsyncIterable[Document]) -> AsyncIterator[Document]:
    if isinstance(documents, AsyncIterable):
        async for document in documents:
            yield document
    else:
        for document in documents:
            yield document


class Writer:
    """One run of writes or deletes. It gives up after `patience` seconds with no progress.

    `donors` are other indexes whose vectors it reuses.
    """

    def __init__(
        self,
        index: IndexReader,
        engines: Mapping[str, Embeds],
        *,
        concurrency: int,
        patience: float,
        is_alias: bool,
        embeds: bool = True,
        keeps: Keeps | None = None,
        donors: Sequence[IndexReader] = (),
    ) -> None:
        self.index, self.engines, self.is_alias = index, engines, is_alias
        self.concurrency, self.embeds, self.retries = concurrency, embeds, Retries(index, patience)
        self._keeps, self._donors, self._limit = keeps, donors, RequestLimit(index)
        scale = 1 if embeds else TEXT_ONLY_BATCHES
        self._most_documents, self._most_characters = scale * BATCH_DOCUMENTS, scale * BATCH_CHARACTERS
        self.batch_size = self._most_documents
        self.embedded = 0
        """How many passages have been embedded so far."""
        self.embedded_at = 0.0
        self.rejections: list[Rejection] = []
        self.incomplete: dict[str, Rejection] = {}
        """By key, the documents that were stored although some of their vectors were refused."""
        self.overtaken: set[str] = set()
        """Keys whose write failed its condition."""
        self._condition: Json = {}
        self._as_inspected: dict[str, Json] = {}

    async def write(
        self,
        documents: Iterable[Document] | AsyncIterable[Document],
        done: Callable[[list[Document]], object] = lambda _: None,
        only_if: Json | None = None,
    ) -> list[Rejection]:
        """Writes documents in order, skipping any that fail the write condition `only_if`."""
        self._condition = only_if or {}
        batches, lock = self._batches(documents), asyncio.Lock()
        in_flight: dict[str, asyncio.Event] = {}

        async def worker() -> None:
            while True:
                async with lock:
                    if not (batch := await anext(batches, None)):
                        return
                    keys = [document.key for document in batch]
                    for earlier in [in_flight[key] for key in keys if key in in_flight]:
                        await earlier.wait()
                    in_flight.update(dict.fromkeys(keys, ended := asyncio.Event()))
                done(await self._store(batch))
                for key in keys:
                    del in_flight[key]
                    self._as_inspected.pop(key, None)
                ended.set()

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self.concurrency):
                    workers.create_task(worker())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        await self.retries.persist(self.index.refresh)
        return self.rejections

    async def complete(
        self, records: AsyncIterable[Inspected], done: Callable[[list[Document]], object] = lambda _: None
    ) -> list[Rejection]:
        """Derives the fields of stored records again. A write or a delete that overtakes one wins."""

        async def documents() -> AsyncIterator[Document]:
            async for record in records:
                self._as_inspected[record.document.key] = record.unchanged
                yield record.document

        return await self.write(documents(), done)

    async def delete(self, keys: list[str]) -> None:
        async def attempt(batch: list[str]) -> None:
            for result in await self._bulk([{"delete": {"_id": key}} for key in batch], characters=0):
                if cause := _refusal(result):
                    raise Unavailable(f"OpenSearch refused a delete: {cause}.")

        for batch in in_batches(keys, 1000):
            await self.retries.persist(partial(attempt, batch))
        await self.retries.persist(self.index.refresh)

    async def _batches(
        self, documents: Iterable[Document] | AsyncIterable[Document]
    ) -> AsyncIterator[list[Document]]:
        """Groups documents into batches. No batch has a key twice, since a retry may change their order."""
        batch: dict[str, Document] = {}
        characters = 0
        async for document in _each(documents):
            if (key := document.key) in batch:
                yield list(batch.values())
                batch, characters = {}, 0
            batch[key] = document
            characters += len(document.body)
            if len(batch) >= self.batch_size or characters >= self._most_characters:
                yield list(batch.values())
                batch, characters = {}, 0
        yield list(batch.values())

    async def _store(self, batch: list[Document]) -> list[Document]:
        """Stores a batch. Documents that fail are retried one by one, since one of them can fail them all."""
        stored: list[Document] = []
        # Ollama answers 500 to a text that its model cannot embed. What is kept is tried again later.
        refusals = (*REFUSALS, 500) if self._keeps else REFUSALS
        vectors = BatchEmbedder(self.index, self._note_embedded, self._donors, refusals)
        if len(batch) > 1:
            try:
                results = await self._send(vectors, batch)
                stored = [d for d, result in zip(batch, results, strict=True) if "error" not in result]
            except (Unavailable, TransportError):
                pass
        if len(stored) == len(batch) or len(batch) == 1:
            self.batch_size = min(self.batch_size + 1, self._most_documents)
        else:
            self.batch_size = max(len(batch) // 2, 1)

        async def alone(document: Document) -> None:
            cause = _refusal((await self._send(vectors, [document]))[0])
            if cause and not await self._store_text(vectors, document, cause):
                self.rejections.append(Rejection(document, cause))
            else:
                stored.append(document)

        for document in [d for d in batch if not any(d is other for other in stored)]:
            await self.retries.persist(partial(alone, document))
        return stored

    async def _store_text(self, vectors: BatchEmbedder, document: Document, cause: str) -> bool:
        """Stores a refused document again with no vectors, if `keeps` allows it. Tells whether it did."""
        embedder = (await self.index.meta()).embedder
        if await asyncio.to_thread(why_invalid, document, embedder) or not await self._is_kept(document):
            return False
        [record] = await vectors.records([document], embedder)
        for passage in record["passages"]:
            passage.pop("vector", None)
            passage["refused"] = True
        if _refusal((await self._put([document], [record]))[0]):
            return False
        self.incomplete[document.key] = Rejection(document, cause)
        return True

    async def _is_kept(self, document: Document) -> bool:
        return bool(self._keeps and await self._keeps(document))

    async def _send(self, vectors: BatchEmbedder, batch: list[Document]) -> list[WriteResult]:
        """Embeds and writes a batch once, and gives a result for each document."""
        embedder = (meta := await self.index.meta()).embedder
        for document in batch:
            if cause := await asyncio.to_thread(why_invalid, document, embedder):
                return [_refused(cause)] * len(batch)
        # A document that brings this embedder's passages is taken as it is.
        unsplit = [d for d in batch if d.passages is None or d.embedder != embedder.id]
        made = await vectors.records(unsplit, embedder)
        if not all([await self._limit.admits(record) for record in made]):
            return [_refused(TOO_LARGE)] * len(batch)
        if self.embeds:
            await self._embed(vectors, made, meta)
        records = {document.key: record for document, record in zip(unsplit, made, strict=True)}
        for document in unsplit:
            if cause := vectors.refusal(records[document.key]):
                if not await self._is_kept(document):
                    return [_refused(cause)] * len(batch)
                self.incomplete[document.key] = Rejection(document, cause)
        results = await self._put(batch, [records.get(d.key) or _as_given(d) for d in batch])
        for document, result in zip(batch, results, strict=True):
            if result is _OVERTAKEN:
                self.overtaken.add(document.key)
                if document.key in self._as_inspected:
                    await self._catch_up(vectors, document.key, embedder)
        return results

    async def _embed(self, vectors: BatchEmbedder, records: list[Record], meta: Meta) -> None:
        await self.retries.wait_as_asked()
        try:
            await vectors.embed(records, meta, self.engines[meta.embedder.inference])
        except ModelError as error:
            self.retries.note_refusal(error)
            raise

    async def _catch_up(self, vectors: BatchEmbedder, key: str, embedder: Embedder) -> None:
        """Gives the vectors just made to the edit that overtook the write.

        Otherwise a document that is edited more often than it can be embedded would never get any.
        """
        for _ in range(CATCH_UPS):
            await self.index.refresh()
            found = await anext(inspect(self.index, [key]), None)
            if not found or found.is_whole:
                return
            if await asyncio.to_thread(why_invalid, found.document, embedder):
                return
            records = await vectors.records([found.document], embedder)
            if (await self._put([found.document], records, found.unchanged))[0] is not _OVERTAKEN:
                return

    async def _put(
        self, batch: list[Document], records: Sequence[Record | Json], only_if: Json | None = None
    ) -> list[WriteResult]:
        keys = [document.key for document in batch]
        conditions = [only_if or self._as_inspected.get(key, self._condition) for key in keys]
        # A version that cannot be read gives a wrong stamp, which costs only an inspection.
        found = await self.index.opensearch.mget(index=self.index.name, body={"ids": keys}, _source=False)
        lines: list[Json] = []
        for one, now, condition, record in zip(batch, found["docs"], conditions, records, strict=True):
            own = {STAMP: stamp(one.key, now.get("_version", 0) + 1)}
            own[TEXT_KEY] = text_key(one.title, one.body, one.path)
            lines.append({"index": {"_id": one.key, "pipeline": "_none"} | condition})
            lines.append({**record, **own, **_language(record)})
        try:
            results = await self._bulk(lines, sum(len(document.body) for document in batch))
        except TransportError as error:
            if http_status(error) == 413:
                return [_refused(TOO_LARGE)] * len(batch)
            raise
        return [
            _OVERTAKEN if result["status"] == 409 and condition else result
            for condition, result in zip(conditions, results, strict=True)
        ]

    async def _bulk(self, lines: list[Json], characters: int) -> list[WriteResult]:
        reply = await self.index.opensearch.bulk(
            index=self.index.name,
            # The client's own encoder takes ten times as long over vectors.
            body=b"\n".join(map(to_json, lines)),
            # Otherwise a write to a deleted alias would create an index with no mapping.
            require_alias=self.is_alias,
            request_timeout=120 + characters / 1000,
        )
        results: list[WriteResult] = [result for item in reply["items"] for result in item.values()]
        for result in results:
            _require_stored(result, self.index.name)
            if "error" not in result:
                self.retries.note_progress()
        return results

    def _note_embedded(self, passages: int) -> None:
        self.embedded += passages
        self.embedded_at = time.time()
        self.retries.note_progress()


async def try_write(alias: IndexReader) -> None:
    """Raises if the index would not take a write. It stores nothing, since no record meets its condition.

    OpenSearch checks the condition last: after rights, pipelines, blocks and the mapping.
    """
    with suppress(ConflictError):
        result = await alias.opensearch.index(
            index=alias.name,
            id=PROBE.key,
            body=PROBE.record() | {STAMP: ""},
            if_seq_no=2**62,
            if_primary_term=1,
            require_alias=True,
        )
        _require_stored(result, alias.name)
