"""Calls are admitted by the size of their work."""

import asyncio

import pytest

from hybridrag.api.index_client import IndexClient
from hybridrag_mcp.access.budget import Budget
from hybridrag_mcp.access.calls import Refusal
from hybridrag_mcp.tools.index_document import IndexDocument
from testkit.double.scripted import until

QUERY = "When does the library open?"
NOTE = {"id": "a", "title": ""}


@pytest.mark.parametrize(
    ("tool", "method", "small", "large"),
    [
        ("hybrid_search", "search", {"query": QUERY}, {"k": 100, "max_characters": 50_000}),
        ("rag_query", "search", {"question": QUERY}, {"k": 100}),
        ("index_document", "write", NOTE | {"body": "Short"}, {"body": "word " * 3000}),
        ("index_document", "write", NOTE | {"body": "Short"}, {"body": "図書館" * 1700}),
        ("index_document", "write", NOTE | {"body": "Short"}, {"body": "\n# A\nb" * 60}),
    ],
    ids=["search", "answer", "words", "unspaced words", "headings"],
)
async def test_large_calls_take_turns_and_a_small_one_passes_them(
    serve, monkeypatch, tool, method, small, large
):
    # Two documents of 60 passages, with the 64 dimensions of the scripted model.
    monkeypatch.setattr(IndexDocument, "capacity", 9000)
    server, original, release, entered = await serve(), getattr(IndexClient, method), asyncio.Event(), []

    async def held(*arguments, **options):
        entered.append(None)
        await release.wait()
        return await original(*arguments, **options)

    monkeypatch.setattr(IndexClient, method, held)
    called = server.app.calls.tools[tool]
    called.limit = 5
    calls = [asyncio.create_task(server.call(tool, **small | large)) for _ in range(5)]
    await until(lambda: called.budget.waiting == 3 and len(entered) == 2)
    calls.append(asyncio.create_task(server.call(tool, **small)))
    await until(lambda: server.app.calls.running[tool] == 6 and len(entered) >= 3)
    await asyncio.sleep(0.2)
    assert len(entered) == 3
    release.set()
    assert all(await asyncio.gather(*calls))


async def test_a_call_that_waits_too_long_or_finds_the_queue_full_is_told_so_and_holds_nothing():
    budget = Budget(100, calls=4, patience=0.05)

    async def spend(size):
        async with budget.spend(size):
            return size

    async with budget.spend(1000):
        waiting = [asyncio.create_task(spend(30)) for _ in range(4)]
        await asyncio.sleep(0)
        with pytest.raises(Refusal, match="busy"):
            await spend(30)
        assert not any(call.done() for call in waiting)
        waiting[0].cancel()
        ended = await asyncio.gather(*waiting, return_exceptions=True)
        assert list(map(type, ended)) == [asyncio.CancelledError, Refusal, Refusal, Refusal]
    assert await spend(100) == 100
