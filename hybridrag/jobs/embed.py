"""The two tasks that give stored records the derived fields that they lack."""

import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from functools import partial

from hybridrag.api.index_client import IndexClient
from hybridrag.index.backlog import REFUSED, WAITING, keys_of, passages_to_embed
from hybridrag.index.history import changed, checkpoint_of
from hybridrag.index.inspection import Inspected, inspect, still_unembedded
from hybridrag.index.reader import in_batches
from hybridrag.index.stored import is_stamped
from hybridrag.index.writer import Keeps, Writer, always
from hybridrag.jobs.job import PATIENCE, Job, require_none
from hybridrag.jobs.task import IndexTask
from hybridrag.records import Rejection
from hybridrag.values import Json

SAMPLES = 20
"""The estimate follows the pace of this many reports."""
MOST_REFUSALS = 100
BATCHES_PER_POD = 4
"""Enough to keep a pod of the stack's own server busy while some batches are being read or written."""


async def embed(job: Job, task: IndexTask) -> None:
    """Embeds the backlog that syncs have left. Then it tries again what the model refused earlier."""
    index = job.client.open(task.writes, is_alias=False)
    writer = await embed_backlog(job, index, task.pods, always, (WAITING, REFUSED))
    require_none(_refused(writer), index.name)


async def embed_backlog(
    job: Job, index: IndexClient, pods: int, keeps: Keeps, states: Sequence[Json]
) -> Writer:
    """Embeds the documents in these states until none is left. The writer that it gives has the refusals."""
    embedder = (await index.meta()).embedder
    writer = index.writer(
        PATIENCE, keeps=keeps, concurrency=BATCHES_PER_POD * pods if embedder.served_as else None
    )
    samples = deque([(time.time(), 0)], SAMPLES)

    async def next_keys() -> list[str]:
        await index.refresh()
        tried = {rejection.document.key for rejection in _refused(writer)}
        for state in states:
            if keys := [key for key in await keys_of(index, state) if key not in tried]:
                job.note(total=job.progress.done + len(keys))
                return keys
        return []

    async def records(keys: list[str]) -> AsyncIterator[Inspected]:
        for batch in in_batches(keys):
            for record in await writer.retries.persist(partial(still_unembedded, index, batch)):
                yield record

    def note_troubles() -> None:
        refusals = {document.key: reason for document, reason in _refused(writer)[:MOST_REFUSALS]}
        job.note(refusals=refusals, detour=index.engines[embedder.inference].detour)

    async def estimate() -> None:
        (since, before), is_advancing = samples[0], writer.embedded > samples[-1][1]
        samples.append((time.time(), writer.embedded))
        note_troubles()
        if is_advancing:
            seconds_each = (writer.embedded_at - since) / (writer.embedded - before)
            passages = await passages_to_embed(index)
            if job.measure:  # The backlog may have ended meanwhile.
                job.note(seconds_left=seconds_each * passages)

    job.measure = estimate
    while keys := await writer.retries.persist(next_keys):
        await writer.complete(records(keys), job.count)
    job.measure = None
    job.note(seconds_left=None)
    note_troubles()
    return writer


def _refused(writer: Writer) -> list[Rejection]:
    return [*writer.rejections, *writer.incomplete.values()]


async def mend(job: Job, task: IndexTask) -> None:
    """Derives the passages, vectors, tags and hash of the records that another client has written."""
    index = job.client.open(task.writes, is_alias=False)
    checkpoint = await checkpoint_of(index)
    foreign = [hit["_id"] async for hit in changed(index, task.since, checkpoint) if not is_stamped(hit)]
    # A record of hybridrag's own also has a wrong stamp if it was written just after a delete.
    stale = [
        one.document.key async for one in inspect(index, foreign) if not (one.is_whole or one.is_waiting)
    ]
    if stale:
        await job.report(total=len(stale))
        # Each is read again when its turn comes.
        records = (record async for record in inspect(index, stale) if not record.is_whole)
        require_none(await index.writer(PATIENCE, keeps=always).complete(records, job.count), index.name)
    job.note(checkpoint=checkpoint)
