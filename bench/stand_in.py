"""A large collection, and an embedder that is fast enough to fill it. They measure cost, not relevance."""

import contextlib
import random
import zlib
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
import numpy
from aiohttp import web
from pydantic_core import to_json

from bench.rig import Rig
from hybridrag.index.reader import in_batches
from hybridrag.passages.structure import split_by_structure
from hybridrag.records import Document
from hybridrag.values import Json
from testkit.double.loopback import serve

PASSAGES = 10
"""In each document."""


def write_documents(folder: Path, count: int, corpus: list[Document]) -> None:
    """Each has the title of a real document, and passages from that one and from others."""
    passages = [[piece.text for piece in split_by_structure(one.body, 50)] for one in corpus]
    chance = random.Random(0)
    for number in range(count):
        texts = list(passages[number % len(corpus)])
        while len(texts) < PASSAGES:
            texts.append(chance.choice(chance.choice(passages)))
        sections = [f"## Part {number}.{part}\n\n{text}\n" for part, text in enumerate(texts[:PASSAGES])]
        file = folder / str(number // 1000) / f"{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join([f"# {corpus[number % len(corpus)].title}\n", *sections]))


class StandIn:
    """A passage gets the real vector of its title, mixed with two others. Queries go to the real model."""

    def __init__(self, http: aiohttp.ClientSession, url: str, titles: list[str], vectors: list[list[float]]):
        self._http, self._url, self._vectors = http, url, numpy.array(vectors)
        self._places = {title[:40]: place for place, title in enumerate(titles)}

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.path != "/v1/embeddings":
            return web.Response(status=404)
        body = await request.json()
        # A passage follows its title on a new line.
        if "\n" not in body["input"][0]:
            async with self._http.post(self._url + request.path, json=body) as real:
                return web.Response(body=await real.read(), status=real.status)
        data = [{"index": at, "embedding": self._vector(text)} for at, text in enumerate(body["input"])]
        return web.Response(body=to_json({"data": data}))

    def _vector(self, text: str) -> list[float]:
        count = len(self._vectors)
        first, second = divmod(zlib.crc32(text.encode()) % count**2, count)
        own = self._places.get(text.partition("\n")[0][:40], first)
        vector = self._vectors[own] + 0.6 * self._vectors[first] + 0.3 * self._vectors[second]
        return (vector / numpy.linalg.norm(vector)).round(8).tolist()


@contextlib.asynccontextmanager
async def standing_in(rig: Rig, http: aiohttp.ClientSession, corpus: list[Document]) -> AsyncIterator[Json]:
    """Gives the part of a spec that uses the stand-in."""
    titles, vectors = [document.title for document in corpus[: rig.documents]], []
    async with rig.stack(rig.through_ollama) as client:
        for batch in in_batches(titles, 64):
            vectors += await client.endpoint(client.spec.embedding).embed(batch, 600)
    async with serve(StandIn(http, rig.ollama_url, titles, vectors)) as url:
        yield rig.through_ollama | {"embedding": rig.through_ollama["embedding"] | {"url": url}}
