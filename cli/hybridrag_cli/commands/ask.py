"""`hybridrag ask`."""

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
from hybridrag_cli.output.hits import cited, show

app = typer.Typer()


@app.command()
def ask(
    question: Annotated[str, typer.Argument(help="A question that the documents may answer.")],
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
) -> None:
    """Get an answer with its sources. Fails when the LLM gives none."""
    from hybridrag.answers.results import NO_REPLY

    arguments = {
        "question": question,
        "index": index,
        "k": k,
        "source": source,
        "metadata": metadata_filter(metadata),
        "path": path,
    }
    answer = call_tool(Remote(stack, namespace, context, url, token), "rag_query", arguments)
    if as_json:
        print(json.dumps(answer, indent=2, ensure_ascii=False))
    else:
        sources = cited(answer)
        show("\n\n".join([answer["answer"], *(["Sources"] if sources else []), *sources]))
    outcomes = {attempt["outcome"] for attempt in answer["attempts"]}
    if answer["ending"] != "no_hits" and outcomes <= set(NO_REPLY):
        raise typer.Exit(1)
