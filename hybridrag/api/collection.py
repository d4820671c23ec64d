"""The documented methods of one index."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence

from hybridrag.api.index_client import IndexClient
from hybridrag.filters import Filter
from hybridrag.records import Document, DocumentList, Rejection, Results
from hybridrag.search.request import DEFAULT_BUDGET


class Collection:
    """Searches, reads, writes and deletes the documents of one index. `Client.collection` gives one."""

    def __init__(self, index: IndexClient) -> None:
        self._index = index

    async def search(
        self,
        query: str,
        k: int = 5,
        where: Filter | None = None,
        *,
        max_characters: int = DEFAULT_BUDGET,
        also: Sequence[str] = (),
    ) -> Results:
        """Searches by keyword and by meaning. If the query cannot be embedded, it uses keywords and warns.

        The best passages of all hits share `max_characters`. `also` has other phrasings of the same need.
        """
        return await self._index.search(query, k, where, max_characters=max_characters, also=also)

    async def find(self, id: str, source: str | None = None) -> list[Document]:
        """Lists the documents with this id, one for each source that has it."""
        return await self._index.find(id, source)

    async def page(
        self, where: Filter | None = None, *, limit: int = 100, cursor: str = "", contains: str = ""
    ) -> DocumentList:
        """Lists documents without their text. `cursor` is the `next_cursor` of the page before.

        With `contains`, it lists only those that hold this text, each with its matching lines.
        """
        return await self._index.page(where, limit=limit, cursor=cursor, contains=contains)

    def scan(self, *, source: str | None = None) -> AsyncIterator[Document]:
        """Gives every document, in no particular order."""
        return self._index.scan(source=source)

    async def count(self, *, source: str | None = None) -> int:
        return await self._index.count(source=source)

    async def write(
        self, documents: Document | Iterable[Document] | AsyncIterable[Document], *, embeds: bool = True
    ) -> list[Rejection]:
        """Stores the documents in order, makes them searchable, and returns those that the index refuses.

        Raises Unavailable after five minutes with no progress.
        Without `embeds`, new text is found by keyword only until the operator has had it embedded.
        """
        return await self._index.write(documents, embeds=embeds)

    async def delete(self, keys: str | Iterable[str]) -> None:
        """Deletes the documents with these keys, or with this one."""
        await self._index.delete(keys)
