import json

import pytest

from hybridrag.errors import HybridRagError
from hybridrag.index.backlog import count_waiting
from hybridrag.models import names
from hybridrag.records import Document
from hybridrag.sync.export import export_lines
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.relay import Disconnected, relayed
from hybridrag.sync.store import Store
from testkit.samples import write
from testkit.syncing import hybridrag, start, sync

DOCUMENTS = [
    Document(
        id="a", title=" Cafe\u0301 ", body="One\r\n\fTwo\f", metadata={"n": 1, "deep": {"x": [None, True]}}
    ),
    Document(
        id="a", body="Sea", source="wiki", origin="spec", path="a.md", url="https://a.example", revision="r1"
    ),
    Document(id="b", title="No body", body="", source="notes", origin="cli", path="r.csv"),
]


async def exported(store, vectors=True):
    return [line async for line in export_lines(store, await store.listing(None), vectors=vectors)]


def vectors_in(lines):
    return [passage["vector"] for line in lines for passage in json.loads(line).get("passages", ())]


async def test_an_export_restores_whole_in_each_engine(client, make_client, engine, tmp_path):
    await client.collection().write(DOCUMENTS)
    wanted = await exported(Store(client, None))
    # Vectors that no model would give show that the restore took them as they were. It tests the first.
    records = [json.loads(line) for line in wanted]
    assert len(records[0]["passages"]) > 1
    for passage in records[0]["passages"][1:]:
        passage["vector"] = [0.5] * len(passage["vector"])
    fresh = await make_client(**engine)

    report = await sync(fresh, write(tmp_path, {"backup.jsonl": "\n".join(map(json.dumps, records))}))

    assert (report.written, report.problems) == (3, [])
    assert list(map(json.loads, await exported(Store(fresh, None)))) == records
    assert (await sync(fresh, tmp_path)).written == 0


@pytest.mark.usefixtures("ml_plugins")
async def test_an_export_of_one_engine_keeps_its_vectors_in_the_other(make_client, tmp_path):
    spec = {"embedding": {"model": names.reference(names.DEFAULT)}}
    direct, pipelines = await make_client(inference="Direct", **spec), await make_client(**spec)
    await direct.collection().write(DOCUMENTS)
    lines = await exported(Store(direct, None))

    await sync(pipelines, write(tmp_path, {"backup.jsonl": b"".join(lines)}), embeds=False)

    assert not await count_waiting(pipelines.index())
    assert vectors_in(await exported(Store(pipelines, None))) == vectors_in(lines)


async def test_vectors_from_the_other_engine_are_kept_only_if_they_are_the_models(
    stack, make_client, embedder, tmp_path
):
    await stack.collection().write(DOCUMENTS)
    other = (await stack.index().meta()).embedder.model_copy(update={"inference": "Pipelines"}).id
    lines = [
        json.dumps(json.loads(line) | {"embedder": other}) for line in await exported(Store(stack, None))
    ]
    write(tmp_path, {"backup.jsonl": "\n".join(lines)})

    await sync(same := await make_client(**embedder.spec), tmp_path, embeds=False)
    assert vectors_in(await exported(Store(same, None))) == vectors_in(lines)
    embedder.texts.clear()
    await same.collection().write([DOCUMENTS[0].model_copy(update={"body": "One\r\n\fThree\f"})])
    assert len(embedder.texts) == 1

    embedder.weights = "other"
    await sync(swapped := await make_client(**embedder.spec), tmp_path, embeds=False)
    assert await count_waiting(swapped.index())


async def test_the_commands_back_up_and_restore_and_embed_only_a_sample(
    stack, make_client, embedder, tmp_path
):
    await stack.collection().write(DOCUMENTS)
    fresh = await make_client(**embedder.spec)
    embedder.texts.clear()

    backup = await hybridrag(stack, "export", "--vectors", "--output", tmp_path / "backup.jsonl.gz")
    restore = await hybridrag(fresh, "sync", tmp_path / "backup.jsonl.gz")

    assert restore.code == 0 and 'does not declare the source "wiki"' in restore.err
    assert backup.err == 'Exported 3 documents of the index "documents".\n'
    assert len(embedder.texts) == 1
    assert sorted([d async for d in fresh.collection().scan()], key=str) == sorted(DOCUMENTS, key=str)


async def test_an_export_reads_long_documents_a_few_at_a_time(stack, monkeypatch):
    monkeypatch.setattr("hybridrag.sync.store.CALL_CHARACTERS", 500)
    await stack.collection().write([Document(id=id, body="Text") for id in "abcde"])
    store = Store(stack, None)
    assert (await store.read(list("abcde"), vectors=True))[1] == 2
    assert [json.loads(line)["id"] for line in await exported(store)] == list("abcde")


async def test_an_export_inside_a_declared_source_cannot_write_to_other_sources(stack, tmp_path):
    line = {"hybridragExport": 1, "id": "a", "title": "", "body": "Text", "source": "wiki", "origin": "api"}
    await sync(stack, write(tmp_path, {"backup.jsonl": json.dumps(line)}), Recipe("docs", "spec"))
    assert [(d.source, d.origin) async for d in stack.collection().scan()] == [("docs", "spec")]


class Pipe:
    """The relay command as a child process, in place of a pod."""

    def __init__(self, client, *arguments):
        self.client, self.arguments, self.process = client, arguments, None

    async def send(self, line):
        self.process = self.process or await start(self.client, "relay", *self.arguments)
        self.process.stdin.write(f"{line}\n".encode())

    async def receive(self):
        if line := await self.process.stdout.readline():
            return line.decode()
        self.process = None
        raise Disconnected("lost")


async def test_the_relay_carries_every_call_and_outlives_its_process(stack):
    store, stored = relayed(pipe := Pipe(stack)), []
    too_long = Document(id="x" * 600, body="Text")
    assert list(await store.write([*DOCUMENTS, too_long], stored.append)) == [too_long.key]
    assert stored[-1] == 3

    pipe.process.kill()
    assert await exported(store) == await exported(Store(stack, None))
    await store.delete([DOCUMENTS[0].key])
    assert {entry.source for entry in await store.listing(None)} == {"wiki", "notes"}
    pipe.process.stdin.close()
    assert await pipe.process.wait() == 0


async def test_the_relay_passes_on_why_it_cannot_start(stack):
    with pytest.raises(HybridRagError, match="no index 'typo'"):
        await relayed(pipe := Pipe(stack, "--index=typo")).indexes()
    await pipe.process.wait()
