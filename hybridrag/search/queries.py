"""The queries of a search: two that rank documents, and one that finds their passages."""

from dataclasses import fields
from typing import NamedTuple

from hybridrag.filters import any_of
from hybridrag.index.layout import PAGE_KEY, SHOWN_TITLE, TEXT_KEY, Meta
from hybridrag.index.stored import SUMMARY_FIELDS
from hybridrag.index.vectors import Vector
from hybridrag.opensearch.replies import SearchReply
from hybridrag.passages.passage import Passage
from hybridrag.records import OUTDATED, UPDATED, record_key
from hybridrag.search.keywords import PASSAGE, best_passage, by_keyword, holds_phrase, in_fields
from hybridrag.search.query import Query
from hybridrag.values import Json

_INDEXED_AS = {"title": SHOWN_TITLE, "updated": UPDATED, "outdated": OUTDATED}
HIT_FIELDS = {_INDEXED_AS.get(name, name): name for name in SUMMARY_FIELDS}
"""Maps each field with doc values to the field of a record that it stands for."""
PASSAGE_FIELDS = [f"passages.{field.name}" for field in fields(Passage)]
_RANKED_FIELDS = {"docvalue_fields": ["source", "id", TEXT_KEY, PAGE_KEY, OUTDATED]}
KEYS: Json = {"_source": False} | _RANKED_FIELDS
LIKELY_KEYS: Json = {"stored_fields": "_none_"} | _RANKED_FIELDS
"""Reading every candidate's `_id` is slow. Its source and id give it, unless another client wrote it."""


class Ranked(NamedTuple):
    score: float
    fields: Json
    """Its doc values."""


Ranking = dict[str, Ranked]
"""Documents by their records' keys, best first."""


def ranking_of(reply: SearchReply) -> Ranking:
    """Reads a ranking from a reply. A hit whose key is unknown gets one that no record has."""
    ranking: Ranking = {}
    for place, hit in enumerate(reply["hits"]["hits"]):
        values = hit.get("fields", {})
        key = hit.get("_id") or _likely_key(values)
        ranking[key if key and key not in ranking else f"\0{place}"] = Ranked(hit["_score"], values)
    return ranking


def _likely_key(fields: Json) -> str | None:
    return record_key(fields["source"][0], fields["id"][0]) if "source" in fields and "id" in fields else None


def same_embedder(meta: Meta) -> Json:
    """A filter that matches nothing once the alias has moved on to vectors of another kind."""
    return {"term": {"embedder": meta.embedder.id}}


def filtered(query: Json, filters: list[Json]) -> Json:
    return {"bool": {"must": query, "filter": filters}}


def nearest(vector: Vector | None, k: int, filters: list[Json], **options: object) -> Json:
    # Outside the clause, a filter would only thin out the k neighbours already found.
    within = {"filter": {"bool": {"filter": filters}}} if filters else {}
    return {"knn": {"passages.vector": {"vector": vector, "k": k} | within | options}}


def halves(meta: Meta, fusion: str, query: Query, k: int, filters: list[Json]) -> list[Json]:
    """The keyword query and the vector query whose scores are fused."""
    keyword = by_keyword(meta, query)
    if fusion == "z_score" and query.has_few_matches:
        # With two hits, even an exact match gets just 0.7. So documents that do not match fill the list.
        keyword = any_of(keyword, {"match_all": {"boost": 1e-4}})
    return [
        filtered(keyword, [same_embedder(meta), *filters]),
        filtered(best_passage(nearest(query.vector, k, filters)), [same_embedder(meta)]),
    ]


def filters_of(meta: Meta, query: Query, filters: list[Json]) -> list[Json]:
    """Adds the query's quoted phrases to a search's filters."""
    return [*filters, *(holds_phrase(meta, phrase) for phrase in query.phrases)]


def passages_query(meta: Meta, query: Query, keys: list[str], size: int, filters: list[Json]) -> Json:
    """Builds the search for these documents' best passages, as the inner hits `keyword` and `vector`."""
    these: Json = {"ids": {"values": keys}}
    parts = {"keyword": in_fields(meta, query, *PASSAGE)}
    if query.vector:
        parts["vector"] = nearest(query.vector, len(keys), [these], expand_nested_docs=True)
    inner = {"size": size, "_source": False, "stored_fields": PASSAGE_FIELDS}
    should = [best_passage(part, inner_hits=inner | {"name": name}) for name, part in parts.items()]
    query_body = {"bool": {"filter": [these, same_embedder(meta), *filters], "should": should}}
    return {"size": len(keys), "query": query_body, "_source": False, "docvalue_fields": list(HIT_FIELDS)}
