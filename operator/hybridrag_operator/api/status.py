"""The status types. Conditions follow kstatus, so that Argo CD and Flux can wait on a stack."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from hybridrag.spec import Model
from hybridrag.spec.models import Splitter
from hybridrag.state.receipts import SkippedItem

StepState = Literal["InSync", "Working", "Waiting", "Pending", "Stalled"]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Condition(Model):
    """One thing that is or is not true of the stack."""

    type: str
    """`Ready`, `SearchReady`, `AnswersReady`, `SourcesFresh`, `Reconciling`, `Stalled`, `Suspended` or
    `LanguagesUnread`."""
    status: Literal["True", "False"]
    """Whether it holds."""
    reason: str
    """The step or circumstance that decides it."""
    message: str
    """What happened, and what to do."""
    last_transition_time: Time
    """When `status` last changed."""
    observed_generation: int
    """Generation of the spec that it describes."""


class StepStatus(Model):
    """Where one step stands."""

    name: str
    """Name of the step."""
    state: StepState
    """`Working` on a remedy, `Waiting` on something outside, or `Pending` on an earlier step."""
    message: str | None = None
    """What it found."""
    synced_generation: int | None = None
    """Last generation for which it was in sync. A fix within that generation counts as a repair."""


class Endpoints(Model):
    """Where clients reach the stack."""

    mcp: str
    """Streamable HTTP."""
    sse: str
    """Server-sent events."""
    opensearch: str
    """OpenSearch."""
    dashboards: str | None = None
    """OpenSearch Dashboards."""


class SecurityStatus(Model):
    """What a plain client of the secured OpenSearch needs."""

    reader_secret: str
    """Secret with the `username` and `password` of a login that can only read."""
    writer_secret: str
    """The same for a login that can also write documents."""
    ca_config_map: str
    """ConfigMap with the CAs to trust, under `ca.crt`."""


class IndexStatus(Model):
    """One declared index, by its names in OpenSearch."""

    name: str
    """Name in the spec."""
    alias: str
    """What OpenSearch clients read and write."""
    serving: str
    """Index behind the alias."""
    model: str
    """Embedding model of that index."""
    revision: str | None = None
    """The commit, or the digest of a folder, at which that model is pinned."""
    splitter: Splitter | None = None
    """How that index cuts documents into passages."""
    ingest_pipeline: str | None = None
    """Applied to every write."""
    hybrid_pipeline: str | None = None
    """Applied to every search."""
    rag_pipeline: str | None = None
    """Name it as `search_pipeline` to get an answer."""


class SourceStatus(Model):
    """One source and its last sync."""

    name: str
    """Name in the spec."""
    added_in: int | None = None
    """Generation of the spec that first had it."""
    documents: int = 0
    """Its documents in the index."""
    whole: bool | None = None
    """Whether its first sync has ended, vectors included. Later syncs do not take that back."""
    progress: str | None = None
    """How far the running sync is."""
    revision: str | None = None
    """What was last synced."""
    written: int | None = None
    """Documents that the last sync wrote."""
    deleted: int | None = None
    """Documents that the last sync deleted."""
    skipped: list[SkippedItem] | None = None
    """The first files and records that it could not index."""
    skipped_count: int | None = None
    """How many there were."""
    last_success: Time | None = None
    """When a sync last ended well."""
    last_error: str | None = None
    """Why the last sync failed, if it did."""


class RemovedSourceStatus(Model):
    """A source that has left the spec, or this index, and whose documents are not yet deleted."""

    name: str
    """Its name in the earlier spec."""
    index: str
    """The index that holds them."""
    removed_in: int
    """Generation of the spec that first lacked it."""
    documents: int
    """How many are left."""
    waits_for: list[str] = []
    """Sources that may be taking its place. Its documents stay until each of these has its own."""


class VectorsStatus(Model):
    """The documents of one index that are found by keyword only."""

    index: str
    """Name in the spec."""
    waiting: int
    """Documents that are still to be embedded."""
    refused: int | None = None
    """Documents with a passage that could not be embedded. The step `Vectors` names one, with the cause."""
    time_left: str | None = None
    """An estimate; absent while nothing is being embedded."""
    detour: str | None = None
    """`Pipelines`: why ML Commons embeds them, and not the stack's own server, which is faster."""


class RecordsStatus(Model):
    """What other OpenSearch clients have written to one index."""

    index: str
    """Name in the spec."""
    waiting: int = 0
    """Their documents that wait to be checked, or to get their passages and vectors."""
    checked: dict[str, int] = {}
    """Sequence number up to which each shard has been checked."""


class RestoreStatus(Model):
    """What became of an index that was created from nothing."""

    index: str
    """Name in the spec."""
    time: Time
    """When the restore ended."""
    backup: str | None = None
    """The backup, or the kept index, that it was filled from; absent if there was none."""
    documents: int = 0
    """Documents that were restored."""
    embedded: int = 0
    """Those of them that had to be embedded again."""
    left_out: list[str] | None = None
    """Sources in the backup that the spec does not give this index."""
    sources_synced: Time | None = None
    """When the sources had all synced after it."""


class RequestStatus(Model):
    """The answer to `hybridrag backup` or `hybridrag restore`."""

    id: str
    """Names the request."""
    succeeded: bool
    """Whether it was carried out."""
    message: str
    """What was done, or why not."""


class BackupStatus(Model):
    """A stack's backups."""

    location: str
    """Where they are kept."""
    last_backup: str | None = None
    """Name of the last good one that this stack made."""
    last_success: Time | None = None
    """When that one was complete and verified."""
    due: Time | None = None
    """When the next is due; absent while the stack is empty."""
    progress: str | None = None
    """What the running Job is doing."""
    last_error: str | None = None
    """Why the store cannot be used, or the last backup failed."""
    damaged: list[str] | None = None
    """Backups that were found damaged, and passed over."""
    damaged_names: list[str] | None = None
    """The names of those backups, in the same order."""
    restores: list[RestoreStatus] | None = None
    """The last restore of each index that was created from nothing."""
    request: RequestStatus | None = None
    """The last request that was answered."""
    store_proof: str | None = None
    """Fingerprint of the store's settings that last worked. While it matches, the store is not tried."""


class HistoryEntry(Model):
    """A repair, or a change in a condition."""

    time: Time
    """When it happened."""
    reason: str
    """As in the Event: `Repaired`, or a transition such as `Ready`, `NotReady` or `Stalled`."""
    step: str | None = None
    """The step concerned."""
    message: str
    """What happened."""


class Status(Model):
    """What the operator last saw of a stack."""

    # Flux takes an object with no status for a ready one.
    observed_generation: int = -1
    """Generation of the spec that this status describes."""
    conditions: list[Condition] | None = None
    """Summary of the steps."""
    step: str | None = None
    """The step at work or at fault."""
    steps: list[StepStatus] | None = None
    """Each step, in order."""
    endpoints: Endpoints | None = None
    """Addresses of the stack."""
    security: SecurityStatus | None = None
    """Logins and CA, while `opensearch.security` is on."""
    token_secrets: list[str] | None = None
    """Secrets with the tokens of the entries in `mcp.access`."""
    documents: int | None = None
    """Documents in all indexes."""
    indexes: list[IndexStatus] | None = None
    """Names in OpenSearch."""
    sources: list[SourceStatus] | None = None
    """Each source's last sync."""
    removed_sources: list[RemovedSourceStatus] | None = None
    """Sources whose documents are about to be deleted."""
    vectors: list[VectorsStatus] | None = None
    """Each index that has documents still to embed."""
    records: list[RecordsStatus] | None = None
    """Each index's documents that wait to be mended."""
    backup: BackupStatus | None = None
    """Backups and restores, while `spec.backup` is set."""
    repairs: int | None = None
    """Repairs so far."""
    history: list[HistoryEntry] | None = None
    """The latest transitions and repairs, oldest first."""
    llm_proof: str | None = None
    """Fingerprint of the LLM set-up that last answered. While it matches, the LLM is not asked again."""
    last_handled_reconcile: str | None = None
    """Value of the `hybridrag.dev/reconcile` annotation that was last acted on."""

    def condition(self, type: str) -> Condition | None:
        return next((condition for condition in self.conditions or () if condition.type == type), None)

    def holds(self, type: str) -> bool:
        condition = self.condition(type)
        return condition is not None and condition.status == "True"


def status_of(resource: Mapping[str, Any]) -> Status:
    try:
        return Status.model_validate(resource.get("status", {}), extra="ignore")
    except ValidationError:
        return Status()
