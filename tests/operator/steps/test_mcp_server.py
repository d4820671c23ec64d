import asyncio
import json
from functools import partial

from hybridrag_operator.workloads.kubernetes import servers
from testkit.rig.healing import set_up
from testkit.rig.rig import NAMESPACE
from testkit.rig.scene import refusing

TEAMS = [{"name": "red"}, {"name": "blue", "write": True}]


def token(rig, name):
    return (rig.kube.get("Secret", NAMESPACE, name) or {}).get("data", {}).get("token")


def pods(rig):
    return json.dumps(rig.kube.get("Deployment", NAMESPACE, "demo-mcp")["spec"])


async def test_each_entry_has_a_token_until_it_is_removed(simulated):
    stack = await set_up(simulated, **simulated.direct, mcp={"access": TEAMS})
    first = [token(simulated, name) for name in ("demo-mcp", "demo-mcp-red", "demo-mcp-blue")]
    assert len(set(first) - {None}) == 3 and "demo-mcp-red" in pods(simulated)
    assert stack.status.token_secrets == ["demo-mcp-blue", "demo-mcp-red"]

    with refusing(simulated, "DELETE", "demo-mcp-red", "not now"):
        stack.edit(mcp={"access": TEAMS[1:]})
        await stack.until(lambda: "not now" in stack.message)
        assert "red" not in pods(simulated).replace("preferred", "")
    await stack.ready()
    assert not token(simulated, "demo-mcp-red") and stack.status.token_secrets == ["demo-mcp-blue"]

    stack.edit(mcp={"access": TEAMS})
    await stack.ready()
    assert token(simulated, "demo-mcp-red") not in (None, *first)
    assert token(simulated, "demo-mcp-blue") == first[2] and not stack.status.repairs

    rollouts = simulated.kube.rollouts
    simulated.kube.delete(simulated.kube.get("Secret", NAMESPACE, "demo-mcp-blue"))
    await stack.until(lambda: stack.status.repairs)
    assert token(simulated, "demo-mcp-blue") not in (None, *first) and simulated.kube.rollouts == rollouts + 1


async def test_an_entry_never_gets_the_token_of_another_stack(simulated):
    await simulated.apply("demo-mcp-red", **simulated.direct).ready()
    stack = await set_up(simulated, **simulated.direct)
    stack.edit(mcp={"access": [{"name": "red-mcp"}]})
    await stack.until(lambda: stack.holds("Stalled"))
    assert "is not this stack's" in stack.message and "red-mcp" not in pods(simulated)
    stack.edit(mcp={"access": None})
    await stack.ready()
    assert token(simulated, "demo-mcp-red-mcp")


async def test_pods_that_become_available_during_a_pass_leave_no_ready_stack_without_search(
    simulated, monkeypatch
):
    stack = await set_up(simulated, **simulated.direct)
    deployment = partial(simulated.kube.get, "Deployment", NAMESPACE, "demo-mcp")
    available, late, rollout = deployment()["status"], [], servers._pods_starting

    async def after_the_pods_start(*arguments):
        late.append(deployment()["status"] != available)
        simulated.kube.patch(deployment(), {"status": available})
        await asyncio.sleep(1)
        return await rollout(*arguments)

    async with simulated.operator.frozen():
        monkeypatch.setattr(servers, "_pods_starting", after_the_pods_start)
        simulated.kube.patch(deployment(), {"status": {"availableReplicas": 0}})
    await stack.at_rest()
    assert any(late) and all(s.holds("SearchReady") for s in stack.statuses if s.holds("Ready"))
