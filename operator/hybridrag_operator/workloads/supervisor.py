"""Runs a Job for a remedy. A Job outlives the operator, and the next operator takes it up again."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex

from hybridrag.api.client import Client
from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.jobs.task import Task
from hybridrag.spec import KeyReference
from hybridrag.state.progress import Progress
from hybridrag_operator.findings import Cause, Drift, Refused, report_progress
from hybridrag_operator.workloads.platform import JobSpec, JobState, Platform, PlatformError

POLL_SECONDS = 0.5
SILENCE = 900
HUNG = f"Its Job made no progress for {SILENCE // 60} minutes, and was stopped."
KILLED = "Its Job was stopped before it could say why."


class JobFailed(Unavailable):
    """The Job has failed, was killed, or hung."""


class JobCannotStart(Unavailable):
    """The Job exists, and waits for something such as its image."""


class JobGone(Unavailable):
    """Someone has removed the Job. A later pass may have found that it is no longer needed."""


@dataclass
class Supervisor:
    """Starts the Job of one task, and watches it. The loop decides when to try again."""

    platform: Platform
    client: Client
    keys: list[KeyReference]
    task: Task
    on_progress: Callable[[str], object] = report_progress
    has_started: bool = field(default=False, init=False)
    """Whether it has seen the Job run."""
    _is_watching: bool = field(default=False, init=False)
    _shown: tuple[int, int] | None = field(default=None, init=False)

    async def job(self) -> JobState | None:
        job = await self.platform.job(self.task)
        return job if job and job.has(self.task) else None

    async def progress(self) -> Progress | None:
        """What the last Job with this task reported, even one that has failed and is gone."""
        progress = await Progress.read(self.client.state, self.task.key)
        return progress if progress and progress.fingerprint == self.task.fingerprint else None

    async def progress_of(self, job: JobState) -> Progress:
        """What this very Job has reported."""
        if job.kind == "container":  # A user's program reports nothing.
            return Progress(is_done=job.phase == "succeeded")
        progress = await self.progress()
        return progress if progress and progress.attempt == job.attempt else Progress()

    async def run(self) -> Progress:
        """Runs the Job to its end, and clears it away."""
        progress = await self.until(lambda progress: progress.is_done)
        await self.stop()
        await self.client.state.update({self.task.key: None})
        return progress

    async def until(self, is_enough: Callable[[Progress], object], poll: float = POLL_SECONDS) -> Progress:
        """Starts the Job if there is none, and waits for a report. Raises if the Job cannot get that far."""
        while True:
            job = await self.platform.job(self.task)
            if job and job.has(self.task):
                self._is_watching = True
                progress = await self.progress_of(job)
                if not progress.error and is_enough(progress):
                    return progress
                await self._check(job, progress)
            elif self._is_watching:
                raise JobGone(KILLED)
            elif not job:
                await self._start()
            elif not job.is_leaving:
                await self.stop()
            await asyncio.sleep(poll)

    async def stop(self) -> None:
        self._is_watching = False
        if job := await self.platform.job(self.task):
            await self.platform.stop_job(job)

    async def _start(self) -> None:
        try:
            await self.platform.start_job(self._spec(token_hex(4)))
        except PlatformError as error:
            if error.status in (None, 409):
                raise
            raise JobFailed(f"Its Job cannot be created. {error}") from None
        self._is_watching = True

    def _spec(self, attempt: str) -> JobSpec:
        return JobSpec(self.client.config, self.task, self.keys, attempt)

    async def _check(self, job: JobState, progress: Progress) -> None:
        health = await self.platform.job_health(job, self._spec(job.attempt))
        self.has_started = health.has_started
        is_users = job.kind == "container"
        is_silent = time.time() > max(job.created, progress.heartbeat) + SILENCE
        if health.is_outdated or job.phase == "succeeded":
            await self.stop()
        elif progress.error or job.phase == "failed":
            if not is_users:  # That one stays, so that its log can be read.
                await self.stop()
            raise (Refused if progress.refused else JobFailed)(progress.error or health.trouble or KILLED)
        elif is_silent and not (is_users and health.has_started):  # That one has a timeout of its own.
            await self.stop()
            raise JobFailed(health.trouble or HUNG)
        elif health.trouble and not health.has_started:
            raise JobCannotStart(health.trouble)
        elif progress.total and self._shown != (progress.done, progress.total):
            self._shown = progress.done, progress.total
            self.on_progress(in_words(self.task, progress))


def in_words(task: Task, progress: Progress) -> str:
    left = Backlog(seconds=progress.seconds_left).time_left
    counts = f"{progress.done:,} of {progress.total:,} {'files' if task.kind == 'sync' else 'documents'}"
    return f"{counts}, {left} left" if left else counts


def unwanted(platform: Platform, jobs: Iterable[JobState], wanted: Iterable[Task]) -> Iterator[Drift]:
    """A finding for each of these Jobs that has none of the wanted tasks."""
    wanted = list(wanted)
    for job in jobs:
        if not job.is_leaving and not any(map(job.has, wanted)):
            remove = {"remove it": partial(platform.stop_job, job)}
            yield Drift(f"Job {job.name}", "is no longer needed", remove, Cause.ROUTINE, paced=True)


async def remove_jobs(platform: Platform, matches: Callable[[JobState], object]) -> None:
    """Returns once they are gone."""
    while jobs := list(filter(matches, await platform.jobs())):
        for job in jobs:
            if not job.is_leaving:
                await platform.stop_job(job)
        await asyncio.sleep(POLL_SECONDS)
