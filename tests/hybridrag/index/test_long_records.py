"""A record of 150 passages or more keeps its own vectors, whatever copies its `_source`."""

import json

import pytest

from hybridrag.index.stored import LONG_RECORD
from hybridrag.records import Document
from testkit.rig.damage import update
from testkit.samples import shelves, write
from testkit.syncing import embed, hybridrag, sync

DOCUMENTS = [
    Document(id=id, body=shelves(id, count))
    for id, count in zip("abcde", (20, 149, 150, 151, 400), strict=True)
]


@pytest.fixture(params=["structure", "windows"])
async def make(request, make_client, embedder):
    def make(shards=1, **more):
        retrieval = {"splitter": request.param} | more
        return make_client(**embedder.spec, retrieval=retrieval, opensearch={"shards": shards})

    return make


async def fill(client, documents):
    """Into one segment, so that each record has others before it."""
    assert not await client.collection().write(documents)
    await merge(client)
    return client


async def merge(client):
    await client.opensearch.indices.forcemerge(index=client.index().name, max_num_segments=1)
    await client.index().refresh()


async def vectors(client):
    return {
        document.id: [passage.vector for passage in document.passages]
        async for document in client.index().scan(vectors=True)
    }


async def each_alone(make, documents):
    """What the index's `_source` gives for a record that has none before it."""
    found = {}
    for document in documents:
        client = await fill(await make(), [document])
        record = await client.opensearch.get(index=client.index().name, id=document.key)
        found[document.id] = [passage["vector"] for passage in record["_source"]["passages"]]
    return found


@pytest.mark.parametrize("shape", [{}, {"compressVectors": True, "shards": 2}])
async def test_a_rollout_an_export_and_a_backup_read_its_own(make, shape):
    client = await fill(await make(**shape), DOCUMENTS)
    assert await vectors(client) == await each_alone(make, DOCUMENTS)


async def test_a_plain_update_keeps_its_own(make):
    client = await fill(await make(), DOCUMENTS)
    for document in DOCUMENTS:
        await update(client.opensearch, client.index().name, document.key, {"reviewed": True})
    await merge(client)
    assert await vectors(client) == await each_alone(make, DOCUMENTS)


async def test_an_edit_keeps_its_own_while_the_new_passage_waits(make, embedder):
    client = await fill(await make(), DOCUMENTS)
    edited = [one.model_copy(update={"body": one.body.replace("holds 21 ", "lacks ")}) for one in DOCUMENTS]
    embedder.texts.clear()
    await client.collection().write(edited, embeds=False)
    await merge(client)
    await embed(client)
    assert len(embedder.texts) == len(edited)
    assert await vectors(client) == await each_alone(make, edited)


@pytest.mark.parametrize(("mark", "embedded"), [(1, 701), (3, 0)])
async def test_only_an_export_of_an_earlier_format_has_its_long_documents_embedded_again(
    make, embedder, tmp_path, mark, embedded
):
    client, fresh = await fill(await make(), DOCUMENTS), await make()
    records = list(map(json.loads, (await hybridrag(client, "export", "--vectors")).out.splitlines()))
    for record in records:
        record["hybridragExport"] = mark
        if mark == 1 and len(record["passages"]) >= LONG_RECORD:
            record["passages"][0]["vector"] = records[0]["passages"][0]["vector"]
    embedder.texts.clear()
    await sync(fresh, write(tmp_path, {"export.jsonl": "\n".join(map(json.dumps, records))}))
    assert len(embedder.texts) == embedded + 1  # One passage shows that the export is from this model.
    assert await vectors(fresh) == await vectors(client)
