"""What the remedies have learnt about the backups. The status keeps it for an operator that restarts."""

import time
from dataclasses import dataclass
from datetime import datetime

from hybridrag.backup.task import Listed, is_about
from hybridrag.spec import Backup
from hybridrag.values import fingerprint
from hybridrag_operator.api.status import BackupStatus, timestamp
from hybridrag_operator.observation.facts import Fact
from hybridrag_operator.observation.jobs import created
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

FIRST_RETRY, SLOWEST_RETRY = 30, 900


@dataclass(frozen=True)
class Backups(Fact):
    """The stack's backups, if it makes any."""

    step = "Backup"
    status: BackupStatus | None

    def status_fields(self) -> dict[str, object]:
        return {"backup": self.status}


@dataclass
class Record:
    """Shared by the passes and the remedies of one spec."""

    settings: Backup
    status: BackupStatus
    is_busy: bool = False
    """Whether a remedy is waiting for the Job."""
    failures: int = 0
    retry: float = 0
    keys: str = ""
    """The version of the bucket's Secret."""

    @classmethod
    def of(cls, stack: Stack, settings: Backup) -> "Record":
        topic: Topic[Record] = Topic("Backups")
        if not (record := stack.memory.recall(topic, settings)):
            status = stack.last_status.backup or BackupStatus(location=settings.location)
            if status.location != settings.location:
                status = BackupStatus(
                    location=settings.location, restores=status.restores, request=status.request
                )
            stack.memory.keep(topic, settings, record := cls(settings, status))
            record.update(progress=None)
        return record

    def update(self, **changes: object) -> None:
        self.status = self.status.model_copy(update=changes)

    def fail(self, cause: str) -> None:
        self.update(last_error=cause, store_proof=None)
        self.retry = time.time() + min(SLOWEST_RETRY, FIRST_RETRY * 2 ** min(self.failures, 10))
        self.failures += 1

    def see_keys(self, version: str) -> None:
        if version != self.keys:
            self.keys, self.retry = version, 0

    def pass_over(self, damaged: list[str], own: list[Listed]) -> None:
        """A damaged backup is not the last good one, and so the time that it stood for is made up for."""
        self.update(damaged=damaged[:10] or None)
        if any(is_about(fault, self.status.last_backup) for fault in damaged):
            good = next((one for one in own if not any(is_about(fault, one.name) for fault in damaged)), None)
            self.update(last_backup=good and good.name, last_success=good and timestamp(good.time))

    def due(self, stack: Stack) -> float | None:
        """A time that was missed is made up for, once."""
        last = self.status.last_success
        since = datetime.fromisoformat(last).timestamp() if last else created(stack.resource)
        return self.settings.due_after(since) if stack.last_status.documents else None

    @property
    def store_print(self) -> str:
        return fingerprint(self.settings.model_dump(include={"bucket", "volume"}), self.keys)
