from functools import partial
from types import SimpleNamespace

from kubernetes.aio.config import new_client_from_config

from hybridrag.runtime.config import Config
from hybridrag_operator.api.resource import API_VERSION, KIND
from hybridrag_operator.findings import Drift, Waiting
from hybridrag_operator.steps import dashboards
from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes
from hybridrag_operator.workloads.kubernetes.client import Kube, sender


async def settle(kube, resource, enabled):
    """Runs the step's remedies, and gives what it finds afterwards."""
    spec = {"dashboards": {"enabled": enabled}, "opensearch": {"security": {"enabled": False}}}
    config = Config(name="boards", namespace="default", spec=spec)
    platform = Kubernetes(kube, Installation("image", "system"), "boards", resource["metadata"]["uid"])
    stack = SimpleNamespace(spec=config.spec, keep=partial(platform.keep, config))
    for finding in [finding async for finding in dashboards.observe(stack)]:
        if isinstance(finding, Drift):
            await next(iter(finding.remedies.values()))()
    return [finding async for finding in dashboards.observe(stack)]


async def test_dashboards_is_wired_to_the_stack_mended_and_removed_again(apiserver):
    async with await new_client_from_config(str(apiserver.kubeconfig)) as api:
        kube = Kube(sender(api), "default")
        body = {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": "boards"}, "spec": {}}
        resource = await kube.create(body)
        starting = [
            Waiting("Pods of boards-dashboards", "The pods of Deployment boards-dashboards are starting.")
        ]
        assert await settle(kube, resource, True) == starting
        assert (await kube.get("Service", "boards-dashboards"))["spec"]["ports"][0]["port"] == 5601

        apiserver.kubectl(
            "set", "env", "deployment/boards-dashboards", "OPENSEARCH_HOSTS=elsewhere", "ADDED=1"
        )
        kube.forget()
        assert await settle(kube, resource, True) == starting
        [container] = (await kube.get("Deployment", "boards-dashboards"))["spec"]["template"]["spec"][
            "containers"
        ]
        assert {entry["name"]: entry["value"] for entry in container["env"]} == {
            "OPENSEARCH_HOSTS": '["http://boards-opensearch.default.svc:9200"]',
            "DISABLE_SECURITY_DASHBOARDS_PLUGIN": "true",
        }

        assert await settle(kube, resource, False) == []
        assert "deletionTimestamp" in (await kube.get("Deployment", "boards-dashboards"))["metadata"]
    apiserver.kubectl("delete", "hrs", "boards")
