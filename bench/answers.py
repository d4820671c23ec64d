"""One shot against the loop, with a real LLM.

    python -m bench.answers DOCUMENTS QUESTIONS --opensearch URL --ollama URL

A question's `answer` is a pattern that a right answer matches, and null where the documents hold no answer.
One shot is the loop with `maxAttempts: 1`, and shares its first call.
"""

import asyncio
import json
import re
import shelve
import sys
import time
from collections import Counter
from collections.abc import MutableMapping
from pathlib import Path
from typing import Annotated, Any

import typer

from hybridrag.answers import Answer, answer
from hybridrag.api.client import Client
from hybridrag.models.chat import Message
from hybridrag.records import Document
from hybridrag.runtime.config import Config
from testkit.provisioning import provision

Row = dict[str, Any]
AMPLE = "30m"
"""So that the machine's speed plays no part."""


class Remembering(Client):
    """Asks the LLM once for each prompt, so that both sides are judged on the same first reply."""

    replies: MutableMapping[str, str] = {}

    async def generate(self, messages: list[Message], **options: Any) -> str:
        key = json.dumps([self.llm.model, messages])
        if key not in self.replies:
            self.replies[key] = await super().generate(messages, **options)
        return self.replies[key]


def verdict(case: Row, result: Answer) -> str:
    if case["answer"] is None:
        return "unanswerable: " + ("complete" if result.complete else "not complete")
    is_right = re.search(case["answer"], result.answer, re.IGNORECASE)
    if result.complete:
        return "answerable: " + ("right and complete" if is_right else "wrong, yet complete")
    if result.quoted:
        return "answerable: quotations " + ("that hold the answer" if is_right else "that lack it")
    return "answerable: refused or partial"


def marks(case: Row, result: Answer) -> list[str]:
    changes = [attempt.change.partition(" (")[0] for attempt in result.attempts[1:]]
    found = [verdict(case, result), *["calls to the LLM"] * len(result.attempts)]
    found += [f"retries with {change}: made" for change in changes]
    if changes and result.complete:
        found.append(f"retries with {changes[-1]}: {verdict(case, result)}")
    return found


def documents_in(folder: Path) -> list[Document]:
    texts = {file: file.read_text() for file in sorted(folder.iterdir())}
    return [
        Document(
            id=file.name, title=text[2:].partition("\n")[0] if text[:2] == "# " else file.stem, body=text
        )
        for file, text in texts.items()
    ]


async def compare(
    name: str, spec: Row, folder: Path, cases: list[Row], log: Path | None
) -> dict[str, Counter[str]]:
    def client(**limits: int) -> Client:
        answers = {"answers": {"timeBudget": AMPLE} | limits}
        return Remembering(
            Config.model_validate({"name": name, "namespace": "bench", "spec": spec | answers})
        )

    totals: dict[str, Counter[str]] = {"loop": Counter(), "one shot": Counter()}
    async with client() as loop, client(maxAttempts=1) as one_shot:
        if not await loop.opensearch.indices.exists_alias(name=loop.index().name):
            await provision(loop)
        await loop.index().write(documents_in(folder))
        for number, case in enumerate(cases, 1):
            for side, asker in {"loop": loop, "one shot": one_shot}.items():
                started = time.perf_counter()
                result = await answer(asker, case["question"])
                if side == "loop" and not result.attempts:
                    print(
                        f"Refused with no call in {time.perf_counter() - started:.2f} s: {case['question']}"
                    )
                totals[side].update(marks(case, result))
                if log:
                    with log.open("a") as lines:
                        print(json.dumps(case | {"side": side, "result": result.model_dump()}), file=lines)
            print(f"{number}/{len(cases)} {case['question']}", file=sys.stderr)
    return totals


def main(
    documents: Annotated[Path, typer.Argument(exists=True, help="A folder of Markdown or text files.")],
    questions: Annotated[Path, typer.Argument(exists=True, help="One of those in bench/questions.")],
    opensearch: Annotated[
        str, typer.Option(help="An OpenSearch with k-NN. The index stays, for the next run.")
    ],
    ollama: Annotated[str, typer.Option(help="Serves all-minilm:l12 and the LLM.")],
    model: str = "smollm2:360m",
    name: Annotated[str, typer.Option(help="Of the index. Give each folder its own.")] = "articles",
    log: Annotated[Path | None, typer.Option(help="Append every answer to this file.")] = None,
    replies: Annotated[
        Path | None, typer.Option(help="Keep the LLM's replies here, to resume a run.")
    ] = None,
) -> None:
    if replies:
        Remembering.replies = shelve.open(str(replies))  # noqa: SIM115
    spec = {
        "inference": "Direct",
        "opensearch": {"external": {"url": opensearch}},
        "embedding": {"url": ollama, "model": "all-minilm:l12"},
        "llm": {"url": ollama, "model": model, "timeout": AMPLE},
    }
    cases = [json.loads(line) for line in questions.read_text().splitlines()]
    totals = asyncio.run(compare(name, spec, documents, cases, log))
    print("| | One shot | Loop |\n|---|---|---|")
    for mark in sorted(totals["loop"] | totals["one shot"]):
        print(f"| {mark} | {totals['one shot'][mark]} | {totals['loop'][mark]} |")


if __name__ == "__main__":
    typer.run(main)
