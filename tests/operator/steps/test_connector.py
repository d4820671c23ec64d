import asyncio

import pytest

from testkit.rig import damage
from testkit.rig.healing import finds, incident, set_up, suffer


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("Connector", damage.delete_connector),
        ("Connector", damage.misdirect_connector),
        ("Connector", damage.replace_credential),
        ("Connector", damage.undeploy_llm),
        ("Settings", damage.reset_trusted_endpoints),
        ("Settings", damage.forbid_private_addresses),
    ],
)
async def test_a_damaged_connector_is_restored_and_proven_by_an_answer(stack, step, fault):
    chats = len(stack.rig.ollama.chats)
    found = await suffer(stack, step, fault)
    [repair] = found.repairs
    assert repair.startswith(step)
    assert found.lost("AnswersReady") and not found.lost("SearchReady")
    assert len(stack.rig.ollama.chats) == chats + 2, "the operator's proof, and the test's own question"


async def test_loading_the_llm_again_after_a_restart_is_no_repair(stack):
    async def lose_in_a_restart(stack):
        await damage.undeploy_llm(stack)
        await damage.set_state(stack, (await damage.llm_model(stack)).id, "DEPLOY_FAILED")

    found = await suffer(stack, "Connector", lose_in_a_restart)
    assert found.lost("AnswersReady") and not found.repairs


async def test_a_rotated_api_key_reaches_the_connector(stack):
    async def rotate(_):
        stack.rig.ollama.key = "second"
        stack.rig.secret("llm", {"key": "second"})

    found = await suffer(stack, "Connector", rotate)
    assert len(found.repairs) == 1
    assert not any(
        key in status.model_dump_json() for status in found.statuses for key in ("first", "second")
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"running": False}, "cannot be reached"),
        ({"hung": True}, "did not answer in time"),
        ({"models": {"words"}}, 'has no model "chat" (it has words). Run `ollama pull chat`'),
    ],
    ids=["stopped", "hung", "model removed"],
)
async def test_search_goes_on_while_the_llm_is_away(stack, change, cause):
    ollama = stack.rig.ollama
    before = {name: getattr(ollama, name) for name in change}
    async with incident(stack, "Connector") as found:
        vars(ollama).update(change)
        await stack.until(lambda: not stack.holds("AnswersReady"))
        assert cause in stack.status.condition("AnswersReady").message
        assert await finds(stack, "barn owl hunts voles") == "note"
        vars(ollama).update(before)
    assert not found.lost("SearchReady")
    assert not found.repairs and not [write for write in found.writes if "_plugins" in write]


async def test_search_is_repaired_and_reported_while_the_llm_is_away(simulated):
    stack = await set_up(simulated)
    simulated.ollama.running = False
    await stack.until(lambda: not stack.holds("Ready"))
    for _ in range(4):
        async with simulated.operator.frozen():
            await damage.delete_hybrid_pipeline(stack)
        await asyncio.sleep(15)
        assert stack.holds("SearchReady")
    async with simulated.operator.frozen():
        await damage.undeploy(stack)
    await asyncio.sleep(20)
    reasons = [entry.reason for entry in stack.status.history]
    assert reasons == ["Ready", "NotReady", *["Repaired"] * 4, "SearchNotReady", "Repaired"]


async def test_losing_answers_is_recorded_while_the_stack_is_not_ready_for_another_reason(simulated):
    stack = simulated.apply(sources=[{"name": "late", "configMap": {"name": "late"}}])
    await stack.until(lambda: stack.holds("AnswersReady"))
    simulated.ollama.running = False
    await stack.until(lambda: stack.events)
    assert [(entry.reason, entry.step) for entry in stack.status.history] == [
        ("AnswersNotReady", "Connector")
    ]


async def test_a_removed_model_is_pulled_again_when_the_spec_allows(simulated):
    stack = await set_up(simulated, llm={"pull": True})
    async with incident(stack, "Connector") as found:
        simulated.ollama.models.remove("chat")
    assert found.repairs == ["Connector: Model chat is not in Ollama. The operator had to pull it."]


async def test_in_direct_a_stopped_model_server_is_named_and_search_falls_back_to_keywords(simulated):
    stack = await set_up(simulated, **simulated.direct)
    async with incident(stack, "EmbeddingModel"):
        simulated.ollama.running = False
        await stack.until(lambda: not stack.holds("SearchReady"))
        assert "cannot be reached" in stack.status.condition("AnswersReady").message
        assert (await stack.client.collection().search("owl")).hits[0].id == "note"
        simulated.ollama.running = True


async def test_an_empty_reply_stalls_the_stack_and_runs_up_no_bill(simulated):
    simulated.ollama.reply = ""
    stack = simulated.apply()
    await asyncio.sleep(1800)
    assert stack.holds("Stalled") and stack.holds("SearchReady") and "empty reply" in stack.message
    assert len(simulated.ollama.chats) < 10
    assert sum(write.endswith("connectors/_create") for write in simulated.operator.writes) == 1


@pytest.mark.parametrize("engine", ["Pipelines", "Direct"])
async def test_probing_generates_nothing_even_after_a_restart_or_an_unrelated_edit(simulated, engine):
    stack = await simulated.apply(**simulated.direct if engine == "Direct" else {}).ready()
    simulated.operator.crash()
    stack.edit(retrieval={"keywordWeight": 0.3})
    await asyncio.sleep(120)
    assert stack.holds("AnswersReady")
    [chat] = simulated.ollama.chats
    assert (chat["model"], chat["reasoning_effort"]) == ("chat", "none")


async def test_a_slow_master_key_does_not_stall_a_new_stack(simulated):
    simulated.double.ml.slow_key_attempts = 4
    stack = await simulated.apply().at_rest()
    assert [reason for reason, _ in stack.events] == ["Ready"]
