"""Making a backup, and deleting those that are no longer kept."""

import asyncio
import gzip
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from secrets import token_hex

from hybridrag.backup.archive import Archive
from hybridrag.backup.export import export_lines
from hybridrag.backup.manifest import IndexCopy, Manifest, Part
from hybridrag.backup.task import Account, BackupTask
from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.readers.limits import MIB
from hybridrag.runtime.heartbeat import beat
from hybridrag.sync.store import OpenSearchStore
from hybridrag.upkeep.work import Reporter

PART_BYTES = 32 * MIB
"""Before compression. A part is held in memory, so this bounds what a backup and a restore need."""


async def back_up(reporter: Reporter, task: BackupTask, archive: Archive) -> Account:
    client, started = reporter.client, time.time()
    name = f"{datetime.fromtimestamp(started, UTC):%Y%m%d-%H%M%S}-{token_hex(2)}"
    backups, damaged = await archive.manifests()
    earlier = [manifest for manifest in backups if manifest.uid == task.uid]
    # What a killed Job left would otherwise fill the store while backups keep failing.
    await archive.delete_own(but={*(manifest.name for manifest in earlier), *damaged})

    stores = {index: OpenSearchStore(client, index) for index in task.indexes}
    await reporter.report(total=sum([await store.collection.count() for store in stores.values()]))
    copies = {}
    for index, store in stores.items():
        parts: list[Part] = []
        async for lines in _in_parts(export_lines(store, await store.listing(None), vectors=True)):
            content = await asyncio.to_thread(gzip.compress, b"".join(lines), 3)
            parts.append(
                await archive.add_part(name, f"{index}/{len(parts) + 1:05}.jsonl.gz", content, len(lines))
            )
            reporter.count(len(lines))
        meta = await store.collection.meta(fresh=True)
        if meta.since != task.indexes[index]:
            raise Unavailable(f"The index {index} was replaced while it was being backed up.")
        copies[index] = IndexCopy(meta=meta, parts=parts)
    if not any(copy.documents for copy in copies.values()):
        raise InvalidInput("The stack holds no documents, so it makes no backup.")

    namespace = client.config.namespace
    manifest = Manifest(
        name=name, time=started, namespace=namespace, uid=task.uid, created=task.created, indexes=copies
    )
    await archive.complete(manifest)
    await archive.delete_own(but={*_kept([manifest, *earlier], archive.settings.keep), *damaged})
    return Account(made=manifest.listed)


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
