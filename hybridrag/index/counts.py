"""What an index holds of each declared source, in numbers that a receipt can be compared with."""

from typing import NamedTuple

from hybridrag.index.backlog import REFUSED, WAITING
from hybridrag.index.layout import LANGUAGE
from hybridrag.index.reader import IndexReader


class SourceCounts(NamedTuple):
    documents: int = 0
    waiting: int = 0
    """How many of them wait for vectors."""


class IndexCounts(NamedTuple):
    documents: int
    waiting: int
    refused: int
    """How many have a passage that could not be embedded."""
    by_source: dict[str, SourceCounts]
    """For each source whose documents a sync Job wrote."""
    by_language: dict[str, int]
    """A document's language is noted when it gets its vectors, if it is clear."""


async def counts_of(index: IndexReader) -> IndexCounts:
    waiting = {"waiting": {"filter": WAITING}}
    by_source = {"terms": {"field": "source", "size": 1000}, "aggs": waiting}
    aggregations = waiting | {
        "spec": {"filter": {"term": {"origin": "spec"}}, "aggs": {"sources": by_source}},
        "refused": {"filter": REFUSED},
        "languages": {"terms": {"field": LANGUAGE, "size": 50}},
    }
    reply = await index.query({"size": 0, "track_total_hits": True, "aggs": aggregations})
    found = reply["aggregations"]
    return IndexCounts(
        reply["hits"]["total"]["value"],
        found["waiting"]["doc_count"],
        found["refused"]["doc_count"],
        {
            bucket["key"]: SourceCounts(bucket["doc_count"], bucket["waiting"]["doc_count"])
            for bucket in found["spec"]["sources"]["buckets"]
        },
        {bucket["key"]: bucket["doc_count"] for bucket in found["languages"]["buckets"]},
    )


async def checksum(index: IndexReader, source: str) -> int:
    """The sum of the hashes of a declared source's records. An edit changes it, and embedding does not."""
    hashes = {"sum": {"script": "doc['hash'].size() == 0 ? 0 : doc['hash'].value.hashCode()"}}
    query = index.where(source=source, origin="spec")
    found = await index.query({"size": 0, "query": query, "aggs": {"hashes": hashes}})
    return int(found["aggregations"]["hashes"]["value"])
