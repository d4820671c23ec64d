"""Records: whatever another OpenSearch client has written has the passages, tags and hash of its text."""

import time
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from hybridrag.index.history import Checkpoint, changed, checkpoint_of
from hybridrag.index.reader import IndexReader
from hybridrag.index.stored import is_stamped
from hybridrag.jobs.task import IndexTask
from hybridrag_operator.api.status import RecordsStatus
from hybridrag_operator.findings import Cause, Drift, Findings
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.supervisor import Supervisor, unwanted

MOST_STAMPS = 5000
"""A pass reads this many. When more records have changed, the Job reads them."""
PAUSE = 30
"""Seconds between two Jobs, so that one serves many writes of a busy client."""


@dataclass
class Checked:
    """How far one index has been checked."""

    checkpoint: Checkpoint
    ended: float = 0
    has_failed: bool = False


async def observe(stack: Stack) -> Findings:
    stack.need_indexes()
    jobs, statuses, wanted = await stack.jobs("mend"), [], []
    for name, lineage in stack.lineages.items():
        assert lineage.serving
        index, checked = stack.client.open(lineage.serving.name, is_alias=False), _checked(stack, name)
        now = await stack.from_records(Topic(f"Checkpoint of {index.name}"), partial(checkpoint_of, index))
        since = {shard: number for shard, number in checked.checkpoint.items() if shard in now}
        mend = stack.supervisor(
            IndexTask(kind="mend", index=name, reads=index.name, writes=index.name, since=since)
        )
        foreign, is_all = await stack.memory.recall_or_read(
            Topic(f"Stamps of {name}"), (since, now), partial(_count_foreign, index, since, now)
        )
        if is_all and not foreign and not await mend.job():
            checked.checkpoint, checked.has_failed = now, False
            statuses.append(RecordsStatus(index=name, checked=now))
            continue

        subject, waiting = f"Index {lineage.alias}", foreign
        if (progress := await mend.progress()) and progress.total:
            waiting = progress.total - progress.done
            problem = f"has {progress.total:,} documents whose passages or tags are missing or out of date"
            yield Drift(subject, problem, {"mend them": partial(_mend, mend, checked)}, paced=True)
        elif checked.has_failed or time.time() >= checked.ended + PAUSE:
            check = {"check them": partial(_check, mend, checked)}
            cause = Cause.CHANGE if checked.has_failed else Cause.ROUTINE
            yield Drift(
                subject, "has documents that another client may have written", check, cause, paced=True
            )
        wanted.append(mend.task)
        statuses.append(RecordsStatus(index=name, waiting=waiting, checked=since))
    stack.facts.status.update(records=statuses)
    for finding in unwanted(stack.platform, jobs, wanted):
        yield finding


def _checked(stack: Stack, name: str) -> Checked:
    """The status keeps the checkpoint, so that an operator which restarts does not read the index again."""
    topic: Topic[Checked] = Topic(f"Records of {name}")
    if not (checked := stack.memory.recall(topic, None)):
        known = [status.checked for status in stack.last_status.records or () if status.index == name]
        stack.memory.keep(topic, None, checked := Checked(next(iter(known), {})))
    return checked


async def _count_foreign(index: IndexReader, since: Checkpoint, until: Checkpoint) -> tuple[int, bool]:
    """Counts the changed records that hybridrag did not write, and says whether it looked at them all."""
    foreign = seen = 0
    async with aclosing(changed(index, since, until)) as hits:
        async for hit in hits:
            if (seen := seen + 1) > MOST_STAMPS:
                return foreign, False
            foreign += not is_stamped(hit)
    return foreign, True


async def _check(mend: Supervisor, checked: Checked) -> None:
    """Ends as soon as the Job has found something to mend, which is then a finding of its own."""
    try:
        progress = await mend.until(lambda progress: progress.total or progress.is_done)
    except Exception:
        checked.has_failed = True
        raise
    if not progress.total:
        await _mend(mend, checked)


async def _mend(mend: Supervisor, checked: Checked) -> None:
    progress = await mend.run()
    checked.checkpoint, checked.ended, checked.has_failed = progress.checkpoint or {}, time.time(), False
