"""The cluster that the user's kubeconfig names."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from hybridrag.errors import HybridRagError

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

    from hybridrag_operator.kube.client import Send


def connect(context: str | None, namespace: str | None) -> tuple["ApiClient", str]:
    """A client for the cluster, and the namespace to work in."""
    from kubernetes import config

    try:
        api = config.new_client_from_config(context=context)
        contexts, current = config.list_kube_config_contexts()
    except config.ConfigException as error:
        raise HybridRagError(f"The kubeconfig cannot be used: {error}") from None
    chosen = next(entry for entry in contexts if entry["name"] == (context or current["name"]))
    return api, namespace or chosen["context"].get("namespace", "default")


@contextlib.asynccontextmanager
async def requests_to(context: str | None) -> AsyncIterator[tuple["Send", str]]:
    """The cluster as the operator's code calls it, and the kubeconfig's namespace."""
    from kubernetes.aio import config

    from hybridrag_operator.kube.client import sender

    _, namespace = connect(context, None)
    async with await config.new_client_from_config(context=context) as api:
        yield sender(api), namespace
