"""How well each bundled model ranks collections in other languages."""

from bench.corpus import halves
from bench.rig import Rig, Skip
from bench.rows import Row, Rows
from hybridrag.models.names import DEFAULT, MULTILINGUAL
from hybridrag_cli.inputs.evaluation import read_beir

TARGET = 0.95


async def languages(rig: Rig) -> Rows:
    """Only the model differs from the defaults, so the keyword half still takes the text for English."""
    if not rig.languages:
        raise Skip("it needs --language")
    for folder in rig.languages:
        for engine in ["Direct", "Pipelines"] if rig.has_plugins else ["Direct"]:
            scores = []
            for model in (MULTILINGUAL, DEFAULT):
                async with rig.stack(rig.on_own_server(engine, model)) as client:
                    rig.sync(client.config, next(folder.glob("corpus.jsonl*")))
                    with rig.mcp(client.config) as url:
                        scores.append(rig.evaluate(url, folder)["nDCG@10"])
                    keywords, _ = await halves(client, *read_beir(folder, "test"))
            ours, default = scores
            measure = f"`{engine}`, {folder.name}: nDCG@10 with the multilingual model, against the default"
            yield Row(measure, f"{ours:.4f}", f"{default:.4f}", "", f"≥ {TARGET}", ours >= TARGET)
            measure = "With the default model, against keywords alone"
            yield Row(measure, f"{default:.4f}", f"{keywords:.4f}", "", "no lower", default >= keywords)
