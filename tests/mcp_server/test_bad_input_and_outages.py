import asyncio
import logging

from opensearchpy import AsyncOpenSearch

from hybridrag_mcp.access import view
from testkit.double.scripted import HANG, until
from testkit.servers.server import free_port


async def test_bad_arguments_are_named(server):
    for tool, arguments, message in [
        ("hybrid_search", {"query": " "}, "The query is empty"),
        ("hybrid_search", {}, "query: Missing required"),
        ("hybrid_search", {"query": "a", "k": 0}, "k: Input should be greater than or equal to 1"),
        ("rag_query", {"question": "a", "k": 101}, "k: Input should be less than or equal to 100"),
        ("hybrid_search", {"query": "a " * 20_000}, "the limit is 30,000"),
        ("hybrid_search", {"query": "a", "metadata": "team=x"}, "metadata: should be a JSON object"),
        ("hybrid_search", {"query": "a", "source": "[oops"}, "source: should be"),
        ("get_document", {"id": "absent"}, "No document has the id 'absent'"),
        ("index_document", {"id": "a", "title": "", "body": ""}, "The body is empty"),
        ("index_document", {"id": "é" * 300, "title": "", "body": "a"}, "512 bytes"),
        (
            "index_document",
            {"id": "a", "title": "", "body": "a" * 1_000_001},
            "body: String should have at most",
        ),
    ]:
        refusal = await server.refusal(tool, **arguments)
        assert message in refusal and len(refusal) < 200
    assert (await server.post({"padding": "a" * 5_000_000})).status_code == 413
    assert (await server.post({"method": [], "params": 3})).status_code == 400


async def test_index_reaches_only_declared_indexes(serve):
    server = await serve(indexes=[{"name": "documents"}, {"name": "notes"}])
    for index in [
        "*",
        "documents,notes",
        "_sync",
        ".plugins-ml-model",
        server.client.config.alias("documents"),
    ]:
        assert "It has: documents, notes." in await server.refusal("hybrid_search", query="a", index=index)
    assert "It has:" in await server.refusal("index_document", id="a", title="", body="a", index="../x")
    await server.call("index_document", id="a", title="", body="a", index="notes")
    assert await server.client.collection("notes").count() == 1


async def test_what_real_clients_send_is_understood(server):
    sloppy = {"query": "library " * 2000, "k": "1", "index": None, "metadata": "", "toolCallId": "call_1"}
    async with server.mcp() as mcp:
        result = await mcp.call_tool("hybrid_search", sloppy)
    assert [hit["id"] for hit in result.structured_content["hits"]] == ["hours.md"]
    assert "Ignored arguments: toolCallId" in result.content[-1].text
    assert (await server.call("index_document", id=42, title="", body="a"))["id"] == "42"


async def test_without_the_embedder_search_is_by_keyword_and_a_write_is_not_acknowledged(
    server, models, monkeypatch
):
    monkeypatch.setattr(view, "PATIENCE", 0.2)
    models.embedder_status = 503
    found = await server.call("hybrid_search", query="library")
    assert found["hits"][0]["id"] == "hours.md" and "keyword only" in found["warning"]
    assert "503" in await server.refusal("index_document", id="a", title="", body="a")


async def test_without_opensearch_the_server_stays_up_and_says_so(server, monkeypatch):
    async with AsyncOpenSearch(f"http://127.0.0.1:{free_port()}", max_retries=0) as nowhere:
        with monkeypatch.context() as patch:
            patch.setattr(server.client.opensearch, "transport", nowhere.transport)
            assert (await server.http.get(f"{server.url}/healthz")).status_code == 200
            assert (await server.call("cluster_health"))["status"] == "unreachable"
            assert "OpenSearch cannot serve this now" in await server.refusal("hybrid_search", query="a")


async def test_a_bug_reaches_the_log_and_not_the_caller(server, monkeypatch, caplog):
    async def broken(*_, **__):
        raise KeyError("private detail")

    monkeypatch.setattr(server.client.index(), "search", broken)
    assert "private detail" not in await server.refusal("hybrid_search", query="a")
    assert "private detail" in caplog.text


async def test_overload_is_refused_and_searches_go_on(server, models):
    models.script, limit = [HANG], server.app.calls.tools["rag_query"].limit
    async with server.mcp() as mcp:
        held = asyncio.gather(
            *(mcp.call_tool("rag_query", {"question": "When does the library open?"}) for _ in range(limit))
        )
        await until(lambda: models.waiting == limit)
        assert "busy" in await server.refusal("rag_query", question="When does the library open?")
        assert (await server.call("hybrid_search", query="library"))["hits"]
        models.release.set()
        assert all(result.structured_content["complete"] for result in await held)
    assert (await server.call("rag_query", question="When does the library open?"))["complete"]


async def test_calls_are_logged_and_counted(server, caplog):
    async def metric(name):
        lines = (await server.http.get(f"{server.url}/metrics")).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"hybridrag_mcp_{name}"))

    names = [
        'calls_total{outcome="ok",tool="rag_query"}',
        'call_seconds_count{tool="rag_query"}',
        'answer_attempts_total{outcome="complete",trigger="question"}',
    ]
    before = [await metric(name) for name in names]
    with caplog.at_level(logging.INFO, "hybridrag.calls"):
        await server.call("rag_query", question="When does the library open?")
    [line] = [record for record in caplog.records if record.name == "hybridrag.calls"]
    assert (line.tool, line.documents, line.caller) == ("rag_query", ["hours.md"], "token:2bb80d53")
    assert [await metric(name) - 1 for name in names] == before
