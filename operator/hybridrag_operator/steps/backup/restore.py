"""The end of the restore of an index that was created from nothing."""

from contextlib import suppress

from opensearchpy import NotFoundError

from hybridrag.backup.task import BackupTask
from hybridrag.errors import Unavailable
from hybridrag.index.layout import REMEMBER_DELETES, TO_RESTORE, mark_alias
from hybridrag.sync.receipts import receipts
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.backup.job import BackupJob, task_of


async def from_survivors(stack: Stack, indexes: list[str]) -> None:
    """For a stack that restores no backups."""
    job = BackupJob(stack, task_of(stack, "restore", None, indexes))
    await job.account()
    await job.stop()
    for index in indexes:
        await conclude(stack, job.task, index)


async def conclude(stack: Stack, task: BackupTask, index: str) -> None:
    client = stack.client
    if (await client.index(index).meta(fresh=True)).since != task.indexes[index]:
        raise Unavailable(f"The index {index} was replaced while it was being restored.")
    # What the syncs have done, they did to the index that was lost.
    for job in await stack.kube.find("Job", stack.names.selector("sync")):
        await stack.kube.delete("Job", job)
    for (where, _), receipt in (await receipts(client)).items():
        if where == index:
            await receipt.model_copy(update={"success": None, "finished": None}).save(client)
    await unmark(stack, index)


async def unmark(stack: Stack, name: str) -> None:
    lineage, indices = stack.lineages[name], stack.opensearch.indices
    for index in lineage.marked:
        with suppress(NotFoundError):
            await indices.put_settings(index=index.name, body=dict.fromkeys(REMEMBER_DELETES))
            await indices.delete_alias(index=index.name, name=mark_alias(lineage.alias, TO_RESTORE))
