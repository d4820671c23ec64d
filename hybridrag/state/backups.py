"""What a Job that works on backups reports."""

from hybridrag.spec import Model


class BackupSummary(Model):
    """One backup, as `hybridrag restore` lists it."""

    name: str
    time: float
    namespace: str
    uid: str
    documents: dict[str, int]
    size: int


class RestoreResult(Model):
    """What a restore has done for one index."""

    index: str
    backup: str
    """The name of the backup, or of the surviving index, that it read."""
    occasion: str = ""
    """Tells this restore from an earlier one. A rollout or an edit of the spec does not change it."""
    written: int = 0
    embedded: int = 0
    """How many of the written documents had to be embedded again."""
    passed_over: int = 0
    """How many were not written, since the index or their source has something newer."""
    left_out: list[str] = []
    """Sources that were passed over because the spec does not give them to this index."""
    rejected: list[str] = []
    """Keys of documents that the index would not take. The next Job tries them again."""

    @property
    def position(self) -> int:
        """How many of the documents it has been through."""
        return self.written + self.passed_over + len(self.rejected)


class BackupResult(Model):
    """What the Job has done so far."""

    made: BackupSummary | None = None
    restored: list[RestoreResult] = []
    damaged: dict[str, str] = {}
    """For each backup that could not be used, by name, a sentence that says why."""
    backups: list[BackupSummary] = []
    """The newest in the store, whichever stack of this name made them."""


def about_left_out(sources: list[str]) -> str:
    """A sentence to add to the report of a restore, with its leading space."""
    advice = "To get one back, name it in `hybridrag restore --source`."
    return f" Sources that the spec lacks were left out: {', '.join(sources)}. {advice}" if sources else ""
