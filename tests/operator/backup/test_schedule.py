import asyncio
import time
from datetime import datetime

import pytest
from obstore.store import LocalStore
from prometheus_client import REGISTRY

from hybridrag.backup.store import BackupStore
from hybridrag.errors import Unavailable
from testkit.rig.backups import ON_A_VOLUME, ask, back_up, listed, lose_everything, restored, write
from testkit.rig.rig import NAMESPACE


def metric(name):
    labels = {"namespace": NAMESPACE, "stack": "demo"}
    return REGISTRY.get_sample_value(f"hybridrag_backup_{name}_timestamp_seconds", labels)


def folders(store):
    return sorted(path.name for path in store.glob("demo/*/*"))


async def test_backups_follow_the_schedule_and_only_the_newest_are_kept(stack, store):
    stack.edit(backup={"schedule": "*/2 * * * *", "keep": 2})
    await stack.ready()
    seen = len(stack.statuses)
    await asyncio.sleep(8 * 60)
    await stack.until(lambda: not stack.rig.kube.all("Job"))

    made = list(
        dict.fromkeys(s.backup.last_backup for s in stack.statuses if s.backup and s.backup.last_backup)
    )
    assert len(made) in (4, 5) and folders(store) == made[-2:] == listed(stack)[::-1]
    assert all(status.holds("Ready") for status in stack.statuses[seen:])
    assert metric("last_success") == datetime.fromisoformat(stack.status.backup.last_success).timestamp()
    assert metric("due") % 120 == 0 and 0 < metric("due") - metric("last_success") <= 120


async def test_between_backups_the_operator_writes_nothing(stack):
    await back_up(stack)
    await stack.at_rest()
    writes = len(stack.rig.operator.writes)
    await stack.rig.operator.stop()
    stack.rig.operator.start()
    await asyncio.sleep(600)
    assert stack.rig.operator.writes[writes:] == []


async def test_an_empty_stack_makes_no_backup_and_is_not_late(simulated, store):
    stack = await simulated.apply(
        llm=None, sources=[], backup=ON_A_VOLUME | {"schedule": "* * * * *"}
    ).ready()
    await asyncio.sleep(180)
    assert "holds no documents" in (await ask(stack, "backup")).message
    assert (folders(store), metric("due"), stack.events[0][0]) == ([], None, "NothingToRestore")


async def test_a_store_that_alters_what_it_is_given_makes_no_backup_and_prunes_none(
    stack, store, monkeypatch
):
    stack.edit(backup={"keep": 1})
    good, put = await back_up(stack), BackupStore._put
    monkeypatch.setattr(BackupStore, "_put", lambda self, path, content: put(self, path, content[:-1]))
    stack.edit(backup={"schedule": "* * * * *"})
    await asyncio.sleep(300)

    assert "fails its checksum" in stack.status.backup.last_error and metric("due") < time.time() - 200
    assert (stack.status.backup.last_backup, stack.holds("Ready")) == (good, True)
    assert [reason for reason, _ in stack.events].count("BackupFailed") == 1
    assert good in folders(store) and len(folders(store)) <= 2

    monkeypatch.undo()
    await stack.until(lambda: not stack.status.backup.last_error)
    assert folders(store) == [stack.status.backup.last_backup] != [good]


async def test_a_store_that_is_wrong_shows_before_a_backup_is_due(stack):
    stack.edit(backup={"volume": {"path": "../elsewhere"}})
    await stack.until(lambda: "leads out of the volume" in (stack.status.backup.last_error or ""))
    stack.edit(backup={"volume": {"path": "inside"}})
    await stack.until(lambda: stack.status.backup.store_proof and not stack.status.backup.last_error)


async def test_the_status_follows_the_keys_of_the_bucket(stack, tmp_path, monkeypatch):
    def open_bucket(*_):
        if key != "right":
            raise Unavailable("The store refuses the keys.")
        return LocalStore(tmp_path)

    monkeypatch.setattr("hybridrag.backup.store.open_bucket", open_bucket)
    stack.edit(backup={"volume": None, "bucket": {"url": "s3://backups", "secret": {"name": "s3"}}})
    for key, error in (("right", None), ("wrong", "The store refuses the keys."), ("right", None)):
        stack.rig.secret("s3", {"AWS_SECRET_ACCESS_KEY": key})
        await asyncio.sleep(25)
        assert (stack.status.backup.last_error, bool(stack.status.backup.store_proof)) == (error, not error)


async def test_a_request_that_fails_says_so_and_its_error_goes_with_its_cause(stack, monkeypatch):
    async def away(*_):
        raise Unavailable("The store is away.")

    await back_up(stack)
    monkeypatch.setattr(BackupStore, "_paths", away)
    assert (await ask(stack, "backup")).message == "Backing up failed. The store is away."
    await asyncio.sleep(120)
    assert stack.status.backup.last_error == "The store is away."
    monkeypatch.undo()
    await stack.until(lambda: not stack.status.backup.last_error)


async def test_a_stack_prunes_only_its_own_folder(stack, store):
    stack.edit(backup={"keep": 1})
    first = await back_up(stack)
    drill = await lose_everything(stack)
    await restored(drill)
    await write(drill, test="Only a drill.")
    await back_up(drill)
    last = await back_up(drill)
    assert folders(store) == sorted([first, last])


async def test_removing_the_field_stops_the_job_and_keeps_the_backups(stack, store):
    name = await back_up(stack)
    stack.edit(backup=None)
    await stack.at_rest()
    assert (stack.status.backup, stack.rig.kube.all("Job"), folders(store)) == (None, [], [name])
    assert "Backup" not in [step.name for step in stack.status.steps]


def edit_manifest(store, name, edit):
    [path] = store.glob(f"demo/*/{name}/backup.json")
    path.write_text(edit(path.read_text()))


@pytest.mark.parametrize("before", ['"name"', '"parts"', '"sha256"', '"dimension"', '"inference"'])
async def test_a_backup_with_a_field_that_is_unknown_is_kept_and_restored(stack, store, before):
    first = await back_up(stack)
    edit_manifest(store, first, lambda text: text.replace(before, f'"comment": "Audit", {before}'))
    second = await back_up(stack)
    assert listed(stack) == [second, first] and not stack.status.backup.damaged
    await stack.client.collection().delete(["note"])
    assert ": 1 restored" in (await ask(stack, "restore", backup=first)).message


async def test_a_backup_that_cannot_be_read_is_named_and_never_deleted(stack, store):
    stack.edit(backup={"keep": 1})
    first = await back_up(stack)
    edit_manifest(store, first, lambda text: text[:-9])
    await back_up(stack)

    assert f"Backup {first} is damaged" in (await ask(stack, "backup")).message
    assert folders(store) == sorted([first, stack.status.backup.last_backup])
    assert [first in message for reason, message in stack.events if reason == "BackupDamaged"] == [True]


async def test_an_index_that_left_the_spec_keeps_its_last_backup_but_not_its_previous_index(stack, store):
    both = [{"name": "documents"}, {"name": "people"}]
    stack.edit(indexes=both, backup={"keep": 1}, rollout={"keepPrevious": "10m"})
    await write(await stack.ready(), "people", pay="Salaries are paid monthly.")
    stack.edit(retrieval={"languages": ["german"]})
    last_with_it = await back_up(await stack.ready())

    stack.edit(indexes=both[:1])
    await asyncio.sleep(660)
    await back_up(stack)
    newest = await back_up(stack)

    assert folders(store) == sorted([last_with_it, newest])
    assert list(await stack.opensearch.indices.get(index="test.demo.people.*")) == ["test.demo.people.2"]
    await stack.opensearch.indices.delete(index="test.demo.people.2")
    stack.edit(indexes=both)
    assert (await restored(stack)).documents == 1
