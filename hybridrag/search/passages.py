"""The second stage: the passages that each document is shown with."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import nlargest
from typing import NamedTuple

from hybridrag.index.reader import IndexReader
from hybridrag.index.stored import as_text, described, passages_of
from hybridrag.passages.links import link_into
from hybridrag.passages.piece import Piece, gap_at, page_starts
from hybridrag.passages.words import WORD
from hybridrag.records import Excerpt, Hit
from hybridrag.search.budget import share_out
from hybridrag.search.queries import IDENTIFIER
from hybridrag.search.request import SearchRequest
from hybridrag.values import Json

NEIGHBOUR_SHARE = 0.25
"""An answer often stands just after the passage that names its subject, or runs on into the next."""
_PLACE = ("page", "offset", "heading", "anchor", "lead", "tail", "gap")


class Match(NamedTuple):
    """A passage that one half of the search found."""

    key: str
    position: int
    piece: Piece
    score: float


def matches(hit: Json, half: str) -> Iterator[Match]:
    """Best first. `half` is `keyword` or `vector`."""
    return (
        Match(
            hit["_id"],
            inner["_nested"]["offset"],
            Piece(**{name.removeprefix("passages."): values[0] for name, values in inner["fields"].items()}),
            inner["_score"],
        )
        for inner in hit.get("inner_hits", {}).get(half, {"hits": {"hits": []}})["hits"]["hits"]
        if "passages.text" in inner.get("fields", ())
    )


async def choose_passages(index: IndexReader, request: SearchRequest, found: list[Json]) -> list[Hit]:
    hits = [read_hit(request.query, hit) for hit in found]
    best = best_first(found, 2 * request.passages_wanted) if request.max_characters else []
    chosen = share_out(await _located(index, best), request.max_characters)
    for hit in hits:
        hit.passages = [_excerpt(hit, piece) for piece in chosen.get(hit.key, ())]
        if not hit.passage:  # Only its title matched.
            hit.passage = next(iter(await index.passages(hit.key)), "")
    return hits


async def section_around(index: IndexReader, hit: Hit, text: str, characters: int) -> Excerpt | None:
    """The section that holds this text, or as much around it as fits. It stays on one page."""
    pieces = [
        Piece(**{name: passage.get(name) for name in _PLACE}, text=as_text(passage.get("text")))
        async for _, record in index.records([hit.key], [f"passages.{name}" for name in ("text", *_PLACE)])
        for passage in passages_of(record)
    ]
    if not (holding := [place for place, piece in enumerate(pieces) if text in piece.text]):
        return None
    near = hit.passages[0].offset if hit.passages else 0
    middle = min(holding, key=lambda place: abs((pieces[place].offset or 0) - near))
    outward = sorted(range(len(pieces)), key=lambda place: (abs(place - middle), -place))
    nearest = [pieces[place] for place in outward[: characters // 50 + 1]]
    section = [(hit.key, p) for p in nearest if (p.anchor, p.page) == (nearest[0].anchor, nearest[0].page)]
    taken = share_out(await _located(index, section), max(characters, len(pieces[middle].text)))
    return _excerpt(hit, taken[hit.key][0]) if taken else None


def read_hit(query: str, hit: Json) -> Hit:
    best = _single_best(query, *(next(matches(hit, half), None) for half in ("keyword", "vector")))
    return Hit(
        **described(hit["_id"], hit["_source"]),
        key=hit["_id"],
        score=hit["_score"],
        passage=best.piece.text if best else "",
        page=best.piece.page if best else None,
        position=best.position if best else 0,
    )


def _single_best(query: str, keyword: Match | None, vector: Match | None) -> Match | None:
    """The nearest passage, unless the keyword one holds an identifier or most of the query that it lacks."""
    if not keyword or not vector:
        return keyword or vector
    words = set(WORD.findall(query))
    exact, near = (
        {word for word in words if word.casefold() in match.piece.text.casefold()}
        for match in (keyword, vector)
    )
    holds_more = len("".join(exact)) > max(len("".join(near)), len("".join(words)) / 2)
    return keyword if holds_more or any(map(IDENTIFIER.search, exact - near)) else vector


def best_first(found: list[Json], count: int) -> list[tuple[str, Piece]]:
    """The best passages of all hits, by their scores in both halves and those of their neighbours."""
    pieces: dict[tuple[str, int], Piece] = {}
    scores: dict[tuple[str, int], float] = defaultdict(float)
    for half in ("keyword", "vector"):
        for match, score in _scaled([match for hit in found for match in matches(hit, half)], count):
            pieces[match.key, match.position] = match.piece
            scores[match.key, match.position] += score
    totals = {
        (key, at): score + NEIGHBOUR_SHARE * (scores.get((key, at - 1), 0) + scores.get((key, at + 1), 0))
        for (key, at), score in scores.items()
    }
    return [(key, pieces[key, at]) for key, at in nlargest(count, totals, key=totals.__getitem__)]


def _scaled(pool: list[Match], count: int) -> Iterator[tuple[Match, float]]:
    """From 1 for the best to 0 for the last of `count`. The worst of all would make the rest look alike."""
    best = nlargest(count, (match.score for match in pool))
    for match in pool:
        spread = best[0] - best[-1]
        yield match, max(0, match.score - best[-1]) / spread if spread else float(match.score == best[0])


async def _located(index: IndexReader, ranked: list[tuple[str, Piece]]) -> list[tuple[str, Piece]]:
    """A window is stored without its offset, so it is looked for in the body, from the start of its page."""
    keys = list({key for key, piece in ranked if piece.offset is None})
    bodies = {key: as_text(record.get("body")) async for key, record in index.records(keys, ["body"])}
    pages = {key: page_starts(body) for key, body in bodies.items()}
    located = []
    for key, piece in ranked:
        if piece.offset is not None:
            located.append((key, piece))
        elif key in bodies:
            start = max(pages[key][: piece.page or 1])
            if (offset := bodies[key].find(piece.text, start)) >= 0:
                gap = gap_at(bodies[key], offset + len(piece.text))
                located.append((key, replace(piece, offset=offset, gap=gap)))
    return located


def _excerpt(hit: Hit, piece: Piece) -> Excerpt:
    return Excerpt(
        text=piece.text,
        heading=piece.heading or "",
        offset=piece.offset or 0,
        page=piece.page,
        url=link_into(hit.url, piece.anchor, piece.page),
    )
