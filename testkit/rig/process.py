"""The operator's loops as a process that can be killed, with a record of what it writes."""

import asyncio
import re
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from hybridrag.index.writer import PROBE
from hybridrag_operator.api.resource import KIND
from hybridrag_operator.process.handlers import WATCHED, Loops
from hybridrag_operator.reconcile.loop import World
from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes

READING_POST = re.compile(r"/(_search|_msearch|_count|_mget|_refresh|_predict)(/|$)")
WRITE_PROBE = f"/_doc/{PROBE.key}"
"""OpenSearch refuses it, as tests/hybridrag/index/test_probe.py shows."""
RESTART_SECONDS = 1


class Operator:
    def __init__(self, kube, connect, interval):
        self.interval, self._kube, self._connect = interval, kube, connect
        self.installation = Installation("hybridrag:test", "system")
        self.writes = []
        """The method and path of each write to Kubernetes or OpenSearch."""
        self.crash_at = None
        """"before" or "after", and a position in `writes`. The operator then starts again."""
        self.crashes = 0
        self.loops, self._dying, self._thawed = None, None, asyncio.Event()
        self._thawed.set()
        self._may_mend = asyncio.Event()
        self._may_mend.set()

    def start(self):
        self._dying, self._changes = None, asyncio.Queue()
        world = World(partial(Kubernetes.of, self._send, self.installation), self.interval, self._client)
        self.loops = Loops(world)
        self._kube.watchers.append(self._enqueue)
        for resource in self._kube.all(KIND):
            self._enqueue(resource, False)
        self._watching = asyncio.create_task(self._watch())

    async def stop(self):
        if self._dying and self._dying is not asyncio.current_task():
            await self._dying
        if self.loops:
            self._kube.watchers.remove(self._enqueue)
            self._watching.cancel()
            await self.loops.close()
            self.loops = None

    def crash(self):
        async def restart():
            await self.stop()
            await asyncio.sleep(RESTART_SECONDS)
            self.start()

        self.crashes += 1
        self._dying = self._dying or asyncio.create_task(restart())

    @asynccontextmanager
    async def frozen(self):
        """Holds it between two passes, so that damage which takes several calls is seen whole."""
        self._thawed.clear()
        self._held = asyncio.Event()
        await self._held.wait()
        try:
            yield
        finally:
            self._thawed.set()

    @contextmanager
    def only_looking(self):
        """Its writes to OpenSearch wait, so that the status tells of the damage before that is mended."""
        self._may_mend.clear()
        try:
            yield
        finally:
            self._may_mend.set()

    def _enqueue(self, body, gone):
        self._changes.put_nowait((body, gone))

    async def _watch(self):
        while True:
            body, gone = await self._changes.get()
            if body["kind"] == KIND:
                await self.loops.stack_changed(body, deleted=gone)
            elif body["kind"] in WATCHED:
                self.loops.child_changed(body)

    async def _send(self, method, path, query, *rest):
        is_write = method != "GET" and "dryRun" not in query
        return await self._call(partial(self._kube.send, method, path, query, *rest), is_write, method, path)

    def _client(self, config, secrets):
        client = self._connect(config, secrets)
        perform = client.opensearch.transport.perform_request

        async def perform_request(method, url, *rest, **options):
            is_write = method not in ("GET", "HEAD") and not READING_POST.search(url)
            is_write |= method != "GET" and "/pipeline/" in url
            is_write &= not url.endswith(WRITE_PROBE)
            if is_write:
                await self._may_mend.wait()
            return await self._call(partial(perform, method, url, *rest, **options), is_write, method, url)

        client.opensearch.transport.perform_request = perform_request
        return client

    async def _call(self, call, is_write, method, path):
        # Each pass starts by asking whether the cluster's state has changed.
        if path.startswith("/_cluster/state") and not self._thawed.is_set():
            self._held.set()
            await self._thawed.wait()
        position = len(self.writes) if is_write else None
        await self._survive("before", position)
        if is_write:
            self.writes.append(f"{method} {path}")
        try:
            return await call()
        finally:
            if not asyncio.current_task().cancelling():
                await self._survive("after", position)

    async def _survive(self, moment, position):
        if self.crash_at == (moment, position):
            self.crash_at = None
            self.crash()
        if self._dying and not asyncio.current_task().cancelling():
            await asyncio.Future()
