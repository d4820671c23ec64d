"""The queries of a search: two that rank documents, and one that finds their passages."""

from dataclasses import fields

from hybridrag.index.layout import SHOWN_TITLE, Meta
from hybridrag.index.vectors import Vector
from hybridrag.opensearch.replies import SearchReply
from hybridrag.passages.passage import Passage
from hybridrag.records import DocumentSummary, record_key
from hybridrag.search.keywords import PASSAGE, any_of, best_passage, by_keyword, holds_phrase, in_fields
from hybridrag.search.query import Query
from hybridrag.values import Json

HIT_FIELDS = {SHOWN_TITLE if name == "title" else name: name for name in DocumentSummary.model_fields}
"""Maps each field with doc values to the field of a hit that it fills."""
PASSAGE_FIELDS = [f"passages.{field.name}" for field in fields(Passage)]
KEYS: Json = {"_source": False}
LIKELY_KEYS: Json = {"stored_fields": "_none_", "docvalue_fields": ["source", "id"]}
"""Reading every candidate's `_id` is slow. These fields give it, unless another client wrote the record."""

Ranking = dict[str, float]
"""Scores by the records' keys, best first."""


def ranking_of(reply: SearchReply) -> Ranking:
    """Reads a ranking from a reply. A hit whose key is unknown gets one that no record has."""
    ranking: Ranking = {}
    for place, hit in enumerate(reply["hits"]["hits"]):
        key = hit.get("_id") or _likely_key(hit.get("fields", {}))
        ranking[key if key and key not in ranking else f"\0{place}"] = hit["_score"]
    return ranking


def _likely_key(fields: Json) -> str | None:
    return record_key(fields["source"][0], fields["id"][0]) if len(fields) == 2 else None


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
