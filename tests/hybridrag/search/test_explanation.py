import pytest

from hybridrag.records import Document
from hybridrag.search.request import SearchRequest

DOCUMENTS = [
    Document(id="bicycles", title="Parking", body="# Racks\n\nBicycles are parked behind the library."),
    Document(id="cycling", body="Cyclists must wear a helmet."),
    Document(id="fees", body="A late book costs a pound."),
]
QUERY = "parking the bicycle overnight"


async def test_each_rank_and_score_is_that_of_the_search(client):
    collection = client.index()
    await collection.write(DOCUMENTS)
    hits = {hit.id: (rank, hit.score) for rank, hit in enumerate((await collection.search(QUERY)).hits, 1)}
    first, second, last = [await collection.explain(SearchRequest(QUERY, 1), one) for one in DOCUMENTS]

    for found in (first, second, last):
        rank, score = hits[found.document.id]
        assert (found.fused.rank, found.fused.score) == (rank, pytest.approx(score, abs=1e-4))
    assert [found.keywords.rank for found in (first, second, last)] == [1, None, None]
    assert [found.meaning.rank for found in (first, second, last)] == [1, 2, 3]
    assert second.meaning.best_score == first.meaning.score == pytest.approx(first.meaning.passages[0].score)
    assert dict(first.words) == {
        "required": [],
        "matched": ["parking", "bicycle"],
        "missing": ["overnight"],
        "ignored": ["the"],
    }
    assert [passage.heading for passage in first.keywords.passages] == ["Racks"]
