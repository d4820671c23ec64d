"""The engines as they were released: made from a Client, with `records` to write and `search` to find."""

from typing import Any

from hybridrag.api.client import Client
from hybridrag.engines import base
from hybridrag.engines.direct import engine as direct
from hybridrag.engines.pipelines import engine as pipelines
from hybridrag.errors import ModelError
from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Vector, Vectors
from hybridrag.records import Document
from hybridrag.search.queries import KEYS, Query, Ranking
from hybridrag.search.retrieval import embed_queries, with_passages
from hybridrag.values import Json


class Engine(base.Engine):
    """A program's own subclass has `records` and `search`, and none of the methods that came later."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def __getattr__(self, name: str) -> Any:
        """Asks the client at each use, so a program may replace its connection or override its `endpoint`."""
        if name in ("config", "opensearch"):
            return getattr(self.client, name)
        if name == "servers":
            return self.client
        raise AttributeError(name)

    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        """As a plain client sends them, for the ingest pipeline to embed."""
        return [document.record() for document in documents]

    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]:
        reader = IndexReader(self.opensearch, index)
        await reader.meta()
        query = Query(text, *await embed_queries(reader.index_name, self, meta, [text]))
        return await with_passages(reader, meta, query, await self.rank(index, meta, query, k, filters), 1)

    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        raise ModelError("This engine embeds only within `records` and `search`.")

    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        return {hit["_id"]: hit["_score"] for hit in await self.search(index, meta, query.text, k, filters)}

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        return None


class _NoneStored(Vectors):
    async def _recall(self, keys: list[str], wanted: set[str], embedder: Embedder) -> None:
        """`records` is not told the index."""


class Direct(direct.Direct, Engine):
    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        vectors = _NoneStored(IndexReader(self.opensearch, ""), lambda passages: None)
        return await vectors.records(documents, embedder, self)


class Pipelines(pipelines.Pipelines, Engine):
    pass


def has_own(engine: object, method: str) -> bool:
    """Whether a program has given the engine this method, which must then be called."""
    function = getattr(engine, method, None)
    return function is not None and getattr(function, "__module__", None) != __name__
