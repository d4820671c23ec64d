"""The engine `Direct`: this process calls the model servers and fuses the scores."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from itertools import islice
from statistics import fmean, stdev

from hybridrag.engines.base import Engine
from hybridrag.errors import ModelError
from hybridrag.index.layout import SIGNATURE_TEXT, Embedder, Meta
from hybridrag.index.vectors import PASSAGE_TIMEOUT, Vector
from hybridrag.models.chat import default_choices, first_accepted
from hybridrag.models.endpoints import Endpoint
from hybridrag.opensearch.replies import search_all
from hybridrag.search.queries import KEYS, Ranked, Ranking, halves, ranking_of
from hybridrag.search.query import Query
from hybridrag.spec import Retrieval
from hybridrag.values import Json

NEVER_TOO_LONG = 120
"""This many characters fit the smallest models, which read 128 tokens."""
CALL_SECONDS = 0.08
FLOOR = 0.001
RANK_CONSTANT = 60


class Throttle:
    """Keeps a sync from delaying queries, at a server that embeds one text at a time.

    A query waits behind every text that the server has been given. So this makes one call at a time, with
    as many texts as take CALL_SECONDS. On a CPU that is one text. A GPU gets more.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._texts = 1

    async def run(
        self, embed: Callable[[list[str]], Awaitable[list[Vector]]], texts: list[str]
    ) -> list[Vector]:
        now = asyncio.get_running_loop().time
        vectors: list[Vector] = []
        while rest := texts[len(vectors) :]:
            async with self._lock:
                some, started = rest[: self._texts], now()
                vectors += await embed(some)
                seconds_each = max(now() - started, 0.001) / len(some)
                self._texts = max(int(CALL_SECONDS / seconds_each), 1)
        return vectors


class Direct(Engine):
    """Calls the model servers itself, and fuses the scores itself."""

    concurrency = 2

    @cached_property
    def _throttle(self) -> Throttle:
        return Throttle()

    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """Some servers refuse a text that is too long for the model, instead of reading its start.

        Ollama does so if the text holds a character that the model does not know, such as an emoji.
        """
        if model := embedder.served_as:
            return await self.servers.own.embed(model, texts, timeout)
        try:
            return await self.servers.endpoint(embedder).embed(texts, timeout)
        except ModelError as error:
            if error.status not in (400, 413) or max(map(len, texts)) <= NEVER_TOO_LONG:
                raise
        singly = texts if len(texts) > 1 else [texts[0][: len(texts[0]) * 3 // 4]]
        return [(await self.embed(index, embedder, [text], timeout))[0] for text in singly]

    async def embed_passages(self, index: str, meta: Meta, texts: list[str]) -> list[Vector]:
        async def swapped() -> str | None:
            [vector] = await self._in_background(index, meta.embedder, [SIGNATURE_TEXT])
            return None if meta.was_built_with(vector) else meta.embedder.when_swapped

        if problem := await self._verdicts.problem(index, swapped):
            self._verdicts.forget(index)
            raise ModelError(problem, status=409)
        return await self._in_background(index, meta.embedder, texts)

    async def _in_background(self, index: str, embedder: Embedder, texts: list[str]) -> list[Vector]:
        if model := embedder.served_as:
            return await self.servers.own.embed(model, texts, PASSAGE_TIMEOUT, background=True)
        # Ollama runs an embedding model on one text at a time, whatever OLLAMA_NUM_PARALLEL says.
        endpoint = self.servers.endpoint(embedder)
        embed = partial(self.embed, index, embedder, timeout=PASSAGE_TIMEOUT)
        if endpoint.seems_ollama:
            return await self._throttle.run(embed, texts)
        vectors = await embed(texts)
        await endpoint.identify()
        return vectors

    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        retrieval = query.fusion(self.config.spec.retrieval)
        candidates = max(k, retrieval.candidates)
        parts = halves(meta, retrieval.fusion, query, candidates, filters)
        searches = [{"size": candidates, "query": part} | keys for part in parts]
        keyword, nearest = map(ranking_of, await search_all(self.opensearch, index, searches))
        return dict(islice(fuse(keyword, nearest, retrieval).items(), k))

    async def complete(self, endpoint: Endpoint, request: Json, timeout: float) -> Json:
        choices = await default_choices(endpoint, self.config.spec.answers.max_tokens)
        _, completion = await first_accepted(
            endpoint, choices, lambda defaults: endpoint.chat(defaults | request, timeout)
        )
        return completion

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        if model := embedder.served_as:
            await self.servers.own.describe(model)
            return None
        return await self.servers.endpoint(embedder).problem()


def _z_score(scores: list[float]) -> list[float]:
    if min(scores) == max(scores):
        return scores
    mean, deviation = fmean(scores), stdev(scores)
    return [(score - mean) / deviation if score > mean else FLOOR for score in scores]


def _min_max(scores: list[float]) -> list[float]:
    low, high = min(scores), max(scores)
    return [((score - low) / (high - low) or FLOOR) if high > low else 1.0 for score in scores]


def _rrf(scores: list[float]) -> list[float]:
    return [1 / (RANK_CONSTANT + rank) for rank in range(1, len(scores) + 1)]


def fuse(keyword: Ranking, vector: Ranking, retrieval: Retrieval) -> Ranking:
    """Fuses two rankings with the arithmetic of neural-search, so that both engines rank alike."""
    normalize = {"z_score": _z_score, "min_max": _min_max, "rrf": _rrf}[retrieval.fusion]
    fused: dict[str, float] = defaultdict(float)
    for ranking, weight in ((keyword, retrieval.keyword_weight), (vector, 1 - retrieval.keyword_weight)):
        if ranking:
            for key, score in zip(ranking, normalize([hit.score for hit in ranking.values()]), strict=True):
                fused[key] += weight * score
    hits = keyword | vector
    return {key: Ranked(fused[key], hits[key].fields) for key in sorted(fused, key=lambda key: -fused[key])}
