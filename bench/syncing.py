"""How fast documents go in, against the speed of the model alone, and on one pod against two."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx

from bench.rig import Rig, peak_mib, timed
from bench.rows import Rows, compared, stated
from hybridrag.api.client import Client
from hybridrag.index.layout import Embedder
from hybridrag.index.reader import in_batches
from hybridrag.models import names, store
from hybridrag.passages.embedded import embedded_passage
from hybridrag.spec import Spec
from hybridrag.values import Json
from testkit.double.service import service
from testkit.servers.models import ModelServer

WARM_UP = 300


def _passages(rig: Rig) -> list[str]:
    split, (_, documents) = Embedder.of(Spec()).split, rig.sample(rig.documents)
    return [embedded_passage("", one.title, piece) for one in documents for piece in split(one.body)]


def _alone(python: Path | str, script: str, model: Path | str | None, texts: list[str]) -> float:
    command = [python, Path(__file__).with_name(script), model]
    return len(texts) / float(subprocess.check_output(command, input=json.dumps(texts).encode()))


async def _seconds(rig: Rig, spec: Json, documents: int, models_url: str | None = None) -> float:
    async with rig.stack(spec, models_url) as client:
        return (await asyncio.to_thread(rig.sync, client.config, rig.sample(documents)[0])).seconds


async def sync(rig: Rig) -> Rows:
    """`Pipelines` runs only with OPENSEARCH_HOME, and sentence-transformers only with --peer."""
    texts, archive = _passages(rig), store.find(names.DEFAULT, names.BUNDLED[names.DEFAULT])
    engines = {"`Direct`": rig.direct} | ({"`Pipelines`": rig.pipelines} if rig.has_plugins else {})
    baselines = {"onnxruntime in int8 alone": (0.75, sys.executable, "runtime.py", archive)}
    if rig.peer:
        baselines["sentence-transformers"] = (3.5, rig.peer, "peer.py", names.DEFAULT)
    for spec in engines.values():
        await _seconds(rig, spec, WARM_UP)
    speeds: dict[str, list[float]] = {name: [] for name in engines | baselines}
    for _ in range(rig.rounds):
        for name, (_, *program) in baselines.items():
            speeds[name].append(_alone(*program, texts))
        for name, spec in engines.items():
            speeds[name].append(len(texts) / await _seconds(rig, spec, rig.documents))
    for engine in engines:
        for baseline, (target, *_) in baselines.items():
            measure = f"{engine}: sync of {rig.documents:,} documents, against {baseline}"
            yield compared(measure, speeds[engine], speeds[baseline], "passages/s", at_least=target)


async def pods(rig: Rig) -> Rows:
    """Each server is held to a core of its own. OpenSearch and the Job run on any."""
    count, speeds = len(_passages(rig)), {2: [], 1: []}
    with ExitStack() as running:
        servers = [
            running.enter_context(ModelServer(rig.folder(), "--threads=1", core=core)) for core in (0, 1)
        ]
        await _seconds(rig, rig.direct, WARM_UP, servers[0].url)
        for pods in [*speeds] * rig.rounds:
            async with (
                service([server.url for server in servers[:pods]]) as url,
                rig.stack(rig.direct | {"models": {"maxReplicas": pods}}, url) as client,
            ):
                rig.start_sync(client.config, rig.sample(rig.documents)[0]).communicate()
                with timed(seconds := []):
                    await asyncio.to_thread(rig.embed, client.config)
                speeds[pods].append(count / seconds[0])
    measure = f"Embedding {rig.documents:,} documents on two pods with a core each, against one"
    yield compared(measure, speeds[2], speeds[1], "passages/s", at_least=1.7)


async def model_memory(rig: Rig) -> Rows:
    for model in names.BUNDLED:
        with ModelServer(rig.folder(), model) as server:
            spec = {"inference": "Direct", "embedding": {"model": model}}
            speed = len(_passages(rig)) / await _seconds(rig, spec, rig.documents, server.url)
            memory = f"{peak_mib(server.process.pid):.0f} MiB at {speed:.0f} passages/s"
        yield stated(f"Peak memory of the model server in a sync, with {model}", memory)


async def _ollama_alone(client: Client, texts: list[str]) -> float:
    batches = in_batches(texts, 64)

    async def lane() -> None:
        for batch in batches:
            await client.endpoint(client.spec.embedding).embed(batch, 600)

    with timed(seconds := []):
        await asyncio.gather(lane(), lane())
    return len(texts) / seconds[0]


async def ollama(rig: Rig) -> Rows:
    """The tests' model keeps to one thread, which would leave the sync a core to itself."""
    texts, spec, model = _passages(rig), rig.through_ollama, {"model": "all-minilm:every-core"}
    ours, theirs = [], []
    with httpx.Client(base_url=rig.ollama_url, trust_env=False) as server:
        variant = {"from": spec["embedding"]["model"], "parameters": {"num_thread": os.cpu_count()}}
        server.post("/api/create", json=model | variant).raise_for_status()
        spec["embedding"] |= model
        try:
            for _ in range(rig.rounds):
                async with rig.stack(spec) as client:
                    theirs.append(await _ollama_alone(client, texts))
                ours.append(len(texts) / await _seconds(rig, spec, rig.documents))
        finally:
            server.request("DELETE", "/api/delete", json=model)
    measure = f"`Direct` with Ollama: sync of {rig.documents:,} documents, against Ollama alone"
    yield compared(measure, ours, theirs, "passages/s", at_least=0.9)
