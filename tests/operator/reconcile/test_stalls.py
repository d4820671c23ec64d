import asyncio
import time

from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import ARTICLES

WRONG = {"archive": {"sha256": "0" * 64}}


def attempts(rig):
    return sum(write.endswith("/models/_register") for write in rig.operator.writes)


async def test_a_wrong_hash_stalls_with_what_was_tried_while_the_old_model_serves(stack):
    stack.edit(embedding=WRONG)
    await stack.until(lambda: stack.holds("Stalled"))
    assert "Correct spec.embedding.archive.sha256. Tried: register it." in stack.message
    assert stack.holds("SearchReady")
    stack.edit(embedding={"archive": stack.rig.archive})
    await stack.at_rest()
    await assert_whole(stack)
    assert [entry.reason for entry in stack.status.history] == ["Ready", "Reconciling", "Stalled", "Ready"]
    assert stack.status.repairs == 0


async def test_a_stalled_stack_retries_slowly_writes_no_status_and_retries_at_once_when_asked(simulated):
    stack = simulated.apply(embedding=WRONG, llm=None)
    elapsed = await stack.until(lambda: stack.holds("Stalled"))
    await asyncio.sleep(30)
    statuses = len(stack.statuses)
    # Its registration must not be taken for this stack's.
    await simulated.apply("neighbour", llm=None).ready()
    simulated.kube.delete(simulated.stacks["neighbour"].resource)
    await asyncio.sleep(3600 - elapsed - 60)
    assert 5 <= attempts(simulated) - 1 <= 10
    assert len(stack.statuses) == statuses
    assert [reason for reason, _ in stack.events] == ["Stalled"]

    before = attempts(simulated)
    stack.ask_to_reconcile("now")
    assert await stack.until(lambda: attempts(simulated) > before) < 1
    stack.edit(embedding={"archive": simulated.archive})
    assert await stack.until(lambda: stack.holds("Ready")) < 30


async def test_waiting_on_a_dependency_stalls_only_after_ten_minutes(simulated):
    stack = await set_up(simulated)
    simulated.ollama.running = False
    assert 600 <= await stack.until(lambda: stack.holds("Stalled"), timeout=700) <= 615
    simulated.ollama.running = True
    assert await stack.until(lambda: stack.holds("Ready")) <= 15
    entries = [(entry.reason, entry.step) for entry in stack.status.history]
    assert entries == [("Ready", None), ("NotReady", "Connector"), ("Stalled", "Connector"), ("Ready", None)]


async def test_a_stall_shows_at_its_deadline_and_not_at_the_next_probe(simulated):
    await simulated.operator.stop()
    simulated.operator.interval = 250
    simulated.operator.start()
    stack = await simulated.apply(**simulated.direct).ready()
    simulated.ollama.running = False
    await stack.until(lambda: not stack.holds("Ready"))
    assert 599 <= await stack.until(lambda: stack.holds("Stalled"), timeout=900) <= 601


async def test_a_source_that_keeps_failing_stalls_once_behind_one_message(simulated):
    source = {"name": "share", "volume": {"claimName": "share", "path": "absent"}}
    stack = simulated.apply(**simulated.direct, sources=[source])
    await stack.until(lambda: stack.holds("Stalled"), timeout=700)
    statuses, writes = len(stack.statuses), len(simulated.operator.writes)
    await asyncio.sleep(700)
    assert 'no folder "absent"' in stack.message and stack.holds("SearchReady")
    assert any(write.endswith("/jobs") for write in simulated.operator.writes[writes:])
    assert len(stack.statuses) == statuses
    stack.edit(sources=[{"name": "share", "configMap": {"name": "articles"}}])
    assert await stack.until(lambda: stack.holds("Ready")) < 15


async def test_a_failed_refresh_is_a_warning_and_the_stack_stays_ready(simulated):
    many = {f"{number}.md": f"Leaflet {number}." for number in range(30)}
    simulated.config_map("articles", ARTICLES | many)
    stack, started = await simulated.apply(**simulated.direct).ready(), time.time()
    simulated.config_map("articles", ARTICLES)
    await stack.until(lambda: stack.status.sources[0].last_error)
    await asyncio.sleep(started + 60 - time.time())
    assert "allowMassDelete" in stack.status.sources[0].last_error
    assert [reason for reason, _ in stack.events] == ["Ready", "SourcesNotFresh"]
    assert stack.status.documents == len(ARTICLES | many)


async def test_an_invalid_spec_stalls_until_it_is_mended(simulated):
    stack = simulated.apply(inference="Direct")
    await stack.until(lambda: stack.holds("Stalled"))
    assert stack.status.condition("Stalled").reason == "InvalidSpec" and "embedding.archive" in stack.message
    stack.edit(**simulated.direct)
    await stack.ready()
