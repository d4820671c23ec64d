"""What the MCP server adds to a search, and what a sync does to one."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import cycle
from statistics import fmean, median, quantiles

import aiohttp

from bench.rig import TOKEN, Rig, timed
from bench.rows import Rows, bounded, compared
from hybridrag.api.client import Client
from hybridrag.insights.recorder import BATCH_SECONDS
from hybridrag.search.queries import best_passage

CLIENTS = 32
QUERIES = 100
K = 5
CANDIDATES = 100

Search = Callable[[str], Awaitable[bool]]
"""Says whether it found anything. Both sides use the same HTTP client, so that its cost cancels out."""


def through_mcp(http: aiohttp.ClientSession, url: str) -> Search:
    headers = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}

    async def search(query: str) -> bool:
        call = {"name": "hybrid_search", "arguments": {"query": query, "k": K}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        async with http.post(f"{url}/mcp", json=message, headers=headers) as response:
            results = (await response.json()).get("result", {}).get("structuredContent")
            return bool(results and results["hits"] and (results["weak"] or not results["warning"]))

    return search


def straight(http: aiohttp.ClientSession, client: Client) -> Search:
    """The hybrid query that a script would send. It finds documents, and none of their passages."""
    url = f"{client.config.opensearch_url}/{client.collection().name}/_search"

    async def search(query: str) -> bool:
        keywords = {"multi_match": {"query": query, "fields": ["title", "body"]}}
        meaning = best_passage({"neural": {"passages.vector": {"query_text": query, "k": CANDIDATES}}})
        hybrid = {"pagination_depth": CANDIDATES, "queries": [keywords, meaning]}
        body = {"size": K, "_source": ["title", "body"], "query": {"hybrid": hybrid}}
        async with http.post(url, json=body) as response:
            return bool((await response.json()).get("hits", {}).get("hits"))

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


async def search(rig: Rig) -> Rows:
    queries = rig.queries[:QUERIES]
    async with rig.stack(rig.pipelines) as client, aiohttp.ClientSession() as http:
        rig.sync(client.config, rig.sample(rig.documents)[0])
        with rig.mcp(client.config) as url:
            ours, theirs = through_mcp(http, url), straight(http, client)
            await throughput(ours, queries, 10)  # The JVM compiles what it runs often.

            idle = [await latencies(queries, ours, theirs) for _ in range(rig.rounds)]
            medians = [[median(side) for side in sides] for sides in zip(*idle, strict=True)]
            yield compared(
                "`hybrid_search` median, against a plain hybrid query", *medians, "ms", at_most=1.3
            )

            loads = [[await throughput(side, queries, rig.seconds) for side in (ours, theirs)] for _ in idle]
            rates = [[rate for rate, _ in side] for side in zip(*loads, strict=True)]
            measure = f"{CLIENTS} clients for {rig.seconds} s, against a plain hybrid query"
            yield compared(measure, *rates, "calls/s", at_least=0.75)
            yield bounded("Failed calls among them", [failed for (_, failed), _ in loads], "calls", 0)

            with rig.start_sync(client.config, rig.corpus) as sync:
                while await client.collection().count() <= rig.documents:
                    await client.collection().refresh()
                    await asyncio.sleep(1)
                busy = [p95((await latencies(queries, ours))[0]) for _ in idle]
                assert sync.poll() is None, "The corpus is too small to keep a sync going."
                sync.terminate()
            measure = "`hybrid_search` 95th percentile during a sync, against idle"
            yield compared(measure, busy, [p95(side) for side, _ in idle], "ms", at_most=5)
