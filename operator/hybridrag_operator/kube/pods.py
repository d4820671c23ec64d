"""Why a pod is not running, and what cures it."""

from hybridrag.values import Json
from hybridrag_operator.kube.objects import condition, is_leaving

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


def is_ready(pod: Json) -> bool:
    return condition(pod, "Ready").get("status") == "True" and not is_leaving(pod)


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
            named = "the operator's image" if field in ("spec.mcp", "spec.sync") else f"{field}.image"
            return f"Pod {name} cannot pull {container['image']}. Check {named} and {field}.imagePullSecrets."
        if waiting.get("reason", "").startswith("CreateContainer"):
            return f"Pod {name} cannot start: {waiting.get('message')}."
        if ended.get("reason") == "OOMKilled":
            return f"Pod {name} ran out of memory and was killed. Raise {field}.resources.limits.memory."
        if ended.get("exitCode"):
            return f"Pod {name} exited with code {ended['exitCode']}. See `kubectl logs {name}`."
    return None
