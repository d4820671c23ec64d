"""Gives records the derived fields that they lack."""

from hybridrag.index.history import changed, checkpoint_of
from hybridrag.index.inspection import inspect
from hybridrag.index.stored import is_stamped
from hybridrag.index.writer import always
from hybridrag.sync.embedding import Embedding, as_progress
from hybridrag.upkeep.work import PATIENCE, Work


async def embed(work: Work) -> None:
    """The vectors that syncs have left for later."""
    show = as_progress(lambda done, total, left: work.note(done=done, total=total, time_left=left))
    work.require_all(await Embedding(work.new, show, is_job=True, patience=PATIENCE).run())
    await work.report(checkpoint=await checkpoint_of(work.new))


async def mend(work: Work) -> None:
    """The passages, vectors, tags and hash of what another client has written."""
    index, checkpoint = work.new, await checkpoint_of(work.new)
    foreign = [hit["_id"] async for hit in changed(index, work.task.since, checkpoint) if not is_stamped(hit)]
    # A sync's own record has a wrong stamp if it follows a delete.
    stale = [
        one.document.key async for one in inspect(index, foreign) if not (one.is_whole or one.is_waiting)
    ]
    if stale:
        await work.report(total=len(stale))
        # Each is read again when its turn comes.
        records = (record async for record in inspect(index, stale) if not record.is_whole)
        work.require_all(await index.writer(PATIENCE, keeps=always).complete(records, work.count_batch))
    await work.report(checkpoint=checkpoint)
