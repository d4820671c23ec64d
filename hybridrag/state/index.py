"""The state index. It holds records of several kinds, each under a key of its own."""

from collections.abc import Mapping
from contextlib import suppress

from opensearchpy import AsyncOpenSearch, NotFoundError
from opensearchpy.helpers import async_scan

from hybridrag.index.layout import STATE_INDEX
from hybridrag.index.reader import IndexReader
from hybridrag.values import Json

# Only these three fields can be searched.
STATE_INDEX_BODY: Json = {
    "settings": {"index.number_of_shards": 1},
    "mappings": {
        "dynamic": False,
        "properties": {name: {"type": "keyword"} for name in ("kind", "index", "source")},
    },
}


class StateIndex(IndexReader):
    """One stack's state index, which the operator creates."""

    def __init__(self, opensearch: AsyncOpenSearch, prefix: str) -> None:
        super().__init__(opensearch, f"{prefix}.{STATE_INDEX}")

    async def get(self, key: str, field: str) -> Json | None:
        return await anext((record[field] async for _, record in self.records([key], [field])), None)

    async def put(self, key: str, record: Json, *, refresh: bool = False) -> None:
        # Without `require_alias`, a write would make a deleted index anew, with no mapping.
        await self.opensearch.index(index=self.name, id=key, body=record, refresh=refresh, require_alias=True)

    async def update(self, records: Mapping[str, Json | None]) -> None:
        """Writes several records, and deletes those that are None. It does not check that each arrived."""
        lines: list[Json] = []
        for key, record in records.items():
            lines += [{"index": {"_id": key}}, record] if record else [{"delete": {"_id": key}}]
        if lines:
            await self.opensearch.bulk(index=self.name, body=lines, require_alias=True)

    async def select(self, **terms: str) -> list[Json]:
        """Every record with this `kind`, `index` and `source`."""
        with suppress(NotFoundError):
            await self.refresh()
            body = {"query": self.where(**terms)}
            hits = async_scan(self.opensearch, body, index=self.name, raise_on_error=False)
            return [hit["_source"] async for hit in hits]
        return []

    async def sources(self, index: str) -> list[str]:
        """The sources that have a receipt or a note for this index."""
        await self.refresh()
        by_source = {"sources": {"terms": {"field": "source", "size": 2000}}}
        found = await self.query({"size": 0, "query": self.where(index=index), "aggs": by_source})
        return [bucket["key"] for bucket in found["aggregations"]["sources"]["buckets"]]

    async def forget_source(self, index: str, source: str) -> None:
        body = {"query": self.where(index=index, source=source)}
        await self.opensearch.delete_by_query(index=self.name, body=body, refresh=True, conflicts="proceed")
