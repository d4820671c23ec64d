"""Vectors: what a sync has stored as text is embedded."""

from dataclasses import dataclass
from functools import partial

from hybridrag.errors import Unavailable
from hybridrag.index.backlog import backlog_of, with_forecast
from hybridrag.upkeep.task import Task
from hybridrag_operator.api.status import VectorsStatus
from hybridrag_operator.observation.facts import Documents, Fact
from hybridrag_operator.observation.findings import Cause, Drift, Findings, Refused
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
    for name in {**documents.unembedded, **documents.refused}:
        waiting, refused = documents.unembedded.get(name), documents.refused.get(name)
        lineage = stack.lineages[name]
        assert lineage.serving
        serving = lineage.serving.name
        wanted.append(embed := Upkeep(stack, Task(kind="embed", index=name, reads=serving, writes=serving)))
        backlog = await with_forecast(stack.client.index(name), waiting.documents if waiting else 0)
        statuses.append(
            VectorsStatus(index=name, waiting=backlog.documents, refused=refused, time_left=backlog.time_left)
        )
        if waiting:
            yield Drift(
                f"Index {lineage.alias}",
                "has documents that are found by keyword only",
                {"embed them": partial(_embed, embed)},
                Cause.CHANGE if name in filling else Cause.ROUTINE,
                paced=True,
            )
        if refused:
            retry = {"embed them again": partial(_retry, Upkeep(stack, embed.task))}
            yield Drift(f"Part of index {lineage.alias}", "cannot be embedded", retry, Cause.ROUTINE)
    stack.facts.publish(Vectors(tuple(statuses)))
    async for finding in unwanted(stack, await upkeep_jobs(stack, "embed"), wanted):
        yield finding


async def _embed(embed: Upkeep) -> None:
    try:
        await _retry(embed)
    except (Unavailable, Refused) as error:
        # A pass that finds nothing left removes the Job, perhaps before that has said so itself. And what
        # the model has refused is a finding of its own.
        if (await backlog_of(embed.stack.client.index(embed.task.index))).documents:
            raise Unavailable(str(error)) from None


async def _retry(embed: Upkeep) -> None:
    """The Job also tries what was refused before, and ends by naming what still is."""
    await embed.until(lambda progress: progress.checkpoint)
    await embed.task.forget(embed.stack.client)
