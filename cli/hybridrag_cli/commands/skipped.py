"""`hybridrag skipped`."""

import json
from typing import Annotated

import typer

from hybridrag.errors import InvalidInput
from hybridrag_cli.inputs import options
from hybridrag_cli.output import CONTROL


async def skipped(
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    source: Annotated[str | None, typer.Option(help="List only this source's.")] = None,
    as_json: options.Json = False,
) -> None:
    """List every file and record that the last sync of each declared source left out, and why."""
    from hybridrag_cli.cluster.stores import open_store

    async with open_store(stack, namespace, context, None) as store:
        by_source = await store.skipped()
    if source and source not in by_source:
        raise InvalidInput(f'No source "{source}" has synced. These have: {", ".join(by_source) or "none"}.')
    rows = [
        {"source": name} | item.dump()
        for name, items in sorted(by_source.items())
        if source in (None, name)
        for item in items
    ]
    lines = (CONTROL.sub("", "{source}: {path}: {reason}".format(**row)) for row in rows)
    typer.echo(
        json.dumps(rows, ensure_ascii=False) if as_json else "\n".join(lines) or "Nothing was skipped."
    )
