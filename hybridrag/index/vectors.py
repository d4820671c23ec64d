"""Splits documents and gives their passages vectors. Only text that no index has a vector for is embedded."""

import asyncio
import math
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Protocol, TypedDict, cast

from opensearchpy import NotFoundError

from hybridrag.errors import ModelError
from hybridrag.index.backlog import HAS_VECTOR
from hybridrag.index.layout import SIGNATURE_TEXT, Embedder, Meta
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.stored import TEXT_FIELDS, as_text, document_of, is_unedited, passages_of
from hybridrag.passages.embedded import embedded_passage, embedded_window
from hybridrag.records import Document

TEXTS_PER_CALL = 8
"""This is small, because a query waits behind the call that the model is working on."""
TEXTS_PER_OWN_CALL = 64
"""At the stack's own server, no query waits behind passages."""
PASSAGE_TIMEOUT = 120
PRECISION = 10_000
"""Vectors are most of a record, so they keep four decimals. That moves a cosine by under 0.0002."""

Vector = list[float]
_STORED = [*TEXT_FIELDS, "tags", "hash", "embedder", "passages.text", "passages.digest", "passages.vector"]


class PassageRecord(TypedDict, total=False):
    """The fields of a stored passage that embedding reads or sets."""

    digest: str
    vector: Vector
    refused: bool


class Record(TypedDict):
    """A document that is split and about to be written. It also has the fields of `Document.record`."""

    embedder: str
    passages: list[PassageRecord]


class Embeds(Protocol):
    """What embedding needs of an engine."""

    async def embed(
        self, index: str, embedder: Embedder, texts: list[str], timeout: float
    ) -> list[Vector]: ...

    async def embed_passages(self, index: str, meta: Meta, texts: list[str]) -> list[Vector]: ...


def _digest(embedder_id: str, text: str) -> str:
    return sha256(f"{embedder_id}\0{text}".encode()).hexdigest()[:20]


class BatchEmbedder:
    """Embeds one batch of documents. It keeps its vectors, so that a retry goes on where the last stopped.

    `donors` are other indexes that may have some of the vectors. `refusals` are the HTTP statuses by which
    the model refuses a text.
    """

    def __init__(
        self,
        index: IndexReader,
        embedded: Callable[[int], object],
        donors: Sequence[IndexReader],
        refusals: Collection[int],
    ) -> None:
        self._index, self._embedded, self._donors, self._refusals = index, embedded, donors, refusals
        self._texts: dict[str, str] = {}
        self._known: dict[str, Vector] = {}
        self._causes: dict[str, str] = {}
        """Why a passage has no vector. All three dicts are keyed by the passage's digest."""

    async def records(self, documents: list[Document], embedder: Embedder) -> list[Record]:
        """Turns documents into records, with those of their vectors that an index already has."""
        records = [await asyncio.to_thread(self._record, document, embedder) for document in documents]
        keys = [document.key for document in documents]
        if wanted := self._missing(records):
            await self._recall(self._index, keys, wanted, embedder)
        for donor in self._donors:
            if wanted := self._missing(records):
                with suppress(NotFoundError):
                    await self._recall(donor, keys, wanted, embedder)
        self._fill(records)
        return records

    async def embed(self, records: list[Record], meta: Meta, engine: Embeds) -> None:
        """Gives each passage of these `records` its vector, or marks it as refused."""
        size = TEXTS_PER_OWN_CALL if meta.embedder.served_as else TEXTS_PER_CALL
        for digests in in_batches(self._missing(records), size):
            if await self._try(digests, meta, engine):
                # This raises if the server refuses every text, which is no fault of a document's.
                await engine.embed_passages(self._index.index_name, meta, [SIGNATURE_TEXT])
                for digest in digests:
                    if cause := await self._try([digest], meta, engine):
                        self._causes[digest] = cause
        self._fill(records)

    def refusal(self, record: Record) -> str | None:
        """Says why `embed` left a passage of the record without a vector, if it did."""
        return next(filter(None, (self._causes.get(p["digest"]) for p in record["passages"])), None)

    async def _try(self, digests: list[str], meta: Meta, engine: Embeds) -> str | None:
        """Embeds these passages, or tells why the model refuses to."""
        texts = [self._texts[digest] for digest in digests]
        try:
            vectors = await engine.embed_passages(self._index.index_name, meta, texts)
        except ModelError as error:
            if error.status not in self._refusals or error.retry_after:
                raise
            return str(error).rstrip(".")
        lengths = [math.hypot(*vector) for vector in vectors]
        if not all(0 < length < math.inf for length in lengths):
            return f'the model "{meta.embedder.model}" gives it a vector with no direction'
        for digest, vector, length in zip(digests, vectors, lengths, strict=True):
            # Rounding to a whole number takes a fifth of the time of rounding to decimals.
            scale = PRECISION / length
            self._known[digest] = [round(number * scale) / PRECISION for number in vector]
        self._embedded(len(texts))
        return None

    def _missing(self, records: list[Record]) -> list[str]:
        digests = dict.fromkeys(passage["digest"] for record in records for passage in record["passages"])
        return [digest for digest in digests if digest not in self._known and digest not in self._causes]

    def _fill(self, records: list[Record]) -> None:
        for passage in (passage for record in records for passage in record["passages"]):
            if vector := self._known.get(passage["digest"]):
                passage["vector"] = vector
            elif passage["digest"] in self._causes:
                passage["refused"] = True

    async def _recall(
        self, index: IndexReader, keys: list[str], digests: list[str], embedder: Embedder
    ) -> None:
        """Takes vectors from the records that are about to be replaced, and from any that were renamed."""
        holds = {"bool": {"must": {"terms": {"passages.digest": digests}}, "filter": HAS_VECTOR}}
        query = {"nested": {"path": "passages", "score_mode": "sum", "query": holds}}
        hits = await index.hits({"size": len(keys), "_source": False, "query": query})
        keys = list({*keys, *(hit["_id"] for hit in hits)})
        embedder_id, wanted = embedder.id, set(digests)
        async for key, record in index.records(keys, _STORED):
            if record.get("embedder") != embedder_id:
                continue
            # The ingest pipeline stores no digest. Title and text tell what it embedded, unless since edited.
            earlier = document_of(key, record)
            has_same_text = is_unedited(earlier, record)
            for passage in passages_of(record):
                digest = as_text(passage.get("digest"))
                if not digest and has_same_text:
                    text = embedded_window(
                        embedder.before_passage, earlier.title, as_text(passage.get("text"))
                    )
                    digest = _digest(embedder_id, text)
                if digest in wanted and passage.get("vector"):
                    self._known[digest] = passage["vector"]

    def _record(self, document: Document, embedder: Embedder) -> Record:
        """Splits a document into a record that has no vectors yet."""
        passages, embedder_id = [], embedder.id
        for passage in embedder.split(document.body):
            text = embedded_passage(embedder.before_passage, document.title, passage)
            self._texts[digest := _digest(embedder_id, text)] = text
            fields = {name: value for name, value in vars(passage).items() if value is not None}
            passages.append(fields | {"digest": digest})
        return cast(Record, document.record() | {"embedder": embedder_id, "passages": passages})
