"""The engine `Direct`."""

from functools import cached_property
from itertools import islice

from hybridrag.engines.base import Engine
from hybridrag.engines.direct.fusion import fuse
from hybridrag.engines.direct.turns import Turns
from hybridrag.errors import ModelError
from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.vectors import PASSAGE_TIMEOUT, Vector
from hybridrag.models.dialects import default_choices, first_accepted
from hybridrag.models.endpoints import Endpoint
from hybridrag.search.queries import KEYS, Query, Ranking, halves, ranking_of
from hybridrag.values import Json

NEVER_TOO_LONG = 120
"""This many characters fit the smallest models, which read 128 tokens."""


class Direct(Engine):
    """Calls the model servers itself, and fuses the scores itself."""

    lanes = 2

    @cached_property
    def _turns(self) -> Turns:
        return Turns()

    @cached_property
    def _used(self) -> dict[str | None, Endpoint]:
        """The server that was last called at each address."""
        return {}

    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """Some servers refuse a text that is too long for the model, instead of reading its start.

        Ollama does so if the text holds a character that the model does not know, such as an emoji.
        """
        endpoint = self._used[embedder.url] = self.servers.endpoint(embedder)
        try:
            return await endpoint.embed(texts, timeout)
        except ModelError as error:
            if error.status not in (400, 413) or max(map(len, texts)) <= NEVER_TOO_LONG:
                raise
        singly = texts if len(texts) > 1 else [texts[0][: len(texts[0]) * 3 // 4]]
        return [(await self.embed(index, embedder, [text], timeout))[0] for text in singly]

    async def embed_passages(self, index: str, embedder: Embedder, texts: list[str]) -> list[Vector]:
        """Ollama runs an embedding model on one text at a time, whatever OLLAMA_NUM_PARALLEL says."""
        if (endpoint := self._used.get(embedder.url)) and endpoint.seems_ollama:
            return await self._turns.take(
                lambda some: self.embed(index, embedder, some, PASSAGE_TIMEOUT), texts
            )
        vectors = await self.embed(index, embedder, texts, PASSAGE_TIMEOUT)
        if endpoint := self._used.get(embedder.url):
            await endpoint.identify()
        return vectors

    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        retrieval = self.config.spec.retrieval
        candidates = max(k, retrieval.candidates)
        searches = [
            line
            for half in halves(meta, retrieval.fusion, query, candidates, filters)
            for line in ({}, {"size": candidates, "query": half} | keys)
        ]
        replies = (await self.opensearch.msearch(index=index, body=searches))["responses"]
        keyword, nearest = map(ranking_of, replies)
        return dict(islice(fuse(keyword, nearest, retrieval).items(), k))

    async def complete(self, request: Json, timeout: float) -> Json:
        endpoint = self.servers.endpoint(self.llm)
        choices = await default_choices(self.llm, self.config.spec.answers.max_tokens, endpoint)
        _, completion = await first_accepted(
            endpoint, choices, lambda defaults: endpoint.chat(defaults | request, timeout)
        )
        return completion

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        return await self.servers.endpoint(embedder).problem()
