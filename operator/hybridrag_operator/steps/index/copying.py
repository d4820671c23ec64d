"""Bringing one index level with another. A Job copies, and the operator blocks writes for the last of it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from opensearchpy import NotFoundError

from hybridrag.errors import Unavailable
from hybridrag.index.history import Checkpoint, checkpoint_of, writes_between
from hybridrag.upkeep.task import Kind, Task
from hybridrag_operator.api.resource import INDEX_LABEL
from hybridrag_operator.kube.objects import is_leaving
from hybridrag_operator.observation.catalogue import Index, Lineage
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.upkeep import POLL_SECONDS, Upkeep, upkeep_jobs
from hybridrag_operator.steps.index import changes

SMALL_REMAINDER = 20
"""Writes are blocked only for a last round of about this many documents."""
SHORT_BLOCKS = (1.5, 1.5, 1.5)
"""Seconds. A block that is not enough is lifted, and set again when the copy has caught up."""
PATIENCE_WHILE_BLOCKED = 15
"""For writers that never let up. It is short of the time for which the writing tools retry."""
POLL_WHILE_BLOCKED = 0.05


def copying(stack: Stack, lineage: Lineage, kind: Kind, old: str, new: str) -> Upkeep:
    return Upkeep(stack, Task(kind=kind, index=lineage.alias.rpartition(".")[2], reads=old, writes=new))


async def close_in(copy: Upkeep) -> None:
    """Waits until little is left, or until the writers are as fast as the copy."""
    before: float = math.inf
    checkpoint = await _next_round(copy, None)
    while SMALL_REMAINDER < (behind := writes_between(checkpoint, await last_writes(copy))) < before:
        before, checkpoint = behind, await _next_round(copy, checkpoint)


async def _next_round(copy: Upkeep, last: Checkpoint | None) -> Checkpoint:
    return (await copy.until(lambda progress: progress.checkpoint not in (None, last))).checkpoint or {}


@asynccontextmanager
async def block_and_catch_up(copy: Upkeep) -> AsyncIterator[None]:
    """Inside, the old index is blocked and the new one has all its writes. Only an error lifts the block."""
    stack, old = copy.stack, copy.task.reads
    try:
        for seconds in SHORT_BLOCKS:
            if await _catches_up_under_block(copy, seconds):
                break
            last = await last_writes(copy)
            await changes.unblock(stack, old)
            await _reaches(copy, last)
            await close_in(copy)
        else:
            if not await _catches_up_under_block(copy, PATIENCE_WHILE_BLOCKED):
                raise Unavailable(f"The last writes to {old} took over {PATIENCE_WHILE_BLOCKED} s to copy.")
        yield
    except Exception:
        # The loop would lift it too, but only after the pause that follows a failure.
        await changes.unblock(stack, old)
        raise


async def _catches_up_under_block(copy: Upkeep, seconds: float) -> bool:
    await copy.stack.opensearch.indices.add_block(index=copy.task.reads, block="write")
    last = await last_writes(copy)
    with suppress(TimeoutError):
        await asyncio.wait_for(
            copy.until(lambda progress: progress.checkpoint == last, POLL_WHILE_BLOCKED), seconds
        )
        return True
    return False


async def _reaches(copy: Upkeep, checkpoint: Checkpoint) -> None:
    await copy.until(
        lambda progress: progress.checkpoint and writes_between(progress.checkpoint, checkpoint) <= 0
    )


async def adopt_stray(stack: Stack, lineage: Lineage, serving: Index) -> None:
    stray = lineage.alias
    adopt = copying(stack, lineage, "adopt", stray, serving.name)
    await close_in(adopt)
    async with block_and_catch_up(adopt):
        actions = [{"remove_index": {"index": stray}}, {"add": {"index": serving.name, "alias": stray}}]
        await stack.opensearch.indices.update_aliases(body={"actions": actions})


async def stop_copies(stack: Stack, name: str) -> None:
    """Returns once they are gone. One that reads a lost index would take its successor for it."""
    while jobs := [
        job for job in await upkeep_jobs(stack, "copy") if job["metadata"]["labels"][INDEX_LABEL] == name
    ]:
        if not is_leaving(jobs[0]):
            await stack.kube.delete("Job", jobs[0])
        await asyncio.sleep(POLL_SECONDS)


async def wind_down(stack: Stack) -> None:
    """For a stack that is suspended. While a copy's Job exists, a write block is the operator's own."""
    for job in await upkeep_jobs(stack, "copy", "adopt"):
        alias = stack.config.alias(job["metadata"]["labels"][INDEX_LABEL])
        with suppress(NotFoundError):
            await stack.client.opensearch.indices.put_settings(index=alias, body={"index.blocks.write": None})
        if not is_leaving(job):
            await stack.kube.delete("Job", job)


async def last_writes(copy: Upkeep) -> Checkpoint:
    return await checkpoint_of(copy.stack.client.open(copy.task.reads), "max_seq_no")
