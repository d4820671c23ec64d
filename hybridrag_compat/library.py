"""The library's classes as they were released: each made from a Client, with `vault` for its secrets."""

from contextlib import suppress
from typing import Any

from opensearchpy import AsyncOpenSearch

from hybridrag.api import client as current_client
from hybridrag.api import collection as current_collection
from hybridrag.engines.pipelines.ml_commons import Inventory, MlCommons, MlModel
from hybridrag.errors import ModelError
from hybridrag.index import writer
from hybridrag.index.layout import Embedder
from hybridrag.index.vectors import Vectors
from hybridrag.models import endpoints
from hybridrag.opensearch import connection
from hybridrag.records import Document
from hybridrag.runtime import network
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader, mounted
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Retrieved
from hybridrag.values import Json
from hybridrag_compat.adapting import add_alias, with_vault
from hybridrag_compat.engines import Direct, Engine, Pipelines, has_own

__all__ = [
    "Client", "Collection", "Direct", "Endpoint", "Engine", "Http", "Inventory", "MlCommons", "MlModel",
    "Pipelines", "Writer", "connect", "http_options", "tls",
]  # fmt: skip

PLAIN_TEXT = {"type": "text"}

add_alias(MlModel, "whole", "is_intact")
add_alias(current_client.Client, "vault", "secrets")

connect = with_vault(connection.connect)
http_options = with_vault(network.http_options)
tls = with_vault(network.tls)


class Http(network.Http):
    to = with_vault(network.Http.to)


class Endpoint(endpoints.Endpoint):
    __init__ = with_vault(endpoints.Endpoint.__init__)


class Collection(current_collection.Collection):
    def __init__(self, client: current_client.Client, name: str, *, is_alias: bool = True) -> None:
        lanes = client.engines[client.spec.inference].lanes
        super().__init__(client.opensearch, name, client.engines, lanes=lanes, is_alias=is_alias)
        self.client = client

    async def retrieve(self, request: SearchRequest) -> Retrieved:
        meta = await self.meta()
        engine: Any = self.engines[meta.embedder.inference]
        if has_own(engine, "search"):
            # If its model fails, the usual way gives hits by keyword.
            with suppress(ModelError):
                filters = self.filters(request.where)
                return Retrieved(
                    await engine.search(self.name, meta, request.query, request.k, filters), meta
                )
        return await super().retrieve(request)

    def writer(self, patience: float, *, embeds: bool = True) -> writer.Writer:
        """It always embeds, since a released engine may do that only while it writes."""
        return super().writer(patience) if self.scope else Writer(self, patience)


class Writer(writer.Writer):
    def __init__(self, collection: current_collection.Collection, patience: float) -> None:
        lanes, is_alias = collection.lanes, collection.is_alias
        super().__init__(collection, collection.engines, lanes=lanes, patience=patience, is_alias=is_alias)
        self.collection = collection

    async def _lines(self, vectors: Vectors, batch: list[Document], embedder: Embedder) -> list[Json]:
        engine: Any = self.engines[embedder.inference]
        lines: list[Json] = []
        if not has_own(engine, "records"):
            return await super()._lines(vectors, batch, embedder)
        for document in batch:
            if document.passages is not None and document.embedder == embedder.id:
                lines += await super()._lines(vectors, [document], embedder)
            else:
                [record] = await engine.records([document], embedder)
                lines += [{"index": {"_id": document.key}}, record | {"embedder": embedder.id}]
        return lines


class Client(current_client.Client):
    def __init__(
        self,
        config: Config,
        vault: SecretReader = mounted,
        *,
        opensearch: AsyncOpenSearch | None = None,
        http: network.Http | None = None,
    ) -> None:
        super().__init__(config, vault, opensearch=opensearch, http=http or Http())
        self.engines.update(Pipelines=Pipelines(self), Direct=Direct(self))

    def open(self, name: str, *, is_alias: bool = True) -> Collection:
        return Collection(self, name, is_alias=is_alias)
