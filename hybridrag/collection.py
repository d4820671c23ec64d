"""The documents behind one alias, or in one index: search, read, write and delete."""

import contextlib
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING

from opensearchpy import NotFoundError, TransportError

from hybridrag.errors import HybridRagError, InvalidInput, ModelError, Unavailable
from hybridrag.layout import Meta, read_meta
from hybridrag.opensearch import Json, whole
from hybridrag.queries import HIT_FIELDS, filtered, keyword_query, read_hit
from hybridrag.records import Document, Entry, Filter, Hit, Rejection, Results
from hybridrag.writer import PATIENCE, Writer

if TYPE_CHECKING:
    from hybridrag.client import Client

META_SECONDS = 15
MAX_HITS = 100
MAX_QUERY_CHARACTERS = 30_000
TEXT_FIELDS = [name for name in Document.model_fields if name not in ("embedder", "passages")]


def _where(**terms: str | None) -> Json:
    return {"bool": {"filter": [{"term": {name: value}} for name, value in terms.items() if value]}}


class Collection:
    def __init__(self, client: "Client", name: str, *, is_alias: bool = True) -> None:
        self.client, self.opensearch = client, client.opensearch
        self.name, self.is_alias = name, is_alias
        self._meta: Meta | None = None
        self._expires = 0.0

    async def meta(self, *, fresh: bool = False) -> Meta:
        """What the index says of itself. Ask for it `fresh` when the alias may just have moved."""
        if fresh or not self._meta or time.time() > self._expires:
            found: Json = {}
            with contextlib.suppress(NotFoundError):
                found = await self.opensearch.indices.get_mapping(
                    index=self.name, filter_path="*.mappings._meta", local=not fresh
                )
            metas = [read_meta(index, body["mappings"]) for index, body in found.items()]
            if len(metas) != 1 or not metas[0]:
                raise Unavailable(f"The index {self.name} is not ready. The stack's status has the cause.")
            self._meta, self._expires = metas[0], time.time() + META_SECONDS
        return self._meta

    async def search(self, query: str, k: int = 5, where: Filter | None = None) -> Results:
        """Hybrid search; by keyword alone, with a warning, when the query cannot be embedded."""
        if not query.strip():
            raise InvalidInput("The query is empty.")
        if len(query) > MAX_QUERY_CHARACTERS:
            raise InvalidInput(
                f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}."
            )
        if not 1 <= k <= MAX_HITS:
            raise InvalidInput(f"k must be between 1 and {MAX_HITS}.")
        filters, warning = where.clauses() if where else [], None
        try:
            found = await self._hybrid(query, k, filters)
        except ModelError as error:
            keywords = filtered(keyword_query(query, (await self.meta()).languages), filters)
            body = {"size": k, "query": keywords} | HIT_FIELDS
            reply = await self.opensearch.search(index=self.name, body=body, search_pipeline="_none")
            found, warning = whole(reply)["hits"]["hits"], f"These hits are by keyword only. {error}"
        hits = [read_hit(query, hit) for hit in found]
        for hit in hits:
            if not hit.passage:  # Only its title matched.
                hit.passage = next(iter(await self._passages(hit.key)), "")
        if not hits and where and where.sources and not await self.count(source=where.sources[0]):
            warning = (
                f"No document has the source {where.sources[0][:100]!r}. cluster_health lists the sources."
            )
        return Results(hits=hits, warning=warning)

    async def _hybrid(self, query: str, k: int, filters: list[Json]) -> list[Json]:
        meta = await self.meta()
        try:
            hits = await self.client.engines[meta.embedder.inference].search(
                self.name, meta, query, k, filters
            )
        except (HybridRagError, TransportError):
            if (await self.meta(fresh=True)).embedder == meta.embedder:
                raise
        else:
            if hits or (await self.meta(fresh=True)).embedder == meta.embedder:
                return hits
        return await self._hybrid(query, k, filters)

    async def around(self, hit: Hit, reach: int) -> list[str]:
        """The hit's passage with up to `reach` neighbours on each side, in order."""
        texts = await self._passages(hit.key)
        if texts[hit.position : hit.position + 1] != [hit.passage]:
            return [hit.passage]
        return texts[max(0, hit.position - reach) : hit.position + reach + 1]

    async def _passages(self, key: str) -> list[str]:
        found = await self.opensearch.mget(
            index=self.name, body={"ids": [key]}, _source_includes="passages.text"
        )
        return [passage["text"] for passage in found["docs"][0].get("_source", {}).get("passages", ())]

    async def find(self, id: str, source: str | None = None) -> list[Document]:
        """The documents with this id: one for each source that has it."""
        body = {"size": 20, "query": _where(id=id, source=source), "_source": {"includes": TEXT_FIELDS}}
        found = await self.opensearch.search(index=self.name, body=body, search_pipeline="_none")
        return [Document(**hit["_source"]) for hit in whole(found)["hits"]["hits"]]

    async def count(self, *, source: str | None = None, origin: str | None = None) -> int:
        body = {"query": _where(source=source, origin=origin)}
        return int(whole(await self.opensearch.count(index=self.name, body=body))["count"])

    async def listing(self, *, source: str | None = None) -> dict[str, Entry]:
        """Every record by key, without its text. It is complete, or it raises."""
        await self.refresh()
        fields = Entry._fields[1:]
        body = {"query": _where(source=source), "_source": False, "docvalue_fields": fields}
        return {
            hit["_id"]: Entry(hit["_id"], *(hit.get("fields", {}).get(name, [None])[0] for name in fields))
            async for hit in self._scroll(body)
        }

    async def read(self, keys: Iterable[str], *, vectors: bool = False) -> AsyncIterator[Document]:
        """The documents that still exist under these keys, a few at a time."""
        includes = TEXT_FIELDS + ["embedder", "passages.text", "passages.page", "passages.vector"] * vectors
        keys = list(keys)
        for start in range(0, len(keys), 16):
            found = await self.opensearch.mget(
                index=self.name, body={"ids": keys[start : start + 16]}, _source_includes=includes
            )
            for record in found["docs"]:
                if "error" in record:
                    raise Unavailable(f"Part of the index {self.name} cannot be read now.")
                if record["found"]:
                    yield Document(**{"id": record["_id"], "body": ""} | record["_source"])

    async def scan(self, *, source: str | None = None, vectors: bool = False) -> AsyncIterator[Document]:
        async for document in self.read(await self.listing(source=source), vectors=vectors):
            yield document

    async def write(
        self,
        documents: Iterable[Document] | AsyncIterable[Document],
        *,
        done: Callable[[list[Document]], object] = lambda _: None,
        patience: float = PATIENCE,
    ) -> list[Rejection]:
        """Stores the documents and makes them searchable, telling `done` of each stored batch.

        Returns those that the index refuses. Raises Unavailable after `patience` seconds with no progress.
        """
        rejections = await Writer(self, patience).write(documents, done)
        await self.refresh()
        return rejections

    async def delete(self, keys: Iterable[str], *, patience: float = PATIENCE) -> None:
        await Writer(self, patience).delete(list(keys))
        await self.refresh()

    async def refresh(self) -> None:
        await self.opensearch.indices.refresh(index=self.name)

    async def _scroll(self, body: Json) -> AsyncIterator[Json]:
        page = await self.opensearch.search(
            index=self.name, body=body | {"size": 2000, "sort": "_doc"}, scroll="2m", search_pipeline="_none"
        )
        try:
            while hits := whole(page)["hits"]["hits"]:
                for hit in hits:
                    yield hit
                page = await self.opensearch.scroll(body={"scroll_id": page["_scroll_id"], "scroll": "2m"})
        finally:
            with contextlib.suppress(TransportError):
                await self.opensearch.clear_scroll(body={"scroll_id": page["_scroll_id"]})
