"""The two tasks that keep one index a copy of another, while that is still being written to."""

import asyncio
from collections.abc import AsyncIterator

from hybridrag.api.index_client import IndexClient
from hybridrag.errors import Unavailable
from hybridrag.index.backlog import WAITING
from hybridrag.index.history import UNSEEN, Checkpoint, DeleteTracker, changed, checkpoint_of
from hybridrag.index.inspection import documents, has_all_vectors, inspect
from hybridrag.index.reader import in_batches
from hybridrag.index.writer import always
from hybridrag.jobs.embed import embed_backlog
from hybridrag.jobs.job import PATIENCE, Job, require_none
from hybridrag.jobs.task import IndexTask
from hybridrag.records import Document
from hybridrag.runtime.heartbeat import beat

POLL_SECONDS = 0.2
LARGE_ROUND = 100
"""The first round, and any with more documents than this, stores all its text before it embeds any."""


async def copy(job: Job, task: IndexTask) -> None:
    """Fills the new index of a rollout. It ends once that serves, and clients write to it themselves."""
    old, new = (job.client.open(name, is_alias=False) for name in (task.reads, task.writes))
    old_embedder, new_embedder = (await old.meta()).embedder, (await new.meta()).embedder

    async def is_no_worse(refused: Document) -> bool:
        """A new model that refuses what the present one embeds holds the rollout back."""
        return old_embedder.weights == new_embedder.weights or not await has_all_vectors(old, refused.key)

    deletes = DeleteTracker(old)
    deletes.add(dict.fromkeys(await new.keys(), UNSEEN))
    async for checkpoint, numbers in _rounds(job, old):
        if not await _is_building(new):
            return
        deletes.add(numbers)
        is_text_first = job.progress.checkpoint is None or len(numbers) > LARGE_ROUND
        wanted = _differing(job, old, new, list(numbers), keeps_vectors=old_embedder.id == new_embedder.id)
        writer = new.writer(PATIENCE, embeds=not is_text_first, keeps=is_no_worse)
        require_none(await writer.write(wanted, job.count), new.name)
        await _delete_surplus(old, new, deletes, checkpoint)
        if is_text_first:
            job.note(done=0)
            writer = await embed_backlog(job, new, task.pods, is_no_worse, [WAITING])
            require_none(writer.rejections, new.name)
        await job.report(checkpoint=checkpoint)


async def adopt(job: Job, task: IndexTask) -> None:
    """Adds the documents of a stray index to the one that serves. It runs until the operator stops it."""
    stray, serving = (job.client.open(name, is_alias=False) for name in (task.reads, task.writes))
    await serving.refresh()
    async for checkpoint, numbers in _rounds(job, stray):
        wanted = _differing(job, stray, serving, list(numbers), keeps_vectors=False)
        require_none(await serving.writer(PATIENCE, keeps=always).write(wanted, job.count), serving.name)
        await job.report(checkpoint=checkpoint)


async def _rounds(job: Job, old: IndexClient) -> AsyncIterator[tuple[Checkpoint, dict[str, int]]]:
    """Gives every key with its sequence number. Then, round after round, it gives those written since."""
    since: Checkpoint = {}
    while True:
        if (checkpoint := await checkpoint_of(old)) != since:
            numbers = {hit["_id"]: hit["_seq_no"] async for hit in changed(old, since, checkpoint)}
            await job.report(total=job.progress.done + len(numbers))
            yield checkpoint, numbers
            since = checkpoint
        beat()
        await asyncio.sleep(POLL_SECONDS)


async def _differing(
    job: Job, old: IndexClient, new: IndexClient, keys: list[str], *, keeps_vectors: bool
) -> AsyncIterator[Document]:
    """The documents themselves are compared, since a stored hash misses an update by another client."""
    for batch in in_batches(keys):
        copied = [found.document async for found in inspect(new, batch) if found.is_whole or found.is_waiting]
        wanted = {one.key: one for one in await documents(old, batch) if one not in copied}
        job.count(set(batch) - wanted.keys())
        if keeps_vectors:
            async for document in old.read(list(wanted), vectors=True):
                del wanted[document.key]
                yield document
        for document in wanted.values():
            yield document


async def _delete_surplus(
    old: IndexClient, new: IndexClient, deletes: DeleteTracker, checkpoint: Checkpoint
) -> None:
    """Once every write is copied, the new index is larger only if the old one has had a delete."""
    if await new.count() > await old.count():
        surplus = await deletes.take_deleted()
        if not await _is_building(new):
            return
        await new.delete(surplus, patience=PATIENCE)
    ours, theirs = await new.count(), await old.count()
    if ours != theirs and checkpoint == await checkpoint_of(old, "max_seq_no"):
        raise Unavailable(f"{new.name} holds {ours:,} documents where {old.name} holds {theirs:,}.")


async def _is_building(index: IndexClient) -> bool:
    return (await index.meta(fresh=True)).state == "building"
