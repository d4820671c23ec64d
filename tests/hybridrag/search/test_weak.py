"""When a search is called weak, in both engines, with the real MiniLM."""

import pytest

from hybridrag.caveats import FEW_WORDS
from hybridrag.errors import ModelError
from hybridrag.records import Document
from testkit.cache import ROOT
from testkit.syncing import embed as embed_backlog

ARTICLES = [Document(id=p.name, body=p.read_text()) for p in sorted(ROOT.glob("examples/articles/*.md"))[:8]]
PART = Document(id="parts", body="Ticket QX7-44190 is closed. The kettle was replaced.")
OFF_TOPIC = "Which wine goes with roast lamb at a wedding in 2019?"


@pytest.fixture
async def collection(client):
    await client.collection().write([*ARTICLES, PART])
    return client.index()


async def test_only_a_query_on_another_subject_is_weak(collection):
    results = await collection.search(OFF_TOPIC)
    assert results.weak and results.hits and "Nothing found is close" in results.warning
    for query in ("How does BM25 weigh rare terms?", "cope with typing mistakes in a query", "kettle"):
        results = await collection.search(query)
        assert (results.weak, results.warning) == (False, None), query


async def test_in_a_language_that_the_model_does_not_read_only_the_words_count(collection):
    await collection.write(
        [Document(id="reise", body="Die Reisekosten sind bis zum Monatsende einzureichen.")]
    )
    results = await collection.search("Bis wann muss ich meine Reisekostenabrechnung einreichen?")
    assert (results.hits[0].id, results.weak) == ("reise", False)
    results = await collection.search("Welcher Wein passt am besten zu einem Lammbraten?")
    assert (results.weak, results.warning) == (True, FEW_WORDS)


async def test_a_rare_identifier_that_a_hit_holds_is_never_weak(collection):
    assert not (await collection.search(f"{OFF_TOPIC} QX7-44190")).weak
    assert (await collection.search(f"{OFF_TOPIC} QX9-11111")).weak


async def test_nothing_is_weak_while_vectors_are_missing(collection):
    await collection.write([Document(id="blank", title="No words", body=" ")])
    assert (await collection.search(OFF_TOPIC, k=1)).weak
    record = Document(id="late", body="Merlot suits mutton.").record()
    await collection.opensearch.index(
        index=collection.name, id="late", body=record, pipeline="_none", refresh=True
    )
    assert not (await collection.search(OFF_TOPIC, k=1)).weak


async def test_a_document_that_the_model_refuses_leaves_other_searches_weak(client, collection, monkeypatch):
    engine = client.engines[client.spec.inference]
    embed = engine.embed_passages

    async def refusing(index, embedder, texts):
        if any("Zorblax" in text for text in texts):
            raise ModelError("It is filtered.", status=400)
        return await embed(index, embedder, texts)

    monkeypatch.setattr(engine, "embed_passages", refusing)
    await collection.write([Document(id="bad", body="Zorblax valves leak at a wedding.")], embeds=False)
    assert (await embed_backlog(client)).refusals

    results = await collection.search(OFF_TOPIC, k=10)
    assert results.weak and not results.unfinished and "bad" in [hit.id for hit in results.hits]
    results = await collection.search("zorblax valves")
    assert not results.warning and "bad" in [hit.id for hit in results.hits]
