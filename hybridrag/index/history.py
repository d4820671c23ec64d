"""What has changed in an index. OpenSearch numbers the writes and deletes of each shard in `_seq_no`."""

from collections import Counter
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from typing import Literal

from hybridrag.index.layout import STAMP
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.opensearch.replies import SearchHit
from hybridrag.values import Json

Checkpoint = dict[str, int]
"""A point in an index's history: a number for each shard, by `<the index's uuid>/<shard>`."""

STRETCH = 1000
UNSEEN = -1
"""The sequence number of a record that the index may never have had."""
STAMP_ONLY: Json = {"version": True, "_source": False, "docvalue_fields": [STAMP]}


async def checkpoint_of(
    index: IndexReader, which: Literal["global_checkpoint", "max_seq_no"] = "global_checkpoint"
) -> Checkpoint:
    """Reads how far each shard has got.

    Every copy of a shard has all writes up to its global checkpoint. `max_seq_no` is the last write begun.
    """
    reply = await index.opensearch.indices.stats(
        index=index.name,
        metric="docs",
        level="shards",
        filter_path="indices.*.uuid,indices.*.shards.*.seq_no",
    )
    return {
        f"{stats['uuid']}/{shard}": max(copy["seq_no"][which] for copy in copies)
        for stats in reply.get("indices", {}).values()
        for shard, copies in stats["shards"].items()
    }


def writes_between(since: Checkpoint, until: Checkpoint) -> int:
    return sum(mark - since.get(shard, -1) for shard, mark in until.items())


async def changed(index: IndexReader, since: Checkpoint, until: Checkpoint) -> AsyncGenerator[SearchHit]:
    """Yields a hit with its stamp for each record written between the two, and for some written later."""
    moved = {shard: since.get(shard, -1) for shard, mark in until.items() if mark > since.get(shard, -1)}
    if moved:
        await index.refresh()
    for shard, mark in moved.items():
        body = {"query": {"range": {"_seq_no": {"gte": mark + 1}}}, "seq_no_primary_term": True} | STAMP_ONLY
        async with aclosing(index.scroll(body, preference=f"_shards:{shard.partition('/')[2]}")) as hits:
            async for hit in hits:
                yield hit


class DeleteTracker:
    """Finds the records that were deleted from an index, without listing all that remain.

    Deletes cannot be queried by `_seq_no`. So it counts the records in each stretch of sequence numbers,
    and checks the keys only where a count fell.
    """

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
