"""The whole data set: how its sync scales, what a second sync costs, and nDCG@10."""

from bench.rig import Rig, Skip
from bench.rows import Row, Rows, bounded, compared, weak_rows
from hybridrag.api.client import Client
from hybridrag.search.queries import best_passage, by_keyword, nearest
from hybridrag.search.retrieval import embed_queries
from hybridrag.values import Json
from hybridrag_cli.commands.evaluate import score
from hybridrag_cli.inputs import beir

TARGET = 0.72
INT8_LOSS = 0.005


async def halves(client: Client, queries: dict[str, str], judgments: beir.Judgments) -> tuple[float, float]:
    """Keywords alone and vectors alone: the two queries that the product fuses."""
    collection = client.collection()
    meta = await collection.meta()
    rankings: tuple[dict[str, list[str]], ...] = ({}, {})
    for id, text in queries.items():
        [vector] = await embed_queries(
            collection.index_name, client.engines[client.spec.inference], meta, [text]
        )
        keywords, by_meaning = by_keyword(text, meta.languages), best_passage(nearest(vector, 100, []))
        for ranking, query in zip(rankings, (keywords, by_meaning), strict=True):
            body = {"size": 10, "query": query, "_source": False, "docvalue_fields": ["id"]}
            found = await client.opensearch.search(index=client.collection().name, body=body)
            ranking[id] = [hit["fields"]["id"][0] for hit in found["hits"]["hits"]]
    keyword, vector = (score(ranking, judgments, 10)["nDCG@10"] for ranking in rankings)
    return keyword, vector


async def _measure(rig: Rig, name: str, spec: Json, least: float) -> Rows:
    queries, judgments = beir.read(rig.data, "test")
    count = len(rig.sample(None)[1])
    async with rig.stack(spec) as client:
        tenth = rig.sync(client.config, rig.sample(count // 10)[0])
    async with rig.stack(spec) as client:
        first = rig.sync(client.config, rig.corpus)
        measure = f"{name}: sync of {count:,} documents, against a tenth of them"
        yield compared(measure, [first.seconds], [tenth.seconds], "s", at_most=11)
        yield bounded("Its peak memory", [first.peak_mib], "MiB", 300)

        again = [rig.sync(client.config, rig.corpus) for _ in range(rig.rounds)]
        times = [run.seconds for run in again], [first.seconds] * rig.rounds
        yield compared("The same sync with nothing changed, against the first", *times, "s", at_most=0.02)
        yield bounded("Written by it", [run.report["written"] for run in again], "documents", 0)

        with rig.mcp(client.config) as url:
            own = rig.evaluate(url, rig.data)
            foreign = {folder.name: rig.evaluate(url, folder, "-k", "5") for folder in rig.evidence}
        keyword, vector = await halves(client, queries, judgments)
    for row in weak_rows(own, foreign):
        yield row
    hybrid = rig.scores[name] = own["nDCG@10"]
    alone = f"keywords {keyword:.4f}, vectors {vector:.4f}"
    met = hybrid >= least and hybrid > max(keyword, vector)
    yield Row(f"{name}: nDCG@10", f"{hybrid:.4f}", alone, "", f"≥ {least:.4f}", met)


def fp32_corpus(rig: Rig) -> Rows:
    return _measure(rig, "`Pipelines`", rig.pipelines, TARGET)


def int8_corpus(rig: Rig) -> Rows:
    """Held to the score of fp32, if this run has measured that."""
    if not rig.int8:
        raise Skip("it needs --int8")
    least = rig.scores.get("`Pipelines`", TARGET + INT8_LOSS) - INT8_LOSS
    return _measure(rig, "`Pipelines`, int8", rig.with_archive(rig.int8), least)


def direct_corpus(rig: Rig) -> Rows:
    return _measure(rig, "`Direct`", rig.direct, TARGET)
