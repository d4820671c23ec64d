"""The MCP server."""

from collections.abc import Mapping

from hybridrag.runtime.config import MCP_PORT, STACK_VARIABLE, Config
from hybridrag.spec import KeyReference
from hybridrag.values import Json
from hybridrag_operator.api.resource import TOKEN_ANNOTATION
from hybridrag_operator.manifests import common

PORT = MCP_PORT


def service(config: Config) -> Json:
    mcp = config.spec.mcp
    # An SSE session lives in one pod.
    affinity = "ClientIP" if mcp.replicas > 1 else "None"
    return common.service(config, "mcp", {"http": PORT}, type=mcp.service_type, sessionAffinity=affinity)


def variables(config: Config) -> dict[str, str]:
    return {STACK_VARIABLE: common.for_clients(config, "llm", "answers", "mcp", "insights")}


def token_annotation(config: Config, secret: str) -> str:
    """Under this name the pods record the uid of a token's Secret."""
    return TOKEN_ANNOTATION + secret.removeprefix(f"{config.name}-mcp")


def deployment(config: Config, image: str, keys: list[KeyReference], token_uids: Mapping[str, str]) -> Json:
    """`token_uids` has the uid of each generated token's Secret, by name."""
    mcp = config.spec.mcp
    healthy = {"httpGet": {"path": "/healthz", "port": PORT}, "timeoutSeconds": 5}
    container = {
        "image": image,
        "args": ["serve"],
        "ports": [{"name": "http", "containerPort": PORT}],
        # `hybridrag sync --stack` runs its writer in this pod.
        "resources": common.resources(mcp, "250m", "192Mi", "1Gi"),
        "startupProbe": healthy | {"periodSeconds": 1, "failureThreshold": 180},
        "readinessProbe": healthy | {"periodSeconds": 5},
        "livenessProbe": healthy | {"periodSeconds": 15, "failureThreshold": 6},
        # Lets the Service drop the pod before it stops answering.
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", "5"]}}},
    }
    template = common.own_pod(
        config,
        "mcp",
        mcp,
        container,
        variables(config),
        keys,
        terminationGracePeriodSeconds=70,
        topologySpreadConstraints=common.spread(config, "mcp"),
    )
    # A token made anew must work once the stack says Ready; the kubelet would take a minute to bring it.
    template["metadata"]["annotations"] |= {TOKEN_ANNOTATION: ""} | {
        token_annotation(config, secret): uid for secret, uid in token_uids.items()
    }
    return common.deployment(config, "mcp", mcp.replicas, template)
