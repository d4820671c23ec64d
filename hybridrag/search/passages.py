"""The second stage: the passage that each document is shown with."""

from hybridrag.index.reader import IndexReader
from hybridrag.passages.words import WORD
from hybridrag.records import Hit
from hybridrag.search.queries import IDENTIFIER
from hybridrag.values import Json


async def choose_passages(index: IndexReader, query: str, found: list[Json]) -> list[Hit]:
    hits = [read_hit(query, hit) for hit in found]
    for hit in hits:
        if not hit.passage:  # Only its title matched.
            hit.passage = next(iter(await index.passages(hit.key)), "")
    return hits


def _best_passage(query: str, keyword: Json | None, vector: Json | None) -> Json | None:
    """The nearest passage, unless the keyword one holds an identifier or most of the query that it lacks."""
    if not keyword or not vector:
        return keyword or vector
    words = set(WORD.findall(query))
    exact, near = (
        {word for word in words if word.casefold() in passage["fields"]["passages.text"][0].casefold()}
        for passage in (keyword, vector)
    )
    holds_more = len("".join(exact)) > max(len("".join(near)), len("".join(words)) / 2)
    return keyword if holds_more or any(map(IDENTIFIER.search, exact - near)) else vector


def read_hit(query: str, hit: Json) -> Hit:
    inner = {
        name: next(iter(found["hits"]["hits"]), None) for name, found in hit.get("inner_hits", {}).items()
    }
    passage = _best_passage(query, inner.get("keyword"), inner.get("vector"))
    fields = passage["fields"] if passage else {}
    return Hit(
        **{"id": hit["_id"], "title": "", "source": ""} | hit["_source"],
        key=hit["_id"],
        score=hit["_score"],
        passage=fields.get("passages.text", [""])[0],
        page=fields.get("passages.page", [None])[0],
        position=passage["_nested"]["offset"] if passage else 0,
    )
