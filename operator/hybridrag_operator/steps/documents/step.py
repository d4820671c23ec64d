"""All of a stack's sources, and those that have left its spec."""

from functools import partial

from hybridrag.sync.holdings import Holding, Holdings, holdings
from hybridrag.sync.receipts import Receipt, receipts, state_alias
from hybridrag.values import Json
from hybridrag_operator.api.resource import SOURCE_LABEL
from hybridrag_operator.kube.objects import is_leaving
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.findings import Cause, Drift, Findings, Needs
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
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
    stack.facts.publish(
        Documents(
            are_synced=all(sync.is_whole for sync in syncs),
            total=sum(index.documents for index in indexes.values()),
            sources=tuple(sync.status() for sync in syncs),
            unembedded={name: one.unembedded for name, one in indexes.items() if one.unembedded.documents},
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
    for index, name in (held.keys() | stored.keys()) - declared.keys():
        # An index that left the spec keeps its documents. A Job might still be writing.
        if index in spec.index_names and name not in jobs:
            count = held.get((index, name), Holding()).documents
            yield Drift(
                f"Source {name} of index {index}",
                "has left the spec",
                {"delete its documents": partial(_remove, stack, index, name)},
                Cause.CHANGE,
                consequence=f"{count:,} documents of source {name} are deleted.",
            )


async def _jobs(stack: Stack, component: str) -> dict[str, Json]:
    """By source."""
    found = await stack.kube.find("Job", stack.names.selector(component))
    return {job["metadata"]["labels"][SOURCE_LABEL]: job for job in found}


async def _read(stack: Stack) -> Stored:
    stored, client = await receipts(stack.client), stack.client
    return stored, {index: await holdings(client.collection(index)) for index in stack.spec.index_names}


async def _remove(stack: Stack, index: str, source: str) -> None:
    collection = stack.client.collection(index)
    await collection.delete(await collection.keys(source=source, origin="spec"))
    notes: Json = {"query": {"bool": {"filter": [{"term": {"index": index}}, {"term": {"source": source}}]}}}
    await stack.opensearch.delete_by_query(
        index=state_alias(stack.client), body=notes, refresh=True, conflicts="proceed"
    )
