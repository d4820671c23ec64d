"""Why a workload's pods are not running, and what cures it."""

from hybridrag.opensearch import Json
from hybridrag_operator.findings import Findings, Waiting
from hybridrag_operator.stack import Stack

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def condition(body: Json, type: str) -> Json:
    return next((c for c in body.get("status", {}).get("conditions") or () if c["type"] == type), {})


def is_ready(pod: Json) -> bool:
    return condition(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]


def trouble(pod: Json, field: str) -> str | None:
    """`field` is the part of the spec that configures the pod."""
    name, status = pod["metadata"]["name"], pod.get("status", {})
    if (scheduled := condition(pod, "PodScheduled")).get("reason") == "Unschedulable":
        said = scheduled.get("message", "").partition(" preemption:")[0]
        if "persistentvolumeclaim" in said.lower() or "persistent volumes" in said:
            claims = [
                v["persistentVolumeClaim"] for v in pod["spec"]["volumes"] if "persistentVolumeClaim" in v
            ]
            return (
                f"Pod {name} waits for its claim {claims[0]['claimName']}, which is missing or unbound. "
                "Provide a volume for it, or the storage class that it names, or a default class."
            )
        return (
            f"Pod {name} fits on no node: {said} Add capacity, or change {field}.resources or .nodeSelector."
        )
    if status.get("reason") == "Evicted":
        return f"Pod {name} was evicted: {status.get('message')}"
    for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", []):
        waiting = container["state"].get("waiting", {})
        ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated", {})
        if container["ready"]:
            continue
        if waiting.get("reason") in PULL_FAILURES:
            named = (
                f"{field}.image"
                if field in ("spec.opensearch", "spec.dashboards")
                else "the operator's image"
            )
            return f"Pod {name} cannot pull {container['image']}. Check {named} and {field}.imagePullSecrets."
        if waiting.get("reason", "").startswith("CreateContainer"):
            return f"Pod {name} cannot start: {waiting.get('message')}."
        if ended.get("reason") == "OOMKilled":
            return f"Pod {name} ran out of memory and was killed. Raise {field}.resources.limits.memory."
        if ended.get("exitCode"):
            return f"Pod {name} exited with code {ended['exitCode']}. See `kubectl logs {name}`."
    return None


async def diagnose(stack: Stack, workload: Json, pods: list[Json], expected: int, field: str) -> str | None:
    if cause := next(filter(None, (trouble(pod, field) for pod in pods if not is_ready(pod))), None):
        return cause
    refusal = condition(workload, "ReplicaFailure").get("message")
    if not refusal and len(pods) < expected:
        events = await stack.kube.events(workload, "FailedCreate")
        refusal = max(events, key=lambda event: event.get("lastTimestamp") or "", default={}).get("message")
    if refusal:
        return (
            f"Kubernetes refuses the pods of {workload['metadata']['name']}: {refusal[:400]}. "
            f"Change {field}, or the quota or policy."
        )
    return None


async def rolled_out(stack: Stack, component: str) -> Findings:
    """Waits until every pod of the component's Deployment is current and available."""
    name = stack.names.of(component)
    if not (deployment := await stack.kube.get("Deployment", name)):
        return
    status, replicas = deployment.get("status", {}), deployment["spec"]["replicas"]
    counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "availableReplicas")}
    if counts != {replicas} or status.get("observedGeneration") != deployment["metadata"]["generation"]:
        pods = await stack.kube.find("Pod", stack.names.selector(component))
        cause = await diagnose(stack, deployment, pods, replicas, f"spec.{component}")
        yield Waiting(f"Pods of {name}", cause or f"The pods of Deployment {name} are starting.")
