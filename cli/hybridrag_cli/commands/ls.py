"""`hybridrag ls`."""

import json

import typer

from hybridrag_cli.cluster.remote import Remote
from hybridrag_cli.inputs import options
from hybridrag_cli.output import show

PAGE = 1000


async def ls(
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
    arguments = {"index": index} | options.filters(source, metadata, path)
    cursor = None
    async with Remote(stack, namespace, context, url, token).session() as session:
        while True:
            page = await session.call("list_documents", arguments | {"limit": PAGE, "cursor": cursor})
            for document in page["documents"]:
                columns = (" ".join(document[name].split()) for name in ("source", "id", "title"))
                show(json.dumps(document, ensure_ascii=False) if as_json else "\t".join(columns))
            if not (cursor := page["next_cursor"]):
                break
    if not page["total"]:
        typer.echo(page["warning"] or "No document matches.", err=True)
