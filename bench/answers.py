"""One shot against the loop, with a real LLM, over the example articles.

    python -m bench.answers --opensearch http://127.0.0.1:9200 --ollama http://127.0.0.1:11434

The questions in questions.jsonl are model-labelled. `answer` is a pattern that a right answer matches, and
null where the articles hold no answer. One shot is the loop with `maxAttempts: 1`, and shares its first call.
"""

import asyncio
import json
import re
import shelve
import sys
import uuid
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

HERE = Path(__file__).parent
Row = dict[str, Any]


class Remembering(Client):
    """Asks the LLM once for each prompt, so that both sides are judged on the same first reply."""

    replies: MutableMapping[str, str] = {}

    async def generate(self, messages: list[Message], **options: Any) -> str:
        key = json.dumps([self.llm.model, messages])
        if key not in self.replies:
            self.replies[key] = await super().generate(messages, **options)
        return self.replies[key]


def marks(case: Row, result: Answer) -> dict[str, int]:
    calls = {"calls to the LLM": len(result.attempts)}
    if case["answer"] is None:
        return calls | {"unanswerable": 1, "unanswerable: refused": not result.complete}
    right = bool(re.search(case["answer"], result.answer, re.IGNORECASE))
    cited = [hit.id for hit in result.citations]
    return calls | {
        "answerable": 1,
        "answerable: right and complete": right and result.complete,
        "answerable: right, but not called complete": right and not result.complete,
        "answerable: wrong, yet called complete": not right and result.complete,
        "answerable: refused": not right and not result.complete,
        "answerable: cites the article": case["article"] in cited,
        "answerable: cites nothing else": cited == [case["article"]],
    }


def articles() -> list[Document]:
    texts = {file.name: file.read_text() for file in sorted(HERE.parent.glob("examples/articles/*.md"))}
    return [Document(id=id, title=text.splitlines()[0].lstrip("# "), body=text) for id, text in texts.items()]


async def compare(spec: Row, k: int, log: Path | None) -> dict[str, dict[str, int]]:
    name = f"answers-{uuid.uuid4().hex[:8]}"

    def client(**answers: int) -> Client:
        limits = {"answers": spec["answers"] | answers}
        return Remembering(Config.model_validate({"name": name, "namespace": "bench", "spec": spec | limits}))

    cases = [json.loads(line) for line in (HERE / "questions/articles.jsonl").read_text().splitlines()]
    totals: dict[str, dict[str, int]] = {}
    async with client() as loop, client(maxAttempts=1) as one_shot:
        try:
            await provision(loop)
            await loop.collection().write(articles())
            for number, case in enumerate(cases, 1):
                for side, asker in {"loop": loop, "one shot": one_shot}.items():
                    result = await answer(asker, case["question"], k=k)
                    for mark, count in marks(case, result).items():
                        totals.setdefault(mark, {"one shot": 0, "loop": 0})[side] += count
                    if log:
                        with log.open("a") as lines:
                            print(
                                json.dumps(case | {"side": side, "result": result.model_dump()}), file=lines
                            )
                print(f"{number}/{len(cases)} {case['question']}", file=sys.stderr)
        finally:
            await loop.opensearch.indices.delete(index=f"{loop.config.prefix}.*")
    return totals


def main(
    opensearch: Annotated[str, typer.Option(help="An OpenSearch with k-NN.")],
    ollama: Annotated[str, typer.Option(help="Serves all-minilm:l12 and the LLM.")],
    model: str = "smollm2:360m",
    k: int = 5,
    context_tokens: int = 4096,
    max_attempts: int = 4,
    max_tokens: int = 512,
    time_budget: Annotated[
        str, typer.Option(help="Ample, so that the machine's speed plays no part.")
    ] = "30m",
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
        "llm": {"url": ollama, "model": model, "timeout": time_budget, "contextTokens": context_tokens},
        "answers": {"timeBudget": time_budget, "maxAttempts": max_attempts, "maxTokens": max_tokens},
    }
    print("| | One shot | Loop |\n|---|---|---|")
    for mark, sides in sorted(asyncio.run(compare(spec, k, log)).items()):
        print(f"| {mark} | {sides['one shot']} | {sides['loop']} |")


if __name__ == "__main__":
    typer.run(main)
