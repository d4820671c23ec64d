"""What the operator asks of a Job that works on backups, and the account that it gets."""

from pathlib import Path
from typing import Literal

from hybridrag.spec import Backup, Model
from hybridrag.upkeep.task import Errand

BACKUP_VARIABLE = "HYBRIDRAG_BACKUP"
MOUNT = Path("/backups")
Action = Literal["backup", "restore", "list"]


class BackupTask(Errand):
    """Work on a stack's backups. There is one at a time, so a volume is never wanted by two pods."""

    action: Action
    settings: Backup
    uid: str
    created: float
    """The stack's, as Kubernetes has them."""
    occasion: str = ""
    """Tells this task from the last one of its kind."""
    indexes: dict[str, float] = {}
    """For each index that is concerned, the time since which it has served. Another time is another index."""
    new: list[str] = []
    """Those of them that were created from nothing, and wait to be restored."""
    name: str | None = None
    """The backup to restore, if a person chose one."""

    @property
    def _key(self) -> str:
        return f"progress/{self.action}"


def damage(name: str, fault: str) -> str:
    return f"Backup {name} is damaged: {fault}."


def is_about(sentence: str, name: str | None) -> bool:
    """Whether a sentence from `damage` names this backup."""
    return sentence.startswith(f"Backup {name} ")


class Listed(Model):
    """One backup in the store."""

    name: str
    time: float
    namespace: str
    uid: str
    documents: dict[str, int]
    size: int


class Restored(Model):
    """What a restore has done for one index."""

    index: str
    backup: str
    written: int = 0
    embedded: int = 0
    """Those written whose vectors could not be used."""
    passed_over: int = 0
    """The index, or a source that has synced, had something newer to say of these."""


class Account(Model):
    """What the Job has done so far."""

    is_done: bool = False
    made: Listed | None = None
    restored: list[Restored] = []
    damaged: list[str] = []
    """A sentence for each backup that could not be used."""
    want_windows: list[str] = []
    """New indexes that were left empty, since their backup's vectors fit only the splitter `windows`."""
    backups: list[Listed] = []
    """The newest in the store, whichever stack of this name made them."""
