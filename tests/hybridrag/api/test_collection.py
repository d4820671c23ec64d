"""One suite for both engines, on real OpenSearch with the real MiniLM."""

import time

import pytest

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter
from hybridrag.records import Document
from hybridrag.runtime.config import Config

FILLER = "Gardens need water, light and patient weeding through every season of the year. "
LIBRARY = [
    Document(id="cats", title="Cats", body="The kitten sleeps on a warm windowsill and purrs."),
    Document(id="tax", title="Income tax", body="File your return before April, or pay a penalty."),
    Document(id="rail", title="Railways", body="Locomotives haul freight wagons across the continent."),
    Document(id="blank", title="Zeppelins", body=" \n"),
    Document(
        id="docs/long é.pdf",
        source="manuals",
        origin="spec",
        title="Garden manual",
        body=f"{FILLER * 9}\f\f{FILLER * 9}\f{FILLER * 5}Ticket ZX9041 is closed. {FILLER * 5}\f",
        metadata={"team": ["green", "blue"], "a=b": 1},
    ),
    Document(id="zh", title="检索", body="倒排索引把每个词映射到包含它的文档。" * 8 + "熊猫吃竹子。"),
]


@pytest.fixture
async def library(client):
    collection = client.index()
    assert await collection.write(LIBRARY) == []
    return collection


async def top(collection, query, **options):
    results = await collection.search(query, **options)
    assert results.warning is None
    return results.hits[0]


async def test_documents_are_found_by_meaning_by_title_and_without_spaces(library):
    assert (await top(library, "feline napping")).id == "cats"
    assert (await top(library, "zeppelins")).id == "blank"
    assert "熊猫" in (await top(library, "熊猫")).passage


async def test_an_identifier_deep_in_a_document_gives_its_passage_and_page(library):
    hit = await top(library, "what happened to ZX9041?")
    assert (hit.id, hit.source, hit.page) == ("docs/long é.pdf", "manuals", 4)
    assert "ZX9041" in hit.passage
    assert hit.passage in await library.passages(hit.key)


async def test_an_identifier_at_the_end_of_a_2000_word_query_still_counts(library):
    words = " ".join(f"word{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}" for n in range(2000))
    assert (await top(library, f"{words} ZX9041")).source == "manuals"
    assert (await top(library, "熊猫吃竹子" * 400)).id == "zh"


async def test_filters_match_source_and_metadata_exactly(library):
    async def ids(**where):
        return [hit.id for hit in (await library.search("kitten", where=Filter(**where))).hits]

    assert (
        await ids(sources=["manuals"])
        == await ids(metadata={"team": "blue", "a=b": 1})
        == ["docs/long é.pdf"]
    )
    assert await ids(metadata={"a": "b=1"}) == []
    assert (
        "no document has the source"
        in (await library.search("a", where=Filter(sources=["x"]))).warning.lower()
    )


async def test_documents_come_back_as_they_were_written(library):
    assert sorted([d async for d in library.scan()], key=lambda d: d.id) == sorted(
        LIBRARY, key=lambda d: d.id
    )
    assert {key: entry.hash for key, entry in (await library.listing()).items()} == {
        d.key: d.hash for d in LIBRARY
    }
    await library.delete([LIBRARY[0].key, "absent"])
    assert await library.find("cats") == []
    assert await library.find("tax") == [LIBRARY[1]]


async def test_a_refused_document_does_not_take_its_batch_with_it(client):
    documents = [
        Document(id="x" * 513, body="too long an id"),
        Document(id="emoji", title="😀" * 200, body="a" + "😀" * 700),
        Document(id="huge", body="a" * 5_000_001),
        Document(id="good", body="Use ${parameters.model} and {{this}}."),
    ]
    rejections = await client.collection().write(documents)
    assert {r.document.id[:4] for r in rejections} == {"xxxx", "huge"}
    assert set(await client.index().listing()) == {"emoji", "good"}


async def test_stored_vectors_are_restored_as_they_are(client):
    collection = client.index()
    await collection.write(LIBRARY[:1])
    [stored] = [d async for d in collection.scan(vectors=True)]
    stored.passages[0].text = "kept, so nothing was chunked or embedded again"
    await collection.write([stored])
    assert [d async for d in collection.scan(vectors=True)] == [stored]


async def test_every_language_gets_its_own_stemmer(make_client, engine):
    retrieval = {"languages": ["english", "german"], "keywordWeight": 1, "fusion": "min_max"}
    collection = (await make_client(**engine, retrieval=retrieval)).index()
    await collection.write([Document(id="de", body="Die Häuser"), Document(id="en", body="A house, running")])
    assert ((await top(collection, "Haus")).id, (await top(collection, "runs")).id) == ("de", "en")


@pytest.mark.parametrize(("query", "k"), [(" ", 5), ("a", 0), ("a", 101), ("a" * 30_001, 5)], ids=range(4))
async def test_bad_searches_are_refused_before_any_request(query, k):
    async with Client(Config(name="a", namespace="b", spec={})) as client:
        with pytest.raises(InvalidInput):
            await client.collection().search(query, k)


async def test_an_identifier_in_two_long_documents_outranks_many_short_near_misses(client):
    notes = [Document(id=f"n{n}", body=f"Support ticket {n} is about an error code.") for n in range(20)]
    manuals = [Document(id=f"m{n}", body=f"{FILLER * (30 + n)}Part QX7731 ships. {FILLER}") for n in range(2)]
    await client.collection().write(notes + manuals)
    hits = (await client.collection().search("QX7731", k=2)).hits
    assert {hit.id for hit in hits if "QX7731" in hit.passage} == {"m0", "m1"}


@pytest.mark.parametrize("between", [0, 40])
async def test_of_documents_with_one_id_the_last_is_stored(stack, embedder, between):
    """The first is slow to embed, and its first attempt fails."""
    failures = iter([503])
    embedder.before = lambda texts: "Old." in texts and (time.sleep(0.5) or next(failures, None))
    others = [Document(id=str(n), body=f"Entry {n}.") for n in range(between)]
    assert not await stack.collection().write(
        [Document(id="a", body="Old."), *others, Document(id="a", body="New.")]
    )
    assert [document.body for document in await stack.collection().find("a")] == ["New."]


async def test_one_key_or_one_document_stands_for_itself(stack):
    collection = stack.index()
    for id in ("1", "2", "12"):
        assert not await collection.write(Document(id=id, body="Tea."))
    await collection.delete("12")
    assert sorted(await collection.keys()) == ["1", "2"]


async def test_a_hit_shows_any_title(stack):
    titles = {"empty": "", "long": "Très long. " * 500, "plain": "Tea"}
    await stack.collection().write(
        [Document(id=id, title=title, body="Tea.") for id, title in titles.items()]
    )
    assert {hit.id: hit.title for hit in (await stack.collection().search("tea")).hits} == titles
