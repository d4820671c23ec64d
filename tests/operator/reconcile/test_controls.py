import asyncio
import json
import logging

import pytest
from prometheus_client import REGISTRY

from hybridrag.runtime.logs import log_as_json
from hybridrag_operator.process import handlers
from hybridrag_operator.reconcile.loop import Loop, add_stack
from testkit.rig import damage
from testkit.rig.healing import assert_whole, incident, set_up, suffer
from testkit.rig.rig import NAMESPACE


@pytest.mark.parametrize("engine", ["Pipelines", "Direct"])
async def test_a_healthy_stack_causes_no_write(simulated, engine):
    checks = [{"query": "colony honey", "ids": ["bees.md"]}]
    stack = await set_up(simulated, checks=checks, **simulated.direct if engine == "Direct" else {})
    simulated.operator.writes.clear()
    await asyncio.sleep(320)
    simulated.operator.crash()
    await asyncio.sleep(30)
    assert simulated.operator.writes == []
    assert [reason for reason, _ in stack.events] == ["Ready"]


async def test_a_suspended_stack_is_left_alone_until_it_is_resumed(simulated):
    stack = await set_up(simulated)
    stack.edit(suspend=True)
    await stack.until(lambda: stack.holds("Suspended"))
    await damage.undeploy(stack)
    simulated.operator.writes.clear()
    await asyncio.sleep(120)
    assert simulated.operator.writes == []
    stack.edit(suspend=None)
    await stack.at_rest()
    await assert_whole(stack)
    assert [reason for reason, _ in stack.events][:3] == ["Ready", "Suspended", "Resumed"]


async def test_the_annotation_syncs_the_sources_at_once_and_is_acknowledged(simulated):
    stack = await set_up(simulated)
    await asyncio.sleep(3)
    before = stack.status.sources[0].last_success
    stack.ask_to_reconcile("one")
    assert await stack.until(lambda: stack.status.last_handled_reconcile == "one") < 1
    assert await stack.until(lambda: stack.status.sources[0].last_success != before) < 3
    assert [reason for reason, _ in stack.events] == ["Ready"]


@pytest.mark.parametrize(
    "edit",
    [
        {"llm": {"model": "other-chat"}},
        {"llm": None},
        {"retrieval": {"fusion": "rrf"}},
        {"retrieval": {"passageWords": 30}},
        {"indexes": [{"name": "documents"}, {"name": "more"}]},
        {"mcp": {"replicas": 2}},
    ],
    ids=str,
)
async def test_an_edit_is_no_repair(simulated, edit):
    stack = await set_up(simulated)
    stack.edit(**edit)
    await stack.at_rest()
    await assert_whole(stack)
    assert [reason for reason, _ in stack.events] == ["Ready", "Reconciling", "Ready"]
    assert stack.status.repairs == 0


@pytest.mark.parametrize("kind", ["Deployment", "Service", "Secret"])
async def test_a_deleted_child_is_one_repair(simulated, kind):
    stack = await set_up(simulated)
    async with incident(stack, "McpServer") as found:
        simulated.kube.delete(simulated.kube.get(kind, NAMESPACE, "demo-mcp"))
    [repair] = found.repairs
    assert f"{kind} demo-mcp is missing" in repair and found.lost("SearchReady")


async def test_metrics_follow_the_stack_and_leave_with_it(simulated):
    def sample(name, **labels):
        return REGISTRY.get_sample_value(
            f"hybridrag_{name}", {"namespace": NAMESPACE, "stack": "demo"} | labels
        )

    stack = await set_up(simulated)
    assert (sample("stack_ready"), sample("repairs_total", step="Index")) == (1, 0)
    await suffer(stack, "Index", damage.delete_alias)
    assert sample("repairs_total", step="Index") == 1
    assert REGISTRY.get_sample_value("hybridrag_step_duration_seconds_count", {"step": "Index"})

    stack.edit(embedding={"archive": {"sha256": "0" * 64}})
    await stack.until(lambda: stack.holds("Stalled"))
    await asyncio.sleep(60)
    assert (sample("stack_ready"), sample("stack_stalled")) == (0, 1)
    assert sample("stalls_total", step="EmbeddingModel") == 1
    assert sample("step_state", step="EmbeddingModel", state="Stalled") == 1
    assert sample("step_state", step="EmbeddingModel", state="InSync") is None

    simulated.kube.delete(stack.resource)
    await asyncio.sleep(1)
    assert sample("stack_ready") is None and sample("repairs_total", step="Index") is None


async def test_each_log_line_is_json_and_names_its_stack(simulated, capsys, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "hybridrag_operator")
    monkeypatch.setattr(logging.root, "handlers", [])
    log_as_json("hybridrag_operator").addFilter(add_stack)
    await suffer(await set_up(simulated), "Index", damage.delete_alias)
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert {line["stack"] for line in lines} == {"test/demo"}
    assert any(line["message"].startswith("Repaired") and line["step"] == "Index" for line in lines)


async def test_liveness_survives_a_hung_opensearch_but_not_a_stuck_loop(simulated, monkeypatch):
    await set_up(simulated)
    simulated.double.hung = True
    await asyncio.sleep(handlers.SILENCE + 60)
    assert simulated.operator.loops.alive
    monkeypatch.setattr(Loop, "_pass", lambda _: asyncio.Future())
    await asyncio.sleep(handlers.SILENCE + 60)
    assert not simulated.operator.loops.alive


async def test_liveness_fails_when_a_loop_has_died(simulated, monkeypatch):
    await set_up(simulated)
    monkeypatch.setattr(Loop, "_next_pass", lambda *_: 1 / 0)
    await asyncio.sleep(15)
    assert not simulated.operator.loops.alive
