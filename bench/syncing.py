"""How fast documents go in, against the speed of the model alone."""

import asyncio
import json
import os
import subprocess
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import httpx

from bench.rig import Rig, Skip, timed
from bench.rows import Rows, compared
from hybridrag.api.client import Client
from hybridrag.index.layout import Embedder
from hybridrag.index.reader import in_batches
from hybridrag.passages.embedded import embedded_passage
from hybridrag.values import Json
from testkit.servers.archive import archive_file

WARM_UP = 100
TARGET = 0.9

Alone = Callable[[Client, list[str]], Awaitable[float]]
"""The seconds that it takes to embed these texts and do nothing else."""


async def _onnxruntime(archive: Path, _: Client, texts: list[str]) -> float:
    command = ["uv", "run", "--quiet", "--script", Path(__file__).with_name("runtime.py"), archive]
    return float(subprocess.check_output(command, input=json.dumps(texts).encode()))


async def _server(client: Client, texts: list[str]) -> float:
    """Through the API of the engine's model server, which is kept as busy as a sync keeps it."""
    index, engine = client.index(), client.engines[client.spec.inference]
    embedder, batches, seconds = (await index.meta()).embedder, in_batches(texts, 64), []

    async def lane() -> None:
        for batch in batches:
            await engine.embed(index.index_name, embedder, batch, 600)

    with timed(seconds):
        await asyncio.gather(*(lane() for _ in range(engine.concurrency)))
    return seconds[0]


async def _measure(rig: Rig, name: str, spec: Json, baselines: dict[str, Alone]) -> Rows:
    file, documents = rig.sample(rig.documents)
    async with rig.stack(spec) as client:
        rig.sync(client.config, rig.sample(WARM_UP)[0])
    embedder = Embedder.of(client.spec)
    texts = [
        embedded_passage("", one.title, piece) for one in documents for piece in embedder.split(one.body)
    ]
    ours: list[float] = []
    theirs: dict[str, list[float]] = {baseline: [] for baseline in baselines}
    for _ in range(rig.rounds):
        async with rig.stack(spec) as client:
            for baseline, alone in baselines.items():
                theirs[baseline].append(len(texts) / await alone(client, texts))
            ours.append(len(texts) / rig.sync(client.config, file).seconds)
    for baseline, speeds in theirs.items():
        measure = f"{name}: sync of {rig.documents:,} documents, against {baseline}"
        yield compared(measure, ours, speeds, "passages/s", at_least=TARGET)


def _in_ml_commons(rig: Rig, name: str, archive: Path) -> Rows:
    baselines = {"onnxruntime alone": partial(_onnxruntime, archive), "ML Commons alone": _server}
    return _measure(rig, name, rig.with_archive(archive), baselines)


def pipelines(rig: Rig) -> Rows:
    return _in_ml_commons(rig, "`Pipelines`, fp32", archive_file())


def int8(rig: Rig) -> Rows:
    if not rig.int8:
        raise Skip("it needs --int8")
    return _in_ml_commons(rig, "`Pipelines`, int8", rig.int8)


async def direct(rig: Rig) -> Rows:
    """The tests' model keeps to one thread, which would leave the sync a core to itself."""
    spec, model = rig.direct, {"model": "all-minilm:every-core"}
    with httpx.Client(base_url=rig.ollama_url, trust_env=False) as ollama:
        variant = {"from": spec["embedding"]["model"], "parameters": {"num_thread": os.cpu_count()}}
        ollama.post("/api/create", json=model | variant).raise_for_status()
        try:
            spec["embedding"] |= model
            async for row in _measure(rig, "`Direct`", spec, {"Ollama alone": _server}):
                yield row
        finally:
            ollama.request("DELETE", "/api/delete", json=model)
