"""What an index can be restored from: its copy in a backup, or another index that outlived it."""

import asyncio
import gzip
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol, Self

from hybridrag.api.client import Client
from hybridrag.backup.archive import Archive
from hybridrag.backup.manifest import Manifest
from hybridrag.backup.task import Survivor
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.readers.formats.records import exported
from hybridrag.records import Document
from hybridrag.runtime.heartbeat import beat
from hybridrag.sync.recipe import restored


class Origin(Protocol):
    """Documents in a fixed order, so that a restore can go on where it stopped."""

    name: str
    meta: Meta
    size: int

    def documents(self, skip: int) -> AsyncIterator[Document]: ...


class BackupOrigin:
    """One index in a backup."""

    def __init__(self, archive: Archive, backup: Manifest, index: str) -> None:
        copy = backup.indexes[index]
        self.name, self.time, self.meta, self.size = backup.name, backup.time, copy.meta, copy.documents
        self._archive, self._uid, self._parts = archive, backup.uid, copy.parts

    async def verified(self) -> Self:
        """All of it, before the first write. Otherwise the index would be a mixture of two backups."""
        for part in self._parts:
            await self._archive.read(self._uid, self.name, part)
        return self

    async def documents(self, skip: int) -> AsyncIterator[Document]:
        for part in self._parts:
            if skip < part.documents:
                content = await self._archive.read(self._uid, self.name, part)
                for line in (await asyncio.to_thread(gzip.decompress, content)).splitlines()[skip:]:
                    beat()
                    yield restored(exported(json.loads(line)))
            skip = max(0, skip - part.documents)


@dataclass
class IndexOrigin:
    """A survivor. Nothing writes to it while it is read."""

    name: str
    meta: Meta
    size: int
    _index: IndexReader
    _keys: list[str]

    @classmethod
    async def open(cls, client: Client, survivor: Survivor) -> Self:
        index = client.open(survivor.name, is_alias=False)
        keys = sorted(await index.keys())
        return cls(survivor.name, await index.meta(), len(keys), index, keys)

    def documents(self, skip: int) -> AsyncIterator[Document]:
        return self._index.read(self._keys[skip:], vectors=True)
