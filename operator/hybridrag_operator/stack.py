"""One stack, as the steps see it during one pass."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from opensearchpy import AsyncOpenSearch, NotFoundError

from hybridrag.client import Client
from hybridrag.config import Config
from hybridrag.ml import Inventory, MlCommons
from hybridrag.opensearch import Json
from hybridrag.spec import Spec
from hybridrag_operator.findings import Needs
from hybridrag_operator.indexes import Catalogue, Lineage
from hybridrag_operator.kube import Kube
from hybridrag_operator.resource import Names
from hybridrag_operator.status import Status
from hybridrag_operator.vault import KubeVault

T = TypeVar("T")


class Installation(NamedTuple):
    """The operator itself."""

    image: str
    namespace: str


class LiveModel(NamedTuple):
    """An embedding model that has just returned a vector."""

    id: str | None
    """In ML Commons; None in `Direct`."""
    vector: list[float]


@dataclass
class Memory:
    """Kept from pass to pass only to save work. Losing it changes no outcome."""

    llm_proof: str | None = None
    key_secrets: set[str] = field(default_factory=set)
    """Secrets that the kept indexes' embedders need, whatever the spec names now."""
    verdicts: dict[str, tuple[object, Any]] = field(default_factory=dict)
    """Results of costly observations, each with what it depended on."""


@dataclass
class Stack:
    resource: Json
    client: Client
    kube: Kube
    vault: KubeVault
    operator: Installation
    memory: Memory
    last_status: Status

    # What the steps so far have established. A step that reads a missing fact waits for its source.
    state: object = None
    """Changes whenever OpenSearch's cluster state does."""
    cluster: Catalogue | None = None
    plugins: set[str] = field(default_factory=set)
    has_ml_nodes: bool = False
    ml_configured: bool = False
    models: dict[str, LiveModel] = field(default_factory=dict)
    """By their embedder's `weights`."""
    llm_model_id: str | None = None
    answering: bool = False
    bound: set[str] = field(default_factory=set)
    """Indexes, existing or planned, whose pipelines are in place."""
    serving: list[str] = field(default_factory=list)
    """Declared indexes whose alias works."""
    synced: bool = False
    mcp_available: bool = False
    searching: bool = False
    report: dict[str, Any] = field(default_factory=dict)
    """Fields of the status that were observed afresh."""

    _inventory: Inventory | None = None

    @property
    def config(self) -> Config:
        return self.client.config

    @property
    def spec(self) -> Spec:
        return self.client.spec

    @property
    def names(self) -> Names:
        return Names(self.config.name)

    @property
    def catalogue(self) -> Catalogue:
        if not self.cluster:
            raise Needs("OpenSearch")
        return self.cluster

    @property
    def opensearch(self) -> AsyncOpenSearch:
        if not self.cluster:
            raise Needs("OpenSearch")
        return self.client.opensearch

    @property
    def ml(self) -> MlCommons:
        ml = MlCommons(self.opensearch, self.config.prefix)
        if self.spec.inference == "Pipelines" and not self.ml_configured:
            raise Needs("Settings")
        return ml

    @property
    def lineages(self) -> dict[str, Lineage]:
        return {name: self.catalogue.lineage(self.config.alias(name)) for name in self.spec.index_names}

    async def inventory(self) -> Inventory:
        self._inventory = self._inventory or await self.ml.inventory()
        return self._inventory

    async def pipelines(self) -> dict[str, Json]:
        """The ingest and search pipelines under the stack's prefix, by name."""
        return await self.from_state(
            "pipelines", partial(read_pipelines, self.opensearch, self.config.prefix)
        )

    async def from_state(self, name: str, read: Callable[[], Awaitable[T]]) -> T:
        """Something that OpenSearch keeps in its cluster state. It is read again once that has changed."""
        if name not in self.memory.verdicts or self.memory.verdicts[name][0] != self.state:
            self.memory.verdicts[name] = self.state, await read()
        value: T = self.memory.verdicts[name][1]
        return value


async def read_pipelines(opensearch: AsyncOpenSearch, prefix: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for get in (opensearch.ingest.get_pipeline, opensearch.search_pipeline.get):
        try:
            found |= await get(id=f"{prefix}.*")
        except NotFoundError:
            continue
    return found
