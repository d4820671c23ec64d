"""A Job from the inside: what a task is given to work with, and how it reports."""

import asyncio
from collections.abc import Awaitable, Callable, Sized
from contextlib import suppress
from pathlib import Path
from typing import Any

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.failures import cause_of_failure
from hybridrag.jobs.task import Task
from hybridrag.records import Rejection
from hybridrag.runtime.heartbeat import Heartbeat
from hybridrag.state.backups import BackupResult
from hybridrag.state.progress import REPORT_SECONDS, Progress
from hybridrag.values import counted

PATIENCE = 30
"""Seconds for which a Job retries a write. It is short, so that the cause soon reaches the status."""


class Job:
    """One attempt at a task. `folder` is where the task's volume is mounted, if it has one."""

    def __init__(self, client: Client, task: Task, attempt: str, folder: Path) -> None:
        self.client, self.folder, self._task = client, folder, task
        self.progress = Progress(fingerprint=task.fingerprint, attempt=attempt)
        self.measure: Callable[[], Awaitable[None]] | None = None
        """A task may set this. It is called before each regular report."""
        self._heartbeat = Heartbeat()
        self._saved: Progress | None = None
        self._saving = asyncio.Lock()

    async def run(self, work: Callable[["Job", Any], Awaitable[None]]) -> Progress:
        """Reports while the work runs, and then how it ended. Raises only if OpenSearch cannot take that."""
        if earlier := await Progress.read(self.client.state, self._task.key):
            # A restore goes on where the last Job stopped, however often Jobs fail in between.
            self.note(backups=BackupResult(restored=earlier.backups.restored))
        running = asyncio.ensure_future(work(self, self._task))
        try:
            while not (await asyncio.wait([running], timeout=REPORT_SECONDS))[0]:
                with suppress(TransportError, Unavailable):
                    if self.measure:
                        await self.measure()
                    await self.report()
            running.result()
        except Exception as error:
            await self.report(error=cause_of_failure(error), refused=isinstance(error, InvalidInput))
        else:
            await self.report(is_done=True)
        finally:
            running.cancel()
            await asyncio.wait([running])
        return self.progress

    def note(self, **changes: Any) -> None:
        """Changes the progress. The next report saves it."""
        self.progress = self.progress.model_copy(update=changes)

    def count(self, batch: Sized) -> None:
        self.note(done=self.progress.done + len(batch))

    async def report(self, **changes: Any) -> None:
        """Changes the progress, and saves it now."""
        self.note(**changes, heartbeat=self._heartbeat.last)
        async with self._saving:
            if (progress := self.progress) != self._saved:
                owner = {
                    "kind": "progress",
                    "index": self._task.index,
                    "source": self._task.source_name or None,
                }
                await self.client.state.put(self._task.key, owner | {"progress": progress.dump()})
                self._saved = progress


def require_none(rejected: list[Rejection], index: str, then: str = "") -> None:
    """Fails the Job if the index has rejected any document. `then` ends the message."""
    if rejected:
        (document, reason), many = rejected[0], counted(len(rejected), "document")
        raise InvalidInput(f'{index} refuses {many}. Correct or delete "{document.id}": {reason}.{then}')
