"""The objects that install the operator.

`operator.yaml` is the Helm chart rendered with its defaults, so that installing needs no Helm. A test holds
the options here to what the chart makes of the same values.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from importlib.resources import files
from typing import Any

import yaml

from hybridrag_operator.api.crd import crd

Object = dict[str, Any]

NAMESPACE = "hybridrag-system"
IMAGE = "hybridrag-image"

# Deleting the CRD deletes every stack, and deleting a namespace deletes the claims in it.
KEEP = {
    "helm.sh/resource-policy": "keep",
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}


def definition() -> Object:
    """The CRD, marked so that no tool removes it, and so that Argo CD applies it before the operator."""
    marked = deepcopy(crd())
    marked["metadata"].setdefault("annotations", {}).update({**KEEP, "argocd.argoproj.io/sync-wave": "-1"})
    return marked


def restricted_namespace(name: str) -> Object:
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    metadata = {"name": name, "labels": labels, "annotations": dict(KEEP)}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def operator(image: str, namespace: str = NAMESPACE, watched: Sequence[str] = ()) -> Iterator[Object]:
    """The Deployment and its RBAC, for the `watched` namespaces or else for all."""
    watched = list(dict.fromkeys(watched))
    for item in yaml.safe_load_all((files(__name__) / "operator.yaml").read_text(encoding="utf-8")):
        for holder in (item["metadata"], *item.get("subjects", ())):
            if "namespace" in holder:
                holder["namespace"] = namespace
        if item["kind"] == "Deployment":
            _configure(item["spec"]["template"]["spec"]["containers"][0], image, watched)
        if watched and item["metadata"]["name"] == "hybridrag-stacks":
            yield from (_confined(item, name) for name in watched)
        else:
            yield item


def _configure(container: Object, image: str, watched: Sequence[str]) -> None:
    container["image"] = image
    container["args"] += [word for name in watched for word in ("--namespace", name)]
    next(variable for variable in container["env"] if variable["name"] == "HYBRIDRAG_IMAGE")["value"] = image


def _confined(cluster_wide: Object, namespace: str) -> Object:
    """A ClusterRole as a Role, or its binding as a RoleBinding."""
    item = deepcopy(cluster_wide)
    item["kind"] = item["kind"].removeprefix("Cluster")
    item["metadata"]["namespace"] = namespace
    if "roleRef" in item:
        item["roleRef"]["kind"] = "Role"
    return item


def as_yaml(objects: Iterable[Object]) -> str:
    return yaml.safe_dump_all(objects, sort_keys=False, width=110)
