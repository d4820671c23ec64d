"""`hybridrag backup`."""

import json

import typer

from hybridrag_cli.inputs import options


async def backup(
    name: options.StackName,
    namespace: options.Namespace = None,
    context: options.Context = None,
    as_json: options.Json = False,
) -> None:
    """Make a backup now, where spec.backup says, and wait until it is verified."""
    from hybridrag_cli.cluster.backups import backups_of

    async with backups_of(name, namespace, context) as backups:
        message = await backups.ask("backup")
        made = (await backups.stack())["status"]["backup"]["lastBackup"]
    typer.echo(json.dumps({"backup": made, "message": message}) if as_json else message)
