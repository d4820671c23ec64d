"""The queries of a search: two that rank documents, and one that finds their passages."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from opensearchpy import TransportError

from hybridrag.index.layout import SHOWN_TITLE, Meta
from hybridrag.index.vectors import Vector
from hybridrag.opensearch.replies import in_full
from hybridrag.passages.passage import Passage
from hybridrag.passages.words import WORD
from hybridrag.records import DocumentSummary, record_key
from hybridrag.values import Json

MAX_CLAUSES = 1000
"""OpenSearch refuses a query of more than 1,024 terms, counted over all its fields."""
PASSAGE_DISCOUNT = 0.7
"""A word is rarer among passages than among documents, so a passage would outscore its own document."""
IDENTIFIER = re.compile(r"\d|_|\w\.\w|[a-z][A-Z]|[A-Z]{3}")
HIT_FIELDS = {SHOWN_TITLE if name == "title" else name: name for name in DocumentSummary.model_fields}
"""Maps each field with doc values to the field of a hit that it fills."""
PASSAGE_FIELDS = [f"passages.{field.name}" for field in fields(Passage)]
KEYS: Json = {"_source": False}
LIKELY_KEYS: Json = {"stored_fields": "_none_", "docvalue_fields": ["source", "id"]}
"""Reading every candidate's `_id` is slow. These fields give it, unless another client wrote the record."""

Ranking = dict[str, float]
"""Scores by the records' keys, best first."""


class Query(NamedTuple):
    """What is searched for."""

    text: str
    vector: Vector | None
    """None if the text could not be embedded."""


def ranking_of(reply: Mapping[str, Any]) -> Ranking:
    """Reads a ranking from a reply. A hit whose key is unknown gets one that no record has."""
    if "error" in reply:  # One of several searches that were sent together.
        raise TransportError(reply["status"], reply["error"]["type"], reply)
    ranking: Ranking = {}
    for place, hit in enumerate(in_full(reply)["hits"]["hits"]):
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


def best_passage(query: Json, **options: object) -> Json:
    return {"nested": {"path": "passages", "score_mode": "max", "query": query} | options}


def nearest(vector: Vector | None, k: int, filters: list[Json], **options: object) -> Json:
    # Outside the clause, a filter would only thin out the k neighbours already found.
    within = {"filter": {"bool": {"filter": filters}}} if filters else {}
    return {"knn": {"passages.vector": {"vector": vector, "k": k} | within | options}}


def by_keyword(text: str, languages: list[str]) -> Json:
    """Scores a document by BM25, or by that of its best passage where its length would bury a match."""
    passage = best_passage(_match(text, languages, "passages.text"), boost=PASSAGE_DISCOUNT)
    return {"dis_max": {"queries": [_match(text, languages, "title", "body"), passage]}}


def halves(meta: Meta, fusion: str, query: Query, k: int, filters: list[Json]) -> list[Json]:
    """The keyword query and the vector query whose scores are fused."""
    keyword = padded(by_keyword(query.text, meta.languages), query.text, fusion)
    return [
        filtered(keyword, [same_embedder(meta), *filters]),
        filtered(best_passage(nearest(query.vector, k, filters)), [same_embedder(meta)]),
    ]


def padded(keyword: Json, text: str, fusion: str) -> Json:
    """Pads the keyword hits of a look-up. With two hits, `z_score` gives even an exact match just 0.7."""
    words = WORD.findall(text)
    if fusion != "z_score" or (len(words) > 2 and not any(map(IDENTIFIER.search, words))):
        return keyword
    # Documents that do not match fill the list, so that the matches stand out.
    return {"bool": {"should": [keyword, {"match_all": {"boost": 1e-4}}]}}


def passages_query(meta: Meta, query: Query, keys: list[str], size: int, filters: list[Json]) -> Json:
    """Builds the search for these documents' best passages, as the inner hits `keyword` and `vector`."""
    these: Json = {"ids": {"values": keys}}
    parts = {"keyword": _match(query.text, meta.languages, "passages.text", "passages.heading")}
    if query.vector:
        parts["vector"] = nearest(query.vector, len(keys), [these], expand_nested_docs=True)
    inner = {"size": size, "_source": False, "stored_fields": PASSAGE_FIELDS}
    should = [best_passage(part, inner_hits=inner | {"name": name}) for name, part in parts.items()]
    query_body = {"bool": {"filter": [these, same_embedder(meta), *filters], "should": should}}
    return {"size": len(keys), "query": query_body, "_source": False, "docvalue_fields": list(HIT_FIELDS)}


def _match(text: str, languages: list[str], *names: str) -> Json:
    analyzed = [variant for name in names for variant in (name, f"{name}.*")]
    text = _shortened(text, MAX_CLAUSES // (3 * len(languages)))
    return {"multi_match": {"query": text, "fields": analyzed, "tie_breaker": 0.5}}


def _shortened(text: str, limit: int) -> str:
    """Keeps the words most likely to be rare: identifiers, then the longest."""
    words = WORD.findall(text)
    if len(words) <= limit:
        return text
    ranked = sorted(dict.fromkeys(words), key=lambda word: (not IDENTIFIER.search(word), -len(word)))
    return " ".join(ranked[:limit])
