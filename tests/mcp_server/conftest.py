import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import pytest
import uvicorn
from fastmcp import Client
from fastmcp.client.transports import SSETransport, StreamableHttpTransport

from hybridrag.records import Document
from hybridrag_mcp.app import App
from tests.answers.scripted import scripted_models, until

DOCUMENTS = [
    Document(id="hours.md", title="Hours", body="The library opens at nine.", source="site", origin="spec"),
    Document(id="fees.md", title="Fees", body="A late book costs a pound.", source="notes", origin="cli"),
]


@pytest.fixture
async def models():
    async with scripted_models() as models:
        yield models


@asynccontextmanager
async def listening(app):
    config = uvicorn.Config(app, port=0, ws="none", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    # `serve` would take over the signal handlers.
    task = asyncio.create_task(server._serve())
    await until(lambda: server.started or task.done())
    yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    server.should_exit = True
    await task


class Served:
    """A server in this process, over real OpenSearch and scripted models."""

    def __init__(self, client, app, url, tokens, http):
        self.client, self.app, self.url, self.tokens, self.http = client, app, url, tokens, http

    def mcp(self, path="/mcp", token="secret", **options):
        transport = SSETransport if path == "/sse" else StreamableHttpTransport
        return Client(transport(self.url + path, auth=token), **options)

    async def post(self, message, path="/mcp", token="secret", **headers):
        headers |= {"accept": "application/json, text/event-stream"}
        headers |= {"authorization": f"Bearer {token}"} if token else {}
        return await self.http.post(self.url + path, json={"jsonrpc": "2.0"} | message, headers=headers)

    async def call(self, tool, token="secret", **arguments):
        async with self.mcp(token=token) as mcp:
            return (await mcp.call_tool(tool, arguments)).structured_content

    async def refusal(self, tool, token="secret", **arguments):
        async with self.mcp(token=token) as mcp:
            result = await mcp.call_tool_mcp(tool, arguments)
        assert result.is_error, result
        return result.content[0].text


@pytest.fixture
async def serve(monkeypatch, make_client, models, tmp_path):
    monkeypatch.setenv("HYBRIDRAG_VAULT", str(tmp_path))
    async with AsyncExitStack() as held:
        http = await held.enter_async_context(httpx.AsyncClient(timeout=60, trust_env=False))

        async def start(**spec):
            client = await make_client(**models.spec | spec)
            await client.collection().write(DOCUMENTS)
            tokens = tmp_path / "secret" / client.config.tokens.name / "token"
            tokens.parent.mkdir(parents=True)
            tokens.write_text("secret\n")
            app = App(client)
            return Served(client, app, await held.enter_async_context(listening(app)), tokens, http)

        yield start


@pytest.fixture
async def server(serve):
    return await serve()
