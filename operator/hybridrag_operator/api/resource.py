"""The custom resource's identity, and the names and labels of what belongs to a stack."""

from dataclasses import dataclass

from hybridrag.runtime.config import Config
from hybridrag.values import Json, fingerprint

GROUP = "hybridrag.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
KIND = "HybridRagStack"
PLURAL = "hybridragstacks"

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
PODS_ANNOTATION = f"{GROUP}/pods"
TOKEN_ANNOTATION = f"{GROUP}/token"
NO_SECURITY_ANNOTATION = f"{GROUP}/image-without-security"
"""Checkpoint a claim with the image of its node, if that was seen to lack the security plugin."""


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
        """Always the same, so that two Jobs with one task for one source or index cannot exist at once."""
        readable = f"{self.stack}-{task}-{source}".replace("_", "-")
        return f"{readable[:50]}-{fingerprint(self.stack, source)[:6]}"

    def folder(self, source: str) -> str:
        """The claim that a source's container fills."""
        return self.job(source, "folder")

    def selector(self, component: str) -> dict[str, str]:
        return {STACK_LABEL: self.stack, COMPONENT_LABEL: component}


def config_of(resource: Json) -> Config:
    metadata = resource["metadata"]
    return Config(name=metadata["name"], namespace=metadata["namespace"], spec=resource["spec"])
