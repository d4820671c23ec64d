"""The loop and its steps need no Kubernetes: any platform will do."""

import asyncio
import time
from dataclasses import replace

from hybridrag.jobs.run import run
from hybridrag_operator.api.status import status_of, timestamp
from hybridrag_operator.reconcile.loop import Loop, World
from hybridrag_operator.workloads.platform import JobHealth, JobState, Secret, ServerState
from testkit.rig.rig import ARTICLES
from testkit.samples import write


class InProcess:
    """A platform whose Jobs are tasks of this process, and whose servers are taken to run."""

    def __init__(self, resource, connect, folder):
        self.resource, self.connect, self.folder = resource, connect, folder
        self.secrets, self.running, self.started = {}, {}, []

    async def jobs(self):
        return [state for state, _ in self.running.values()]

    async def job(self, task):
        return self.running.get(task.key, [None])[0]

    async def job_health(self, job, spec):
        return JobHealth(has_started=True)

    async def start_job(self, spec):
        task = spec.task
        about = task.kind, task.index, task.source_name, task.fingerprint, task.occasion
        state = JobState(task.key, spec.attempt, *about, spec.attempt, time.time(), "active", False)
        work = run(self.connect(spec.config), task, spec.attempt, self.folder)
        self.running[task.key] = state, asyncio.create_task(work)
        self.started.append(task.kind)

    async def stop_job(self, job):
        if job.name in self.running:
            self.running.pop(job.name)[1].cancel()

    def folder_version(self, source):
        return None

    async def keep(self, config, workload):
        return
        yield

    async def server(self, component):
        return ServerState(is_available=True)

    async def read(self, kind, name):
        return self.secrets.get(name, Secret(name))

    async def write_secret(self, config, component, secret):
        self.secrets[secret.name] = replace(secret, exists=True, owner="this stack")

    async def exists(self):
        return True

    async def write_status(self, status):
        self.resource = self.resource | {"status": status}
        return self.resource

    async def send_event(self, entry, *, is_warning):
        pass

    def forget(self):
        pass


async def test_a_stack_is_installed_synced_and_repaired_with_no_cluster(simulated, tmp_path):
    spec = simulated.direct | {
        "opensearch": {"external": {"url": simulated.opensearch_url}},
        "sources": [{"name": "articles", "volume": {"claimName": "articles"}}],
    }
    metadata = {"name": "local", "namespace": "test", "uid": "1", "generation": 1}
    resource = {"metadata": metadata | {"creationTimestamp": timestamp(time.time())}, "spec": spec}
    platform = InProcess(resource, simulated.connect, write(tmp_path, ARTICLES))
    loop = Loop(World(lambda _: platform, connect=simulated.connect), resource)

    async def until(check):
        async with asyncio.timeout(300):
            while not ((status := status_of(platform.resource)).holds("Ready") and check(status)):
                await asyncio.sleep(1)

    running = asyncio.create_task(loop.run())
    await until(lambda status: status.documents == len(ARTICLES))
    index = simulated.connect(loop._client.config).index()
    assert (await index.search("honey in wax cells")).hits[0].id == "bees.md"

    await index.opensearch.indices.delete(index=f"{index.name}.1")
    await until(lambda status: status.repairs and status.documents == len(ARTICLES))
    running.cancel()
    await asyncio.wait([running])
    assert not (await index.search("honey in wax cells")).warning
    assert platform.started == ["sync", "embed"] * 2
    assert not simulated.kube.all("Job") and not simulated.kube.all("Deployment")
