"""The interface that both engines implement."""

from abc import ABC, abstractmethod

from opensearchpy import AsyncOpenSearch

from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.vectors import PASSAGE_TIMEOUT, Vector
from hybridrag.models.endpoints import Endpoint, ModelServers
from hybridrag.runtime.config import Config
from hybridrag.search.queries import KEYS, Query, Ranking
from hybridrag.values import Json


class Engine(ABC):
    """One way to run a stack's models."""

    concurrency: int
    """How many batches are written at once: enough to keep the model busy, and leave room for queries."""

    def __init__(self, config: Config, opensearch: AsyncOpenSearch, servers: ModelServers) -> None:
        self.config, self.opensearch, self.servers = config, opensearch, servers

    @staticmethod
    def index_settings(index: str) -> dict[str, str]:
        """The settings that this engine adds to those of the stored format."""
        return {}

    @abstractmethod
    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """Embeds texts with the model of `index`, which must not be an alias. Raises ModelError."""

    async def embed_passages(self, index: str, embedder: Embedder, texts: list[str]) -> list[Vector]:
        """Embeds the writer's texts, which are less urgent than a query."""
        return await self.embed(index, embedder, texts, PASSAGE_TIMEOUT)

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
