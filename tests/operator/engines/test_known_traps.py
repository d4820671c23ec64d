"""What users of ML Commons and neural-search have reported in public, and no other test here provokes."""

import json

import pytest

from hybridrag.answers import answer
from hybridrag.records import Document
from testkit.rig import damage
from testkit.rig.healing import finds, incident, set_up

real = pytest.mark.parametrize("servers", ["real"], indirect=True)
FILLER = "Gardens need water, light and patient weeding through every season of the year. "


@pytest.fixture
async def write(stack):
    """Stores a record as a plain OpenSearch client would, for this test alone."""

    async def put(record):
        await stack.opensearch.index(
            index=stack.alias, id="plain", body=record, refresh=True, request_timeout=300
        )

    yield put
    await stack.client.collection().delete(["plain"])


async def prompt_of_rag_pipeline(stack, query):
    body = {"size": 1, "query": query, "ext": {"generative_qa_parameters": {"llm_question": "Ready?"}}}
    pipeline = stack.status.indexes[0].rag_pipeline
    reply = await stack.opensearch.search(index=stack.alias, body=body, search_pipeline=pipeline)
    assert reply["ext"]["retrieval_augmented_generation"]["answer"] == "ready"
    return json.dumps(stack.rig.ollama.chats[-1])


async def test_a_delete_that_is_refused_just_after_the_undeploy_is_tried_again(simulated):
    """ml-commons#2419"""
    stack = await set_up(simulated)
    simulated.double.ml.undeploy_lag = 2
    async with incident(stack, "EmbeddingModel") as found:
        await damage.delete_chunk(stack)
    assert sum(write.startswith("DELETE /_plugins/_ml/models") for write in found.writes) == 2
    assert not found.lost("SearchReady") and not any(status.holds("Stalled") for status in found.statuses)


@real
async def test_the_node_survives_flushing_and_merging_vectors_beside_a_local_model(stack, write):
    """k-NN#2777, where PyTorch's libraries shadow those that faiss needs."""
    await write({"title": "Glaciers", "body": "Ice carves valleys."})
    await stack.opensearch.indices.flush(index=stack.alias)
    await stack.opensearch.indices.forcemerge(index=stack.alias, max_num_segments=1)
    assert await finds(stack, "frozen rivers erode mountains") == "plain"


@real
async def test_a_placeholder_in_retrieved_text_does_not_fail_the_rag_pipeline(stack, write):
    """ml-commons#2712"""
    await write({"title": "Templates", "body": "Write ${parameters.greeting} in the template."})
    assert "${parameters.greeting}" in await prompt_of_rag_pipeline(stack, {"match": {"body": "template"}})


@real
@pytest.mark.parametrize("record", [{"title": "Zeppelins"}, {"body": "Zeppelins"}], ids=["title", "body"])
async def test_a_record_that_lacks_a_context_field_does_not_fail_the_rag_pipeline(stack, write, record):
    """ml-commons#2277"""
    await write(record)
    assert "Zeppelins" in await prompt_of_rag_pipeline(stack, {"ids": {"values": ["plain"]}})


@real
async def test_a_document_past_the_token_cap_is_indexed_and_the_llm_gets_only_its_passage(stack):
    """neural-search#1321 and ml-commons#2612"""
    collection = stack.client.index()
    long = Document(id="long", body=f"{FILLER * 900}Ticket ZX9041 is closed.")
    assert await collection.write([long]) == []
    stack.rig.ollama.chats.clear()
    await answer(stack.client, "Is ZX9041 closed?", k=1)
    await collection.delete([long.key])
    prompt = json.dumps(stack.rig.ollama.chats[0])
    assert "Ticket ZX9041 is closed" in prompt and prompt.count("Gardens") < 20


@real
async def test_a_document_with_many_matching_passages_is_one_hit_without_collapse(stack, write):
    """neural-search#1732, where `collapse` fails a hybrid query."""
    await write({"body": FILLER * 30})
    ids = [hit.id for hit in (await stack.client.collection().search("weeding gardens", k=3)).hits]
    assert ids[0] == "plain" and len(set(ids)) == 3
