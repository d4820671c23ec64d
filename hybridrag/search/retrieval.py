"""The first stage: the documents that match, best first."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from opensearchpy import TransportError

from hybridrag.errors import HybridRagError, ModelError
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.opensearch.replies import in_full
from hybridrag.records import KeywordOnly
from hybridrag.search.queries import HIT_FIELDS, filtered, keyword_query
from hybridrag.search.request import SearchRequest
from hybridrag.values import Json


class Retriever(Protocol):
    """What a search needs of an engine."""

    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]: ...


@dataclass(frozen=True)
class Retrieved:
    """OpenSearch's hits, and why they are by keyword alone if they are."""

    hits: list[Json]
    fallback: KeywordOnly | None = None


async def retrieve(index: IndexReader, engines: Mapping[str, Retriever], request: SearchRequest) -> Retrieved:
    try:
        return Retrieved(await _hybrid(index, engines, request))
    except ModelError as error:
        return Retrieved(await _by_keyword(index, request), KeywordOnly(str(error)))


async def _hybrid(index: IndexReader, engines: Mapping[str, Retriever], request: SearchRequest) -> list[Json]:
    """An error or an empty result may mean that the alias has just moved to another embedder's index."""
    meta, filters = await index.meta(), index.filters(request.where)
    engine = engines[meta.embedder.inference]
    try:
        hits = await engine.search(index.name, meta, request.query, request.k, filters)
    except (HybridRagError, TransportError):
        if (await index.meta(fresh=True)).embedder == meta.embedder:
            raise
    else:
        if hits or (await index.meta(fresh=True)).embedder == meta.embedder:
            return hits
    return await _hybrid(index, engines, request)


async def _by_keyword(index: IndexReader, request: SearchRequest) -> list[Json]:
    keywords = keyword_query(request.query, (await index.meta()).languages)
    body = {"size": request.k, "query": filtered(keywords, index.filters(request.where))} | HIT_FIELDS
    reply = await index.opensearch.search(index=index.name, body=body, search_pipeline="_none")
    return list(in_full(reply)["hits"]["hits"])
