import asyncio
import time

import pytest

from hybridrag.engines.pipelines.ml_commons import MlCommons, registration
from hybridrag.index.layout import Embedder
from hybridrag_operator.engines.pipelines.local_model import DEADLINES
from testkit.rig import damage
from testkit.rig.healing import finds, incident, set_up, suffer

STEP = "EmbeddingModel"


def registrations(writes):
    return sum(write.endswith("/models/_register") for write in writes)


async def versions(stack):
    """Of each record. It rises whenever one is written, and so embedded, again."""
    if double := stack.rig.double:
        return list(double.records.written)
    found = await stack.opensearch.search(
        index=stack.alias, search_pipeline="_none", version=True, _source=False
    )
    return {hit["_id"]: hit["_version"] for hit in found["hits"]["hits"]}


@pytest.mark.parametrize("fault", [damage.undeploy, damage.fail_deploy])
async def test_a_model_with_its_chunks_is_deployed_again_under_the_same_id(stack, fault):
    before = await damage.model(stack)
    found = await suffer(stack, STEP, fault)
    [repair] = found.repairs
    assert repair.endswith("The operator had to deploy it.")
    assert found.lost("SearchReady")
    assert (await damage.model(stack)).id == before.id


@pytest.mark.parametrize(
    ("fault", "problem"),
    [(damage.delete_all_chunks, "has 0 of its"), (damage.delete_model, "is not registered")],
)
async def test_a_lost_model_is_registered_afresh_and_nothing_is_embedded_again(stack, fault, problem):
    before, written = await damage.model(stack), await versions(stack)
    found = await suffer(stack, STEP, fault)
    [repair] = found.repairs
    assert problem in repair and "had to register it" in repair
    assert found.lost("SearchReady") and registrations(found.writes) == 1
    assert (await damage.model(stack)).id != before.id
    assert await versions(stack) == written


async def test_a_model_that_lost_one_chunk_is_replaced_with_no_failed_search(stack):
    async def keep_searching():
        while True:
            assert await finds(stack, "colony honey wax cells") == "bees.md"
            await asyncio.sleep(0.3)

    before = await damage.model(stack)
    async with asyncio.TaskGroup() as tasks:
        searching = tasks.create_task(keep_searching())
        found = await suffer(stack, STEP, damage.delete_chunk)
        searching.cancel()
    [repair] = found.repairs
    assert f"has {before.chunks - 1} of its {before.chunks} chunks" in repair
    assert not found.lost("SearchReady") and not found.lost("AnswersReady")
    assert (await damage.model(stack)).id != before.id


@pytest.mark.parametrize("task", ["running", "unknown"])
@pytest.mark.parametrize(("state", "is_kept"), [("DEPLOYING", True), ("REGISTERING", False)])
async def test_a_stuck_model_is_left_alone_until_its_deadline(simulated, state, is_kept, task):
    stack, ml = await set_up(simulated), simulated.double.ml
    before, grace = await damage.model(stack), 45
    ml.running["stuck"], ml.hides_tasks = {"model_id": before.id}, task == "unknown"
    async with incident(stack, STEP) as found:
        async with stack.rig.operator.frozen():
            await damage.undeploy(stack)
            deadline, writes = time.time() + grace, len(stack.rig.operator.writes)
            await damage.set_state(stack, before.id, state, age=DEADLINES[state] - grace)
        await stack.until(lambda: any("_plugins" in write for write in stack.rig.operator.writes[writes:]))
        acted = time.time()
    assert acted >= deadline - 0.1
    assert len(found.repairs) == 1
    assert ((await damage.model(stack)).id == before.id) == is_kept


@pytest.mark.parametrize(("state", "is_kept"), [("DEPLOYING", True), ("REGISTERING", False)])
async def test_a_model_that_no_node_works_on_is_mended_before_its_deadline(stack, state, is_kept):
    before, writes = await damage.model(stack), stack.rig.operator.writes
    async with incident(stack, STEP) as found:
        async with stack.rig.operator.frozen():
            await damage.undeploy(stack)
            await damage.set_state(stack, before.id, state, age=20)
            earlier = len(writes)
        await stack.until(lambda: any("_plugins" in write for write in writes[earlier:]), timeout=60)
    assert len(found.repairs) == 1
    assert ((await damage.model(stack)).id == before.id) == is_kept


async def test_a_slow_registration_is_not_taken_for_a_lost_one(simulated):
    simulated.double.ml.register_seconds = 200
    stack = simulated.apply()
    await asyncio.sleep(60)
    simulated.operator.crash()
    await stack.at_rest()
    assert registrations(simulated.operator.writes) == 2, "one of them is the LLM's"


@pytest.mark.parametrize("by_itself", [True, False])
@pytest.mark.parametrize("state", ["DEPLOYED", "PARTIALLY_DEPLOYED"])
async def test_a_redeploy_is_a_repair_only_if_the_operator_had_to_make_it(simulated, state, by_itself):
    stack, ml = await set_up(simulated), simulated.double.ml
    model = await damage.model(stack)
    for _ in range(2):
        async with incident(stack, STEP) as found:
            await damage.set_state(stack, model.id, state)
            if state == "DEPLOYED":
                del ml.loaded[model.id]
            await asyncio.sleep(20)
            if by_itself:
                ml.redeploy_all()
        expected = [] if by_itself else ["The operator had to deploy it."]
        assert [repair.partition(". ")[2] for repair in found.repairs] == expected


async def test_a_duplicate_model_is_deleted_but_not_its_namesake_in_another_stack(stack):
    before, embedder = await damage.model(stack), Embedder.of(stack.client.spec)
    neighbour = MlCommons(stack.opensearch, f"{stack.client.config.prefix}-2")
    async with incident(stack, STEP) as found, stack.rig.operator.frozen():
        await neighbour.register(neighbour.group_of(embedder), registration(embedder))
        duplicate = await damage.duplicate_model(stack)
    assert found.repairs == [f"{STEP}: Model {duplicate} is a spare copy. The operator had to delete it."]
    assert not found.lost("SearchReady")
    assert (await damage.model(stack)).id == before.id
    [theirs] = (await neighbour.inventory()).models
    assert theirs.is_intact


async def test_a_model_that_will_not_deploy_is_registered_afresh_after_the_cheaper_remedies(simulated):
    stack, ml = await set_up(simulated), simulated.double.ml
    before, writes = await damage.model(stack), simulated.operator.writes
    async with incident(stack, STEP) as found:
        writes.clear()
        ml.deploy_error = "Failed to deploy model"
        await damage.undeploy(stack)
        await stack.until(lambda: registrations(writes))
        ml.deploy_error = None
    calls = [write.rpartition("/")[2] for write in writes if "_plugins" in write]
    assert calls[:4] == ["_deploy", "_undeploy", "_deploy", "_register"]
    assert "had to register it afresh" in found.repairs[0]
    assert (await damage.model(stack)).id != before.id


async def test_a_model_is_not_registered_again_when_pytorch_cannot_be_downloaded(simulated):
    simulated.double.ml.deploy_error = "Failed to save pytorch index file"
    stack = simulated.apply()
    await asyncio.sleep(600)
    assert stack.holds("Stalled") and "cannot load PyTorch" in stack.message
    assert registrations(simulated.operator.writes) == 2, "one of them is the LLM's"
    simulated.double.ml.deploy_error = None
    await stack.ready(timeout=900)


async def test_a_deploy_ends_with_the_model_even_if_its_task_never_does(simulated):
    stack = await set_up(simulated)
    simulated.double.ml.drops_deploy_updates = True
    await damage.undeploy(stack)
    await stack.until(lambda: stack.status.repairs, timeout=20)
    assert stack.holds("Ready")


async def test_a_deploy_is_followed_through_a_moment_of_refused_requests(simulated):
    stack = await set_up(simulated)
    simulated.double.ml.refused_reads = 3
    found = await suffer(stack, STEP, damage.undeploy)
    assert not simulated.double.ml.refused_reads
    assert [repair.rpartition(". ")[2] for repair in found.repairs] == ["The operator had to deploy it."]
    assert sum(write.endswith("/_deploy") for write in found.writes) == 1


async def test_no_redeploy_is_awaited_for_a_model_that_was_caught_being_deleted(simulated):
    stack = await set_up(simulated)
    async with incident(stack, STEP) as found:
        simulated.double.ml.loaded.pop((await damage.model(stack)).id)
        await stack.until(lambda: "wait for ML Commons" in stack.message)
        await damage.delete_model(stack)
        assert await stack.until(lambda: stack.holds("Ready")) < 20
    [repair] = found.repairs
    assert "had to register it" in repair and "wait" not in repair
