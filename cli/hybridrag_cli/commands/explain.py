"""`hybridrag explain`."""

import textwrap
from collections.abc import Iterator
from typing import Annotated

import typer

from hybridrag.values import Json
from hybridrag_cli.cluster.remote import Remote, call_tool
from hybridrag_cli.inputs import options
from hybridrag_cli.output import INDENT, marks_of, show, show_json

WORDS = {"required": "Must occur", "matched": "It has", "missing": "It lacks", "ignored": "Too common"}
HALVES = {"keywords": "By keywords", "meaning": "By meaning"}


def explain(
    query: Annotated[str, typer.Argument(help="Keywords, an identifier or a question.")],
    id: Annotated[str, typer.Option(help="The document's id, as `hybridrag ls` gives it.")],
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    as_json: options.Json = False,
    also: options.Also = None,
    *,
    where: options.Where,
) -> None:
    """Show why a document ranks where it does for a query, or why it is not indexed."""
    arguments = {"query": query, "id": id, "index": index, "also": also} | where
    found = call_tool(Remote(stack, namespace, context, url, token), "explain_ranking", arguments)
    if as_json:
        return show_json(found)
    return show("\n".join(_lines(found)))


def _lines(found: Json) -> Iterator[str]:
    document, retrieval = found["document"], found["retrieval"]
    yield f"{document['title'] or document['id']} ({document['source']}: {document['id']})"
    yield f"{marks}\n" if (marks := marks_of(document)) else ""
    if found["left_out_by"]:
        yield f"The search leaves it out, because of: {', '.join(found['left_out_by'])}.\n"
    yield f"{'':<13}{'RANK':<14}{'SCORE':<9}BEST SCORE"
    for name, label in (HALVES | {"fused": "Fused"}).items():
        if standing := found[name]:
            has_no_word = name == "keywords" and not found["words"]["matched"]
            cause = "no match" if has_no_word else f"not in {standing['depth']:,}"
            rank = standing["rank"] or ("left out" if found["left_out_by"] else cause)
            yield f"{label:<13}{rank:<14}{_score(standing['score']):<9}{_score(standing['best_score'])}"
    if found["fused"]:
        yield (
            f"\nThe first {retrieval['candidates']} of each half are fused by {retrieval['fusion']}, "
            f"and keywords weigh {retrieval['keywordWeight']}."
        )
    if found["shown_as"]:
        yield f"Hit {found['place']} is its copy or edition {found['shown_as']}, which names it."
    elif found["place"] and found["fused"] and found["place"] != found["fused"]["rank"]:
        yield f"It is hit {found['place']}, since copies share a place, and current pages go first."
    if found["keywords_lead"]:
        yield "Keywords lead, because the embedding model does not read the query's language."
    yield ""
    for name, label in WORDS.items():
        if words := found["words"][name]:
            yield f"{label + ':':<13}{', '.join(words)}"
    for name, label in HALVES.items():
        if passages := (found[name] or {}).get("passages"):
            yield f"\nIts best passages {label.lower()}"
            for passage in passages:
                heading = passage["heading"] and f" § {passage['heading']}"
                yield f"  {_score(passage['score'])}{heading}\n{textwrap.indent(passage['text'], INDENT)}"


def _score(score: float | None) -> str:
    return "-" if score is None else f"{score:.3f}"
