"""Writes that arrive: in small batches, retried through overload, repairs and alias swaps."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import TypeVar

from opensearchpy import TransportError
from pydantic_core import to_json
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from hybridrag.errors import ModelError, Unavailable
from hybridrag.failures import Failure, classify, message_for
from hybridrag.index.layout import MAX_PASSAGES, Embedder
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.stored import STAMP, stamp
from hybridrag.index.vectors import Embeds, Vectors
from hybridrag.opensearch.replies import failure_of, http_status, reason
from hybridrag.records import Document, Rejection
from hybridrag.runtime.pulse import beat
from hybridrag.values import Json

PATIENCE = 300
BATCH_DOCUMENTS = 16
BATCH_CHARACTERS = 16_000
TEXT_ONLY_BATCHES = 8
"""A batch that is not embedded may be this many times as large."""
MAX_ID_BYTES = 512
MAX_BODY_CHARACTERS = 5_000_000

# Refusals with status 400 that are no fault of the document's: a repair or a swap is under way.
UNDER_REPAIR = re.compile(
    r"Model not ready|pipeline with id|field \[embedder\]|no write index|Vector dimension"
)

T = TypeVar("T")


def objection(document: Document, embedder: Embedder) -> str | None:
    """Why no index could take this document."""
    try:
        to_json(document.record())
        id_bytes = len(document.id.encode())
    except ValueError:
        return "it holds half of a surrogate pair, which is not text"
    if not 0 < id_bytes <= MAX_ID_BYTES:
        return f"its id has {id_bytes} bytes; an id has 1 to {MAX_ID_BYTES}"
    if len(document.body) > MAX_BODY_CHARACTERS:
        return f"it has {len(document.body):,} characters; the limit is {MAX_BODY_CHARACTERS:,}. Split it"
    if len(document.body) > MAX_PASSAGES and any(islice(embedder.split(document.body), MAX_PASSAGES, None)):
        return f"it makes more than {MAX_PASSAGES:,} passages. Split it, or raise spec.retrieval.passageWords"
    return None


def _refusal(outcome: Json) -> str | None:
    """Why OpenSearch refuses a bulk item for good. Raises if it only refuses it for now."""
    if "error" not in outcome:
        return None
    error = TransportError(outcome["status"], "bulk item", outcome)
    is_mendable = outcome["status"] != 400 or UNDER_REPAIR.search(json.dumps(outcome["error"]))
    if is_mendable or classify(error) is not Failure.PERMANENT:
        raise error
    return reason(outcome["error"])


def _is_hopeless(error: BaseException | None) -> bool:
    """Whether only a person can help, as with a wrong key. The operator mends OpenSearch's other faults."""
    if isinstance(error, TransportError):
        return http_status(error) in (401, 403) and "cluster_block" not in json.dumps(failure_of(error))
    return isinstance(error, ModelError) and classify(error) is Failure.PERMANENT


def require_stored(outcome: Json, index: str) -> None:
    """OpenSearch answers 200 for a document that an ingest pipeline drops."""
    if outcome.get("result") == "noop":
        raise Unavailable(f"An ingest pipeline of {index} drops documents, so nothing was stored.")


async def _each(documents: Iterable[Document] | AsyncIterable[Document]) -> AsyncIterator[Document]:
    if isinstance(documents, AsyncIterable):
        async for document in documents:
            yield document
    else:
        for document in documents:
            yield document


class Writer:
    """One run of writes or deletes. It gives up after `patience` seconds with no progress."""

    def __init__(
        self,
        index: IndexReader,
        engines: Mapping[str, Embeds],
        *,
        lanes: int,
        patience: float,
        is_alias: bool,
        embeds: bool = True,
    ) -> None:
        self.index, self.engines, self.is_alias = index, engines, is_alias
        self.lanes, self.patience, self.embeds = lanes, patience, embeds
        scale = 1 if embeds else TEXT_ONLY_BATCHES
        self._most_documents, self._most_characters = scale * BATCH_DOCUMENTS, scale * BATCH_CHARACTERS
        self.batch_size = self._most_documents
        self.embedded = 0
        """Passages so far."""
        self.embedded_at = 0.0
        self.rejections: list[Rejection] = []
        self._only_if: Mapping[str, Json] = {}
        self._last_progress = 0.0
        self._pause: tuple[float, ModelError] | None = None
        """When the model's server wants to be asked again, and its refusal."""

    async def write(
        self,
        documents: Iterable[Document] | AsyncIterable[Document],
        done: Callable[[list[Document]], object],
        only_if: Mapping[str, Json] | None = None,
    ) -> list[Rejection]:
        self._only_if = {} if only_if is None else only_if
        batches, turn = self._batches(documents), asyncio.Lock()

        async def lane() -> None:
            while True:
                async with turn:
                    batch = await anext(batches, None)
                if not batch:
                    return
                done(await self._store(batch))

        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(self.lanes):
                    lanes.create_task(lane())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        await self.persist(self.index.refresh)
        return self.rejections

    async def delete(self, keys: list[str]) -> None:
        async def attempt(batch: list[str]) -> None:
            for outcome in await self._bulk([{"delete": {"_id": key}} for key in batch], characters=0):
                if cause := _refusal(outcome):
                    raise Unavailable(f"OpenSearch refused a delete: {cause}.")

        for batch in in_batches(keys, 1000):
            await self.persist(partial(attempt, batch))
        await self.persist(self.index.refresh)

    async def _batches(
        self, documents: Iterable[Document] | AsyncIterable[Document]
    ) -> AsyncIterator[list[Document]]:
        batch: list[Document] = []
        async for document in _each(documents):
            batch.append(document)
            if len(batch) >= self.batch_size or sum(len(d.body) for d in batch) >= self._most_characters:
                yield batch
                batch = []
        yield batch

    async def _store(self, batch: list[Document]) -> list[Document]:
        """Sends the batch once. What did not arrive is sent one by one, since one item can fail them all."""
        stored: list[Document] = []
        send = partial(self._send, Vectors(self.index, self._note_embedded))
        if len(batch) > 1:
            try:
                outcomes = await send(batch)
                stored = [d for d, outcome in zip(batch, outcomes, strict=True) if "error" not in outcome]
            except (Unavailable, TransportError):
                pass
        if len(stored) == len(batch) or len(batch) == 1:
            self.batch_size = min(self.batch_size + 1, self._most_documents)
        else:
            self.batch_size = max(len(batch) // 2, 1)

        async def alone(document: Document) -> None:
            if cause := _refusal((await send([document]))[0]):
                self.rejections.append(Rejection(document, cause))
            else:
                stored.append(document)

        for document in [d for d in batch if not any(d is other for other in stored)]:
            await self.persist(partial(alone, document))
        return stored

    async def _send(self, vectors: Vectors, batch: list[Document]) -> list[Json]:
        """An outcome for each document, in the form of a bulk item."""
        embedder = (await self.index.meta()).embedder

        def refused(cause: str) -> list[Json]:
            return [{"status": 400, "error": {"type": "refused", "reason": cause}}] * len(batch)

        for document in batch:
            if cause := await asyncio.to_thread(objection, document, embedder):
                return refused(cause)
        await self._wait_as_asked()
        try:
            return await self._put(batch, await self._lines(vectors, batch, embedder))
        except ModelError as error:
            if error.retry_after:
                self._pause = _now() + error.retry_after, error
            if error.status in (400, 413, 422):
                return refused(str(error).rstrip("."))
            raise
        except TransportError as error:
            if http_status(error) == 413:
                return refused("with its vectors it is too large for one request to OpenSearch. Split it")
            raise

    async def _lines(self, vectors: Vectors, batch: list[Document], embedder: Embedder) -> list[Json]:
        """The request. A document that brings this embedder's vectors is taken as it is."""
        is_ready = [d.passages is not None and d.embedder == embedder.id for d in batch]
        others = [document for document, ready in zip(batch, is_ready, strict=True) if not ready]
        engine = self.engines[embedder.inference] if self.embeds else None
        made = iter(await vectors.records(others, embedder, engine))
        lines: list[Json] = []
        for document, ready in zip(batch, is_ready, strict=True):
            own = document.model_dump(include={"embedder", "passages"}, exclude_none=True) if ready else None
            lines.append({"index": {"_id": document.key, "pipeline": "_none"}})
            lines.append(document.record() | own if own else next(made))
        return lines

    async def _put(self, batch: list[Document], lines: list[Json]) -> list[Json]:
        keys = [document.key for document in batch]
        # A version that cannot be read gives a wrong stamp, which costs only an inspection.
        found = await self.index.opensearch.mget(index=self.index.name, body={"ids": keys}, _source=False)
        for key, now, action, record in zip(keys, found["docs"], lines[::2], lines[1::2], strict=True):
            action["index"] |= self._only_if.get(key, {})
            record[STAMP] = stamp(key, now.get("_version", 0) + 1)
        outcomes = await self._bulk(lines, sum(len(document.body) for document in batch))
        return [
            {} if outcome["status"] == 409 and key in self._only_if else outcome
            for key, outcome in zip(keys, outcomes, strict=True)
        ]

    async def _bulk(self, lines: list[Json], characters: int) -> list[Json]:
        reply = await self.index.opensearch.bulk(
            index=self.index.name,
            # The client's own encoder takes ten times as long over vectors.
            body=b"\n".join(map(to_json, lines)),
            # Otherwise a write to a deleted alias would create an index with no mapping.
            require_alias=self.is_alias,
            request_timeout=120 + characters / 1000,
        )
        outcomes = [outcome for item in reply["items"] for outcome in item.values()]
        for outcome in outcomes:
            require_stored(outcome, self.index.name)
            if "error" not in outcome:
                self._note_progress()
        return outcomes

    def _note_embedded(self, passages: int) -> None:
        self.embedded += passages
        self.embedded_at = time.time()
        self._note_progress()

    def _note_progress(self) -> None:
        self._last_progress = _now()
        beat()

    async def _wait_as_asked(self) -> None:
        """Every lane keeps to `Retry-After`."""
        if self._pause:
            until, refusal = self._pause
            if (seconds := until - _now()) > self.patience:
                raise ModelError(f"{refusal} It asks for a pause of {seconds:.0f} s.", status=refusal.status)
            await asyncio.sleep(seconds)

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Tries until it works, or until nothing has for too long."""
        started = _now()

        def is_over(state: RetryCallState) -> bool:
            # The second attempt reads the index's description again, which may name another model or key.
            if state.attempt_number > 1 and state.outcome and _is_hopeless(state.outcome.exception()):
                return True
            next_attempt = max(_now(), self._pause[0] if self._pause else 0)
            return next_attempt - max(started, self._last_progress) >= self.patience

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((Unavailable, TransportError)),
            wait=wait_random_exponential(multiplier=0.2, max=5),
            stop=is_over,
            reraise=True,
        )
        try:
            async for trial in retrying:
                with trial:
                    await self.index.meta(fresh=trial.retry_state.attempt_number > 1)
                    outcome = await attempt()
        except TransportError as error:
            raise Unavailable(message_for(error)) from error
        return outcome


def _now() -> float:
    return asyncio.get_running_loop().time()
