"""Reads records in full, to tell whether their derived fields still follow from their text."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from hybridrag.index.backlog import EMBEDDED, REFUSED, UNEMBEDDED, WAITING
from hybridrag.index.history import STAMP_ONLY
from hybridrag.index.layout import STAMP
from hybridrag.index.reader import IndexReader, in_batches
from hybridrag.index.stored import WITHOUT_PASSAGES, document_of, follows_from, is_stamped
from hybridrag.records import Document, Entry
from hybridrag.runtime.heartbeat import beat
from hybridrag.values import Json

_TRIED: Json = {"bool": {"should": [EMBEDDED, REFUSED]}}


class Inspected(NamedTuple):
    """One record as the last refresh left it."""

    document: Document
    is_whole: bool
    """Whether its derived fields follow from its text, and each passage has a vector or was refused one."""
    unchanged: Json
    """Options that let a write succeed only while the record is still this one."""
    is_waiting: bool = False
    """It lacks nothing but vectors, and so belongs to the backlog."""


async def documents(index: IndexReader, keys: list[str]) -> list[Document]:
    """Of one batch of keys. The index need not be one of hybridrag's."""
    return [document_of(hit["_id"], hit["_source"]) for hit in await _hits(index, keys)]


async def inspect(index: IndexReader, keys: list[str]) -> AsyncIterator[Inspected]:
    for batch in in_batches(keys):
        embedder = (await index.meta()).embedder
        waiting = await _matching(index, batch, WAITING)
        embedded = await _matching(index, batch, _TRIED) - waiting
        for hit in await _hits(index, batch):
            record, document = hit["_source"], document_of(hit["_id"], hit["_source"])
            is_current = follows_from(document, record) and record.get("embedder") == embedder.id
            is_whole = is_current and (hit["_id"] in embedded or not any(embedder.split(document.body)))
            yield Inspected(document, is_whole, _unchanged(hit), is_current and hit["_id"] in waiting)


async def still_unembedded(index: IndexReader, keys: list[str]) -> list[Inspected]:
    """Those of one batch of keys that lack vectors."""
    return [
        Inspected(document_of(hit["_id"], hit["_source"]), False, _unchanged(hit))
        for hit in await _hits(index, keys, UNEMBEDDED)
    ]


async def has_all_vectors(index: IndexReader, key: str) -> bool:
    return bool(await _matching(index, [key], {"bool": {"filter": EMBEDDED, "must_not": UNEMBEDDED}}))


async def listing(index: IndexReader, source: str | None) -> dict[str, Entry]:
    """Only a stamped record is taken at its word. One that is not whole is listed with an empty hash."""
    await index.refresh()
    fields, entries, others = Entry._fields[1:], {}, []
    body = STAMP_ONLY | {"query": index.where(source=source), "docvalue_fields": [*fields, STAMP]}
    async for hit in index.scroll(body):
        if is_stamped(hit):
            entries[hit["_id"]] = Entry(hit["_id"], *(hit["fields"].get(name, [None])[0] for name in fields))
        else:
            others.append(hit["_id"])
    async for found, is_whole, *_ in inspect(index, others):
        if source in (None, found.source):
            entry = Entry(*(getattr(found, name) for name in Entry._fields))
            entries[entry.key] = entry if is_whole else entry._replace(hash="")
    return entries


def _unchanged(hit: Json) -> Json:
    routing = {"routing": hit["_routing"]} if "_routing" in hit else {}
    return {"if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]} | routing


async def _hits(index: IndexReader, keys: list[str], *clauses: Json) -> list[Json]:
    body = {
        "size": len(keys),
        "query": _among(keys, *clauses),
        "seq_no_primary_term": True,
        "_source": {"excludes": WITHOUT_PASSAGES},
    }
    hits: list[Json] = (await index.query(body))["hits"]["hits"]
    beat()
    return hits


async def _matching(index: IndexReader, keys: list[str], clause: Json) -> set[str]:
    found = await index.query({"size": len(keys), "_source": False, "query": _among(keys, clause)})
    return {hit["_id"] for hit in found["hits"]["hits"]}


def _among(keys: list[str], *clauses: Json) -> Json:
    return {"bool": {"filter": [{"ids": {"values": keys}}, *clauses]}}
