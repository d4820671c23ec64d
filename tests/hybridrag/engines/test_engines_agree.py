"""`Direct` copies the arithmetic and the chunking of OpenSearch's plugins. These tests hold it to them."""

import pytest

from hybridrag.engines.pipelines.ml_commons import MlCommons
from hybridrag.filters import Filter
from hybridrag.index.inspection import inspect
from hybridrag.index.layout import Embedder
from hybridrag.passages.windows import split
from hybridrag.records import Document
from testkit.cache import ROOT

ARTICLES = [
    Document(id=path.name, body=path.read_text()) for path in sorted(ROOT.glob("examples/articles/*.md"))[:12]
]
QUERIES = ["how are rare terms weighted", "BM25", "approximate nearest neighbours in a graph", "feline"]


@pytest.mark.parametrize("fusion", ["z_score", "min_max", "rrf"])
async def test_both_engines_score_alike_given_the_same_vectors(
    make_client, model_archive, monkeypatch, fusion
):
    retrieval = {"fusion": fusion, "keywordWeight": 0.4}
    archive = {"url": model_archive.url, "sha256": model_archive.sha256}
    pipelines = await make_client(embedding={"archive": archive}, retrieval=retrieval)
    await pipelines.collection().write(ARTICLES)
    ml = MlCommons(pipelines.opensearch, "fixtures")
    [model] = (await ml.inventory()).of(ml.group_of(Embedder.of(pipelines.spec)))

    async def embed(_, texts, timeout):
        return [await ml.embed(model.id, text) for text in texts]

    monkeypatch.setattr("hybridrag.models.endpoints.Endpoint.embed", embed)
    direct = await make_client(inference="Direct", embedding={"url": "http://unused"}, retrieval=retrieval)
    stored = [document async for document in pipelines.index().scan(vectors=True)]
    same = {"embedder": Embedder.of(direct.spec).id}
    await direct.collection().write(document.model_copy(update=same) for document in stored)

    for query in QUERIES:
        ours, theirs = [(await client.collection().search(query, 3)).hits for client in (direct, pipelines)]
        assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], rel=1e-3)
        assert (ours[0].id, ours[0].passage) == (theirs[0].id, theirs[0].passage)
        assert ours[0].passages == theirs[0].passages


async def test_the_ingest_pipeline_cuts_the_same_windows_as_the_writer(make_client, model_archive):
    client = await make_client(
        embedding={"archive": {"url": model_archive.url, "sha256": model_archive.sha256}}
    )
    for article in ARTICLES:
        await client.opensearch.index(index=client.index().name, body={"body": article.body})
    stored = [document async for document in client.index().scan(vectors=True)]
    assert len(stored) == len(ARTICLES)
    assert all([p.text for p in d.passages] == [text for text, _ in split(d.body, 50)] for d in stored)


async def test_the_ingest_pipeline_reads_dates_and_marks_as_the_writer_does(make_client, model_archive):
    client = await make_client(
        embedding={"archive": {"url": model_archive.url, "sha256": model_archive.sha256}}
    )
    index = client.index()
    dates = [
        "2025-03-14T09:00:00Z",
        "2025-03-14",
        "0001-01-01",
        "1970-01-01",
        "2025-02-30",
        "last spring",
        {"a": 1},
    ]
    for id, updated in enumerate(dates):
        record = {"body": "The same text.", "updated": updated, "outdated": [True, "true"][id > 0]}
        await client.opensearch.index(index=index.name, id=id, body=record, refresh=True)
    assert [one.is_whole async for one in inspect(index, await index.keys())] == [True] * len(dates)
    [hit] = (await index.search("text", where=Filter(updated_after="1900"))).hits
    assert (hit.id, hit.updated, [(one.id, one.outdated) for one in hit.copies]) == (
        "1",
        dates[1],
        [("0", True)],
    )
