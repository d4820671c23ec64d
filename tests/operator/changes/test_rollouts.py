import asyncio
import re

import pytest

from hybridrag.records import Document
from testkit.rig import damage
from testkit.rig.rig import on_double
from testkit.rig.scene import NOTES, after_write, contents, index_names, serving, traffic

CHECK = {"query": "feline", "ids": ["cats"], "k": 1}


async def test_writes_and_deletes_made_during_a_rollout_are_all_present_afterwards(stack, models):
    async with traffic(stack):
        stack.edit(**models.spec("slow-96"))
        await stack.until(lambda: re.search(r"0 of \d+ documents", stack.message))
        assert stack.holds("Reconciling") and stack.holds("SearchReady")
        await asyncio.sleep(1)
        models.open.set()
        await stack.ready()
        await asyncio.sleep(0.3)
    assert serving(stack) == f"{stack.alias}.2"
    assert (await stack.client.index().meta(fresh=True)).dimension == 96
    assert not stack.status.repairs


async def test_vectors_are_compressed_and_made_exact_again_with_nothing_embedded(stack, models):
    async def stored():
        collection = stack.client.index()
        [mapping] = (await stack.opensearch.indices.get_mapping(index=stack.alias)).values()
        method = mapping["mappings"]["properties"]["passages"]["properties"]["vector"]["method"]
        vectors = {document.id: document.passages async for document in collection.scan(vectors=True)}
        return method.get("parameters", {}).get("encoder", {}).get("name"), vectors

    (_, exact), embedded = await stored(), len(models.embedded)
    stack.edit(retrieval={"compressVectors": True})
    await stack.ready()
    assert await stored() == ("sq", exact) and all(exact.values())
    assert (await stack.client.collection().search("feline", k=1)).hits[0].id == "cats"
    stack.edit(retrieval={"compressVectors": False}, opensearch={"shards": 2})
    await stack.ready()
    assert (await stored(), serving(stack)) == ((None, exact), f"{stack.alias}.3")
    assert len(models.embedded) == embedded


async def test_operator_may_die_at_each_point_of_a_rollout(rig, stack, models):
    async def die():
        rig.operator.crash()
        await asyncio.Future()

    points = [
        "_index_template",
        r"PUT \S+\.\d$",
        r"POST \S+/jobs",
        "_block/write",
        r"PUT \S+_mapping",
        "_aliases",
    ]
    async with traffic(stack):
        for number, point in enumerate(points, start=2):
            after_write(rig, point, die)
            stack.edit(**models.spec(f"next-{64 + number}"))
            await stack.ready()
            assert (rig.operator.crashes, serving(stack)) == (number - 1, f"{stack.alias}.{number}")
    assert len(await index_names(stack)) == 1 + len(points)


@pytest.mark.parametrize("point", [r"POST \S+/jobs", "_block/write", r"PUT \S+\.2/_mapping", "_aliases"])
async def test_opensearch_may_restart_at_each_point_of_a_rollout(point):
    async def restart():
        rig.double.kill()
        asyncio.get_running_loop().call_later(30, rig.double.start)

    async with on_double() as rig:
        stack = await rig.apply(**rig.direct).ready()
        expected = await contents(stack)
        after_write(rig, point, restart)
        stack.edit(embedding={"model": "other-words"})
        await stack.until(lambda: not rig.double.running)
        assert serving(await stack.at_rest()).endswith(".2")
        assert await contents(stack) == expected
        await stack.client.index().write(NOTES[:1], patience=0)


async def test_write_taken_after_an_interrupted_swap_reaches_the_new_index(rig, stack, models):
    """A block can be lifted by hand, or by an operator that has not yet seen the promotion."""

    async def write_late_and_die():
        old = f"{stack.alias}.1"
        await stack.opensearch.indices.put_settings(index=old, body={"index.blocks.write": None})
        await stack.client.collection().write([Document(id="late", title="Late", body="Just in time.")])
        rig.operator.crash()
        await asyncio.Future()

    after_write(rig, r"PUT \S+\.2/_mapping", write_late_and_die)
    stack.edit(**models.spec("second-32"))
    assert serving(await stack.ready()).endswith(".2")
    assert "late" in await contents(stack)


async def test_block_is_lifted_at_once_when_the_last_comparison_fails(rig, stack, models):
    collection, late = stack.client.index(), Document(id="late", title="Late", body="poison")
    models.refused.add("second-32:poison")
    after_write(rig, "_block/write", lambda: collection.write([late]), before=True)
    stack.edit(checks=[], **models.spec("second-32"))
    await stack.until(lambda: stack.holds("Stalled"))
    assert '"late"' in stack.message
    await collection.delete(["late"], patience=0)
    assert serving(await stack.ready()).endswith(".2")


async def test_candidate_that_fails_a_check_is_held_back_and_deleted_by_the_revert(stack, models):
    hopeless = {"query": "kittens", "ids": ["no-such-document"]}
    stack.edit(checks=[CHECK, hopeless], **models.spec("poor-64"))
    await stack.until(lambda: stack.holds("Stalled"))
    assert re.search(r'\.2 is held back.*passes: "feline"\.', stack.message)
    assert stack.holds("SearchReady") and serving(stack).endswith(".1")
    await stack.client.index().write(NOTES[:1], patience=0)

    stack.edit(checks=[CHECK], **models.spec("first-64"))
    await stack.at_rest()
    assert await index_names(stack) == [f"{stack.alias}.1"]


async def test_revert_embeds_only_later_writes_and_brings_back_no_deleted_document(stack, models):
    stack.edit(checks=[CHECK], **models.spec("second-128"))
    collection = (await stack.ready()).client.index()
    await collection.write([Document(id=id, title="New", body=id) for id in ("note-0", "later")])
    await collection.delete(["note-1"])
    expected = await contents(stack)

    models.embedded.clear()
    stack.edit(**models.spec("first-64"))
    assert serving(await stack.ready()).endswith(".1")
    assert await contents(stack) == expected
    assert sorted(models.embedded) == [("first-64", "New\nlater"), ("first-64", "New\nnote-0")]


async def test_what_a_plain_client_wrote_survives_a_rollout_and_its_revert(rig, stack):
    async def stored(id):
        return (await stack.opensearch.get(index=stack.alias, id=id))["_source"]

    odd = {"title": "Zebra", "body": "Stripes.", "revision": 3, "metadata": None, "author": "A. Writer"}
    await stack.opensearch.index(index=stack.alias, id="odd", body=odd)
    stack.edit(retrieval={"languages": ["english", "german"]})
    assert serving(await stack.ready()).endswith(".2") and (await stored("odd"))["author"] == "A. Writer"

    # The revert follows before anything is mended.
    async with rig.operator.frozen():
        await damage.update(stack.opensearch, stack.alias, "cats", {"body": "Kittens nap."})
        await damage.update(stack.opensearch, stack.alias, "odd", {"author": "Another"})
        stack.edit(retrieval={"languages": ["english"]})
    assert serving(await stack.ready()).endswith(".1")
    assert [passage["text"] for passage in (await stored("cats"))["passages"]] == ["Kittens nap."]
    assert (await stored("odd"))["author"] == "Another"


async def test_the_operator_itself_reads_no_document_in_a_rollout(rig, stack):
    call, replies = rig.operator._call, []

    async def watched(*arguments):
        replies.append(await call(*arguments))
        return replies[-1]

    rig.operator._call = watched
    stack.edit(opensearch={"shards": 2})
    assert serving(await stack.ready()).endswith(".2")
    # Its test query is shown one passage.
    assert "'body': '" not in str(replies) and len(set(re.findall(r"Entry \d+", str(replies)))) <= 2


async def test_previous_index_is_deleted_when_its_time_is_up(stack, models):
    stack.edit(**models.spec("second-32"))
    await stack.ready()
    assert len(await index_names(stack)) == 2
    stack.edit(rollout={"keepPrevious": "1s"})
    await stack.at_rest()
    assert await index_names(stack) == [f"{stack.alias}.2"]


async def test_languages_and_shards_are_rolled_out_with_the_stored_vectors(stack, models):
    running = stack.client.index()
    await running.search("Haus")
    stack.edit(retrieval={"languages": ["english", "german"]}, opensearch={"shards": 2})
    await stack.ready()
    assert (await stack.opensearch.count(index=stack.alias))["_shards"]["total"] == 2
    assert len(await contents(stack)) == len(NOTES)
    assert not models.embedded
    # A pod that started before the swap meets no error that would tell it of the new index.
    async with asyncio.timeout(30):
        while "german" not in (await running.meta()).languages:
            await asyncio.sleep(0.2)
    assert (await running.search("Haus", k=1)).hits[0].id == "houses"


async def test_record_of_a_plain_client_does_not_keep_a_rollout_from_ending(stack, models):
    """Its hash never equals that of its copy."""
    lines = [line for n in range(30) for line in ({"index": {"_id": f"p{n}"}}, {"title": "P", "body": "x"})]
    await stack.opensearch.bulk(index=stack.alias, body=lines)
    stack.edit(**models.spec("second-32"))
    await stack.ready()
    assert len(await contents(stack)) == len(NOTES) + 30
    assert models.embedded.count(("second-32", "P\nx")) <= 4 * 30


@pytest.mark.usefixtures("ml_plugins")
async def test_engine_is_switched_and_back_and_nothing_of_pipelines_is_left(apply, models, model_archive):
    stack = await apply(indexes=[{"name": "documents"}, {"name": "other"}]).ready()
    await stack.client.collection().write(NOTES)
    archive = {"url": model_archive.url, "sha256": model_archive.sha256}
    async with traffic(stack):
        stack.edit(inference="Pipelines", embedding={"url": None, "archive": archive})
        assert (await stack.ready()).status.indexes[0].hybrid_pipeline
        stack.edit(**models.spec("first-64"))
        assert serving(await stack.ready()).endswith(".1")
    stack.edit(rollout={"keepPrevious": "1s"})
    async with asyncio.timeout(120):
        while len(await index_names(stack)) > 1:
            await asyncio.sleep(0.5)
    assert not (await stack.ml.inventory()).groups


@pytest.mark.parametrize("edit", ["languages", "passageWords", "model"])
async def test_a_document_that_was_refused_before_holds_up_no_rollout(stack, models, edit):
    models.refused |= {"first-64:poison", "second-32:poison"}
    pages = Document(id="bad", title="Bad", body="A good page.\fA poison page.")
    await stack.client.collection().write([pages], embeds=False)
    await stack.until(lambda: stack.status.vectors and stack.status.vectors[0].refused)
    models.embedded.clear()

    edits = {"languages": {"retrieval": {"languages": ["german"]}}, "model": models.spec("second-32")}
    stack.edit(**edits.get(edit, {"retrieval": {"passageWords": 40}}))

    assert serving(await stack.ready()).endswith(".2")
    [stored] = [one async for one in stack.client.index().read(["bad"], vectors=True)]
    assert [(bool(one.vector), one.refused) for one in stored.passages] == [(True, None), (False, True)]
    assert bool(models.embedded) == (edit != "languages")
