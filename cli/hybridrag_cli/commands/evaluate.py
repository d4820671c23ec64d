"""`hybridrag eval`"""

import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag_cli.cluster.remote import Remote
from hybridrag_cli.inputs import beir
from hybridrag_cli.inputs.stack_options import (
    ContextOption,
    IndexOption,
    JsonOption,
    NamespaceOption,
    StackOption,
    TokenOption,
    UrlOption,
)

app = typer.Typer()

Rankings = dict[str, list[str]]


@app.command("eval")
def evaluate(
    folder: Annotated[
        Path, typer.Argument(help="Holds queries.jsonl, and qrels/test.tsv or qrels.tsv.", exists=True)
    ],
    stack: StackOption = None,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
    index: IndexOption = None,
    source: Annotated[list[str] | None, typer.Option(help="Search only this source.")] = None,
    split: Annotated[str, typer.Option(help="Which file in qrels/ to score.")] = "test",
    k: Annotated[int, typer.Option("-k", "--k", help="Cut-off of the measures.", min=1, max=100)] = 10,
    as_json: JsonOption = False,
) -> None:
    """Score hybrid_search on a set in BEIR's layout, whose corpus has been synced."""
    import asyncio

    if not find_spec("ir_measures"):
        raise HybridRagError("eval needs ir-measures. Install hybridrag with its extra: hybridrag[eval].")
    queries, judgments = beir.read(folder, split)
    remote = Remote(stack, namespace, context, url, token)
    # One more than k, in case `score` drops the query itself.
    arguments = {"index": index, "source": source, "k": min(k + 1, 100)}
    rankings, seconds = asyncio.run(_search(remote, queries, arguments))
    scores = score(rankings, judgments, k)
    if not any(scores.values()):
        print(
            "hybridrag: No hit is a relevant document. Is the corpus synced into this index?", file=sys.stderr
        )
    report = {"queries": len(queries), **scores, "median_ms": round(median(seconds) * 1000, 1)}
    print(
        json.dumps(report) if as_json else "\n".join(f"{name:<10} {value}" for name, value in report.items())
    )


async def _search(
    remote: Remote, queries: dict[str, str], arguments: dict[str, Any]
) -> tuple[Rankings, list[float]]:
    from hybridrag_cli.output.progress import progress_bar

    rankings, seconds = {}, []
    async with remote.tools() as tools:
        with progress_bar("Searching") as show:
            for id, query in queries.items():
                started = time.perf_counter()
                results = await tools.call("hybrid_search", arguments | {"query": query})
                seconds.append(time.perf_counter() - started)
                if results["warning"]:
                    raise Unavailable(f"The score would mislead. Query {id}: {results['warning']}")
                rankings[id] = [hit["id"] for hit in results["hits"]]
                show(len(rankings), len(queries), "")
    return rankings, seconds


def score(rankings: Rankings, judgments: beir.Judgments, k: int) -> dict[str, float]:
    from ir_measures import RR, R, calc_aggregate, nDCG

    run = {}
    for query, ids in rankings.items():
        # As BEIR does: in ArguAna and Quora the queries are themselves in the corpus.
        kept = [id for id in dict.fromkeys(ids) if id != query or id in judgments[query]][:k]
        # trec_eval would reorder hits whose scores tie.
        run[query] = {id: float(k - rank) for rank, id in enumerate(kept)}
    measures = [nDCG @ k, RR @ k, R @ k]
    scores = calc_aggregate(measures, judgments, run)
    return {str(measure): round(scores[measure], 4) for measure in measures}
