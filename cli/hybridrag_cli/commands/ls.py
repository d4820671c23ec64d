"""`hybridrag ls`."""

import asyncio
import json
from typing import Any

import typer

from hybridrag_cli.cluster.remote import Remote
from hybridrag_cli.inputs import options
from hybridrag_cli.output import show

app = typer.Typer()

PAGE = 1000


@app.command()
def ls(
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    source: options.Source = None,
    metadata: options.Metadata = None,
    path: options.PathPrefix = None,
    as_json: options.Json = False,
) -> None:
    """List the indexed documents, one on each line: source, id and title."""
    arguments = {
        "index": index,
        "source": source,
        "metadata": options.metadata_filter(metadata),
        "path": path,
    }
    asyncio.run(_print_all(Remote(stack, namespace, context, url, token), arguments, as_json))


async def _print_all(remote: Remote, arguments: dict[str, Any], as_json: bool) -> None:
    cursor = None
    async with remote.session() as session:
        while True:
            page = await session.call("list_documents", arguments | {"limit": PAGE, "cursor": cursor})
            for document in page["documents"]:
                columns = (" ".join(document[name].split()) for name in ("source", "id", "title"))
                show(json.dumps(document, ensure_ascii=False) if as_json else "\t".join(columns))
            if not (cursor := page["next_cursor"]):
                break
    if not page["total"]:
        typer.echo(page["warning"] or "No document matches.", err=True)
