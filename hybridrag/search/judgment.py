"""The last stage of a search: decides whether the caller needs a warning about the hits."""

import re
import string
from collections.abc import Awaitable, Callable
from contextlib import suppress

from opensearchpy import TransportError

from hybridrag.caveats import KEYWORD_ONLY, RESTORING, UNKNOWN_KEY, UNKNOWN_PATH, UNKNOWN_SOURCE, WEAK
from hybridrag.errors import Unavailable
from hybridrag.index.backlog import EMBEDDED, REFUSED
from hybridrag.index.layout import TO_RESTORE, mark_alias
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Vector
from hybridrag.passages.words import FILLER, WORD, stems
from hybridrag.records import Filter, Hit, Results, tag
from hybridrag.search.queries import IDENTIFIER, best_passage
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Candidate, Retrieved
from hybridrag.state.progress import backlog_of
from hybridrag.values import Json

CLOSE = 0.5
"""A search is weak below this closeness. It was chosen on five collections: see docs/benchmarks.md."""
PASSAGES_COMPARED = 3
LONGEST_LOOK_UP = 12
RARE_SHARE = 0.01
RARE_COUNT = 5
"""An identifier is rare if no more than this share of the documents hold it, or no more than this many."""
MOST_IDENTIFIERS = 30
_COMMON_NUMBER = re.compile(r"\d{1,2}|(19|20)\d\d")


Closeness = Callable[[Vector, float], Awaitable[float]]
"""Takes a query's vector and a passage's score. Gives 0 for a chance match, and 1 for a true answer."""


async def judge(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, hits: list[Hit], measure: Closeness
) -> Results:
    results = Results(hits=hits, keyword_only=bool(retrieved.fallback))
    if not hits and (unknown := await unknown_in(index, request.where)):
        results.warning = unknown
    elif retrieved.fallback:
        results.warning = KEYWORD_ONLY.format(retrieved.fallback)
    else:
        # The hits stand, and what cannot be judged is not called weak.
        with suppress(Unavailable, TransportError):
            if (backlog := await backlog_of(index, request.where)).documents:
                results.warning, results.unfinished = str(backlog), True
            elif await _is_weak(index, request, retrieved, measure):
                results.warning, results.weak = WEAK, True
    if (results.weak or not hits) and await is_being_restored(index):
        results.warning, results.unfinished = RESTORING, True
    return results


async def is_being_restored(index: IndexReader) -> bool:
    with suppress(TransportError):
        mark = mark_alias(index.name, TO_RESTORE)
        return bool(await index.opensearch.indices.exists_alias(index=index.name, name=mark))
    return False


async def unknown_in(index: IndexReader, where: Filter | None) -> str | None:
    """Warns of the first source, metadata key or path in the filter that no document has."""
    if not where:
        return None
    named: list[tuple[str, Json]] = [
        (UNKNOWN_SOURCE.format(name[:100]), {"term": {"source": name}}) for name in where.sources
    ]
    named += [(UNKNOWN_KEY.format(key[:100]), {"prefix": {"tags": tag(key, "")}}) for key in where.metadata]
    named += [(UNKNOWN_PATH.format(where.path[:200]), clause) for clause in Filter(path=where.path).clauses()]
    for warning, clause in named:
        if not await index.has_any(clause):
            return warning
    return None


async def _is_weak(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, measure: Closeness
) -> bool:
    hits = retrieved.hits
    nearest = [hit.by_vector[0].score for hit in hits if hit.by_vector]
    if not retrieved.vector or not nearest:
        return False
    closeness = await measure(retrieved.vector, max(nearest))
    if closeness >= CLOSE or closeness + _shared_words(request.query, hits) / 2 >= CLOSE:
        return False
    return not (
        await _holds_every_word(index, request.query, hits)
        or await _holds_rare_identifier(index, request.query, hits)
        or await _lacks_vectors(index, request)
    )


def _shared_words(query: str, hits: list[Candidate]) -> float:
    """The largest share of the query's words that one passage holds, with its title and headings."""
    asked, most = stems(query), 0
    for hit in hits:
        title = stems(hit.document.title)
        passages = [match.passage for match in hit.by_keyword[:PASSAGES_COMPARED]]
        for held in [set(), *(stems(f"{passage.heading or ''} {passage.text}") for passage in passages)]:
            most = max(most, len(asked & (title | held)))
    return most / len(asked) if asked else 0


async def _holds_every_word(index: IndexReader, query: str, hits: list[Candidate]) -> bool:
    """Whether a title or a passage has every word of a short query. A model makes little of such queries."""
    words = [word for word in WORD.findall(query) if not FILLER.fullmatch(word.casefold())]
    if not 0 < len(words) <= LONGEST_LOOK_UP:
        return False

    def all_in(*fields: str) -> Json:
        return {"multi_match": {"query": " ".join(words), "fields": fields, "operator": "and"}}

    places = [all_in("title*"), best_passage(all_in("passages.text*", "passages.heading*"))]
    return await index.has_any(_among(hits), {"bool": {"should": places}})


def _among(hits: list[Candidate]) -> Json:
    return {"ids": {"values": [hit.key for hit in hits]}}


async def _holds_rare_identifier(index: IndexReader, query: str, hits: list[Candidate]) -> bool:
    tokens = (token.strip(string.punctuation) for token in re.findall(r"[!-~]+", query))
    words = dict.fromkeys([*tokens, *WORD.findall(query)])
    identifiers = [word for word in words if IDENTIFIER.search(word) and not _COMMON_NUMBER.fullmatch(word)]
    among_hits = {"hits": {"filter": _among(hits)}}
    counts = {
        str(number): {
            "filter": {"multi_match": {"query": word[:200], "type": "phrase", "fields": ["title", "body"]}},
            "aggs": among_hits,
        }
        for number, word in enumerate(identifiers[:MOST_IDENTIFIERS])
    }
    if not counts:
        return False
    found = await index.query({"size": 0, "track_total_hits": True, "query": index.where(), "aggs": counts})
    rare = max(RARE_COUNT, RARE_SHARE * found["hits"]["total"]["value"])
    return any(
        count["hits"]["doc_count"] and count["doc_count"] <= rare for count in found["aggregations"].values()
    )


async def _lacks_vectors(index: IndexReader, request: SearchRequest) -> bool:
    """Whether a document that has words waits to be mended, so that nobody knows yet how close it is."""
    query = {"bool": {"must_not": [EMBEDDED, REFUSED], "filter": index.filters(request.where)}}
    hits = await index.hits({"size": 20, "query": query, "_source": {"includes": ["body"]}})
    return any(WORD.search(str(hit["_source"].get("body", ""))) for hit in hits)
