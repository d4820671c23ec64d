"""`IndexClient.within`: a filter that the caller cannot get around."""

import pytest

from hybridrag import Document, Filter, InvalidInput
from hybridrag.caveats import UNKNOWN_SOURCE
from testkit.scopes import FilterScope

OPEN = Document(id="rota", source="wiki", title="Rota", body="Pay day is Friday.", metadata={"team": "all"})
BY_SOURCE = Document(id="pay", source="hr", title="Pay", body="Pay bands.", metadata={"team": "all"})
BY_TEAM = Document(id="bonus", source="wiki", title="Bonus", body="Pay bonus.", metadata={"team": "board"})
HIDDEN = [BY_SOURCE, BY_TEAM]


@pytest.fixture
async def view(client):
    await client.collection().write([OPEN, *HIDDEN])
    return client.index().within(FilterScope(sources=["wiki"])).within(FilterScope(metadata={"team": "all"}))


async def test_no_way_of_reading_shows_a_document_outside_the_scope(view, client):
    keys = [document.key for document in [OPEN, *HIDDEN]]
    assert [hit.id for hit in (await view.search("pay")).hits] == ["rota"]
    assert [document.id async for document in view.read(keys)] == ["rota"]
    assert [document.id async for document in view.scan()] == ["rota"]
    assert [await view.find(document.id) for document in HIDDEN] == [[], []]
    assert [await view.passages(key) for key in keys] == [[OPEN.body], [], []]
    assert (await view.count(), await client.collection().count()) == (1, 3)

    widened = await view.search("pay", where=Filter(sources=["hr"]))
    assert (widened.hits, widened.warning) == ([], UNKNOWN_SOURCE.format("hr"))
    with pytest.raises(InvalidInput, match="read-only"):
        await view.delete([BY_SOURCE.key])


async def test_the_scope_holds_when_search_falls_back_to_keywords(stack, embedder):
    await stack.collection().write([OPEN, *HIDDEN])
    embedder.before = lambda _: 500
    results = await stack.index().within(FilterScope(sources=["hr"])).search("pay")
    assert [hit.id for hit in results.hits] == ["pay"]
    assert results.keyword_only and "answered 500" in results.warning
