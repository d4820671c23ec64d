"""`hybridrag search`."""

from typing import Annotated

import typer

from hybridrag_cli.cluster.remote import Remote, call_tool
from hybridrag_cli.inputs import options
from hybridrag_cli.output import numbered, show, show_json


def search(
    query: Annotated[
        str, typer.Argument(help="Keywords, an identifier or a question. Put -- before one such as --force.")
    ],
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    k: options.K = 5,
    as_json: options.Json = False,
    max_characters: Annotated[
        int | None, typer.Option(help="How much text the passages of all hits may add up to.")
    ] = None,
    also: options.Also = None,
    *,
    where: options.Where,
) -> None:
    """Find documents by keyword and by meaning."""
    arguments = {
        "query": query,
        "index": index,
        "k": k,
        "max_characters": max_characters,
        "also": also,
    } | where
    results = call_tool(Remote(stack, namespace, context, url, token), "hybrid_search", arguments)
    if as_json:
        return show_json(results)
    return show("\n\n".join(numbered(results["hits"])) or "No document matches.")
