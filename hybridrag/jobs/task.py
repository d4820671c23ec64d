"""What the operator can ask of a Job."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from hybridrag.index.history import Checkpoint
from hybridrag.spec import Backup, Model, Source
from hybridrag.state.progress import progress_key
from hybridrag.values import fingerprint

TASK_VARIABLE = "HYBRIDRAG_TASK"
IndexKind = Literal["mend", "embed", "copy", "adopt"]
BackupKind = Literal["backup", "restore", "list"]


class BaseTask(Model):
    """What every task has."""

    kind: str
    index: str = ""
    """The name in the spec of the index that it works on, if it works on only one."""
    occasion: str = ""
    """Tells this task from an earlier one that asked for the same."""

    @property
    def source_name(self) -> str:
        return ""

    @property
    def fingerprint(self) -> str:
        """A Job that is running goes on for as long as a task with this fingerprint is wanted."""
        return fingerprint(self.dump())

    @property
    def key(self) -> str:
        """Where its Job's progress is in the state index."""
        return progress_key(self.kind, self.index, self.source_name)


class SourceTask(BaseTask):
    """Syncs a declared source, or first runs the source's own container."""

    kind: Literal["sync", "container"]
    source: Source

    @property
    def source_name(self) -> str:
        return self.source.name

    @property
    def fingerprint(self) -> str:
        """It leaves out the occasion, so a sync that is under way ends before the next one starts."""
        return fingerprint(self.index, self.source.dump() | {"interval": None})

    @property
    def request(self) -> str:
        """How a receipt names this task."""
        return f"{self.fingerprint}-{self.occasion}"


class IndexTask(BaseTask):
    """Embeds, mends or copies the records of one index."""

    kind: IndexKind
    reads: str
    writes: str
    """Both are names of indexes in OpenSearch, and never of aliases."""
    since: Checkpoint = {}
    pods: int = 1
    """How many pods of the stack's own model server it may have to keep busy."""


class Survivor(Model):
    """An index that a rollout kept or was filling when the one that served was lost."""

    name: str
    time: float
    """Its documents are at least as new as this."""
    is_complete: bool


class BackupTask(BaseTask):
    """Makes, restores or lists backups. There is one at a time, so two pods never want one volume."""

    kind: BackupKind
    settings: Backup | None = None
    """None for a restore that reads only survivors."""
    uid: str
    created: float
    """The stack's uid, and when it was created."""
    indexes: dict[str, float] = {}
    """For each index that is concerned, the time since which it has served. Another time is another index."""
    new: dict[str, str] = {}
    """The indexes that wait to be restored, each with the uuid of the index that replaced the lost one."""
    survivors: dict[str, list[Survivor]] = {}
    sources: dict[str, dict[str, list[str]]] = {}
    """For each index, the sources that it has or is to have, each with its `exclude`."""
    name: str | None = None
    """The backup to restore, if a person chose one."""
    removed_sources: list[str] = []
    """Sources that the spec lacks, and that the person wants back."""


Task = SourceTask | IndexTask | BackupTask


def parse_task(text: str) -> Task:
    return TypeAdapter(Annotated[Task, Field(discriminator="kind")]).validate_json(text)
