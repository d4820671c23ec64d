"""A sync stores the text first. The vectors follow, and never undo a newer write."""

import asyncio
import re
import time

import pytest

from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.filters import Filter
from hybridrag.index.backlog import passages_to_embed
from hybridrag.index.writer import Writer
from hybridrag.readers.walk import Patterns, walk
from hybridrag.records import Document
from hybridrag.state.progress import backlog_of
from hybridrag.sync.outbox import SyncReport
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.run import Sync
from hybridrag.sync.store import Store
from testkit.samples import shelves, write
from testkit.scopes import FilterScope
from testkit.syncing import bodies, hybridrag, start, sync
from testkit.syncing import embed as embed_backlog

PETS = {
    "cats.md": "# Cats\n\nKittens purr when they are content.",
    "rivers.md": "# Rivers\n\nThe delta floods in spring, and error E4711 is shown.",
}
SECTIONS = [f"## Part {n}\n\nValve {n} is checked before shift {n * 3} begins." for n in range(6)]


async def vectors(client, id):
    """By the text of each passage, as OpenSearch has them."""
    [document] = await client.collection().find(id)
    record = (await client.opensearch.get(index=client.index().name, id=document.key))["_source"]
    return {passage["text"]: passage.get("vector") for passage in record["passages"]}


async def test_documents_are_found_by_keyword_before_they_are_embedded(client, tmp_path):
    collection = client.index()
    await sync(client, write(tmp_path, PETS), embeds=False)
    early = await collection.search("E4711")
    assert (early.hits[0].id, "E4711" in early.hits[0].passages[0].text) == ("rivers.md", True)
    assert early.unfinished and not early.weak
    assert early.warning == "2 documents are still to be embedded, and until then found by keyword only."
    assert (await collection.search("feline noises")).unfinished

    again = await sync(client, tmp_path)
    assert (again.written, again.files_parsed) == (0, 0)
    late = await collection.search("a happy young feline")
    assert (late.hits[0].id, late.unfinished) == ("cats.md", False)


@pytest.mark.parametrize("splitter", ["structure", "windows"])
async def test_an_edited_document_keeps_the_vectors_of_its_unchanged_passages(
    make_client, engine, tmp_path, splitter
):
    client = await make_client(**engine, retrieval={"splitter": splitter, "passageWords": 16})
    await sync(client, write(tmp_path, {"a.md": "\n\n".join(["# Manual", *SECTIONS])}))
    before = await vectors(client, "a.md")
    edited = "\n\n".join(["# Manual", *SECTIONS]).replace("Valve 3", "Gauge 3")
    await sync(client, write(tmp_path, {"a.md": edited}), embeds=False)

    meanwhile = await vectors(client, "a.md")
    assert meanwhile == {text: before.get(text) for text in meanwhile}
    assert {"Gauge 3" in text for text, vector in meanwhile.items() if not vector} == {True}
    [hit] = (await client.collection().search("gauge")).hits
    assert "Gauge 3" in hit.passage
    await sync(client, tmp_path)
    assert all((await vectors(client, "a.md")).values())


async def test_a_late_vector_neither_overwrites_an_edit_nor_revives_a_deleted_document(stack, monkeypatch):
    collection, engine = stack.index(), stack.engines["Direct"]
    await collection.write([Document(id=id, body=f"First {id}.") for id in "abc"], embeds=False)
    embed, overtaken = engine.embed_passages, []

    async def slowly(*arguments):
        if not overtaken:
            overtaken.append(await collection.write([Document(id="a", body="Second a.")], embeds=False))
            await collection.delete(["b"])
        return await embed(*arguments)

    monkeypatch.setattr(engine, "embed_passages", slowly)
    assert (await embed_backlog(stack)).is_done
    assert await bodies(stack, "api") == {"a": "Second a.", "c": "First c."}
    assert all((await vectors(stack, "a")).values())


async def test_a_failure_while_the_vectors_catch_up_with_an_edit_does_not_undo_it(stack, monkeypatch):
    collection, engine, put = stack.index(), stack.engines["Direct"], Writer._put
    await collection.write([Document(id="a", body="First.")], embeds=False)
    embed, edits, failures = engine.embed_passages, ["Second."], [Unavailable("It is away.")]

    async def overtaken(*arguments):
        if edits:
            await collection.write([Document(id="a", body=edits.pop())], embeds=False)
        return await embed(*arguments)

    async def failing(writer, batch, *rest):
        if writer.embeds and batch[0].body == "Second." and failures:
            raise failures.pop()
        return await put(writer, batch, *rest)

    monkeypatch.setattr(engine, "embed_passages", overtaken)
    monkeypatch.setattr(Writer, "_put", failing)
    assert (await embed_backlog(stack)).is_done
    assert (await bodies(stack, "api"), failures) == ({"a": "Second."}, [])


async def test_a_document_that_is_edited_faster_than_it_is_embedded_gets_its_vectors(stack, monkeypatch):
    collection, engine, edits = stack.index(), stack.engines["Direct"], []
    embed, has_edited = engine.embed_passages, asyncio.Event()

    async def edit():
        edits.append(f"{shelves('a', 40)}Edit {len(edits)}.")
        await collection.write([Document(id="a", body=edits[-1])], embeds=False)

    async def overtaken(*arguments):
        if len(edits) == 20:
            has_edited.set()
            await asyncio.Future()
        await edit()
        return await embed(*arguments)

    await edit()
    monkeypatch.setattr(engine, "embed_passages", overtaken)
    running = asyncio.create_task(embed_backlog(stack))
    await has_edited.wait()
    running.cancel()
    assert [text for text, vector in (await vectors(stack, "a")).items() if not vector] == ["Edit 19."]


@pytest.mark.parametrize("status", [400, 500])
async def test_only_the_passage_that_the_model_refuses_lacks_a_vector(stack, embedder, status):
    embedder.before = lambda texts: "Shelf a3 " in str(texts) and status
    await stack.collection().write([Document(id="a", body=shelves("a", 20))], embeds=False)
    for _ in range(2):
        [reason] = (await embed_backlog(stack)).refusals.values()
        assert str(status) in reason
    assert [text for text, vector in (await vectors(stack, "a")).items() if not vector] == [
        "Shelf a3 holds 21 a3."
    ]
    assert sum("Shelf" in text for text in embedder.texts) == 19


async def test_a_server_that_refuses_every_text_is_at_fault_and_not_the_documents(stack, embedder):
    await stack.collection().write([Document(id="a", body="Tea.")], embeds=False)
    embedder.before = lambda texts: 400
    with pytest.raises(Unavailable, match="400"):
        await embed_backlog(stack)
    assert (await backlog_of(stack.index())).documents == 1


async def test_the_warning_counts_only_what_the_caller_could_find(stack):
    collection = stack.index()
    await collection.write([Document(id="a", body="Kittens purr.", source="ours")])
    await collection.write([Document(id="b", body="Kittens sleep.", source="theirs")], embeds=False)
    ours = Filter(sources=["ours"])
    assert (await collection.search("kittens")).warning == str(Backlog(1))
    assert not (await collection.search("kittens", where=ours)).unfinished
    assert not (await collection.within(FilterScope(**dict(ours))).search("kittens")).unfinished


async def test_the_estimate_follows_the_pace(stack, monkeypatch):
    monkeypatch.setattr("hybridrag.jobs.job.REPORT_SECONDS", 0.05)
    collection, engine = stack.index(), stack.engines["Direct"]
    await collection.write([Document(id=str(n), body=f"Entry {n}.") for n in range(40)], embeds=False)
    embed, calls = engine.embed_passages, iter(range(100))

    async def only_at_first(index, meta, texts):
        if len(texts) > 1 and next(calls):
            await asyncio.Future()
        return await embed(index, meta, texts)

    monkeypatch.setattr(engine, "embed_passages", only_at_first)
    started, running = time.time(), asyncio.create_task(embed_backlog(stack))
    while not (backlog := await backlog_of(collection)).seconds:
        await asyncio.sleep(0.05)
    # 8 of 40 passages are embedded, and none of them is stored yet.
    assert 0 < backlog.seconds <= 40 / 8 * (time.time() - started)
    assert "That takes " in (await collection.search("entry")).warning
    running.cancel()


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(3, "under a minute"), (70, "about a minute"), (400, "about 7 minutes"), (40_000, "about 11 hours")],
)
def test_an_estimate_is_rounded(seconds, said):
    assert Backlog(5, seconds).time_left == said


async def test_the_command_only_watches_until_the_job_has_embedded(stack, embedder, tmp_path):
    embedder.before = lambda texts: "delta" in str(texts) and 400
    command = await start(stack, "sync", write(tmp_path, PETS))
    while (await backlog_of(stack.index())).documents < 2:
        await asyncio.sleep(0.05)
    await asyncio.sleep(2)
    assert command.returncode is None and not embedder.texts

    await embed_backlog(stack)
    _, errors = await command.communicate()
    assert command.returncode == 1
    assert re.fullmatch(r'error: rivers.md: "rivers.md" is found by keyword only: .*400.*\n', errors.decode())


async def test_the_command_stops_waiting_when_nothing_embeds_and_says_why(
    stack, embedder, tmp_path, monkeypatch
):
    await sync(stack, write(tmp_path, PETS), embeds=False)
    embedder.before = lambda texts: 401
    with pytest.raises(Unavailable):
        await embed_backlog(stack)
    monkeypatch.setattr("hybridrag.sync.store.PATIENCE", 1)
    with pytest.raises(Unavailable, match=r"stored, and found by keyword.*stops waiting.*401"):
        await Store(stack, None).wait_for_vectors(["docs"], lambda backlog: None)


async def test_a_sync_that_fails_while_it_stores_text_resumes_there(stack, tmp_path):
    def give_up():
        if report.files_done > 300:
            raise KeyError

    write(tmp_path, {f"{number:03}.txt": f"Note {number}" for number in range(330)})
    recipe, report = Recipe("docs", "cli"), SyncReport("docs")
    with pytest.raises(KeyError):
        await Sync(Store(stack, None), recipe, report, on_progress=give_up).run(walk(tmp_path, Patterns()))
    await stack.index().refresh()
    stored, again = len(await bodies(stack)), await sync(stack, tmp_path)
    assert stored >= 256 and again.written == 330 - stored and again.files_parsed <= 75


async def test_the_passages_of_a_large_backlog_are_estimated_from_a_sample(stack, monkeypatch):
    monkeypatch.setattr("hybridrag.index.backlog.SAMPLE", 10)
    documents = [Document(id=str(n), body="\n\n".join(SECTIONS)) for n in range(50)]
    await stack.collection().write(documents, embeds=False)
    assert await passages_to_embed(stack.index()) == 50 * len(SECTIONS)


async def test_the_command_can_leave_the_vectors_to_the_operator(stack, tmp_path):
    ended = await hybridrag(stack, "sync", write(tmp_path, PETS), "--no-wait")
    assert (ended.code, "found by keyword now" in ended.out) == (0, True)
    assert await backlog_of(stack.index()) == Backlog(2)
