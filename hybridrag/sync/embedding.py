"""The second half of a sync: giving vectors to the documents that were stored without them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

from hybridrag.api.collection import Collection
from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.index.backlog import Forecast, backlog_of, passages_to_embed, unembedded
from hybridrag.index.inspection import still_unembedded
from hybridrag.index.reader import in_batches
from hybridrag.index.writer import PATIENCE
from hybridrag.records import Document, Filter, Rejection
from hybridrag.sync.reporting import with_reports
from hybridrag.values import Json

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
        index: Collection,
        show: ShowBacklog,
        where: Filter | None = None,
        *,
        is_job: bool = False,
        patience: float = PATIENCE,
    ) -> None:
        self._index, self._show, self._where, self._is_job = index, show, where, is_job
        self._writer = index.writer(patience)
        self._only_if: dict[str, Json] = {}
        self._samples = deque([(time.time(), 0)], SAMPLES)
        self._is_watching = False

    async def run(self) -> list[Rejection]:
        """Ends when only the documents that it returns are left: those that cannot be embedded."""

        def stored(batch: list[Document]) -> None:
            for document in batch:
                del self._only_if[document.key]

        async def rounds() -> None:
            while keys := await self._writer.persist(self._keys):
                await self._writer.write(self._documents(keys), stored, self._only_if)

        await with_reports(rounds(), self._report, REPORT_SECONDS)
        return self._writer.rejections

    async def _keys(self) -> list[str]:
        """Those whose turn it is, once it is this process's turn."""
        await self._index.refresh()
        while True:
            self._show(backlog := await backlog_of(self._index, self._where))
            if not backlog.documents:
                return []
            if not await self._gives_way():
                break
            await asyncio.sleep(REPORT_SECONDS)
        refused = {rejection.document.key for rejection in self._writer.rejections}
        body = {"query": unembedded(self._index, self._where), "_source": False}
        return [hit["_id"] async for hit in self._index.scroll(body) if hit["_id"] not in refused]

    async def _documents(self, keys: list[str]) -> AsyncIterator[Document]:
        """Each is read when its turn comes. A write or a delete that overtakes it wins."""
        for batch in in_batches(keys):
            if self._is_watching:
                return
            for found in await self._writer.persist(partial(still_unembedded, self._index, batch)):
                self._only_if[found.document.key] = found.unchanged
                yield found.document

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
