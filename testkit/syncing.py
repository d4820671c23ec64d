"""The three ways to run a sync: as a call, as the Job, and as the command."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, nullcontext, suppress
from types import SimpleNamespace

from hybridrag.errors import Unavailable
from hybridrag.index.backlog import count_waiting
from hybridrag.jobs.run import run
from hybridrag.jobs.task import IndexTask, SourceTask
from hybridrag.readers.walk import Patterns, walk
from hybridrag.spec import Source
from hybridrag.state.receipts import receipts
from hybridrag.sync.outbox import SyncReport
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.run import Sync
from hybridrag.sync.store import Store


async def sync(client, path, recipe=None, *, prune=True, embeds=True, **options):
    """With `embeds`, the Job that the operator would start follows it, and the wait of the command."""
    recipe = recipe or Recipe("docs", "cli")
    report = SyncReport(recipe.source)
    await Sync(store := Store(client, None), recipe, report, prune, **options).run(walk(path, Patterns()))
    if embeds and not options.get("dry_run"):
        await embed(client)
        report.problems += await store.wait_for_vectors([recipe.source], lambda backlog: None)
    return report


async def embed(client, index=None):
    """Runs the Job that embeds the backlog, and gives its progress. Raises unless a document is at fault."""
    await (target := client.index(index)).meta(fresh=True)
    names = dict.fromkeys(("reads", "writes"), target.index_name)
    task = IndexTask(kind="embed", index=client.index_name(index), pods=client.spec.models.most_pods, **names)
    progress = await run(client, task)
    if progress.error and not progress.refused:
        raise Unavailable(progress.error)
    return progress


@asynccontextmanager
async def embedding(client):
    """Meanwhile any backlog is embedded, as the operator would have it."""

    async def watch():
        while True:
            for index in client.spec.index_names:
                with suppress(Unavailable):
                    if await count_waiting(client.index(index)):
                        await embed(client, index)
            await asyncio.sleep(0.2)

    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()
        await asyncio.wait([watching])


async def job(client, mount=None, **source):
    """Runs the Job of the source `docs`, and gives its receipt."""
    task = SourceTask(kind="sync", index=client.index_name(), source=Source(name="docs", **source))
    await run(client, task, folder=mount)
    return (await receipts(client.state))[task.index, "docs"]


async def start(client, *arguments, **environment):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from hybridrag_cli.main import app; app()", *map(str, arguments)),
        env=os.environ | {"HYBRIDRAG_STACK": client.config.model_dump_json()} | environment,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )


async def hybridrag(client, *arguments, has_operator=False, **environment):
    """Where no operator runs, this stands in for its Job, which `sync` waits for."""
    waits = arguments[0] == "sync" and "--no-wait" not in arguments
    process = await start(client, *arguments, **environment)
    async with embedding(client) if waits and not has_operator else nullcontext():
        out, err = await process.communicate()
    return SimpleNamespace(code=process.returncode, out=out.decode(), err=err.decode())


async def documents(client, source="docs"):
    return {document.id: document async for document in client.collection().scan(source=source)}


async def bodies(client, source="docs"):
    return {id: document.body for id, document in (await documents(client, source)).items()}
