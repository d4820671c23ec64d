"""The queries as they were released, when one query both ranked documents and found their passages."""

from hybridrag.index.layout import Meta
from hybridrag.passages.embedded import embedded_query
from hybridrag.search.queries import HIT_FIELDS, best_passage, by_keyword, filtered, padded, same_embedder
from hybridrag.spec import Retrieval
from hybridrag.values import Json


def _inner_hits(name: str) -> Json:
    return {"name": name, "size": 1, "_source": False, "stored_fields": ["passages.text", "passages.page"]}


def nested(query: Json, inner_hits: str | None, **options: object) -> Json:
    return best_passage(query, **({"inner_hits": _inner_hits(inner_hits)} if inner_hits else {}) | options)


def keyword_query(text: str, languages: list[str], *, passages: bool = True) -> Json:
    query = by_keyword(text, languages)
    if passages:
        query["dis_max"]["queries"][1]["nested"]["inner_hits"] = _inner_hits("keyword")
    return query


def keyword_candidates(text: str, languages: list[str], fusion: str, *, passages: bool = True) -> Json:
    return padded(keyword_query(text, languages, passages=passages), text, fusion)


def vector_query(kind: str, clause: Json, filters: list[Json], *, passages: bool = True) -> Json:
    within = {"filter": {"bool": {"filter": filters}}} if filters else {}
    return nested({kind: {"passages.vector": clause | within}}, "vector" if passages else None)


def hybrid_search(meta: Meta, retrieval: Retrieval, text: str, k: int, filters: list[Json]) -> Json:
    candidates = max(k, retrieval.candidates)
    embedded = embedded_query(meta.embedder.query_prefix, text, meta.embedder.passage_words)
    halves = [
        filtered(keyword_candidates(text, meta.languages, retrieval.fusion), [same_embedder(meta), *filters]),
        filtered(
            vector_query("neural", {"query_text": embedded, "k": candidates}, filters), [same_embedder(meta)]
        ),
    ]
    return {"size": k, "query": {"hybrid": {"pagination_depth": candidates, "queries": halves}}} | HIT_FIELDS
