import re

import httpx
import pytest

from testkit.cluster import ARTICLES


def words(text):
    return set(re.findall(r"\w+", text.lower()))


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_client_calls_the_four_tools(demo, path):
    async with demo.mcp(path) as tools:
        await tools.index_document(id="kettle", title="Office kettle", body="The office kettle is green.")
        try:
            found = await tools.hybrid_search(query="office kettle")
            answer = await tools.rag_query(question="What colour is the office kettle?", path="kettle")
            health = await tools.cluster_health()
        finally:
            await tools.delete_document(id="kettle")
    assert found["hits"][0]["id"] == "kettle"
    assert answer["complete"] and "green" in answer["answer"].lower()
    assert [cited["quote"] for cited in answer["citations"]] == ["The office kettle is green."]
    assert health["indexes"][0]["documents"] == 31
    assert [model["ready"] for model in health["models"]] == [True, True]


def test_client_without_the_token_is_refused(demo):
    with demo.mcp_url() as url:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert httpx.post(f"{url}/mcp", headers=headers).status_code == 401
            assert httpx.get(f"{url}/sse", headers=headers).status_code == 401


async def test_query_finds_an_article_that_shares_no_word_with_it(demo):
    query, article = "typo tolerance", "fuzzy-matching.md"
    assert not words(query) & words(ARTICLES["data"][article])
    async with demo.mcp() as tools:
        found = await tools.hybrid_search(query=query, k=3)
    assert article in [hit["id"] for hit in found["hits"]]


async def test_identifier_deep_in_a_long_document_returns_its_passage(demo):
    entries = [f"On day {day} the pumps were inspected, and all ran within limits." for day in range(200)]
    entries.insert(170, "The valve with serial QX7-44190 was replaced.")
    async with demo.mcp() as tools:
        await tools.index_document(id="log", title="Maintenance log", body=" ".join(entries))
        try:
            [hit] = (await tools.hybrid_search(query="QX7-44190", k=1))["hits"]
        finally:
            await tools.delete_document(id="log")
    assert hit["id"] == "log"
    assert "QX7-44190" in hit["passage"]
    assert len(hit["passage"]) < 1000
