"""The whole data set: how soon it is found, what a second sync costs, and nDCG@10, also when compressed."""

import asyncio
import time

from bench.rig import Rig
from bench.rows import Row, Rows, bounded, compared, stated, weak_rows
from bench.sizes import size_of
from hybridrag.api.client import Client
from hybridrag.search.interpretation import embed_queries
from hybridrag.search.keywords import best_passage, by_keyword
from hybridrag.search.queries import nearest
from hybridrag.search.query import Query
from hybridrag.values import Json
from hybridrag_cli.commands.evaluate import score
from hybridrag_cli.inputs import evaluation

TARGET = 0.726
"""At most 0.005 below SciFact's score with weights in fp32."""
COMPRESSION_LOSS = 0.005


async def halves(
    client: Client, queries: dict[str, str], judgments: evaluation.Judgments
) -> tuple[float, float]:
    """Keywords alone and vectors alone: the two queries that the product fuses."""
    collection = client.index()
    meta = await collection.meta()
    rankings: tuple[dict[str, list[str]], ...] = ({}, {})
    for id, text in queries.items():
        [vector] = await embed_queries(
            collection.index_name, client.engines[client.spec.inference], meta, [text]
        )
        keywords, by_meaning = by_keyword(meta, Query(text)), best_passage(nearest(vector, 100, []))
        for ranking, query in zip(rankings, (keywords, by_meaning), strict=True):
            body = {"size": 10, "query": query, "_source": False, "docvalue_fields": ["id"]}
            found = await client.opensearch.search(index=client.index().name, body=body)
            ranking[id] = [hit["fields"]["id"][0] for hit in found["hits"]["hits"]]
    keyword, vector = (score(ranking, judgments, 10)["nDCG@10"] for ranking in rankings)
    return keyword, vector


async def _until_found(client: Client, count: int) -> float:
    started = time.perf_counter()
    while await client.index().count() < count:
        await asyncio.sleep(0.2)
    return time.perf_counter() - started


async def _compressed(rig: Rig, spec: Json, exact: Client, score: float) -> Rows:
    """A copy with the same vectors, as a rollout makes it."""
    async with rig.stack(spec | {"retrieval": {"compressVectors": True}}) as client:
        assert not await client.index().write(exact.index().scan(vectors=True))
        ours, theirs = await size_of(client), await size_of(exact)
        with rig.mcp(client.config) as url:
            own = rig.evaluate(url, rig.data)["nDCG@10"]
    yield stated(
        "Size", f"{theirs.passages:,} passages, {theirs.disk:.0f} MiB; compressed {ours.disk:.0f} MiB"
    )
    measure = "Compressed vectors with their graph, against exact ones"
    yield compared(measure, [ours.searched], [theirs.searched], "MiB", at_most=0.333)
    least = score - COMPRESSION_LOSS
    yield Row("Their nDCG@10", f"{own:.4f}", f"{score:.4f}", "", f"≥ {least:.4f}", own >= least)


async def _measure(rig: Rig, name: str, spec: Json) -> Rows:
    queries, judgments = evaluation.read_beir(rig.data, "test")
    count = len(rig.sample(None)[1])
    async with rig.stack(spec) as client:
        tenth = rig.sync(client.config, rig.sample(count // 10)[0])
    async with rig.stack(spec) as client:
        first, found = await asyncio.gather(
            asyncio.to_thread(rig.sync, client.config, rig.corpus), _until_found(client, count)
        )
        measure = f"{name}: all {count:,} documents found by keyword, against the whole sync"
        yield compared(measure, [found], [first.seconds], "s", at_most=0.05)
        measure = "The whole sync, against that of a tenth of them"
        yield compared(measure, [first.seconds], [tenth.seconds], "s", at_most=11)
        yield bounded("Its peak memory", [first.peak_mib], "MiB", 300)

        again = [rig.sync(client.config, rig.corpus) for _ in range(rig.rounds)]
        times = [run.seconds for run in again], [first.seconds] * rig.rounds
        yield compared("The same sync with nothing changed, against the first", *times, "s", at_most=0.02)
        yield bounded("Written by it", [run.report["written"] for run in again], "documents", 0)

        with rig.mcp(client.config) as url:
            own = rig.evaluate(url, rig.data)
            foreign = {folder.name: rig.evaluate(url, folder, "-k", "5") for folder in rig.evidence}
        keyword, vector = await halves(client, queries, judgments)
        compression = [row async for row in _compressed(rig, spec, client, own["nDCG@10"])]
    for row in weak_rows(own, foreign):
        yield row
    hybrid = own["nDCG@10"]
    alone = f"keywords {keyword:.4f}, vectors {vector:.4f}"
    met = hybrid >= TARGET and hybrid > max(keyword, vector)
    yield Row(f"{name}: nDCG@10", f"{hybrid:.4f}", alone, "", f"≥ {TARGET}", met)
    for row in compression:
        yield row


def pipelines_corpus(rig: Rig) -> Rows:
    return _measure(rig, "`Pipelines`", rig.pipelines)


def archive_corpus(rig: Rig) -> Rows:
    return _measure(rig, "`Pipelines`, queries in fp32", rig.with_archive)


def direct_corpus(rig: Rig) -> Rows:
    return _measure(rig, "`Direct`", rig.direct)
