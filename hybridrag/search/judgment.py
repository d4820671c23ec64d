"""The last stage: what the caller must know before relying on the hits."""

import re
import string
from collections.abc import Awaitable, Callable

from opensearchpy import TransportError

from hybridrag.errors import Unavailable
from hybridrag.index.reader import IndexReader
from hybridrag.passages.words import WORD
from hybridrag.records import Caveat, Filter, UnknownKey, UnknownPath, UnknownSource, Weak, tag
from hybridrag.search.passages import matches
from hybridrag.search.queries import IDENTIFIER, best_passage
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Retrieved
from hybridrag.values import Json

RARE_SHARE = 0.01
RARE_COUNT = 5
"""An identifier is rare if no more than this share of the documents hold it, or no more than this many."""
MOST_IDENTIFIERS = 30
_COMMON_NUMBER = re.compile(r"\d{1,2}|(19|20)\d\d")


async def judge(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, bar: Callable[[], Awaitable[float]]
) -> Caveat | None:
    """`bar` gives the least score of a passage that is close to its query."""
    if not retrieved.hits:
        return (request.where and await _unknown(index, request.where)) or retrieved.fallback
    if retrieved.fallback:
        return retrieved.fallback
    try:
        return Weak() if await _is_weak(index, request, retrieved.hits, bar) else None
    except (Unavailable, TransportError):
        return None  # The hits stand, and what cannot be judged is not called weak.


async def _unknown(index: IndexReader, where: Filter) -> Caveat | None:
    named: list[tuple[Caveat, Json]] = [
        (UnknownSource(name), {"term": {"source": name}}) for name in where.sources
    ]
    named += [(UnknownKey(key), {"prefix": {"tags": tag(key, "")}}) for key in where.metadata]
    named += [(UnknownPath(where.path), clause) for clause in Filter(path=where.path).clauses()]
    for caveat, clause in named:
        if not await index.has_any(clause):
            return caveat
    return None


async def _is_weak(
    index: IndexReader, request: SearchRequest, hits: list[Json], bar: Callable[[], Awaitable[float]]
) -> bool:
    nearest = [matches(hit, "vector") for hit in hits]
    if not all(nearest) or _holds_every_word(request.query, hits):
        return False
    if max(passages[0].score for passages in nearest) >= await bar():
        return False
    return not (
        await _holds_rare_identifier(index, request.query, hits) or await _lacks_vectors(index, request)
    )


def _holds_every_word(query: str, hits: list[Json]) -> bool:
    """A word or two that are looked up say little to a model, but the hit is plainly right."""
    words = set(WORD.findall(query.casefold()))
    texts = [hit["_source"].get("title", "") for hit in hits]
    texts += [match.piece.text for hit in hits for match in matches(hit, "keyword")]
    return bool(words) and any(words <= set(WORD.findall(text.casefold())) for text in texts)


async def _holds_rare_identifier(index: IndexReader, query: str, hits: list[Json]) -> bool:
    tokens = (token.strip(string.punctuation) for token in re.findall(r"[!-~]+", query))
    words = dict.fromkeys([*tokens, *WORD.findall(query)])
    identifiers = [word for word in words if IDENTIFIER.search(word) and not _COMMON_NUMBER.fullmatch(word)]
    among_hits = {"hits": {"filter": {"ids": {"values": [hit["_id"] for hit in hits]}}}}
    counts = {
        str(number): {
            "filter": {"multi_match": {"query": word[:200], "type": "phrase", "fields": ["title", "body"]}},
            "aggs": among_hits,
        }
        for number, word in enumerate(identifiers[:MOST_IDENTIFIERS])
    }
    if not counts:
        return False
    everything = {"bool": {"filter": index.filters()}}
    found = await index.query({"size": 0, "track_total_hits": True, "query": everything, "aggs": counts})
    rare = max(RARE_COUNT, RARE_SHARE * found["hits"]["total"]["value"])
    return any(
        count["hits"]["doc_count"] and count["doc_count"] <= rare for count in found["aggregations"].values()
    )


async def _lacks_vectors(index: IndexReader, request: SearchRequest) -> bool:
    """Whether a document that has words has no vectors, so that nobody knows how close it is."""
    without = {"must_not": best_passage({"exists": {"field": "passages.vector"}})}
    query = {"bool": without | {"filter": index.filters(request.where)}}
    found = await index.query({"size": 20, "query": query, "_source": {"includes": ["body"]}})
    return any(WORD.search(str(hit["_source"].get("body", ""))) for hit in found["hits"]["hits"])
