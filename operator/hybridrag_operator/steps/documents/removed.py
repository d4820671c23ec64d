"""Sources that have left the spec. One may only have been renamed or moved, so its successor comes first."""

from functools import partial

from hybridrag.readers.model import Unreadable
from hybridrag.spec import Source
from hybridrag.sync.deletions import Guard, excluded_keys
from hybridrag.values import counted
from hybridrag_operator.api.status import RemovedSourceStatus, SourceStatus, Status
from hybridrag_operator.findings import Cause, Drift, Findings, Needs, Waiting
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack


def status_of(
    stack: Stack, sources: tuple[SourceStatus, ...], index: str, name: str, documents: int
) -> RemovedSourceStatus:
    last = stack.last_status
    earlier = next(
        (one for one in last.removed_sources or () if (one.index, one.name) == (index, name)), None
    )
    removed_in = earlier.removed_in if earlier else stack.generation
    successors = _successors(last, earlier, sources, name) if documents else []
    # A mistyped folder or prefix gives a sync that ends well, and finds little or nothing. A source that was
    # only edited has a guard of its own against that.
    may_shrink = {source.name for source in stack.spec.sources if source.allow_mass_delete}
    is_guarded = may_shrink.isdisjoint(source.name for source in successors) and any(
        source.name == name or not source.documents or (source.added_in or 0) >= removed_in
        for source in successors
    )
    missing = documents - sum(source.documents for source in successors)
    is_short = any(not one.documents or (one.last_error and missing > 0) for one in successors) or Guard(
        name, documents, is_off=False, is_holding=False
    ).is_too_many(missing)
    is_in_place = all(source.whole for source in successors) and not (is_guarded and is_short)
    waits_for = [] if is_in_place else [source.name for source in successors]
    return RemovedSourceStatus(
        name=name, index=index, removed_in=removed_in, documents=documents, waits_for=waits_for
    )


def _successors(
    last: Status, earlier: RemovedSourceStatus | None, sources: tuple[SourceStatus, ...], name: str
) -> list[SourceStatus]:
    """The sources that may be taking its place."""
    before = {source.name: source for source in last.sources or ()}

    def may_succeed(source: SourceStatus) -> bool:
        is_new = source.name == name or source.name not in before
        if is_new or (before[source.name].whole and not source.whole):
            return True
        if earlier:
            return source.name in earlier.waits_for
        is_younger = name in before and (source.added_in or 0) > (before[name].added_in or 0)
        return is_younger and not source.documents

    return list(filter(may_succeed, sources))


async def observe(stack: Stack, removed: RemovedSourceStatus, sources: tuple[SourceStatus, ...]) -> Findings:
    subject, held = f"Source {removed.name} of index {removed.index}", counted(removed.documents, "document")
    consequence = f"{removed.documents:,} documents of source {removed.name} are deleted."
    if not removed.waits_for:
        delete = {"delete its documents": partial(_delete, stack, removed.index, removed.name)}
        yield Drift(subject, "has left the spec", delete, Cause.CHANGE, consequence=consequence)
        return
    names = ", ".join(removed.waits_for)
    if all(source.whole for source in sources if source.name in removed.waits_for):
        yield Waiting(
            subject,
            f"{subject} has left the spec. It keeps its {held}, since what may replace it has too few. "
            f"Correct {names}, or set allowMassDelete there.",
        )
    else:
        yield Needs("Vectors", f"{consequence} That waits for the sync of {names}.")

    successors = [source for source in stack.spec.sources if source.name in removed.waits_for]
    read = partial(_excluded, stack, removed, successors)
    if keys := await stack.memory.recall_or_read(Topic(f"Excluded from {subject}"), removed, read):
        take_down = {"delete them": partial(stack.client.index(removed.index).delete, keys)}
        yield Drift(f"Part of source {removed.name}", "is excluded", take_down, Cause.CHANGE)


async def _excluded(stack: Stack, removed: RemovedSourceStatus, successors: list[Source]) -> set[str]:
    """The keys of the removed source's documents that none of its successors would take."""
    index = stack.client.index(removed.index)
    # An `include` may be meant for the paths at a new address.
    successors = [source.model_copy(update={"include": []}) for source in successors]
    try:
        return set.intersection(*[await excluded_keys(index, removed.name, one) for one in successors])
    except Unreadable:  # The sync says what is wrong with the patterns.
        return set()


async def _delete(stack: Stack, index: str, source: str) -> None:
    collection = stack.client.index(index)
    await collection.delete(await collection.keys(source=source, origin="spec"))
    await stack.client.state.forget_source(index, source)
