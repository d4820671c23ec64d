import pytest

from tests.faults import damage
from tests.faults.healing import finds, suffer


@pytest.mark.parametrize(
    ("step", "fault", "stops_search"),
    [
        ("Pipelines", damage.delete_ingest_pipeline, False),
        ("Pipelines", damage.empty_ingest_pipeline, False),
        ("Pipelines", damage.delete_hybrid_pipeline, True),
        ("Pipelines", damage.drop_fusion, True),
        ("Pipelines", damage.delete_rag_pipeline, False),
        ("Index", damage.delete_template, False),
        ("Index", damage.edit_template, False),
        ("Index", damage.delete_alias, True),
        ("Index", damage.filter_alias, True),
        ("Index", damage.detach_pipeline, False),
        ("Index", damage.close_index, True),
        ("Documents", damage.delete_source_document, False),
    ],
)
async def test_damage_is_repaired_once(stack, step, fault, stops_search):
    found = await suffer(stack, step, fault)
    [repair] = found.repairs
    assert repair.startswith(step)
    # The repair may be so quick that the test query of the same pass already works.
    assert stops_search or not found.lost("SearchReady")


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


async def test_a_deleted_index_is_rebuilt_and_the_loss_is_stated(stack):
    found = await suffer(stack, "Index", damage.delete_index, note=False)
    assert "documents with no source are gone" in found.repairs[0]
    assert found.lost("SearchReady")
    assert all(status.documents == 3 for status in found.statuses if status.holds("Ready"))
