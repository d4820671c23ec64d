"""Why a pod is not running, and what cures it."""

import re

from hybridrag.spec import Container
from hybridrag.values import Json
from hybridrag_operator.api.resource import condition, is_leaving
from hybridrag_operator.workloads.kubernetes.client import Kube

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def is_ready(pod: Json) -> bool:
    return condition(pod, "Ready").get("status") == "True" and not is_leaving(pod)


def has_run(pod: Json) -> bool:
    """A container that ends at once can show as ended while its pod is still Pending."""
    states = [container["state"] for container in pod["status"].get("containerStatuses", ())]
    is_past_pending = pod["status"].get("phase") in ("Running", "Succeeded", "Failed")
    return is_past_pending or any("terminated" in state for state in states)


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
        waiting, ended = container["state"].get("waiting", {}), _last_end(container)
        if container["ready"]:
            continue
        if waiting.get("reason") in PULL_FAILURES:
            named = (
                "the operator's image"
                if field in ("spec.mcp", "spec.models", "spec.sync")
                else f"{field}.image"
            )
            return f"Pod {name} cannot pull {container['image']}. Check {named} and {field}.imagePullSecrets."
        if waiting.get("reason", "").startswith("CreateContainer"):
            return f"Pod {name} cannot start: {waiting.get('message')}."
        if ended.get("reason") == "OOMKilled":
            return f"Pod {name} ran out of memory and was killed. Raise {field}.resources.limits.memory."
        if ended.get("exitCode"):
            return f"Pod {name} exited with code {ended['exitCode']}. See `kubectl logs {name}`."
    return None


def last_words(pod: Json) -> str | None:
    """Why the `hybridrag` command gave up. The kubelet keeps the end of a failed container's log."""
    for container in pod.get("status", {}).get("containerStatuses", ()):
        ended = _last_end(container)
        said = re.search(r"^hybridrag: (.+)", ended.get("message", ""), re.M)
        if said and not container["ready"] and ended.get("reason") != "OOMKilled":
            return said[1]
    return None


def _last_end(container: Json) -> Json:
    return dict(container["state"].get("terminated") or container.get("lastState", {}).get("terminated", {}))


async def diagnose(kube: Kube, workload: Json, pods: list[Json], expected: int, field: str) -> str | None:
    """Why a Job, a Deployment or a StatefulSet has fewer running pods than `expected`, if that is known."""
    if cause := next(filter(None, (trouble(pod, field) for pod in pods if not is_ready(pod))), None):
        return cause
    refusal = condition(workload, "ReplicaFailure").get("message")
    if not refusal and len(pods) < expected:
        events = await kube.events(workload, "FailedCreate")
        refusal = max(events, key=lambda event: event.get("lastTimestamp") or "", default={}).get("message")
    if refusal:
        return (
            f"Kubernetes refuses the pods of {workload['metadata']['name']}: {refusal[:400]}. "
            f"Change {field}, or the quota or policy."
        )
    return None


def container_failure(pods: list[Json], container: Container, log: str) -> str:
    """Why a source's own container failed. Its log may hold a secret, so `log` only points to it."""
    cause = "Its container was stopped."
    for pod in pods:
        states = [entry["state"] for entry in pod["status"].get("containerStatuses", ())]
        ended: Json = next((state["terminated"] for state in states if "terminated" in state), {})
        if pod["status"].get("reason") == "DeadlineExceeded":
            cause = f"Its container did not end within {container.timeout}. Raise container.timeout."
        elif ended.get("reason") == "OOMKilled":
            cause = "Its container ran out of memory. Raise container.resources.limits.memory."
        elif ended.get("reason") == "StartError":
            return f"Its container cannot start: {ended.get('message', '')[-200:]}. Check container.command."
        elif ended:
            cause = f"Its container exited with code {ended['exitCode']}."
    return f"{cause} Nothing was deleted. {log}"
