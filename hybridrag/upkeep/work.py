"""What a task is given to work with."""

import asyncio
from collections.abc import AsyncIterable, Awaitable
from typing import Any

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.failures import cause_of_failure
from hybridrag.index.writer import Keeps, always
from hybridrag.records import Document, Rejection
from hybridrag.runtime.heartbeat import Heartbeat
from hybridrag.sync.reporting import with_reports
from hybridrag.upkeep.task import Errand, Progress, Task
from hybridrag.values import counted

PROGRESS_SECONDS = 5
PATIENCE = 30
"""Short, so that the cause soon reaches the status. The next Job goes on where this one stopped."""


class Reporter:
    """The progress of one Job."""

    def __init__(self, client: Client, errand: Errand, attempt: str) -> None:
        self.client, self._errand = client, errand
        self.progress, self.heartbeat = Progress(attempt=attempt), Heartbeat()
        self._saved: Progress | None = None
        self._saving = asyncio.Lock()

    async def attend(self, work: Awaitable[None]) -> Progress:
        """Reports while it runs, and then why it failed. Raises only when OpenSearch cannot take that."""
        try:
            await with_reports(work, self.report, PROGRESS_SECONDS)
        except Exception as error:
            await self.report(error=cause_of_failure(error), refused=isinstance(error, InvalidInput))
        return self.progress

    async def report(self, **changes: Any) -> None:
        self.note(**changes, advanced=self.heartbeat.last)
        async with self._saving:
            if (progress := self.progress) != self._saved:
                await self._errand.save(self.client, progress)
                self._saved = progress

    def note(self, **changes: Any) -> None:
        """For the next report."""
        self.progress = self.progress.model_copy(update=changes)

    def count(self, documents: int) -> None:
        self.note(done=self.progress.done + documents)


class Work(Reporter):
    """A task's two indexes, and its progress."""

    def __init__(self, client: Client, task: Task, attempt: str) -> None:
        super().__init__(client, task, attempt)
        self.task = task
        self.old, self.new = (client.open(name, is_alias=False) for name in (task.reads, task.writes))

    async def write(self, documents: AsyncIterable[Document], keeps: Keeps = always) -> None:
        """Writes all that it can, and raises InvalidInput if that is not all of them."""
        self.require_all(await self.new.writer(PATIENCE, keeps=keeps).write(documents, self.count_batch))

    def count_batch(self, batch: list[Document]) -> None:
        self.count(len(batch))

    def require_all(self, rejected: list[Rejection]) -> None:
        if rejected:
            raise InvalidInput(f"{self.new.name} refuses {named(rejected)}")


def named(rejected: list[Rejection]) -> str:
    document, reason = rejected[0]
    return f'{counted(len(rejected), "document")}. Correct or delete "{document.id}": {reason}.'
