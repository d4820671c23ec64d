"""`hybridrag restore`."""

import asyncio
import json
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag_cli.inputs import options

if TYPE_CHECKING:
    from hybridrag_cli.cluster.backups import StackBackups

app = typer.Typer()


@app.command()
def restore(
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

    async def run() -> str:
        async with backups_of(name, namespace, context) as backups:
            if not backup:
                return await _list(backups, as_json)
            message = await backups.ask("restore", backup=backup, index=index, sources=source or [])
            return json.dumps({"backup": backup, "message": message}) if as_json else message

    typer.echo(asyncio.run(run()))


async def _list(backups: "StackBackups", as_json: bool) -> str:
    from hybridrag_cli.output import table_of

    if faults := await backups.ask("list"):
        typer.secho(faults, fg="red", err=True)
    listed = await backups.listed()
    if as_json:
        return listed.model_dump_json()
    if not listed.backups:
        return f"There is no backup of {backups.name} in {listed.location}."
    return table_of(listed.backups, (await backups.stack())["metadata"]["uid"])
