"""Why a document ranks where it does."""

from pydantic import BaseModel, Field

from hybridrag.caveats import KEYWORD_ONLY
from hybridrag.errors import ModelError
from hybridrag.index.reader import IndexReader
from hybridrag.passages.words import WORD
from hybridrag.records import Document, DocumentSummary
from hybridrag.search.queries import Query, Ranking, best_passage, by_keyword, filtered, nearest, ranking_of
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Match, Retriever, embed_queries, with_passages
from hybridrag.spec import Retrieval
from hybridrag.values import Json

DEPTH = 1000
PASSAGES = 3
MOST_WORDS = 30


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

    matched: list[str]
    missing: list[str]
    ignored: list[str] = Field(description="Too common to be searched for")


class Explanation(BaseModel):
    """A document's place by keywords, by meaning, and in the result that is fused from both."""

    document: DocumentSummary
    keywords: Placement
    meaning: Placement | None = Field(description="Null if the query could not be embedded")
    fused: Placement | None
    retrieval: Retrieval
    words: Words
    warning: str | None = None


async def explain(
    index: IndexReader, engine: Retriever, retrieval: Retrieval, request: SearchRequest, document: Document
) -> Explanation:
    meta, key, filters = await index.meta(), document.key, index.filters(request.where)
    try:
        [vector] = await embed_queries(index.index_name, engine, meta, [request.query])
        query, warning = Query(request.query, vector), None
    except ModelError as error:
        query, warning = Query(request.query, None), KEYWORD_ONLY.format(error)
    hits = await with_passages(index, meta, query, {key: 0}, PASSAGES)

    async def placement(clause: Json, matches: list[Match]) -> Placement:
        ranking = ranking_of(await index.query({"size": DEPTH, "_source": False, "query": clause}))
        passages = [
            ScoredPassage(text=match.passage.text, heading=match.passage.heading or "", score=match.score)
            for match in matches
        ]
        return _placement(ranking, key, DEPTH, passages)

    matches = hits[0].by_keyword if hits else []
    keywords = await placement(filtered(by_keyword(query.text, meta.languages), filters), matches)
    meaning = fused = None
    if query.vector:
        matches = hits[0].by_vector if hits else []
        meaning = await placement(best_passage(nearest(query.vector, DEPTH, filters)), matches)
        # Asking for more would add candidates, and so change the scores.
        ranking = await engine.rank(index.name, meta, query, retrieval.candidates, filters)
        fused = _placement(ranking, key, retrieval.candidates, [])
    return Explanation(
        document=DocumentSummary(**dict(document)),
        keywords=keywords,
        meaning=meaning,
        fused=fused,
        retrieval=retrieval,
        words=await _words(index, request.query, key),
        warning=warning,
    )


def _placement(ranking: Ranking, key: str, depth: int, passages: list[ScoredPassage]) -> Placement:
    return Placement(
        rank=list(ranking).index(key) + 1 if key in ranking else None,
        depth=depth,
        score=ranking.get(key),
        best_score=max(ranking.values(), default=None),
        passages=passages,
    )


async def _words(index: IndexReader, text: str, key: str) -> Words:
    """Sorts the query's words. One that the analyzer drops matches under `all`, and not under `none`."""
    words = list(dict.fromkeys(WORD.findall(text)))[:MOST_WORDS]
    fields = ["title", "title.*", "body", "body.*"]
    tests = [
        {"multi_match": {"query": word, "fields": fields, "zero_terms_query": dropped, "_name": name}}
        for word in words
        for dropped, name in (("none", f"matched {word}"), ("all", f"either {word}"))
    ]
    query = {"bool": {"filter": {"ids": {"values": [key]}}, "should": tests}}
    hits = await index.hits({"_source": False, "query": query})
    passed = {name for hit in hits for name in hit.get("matched_queries", ())}
    matched = [word for word in words if f"matched {word}" in passed]
    missing = [word for word in words if f"either {word}" not in passed]
    return Words(matched=matched, missing=missing, ignored=[w for w in words if w not in matched + missing])
