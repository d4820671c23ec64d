"""`hybridrag eval`."""

import asyncio
import json
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any, NamedTuple

import typer

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.values import Json
from hybridrag_cli.cluster.remote import Remote
from hybridrag_cli.inputs import evaluation, options
from hybridrag_cli.output import progress_bar

Rankings = dict[str, list[str]]


class TimedSearch(NamedTuple):
    hits: list[dict[str, Any]]
    is_weak: bool
    seconds: float
    characters: int
    """The length of the reply, as JSON."""


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="Holds questions.jsonl; or queries.jsonl with qrels/test.tsv or qrels.tsv.", exists=True
        ),
    ],
    stack: options.Stack = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    url: options.Url = None,
    token: options.Token = None,
    index: options.Index = None,
    source: Annotated[list[str] | None, typer.Option(help="Search only this source.")] = None,
    split: Annotated[str, typer.Option(help="Which file in qrels/ to score.")] = "test",
    k: Annotated[int, typer.Option("-k", "--k", help="Cut-off of the measures.", min=1, max=100)] = 10,
    as_json: options.Json = False,
    characters: Annotated[
        int, typer.Option(help="How much text counts towards evidence recall.", min=1, max=50_000)
    ] = 4000,
    also: Annotated[
        bool, typer.Option("--also", help="Search with each question's other phrasings.")
    ] = False,
) -> None:
    """Score hybrid_search on a test collection whose documents have been synced."""
    remote, only = Remote(stack, namespace, context, url, token), {"index": index, "source": source}
    if any(folder.glob(f"{evaluation.QUESTIONS_FILE}*")):
        questions = evaluation.read_questions(folder)
        queries = {
            str(number): {"query": one.question, "also": one.also if also else None}
            for number, one in enumerate(questions, 1)
        }
        searches = asyncio.run(_search(remote, queries, only | {"k": k, "max_characters": characters}))
        recalls = [one.recall(found.hits, characters) for one, found in zip(questions, searches, strict=True)]
        scores = {f"Evidence@{characters}": round(fmean(recalls), 4)}
    else:
        if not find_spec("ir_measures"):
            raise HybridRagError("eval needs ir-measures. Install hybridrag with its extra: hybridrag[eval].")
        texts, judgments = evaluation.read_beir(folder, split)
        queries = {id: {"query": text} for id, text in texts.items()}
        # One more than k, in case `score` drops the query itself.
        searches = asyncio.run(_search(remote, queries, only | {"k": min(k + 1, 100)}))
        rankings = {id: [hit["id"] for hit in found.hits] for id, found in zip(texts, searches, strict=True)}
        scores = score(rankings, judgments, k)
    if not any(scores.values()):
        print(
            "hybridrag: No hit is a relevant document. Is the corpus synced into this index?", file=sys.stderr
        )
    report = {
        "queries": len(queries),
        **scores,
        "weak": round(fmean(found.is_weak for found in searches), 4),
        "median_ms": round(median(found.seconds for found in searches) * 1000, 1),
        "median_reply": round(median(found.characters for found in searches)),
    }
    print(
        json.dumps(report) if as_json else "\n".join(f"{name:<10} {value}" for name, value in report.items())
    )


async def _search(remote: Remote, queries: dict[str, Json], arguments: dict[str, Any]) -> list[TimedSearch]:
    searches = []
    async with remote.session() as session:
        with progress_bar("Searching") as show:
            for id, query in queries.items():
                started = time.perf_counter()
                results = await session.call("hybrid_search", arguments | query)
                seconds = time.perf_counter() - started
                size = len(json.dumps(results, ensure_ascii=False, separators=(",", ":")))
                searches.append(TimedSearch(results["hits"], bool(results.get("weak")), seconds, size))
                if results.get("warning") and not searches[-1].is_weak:
                    raise Unavailable(f"The score would mislead. Query {id}: {results['warning']}")
                show(len(searches), len(queries), "")
    return searches


def score(rankings: Rankings, judgments: evaluation.Judgments, k: int) -> dict[str, float]:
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
