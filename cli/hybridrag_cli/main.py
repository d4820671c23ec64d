"""The entry point, which registers every command."""

import sys
from importlib import import_module

import typer

from hybridrag.errors import HybridRagError

COMMANDS = (
    "status", "skipped", "validate", "plan", "purge", "search", "ask", "ls", "explain", "insights", "connect",
    "evaluate", "serve", "manifests", "read", "sync", "export", "backup", "restore", "job",
    "relay", "operator", "pack_model",
)  # fmt: skip
"""The modules in `commands/`, in the order in which the help lists them."""

commands = typer.Typer(
    help="Hybrid search and cited answers over your documents, on Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    commands.add_typer(import_module(f"hybridrag_cli.commands.{name}").app)


def app() -> None:
    try:
        commands()
    except HybridRagError as error:
        sys.exit(f"hybridrag: {error}")
