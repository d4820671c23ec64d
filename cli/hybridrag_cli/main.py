"""The entry point, which registers every command."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from importlib import import_module
from typing import Any

import typer

from hybridrag.errors import HybridRagError
from hybridrag.runtime.parameters import spread
from hybridrag_cli.inputs.options import filters

COMMANDS = (
    "up", "down", "status", "skipped", "validate", "plan", "purge", "search", "ask", "ls", "explain",
    "insights", "connect", "evaluate", "serve", "manifests", "read", "sync", "export", "backup",
    "restore", "job", "relay", "operator", "serve_models", "pack_model",
)  # fmt: skip
"""The modules in `commands/`, in the order of the help. Each has a function of its own name."""
HIDDEN = ("job", "relay")


def _blocking(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Typer cannot run a coroutine function itself."""
    return wraps(command)(lambda **arguments: asyncio.run(command(**arguments)))


commands = typer.Typer(
    help="Hybrid search and cited answers over your documents, on this machine or on Kubernetes.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    command = spread(getattr(import_module(f"hybridrag_cli.commands.{name}"), name), "where", filters)
    register = commands.command("eval" if name == "evaluate" else None, hidden=name in HIDDEN)
    register(_blocking(command) if inspect.iscoroutinefunction(command) else command)


def app() -> None:
    try:
        commands()
    except HybridRagError as error:
        sys.exit(f"hybridrag: {error}")
