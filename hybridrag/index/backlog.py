"""Queries for the backlog: the documents that are stored without some of their vectors."""

from hybridrag.filters import Filter, any_of, none_of
from hybridrag.index.reader import IndexReader
from hybridrag.values import Json

HAS_VECTOR: Json = {"exists": {"field": "passages.vector"}}
_IS_REFUSED: Json = {"exists": {"field": "passages.refused"}}
_WAITS: Json = none_of(HAS_VECTOR, _IS_REFUSED)


def _any_passage(query: Json) -> Json:
    return {"nested": {"path": "passages", "score_mode": "none", "query": query}}


EMBEDDED, WAITING, REFUSED = map(_any_passage, (HAS_VECTOR, _WAITS, _IS_REFUSED))
"""Match a record with a passage that has a vector, has yet to be embedded, or could not be."""
UNEMBEDDED: Json = any_of(WAITING, REFUSED)
SAMPLE = 5000


def _query(index: IndexReader, where: Filter | None, state: Json = WAITING) -> Json:
    return {"bool": {"filter": [*index.filters(where), state]}}


async def count_waiting(index: IndexReader, where: Filter | None = None) -> int:
    """OpenSearch keeps the count until the index changes, so asking at every search costs little."""
    found = await index.query({"size": 0, "track_total_hits": True, "query": _query(index, where)})
    return int(found["hits"]["total"]["value"])


async def keys_of(index: IndexReader, state: Json, where: Filter | None = None) -> list[str]:
    """The keys of the documents that are `WAITING`, or `REFUSED`."""
    return [
        hit["_id"] async for hit in index.scroll({"query": _query(index, where, state), "_source": False})
    ]


async def passages_to_embed(index: IndexReader) -> float:
    """Counts the passages that wait. For a large backlog it is an estimate, from a sample."""
    count = {"nested": {"path": "passages"}, "aggs": {"waiting": {"filter": _WAITS}}}
    body = {"size": 0, "track_total_hits": True, "query": _query(index, None), "terminate_after": SAMPLE}
    sample = await index.query(body | {"aggs": {"passages": count}})
    share = await count_waiting(index) / max(sample["hits"]["total"]["value"], 1)
    return float(sample["aggregations"]["passages"]["waiting"]["doc_count"] * share)
