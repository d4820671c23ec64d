"""What the operator costs at rest. OpenSearch and the LLM are the tests' doubles; the API server is real."""

import asyncio
import contextlib
import re

import psutil
from aiohttp import web

from bench.operating import create, operator, play_the_kubelet, until
from bench.rig import Rig, peak_mib
from bench.rows import Rows, bounded
from testkit.double.loopback import serve
from testkit.double.ollama import Ollama
from testkit.double.opensearch import OpenSearch
from testkit.rig.process import READING_POST, WRITE_PROBE
from testkit.servers.apiserver import ApiServer

STACKS = 100
ARCHIVE = {"url": "http://127.0.0.1/model.zip", "sha256": "a" * 64}


class Node:
    """A double whose writes are counted."""

    writes = 0

    def __init__(self, ollama: Ollama) -> None:
        self.double = OpenSearch(ollama)
        self.double.ml.archives[ARCHIVE["url"]] = ARCHIVE["sha256"]

    async def handle(self, request: web.BaseRequest) -> web.Response:
        Node.writes += request.method != "GET" and not (
            READING_POST.search(request.path) or request.path.endswith(WRITE_PROBE)
        )
        return await self.double.handle(request)


def _kubernetes_writes(server: ApiServer) -> int:
    """By the API server's own count, and so with requests that changed nothing. The Lease is left out."""
    kinds = "hybridragstacks|events|deployments|secrets|jobs|configmaps|poddisruptionbudgets|services"
    pattern = (
        rf'apiserver_request_total.*resource="(?:{kinds})".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".* (\d+)'
    )
    return sum(map(int, re.findall(pattern, server.kubectl("get", "--raw", "/metrics"))))


async def idle(rig: Rig) -> Rows:
    ollama, names = Ollama(), [f"s{number}" for number in range(STACKS)]
    async with contextlib.AsyncExitStack() as running:
        llm = {"url": await running.enter_async_context(serve(ollama)), "model": "chat"}
        kube, process, server = await running.enter_async_context(operator(rig))
        for name in names:
            external = {"url": await running.enter_async_context(serve(Node(ollama)))}
            spec = {"opensearch": {"external": external}, "embedding": {"archive": ARCHIVE}, "llm": llm}
            await create(kube, name, spec)
        await play_the_kubelet(kube, STACKS)
        for name in names:
            await until(kube, name, ready=True)
        await asyncio.sleep(15)

        pid, shares, writes = process.process.pid, [], _kubernetes_writes(server) + Node.writes
        for _ in range(rig.rounds):
            shares.append(await asyncio.to_thread(psutil.Process(pid).cpu_percent, rig.seconds))
        yield bounded(f"Operator's CPU with {STACKS} idle stacks", shares, "% of a core", 10)
        yield bounded("Its peak memory", [peak_mib(pid)], "MiB", 250)
        yield bounded("Its writes", [_kubernetes_writes(server) + Node.writes - writes], "requests", 0)
