"""Bringing one index level with another. A Job copies, and the operator blocks writes for the last of it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from opensearchpy import NotFoundError

from hybridrag.errors import Unavailable
from hybridrag.index.history import Checkpoint, checkpoint_of, writes_between
from hybridrag.jobs.task import IndexKind, IndexTask
from hybridrag_operator.observation.catalogue import Lineage, StoredIndex
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.index import changes

SMALL_REMAINDER = 20
"""Writes are blocked only for a last round of about this many documents."""
SHORT_BLOCKS = (1.5, 1.5, 1.5)
"""Seconds. A block that is not enough is lifted, and set again when the copy has caught up."""
PATIENCE_WHILE_BLOCKED = 15
"""Seconds of the last block, for writers that never let up. The writing tools retry for longer."""
POLL_WHILE_BLOCKED = 0.05


class Copy:
    """The Job that copies one index into another, as the operator steers it."""

    def __init__(self, stack: Stack, lineage: Lineage, kind: IndexKind, old: str, new: str) -> None:
        self.stack, self.old = stack, old
        index, pods = lineage.alias.rpartition(".")[2], stack.spec.models.most_pods
        self.supervisor = stack.supervisor(
            IndexTask(kind=kind, index=index, reads=old, writes=new, pods=pods)
        )

    async def last_writes(self) -> Checkpoint:
        return await checkpoint_of(self.stack.client.open(self.old), "max_seq_no")

    async def nearly_catch_up(self) -> None:
        """Starts the Job, and waits until little is left or until the writers are as fast as the copy."""
        before: float = math.inf
        reached = await self._next_round(None)
        while SMALL_REMAINDER < (behind := writes_between(reached, await self.last_writes())) < before:
            before, reached = behind, await self._next_round(reached)

    @asynccontextmanager
    async def blocked_and_caught_up(self) -> AsyncIterator[None]:
        """Blocks the old index, and waits until the new one has all its writes. An error lifts the block."""
        try:
            for seconds in SHORT_BLOCKS:
                if await self._catches_up_under_block(seconds):
                    break
                last = await self.last_writes()
                await changes.unblock(self.stack, self.old)
                await self._reach(last)
                await self.nearly_catch_up()
            else:
                if not await self._catches_up_under_block(PATIENCE_WHILE_BLOCKED):
                    raise Unavailable(
                        f"The last writes to {self.old} took over {PATIENCE_WHILE_BLOCKED} s to copy."
                    )
            yield
        except Exception:
            # The loop would lift it too, but only after the pause that follows a failure.
            await changes.unblock(self.stack, self.old)
            raise

    async def _next_round(self, last: Checkpoint | None) -> Checkpoint:
        return (
            await self.supervisor.until(lambda progress: progress.checkpoint not in (None, last))
        ).checkpoint or {}

    async def _reach(self, checkpoint: Checkpoint) -> None:
        await self.supervisor.until(
            lambda progress: progress.checkpoint and writes_between(progress.checkpoint, checkpoint) <= 0
        )

    async def _catches_up_under_block(self, seconds: float) -> bool:
        await self.stack.opensearch.indices.add_block(index=self.old, block="write")
        last = await self.last_writes()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.supervisor.until(lambda progress: progress.checkpoint == last, POLL_WHILE_BLOCKED)
            return True
        return False


async def adopt_stray(stack: Stack, lineage: Lineage, serving: StoredIndex) -> None:
    stray = lineage.alias
    adopt = Copy(stack, lineage, "adopt", stray, serving.name)
    await adopt.nearly_catch_up()
    async with adopt.blocked_and_caught_up():
        actions = [{"remove_index": {"index": stray}}, {"add": {"index": serving.name, "alias": stray}}]
        await stack.opensearch.indices.update_aliases(body={"actions": actions})


async def wind_down(stack: Stack) -> None:
    """Stops a suspended stack's copies. While a copy's Job exists, a write block is the operator's own."""
    for job in await stack.jobs("copy", "adopt"):
        with suppress(NotFoundError):
            await changes.unblock(stack, stack.config.alias(job.index))
        if not job.is_leaving:
            await stack.platform.stop_job(job)
