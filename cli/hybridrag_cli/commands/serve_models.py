"""`hybridrag serve-models`."""

import os
from typing import Annotated

import typer


def serve_models(
    models: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Names on Hugging Face, or absolute paths of folders."),
    ] = None,
    optional: Annotated[list[str] | None, typer.Option(help="A model to go on without. Repeatable.")] = None,
    host: Annotated[str, typer.Option(help="Address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="Port to listen on.", min=1, max=65535)] = 8080,
    threads: Annotated[int | None, typer.Option(help="Cores to use; all when absent.", min=1)] = None,
    socket: Annotated[str | None, typer.Option(help="Unix socket to listen on, instead of a port.")] = None,
) -> None:
    """Run the model server, as a stack's pods do. With no model named, it serves the default one."""
    import uvloop

    from hybridrag.models.names import DEFAULT
    from hybridrag.models.server.process import serve
    from hybridrag.runtime import logs
    from hybridrag.runtime.config import STACK_VARIABLE, Config

    logs.log_as_json("hybridrag")
    config = Config.from_env() if STACK_VARIABLE in os.environ else None
    required = models or ([] if optional else [DEFAULT])
    uvloop.run(
        serve(required, optional or [], config, socket or (host, port), threads or os.cpu_count() or 1)
    )
