"""Random sequences of damage, edits and crashes, with the next often landing before the last is mended."""

import asyncio
import contextlib
import itertools
import random
import re

import pytest
from opensearchpy import TransportError

from hybridrag.errors import TaskFailed, Unavailable
from hybridrag.records import Document
from hybridrag_operator.steps import records
from testkit.rig import damage
from testkit.rig.backups import ON_A_VOLUME, ask, write
from testkit.rig.healing import NOTE, assert_whole, finds, set_up
from testkit.rig.rig import ARTICLES, NAMESPACE
from testkit.rig.scene import contents, refusing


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


async def lift_block(stack):
    await stack.opensearch.indices.put_settings(index=stack.alias, body={"index.blocks.write": None})


async def refuse_jobs(stack):
    with refusing(stack.rig, "POST", "/jobs", "exceeded quota"):
        await asyncio.sleep(12)


async def refuse_a_document(stack):
    stack.rig.ollama.refused = POISON.body
    with contextlib.suppress(Unavailable):
        await stack.client.index().write([POISON], embeds=False, patience=0)


async def empty_the_source(stack):
    stack.rig.config_map("articles", {})


async def lose_index_in_a_rollout(stack):
    """Just after a backup, so that all which was written before that must come back."""
    stack.edit(suspend=None)
    while not (await ask(stack, "backup")).succeeded:
        await asyncio.sleep(10)
    stack.edit(retrieval={"passageWords": random.randint(31, 49)})
    await stack.until(lambda: "roll out" in str(stack.status.steps), 2000)
    await damage.delete_index(stack)


async def write_plainly(stack, acknowledged):
    """A plain client that writes, updates and deletes throughout, with and without the pipeline."""
    choices = random.Random(0)
    for turn in itertools.count():
        id, fields = f"p{choices.randrange(5)}", {"body": f"Plain {turn}.", "author": turn}
        action, lines = choices.choice([("index", [fields]), ("update", [{"doc": fields}]), ("delete", [])])
        skip = {"pipeline": "_none"} if action == "index" and turn % 2 else {}
        with contextlib.suppress(TransportError):
            body = [{action: {"_id": id} | skip}, *lines]
            [item] = (await stack.opensearch.bulk(index=stack.alias, body=body, require_alias=True))["items"]
            if "error" not in item[action] and item[action]["result"] != "noop":
                acknowledged[id] = fields if lines else None
        await asyncio.sleep(choices.choice([0.3, 2, 7]))


OF_PIPELINES = [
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
]
OF_BOTH_ENGINES = [
    damage.delete_template,
    damage.delete_alias,
    damage.strip_passages,
    damage.detach_pipeline,
    damage.add_final_pipeline,
    lift_block,
    refuse_jobs,
    edit(llm={"model": "other-chat"}),
    edit(retrieval={"passageWords": 30}),
    edit(retrieval={"passageWords": 50, "fusion": "rrf"}),
    edit(retrieval={"languages": ["english", "german"]}),
    edit(retrieval={"languages": ["english"]}),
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
ACTIONS = [*OF_PIPELINES, damage.delete_source_document, damage.edit_source_document, *OF_BOTH_ENGINES]
OF_LOSSES = [refuse_a_document, empty_the_source, lose_index_in_a_rollout]
POISON = Document(id="poison", title="Poison", body="hemlock")
PAUSES = [0, 0.1, 1, 5, 11, 20]


@pytest.mark.parametrize("first", ACTIONS, ids=lambda action: action.__name__)
async def test_any_sequence_converges_and_keeps_the_invariants(simulated, first):
    # This also seeds the loop's jitter.
    random.seed(first.__name__)
    rest = [(random.choice(PAUSES), random.choice(ACTIONS)) for _ in range(random.randint(2, 9))]
    stack = await set_up(simulated)
    # Each action comes first once. On a healthy stack it must land, so none can quietly do nothing.
    await first(stack)
    acknowledged = {}
    plain_client = asyncio.create_task(write_plainly(stack, acknowledged))
    for pause, action in rest:
        await asyncio.sleep(pause)
        # Earlier damage may have taken its target, or OpenSearch may be recovering.
        with contextlib.suppress(damage.NoTarget, TransportError, TaskFailed):
            await action(stack)
    stack.edit(suspend=None)
    await asyncio.sleep(26)
    plain_client.cancel()
    await asyncio.sleep(records.PAUSE + 15)
    await stack.at_rest(timeout=500)
    await assert_whole(stack)
    stored = {document.id: document async for document in stack.client.index().scan(vectors=True)}
    plain = {id: {"body": d.body} | d.extra for id, d in stored.items() if id in acknowledged}
    assert plain == {id: fields for id, fields in acknowledged.items() if fields}
    assert stored["bees.md"].body == ARTICLES["bees.md"]
    assert all(one.passages[0].vector and one.passages[0].text in one.body for one in stored.values())
    assert stack.status.documents == len(ARTICLES) + 1 + len(plain)
    assert not any(status.holds("Stalled") for status in stack.statuses)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("first", OF_LOSSES, ids=lambda action: action.__name__)
async def test_no_sequence_loses_a_document_or_brings_one_back(simulated, first, seed):
    """Only the model of `Direct`, which the odd seeds use, can refuse a text."""
    random.seed(f"{first.__name__}{seed}")
    others = OF_BOTH_ENGINES if seed % 2 else OF_PIPELINES + OF_BOTH_ENGINES
    rest = [*OF_LOSSES, *random.sample(others, random.randint(2, 6))]
    random.shuffle(rest)
    stack = await set_up(simulated, backup=ON_A_VOLUME, **(simulated.direct if seed % 2 else {}))
    await write(stack, gone="Deleted after the first rollout.")
    stack.edit(retrieval={"passageWords": 60})
    await (await stack.ready()).client.collection().delete(["gone"])

    for action in (first, *rest):
        with contextlib.suppress(damage.NoTarget, TransportError, TaskFailed):
            await action(stack)
        await asyncio.sleep(random.choice(PAUSES))
    stack.edit(suspend=None)
    await asyncio.sleep(400)

    assert (await contents(stack)).keys() - {POISON.id} == {*ARTICLES, NOTE.id}
    assert not stack.holds("SourcesFresh")
    simulated.config_map("articles", ARTICLES)
    await stack.until(lambda: stack.holds("Ready") and stack.holds("SourcesFresh"))
    assert await finds(stack, "barn owl hunts voles") == NOTE.id
