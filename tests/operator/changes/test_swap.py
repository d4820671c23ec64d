"""The end of a rollout, under kills, suspensions and writes. No acknowledged write may be lost."""

import asyncio
import itertools
import time
from contextlib import suppress

import pytest

from hybridrag.errors import Unavailable
from hybridrag.records import Document
from testkit.rig import damage
from testkit.rig.healing import set_up
from testkit.rig.rig import NAMESPACE, on_double
from testkit.rig.scene import after_write, contents, serving

GERMAN = {"retrieval": {"languages": ["english", "german"]}}
BLOCK, MARK, MOVE = "_block/write", r"PUT \S+\.2/_mapping", "_aliases"
STEPS = [(BLOCK, False), (MARK, True), (MARK, False), (MOVE, True), (MOVE, False)]
"""Each is a write of the swap, and whether the kill comes just before it or just after."""


@pytest.fixture
async def simulated():
    async with on_double() as rig:
        yield rig


async def lift_block(stack):
    await stack.opensearch.indices.put_settings(index=stack.alias, body={"index.blocks.write": None})


async def write_unblocked(stack, expected):
    """Adds one document and deletes another, as someone who lifts the block by hand."""
    await lift_block(stack)
    collection, id = stack.client.index(), f"late-{time.time()}"
    await collection.write([Document(id=id, body="Just in time.")])
    expected[id] = "Just in time."
    if doomed := next((id for id in expected if id.startswith("doomed")), None):
        await collection.delete([doomed])
        del expected[doomed]


async def kill_twice(stack, first, second, meddle):
    rig = stack.rig
    await stack.client.collection().write([Document(id=f"doomed-{n}", body="Gone soon.") for n in range(2)])
    expected = await contents(stack)

    async def die():
        if not rig.operator.crashes:
            after_write(rig, second[0], die, before=second[1])
        if meddle:
            await write_unblocked(stack, expected)
        rig.operator.crash()
        await asyncio.Future()

    async def keep_writing():
        for turn in itertools.count():
            with suppress(Unavailable):
                await stack.client.index().write([Document(id=f"w{turn}", body="Steady.")], patience=0)
                expected[f"w{turn}"] = "Steady."
            if stack.holds("Ready"):
                return
            await asyncio.sleep(0.4)

    after_write(rig, first[0], die, before=first[1])
    stack.edit(**GERMAN)
    await keep_writing()
    assert serving(await stack.at_rest()).endswith(".2")
    assert await contents(stack) == expected, (first, second)
    assert not rig.kube.all("Job")
    return rig.operator.crashes


@pytest.mark.parametrize("meddle", [False, True], ids=["left alone", "block lifted"])
@pytest.mark.parametrize("first", STEPS, ids=str)
async def test_the_operator_may_be_killed_at_any_two_steps_of_the_swap(first, meddle):
    kills = []
    for second in STEPS:
        async with on_double() as rig:
            kills.append(await kill_twice(await set_up(rig, **rig.direct), first, second, meddle))
    # A step that is done need not come again.
    assert min(kills) >= 1 and max(kills) == 2


@pytest.mark.parametrize("first", [BLOCK, MARK])
async def test_a_write_between_two_kills_reaches_the_new_index_on_real_opensearch(stack, first):
    assert await kill_twice(stack, (first, False), (BLOCK, False), meddle=True) == 2


@pytest.mark.parametrize("operator_dies", [False, True])
@pytest.mark.parametrize("step", [BLOCK, MARK, MOVE])
async def test_a_stack_suspended_in_the_swap_takes_writes_and_keeps_them(simulated, step, operator_dies):
    stack = await set_up(simulated, **simulated.direct)

    async def suspend():
        if operator_dies:
            simulated.operator.crash()
        stack.edit(suspend=True)
        await asyncio.Future()

    after_write(simulated, step, suspend)
    stack.edit(**GERMAN)
    await stack.until(lambda: stack.holds("Suspended"))
    await stack.client.index().write([Document(id="meanwhile", body="Paused.")], patience=0)
    assert not simulated.kube.all("Job")

    await stack.opensearch.indices.add_block(index=stack.alias, block="write")
    await asyncio.sleep(60)
    with pytest.raises(Unavailable, match="blocked"):
        await stack.client.index().write([Document(id="refused", body="By hand.")], patience=0)

    stack.edit(suspend=None)
    assert serving(await stack.at_rest()).endswith(".2") and "meanwhile" in await contents(stack)


async def test_a_candidate_that_lost_documents_does_not_serve_until_it_has_them_again(simulated):
    stack = await set_up(simulated, **simulated.direct)
    expected = await contents(stack)
    after_write(simulated, BLOCK, lambda: stack.opensearch.delete(index=f"{stack.alias}.2", id="note"))
    stack.edit(**GERMAN)
    assert serving(await stack.at_rest()).endswith(".2") and await contents(stack) == expected


async def test_a_slow_last_write_does_not_keep_the_index_blocked(simulated):
    stack = await set_up(simulated, **simulated.direct)
    collection, refusals = stack.client.index(), []

    async def write_late():
        await collection.write([Document(id="late", title="Late", body="Just in time.")])
        simulated.ollama.seconds_per_passage = 10

    after_write(simulated, BLOCK, write_late, before=True)
    stack.edit(embedding={"model": "other-words"})
    while not stack.holds("Ready"):
        [settings] = (await stack.opensearch.indices.get(index=stack.alias, flat_settings=True)).values()
        refusals.append("index.blocks.write" in settings["settings"])
        await asyncio.sleep(0.1)
    lengths = [len(list(run)) for is_blocked, run in itertools.groupby(refusals) if is_blocked]
    assert 10 < max(lengths) < 20 and "late" in await contents(stack)


async def test_a_rollout_that_does_not_fit_on_the_disk_waits_and_says_so(simulated):
    stack = await set_up(simulated, **simulated.direct)
    disk = simulated.double.records.disk
    disk["available_in_bytes"] = disk["total_in_bytes"] // 10 + 100
    stack.edit(**GERMAN)
    await stack.until(lambda: "waits for disk space" in stack.message)
    await asyncio.sleep(60)
    assert "storage.size" in stack.message and stack.holds("SearchReady")
    assert f"{stack.alias}.2" not in simulated.double.state.indexes
    disk["available_in_bytes"] *= 2
    assert serving(await stack.ready()).endswith(".2")


@pytest.mark.parametrize(
    ("watermark", "fits"), [("0.01%", False), ("1.0", True), ("9pb", False), ("1kb", True)]
)
async def test_the_room_ends_at_the_clusters_own_watermark(simulated, watermark, fits):
    stack = await set_up(simulated, **simulated.direct)
    setting = {"cluster.routing.allocation.disk.watermark.high": watermark}
    await stack.opensearch.cluster.put_settings(body={"persistent": setting})
    stack.edit(**GERMAN)
    await stack.until(lambda: stack.holds("Ready") or "disk space" in stack.message)
    assert stack.holds("Ready") == fits


async def test_a_copy_that_hangs_is_stopped_and_made_again(simulated, monkeypatch):
    stack = await set_up(simulated, **simulated.direct)
    with monkeypatch.context() as patch:
        patch.setattr("hybridrag.jobs.copy._is_building", lambda _: asyncio.Future())
        stack.edit(**GERMAN)
        assert await stack.until(lambda: "no progress for 15 minutes" in stack.message, timeout=1000) >= 900
    assert serving(await stack.ready()).endswith(".2")


async def test_the_pods_keep_the_old_key_while_the_operator_cannot_see_the_index(simulated):
    def spec(key, model):
        simulated.secret(key, {"key": "value"})
        return {
            "embedding": simulated.direct["embedding"]
            | {"model": model, "apiKeySecret": {"name": key, "key": "key"}}
        }

    def pods():
        return simulated.kube.get("Deployment", NAMESPACE, "demo-mcp")["spec"]["template"]

    stack = await set_up(simulated, **simulated.direct | spec("old-key", "words"))
    stack.edit(**spec("new-key", "not-yet"))
    await stack.until(lambda: "new-key" in str(pods()))
    before = pods()
    simulated.double.kill()
    simulated.operator.crash()
    await asyncio.sleep(60)
    assert pods() == before and "old-key" in str(before)

    simulated.double.start()
    simulated.ollama.models.add("not-yet")
    await stack.at_rest()
    assert "old-key" not in str(pods())


async def test_a_write_astray_in_the_middle_of_a_swap_is_kept(simulated):
    stack = await set_up(simulated, **simulated.direct)

    async def write_astray():
        await damage.delete_alias(stack)
        await stack.opensearch.index(index=stack.alias, id="stray", body={"body": "Ice."})

    after_write(simulated, MARK, write_astray)
    stack.edit(**GERMAN)
    assert (
        serving(await stack.at_rest()).endswith(".2") and {"stray", "note"} <= (await contents(stack)).keys()
    )
