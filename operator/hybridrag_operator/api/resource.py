"""The custom resource's identity, the names and labels of what belongs to a stack, and how they are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from hybridrag.runtime.config import Config
from hybridrag.values import Json, fingerprint

GROUP = "hybridrag.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
KIND = "HybridRagStack"
PLURAL = "hybridragstacks"

KINDS = {
    "ConfigMap": ("v1", "configmaps"),
    "Event": ("v1", "events"),
    "PersistentVolumeClaim": ("v1", "persistentvolumeclaims"),
    "Pod": ("v1", "pods"),
    "Secret": ("v1", "secrets"),
    "Service": ("v1", "services"),
    "Deployment": ("apps/v1", "deployments"),
    "StatefulSet": ("apps/v1", "statefulsets"),
    "Job": ("batch/v1", "jobs"),
    "Lease": ("coordination.k8s.io/v1", "leases"),
    "NetworkPolicy": ("networking.k8s.io/v1", "networkpolicies"),
    "PodDisruptionBudget": ("policy/v1", "poddisruptionbudgets"),
    KIND: (API_VERSION, PLURAL),
}
"""The API version and plural of each kind of object that the operator uses."""

MAX_NAME = 40
"""Leaves room for `-opensearch` and the revision hash in a StatefulSet pod's 63-character label."""
NAME_PATTERN = "^[a-z]([-a-z0-9]*[a-z0-9])?$"
NAME_RULE = (
    f"a stack's name has at most {MAX_NAME} characters, starts with a letter and has no dots, "
    "since its Services and pods are named after it"
)

STACK_LABEL = f"{GROUP}/stack"
SOURCE_LABEL = f"{GROUP}/source"
CONTAINER_LABEL = f"{GROUP}/container-of"
"""A source's container has this in place of the stack's label, which the NetworkPolicy admits."""
TASK_LABEL = f"{GROUP}/task"
INDEX_LABEL = f"{GROUP}/index"
COMPONENT_LABEL = "app.kubernetes.io/component"
RECONCILE_ANNOTATION = f"{GROUP}/reconcile"
BACKUP_ANNOTATION = f"{GROUP}/backup-request"
FINGERPRINT_ANNOTATION = f"{GROUP}/fingerprint"
OCCASION_ANNOTATION = f"{GROUP}/occasion"
ATTEMPT_ANNOTATION = f"{GROUP}/attempt"
PODS_ANNOTATION = f"{GROUP}/pods"
TOKEN_ANNOTATION = f"{GROUP}/token"
NO_SECURITY_ANNOTATION = f"{GROUP}/image-without-security"
"""On a claim, it names its node's image, if that was seen to lack the security plugin."""


class Metadata(TypedDict):
    name: str
    namespace: str
    uid: str
    generation: int
    creationTimestamp: str


class Resource(TypedDict):
    """A HybridRagStack as the platform has it. `config_of` and `status_of` check and read its two parts."""

    metadata: Metadata
    spec: Json
    status: NotRequired[Json]


@dataclass(frozen=True)
class Names:
    """The names of one stack's Kubernetes objects."""

    stack: str

    def of(self, component: str) -> str:
        return f"{self.stack}-{component}"

    def node(self, ordinal: int) -> str:
        return f"{self.stack}-opensearch-{ordinal}"

    def claim(self, ordinal: int) -> str:
        return f"data-{self.node(ordinal)}"

    def job(self, source: str, task: str = "sync") -> str:
        """The name is always the same, so a source or an index never has two Jobs with one task."""
        readable = f"{self.stack}-{task}-{source}".replace("_", "-")
        return f"{readable[:50]}-{fingerprint(self.stack, source)[:6]}"

    def folder(self, source: str) -> str:
        """The claim that a source's container fills."""
        return self.job(source, "folder")

    def selector(self, component: str) -> dict[str, str]:
        return {STACK_LABEL: self.stack, COMPONENT_LABEL: component}


def config_of(resource: Mapping[str, Any]) -> Config:
    metadata = resource["metadata"]
    return Config(name=metadata["name"], namespace=metadata["namespace"], spec=resource["spec"])


def annotation(body: Mapping[str, Any], name: str) -> str | None:
    value: str | None = body["metadata"].get("annotations", {}).get(name)
    return value


def is_leaving(body: Mapping[str, Any]) -> bool:
    return "deletionTimestamp" in body["metadata"]


def condition(body: Json, type: str) -> Json:
    return next((c for c in body.get("status", {}).get("conditions") or () if c["type"] == type), {})
