import itertools

import pytest
from opensearchpy import TransportError

from hybridrag.errors import Unavailable
from testkit.rig import damage
from testkit.rig.healing import finds, incident, suffer


async def search_fails(stack):
    try:
        results = await stack.client.collection().search("barn owl hunts voles")
    except (Unavailable, TransportError):
        return True
    return bool(results.warning or not results.hits)


@pytest.mark.parametrize(
    ("step", "fault", "stops_search"),
    [
        ("Pipelines", damage.delete_ingest_pipeline, False),
        ("Pipelines", damage.empty_ingest_pipeline, False),
        ("Pipelines", damage.delete_hybrid_pipeline, True),
        ("Pipelines", damage.drop_fusion, True),
        ("Pipelines", damage.delete_rag_pipeline, False),
        pytest.param("Index", damage.delete_template, False, marks=pytest.mark.either_engine),
        pytest.param("Index", damage.edit_template, False, marks=pytest.mark.either_engine),
        pytest.param("Index", damage.delete_alias, True, marks=pytest.mark.either_engine),
        pytest.param("Index", damage.filter_alias, True, marks=pytest.mark.either_engine),
        ("Index", damage.detach_pipeline, False),
        pytest.param("Index", damage.close_index, True, marks=pytest.mark.either_engine),
        pytest.param("Documents", damage.delete_source_document, False, marks=pytest.mark.either_engine),
    ],
)
async def test_damage_is_repaired_once(stack, step, fault, stops_search):
    async with incident(stack, step) as found:
        with stack.rig.operator.only_looking():
            async with stack.rig.operator.frozen():
                await fault(stack)
            await stack.until(lambda: not stack.holds("Ready"))
            assert await search_fails(stack) == stops_search
            assert stack.holds("SearchReady") != stops_search
    [repair] = found.repairs
    assert repair.startswith(step)
    assert found.lost("SearchReady") == stops_search


@pytest.mark.either_engine
async def test_documents_that_took_the_name_of_the_alias_are_kept(stack):
    async def write_astray(_):
        await damage.delete_alias(stack)
        body = {"title": "Glaciers", "body": "Ice carves valleys."}
        await stack.opensearch.index(index=stack.alias, id="stray", body=body)

    found = await suffer(stack, "Index", write_astray)
    [repair] = found.repairs
    assert "stray write" in repair and found.lost("SearchReady")
    assert await finds(stack, "ice carves valleys") == "stray"
    await stack.client.collection().delete(["stray"])


@pytest.mark.either_engine
async def test_a_deleted_index_is_rebuilt_and_the_loss_is_stated(stack):
    found = await suffer(stack, "Index", damage.delete_index, note=False)
    assert "documents with no source are gone" in found.repairs[0]
    assert found.lost("SearchReady")
    # The pass that was under way before the damage may have written a status too.
    since = itertools.dropwhile(lambda status: status.holds("Ready"), found.statuses)
    assert {status.documents for status in since if status.holds("Ready")} == {3}


async def test_a_write_that_took_the_name_of_a_deleted_index_is_pointed_out_and_kept(stack):
    index = stack.status.indexes[0].serving

    async def write_astray(_):
        await damage.delete_index(stack)
        await stack.opensearch.index(index=index, id="stray", body={"body": "Ice carves valleys."})

    found = await suffer(stack, "Pipelines", write_astray, note=False)
    assert any(f"{index} is not the operator's" in repair for repair in found.repairs)
    kept = await stack.opensearch.mget(index=index, body={"ids": ["stray"]}, _source_includes="body")
    assert kept["docs"][0]["_source"] == {"body": "Ice carves valleys."}
    await stack.opensearch.indices.delete(index=index)


@pytest.mark.parametrize("block", ["index.blocks.read", "index.blocks.read_only"])
@pytest.mark.either_engine
async def test_a_block_that_a_person_set_is_named_and_left_to_them(stack, block):
    async with incident(stack, "Index") as found:
        async with stack.rig.operator.frozen():
            await stack.opensearch.indices.put_settings(index=stack.alias, body={block: True})
        await stack.until(lambda: f"{block} on" in stack.message)
        await stack.opensearch.indices.put_settings(index=stack.alias, body={block: None})
    assert not found.repairs
