"""All that a stack's loop and its steps may ask of the place where the stack runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from hybridrag.errors import Unavailable
from hybridrag.jobs.task import Task
from hybridrag.runtime.config import Config
from hybridrag.spec import KeyReference, SecretKey, Source
from hybridrag.values import Json
from hybridrag_operator.api.backups import BackupList
from hybridrag_operator.api.resource import Resource
from hybridrag_operator.api.status import HistoryEntry
from hybridrag_operator.findings import Findings


class PlatformError(Unavailable):
    """The platform refused a request, with an HTTP `status`. If it did not answer, `status` is None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class JobSpec(NamedTuple):
    """A Job to start."""

    config: Config
    task: Task
    keys: list[KeyReference]
    """What it must be able to read to search and write."""
    attempt: str


@dataclass(frozen=True)
class JobState:
    """A Job that exists. From `kind` to `occasion`, it describes its task."""

    name: str
    uid: str
    kind: str
    index: str
    source: str
    fingerprint: str
    occasion: str
    attempt: str
    created: float
    phase: Literal["active", "succeeded", "failed"]
    is_leaving: bool

    def has(self, task: Task) -> bool:
        return (self.kind, self.fingerprint) == (task.kind, task.fingerprint) and not self.is_leaving


class JobHealth(NamedTuple):
    has_started: bool
    is_outdated: bool = False
    """Whether it has yet to start, and would now be made differently."""
    trouble: str | None = None
    """Why it cannot start, or why it was killed."""


class Node(NamedTuple):
    """A node of the OpenSearch cluster, as it describes itself."""

    version: str
    roles: list[str]
    plugins: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class Server:
    """A workload that runs for as long as the stack does."""

    waits_for: str | None = None
    """A step that must get further first. Until then, processes that work are not replaced."""


@dataclass(frozen=True)
class OpenSearch(Server):
    """The managed OpenSearch."""

    members: Mapping[str, Node]
    """The nodes that are in the cluster now, by name."""
    is_settled: bool
    """Whether no shard is still recovering."""
    to_restart: Collection[str] = ()
    """The ids of instances to restart when that is safe."""


@dataclass(frozen=True)
class McpServer(Server):
    keys: list[KeyReference]
    token_uids: Mapping[str, str] | None
    """The uid of each generated token's Secret, by name. None while one is missing."""


@dataclass(frozen=True)
class ModelServer(Server):
    """The stack's own model server. With no models, there is none."""

    required: list[str]
    optional: list[str]
    """Models that it starts without, if they cannot be had."""
    is_busy: bool
    """Whether there is work for `maxReplicas` instances."""


@dataclass(frozen=True)
class Dashboards(Server):
    credentials: str
    """Changes with its password and its CAs, which it reads only when it starts."""


@dataclass(frozen=True)
class SecurityFiles:
    """The security plugin's first configuration, and the CAs that clients are given."""

    trusted: str | None


@dataclass(frozen=True)
class Folder:
    """The folder that a source's own container fills."""

    source: Source


Workload = OpenSearch | ModelServer | McpServer | Dashboards | SecurityFiles | Folder
MCP_RESTART = "The MCP pods are replaced one by one, with no outage."


class ServerState(NamedTuple):
    """A server as it runs now, which may not yet be as the spec says."""

    is_available: bool
    is_current: bool = True
    """Whether all its instances run the operator's own release."""
    is_secure: bool = False
    secrets: Collection[SecretKey] = ()
    instances: Mapping[str, str] = {}
    """The id of each instance, by name. A restart gives it another."""


@dataclass(frozen=True)
class Secret:
    """A Secret or a ConfigMap, which need not exist."""

    name: str
    exists: bool = False
    values: Mapping[str, str] = field(default_factory=dict)
    uid: str = ""
    version: str = ""
    annotations: Mapping[str, str] = field(default_factory=dict)
    owner: Literal["this stack", "another stack", "user"] = "user"
    is_retained: bool = True
    """Whether it stays when the stack is deleted."""


class Platform(Protocol):
    """The platform of one stack. Any call may raise PlatformError."""

    # Jobs

    async def jobs(self) -> list[JobState]: ...

    async def job(self, task: Task) -> JobState | None:
        """The Job that has this task's place, whatever its own task is. A place holds one at a time."""

    async def job_health(self, job: JobState, spec: JobSpec) -> JobHealth: ...

    async def start_job(self, spec: JobSpec) -> None: ...

    async def stop_job(self, job: JobState) -> None: ...

    def folder_version(self, source: Source) -> str | None:
        """A value that changes when the source's files do, if the platform watches them."""

    # Servers

    def keep(self, config: Config, workload: Workload) -> Findings:
        """Observes what differs between the workload and the spec. The findings carry the remedies."""

    async def server(self, component: Literal["opensearch", "models", "mcp"]) -> ServerState | None: ...

    async def images_without_security(self) -> set[str]:
        """The images that OpenSearch ran when it was last seen, if they lacked the security plugin."""

    # Secrets

    async def read(self, kind: str, name: str) -> Secret: ...

    async def write_secret(self, config: Config, component: str, secret: Secret) -> None:
        """Creates it, or adds its values and annotations to those that are there."""

    async def delete_secret(self, secret: Secret) -> None: ...

    # The stack itself

    async def exists(self) -> bool: ...

    async def write_status(self, status: Json) -> Resource:
        """Returns the stack's resource as it then is."""

    async def send_event(self, entry: HistoryEntry, *, is_warning: bool) -> None: ...

    async def publish_backups(self, config: Config, backups: BackupList) -> None: ...

    def forget(self) -> None:
        """Drops whatever it has cached, since something has changed."""
