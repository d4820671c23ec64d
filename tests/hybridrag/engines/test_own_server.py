"""Passages go to the stack's own server, on any number of pods, and only while it has the index's model."""

import asyncio
import time
import zipfile
from collections import Counter
from contextlib import AsyncExitStack
from unittest.mock import AsyncMock

import pytest

from hybridrag import Document, Unavailable
from hybridrag.engines import base
from hybridrag.engines.pipelines.engine import LONG_TEXT
from hybridrag.index.backlog import count_waiting
from hybridrag.index.counts import counts_of
from hybridrag.models.names import DEFAULT, MULTILINGUAL
from hybridrag.search.request import SearchRequest
from testkit.double.pods import MODEL, Pod
from testkit.double.service import service
from testkit.servers.archive import ArchiveServer, archive_file
from testkit.servers.models import ModelServer
from testkit.syncing import embed
from testkit.tiny_models import write_model

NOTES = [Document(id=str(n), title="Note", body=f"Entry {n} of the log.") for n in range(1500)]
BEES = Document(id="bees", title="Bees", body="bees keep honey in wax cells")


def passages(pod):
    return [text for text in pod.embedded if text.startswith("Note\n")]


@pytest.fixture
async def backlog(make_client):
    """`await backlog(count)` gives that many pods, the list behind their Service, and a stack that waits."""
    async with AsyncExitStack() as running:

        async def start(count):
            pods = [await running.enter_async_context(Pod(lambda _: time.sleep(0.01))) for _ in range(count)]
            url = await running.enter_async_context(service(endpoints := [pod.url for pod in pods]))
            spec = {"inference": "Direct", "embedding": {"model": MODEL}, "models": {"maxReplicas": count}}
            client = await make_client(url, **spec)
            await client.index().write(NOTES, embeds=False)
            return pods, endpoints, client

        yield start


async def test_eight_pods_share_a_backlog_and_embed_no_passage_twice(backlog):
    pods, _, client = await backlog(8)
    await embed(client)
    times = Counter(text for pod in pods for text in passages(pod))
    assert (len(times), max(times.values())) == (len(NOTES), 1)
    assert all(map(passages, pods)) and not await count_waiting(client.index())


async def test_a_killed_pod_loses_nothing(backlog):
    pods, endpoints, client = await backlog(3)
    job = asyncio.create_task(embed(client))
    while len(passages(pods[0])) < 50:
        await asyncio.sleep(0.01)
    await pods[0].kill()
    await asyncio.sleep(1)  # The Service goes on sending to it for a moment.
    endpoints.remove(pods[0].url)
    assert not (await job).error
    stored = [document async for document in client.index().scan(vectors=True)]
    assert len(stored) == len(NOTES) and all(document.passages[0].vector for document in stored)


@pytest.fixture
def archive(model_archive):
    return {"embedding": {"archive": {"url": model_archive.url, "sha256": model_archive.sha256}}}


async def test_pipelines_embeds_passages_on_the_own_server_beside_an_fp32_model(make_client, archive):
    client = await make_client(**archive)
    engine = client.engines["Pipelines"]
    engine.embed = in_ml_commons = AsyncMock(wraps=engine.embed)
    await client.index().write(NOTES[:20], embeds=False)
    progress = await embed(client)
    assert (progress.done, progress.error, progress.detour) == (20, None, None)
    assert [call.args[2] for call in in_ml_commons.call_args_list] == [[LONG_TEXT]]


async def test_pipelines_keeps_to_ml_commons_while_the_server_has_another_model_or_is_down(
    make_client, archive
):
    async with Pod(model=DEFAULT) as pod:
        client = await make_client(pod.url, **archive)
        await client.index().write(NOTES[:5], embeds=False)
        assert "The index's model is not" in (await embed(client)).detour
        assert not passages(pod)
    client = await make_client(pod.url, **archive)
    await client.index().write(NOTES[:5], embeds=False)
    progress = await embed(client)
    assert (progress.done, "cannot be reached" in progress.detour) == (5, True)


async def test_an_archive_that_reads_less_of_a_text_keeps_its_passages(make_client, ml_plugins, tmp_path):
    with (
        zipfile.ZipFile(archive_file()) as usual,
        zipfile.ZipFile(file := tmp_path / "narrow.zip", "w") as narrow,
    ):
        for name in usual.namelist():
            narrow.writestr(name, usual.read(name).replace(b'"max_length": 128', b'"max_length": 32'))
    with ArchiveServer(tmp_path / "served", file) as server:
        client = await make_client(embedding={"archive": {"url": server.url, "sha256": server.sha256}})
    await client.index().write(NOTES[:5], embeds=False)
    assert "The index's model is not" in (await embed(client)).detour


@pytest.fixture(params=["Direct", "Pipelines"])
def inference(request):
    if request.param == "Pipelines":
        request.getfixturevalue("ml_plugins")
    return request.param


async def test_the_multilingual_model_finds_across_languages_in_both_engines(make_client, inference):
    client = await make_client(inference=inference, embedding={"model": MULTILINGUAL})
    bodies = {
        "ru": "Каждому сотруднику положено двадцать восемь дней оплачиваемого отпуска в году.",
        "zh": "数据库每天凌晨三点自动备份，备份文件保留七天，过期之后会被系统自动删除，管理员无需手动操作。",
        "de": "Fahrräder dürfen nur im Hof abgestellt werden, und nicht im Treppenhaus.",
    }
    await client.index().write([Document(id=id, body=body) for id, body in bodies.items()])
    for query, id in {
        "paid vacation": "ru",
        "when are backups made": "zh",
        "где оставить велосипед": "de",
    }.items():
        assert (await client.index().search(query)).hits[0].id == id
    assert (await counts_of(client.index())).by_language == dict.fromkeys(bodies, 1)


@pytest.mark.parametrize("model_type", ["bert", "modernbert"])
async def test_a_folders_prefixes_are_used_for_passages_and_queries(
    make_client, inference, tmp_path, model_type
):
    folder = write_model(tmp_path / "mine", model_type, prompts={"query": "find: ", "document": "note: "})
    with ModelServer(tmp_path, folder, XDG_CACHE_HOME=str(tmp_path / "cache")) as server:
        client = await make_client(server.url, inference=inference, embedding={"model": str(folder)})
        await client.index().write(BEES)
        texts = [f"note: Bees\n{BEES.body}", "find: honey"]
        passage, query = await client.servers.own.embed(str(folder), texts, 10)
        [stored] = [document async for document in client.index().scan(vectors=True)]
        assert stored.passages[0].vector == pytest.approx(passage, abs=1e-4)
        retrieved = await client.index().retrieve(SearchRequest("honey", k=1))
        assert retrieved.query.vector == pytest.approx(query, abs=0.02)


async def test_nothing_is_stored_with_the_vectors_of_a_swapped_model(stack, embedder, monkeypatch):
    monkeypatch.setattr(base, "RECHECK_SECONDS", 0)
    embedder.weights = "retrained"
    with pytest.raises(Unavailable, match="is not the one that embedded the documents"):
        await stack.index().write(BEES)
    embedder.weights = ""
    assert not await stack.index().count()
    assert not await stack.index().write(BEES)
