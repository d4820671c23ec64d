import asyncio

import pytest

from testkit.rig import damage
from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import on_double


async def rotate_the_llm(stack):
    stack.edit(llm={"model": "other-chat"})


async def write_astray(stack):
    await damage.delete_alias(stack)
    await stack.opensearch.index(index=stack.alias, id="stray", body={"body": "Ice carves valleys."})


async def play(fault, crash):
    """Gives the writes that followed the fault. With no fault, those of the first set-up."""
    async with on_double() as rig:
        stack = await set_up(rig) if fault else rig.apply()
        first = len(rig.operator.writes)
        rig.operator.crash_at = crash and (crash[0], first + crash[1])
        if fault:
            await fault(stack)
            await asyncio.sleep(rig.operator.interval + 1)
        await stack.at_rest()
        assert rig.operator.crashes == bool(crash), crash
        await assert_whole(stack, note=bool(fault))
        assert fault is not write_astray or await stack.client.collection().find("stray")
        assert stack.status.repairs <= (fault is not None and fault is not rotate_the_llm), stack.events
        # Not counted from the writes: one that the crash overtook never arrived.
        tasks = rig.double.state.indexes[".plugins-ml-task"].records.values()
        registered = sum(task["task_type"] == "REGISTER_MODEL" for task in tasks)
        assert registered == 2 + (fault in (damage.delete_chunk, rotate_the_llm)), crash
        return rig.operator.writes[first:]


@pytest.mark.parametrize("fault", [None, damage.delete_chunk, rotate_the_llm, write_astray])
async def test_the_operator_can_be_killed_before_and_after_each_write(fault):
    writes = await play(fault, None)
    for position, write in enumerate(writes):
        # A write of the status changes nothing that a step observes, so the set-up covers those for all.
        reports = write.endswith(("/status", "/events"))
        for moment in ["before"] * (not fault) if reports else ["before", "after"]:
            await play(fault, (moment, position))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.either_engine
async def test_an_erased_status_comes_back_and_nothing_is_made_again(stack, restart):
    rig = stack.rig
    await stack.at_rest()
    writes = len(rig.operator.writes)
    if restart:
        await rig.operator.stop()
    rig.kube.patch(stack.resource, {"status": None})
    if restart:
        rig.operator.start()
    await stack.at_rest()
    assert all(write.endswith(("/status", "/events")) for write in rig.operator.writes[writes:])
    await assert_whole(stack)


async def test_a_minute_without_the_api_server_leaves_no_trace_in_a_healthy_stack(simulated):
    stack = await set_up(simulated)
    statuses, simulated.kube.away = len(stack.statuses), True
    await asyncio.sleep(60)
    simulated.kube.away = False
    await stack.at_rest()
    assert len(stack.statuses) == statuses


@pytest.mark.parametrize("after", [0.05, 3, 12.5, 13.5])
async def test_a_set_up_converges_after_a_minute_without_the_api_server(simulated, after):
    stack = simulated.apply()
    await asyncio.sleep(after)
    simulated.kube.away = True
    await asyncio.sleep(60)
    simulated.kube.away = False
    await stack.at_rest()
    await assert_whole(stack, note=False)
    assert [reason for reason, _ in stack.events] == ["Ready"]
