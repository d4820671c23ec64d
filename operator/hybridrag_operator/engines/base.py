"""What the operator needs to know of an engine."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import NamedTuple

from opensearchpy import AsyncOpenSearch

from hybridrag.index.layout import Embedder
from hybridrag.spec import Spec
from hybridrag_operator.engines.llm import LlmSetUp
from hybridrag_operator.findings import Finding, Findings, Needs, Remedy
from hybridrag_operator.observation.catalogue import Catalogue
from hybridrag_operator.observation.facts import LiveModel
from hybridrag_operator.observation.stack import Stack


class Leftover(NamedTuple):
    """Something that a stack has made and no longer needs."""

    kind: str
    name: str
    delete: Remedy


class EngineDriver(ABC):
    """The operator's work for one engine. The steps call it wherever the engines differ."""

    steps: tuple[str, ...] = ()
    """Steps that run only while the spec or a serving index uses this engine."""

    @abstractmethod
    def needs_own_server(self, embedder: Embedder, spec: Spec) -> bool:
        """Whether the model can come only from the stack's own server."""

    @abstractmethod
    def observe_model(self, stack: Stack, embedder: Embedder) -> AsyncIterator[Finding | LiveModel]:
        """What is wrong with an embedding model, and the model itself if it gives a vector."""

    @abstractmethod
    def observe_llm(self, stack: Stack, set_up: LlmSetUp) -> Findings:
        """Whether an LLM that its server offers has answered. Publishes `LlmAnswered` if so."""

    @abstractmethod
    def is_answering(self, stack: Stack) -> bool:
        """Whether a question would reach the LLM now."""

    async def unused_models(self, stack: Stack, kept: list[Embedder]) -> list[Finding]:
        """What is left of embedding models that are not among `kept`."""
        return []

    async def unused_llm(self, stack: Stack) -> list[Finding]:
        """What is left of an LLM, in a stack that has none."""
        return []

    def index_needs(self, stack: Stack, index: str) -> Needs | None:
        """The step that must get further before this index can take a document."""
        return None

    def index_status(self, index: str) -> dict[str, str]:
        """What `status.indexes` adds for an index that this engine built."""
        return {}

    def alias_status(self, spec: Spec, alias: str) -> dict[str, str]:
        """What `status.indexes` adds for an alias while the spec names this engine."""
        return {}

    async def leftovers(
        self, opensearch: AsyncOpenSearch, prefix: str, catalogue: Catalogue
    ) -> list[Leftover]:
        """All that it keeps in OpenSearch besides indexes, in an order in which it can be deleted."""
        return []
