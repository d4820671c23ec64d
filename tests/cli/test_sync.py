import asyncio
import gzip
import json
import threading

from hybridrag.index.vectors import TEXTS_PER_CALL
from hybridrag.jobs.task import parse_task
from hybridrag.state.progress import backlog_of
from hybridrag.state.receipts import receipts
from testkit.samples import write
from testkit.syncing import bodies, hybridrag, job, start, sync


async def test_gzipped_records_become_searchable_and_a_second_sync_parses_nothing(client, tmp_path):
    records = [
        {"_id": 1, "title": "Tides", "text": "The moon pulls the sea."},
        {"_id": 2, "text": "Bread rises."},
    ]
    corpus = tmp_path / "corpus.jsonl.gz"
    corpus.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))

    first = await hybridrag(client, "sync", corpus)
    second = json.loads((await hybridrag(client, "sync", corpus, "--json")).out)

    assert first.out == 'Source "corpus": 2 written, 0 unchanged, 0 deleted, 0 failed.\n', first.err
    assert (second["files_parsed"], second["written"], second["unchanged"]) == (0, 0, 2)
    hit = (await client.collection().search("ocean")).hits[0]
    assert (hit.id, hit.source, hit.path) == ("1", "corpus", "corpus.jsonl.gz")


async def test_the_command_deletes_only_with_prune_and_a_dry_run_changes_nothing(stack, tmp_path):
    folder = write(tmp_path / "Docs", {"old.md": "Old"})
    await sync(stack, folder)
    (folder / "old.md").rename(folder / "new.md")
    write(folder, {"bad.txt": b"\xff"})

    rehearsal = await hybridrag(stack, "sync", folder, "--prune", "--dry-run")
    assert rehearsal.out.startswith("would write new.md\nwould delete old.md\n")
    assert list(await bodies(stack)) == ["old.md"]

    result = await hybridrag(stack, "sync", folder)
    assert "--prune deletes them" in result.out and "error: bad.txt: is not UTF-8" in result.err
    assert result.code == 1 and set(await bodies(stack)) == {"old.md", "new.md"}


async def test_the_command_refuses_a_source_that_the_spec_owns(stack, tmp_path):
    await job(stack, tmp_path, configMap={"name": "docs"})
    result = await hybridrag(stack, "sync", write(tmp_path / "docs", {"a.md": "A"}))
    assert result.code == 1 and "Choose another name with --source" in result.err
    assert not await bodies(stack)


async def test_a_killed_job_resumes_without_redoing_finished_work(stack, embedder, tmp_path):
    write(tmp_path, {f"{number:03}.txt": f"Note {number}" for number in range(330)})
    reached, killed = threading.Event(), threading.Event()

    def stall(texts):
        if len(embedder.texts) > 300:
            reached.set()
            killed.wait(60)

    embedder.before = stall
    await hybridrag(stack, "sync", tmp_path, "--source=docs", "--no-wait")
    names = dict.fromkeys(("reads", "writes"), f"{stack.index().name}.1")
    task = json.dumps({"kind": "embed", "index": "documents", **names})
    process = await start(stack, "job", "attempt", ".", HYBRIDRAG_TASK=task)
    assert await asyncio.to_thread(reached.wait, 60)
    process.kill()
    await process.communicate()
    killed.set()
    embedder.before = lambda _: None
    await stack.index().refresh()
    left, before = (await backlog_of(stack.index())).documents, len(embedder.texts)

    report = await sync(stack, tmp_path)

    assert 0 < left < 75 and (report.written, report.files_parsed) == (0, 0)
    # The stalled calls are answered late, to nobody.
    assert len(embedder.texts) - before <= left + 2 * TEXTS_PER_CALL
    assert len(await bodies(stack)) == 330 and not (await backlog_of(stack.index())).documents


async def test_the_job_command_leaves_a_receipt_when_it_fails(stack):
    source = {"name": "docs", "git": {"url": "ssh://127.0.0.1/docs.git"}}
    task = json.dumps({"kind": "sync", "index": "documents", "source": source, "occasion": "first"})
    result = await hybridrag(stack, "job", "attempt", ".", HYBRIDRAG_TASK=task)
    receipt = (await receipts(stack.state))["documents", "docs"]
    assert "Name a Secret with ssh-privatekey" in receipt.error and receipt.error in result.err
    assert (result.code, receipt.request) == (1, parse_task(task).request)


async def test_every_skipped_file_is_listed_after_its_job_is_gone(stack, tmp_path):
    pictures = {f"{number:02}.png": "x" for number in range(45)}
    await job(stack, write(tmp_path, pictures | {"a.md": "A"}), configMap={"name": "docs"})

    listed = json.loads((await hybridrag(stack, "skipped", "--json")).out)
    assert [(row["source"], row["path"]) for row in listed] == [("docs", name) for name in pictures]

    await job(stack, tmp_path, configMap={"name": "docs"}, exclude=["*.png", "!07.png"])
    [line] = (await hybridrag(stack, "skipped", "--source", "docs")).out.splitlines()
    assert line.startswith("docs: 07.png: ")
