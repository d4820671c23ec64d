"""All of a stack's sources, and those that have left its spec."""

from functools import partial

from hybridrag.opensearch.replies import in_full
from hybridrag.sync.receipts import receipts, state_alias
from hybridrag.values import Json
from hybridrag_operator.api.resource import SOURCE_LABEL
from hybridrag_operator.kube.objects import is_leaving
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.findings import Cause, Drift, Findings
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.documents.source import SourceSync


async def observe(stack: Stack) -> Findings:
    spec = stack.spec
    stack.need_indexes()
    # In this order: once a source is seen to have no Job, its receipt and its count stand still.
    found = await stack.kube.find("Job", stack.names.selector("sync"))
    jobs = {job["metadata"]["labels"][SOURCE_LABEL]: job for job in found}
    stored = await receipts(stack.client)
    total, counts = await _count(stack)

    declared = {(spec.index_of(source), source.name): source for source in spec.sources}
    syncs = [
        SourceSync(stack, s, jobs.get(s.name), stored.get(key), counts.get(key, 0))
        for key, s in declared.items()
    ]
    for sync in syncs:
        async for finding in sync.observe():
            yield finding
    statuses = tuple(sync.status() for sync in syncs)
    stack.facts.publish(Documents(all(sync.settled for sync in syncs), total, statuses))

    for name, job in jobs.items():
        if all(source.name != name for source in spec.sources) and not is_leaving(job):
            stop = partial(stack.kube.delete, "Job", job)
            yield Drift(f"Source {name}", "has left the spec", {"stop its Job": stop}, Cause.CHANGE)
    for index, name in (counts.keys() | stored.keys()) - declared.keys():
        # An index that left the spec keeps its documents. A Job might still be writing.
        if index in spec.index_names and name not in jobs:
            yield Drift(
                f"Source {name} of index {index}",
                "has left the spec",
                {"delete its documents": partial(_remove, stack, index, name)},
                Cause.CHANGE,
                consequence=f"{counts.get((index, name), 0):,} documents of source {name} are deleted.",
            )


async def _count(stack: Stack) -> tuple[int, dict[tuple[str, str], int]]:
    """All documents, and those that the operator put there by index and source."""
    by_source = {"sources": {"terms": {"field": "source", "size": 1000}}}
    body = {
        "size": 0,
        "track_total_hits": True,
        "aggs": {"spec": {"filter": {"term": {"origin": "spec"}}, "aggs": by_source}},
    }
    total = 0
    counts: dict[tuple[str, str], int] = {}
    for index in stack.spec.index_names:
        found = in_full(
            await stack.opensearch.search(index=stack.config.alias(index), body=body, search_pipeline="_none")
        )
        total += found["hits"]["total"]["value"]
        counts |= {
            (index, b["key"]): b["doc_count"] for b in found["aggregations"]["spec"]["sources"]["buckets"]
        }
    return total, counts


async def _remove(stack: Stack, index: str, source: str) -> None:
    collection = stack.client.collection(index)
    await collection.delete(
        key for key, entry in (await collection.listing(source=source)).items() if entry.origin == "spec"
    )
    notes: Json = {"query": {"bool": {"filter": [{"term": {"index": index}}, {"term": {"source": source}}]}}}
    await stack.opensearch.delete_by_query(
        index=state_alias(stack.client), body=notes, refresh=True, conflicts="proceed"
    )
