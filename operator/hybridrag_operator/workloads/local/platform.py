"""The platform's calls, in terms of processes and files."""

import asyncio
import json
import shutil
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hybridrag.jobs.task import SourceTask, Task
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SECRETS_VARIABLE
from hybridrag.spec import Source
from hybridrag.values import Json
from hybridrag_operator.api.backups import BackupList
from hybridrag_operator.api.resource import Names, Resource
from hybridrag_operator.api.status import HistoryEntry
from hybridrag_operator.findings import Findings
from hybridrag_operator.manifests import jobs
from hybridrag_operator.workloads.local.home import Home, write_whole
from hybridrag_operator.workloads.local.processes import Process, python
from hybridrag_operator.workloads.local.servers import Servers
from hybridrag_operator.workloads.platform import (
    JobHealth,
    JobSpec,
    JobState,
    PlatformError,
    Secret,
    ServerState,
    Workload,
)

USERS = ".given"
"""A file in the folder of each Secret that comes from the user."""


@dataclass
class _Job:
    started: JobState
    process: Process

    @property
    def state(self) -> JobState:
        if self.process.code is None:
            return self.started
        return replace(self.started, phase="failed" if self.process.code else "succeeded")


class Local:
    """One stack on this machine."""

    def __init__(self, home: Home, resource: Resource, port: socket.socket) -> None:
        self.home, self.resource = home, resource
        self.folders: Mapping[str, Path] = {}
        """What stands for each source's claim or ConfigMap, by the source's name."""
        self.versions: dict[str, str] = {}
        """By the source's name, a value that whoever watches its folder changes."""
        self.on_change: Callable[[], None] = lambda: None
        """It is called when a process has ended."""
        self.servers = Servers(home, port, lambda: self.on_change())
        self._names = Names(resource["metadata"]["name"])
        self._jobs: dict[str, _Job] = {}
        self._spare: Process | None = None

    async def jobs(self) -> list[JobState]:
        return [job.state for job in self._jobs.values()]

    async def job(self, task: Task) -> JobState | None:
        job = self._jobs.get(jobs.name_of(self._names, task))
        return job.state if job else None

    async def job_health(self, job: JobState, spec: JobSpec) -> JobHealth:
        if not (found := self._jobs.get(job.name)) or not found.process.code:
            return JobHealth(has_started=True)
        # Jobs share their log, so its last line may be another's.
        cause = self.home.lack_of_room() or f"Its log is {found.process.log}."
        return JobHealth(has_started=True, trouble=f"Its Job ended with status {found.process.code}. {cause}")

    async def start_job(self, spec: JobSpec) -> None:
        task, name = spec.task, jobs.name_of(self._names, spec.task)
        try:
            (scratch := self.home.scratch / spec.attempt).mkdir(parents=True)
            process = self._take_spare(task) or await self._job_process()
        except OSError as error:
            raise PlatformError(f"A Job cannot be started: {error}.") from None
        variables = {SECRETS_VARIABLE: str(self.home.secrets), "TMPDIR": str(scratch)}
        folder = self.folders.get(task.source_name, scratch)
        process.tell(json.dumps([spec.attempt, str(folder), jobs.variables(spec.config, task) | variables]))
        about = task.kind, task.index, task.source_name, task.fingerprint, task.occasion, spec.attempt
        self._jobs[name] = _Job(JobState(name, spec.attempt, *about, time.time(), "active", False), process)
        process.ended.add_done_callback(lambda _: self.on_change())

    async def stop_job(self, job: JobState) -> None:
        if not (found := self._jobs.get(job.name)) or found.started.uid != job.uid:
            return
        await found.process.stop()
        if self._jobs.get(job.name) is found:
            del self._jobs[job.name]
        shutil.rmtree(self.home.scratch / job.attempt, ignore_errors=True)
        if job.kind == "sync":
            await self.keep_spare()
        self.on_change()

    async def keep_spare(self) -> None:
        """Has a process wait for the next sync."""
        if not self._spare:
            with suppress(OSError):
                started = await self._job_process()
                if self._spare:
                    started.kill()
                self._spare = self._spare or started

    def _take_spare(self, task: Task) -> Process | None:
        if not isinstance(task, SourceTask):
            return None
        spare, self._spare = self._spare, None
        return spare if spare and spare.code is None else None

    async def _job_process(self) -> Process:
        return await Process.start(python(f"{__package__}.job"), self.home.log("jobs"), {})

    def folder_version(self, source: Source) -> str | None:
        return self.versions.get(source.name)

    def keep(self, config: Config, workload: Workload) -> Findings:
        return self.servers.keep(config, workload)

    async def server(self, component: Literal["opensearch", "models", "mcp"]) -> ServerState | None:
        return self.servers.state(component)

    async def images_without_security(self) -> set[str]:
        return set()

    async def read(self, kind: str, name: str) -> Secret:
        if not (folder := self.folder_of(kind, name)).is_dir():
            return Secret(name)
        files = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")]
        values = {file.name: file.read_text(errors="replace") for file in files}
        return Secret(name, True, values, owner="user" if (folder / USERS).exists() else "this stack")

    async def write_secret(self, config: Config, component: str, secret: Secret) -> None:
        for key, value in secret.values.items():
            write_whole(self.folder_of("Secret", secret.name) / key, value.encode())

    async def delete_secret(self, secret: Secret) -> None:
        shutil.rmtree(self.folder_of("Secret", secret.name))

    def provide(self, given: Mapping[tuple[str, str], Mapping[str, bytes]]) -> None:
        """Makes these the user's Secrets and ConfigMaps, by kind and name, in place of any earlier ones."""
        wanted = {self.folder_of(*which): {USERS: b"", **files} for which, files in given.items()}
        for folder in {mark.parent for mark in self.home.secrets.glob(f"*/*/{USERS}")} - wanted.keys():
            shutil.rmtree(folder)
        for folder, files in wanted.items():
            for key, content in files.items():
                write_whole(folder / key, content)
            for file in [file for file in folder.iterdir() if file.name not in files]:
                file.unlink()

    def folder_of(self, kind: str, name: str) -> Path:
        return self.home.secrets / kind.lower() / name

    async def exists(self) -> bool:
        return True

    async def write_status(self, status: Json) -> Resource:
        self.resource = {**self.resource, "status": status}
        self.save()
        return self.resource

    def save(self) -> None:
        """The loop goes on while the disk is full, and its terminal says so."""
        with suppress(OSError):
            write_whole(self.home.path / "resource.json", json.dumps(self.resource).encode())

    async def send_event(self, entry: HistoryEntry, *, is_warning: bool) -> None:
        """The history in the status is all that a local stack keeps."""

    async def publish_backups(self, config: Config, backups: BackupList) -> None:
        raise PlatformError("A local stack makes no backups.", 501)

    def forget(self) -> None:
        """Nothing is cached."""

    async def stop(self) -> None:
        processes = [job.process for job in self._jobs.values()] + ([self._spare] if self._spare else [])
        await asyncio.gather(*(process.stop() for process in processes))
        await self.servers.stop()
