"""One stack, as the steps see it during one pass."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from opensearchpy import AsyncOpenSearch

from hybridrag.api.client import Client
from hybridrag.index.layout import Embedder
from hybridrag.jobs.task import Task
from hybridrag.runtime.config import Config
from hybridrag.spec import KeyReference, SecretKey, Spec
from hybridrag_operator.api.resource import Resource
from hybridrag_operator.api.status import Status
from hybridrag_operator.findings import Findings, Needs
from hybridrag_operator.observation.catalogue import Catalogue, Lineage
from hybridrag_operator.observation.facts import Certified, Cluster, Facts, Indexes, LiveModel, LiveModels
from hybridrag_operator.observation.memory import Memory, Topic
from hybridrag_operator.workloads.platform import JobState, Platform, Workload
from hybridrag_operator.workloads.secrets import LoadedSecrets, references
from hybridrag_operator.workloads.supervisor import Supervisor

T = TypeVar("T")


@dataclass(frozen=True)
class Stack:
    """All that a step is given. What depends on an earlier step raises `Needs` until that has published."""

    resource: Resource
    client: Client
    platform: Platform
    secrets: LoadedSecrets
    memory: Memory
    last_status: Status
    facts: Facts = field(default_factory=Facts)
    defers_security: bool = False
    """The resource asks for security, which the nodes cannot have yet. `spec` then says that it is off."""

    @property
    def config(self) -> Config:
        return self.client.config

    @property
    def spec(self) -> Spec:
        return self.client.spec

    @property
    def generation(self) -> int:
        return self.resource["metadata"]["generation"]

    @property
    def created(self) -> float:
        return datetime.fromisoformat(self.resource["metadata"]["creationTimestamp"]).timestamp()

    @property
    def servers_wait_for(self) -> str | None:
        """The step that must get further before a new server could work."""
        return Certified.step if self.spec.opensearch.is_secure and not self.facts.get(Certified) else None

    def keep(self, workload: Workload) -> Findings:
        return self.platform.keep(self.config, workload)

    async def jobs(self, *kinds: str) -> list[JobState]:
        return [job for job in await self.platform.jobs() if job.kind in kinds]

    def supervisor(self, task: Task) -> Supervisor:
        return Supervisor(self.platform, self.client, self.client_keys, task)

    @property
    def client_keys(self) -> list[KeyReference]:
        """What a pod must be able to read to search and write."""
        keys = references(self.spec) + [SecretKey(name=name) for name in self.memory.key_secrets]
        if self.spec.opensearch.is_secure:
            keys += [self.config.pods_login, self.config.opensearch_ca]
        return keys

    @property
    def opensearch(self) -> AsyncOpenSearch:
        self.facts.need(Cluster)
        return self.client.opensearch

    @property
    def catalogue(self) -> Catalogue:
        return self.facts.need(Cluster).catalogue

    @property
    def lineages(self) -> dict[str, Lineage]:
        return {name: self.catalogue.lineage(self.config.alias(name)) for name in self.spec.index_names}

    @property
    def embedder(self) -> Embedder:
        """The spec's embedder. Its model stays at the revision that its first index was given."""
        embedder = Embedder.of(self.spec)
        indexes = self.catalogue.indexes if self.facts.get(Cluster) else []
        pins = [one.meta.embedder.pin for one in indexes if one.meta.embedder.weights == embedder.weights]
        live = self.live_model(embedder)
        return embedder.model_copy(update={"pin": next(filter(None, pins), live and live.pin)})

    @property
    def serving_embedders(self) -> list[Embedder]:
        """The embedders of the indexes that serve. During a rollout they are not the spec's."""
        return [lineage.serving.meta.embedder for lineage in self.lineages.values() if lineage.serving]

    def live_model(self, embedder: Embedder) -> LiveModel | None:
        """The embedder's model, if that is known to work."""
        models = self.facts.get(LiveModels)
        return models.by_weights.get(embedder.weights) if models else None

    def need_indexes(self) -> None:
        """Waits until the alias of every declared index works."""
        self.facts.need(Cluster)
        if list(self.facts.need(Indexes).serving) != self.spec.index_names:
            raise Needs(Indexes.step)

    async def from_state(self, topic: Topic[T], read: Callable[[], Awaitable[T]]) -> T:
        """Reads something that is part of OpenSearch's cluster state, unless that state is unchanged."""
        return await self.memory.recall_or_read(topic, self.facts.need(Cluster).state, read)

    async def from_records(self, topic: Topic[T], read: Callable[[], Awaitable[T]]) -> T:
        """Reads something that OpenSearch keeps in an index, unless nothing has been written since."""
        return await self.memory.recall_or_read(topic, self.facts.need(Cluster).activity, read)
