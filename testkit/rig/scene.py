"""What the tests of live changes share: instant models, traffic, and the command."""

import asyncio
import contextlib
import itertools
import os
import re
import sys
import zlib
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from aiohttp import web

from hybridrag.passages.words import WORD
from hybridrag.records import Document
from hybridrag_operator.workloads.kubernetes.client import KubeError

SYNONYMS = {"feline": "kittens"}
NOTES = [
    Document(id="cats", title="Pets", body="Kittens purr."),
    Document(id="houses", title="Wohnen", body="Die Häuser stehen am Fluss."),
    *(Document(id=f"note-{n}", title="Note", body=f"Entry {n} of the log.") for n in range(20)),
]


class Models:
    """An embedding server. `name-N` counts words in N dimensions; all but `poor-N` know the synonyms."""

    def __init__(self):
        self.url, self.weights = None, ""
        self.embedded = []
        """The model and the text, for each passage of a document."""
        self.refused = set()
        """Each is `model:word`. That model answers 400 to a passage with that word."""
        self.open = asyncio.Event()
        """While it is clear, the passages of `slow-N` wait."""

    def spec(self, model, **more):
        return {"inference": "Direct", "embedding": {"archive": None, "url": self.url, "model": model} | more}

    async def handle(self, request):
        if request.path != "/v1/embeddings":
            return web.Response(status=404)
        body = await request.json()
        # A passage follows its title on a new line; a query or a probe is one line.
        model, passages = body["model"], [text for text in body["input"] if "\n" in text]
        if passages and model.startswith("slow"):
            await self.open.wait()
        if any(f"{model}:{word}" in self.refused for text in passages for word in text.split()):
            return web.Response(status=400)
        self.embedded += [(model, text) for text in passages]
        data = [{"index": n, "embedding": self._vector(model, text)} for n, text in enumerate(body["input"])]
        return web.json_response({"data": data})

    def _vector(self, model, text):
        counts = [0.01] * int(model.rpartition("-")[2])
        for word in WORD.findall(text.lower()):
            word = {"feline": "log"}.get(word, word) if model.startswith("poor") else SYNONYMS.get(word, word)
            counts[zlib.crc32(f"{model}{self.weights}{word}".encode()) % len(counts)] += 1
        return counts


def after_write(rig, pattern, act, *, before=False):
    """Awaits `act` once, when the operator's next write that matches has been made, or just before."""
    call, pending = rig.operator._call, [act]

    async def watched(send, is_write, method, path):
        is_it = is_write and pending and re.search(pattern, f"{method} {path}")
        if is_it and before:
            await pending.pop()()
        reply = await call(send, is_write, method, path)
        if is_it and pending:
            await pending.pop()()
        return reply

    rig.operator._call = watched


@contextlib.contextmanager
def refusing(rig, method, ending, reason):
    """The API server answers 403 to these requests."""
    send = rig.kube.send

    async def refuse(sent, path, *rest):
        if sent == method and path.endswith(ending):
            raise KubeError(f"Kubernetes refused: {reason}", 403)
        return await send(sent, path, *rest)

    with patch.object(rig.kube, "send", refuse):
        yield


def serving(stack):
    return stack.status.indexes[0].serving


async def contents(stack):
    return {document.id: document.body async for document in stack.client.collection().scan()}


async def index_names(stack):
    return sorted(await stack.opensearch.indices.get(index=f"{stack.alias}.*"))


@contextlib.asynccontextmanager
async def traffic(stack):
    """Searches, writes, rewrites and deletes, as a pod that never restarts. None may fail or be lost."""
    collection, expected = stack.client.index(), await contents(stack)
    done = asyncio.Event()

    async def search():
        while not done.is_set():
            results = await collection.search("kittens purr", k=3)
            assert not results.warning
            assert "cats" in [hit.id for hit in results.hits]
            await asyncio.sleep(0.3)

    async def write():
        for turn in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            # 23 and 3 share no factor, so each id is written, rewritten and deleted in turn.
            id = f"note-{turn % 23}"
            if turn % 3:
                expected[id] = f"Turn {turn} of the log."
                assert not await collection.write([Document(id=id, title="Note", body=expected[id])])
            else:
                expected.pop(id, None)
                await collection.delete([id])
            await asyncio.sleep(0.3)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(search())
        tasks.create_task(write())
        yield
        done.set()
    assert await contents(stack) == expected


class Ending(NamedTuple):
    code: int
    output: str


async def hybridrag(*arguments, kubeconfig, stdin=""):
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("hybridrag"),
        *arguments,
        env=os.environ | {"KUBECONFIG": str(kubeconfig)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate(stdin.encode())
    return Ending(process.returncode, output.decode())
