"""All of a stack's sources, and those that have left its spec."""

from functools import partial

from hybridrag.sync.holdings import Holding, Holdings, holdings
from hybridrag.sync.ledger import RESTORED, Ledger
from hybridrag.sync.receipts import Receipt, receipts
from hybridrag.values import Json
from hybridrag_operator.api.resource import SOURCE_LABEL
from hybridrag_operator.kube.objects import is_leaving
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.findings import Cause, Drift, Findings, Needs
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.documents import removed
from hybridrag_operator.steps.documents.container import ContainerSync
from hybridrag_operator.steps.documents.source import SourceSync

Stored = tuple[dict[tuple[str, str], Receipt], dict[str, Holdings]]
STORED: Topic[Stored] = Topic("receipts and holdings")


async def observe(stack: Stack) -> Findings:
    spec = stack.spec
    stack.need_indexes()
    if any(lineage.awaits_restore(spec) for lineage in stack.lineages.values()):
        raise Needs("Backup")
    # In this order: once a source is seen to have no Job, its receipt and its count stand still.
    jobs, fillers = await _jobs(stack, "sync"), await _jobs(stack, "container")
    stored, indexes = await (_read(stack) if jobs else stack.from_records(STORED, partial(_read, stack)))
    held = {(index, name): one for index, found in indexes.items() for name, one in found.by_source.items()}

    declared = {(spec.index_of(source), source.name): source for source in spec.sources}
    syncs = []
    for key, source in declared.items():
        own = held.get(key, Holding())
        kind = (
            partial(ContainerSync, filler=fillers.pop(source.name, None)) if source.container else SourceSync
        )
        syncs.append(kind(stack, source, jobs.get(source.name), stored.get(key), own.documents, held=own))
    for sync in syncs:
        async for finding in sync.observe():
            yield finding
    if any(sync.settled and not sync.is_whole for sync in syncs):
        yield Needs("Vectors")
    statuses = tuple(sync.status() for sync in syncs)
    gone = tuple(
        removed.status_of(stack, statuses, *key, held.get(key, Holding()).documents)
        for key in sorted((held.keys() | stored.keys()) - declared.keys())
        if key[0] in spec.index_names  # An index that left the spec keeps its documents.
    )
    stack.facts.publish(
        Documents(
            are_synced=all(sync.is_whole for sync in syncs),
            total=sum(index.documents for index in indexes.values()),
            sources=statuses,
            unembedded={name: one.unembedded for name, one in indexes.items() if one.unembedded.documents},
            refused={name: one.refused for name, one in indexes.items() if one.refused},
            removed=gone,
        )
    )

    for name, job in jobs.items():
        if all(source.name != name for source in spec.sources) and not is_leaving(job):
            stop = partial(stack.kube.delete, "Job", job)
            yield Drift(f"Source {name}", "has left the spec", {"stop its Job": stop}, Cause.CHANGE)
    for name, job in fillers.items():
        if not is_leaving(job):
            stop = partial(stack.kube.delete, "Job", job)
            yield Drift(
                f"The container of source {name}", "has left the spec", {"stop it": stop}, Cause.CHANGE
            )
    for one in gone:
        # Its Job might still be writing, unless that now fills another index.
        if one.waits_for or one.name not in jobs or any(source.name == one.name for source in spec.sources):
            async for finding in removed.observe(stack, one, statuses):
                yield finding


async def _jobs(stack: Stack, component: str) -> dict[str, Json]:
    """By source."""
    found = await stack.kube.find("Job", stack.names.selector(component))
    return {job["metadata"]["labels"][SOURCE_LABEL]: job for job in found}


async def _read(stack: Stack) -> Stored:
    stored, client = await receipts(stack.client), stack.client
    indexes = {index: await holdings(client.index(index)) for index in stack.spec.index_names}
    declared = {source.name for source in stack.spec.sources}
    for index, found in indexes.items():
        # A source that a person has restored since it was last in the spec has not left it.
        for name in found.by_source.keys() - declared:
            if (index, name) not in stored and RESTORED in await Ledger(client, index, name).read():
                del found.by_source[name]
    return stored, indexes
