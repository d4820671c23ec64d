"""What the history tells of backups. One that works is routine, and is not told."""

from collections.abc import Iterator

from hybridrag.state.backups import about_left_out
from hybridrag_operator.api.status import BackupStatus, RestoreStatus


def backup_news(before: BackupStatus | None, now: BackupStatus | None) -> Iterator[tuple[str, str]]:
    """Each entry's reason and message."""
    if not now:
        return
    before = before or BackupStatus(location=now.location)
    yield from (
        ("BackupDamaged", fault) for fault in now.damaged or () if fault not in (before.damaged or ())
    )
    if now.last_error and not before.last_error:
        yield "BackupFailed", now.last_error
    known = {(restore.index, restore.time): restore for restore in before.restores or ()}
    for restore in now.restores or ():
        if not (earlier := known.get((restore.index, restore.time))):
            yield _restored(restore, now.location)
        elif restore.backup and restore.sources_synced and not earlier.sources_synced:
            yield (
                "SyncedAfterRestore",
                f"The sources have synced since the index {restore.index} was restored.",
            )


def _restored(restore: RestoreStatus, location: str) -> tuple[str, str]:
    if not restore.backup:
        return "NothingToRestore", (
            f"The index {restore.index} starts empty: {location} has no backup of it from this namespace, "
            "or from one in backup.restoreFrom. `hybridrag restore` lists all that it has."
        )
    return "Restored", (
        f"The index {restore.index} got {restore.documents:,} documents from {restore.backup}, "
        f"and {restore.embedded:,} of them were embedded again.{about_left_out(restore.left_out or [])}"
    )
