"""Reads records in full, to tell whether their derived fields still follow from their text."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from hybridrag.index.backlog import EMBEDDED, REFUSED, UNEMBEDDED, WAITING
from hybridrag.index.history import STAMP_ONLY
from hybridrag.index.layout import STAMP
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.stored import WITHOUT_PASSAGES, document_of, follows_from, is_stamped
from hybridrag.opensearch.replies import SearchHit
from hybridrag.records import Document, RecordInfo
from hybridrag.runtime.heartbeat import beat
from hybridrag.values import Json

_STATES: list[Json] = [
    {"bool": {"_name": "waiting", "filter": WAITING}},
    {"bool": {"_name": "tried", "should": [EMBEDDED, REFUSED]}},
]
"""Named queries. A hit lists the names of those that it matches."""


class Inspected(NamedTuple):
    """One record as the last refresh left it."""

    document: Document
    is_whole: bool
    """Whether its derived fields follow from its text, and each passage has a vector or was refused one."""
    unchanged: Json
    """Options that make a write fail if the record has changed since."""
    is_waiting: bool = False
    """Whether it lacks only vectors, and so belongs to the backlog."""


async def documents(index: IndexReader, keys: list[str]) -> list[Document]:
    """Reads one batch of documents, without their passages. The index need not be one of hybridrag's."""
    return [document_of(hit["_id"], hit["_source"]) for hit in await _hits(index, keys)]


async def inspect(index: IndexReader, keys: list[str]) -> AsyncIterator[Inspected]:
    for batch in in_batches(keys):
        embedder = (await index.meta()).embedder
        for hit in await _hits(index, batch, should=_STATES):
            record, document = hit["_source"], document_of(hit["_id"], hit["_source"])
            states = hit.get("matched_queries", [])
            is_current = follows_from(document, record) and record.get("embedder") == embedder.id
            is_whole = is_current and (states == ["tried"] or not any(embedder.split(document.body)))
            yield Inspected(document, is_whole, _unchanged(hit), is_current and "waiting" in states)


async def still_unembedded(index: IndexReader, keys: list[str]) -> list[Inspected]:
    """Reads the documents in one batch that still lack vectors."""
    return [
        Inspected(document_of(hit["_id"], hit["_source"]), False, _unchanged(hit))
        for hit in await _hits(index, keys, filter=UNEMBEDDED)
    ]


async def has_all_vectors(index: IndexReader, key: str) -> bool:
    return await index.has_any(_among([key], filter=EMBEDDED, must_not=UNEMBEDDED))


async def listing(
    index: IndexReader, source: str | None, keys: list[str] | None = None
) -> dict[str, RecordInfo]:
    """Lists records by key. Another client's record is inspected, and has no hash if it is not whole."""
    await index.refresh()
    fields, entries, others = RecordInfo._fields[1:], {}, []
    query = index.where(source=source) if keys is None else _among(keys)
    body = STAMP_ONLY | {"query": query, "docvalue_fields": [*fields, STAMP]}
    async for hit in index.scroll(body):
        if is_stamped(hit):
            values = (hit["fields"].get(name, [None])[0] for name in fields)
            entries[hit["_id"]] = RecordInfo(hit["_id"], *values)
        else:
            others.append(hit["_id"])
    async for found, is_whole, *_ in inspect(index, others):
        if source in (None, found.source):
            entry = RecordInfo(*(getattr(found, name) for name in RecordInfo._fields))
            entries[entry.key] = entry if is_whole else entry._replace(hash="")
    return entries


def _unchanged(hit: SearchHit) -> Json:
    routing = {"routing": hit["_routing"]} if "_routing" in hit else {}
    return {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]} | routing


async def _hits(index: IndexReader, keys: list[str], **clauses: object) -> list[SearchHit]:
    body = {
        "size": len(keys),
        "query": _among(keys, **clauses),
        "seq_no_primary_term": True,
        "_source": {"excludes": WITHOUT_PASSAGES},
    }
    hits = await index.hits(body)
    beat()
    return hits


def _among(keys: list[str], **clauses: object) -> Json:
    return {"bool": {"must": {"ids": {"values": keys}}, **clauses}}
