"""The two halves of a hybrid query."""

import re

from hybridrag.passages.words import WORD
from hybridrag.values import Json

MAX_CLAUSES = 1000
"""OpenSearch refuses a query of more than 1,024 terms, counted over all its fields."""
PASSAGE_DISCOUNT = 0.7
"""A word is rarer among passages than among documents, so a passage would outscore its own document."""
IDENTIFIER = re.compile(r"\d|_|\w\.\w|[a-z][A-Z]|[A-Z]{3}")
HIT_FIELDS: Json = {"_source": {"includes": ["id", "title", "source", "path", "url", "revision"]}}


def _inner_hits(name: str) -> Json:
    return {"name": name, "size": 1, "_source": False, "stored_fields": ["passages.text", "passages.page"]}


def _shortened(text: str, limit: int) -> str:
    """Keeps the words most likely to be rare: identifiers, then the longest."""
    words = WORD.findall(text)
    if len(words) <= limit:
        return text
    ranked = sorted(dict.fromkeys(words), key=lambda word: (not IDENTIFIER.search(word), -len(word)))
    return " ".join(ranked[:limit])


def keyword_query(text: str, languages: list[str], *, passages: bool = True) -> Json:
    """BM25 of the whole document, or of its best passage where length would bury a match."""
    text = _shortened(text, MAX_CLAUSES // (3 * len(languages)))

    def match(*fields: str) -> Json:
        analyzed = [name for field in fields for name in (field, f"{field}.*")]
        return {"multi_match": {"query": text, "fields": analyzed, "tie_breaker": 0.5}}

    best_passage = nested(match("passages.text"), "keyword" if passages else None, boost=PASSAGE_DISCOUNT)
    return {"dis_max": {"queries": [match("title", "body"), best_passage]}}


def keyword_candidates(text: str, languages: list[str], fusion: str, *, passages: bool = True) -> Json:
    """The keyword half of a hybrid query."""
    query = keyword_query(text, languages, passages=passages)
    words = WORD.findall(text)
    if fusion != "z_score" or (len(words) > 2 and not any(map(IDENTIFIER.search, words))):
        return query
    # A look-up may match two documents, and the better of two has a z-score of 0.7 however exact it is.
    # Documents that do not match fill the list, so that the matches stand out.
    return {"bool": {"should": [query, {"match_all": {"boost": 1e-4}}]}}


def filtered(query: Json, filters: list[Json]) -> Json:
    return {"bool": {"must": query, "filter": filters}}


def nested(query: Json, inner_hits: str | None, **options: object) -> Json:
    wanted = {"inner_hits": _inner_hits(inner_hits)} if inner_hits else {}
    return {"nested": {"path": "passages", "score_mode": "max", "query": query} | wanted | options}


def vector_query(kind: str, clause: Json, filters: list[Json], *, passages: bool = True) -> Json:
    """The nearest passage of each document, by a `knn` or `neural` clause."""
    # Outside the clause, a filter would only thin out the k neighbours already found.
    within = {"filter": {"bool": {"filter": filters}}} if filters else {}
    return nested({kind: {"passages.vector": clause | within}}, "vector" if passages else None)
