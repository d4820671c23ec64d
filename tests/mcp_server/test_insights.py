import asyncio
import time

import pytest

from hybridrag.insights import recorder
from hybridrag.insights.events import Event, insights_alias
from hybridrag.records import Document
from testkit.double.scripted import REFUSAL, reply

OPENS = "When does the library open?"


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(recorder, "BATCH_SECONDS", 0)


async def report(server, **arguments):
    await server.recorded()
    return await server.call("get_insights", **arguments)


def rows(listed):
    return [(asked["text"], asked["times"], asked["missed"]) for asked in listed]


def totals(found):
    return [
        sum(period[name] for period in found["use"])
        for name in ("searches", "questions", "missed", "degraded")
    ]


async def test_what_the_documents_fail_is_listed_until_someone_writes_it(serve, models):
    server = await serve(insights={})
    for query in ("library", " LIBRARY ", "library?"):
        await server.call("hybrid_search", query=query)
    models.script = [REFUSAL]
    for _ in range(2):
        await server.call("rag_query", question="When does the library close?")
    await server.call("hybrid_search", query="visas", path="travel/")
    found = await report(server)
    assert rows(found["commonest"])[0] == ("library?", 3, 0) and totals(found) == [4, 2, 3, 0]
    assert rows(found["gaps"]) == [("When does the library close?", 2, 2), ("visas", 1, 1)]
    assert [asked["narrowed"] for asked in found["gaps"]] == [False, True]

    await server.client.collection().write([Document(id="close", body="The library does close at six.")])
    models.script = [reply("The library does close at six.")]
    assert (await server.call("rag_query", question="when does the library close"))["complete"]
    assert rows((await report(server))["gaps"]) == [("visas", 1, 1)]


async def test_an_outage_is_no_gap_in_the_documents_and_bad_input_is_not_recorded(serve, models):
    server = await serve(insights={})
    await server.refusal("hybrid_search", query=" ")
    await server.refusal("hybrid_search", query="library", index="other")
    models.script = [404]
    await server.call("rag_query", question=OPENS)
    models.embedder_status = 404
    await server.call("hybrid_search", query="zebra")
    await server.call("rag_query", question="Zebras?")
    await server.client.opensearch.indices.close(index=server.client.index().name)
    await server.refusal("hybrid_search", query="library")
    await server.client.opensearch.indices.open(index=server.client.index().name)
    found = await report(server)
    assert totals(found) == [2, 2, 0, 4] and not found["gaps"]


async def test_the_report_keeps_to_its_time_and_its_index(serve):
    server = await serve(insights={"keep": "10d"}, indexes=[{"name": "documents"}, {"name": "drafts"}])
    for text, index, days in (("new", "documents", 0), ("old", "drafts", 5), ("expired", "documents", 11)):
        record = Event("search", index, text, outcome="found").record()
        record["time"] = int(1000 * (time.time() - days * 86_400))
        await server.client.opensearch.index(index=insights_alias(server.client.config), body=record)

    async def texts(**arguments):
        return sorted(asked["text"] for asked in (await report(server, **arguments))["commonest"])

    assert [await texts(), await texts(days=1), await texts(index="drafts")] == [
        ["new", "old"],
        ["new"],
        ["old"],
    ]
    assert [len((await report(server, days=days))["use"]) for days in (0, 1, 2)] == [11, 25, 49]


async def test_a_failure_to_record_fails_no_call_and_logs_no_text(serve, monkeypatch, caplog):
    server = await serve(insights={})
    opensearch, alias = server.client.opensearch, insights_alias(server.client.config)
    await opensearch.indices.delete(index=f"{alias}.1")
    assert (await server.call("hybrid_search", query="private library"))["hits"]
    await server.client.recorder.finish()
    assert not await opensearch.indices.exists(index=alias)
    assert "not ready" in await server.refusal("get_insights")

    answered = asyncio.Event()

    async def hang(**_):
        await answered.wait()
        raise TimeoutError

    monkeypatch.setattr(opensearch, "bulk", hang)
    assert (await server.call("hybrid_search", query="private library"))["hits"]
    answered.set()
    await server.client.recorder.finish()
    assert caplog.text.count("missing from the insights") == 2 and "private" not in caplog.text


async def test_nothing_is_stored_by_default(server):
    await server.call("hybrid_search", query="library")
    await server.client.recorder.finish()
    assert not await server.client.opensearch.indices.get(index=f"{server.client.config.prefix}._insights*")
    assert "Set spec.insights" in await server.refusal("get_insights")


async def test_only_the_stacks_own_token_and_admins_see_them(serve, issuer):
    access = [{"name": "boss", "admin": True, "groups": ["bosses"]}, {"name": "team", "groups": ["staff"]}]
    tokens = await serve(insights={}, mcp={"access": access})
    groups = await serve(insights={}, mcp={"access": access, "auth": issuer.auth})
    anyone = await serve(insights={}, mcp={"auth": issuer.auth})
    for server, token in ((tokens, "secret"), (tokens, "boss-token"), (groups, issuer(groups=["bosses"]))):
        assert (await server.call("get_insights", token=token))["keep"] == "30d"
    for server, token in ((tokens, "team-token"), (groups, issuer(groups=["staff"])), (anyone, issuer())):
        assert "Only the stack's own token" in await server.refusal("get_insights", token=token)
