"""How fast documents go in."""

from bench.rig import Rig, timed
from bench.rows import Rows, compared
from hybridrag.index.layout import Embedder
from hybridrag.passages.embedded import embedded_piece
from hybridrag.values import Json

WARM_UP = 10


async def _one_by_one(rig: Rig) -> float:
    """Documents a second, as a plain client sends them through the ingest pipeline."""
    seconds: list[float] = []
    async with rig.stack(rig.pipelines) as client:
        with timed(seconds):
            for document in rig.sample(rig.documents)[1]:
                body = {"title": document.title, "body": document.body}
                await client.opensearch.index(index=client.collection().name, id=document.id, body=body)
    return rig.documents / seconds[0]


async def _synced(rig: Rig, spec: Json, count: int) -> float:
    async with rig.stack(spec) as client:
        return count / rig.sync(client.config, rig.sample(count)[0]).seconds


async def pipelines(rig: Rig) -> Rows:
    variants = {"`Pipelines` sync": (rig.pipelines, 1.5)}
    if rig.int8:
        variants["`Pipelines` sync, int8"] = (rig.with_archive(rig.int8), 3.3)
    speeds: dict[str, list[float]] = {name: [] for name in variants}
    baseline = []
    for spec, _ in variants.values():
        await _synced(rig, spec, WARM_UP)
    for _ in range(rig.rounds):
        baseline.append(await _one_by_one(rig))
        for name, (spec, _) in variants.items():
            speeds[name].append(await _synced(rig, spec, rig.documents))
    for name, (_, target) in variants.items():
        measure = f"{name}, {rig.documents} documents, against one a request in fp32"
        yield compared(measure, speeds[name], baseline, "docs/s", at_least=target)


async def direct(rig: Rig) -> Rows:
    speeds, seconds = [], []
    for _ in range(rig.rounds):
        async with rig.stack(rig.direct) as client:
            embedder = Embedder.for_new_index(client.spec)
            texts = [
                embedded_piece("", document.title, piece)
                for document in rig.sample(rig.documents)[1]
                for piece in embedder.split(document.body)
            ]
            with timed(seconds):
                for start in range(0, len(texts), 64):
                    await client.endpoint(embedder).embed(texts[start : start + 64], 600)
        speeds.append(await _synced(rig, rig.direct, rig.documents))
    measure = f"`Direct` sync, {rig.documents} documents, against Ollama alone"
    yield compared(measure, speeds, [rig.documents / s for s in seconds], "docs/s", at_least=0.9)
