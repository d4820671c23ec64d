"""Whether a stack that asks for security has to go on without it for now.

A stack whose nodes already serve with no login is not stopped for the sake of a plugin that their image
lacks. No other stack ever runs without the security that its spec asks for.
"""

from opensearchpy import AsyncOpenSearch, TransportError

from hybridrag.runtime.config import Config
from hybridrag.spec.workloads import Security
from hybridrag_operator.api.status import Status
from hybridrag_operator.manifests import security
from hybridrag_operator.workloads.platform import Platform

TIMEOUT = 4


def without_security(config: Config) -> Config:
    opensearch = config.spec.opensearch.model_copy(update={"security": Security(enabled=False)})
    return config.model_copy(update={"spec": config.spec.model_copy(update={"opensearch": opensearch})})


async def awaits_security(platform: Platform, config: Config, status: Status) -> bool:
    """Whether the spec asks for security, and the nodes run without it."""
    if not config.spec.opensearch.is_secure:
        return False
    if nodes := await platform.server("opensearch"):
        return not nodes.is_secure
    # A new stack has no endpoint yet. One whose StatefulSet was deleted does.
    return bool(status.endpoints and status.endpoints.opensearch.startswith("http://"))


async def reports_no_plugin(opensearch: AsyncOpenSearch) -> bool:
    """Asks the nodes themselves, since the platform knows only what this operator has seen before."""
    try:
        info = await opensearch.nodes.info(
            metric="plugins", filter_path="nodes.*.name,nodes.*.plugins.name", request_timeout=TIMEOUT
        )
    except TransportError:
        return False
    # A node lists the plugin even while that is disabled.
    return any(
        {"name": security.PLUGIN} not in node.get("plugins", ()) for node in info.get("nodes", {}).values()
    )
