"""What the length of its five hits costs a search."""

import random
from statistics import median

import aiohttp

from bench.rig import Rig
from bench.rows import Rows, stated
from bench.searching import QUERIES, WARM_UP_SECONDS, K, latencies, through_mcp, throughput
from bench.sizes import size_of
from bench.stand_in import standing_in
from hybridrag.passages.structure import split_by_structure
from hybridrag.records import Document

LENGTHS = (10, 300, 3000)
"""In passages."""


async def long_search(rig: Rig) -> Rows:
    corpus, queries = rig.sample(None)[1], rig.queries[:QUERIES]
    passages = [piece.text for one in corpus for piece in split_by_structure(one.body, 50)]
    async with aiohttp.ClientSession() as http, standing_in(rig, http, corpus) as spec:
        for length in LENGTHS:
            bodies = ["\f".join(random.Random(n).sample(passages, length)) for n in range(K)]
            documents = [
                Document(id=str(n), title=corpus[n].title, body=body) for n, body in enumerate(bodies)
            ]
            async with rig.stack(spec) as client:
                assert not await client.index().write(documents)
                size = await size_of(client)
                with rig.mcp(client.config) as url:
                    search = through_mcp(http, url)
                    await throughput(search, queries, WARM_UP_SECONDS)
                    medians = [median((await latencies(queries, search))[0]) for _ in range(rig.rounds)]
            yield stated(
                f"Median of `hybrid_search` over {K} documents of {size.passages // K:,} passages",
                f"{median(medians):.0f} ms; {size.disk * 1024 / size.passages:.1f} KiB of disk for a passage",
            )
