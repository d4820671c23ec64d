"""`hybridrag ask`."""

from typing import Annotated

import typer

from hybridrag_cli.cluster.remote import Remote, call_tool
from hybridrag_cli.inputs import options
from hybridrag_cli.output import cited, show, show_json


def ask(
    question: Annotated[str, typer.Argument(help="A question that the documents may answer.")],
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    k: options.K = 5,
    as_json: options.Json = False,
    also: options.Also = None,
    *,
    where: options.Where,
) -> None:
    """Get an answer with its sources. Fails when the LLM gives none."""
    from hybridrag.answers.results import NO_REPLY

    arguments = {"question": question, "index": index, "k": k, "also": also} | where
    answer = call_tool(Remote(stack, namespace, context, url, token), "rag_query", arguments)
    if as_json:
        show_json(answer)
    else:
        sources = cited(answer)
        show("\n\n".join([answer["answer"], *(["Sources"] if sources else []), *sources]))
    outcomes = {attempt["outcome"] for attempt in answer["attempts"]}
    if answer["ending"] != "no_hits" and outcomes <= set(NO_REPLY):
        raise typer.Exit(1)
