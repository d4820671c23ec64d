"""nDCG@10 over the whole data set, and what a second sync of it costs."""

import json
import subprocess

from bench.rig import HYBRIDRAG, TOKEN, Rig
from bench.rows import Row, Rows, bounded, compared
from hybridrag.client import Client
from hybridrag.config import Config
from hybridrag.layout import Embedder
from hybridrag.queries import keyword_query, vector_query
from hybridrag_cli import beir
from hybridrag_cli.evaluate import score

TARGET = 0.72
INT8_LOSS = 0.005


def through_mcp(rig: Rig, config: Config) -> float:
    with rig.mcp(config) as url:
        command = [HYBRIDRAG, "eval", rig.data, "--url", url, "--token", TOKEN, "--json"]
        return float(json.loads(subprocess.check_output(command))["nDCG@10"])


async def halves(rig: Rig, client: Client) -> tuple[float, float]:
    """Keywords alone and vectors alone: the two queries that the product fuses."""
    queries, judgments = beir.read(rig.data, "test")
    embedder = Embedder.of(client.spec)
    rankings: tuple[dict[str, list[str]], ...] = ({}, {})
    for id, text in queries.items():
        if embedder.inference == "Direct":
            [vector] = await client.endpoint(embedder).embed([text], 60)
            nearest = vector_query("knn", {"vector": vector, "k": 100}, [], passages=False)
        else:
            nearest = vector_query("neural", {"query_text": text, "k": 100}, [], passages=False)
        keywords = keyword_query(text, client.spec.retrieval.languages, passages=False)
        for ranking, query in zip(rankings, (keywords, nearest), strict=True):
            body = {"size": 10, "query": query, "_source": False, "docvalue_fields": ["id"]}
            found = await client.opensearch.search(index=client.collection().name, body=body)
            ranking[id] = [hit["fields"]["id"][0] for hit in found["hits"]["hits"]]
    keyword, vector = (score(ranking, judgments, 10)["nDCG@10"] for ranking in rankings)
    return keyword, vector


async def relevance(rig: Rig) -> Rows:
    specs = {"`Pipelines`": rig.pipelines, "`Direct`": rig.direct}
    if rig.int8:
        specs["`Pipelines`, int8"] = rig.with_archive(rig.int8)
    scores = {}
    for name, spec in specs.items():
        async with rig.stack(spec) as client:
            first = rig.sync(client.config, rig.corpus)
            again = [rig.sync(client.config, rig.corpus) for _ in range(rig.rounds)]
            hybrid = scores[name] = through_mcp(rig, client.config)
            keyword, vector = await halves(rig, client)
        least = scores["`Pipelines`"] - INT8_LOSS if "int8" in name else TARGET
        alone = f"keywords {keyword:.3f}, vectors {vector:.3f}"
        met = hybrid >= least and hybrid > max(keyword, vector)
        yield Row(f"nDCG@10, {name}", f"{hybrid:.3f}", alone, "", f"≥ {least:.3f}", met)
        times = [run.seconds for run in again], [first.seconds] * rig.rounds
        yield compared(f"Sync with nothing changed, against the first, {name}", *times, "s", at_most=0.02)
        yield bounded("Written by it", [run.report["written"] for run in again], "documents", 0)
