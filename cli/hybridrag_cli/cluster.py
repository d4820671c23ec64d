"""The options that name a stack, and the kubeconfig that reaches it."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag.errors import HybridRagError

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

    from hybridrag_operator.kube import Send

StackOption = Annotated[str | None, typer.Option("--stack", "-s", help="Name of the HybridRagStack.")]
StackArgument = Annotated[str, typer.Argument(metavar="NAME", help="Name of the HybridRagStack.")]
NamespaceOption = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Its namespace; the kubeconfig's by default.")
]
ContextOption = Annotated[str | None, typer.Option("--context", help="Context in the kubeconfig.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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

    from hybridrag_operator.kube import sender

    _, namespace = connect(context, None)
    async with await config.new_client_from_config(context=context) as api:
        yield sender(api), namespace
