"""What an index takes on disk, and how much of that a search by meaning needs in memory."""

import asyncio
from typing import NamedTuple

from hybridrag.api.client import Client

MIB = 2**20


class Size(NamedTuple):
    """In MiB."""

    passages: int
    disk: float
    searched: float
    """The files that a search walks at random: the graph, and the vectors that it compares."""


async def size_of(client: Client) -> Size:
    """Of the index that serves, once it has stopped merging."""
    indices, index = client.opensearch.indices, client.index()
    await indices.flush(index=index.name, request_timeout=600)
    while (await indices.stats(index=index.name, metric="merge"))["_all"]["total"]["merges"]["current"]:
        await asyncio.sleep(1)
    await indices.flush(index=index.name, request_timeout=600)
    await index.refresh()
    stats = (await indices.stats(index=index.name, include_segment_file_sizes=True))["_all"]["primaries"]
    files = {kind: file["size_in_bytes"] for kind, file in stats["segments"]["file_sizes"].items()}
    vectors = "veq" if (await index.meta(fresh=True)).compressed else "vec"
    passages = stats["docs"]["count"] - await index.count()
    return Size(passages, sum(files.values()) / MIB, (files[vectors] + files["vex"]) / MIB)
