"""One node grows to three, which restart and are killed under traffic. The tests run in order."""

import os

import pytest

from hybridrag_operator.api.resource import is_leaving
from testkit.cluster import eventually
from tests.e2e.traffic import FEW_ARTICLES, SMALL_NODE, traffic

pytestmark = pytest.mark.skipif(
    not os.environ.get("HYBRIDRAG_TEST_SCALE"),
    reason="HYBRIDRAG_TEST_SCALE=1 runs three nodes, in nine starts",
)


@pytest.fixture(scope="module")
def stack(cluster):
    with cluster.namespace() as namespace:
        namespace.apply(FEW_ARTICLES)
        yield namespace.stack(opensearch=SMALL_NODE, llm=None, checks=[]).wait()


def nodes(stack):
    pods = stack.namespace.get("pods", "--selector=app.kubernetes.io/component=opensearch")["items"]
    return {pod["metadata"]["name"]: pod for pod in pods}


def identities(stack):
    return {pod["metadata"]["uid"] for pod in nodes(stack).values()}


def ready_nodes(stack):
    return sum(
        not is_leaving(pod)
        and any(container["ready"] for container in pod["status"].get("containerStatuses", ()))
        for pod in nodes(stack).values()
    )


def holders(stack):
    """The nodes with a copy of the documents, the primary's first."""
    with stack.opensearch() as opensearch:
        shards = opensearch.get(f"/_cat/shards/{stack.status['indexes'][0]['alias']}?format=json&s=prirep")
    return [shard["node"] for shard in shards.json() if shard["state"] == "STARTED"]


def test_one_node_grows_to_three_and_keeps_its_data(stack):
    first = identities(stack)
    with traffic(stack) as flow:
        stack.patch(opensearch={"replicas": 3})
        stack.wait()
    failures = flow.failures()
    if stack.cluster.inference == "Pipelines":
        # Every node of ML Commons refuses to embed until the last has loaded the model.
        failures = [call for call in failures if "Model not ready yet" not in call[2]]
    assert not failures
    assert first < identities(stack)
    eventually(lambda: len(holders(stack)) == 2, stack.describe)
    assert stack.namespace.get("poddisruptionbudget", "demo-opensearch")["spec"]["maxUnavailable"] == 1


def test_pods_restart_one_at_a_time(stack):
    before = identities(stack)

    def is_done():
        assert ready_nodes(stack) >= 2
        return stack.holds("Ready")

    with traffic(stack):
        stack.patch(opensearch={"podLabels": {"tier": "search"}})
        eventually(is_done, stack.describe, timeout=840)
    assert not before & identities(stack)


@pytest.mark.parametrize("ordinal", range(3))
def test_no_acknowledged_write_is_lost_with_a_node(stack, ordinal):
    with traffic(stack):
        # Less than the pod's preStop pause, so that it is killed before it can close its shards.
        stack.namespace.kubectl("delete", "pod", f"demo-opensearch-{ordinal}", "--grace-period=1")
        eventually(lambda: ready_nodes(stack) == 3, stack.describe)
        stack.wait()
    eventually(lambda: len(holders(stack)) == 2, stack.describe)
