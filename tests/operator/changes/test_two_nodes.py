"""The operator on two real nodes, in a cluster that insists on a copy for each of three zones."""

import asyncio
from contextlib import ExitStack

import pytest

from hybridrag.records import Document
from testkit.rig.scene import serving
from testkit.samples import shelves
from testkit.servers.opensearch import OpenSearch
from testkit.servers.server import free_port

AWARENESS = "cluster.routing.allocation.awareness."
DOCUMENTS = [
    Document(id=id, title="Stores", body=shelves(id, count)) for id, count in (("a", 20), ("b", 200))
]


@pytest.fixture
def nodes(tmp_path):
    """Only the first is started, and only it can be the cluster manager."""
    first = free_port()
    common = {
        "discovery.type": "zen",
        "discovery.seed_hosts": f"127.0.0.1:{first}",
        "cluster.initial_cluster_manager_nodes": "a",
        f"{AWARENESS}attributes": "zone",
        f"{AWARENESS}force.zone.values": "a,b,c",
        f"{AWARENESS}balance": "true",
    }
    own = {"a": {"transport.port": first}, "b": {"node.roles": "data"}}
    nodes = [
        OpenSearch(
            tmp_path / name, heap="768m", settings=common | more | {"node.name": name, "node.attr.zone": name}
        )
        for name, more in own.items()
    ]
    with ExitStack() as exits:
        exits.callback(nodes[1].kill)
        exits.enter_context(nodes[0])
        yield nodes


@pytest.fixture
def opensearch_url(nodes):
    return nodes[0].url


async def test_a_copy_that_recovers_has_the_vectors_of_a_long_record(nodes, apply):
    stack = await apply(insights={}).ready()
    collection, opensearch = stack.client.index(), stack.opensearch
    assert not await collection.write(DOCUMENTS)
    [stored] = [document async for document in collection.read(["b"], vectors=True)]

    async def assert_right_on_b():
        await opensearch.cluster.health(
            index=serving(stack),
            wait_for_nodes="2",
            wait_for_active_shards="2",
            timeout="120s",
            request_timeout=130,
        )
        await collection.refresh()
        for passage in stored.passages[::20]:
            knn = {
                "knn": {
                    "passages.vector": {"vector": passage.vector, "k": 1, "filter": {"term": {"id": "b"}}}
                }
            }
            body = {
                "query": {"nested": {"path": "passages", "score_mode": "max", "query": knn}},
                "_source": False,
            }
            found = await opensearch.search(index=serving(stack), body=body, preference="_only_nodes:b")
            assert found["hits"]["max_score"] == pytest.approx(1, abs=1e-5)

    await asyncio.to_thread(nodes[1].start)
    await assert_right_on_b()

    # A copy that comes back is sent the writes that it missed, as the primary's `_source` gives them.
    await asyncio.to_thread(nodes[1].stop)
    await collection.write([document.model_copy(update={"metadata": {"year": 2}}) for document in DOCUMENTS])
    await asyncio.to_thread(nodes[1].start)
    await assert_right_on_b()
    recoveries = (await opensearch.indices.recovery(index=serving(stack)))[serving(stack)]["shards"]
    assert [one["translog"]["recovered"] for one in recoveries if one["type"] == "PEER"] >= [2]
