"""A document's passages with their vectors. Only what the index has no vector for is embedded."""

import asyncio
from collections.abc import Callable
from hashlib import sha256
from typing import Protocol

from hybridrag.index.backlog import HAS_VECTOR
from hybridrag.index.layout import Embedder
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.stored import TEXT_FIELDS, as_text, document_of, passages_of
from hybridrag.passages.embedded import embedded_piece, embedded_text
from hybridrag.records import Document
from hybridrag.values import Json

TEXTS_PER_CALL = 8
"""Few, because a query waits behind the call that the model is working on."""
PASSAGE_TIMEOUT = 120

Vector = list[float]
_STORED = [*TEXT_FIELDS, "tags", "hash", "embedder", "passages.text", "passages.digest", "passages.vector"]


class Embeds(Protocol):
    """What embedding needs of an engine."""

    async def embed(
        self, index: str, embedder: Embedder, texts: list[str], timeout: float
    ) -> list[Vector]: ...

    async def embed_passages(self, index: str, embedder: Embedder, texts: list[str]) -> list[Vector]: ...


def _digest(embedder_id: str, text: str) -> str:
    return sha256(f"{embedder_id}\0{text}".encode()).hexdigest()[:20]


class Vectors:
    """The vectors of one batch. They outlast a failed attempt, so that the next goes on where it stopped."""

    def __init__(self, index: IndexReader, embedded: Callable[[int], object]) -> None:
        self.index, self.embedded = index, embedded
        self.known: dict[str, Vector] = {}

    async def records(
        self, documents: list[Document], embedder: Embedder, engine: Embeds | None
    ) -> list[Json]:
        """The documents as the index stores them. With no engine, a new passage is left without a vector."""
        texts: dict[str, str] = {}
        records = [await asyncio.to_thread(_record, document, embedder, texts) for document in documents]
        if wanted := texts.keys() - self.known.keys():
            await self._recall([document.key for document in documents], wanted, embedder)
        if engine:
            await self._embed(texts, embedder, engine)
        for record in records:
            for passage in record["passages"]:
                if vector := self.known.get(passage["digest"]):
                    passage["vector"] = vector
                if embedder.format == 1:
                    del passage["digest"]
        return records

    async def _embed(self, texts: dict[str, str], embedder: Embedder, engine: Embeds) -> None:
        missing = [digest for digest in texts if digest not in self.known]
        for digests in in_batches(missing, TEXTS_PER_CALL):
            some = [texts[digest] for digest in digests]
            vectors = await engine.embed_passages(self.index.index_name, embedder, some)
            self.known.update(zip(digests, vectors, strict=True))
            self.embedded(len(some))

    async def _recall(self, keys: list[str], wanted: set[str], embedder: Embedder) -> None:
        """Takes vectors from the records that are about to be replaced, and from any that were renamed."""
        if embedder.format > 1:
            holds = {"bool": {"must": {"terms": {"passages.digest": list(wanted)}}, "filter": HAS_VECTOR}}
            query = {"nested": {"path": "passages", "score_mode": "sum", "query": holds}}
            found = await self.index.query({"size": len(keys), "_source": False, "query": query})
            keys = list({*keys, *(hit["_id"] for hit in found["hits"]["hits"])})
        embedder_id = embedder.id
        async for key, record in self.index.records(keys, _STORED):
            if record.get("embedder") != embedder_id:
                continue
            # A window has no digest. Its title and its text tell what was embedded, unless they were edited.
            earlier = document_of(key, record)
            is_unedited = earlier.hash == record.get("hash")
            for passage in passages_of(record):
                window = embedded_text(embedder.passage_prefix, earlier.title, as_text(passage.get("text")))
                digest = as_text(passage.get("digest")) or (
                    _digest(embedder_id, window) if is_unedited else ""
                )
                if digest in wanted and passage.get("vector"):
                    self.known[digest] = passage["vector"]


def _record(document: Document, embedder: Embedder, texts: dict[str, str]) -> Json:
    """Without its vectors. What is to be embedded for each passage goes into `texts`, by digest."""
    passages, embedder_id = [], embedder.id
    for piece in embedder.split(document.body):
        text = embedded_piece(embedder.passage_prefix, document.title, piece)
        texts[digest := _digest(embedder_id, text)] = text
        fields = {name: value for name, value in vars(piece).items() if value is not None}
        passages.append(fields | {"digest": digest})
    return document.record() | {"embedder": embedder_id, "passages": passages}
