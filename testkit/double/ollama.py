"""A scripted model server with Ollama's paths. It is an httpx transport, and can be served on a port."""

import asyncio
import json

import httpx
from aiohttp import web

from testkit.double.queries import embed


class Ollama(httpx.AsyncBaseTransport):
    def __init__(self):
        self.models = {"chat", "other-chat", "words", "other-words"}
        self.reply = "ready"
        self.key = None
        self.running, self.hung = True, False
        self.chats = []
        """Each request to generate that it has taken."""
        self.embedded = []
        self.seconds_per_passage = 0
        self._one_at_a_time = asyncio.Lock()
        self.refused = None
        """It answers 400 to a text with this word."""

    async def _respond(self, path, headers, content):
        while self.hung:
            await asyncio.sleep(1)
        body = json.loads(content) if content else {}
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            return 401, {"error": "unauthorized"}
        if path == "/api/pull":
            self.models.add(body["model"])
            return 200, {"status": "success"}
        if "model" in body and body["model"] not in self.models:
            return 404, {"error": {"message": f"model '{body['model']}' not found"}}
        if path == "/v1/chat/completions":
            self.chats.append(body)
            await asyncio.sleep(0.5)
            return 200, {"choices": [{"message": {"role": "assistant", "content": self.reply}}]}
        if path == "/v1/embeddings":
            if self.refused and any(self.refused in text for text in body["input"]):
                return 400, {"error": {"message": "filtered"}}
            # A passage follows its title on a new line.
            if seconds := self.seconds_per_passage * sum("\n" in text for text in body["input"]):
                async with self._one_at_a_time:
                    await asyncio.sleep(seconds)
            self.embedded += body["input"]
            vectors = [embed(body["model"], text) for text in body["input"]]
            return 200, {"data": [{"index": i, "embedding": vector} for i, vector in enumerate(vectors)]}
        return 200, {
            "/v1/models": {"data": [{"id": name} for name in sorted(self.models)]},
            "/api/version": {"version": "0.24.0"},
            "/api/show": {"capabilities": ["embedding"]},
        }[path]

    async def handle_async_request(self, request):
        if not self.running:
            raise httpx.ConnectError("refused")
        try:
            async with asyncio.timeout(request.extensions["timeout"]["read"]):
                status, body = await self._respond(request.url.path, request.headers, await request.aread())
        except TimeoutError:
            raise httpx.ReadTimeout("timed out") from None
        return httpx.Response(status, json=body)

    async def handle(self, request):
        """For `testkit.double.loopback.serve`."""
        if not self.running:
            request.transport.abort()
            return web.Response()
        status, body = await self._respond(request.path, request.headers, await request.read())
        return web.json_response(body, status=status)
