"""The options that name a stack or its server."""

from typing import Annotated

import typer

StackOption = Annotated[str | None, typer.Option("--stack", "-s", help="Name of the HybridRagStack.")]
StackArgument = Annotated[str, typer.Argument(metavar="NAME", help="Name of the HybridRagStack.")]
NamespaceOption = Annotated[
    str | None,
    typer.Option("--namespace", "-n", help="Its namespace; the kubeconfig's or the pod's by default."),
]
ContextOption = Annotated[str | None, typer.Option("--context", help="Context in the kubeconfig.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


UrlOption = Annotated[
    str | None, typer.Option(envvar="HYBRIDRAG_URL", help="Address of a server that is already reachable.")
]
TokenOption = Annotated[
    str | None,
    typer.Option(envvar="HYBRIDRAG_TOKEN", help="Bearer token or JWT; the stack's own token by default."),
]
IndexOption = Annotated[str | None, typer.Option(help="One of the stack's indexes; its first by default.")]
