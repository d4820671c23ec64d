"""What the backup Job is asked to do, and how the restore of a new index ends."""

from contextlib import suppress

from opensearchpy import NotFoundError

from hybridrag.errors import Unavailable
from hybridrag.index.layout import REMEMBER_DELETES, TO_RESTORE, mark_alias
from hybridrag.jobs.task import BackupKind, BackupTask, Survivor
from hybridrag.spec import Backup
from hybridrag.state.receipts import receipts
from hybridrag_operator.api.backups import Request
from hybridrag_operator.observation.catalogue import Lineage
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.supervisor import remove_jobs


def task_of(
    stack: Stack,
    kind: BackupKind,
    settings: Backup | None,
    indexes: list[str],
    occasion: str = "",
    request: Request | None = None,
) -> BackupTask:
    lineages = {index: stack.lineages[index] for index in indexes}
    new = {index: lineage for index, lineage in lineages.items() if lineage.awaits_restore(stack.spec)}
    return BackupTask(
        kind=kind,
        settings=settings,
        uid=stack.resource["metadata"]["uid"],
        created=stack.created,
        occasion=occasion,
        indexes={index: lineage.serving.meta.since for index, lineage in lineages.items() if lineage.serving},
        new={index: lineage.marked[-1].settings["index.uuid"] for index, lineage in new.items()},
        survivors={index: _survivors(lineage) for index, lineage in new.items()},
        sources={index: _sources(stack, index) for index in indexes if kind == "restore"},
        name=request.backup if request else None,
        removed_sources=request.sources if request else [],
    )


def _survivors(lineage: Lineage) -> list[Survivor]:
    return [
        Survivor(
            name=index.name,
            time=index.served_until or index.meta.since,
            is_complete=bool(index.served_until) and index not in lineage.marked,
        )
        for index in lineage.survivors
    ]


def _sources(stack: Stack, index: str) -> dict[str, list[str]]:
    spec, last = stack.spec, stack.last_status
    # An edit may have removed a source after the loss, and so before any pass could hold it.
    earlier = [*{source.name for source in last.sources or ()} - {source.name for source in spec.sources}]
    earlier += [source.name for source in last.removed_sources or () if source.index == index]
    declared = {source.name: source.exclude for source in spec.sources if spec.index_of(source) == index}
    return {name: [] for name in sorted(earlier)} | declared


async def restore_from_survivors(stack: Stack, indexes: list[str]) -> None:
    """This is for a stack that restores no backups."""
    task = task_of(stack, "restore", None, indexes)
    supervisor = stack.supervisor(task)
    await supervisor.until(lambda progress: progress.is_done)
    await supervisor.stop()  # Once the restore has ended, such a stack no longer runs this step.
    for index in indexes:
        await end_restore(stack, task, index)


async def end_restore(stack: Stack, task: BackupTask, index: str) -> None:
    client = stack.client
    if (await client.index(index).meta(fresh=True)).since != task.indexes[index]:
        raise Unavailable(f"The index {index} was replaced while it was being restored.")
    # What the syncs have done, they did to the index that was lost.
    await remove_jobs(stack.platform, lambda job: job.kind == "sync")
    for receipt in (await receipts(client.state)).values():
        if receipt.index == index:
            await receipt.withdraw(client.state)
    await unmark(stack, index)


async def unmark(stack: Stack, name: str) -> None:
    """Removes the alias that says an index waits to be restored."""
    lineage, indices = stack.lineages[name], stack.opensearch.indices
    for index in lineage.marked:
        with suppress(NotFoundError):
            await indices.put_settings(index=index.name, body=dict.fromkeys(REMEMBER_DELETES))
            await indices.delete_alias(index=index.name, name=mark_alias(lineage.alias, TO_RESTORE))
