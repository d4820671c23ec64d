"""Records as plain OpenSearch clients leave them. None may break the reading of another, or be lost."""

import json
from functools import reduce

import httpx
import pytest
from opensearchpy import RequestError

from hybridrag.filters import Filter
from hybridrag.index.history import changed, checkpoint_of
from hybridrag.index.stored import is_stamped
from hybridrag.jobs.run import run
from hybridrag.jobs.task import IndexTask
from hybridrag.records import Document
from hybridrag.search.request import SearchRequest
from hybridrag.sync.export import export_lines
from hybridrag.sync.store import Store
from testkit.rig.damage import update
from testkit.samples import write
from testkit.scopes import FilterScope
from testkit.syncing import bodies, sync

OWLS = Document(id="owls", title="Owls", body="A barn owl hunts voles by ear.", metadata={"team": "birds"})
ODD = {
    "number": {"title": "Zebra", "body": "Stripes.", "revision": 3, "url": 7, "path": ["a", "b"]},
    "null": {"title": None, "body": "Stripes.", "metadata": None, "source": None},
    "lists": {"title": ["Two", "lines"], "body": ["Stripes", 5], "tags": "striped", "metadata": "loose"},
    "claims": {"id": 42, "body": "Stripes.", "source": "Reuters", "origin": "wire", "hash": "md5"},
    "extra": {"body": "Stripes.", "author": {"name": "A. Writer"}, "a.b": [1, None], "tags": ["striped"]},
    "passages": {"body": "Stripes.", "passages": [{"page": 1}, None, [{"text": ["Str", "ipes"]}]]},
    "one passage": {"body": "Stripes.", "passages": {"text": "Stripes."}},
    "half a pair": {"title": "\ud83d", "body": "Stripes \ud83d", "metadata": {"a": "\ud83d"}},
    "deep": {"body": "Stripes.", "metadata": {"a": reduce(lambda inner, _: [inner], range(400), 1)}},
    "infinite": '{"body": "Stripes.", "metadata": {"size": 1e999}}',
    "empty": {},
}


async def put(client, records):
    alias = client.index().name
    for id, record in records.items():
        text = record if isinstance(record, str) else json.dumps(record)
        await client.opensearch.index(index=alias, id=id, body=text)
    await client.index().refresh()


async def mend(client):
    await client.index().meta()
    name = client.index().index_name
    progress = await run(client, IndexTask(kind="mend", index="documents", reads=name, writes=name), "test")
    assert not progress.error
    return progress.total or 0


async def exported(client):
    store = Store(client, None)
    return b"".join([line async for line in export_lines(store, await store.listing(None), vectors=True)])


async def test_a_document_that_comes_back_and_waits_for_its_vectors_needs_no_mending(stack):
    collection = stack.index()
    await collection.write([OWLS])
    await collection.delete([OWLS.key])
    await collection.write([OWLS], embeds=False)
    assert await mend(stack) == 0 and (await collection.search("owl")).unfinished


async def test_a_record_that_claims_anothers_id_is_found_as_itself(stack):
    collection = stack.index()
    await collection.write([OWLS])
    await put(stack, {"copy": OWLS.record() | {"title": "Copy", "tags": ["team=all"]}})
    assert sorted(hit.id for hit in (await collection.search("barn owl")).hits) == ["copy", "owls"]
    [hit] = (await collection.within(FilterScope(metadata={"team": "all"})).search("barn owl")).hits
    assert (hit.id, hit.title) == ("copy", "Copy")


@pytest.mark.parametrize("is_mended", [False, True])
async def test_any_record_is_found_read_listed_exported_and_deleted(stack, is_mended):
    collection = stack.index()
    await collection.write([OWLS])
    await put(stack, ODD)
    if is_mended:
        assert (await mend(stack), await mend(stack)) == (len(ODD), 0)

    hits = (await collection.search("stripes owl", k=20)).hits
    retrieved = (await collection.retrieve(SearchRequest("stripes owl", 20))).hits
    named = {hit.id for hit in hits} | {copy.id for hit in retrieved for copy in hit.copies}
    assert named >= {"owls", *ODD} - {"empty"}
    assert all([hit.passage in (await collection.passages(hit.key) or [""]) for hit in hits])
    assert {listed.id for listed in (await collection.page()).documents} == {"owls", *ODD}
    assert {json.loads(line)["id"] for line in (await exported(stack)).splitlines()} == {"owls", *ODD}
    found = {id: (await collection.find(id))[0] for id in ODD}
    assert (found["number"].revision, found["lists"].body) == ("3", "Stripes\n5")
    assert found["claims"].metadata == {"id": 42, "source": "Reuters", "origin": "wire"}
    await collection.delete(document.key for document in found.values())
    assert await collection.count() == 1


async def test_half_a_pair_in_a_key_is_mended_and_exported(stack):
    try:
        await put(stack, {"key": {"body": "Stripes.", "metadata": {"\ud83d": 1}}})
    except RequestError:
        pytest.skip("this OpenSearch refuses such a record, as 3.8 does")
    assert await mend(stack) == 1 and json.loads(await exported(stack))["metadata"] == {"?": 1}


async def test_extra_fields_come_through_an_export_and_a_restore(stack, make_client, embedder, tmp_path):
    await put(stack, {"extra": ODD["extra"]})
    fresh = await make_client(**embedder.spec)

    await sync(fresh, write(tmp_path, {"backup.jsonl": await exported(stack)}))

    restored = await fresh.opensearch.get(index=fresh.index().name, id="extra")
    assert ODD["extra"].items() <= restored["_source"].items()


async def test_the_ingest_pipeline_leaves_nothing_to_mend_and_loses_no_field(
    make_client, ml_plugins, model_archive
):
    client = await make_client(
        embedding={"archive": {"url": model_archive.url, "sha256": model_archive.sha256}}
    )
    records = {name: ODD[name] for name in ("number", "null", "lists", "claims", "extra", "empty")}
    records["listed"] = {"body": "Stripes.", "id": "mine", "metadata": ["a", "b"]}
    keys = {"metadata": {"": "a", "app": "b", "app.name": "c"}, "a.b": 1, "chunks": 2, "aside": [3.5]}
    records["keys"] = keys | {"body": "Stripes."}
    records["edited"] = {"body": "Stripes.", "metadata": {"team": "new", "n": 1}, "tags": ["team=old", "own"]}
    await put(client, records)

    assert [key for key, entry in (await client.index().listing()).items() if not entry.hash] == []
    stored = {d.id: d async for d in client.collection().scan()}
    assert stored["claims"].metadata == {"id": 42, "source": "Reuters", "origin": "wire"}
    assert (stored["number"].url, stored["number"].path, stored["lists"].title) == ("7", "a\nb", "Two\nlines")
    assert stored["listed"].metadata == {"id": "mine", "metadata": ["a", "b"]}
    assert stored["edited"].tags == ["n=1", "team=new", "own"]
    kept = await client.opensearch.get(index=client.index().name, id="keys")
    assert keys.items() <= kept["_source"].items()


@pytest.mark.parametrize(
    "change",
    [
        {"body": "Stripes."},
        {"title": "Zebra"},
        {"metadata": {"team": "cats"}},
        {"passages": []},
        {"hash": None},
    ],
    ids=lambda change: next(iter(change)),
)
async def test_an_update_is_mended_to_what_a_write_would_have_stored(stack, change):
    collection = stack.index()
    await collection.write([OWLS])
    await update(stack.opensearch, collection.name, OWLS.key, change)
    assert b"vector" not in await exported(stack)

    assert await mend(stack) == 1

    mended = await exported(stack)
    await collection.delete([OWLS.key])
    await collection.write([Document(**OWLS.model_dump() | change | {"passages": None})])
    assert mended == await exported(stack)


async def test_the_windows_of_a_retitled_document_are_embedded_again(make_client, embedder):
    client = await make_client(**embedder.spec, retrieval={"splitter": "windows"})
    await client.collection().write([OWLS])
    await update(client.opensearch, client.index().name, OWLS.key, {"title": "Zebra"})
    await mend(client)
    assert embedder.texts[-1] == f"Zebra\n{OWLS.body}"


@pytest.mark.parametrize("action", ["index", "delete"])
async def test_a_write_or_a_delete_that_overtakes_the_mending_wins(stack, embedder, action, opensearch_url):
    await put(stack, {"late": {"body": "First."}})
    url = f"{opensearch_url}/{stack.index().name}/_doc/late"
    overtake = {
        "index": lambda: httpx.put(url, json={"body": "Second."}),
        "delete": lambda: httpx.delete(url),
    }
    embedder.before = lambda texts: texts == ["First."] and overtake[action]().is_error

    await mend(stack)

    assert await bodies(stack, None) == ({"late": "Second."} if action == "index" else {})


async def test_only_the_writers_own_writes_are_stamped_and_only_later_ones_are_read(make_client, embedder):
    client = await make_client(**embedder.spec, opensearch={"shards": 2})
    collection = client.index()
    await collection.write([Document(id=f"old-{n}", body="Old.") for n in range(6)])
    since = await checkpoint_of(collection)
    await collection.write([OWLS, Document(id="old-0", body="New."), Document(id="old-1", body="New.")])
    await update(client.opensearch, collection.name, "old-1", {"author": "Someone"})
    await put(client, {"clone": (await client.opensearch.get(index=collection.name, id="owls"))["_source"]})

    hits = changed(collection, since, await checkpoint_of(collection))

    stamped = {hit["_id"]: is_stamped(hit) async for hit in hits}
    assert stamped == {"owls": True, "old-0": True, "old-1": False, "clone": False}


@pytest.mark.parametrize("change", [{"body": "Edited."}, {"passages": None}], ids=str)
async def test_a_sync_writes_again_what_another_client_changed(stack, tmp_path, change):
    await sync(stack, write(tmp_path, {"a.md": "A", "b.md": "B"}))
    [document] = await stack.collection().find("a.md")
    await update(stack.opensearch, stack.index().name, document.key, change)

    report = await sync(stack, tmp_path)

    assert (report.written, report.unchanged) == (1, 1)
    assert await bodies(stack) == {"a.md": "A", "b.md": "B"} and await mend(stack) == 0


@pytest.mark.parametrize("value", ["x" * 1019, "x" * 1020, "🦉" * 600, "x" * 40_000], ids=len)
async def test_a_filter_finds_a_metadata_value_of_any_length(stack, value):
    collection = stack.index()
    await collection.write([Document(id=end, body="Owls.", metadata={"note": value + end}) for end in "ab"])
    await collection.write([Document(id="exact", body="Owls.", metadata={"note": value})])

    for id, wanted in {"a": value + "a", "exact": value}.items():
        where = Filter(metadata={"note": wanted})
        assert [hit.id for hit in (await collection.search("owls", where=where)).hits] == [id]
        assert [
            document.id
            async for document in collection.within(FilterScope(**dict(where))).read(["a", "b", "exact"])
        ] == [id]
