"""The Job alone, on real OpenSearch and a real S3 server."""

import asyncio
import itertools

import pytest

from hybridrag.backup.manifest import Manifest, best_first
from hybridrag.backup.store import BackupStore
from hybridrag.index.writer import Writer
from hybridrag.jobs import run as jobs
from hybridrag.jobs.task import BackupTask
from hybridrag.models.card import Pin
from hybridrag.records import Document
from hybridrag.runtime.config import Config
from testkit.servers.seaweedfs import KEYS
from testkit.syncing import bodies, sync

DAY = 24 * 3600
NOTES = [
    Document(
        id=f"note-{n}",
        title="Nöte",
        body=f"Entry {n}\u2028of the log.",
        metadata={"n": n},
        extra={"own": [n]},
    )
    for n in range(4)
]


@pytest.fixture
async def run(s3, secret, stack, monkeypatch):
    """`await run(client, action)` is a Job of a stack named demo. Each document gets a part of its own."""
    monkeypatch.setattr("hybridrag.jobs.backup.PART_BYTES", 1)
    monkeypatch.setattr("hybridrag.jobs.restore.BATCH_DOCUMENTS", 1)
    settings, store = s3.bucket()
    await stack.collection().write(NOTES)

    async def run(client, action, request="r", **bucket):
        opensearch = client.spec.opensearch.model_copy(update={"prefix": client.config.prefix})
        spec = client.spec.model_copy(update={"opensearch": opensearch})
        client.config = Config(name="demo", namespace="test", spec=spec)
        task = BackupTask(
            kind=action,
            settings={"bucket": settings | {"secret": secret("s3", KEYS)} | bucket, "keep": 1},
            uid="uid",
            created=0,
            indexes={"documents": (await client.index().meta()).since},
            new={"documents": client.config.prefix},
        )
        progress = await jobs.run(client, task, f"{request}-attempt")
        return progress.error or progress.backups

    run.store = store
    return run


async def whole(client):
    return sorted([document async for document in client.index().scan(vectors=True)], key=lambda d: d.id)


def killing(monkeypatch, owner, method, at):
    """The Job ends, with no chance to say so, just after that call of the method."""
    original, calls = getattr(owner, method), itertools.count()

    async def call(*arguments, **options):
        result = await original(*arguments, **options)
        if next(calls) == at:
            raise asyncio.CancelledError
        return result

    monkeypatch.setattr(owner, method, call)


async def test_a_restore_gives_back_every_field_and_vector_and_embeds_nothing(
    run, stack, make_client, embedder
):
    await run(stack, "backup")
    other = await make_client(**embedder.spec)
    embedder.texts.clear()
    await run(other, "restore")
    assert (await whole(other), embedder.texts) == (await whole(stack), [])


@pytest.mark.parametrize("change", ["its name", "its weights"])
async def test_another_model_embeds_the_text_again(run, stack, make_client, embedder, change):
    await run(stack, "backup")
    embedder.weights = "retrained" if change == "its weights" else ""
    renamed = {"embedding": embedder.spec["embedding"] | {"model": "other"}}
    other = await make_client(**embedder.spec | (renamed if change == "its name" else {}))
    embedder.texts.clear()
    [restored] = (await run(other, "restore")).restored
    assert restored.embedded == len(embedder.texts) == len(NOTES)
    assert await bodies(other, "api") == await bodies(stack, "api")


async def test_a_backup_that_is_killed_after_any_write_leaves_a_good_one(run, stack, make_client, embedder):
    await run(stack, "backup")
    for at in range(len(NOTES) + 1):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(asyncio.CancelledError):
            killing(patch, BackupStore, "_put", at)
            await run(stack, "backup")
        assert len((await run(stack, "list")).backups) == 1 + (at == len(NOTES))
    other = await make_client(**embedder.spec)
    assert not (await run(other, "restore")).damaged and await whole(other) == await whole(stack)

    made = (await run(stack, "backup")).made
    assert {entry["path"].split("/")[2] for entry in run.store.list().collect()} == {made.name}


async def test_a_restore_that_is_killed_goes_on_and_undoes_no_write_or_delete(
    run, stack, make_client, embedder
):
    await run(stack, "backup")
    other = await make_client(**embedder.spec)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(asyncio.CancelledError):
        killing(patch, Writer, "write", 1)
        await run(other, "restore")
    # The second was written, but the Job did not live to note that.
    await other.collection().delete(["note-0", "note-1"])
    put = Writer._put

    async def overtaken(writer, batch, lines):
        if batch[0].body == NOTES[3].body:
            await other.collection().write([Document(id="note-3", body="Newer")])
        return await put(writer, batch, lines)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Writer, "_put", overtaken)
        await run(other, "restore")
    assert await bodies(other, "api") == {"note-2": NOTES[2].body, "note-3": "Newer"}


async def test_a_wrong_key_or_a_missing_bucket_is_not_an_empty_store(run, stack, secret):
    wrong = secret("wrong", KEYS | {"AWS_ACCESS_KEY_ID": "nobody"})
    for action in ("backup", "restore"):
        assert 'refuses the keys in Secret "wrong"' in await run(stack, action, secret=wrong)
        assert "s3://missing does not exist" in await run(stack, action, url="s3://missing")


async def test_a_part_is_an_export_that_a_sync_restores(run, stack, make_client, embedder, tmp_path):
    await run(stack, "backup")
    for number, entry in enumerate(run.store.list().collect()):
        if entry["path"].endswith(".jsonl.gz"):
            (tmp_path / f"{number}.jsonl.gz").write_bytes(run.store.get(entry["path"]).bytes())
    other = await make_client(**embedder.spec)
    await sync(other, tmp_path)
    assert await whole(other) == await whole(stack)

    embedder.weights = "retrained"
    retrained = await make_client(**embedder.spec)
    embedder.texts.clear()
    await sync(retrained, tmp_path)
    assert len({text for text in embedder.texts if text.startswith("Nöte")}) == len(NOTES)
    assert await whole(retrained) != await whole(stack)


@pytest.mark.parametrize("change", [{}, {"revision": "b"}, {"passage_prefix": "note: "}])
async def test_vectors_fit_only_an_index_with_the_same_revision_and_prefix(stack, change):
    meta = await stack.index().meta()

    def pinned(**fields):
        pin = Pin(**{"revision": "a"} | fields)
        return meta.model_copy(update={"embedder": meta.embedder.model_copy(update={"pin": pin})})

    assert pinned().has_same_model(pinned(**change)) == (not change)


@pytest.mark.parametrize(
    ("backups", "best"),
    [
        ({"mine": (0, 1), "later": (2, 3)}, "mine"),
        ({"first": (0, 1), "successor": (2, 3)}, "successor"),
        ({"production": (0, 10), "drill": (5, 11)}, "production"),
        ({"old cluster": (0, 10), "new cluster": (5, 40)}, "new cluster"),
        ({"production": (0, 1), "staging": (2, 3, "elsewhere")}, "production"),
        ({"production": (0, 1, "elsewhere")}, "production"),
    ],
)
def test_whose_backup_is_restored(backups, best):
    def backup(uid, created, time, namespace="here"):
        return Manifest(
            name=uid, uid=uid, created=created * DAY, time=time * DAY, namespace=namespace, indexes={}
        )

    assert best_first([backup(uid, *when) for uid, when in backups.items()], "here", "mine")[0].name == best
