"""Someone else's cluster: shared, behind TLS and a login, and reached through a proxy."""

import ssl

import opensearchpy
import pytest
import trustme
from aiohttp import web
from urllib3 import make_headers

from hybridrag.opensearch.connection import connect_to
from hybridrag.runtime.network import proxy_for
from hybridrag.spec import Network
from testkit.double.loopback import serve
from testkit.rig.scene import NOTES, contents, serving
from testkit.servers.gateway import forward_proxy, reverse_proxy


def private_tls(host):
    """A server's context, and the CA that signed for it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    return context, {"ca.crt": authority.cert_pem.bytes().decode()}


async def test_private_ca_and_login_are_required_and_both_can_rotate(rig, apply, opensearch_url):
    (tls, authority), password = private_tls("127.0.0.1"), "first"

    def admits(request):
        return request.headers["Authorization"] == make_headers(basic_auth=f"me:{password}")["authorization"]

    rig.secret("authority", private_tls("127.0.0.1")[1])
    rig.secret("login", {"username": "me", "password": "first\n"})
    async with reverse_proxy(opensearch_url, tls=tls, admits=admits) as port:
        secrets = {"loginSecret": {"name": "login"}, "caSecret": {"name": "authority"}}
        stack = apply(opensearch={"external": {"url": f"https://127.0.0.1:{port}"} | secrets})
        await stack.until(lambda: "certificate is not trusted" in stack.message)
        rig.secret("authority", authority)
        collection = (await stack.ready()).client.index()
        await collection.write(NOTES)

        password = "second"
        await stack.until(lambda: "401" in stack.message and "loginSecret" in stack.message)
        rig.secret("login", {"username": "me", "password": "second"})
        await stack.ready()
        assert await collection.count() == len(NOTES)
    assert not any("own page" in status.model_dump_json() for status in stack.statuses)
    assert rig.kube.rollouts == 1


async def test_cluster_embedder_and_llm_are_reached_through_the_proxy(rig, apply, models, opensearch_url):
    """The name resolves only at the proxy."""
    (tls, authority), targets = private_tls("outside.test"), set()
    rig.config_map("authorities", authority)
    async with (
        forward_proxy(lambda _, target: targets.add(target)) as proxy,
        reverse_proxy(opensearch_url, tls=tls) as cluster,
        reverse_proxy(models.url, tls=tls) as embedder,
        reverse_proxy(rig.ollama_url, tls=tls) as llm,
    ):
        stack = await apply(
            network={"proxy": f"http://127.0.0.1:{proxy}", "caBundle": {"name": "authorities"}},
            opensearch={"external": {"url": f"https://outside.test:{cluster}"}},
            llm={"url": f"https://outside.test:{llm}", "model": "chat"},
            sources=[{"name": "articles", "configMap": {"name": "articles"}}],
            **models.spec("first-64", url=f"https://outside.test:{embedder}"),
        ).ready()
        assert (await stack.client.collection().search("honey", k=1)).hits[0].id == "bees.md"
        assert await stack.client.generate([{"role": "user", "content": "Hello"}]) == "ready"
    assert targets == {f"outside.test:{port}" for port in (cluster, embedder, llm)}


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [
        ("ollama", True),
        ("ollama.models.svc", True),
        ("ollama.models.svc.cluster.local", True),
        ("wiki.corp.example", True),
        ("notcorp.example", False),
        ("svc.example", False),
    ],
)
def test_hosts_inside_the_cluster_and_in_no_proxy_bypass_the_proxy(host, is_direct):
    network = Network(proxy="http://proxy:3128", no_proxy=[".Corp.example"])
    assert (proxy_for(f"https://{host}/v1", network) is None) == is_direct


async def test_search_outlives_a_dropped_connection_but_a_scroll_is_not_repeated():
    class Node(set):
        async def handle(self, request):
            if request.path not in self:
                self.add(request.path)
                request.transport.abort()
            return web.json_response({"took": 1})

    async with serve(Node()) as url, connect_to(url) as opensearch:
        assert await opensearch.search(index="documents", body={"size": 1}) == {"took": 1}
        with pytest.raises(opensearchpy.ConnectionError):
            await opensearch.scroll(body={"scroll_id": "first"})


async def test_stack_whose_prefix_starts_another_one_touches_nothing_of_it(rig, stack, apply, models):
    """The other's prefix is `test.<name>`, so every wildcard of this one's matches it."""
    before = await stack.opensearch.indices.get(index=f"{stack.alias}.*")
    short = await apply(opensearch={"prefix": "test"}, indexes=[{"name": "short"}]).ready()
    await short.client.collection().write(NOTES[:1])
    short.edit(rollout={"keepPrevious": "1s"}, **models.spec("second-32"))
    assert serving(await short.at_rest()) == "test.short.2"

    rival = apply(opensearch={"prefix": "test"}, indexes=[{"name": "short"}])
    await rival.until(lambda: rival.holds("Stalled"))
    assert f"belongs to the stack test/{short.name}" in rival.message
    assert list(await contents(short)) == ["cats"]
    assert await stack.opensearch.indices.get(index=f"{stack.alias}.*") == before
    assert stack.holds("Ready") and not stack.status.repairs
