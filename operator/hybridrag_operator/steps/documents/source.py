"""One source: when it is synced, and what its receipt means."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hybridrag.errors import Unavailable
from hybridrag.index.counts import SourceCounts, checksum
from hybridrag.jobs.sync import ended, last_receipt
from hybridrag.jobs.task import SourceTask
from hybridrag.readers.formats import READERS_VERSION
from hybridrag.readers.model import Unreadable
from hybridrag.search.judgment import is_being_restored
from hybridrag.sources.registry import kind_of
from hybridrag.spec import Source, seconds
from hybridrag.state.receipts import Receipt
from hybridrag.sync.deletions import delete_excluded
from hybridrag.values import fingerprint
from hybridrag_operator.api.resource import RECONCILE_ANNOTATION, annotation
from hybridrag_operator.api.status import SourceStatus, timestamp
from hybridrag_operator.findings import Cause, Drift, Findings, Waiting
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import Folder, JobState
from hybridrag_operator.workloads.supervisor import JobCannotStart, JobFailed, JobGone, in_words, remove_jobs

LONGEST_PAUSE = 300
LARGE, RECHECK_SECONDS = 10_000, 300
"""A source with this many documents is checked for edits only this often, since that reads them all."""
CONTAINER_POLL_SECONDS = 2


def _config_map(source: Source) -> str | None:
    mount = kind_of(source).mount
    return mount.name if mount and mount.kind == "ConfigMap" else None


def interval_of(source: Source) -> int | None:
    """Seconds between syncs. The operator sees when a ConfigMap changes, so such a source needs none."""
    if _config_map(source) and not source.interval:
        return None
    return seconds(source.interval or kind_of(source).default_interval)


@dataclass
class SourceState:
    """One source in one pass: its Jobs, its receipt, and what the index holds of it."""

    stack: Stack
    source: Source
    jobs: list[JobState]
    receipt: Receipt | None
    counts: SourceCounts

    def __post_init__(self) -> None:
        self.subject = f"Source {self.source.name}"
        self.task = SourceTask(kind="sync", index=self.stack.spec.index_of(self.source), source=self.source)
        receipt = self.receipt = self.receipt and self.receipt.under(self.task.fingerprint)
        self._sync_job = next((job for job in self.jobs if job.has(self.task)), None)
        self._is_idle = not any(job.kind == "sync" for job in self.jobs)
        """Whether no sync, even of an earlier spec, can be writing."""
        has_succeeded = bool(receipt and receipt.success and receipt.success.is_for(self.task.fingerprint))
        differs = bool(receipt and receipt.finished and receipt.documents != self.counts.documents)
        self._is_damaged = has_succeeded and differs and self._is_idle
        self.is_synced = has_succeeded and not self._is_damaged
        """Once it has synced for this spec, later syncs and their failures show only in its own status."""
        self.wanted: list[SourceTask] = []
        """`observe` lists the tasks whose Jobs may go on. The step removes any other Job."""
        self._trouble: str | None = None
        self._progress: str | None = None

    async def observe(self) -> Findings:
        stack, receipt, name = self.stack, self.receipt, self.source.name
        if task := await self._next_task():
            self.wanted = [task, _filling(task)] if self.source.container and not self._sync_job else [task]
        if self.source.container and (missing := await anext(stack.keep(Folder(self.source)), None)):
            self.wanted = []  # A Job would keep a deleted folder from going, or sync a new and empty one.
            yield missing
        elif receipt and self._is_damaged:
            problem = f"has {self.counts.documents:,} of its {receipt.documents:,} documents"
            yield Drift(
                self.subject, problem, {"sync it again": partial(receipt.withdraw, stack.client.state)}
            )
        elif task:
            async for finding in self._observe_sync(task):
                yield finding
        else:
            if not self.is_synced:
                yield Waiting(self.subject, f"{self.subject}: {self._trouble}")
            if not receipt or receipt.trouble != self._trouble:
                record = {"record it": partial(self._record_trouble, self._trouble)}
                yield Drift(f"The trouble of source {name}", "is new", record, Cause.ROUTINE, paced=True)

    async def _observe_sync(self, task: SourceTask) -> Findings:
        if self._sync_job:
            progress = await self.stack.supervisor(task).progress_of(self._sync_job)
            if progress.is_done:
                self.wanted = []  # The Job is removed before the next one starts.
                return
            self._progress = in_words(task, progress) if progress.total else None
        live_jobs = [job for job in self.jobs if job.phase != "failed" and any(map(job.has, self.wanted))]
        if wait := None if self.is_synced else self._wait(live_jobs):
            yield wait
        if self._sync_job or live_jobs or await self._is_due(task):
            yield Drift(
                f"The sync of source {self.source.name}",
                "is due",
                {"run it": partial(self._sync, task)},
                # Retries go on behind the wait's steady message, so a stalled stack's status stands still.
                Cause.ROUTINE if self.is_synced or wait else Cause.CHANGE,
                paced=True,
                # A Job that could not start may do so at any time, and must then be watched.
                longest_pause=Drift.longest_pause if live_jobs else LONGEST_PAUSE,
                # New files, lost documents or a container that has ended make it worth trying at once.
                inputs=(task.occasion, self.is_synced, any(job.phase == "succeeded" for job in live_jobs)),
                is_quiet=bool(self.receipt and self.receipt.problem),
            )

    @property
    def is_whole(self) -> bool:
        """Whether its first sync has ended, vectors included."""
        was_whole = any(s.whole for s in self.stack.last_status.sources or () if s.name == self.source.name)
        return self.is_synced and (was_whole or not self.counts.waiting)

    def status(self) -> SourceStatus:
        receipt, success = self.receipt, self.receipt and self.receipt.success
        added = {source.name: source.added_in for source in self.stack.last_status.sources or ()}
        return SourceStatus(
            name=self.source.name,
            added_in=added.get(self.source.name, self.stack.generation),
            documents=self.counts.documents,
            whole=self.is_whole,
            progress=self._progress,
            revision=success and success.revision,
            written=receipt and receipt.written,
            deleted=receipt and receipt.deleted,
            skipped=(receipt and receipt.skipped[:10]) or None,
            skipped_count=(receipt and receipt.skipped_count) or None,
            last_success=success and timestamp(success.time),
            last_error=self._trouble or (receipt and receipt.problem),
        )

    async def _next_task(self) -> SourceTask | None:
        """The next sync's task, or None while its ConfigMap is missing. A new occasion calls for a sync."""
        occasion: list[object] = [annotation(self.stack.resource, RECONCILE_ANNOTATION), READERS_VERSION]
        if name := _config_map(self.source):
            if not (found := await self.stack.platform.read("ConfigMap", name)).exists:
                self._trouble = f'ConfigMap "{name}" is missing. Create it in the stack\'s namespace.'
                return None
            occasion.append(found.values)
        if version := self.stack.platform.folder_version(self.source):
            occasion.append(version)
        return self.task.model_copy(update={"occasion": fingerprint(occasion)})

    def _wait(self, live_jobs: list[JobState]) -> Waiting | None:
        """What a source that has not synced yet is waiting for."""
        receipt, count = self.receipt, self.counts.documents
        progress: object = count
        if receipt and (receipt.trouble or receipt.error):
            message = receipt.trouble or f"its last sync failed, and is tried again. {receipt.error}"
        elif any(job.kind == "sync" for job in live_jobs):
            message, progress = f"syncing, {count:,} documents so far.", (count, self._progress)
        elif live_jobs:
            # The container's timeout ends it, so it does not stall the stack meanwhile.
            message, progress = "its container is filling the folder.", time.time() // 60
        else:
            return None
        return Waiting(self.subject, f"{self.subject}: {message}", progress)

    async def _is_due(self, task: SourceTask) -> bool:
        receipt = self.receipt
        if not receipt or receipt.request != task.request or receipt.error or not receipt.finished:
            return True
        if time.time() >= receipt.finished + (interval_of(self.source) or math.inf):
            return True
        return self._is_idle and await self._was_edited(receipt)

    async def _was_edited(self, receipt: Receipt) -> bool:
        """Whether something else has changed the source's documents since its last sync."""
        if receipt.checksum is None:
            return False
        stack, name = self.stack, self.source.name
        is_large = self.counts.documents >= LARGE
        basis = (
            receipt.finished,
            time.time() // RECHECK_SECONDS if is_large else stack.facts.need(Cluster).activity,
        )
        read = partial(checksum, stack.client.index(self.task.index), name)
        return receipt.checksum != await stack.memory.recall_or_read(
            Topic(f"Checksum of {name}"), basis, read
        )

    async def _sync(self, task: SourceTask) -> None:
        """Runs the Job, and writes in the receipt whatever the Job could not."""
        client = self.stack.client
        try:
            if self.source.container and not await self.stack.supervisor(task).job():
                task = await self._fill(task)
            await self.stack.supervisor(task).until(lambda progress: progress.is_done)
        except JobGone:
            return  # The next pass finds out whether a sync is still due.
        except JobCannotStart as trouble:
            await self._record_trouble(str(trouble))
            raise
        except JobFailed as failure:
            receipt = await last_receipt(client, task)
            if not receipt.finished or (receipt.error, receipt.trouble) != (str(failure), None):
                await (await ended(client, task, receipt, str(failure))).save(client.state)
            raise

    async def _fill(self, task: SourceTask) -> SourceTask:
        """Runs the source's own container. Returns the task of the sync that is to follow it."""
        await remove_jobs(
            self.stack.platform, lambda job: (job.kind, job.source) == ("sync", self.source.name)
        )
        container = self.stack.supervisor(_filling(task))
        if (job := await container.job()) and job.phase == "failed" and self.receipt and self.receipt.error:
            await container.stop()
        await container.until(lambda progress: progress.is_done or container.has_started)
        await self._record_trouble(None)
        await container.until(lambda progress: progress.is_done, CONTAINER_POLL_SECONDS)
        if await is_being_restored(self.stack.client.index(task.index)):
            raise Unavailable(f"The index {task.index} was lost meanwhile, and is restored first.")
        # It may have started before the latest occasion, and then another sync follows this one.
        job = await container.job()
        return task.model_copy(update={"occasion": job.occasion}) if job else task

    async def _record_trouble(self, trouble: str | None) -> None:
        """The MCP server tells of the trouble too, and sees only receipts."""
        client, task = self.stack.client, self.task
        if (receipt := await last_receipt(client, task)).trouble != trouble:
            with suppress(Unreadable):  # The Job will say what is wrong with the patterns.
                await delete_excluded(client.index(task.index), self.source)
            await receipt.changed(request=task.fingerprint, trouble=trouble).save(client.state)


def _filling(task: SourceTask) -> SourceTask:
    return task.model_copy(update={"kind": "container"})
