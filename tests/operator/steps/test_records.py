"""What other OpenSearch clients write is checked, and mended if need be."""

import asyncio

import pytest

from hybridrag.filters import Filter
from hybridrag.records import Document
from hybridrag_cli.commands.status import _lines
from hybridrag_operator.steps import records
from testkit.rig import damage
from testkit.rig.healing import NOTE, finds, incident, set_up, suffer
from testkit.rig.rig import ARTICLES
from testkit.rig.scene import contents, refusing

GLACIERS = {"title": "Glaciers", "body": "Ice carves valleys."}


def jobs_since(stack, position):
    return [write for write in stack.rig.operator.writes[position:] if write.endswith("/jobs")]


@pytest.mark.either_engine
async def test_a_document_written_without_the_pipeline_gets_its_vectors(stack):
    async with incident(stack, "Records") as found:
        await stack.opensearch.index(index=stack.alias, id="ice", body=GLACIERS, pipeline="_none")
    [repair] = found.repairs
    assert repair.startswith("Records") and "1 documents" in repair
    assert [write for write in found.writes if write.endswith("/jobs")] == [found.writes[0]]
    waiting = next(status for status in found.statuses if status.records[0].waiting == 1)
    assert "Index documents: 1 documents wait to be checked or mended." in _lines("demo", waiting, True)
    assert stack.status.records[0].waiting == 0 and not found.lost("SearchReady")
    [document] = [d async for d in stack.client.index().read(["ice"], vectors=True)]
    assert document.passages[0].text == GLACIERS["body"]
    await stack.client.collection().delete(["ice"])


@pytest.mark.either_engine
async def test_search_and_filters_follow_a_bulk_update(stack):
    async with incident(stack, "Records"):
        changes = {"body": f"{NOTE.body} So does a fox.", "metadata": {"team": "field"}}
        await damage.update(stack.opensearch, stack.alias, NOTE.key, changes)
    [hit] = (await stack.client.collection().search("fox", where=Filter(metadata={"team": "field"}))).hits
    assert "fox" in hit.passage


@pytest.mark.parametrize("through_pipeline", [False, True])
@pytest.mark.either_engine
async def test_an_edited_document_of_a_source_is_put_back(stack, through_pipeline):
    [document] = await stack.client.collection().find("bees.md")
    if through_pipeline:
        await stack.opensearch.index(index=stack.alias, id=document.key, body=document.record() | GLACIERS)
    else:
        await damage.edit_source_document(stack)
    async with asyncio.timeout(120):
        while (await contents(stack))["bees.md"] != ARTICLES["bees.md"]:
            await asyncio.sleep(0.5)
    assert await finds(await stack.at_rest(), "colony honey wax cells") == "bees.md"


async def test_a_final_pipeline_is_taken_away(stack):
    found = await suffer(stack, "Index", damage.add_final_pipeline)
    assert "index.final_pipeline" in found.repairs[0]


async def test_a_stack_whose_writes_are_dropped_is_not_ready(simulated):
    stack = await set_up(simulated, **simulated.direct)
    await stack.opensearch.ingest.put_pipeline(id="drop", body={"processors": [{"drop": {}}]})
    async with incident(stack, "Checks") as found:
        await stack.opensearch.indices.put_settings(
            index=stack.alias, body={"index.default_pipeline": "drop"}
        )
        await stack.until(lambda: "A test write" in stack.message and "drops documents" in stack.message)
        await stack.opensearch.indices.put_settings(index=stack.alias, body={"index.default_pipeline": None})
    assert not found.lost("SearchReady")


async def test_writes_through_the_pipeline_are_no_repair_and_share_their_jobs(simulated):
    stack = await set_up(simulated)
    position = len(simulated.operator.writes)
    for turn in range(120):
        await stack.opensearch.index(index=stack.alias, id=f"p{turn % 7}", body=GLACIERS)
        await asyncio.sleep(1)
    await stack.until(lambda: not stack.status.records[0].waiting)
    assert [reason for reason, _ in (await stack.at_rest()).events] == ["Ready"]
    assert 1 <= len(jobs_since(stack, position)) <= 120 / records.PAUSE + 1


async def test_the_products_own_writes_start_no_job_even_across_a_restart(simulated, monkeypatch):
    monkeypatch.setattr(records, "MOST_STAMPS", 20)
    stack = await set_up(simulated)
    position = len(simulated.operator.writes)
    for turn in range(4):
        await stack.client.collection().write([Document(id=f"d{turn}-{n}", body="Text.") for n in range(15)])
        await stack.client.collection().write([NOTE])
        await asyncio.sleep(11)
    simulated.operator.crash()
    await asyncio.sleep(60)
    assert not jobs_since(stack, position)


async def test_a_record_is_noticed_among_more_than_one_pass_reads(simulated, monkeypatch):
    monkeypatch.setattr(records, "MOST_STAMPS", 20)
    stack = await set_up(simulated)
    async with incident(stack, "Records"), simulated.operator.frozen():
        await stack.client.collection().write([Document(id=f"d{n}", body="Text.") for n in range(30)])
        await damage.strip_passages(stack)


async def test_a_document_that_cannot_be_mended_is_named_and_holds_up_no_other(simulated, monkeypatch):
    monkeypatch.setattr("hybridrag.index.limits.MAX_BODY_CHARACTERS", 100)
    stack = await set_up(simulated, **simulated.direct)
    for id, body in {"huge": "word " * 30, "ice": GLACIERS["body"]}.items():
        await stack.opensearch.index(index=stack.alias, id=id, body={"body": body})
    await stack.until(lambda: stack.holds("Stalled"))
    assert '"huge"' in stack.message and stack.holds("SearchReady")
    assert await finds(stack, "ice carves valleys") == "ice"
    await stack.until(lambda: stack.status.records[0].waiting == 1)
    await stack.client.collection().delete(["huge"])
    assert await stack.until(lambda: stack.holds("Ready")) < 15


async def test_a_stack_is_not_ready_while_its_records_cannot_be_checked(simulated):
    stack = await set_up(simulated)
    with refusing(simulated, "POST", "/jobs", "exceeded quota"):
        await damage.strip_passages(stack)
        assert await stack.until(lambda: "exceeded quota" in stack.message) < 120
        assert not stack.holds("Ready") and stack.status.records[0].waiting == 1
    await stack.until(lambda: stack.status.repairs == 1)
