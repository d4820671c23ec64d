"""An OpenAI-compatible server whose LLM follows a script, and whose embedder counts words."""

import asyncio
import json
import zlib
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from hybridrag.models.chat import CutOff
from hybridrag.passages.words import WORD

HANG = object()


def reply(answer="It opens at nine.", citations=(1,), complete=True, confidence=0.9):
    return json.dumps(
        {"answer": answer, "citations": citations, "complete": complete, "confidence": confidence}
    )


REFUSAL = reply("The passages do not say.", [], complete=False, confidence=0.1)


class Models:
    """Each step of `script` is a reply's text, a status, a status with headers, or HANG. The last repeats.

    HANG waits for `release`, then gives the default reply.
    """

    def __init__(self):
        self.script = [reply()]
        self.requests = []
        self.embedder_status = 200
        self.release = asyncio.Event()
        self.waiting = 0

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    @property
    def spec(self):
        embedding = {"url": self.url, "model": "words"}
        return {"inference": "Direct", "embedding": embedding, "llm": {"url": self.url, "model": "scripted"}}

    async def chat(self, request):
        self.requests.append(await request.json())
        step = self.script[min(len(self.requests), len(self.script)) - 1]
        if step is HANG:
            self.waiting += 1
            try:
                await self.release.wait()
            finally:
                self.waiting -= 1
            step = reply()
        if isinstance(step, str):
            ending = "length" if isinstance(step, CutOff) else "stop"
            choice = {"message": {"role": "assistant", "content": step}, "finish_reason": ending}
            return web.json_response({"choices": [choice]})
        status, headers = step if isinstance(step, tuple) else (step, {})
        return web.json_response({"error": {"message": "private detail"}}, status=status, headers=headers)

    async def embeddings(self, request):
        data = []
        for index, text in enumerate((await request.json())["input"]):
            data.append({"index": index, "embedding": (counts := [0.01] * 64)})
            for word in WORD.findall(text.lower()):
                counts[zlib.crc32(word.encode()) % 64] += 1
        return web.json_response({"data": data}, status=self.embedder_status)

    async def listing(self, _):
        return web.json_response({"data": [{"id": id} for id in ("words", "scripted", "someone-elses")]})


@asynccontextmanager
async def scripted_models():
    models, app = Models(), web.Application(client_max_size=2**24)
    app.router.add_post("/v1/chat/completions", models.chat)
    app.router.add_post("/v1/embeddings", models.embeddings)
    app.router.add_get("/v1/models", models.listing)
    async with TestServer(app) as server:
        models.url = f"http://127.0.0.1:{server.port}"
        yield models
        models.release.set()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)
