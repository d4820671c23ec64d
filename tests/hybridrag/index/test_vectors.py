"""Only what changed is embedded, in both engines and both formats."""

import pytest

from hybridrag.index.vectors import TEXTS_PER_CALL
from hybridrag.records import Document
from hybridrag.sync.recipe import Recipe
from testkit.samples import write
from testkit.syncing import documents, sync

LINES = [
    f"Rule {n} says that valve {n * 7} must be checked before shift {n % 13} begins." for n in range(4300)
]


def manual(lines):
    return "# Manual\n\n" + "".join(
        line + ("\n\n" if sum(line.encode()) % 3 == 0 else "\n") for line in lines
    )


@pytest.fixture
def calls(monkeypatch):
    """`calls(client)` gives a list that collects the texts of each call to the embedding model."""

    def watch(client):
        engine, seen = client.engines[client.spec.inference], []
        embed = engine.embed_passages

        async def counting(index, meta, texts):
            seen.append(texts)
            return await embed(index, meta, texts)

        monkeypatch.setattr(engine, "embed_passages", counting)
        return seen

    return watch


async def test_a_one_line_edit_of_300000_characters_embeds_at_most_five_passages(stack, calls, tmp_path):
    seen = calls(stack)
    assert len(manual(LINES)) > 300_000
    await sync(stack, write(tmp_path, {"manual.md": manual(LINES)}))
    assert len(seen) > 100 and max(map(len, seen)) == TEXTS_PER_CALL

    lines = list(LINES)
    for at, removed, added in [
        (2000, 1, ["Rule 2000 is void."]),
        (3, 0, ["\nA new paragraph.\n"]),
        (40, 1, []),
    ]:
        seen.clear()
        lines[at : at + removed] = added
        await sync(stack, write(tmp_path, {"manual.md": manual(lines)}))
        assert 1 <= sum(map(len, seen)) <= 5
    assert (await documents(stack))["manual.md"].body == manual(lines).strip()


async def test_an_edit_a_link_metadata_and_a_rename_embed_only_new_text(client, calls, tmp_path):
    write(tmp_path, {"a.md": manual(LINES[:60])})
    await sync(client, tmp_path)
    [before] = [document async for document in client.index().scan(vectors=True)]
    seen = calls(client)

    recipe = Recipe("docs", "cli", metadata={"team": "ops"}, link="https://docs.example/{stem}")
    assert (await sync(client, tmp_path, recipe)).written == 1
    (tmp_path / "a.md").rename(tmp_path / "b.md")
    assert (await sync(client, tmp_path, recipe)).deleted == 1

    [after] = [document async for document in client.index().scan(vectors=True)]
    assert (seen, after.url, after.passages) == ([], "https://docs.example/b", before.passages)
    await sync(client, write(tmp_path, {"b.md": manual(["A new paragraph.\n", *LINES[:60]])}), recipe)
    assert 1 <= sum(map(len, seen)) <= 5 < len(after.passages)


async def test_a_new_title_is_embedded_with_every_passage(stack, embedder):
    document = Document(id="a", title="Old", body=manual(LINES[:60]))
    await stack.collection().write([document])
    await stack.collection().write([document.model_copy(update={"title": "New"})])
    titles = [text[:3] for text in embedder.texts]
    assert titles.count("New") == titles.count("Old") > 5


async def test_an_index_of_windows_embeds_nothing_for_new_metadata(make_client, engine, calls):
    client = await make_client(**engine, retrieval={"splitter": "windows"})
    document = Document(id="a", title="Manual", body=manual(LINES[:20]))
    await client.collection().write([document])
    seen = calls(client)
    await client.collection().write([document.model_copy(update={"metadata": {"team": "ops"}})])
    [stored] = [document async for document in client.index().scan(vectors=True)]
    assert (seen, stored.metadata) == ([], {"team": "ops"})
    assert {frozenset(passage.model_fields_set) for passage in stored.passages} == {
        frozenset(["text", "digest", "vector"])
    }


async def test_a_long_document_goes_on_where_a_failure_stopped_it(stack, embedder):
    turns = iter(range(1, 1000))
    embedder.before = lambda _: next(turns) % 4 == 0 and 503
    # With no patience for a standstill, only progress keeps it going.
    assert await stack.index().write([Document(id="a", body=manual(LINES[:400]))], patience=2) == []
    assert len(embedder.texts) == len(set(embedder.texts)) > 60


async def test_a_passage_with_more_tokens_than_the_model_reads_is_stored_whole(client):
    body = "Supported: ✅ " + "a.b-c " * 70
    assert (
        await client.collection().write([Document(id="dense", body=body), Document(id="b", body="Tea.")])
        == []
    )
    [hit] = (await client.collection().search("supported", k=1)).hits
    assert hit.passage == body.strip()
