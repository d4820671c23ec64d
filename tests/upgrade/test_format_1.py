"""Today's code finds the stack in `format_1/` whole, and embeds nothing again."""

import json
from urllib.parse import quote

import pytest

from testkit.syncing import hybridrag
from tests.upgrade.loader import FORMAT_1, INDEX, STATE_INDEX

RECEIPT = "receipt/documents/handbook"


@pytest.fixture
def embedded(rig, api, recording):
    """`embedded()` counts the passages sent to the model server, or the documents sent to ML Commons."""
    records = recording.records(INDEX).values()
    openings = [passage["text"][:20] for record in records for passage in record["passages"]]

    def embedded():
        if recording.engine == "Pipelines":
            return api.documents_ingested()
        # The operator embeds its own probes there too.
        return sum(any(opening in text for opening in openings) for text in rig.ollama.embedded)

    return embedded


def notes(records):
    return {key: record for key, record in records.items() if record["kind"] == "file"}


async def force_sync(stack, api):
    """Gives the new receipt."""

    def receipt():
        return api.records(STATE_INDEX)[RECEIPT]["receipt"]

    last = receipt()["success"]
    stack.ask_to_reconcile("after the upgrade")
    await stack.until(lambda: receipt().get("success") not in (None, last), timeout=60)
    return receipt()


async def run_sync(stack, *arguments):
    """Gives the command's report."""
    result = await hybridrag(stack.client, "sync", "--json", *arguments)
    assert result.code == 0, result.err
    return json.loads(result.out)


async def sync_notes_folder(stack):
    return await run_sync(stack, FORMAT_1 / "notes", "--metadata", "kitchen=home")


async def restore(rig, recording, name):
    """Restores an export into a new stack that has the recorded spec, but no source to fill it."""
    spec = recording.object("HybridRagStack")["spec"] | {"sources": [], "llm": None}
    spec["embedding"].setdefault("archive", None)
    stack = await rig.apply("library", **spec).ready(timeout=60)
    # It would delete the documents of the source that is not declared.
    await rig.operator.stop()
    await run_sync(stack, recording.folder / name)


async def test_the_stack_is_ready_on_the_same_index_with_every_record_untouched(
    upgrade, api, recording, embedded
):
    indexes, numbers = api.indexes(), api.sequence_numbers(INDEX)

    stack = await upgrade()

    assert [index.serving for index in stack.status.indexes] == [INDEX]
    assert api.indexes() == indexes
    assert indexes[INDEX]["mappings"]["_meta"] == recording.read("indexes")[INDEX]["mappings"]["_meta"]
    assert api.records(INDEX) == recording.records(INDEX)
    assert api.sequence_numbers(INDEX) == numbers
    assert embedded() == 0


async def test_the_receipt_the_status_and_the_token_are_kept(upgrade, rig, api, recording):
    old = recording.object("HybridRagStack")["status"]

    new = (await upgrade()).resource["status"]

    # A sync would have replaced the receipt.
    assert api.records(STATE_INDEX) == recording.records(STATE_INDEX)
    assert old["sources"][0].items() <= new["sources"][0].items()
    assert (new["documents"], new["lastHandledReconcile"]) == (5, "first")
    kept, added = new["history"][: len(old["history"])], new["history"][len(old["history"]) :]
    assert kept == old["history"]
    repaired = [entry["step"] for entry in added if entry["reason"] == "Repaired"]
    # The LLM's connector is the one thing that the loader cannot bring back.
    assert repaired == (["Connector"] if recording.engine == "Pipelines" else [])
    assert new["repairs"] == old["repairs"] + len(repaired)
    assert [secret["data"] for secret in rig.kube.all("Secret")] == [recording.object("Secret")["data"]]


async def test_a_sync_trusts_the_old_notes_and_writes_nothing(upgrade, api, recording, embedded):
    numbers, state_numbers = api.sequence_numbers(INDEX), api.sequence_numbers(STATE_INDEX)
    stack = await upgrade()

    receipt = await force_sync(stack, api)
    report = await sync_notes_folder(stack)

    assert (receipt["written"], receipt["deleted"], receipt["documents"]) == (0, 0, 2)
    assert [skipped["path"] for skipped in receipt["skipped"]] == ["empty.md"]
    assert (report["files_parsed"], report["written"], report["unchanged"]) == (0, 0, 2)
    # A file that is read again gets a new note.
    after = api.sequence_numbers(STATE_INDEX)
    assert [key for key in after if after[key] != state_numbers.get(key)] == [RECEIPT]
    assert api.sequence_numbers(INDEX) == numbers
    assert embedded() == 0


async def test_files_that_are_read_again_match_their_old_records(upgrade, api, recording, embedded):
    for key in notes(recording.records(STATE_INDEX)):
        api.call("DELETE", f"/{STATE_INDEX}/_doc/{quote(key, safe='')}?refresh=true")
    numbers = api.sequence_numbers(INDEX)
    stack = await upgrade()

    receipt = await force_sync(stack, api)
    report = await sync_notes_folder(stack)

    assert (receipt["written"], receipt["deleted"], receipt["documents"]) == (0, 0, 2)
    assert (report["files_parsed"], report["written"], report["unchanged"]) == (2, 0, 2)
    assert api.sequence_numbers(INDEX) == numbers
    assert embedded() == 0


async def test_the_old_index_takes_a_new_file_and_only_that_is_written(upgrade, rig, api, recording):
    """It would refuse the record if the embedder's id were now worked out in another way."""
    numbers = api.sequence_numbers(INDEX)
    stack = await upgrade()

    files = recording.object("ConfigMap")["data"] | {"owls.md": "# Owls\n\nSoft feathers make no sound."}
    rig.config_map("handbook", files)
    await stack.until(lambda: stack.status.documents == 6, timeout=60)

    assert numbers.items() < api.sequence_numbers(INDEX).items()


async def test_search_finds_every_document_with_no_warning(upgrade):
    collection = (await upgrade()).client.collection()
    wanted = {
        "willow and crocus": ("handbook", "bees.md", None),
        "the moon pulls the ocean": ("handbook", "tides.md", None),
        "dough rises": ("notes", "baking/yeast.md", None),
        "crème brûlée": ("notes", "crème", None),
        "Straßenbahn Brücke": ("api", "reise/zürich", 1),
        "night train leaves": ("api", "reise/zürich", 2),
    }

    for query, place in wanted.items():
        results = await collection.search(query)
        best = results.hits[0]
        assert (best.source, best.id, best.page) == place
        assert results.warning is None

    # No document has this word, so only their vectors can find them.
    assert len((await collection.search("xylophone")).hits) == 5


async def test_an_export_with_vectors_restores_whole_and_embeds_nothing(rig, api, recording, embedded):
    await restore(rig, recording, "export-vectors.jsonl")

    restored = api.records(INDEX)
    assert restored.keys() == recording.records(INDEX).keys()
    for key, old in recording.records(INDEX).items():
        assert old.items() <= restored[key].items()
    assert embedded() == 0


async def test_an_export_without_vectors_restores_whole_and_is_embedded_as_before(
    rig, api, recording, embedded
):
    await restore(rig, recording, "export.jsonl")

    restored = api.records(INDEX)
    assert restored.keys() == recording.records(INDEX).keys()
    for key, old in recording.records(INDEX).items():
        for passage in old["passages"]:
            passage["vector"] = pytest.approx(passage["vector"], abs=1e-3)
        assert old.items() <= restored[key].items()
    assert embedded() >= len(restored)
