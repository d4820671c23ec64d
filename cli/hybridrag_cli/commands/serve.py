"""`hybridrag serve`."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "0.0.0.0",
    port: Annotated[int, typer.Option(help="Port to listen on.", min=0, max=65535)] = 8000,
    fd: Annotated[
        int | None, typer.Option(help="An inherited socket to listen on, instead of a port.")
    ] = None,
) -> None:
    """Run the MCP server of the stack in HYBRIDRAG_STACK, as its pods do."""
    import uvloop

    from hybridrag_mcp.transport import process

    uvloop.run(process.serve(host, port, fd))
