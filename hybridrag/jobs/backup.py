"""The tasks that make a backup, and that list those in the store."""

import asyncio
import gzip
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from secrets import token_hex

from hybridrag.backup.manifest import IndexCopy, Manifest, Part
from hybridrag.backup.store import BackupStore
from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.jobs.job import Job
from hybridrag.jobs.task import BackupTask
from hybridrag.readers.limits import MIB
from hybridrag.runtime.heartbeat import beat
from hybridrag.state.backups import BackupResult
from hybridrag.sync.export import export_lines
from hybridrag.sync.store import Store

PART_BYTES = 32 * MIB
"""A part's size before compression. A part is held in memory, so this bounds a Job's memory."""
MOST_LISTED = 1000


def store_of(job: Job, task: BackupTask) -> BackupStore:
    assert task.settings
    return BackupStore(job.client, task.settings, task.uid, job.folder)


def result_of(backups: list[Manifest], damaged: dict[str, str]) -> BackupResult:
    return BackupResult(backups=[backup.summary for backup in backups[:MOST_LISTED]], damaged=damaged)


async def list_backups(job: Job, task: BackupTask) -> None:
    job.note(backups=result_of(*await store_of(job, task).manifests()))


async def back_up(job: Job, task: BackupTask) -> None:
    """Copies every index to the store, and then deletes the backups that are no longer kept."""
    store, started = store_of(job, task), time.time()
    name = f"{datetime.fromtimestamp(started, UTC):%Y%m%d-%H%M%S}-{token_hex(2)}"
    backups, damaged = await store.manifests()
    earlier = [manifest for manifest in backups if manifest.uid == task.uid]
    # What a killed Job left would otherwise fill the store while backups keep failing.
    await store.delete_own(but={*(manifest.name for manifest in earlier), *damaged})

    indexes = {index: Store(job.client, index) for index in task.indexes}
    await job.report(total=sum([await one.target.count() for one in indexes.values()]))
    copies = {}
    for index, one in indexes.items():
        parts: list[Part] = []
        async for lines in _in_parts(export_lines(one, await one.listing(None), vectors=True)):
            content = await asyncio.to_thread(gzip.compress, b"".join(lines), 3)
            parts.append(
                await store.add_part(name, f"{index}/{len(parts) + 1:05}.jsonl.gz", content, len(lines))
            )
            job.count(lines)
        meta = await one.target.meta(fresh=True)
        if meta.since != task.indexes[index]:
            raise Unavailable(f"The index {index} was replaced while it was being backed up.")
        copies[index] = IndexCopy(meta=meta, parts=parts)
    if not any(copy.documents for copy in copies.values()):
        raise InvalidInput("The stack holds no documents, so it makes no backup.")

    namespace = job.client.config.namespace
    manifest = Manifest(
        name=name, time=started, namespace=namespace, uid=task.uid, created=task.created, indexes=copies
    )
    await store.complete(manifest)
    await store.delete_own(but={*_kept([manifest, *earlier], store.settings.keep), *damaged})
    job.note(backups=result_of(*await store.manifests()).model_copy(update={"made": manifest.summary}))


def _kept(newest_first: list[Manifest], keep: int) -> set[str]:
    """The newest few, and the last backup of each index that has since left the spec."""
    last_of = {
        index: backup.name
        for backup in reversed(newest_first)
        for index, copy in backup.indexes.items()
        if copy.documents or backup is newest_first[0]
    }
    return {*(backup.name for backup in newest_first[:keep]), *last_of.values()}


async def _in_parts(lines: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    async for line in lines:
        beat()
        part.append(line)
        if (size := size + len(line)) >= PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part
