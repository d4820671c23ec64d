import asyncio
import re

import pytest

from testkit.rig.healing import set_up
from testkit.rig.rig import ARTICLES


def message(stack):
    return next(step.message for step in stack.status.steps if step.name == "Documents")


@pytest.mark.parametrize(("status", "patience"), [(403, 60), (503, 700)])
async def test_one_that_keeps_failing_is_told_once_and_the_stack_stays_ready(
    simulated, refusals, status, patience
):
    stack = await set_up(simulated, **simulated.direct)
    first = len(stack.statuses)
    refusals["DELETE", ""] = status
    simulated.config_map("articles", {"bees.md": ARTICLES["bees.md"]})  # One Job: nothing to embed.
    await stack.until(lambda: message(stack), timeout=patience)
    assert re.match(r"Job demo-sync-articles-\w+ is no longer needed.*not today", message(stack))

    await asyncio.sleep(1)
    simulated.operator.writes.clear()
    await asyncio.sleep(200)
    assert {write.split("/")[-2] for write in simulated.operator.writes} == {"jobs"}
    [event] = [event for event in simulated.kube.all("Event") if event["reason"] == "RemedyFailed"]
    assert (event["type"], event["message"]) == ("Warning", f"Documents: {message(stack)}")
    assert [entry.reason for entry in stack.status.history].count("RemedyFailed") == 1

    refusals.clear()
    await stack.until(lambda: not message(stack))
    assert not simulated.kube.all("Job") and stack.status.repairs == 0
    assert all(status.holds("Ready") for status in stack.statuses[first:])


async def test_one_that_fails_once_is_not_told(simulated, refusals):
    stack = await set_up(simulated, **simulated.direct)
    refusals["DELETE", ""] = 403
    simulated.operator.writes.clear()
    simulated.config_map("articles", ARTICLES | {"owls.md": "Owls hunt at night."})
    await stack.until(lambda: any("/jobs/" in write for write in simulated.operator.writes))
    refusals.clear()
    await stack.until(lambda: not simulated.kube.all("Job"))
    assert "RemedyFailed" not in dict(stack.events)
