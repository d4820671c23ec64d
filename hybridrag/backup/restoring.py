"""Restoring. It only adds what the index lacks, so it never overwrites a newer write."""

import math
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hybridrag.backup.archive import Archive, Damaged
from hybridrag.backup.manifest import Manifest, best_first
from hybridrag.backup.origins import BackupOrigin, IndexOrigin, Origin
from hybridrag.backup.task import Account, BackupTask, Restored
from hybridrag.errors import InvalidInput
from hybridrag.index.writer import always
from hybridrag.readers.limits import MIB
from hybridrag.readers.walk import Patterns
from hybridrag.records import Document, Rejection
from hybridrag.sync.ledger import RESTORED, Ledger, Note, sources_on_record
from hybridrag.sync.receipts import receipts
from hybridrag.sync.store import characters
from hybridrag.upkeep.work import PATIENCE, Reporter, named

BATCH_DOCUMENTS = 128
BATCH_CHARACTERS = 4 * MIB
IF_ABSENT = {"op_type": "create"}
IF_NEVER_WRITTEN = {"version": 1, "version_type": "external"}
"""A delete counts as a write, for as long as the index remembers it."""
WAY_OUT = "To go on without it, set backup.restore to false."


@dataclass
class Restore:
    """One Job's restore. It starts from the account that the last Job left."""

    reporter: Reporter
    task: BackupTask
    archive: Archive | None
    account: Account

    async def run(self) -> Account:
        backups, damaged = await self.archive.manifests() if self.archive else ([], {})
        if self.task.name:
            chosen = await self._named(self.task.name, backups, damaged)
        else:
            chosen = [
                (i, origin) for i in self.task.indexes for origin in await self._best(i, backups, damaged)
            ]
        resumed = {(one.index, one.backup, one.occasion): one for one in self.account.restored}
        state = []
        for index, origin in chosen:
            occasion = self.task.new.get(index, self.task.occasion)
            start = Restored(index=index, backup=origin.name, occasion=occasion)
            state.append(resumed.get((index, origin.name, occasion), start))
        self.account = Account(restored=state, damaged=list(damaged.values()))
        await self.reporter.report(
            total=sum(origin.size for _, origin in chosen),
            done=sum(one.written + one.passed_over for one in state),
        )
        for place, (index, origin) in enumerate(chosen):
            await self._fill(place, index, origin)
        return self.account

    async def _named(
        self, name: str, backups: list[Manifest], damaged: dict[str, str]
    ) -> list[tuple[str, Origin]]:
        assert self.archive
        if not (backup := next((backup for backup in backups if backup.name == name), None)):
            lacks = f'There is no backup "{name[:100]}" in {self.archive.settings.location}.'
            raise InvalidInput(damaged.get(name, lacks))
        if not (indexes := [index for index in self.task.indexes if index in backup.indexes]):
            raise InvalidInput(f"Backup {name} has only the indexes {', '.join(backup.indexes)}.")
        damaged.clear()
        return [(index, await BackupOrigin(self.archive, backup, index).verified()) for index in indexes]

    async def _best(self, index: str, backups: list[Manifest], damaged: dict[str, str]) -> list[Origin]:
        """The newest whole copy, after any newer part of one. With none, the index starts empty."""
        client, survivors = self.reporter.client, self.task.survivors.get(index, [])
        kept_until = max((survivor.time for survivor in survivors if survivor.is_whole), default=None)
        backup = await self._best_backup(index, backups, damaged, kept_until)
        since = backup.time if backup else kept_until or -math.inf
        newer = sorted((one for one in survivors if one.time >= since), key=lambda one: -one.time)
        return [*[await IndexOrigin.open(client, one) for one in newer], *([backup] if backup else [])]

    async def _best_backup(
        self, index: str, backups: list[Manifest], damaged: dict[str, str], kept_until: float | None
    ) -> BackupOrigin | None:
        """Adds to `damaged`. Only a newer backup from the stack's own namespace beats a kept index."""
        namespace, settings = self.reporter.client.config.namespace, self.task.settings
        # Another namespace may belong to another team, whose stack happens to have the same name.
        namespaces = (namespace, settings and settings.restore_from)
        backups = [backup for backup in backups if backup.namespace in namespaces]
        candidates = [
            backup
            for backup in best_first(backups, namespace, self.task.uid)
            if index in backup.indexes
            and (not kept_until or (backup.namespace == namespace and backup.time > kept_until))
        ]
        for backup in candidates:
            assert self.archive
            try:
                return await BackupOrigin(self.archive, backup, index).verified()
            except Damaged as error:
                damaged[backup.name] = str(error)
        if not kept_until and (candidates or (damaged and not backups)):
            faults = " ".join(list(damaged.values())[:3])
            raise InvalidInput(f"No backup of the index {index} can be used. {faults} {WAY_OUT}")
        return None

    async def _fill(self, place: int, index: str, origin: Origin) -> None:
        collection = self.reporter.client.index(index)
        meta, is_new = await collection.meta(), index in self.task.new
        # A model can be swapped behind its name, and the embedder's id is then still the same.
        has_vectors = meta.has_same_model(origin.meta)
        patterns, synced = await self._sources(index), set() if is_new else await self._synced(index)
        rejected: list[Rejection] = []

        def is_wanted(one: Document) -> bool:
            """A restore does not undo what an edit of the spec, or a sync that it can trust, took down."""
            if one.origin != "spec":
                return True
            own = patterns.get(one.source)
            return bool(own and one.source not in synced and not own.excludes(one.path or ""))

        async for batch in _batches(origin, self.account.restored[place]):
            keys = [document.key for document in batch]
            present = {key async for key, _ in collection.records(keys, ["id"])}
            wanted = [
                document if has_vectors else document.model_copy(update={"passages": None})
                for document in batch
                if document.key not in present and is_wanted(document)
            ]
            writer = collection.writer(PATIENCE, keeps=always)
            failed = await writer.write(wanted, only_if=IF_NEVER_WRITTEN if is_new else IF_ABSENT)
            rejected += failed
            unwritten = writer.overtaken | {one.document.key for one in failed}
            written = [document for document in wanted if document.key not in unwritten]
            embedded = sum(not one.passages or one.embedder != meta.embedder.id for one in written)
            sources = {one.source for one in batch if one.origin == "spec"}
            state = self.account.restored[place]
            changes = {
                "written": state.written + len(written),
                "embedded": state.embedded + embedded,
                "passed_over": state.passed_over + len(batch) - len(written) - len(failed),
                "left_out": sorted({*state.left_out, *sources} - {*patterns}),
                "rejected": [key for key in state.rejected if key not in keys] + [d.key for d, _ in failed],
            }
            # The next Job starts here, so that it does not bring back what has been deleted since.
            self.account.restored[place] = state.model_copy(update=changes)
            self.reporter.count(len(batch))
            await self.reporter.report(account=self.account.dump())
        if rejected:
            way_out = f" {WAY_OUT}" if is_new and self.archive else ""
            raise InvalidInput(
                f"The index {index} refuses {named(rejected)} The rest of {origin.name} is in.{way_out}"
            )

    async def _sources(self, index: str) -> dict[str, Patterns]:
        """Those whose documents the index would keep."""
        client = self.reporter.client
        for name in self.task.removed_sources:
            await Ledger(client, index, name).update({RESTORED: Note(input="", output="")})
        on_record = dict.fromkeys(await sources_on_record(client, index), Patterns())
        declared = self.task.sources.get(index, {})
        return on_record | {name: Patterns(exclude=exclude) for name, exclude in declared.items()}

    async def _synced(self, index: str) -> set[str]:
        """What such a source lacks was deleted from it, and a sync would delete it again."""
        found = (await receipts(self.reporter.client)).values()
        return {one.source for one in found if one.index == index and one.success and one.documents}


async def _batches(origin: Origin, so_far: Restored) -> AsyncIterator[list[Document]]:
    """The documents that an earlier Job has not been through, and those that it could not store."""
    again = set(so_far.rejected)
    number = 0 if again else so_far.position
    batch, size = [], 0
    async for document in origin.documents(skip=number):
        if (number := number + 1) > so_far.position or document.key in again:
            batch.append(document)
            size += characters(document)
        if len(batch) >= BATCH_DOCUMENTS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
