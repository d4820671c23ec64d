"""The second stage of a search: chooses the passages to show, within one budget of characters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import nlargest

from hybridrag.index.reader import IndexReader
from hybridrag.index.stored import as_text, passages_of
from hybridrag.passages.passage import Passage, gap_at, link_into, page_starts
from hybridrag.passages.words import IDENTIFIER, WORD, plain
from hybridrag.records import Copy, Excerpt, Hit
from hybridrag.search.query import Query
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Candidate, Match, Retrieved

NEIGHBOUR_SHARE = 0.25
"""An answer often stands just after the passage that names its subject, or runs on into the next."""
KEYWORDS_FIRST = 3
OUTDATED_SHARE = 0.4
"""The passages of an outdated page count this much, if a current page is the first hit."""
MOST_COPIES = 5
_PLACE = ("page", "offset", "heading", "anchor", "lead", "tail", "gap")


async def choose_passages(index: IndexReader, request: SearchRequest, retrieved: Retrieved) -> list[Hit]:
    found = retrieved.hits
    hits = [_hit(retrieved.query, hit) for hit in found]
    weight = KEYWORDS_FIRST if retrieved.query.wants_its_words else 1
    best = best_first(found, 2 * request.passages_wanted, weight) if request.max_characters else []
    chosen = fit_to_budget(await _located(index, best), request.max_characters)
    for hit in hits:
        hit.passages = [_excerpt(hit, passage) for passage in chosen.get(hit.key, ())]
        if not hit.passage:  # Only its title matched.
            hit.passage = next(iter(await index.passages(hit.key)), "")
    return hits


async def section_around(index: IndexReader, hit: Hit, text: str, characters: int) -> Excerpt | None:
    """Reads the section that holds this text, or as much around it as fits, within one page."""
    passages = [
        Passage(**{name: stored.get(name) for name in _PLACE}, text=as_text(stored.get("text")))
        async for _, record in index.records([hit.key], [f"passages.{name}" for name in ("text", *_PLACE)])
        for stored in passages_of(record)
    ]
    if not (holding := [place for place, passage in enumerate(passages) if text in passage.text]):
        return None
    near = hit.passages[0].offset if hit.passages else 0
    middle = min(holding, key=lambda place: abs((passages[place].offset or 0) - near))
    outward = sorted(range(len(passages)), key=lambda place: (abs(place - middle), -place))
    nearest = [passages[place] for place in outward[: characters // 50 + 1]]
    section = [(hit.key, p) for p in nearest if (p.anchor, p.page) == (nearest[0].anchor, nearest[0].page)]
    taken = fit_to_budget(await _located(index, section), max(characters, len(passages[middle].text)))
    return _excerpt(hit, taken[hit.key][0]) if taken else None


def _hit(query: Query, found: Candidate) -> Hit:
    best = _single_best(query, found)
    return Hit(
        **dict(found.document),
        key=found.key,
        score=found.score,
        copies=[
            Copy(
                id=one.id,
                source=one.source if one.source != found.document.source else None,
                outdated=one.outdated,
            )
            for one in found.copies[:MOST_COPIES]
        ],
        more_copies=max(len(found.copies) - MOST_COPIES, 0),
        passage=best.passage.text if best else "",
        page=best.passage.page if best else None,
    )


def _single_best(query: Query, found: Candidate) -> Match | None:
    """Prefers the vector match, unless only a keyword match has an identifier or most of the query."""
    codes = set(query.codes)
    keyword = max(found.by_keyword, key=lambda match: len(_held(codes, match)), default=None)
    vector = next(iter(found.by_vector), None)
    if not keyword or not vector or query.wants_its_words:
        return keyword or vector
    words = codes | set(WORD.findall(query.text))
    exact, near = _held(words, keyword), _held(words, vector)
    holds_more = len("".join(exact)) > max(len("".join(near)), len("".join(words)) / 2)
    return keyword if holds_more or any(w in codes or IDENTIFIER.search(w) for w in exact - near) else vector


def _held(words: set[str], match: Match) -> set[str]:
    text = plain(match.passage.text) if words else ""
    return {word for word in words if plain(word) in text}


def best_first(found: list[Candidate], count: int, keyword_weight: float = 1) -> list[tuple[str, Passage]]:
    """Ranks the passages of all hits by their keyword and vector scores, and those of their neighbours."""
    passages: dict[tuple[str, int], Passage] = {}
    scores: dict[tuple[str, int], float] = defaultdict(float)
    by_keyword = [match for hit in found for match in hit.by_keyword]
    by_vector = [match for hit in found for match in hit.by_vector]
    passed = {hit.key for hit in found if hit.document.outdated and not found[0].document.outdated}
    for pool, weight in ((by_keyword, keyword_weight), (by_vector, 1)):
        for match, score in _scaled(pool, count):
            passages[match.key, match.position] = match.passage
            scores[match.key, match.position] += (
                weight * score * (OUTDATED_SHARE if match.key in passed else 1)
            )
    totals = {
        (key, at): score + NEIGHBOUR_SHARE * (scores.get((key, at - 1), 0) + scores.get((key, at + 1), 0))
        for (key, at), score in scores.items()
    }
    return [(key, passages[key, at]) for key, at in nlargest(count, totals, key=totals.__getitem__)]


def _scaled(pool: list[Match], count: int) -> Iterator[tuple[Match, float]]:
    """Scales scores from 1 for the best to 0 for number `count`. A lower zero would make them look alike."""
    best = nlargest(count, (match.score for match in pool))
    for match in pool:
        spread = best[0] - best[-1]
        yield match, max(0, match.score - best[-1]) / spread if spread else float(match.score == best[0])


async def _located(index: IndexReader, ranked: list[tuple[str, Passage]]) -> list[tuple[str, Passage]]:
    """Gives windows their offsets, which are not stored, by finding their text in the body."""
    keys = list({key for key, passage in ranked if passage.offset is None})
    bodies = {key: as_text(record.get("body")) async for key, record in index.records(keys, ["body"])}
    pages = {key: page_starts(body) for key, body in bodies.items()}
    located = []
    for key, passage in ranked:
        if passage.offset is not None:
            located.append((key, passage))
        elif key in bodies:
            start = max(pages[key][: passage.page or 1])
            if (offset := bodies[key].find(passage.text, start)) >= 0:
                gap = gap_at(bodies[key], offset + len(passage.text))
                located.append((key, replace(passage, offset=offset, gap=gap)))
    return located


def _excerpt(hit: Hit, passage: Passage) -> Excerpt:
    return Excerpt(
        text=passage.text,
        heading=passage.heading or "",
        offset=passage.offset or 0,
        page=passage.page,
        url=link_into(hit.url, passage.anchor, passage.page),
    )


def fit_to_budget(ranked: list[tuple[str, Passage]], budget: int) -> dict[str, list[Passage]]:
    """Takes each passage in turn if it still fits. Gives those taken by their document's key, best first."""
    taken: dict[str, list[Passage]] = {}
    for key, passage in ranked:
        before = taken.get(key, [])
        after = _adding(before, passage)
        if (cost := _length(after) - _length(before)) <= budget:
            taken[key], budget = after, budget - cost
    return taken


def _length(passages: list[Passage]) -> int:
    return sum(len(passage.text) for passage in passages)


def _adding(passages: list[Passage], new: Passage) -> list[Passage]:
    """Adds a passage, joined to any that it touches. The result takes the place of the best of them."""
    apart, place = [], None
    for number, passage in enumerate(passages):
        if both := _joined(*sorted([passage, new], key=lambda one: one.offset or 0)):
            new, place = both, number if place is None else place
        else:
            apart.append(passage)
    apart.insert(len(apart) if place is None else place, new)
    return apart


def _joined(left: Passage, right: Passage) -> Passage | None:
    """Joins two passages if they touch or overlap, under one heading and on one page."""
    assert left.offset is not None and right.offset is not None
    start = left.text[: len(left.text) - (left.tail or 0)] + (left.gap or "")
    overlap = left.offset + len(start) - (left.lead or 0) - right.offset
    if overlap < 0 or (left.anchor, left.page) != (right.anchor, right.page):
        return None
    rest = right.text[(right.lead or 0) + overlap :]
    return replace(left, text=start + rest, tail=right.tail, gap=right.gap) if rest else left
