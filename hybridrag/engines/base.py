"""The interface that both engines implement."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from opensearchpy import AsyncOpenSearch

from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.vectors import Vector
from hybridrag.models.endpoints import Endpoint, ModelServers
from hybridrag.runtime.config import Config
from hybridrag.search.queries import KEYS, Ranking
from hybridrag.search.query import Query
from hybridrag.values import Json

RECHECK_SECONDS = 10


class Verdicts:
    """Remembers for a few seconds, for each index, whether a server has the model that built it."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str | None, float]] = {}
        self._lock = asyncio.Lock()

    async def problem(self, index: str, find: Callable[[], Awaitable[str | None]]) -> str | None:
        async with self._lock:
            if index not in self._known or time.time() >= self._known[index][1]:
                self._known[index] = await find(), time.time() + RECHECK_SECONDS
            return self._known[index][0]

    def forget(self, index: str) -> None:
        self._known.pop(index, None)


class Engine(ABC):
    """One way to run a stack's models."""

    concurrency: int
    """How many batches are written at once: enough to keep the model busy, and leave room for queries."""

    def __init__(self, config: Config, opensearch: AsyncOpenSearch, servers: ModelServers) -> None:
        self.config, self.opensearch, self.servers = config, opensearch, servers
        self._verdicts = Verdicts()
        self.detour: str | None = None
        """Why the last passages could not go to the stack's own server, and were embedded more slowly."""

    @staticmethod
    def index_settings(index: str) -> dict[str, str]:
        """The settings that this engine adds to those of the stored format."""
        return {}

    @abstractmethod
    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """Embeds texts with the model of `index`, which must not be an alias. Raises ModelError."""

    @abstractmethod
    async def embed_passages(self, index: str, meta: Meta, texts: list[str]) -> list[Vector]:
        """Embeds the writer's texts, which are less urgent than a query, and never with another model."""

    @abstractmethod
    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        """Ranks documents by keyword and by vector together. `keys` says how their keys are read."""

    @abstractmethod
    async def complete(self, endpoint: Endpoint, request: Json, timeout: float) -> Json:
        """Sends a request in OpenAI's format to the LLM, and gives its completion."""

    @abstractmethod
    async def embedder_problem(self, embedder: Embedder) -> str | None:
        """Says why the embedding model cannot be used, as far as that shows without calling it."""
