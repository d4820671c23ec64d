import re

import httpx
import pytest
from playwright.async_api import expect


def test_dev_up_ends_with_a_ready_stack_and_a_cited_answer(dev_up):
    before, _, after = dev_up.rpartition("DOCUMENTS")
    assert "McpServer" in before
    assert re.search(r"^demo +True +30 ", after, re.MULTILINE)
    answer, _, sources = after.partition("Sources")
    assert "vocabulary mismatch" in answer and "quotations" not in answer
    assert "bm25.md" in sources


def test_dev_up_leaves_mcp_on_the_loopback(dev_up):
    url = re.search(r"MCP is on (\S+)", dev_up)[1]
    assert httpx.post(url).status_code == 401


async def test_the_address_that_dev_up_prints_opens_the_page_signed_in(dev_up, page):
    await page.goto(re.search(r"in your browser: (\S+)", dev_up)[1])
    await page.get_by_role("searchbox").fill("What is the weakness of BM25?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".origin").first).to_contain_text("bm25.md")
    await page.get_by_role("link", name="Ask this as a question").click()
    await expect(page.locator(".numbered")).to_contain_text("vocabulary mismatch")


@pytest.mark.parametrize("llm_model", ["smollm2:360m", "no-such-model", None])
def test_plain_opensearch_client_gets_an_answer_from_the_rag_pipeline(demo, llm_model):
    if demo.cluster.inference != "Pipelines":
        pytest.skip("needs ML Commons and neural-search: set OPENSEARCH_HOME to a distribution that has them")
    [index] = demo.status["indexes"]
    parameters = {"llm_question": "How many dimensions do MiniLM vectors have? Answer in one sentence."}
    body = {
        "size": 1,
        "query": {"match": {"body": "MiniLM dimensions"}},
        "ext": {"generative_qa_parameters": parameters | ({"llm_model": llm_model} if llm_model else {})},
    }
    with demo.opensearch() as opensearch:
        reply = opensearch.post(
            f"/{index['alias']}/_search", params={"search_pipeline": index["ragPipeline"]}, json=body
        )
    assert reply.is_success, reply.text
    assert "384" in reply.json()["ext"]["retrieval_augmented_generation"]["answer"]
