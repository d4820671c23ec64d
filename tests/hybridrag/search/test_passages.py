"""The passages of a search, in both engines, with the real MiniLM."""

import pytest

from hybridrag.filters import Filter
from hybridrag.passages.passage import Passage
from hybridrag.records import Document, DocumentSummary
from hybridrag.search.passages import best_first
from hybridrag.search.retrieval import Candidate, Match
from testkit.scopes import FilterScope

FIX = "To mend it, delete the claim, and you are then required to restart every replica by hand."
RUNBOOK = f"""# Runbook

## Backups

Backups run at midnight and are kept for thirty days in the bucket.

## When the disk is full

{" ".join(f"Sign {n} of a full disk is that writes to volume {n} are refused." for n in range(12))}

{FIX}

## Certificates

A certificate is renewed seven days before it expires.
"""
DOCUMENTS = [
    Document(
        id="ops/runbook.md", path="ops/runbook.md", title="Runbook", body=RUNBOOK, url="https://d.example/r"
    ),
    Document(
        id="ops/old.pdf",
        path="ops/old.pdf",
        body="Cover.\fA full disk stops writes.\f",
        url="https://d.example/o",
    ),
    Document(
        id="cats", title="Cats", body="The kitten sleeps on a warm windowsill.", metadata={"kind": "pet"}
    ),
]


@pytest.fixture(params=["structure", "windows"])
async def collection(request, make_client, engine):
    collection = (await make_client(**engine, retrieval={"splitter": request.param})).index()
    await collection.write(DOCUMENTS)
    return collection


async def test_passages_share_the_budget_are_joined_and_point_into_their_document(collection):
    bodies = {document.id: document.body for document in DOCUMENTS}
    for budget in (0, 30, 600, 6000):
        hits = (await collection.search("how do I mend a full disk", max_characters=budget)).hits
        assert sum(len(passage.text) for hit in hits for passage in hit.passages) <= budget
        assert len(hits) == 3 and all(hit.passage for hit in hits)
        assert all(bodies[hit.id].startswith(p.text, p.offset) for hit in hits for p in hit.passages)
        if budget == 600:
            # The last hit gets only what is too little for another passage of the better ones.
            used = sum(len(passage.text) for hit in hits[:-1] for passage in hit.passages)
            tight = (await collection.search("how do I mend a full disk", max_characters=used)).hits
            assert used > 400 and [bool(hit.passages) for hit in tight] == [True, True, False]
    by_id = {hit.id: hit for hit in hits}
    assert any("Sign 0" in p.text and FIX in p.text for p in by_id["ops/runbook.md"].passages)
    assert (by_id["ops/old.pdf"].passages[0].page, by_id["ops/old.pdf"].passages[0].url) == (
        2,
        "https://d.example/o#page=2",
    )


def test_of_two_equal_passages_the_one_beside_the_best_comes_first():
    scores = {0: 5, 3: 9, 4: 5, 7: 1}
    matches = [Match("key", at, Passage(f"passage {at}"), score) for at, score in scores.items()]
    found = [
        Candidate(
            "key",
            1,
            DocumentSummary(id="a", title="", source="api"),
            by_keyword=matches,
            by_vector=[],
            copies=[],
        )
    ]
    assert [piece.text[-1] for _, piece in best_first(found, 4)] == ["3", "4", "0", "7"]


async def test_a_passage_has_its_headings_and_a_link_to_its_section(client):
    await client.collection().write(DOCUMENTS)
    [hit] = (await client.collection().search("when is a certificate renewed", k=1)).hits
    best = hit.passages[0]
    assert (best.heading, best.url) == ("Runbook > Certificates", "https://d.example/r#certificates")
    assert best.text == "## Certificates\n\nA certificate is renewed seven days before it expires."


async def test_a_path_is_a_prefix_or_one_document(stack):
    await stack.collection().write(DOCUMENTS)

    async def ids(path):
        return {hit.id for hit in (await stack.collection().search("disk", where=Filter(path=path))).hits}

    assert await ids("ops/") == {"ops/runbook.md", "ops/old.pdf"}
    assert (await ids("ops/old.pdf"), await ids("cats"), await ids("*")) == ({"ops/old.pdf"}, {"cats"}, set())
    view = stack.index().within(FilterScope(path="ops/r"))
    assert [document.id async for document in view.read(d.key for d in DOCUMENTS)] == ["ops/runbook.md"]


async def test_a_filter_that_names_what_no_document_has_is_named(stack):
    await stack.collection().write(DOCUMENTS)

    async def warning(**where):
        return (await stack.collection().search("disk", where=Filter(**where))).warning

    assert "metadata key 'knid'" in await warning(metadata={"kind": "pet", "knid": "pet"})
    assert "starts with 'opps/'" in await warning(path="opps/")
    assert "that value for the metadata key 'kind'" in await warning(metadata={"kind": "plant"})


async def test_passages_come_by_keyword_while_the_model_is_down(stack, embedder):
    await stack.collection().write(DOCUMENTS)
    embedder.before = lambda _: 503
    results = await stack.collection().search("midnight")
    assert "by keyword only" in results.warning and not results.weak
    assert results.hits[0].passages[0].heading == "Runbook > Backups"


@pytest.mark.usefixtures("ml_plugins")
async def test_a_plain_client_still_gets_passages_vectors_hybrid_search_and_rag(
    make_client, model_archive, models
):
    archive = {"url": model_archive.url, "sha256": model_archive.sha256}
    client = await make_client(embedding={"archive": archive}, llm=models.spec["llm"])
    collection, opensearch, body = client.index(), client.opensearch, f"😀 {RUNBOOK}"
    assert (await collection.meta()).embedder.splitter == "structure"
    await opensearch.index(
        index=collection.name, id="p", body={"title": "Runbook", "body": body}, refresh=True
    )

    [stored] = [document async for document in collection.scan(vectors=True)]
    assert len(stored.passages) > 2 and all(len(passage.vector) == 384 for passage in stored.passages)
    [hit] = (await collection.search("storage has run out")).hits
    assert hit.passages and all(body.startswith(p.text, p.offset) and not p.heading for p in hit.passages)

    neural = {"neural": {"passages.vector": {"query_text": "storage has run out", "k": 10}}}
    halves = [{"match": {"body": "storage"}}, {"nested": {"path": "passages", "query": neural}}]
    reply = await opensearch.search(
        index=collection.name,
        search_pipeline=f"{collection.name}.rag",
        body={
            "query": {"hybrid": {"queries": halves}},
            "ext": {"generative_qa_parameters": {"llm_question": "Why?"}},
        },
    )
    assert [found["_id"] for found in reply["hits"]["hits"]] == ["p"]
    assert reply["ext"]["retrieval_augmented_generation"]["answer"] and "thirty days" in str(models.requests)
