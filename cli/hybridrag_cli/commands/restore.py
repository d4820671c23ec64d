"""`hybridrag restore`."""

import json
from typing import Annotated

import typer

from hybridrag_cli.inputs import options
from hybridrag_cli.output import table_of


async def restore(
    name: options.StackName,
    backup: Annotated[
        str | None, typer.Argument(help="The backup to restore. Without it, they are listed.")
    ] = None,
    index: Annotated[str | None, typer.Option(help="Restore only this index.")] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="Also restore this source, which the spec lacks. Repeatable.")
    ] = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    as_json: options.Json = False,
) -> None:
    """List a stack's backups, or bring back the documents of one. A document that the index has stays."""
    from hybridrag_cli.cluster.backups import backups_of

    async with backups_of(name, namespace, context) as backups:
        if backup:
            message = await backups.ask("restore", backup=backup, index=index, sources=source or [])
            typer.echo(json.dumps({"backup": backup, "message": message}) if as_json else message)
            return
        if faults := await backups.ask("list"):
            typer.secho(faults, fg="red", err=True)
        listed = await backups.listed()
        if as_json:
            typer.echo(listed.model_dump_json())
        elif listed.backups:
            typer.echo(table_of(listed.backups, (await backups.stack())["metadata"]["uid"]))
        else:
            typer.echo(f"There is no backup of {name} in {listed.location}.")
