"""What the remedies have learnt about the backups. The status keeps it for an operator that restarts."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from hybridrag.spec import Backup
from hybridrag.values import fingerprint
from hybridrag_operator.api.status import BackupStatus
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack


@dataclass
class BackupState:
    """The passes and the remedies of one spec share it."""

    settings: Backup
    status: BackupStatus
    is_busy: bool = False
    """Whether a remedy is waiting for the Job."""
    keys: str = ""
    """The version of the bucket's Secret."""

    @classmethod
    def of(cls, stack: Stack, settings: Backup) -> "BackupState":
        topic: Topic[BackupState] = Topic("Backups")
        if not (state := stack.memory.recall(topic, settings)):
            status = stack.last_status.backup or BackupStatus(location=settings.location)
            if status.location != settings.location:
                status = BackupStatus(
                    location=settings.location, restores=status.restores, request=status.request
                )
            stack.memory.keep(topic, settings, state := cls(settings, status))
            state.update(progress=None)
        return state

    def update(self, **changes: object) -> None:
        self.status = self.status.model_copy(update=changes)

    @property
    def damaged(self) -> dict[str, str]:
        """For each damaged backup, by name, a sentence that says how."""
        sentences = self.status.damaged or []
        return dict(zip(self.status.damaged_names or sentences, sentences, strict=False))

    @damaged.setter
    def damaged(self, damaged: dict[str, str]) -> None:
        first = dict(islice(damaged.items(), 10))
        self.update(damaged_names=list(first) or None, damaged=list(first.values()) or None)

    def due(self, stack: Stack) -> float | None:
        """When the next backup is due. A time that was missed is made up for, once."""
        last = self.status.last_success
        since = datetime.fromisoformat(last).timestamp() if last else stack.created
        return self.settings.due_after(since) if stack.last_status.documents else None

    @property
    def store_fingerprint(self) -> str:
        return fingerprint(self.settings.model_dump(include={"bucket", "volume"}), self.keys)
