"""Restoring. It only adds what the index lacks, so it never overwrites a newer write."""

import asyncio
import gzip
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hybridrag.backup.archive import Archive, Damaged
from hybridrag.backup.manifest import Manifest, best_first
from hybridrag.backup.task import Account, BackupTask, Restored
from hybridrag.documents.formats.records import exported
from hybridrag.documents.limits import MIB
from hybridrag.errors import InvalidInput
from hybridrag.index.layout import Meta
from hybridrag.index.signature import have_one_model
from hybridrag.records import Document, Rejection
from hybridrag.runtime.pulse import beat
from hybridrag.sync.receipts import receipts
from hybridrag.sync.recipe import restored
from hybridrag.upkeep.work import PATIENCE, Reporter

BATCH_DOCUMENTS = 128
BATCH_BYTES = 4 * MIB
ONLY_IF_ABSENT = {"op_type": "create"}
WAY_OUT = "To go on without it, set backup.restore to false."


@dataclass
class Restore:
    """One Job's restore. It starts from the account that the last Job for the same task left."""

    reporter: Reporter
    task: BackupTask
    archive: Archive
    account: Account

    async def run(self) -> Account:
        backups, damaged = await self.archive.manifests()
        chosen = await (self._named(backups, damaged) if self.task.name else self._best(backups, damaged))
        if want_windows := [index for index in chosen if await self._wants_windows(index, chosen[index])]:
            return Account(want_windows=want_windows)
        resumed = {(one.index, one.backup): one for one in self.account.restored}
        state = [
            resumed.get((index, backup.name)) or Restored(index=index, backup=backup.name)
            for index, backup in chosen.items()
        ]
        self.account = Account(restored=state, damaged=list(damaged.values()))
        await self.reporter.report(
            total=sum(backup.indexes[index].documents for index, backup in chosen.items()),
            done=sum(one.written + one.passed_over for one in state),
        )
        for position, (index, backup) in enumerate(chosen.items()):
            await self._fill(position, index, backup)
        return self.account

    async def _named(self, backups: list[Manifest], damaged: dict[str, str]) -> dict[str, Manifest]:
        name = self.task.name or ""
        if not (backup := next((backup for backup in backups if backup.name == name), None)):
            lacks = f'There is no backup "{name[:100]}" in {self.task.settings.location}.'
            raise InvalidInput(damaged.get(name, lacks))
        if not (indexes := [index for index in self.task.indexes if index in backup.indexes]):
            raise InvalidInput(f"Backup {name} has only the indexes {', '.join(backup.indexes)}.")
        damaged.clear()
        for index in indexes:
            await self._verify(backup, index)
        return dict.fromkeys(indexes, backup)

    async def _best(self, backups: list[Manifest], damaged: dict[str, str]) -> dict[str, Manifest]:
        """Adds to `damaged`. An index that no backup has ever had starts empty."""
        chosen, ranked = {}, best_first(backups, self.reporter.client.config.namespace, self.task.uid)
        for index in self.task.indexes:
            candidates = [backup for backup in ranked if index in backup.indexes]
            for backup in candidates:
                try:
                    await self._verify(backup, index)
                except Damaged as error:
                    damaged[backup.name] = str(error)
                else:
                    chosen[index] = backup
                    break
            if index not in chosen and (candidates or (damaged and not backups)):
                faults = " ".join(list(damaged.values())[:3])
                raise InvalidInput(f"No backup of the index {index} can be used. {faults} {WAY_OUT}")
        return chosen

    async def _verify(self, backup: Manifest, index: str) -> None:
        """All of it, before the first write. Otherwise the index would be a mixture of two backups."""
        for part in backup.indexes[index].parts:
            await self.archive.read(backup.uid, backup.name, part)

    async def _wants_windows(self, index: str, backup: Manifest) -> bool:
        """A spec that names no splitter keeps that of its documents, rather than embed them again."""
        if self.task.name or self.reporter.client.spec.retrieval.splitter:
            return False
        own = (await self._meta(index)).embedder
        with_windows = own.model_copy(update={"splitter": "windows"})
        return own.id != with_windows.id == backup.indexes[index].meta.embedder.id

    async def _meta(self, index: str) -> Meta:
        return await self.reporter.client.collection(index).meta()

    async def _fill(self, position: int, index: str, backup: Manifest) -> None:
        collection, meta = self.reporter.client.collection(index), await self._meta(index)
        # A model can be swapped behind its name, and the embedder's id is then still the same.
        has_vectors = have_one_model(meta, backup.indexes[index].meta)
        unsynced = await self._unsynced_sources(index)
        state = self.account.restored[position]
        rejected: list[Rejection] = []
        async for batch in self._batches(backup, index, skip=state.written + state.passed_over):
            present = {key async for key, _ in collection.records([d.key for d in batch], ["id"])}
            wanted = [
                document if has_vectors else document.model_copy(update={"passages": None})
                for document in batch
                if document.key not in present
                and (document.origin != "spec" or index in self.task.new or document.source in unsynced)
            ]
            only_if = dict.fromkeys((document.key for document in wanted), ONLY_IF_ABSENT)
            rejected += await collection.write(wanted, patience=PATIENCE, only_if=only_if)
            embedded = sum(d.passages is None or d.embedder != meta.embedder.id for d in wanted)
            counts = {"written": len(wanted), "embedded": embedded, "passed_over": len(batch) - len(wanted)}
            state = state.model_copy(update={name: getattr(state, name) + n for name, n in counts.items()})
            self.reporter.count(len(batch))
            # The next Job starts here, so that it does not bring back what has been deleted since.
            if not rejected:
                self.account.restored[position] = state
                await self.reporter.report(account=self.account.dump())
        if rejected:
            document, reason = rejected[0]
            refusal = f'refuses {len(rejected):,} documents, "{document.id}" since {reason}'
            way_out = f" {WAY_OUT}" if index in self.task.new else ""
            raise InvalidInput(f"The index {index} {refusal}. The rest of {backup.name} is in.{way_out}")

    async def _unsynced_sources(self, index: str) -> set[str]:
        """What a source that has synced lacks was deleted from it, and a sync would delete it again."""
        found = await receipts(self.reporter.client)
        return {
            source for (where, source), receipt in found.items() if where == index and not receipt.success
        }

    async def _batches(self, backup: Manifest, index: str, skip: int) -> AsyncIterator[list[Document]]:
        for part in backup.indexes[index].parts:
            if skip < part.documents:
                content = await self.archive.read(backup.uid, backup.name, part)
                lines = (await asyncio.to_thread(gzip.decompress, content)).splitlines()
                batch, size = [], 0
                for number, line in enumerate(lines[skip:], skip + 1):
                    beat()
                    batch.append(restored(exported(json.loads(line))))
                    size += len(line)
                    if len(batch) >= BATCH_DOCUMENTS or size >= BATCH_BYTES or number == len(lines):
                        yield batch
                        batch, size = [], 0
            skip = max(0, skip - part.documents)
