"""The objects that make up each workload, and whether its pods run. OpenSearch's are in `nodes.py`."""

from collections.abc import AsyncIterator

from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.findings import Finding, Waiting
from hybridrag_operator.manifests import common, container, dashboards, mcp, security
from hybridrag_operator.workloads.kubernetes import nodes
from hybridrag_operator.workloads.kubernetes.objects import Objects
from hybridrag_operator.workloads.kubernetes.pods import diagnose
from hybridrag_operator.workloads.platform import (
    MCP_RESTART,
    Dashboards,
    Folder,
    McpServer,
    OpenSearch,
    SecurityFiles,
    ServerState,
    Workload,
)


async def differences(objects: Objects, config: Config, workload: Workload) -> AsyncIterator[Finding | None]:
    difference = objects.difference
    match workload:
        case OpenSearch():
            async for finding in nodes.observe(objects, config, workload):
                yield finding
        case McpServer(keys, token_uids):
            yield await difference(mcp.service(config))
            yield await difference(
                common.disruption_budget(config, "mcp"), wanted=config.spec.mcp.replicas > 1
            )
            if token_uids is not None:
                deployment = mcp.deployment(config, objects.operator.image, keys, token_uids)
                yield await difference(deployment, restart=MCP_RESTART, waits_for=workload.waits_for)
                yield await _pods_starting(objects, "mcp")
        case Dashboards(credentials):
            wanted, deployment = config.spec.dashboards.enabled, dashboards.deployment(config, credentials)
            yield await difference(dashboards.service(config), wanted=wanted)
            yield await difference(
                deployment, wanted=wanted, restart="Dashboards restarts.", waits_for=workload.waits_for
            )
            if wanted:
                yield await _pods_starting(objects, "dashboards")
        case SecurityFiles(trusted):
            yield await difference(security.files(config))
            if trusted:
                yield await difference(security.published_cas(config, trusted), watched=False)
        case Folder(source):
            yield await difference(container.claim(config, source), watched=False)


async def state_of(objects: Objects, component: str) -> ServerState | None:
    kube, name, selector = objects.kube, objects.names.of(component), objects.names.selector(component)
    if not (body := await kube.get("StatefulSet" if component == "opensearch" else "Deployment", name)):
        return None
    service, template = await kube.get("Service", name) or {}, body["spec"]["template"]
    is_routed = service.get("spec", {}).get("selector") == selector
    images = [one["image"] for one in template["spec"]["containers"]]
    return ServerState(
        is_available=is_routed and body.get("status", {}).get("availableReplicas", 0) > 0,
        is_current=objects.operator.image in images and _is_rolled_out(body),
        is_secure=security.is_on_in(template),
        secrets=common.mounted_secrets(template),
        instances={
            pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in await kube.find("Pod", selector)
        },
    )


def _is_rolled_out(deployment: Json) -> bool:
    status = deployment.get("status", {})
    counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "availableReplicas")}
    is_seen = status.get("observedGeneration") == deployment["metadata"]["generation"]
    return bool(is_seen and counts == {deployment["spec"]["replicas"]})


async def _pods_starting(objects: Objects, component: str) -> Waiting | None:
    """A wait, until every pod of the component's Deployment is current and available."""
    kube, name = objects.kube, objects.names.of(component)
    if not (deployment := await kube.get("Deployment", name)) or _is_rolled_out(deployment):
        return None
    pods = await kube.find("Pod", objects.names.selector(component))
    cause = await diagnose(kube, deployment, pods, deployment["spec"]["replicas"], f"spec.{component}")
    return Waiting(f"Pods of {name}", cause or f"The pods of Deployment {name} are starting.")
