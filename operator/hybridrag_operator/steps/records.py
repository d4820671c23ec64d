"""Records: whatever another OpenSearch client has written has the passages, tags and hash of its text."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from hybridrag.index.history import Checkpoint, changed, checkpoint_of
from hybridrag.index.reader import IndexReader
from hybridrag.index.stored import is_stamped
from hybridrag.upkeep.task import Task
from hybridrag_operator.api.status import RecordsStatus
from hybridrag_operator.observation.facts import Fact
from hybridrag_operator.observation.findings import Cause, Drift, Findings
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.upkeep import Upkeep, unwanted, upkeep_jobs

MOST_STAMPS = 5000
"""Read in one pass. When more records than this have changed, the Job reads them."""
PAUSE = 30
"""Between two Jobs, so that one serves many writes of a busy client."""


@dataclass(frozen=True)
class Records(Fact):
    """How far each index has been checked."""

    step = "Records"
    statuses: tuple[RecordsStatus, ...]

    def status_fields(self) -> dict[str, object]:
        return {"records": list(self.statuses)}


@dataclass
class Checked:
    """What the remedies have learnt about one index."""

    checkpoint: Checkpoint
    ended: float = 0
    has_failed: bool = False


async def observe(stack: Stack) -> Findings:
    stack.need_indexes()
    jobs = await upkeep_jobs(stack, "mend")
    statuses, wanted = [], []
    for name, lineage in stack.lineages.items():
        assert lineage.serving
        async for found in _index(stack, name, lineage.serving.name):
            if isinstance(found, RecordsStatus):
                statuses.append(found)
            elif isinstance(found, Upkeep):
                wanted.append(found)
            else:
                yield found
    stack.facts.publish(Records(tuple(statuses)))
    async for finding in unwanted(stack, jobs, wanted):
        yield finding


async def _index(stack: Stack, name: str, serving: str) -> AsyncIterator[Drift | Upkeep | RecordsStatus]:
    index = stack.client.open(serving, is_alias=False)
    checkpoint = await stack.from_records(Topic(f"Checkpoint of {serving}"), partial(checkpoint_of, index))
    checked = _checked(stack, name)
    since = {shard: mark for shard, mark in checked.checkpoint.items() if shard in checkpoint}
    mend = Upkeep(stack, Task(kind="mend", index=name, reads=serving, writes=serving, since=since))
    foreign, is_all = await stack.memory.recall_or_read(
        Topic(f"Stamps of {name}"), (since, checkpoint), partial(_count_foreign, index, since, checkpoint)
    )
    if is_all and not foreign and not await mend.has_job():
        checked.checkpoint, checked.has_failed = checkpoint, False
        yield RecordsStatus(index=name, checked=checkpoint)
        return

    subject, progress = f"Index {stack.config.alias(name)}", await mend.progress()
    waiting = foreign
    if progress and progress.total:
        waiting = progress.total - progress.done
        problem = f"has {progress.total:,} documents whose passages or tags are missing or out of date"
        yield Drift(subject, problem, {"mend them": partial(_mend, mend, checked)}, paced=True)
    elif checked.has_failed or time.time() >= checked.ended + PAUSE:
        check = {"check them": partial(_check, mend, checked)}
        cause = Cause.CHANGE if checked.has_failed else Cause.ROUTINE
        yield Drift(subject, "has documents that another client may have written", check, cause, paced=True)
    yield mend
    yield RecordsStatus(index=name, waiting=waiting, checked=since)


def _checked(stack: Stack, name: str) -> Checked:
    """The status keeps the checkpoint, so that an operator which restarts does not read the index again."""
    topic: Topic[Checked] = Topic(f"Records of {name}")
    if not (checked := stack.memory.recall(topic, None)):
        known = [status.checked for status in stack.last_status.records or () if status.index == name]
        stack.memory.keep(topic, None, checked := Checked(next(iter(known), {})))
    return checked


async def _count_foreign(index: IndexReader, since: Checkpoint, until: Checkpoint) -> tuple[int, bool]:
    """The changed records that hybridrag did not write, and whether all were looked at."""
    foreign = seen = 0
    async with aclosing(changed(index, since, until)) as hits:
        async for hit in hits:
            if (seen := seen + 1) > MOST_STAMPS:
                return foreign, False
            foreign += not is_stamped(hit)
    return foreign, True


async def _check(mend: Upkeep, checked: Checked) -> None:
    """Ends as soon as the Job has found something to mend, which is then a finding of its own."""
    try:
        progress = await mend.until(lambda progress: progress.total or progress.checkpoint)
    except Exception:
        checked.has_failed = True
        raise
    if not progress.total:
        await _mend(mend, checked)


async def _mend(mend: Upkeep, checked: Checked) -> None:
    progress = await mend.until(lambda progress: progress.checkpoint)
    await mend.task.forget(mend.stack.client)
    checked.checkpoint, checked.ended, checked.has_failed = progress.checkpoint or {}, time.time(), False
