"""How much of a sync a query can find ahead of it at the model server."""

import asyncio
import json

import httpx
import pytest

from hybridrag.index.vectors import TEXTS_PER_CALL
from hybridrag.records import Document
from testkit.rig.rig import on_double

DOCUMENTS = [Document(id=f"d{n}", title="Note", body=f"Text {n}.") for n in range(64)]


async def most_texts_at_once(seconds_per_passage, is_ollama=True):
    """After a first write. The server is not on Ollama's port, so only its answers tell what it is."""
    async with on_double() as rig:
        spec = rig.direct | {"embedding": rig.direct["embedding"] | {"url": "http://models:8080"}}
        stack = await rig.apply(**spec).ready()
        await rig.operator.stop()
        answer, waiting = rig.ollama.handle_async_request, [0]

        async def handle(request):
            if request.url.path == "/api/version" and not is_ollama:
                raise httpx.RemoteProtocolError("It hangs up.")
            texts = len(json.loads(request.content or "{}").get("input", ()))
            waiting.append(waiting[-1] + texts)
            await asyncio.sleep(texts * seconds_per_passage)
            waiting.append(waiting[-1] - texts)
            return await answer(request)

        rig.ollama.handle_async_request = handle
        collection = stack.client.index()
        assert not await collection.write(DOCUMENTS[:1])
        assert not await collection.write(DOCUMENTS)
        most = max(waiting)
        assert (await collection.search("Text 41.")).hits[0].id == "d41"
        return most


@pytest.mark.parametrize(("seconds", "texts"), [(0.5, 1), (0.06, 1), (0.025, 3), (0.002, TEXTS_PER_CALL)])
async def test_ollama_holds_only_what_it_embeds_in_a_moment(seconds, texts):
    assert await most_texts_at_once(seconds) == texts


async def test_another_server_gets_whole_calls_from_every_worker():
    assert await most_texts_at_once(0.06, is_ollama=False) == 2 * TEXTS_PER_CALL
