"""A large stack beside a small one, under the operator: its sync, searches, backup, rollout and restore."""

import asyncio
import contextlib
import itertools
import sys
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

import aiohttp
import psutil
from opensearchpy import TransportError

from bench.kubelet import Kubelet
from bench.operating import create, operator, play_the_kubelet
from bench.rig import Rig, peak_mib, timed
from bench.rows import Rows, bounded, compared, stated
from bench.searching import latencies, p95, through_mcp
from bench.sizes import size_of
from bench.stand_in import standing_in, write_documents
from hybridrag.api.client import Client
from hybridrag.index.writer import try_write
from hybridrag.records import Document
from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.api.backups import Request
from hybridrag_operator.api.resource import BACKUP_ANNOTATION, KIND
from hybridrag_operator.api.status import Status, status_of
from hybridrag_operator.workloads.kubernetes.client import Kube

SMALL = 5000
JOB_MIB = 512
OPERATOR_GROWTH = 1.1


@dataclass
class Stack:
    kube: Kube
    client: Client

    async def patch(self, changes: Json) -> Json:
        return await self.kube.patch(KIND, self.client.config.name, changes)

    async def until(self, is_enough: Callable[[Status], object]) -> None:
        said = 0.0
        while True:
            resource = await self.kube.get(KIND, self.client.config.name, watched=False) or {}
            status = status_of(resource)
            if status.observed_generation == resource["metadata"]["generation"] and is_enough(status):
                return
            if (ready := status.condition("Ready")) and time.time() > said + 60:
                print(ready.message, (status.backup and status.backup.progress) or "", file=sys.stderr)
                said = time.time()
            assert not status.holds("Stalled"), ready
            await play_the_kubelet(self.kube, 1)
            await asyncio.sleep(1)

    async def ready(self) -> None:
        await self.until(lambda status: status.holds("Ready"))


@contextlib.asynccontextmanager
async def _under_writes(client: Client, refusals: list[float], lost: list[float]) -> AsyncIterator[None]:
    """Notes how long each run of refusals lasts, and how many writes and deletes do not last."""
    collection, expected, is_over = client.index(), {}, False

    async def write() -> None:
        for turn in itertools.takewhile(lambda _: not is_over, itertools.count()):
            if turn % 3:
                expected[id := f"note-{turn % 23}"] = f"Turn {turn} of the log."
                assert not await collection.write([Document(id=id, title="Note", body=expected[id])])
            else:
                expected.pop(id := f"note-{turn % 23}", None)
                await collection.delete([id])
            await asyncio.sleep(0.5)

    async def probe() -> None:
        taken, was_refused = time.perf_counter(), False
        while not is_over:
            try:
                await try_write(collection)
            except TransportError:
                was_refused = True
            else:
                if was_refused:
                    refusals.append(time.perf_counter() - taken)
                taken, was_refused = time.perf_counter(), False
            await asyncio.sleep(0.1)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(write())
        tasks.create_task(probe())
        yield
        is_over = True
    found = {document.id: document.body async for document in collection.scan(source="api")}
    lost.append(len(found.items() ^ expected.items()))


async def _searches(rig: Rig, http: aiohttp.ClientSession, name: str, *stacks: Stack) -> Rows:
    for stack in stacks:
        size = await size_of(stack.client)
        figures = (
            f"{size.passages:,} passages, {size.disk:,.0f} MiB on disk, {size.searched:,.0f} MiB searched"
        )
        yield stated(f"{await stack.client.index().count():,} documents", figures)
    with contextlib.ExitStack() as servers:
        sides = [through_mcp(http, servers.enter_context(rig.mcp(stack.client.config))) for stack in stacks]
        await latencies(rig.queries, *sides)
        rounds = [await latencies(rig.queries, *sides) for _ in range(rig.rounds)]
    slowest = [[p95(side) for side in both] for both in zip(*rounds, strict=True)]
    yield compared(f"{name}: 95th percentile of search, against the small stack", *slowest, "ms", at_most=3)


async def growth(rig: Rig) -> Rows:
    corpus, claims = rig.sample(None)[1], rig.folder()
    async with contextlib.AsyncExitStack() as running:
        http = await running.enter_async_context(aiohttp.ClientSession())
        engine = await running.enter_async_context(standing_in(rig, http, corpus))
        kube, process, _ = await running.enter_async_context(operator(rig))
        kubelet, pid = Kubelet(kube, claims), process.process.pid
        running.callback(asyncio.create_task(kubelet.run()).cancel)

        async def synced(name: str, count: int) -> tuple[Stack, list[float]]:
            write_documents(claims / name, count, corpus)
            spec = engine | {
                "opensearch": {"external": {"url": rig.opensearch_url}},
                "sources": [{"name": "files", "volume": {"claimName": name}, "interval": "24h"}],
                "backup": {"volume": {"claimName": f"{name}-backups"}, "schedule": "0 0 29 2 *"},
            }
            client = await running.enter_async_context(
                Client(Config(name=name, namespace="default", spec=spec))
            )
            running.push_async_callback(client.opensearch.indices.delete, index=f"{client.config.prefix}.*")
            stack, seconds = Stack(kube, client), []
            await create(kube, name, spec)
            with timed(seconds):
                await stack.until(lambda status: status.documents == count)
            with timed(seconds):
                await stack.ready()
            return stack, seconds

        small, _ = await synced("small", min(SMALL, rig.large))
        operator_before = psutil.Process(pid).memory_info().rss / 2**20
        large, (text, vectors) = await synced("large", rig.large)
        yield stated(f"Sync of {rig.large:,} files", f"text {text:,.0f} s, vectors {vectors:,.0f} s")
        async for row in _searches(rig, http, f"{rig.large:,} documents", large, small):
            yield row

        seconds: list[float] = []
        refusals: list[float] = []
        lost: list[float] = []
        with timed(seconds):
            uid = (await large.patch({}))["metadata"]["uid"]
            request = Request(id="bench", uid=uid, action="backup").model_dump_json()
            await large.patch({"metadata": {"annotations": {BACKUP_ANNOTATION: request}}})
            await large.until(lambda status: status.backup and status.backup.last_backup)
        stored = sum(file.stat().st_size for file in (claims / "large-backups").rglob("*.gz")) / 2**20
        yield stated("Backup", f"{seconds[-1]:,.0f} s, {stored:,.0f} MiB")
        for task in ("sync", "embed", "backup"):
            yield bounded(f"Peak memory of the Job: {task}", [kubelet.peaks.pop(task)], "MiB", JOB_MIB)

        async with _under_writes(large.client, refusals, lost):
            with timed(seconds):
                await large.patch({"spec": {"retrieval": {"compressVectors": True}}})
                await large.ready()
        yield stated("Rollout to compressed vectors", f"{seconds[-1]:,.0f} s")
        yield bounded("Writes refused at its swap, in all", [sum(refusals)], "s", 2)
        yield bounded("Writes and deletes lost", lost, "documents", 0)
        yield bounded("Peak memory of the Job: copy", [kubelet.peaks.pop("copy")], "MiB", JOB_MIB)
        async for row in _searches(rig, http, "The same, compressed", large, small):
            yield row

        with timed(seconds):
            await large.client.opensearch.indices.delete(index=f"{large.client.index().name}.*")
            await large.until(lambda status: any(one.backup for one in status.backup.restores or ()))
            await large.ready()
        assert await large.client.index().count() == rig.large
        yield stated("Restore, and the sync after it", f"{seconds[-1]:,.0f} s")
        yield bounded("Peak memory of those Jobs", list(kubelet.peaks.values()), "MiB", JOB_MIB)
        measure = "The operator's peak memory, against its memory before the large stack"
        yield compared(measure, [peak_mib(pid)], [operator_before], "MiB", at_most=OPERATOR_GROWTH)
