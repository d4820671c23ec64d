"""Reads the records behind one alias, or in one index."""

import contextlib
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator

from opensearchpy import AsyncOpenSearch, NotFoundError, TransportError

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.filters import Filter, Scope, any_of
from hybridrag.index.cursors import Cursor, cursor_after, in_order
from hybridrag.index.layout import Meta, read_meta
from hybridrag.index.stored import (
    FIRST_SAFE_FORMAT,
    SUMMARY_FIELDS,
    TEXT_FIELDS,
    WITHOUT_PASSAGES,
    as_text,
    document_of,
    has_many_vectors,
    passages_of,
    summary_fields,
    tags_of,
    with_vectors,
)
from hybridrag.opensearch.replies import SearchHit, SearchReply, in_full, search_all
from hybridrag.records import FILTER_FIELDS, Document, DocumentList, ListedDocument, record_key
from hybridrag.runtime.heartbeat import beat
from hybridrag.spec import API
from hybridrag.values import Json

META_SECONDS = 15
KEYS_PER_REQUEST = 16
CHARACTERS_WITH_VECTORS = 100_000
"""The most text to read with its vectors in one request. In Python they take fifty times its memory."""
MAX_LISTED = 1000


def in_batches(keys: list[str], size: int = KEYS_PER_REQUEST) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))


def check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_LISTED:
        raise InvalidInput(f"limit must be between 1 and {MAX_LISTED:,}.")


class IndexReader:
    """Reads an index's description, and those of its documents that every filter in `scope` admits."""

    def __init__(self, opensearch: AsyncOpenSearch, name: str) -> None:
        self.opensearch, self.name = opensearch, name
        self.scope: tuple[Scope, ...] = ()
        self.index_name = name
        """The index behind the name, as of the last call of `meta`."""
        self._meta: Meta | None = None
        self._expires = 0.0

    def filters(self, where: Filter | None = None) -> list[Json]:
        """Gives the clauses of `scope`, which every query must have, and those of `where`."""
        return [clause for filter in (*self.scope, where) if filter for clause in filter.clauses()]

    async def meta(self, *, fresh: bool = False) -> Meta:
        """Reads the index's `Meta`, which is cached. Ask for it `fresh` if the alias may just have moved."""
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
            [self.index_name] = found
        return self._meta

    async def passages(self, key: str) -> list[str]:
        """The text of each passage of a document; none if it is gone."""
        return [
            as_text(passage.get("text"))
            async for _, record in self.records([key], ["passages.text"])
            for passage in passages_of(record)
        ]

    async def find(self, id: str, source: str | None = None) -> list[Document]:
        """The documents with this id: one for each source that has it."""
        either: list[Json] = [{"ids": {"values": [record_key(source or API, id)]}}]
        if not source:
            either.append({"term": {"id": id}})
        query = self.where(any_of(*either))
        hits = await self.hits({"size": 20, "query": query, "_source": {"includes": TEXT_FIELDS}})
        found = [document_of(hit["_id"], hit["_source"]) for hit in hits]
        return [document for document in found if document.id == id and source in (None, "", document.source)]

    async def ids_like(self, name: str) -> list[str]:
        """Suggests up to three ids that contain the last part of this path or address."""
        part = re.sub(r"[*?\\]", r"\\\g<0>", name.rstrip("/").rpartition("/")[2][:100])
        like = {"wildcard": {"id": {"value": f"*{part}*", "case_insensitive": True}}}
        hits = await self.hits({"size": 50, "query": self.where(like), "_source": ["id"]})
        ids = {str(hit["_source"]["id"]) for hit in hits}
        return sorted(ids, key=lambda id: (len(id), id))[:3] if part else []

    async def page(self, where: Filter | None = None, *, limit: int = 100, cursor: str = "") -> DocumentList:
        """Lists documents without their text. `cursor` is the `next_cursor` of the page before."""
        check_limit(limit)
        body = {
            "size": limit + 1,
            "query": {"bool": {"filter": self.filters(where)}},
            "track_total_hits": True,
            "_source": {"includes": SUMMARY_FIELDS},
        }
        found = (await self.query(body | in_order(Cursor.read(cursor))))["hits"]
        hits, total = found["hits"][:limit], found["total"]["value"]
        return DocumentList(
            documents=[ListedDocument(**summary_fields(hit["_id"], hit["_source"])) for hit in hits],
            total=total,
            next_cursor=cursor_after(hits[-1], total) if len(found["hits"]) > limit else None,
        )

    async def query(self, body: Json) -> SearchReply:
        """Runs a search with no search pipeline. The caller must put `filters` in the body."""
        return in_full(await self.opensearch.search(index=self.name, body=body, search_pipeline="_none"))

    async def queries(self, bodies: list[Json]) -> list[SearchReply]:
        return await search_all(self.opensearch, self.name, bodies)

    async def hits(self, body: Json) -> list[SearchHit]:
        return (await self.query(body))["hits"]["hits"]

    async def has_any(self, *clauses: Json) -> bool:
        body = {"size": 0, "terminate_after": 1, "query": self.where(*clauses)}
        return bool((await self.query(body))["hits"]["total"]["value"])

    async def count(self, *, source: str | None = None, origin: str | None = None) -> int:
        body = {"query": self.where(source=source, origin=origin)}
        return in_full(await self.opensearch.count(index=self.name, body=body))["count"]

    async def count_by_source(self) -> tuple[int, dict[str, int]]:
        """Counts all documents, and those of each of the 200 largest sources."""
        by_source = {"sources": {"terms": {"field": "source", "size": 200}}}
        found = await self.query(
            {"size": 0, "track_total_hits": True, "query": self.where(), "aggs": by_source}
        )
        buckets = found["aggregations"]["sources"]["buckets"]
        return found["hits"]["total"]["value"], {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    async def keys(self, *, source: str | None = None, origin: str | None = None) -> list[str]:
        """Lists the key of every record. It raises rather than give part of the list."""
        await self.refresh()
        body = {"query": self.where(source=source, origin=origin), "_source": False}
        return [hit["_id"] async for hit in self.scroll(body)]

    async def read(self, keys: Iterable[str], *, vectors: bool = False) -> AsyncIterator[Document]:
        """Yields the documents that have these keys, reading a few at a time."""
        for batch in in_batches(list(keys)):
            found = [document_of(*one) async for one in self._get(batch, _source_excludes=WITHOUT_PASSAGES)]
            if not vectors:
                for document in found:
                    yield document
                continue
            is_small = sum(len(document.body) for document in found) <= CHARACTERS_WITH_VECTORS
            for some in in_batches([document.key for document in found], KEYS_PER_REQUEST if is_small else 1):
                async for key, record in self._get(some):
                    yield with_vectors(document_of(key, record), record)

    async def scan(self, *, source: str | None = None, vectors: bool = False) -> AsyncIterator[Document]:
        """Every document, in no particular order."""
        async for document in self.read(await self.keys(source=source), vectors=vectors):
            yield document

    def records(self, keys: list[str], fields: list[str]) -> AsyncIterator[tuple[str, Json]]:
        """Yields each key with these fields of its record, as they are stored."""
        return self._get(keys, _source_includes=[*fields, *FILTER_FIELDS] if self.scope else fields)

    async def refresh(self) -> None:
        await self.opensearch.indices.refresh(index=self.name)

    def where(self, *clauses: Json, **terms: str | None) -> Json:
        """A query for the records in scope that match these clauses and have these values."""
        wanted = [{"term": {name: value}} for name, value in terms.items() if value]
        return {"bool": {"filter": [*self.filters(), *clauses, *wanted]}}

    async def scroll(self, body: Json, **options: str) -> AsyncGenerator[SearchHit]:
        """Yields every hit of a search, however many there are."""
        page = await self.opensearch.search(
            index=self.name,
            body=body | {"size": 2000, "sort": "_doc"},
            scroll="2m",
            search_pipeline="_none",
            **options,
        )
        try:
            while hits := in_full(page)["hits"]["hits"]:
                beat()
                for hit in hits:
                    yield hit
                page = await self.opensearch.scroll(body={"scroll_id": page["_scroll_id"], "scroll": "2m"})
        finally:
            with contextlib.suppress(TransportError):
                await self.opensearch.clear_scroll(body={"scroll_id": page["_scroll_id"]})

    async def _get(self, keys: list[str], **fields: list[str] | None) -> AsyncIterator[tuple[str, Json]]:
        for batch in in_batches(keys):
            for entry in (await self.opensearch.mget(index=self.name, body={"ids": batch}, **fields))["docs"]:
                if "error" in entry:
                    raise Unavailable(f"Part of the index {self.name} cannot be read now.")
                if entry["found"] and self._is_in_scope(entry["_id"], record := entry.get("_source", {})):
                    if has_many_vectors(record) and not await self._keeps_long_records(entry["_index"]):
                        del record["passages"]
                    yield entry["_id"], record

    async def _keeps_long_records(self, index: str) -> bool:
        """Whether the index gives long records the right vectors. The alias may have moved meanwhile."""
        meta = await self.meta(fresh=index != self.index_name)
        return meta.format >= FIRST_SAFE_FORMAT and index == self.index_name

    def _is_in_scope(self, key: str, record: Json) -> bool:
        fields = {"tags": tags_of(record), "origin": record.get("origin")}
        return all(filter.admits(summary_fields(key, record) | fields) for filter in self.scope)
