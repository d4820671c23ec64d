"""The Job that does a task for a remedy. It outlives the operator, whose successor takes it up again."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from secrets import token_hex
from typing import Generic, TypeVar

from hybridrag.errors import Unavailable
from hybridrag.sync.receipts import spec_part
from hybridrag.upkeep.task import Errand, Kind, Progress, Task
from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import TASK_LABEL
from hybridrag_operator.kube.objects import condition, is_leaving
from hybridrag_operator.manifests import upkeep
from hybridrag_operator.observation.findings import Cause, Drift, Findings, Refused, report_progress
from hybridrag_operator.observation.jobs import HUNG, KILLED, is_hung, pod_of, request_of
from hybridrag_operator.observation.objects import owned
from hybridrag_operator.observation.stack import Stack

POLL_SECONDS = 0.5
E = TypeVar("E", bound=Errand)


@dataclass
class JobRun(ABC, Generic[E]):
    """One task, and its Job if it has one."""

    stack: Stack
    task: E

    def __post_init__(self) -> None:
        self.request = fingerprint(self.task.dump())
        self._shown: tuple[int, int] | None = None
        self._has_begun = False

    async def has_job(self) -> bool:
        job = await self.stack.kube.get("Job", self.name)
        return bool(job and self.is_asked_of(job) and not is_leaving(job))

    def is_asked_of(self, job: Json) -> bool:
        return spec_part(request_of(job)) == self.request

    async def progress(self) -> Progress | None:
        """What its last Job reported, even one that has failed and is gone."""
        progress = await self.task.progress(self.stack.client)
        return progress if progress and spec_part(progress.attempt) == self.request else None

    async def until(self, is_enough: Callable[[Progress], object], poll: float = POLL_SECONDS) -> Progress:
        """Starts the Job if need be, and waits. Raises if it cannot run, fails or hangs."""
        kube = self.stack.kube
        while True:
            job = await kube.get("Job", self.name)
            if self._has_begun and not await self.has_job():
                # A later pass may have removed it as no longer needed. The next finding decides.
                raise Unavailable(KILLED)
            if not job:
                await kube.create(owned(self.stack, self._manifest(f"{self.request}-{token_hex(4)}")))
                self._has_begun = True
            elif not is_leaving(job):
                progress = await self.progress()
                if not progress or progress.attempt != request_of(job):
                    progress = Progress(attempt="")
                elif not progress.error and is_enough(progress):
                    return progress
                await self._watch(job, progress)
            await asyncio.sleep(poll)

    async def stop(self) -> None:
        self._has_begun = False
        if job := await self.stack.kube.get("Job", self.name):
            await self.stack.kube.delete("Job", job)

    async def _watch(self, job: Json, progress: Progress) -> None:
        pod = await pod_of(self.stack, job, self._manifest(request_of(job)))
        if not self.is_asked_of(job) or pod.is_outdated or condition(job, "Complete"):
            await self.stop()
        elif progress.error or condition(job, "Failed"):
            await self.stop()
            raise (Refused if progress.refused else Unavailable)(progress.error or pod.trouble or KILLED)
        elif is_hung(job, progress.advanced):
            await self.stop()
            raise Unavailable(pod.trouble or HUNG)
        elif pod.trouble and not pod.has_started:
            raise Unavailable(pod.trouble)
        elif progress.total and self._shown != (progress.done, progress.total):
            self._shown = progress.done, progress.total
            left = f", {progress.time_left} left" if progress.time_left else ""
            self._show(f"{progress.done:,} of {progress.total:,} documents{left}")

    def _show(self, progress: str) -> None:
        report_progress(progress)

    @property
    @abstractmethod
    def name(self) -> str:
        """Of the Job."""

    @abstractmethod
    def _manifest(self, request: str) -> Json: ...


class Upkeep(JobRun[Task]):
    """The Job that copies, embeds or mends an index."""

    @property
    def name(self) -> str:
        return self.stack.names.job(self.task.index, self.task.kind)

    def _manifest(self, request: str) -> Json:
        stack = self.stack
        return upkeep.job(stack.config, self.task, stack.operator.image, stack.client_keys, request)


async def upkeep_jobs(stack: Stack, *kinds: Kind) -> list[Json]:
    found = await stack.kube.find("Job", stack.names.selector("upkeep"))
    return [job for job in found if job["metadata"]["labels"][TASK_LABEL] in kinds]


async def unwanted(stack: Stack, jobs: list[Json], wanted: list[Upkeep]) -> Findings:
    for job in jobs:
        if not is_leaving(job) and not any(one.is_asked_of(job) for one in wanted):
            stop = {"remove it": partial(stack.kube.delete, "Job", job)}
            yield Drift(
                f"Job {job['metadata']['name']}", "is no longer needed", stop, Cause.ROUTINE, paced=True
            )
