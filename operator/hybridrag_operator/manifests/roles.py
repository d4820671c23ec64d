"""The least that each login must be allowed in OpenSearch. Each role includes the one before it."""

from typing import NamedTuple

from hybridrag.spec.stack import Inference
from hybridrag.values import Json

ML = "cluster:admin/opensearch/ml/"


class Actions(NamedTuple):
    """Names of OpenSearch's actions."""

    cluster: list[str]
    indexes: list[str]
    """The actions that are allowed on the stack's own indexes."""
    pipelines: list[str]
    """The actions that are allowed on the cluster, in the engine `Pipelines` only."""


ACTIONS = {
    "reader": Actions(
        cluster=[
            "cluster:monitor/health",
            "cluster:monitor/main",
            "indices:data/read/mget",
            "indices:data/read/msearch",
            "indices:data/read/scroll*",
        ],
        indexes=[
            "indices:admin/aliases/get",
            "indices:admin/mappings/get",
            "indices:admin/resolve/index",
            "indices:data/read/field_caps*",
            "indices:data/read/get",
            "indices:data/read/mget*",
            "indices:data/read/search",
        ],
        pipelines=["cluster:admin/search/pipeline/get", f"{ML}predict"],
    ),
    "writer": Actions(
        cluster=["indices:data/write/bulk"],
        indexes=[
            "indices:admin/refresh*",
            "indices:data/write/bulk*",
            "indices:data/write/delete",
            "indices:data/write/index",
            "indices:data/write/update",
            "indices:monitor/stats",
        ],
        pipelines=[f"{ML}model_groups/search", f"{ML}models/search"],
    ),
    "operator": Actions(
        cluster=[
            "cluster:monitor/nodes/info",
            "cluster:monitor/nodes/stats",
            "cluster:monitor/state",
            *(f"indices:admin/index_template/{verb}" for verb in ("delete", "get", "put")),
        ],
        indexes=[
            "indices:admin/aliases",
            "indices:admin/block/add*",
            "indices:admin/create",
            "indices:admin/delete",
            "indices:admin/get",
            "indices:admin/mapping/put",
            "indices:admin/open",
            "indices:admin/settings/update",
            "indices:data/write/delete/byquery",
        ],
        pipelines=[
            "cluster:admin/settings/update",
            *(f"cluster:admin/ingest/pipeline/{verb}" for verb in ("delete", "get", "put")),
            *(f"cluster:admin/search/pipeline/{verb}" for verb in ("delete", "put")),
            *(f"{ML}{verb}_model" for verb in ("register", "deploy", "undeploy")),
            f"{ML}deploy_model_on_nodes",
            *(f"{ML}{action}" for action in ("undeploy_models", "models/get", "models/delete")),
            *(f"{ML}{action}" for action in ("register_model_group", "model_groups/delete")),
            *(f"{ML}{action}" for action in ("create_connector", "connectors/search", "connectors/delete")),
            *(f"{ML}{action}" for action in ("tasks/get", "tasks/search", "profile/nodes")),
        ],
    ),
}


def role(login: str, prefix: str, inference: Inference = "Pipelines") -> Json:
    included = list(ACTIONS.values())[: list(ACTIONS).index(login) + 1]
    cluster = [action for own in included for action in own.cluster]
    if inference == "Pipelines":
        cluster += [action for own in included for action in own.pipelines]
    on_indexes = sorted(action for own in included for action in own.indexes)
    return {
        "cluster_permissions": sorted(cluster),
        "index_permissions": [{"index_patterns": [f"{prefix}.*"], "allowed_actions": on_indexes}],
    }
