"""The three ways to run a sync: as a call, as the Job, and as the command."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from types import SimpleNamespace

from hybridrag.readers.walk import Patterns, walk
from hybridrag.spec import Source
from hybridrag.sync.job import Job
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.run import Report, Sync
from hybridrag.sync.store import OpenSearchStore


async def sync(client, path, recipe=None, *, prune=True, **options):
    store = OpenSearchStore(client, None)
    recipe = recipe or Recipe("docs", "cli")
    report = Report(recipe.source)
    await Sync(store, recipe, report, prune, **options).run(walk(path, Patterns()))
    return report


async def job(client, mount=None, **source):
    return await Job(client, Source(name="docs", **source), "f1", mount).run()


async def start(client, *arguments, **environment):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from hybridrag_cli.main import app; app()", *map(str, arguments)),
        env=os.environ | {"HYBRIDRAG_STACK": client.config.model_dump_json()} | environment,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )


async def hybridrag(client, *arguments, **environment):
    process = await start(client, *arguments, **environment)
    out, err = await process.communicate()
    return SimpleNamespace(code=process.returncode, out=out.decode(), err=err.decode())


async def documents(client, source="docs"):
    return {document.id: document async for document in client.collection().scan(source=source)}


async def bodies(client, source="docs"):
    return {id: document.body for id, document in (await documents(client, source)).items()}
