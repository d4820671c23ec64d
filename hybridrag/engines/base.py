"""What every engine does."""

from abc import ABC, abstractmethod

from opensearchpy import AsyncOpenSearch

from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.vectors import PASSAGE_TIMEOUT, Vector
from hybridrag.models.endpoints import ModelServers
from hybridrag.runtime.config import Config
from hybridrag.search.queries import KEYS, Query, Ranking
from hybridrag.spec import Llm
from hybridrag.values import Json


class Engine(ABC):
    """One way to run a stack's models."""

    lanes: int
    """Batches in flight: enough to keep the embedder busy, and few enough to leave room for queries."""

    def __init__(self, config: Config, opensearch: AsyncOpenSearch, servers: ModelServers) -> None:
        self.config, self.opensearch, self.servers = config, opensearch, servers

    @property
    def llm(self) -> Llm:
        assert self.config.spec.llm, "only a stack that has an LLM calls it"
        return self.config.spec.llm

    @staticmethod
    def index_settings(index: str) -> dict[str, str]:
        """What an index of this engine's needs besides the settings of the stored format."""
        return {}

    @abstractmethod
    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """With the model of this index, which is no alias. Raises ModelError."""

    async def embed_passages(self, index: str, embedder: Embedder, texts: list[str]) -> list[Vector]:
        """The same for the writer, whose texts are less urgent than a query."""
        return await self.embed(index, embedder, texts, PASSAGE_TIMEOUT)

    @abstractmethod
    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        """The best documents by keyword and by vector together. `keys` says how their keys are read."""

    @abstractmethod
    async def complete(self, request: Json, timeout: float) -> Json:
        """The LLM's completion of `messages`, in `response_format` if there is one."""

    @abstractmethod
    async def embedder_problem(self, embedder: Embedder) -> str | None:
        """Why its model cannot be used now, as far as that shows without embedding anything."""
