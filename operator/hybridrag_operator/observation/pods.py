"""Whether a workload's pods are running, and if not, why."""

from hybridrag.values import Json
from hybridrag_operator.kube.objects import condition
from hybridrag_operator.kube.pods import is_ready, trouble
from hybridrag_operator.observation.findings import Findings, Waiting
from hybridrag_operator.observation.stack import Stack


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
