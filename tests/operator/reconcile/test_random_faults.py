"""Random sequences of damage, edits and crashes, with the next often landing before the last is mended."""

import asyncio
import contextlib
import random
import re

import pytest
from opensearchpy import TransportError

from hybridrag.errors import TaskFailed
from testkit.rig import damage
from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import ARTICLES, NAMESPACE


def edit(**changes):
    async def apply(stack):
        stack.edit(**changes)

    apply.__name__ = "edit_" + re.sub(r"\W+", "_", str(changes)).strip("_")
    return apply


def outage(owner, flag, value):
    async def apply(stack):
        target = getattr(stack.rig, owner)
        setattr(target, flag, value)
        asyncio.get_running_loop().call_later(25, setattr, target, flag, not value)

    apply.__name__ = f"outage_of_{owner}"
    return apply


async def crash(stack):
    stack.rig.operator.crash()


async def crash_after_a_write(stack):
    stack.rig.operator.crash_at = "after", len(stack.rig.operator.writes) + 2


async def restart_opensearch(stack):
    stack.rig.double.kill()
    await asyncio.sleep(5)
    stack.rig.double.start()


async def erase_status(stack):
    stack.rig.kube.patch(stack.resource, {"status": None})


async def delete_children(stack):
    for kind in ("Deployment", "Job", "Secret"):
        for child in stack.rig.kube.all(kind, NAMESPACE):
            stack.rig.kube.delete(child)


ACTIONS = [
    damage.undeploy,
    damage.delete_chunk,
    damage.delete_all_chunks,
    damage.delete_model,
    damage.duplicate_model,
    damage.delete_connector,
    damage.replace_credential,
    damage.forbid_private_addresses,
    damage.reset_trusted_endpoints,
    damage.delete_ingest_pipeline,
    damage.drop_fusion,
    damage.delete_template,
    damage.delete_alias,
    damage.delete_source_document,
    edit(llm={"model": "other-chat"}),
    edit(retrieval={"passageWords": 30}),
    edit(retrieval={"passageWords": 50, "fusion": "rrf"}),
    edit(suspend=True),
    edit(suspend=None),
    outage("ollama", "running", False),
    outage("kube", "away", True),
    crash,
    crash_after_a_write,
    restart_opensearch,
    erase_status,
    delete_children,
]
PAUSES = [0, 0.1, 1, 5, 11, 20]


@pytest.mark.parametrize("first", ACTIONS, ids=lambda action: action.__name__)
async def test_any_sequence_converges_and_keeps_the_invariants(simulated, first):
    # This also seeds the loop's jitter.
    random.seed(first.__name__)
    rest = [(random.choice(PAUSES), random.choice(ACTIONS)) for _ in range(random.randint(2, 9))]
    stack = await set_up(simulated)
    # Each action comes first once. On a healthy stack it must land, so none can quietly do nothing.
    await first(stack)
    for pause, action in rest:
        await asyncio.sleep(pause)
        # Earlier damage may have taken its target, or OpenSearch may be recovering.
        with contextlib.suppress(damage.NoTarget, TransportError, TaskFailed):
            await action(stack)
    stack.edit(suspend=None)
    await asyncio.sleep(26)
    await stack.at_rest(timeout=500)
    await assert_whole(stack)
    assert stack.status.documents == len(ARTICLES) + 1
    assert not any(status.holds("Stalled") for status in stack.statuses)
