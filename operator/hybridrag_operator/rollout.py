"""Replacing a serving index with one built for a new spec, under searches and writes."""

from hybridrag.collection import Collection
from hybridrag.layout import Meta
from hybridrag.records import Document
from hybridrag_operator import index_changes as change
from hybridrag_operator.findings import Refused, report_progress
from hybridrag_operator.indexes import Index, Lineage
from hybridrag_operator.stack import Stack
from hybridrag_operator.steps.checks import failing

SMALL_REMAINDER = 20
"""Writes are blocked only for a last round of about this many documents."""
MAX_ROUNDS = 10


async def roll_out(stack: Stack, name: str, lineage: Lineage, serving: Index, meta: Meta) -> None:
    """All progress is in the two indexes, so this resumes wherever it was stopped."""
    target = lineage.target(stack.spec)
    await change.prepare(stack, target, change.entering("building", meta))
    old, new = (Collection(stack.client, index, is_alias=False) for index in (serving.name, target))
    for _ in range(MAX_ROUNDS):
        if await _catch_up(stack, old, new) <= SMALL_REMAINDER:
            break

    checks = [check for check in stack.spec.checks if stack.spec.index_of(check) == name]
    if failed := await failing(new, checks):
        also_before = await failing(old, failed, strict=False)
        if regressions := [f'"{check.query}"' for check in failed if check not in also_before]:
            raise Refused(
                f"{target} is held back, since it fails checks that {serving.name} passes: "
                f"{', '.join(regressions)}. Revert the edit, or change spec.checks."
            )

    # Cut short before the new index is marked, the Index step lifts the block; after, it finishes the swap.
    await stack.opensearch.indices.add_block(index=serving.name, block="write")
    await _catch_up(stack, old, new)
    promoted = Index(target, change.entering("serving", meta), {})
    await change.describe(stack, target, promoted.meta)
    await finish_swap(stack, lineage, promoted)


async def finish_swap(stack: Stack, lineage: Lineage, promoted: Index) -> None:
    """The replaced index stays blocked, so that a write still on its way there is refused and sent again."""
    await change.point_alias(stack, lineage, promoted.name)
    for index in lineage.indexes:
        if index.meta.state == "serving" and index.name != promoted.name:
            await change.describe(stack, index.name, change.entering("previous", index.meta))


async def _catch_up(stack: Stack, old: Collection, new: Collection) -> int:
    """Makes `new` hold what `old` holds, by id and hash. Returns how many documents differed."""
    theirs, ours = await old.listing(), await new.listing()
    stale = [key for key, entry in theirs.items() if ours.get(key) != entry]
    done = len(theirs) - len(stale)

    def count(batch: list[Document]) -> None:
        nonlocal done
        done += len(batch)
        report_progress(f"{done:,} of {len(theirs):,} documents")

    await new.delete(ours.keys() - theirs.keys())
    same_vectors = (await old.meta()).embedder.id == (await new.meta()).embedder.id
    await change.copy_into(stack, new.name, old.read(stale, vectors=same_vectors), done=count, patience=30)
    return len(stale)
