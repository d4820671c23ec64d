import asyncio
import json

import pytest

from hybridrag.backup.store import BackupStore
from hybridrag.errors import Unavailable
from hybridrag.filters import Filter
from hybridrag.records import Document
from testkit.rig import damage
from testkit.rig.backups import ON_A_VOLUME, ask, back_up, lose_everything, restored, write
from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import ARTICLES, on_double
from testkit.rig.scene import contents

WHOLE = {*ARTICLES, "note"}


def corrupt(store, name, file="documents/00001.jsonl.gz"):
    [path] = store.glob(f"demo/*/{name}/{file}")
    path.write_bytes(path.read_bytes()[:-9])


def hold_reads(monkeypatch):
    opened, read = asyncio.Event(), BackupStore.read

    async def held(*arguments):
        await opened.wait()
        return await read(*arguments)

    monkeypatch.setattr(BackupStore, "read", held)
    return opened


async def lose_volume(stack):
    await stack.opensearch.indices.delete(index=f"{stack.client.config.prefix}.*")


@pytest.mark.parametrize("loss", [damage.delete_index, lose_volume])
@pytest.mark.either_engine
async def test_a_lost_index_is_restored_and_then_its_sources_are_synced(rig, loss):
    stack = await set_up(rig, llm=None, backup=ON_A_VOLUME)
    name = await back_up(stack)
    rig.config_map("articles", {"bees.md": ARTICLES["bees.md"], "ice.md": "Ice carves valleys."})
    await stack.until(lambda: stack.status.documents == 3 and not rig.kube.all("Job"))
    events = len(stack.events)

    await loss(stack)
    restore = await restored(stack)

    assert (restore.backup, restore.documents, restore.embedded) == (name, 4, 0)
    assert (await contents(stack)).keys() == {"bees.md", "ice.md", "note"}
    reasons = [reason for reason, _ in stack.events[events:] if reason != "Repaired"]
    assert reasons == ["NotReady", "Restored", "SourcesNotFresh", "Ready", "SyncedAfterRestore"]
    await assert_whole(await stack.at_rest())


async def test_each_index_comes_back_and_a_new_one_starts_empty(stack):
    stack.edit(indexes=[{"name": "documents"}, {"name": "people"}])
    await write(await stack.ready(), "people", pay="Salaries are paid monthly.")
    await back_up(stack)
    again = await lose_everything(stack, indexes=[{"name": name} for name in ("documents", "people", "more")])
    await restored(again)
    counts = {restore.index: restore.documents for restore in again.status.backup.restores}
    assert (counts, again.status.documents) == ({"documents": 4, "people": 1, "more": 0}, 5)


@pytest.mark.parametrize("file", ["documents/00001.jsonl.gz", "backup.json"])
async def test_a_damaged_backup_is_named_and_the_one_before_it_is_used(stack, store, file):
    earlier = await back_up(stack)
    await write(stack, late="Written between the two.")
    corrupt(store, later := await back_up(stack), file)

    again = await lose_everything(stack)

    assert (await restored(again)).backup == earlier and (await contents(again)).keys() == WHOLE
    [fault] = again.status.backup.damaged
    assert f"Backup {later} is damaged" in fault and ("BackupDamaged", f"Backup: {fault}") in again.events
    assert f"Backup {later} is damaged" in (await ask(again, "restore", backup=later)).message


async def test_a_damaged_backup_is_no_longer_the_last_good_one(stack, store):
    stack.edit(backup={"keep": 2})
    earlier = await back_up(stack)
    corrupt(store, later := await back_up(stack))
    await damage.delete_index(stack)
    await restored(stack)
    assert stack.status.backup.last_backup == earlier
    assert f"Backup {later} is damaged" in (await ask(stack, "list")).message

    await back_up(stack)
    assert stack.status.backup.damaged
    await back_up(stack)
    assert not stack.status.backup.damaged


@pytest.mark.parametrize("file", ["documents/00001.jsonl.gz", "backup.json"])
async def test_with_only_damaged_backups_a_person_must_choose_to_go_on(stack, store, file):
    corrupt(store, await back_up(stack), file)
    again = await lose_everything(stack)
    await again.until(lambda: again.holds("Stalled"))
    assert "No backup of the index documents can be used" in again.message
    assert "waits to be restored" in (await ask(again, "backup")).message

    again.edit(backup={"restore": False})
    assert (await contents(await again.ready())).keys() == ARTICLES.keys()
    again.edit(backup={"restore": True})
    assert (await contents(await again.at_rest())).keys() == ARTICLES.keys()


async def test_a_store_that_is_away_is_not_an_empty_one_and_a_newer_write_stays(stack, store, monkeypatch):
    async def away(*_):
        raise Unavailable("The store cannot be reached.")

    await write(stack, other="Also in the backup.")
    name = await back_up(stack)
    monkeypatch.setattr(BackupStore, "_paths", away)
    again = await lose_everything(stack, backup=ON_A_VOLUME | {"schedule": "* * * * *"})
    await again.until(lambda: "The store cannot be reached." in again.message)
    await write(again, note="Written while the store was away.")
    await again.until(lambda: again.holds("Stalled"), 900)
    assert (await contents(again)).keys() == {"note"}

    monkeypatch.undo()
    assert (await restored(again)).backup == name
    found = await contents(again)
    assert (found.keys(), found["note"]) == ({*WHOLE, "other"}, "Written while the store was away.")
    manifests = [json.loads(path.read_text()) for path in store.glob("demo/*/*/backup.json")]
    assert {manifest["indexes"]["documents"]["parts"][0]["documents"] for manifest in manifests} == {5}


@pytest.mark.either_engine
async def test_a_search_that_finds_nothing_says_that_a_restore_is_to_come(rig, monkeypatch):
    stack = await set_up(rig, llm=None, backup=ON_A_VOLUME)
    await back_up(stack)
    opened = hold_reads(monkeypatch)
    await damage.delete_index(stack)
    await stack.until(lambda: any("restore it" in (step.message or "") for step in stack.status.steps))

    async def search():
        return await stack.client.collection().search("bees", where=Filter(sources=["gone"]))

    assert (found := await search()).unfinished and "being restored" in found.warning
    opened.set()
    await restored(stack)
    assert not (found := await search()).unfinished and "No document has the source" in found.warning


@pytest.mark.parametrize(("restore_from", "expected"), [(None, set(ARTICLES)), ("payroll", WHOLE)])
async def test_the_backups_of_another_namespace_are_restored_only_if_it_is_named(
    stack, store, restore_from, expected
):
    name = await back_up(stack)
    [manifest] = store.glob(f"demo/*/{name}/backup.json")
    manifest.write_text(manifest.read_text().replace('"namespace": "test"', '"namespace": "payroll"'))
    again = await lose_everything(stack, backup=ON_A_VOLUME | {"restoreFrom": restore_from})
    await restored(again)
    assert (await contents(again)).keys() == expected


async def test_restore_false_starts_from_the_sources_alone(stack):
    name = await back_up(stack)
    again = await (await lose_everything(stack, backup=ON_A_VOLUME | {"restore": False})).ready()
    assert (await contents(again)).keys() == ARTICLES.keys()
    assert (await ask(again, "restore", backup=name)).succeeded
    assert (await contents(again)).keys() == WHOLE


async def test_a_chosen_backup_adds_what_is_missing_and_changes_nothing_else(stack):
    await write(stack, edited="Before.")
    name = await back_up(stack)
    await write(stack, edited="After.", added="New.")
    await stack.client.collection().delete(["note"])
    stack.rig.config_map("articles", {"bees.md": ARTICLES["bees.md"]})
    await stack.until(lambda: stack.status.sources[0].documents == 1)

    answer = await ask(await stack.at_rest(), "restore", backup=name)

    found = await contents(stack)
    assert (found.keys(), found["edited"]) == ({"bees.md", "note", "edited", "added"}, "After.")
    assert ": 1 restored" in answer.message and (await stack.at_rest()).status.repairs == 0
    assert "There is no backup" in (await ask(stack, "restore", backup="../other")).message
    assert "has no index 'typo'" in (await ask(stack, "restore", backup=name, index="typo")).message


@pytest.mark.parametrize(("retrieval", "embedded"), [({"splitter": "windows"}, 0), ({}, 4)])
async def test_a_backup_of_windows_is_embedded_again_unless_the_spec_asks_for_those(
    simulated, retrieval, embedded
):
    stack = await set_up(simulated, llm=None, backup=ON_A_VOLUME, retrieval={"splitter": "windows"})
    await back_up(stack)
    again = await lose_everything(stack, retrieval=retrieval)
    restore = await restored(again)
    assert (restore.documents, restore.embedded) == (4, embedded)
    await assert_whole(await again.at_rest())


@pytest.mark.parametrize("model", ["words", "other-words"])
async def test_a_document_that_the_model_refuses_is_restored_and_holds_up_nothing(simulated, model):
    stack = await set_up(simulated, llm=None, backup=ON_A_VOLUME, **simulated.direct)
    simulated.ollama.refused = "poison"
    await stack.client.collection().write([Document(id="bad", title="Bad", body="poison")], embeds=False)
    await back_up(stack)

    again = await lose_everything(stack, embedding=simulated.direct["embedding"] | {"model": model})

    assert (await restored(again)).documents == 5 and (await contents(again)).keys() == {*WHOLE, "bad"}
    await back_up(again)
    assert not any(status.holds("Stalled") for status in again.statuses)


@pytest.mark.parametrize("edit", [{}, {"retrieval": {"passageWords": 60}}], ids=["as it is", "rolled out"])
async def test_a_stalled_restore_brings_back_nothing_that_was_deleted_meanwhile(stack, monkeypatch, edit):
    await write(stack, big="word " * 30, zebra="Written after it.")
    await back_up(stack)
    monkeypatch.setattr("hybridrag.index.limits.MAX_BODY_CHARACTERS", 100)
    await damage.delete_index(stack)
    await stack.until(lambda: stack.holds("Stalled"))
    assert '"big"' in stack.message
    await stack.client.collection().delete(["note", "zebra"])

    monkeypatch.undo()
    stack.edit(**edit)

    await restored(stack)
    assert (await contents(stack)).keys() == {*ARTICLES, "big"}


async def test_what_is_deleted_before_a_restore_reaches_it_stays_deleted(stack, monkeypatch):
    await back_up(stack)
    opened = hold_reads(monkeypatch)
    await damage.delete_index(stack)
    await stack.until(lambda: any("restore it" in (step.message or "") for step in stack.status.steps))
    await stack.client.collection().delete(["note"])
    await asyncio.sleep(120)
    opened.set()

    assert (await restored(stack)).documents == 3 and (await contents(stack)).keys() == ARTICLES.keys()
    assert "gc_deletes" not in str(await stack.opensearch.indices.get(index=stack.alias))


async def test_a_restore_goes_on_in_the_index_that_replaces_its_own(stack, monkeypatch):
    await back_up(stack)
    opened = hold_reads(monkeypatch)
    again = await lose_everything(stack)
    await again.until(lambda: "restore it" in again.message)
    again.edit(retrieval={"languages": ["german"]}, rollout={"keepPrevious": "1s"})
    await asyncio.sleep(120)
    opened.set()
    await restored(again)
    assert (await contents(again)).keys() == WHOLE and again.status.indexes[0].serving.endswith(".2")


async def test_the_operator_can_be_killed_after_each_write_of_a_restore():
    async def play(crash):
        async with on_double() as rig:
            stack = await set_up(rig, llm=None, backup=ON_A_VOLUME)
            await back_up(stack)
            first = len((await stack.at_rest()).rig.operator.writes)
            rig.operator.crash_at = crash is not None and ("after", first + crash)
            await damage.delete_index(stack)
            await asyncio.sleep(rig.operator.interval + 1)
            await assert_whole(await stack.at_rest())
            assert rig.operator.crashes == (crash is not None)
            return rig.operator.writes[first:]

    for position, write_made in enumerate(await play(None)):
        if not write_made.endswith(("/status", "/events")):
            await play(position)
