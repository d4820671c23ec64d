"""The `hybridrag` command. Each command imports what it needs when it runs, so that all start quickly."""

import sys

import typer

from hybridrag.errors import HybridRagError
from hybridrag_cli import (
    connect,
    evaluate,
    export,
    in_pod,
    manifests,
    pack_model,
    plan,
    purge,
    query,
    read,
    run_operator,
    serve,
    status,
    sync,
)

commands = typer.Typer(
    help="Hybrid search and cited answers over your documents, on Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for module in (
    status,
    plan,
    purge,
    query,
    connect,
    evaluate,
    serve,
    manifests,
    read,
    sync,
    export,
    in_pod,
    run_operator,
    pack_model,
):
    commands.add_typer(module.app)


def app() -> None:
    try:
        commands()
    except HybridRagError as error:
        sys.exit(f"hybridrag: {error}")
