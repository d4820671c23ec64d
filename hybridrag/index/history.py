"""What has changed in an index. OpenSearch numbers the writes and deletes of each shard in `_seq_no`."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from hybridrag.index.layout import STAMP
from hybridrag.index.reader import IndexReader
from hybridrag.opensearch.replies import SearchHit
from hybridrag.values import Json

Checkpoint = dict[str, int]
"""A point in an index's history: a number for each shard, by `<the index's uuid>/<shard>`."""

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
