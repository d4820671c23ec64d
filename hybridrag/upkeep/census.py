"""Finds the records that were deleted from an index, without listing all that remain."""

from collections import Counter
from collections.abc import Mapping

from hybridrag.index.reader import IndexReader, in_batches

STRETCH = 1000
"""Records are counted by stretches of this many sequence numbers."""
UNSEEN = -1
"""The number of a record that the index may never have had."""


class Census:
    """A delete leaves nothing to find by its number. It shows as a stretch that has lost a record."""

    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self._stretches: dict[str, int] = {}

    def add(self, numbers: Mapping[str, int]) -> None:
        """Takes the sequence number of each key."""
        self._stretches |= {key: number // STRETCH for key, number in numbers.items()}

    async def take_deleted(self) -> list[str]:
        histogram = {"histogram": {"field": "_seq_no", "interval": STRETCH, "min_doc_count": 1}}
        found = (await self._index.query({"size": 0, "aggs": {"all": histogram}}))["aggregations"]["all"]
        now = Counter({int(bucket["key"]) // STRETCH: bucket["doc_count"] for bucket in found["buckets"]})
        thinned = Counter(self._stretches.values()) - now
        deleted: list[str] = []
        for keys in in_batches([key for key, at in self._stretches.items() if at in thinned], STRETCH):
            body = {"size": len(keys), "_source": False, "query": {"ids": {"values": keys}}}
            deleted += set(keys) - {hit["_id"] for hit in (await self._index.query(body))["hits"]["hits"]}
        for key in deleted:
            del self._stretches[key]
        return deleted
