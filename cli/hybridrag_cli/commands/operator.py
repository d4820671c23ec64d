"""`hybridrag operator`."""

import os
import socket
from typing import Annotated

import typer


def operator(
    image: Annotated[str, typer.Option(envvar="HYBRIDRAG_IMAGE", help="Image for MCP servers and Jobs.")],
    namespace: Annotated[
        list[str] | None, typer.Option(help="Watch only this namespace. Repeatable.")
    ] = None,
    own_namespace: Annotated[
        str, typer.Option(envvar="POD_NAMESPACE", help="Where its Lease is.")
    ] = "default",
    identity: Annotated[str | None, typer.Option(envvar="POD_NAME", help="Its name in the Lease.")] = None,
    probe_interval: Annotated[float, typer.Option(min=0.1, help="Seconds between looks at a stack.")] = 10,
    host: Annotated[str, typer.Option(help="Address of /healthz and /metrics.")] = "0.0.0.0",
    port: Annotated[int, typer.Option(help="Their port.")] = 8080,
) -> None:
    """Run the operator."""
    import uvloop

    from hybridrag_operator.process.main import run
    from hybridrag_operator.workloads.kubernetes import Installation

    identity = identity or f"{socket.gethostname()}-{os.getpid()}"
    uvloop.run(run(Installation(image, own_namespace), identity, namespace or [], probe_interval, host, port))
