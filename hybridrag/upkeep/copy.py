"""Keeps one index a copy of another that is still being written to."""

import asyncio
from collections.abc import AsyncIterator

from hybridrag.errors import Unavailable
from hybridrag.index.history import Checkpoint, changed, checkpoint_of
from hybridrag.index.inspection import documents, has_all_vectors, inspect
from hybridrag.index.reader import in_batches
from hybridrag.records import Document
from hybridrag.runtime.heartbeat import beat
from hybridrag.upkeep.census import UNSEEN, Census
from hybridrag.upkeep.work import PATIENCE, Work

POLL_SECONDS = 0.2


async def copy(work: Work) -> None:
    """Fills the new index of a rollout. It ends once that serves, and clients write to it themselves."""
    old, new = (await work.old.meta()).embedder, (await work.new.meta()).embedder

    async def is_no_worse(refused: Document) -> bool:
        """Another model that refuses what the present one embeds holds the rollout back."""
        return old.weights == new.weights or not await has_all_vectors(work.old, refused.key)

    census = Census(work.old)
    census.add(dict.fromkeys(await work.new.keys(), UNSEEN))
    async for checkpoint, numbers in _rounds(work):
        if not await _is_building(work):
            return
        census.add(numbers)
        await work.write(_differing(work, list(numbers), old.id == new.id), is_no_worse)
        await _delete_surplus(work, census, checkpoint)
        await work.report(checkpoint=checkpoint)


async def adopt(work: Work) -> None:
    """Adds the documents of a stray index to the one that serves."""
    await work.new.refresh()
    async for checkpoint, numbers in _rounds(work):
        await work.write(_differing(work, list(numbers), keeps_vectors=False))
        await work.report(checkpoint=checkpoint)


async def _rounds(work: Work) -> AsyncIterator[tuple[Checkpoint, dict[str, int]]]:
    """All keys of the old index, with their numbers; then, again and again, those written since."""
    since: Checkpoint = {}
    while True:
        if (checkpoint := await checkpoint_of(work.old)) != since:
            numbers = {hit["_id"]: hit["_seq_no"] async for hit in changed(work.old, since, checkpoint)}
            await work.report(total=work.progress.done + len(numbers))
            yield checkpoint, numbers
            since = checkpoint
        beat()
        await asyncio.sleep(POLL_SECONDS)


async def _differing(work: Work, keys: list[str], keeps_vectors: bool) -> AsyncIterator[Document]:
    """The documents themselves are compared, since a stored hash misses an update by another client."""
    for batch in in_batches(keys):
        copied = [found.document async for found in inspect(work.new, batch) if found.is_whole]
        wanted = [document for document in await documents(work.old, batch) if document not in copied]
        work.count(len(batch) - len(wanted))
        ready = {document.key: document for document in wanted}
        if keeps_vectors:
            async for document in work.old.read(list(ready), vectors=True):
                del ready[document.key]
                yield document
        for document in ready.values():
            yield document


async def _delete_surplus(work: Work, census: Census, checkpoint: Checkpoint) -> None:
    """A delete shows in the counts, once every write is copied."""
    old, new = work.old, work.new
    if await new.count() > await old.count():
        surplus = await census.take_deleted()
        if not await _is_building(work):
            return
        await new.delete(surplus, patience=PATIENCE)
    ours, theirs = await new.count(), await old.count()
    if ours != theirs and checkpoint == await checkpoint_of(old, "max_seq_no"):
        raise Unavailable(f"{new.name} holds {ours:,} documents where {old.name} holds {theirs:,}.")


async def _is_building(work: Work) -> bool:
    return (await work.new.meta(fresh=True)).state == "building"
