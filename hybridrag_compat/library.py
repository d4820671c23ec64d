"""The library's classes as they were released: each made from a Client, with `vault` for its secrets."""

from typing import Any

from opensearchpy import AsyncOpenSearch

from hybridrag.api import client as current_client
from hybridrag.api import collection as current_collection
from hybridrag.engines import base
from hybridrag.engines.direct import engine as direct
from hybridrag.engines.pipelines import engine as pipelines
from hybridrag.engines.pipelines.ml_commons import Inventory, MlCommons, MlModel
from hybridrag.index import writer
from hybridrag.index.layout import Embedder
from hybridrag.models import endpoints
from hybridrag.opensearch import connection
from hybridrag.runtime import network
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader, mounted
from hybridrag_compat.adapting import add_alias, with_vault

__all__ = [
    "Client", "Collection", "Direct", "Endpoint", "Engine", "Http", "Inventory", "MlCommons", "MlModel",
    "Pipelines", "Writer", "connect", "http_options", "tls",
]  # fmt: skip

add_alias(MlModel, "whole", "is_intact")
add_alias(current_client.Client, "vault", "secrets")

connect = with_vault(connection.connect)
http_options = with_vault(network.http_options)
tls = with_vault(network.tls)


class Http(network.Http):
    to = with_vault(network.Http.to)


class Endpoint(endpoints.Endpoint):
    __init__ = with_vault(endpoints.Endpoint.__init__)


class Engine(base.Engine):
    def __init__(self, client: current_client.Client) -> None:
        self.client = client

    def __getattr__(self, name: str) -> Any:
        """Asks the client at each use, so a program may replace its connection or override its `endpoint`."""
        if name in ("config", "opensearch"):
            return getattr(self.client, name)
        if name == "servers":
            return self.client
        raise AttributeError(name)

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        """A released engine had no such method, so a program's own subclass need not have one."""
        return None


class Direct(direct.Direct, Engine):
    pass


class Pipelines(pipelines.Pipelines, Engine):
    pass


class Collection(current_collection.Collection):
    def __init__(self, client: current_client.Client, name: str, *, is_alias: bool = True) -> None:
        lanes = client.engines[client.spec.inference].lanes
        super().__init__(client.opensearch, name, client.engines, lanes=lanes, is_alias=is_alias)
        self.client = client


class Writer(writer.Writer):
    def __init__(self, collection: current_collection.Collection, patience: float) -> None:
        lanes, is_alias = collection.lanes, collection.is_alias
        super().__init__(collection, collection.engines, lanes=lanes, patience=patience, is_alias=is_alias)
        self.collection = collection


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
