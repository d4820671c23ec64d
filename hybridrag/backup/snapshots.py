"""What an index can be restored from: its copy in a backup, or another index that outlived it."""

import asyncio
import gzip
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol, Self

from hybridrag.api.client import Client
from hybridrag.backup.manifest import Manifest
from hybridrag.backup.store import BackupStore
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.readers.formats.records import exported
from hybridrag.records import Document
from hybridrag.runtime.heartbeat import beat
from hybridrag.sync.export import exported_document


class Snapshot(Protocol):
    """Documents in a fixed order, so that a restore can go on where it stopped."""

    name: str
    meta: Meta
    size: int

    def documents(self, skip: int) -> AsyncIterator[Document]: ...


class BackupSnapshot:
    """One index in a backup."""

    def __init__(self, store: BackupStore, backup: Manifest, index: str) -> None:
        copy = backup.indexes[index]
        self.name, self.time, self.meta, self.size = backup.name, backup.time, copy.meta, copy.documents
        self._store, self._uid, self._parts = store, backup.uid, copy.parts

    async def verified(self) -> Self:
        """Checks every part before the first write. Otherwise the index could be a mixture of two backups."""
        for part in self._parts:
            await self._store.read(self._uid, self.name, part)
        return self

    async def documents(self, skip: int) -> AsyncIterator[Document]:
        for part in self._parts:
            if skip < part.documents:
                content = await self._store.read(self._uid, self.name, part)
                for line in (await asyncio.to_thread(gzip.decompress, content)).splitlines()[skip:]:
                    beat()
                    yield exported_document(exported(json.loads(line)))
            skip = max(0, skip - part.documents)


@dataclass
class IndexSnapshot:
    """An index that outlived the one that served. Nothing writes to it while it is read."""

    name: str
    meta: Meta
    size: int
    _index: IndexReader
    _keys: list[str]

    @classmethod
    async def open(cls, client: Client, name: str) -> Self:
        index = client.open(name, is_alias=False)
        keys = sorted(await index.keys())
        return cls(name, await index.meta(), len(keys), index, keys)

    def documents(self, skip: int) -> AsyncIterator[Document]:
        return self._index.read(self._keys[skip:], vectors=True)
