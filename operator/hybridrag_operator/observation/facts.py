"""What the steps of one pass establish for those that follow."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeVar, cast

from hybridrag.index.counts import IndexCounts
from hybridrag.models.card import Pin
from hybridrag_operator.api.status import IndexStatus, SourceStatus
from hybridrag_operator.findings import Needs
from hybridrag_operator.observation.catalogue import Catalogue


class Fact:
    """A step's result. It exists only once the step has observed it."""

    step: ClassVar[str]
    """The step that publishes it."""


F = TypeVar("F", bound=Fact)


class Facts:
    """The facts of one pass, by their type."""

    def __init__(self) -> None:
        self._known: dict[type[Fact], Fact] = {}
        self.status: dict[str, object] = {}
        """The fields that steps have set in the status. Any other keeps its last value."""

    def publish(self, fact: Fact) -> None:
        assert type(fact) not in self._known, f"{fact.step} has published twice"
        self._known[type(fact)] = fact

    def get(self, kind: type[F]) -> F | None:
        """Gives the fact, or None if it is unknown. This is for a step that can work without it."""
        return cast(F | None, self._known.get(kind))

    def need(self, kind: type[F]) -> F:
        """Gives the fact. If it is unknown, the calling step ends here, and waits for it."""
        if (fact := self.get(kind)) is None:
            raise Needs(kind.step)
        return fact


@dataclass(frozen=True)
class Certified(Fact):
    """With security on, the files that pods need for TLS exist."""

    step = "Certificates"
    trusted: str
    """The CAs that clients trust."""
    admin: ssl.SSLContext | None
    """Presents the certificate that may manage users and roles. None while the CA is being made anew."""


@dataclass(frozen=True)
class Cluster(Fact):
    """OpenSearch answers, and the stack's primary shards are allocated."""

    step = "OpenSearch"
    state: object
    """Changes whenever OpenSearch's cluster state does."""
    catalogue: Catalogue
    plugins: frozenset[str]
    """The plugins that every node has."""
    has_ml_nodes: bool
    activity: object = field(default_factory=object)
    """Changes with `state`, and with any write in the cluster. If that is unknown, it always changes."""


@dataclass(frozen=True)
class MlAllowed(Fact):
    """ML Commons' settings allow what the stack needs."""

    step = "Settings"


@dataclass(frozen=True)
class ServedModels(Fact):
    """Every pod of the stack's own model server has been started with these models."""

    step = "ModelServer"
    models: tuple[str, ...]


class LiveModel(NamedTuple):
    """An embedding model that has just returned a vector."""

    id: str | None
    """Its id in ML Commons; None in `Direct`."""
    vector: list[float]
    pin: Pin | None = None
    """Set for a model from the stack's own server that no index has yet."""


@dataclass(frozen=True)
class LiveModels(Fact):
    """The embedding models that are known to work."""

    step = "EmbeddingModel"
    by_weights: Mapping[str, LiveModel]


@dataclass(frozen=True)
class LlmAnswered(Fact):
    """The LLM has answered as it is set up now."""

    step = "Connector"
    model_id: str | None = None
    """The id of the connector's model in ML Commons; None in `Direct`."""


@dataclass(frozen=True)
class BoundPipelines(Fact):
    """Which pipelines name the live models."""

    step = "Pipelines"
    indexes: frozenset[str]
    """Indexes, existing or planned, whose ingest and hybrid pipelines are in place."""
    reach_llm: bool
    """Whether every RAG pipeline leads to the LLM."""


@dataclass(frozen=True)
class Indexes(Fact):
    """The declared indexes, as they serve."""

    step = "Index"
    serving: tuple[str, ...]
    """The names in the spec of the indexes whose alias works."""
    statuses: tuple[IndexStatus, ...]


@dataclass(frozen=True)
class Documents(Fact):
    """What the indexes hold."""

    step = "Documents"
    are_whole: bool
    """Whether every source has synced for its current spec, and has got its vectors."""
    sources: tuple[SourceStatus, ...]
    counts: Mapping[str, IndexCounts] = field(default_factory=dict)
    """The counts of each index, by its name in the spec."""


@dataclass(frozen=True)
class McpAvailable(Fact):
    """A client with the token reaches an MCP pod through the Service."""

    step = "McpServer"


@dataclass(frozen=True)
class SearchWorks(Fact):
    """A hybrid query has just worked in every index."""

    step = "Checks"
