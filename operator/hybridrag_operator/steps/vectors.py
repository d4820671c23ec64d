"""Vectors: what a sync has stored as text is embedded."""

from dataclasses import dataclass
from functools import partial

from hybridrag.errors import Unavailable
from hybridrag.index.backlog import backlog_of, with_forecast
from hybridrag.upkeep.task import Task
from hybridrag_operator.api.status import VectorsStatus
from hybridrag_operator.observation.facts import Documents, Fact
from hybridrag_operator.observation.findings import Cause, Drift, Findings
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.upkeep import Upkeep, unwanted, upkeep_jobs


@dataclass(frozen=True)
class Vectors(Fact):
    """What is still to be embedded."""

    step = "Vectors"
    statuses: tuple[VectorsStatus, ...]

    def status_fields(self) -> dict[str, object]:
        return {"vectors": list(self.statuses) or None}


async def observe(stack: Stack) -> Findings:
    documents, spec = stack.facts.need(Documents), stack.spec
    whole = {source.name for source in documents.sources if source.whole}
    filling = {spec.index_of(source) for source in spec.sources if source.name not in whole}
    statuses, wanted = [], []
    for name, waiting in documents.unembedded.items():
        lineage = stack.lineages[name]
        assert lineage.serving
        serving = lineage.serving.name
        wanted.append(embed := Upkeep(stack, Task(kind="embed", index=name, reads=serving, writes=serving)))
        backlog = await with_forecast(stack.client.collection(name), waiting.documents)
        statuses.append(VectorsStatus(index=name, waiting=backlog.documents, time_left=backlog.time_left))
        yield Drift(
            f"Index {lineage.alias}",
            "has documents that are found by keyword only",
            {"embed them": partial(_embed, embed)},
            Cause.CHANGE if name in filling else Cause.ROUTINE,
            paced=True,
            basis=waiting,
        )
    stack.facts.publish(Vectors(tuple(statuses)))
    async for finding in unwanted(stack, await upkeep_jobs(stack, "embed"), wanted):
        yield finding


async def _embed(embed: Upkeep) -> None:
    client = embed.stack.client
    try:
        await embed.until(lambda progress: progress.marks)
    except Unavailable:
        # A pass that finds nothing left removes the Job, perhaps before that has said so itself.
        if (await backlog_of(client.collection(embed.task.index))).documents:
            raise
    await embed.task.forget(client)
