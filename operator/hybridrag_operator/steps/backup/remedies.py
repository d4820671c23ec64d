"""Running the Job for each kind of task, and recording what came of it."""

import time
from contextlib import suppress
from dataclasses import dataclass

from opensearchpy import NotFoundError

from hybridrag.backup.task import Account, Action, BackupTask, is_about
from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.index.layout import TO_RESTORE, WANTS_WINDOWS, mark_alias
from hybridrag.sync.receipts import receipts
from hybridrag.values import Json
from hybridrag_operator.api.backups import BackupList, Request
from hybridrag_operator.api.status import RequestStatus, RestoreStatus, timestamp
from hybridrag_operator.kube.objects import is_leaving
from hybridrag_operator.manifests import backup
from hybridrag_operator.observation.jobs import created
from hybridrag_operator.observation.objects import is_ours
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.upkeep import JobRun
from hybridrag_operator.steps.backup.record import Record

PATIENCE_FOR_A_POD = 120
"""A person who waits is told after this long that the Job's pod cannot start."""
DOING = {"backup": "backing up", "restore": "restoring", "list": "listing"}


@dataclass
class BackupJob(JobRun[BackupTask]):
    """The stack's one Job for backups."""

    record: Record

    @property
    def name(self) -> str:
        return self.stack.names.of("backup")

    def _manifest(self, request: str) -> Json:
        stack = self.stack
        return backup.job(stack.config, self.task, stack.operator.image, stack.client_keys, request)

    def _show(self, progress: str) -> None:
        super()._show(progress)
        self.record.update(progress=f"{DOING[self.task.action]}, {progress}")

    async def account(self) -> Account:
        progress = await self.until(lambda progress: progress.account and Account(**progress.account).is_done)
        return Account.model_validate(progress.account)


@dataclass
class Remedies:
    """`new` names the indexes that wait to be restored."""

    stack: Stack
    record: Record
    new: list[str]

    async def back_up(self, occasion: str) -> Account:
        return await self._run("backup", self.stack.spec.index_names, occasion=occasion)

    async def try_store(self, occasion: str = "") -> Account:
        return await self._run("list", [], occasion=occasion)

    async def restore_new(self) -> Account:
        return await self._run("restore", self.new, new=self.new)

    async def answer(self, request: Request) -> None:
        """One attempt. The person decides whether to make another."""
        try:
            succeeded, message = True, await self._carry_out(request)
        except HybridRagError as error:
            job = await self.stack.kube.get("Job", self.stack.names.of("backup"))
            is_starting = job and not is_leaving(job) and time.time() < created(job) + PATIENCE_FOR_A_POD
            if is_starting and isinstance(error, Unavailable):
                raise
            failed = (
                f"{DOING[request.action].capitalize()} failed. " if isinstance(error, Unavailable) else ""
            )
            succeeded, message = False, f"{failed}{error}"
        self.record.update(request=RequestStatus(id=request.id, succeeded=succeeded, message=message[:2000]))

    async def _carry_out(self, request: Request) -> str:
        if request.action == "list":
            unreadable = (await self.try_store(request.id)).damaged
            return " ".join(dict.fromkeys([*unreadable, *(self.record.status.damaged or ())]))
        if request.action == "backup":
            if self.new:
                raise HybridRagError(f"The index {self.new[0]} waits to be restored, so no backup is made.")
            made = (await self.back_up(request.id)).made
            assert made
            documents = sum(made.documents.values())
            return f"Backup {made.name} holds {documents:,} documents, and is verified."
        indexes = (
            [self.stack.client.index_name(request.index)] if request.index else self.stack.spec.index_names
        )
        new = [index for index in indexes if index in self.new]
        account = await self._run("restore", indexes, occasion=request.id, new=new, name=request.backup)
        return " ".join(
            f"Index {one.index}: {one.written:,} restored, {one.embedded:,} embedded again, "
            f"{one.passed_over:,} left as the index or their source has them now."
            for one in account.restored
        )

    async def _run(self, action: Action, indexes: list[str], **details: object) -> Account:
        stack, record = self.stack, self.record
        serving = {name: lineage.serving for name, lineage in stack.lineages.items() if name in indexes}
        task = BackupTask(
            action=action,
            settings=record.settings,
            uid=stack.resource["metadata"]["uid"],
            created=created(stack.resource),
            indexes={name: index.meta.since for name, index in serving.items() if index},
            **details,
        )
        record.is_busy, tried = True, record.store_print
        try:
            account = await BackupJob(stack, task, record).account()
            await self._keep_list(account)
            await self._conclude(task, account)
            record.update(store_proof=tried)
        except HybridRagError as error:
            if action != "restore":
                record.fail(str(error))
            raise
        finally:
            record.is_busy = False
            record.update(progress=None)
        return account

    async def _keep_list(self, account: Account) -> None:
        stack, listed = (
            self.stack,
            BackupList(location=self.record.settings.location, backups=account.backups),
        )
        found = await stack.kube.get("ConfigMap", BackupList.name_for(stack.config.name), watched=False)
        if not found or is_ours(stack, found):
            await stack.kube.apply(backup.listing(stack.config, listed))

    async def _conclude(self, task: BackupTask, account: Account) -> None:
        record, now = self.record, timestamp(time.time())
        for index in account.want_windows:
            alias = self.stack.lineages[index].alias
            await self.stack.opensearch.indices.put_alias(index=alias, name=mark_alias(alias, WANTS_WINDOWS))
        if task.new and not account.want_windows:
            await self._conclude_restore(task, account, now)
        if account.made:
            kept = [one.name for one in account.backups]
            damaged = [
                fault for fault in record.status.damaged or () if any(is_about(fault, n) for n in kept)
            ]
            record.update(last_backup=account.made.name, last_success=now, damaged=damaged or None)
        # That the store can be listed does not mend a backup that failed.
        if account.made or (record.due(self.stack) or time.time()) >= time.time():
            record.update(last_error=None)
            record.failures, record.retry = 0, 0

    async def _conclude_restore(self, task: BackupTask, account: Account, now: str) -> None:
        client, record = self.stack.client, self.record
        restored = {one.index: one for one in account.restored}
        for index in task.new:
            if task.name and index not in restored:
                continue
            if (await client.collection(index).meta(fresh=True)).since != task.indexes[index]:
                raise Unavailable(f"The index {index} was replaced while it was being restored.")
            # What the syncs have done, they did to the index that was lost.
            for job in await self.stack.kube.find("Job", self.stack.names.selector("sync")):
                await self.stack.kube.delete("Job", job)
            for (where, _), receipt in (await receipts(client)).items():
                if where == index:
                    await receipt.model_copy(update={"success": None, "finished": None}).save(client)
            await unmark(self.stack, index)
            one = restored.get(index)
            counts = {"backup": one.backup, "documents": one.written, "embedded": one.embedded} if one else {}
            others = [restore for restore in record.status.restores or () if restore.index != index]
            record.update(restores=[*others, RestoreStatus(index=index, time=now, **counts)])
        record.pass_over(account.damaged, [one for one in account.backups if one.uid == task.uid])


async def unmark(stack: Stack, name: str) -> None:
    lineage, indices = stack.lineages[name], stack.opensearch.indices
    for mark in (WANTS_WINDOWS, TO_RESTORE):
        for index in lineage.marked(mark):
            with suppress(NotFoundError):
                await indices.delete_alias(index=index.name, name=mark_alias(lineage.alias, mark))
