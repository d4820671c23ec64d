"""Reads the records behind one alias, or in one index."""

import base64
import contextlib
import json
import time
from collections.abc import AsyncIterator, Iterable

from opensearchpy import AsyncOpenSearch, NotFoundError, TransportError
from pydantic import TypeAdapter

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.index.layout import Meta, read_meta
from hybridrag.opensearch.replies import in_full
from hybridrag.records import FILTER_FIELDS, Document, DocumentList, Entry, Filter, Hit, Listed, Passage
from hybridrag.values import Json

META_SECONDS = 15
TEXT_FIELDS = [name for name in Document.model_fields if name not in ("embedder", "passages")]
VECTOR_FIELDS = ["embedder", *(f"passages.{name}" for name in Passage.model_fields)]
KEYS_PER_REQUEST = 16
MAX_LISTED = 1000


class IndexReader:
    """Reads an index's description, and those of its documents that every filter in `scope` admits."""

    def __init__(self, opensearch: AsyncOpenSearch, name: str, scope: tuple[Filter, ...] = ()) -> None:
        self.opensearch, self.name, self.scope = opensearch, name, scope
        self.index_name = name
        """The index behind the name, as of the last call of `meta`."""
        self._meta: Meta | None = None
        self._expires = 0.0

    def filters(self, where: Filter | None = None) -> list[Json]:
        """The clauses that every query must hold, and those of `where`."""
        return [clause for filter in (*self.scope, where) if filter for clause in filter.clauses()]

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
            [self.index_name] = found
        return self._meta

    async def around(self, hit: Hit, reach: int) -> list[str]:
        """The hit's passage with up to `reach` neighbours on each side, in order."""
        texts = await self.passages(hit.key)
        if texts[hit.position : hit.position + 1] != [hit.passage]:
            return [hit.passage]
        return texts[max(0, hit.position - reach) : hit.position + reach + 1]

    async def passages(self, key: str) -> list[str]:
        """The text of each passage of a document; none if it is gone."""
        return [
            passage["text"]
            async for _, record in self.records([key], ["passages.text"])
            for passage in record.get("passages", ())
        ]

    async def find(self, id: str, source: str | None = None) -> list[Document]:
        """The documents with this id: one for each source that has it."""
        body = {"size": 20, "query": self._where(id=id, source=source), "_source": {"includes": TEXT_FIELDS}}
        return [Document(**hit["_source"]) for hit in (await self.query(body))["hits"]["hits"]]

    async def page(self, where: Filter | None = None, *, limit: int = 100, cursor: str = "") -> DocumentList:
        """Lists documents without their text. `cursor` is the `next_cursor` of the page before."""
        if not 1 <= limit <= MAX_LISTED:
            raise InvalidInput(f"limit must be between 1 and {MAX_LISTED:,}.")
        body = {
            "size": limit + 1,
            "query": {"bool": {"filter": self.filters(where)}},
            "sort": ["source", "id"],
            "track_total_hits": True,
            "_source": {"includes": list(Listed.model_fields)},
        }
        found = (await self.query(body | ({"search_after": _place(cursor)} if cursor else {})))["hits"]
        hits, more = found["hits"][:limit], found["hits"][limit:]
        return DocumentList(
            documents=[
                Listed(**{"id": hit["_id"], "title": "", "source": ""} | hit["_source"]) for hit in hits
            ],
            total=found["total"]["value"],
            next_cursor=base64.urlsafe_b64encode(json.dumps(hits[-1]["sort"]).encode()).decode()
            if more
            else None,
        )

    async def query(self, body: Json) -> Json:
        """OpenSearch's reply to a plain search. The caller puts `filters` in it."""
        return in_full(await self.opensearch.search(index=self.name, body=body, search_pipeline="_none"))

    async def has_any(self, *clauses: Json) -> bool:
        body = {"size": 0, "terminate_after": 1, "query": {"bool": {"filter": [*self.filters(), *clauses]}}}
        return bool((await self.query(body))["hits"]["total"]["value"])

    async def count(self, *, source: str | None = None, origin: str | None = None) -> int:
        body = {"query": self._where(source=source, origin=origin)}
        return int(in_full(await self.opensearch.count(index=self.name, body=body))["count"])

    async def listing(self, *, source: str | None = None) -> dict[str, Entry]:
        """Every record by key, without its text. It is complete, or it raises."""
        await self.refresh()
        fields = Entry._fields[1:]
        body = {"query": self._where(source=source), "_source": False, "docvalue_fields": fields}
        return {
            hit["_id"]: Entry(hit["_id"], *(hit.get("fields", {}).get(name, [None])[0] for name in fields))
            async for hit in self._scroll(body)
        }

    async def read(self, keys: Iterable[str], *, vectors: bool = False) -> AsyncIterator[Document]:
        """The documents that still exist under these keys, a few at a time."""
        fields = [*TEXT_FIELDS, *VECTOR_FIELDS] if vectors else TEXT_FIELDS
        async for key, record in self.records(list(keys), fields):
            yield Document(**{"id": key, "body": ""} | record)

    async def scan(self, *, source: str | None = None, vectors: bool = False) -> AsyncIterator[Document]:
        """Every document, in no particular order."""
        async for document in self.read(await self.listing(source=source), vectors=vectors):
            yield document

    async def records(self, keys: list[str], fields: list[str]) -> AsyncIterator[tuple[str, Json]]:
        """These fields as they are stored, by key."""
        if self.scope:
            fields = [*fields, *FILTER_FIELDS]
        for start in range(0, len(keys), KEYS_PER_REQUEST):
            found = await self.opensearch.mget(
                index=self.name, body={"ids": keys[start : start + KEYS_PER_REQUEST]}, _source_includes=fields
            )
            for entry in found["docs"]:
                if "error" in entry:
                    raise Unavailable(f"Part of the index {self.name} cannot be read now.")
                if entry["found"] and self._is_in_scope(record := entry.get("_source", {})):
                    yield entry["_id"], record

    async def refresh(self) -> None:
        await self.opensearch.indices.refresh(index=self.name)

    def _where(self, **terms: str | None) -> Json:
        wanted = [{"term": {name: value}} for name, value in terms.items() if value]
        return {"bool": {"filter": [*self.filters(), *wanted]}}

    def _is_in_scope(self, record: Json) -> bool:
        return all(filter.admits(record) for filter in self.scope)

    async def _scroll(self, body: Json) -> AsyncIterator[Json]:
        page = await self.opensearch.search(
            index=self.name, body=body | {"size": 2000, "sort": "_doc"}, scroll="2m", search_pipeline="_none"
        )
        try:
            while hits := in_full(page)["hits"]["hits"]:
                for hit in hits:
                    yield hit
                page = await self.opensearch.scroll(body={"scroll_id": page["_scroll_id"], "scroll": "2m"})
        finally:
            with contextlib.suppress(TransportError):
                await self.opensearch.clear_scroll(body={"scroll_id": page["_scroll_id"]})


def _place(cursor: str) -> tuple[str | None, str | None]:
    try:
        return TypeAdapter(tuple[str | None, str | None]).validate_json(base64.urlsafe_b64decode(cursor))
    except ValueError:
        raise InvalidInput("This cursor did not come from a list. Pass a `next_cursor` as it is.") from None
