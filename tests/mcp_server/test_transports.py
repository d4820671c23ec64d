import asyncio
import json
import os
import shutil
import ssl
import subprocess
from pathlib import Path

import aiohttp
import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer as Listener
from fastmcp import Client
from fastmcp.client.transports import SSETransport, StreamableHttpTransport

from testkit.cache import CACHE
from testkit.double.scripted import HANG, until

TYPESCRIPT_SDK = "1.32.3"


async def test_a_trailing_slash_is_not_redirected(server):
    assert (await server.post({"id": 1, "method": "tools/list"}, "/mcp/")).status_code == 200


async def test_both_transports_work_behind_a_tls_proxy_that_strips_a_prefix(serve):
    async def forward(request):
        target = server.url + request.path_qs.removeprefix("/team/search")
        async with http.request(
            request.method, target, headers=request.headers, data=await request.read()
        ) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            return response

    ca, context, app = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), web.Application()
    ca.issue_cert("127.0.0.1").configure_cert(context)
    ca.configure_trust(trusting := ssl.create_default_context())
    app.router.add_route("*", "/team/search/{rest:.*}", forward)
    await (proxy := Listener(app)).start_server(ssl=context)
    public = str(proxy.make_url("/team/search"))
    server = await serve(mcp={"publicUrl": public})
    async with aiohttp.ClientSession() as http, proxy:
        for client in (
            Client(StreamableHttpTransport(f"{public}/mcp", auth="secret", verify=trusting)),
            Client(SSETransport(f"{public}/sse", auth="secret", verify=trusting)),
            server.mcp("/sse"),
        ):
            async with client:
                assert (
                    await client.call_tool("rag_query", {"question": "When does the library open?"})
                ).structured_content["complete"]


async def test_a_caller_that_leaves_ends_the_call_to_the_llm(server, models):
    models.script = [HANG]
    for path, mode in [("/mcp", "auto"), ("/mcp", "legacy"), ("/sse", "legacy")]:
        async with server.mcp(path, mode=mode) as mcp:
            call = asyncio.create_task(
                mcp.call_tool("rag_query", {"question": "When does the library open?"})
            )
            await until(lambda: models.waiting)
            call.cancel()
            await until(lambda: not models.waiting)
    assert len(models.requests) == 3


async def test_a_cancellation_ends_only_its_own_sessions_call(server, models):
    models.script = [HANG]
    ask = {
        "id": 1,
        "method": "tools/call",
        "params": {"name": "rag_query", "arguments": {"question": "When does the library open?"}},
    }
    mine, theirs = (asyncio.create_task(server.post(ask, **{"mcp-session-id": id})) for id in "ab")
    await until(lambda: models.waiting == 2)
    await server.post(
        {"method": "notifications/cancelled", "params": {"requestId": 1}}, **{"mcp-session-id": "a"}
    )
    await until(lambda: models.waiting == 1)
    models.release.set()
    assert "nine" not in (await mine).text and "nine" in (await theirs).text


@pytest.fixture(scope="session")
def typescript_client():
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    folder = CACHE / f"mcp-typescript-{TYPESCRIPT_SDK}"
    if not (folder / "node_modules/.package-lock.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([*install, f"@modelcontextprotocol/sdk@{TYPESCRIPT_SDK}"], check=True)
    return shutil.copy(Path(__file__).with_name("client.mjs"), folder)


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_the_official_typescript_client_works(typescript_client, server, models, path):
    models.script = [models.script[0], HANG]
    node = await asyncio.create_subprocess_exec(
        "node", typescript_client, server.url + path, "secret", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        env={"PATH": os.environ["PATH"]},
    )  # fmt: skip
    try:
        seen = json.loads(await node.stdout.readline())
        await until(lambda: models.waiting)
        node.stdin.write(b"cancel\n")
        await until(lambda: not models.waiting)
    finally:
        node.stdin.close()
        status = await node.wait()
    assert status == 0 and len(models.requests) == 2
    assert seen == {
        "tools": 7,
        "hit": "a/b ü",
        "body": "Soup is served.",
        "documents": 3,
        "deleted": True,
        "answer": "It opens at nine.",
        "progress": ["Searching", "Asking the LLM"],
        "refused": True,
    }
