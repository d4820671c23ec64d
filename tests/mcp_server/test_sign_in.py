import asyncio
import re

import pytest
from fastmcp.client.auth import OAuth

from testkit.servers.server import free_port

LIST = {"id": 1, "method": "tools/list"}


@pytest.mark.filterwarnings("ignore:.*in-memory token storage")
@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_client_that_knows_only_the_address_signs_its_user_in(serve, issuer, path):
    port, issuer.groups = free_port(), ["helpers"]
    access = [{"name": "support", "groups": ["helpers"], "sources": ["site"], "write": True}]
    server = await serve(
        port, mcp={"auth": issuer.auth, "publicUrl": f"http://127.0.0.1:{port}", "access": access}
    )

    class Browser(OAuth):
        async def redirect_handler(self, url):
            self.visit = asyncio.create_task(self.open(url))

        async def open(self, url):
            callback = (await server.http.get(url)).headers["location"].replace("localhost", "127.0.0.1")
            for _ in range(100):
                await asyncio.sleep(0.1)
                if not isinstance(
                    (await asyncio.gather(server.http.get(callback), return_exceptions=True))[0], Exception
                ):
                    return

    async with server.mcp(path, token=Browser(server.url + path)) as mcp:
        listed = (await mcp.call_tool("list_documents", {})).structured_content
        stored = await mcp.call_tool("index_document", {"id": "a", "title": "", "body": "A note."})
    assert [document["id"] for document in listed["documents"]] == ["hours.md"]
    assert stored.structured_content["source"] == "api-support"
    [asked] = issuer.grants.values()
    assert (asked["resource"], asked["scope"]) == (server.url + path, "hybridrag:write")


async def test_the_challenge_leads_to_the_metadata_under_a_path_prefix(serve, issuer):
    auth = {"jwt": issuer.auth["jwt"] | {"scopes": ["openid", "groups"]}}
    server = await serve(mcp={"auth": auth, "publicUrl": "https://tools.example/search/"})
    for token in (None, issuer(exp=1)):
        refusal = await server.post(LIST, token=token)
        assert refusal.status_code == 401 and 'scope="openid groups"' in refusal.headers["www-authenticate"]
        [path] = re.findall(
            'resource_metadata="https://tools.example(.+?)"', refusal.headers["www-authenticate"]
        )
        assert path == "/.well-known/oauth-protected-resource/search/mcp"
    metadata = (await server.http.get(server.url + path)).json()
    assert metadata["resource"] == "https://tools.example/search/mcp"
    assert metadata["authorization_servers"] == [issuer.url]


async def test_an_issuer_that_is_no_address_is_not_advertised(serve, issuer):
    server = await serve(mcp={"auth": {"jwt": issuer.auth["jwt"] | {"issuer": "company"}}})
    assert (await server.post(LIST, token=None)).headers["www-authenticate"] == "Bearer"
    assert (await server.post(LIST, token=issuer(iss="company"))).is_success
