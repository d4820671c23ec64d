"""Runs the Job for each kind of task, and records what came of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.jobs.task import BackupKind, BackupTask
from hybridrag.state.backups import BackupResult, about_left_out
from hybridrag_operator.api.backups import BackupList, Request
from hybridrag_operator.api.status import RequestStatus, RestoreStatus, timestamp
from hybridrag_operator.findings import report_progress
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.backup.state import BackupState
from hybridrag_operator.steps.backup.tasks import end_restore, restore_from_survivors, task_of

DOING = {"backup": "backing up", "restore": "restoring", "list": "listing"}
PATIENCE_FOR_A_POD = 120
"""A person who waits is told after this long that the Job's pod cannot start."""


@dataclass
class Remedies:
    """`new` names the indexes that wait to be restored."""

    stack: Stack
    state: BackupState
    new: list[str]

    async def back_up(self, occasion: str) -> BackupResult:
        return await self._run("backup", self.stack.spec.index_names, occasion=occasion)

    async def try_store(self, occasion: str = "") -> BackupResult:
        return await self._run("list", [], occasion=occasion)

    async def restore_new(self) -> None:
        if self.stack.spec.restores:
            await self._run("restore", self.new)
        else:
            with self._busy():
                await restore_from_survivors(self.stack, self.new)

    async def answer(self, request: Request) -> None:
        """Makes one attempt. The person decides whether to make another."""
        try:
            succeeded, message = True, await self._carry_out(request)
        except Unavailable as error:
            jobs = await self.stack.jobs(*DOING)
            if any(not job.is_leaving and time.time() < job.created + PATIENCE_FOR_A_POD for job in jobs):
                raise
            succeeded, message = False, f"{DOING[request.action].capitalize()} failed. {error}"
        except HybridRagError as error:
            succeeded, message = False, str(error)
        self.state.update(request=RequestStatus(id=request.id, succeeded=succeeded, message=message[:2000]))

    async def _carry_out(self, request: Request) -> str:
        if request.action == "list":
            return " ".join(((await self.try_store(request.id)).damaged | self.state.damaged).values())
        if request.action == "backup":
            if self.new:
                raise HybridRagError(f"The index {self.new[0]} waits to be restored, so no backup is made.")
            result = await self.back_up(request.id)
            assert result.made
            documents = sum(result.made.documents.values())
            made = f"Backup {result.made.name} holds {documents:,} documents, and is verified."
            return " ".join([made, *result.damaged.values()])
        indexes = (
            [self.stack.client.index_name(request.index)] if request.index else self.stack.spec.index_names
        )
        result = await self._run("restore", indexes, occasion=request.id, request=request)
        return " ".join(
            f"Index {one.index}: {one.written:,} restored, {one.embedded:,} embedded again, "
            f"{one.passed_over:,} left as the index or their source has them now."
            f"{about_left_out(one.left_out)}"
            for one in result.restored
        )

    async def _run(
        self, kind: BackupKind, indexes: list[str], occasion: str = "", request: Request | None = None
    ) -> BackupResult:
        stack, state, tried = self.stack, self.state, self.state.store_fingerprint
        task = task_of(stack, kind, state.settings, indexes, occasion, request)

        def show(progress: str) -> None:
            report_progress(progress)
            state.update(progress=f"{DOING[kind]}, {progress}")

        job = stack.supervisor(task)
        job.on_progress = show
        try:
            with self._busy():
                # The Job stays until the status has its result, so that the next operator does not repeat it.
                result = (await job.until(lambda progress: progress.is_done)).backups
                listed = BackupList(location=state.settings.location, backups=result.backups)
                await stack.platform.publish_backups(stack.config, listed)
                await self._record(task, result)
                state.update(store_proof=tried)
        except HybridRagError as error:
            if kind != "restore":
                state.update(last_error=str(error), store_proof=None)
            raise
        return result

    @contextmanager
    def _busy(self) -> Iterator[None]:
        self.state.is_busy = True
        try:
            yield
        finally:
            self.state.is_busy = False
            self.state.update(progress=None)

    async def _record(self, task: BackupTask, result: BackupResult) -> None:
        state, now = self.state, timestamp(time.time())
        if task.new:
            await self._record_restores(task, result, now)
        if result.made:
            kept = {one.name for one in result.backups}
            state.damaged = {
                name: how for name, how in state.damaged.items() if name in kept
            } | result.damaged
            state.update(last_backup=result.made.name, last_success=now)
        # That the store can be listed does not mend a backup that failed.
        if result.made or (state.due(self.stack) or time.time()) >= time.time():
            state.update(last_error=None)

    async def _record_restores(self, task: BackupTask, result: BackupResult, now: str) -> None:
        state = self.state
        for index in task.new:
            parts = [one for one in result.restored if one.index == index]
            if task.name and not parts:
                continue
            await end_restore(self.stack, task, index)
            status = RestoreStatus(
                index=index,
                time=now,
                backup=parts[-1].backup if parts else None,
                documents=sum(one.written for one in parts),
                embedded=sum(one.embedded for one in parts),
                left_out=sorted({source for one in parts for source in one.left_out}) or None,
            )
            state.update(
                restores=[*(one for one in state.status.restores or () if one.index != index), status]
            )
        state.damaged = result.damaged
        if state.status.last_backup in result.damaged:
            # The time that the damaged backup stood for is then made up for.
            whole = (one for one in result.backups if one.uid == task.uid and one.name not in result.damaged)
            good = next(whole, None)
            state.update(last_backup=good and good.name, last_success=good and timestamp(good.time))
