"""The objects that make up each workload, and whether its pods run. OpenSearch's are in `nodes.py`."""

from collections.abc import AsyncIterator
from dataclasses import replace

from hybridrag.runtime.config import Config
from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import PODS_ANNOTATION, annotation, condition
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Waiting
from hybridrag_operator.manifests import common, container, dashboards, mcp, models, security
from hybridrag_operator.workloads.kubernetes import nodes
from hybridrag_operator.workloads.kubernetes.objects import Objects
from hybridrag_operator.workloads.kubernetes.pods import diagnose, last_words
from hybridrag_operator.workloads.platform import (
    MCP_RESTART,
    Dashboards,
    Folder,
    McpServer,
    ModelServer,
    OpenSearch,
    SecurityFiles,
    ServerState,
    Workload,
)

MODELS_RESTART = "The model server's pods are replaced one by one, with no outage."


async def differences(objects: Objects, config: Config, workload: Workload) -> AsyncIterator[Finding | None]:
    difference = objects.difference
    match workload:
        case OpenSearch():
            async for finding in nodes.observe(objects, config, workload):
                yield finding
        case ModelServer():
            async for found in _model_server(objects, config, workload):
                yield found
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


async def _model_server(
    objects: Objects, config: Config, server: ModelServer
) -> AsyncIterator[Finding | None]:
    """The extra pods for a backlog come and go as routine. The stack is in sync even if they never start."""
    spec, wanted = config.spec.models, bool(server.required or server.optional)
    if not wanted and server.waits_for:
        return
    difference, name = objects.difference, objects.names.of("models")
    yield await difference(models.service(config), wanted=wanted)
    policy = models.network_policy(config, objects.operator.namespace)
    yield await difference(policy, wanted=wanted and config.spec.network.policy)
    yield await difference(common.disruption_budget(config, "models"), wanted=wanted and spec.replicas > 1)

    def manifest(pods: int) -> Json:
        return models.deployment(config, objects.operator.image, server.required, server.optional, pods)

    actual = await objects.kube.get("Deployment", name)
    template = fingerprint(manifest(spec.replicas)["spec"]["template"])
    if not (wanted and actual and annotation(actual, PODS_ANNOTATION) == template):
        deployment = manifest(spec.replicas)
        yield await difference(deployment, wanted=wanted, restart=MODELS_RESTART, waits_for=server.waits_for)
        return

    status, asked = actual.get("status", {}), actual["spec"]["replicas"]
    has_no_old_pods = status.get("replicas", 0) == status.get("updatedReplicas", 0)
    # Old pods go only as new ones start, so extra pods that fit nowhere would hold up their replacement.
    may_grow = has_no_old_pods and (_is_seen(actual) or asked == spec.most_pods)
    pods = spec.most_pods if server.is_busy and may_grow else spec.replicas
    finding = await difference(manifest(pods), waits_for=server.waits_for)
    if isinstance(finding, Drift) and finding.cause is Cause.CHANGE:
        finding = replace(finding, cause=Cause.ROUTINE, paced=True)
    yield finding
    found = await objects.kube.find("Pod", objects.names.selector("models"))
    current = [pod for pod in found if _models_of(pod) == _models_of(actual["spec"]["template"])]
    is_only_scaling = _is_seen(actual) or asked != status.get("replicas")
    if not (has_no_old_pods and is_only_scaling and status.get("availableReplicas", 0) >= spec.replicas):
        yield _cannot_load(current) or await _pods_starting(objects, "models")
    # A Deployment does not count a pod that is stopping, though it still answers with the models it had.
    elif any(pod not in current and condition(pod, "Ready").get("status") == "True" for pod in found):
        yield Waiting(f"Pods of {name}", f"An earlier pod of Deployment {name} is stopping.")


def _models_of(pod: Json) -> object:
    return pod["spec"]["containers"][0]["args"], annotation(pod, models.VERSION_ANNOTATION)


def _cannot_load(pods: list[Json]) -> Blocked | None:
    said = next(filter(None, map(last_words, pods)), None)
    advice = "Check spec.embedding.model and spec.models."
    return Blocked(f"The model server cannot load its model. {said} {advice}") if said else None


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
    return _is_seen(deployment) and counts == {deployment["spec"]["replicas"]}


def _is_seen(deployment: Json) -> bool:
    """Whether its status is about its present spec."""
    return bool(
        deployment.get("status", {}).get("observedGeneration") == deployment["metadata"]["generation"]
    )


async def _pods_starting(objects: Objects, component: str) -> Waiting | None:
    """A wait, until every pod of the component's Deployment is current and available."""
    kube, name = objects.kube, objects.names.of(component)
    if not (deployment := await kube.get("Deployment", name)) or _is_rolled_out(deployment):
        return None
    pods = await kube.find("Pod", objects.names.selector(component))
    cause = await diagnose(kube, deployment, pods, deployment["spec"]["replicas"], f"spec.{component}")
    return Waiting(f"Pods of {name}", cause or f"The pods of Deployment {name} are starting.")
