"""A stack's Jobs in Kubernetes."""

from datetime import datetime

from hybridrag.jobs.task import SourceTask, Task
from hybridrag.values import Json
from hybridrag_operator.api.resource import (
    ATTEMPT_ANNOTATION,
    COMPONENT_LABEL,
    FINGERPRINT_ANNOTATION,
    INDEX_LABEL,
    OCCASION_ANNOTATION,
    PODS_ANNOTATION,
    SOURCE_LABEL,
    STACK_LABEL,
    TASK_LABEL,
    annotation,
    condition,
    is_leaving,
)
from hybridrag_operator.manifests import jobs
from hybridrag_operator.workloads.kubernetes.objects import Objects
from hybridrag_operator.workloads.kubernetes.pods import container_failure, diagnose
from hybridrag_operator.workloads.platform import JobHealth, JobSpec, JobState


class Jobs(Objects):
    """The platform's calls on Jobs."""

    async def jobs(self) -> list[JobState]:
        return list(map(_state_of, await self._bodies()))

    async def job(self, task: Task) -> JobState | None:
        name = jobs.name_of(self.names, task)
        return next((job for job in await self.jobs() if job.name == name), None)

    async def start_job(self, spec: JobSpec) -> None:
        await self.kube.create(self.owned(self._manifest(spec)))

    async def stop_job(self, job: JobState) -> None:
        await self.kube.delete("Job", {"metadata": {"name": job.name, "uid": job.uid}})

    async def job_health(self, job: JobState, spec: JobSpec) -> JobHealth:
        if not (
            body := next((one for one in await self._bodies() if one["metadata"]["uid"] == job.uid), None)
        ):
            return JobHealth(has_started=False)
        labels, task = body["spec"]["template"]["metadata"]["labels"], spec.task
        pods = await self.kube.find("Pod", labels, watched=STACK_LABEL in labels)
        container = (
            task.source.container if isinstance(task, SourceTask) and task.kind == "container" else None
        )
        if container and job.phase == "failed":
            log = f"`kubectl logs -n {self.kube.namespace} job/{job.name}` shows its log."
            return JobHealth(has_started=True, trouble=container_failure(pods, container, log))
        # A pod fails a moment before its Job does. It may have reported a better cause than its exit code.
        has_started = any(pod["status"].get("phase") in ("Running", "Succeeded", "Failed") for pod in pods)
        differs = annotation(body, PODS_ANNOTATION) != annotation(self._manifest(spec), PODS_ANNOTATION)
        trouble = await diagnose(self.kube, body, pods, 1, "container" if container else "spec.sync")
        return JobHealth(has_started, differs and not has_started, trouble)

    async def _bodies(self) -> list[Json]:
        return await self.kube.find("Job", {STACK_LABEL: self.names.stack})

    def _manifest(self, spec: JobSpec) -> Json:
        return jobs.job(spec.config, spec.task, self.operator.image, spec.keys, spec.attempt)


def _state_of(job: Json) -> JobState:
    metadata, labels = job["metadata"], job["metadata"]["labels"]
    return JobState(
        name=metadata["name"],
        uid=metadata["uid"],
        kind=labels.get(TASK_LABEL) or labels.get(COMPONENT_LABEL, ""),
        index=labels.get(INDEX_LABEL, ""),
        source=labels.get(SOURCE_LABEL, ""),
        fingerprint=annotation(job, FINGERPRINT_ANNOTATION) or "",
        occasion=annotation(job, OCCASION_ANNOTATION) or "",
        attempt=annotation(job, ATTEMPT_ANNOTATION) or "",
        created=datetime.fromisoformat(metadata["creationTimestamp"]).timestamp(),
        phase="succeeded"
        if condition(job, "Complete")
        else "failed"
        if condition(job, "Failed")
        else "active",
        is_leaving=is_leaving(job),
    )
