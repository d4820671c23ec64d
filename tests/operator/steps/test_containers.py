"""A source's own container, played by a function that is given its folder."""

import asyncio

import pytest

from hybridrag.jobs import run
from hybridrag_operator.api.resource import Names
from testkit.rig import damage
from testkit.rig.backups import ON_A_VOLUME, back_up
from testkit.rig.rig import NAMESPACE
from testkit.rig.scene import contents

CLAIM = Names("demo").folder("drive")


class Exporter:
    def __init__(self):
        self.files, self.works, self.seconds, self.found = {"a.md": "A", "b.md": "B"}, True, 1, []

    async def __call__(self, folder):
        self.found.append(sorted(path.name for path in folder.iterdir()))
        for path in folder.iterdir():
            path.unlink()
        await asyncio.sleep(self.seconds)
        for name, text in self.files.items() if self.works else ():
            (folder / name).write_text(text)
        return self.works


@pytest.fixture
def exporter(simulated):
    simulated.containers["exporter"] = Exporter()
    return simulated.containers["exporter"]


@pytest.fixture
def stack(simulated, exporter):
    return simulated.apply(
        llm=None, sources=[{"name": "drive", "container": {"image": "exporter"}, "interval": "1m"}]
    )


async def test_the_index_follows_the_folder_which_lasts_between_runs(stack, exporter):
    assert await contents(await stack.ready()) == {"a.md": "A", "b.md": "B"}
    exporter.files = {"a.md": "Edited", "c.md": "C"}
    await stack.until(lambda: stack.status.sources[0].deleted)
    assert await contents(stack) == {"a.md": "Edited", "c.md": "C"}
    assert exporter.found == [[], ["a.md", "b.md"]] and stack.status.repairs == 0


async def test_a_failure_deletes_nothing_and_leaves_its_log_until_the_next_run(stack, exporter):
    await stack.ready()
    exporter.works = False
    await stack.until(lambda: stack.status.sources[0].last_error)
    [job] = stack.rig.kube.all("Job")
    log = f"`kubectl logs -n {NAMESPACE} job/{job['metadata']['name']}`"
    assert (
        "exited with code 1" in stack.status.sources[0].last_error
        and log in stack.status.sources[0].last_error
    )

    await asyncio.sleep(1200)
    assert 5 < len(exporter.found) < 12, "it is tried again, ever more slowly"
    assert await contents(stack) == {"a.md": "A", "b.md": "B"} and stack.holds("Ready")
    exporter.works = True
    await stack.until(lambda: stack.holds("SourcesFresh"))


async def test_a_container_that_ends_well_with_an_empty_folder_deletes_nothing(stack, exporter):
    await stack.ready()
    exporter.files = {}
    await stack.until(
        lambda: "left no file to read in /documents" in (stack.status.sources[0].last_error or "")
    )
    assert len(await contents(stack)) == 2


async def test_a_long_first_run_does_not_stall_the_stack(stack, exporter):
    exporter.seconds = 1500
    await stack.ready(2000)
    assert not any(status.holds("Stalled") for status in stack.statuses) and len(exporter.found) == 1


async def test_a_lost_claim_is_made_again_and_a_removed_source_stops_its_container(stack, exporter):
    kube = (await stack.ready()).rig.kube
    kube.delete(kube.get("PersistentVolumeClaim", NAMESPACE, CLAIM))
    await stack.until(lambda: kube.get("PersistentVolumeClaim", NAMESPACE, CLAIM))
    exporter.seconds = 1000
    await stack.until(lambda: len(exporter.found) == 2)
    stack.edit(sources=[])
    assert (await contents(await stack.at_rest()), kube.all("Job")) == ({}, [])


async def test_a_container_that_had_to_wait_for_a_node_does_not_stall_the_stack_afterwards(
    stack, exporter, monkeypatch
):
    kube, exporter.seconds = stack.rig.kube, 1500
    monkeypatch.setattr("testkit.double.kubernetes.POD_START_SECONDS", 60)
    await stack.until(lambda: kube.all("Pod"))
    unschedulable = {"type": "PodScheduled", "reason": "Unschedulable", "message": "No room."}
    kube.patch(*kube.all("Pod"), {"status": {"conditions": [unschedulable]}})
    await stack.until(lambda: "fits on no node" in (stack.status.sources[0].last_error or ""))
    await stack.until(lambda: exporter.found)
    kube.patch(*kube.all("Pod"), {"status": {"conditions": None}})
    await stack.until(lambda: "is filling the folder" in stack.message, timeout=90)
    assert not stack.status.sources[0].last_error
    await stack.ready(2000)
    assert not any(status.holds("Stalled") for status in stack.statuses) and len(exporter.found) == 1


async def test_no_sync_follows_a_container_while_the_index_waits_for_its_restore(
    stack, exporter, monkeypatch
):
    stack.edit(backup=ON_A_VOLUME)
    await back_up(await stack.ready())
    exporter.seconds, runs = 100, len(exporter.found)
    await stack.until(lambda: len(exporter.found) > runs)
    with monkeypatch.context() as patch:
        patch.setitem(run.WORK, "restore", lambda *_: asyncio.sleep(300))
        await damage.delete_index(stack)
        await asyncio.sleep(200)
        assert await contents(stack) == {}
    assert await contents(await stack.ready(1000)) == {"a.md": "A", "b.md": "B"}


async def test_a_container_is_not_run_again_while_the_pod_of_a_deleted_job_still_runs(stack, exporter):
    kube, exporter.seconds = stack.rig.kube, 1000
    await stack.until(lambda: exporter.found)
    [job] = kube.all("Job")
    labels = {"batch.kubernetes.io/job-name": job["metadata"]["name"]}
    metadata = {"name": "stopping", "namespace": NAMESPACE, "labels": labels}
    pod = kube.put({"kind": "Pod", "metadata": metadata, "status": {"phase": "Running"}})
    kube.delete(job)
    await asyncio.sleep(30)
    assert len(exporter.found) == 1 and "is still stopping" in stack.message
    kube.delete(pod)
    await stack.until(lambda: len(exporter.found) == 2, timeout=60)
