"""An engine embeds, searches and generates. Everything else is written once, above it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from hybridrag.layout import Embedder, Meta
from hybridrag.opensearch import Json
from hybridrag.records import Document

if TYPE_CHECKING:
    from hybridrag.client import Client


class Engine(ABC):
    lanes: int
    """Batches in flight: enough to keep the embedder busy, and few enough to leave room for queries."""

    def __init__(self, client: "Client") -> None:
        self.client = client

    @abstractmethod
    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        """The documents as the index must be sent them."""

    @abstractmethod
    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]:
        """OpenSearch's hits, with fused scores. Raises ModelError if the text cannot be embedded."""

    @abstractmethod
    async def complete(self, request: Json, timeout: float) -> Json:
        """The LLM's completion of `messages`, in `response_format` if there is one."""


def same_embedder(meta: Meta) -> Json:
    """A filter that matches nothing once the alias has moved on to vectors of another kind."""
    return {"term": {"embedder": meta.embedder.id}}
