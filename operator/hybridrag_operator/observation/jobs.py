"""What a Job is doing, as far as Kubernetes shows."""

import time
from dataclasses import dataclass
from datetime import datetime

from hybridrag.values import Json
from hybridrag_operator.api.resource import FINGERPRINT_ANNOTATION, PODS_ANNOTATION, STACK_LABEL
from hybridrag_operator.kube.objects import annotation
from hybridrag_operator.observation.pods import diagnose
from hybridrag_operator.observation.stack import Stack

SILENCE = 900
HUNG = f"Its Job made no progress for {SILENCE // 60} minutes, and was stopped."
KILLED = "Its Job was stopped before it could say why."


def request_of(job: Json) -> str:
    return annotation(job, FINGERPRINT_ANNOTATION) or ""


def created(job: Json) -> float:
    return datetime.fromisoformat(job["metadata"]["creationTimestamp"]).timestamp()


def is_hung(job: Json, advanced: float) -> bool:
    """`advanced` is when it last reported getting something done."""
    return time.time() - max(created(job), advanced) > SILENCE


@dataclass(frozen=True)
class JobPod:
    """The state of a Job's one pod."""

    has_started: bool
    is_outdated: bool
    """It has not started, and would now be made differently."""
    trouble: str | None


async def pods_of(stack: Stack, job: Json) -> list[Json]:
    labels = job["spec"]["template"]["metadata"]["labels"]
    return await stack.kube.find("Pod", labels, watched=STACK_LABEL in labels)


async def pod_of(stack: Stack, job: Json, manifest: Json, field: str = "spec.sync") -> JobPod:
    """`manifest` is the same Job as it would be made now."""
    pods = await pods_of(stack, job)
    # A pod fails a moment before its Job does. It may have left a better account than its exit code.
    has_started = any(pod["status"].get("phase") in ("Running", "Succeeded", "Failed") for pod in pods)
    differs = annotation(job, PODS_ANNOTATION) != annotation(manifest, PODS_ANNOTATION)
    return JobPod(has_started, differs and not has_started, await diagnose(stack, job, pods, 1, field))
