"""Documents: each source has synced for its current spec, and the index holds what it reported."""

from functools import partial

from hybridrag.index.counts import IndexCounts, SourceCounts, counts_of
from hybridrag.state.ledger import RESTORED, Ledger
from hybridrag.state.receipts import Receipt, receipts
from hybridrag_operator.findings import Findings, Needs, Waiting
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.documents import removed
from hybridrag_operator.steps.documents.source import SourceState
from hybridrag_operator.workloads.supervisor import unwanted

Stored = tuple[dict[tuple[str, str], Receipt], dict[str, IndexCounts]]
STORED: Topic[Stored] = Topic("receipts and counts")


async def observe(stack: Stack) -> Findings:
    spec = stack.spec
    stack.need_indexes()
    if any(lineage.awaits_restore(spec) for lineage in stack.lineages.values()):
        raise Needs("Backup")
    # The Jobs are read first, so that a sync which ends meanwhile is not taken for a loss of documents.
    jobs = await stack.jobs("sync", "container")
    stored, indexes = await (_read(stack) if jobs else stack.from_records(STORED, partial(_read, stack)))
    held = {(index, name): one for index, found in indexes.items() for name, one in found.by_source.items()}

    declared = {(spec.index_of(source), source.name): source for source in spec.sources}
    sources = []
    for key, source in declared.items():
        own_jobs = [job for job in jobs if job.source == source.name]
        sources.append(
            state := SourceState(stack, source, own_jobs, stored.get(key), held.get(key, SourceCounts()))
        )
        async for finding in state.observe():
            yield finding
    for finding in unwanted(stack.platform, jobs, [task for state in sources for task in state.wanted]):
        yield finding
    if not (are_whole := all(state.is_whole for state in sources)):
        yield Needs("Vectors")

    statuses = tuple(state.status() for state in sources)
    gone = [
        removed.status_of(stack, statuses, *key, held.get(key, SourceCounts()).documents)
        for key in sorted((held.keys() | stored.keys()) - declared.keys())
        if key[0] in spec.index_names  # An index that left the spec keeps its documents.
    ]
    stack.facts.publish(Documents(are_whole, statuses, indexes))
    total = sum(index.documents for index in indexes.values())
    stack.facts.status.update(documents=total, sources=list(statuses), removed_sources=gone or None)
    for one in gone:
        if not one.waits_for and any((job.index, job.source) == (one.index, one.name) for job in jobs):
            yield Waiting(
                f"Source {one.name}", f"Source {one.name} has left the spec, and its Job is being stopped."
            )
            continue
        async for finding in removed.observe(stack, one, statuses):
            yield finding


async def _read(stack: Stack) -> Stored:
    client = stack.client
    stored = await receipts(client.state)
    indexes = {index: await counts_of(client.index(index)) for index in stack.spec.index_names}
    for index, found in indexes.items():
        declared = {source.name for source in stack.spec.sources if stack.spec.index_of(source) == index}
        # A source that a person has restored since the spec last gave it this index has not left.
        for name in found.by_source.keys() - declared:
            if (index, name) not in stored and RESTORED in await Ledger(client.state, index, name).read():
                del found.by_source[name]
    return stored, indexes
