"""Derives again the passages, vectors, tags and hash of each record that another client left without them."""

from collections.abc import AsyncIterator

from hybridrag.index.history import changed, marks_of
from hybridrag.index.inspection import inspect
from hybridrag.index.stored import is_stamped
from hybridrag.records import Document
from hybridrag.upkeep.work import Work
from hybridrag.values import Json


async def mend(work: Work) -> None:
    index, marks = work.new, await marks_of(work.new)
    foreign = [hit["_id"] async for hit in changed(index, work.task.since, marks) if not is_stamped(hit)]
    stale = [found.document.key async for found in inspect(index, foreign) if not found.is_whole]
    only_if: dict[str, Json] = {}

    async def documents() -> AsyncIterator[Document]:
        """Each is read again when its turn comes. A write or a delete that overtakes it wins."""
        async for document, is_whole, unchanged in inspect(index, stale):
            if not is_whole:
                only_if[document.key] = unchanged
                yield document

    if stale:
        await work.report(total=len(stale))
        await work.write(documents(), only_if)
    await work.report(marks=marks)
