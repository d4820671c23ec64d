"""A stack that runs with no login, and whose spec now asks for one by saying nothing."""

import asyncio
import json

import pytest

from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag_operator.api.resource import NO_SECURITY_ANNOTATION
from hybridrag_operator.manifests.security import PLUGIN
from testkit.rig.managed import NO_LOGIN, ManagedNode
from testkit.rig.rig import ARTICLES, NAMESPACE

PLAIN, OTHER = "example.com/plain:1", "example.com/plain:2"


@pytest.fixture
def node(simulated):
    return ManagedNode(simulated)


@pytest.fixture
async def stack(simulated, node):
    return await simulated.apply(opensearch=NO_LOGIN | {"image": PLAIN}).at_rest()


def mcp_config(rig):
    [container] = rig.kube.get("Deployment", NAMESPACE, "demo-mcp")["spec"]["template"]["spec"]["containers"]
    [value] = [variable["value"] for variable in container["env"] if variable["name"] == STACK_VARIABLE]
    return Config(**json.loads(value))


async def stall(stack):
    stack.edit(opensearch={"security": None})
    await stack.until(lambda: stack.holds("Stalled"), 60)


@pytest.mark.parametrize("is_marked", [True, False], ids=["seen before", "never seen"])
async def test_it_goes_on_serving_and_says_what_to_set(simulated, node, stack, is_marked):
    await simulated.operator.stop()
    if not is_marked:
        simulated.kube.patch(node.claim, {"metadata": {"annotations": {NO_SECURITY_ANNOTATION: None}}})
    seen, rollouts = len(stack.statuses), simulated.kube.rollouts
    stack.edit(opensearch={"security": None})
    simulated.operator.start()
    await asyncio.sleep(60)
    assert stack.holds("Stalled") and f"{PLAIN} lacks the plugin opensearch-security" in stack.message
    assert "set spec.opensearch.security.enabled: false" in stack.message
    assert all(status.holds("SearchReady") for status in stack.statuses[seen:])
    assert stack.status.endpoints.opensearch.startswith("http://") and not stack.status.security
    assert (await simulated.connect(mcp_config(simulated)).collection().search("honey")).hits

    stack.edit(opensearch=NO_LOGIN)
    await stack.at_rest()
    assert (node.started, simulated.kube.rollouts, stack.status.repairs) == ([(PLAIN, False)], rollouts, 0)


async def test_it_is_still_synced_and_repaired(simulated, node, stack):
    await stall(stack)
    simulated.config_map("articles", ARTICLES | {"owls.md": "# Owls\n\nA barn owl hunts voles."})
    simulated.kube.delete(simulated.kube.get("Deployment", NAMESPACE, "demo-mcp"))
    simulated.kube.delete(node.stateful_set)
    await stack.until(lambda: stack.status.documents == len(ARTICLES) + 1 and stack.holds("SearchReady"))
    assert node.stateful_set and node.started == [(PLAIN, False)]
    assert (await simulated.connect(mcp_config(simulated)).collection().search("voles")).hits[
        0
    ].id == "owls.md"


async def test_another_image_without_the_plugin_does_not_stop_it(node, stack):
    await stall(stack)
    stack.edit(opensearch={"image": OTHER})
    await stack.until(lambda: stack.holds("Stalled") and f"{OTHER} lacks" in stack.message, 60)
    assert stack.holds("SearchReady") and node.started == [(PLAIN, False), (OTHER, False)]


async def test_an_image_with_the_plugin_gets_security_with_no_stall_on_the_way(simulated, node, stack):
    await stall(stack)
    seen = len(stack.statuses)
    stack.edit(opensearch={"image": OTHER})
    await stack.until(lambda: len(node.started) == 2, 60)
    node.server.plugins.append(PLUGIN)
    node.server.state.settings["transient"]["restarted"] = "true"
    await stack.until(lambda: node.started[-1] == (OTHER, True), 60)
    await stack.until(lambda: mcp_config(simulated).spec.opensearch.is_secure, 60)
    assert not any(status.holds("Stalled") or status.holds("Ready") for status in stack.statuses[seen:])


async def test_a_new_stack_never_starts_without_a_login_even_on_claims_that_had_none(simulated, node):
    simulated.kube.patch(node.claim, {"metadata": {"annotations": {NO_SECURITY_ANNOTATION: PLAIN}}})
    stack = simulated.apply(opensearch={"external": None, "image": PLAIN})
    await stack.until(lambda: node.started, 60)
    assert node.started == [(PLAIN, True)]


async def test_the_mcp_pods_keep_their_address_while_the_nodes_cannot_be_changed(simulated, node, stack):
    node.server.plugins.append(PLUGIN)
    stack.ask_to_reconcile("again")
    await stack.at_rest()
    stack.edit(opensearch={"security": None, "image": "opensearchproject/opensearch:3.0.0"})
    await asyncio.sleep(60)
    assert "is older than OpenSearch" in stack.message
    assert (await simulated.connect(mcp_config(simulated)).collection().search("honey")).hits
