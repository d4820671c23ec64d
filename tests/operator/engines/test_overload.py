"""A search that OpenSearch refuses for its load is not followed by another."""

import json

import pytest
from opensearchpy import TransportError

from testkit.double.routing import Refusal
from testkit.rig.healing import set_up

QUEUE_FULL = Refusal(429, "rejected_execution_exception", "rejected execution of a task")
NODE_BREAKER = Refusal(429, "circuit_breaking_exception", "[parent] Data too large, data for [<reduce>]")
MODEL_BREAKER = Refusal(429, "circuit_breaking_exception", "Memory Circuit Breaker is open")


async def refusing(rig, part, refusal):
    """Refuses the requests that hold `part`. Gives the collection, and a list of the searches it sends."""
    stack = await set_up(rig)
    await rig.operator.stop()
    respond, searches = rig.double.respond, []

    async def refuse(method, path, params, content):
        if path.endswith("/_search"):
            searches.append(content)
        if part in f"{path} {content}":
            return refusal.status, json.dumps(refusal.reply)
        return await respond(method, path, params, content)

    rig.double.respond = refuse
    return stack.client.index(), searches


@pytest.mark.parametrize(
    ("part", "refusal", "sent"),
    [
        ("pagination_depth", QUEUE_FULL, 1),
        ("pagination_depth", NODE_BREAKER, 1),
        ("_predict", NODE_BREAKER, 0),
    ],
)
async def test_an_overloaded_opensearch_is_sent_no_keyword_search(simulated, part, refusal, sent):
    collection, searches = await refusing(simulated, part, refusal)
    with pytest.raises(TransportError, match="429"):
        await collection.search("owl")
    assert len(searches) == sent


@pytest.mark.parametrize("refusal", [QUEUE_FULL, MODEL_BREAKER])
async def test_an_overloaded_model_still_leaves_search_by_keyword(simulated, refusal):
    collection, _ = await refusing(simulated, "_predict", refusal)
    results = await collection.search("owl")
    assert results.hits[0].id == "note" and "The embedding model failed" in results.warning
