import json

import pytest

from hybridrag.records import Document, record_key

READING = {"hybrid_search", "rag_query", "get_document", "list_documents", "cluster_health"}


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp", "legacy"), ("/sse", "legacy")])
async def test_every_tool_works_on_every_transport(server, path, mode):
    said = []

    async def progress(_step, _total, message):
        said.append(message)

    async with server.mcp(path, mode=mode, progress_handler=progress) as mcp:

        async def call(tool, **arguments):
            return (await mcp.call_tool(tool, arguments)).structured_content

        assert not (await call("index_document", id="cafe", title="Café", body="Soup is served."))["replaced"]
        [hit] = (await call("hybrid_search", query="soup", k=1))["hits"]
        assert (hit["id"], hit["passage"], hit["source"]) == ("cafe", "Soup is served.", "api")
        answer = await call("rag_query", question="When does the library open?")
        assert answer["complete"] and answer["citations"][0]["id"] == "hours.md"
        assert (await call("get_document", id="cafe"))["title"] == "Café"
        assert (await call("cluster_health"))["indexes"][0]["documents"] == 3
        assert (await call("delete_document", id="cafe"))["deleted"]
        assert not (await call("delete_document", id="cafe"))["deleted"]
    assert said == ["Searching", "Asking the LLM"]


async def test_tools_are_flat_typed_and_annotated(server):
    async with server.mcp() as mcp:
        tools = await mcp.list_tools()
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READING
    for tool in tools:
        assert tool.description and "$ref" not in json.dumps(tool.output_schema["properties"])
        assert not any(word in json.dumps(tool.input_schema) for word in ("$ref", "$defs", "anyOf"))
        assert all(a["type"] and a["description"] for a in tool.input_schema["properties"].values())


async def test_the_spec_removes_tools(serve):
    server = await serve(llm=None, mcp={"readOnly": True})
    async with server.mcp() as mcp:
        assert {tool.name for tool in await mcp.list_tools()} == READING - {"rag_query"}
    assert "readOnly" in await server.refusal("delete_document", id="fees.md")
    assert "spec.llm" in await server.refusal("rag_query", question="When does the library open?")


async def test_ids_round_trip(server):
    for id in ["a/b c/../d?e=f#g", "文書 ١٢٣ 🙂", "*", "_search", "50%2F,x", " padded "]:
        await server.call("index_document", id=id, title="", body=f"Text of {id}")
        assert (await server.call("get_document", id=id))["body"] == f"Text of {id}"
        assert [
            hit["id"] for hit in (await server.call("hybrid_search", query="text", source="api"))["hits"]
        ] == [id]
        assert (await server.call("delete_document", id=id))["deleted"]
    assert await server.client.collection().count() == 2


async def test_a_long_document_comes_in_pages(server):
    body = "Zwölf Boxkämpfer 🙂 " * 2200
    await server.call("index_document", id="long", title="Long", body=body)
    pages = [await server.call("get_document", id="long")]
    while offset := pages[-1]["next_offset"]:
        pages.append(await server.call("get_document", id="long", offset=offset))
    assert len(pages) == 3 and "".join(page["body"] for page in pages) == body
    assert "past the end" in await server.refusal("get_document", id="long", offset=len(body) + 1)


async def test_a_sources_documents_cannot_be_written(server):
    assert '"site"' in await server.refusal("delete_document", id="hours.md")
    for id in ("hours.md", record_key("site", "hours.md"), record_key("notes", "fees.md")):
        assert "belongs to the source" in await server.refusal(
            "index_document", id=id, title="", body="Closed."
        )
    assert not (await server.call("delete_document", id=record_key("site", "hours.md")))["deleted"]
    assert (await server.call("get_document", id="hours.md"))["body"] == "The library opens at nine."


async def test_an_id_in_two_sources_needs_the_source(server):
    await server.call("index_document", id="fees.md", title="", body="Free.")
    for tool in ("get_document", "delete_document"):
        assert "api, notes" in await server.refusal(tool, id="fees.md")
    await server.call("delete_document", id="fees.md", source="notes")
    assert (await server.call("get_document", id="fees.md"))["body"] == "Free."


async def test_a_filter_that_matches_one_in_a_hundred_gives_k_hits(server, models):
    await server.client.collection().write(
        Document(id=str(n), body="library hours", metadata={"team": "common"})
        if n % 100
        else Document(id=str(n), body=f"something else {n}", metadata={"team": "rare", "year": 2020})
        for n in range(300)
    )
    for metadata in ({"team": "rare"}, '{"team": ["rare", "absent"], "year": 2020}'):
        found = await server.call(
            "hybrid_search", query="library hours", k=3, metadata=metadata, source='["api"]'
        )
        assert {hit["id"] for hit in found["hits"]} == {"0", "100", "200"}
    await server.call("rag_query", question="library hours", metadata={"team": "rare"})
    assert models.prompts[0].count("something else") == 3 and models.prompts[0].count("library") == 1


async def test_health_shows_this_stack_alone(serve):
    server = await serve(indexes=[{"name": "documents"}, {"name": "empty"}])
    health = await server.call("cluster_health")
    assert health["status"] in ("green", "yellow")
    assert health["indexes"] == [
        {"name": "documents", "documents": 2, "sources": {"notes": 1, "site": 1}},
        {"name": "empty", "documents": 0, "sources": {}},
    ]
    assert [(model["name"], model["ready"]) for model in health["models"]] == [
        ("words", True),
        ("scripted", True),
    ]


async def test_health_does_not_take_another_stacks_model_for_its_own(serve, ml_plugins, model_archive):
    # The fixtures deploy one model for all stacks, under a prefix of their own.
    archive = {"url": model_archive.url, "sha256": model_archive.sha256}
    server = await serve(inference="Pipelines", embedding={"archive": archive})
    [embedding, _] = (await server.call("cluster_health"))["models"]
    assert not embedding["ready"] and "not registered" in embedding["problem"]
