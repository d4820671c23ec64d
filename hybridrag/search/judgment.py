"""The last stage: what the caller must know before relying on the hits."""

from hybridrag.index.reader import IndexReader
from hybridrag.records import Caveat, UnknownSource
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Retrieved


async def judge(index: IndexReader, request: SearchRequest, retrieved: Retrieved) -> Caveat | None:
    sources = request.where.sources if request.where else []
    if sources and not retrieved.hits and not await index.count(source=sources[0]):
        return UnknownSource(sources[0])
    return retrieved.fallback
