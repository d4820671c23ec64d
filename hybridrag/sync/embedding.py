"""The second half of a sync: giving vectors to the documents that were stored without them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from hybridrag.api.index_client import IndexClient
from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.index.backlog import REFUSED, WAITING, Forecast, backlog_of, passages_to_embed
from hybridrag.index.inspection import Inspected, still_unembedded
from hybridrag.index.reader import in_batches
from hybridrag.index.writer import PATIENCE, always
from hybridrag.records import Filter, Rejection
from hybridrag.sync.reporting import with_reports

REPORT_SECONDS = 3
SAMPLES = 20
"""The pace is that of this many reports."""

ShowBacklog = Callable[[Backlog], object]


def as_progress(show: Callable[[int, int, str | None], object]) -> ShowBacklog:
    """`show` gets the documents done, the total and the time left. New arrivals add to the total."""
    total = last = 0

    def update(backlog: Backlog) -> None:
        nonlocal total, last
        total, last = total + max(backlog.documents - last, 0), backlog.documents
        show(total - last, total, backlog.time_left)

    return update


class Embedding:
    """Works off an index's backlog, or the part that `where` admits.

    The operator's Job does so whenever there is one. Anyone else only watches while that makes progress.
    """

    def __init__(
        self,
        index: IndexClient,
        show: ShowBacklog,
        where: Filter | None = None,
        *,
        is_job: bool = False,
        patience: float = PATIENCE,
    ) -> None:
        self._index, self._show, self._where, self._is_job = index, show, where, is_job
        self._writer = index.writer(patience, keeps=always)
        self._samples = deque([(time.time(), 0)], SAMPLES)
        self._is_watching = False

    async def run(self) -> list[Rejection]:
        """Ends when only the documents that it returns are left: those that cannot be embedded."""

        async def rounds() -> None:
            while keys := await self._writer.retries.persist(self._keys):
                await self._writer.complete(self._records(keys))

        await with_reports(rounds(), self._report, REPORT_SECONDS)
        return self._refused

    @property
    def _refused(self) -> list[Rejection]:
        return [*self._writer.rejections, *self._writer.incomplete.values()]

    async def _keys(self) -> list[str]:
        """Keys of documents that wait for vectors, and after those, of any that an earlier run was refused.

        Waits while the operator's Job is embedding them.
        """
        await self._index.refresh()
        while True:
            self._show(backlog := await backlog_of(self._index, self._where))
            if not backlog.documents or not await self._gives_way():
                break
            await asyncio.sleep(REPORT_SECONDS)
        self._is_watching = False
        tried = {rejection.document.key for rejection in self._refused}
        for state in (WAITING, REFUSED):
            body = {
                "query": {"bool": {"filter": [*self._index.filters(self._where), state]}},
                "_source": False,
            }
            if keys := [hit["_id"] async for hit in self._index.scroll(body) if hit["_id"] not in tried]:
                return keys
        return []

    async def _records(self, keys: list[str]) -> AsyncIterator[Inspected]:
        """Each is read when its turn comes."""
        for batch in in_batches(keys):
            if self._is_watching:
                return
            for found in await self._writer.retries.persist(partial(still_unembedded, self._index, batch)):
                yield found

    async def _gives_way(self) -> bool:
        forecast = None if self._is_job else await Forecast.read(self._index)
        self._is_watching = bool(forecast and forecast.is_by_job)
        return self._is_watching

    async def _report(self) -> None:
        with suppress(Unavailable):
            now, embedded = time.time(), self._writer.embedded
            if await self._gives_way():
                self._samples.clear()
            elif self._samples and embedded > self._samples[-1][1]:
                since, before = self._samples[0]
                seconds_each = (self._writer.embedded_at - since) / (embedded - before)
                seconds = seconds_each * await passages_to_embed(self._index)
                await Forecast(time=now, seconds=seconds, is_by_job=self._is_job).save(self._index)
            self._samples.append((now, embedded))
            self._show(await backlog_of(self._index, self._where))
