import pytest

from testkit.rig import damage
from testkit.rig.healing import assert_whole, set_up
from testkit.rig.rig import NAMESPACE


async def delete_service(stack):
    stack.rig.kube.delete(stack.rig.kube.get("Service", NAMESPACE, "demo-mcp"))


def repairs(stack):
    return [entry.message for entry in stack.status.history if entry.reason == "Repaired"]


@pytest.mark.parametrize(
    ("edit", "harm", "named"),
    [
        ({"rollout": {"keepPrevious": "1h"}}, damage.delete_connector, "connector is missing"),
        ({"llm": {"model": "other-chat"}}, damage.undeploy, "gives no vector"),
        ({"mcp": {"replicas": 2}}, delete_service, "Service demo-mcp is missing"),
        ({"retrieval": {"fusion": "rrf"}}, damage.delete_ingest_pipeline, "ingest is missing"),
        ({"indexes": [{"name": "documents"}, {"name": "more"}]}, damage.delete_alias, "Alias"),
    ],
)
async def test_damage_that_comes_with_an_edit_is_a_repair_and_the_edit_is_not(simulated, edit, harm, named):
    stack = await set_up(simulated)
    await harm(stack)
    stack.edit(**edit)
    await stack.at_rest()
    await assert_whole(stack)
    [repair] = repairs(stack)
    assert named in repair and repair.count("The operator had to") == stack.status.repairs == 1


async def test_damage_while_the_same_step_applies_an_edit_is_a_repair(simulated):
    stack = await set_up(simulated)
    stack.edit(mcp={"replicas": 2})
    await stack.until(lambda: stack.holds("Reconciling"))
    await delete_service(stack)
    await stack.at_rest()
    assert repairs(stack) == ["Service demo-mcp is missing. The operator had to apply it."]


@pytest.mark.parametrize("interrupt", [lambda s: s.edit(checks=[]), lambda s: s.ask_to_reconcile("now")])
async def test_a_repair_is_still_counted_when_an_edit_comes_before_it_is_told(simulated, interrupt):
    stack = await set_up(simulated, checks=[{"query": "colony honey", "ids": ["bees.md"]}])
    simulated.kube.delete(simulated.kube.get("Deployment", NAMESPACE, "demo-mcp"))
    await stack.until(lambda: simulated.kube.get("Deployment", NAMESPACE, "demo-mcp"))
    assert stack.status.repairs == 0
    interrupt(stack)
    await stack.at_rest()
    assert repairs(stack) == ["Deployment demo-mcp is missing. The operator had to apply it."]


async def test_catching_up_after_a_suspension_is_no_repair(simulated):
    stack = await set_up(simulated)
    stack.edit(suspend=True)
    await stack.until(lambda: stack.holds("Suspended"))
    await delete_service(stack)
    stack.edit(suspend=None)
    await stack.at_rest()
    assert stack.status.repairs == 0


async def test_what_is_undone_while_an_edit_has_opensearch_down_is_no_repair(simulated):
    stack = await set_up(simulated)
    await damage.undeploy(stack)
    simulated.double.kill()
    stack.edit(rollout={"keepPrevious": "1h"})
    await stack.until(lambda: stack.holds("Reconciling"))
    simulated.double.start()
    await stack.at_rest()
    assert stack.status.repairs == 0
