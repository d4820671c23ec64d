import asyncio
import shutil
import time

import pytest

from hybridrag import Document
from hybridrag_operator.api.resource import Names
from hybridrag_operator.workloads.kubernetes.nodes import CLAIM, JOINED
from testkit.rig import damage
from testkit.rig.healing import assert_whole, incident, set_up
from testkit.rig.managed import NO_LOGIN, ManagedNode
from testkit.rig.rig import ARTICLES, NAMESPACE

MANY = {f"{number}.md": f"Leaflet number {number} is about rivers." for number in range(100)}


async def restart(stack, servers, *, lose_volume=False):
    node = stack.rig.double or servers[0]
    node.kill()
    if lose_volume and servers:
        shutil.rmtree(node.state / "data")
    elif lose_volume:
        node.lose_volume()
    await stack.until(lambda: not stack.holds("SearchReady"))
    node.start(*[False] if servers else [])


def makes_or_deletes(writes):
    return [w for w in writes if "/namespaces/" not in w and not w.endswith(("_deploy", "_undeploy"))]


async def test_nothing_is_registered_or_deleted_while_shards_recover(stack, servers):
    models = (await stack.ml.inventory()).models
    async with incident(stack, "OpenSearch") as found:
        await restart(stack, servers)
    assert not makes_or_deletes(found.writes)
    # The real ML Commons sometimes leaves a model for the operator to deploy.
    assert not found.repairs or any(write.endswith("/_deploy") for write in found.writes)
    assert not any("wait" in repair for repair in found.repairs)
    assert [model.id for model in (await stack.ml.inventory()).models] == [model.id for model in models]


async def test_models_that_stay_dead_after_a_restart_are_deployed_under_the_same_id(simulated):
    stack = await set_up(simulated)
    simulated.double.redeploys = False
    async with incident(stack, "OpenSearch") as found:
        await restart(stack, None)
    assert "had to deploy it" in found.repairs[0]
    assert not makes_or_deletes(found.writes)


async def test_a_sync_outlives_a_killed_opensearch(simulated):
    simulated.config_map("articles", ARTICLES | MANY)
    stack, written = simulated.apply(), simulated.double.records.written
    await stack.until(lambda: written)
    assert len(written) < len(MANY)
    writes = len(simulated.operator.writes)
    await restart(stack, None)
    await stack.at_rest()
    assert stack.status.documents == len(ARTICLES | MANY)
    assert not [
        write for write in makes_or_deletes(simulated.operator.writes[writes:]) if "_plugins" in write
    ]
    await assert_whole(stack, note=False)


async def test_a_registration_that_opensearch_died_in_is_replaced(simulated):
    stack = simulated.apply()
    await asyncio.sleep(4)
    assert (await damage.model(stack)).state == "REGISTERING"
    await restart(stack, None)
    await stack.ready(timeout=35)
    await stack.at_rest()
    await assert_whole(stack, note=False)
    assert stack.status.repairs == 0, "it had never worked"


@pytest.mark.parametrize("redeploys", [True, False])
async def test_a_deploy_that_opensearch_died_in_is_not_waited_for(simulated, redeploys):
    stack, simulated.double.redeploys = simulated.apply(), redeploys
    await asyncio.sleep(10)
    before = await damage.model(stack)
    assert before.state == "DEPLOYING"
    await restart(stack, None)
    await stack.ready(timeout=60)
    assert (await damage.model(stack)).id == before.id


async def test_a_registration_that_dies_on_another_node_while_requests_go_on_is_replaced(simulated):
    stack = simulated.apply()
    await asyncio.sleep(4)
    simulated.double.ml.stop()
    await stack.ready(timeout=45)
    await stack.at_rest()
    await assert_whole(stack, note=False)


@pytest.mark.parametrize(("engine", "is_noticed"), [("Pipelines", True), ("Direct", False)])
async def test_the_health_of_ml_commons_indexes_matters_only_in_pipelines(simulated, engine, is_noticed):
    stack = await set_up(simulated, **simulated.direct if engine == "Direct" else {})
    simulated.double.red.add(".plugins-ml-*")
    await asyncio.sleep(15)
    assert ("primary shards that are not allocated" in stack.message) == is_noticed


@pytest.mark.parametrize(
    ("image", "is_blocked"),
    [
        ("opensearchproject/opensearch:3.5.0", True),
        ("mirror:5000/opensearchproject/opensearch:2.19.1", True),
        ("registry:5000/search:3.5.0-plugins@sha256:" + "a" * 64, True),
        ("opensearchproject/opensearch:3.10.0", False),
        ("registry/search:1.0.42", False),
        ("registry/search:42", False),
        ("registry/search:01.12.26", False),
        ("registry/search:2026.12.01", False),
        ("3.1.2.3/search", False),
        ("registry:5000/search@sha256:" + "1" * 64, False),
    ],
)
async def test_only_a_tag_that_is_an_older_opensearch_version_is_refused(simulated, image, is_blocked):
    names = Names("demo")
    metadata = {"name": names.claim(0), "namespace": NAMESPACE, "labels": names.selector("opensearch")}
    spec = {"resources": {"requests": {"storage": "10Gi"}}}
    simulated.kube.put(
        {"kind": CLAIM, "metadata": metadata | {"annotations": {JOINED: "3.7.0"}}, "spec": spec}
    )
    stack = simulated.apply(opensearch={"external": None, "image": image})
    await stack.until(lambda: stack.message)
    assert ("is older than OpenSearch 3.7.0" in stack.message) == is_blocked


@pytest.mark.parametrize(("written", "is_blocked"), [("3.7.0", False), ("3.8.0", False), ("3.9.0", True)])
async def test_a_stack_with_no_image_gets_the_default_unless_its_data_is_newer(
    simulated, written, is_blocked
):
    node = ManagedNode(simulated)
    simulated.kube.patch(node.claim, {"metadata": {"annotations": {JOINED: written}}})
    node.server.kill()
    stack = simulated.apply(opensearch=NO_LOGIN)
    await asyncio.sleep(10)
    assert node.started == ([] if is_blocked else [("opensearchproject/opensearch:3.8.0", False)])
    assert ("Set spec.opensearch.image to 3.9.0 or later" in stack.message) == is_blocked


@pytest.mark.either_engine
async def test_a_lost_volume_is_rebuilt_from_the_sources_and_the_loss_is_stated(stack, servers):
    async with incident(stack, "OpenSearch", note=False) as found:
        # Killed in the middle of a pass, it would first be missed by a later step.
        async with stack.rig.operator.frozen():
            (stack.rig.double or servers[0]).kill()
        await restart(stack, servers, lose_volume=True)
    assert any("documents with no source are gone" in repair for repair in found.repairs)
    assert stack.status.documents == len(ARTICLES)


async def test_every_document_arrives_in_smaller_batches_when_the_memory_breaker_refuses_large_ones(
    simulated,
):
    simulated.config_map("articles", ARTICLES | MANY)
    simulated.double.records.largest_bulk = 3
    stack = await simulated.apply().ready()
    assert sorted(simulated.double.records.written) == sorted(ARTICLES | MANY)
    assert stack.status.documents == len(ARTICLES | MANY) and not stack.status.sources[0].last_error


@pytest.mark.parametrize(
    ("setting", "value", "field"),
    [
        ("jvm_heap_memory_threshold", 1, "spec.opensearch.resources.limits.memory"),
        ("disk_free_space_threshold", "1pb", "spec.opensearch.storage.size"),
    ],
)
async def test_an_open_breaker_is_named_with_the_field_to_raise_and_writes_wait_for_it(
    stack, setting, value, field
):
    async with incident(stack, "EmbeddingModel") as found:
        async with stack.rig.operator.frozen():
            await damage.settings(stack, "transient", **{setting: value})
        writing = asyncio.create_task(
            stack.client.collection().write([Document(id="new", body="Wrens sing.")])
        )
        await stack.until(lambda: field in stack.message)
        await asyncio.sleep(1)
        assert not writing.done()
        await damage.settings(stack, "transient", **{setting: None})
        assert await writing == []
    assert not found.repairs and not [write for write in found.writes if "_plugins" in write]
    await stack.client.collection().delete(["new"])


async def test_an_open_breaker_does_not_escalate_a_deploy_to_a_registration(simulated):
    stack = await set_up(simulated)
    async with incident(stack, "EmbeddingModel") as found:
        await damage.settings(stack, jvm_heap_memory_threshold=1)
        await damage.undeploy(stack)
        await stack.until(lambda: stack.holds("Stalled"), timeout=700)
        assert "resources.limits.memory" in stack.message
        await asyncio.sleep(1)  # Checks began to wait a moment later, and so stalls a moment later.
        statuses = len(stack.statuses)
        await asyncio.sleep(200)
        assert len(stack.statuses) == statuses
        await damage.settings(stack, jvm_heap_memory_threshold=None)
    assert not makes_or_deletes(found.writes)


@pytest.mark.either_engine
async def test_the_flood_stage_block_is_named_and_left_for_opensearch_to_lift(stack):
    async def block(value):
        body = {"index.blocks.read_only_allow_delete": value}
        await stack.opensearch.indices.put_settings(index=stack.alias, body=body)

    async with incident(stack, "Index") as found:
        await block(True)
        await stack.until(lambda: "watermark" in stack.message and "storage.size" in stack.message)
        await block(None)
    assert not found.repairs and not found.lost("SearchReady")


async def test_a_hung_opensearch_delays_no_other_stack(simulated):
    stack = await set_up(simulated)
    hung = simulated.add_node("http://127.0.0.1:9201")
    other = await simulated.apply("other", opensearch={"external": {"url": "http://127.0.0.1:9201"}}).ready()
    await asyncio.sleep(1)  # The pass under way ends. A request of its own would wait for 30 s.
    hung.hung = True
    assert await other.until(lambda: "did not answer in time" in other.message) <= 15
    started = time.time()
    async with incident(stack, "EmbeddingModel"):
        await damage.undeploy(stack)
        await stack.until(lambda: not stack.holds("Ready"))
        await stack.ready()
        assert time.time() - started < 15
    hung.hung = False
    await other.ready()
