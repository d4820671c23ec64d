"""The released groups of commands that shared a file."""

from types import ModuleType

import typer

from hybridrag_cli.commands import ask, relay, search, sync_source, validate
from hybridrag_cli.commands import plan as plan_command


def _group(*commands: ModuleType) -> typer.Typer:
    group = typer.Typer()
    for command in commands:
        group.add_typer(command.app)
    return group


in_pod = _group(sync_source, relay)
plan = _group(validate, plan_command)
query = _group(search, ask)
