"""While a stack changes its engine, the index that still serves is cared for by the engine that built it."""

import asyncio

import pytest

from testkit.rig import damage
from testkit.rig.healing import finds, set_up


def steps(stack):
    return {step.name: step.state for step in stack.status.steps}


async def test_a_pipelines_index_is_repaired_until_the_direct_one_serves(simulated):
    stack = await set_up(simulated)
    model = await damage.model(stack)
    simulated.ollama.models.remove("words")
    stack.edit(**simulated.direct)
    await stack.until(lambda: 'no model "words"' in stack.message)

    async with simulated.operator.frozen():
        await stack.ml.delete_model(model)
    await stack.until(lambda: not stack.holds("SearchReady"))
    await stack.until(lambda: stack.holds("SearchReady"))
    assert await finds(stack, "barn owl hunts voles") == "note"
    assert steps(stack)["Settings"] == "InSync"

    simulated.ollama.models.add("words")
    await stack.at_rest()
    assert not {"Settings", "Pipelines"} & steps(stack).keys()


@pytest.mark.parametrize("fault", [damage.delete_ingest_pipeline, damage.delete_hybrid_pipeline])
async def test_the_pipelines_of_the_index_that_still_serves_are_restored(simulated, fault):
    stack = await set_up(simulated)
    simulated.ollama.models.remove("words")
    stack.edit(**simulated.direct)
    await stack.until(lambda: 'no model "words"' in stack.message)

    await fault(stack)
    await asyncio.sleep(15)

    await stack.opensearch.index(index=stack.alias, id="ice", body={"body": "Ice carves valleys."})
    assert await finds(stack, "ice carves valleys") == "ice"


async def test_the_llm_of_a_stack_that_leaves_pipelines_is_not_added_to_the_trusted_endpoints(simulated):
    stack = await set_up(simulated, llm=None)
    before = await stack.opensearch.cluster.get_settings(flat_settings=True)
    stack.edit(**simulated.direct, llm={"url": simulated.ollama_url, "model": "chat"})
    await stack.at_rest()
    assert await stack.opensearch.cluster.get_settings(flat_settings=True) == before
