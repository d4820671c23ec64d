"""The platform's calls, in terms of the Kubernetes API."""

import base64
from datetime import datetime
from typing import Literal, Self, cast

from hybridrag.jobs.task import SourceTask, Task
from hybridrag.runtime.config import Config
from hybridrag.spec import Source
from hybridrag.values import Json
from hybridrag_operator.api.backups import LIST_KEY, BackupList
from hybridrag_operator.api.resource import (
    API_VERSION,
    ATTEMPT_ANNOTATION,
    COMPONENT_LABEL,
    FINGERPRINT_ANNOTATION,
    INDEX_LABEL,
    KIND,
    NO_SECURITY_ANNOTATION,
    OCCASION_ANNOTATION,
    PODS_ANNOTATION,
    SOURCE_LABEL,
    STACK_LABEL,
    TASK_LABEL,
    Resource,
    annotation,
    condition,
    is_leaving,
)
from hybridrag_operator.api.status import HistoryEntry
from hybridrag_operator.findings import Findings
from hybridrag_operator.manifests import common, jobs
from hybridrag_operator.workloads.kubernetes import servers
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError, Send
from hybridrag_operator.workloads.kubernetes.objects import Installation, Objects
from hybridrag_operator.workloads.kubernetes.pods import container_failure, diagnose, has_run
from hybridrag_operator.workloads.platform import JobHealth, JobSpec, JobState, Secret, ServerState, Workload


class Kubernetes(Objects):
    """One stack's namespace."""

    @classmethod
    def of(cls, send: Send, operator: Installation, resource: Resource) -> Self:
        metadata = resource["metadata"]
        return cls(Kube(send, metadata["namespace"]), operator, metadata["name"], metadata["uid"])

    async def jobs(self) -> list[JobState]:
        return list(map(_state_of, await self._bodies()))

    async def job(self, task: Task) -> JobState | None:
        name = jobs.name_of(self.names, task)
        return next((job for job in await self.jobs() if job.name == name), None)

    async def start_job(self, spec: JobSpec) -> None:
        manifest = self._manifest(spec)
        # `kubectl delete job` does not wait for the pod, which may still be writing to the same folder.
        name = manifest["metadata"]["name"]
        pods = await self.kube.find("Pod", {"batch.kubernetes.io/job-name": name}, watched=False)
        if any(pod["status"].get("phase") == "Running" for pod in pods):
            raise KubeError(f"The pod of the last Job {name} is still stopping.", 409)
        await self.kube.create(self.owned(manifest))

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
        has_started = any(map(has_run, pods))
        is_outdated = not has_started and (
            annotation(body, PODS_ANNOTATION) != annotation(self._manifest(spec), PODS_ANNOTATION)
        )
        trouble = await diagnose(self.kube, body, pods, 1, "container" if container else "spec.sync")
        return JobHealth(has_started, is_outdated, trouble)

    async def _bodies(self) -> list[Json]:
        return await self.kube.find("Job", {STACK_LABEL: self.names.stack})

    def _manifest(self, spec: JobSpec) -> Json:
        return jobs.job(spec.config, spec.task, self.operator.image, spec.keys, spec.attempt)

    def folder_version(self, source: Source) -> None:
        return None

    def keep(self, config: Config, workload: Workload) -> Findings:
        return (finding async for finding in servers.differences(self, config, workload) if finding)

    async def server(self, component: Literal["opensearch", "models", "mcp"]) -> ServerState | None:
        return await servers.state_of(self, component)

    async def images_without_security(self) -> set[str]:
        claims = await self.kube.find("PersistentVolumeClaim", self.names.selector("opensearch"))
        return {image for claim in claims if (image := annotation(claim, NO_SECURITY_ANNOTATION))}

    async def read(self, kind: str, name: str) -> Secret:
        if not (body := await self.kube.get(kind, name, watched=False)):
            return Secret(name)
        metadata, values = body["metadata"], body.get("data", {}) | body.get("binaryData", {})
        if kind == "Secret":
            values = {key: base64.b64decode(value).decode(errors="replace") for key, value in values.items()}
        is_labelled = STACK_LABEL in metadata.get("labels", {})
        return Secret(
            name,
            exists=True,
            values=values,
            uid=metadata["uid"],
            version=metadata.get("resourceVersion", ""),
            annotations=metadata.get("annotations", {}),
            owner="this stack" if self.is_ours(body) else "another stack" if is_labelled else "user",
            is_retained="ownerReferences" not in metadata,
        )

    async def write_secret(self, config: Config, component: str, secret: Secret) -> None:
        body = common.manifest(config, "Secret", component, secret.name, stringData=dict(secret.values))
        body["metadata"]["annotations"] = dict(secret.annotations)
        body["metadata"]["ownerReferences"] = None if secret.is_retained else self.owner
        if secret.exists:
            await self.kube.patch("Secret", secret.name, body)
        else:
            await self.kube.create(body)

    async def delete_secret(self, secret: Secret) -> None:
        await self.kube.delete("Secret", {"metadata": {"name": secret.name, "uid": secret.uid}})

    async def exists(self) -> bool:
        found = await self.kube.get(KIND, self.names.stack)
        return bool(found and found["metadata"]["uid"] == self.uid and not is_leaving(found))

    async def write_status(self, status: Json) -> Resource:
        patch: list[Json] = [
            {"op": "test", "path": "/metadata/uid", "value": self.uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        return cast(Resource, await self.kube.patch(KIND, f"{self.names.stack}/status", patch))

    async def send_event(self, entry: HistoryEntry, *, is_warning: bool) -> None:
        name, namespace = self.names.stack, self.kube.namespace
        about = {"apiVersion": API_VERSION, "kind": KIND, "name": name, "namespace": namespace}
        await self.kube.create(
            {
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"generateName": f"{name}-"},
                "involvedObject": about | {"uid": self.uid},
                "type": "Warning" if is_warning else "Normal",
                "reason": entry.reason,
                "message": f"{entry.step}: {entry.message}" if entry.step else entry.message,
                "source": {"component": "hybridrag"},
                "firstTimestamp": entry.time,
                "lastTimestamp": entry.time,
                "count": 1,
            }
        )

    async def publish_backups(self, config: Config, backups: BackupList) -> None:
        name, data = BackupList.name_for(config.name), {LIST_KEY: backups.model_dump_json()}
        found = await self.kube.get("ConfigMap", name, watched=False)
        if not found or self.is_ours(found):
            await self.kube.apply(common.manifest(config, "ConfigMap", "backup", name, data=data))

    def forget(self) -> None:
        self.kube.forget()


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
        phase=_phase_of(job),
        is_leaving=is_leaving(job),
    )


def _phase_of(job: Json) -> Literal["active", "succeeded", "failed"]:
    if condition(job, "Complete"):
        return "succeeded"
    return "failed" if condition(job, "Failed") else "active"
