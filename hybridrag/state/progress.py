"""How far each Job is. A Job writes its progress, and whoever waits for it reads that."""

import time
from contextlib import suppress
from typing import Self

from opensearchpy import TransportError

from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.filters import Filter
from hybridrag.index.backlog import count_waiting
from hybridrag.index.history import Checkpoint
from hybridrag.index.reader import IndexReader
from hybridrag.spec import Model
from hybridrag.state.backups import BackupResult
from hybridrag.state.index import StateIndex

REPORT_SECONDS = 3
FRESH_SECONDS = 15
"""An estimate counts for this long after the Job last got something done."""


def progress_key(kind: str, index: str = "", source: str = "") -> str:
    return "/".join(filter(None, ("progress", index, kind, source)))


class Progress(Model):
    """One Job's progress, and in the end its result."""

    fingerprint: str = ""
    """Its task's fingerprint."""
    attempt: str = ""
    """Tells this Job from others that had the same task."""
    heartbeat: float = 0
    """When it last got something done."""
    done: int = 0
    total: int | None = None
    """A sync counts files, and any other Job documents."""
    seconds_left: float | None = None
    """Set only while it embeds a backlog."""
    is_done: bool = False
    error: str | None = None
    refused: bool = False
    """Whether the error is the fault of the input, so that another attempt would end the same way."""

    checkpoint: Checkpoint | None = None
    """From a Job that copies or mends: it has dealt with every write up to here."""
    refusals: dict[str, str] = {}
    """From a Job that embeds: why the first few documents could not be embedded, by key."""
    detour: str | None = None
    """From a Job that embeds: why it cannot use the stack's own model server."""
    backups: BackupResult = BackupResult()
    """From a Job that works on backups."""

    def estimate(self, documents: int) -> Backlog:
        is_fresh = time.time() < self.heartbeat + FRESH_SECONDS and not (self.error or self.is_done)
        return Backlog(documents, self.seconds_left if is_fresh else None)

    @classmethod
    async def read(cls, state: StateIndex, key: str) -> Self | None:
        stored = await state.get(key, "progress")
        return cls.model_validate(stored, extra="ignore") if stored else None


async def embed_progress(index: IndexReader) -> Progress:
    """The progress of the last Job that embedded this index's backlog. It is empty if none can be read."""
    await index.meta()
    prefix, name, _ = index.index_name.rsplit(".", 2)
    with suppress(Unavailable, TransportError):
        return (
            await Progress.read(StateIndex(index.opensearch, prefix), progress_key("embed", name))
            or Progress()
        )
    return Progress()


async def backlog_of(index: IndexReader, where: Filter | None = None) -> Backlog:
    return await with_estimate(index, await count_waiting(index, where))


async def with_estimate(index: IndexReader, documents: int) -> Backlog:
    """A backlog of this size, with the time that it will take if a Job is at work on it."""
    return (await embed_progress(index) if documents else Progress()).estimate(documents)
