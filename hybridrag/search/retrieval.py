"""The first stage of a search: finds the documents that match, and the passages that might be shown."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from opensearchpy import ConnectionTimeout, TransportError

from hybridrag.errors import HybridRagError, ModelError
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.index.stored import summary_fields
from hybridrag.index.vectors import Embeds
from hybridrag.opensearch.replies import SearchHit
from hybridrag.passages.passage import Passage
from hybridrag.records import DocumentSummary
from hybridrag.search.calibration import Calibration
from hybridrag.search.editions import Member
from hybridrag.search.interpretation import interpret
from hybridrag.search.keywords import by_keyword
from hybridrag.search.places import Places
from hybridrag.search.precedence import Place
from hybridrag.search.queries import (
    HIT_FIELDS,
    KEYS,
    LIKELY_KEYS,
    Ranking,
    filtered,
    filters_of,
    passages_query,
    ranking_of,
)
from hybridrag.search.query import Query
from hybridrag.search.request import SearchRequest
from hybridrag.values import Json


class Retriever(Embeds, Protocol):
    """What a search needs of an engine."""

    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking: ...


class Match(NamedTuple):
    """A passage that a search found, by keyword or by vector."""

    key: str
    position: int
    passage: Passage
    score: float


class Candidate(NamedTuple):
    """A document that a search found, with its best passages by keyword and by vector, best first."""

    key: str
    score: float
    document: DocumentSummary
    by_keyword: list[Match]
    by_vector: list[Match]
    copies: list[Member]


@dataclass(frozen=True)
class Retrieved:
    """The result of the first stage."""

    hits: list[Candidate]
    meta: Meta
    query: Query


async def retrieve(
    index: IndexReader, engines: Mapping[str, Retriever], request: SearchRequest, calibration: Calibration
) -> Retrieved:
    """Finds the documents. After an error or no hits, it searches again if the alias has just moved."""
    meta, name = await index.meta(), index.index_name

    async def has_moved() -> bool:
        return (await index.meta(fresh=True)).embedder != meta.embedder or index.index_name != name

    try:
        found = await _retrieve(index, engines[meta.embedder.inference], meta, request, calibration)
    except ConnectionTimeout:
        raise  # Asking where the alias is would double the wait.
    except (HybridRagError, TransportError):
        if not await has_moved():
            raise
    else:
        if (found.hits and not found.query.fallback) or not await has_moved():
            return found
    return await retrieve(index, engines, request, calibration)


async def with_passages(
    index: IndexReader, meta: Meta, query: Query, places: list[Place], size: int
) -> list[Candidate]:
    """Reads the ranked documents with their best passages. Doing so for every candidate would be slow."""
    if not places:
        return []
    found = await index.hits(
        passages_query(meta, query, [place.key for place in places], size, index.filters())
    )
    hits = {hit["_id"]: hit for hit in found}
    shown = {key: fields for key, hit in hits.items() if (fields := _from_doc_values(hit))}
    others = [key for key in hits if key not in shown]
    shown |= {key: record async for key, record in index.records(others, list(HIT_FIELDS.values()))}
    return [
        Candidate(
            key,
            score,
            DocumentSummary(**summary_fields(key, shown[key])),
            _matches(hits[key], "keyword"),
            _matches(hits[key], "vector"),
            copies,
        )
        for key, score, copies in places
        if key in shown
    ]


def _matches(hit: SearchHit, name: str) -> list[Match]:
    found = hit.get("inner_hits", {}).get(name)
    matches = []
    for inner in found["hits"]["hits"] if found else ():
        fields = {key.removeprefix("passages."): values[0] for key, values in inner.get("fields", {}).items()}
        if "text" in fields:
            matches.append(Match(hit["_id"], inner["_nested"]["offset"], Passage(**fields), inner["_score"]))
    return matches


def _from_doc_values(hit: SearchHit) -> Json | None:
    """Reads a hit's fields from doc values. Gives None for a very long title, an old format or a list."""
    values = {HIT_FIELDS[name]: found for name, found in hit.get("fields", {}).items()}
    if "title" not in values or any(len(found) > 1 for found in values.values()):
        return None
    return {name: found[0] for name, found in values.items()}


def places_for(
    index: IndexReader,
    engine: Retriever,
    meta: Meta,
    query: Query,
    filters: list[Json],
    calibration: Calibration,
    keys: Json = KEYS,
) -> Places:
    """A query with no vector is ranked by keyword alone."""

    async def by_keywords(k: int, filters: list[Json], keys: Json) -> Ranking:
        return ranking_of(
            await index.query({"size": k, "query": filtered(by_keyword(meta, query), filters)} | keys)
        )

    rank = partial(engine.rank, index.name, meta, query) if query.vector else by_keywords
    return Places(index, meta, query, filters, rank, keys, partial(calibration.closeness, meta, engine))


async def _retrieve(
    index: IndexReader, engine: Retriever, meta: Meta, request: SearchRequest, calibration: Calibration
) -> Retrieved:
    async def found_for(query: Query) -> Retrieved:
        filters = filters_of(meta, query, index.filters(request.where))
        for keys in (LIKELY_KEYS, KEYS):
            places = await places_for(index, engine, meta, query, filters, calibration, keys).first(request.k)
            hits = await with_passages(index, meta, query, places, request.passages_wanted)
            if len(hits) == len(places):
                break
        return Retrieved(hits, meta, query)

    query = await interpret(index, engine, meta, request)
    try:
        return await found_for(query)
    except ModelError as error:
        return await found_for(replace(query, vector=None, keywords_lead=False, fallback=str(error)))
