"""`hybridrag validate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hybridrag_cli.inputs import options


def validate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="YAML; - for the standard input.")],
    as_json: options.Json = False,
) -> None:
    """Check the stacks in manifests, with no cluster. Exits with 1 if one is invalid."""
    from hybridrag_cli.inputs.stack_files import read_stacks

    found = [(file, stack) for file in files for stack in read_stacks(file)]
    if as_json:
        rows = [
            {"file": str(file), "stack": stack.name, "problems": stack.problems, "warnings": stack.warnings}
            for file, stack in found
        ]
        typer.echo(json.dumps(rows))
    else:
        for file, stack in found:
            typer.echo(f"{file}: {stack.name or 'a stack'} is {'invalid' if stack.problems else 'valid'}")
            for problem in stack.problems:
                typer.echo(f"  {problem}")
            for warning in stack.warnings:
                typer.echo(f"  Warning: {warning}", err=True)
    raise typer.Exit(int(any(stack.problems for _, stack in found)))
