"""Keeps one index a copy of another that is still being written to."""

import asyncio
from collections.abc import AsyncIterator

from hybridrag.errors import Unavailable
from hybridrag.index.history import Marks, changed, marks_of
from hybridrag.index.inspection import documents, inspect
from hybridrag.index.reader import in_batches
from hybridrag.records import Document
from hybridrag.runtime.pulse import beat
from hybridrag.upkeep.work import PATIENCE, Work

POLL_SECONDS = 0.2
CHARACTERS_WITH_VECTORS = 100_000
"""Read in one request. As Python objects, vectors take fifty times the room of their text."""


async def copy(work: Work) -> None:
    """Fills the new index of a rollout. It ends once that serves, and clients write to it themselves."""
    keeps_vectors = (await work.old.meta()).embedder.id == (await work.new.meta()).embedder.id
    async for marks, keys in _rounds(work):
        if not await _is_building(work):
            return
        await work.write(_differing(work, keys, keeps_vectors))
        await _delete_surplus(work, marks)
        await work.report(marks=marks)


async def adopt(work: Work) -> None:
    """Adds the documents of a stray index to the one that serves."""
    async for marks, keys in _rounds(work):
        await work.write(_differing(work, keys, keeps_vectors=False))
        await work.report(marks=marks)


async def _rounds(work: Work) -> AsyncIterator[tuple[Marks, list[str]]]:
    """All keys of the old index; then, for as long as the Job runs, those written since the last round."""
    await work.new.refresh()
    since: Marks = {}
    while True:
        if (marks := await marks_of(work.old)) != since:
            keys = [hit["_id"] async for hit in changed(work.old, since, marks)]
            await work.report(total=work.progress.done + len(keys))
            yield marks, keys
            since = marks
        beat()
        await asyncio.sleep(POLL_SECONDS)


async def _differing(work: Work, keys: list[str], keeps_vectors: bool) -> AsyncIterator[Document]:
    """The documents themselves are compared, since a stored hash misses an update by another client."""
    for batch in in_batches(keys):
        copied = [found.document async for found in inspect(work.new, batch) if found.is_whole]
        wanted = [document for document in await documents(work.old, batch) if document not in copied]
        work.count(len(batch) - len(wanted))
        is_small = sum(len(document.body) for document in wanted) <= CHARACTERS_WITH_VECTORS
        for group in [wanted] if is_small else [[document] for document in wanted]:
            ready = {document.key: document for document in group}
            if keeps_vectors:
                ready |= {document.key: document async for document in work.old.read(ready, vectors=True)}
            for document in ready.values():
                yield document


async def _delete_surplus(work: Work, marks: Marks) -> None:
    """A delete leaves nothing to find by its number. It shows in the counts, once every write is copied."""
    old, new = work.old, work.new
    if await new.count() > await old.count():
        surplus = set(await new.keys()).difference(await old.keys())
        if not await _is_building(work):
            return
        await new.delete(surplus, patience=PATIENCE)
    ours, theirs = await new.count(), await old.count()
    if ours != theirs and marks == await marks_of(old, "max_seq_no"):
        raise Unavailable(f"{new.name} holds {ours:,} documents where {old.name} holds {theirs:,}.")


async def _is_building(work: Work) -> bool:
    return (await work.new.meta(fresh=True)).state == "building"
