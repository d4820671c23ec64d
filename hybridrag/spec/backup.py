"""When a stack is backed up, and where to."""

from datetime import UTC, datetime
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import Field, StringConstraints, field_validator

from hybridrag.spec.base import Folder, Model, ObjectName, Rule
from hybridrag.spec.bucket import Bucket

CRON = r"^[-*/,0-9]+( [-*/,#0-9A-Za-z]+){4}$"


class BackupVolume(Model):
    """A folder on a claim."""

    claim_name: ObjectName
    """PersistentVolumeClaim to write to."""
    path: Folder = ""
    """Folder within the volume."""


class Backup(Model):
    """Scheduled copies of every index, with its vectors."""

    schedule: Annotated[str, StringConstraints(pattern=CRON, max_length=200)] = "0 3 * * *"
    """When to make one: the five fields of cron, in UTC."""
    bucket: Bucket | None = None
    """Keep them in an object store."""
    volume: BackupVolume | None = None
    """Keep them on a claim, which is lost with its namespace."""
    keep: Annotated[int, Field(ge=1, le=500)] = 7
    """How many of this stack's backups to keep."""
    restore: bool = True
    """When an index has to be created from nothing, fill it from the last backup first."""
    restore_from: ObjectName | None = None
    """Another namespace, whose stack of this name gives its backups to this one: for a drill or a move."""

    rules = (
        Rule(
            "backup takes either bucket or volume",
            "has(self.bucket) != has(self.volume)",
            lambda self: bool(self.bucket) != bool(self.volume),
        ),
    )

    @field_validator("schedule")
    @classmethod
    def _comes_round(cls, schedule: str) -> str:
        try:
            next(CronSim(schedule, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"cron cannot follow this schedule. {error}".strip()) from None
        return schedule

    def due_after(self, time: float) -> float:
        return next(CronSim(self.schedule, datetime.fromtimestamp(time, UTC))).timestamp()

    @property
    def location(self) -> str:
        """Where the backups are kept, in words for a message."""
        if self.bucket:
            return self.bucket.url.rstrip("/") + (
                f" at {self.bucket.endpoint}" if self.bucket.endpoint else ""
            )
        assert self.volume
        return f"the claim {self.volume.claim_name}/{self.volume.path.strip('/')}".rstrip("/")
