"""`hybridrag ls`."""

import json
from typing import Annotated

import typer

from hybridrag.values import Json
from hybridrag_cli.cluster.remote import Remote
from hybridrag_cli.inputs import options
from hybridrag_cli.output import INDENT, marks_of, show

PAGE = 1000


async def ls(
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    as_json: options.Json = False,
    contains: Annotated[
        str | None, typer.Option(help="Only documents that hold this text, with their matching lines.")
    ] = None,
    *,
    where: options.Where,
) -> None:
    """List the indexed documents, one on each line: source, id, title, and any date or mark."""
    arguments = {"index": index, "contains": contains} | where
    cursor = None
    async with Remote(stack, namespace, context, url, token).session() as session:
        while True:
            page = await session.call("list_documents", arguments | {"limit": PAGE, "cursor": cursor})
            for document in page["documents"]:
                show(json.dumps(document, ensure_ascii=False) if as_json else _listed(document))
            if not (cursor := page["next_cursor"]):
                break
    if not page["total"]:
        typer.echo(page["warning"] or "No document matches.", err=True)
    elif contains:
        typer.echo(f"Documents that hold it: {page['total']:,}", err=True)


def _listed(document: Json) -> str:
    columns = [" ".join(document[name].split()) for name in ("source", "id", "title")]
    rows = ["\t".join([*columns, marks] if (marks := marks_of(document)) else columns)]
    rows += [
        f"{INDENT}{line['line']}: {' '.join(line['text'].split())}" for line in document.get("lines", ())
    ]
    return "\n".join([*rows, f"{INDENT}…"] if document.get("more_lines") else rows)
