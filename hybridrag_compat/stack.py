"""The released Stack, whose facts are fields that any step may set. Today's steps run on it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from opensearchpy import AsyncOpenSearch

from hybridrag.api.client import Client
from hybridrag.runtime.config import Config
from hybridrag.spec import Spec
from hybridrag.values import Json
from hybridrag_compat.library import Inventory, MlCommons
from hybridrag_operator.api.resource import Names
from hybridrag_operator.api.status import Status
from hybridrag_operator.engines.pipelines import stored
from hybridrag_operator.kube.client import Kube
from hybridrag_operator.kube.secrets import KubeSecrets
from hybridrag_operator.observation import facts, stack
from hybridrag_operator.observation.catalogue import Catalogue, Lineage
from hybridrag_operator.observation.memory import Memory as CurrentMemory
from hybridrag_operator.observation.memory import Topic


@dataclass
class Memory(CurrentMemory):
    verdicts: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._results = self.verdicts


@dataclass
class Stack:
    resource: Json
    client: Client
    kube: Kube
    vault: KubeSecrets
    operator: stack.Installation
    memory: CurrentMemory
    last_status: Status

    state: object = None
    cluster: Catalogue | None = None
    plugins: set[str] = field(default_factory=set)
    has_ml_nodes: bool = False
    ml_configured: bool = False
    models: dict[str, facts.LiveModel] = field(default_factory=dict)
    llm_model_id: str | None = None
    answering: bool = False
    bound: set[str] = field(default_factory=set)
    serving: list[str] = field(default_factory=list)
    synced: bool = False
    mcp_available: bool = False
    searching: bool = False
    report: dict[str, Any] = field(default_factory=dict)
    _inventory: Inventory | None = None

    def __post_init__(self) -> None:
        self._facts = _FactsInFields(self)

    @property
    def _current(self) -> stack.Stack:
        given = (
            self.resource,
            self.client,
            self.kube,
            self.vault,
            self.operator,
            self.memory,
            self.last_status,
        )
        return stack.Stack(*given, self._facts)

    def __getattr__(self, name: str) -> Any:
        """What today's steps ask of a stack besides the released members."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._current, name)

    @property
    def config(self) -> Config:
        return self._current.config

    @property
    def spec(self) -> Spec:
        return self._current.spec

    @property
    def names(self) -> Names:
        return self._current.names

    @property
    def catalogue(self) -> Catalogue:
        return self._current.catalogue

    @property
    def opensearch(self) -> AsyncOpenSearch:
        return self._current.opensearch

    @property
    def lineages(self) -> dict[str, Lineage]:
        return self._current.lineages

    @property
    def ml(self) -> MlCommons:
        return stored.ml_commons(self._current)

    async def inventory(self) -> Inventory:
        return self._inventory or await stored.inventory_of(self._current)

    async def pipelines(self) -> dict[str, Json]:
        return await stored.pipelines_of(self._current)

    async def from_state(self, name: str | Topic[Any], read: Callable[[], Awaitable[Any]]) -> Any:
        topic: Topic[Any] = Topic(name) if isinstance(name, str) else name
        return await self.memory.recall_or_read(topic, self.state, read)


class _FactsInFields(facts.Facts):
    def __init__(self, owner: Stack) -> None:
        self._stack = owner

    def status_fields(self) -> dict[str, object]:
        return self._stack.report

    def publish(self, fact: facts.Fact) -> None:
        old = self._stack
        old.report |= fact.status_fields()
        match fact:
            case facts.Cluster():
                old.state, old.cluster = fact.state, fact.catalogue
                old.plugins, old.has_ml_nodes = set(fact.plugins), fact.has_ml_nodes
            case facts.MlAllowed():
                old.ml_configured = True
            case facts.LiveModels():
                old.models |= fact.by_weights
            case facts.LlmAnswered(model_id=None):
                old.answering = True
            case facts.LlmAnswered():
                old.llm_model_id = fact.model_id
            case facts.BoundPipelines():
                old.bound, old.answering = set(fact.indexes), fact.reach_llm
            case facts.Indexes():
                old.serving = list(fact.serving)
            case facts.Documents():
                old.synced = fact.are_synced
            case facts.McpAvailable():
                old.mcp_available = True
            case facts.SearchWorks():
                old.searching = True

    def get(self, kind: type[facts.F]) -> facts.F | None:
        old, report = self._stack, self._stack.report
        known: list[facts.Fact] = [
            facts.LiveModels(old.models),
            facts.BoundPipelines(frozenset(old.bound), old.answering),
            facts.Indexes(tuple(old.serving), tuple(report.get("indexes", ()))),
            facts.Documents(old.synced, report.get("documents", 0), tuple(report.get("sources", ()))),
        ]
        if old.cluster:
            known.append(facts.Cluster(old.state, old.cluster, frozenset(old.plugins), old.has_ml_nodes))
        if old.ml_configured or old.spec.inference != "Pipelines":
            known.append(facts.MlAllowed())
        if old.answering or old.llm_model_id:
            known.append(facts.LlmAnswered(old.llm_model_id))
        if old.mcp_available:
            known.append(facts.McpAvailable())
        if old.searching:
            known.append(facts.SearchWorks())
        return next((fact for fact in known if isinstance(fact, kind)), None)
