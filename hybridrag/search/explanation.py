"""Why a document ranks where it does."""

from itertools import pairwise

from pydantic import BaseModel, Field

from hybridrag.caveats import KEYWORD_ONLY
from hybridrag.filters import Filter
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.passages.words import BIGRAM_RUN
from hybridrag.records import Document, DocumentSummary, SearchedInstead
from hybridrag.search.calibration import Calibration
from hybridrag.search.interpretation import interpret
from hybridrag.search.keywords import (
    DOCUMENT,
    best_passage,
    by_keyword,
    holds_phrase,
    is_stop_word,
    literal,
    match,
    stemmed,
)
from hybridrag.search.precedence import Place
from hybridrag.search.queries import Ranking, filtered, filters_of, nearest, ranking_of
from hybridrag.search.query import Query, words_of
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Match, Retriever, places_for, with_passages
from hybridrag.spec import Retrieval
from hybridrag.values import Json

DEPTH = 1000
PASSAGES = 3
HITS = 10
MOST_CLAUSES = 280


class ScoredPassage(BaseModel):
    text: str
    heading: str
    score: float


class Placement(BaseModel):
    """A document's place in one ranking."""

    rank: int | None = Field(description="Null if it is not among the first `depth`")
    depth: int
    score: float | None = None
    best_score: float | None = Field(description="That of the document which ranks first")
    passages: list[ScoredPassage] = []


class Words(BaseModel):
    """The query's words, as the index's languages match them to the document."""

    required: list[str] = Field(description="The phrases in quotes")
    matched: list[str]
    missing: list[str]
    ignored: list[str] = Field(description="Too common to be searched for")


class Explanation(BaseModel):
    """A document's place by keywords, by meaning, and in the result that is fused from both."""

    document: DocumentSummary
    keywords: Placement
    meaning: Placement | None = Field(description="Null if the query could not be embedded")
    fused: Placement | None
    place: int | None = Field(description="Its place among ten hits, or that of the hit which stands for it")
    shown_as: str | None = Field(description="The id of that hit, if it is another copy or edition")
    retrieval: Retrieval
    words: Words
    searched_instead: SearchedInstead
    keywords_lead: bool = Field(description="True if the model does not read the query's language")
    left_out_by: list[str] = Field(description="The filters and quoted phrases that the document fails")
    warning: str | None = None


async def explain(
    index: IndexReader,
    engine: Retriever,
    retrieval: Retrieval,
    request: SearchRequest,
    document: Document,
    calibration: Calibration,
) -> Explanation:
    meta, key = await index.meta(), document.key
    query = await interpret(index, engine, meta, request)
    filters = filters_of(meta, query, index.filters(request.where))
    hits = await with_passages(index, meta, query, [Place(key, 0, [])], PASSAGES)

    async def placement(clause: Json, matches: list[Match]) -> Placement:
        ranking = ranking_of(await index.query({"size": DEPTH, "_source": False, "query": clause}))
        passages = [
            ScoredPassage(text=one.passage.text, heading=one.passage.heading or "", score=one.score)
            for one in matches
        ]
        return _placement(ranking, key, DEPTH, passages)

    matches = hits[0].by_keyword if hits else []
    keywords = await placement(filtered(by_keyword(meta, query), filters), matches)
    meaning = fused = None
    if query.vector:
        matches = hits[0].by_vector if hits else []
        meaning = await placement(best_passage(nearest(query.vector, DEPTH, filters)), matches)
        # Asking for more would add candidates, and so change the scores.
        ranking = await engine.rank(index.name, meta, query, retrieval.candidates, filters)
        fused = _placement(ranking, key, retrieval.candidates, [])
    places = await places_for(index, engine, meta, query, filters, calibration).first(HITS)
    taken = {
        one: at for at, place in enumerate(places) for one in (place.key, *(o.key for o in place.others))
    }
    other = places[taken[key]].key if key in taken and places[taken[key]].key != key else None
    return Explanation(
        document=DocumentSummary(**dict(document) | {"metadata": document.shown_metadata}),
        place=taken[key] + 1 if key in taken else None,
        shown_as=other and next(iter([found.id async for found in index.read([other])]), None),
        keywords=keywords,
        meaning=meaning,
        fused=fused,
        retrieval=query.fusion(retrieval),
        words=await _words(index, meta, query, key),
        searched_instead=query.instead,
        keywords_lead=query.keywords_lead,
        left_out_by=await _left_out_by(index, meta, request.where or Filter(), query, key),
        warning=query.fallback and KEYWORD_ONLY.format(query.fallback),
    )


def _placement(ranking: Ranking, key: str, depth: int, passages: list[ScoredPassage]) -> Placement:
    return Placement(
        rank=list(ranking).index(key) + 1 if key in ranking else None,
        depth=depth,
        score=ranking[key].score if key in ranking else None,
        best_score=max((hit.score for hit in ranking.values()), default=None),
        passages=passages,
    )


async def _left_out_by(index: IndexReader, meta: Meta, where: Filter, query: Query, key: str) -> list[str]:
    phrases = {f'the phrase "{phrase}"': holds_phrase(meta, phrase) for phrase in query.phrases}
    named = where.named_clauses() | phrases
    passed = await _passed(index, key, named)
    return [name for name in named if name not in passed]


async def _words(index: IndexReader, meta: Meta, query: Query, key: str) -> Words:
    pairs = BIGRAM_RUN.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0]))) or run[0]} ", query.words)
    words = list(dict.fromkeys(words_of(pairs)))[: MOST_CLAUSES // (4 * len(meta.languages) + 3)]
    searched = [word for word in words if not is_stop_word(word)]
    # A word that the analyzer drops matches under `all`, and not under `none`.
    tests = {
        f"{dropped} {word}": match(word, stemmed(meta, *DOCUMENT), type="phrase", zero_terms_query=dropped)
        for word in words
        for dropped in ("none", "all")
    }
    fields = literal(meta, *DOCUMENT, "path")
    passed = await _passed(
        index, key, tests | {word: match(word, fields, type="phrase") for word in searched}
    )
    matched = [word for word in words if passed & {word, f"none {word}"}]
    ignored = [word for word in words if word not in matched + searched and f"all {word}" in passed]
    return Words(
        required=list(query.phrases),
        matched=matched,
        missing=[w for w in words if w not in matched + ignored],
        ignored=ignored,
    )


async def _passed(index: IndexReader, key: str, tests: dict[str, Json]) -> set[str]:
    """The names of the tests that this document passes."""
    should = [{"bool": {"filter": test, "_name": name}} for name, test in tests.items()]
    hits = await index.hits(
        {"_source": False, "query": {"bool": {"filter": {"ids": {"values": [key]}}, "should": should}}}
    )
    return {name for hit in hits for name in hit.get("matched_queries", ())}
