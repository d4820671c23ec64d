"""Whether a search is weak: whether nothing that it found is close to the query."""

import re
from itertools import filterfalse

from hybridrag.caveats import FEW_WORDS, NO_WORDS, UNKNOWN_NAME, WEAK
from hybridrag.filters import any_of
from hybridrag.index.backlog import EMBEDDED, REFUSED
from hybridrag.index.languages import without_stop_words
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.passages.words import BIGRAM_RUN, FILLER, IDENTIFIER, WORD, folded, stems
from hybridrag.search.calibration import Closeness
from hybridrag.search.keywords import (
    DOCUMENT,
    PASSAGE,
    best_passage,
    count_terms,
    holds_code,
    literal,
    match,
    stemmed,
)
from hybridrag.search.query import Query, words_of
from hybridrag.search.request import PASSAGES_COMPARED, SearchRequest
from hybridrag.search.retrieval import Candidate, Retrieved
from hybridrag.values import Json

CLOSE = 0.5
"""A search is weak below this closeness. It was chosen on five collections: see docs/benchmarks.md."""
SHARED = 0.18
"""Where the model cannot read the query, it is weak if no passage holds this share of its letters."""
MOST_TERMS = 16
RARE_SHARE = 0.01
RARE_COUNT = 5
"""An identifier is rare if no more than this share of the documents hold it, or no more than this many."""
MOST_IDENTIFIERS = 30
_COMMON_NUMBER = re.compile(r"\d{1,2}|(19|20)\d\d")


async def why_weak(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, measure: Closeness
) -> str | None:
    hits, query = retrieved.hits, retrieved.query
    if not hits:
        return None
    if not count_terms(query.words):
        return NO_WORDS
    if query.is_only_codes:  # To a model, one version or ticket is much like another.
        is_held = await index.has_any(_among(hits), holds_code(retrieved.meta, query))
        return None if is_held else UNKNOWN_NAME.format(" or ".join(query.codes))
    if await _is_far(index, request, retrieved, measure):
        return FEW_WORDS if query.keywords_lead else WEAK
    return None


async def _is_far(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, measure: Closeness
) -> bool:
    hits, query, meta = retrieved.hits, retrieved.query, retrieved.meta
    nearest = [hit.by_vector[0].score for hit in hits if hit.by_vector]
    if not query.vector or not nearest:
        return False
    if query.keywords_lead:  # To such a model, all texts of one language are close.
        is_close = _share_of_letters(query, hits) >= SHARED
    else:
        closeness = await measure(query.vector, max(nearest))
        is_close = closeness >= CLOSE or closeness + _share_of_words(query, hits) / 2 >= CLOSE
    return not (
        is_close
        or await _holds_every_word(index, meta, query.text, hits)
        or await _holds_rare_identifier(index, meta, query, hits)
        or await _lacks_vectors(index, request)
    )


def _texts_of(hits: list[Candidate]) -> list[str]:
    """Each hit's name, and each of its best passages with that name and its headings."""
    texts = []
    for hit in hits:
        name = f"{hit.document.title} {hit.document.path or ''}"
        passages = [found.passage for found in hit.by_keyword[:PASSAGES_COMPARED]]
        texts += [name, *(f"{name} {passage.heading or ''} {passage.text}" for passage in passages)]
    return texts


def _share_of_words(query: Query, hits: list[Candidate]) -> float:
    """The largest share of one phrasing's words that one passage holds."""
    texts = list(map(stems, _texts_of(hits)))
    phrasings = filter(None, map(stems, query.phrasings))
    return max((len(asked & text) / len(asked) for asked in phrasings for text in texts), default=0)


def _share_of_letters(query: Query, hits: list[Candidate]) -> float:
    """Compares runs of a few letters, which needs no knowledge of a language's endings or compounds."""
    texts, best = list(map(folded, _texts_of(hits))), 0.0
    for phrasing in query.phrasings:
        start = folded(without_stop_words(phrasing))
        # A character of Chinese, Japanese or Korean says as much as two or three of an alphabet.
        sizes = [(word, 2 if word >= "\u3000" else 4) for word in BIGRAM_RUN.findall(start)]
        sizes += [(word, 5) for word in words_of(BIGRAM_RUN.sub(" ", start)) if len(word) > 3]
        if sizes:
            held = max(sum(_letters_held(word, size, text) for word, size in sizes) for text in texts)
            by_chance = min(size for _, size in sizes)  # One run is often there by chance.
            best = max(best, (held - by_chance) / sum(len(word) for word, _ in sizes))
    return best


def _letters_held(word: str, size: int, text: str) -> int:
    starts = [at for at in range(max(len(word) - size, 0) + 1) if word[at : at + size] in text]
    return len({place for at in starts for place in range(at, min(at + size, len(word)))})


async def _holds_every_word(index: IndexReader, meta: Meta, text: str, hits: list[Candidate]) -> bool:
    """Whether a name or a passage has every word of a short query. A model makes little of such queries."""
    words = [word for word in text.split() if not FILLER.fullmatch(word.casefold())] or text.split()
    if count_terms(" ".join(words)) > MOST_TERMS:
        return False

    def all_in(*names: str) -> Json:
        return match(" ".join(words), [*stemmed(meta, *names), *literal(meta, *names)], operator="and")

    places = [
        all_in("title"),
        match(text, literal(meta, "path"), operator="and"),
        best_passage(all_in(*PASSAGE)),
    ]
    return await index.has_any(_among(hits), any_of(*places, {"term": {"id": text.strip()}}))


def _among(hits: list[Candidate]) -> Json:
    return {"ids": {"values": [hit.key for hit in hits]}}


async def _holds_rare_identifier(index: IndexReader, meta: Meta, query: Query, hits: list[Candidate]) -> bool:
    words = [word for word in WORD.findall(query.text) if IDENTIFIER.search(word)]
    uncommon = filterfalse(_COMMON_NUMBER.fullmatch, words)
    identifiers = list(dict.fromkeys([*query.phrases, *query.codes, *uncommon]))
    fields = literal(meta, *DOCUMENT, "path")
    among_hits = {"hits": {"filter": _among(hits)}}
    counts = {
        str(number): {"filter": match(word[:200], fields, type="phrase"), "aggs": among_hits}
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
