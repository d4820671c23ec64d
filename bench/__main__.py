"""`python -m bench DATA` measures the product beside its baselines, and prints a Markdown table."""

import asyncio
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from bench import (
    corpus,
    current,
    growing,
    idling,
    languages,
    laptop,
    long_documents,
    operating,
    passages,
    reading,
    searching,
    syncing,
)
from bench.rig import Rig, Skip
from bench.rows import HEADER

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        syncing.sync,
        syncing.pods,
        syncing.model_memory,
        syncing.ollama,
        searching.search,
        searching.direct_search,
        searching.insights,
        long_documents.long_search,
        operating.repair,
        operating.startup,
        idling.idle,
        laptop.laptop,
        corpus.pipelines_corpus,
        corpus.archive_corpus,
        corpus.direct_corpus,
        languages.languages,
        current.current,
        growing.growth,
        passages.pipelines_evidence,
        passages.direct_evidence,
        passages.splitting,
        reading.reading,
    )
}


async def run(rig: Rig, names: list[str]) -> bool:
    """Says whether all of them could run."""
    print(HEADER)
    all_ran = True
    for name in names:
        try:
            async for row in BENCHMARKS[name](rig):
                print(row, flush=True)
        except Skip as reason:
            print(f"Skipped {name}: {reason}.", file=sys.stderr)
            all_ran = False
    return all_ran


def main(
    data: Annotated[Path, typer.Argument(help="A data set in BEIR's layout.", exists=True, file_okay=False)],
    only: Annotated[list[str] | None, typer.Option(help=f"Any of: {', '.join(BENCHMARKS)}.")] = None,
    documents: Annotated[int, typer.Option(min=1, help="Documents in a timed sync.")] = 500,
    rounds: Annotated[int, typer.Option(min=1, help="Times that each pair is run.")] = 3,
    seconds: Annotated[int, typer.Option(min=1, help="Length of a load test.")] = 60,
    peer: Annotated[
        Path | None, typer.Option(exists=True, help="A Python with sentence-transformers.")
    ] = None,
    language: Annotated[
        list[Path] | None, typer.Option(exists=True, help="A data set in another language. Repeatable.")
    ] = None,
    evidence: Annotated[
        list[Path] | None, typer.Option(exists=True, help="Holds documents/ and questions.jsonl. Repeatable.")
    ] = None,
    repository: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FOLDER", help="A checkout, and its questions. Repeatable."),
    ] = None,
    pdf: Annotated[Path | None, typer.Option(exists=True, help="A PDF of about 1,000 pages.")] = None,
    large: Annotated[int, typer.Option(min=1, help="Documents in the large stack of `growth`.")] = 100_000,
) -> None:
    if unknown := set(only or ()) - BENCHMARKS.keys():
        raise typer.BadParameter(f"There is no benchmark {', '.join(unknown)}.")
    for pattern in ("corpus.jsonl*", "queries.jsonl"):
        if not any(data.glob(pattern)):
            raise typer.BadParameter(f"{data} has no {pattern.rstrip('*')}.")
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(
            data, Path(scratch), documents, rounds, seconds, peer, evidence or [], pdf, large, language or []
        )
        rig.repositories = repository or []
        if len(rig.sample(documents + 1)[1]) <= documents:
            raise typer.BadParameter(f"The corpus must have more than the {documents} of --documents.")
        with rig.servers:
            if not asyncio.run(run(rig, only or list(BENCHMARKS))) and only:
                raise typer.Exit(1)


typer.run(main)
