"""The file that describes a backup. It is written last, so a backup that has one is complete."""

from hybridrag.index.layout import Meta
from hybridrag.spec import Model
from hybridrag.state.backups import BackupSummary

FORMAT = 1
DRILL_SECONDS = 7 * 24 * 3600


class Part(Model):
    """One gzipped file in the export format."""

    path: str
    documents: int
    size: int
    sha256: str


class IndexCopy(Model):
    """One index in a backup."""

    meta: Meta
    parts: list[Part]

    @property
    def documents(self) -> int:
        return sum(part.documents for part in self.parts)


class Manifest(Model):
    """One backup."""

    format: int = FORMAT
    name: str
    time: float
    namespace: str
    uid: str
    created: float
    """The last three are those of the stack that made it."""
    indexes: dict[str, IndexCopy]

    @property
    def summary(self) -> BackupSummary:
        return BackupSummary(
            **self.model_dump(include={"name", "time", "namespace", "uid"}),
            documents={name: index.documents for name, index in self.indexes.items()},
            size=sum(part.size for index in self.indexes.values() for part in index.parts),
        )


def best_first(backups: list[Manifest], namespace: str, uid: str) -> list[Manifest]:
    """A stack's own backups, then those from its namespace, then the others; and of each, the newest.

    A stack that began while an older one was still making backups is probably a drill, with stale documents.
    So its backups count as a week older. One that has really taken over outlives that.
    """

    def rank(backup: Manifest) -> tuple[bool, bool, float]:
        is_drill = any(other.created < backup.created < other.time for other in backups)
        return backup.uid == uid, backup.namespace == namespace, backup.time - DRILL_SECONDS * is_drill

    return sorted(backups, key=rank, reverse=True)
