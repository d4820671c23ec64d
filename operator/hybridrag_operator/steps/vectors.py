"""Vectors: what a sync has stored as text is embedded."""

from functools import partial

from hybridrag.errors import Unavailable
from hybridrag.index.backlog import count_waiting
from hybridrag.jobs.task import IndexTask
from hybridrag.state.progress import Progress, embed_progress
from hybridrag_operator.api.status import VectorsStatus
from hybridrag_operator.findings import Cause, Drift, Findings, Refused
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.supervisor import unwanted


async def observe(stack: Stack) -> Findings:
    documents, spec = stack.facts.need(Documents), stack.spec
    whole = {source.name for source in documents.sources if source.whole}
    filling = {spec.index_of(source) for source in spec.sources if source.name not in whole}
    statuses, wanted = [], []
    for name, counts in documents.counts.items():
        lineage = stack.lineages[name]
        if not (lineage.serving and (counts.waiting or counts.refused)):
            continue
        serving, index = lineage.serving.name, stack.client.index(name)
        task = IndexTask(kind="embed", index=name, reads=serving, writes=serving, pods=spec.models.most_pods)
        wanted.append(task)
        progress = await embed_progress(index) if counts.waiting else Progress()
        statuses.append(
            VectorsStatus(
                index=name,
                waiting=counts.waiting,
                refused=counts.refused or None,
                time_left=progress.estimate(counts.waiting).time_left,
                detour=progress.detour,
            )
        )
        if counts.waiting:
            yield Drift(
                f"Index {lineage.alias}",
                "has documents that are found by keyword only",
                {"embed them": partial(_embed, stack, task)},
                Cause.CHANGE if name in filling else Cause.ROUTINE,
                paced=True,
            )
        if counts.refused:
            # The Job also tries what was refused before, and ends by naming what still is.
            retry = {"embed them again": stack.supervisor(task).run}
            yield Drift(f"Part of index {lineage.alias}", "cannot be embedded", retry, Cause.ROUTINE)
    stack.facts.status.update(vectors=statuses or None)
    for finding in unwanted(stack.platform, await stack.jobs("embed"), wanted):
        yield finding


async def _embed(stack: Stack, task: IndexTask) -> None:
    try:
        await stack.supervisor(task).run()
    except (Unavailable, Refused) as error:
        # A pass that finds nothing left removes the Job, perhaps before that has said so itself. And what
        # the model has refused is a finding of its own.
        if await count_waiting(stack.client.index(task.index)):
            raise Unavailable(str(error)) from None
