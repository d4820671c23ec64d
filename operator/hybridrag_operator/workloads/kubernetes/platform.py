"""The platform's calls, in terms of the Kubernetes API. Those on Jobs are in `jobs.py`."""

import base64
from typing import Literal, Self

from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.api.backups import LIST_KEY, BackupList
from hybridrag_operator.api.resource import (
    API_VERSION,
    KIND,
    NO_SECURITY_ANNOTATION,
    STACK_LABEL,
    annotation,
    is_leaving,
)
from hybridrag_operator.api.status import HistoryEntry
from hybridrag_operator.findings import Findings
from hybridrag_operator.manifests import common
from hybridrag_operator.workloads.kubernetes import servers
from hybridrag_operator.workloads.kubernetes.client import Kube, Send
from hybridrag_operator.workloads.kubernetes.jobs import Jobs
from hybridrag_operator.workloads.kubernetes.objects import Installation
from hybridrag_operator.workloads.platform import Secret, ServerState, Workload


class Kubernetes(Jobs):
    """One stack's namespace."""

    @classmethod
    def of(cls, send: Send, operator: Installation, resource: Json) -> Self:
        metadata = resource["metadata"]
        return cls(Kube(send, metadata["namespace"]), operator, metadata["name"], metadata["uid"])

    def keep(self, config: Config, workload: Workload) -> Findings:
        return (finding async for finding in servers.differences(self, config, workload) if finding)

    async def server(self, component: Literal["opensearch", "mcp"]) -> ServerState | None:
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

    async def write_status(self, status: Json) -> Json:
        patch: list[Json] = [
            {"op": "test", "path": "/metadata/uid", "value": self.uid},
            {"op": "add", "path": "/status", "value": status},
        ]
        return await self.kube.patch(KIND, f"{self.names.stack}/status", patch)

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
