"""What a release stored comes up whole in today's format, and no more is embedded than that takes."""

import asyncio
import json
import shutil

import pytest

from hybridrag.index.layout import FORMAT
from hybridrag.index.vectors import BatchEmbedder
from hybridrag.passages.embedded import embedded_passage
from hybridrag.records import Document
from testkit.double import kubernetes
from testkit.rig.backups import ask, restored
from testkit.syncing import hybridrag, sync
from tests.upgrade.loader import INDEX, NOTES, PREFIX, STATE_INDEX, load_backups

ALIAS = f"{PREFIX}.documents"
LONG = "stores"
"""The record of format 2 whose vectors are wrong."""
DERIVED = ("embedder", "passages", "hybridragStamp")


@pytest.fixture
def embedded(monkeypatch):
    """The passages that the writer has embedded."""
    texts, embed = [], BatchEmbedder._try

    async def watched(self, digests, *rest):
        texts.extend(self._texts[digest] for digest in digests)
        return await embed(self, digests, *rest)

    monkeypatch.setattr(BatchEmbedder, "_try", watched)
    return texts


def passages_to_embed(recording, api, splitter="structure"):
    """All of them after a change of splitter. Otherwise only those of the long record."""
    keeps_splitter = splitter == {1: "windows", 2: "structure"}[recording.format]
    return sum(
        len(one["passages"]) for key, one in api.records(ALIAS).items() if key == LONG or not keeps_splitter
    )


async def assert_whole(stack, api, recording):
    """Each record has its recorded fields, and each passage the vector of its own text."""
    records, collection = api.records(ALIAS), stack.client.index()
    meta = await collection.meta(fresh=True)
    assert meta.format == FORMAT and records.keys() == recording.records(INDEX).keys()
    for key, old in recording.records(INDEX).items():
        assert {name: records[key][name] for name in old if name not in DERIVED} == {
            name: value for name, value in old.items() if name not in DERIVED
        }
        texts = [embedded_passage("", old["title"], piece) for piece in meta.embedder.split(old["body"])]
        engine = stack.client.engines[recording.engine]
        vectors = await engine.embed(collection.index_name, meta.embedder, texts, 60)
        for passage, vector in zip(records[key]["passages"], vectors, strict=True):
            assert passage["vector"] == pytest.approx(vector, abs=1e-3), (key, passage["text"])


def spec_of(recording, **changes):
    spec = recording.object("HybridRagStack")["spec"] | {"llm": None} | changes
    spec["embedding"].setdefault("archive", None)
    return spec


@pytest.mark.parametrize("splitter", [None, "windows"])
async def test_the_operator_moves_the_index_by_itself(upgrade, stored, api, recording, embedded, splitter):
    if splitter and recording.format > 1:
        pytest.skip("only an index of format 1 has windows")
    stored.edit(retrieval={"splitter": splitter})

    stack = await upgrade()

    await assert_whole(stack, api, recording)
    assert len(embedded) == passages_to_embed(recording, api, splitter or "structure")
    assert not any(status.holds("Stalled") for status in stack.statuses)


async def test_the_history_the_token_and_the_syncs_are_kept(upgrade, rig, api, recording, tmp_path):
    old = recording.object("HybridRagStack")["status"]

    stack = await upgrade()

    new = stack.resource["status"]
    [source] = new["sources"]
    assert (source["documents"], source["written"], source["deleted"]) == (
        old["sources"][0]["documents"],
        0,
        0,
    )
    assert [skipped["path"] for skipped in source["skipped"]] == ["empty.md"]
    assert (new["documents"], new["lastHandledReconcile"]) == (old["documents"], "first")
    kept, added = new["history"][: len(old["history"])], new["history"][len(old["history"]) :]
    assert kept == old["history"]
    repaired = [entry["step"] for entry in added if entry["reason"] == "Repaired"]
    # The LLM's connector is the one thing that the loader cannot bring back.
    assert repaired == (["Connector"] if recording.engine == "Pipelines" else [])
    assert new["repairs"] == old["repairs"] + len(repaired)
    assert [secret["data"] for secret in rig.kube.all("Secret")] == [recording.object("Secret")["data"]]
    assert recording.records(STATE_INDEX).keys() <= api.records(STATE_INDEX).keys()
    if recording.format > 1:
        assert new["backup"]["lastBackup"] == old["backup"]["lastBackup"]

    numbers = api.sequence_numbers(ALIAS)
    notes = shutil.copytree(NOTES, tmp_path / NOTES.name)  # In a checkout, they would get their dates.
    result = await hybridrag(stack.client, "sync", "--json", notes, "--metadata", "kitchen=home")
    assert (json.loads(result.out)["unchanged"], api.sequence_numbers(ALIAS)) == (2, numbers)


async def test_the_old_index_serves_until_the_old_mcp_pods_are_gone(upgrade, rig, stored, api, monkeypatch):
    [container] = rig.kube.get("Deployment", "test", "library-mcp")["spec"]["template"]["spec"]["containers"]
    container["image"] = "hybridrag:earlier"
    monkeypatch.setattr(kubernetes, "POD_START_SECONDS", 6)
    upgraded = asyncio.create_task(upgrade())
    await asyncio.sleep(5)
    monkeypatch.undo()
    assert f"{ALIAS}.2" not in api.indexes()
    collection = stored.client.index()
    assert not await collection.write([Document(id="late", title="Late", body="Comets have tails.")])
    await assert_found(collection)

    await upgraded

    await assert_found(collection)
    assert (await collection.search("comets")).hits[0].id == "late"


async def assert_found(collection):
    wanted = {
        "the queen and the crocus": ("handbook", "bees.md", "Bees", None),
        "the moon pulls the ocean": ("handbook", "tides.md", "Tides", None),
        '"night train"': ("api", "reise/zürich", "Grüße aus Zürich", 2),
        "dough rises": ("notes", "baking/yeast.md", "Yeast", None),
        "crème brûlée": ("notes", "crème", "Crème brûlée", None),
        "Straßenbahn Brücke": ("api", "reise/zürich", "Grüße aus Zürich", 1),
        "night train leaves": ("api", "reise/zürich", "Grüße aus Zürich", 2),
    }
    for query, place in wanted.items():
        results = await collection.search(query)
        best = results.hits[0]
        assert ((best.source, best.id, best.title, best.page), results.warning) == (place, None)
        [document] = await collection.find(best.id)
        assert best.passages and all(document.body.startswith(p.text, p.offset) for p in best.passages)

    assert [one.id for one in (await collection.page(contains="ight trai")).documents] == ["reise/zürich"]
    # No document has this word, so only their vectors can find them.
    assert len((await collection.search("xylophone")).hits) == 5


@pytest.mark.parametrize("splitter", ["structure", "windows"])
@pytest.mark.parametrize("name", ["export.jsonl", "export-vectors.jsonl"])
async def test_an_export_restores_whole(rig, api, recording, embedded, name, splitter):
    spec = spec_of(recording, sources=[], backup=None)
    spec["retrieval"]["splitter"] = splitter
    stack = await rig.apply("library", **spec).ready(timeout=60)
    await rig.operator.stop()  # Its Job would embed some passages beside the sync.

    assert not (await sync(stack.client, recording.file(name), prune=False)).problems

    await assert_whole(stack, api, recording)
    assert len(embedded) == passages_to_embed(recording, api, splitter if "vectors" in name else None)


async def test_a_backup_restores_whole_on_a_new_cluster(rig, api, recording, embedded):
    if recording.format == 1:
        pytest.skip("that release made no backups")
    load_backups(rig, recording)
    rig.config_map("handbook", recording.object("ConfigMap", "handbook")["data"])

    stack = rig.apply("library", **spec_of(recording))

    assert (await restored(stack)).backup == recording.object("HybridRagStack")["status"]["backup"][
        "lastBackup"
    ]
    await assert_whole(stack, api, recording)
    assert len(embedded) == passages_to_embed(recording, api)
    assert (await ask(stack, "backup")).succeeded and not stack.status.backup.damaged
