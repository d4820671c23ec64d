"""What the MCP server adds to a search, and what a sync does to one."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import cycle, islice
from statistics import fmean, median, quantiles

import aiohttp

from bench.rig import TOKEN, Rig, Skip, timed
from bench.rows import Rows, bounded, compared
from hybridrag.api.client import Client
from hybridrag.engines.pipelines.definitions import fusion_pipeline
from hybridrag.insights.recorder import BATCH_SECONDS
from hybridrag.search.keywords import best_passage
from hybridrag.search.queries import KEYS, nearest
from hybridrag.state.progress import backlog_of
from hybridrag.values import Json

CLIENTS = 32
QUERIES = 100
K = 5
CANDIDATES = 100
FUSION = "bench-fusion"
TEXT: Json = {"_source": ["title", "body"]}
WARM_UP_SECONDS = 20
"""The JVM compiles what it runs often."""

Search = Callable[[str], Awaitable[bool]]
"""Says whether it found anything. Both sides use the same HTTP client, so that its cost cancels out."""


def through_mcp(http: aiohttp.ClientSession, url: str, also: Sequence[str] = ()) -> Search:
    """Each search takes two of `also` as its other phrasings."""
    phrasings = cycle(also)
    headers = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}

    async def search(query: str) -> bool:
        call = {
            "name": "hybrid_search",
            "arguments": {"query": query, "k": K, "also": list(islice(phrasings, 2))},
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        async with http.post(f"{url}/mcp", json=message, headers=headers) as response:
            results = (await response.json()).get("result", {}).get("structuredContent")
            return bool(results and results["hits"] and not results["keyword_only"])

    return search


def straight(http: aiohttp.ClientSession, client: Client, fields: Json = TEXT) -> Search:
    """The hybrid query that a script would send. It finds documents, and none of their passages."""
    url, model = f"{client.config.opensearch_url}/{client.index().name}/_search", client.spec.embedding

    async def by_meaning(query: str) -> Json:
        if client.spec.inference == "Pipelines":
            return {"neural": {"passages.vector": {"query_text": query, "k": CANDIDATES}}}
        request = {"model": model.model, "input": query}
        async with http.post(f"{client.config.models_url}/v1/embeddings", json=request) as reply:
            return nearest((await reply.json())["data"][0]["embedding"], CANDIDATES, [])

    async def search(query: str) -> bool:
        keywords = {"multi_match": {"query": query, "fields": ["title", "body"]}}
        hybrid = {
            "pagination_depth": CANDIDATES,
            "queries": [keywords, best_passage(await by_meaning(query))],
        }
        body = {"size": K, "query": {"hybrid": hybrid}} | fields
        async with http.post(url, json=body, params=options) as response:
            return bool((await response.json()).get("hits", {}).get("hits"))

    options = {} if client.spec.inference == "Pipelines" else {"search_pipeline": FUSION}
    return search


async def latencies(queries: list[str], *searches: Search) -> list[list[float]]:
    """In milliseconds. The sides take turns at going first, since the second finds warm caches."""
    seconds: dict[Search, list[float]] = {search: [] for search in searches}
    for number, query in enumerate(queries):
        for search in searches[:: 1 if number % 2 else -1]:
            with timed(seconds[search]):
                assert await search(query)
    return [[1000 * value for value in values] for values in seconds.values()]


async def throughput(search: Search, queries: list[str], seconds: float) -> tuple[float, int]:
    """Searches a second, and failures."""
    started, outcomes, supply = time.perf_counter(), [], cycle(queries)

    async def client() -> None:
        while time.perf_counter() - started < seconds:
            outcomes.append(await search(next(supply)))

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return sum(outcomes) / (time.perf_counter() - started), outcomes.count(False)


def p95(values: list[float]) -> float:
    return quantiles(values, n=20)[-1]


async def insights(rig: Rig) -> Rows:
    """Two servers on one index. Turns by the query cancel the machine's drift, but share out the batches."""
    queries = rig.queries[:QUERIES]
    async with rig.stack(rig.pipelines | {"insights": {}}) as client, aiohttp.ClientSession() as http:
        rig.sync(client.config, rig.sample(rig.documents)[0])
        without = client.config.model_copy(update={"spec": client.spec.model_copy(update={"insights": None})})
        with rig.mcp(client.config) as on_url, rig.mcp(without) as off_url:
            sides = [through_mcp(http, url) for url in (on_url, off_url)]
            for side in sides:
                await throughput(side, queries, 10)
            rounds = [await latencies(queries, *sides) for _ in range(rig.rounds)]
            means = [[fmean(side) for side in both] for both in zip(*rounds, strict=True)]
            yield compared("`hybrid_search` mean with insights, against without", *means, "ms", at_most=1.05)

            alone, rates = ([], []), ([], [])
            for turn in range(rig.rounds):
                for at in (turn % 2, 1 - turn % 2):
                    alone[at].append(fmean((await latencies(queries, sides[at]))[0]))
                    rates[at].append((await throughput(sides[at], queries, rig.seconds))[0])
                    await asyncio.sleep(BATCH_SECONDS + 1)
            yield compared(f"The same in turns of {QUERIES} queries", *alone, "ms", at_most=1.05)
            yield compared(f"The same for {CLIENTS} clients", *rates, "calls/s", at_least=0.95)


async def _searches(rig: Rig, spec: Json) -> Rows:
    queries = rig.queries[:QUERIES]
    async with rig.stack(spec) as client, aiohttp.ClientSession() as http:
        name, collection = f"`{client.spec.inference}`", client.index()
        rig.sync(client.config, rig.sample(rig.documents)[0])
        await client.opensearch.search_pipeline.put(id=FUSION, body=fusion_pipeline(client.spec.retrieval))
        with rig.mcp(client.config) as url:
            ours, theirs = through_mcp(http, url), straight(http, client)
            sides = [
                ours,
                through_mcp(http, url, rig.queries[QUERIES:]),
                theirs,
                straight(http, client, KEYS),
            ]
            for side in (ours, theirs):
                await throughput(side, rig.queries, WARM_UP_SECONDS)

            idle = [await latencies(queries, *sides) for _ in range(rig.rounds)]
            alone, rephrased, plain, bare = (list(map(median, side)) for side in zip(*idle, strict=True))
            measure = (
                f"{name}: median of `hybrid_search` over {rig.documents:,} documents, against a plain query"
            )
            yield compared(measure, alone, plain, "ms", at_most=1.5)
            yield compared("The same with two other phrasings", rephrased, plain, "ms", at_most=1.8)
            yield compared("The first, against a query that reads only ids", alone, bare, "ms", at_most=1.5)
            yield compared("The second, against that", rephrased, bare, "ms", at_most=1.8)

            loads = [[await throughput(side, queries, rig.seconds) for side in (ours, theirs)] for _ in idle]
            rates = [[rate for rate, _ in side] for side in zip(*loads, strict=True)]
            measure = f"{CLIENTS} clients for {rig.seconds} s, against a plain query"
            yield compared(measure, *rates, "calls/s", at_least=0.75)
            yield bounded("Failed calls among them", [failed for (_, failed), _ in loads], "calls", 0)

            busy: list[float] = []
            quiet: list[float] = []
            rig.start_sync(client.config, rig.corpus).communicate()
            with rig.start_embedding(client.config) as sync:
                while not (await backlog_of(collection)).seconds:
                    await asyncio.sleep(1)
                for _ in idle:
                    for cue, slowest in ((signal.SIGSTOP, quiet), (signal.SIGCONT, busy)):
                        sync.send_signal(cue)
                        await asyncio.sleep(3)
                        slowest.append(p95((await latencies(queries, ours))[0]))
                assert sync.poll() is None, "The corpus is too small to keep a sync going."
                sync.terminate()
            yield compared("95th percentile during a sync, against idle", busy, quiet, "ms", at_most=1.5)


def search(rig: Rig) -> Rows:
    return _searches(rig, rig.pipelines)


def direct_search(rig: Rig) -> Rows:
    if not rig.has_plugins:
        raise Skip("its baseline needs neural-search, in OPENSEARCH_HOME")
    return _searches(rig, rig.direct)
