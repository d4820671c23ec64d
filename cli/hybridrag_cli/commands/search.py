"""`hybridrag search`."""

import json
from typing import Annotated

import typer

from hybridrag_cli.cluster.remote import Remote, call_tool
from hybridrag_cli.inputs.search_options import (
    KOption,
    MetadataOption,
    PathOption,
    SourceOption,
    metadata_filter,
)
from hybridrag_cli.inputs.stack_options import (
    ContextOption,
    IndexOption,
    JsonOption,
    NamespaceOption,
    StackOption,
    TokenOption,
    UrlOption,
)
from hybridrag_cli.output.hits import numbered, show

app = typer.Typer()


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="Keywords, an identifier or a question.")],
    stack: StackOption = None,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
    index: IndexOption = None,
    k: KOption = 5,
    source: SourceOption = None,
    metadata: MetadataOption = None,
    as_json: JsonOption = False,
    path: PathOption = None,
    max_characters: Annotated[
        int | None, typer.Option(help="How much text the passages of all hits may add up to.")
    ] = None,
) -> None:
    """Find documents by keyword and by meaning."""
    arguments = {
        "query": query,
        "index": index,
        "k": k,
        "source": source,
        "metadata": metadata_filter(metadata),
        "path": path,
        "max_characters": max_characters,
    }
    results = call_tool(Remote(stack, namespace, context, url, token), "hybrid_search", arguments)
    if as_json:
        return print(json.dumps(results, indent=2, ensure_ascii=False))
    return show("\n\n".join(numbered(results["hits"])) or "No document matches.")
