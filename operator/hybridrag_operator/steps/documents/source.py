"""One source: when its Job runs, and what its outcome means."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

from hybridrag.readers.formats import READERS_VERSION
from hybridrag.readers.model import Unreadable
from hybridrag.sources.registry import kind_of
from hybridrag.spec import Source, seconds
from hybridrag.sync.deletions import delete_excluded
from hybridrag.sync.holdings import Holding, checksum
from hybridrag.sync.receipts import Receipt, spec_part
from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import RECONCILE_ANNOTATION
from hybridrag_operator.api.status import SourceStatus, timestamp
from hybridrag_operator.kube.client import KubeError
from hybridrag_operator.kube.objects import annotation, condition, is_leaving
from hybridrag_operator.manifests import sync
from hybridrag_operator.observation.findings import Cause, Drift, Finding, Findings, Remedy, Waiting
from hybridrag_operator.observation.jobs import HUNG, KILLED, created, is_hung, pod_of, request_of
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.objects import owned
from hybridrag_operator.observation.stack import Stack

LONGEST_RETRY = 300
RECHECK_SECONDS = 300


def _config_map(source: Source) -> str | None:
    mount = kind_of(source).mount
    return mount.name if mount and mount.kind == "ConfigMap" else None


def interval_of(source: Source) -> int | None:
    """Seconds between syncs. The operator sees when a ConfigMap changes, so such a source needs none."""
    if _config_map(source) and not source.interval:
        return None
    return seconds(source.interval or kind_of(source).default_interval)


@dataclass
class SourceSync:
    """One source in one pass: its Job and its receipt, if it has them, and how many documents it has."""

    stack: Stack
    source: Source
    job: Json | None
    receipt: Receipt | None
    count: int
    trouble: str | None = None
    held: Holding | None = None

    def __post_init__(self) -> None:
        self.subject = f"Source {self.source.name}"
        self.index = self.stack.spec.index_of(self.source)
        self.spec_print = fingerprint(self.index, self.source.dump() | {"interval": None})
        success = self.receipt and self.receipt.success
        # Once it has synced for this spec, refreshes and their failures show only in its own status.
        self.settled = bool(success and self._is_for_this_spec(success.fingerprint))
        self.receipt = self.receipt and self.receipt.carried_over(self.spec_print)
        self.error = self.receipt and self.receipt.problem

    async def observe(self) -> Findings:
        finding, receipt = await self._next_move(), self.receipt
        tried = receipt and receipt.failures and self._is_for_this_spec(receipt.fingerprint)
        if tried and not self.settled and not (isinstance(finding, Drift) and finding.cause is Cause.DAMAGE):
            # Retries go on behind one steady message, so that a stalled stack's status stands still.
            cause = self.trouble or f"its last sync failed, and is tried again. {self.error or ''}".strip()
            yield Waiting(self.subject, f"{self.subject}: {cause}", progress=self.count)
            if isinstance(finding, Drift):
                yield replace(finding, subject=f"The Job of source {self.source.name}", cause=Cause.ROUTINE)
        elif finding:
            yield finding
        if self.trouble and self.trouble != self.error and not isinstance(finding, Drift):
            # The MCP server tells of it too, and sees only receipts.
            note = {"record it": self._note_trouble}
            yield Drift(
                f"The receipt of source {self.source.name}",
                "lacks its trouble",
                note,
                Cause.ROUTINE,
                paced=True,
            )

    async def _next_move(self) -> Finding | None:
        wanted = await self._fingerprint()
        if self.job:
            return await self._watch(self.job, wanted)
        receipt = self.receipt
        if self.settled and receipt and receipt.finished and self.count != receipt.documents:
            self.settled = False
            problem = f"has {self.count:,} of its {receipt.documents:,} documents"
            return Drift(self.subject, problem, {"sync it again": partial(self._repair, receipt, wanted)})
        is_due = not receipt or receipt.fingerprint != wanted or time.time() >= self._due(receipt)
        if wanted and (is_due or await self._was_edited()):
            return self._next("is due", "sync it", partial(self._start, wanted))
        return self._wait(self.trouble or f"its sync failed. {self.error}")

    @property
    def is_whole(self) -> bool:
        was_whole = any(s.whole for s in self.stack.last_status.sources or () if s.name == self.source.name)
        return self.settled and (was_whole or not (self.held and self.held.unembedded))

    def status(self) -> SourceStatus:
        receipt, success = self.receipt, self.receipt and self.receipt.success
        added = {source.name: source.added_in for source in self.stack.last_status.sources or ()}
        added_in = added.get(self.source.name, self.stack.resource["metadata"]["generation"])
        if not receipt:
            return SourceStatus(
                name=self.source.name,
                added_in=added_in,
                documents=self.count,
                whole=False,
                last_error=self.trouble,
            )
        running = self.job and not receipt.finished
        return SourceStatus(
            name=self.source.name,
            added_in=added_in,
            documents=self.count,
            whole=self.is_whole,
            progress=f"{receipt.done:,} of {receipt.total:,} files" if running and receipt.total else None,
            revision=success.revision if success else None,
            written=receipt.written,
            deleted=receipt.deleted,
            skipped=receipt.skipped[:10] or None,
            skipped_count=receipt.skipped_count or None,
            last_success=timestamp(success.time) if success else None,
            last_error=self.trouble or self.error,
        )

    async def _fingerprint(self) -> str | None:
        """Changes when a sync is called for. None while the source cannot be read at all."""
        content: list[object] = [annotation(self.stack.resource, RECONCILE_ANNOTATION), READERS_VERSION]
        if name := _config_map(self.source):
            if not (found := await self.stack.kube.get("ConfigMap", name, watched=False)):
                self.trouble = f'ConfigMap "{name}" is missing. Create it in the stack\'s namespace.'
                return None
            content += [found.get("data"), found.get("binaryData")]
        return f"{self.spec_print}-{fingerprint(content)}"

    def _is_for_this_spec(self, request: str) -> bool:
        return spec_part(request) == self.spec_print

    def _due(self, receipt: Receipt) -> float:
        if not receipt.finished:
            return 0
        if receipt.error:
            return receipt.finished + min(LONGEST_RETRY, 5 * 2 ** min(receipt.failures, 10))
        return receipt.finished + (interval_of(self.source) or math.inf)

    async def _was_edited(self) -> bool:
        """Whether something else has changed its documents since a sync that ended well."""
        receipt, held, name = self.receipt, self.held, self.source.name
        if not (receipt and held) or receipt.error or receipt.checksum is None:
            return False
        # While they are being embedded, their numbers change in every pass.
        basis = receipt.finished, time.time() // RECHECK_SECONDS if held.unembedded else held
        read = partial(checksum, self.stack.client.index(self.index), name)
        return receipt.checksum != await self.stack.memory.recall_or_read(
            Topic(f"Sum of {name}"), basis, read
        )

    async def _watch(self, job: Json, wanted: str | None) -> Finding | None:
        kube, receipt = self.stack.kube, self.receipt
        delete = partial(kube.delete, "Job", job)
        if is_leaving(job):
            return self._wait("its last Job is being removed.")
        asked = request_of(job)
        pod = await pod_of(self.stack, job, self._job(asked))
        if condition(job, "Complete"):
            return self._next("has a finished Job", "remove it", delete)
        if condition(job, "Failed"):
            return self._next(
                "has a failed Job", "record it", partial(self._close, job, pod.trouble or KILLED)
            )
        # A sync that is under way may finish content that has since changed, but not a spec that has.
        if not self._is_for_this_spec(asked) or pod.is_outdated or (asked != wanted and not pod.has_started):
            return self._next("has changed", "stop its Job", delete)
        if is_hung(job, receipt.advanced if receipt else 0):
            return self._next(
                "has a Job that hangs", "stop it", partial(self._close, job, pod.trouble or HUNG)
            )
        if not pod.has_started:
            self.trouble = pod.trouble or self.trouble
        if self.trouble or (receipt and receipt.error):
            return self._wait(self.trouble or f"its sync has trouble. {receipt and receipt.error}")
        return self._wait(
            f"syncing, {self.count:,} documents so far.", (self.count, receipt and receipt.done)
        )

    def _next(self, problem: str, action: str, remedy: Remedy) -> Drift:
        cause = Cause.ROUTINE if self.settled else Cause.CHANGE
        return Drift(self.subject, problem, {action: remedy}, cause, paced=True)

    def _wait(self, message: str, progress: object = None) -> Waiting | None:
        return None if self.settled else Waiting(self.subject, f"{self.subject}: {message}", progress)

    def _job(self, wanted: str) -> Json:
        stack = self.stack
        return sync.job(stack.config, self.source, stack.operator.image, stack.client_keys, wanted)

    async def _start(self, wanted: str) -> None:
        await self._create(self._job(wanted))

    async def _create(self, job: Json) -> None:
        try:
            await self.stack.kube.create(owned(self.stack, job))
        except KubeError as error:
            if error.status in (None, 409):
                raise
            await self._record_failure(request_of(job), f"Its Job cannot be created. {error}")

    async def _repair(self, receipt: Receipt, wanted: str | None) -> None:
        """Withdraws the last success, so that the stack is not Ready until there is another."""
        self.receipt = receipt.model_copy(update={"success": None, "finished": None})
        await self.receipt.save(self.stack.client)
        if wanted:
            await self._start(wanted)

    async def _close(self, job: Json, cause: str) -> None:
        """Writes the receipt that a killed or hung Job could not, and removes the Job."""
        if not self._has_recorded(job):
            await self._record_failure(request_of(job), cause)
        await self.stack.kube.delete("Job", job)

    def _has_recorded(self, failed: Json) -> bool:
        receipt = self.receipt
        return bool(receipt and receipt.error and receipt.finished and receipt.finished >= created(failed))

    async def _record_failure(self, request: str, cause: str) -> None:
        failures = self.receipt.failures if self.receipt else 0
        await self._amend(
            fingerprint=request,
            finished=time.time(),
            documents=self.count - await self._delete_excluded(),
            error=cause,
            failures=failures + 1,
        )

    async def _delete_excluded(self) -> int:
        """Does what a Job that could not run would have done, whatever became of its sync."""
        try:
            return await delete_excluded(self.stack.client.index(self.index), self.source)
        except Unreadable:  # The Job says what is wrong with the patterns.
            return 0

    async def _note_trouble(self) -> None:
        await self._delete_excluded()
        known = self.receipt and self._is_for_this_spec(self.receipt.fingerprint)
        await self._amend(error=self.trouble, **({} if known else {"fingerprint": self.spec_print}))

    async def _amend(self, **changes: object) -> None:
        blank = Receipt(index=self.index, source=self.source.name, fingerprint="", started=time.time())
        await (self.receipt or blank).model_copy(update=changes).save(self.stack.client)
