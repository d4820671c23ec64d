"""The task that restores indexes from backups, or from indexes that outlived them.

It only adds what an index lacks, so it never overwrites a newer write.
"""

import math
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hybridrag.backup.manifest import Manifest, best_first
from hybridrag.backup.snapshots import BackupSnapshot, IndexSnapshot, Snapshot
from hybridrag.backup.store import BackupStore, Damaged
from hybridrag.errors import InvalidInput
from hybridrag.jobs.backup import result_of, store_of
from hybridrag.jobs.job import PATIENCE, Job, require_none
from hybridrag.jobs.task import BackupTask
from hybridrag.readers.limits import MIB
from hybridrag.readers.walk import Patterns
from hybridrag.records import Document, Rejection
from hybridrag.state.backups import RestoreResult
from hybridrag.state.receipts import receipts
from hybridrag.sync.restore import keep_sources, restore_documents
from hybridrag.sync.store import characters

BATCH_DOCUMENTS = 128
BATCH_CHARACTERS = 4 * MIB
WAY_OUT = "To go on without it, set backup.restore to false."


async def restore(job: Job, task: BackupTask) -> None:
    """Chooses what to restore each index from, and goes on where the last Job stopped."""
    backups: list[Manifest] = []
    damaged: dict[str, str] = {}
    finder = None
    if task.settings:
        backups, damaged = await (store := store_of(job, task)).manifests()
        finder = _BackupFinder(store, task, job.client.config.namespace, backups, damaged)
    chosen: list[tuple[str, Snapshot]] = []
    if finder and task.name:
        chosen += await finder.named(task.name)
    else:
        for index in task.indexes:
            chosen += [(index, snapshot) for snapshot in await _newest(job, task, index, finder)]

    earlier = {(one.index, one.backup, one.occasion): one for one in job.progress.backups.restored}
    results = []
    for index, snapshot in chosen:
        occasion = task.new.get(index, task.occasion)
        start = RestoreResult(index=index, backup=snapshot.name, occasion=occasion)
        results.append(earlier.get((index, snapshot.name, occasion), start))
    listed = result_of(backups, {} if task.name else damaged)
    await job.report(
        total=sum(snapshot.size for _, snapshot in chosen),
        done=sum(one.written + one.passed_over for one in results),
    )
    for place, (_, snapshot) in enumerate(chosen):
        async for so_far in _fill(job, task, snapshot, results[place]):
            results[place] = so_far
            # The next Job starts here, so that it does not bring back what has been deleted since.
            await job.report(backups=job.progress.backups.model_copy(update={"restored": [*results]}))
    job.note(backups=listed.model_copy(update={"restored": results}))


@dataclass
class _BackupFinder:
    """Finds a whole backup to restore. It adds those that fail their checksums to `damaged`."""

    store: BackupStore
    task: BackupTask
    namespace: str
    backups: list[Manifest]
    damaged: dict[str, str]

    async def named(self, name: str) -> list[tuple[str, Snapshot]]:
        if not (backup := next((backup for backup in self.backups if backup.name == name), None)):
            lacks = f'There is no backup "{name[:100]}" in {self.store.settings.location}.'
            raise InvalidInput(self.damaged.get(name, lacks))
        if not (indexes := [index for index in self.task.indexes if index in backup.indexes]):
            raise InvalidInput(f"Backup {name} has only the indexes {', '.join(backup.indexes)}.")
        return [(index, await BackupSnapshot(self.store, backup, index).verified()) for index in indexes]

    async def best(self, index: str, kept_until: float | None) -> BackupSnapshot | None:
        """Only a newer backup from the stack's own namespace beats an index that was kept."""
        # Another namespace may belong to another team, whose stack happens to have the same name.
        namespaces = (self.namespace, self.store.settings.restore_from)
        backups = [backup for backup in self.backups if backup.namespace in namespaces]
        candidates = [
            backup
            for backup in best_first(backups, self.namespace, self.task.uid)
            if index in backup.indexes
            and (not kept_until or (backup.namespace == self.namespace and backup.time > kept_until))
        ]
        for backup in candidates:
            try:
                return await BackupSnapshot(self.store, backup, index).verified()
            except Damaged as error:
                self.damaged[backup.name] = str(error)
        if not kept_until and (candidates or (self.damaged and not backups)):
            faults = " ".join(list(self.damaged.values())[:3])
            raise InvalidInput(f"No backup of the index {index} can be used. {faults} {WAY_OUT}")
        return None


async def _newest(job: Job, task: BackupTask, index: str, finder: _BackupFinder | None) -> list[Snapshot]:
    """The newest whole copy of the index, after any newer part of one. With none, the index starts empty."""
    survivors = task.survivors.get(index, [])
    kept_until = max((survivor.time for survivor in survivors if survivor.is_complete), default=None)
    backup = await finder.best(index, kept_until) if finder else None
    since = backup.time if backup else kept_until or -math.inf
    newer = sorted((one for one in survivors if one.time >= since), key=lambda one: -one.time)
    return [*[await IndexSnapshot.open(job.client, one.name) for one in newer], *([backup] if backup else [])]


async def _fill(
    job: Job, task: BackupTask, snapshot: Snapshot, result: RestoreResult
) -> AsyncIterator[RestoreResult]:
    """Restores one snapshot, and gives the result so far after each batch."""
    client, index = job.client, result.index
    meta, is_new = await client.index(index).meta(), index in task.new
    await keep_sources(client, index, task.removed_sources)
    patterns = dict.fromkeys(await client.state.sources(index), Patterns())
    patterns |= {name: Patterns(exclude=exclude) for name, exclude in task.sources.get(index, {}).items()}
    # What a synced source lacks was deleted from it, and its next sync would delete that again.
    last_syncs = [] if is_new else (await receipts(client.state)).values()
    synced = {one.source for one in last_syncs if one.index == index and one.success and one.documents}

    def is_wanted(one: Document) -> bool:
        """A restore does not undo what an edit of the spec, or a sync that it can trust, took down."""
        if one.origin != "spec":
            return True
        return one.source in patterns.keys() - synced and not patterns[one.source].excludes(one.path or "")

    rejected: list[Rejection] = []
    async for batch in _batches(snapshot, result):
        wanted = {one.key: one for one in batch if is_wanted(one)}
        # A model can be swapped behind its name, and the embedder's id is then still the same.
        if not meta.has_same_model(snapshot.meta):
            wanted = {key: one.model_copy(update={"passages": None}) for key, one in wanted.items()}
        restored = await restore_documents(
            client, index, list(wanted.values()), "fill" if is_new else "add", embeds=True, patience=PATIENCE
        )
        written = [wanted[key] for key in restored.written]
        rejected += [Rejection(wanted[key], reason) for key, reason in restored.rejected.items()]
        sources = {one.source for one in batch if one.origin == "spec"}
        changes = {
            "written": result.written + len(written),
            "embedded": result.embedded
            + sum(not one.passages or one.embedder != meta.embedder.id for one in written),
            "passed_over": result.passed_over + len(batch) - len(written) - len(restored.rejected),
            "left_out": sorted({*result.left_out, *sources} - {*patterns}),
            "rejected": sorted({*result.rejected} - {one.key for one in batch} | {*restored.rejected}),
        }
        job.count(batch)
        yield (result := result.model_copy(update=changes))
    way_out = f" {WAY_OUT}" if is_new and task.settings else ""
    require_none(rejected, f"The index {index}", f" The rest of {snapshot.name} is in.{way_out}")


async def _batches(snapshot: Snapshot, so_far: RestoreResult) -> AsyncIterator[list[Document]]:
    """The documents that an earlier Job has not been through, and those that it could not store."""
    again = set(so_far.rejected)
    number = 0 if again else so_far.position
    batch, size = [], 0
    async for document in snapshot.documents(skip=number):
        if (number := number + 1) > so_far.position or document.key in again:
            batch.append(document)
            size += characters(document)
        if len(batch) >= BATCH_DOCUMENTS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
