"""Random sequences of damage, edits and crashes, with the next often landing before the last is mended."""

import asyncio
import contextlib
import random

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from opensearchpy import TransportError

from hybridrag.ml import TaskFailed
from testkit.rig import damage
from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import ARTICLES, NAMESPACE, on_double


def edit(**changes):
    async def apply(stack):
        stack.edit(**changes)

    apply.__name__ = f"edit({changes})"
    return apply


def outage(owner, flag, value):
    async def apply(stack):
        target = getattr(stack.rig, owner)
        setattr(target, flag, value)
        asyncio.get_running_loop().call_later(25, setattr, target, flag, not value)

    apply.__name__ = f"outage({owner})"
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
PAUSES = st.sampled_from([0, 0.1, 1, 5, 11, 20])


async def play(script):
    async with on_double() as rig:
        stack = await set_up(rig)
        for action, pause in script:
            # Its target may be gone already, or doubled, or unknown to an erased status.
            with contextlib.suppress(TransportError, ValueError, TypeError, KeyError, TaskFailed):
                await action(stack)
            await asyncio.sleep(pause)
        stack.edit(suspend=None)
        await asyncio.sleep(26)
        await stack.at_rest(timeout=500)
        await assert_whole(stack)
        assert stack.status.documents == len(ARTICLES) + 1
        assert not any(status.holds("Stalled") for status in stack.statuses)


@settings(
    max_examples=20,
    derandomize=True,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.tuples(st.sampled_from(ACTIONS), PAUSES), min_size=3, max_size=10))
def test_any_sequence_converges_and_keeps_the_invariants(script):
    # The loop's jitter.
    random.seed(0)
    asyncio.run(play(script))
