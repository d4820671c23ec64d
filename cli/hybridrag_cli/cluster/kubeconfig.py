"""Connects to the cluster that the user's kubeconfig names, or else to the one that this pod runs in."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from kubernetes import client, config
from kubernetes.config import kube_config

from hybridrag.errors import HybridRagError

if TYPE_CHECKING:
    from hybridrag_operator.workloads.kubernetes.client import Send


def _uses_service_account(context: str | None) -> bool:
    """Whether this is a pod with no kubeconfig. A broken kubeconfig must not lead to another cluster."""
    files = [Path(name).expanduser() for name in kube_config.KUBE_CONFIG_DEFAULT_LOCATION.split(os.pathsep)]
    return "KUBERNETES_SERVICE_HOST" in os.environ and not context and not any(map(os.path.isfile, files))


def _connect_as_pod(namespace: str | None) -> tuple[client.ApiClient, str]:
    settings = client.Configuration()
    try:
        config.load_incluster_config(settings)
        namespace = namespace or Path(settings.ssl_ca_cert).with_name("namespace").read_text().strip()
    except (config.ConfigException, OSError) as error:
        cause = str(error).rstrip(".")
        raise HybridRagError(
            f"There is no kubeconfig, and this pod's service account cannot be used: {cause}. "
            "Set automountServiceAccountToken to true in the pod, or set KUBECONFIG."
        ) from None
    return client.ApiClient(settings), namespace


def connect(context: str | None, namespace: str | None) -> tuple[client.ApiClient, str]:
    """Returns a client for the cluster, and the namespace to work in."""
    if _uses_service_account(context):
        return _connect_as_pod(namespace)
    try:
        api = config.new_client_from_config(context=context)
        contexts, current = config.list_kube_config_contexts()
    except config.ConfigException as error:
        local = "For a stack of `hybridrag up`, give its path with a slash, such as ./notes."
        raise HybridRagError(f"The kubeconfig cannot be used: {str(error).rstrip('.')}. {local}") from None
    chosen = next(entry for entry in contexts if entry["name"] == (context or current["name"]))
    return api, namespace or chosen["context"].get("namespace", "default")


@contextlib.asynccontextmanager
async def requests_to(context: str | None) -> AsyncIterator[tuple["Send", str]]:
    """Yields the function with which the operator's code calls the cluster, and the default namespace."""
    from kubernetes.aio import client as aio_client
    from kubernetes.aio import config as aio_config

    from hybridrag_operator.workloads.kubernetes.client import sender

    _, namespace = connect(context, None)
    settings = aio_client.Configuration()
    if _uses_service_account(context):
        aio_config.load_incluster_config(settings)
    else:
        await aio_config.load_kube_config(context=context, client_configuration=settings)
    async with aio_client.ApiClient(settings) as api:
        yield sender(api), namespace
