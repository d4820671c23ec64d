"""`hybridrag search` and `hybridrag ask`"""

import json
import re
import shutil
import sys
import textwrap
from typing import Annotated, Any

import typer

from hybridrag_cli.cluster import ContextOption, JsonOption, NamespaceOption, StackOption
from hybridrag_cli.metadata import pairs
from hybridrag_cli.remote import IndexOption, Remote, TokenOption, UrlOption

app = typer.Typer()

KOption = Annotated[int, typer.Option("-k", "--k", help="How many documents to retrieve.")]
SourceOption = Annotated[list[str] | None, typer.Option(help="Only this source. May be repeated.")]
MetadataOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this. May be repeated.")
]
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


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
) -> None:
    """Find documents by keyword and by meaning."""
    arguments = {"query": query, "index": index, "k": k, "source": source, "metadata": _filter(metadata)}
    results = _call(Remote(stack, namespace, context, url, token), "hybrid_search", arguments)
    if as_json:
        return print(json.dumps(results, indent=2, ensure_ascii=False))
    return _show("\n\n".join(map(_hit, enumerate(results["hits"], 1))) or "No document matches.")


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
) -> None:
    """Get an answer with its sources. Fails when the LLM gives none."""
    arguments = {
        "question": question,
        "index": index,
        "k": k,
        "source": source,
        "metadata": _filter(metadata),
    }
    answer = _call(Remote(stack, namespace, context, url, token), "rag_query", arguments)
    if as_json:
        print(json.dumps(answer, indent=2, ensure_ascii=False))
    else:
        sources = [_hit(numbered) for numbered in enumerate(answer["citations"], 1)]
        _show("\n\n".join([answer["answer"], *(["Sources"] if sources else []), *sources]))
    outcomes = {attempt["outcome"] for attempt in answer["attempts"]}
    if answer["ending"] != "no_hits" and outcomes <= {"invalid_reply", "llm_error", "timeout"}:
        raise typer.Exit(1)


def _filter(metadata: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in pairs(metadata):
        values.setdefault(key, []).append(value)
    return values


def _call(remote: Remote, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    import asyncio

    async def report(progress: float, total: float | None, message: str | None) -> None:
        if sys.stderr.isatty():
            typer.secho(CONTROL.sub("", f"{message}…"), dim=True, err=True)

    async def call() -> dict[str, Any]:
        async with remote.tools() as tools:
            return await tools.call(tool, arguments, report)

    result = asyncio.run(call())
    if result["warning"]:
        print(f"hybridrag: {result['warning']}", file=sys.stderr)
    return result


def _hit(numbered: tuple[int, dict[str, Any]]) -> str:
    number, hit = numbered
    where = [f"{hit['source']}: {hit['id']}", hit["page"] and f"page {hit['page']}", hit["url"]]
    width = min(shutil.get_terminal_size().columns, 100)
    passage = textwrap.fill(
        " ".join(hit["passage"].split()), width, initial_indent="    ", subsequent_indent="    "
    )
    return f"[{number}] {hit['title'] or hit['id']} ({', '.join(filter(None, where))})\n{passage}"


def _show(text: str) -> None:
    """A document must not be able to drive the terminal."""
    print(CONTROL.sub("", text))
