"""Everything that hybridrag itself does with one index: search, read and write."""

from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

from opensearchpy import AsyncOpenSearch

from hybridrag.engines.base import Engine
from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter, Scope
from hybridrag.index import inspection
from hybridrag.index.reader import IndexReader
from hybridrag.index.writer import PATIENCE, Keeps, Writer
from hybridrag.records import Document, DocumentList, RecordInfo, Rejection, Results
from hybridrag.search.calibration import Calibration
from hybridrag.search.containing import containing
from hybridrag.search.explanation import Explanation, explain
from hybridrag.search.judgment import judge, unknown_in
from hybridrag.search.passages import choose_passages
from hybridrag.search.request import DEFAULT_BUDGET, WEAK_BUDGET, SearchRequest
from hybridrag.search.retrieval import Retrieved, retrieve


class IndexClient(IndexReader):
    """Searches, reads and writes one index or alias. Users get a part of it, as `Collection`."""

    def __init__(
        self,
        opensearch: AsyncOpenSearch,
        name: str,
        engines: Mapping[str, Engine],
        *,
        concurrency: int,
        is_alias: bool,
    ) -> None:
        super().__init__(opensearch, name)
        self.engines, self.concurrency, self.is_alias = engines, concurrency, is_alias
        self.calibration = Calibration(self)

    def within(self, scope: Scope) -> Self:
        """A read-only view of the documents that `scope` admits. No argument of a later call can widen it."""
        view = copy(self)
        view.scope = (*self.scope, scope)
        return view

    async def search(
        self,
        query: str,
        k: int = 5,
        where: Filter | None = None,
        *,
        max_characters: int = DEFAULT_BUDGET,
        also: Sequence[str] = (),
    ) -> Results:
        request = SearchRequest(query, k, where, max_characters, also)
        retrieved = await self.retrieve(request)
        engine = self.engines[retrieved.meta.embedder.inference]
        closeness = partial(self.calibration.closeness, retrieved.meta, engine)
        results = await judge(self, request, retrieved, closeness)
        if results.weak:
            request = replace(request, max_characters=min(max_characters, WEAK_BUDGET))
        results.hits = await choose_passages(self, request, retrieved)
        return results

    async def explain(self, request: SearchRequest, document: Document) -> Explanation:
        """Explains why a document ranks where it does."""
        engine = self.engines[(await self.meta(fresh=True)).embedder.inference]
        return await explain(self, engine, engine.config.spec.retrieval, request, document, self.calibration)

    async def retrieve(self, request: SearchRequest) -> Retrieved:
        """Runs only the first stage of a search, which is enough to tell what it finds."""
        return await retrieve(self, self.engines, request, self.calibration)

    async def page(
        self, where: Filter | None = None, *, limit: int = 100, cursor: str = "", contains: str = ""
    ) -> DocumentList:
        """Lists documents without their text. If there are none, `warning` may say why."""
        if contains:
            listed = await containing(self, contains, where, limit, cursor)
        else:
            listed = await super().page(where, limit=limit, cursor=cursor)
        if not listed.total:
            listed.warning = await unknown_in(self, where)
        return listed

    async def listing(self, *, source: str | None = None) -> dict[str, RecordInfo]:
        """Lists every record by key, without its text. It raises rather than give part of the list."""
        return await inspection.listing(self, source)

    async def write(
        self,
        documents: Document | Iterable[Document] | AsyncIterable[Document],
        *,
        patience: float = PATIENCE,
        embeds: bool = True,
    ) -> list[Rejection]:
        """Raises Unavailable after `patience` seconds with no progress."""
        several = [documents] if isinstance(documents, Document) else documents
        return await self.writer(patience, embeds=embeds).write(several)

    async def delete(self, keys: str | Iterable[str], *, patience: float = PATIENCE) -> None:
        await self.writer(patience).delete([keys] if isinstance(keys, str) else list(keys))

    def writer(
        self,
        patience: float = PATIENCE,
        *,
        embeds: bool = True,
        keeps: Keeps | None = None,
        donors: Sequence[IndexReader] = (),
        concurrency: int | None = None,
    ) -> Writer:
        if self.scope:
            # A write goes by key, and so could replace a document that the view hides.
            raise InvalidInput(f"This view of {self.name} is read-only.")
        return Writer(
            self,
            self.engines,
            concurrency=concurrency or self.concurrency,
            patience=patience,
            is_alias=self.is_alias,
            embeds=embeds,
            keeps=keeps,
            donors=donors,
        )
