"""What an index holds of each declared source, in two numbers that a receipt can be compared with."""

from typing import NamedTuple

from hybridrag.index.reader import IndexReader


class Holding(NamedTuple):
    """One source's records."""

    documents: int = 0
    numbers: int = 0
    """The sum of their sequence numbers."""


async def holdings(index: IndexReader) -> tuple[int, dict[str, Holding]]:
    """The number of all documents, and the holding of each source whose documents a Job wrote."""
    by_source = {
        "terms": {"field": "source", "size": 1000},
        "aggs": {"numbers": {"sum": {"field": "_seq_no"}}},
    }
    declared = {"filter": {"term": {"origin": "spec"}}, "aggs": {"sources": by_source}}
    found = await index.query({"size": 0, "track_total_hits": True, "aggs": {"spec": declared}})
    return found["hits"]["total"]["value"], {
        bucket["key"]: Holding(bucket["doc_count"], int(bucket["numbers"]["value"]))
        for bucket in found["aggregations"]["spec"]["sources"]["buckets"]
    }
