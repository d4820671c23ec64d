"""Replacing a serving index with one built for a new spec, under searches and writes."""

import math

from hybridrag.api.collection import Collection
from hybridrag.index.layout import Meta
from hybridrag.records import Document
from hybridrag.spec import Check
from hybridrag_operator.observation.catalogue import Index, Lineage
from hybridrag_operator.observation.checks import failing
from hybridrag_operator.observation.findings import Refused, report_progress
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.index import changes

SMALL_REMAINDER = 20
"""Writes are blocked only for a last round of about this many documents."""
PATIENCE = 30
PATIENCE_WHILE_BLOCKED = 5
"""Well short of the time for which writers retry."""


async def roll_out(stack: Stack, name: str, lineage: Lineage, serving: Index, meta: Meta) -> None:
    """All progress is in the two indexes, so this resumes wherever it was stopped."""
    target = lineage.target(stack.spec)
    await changes.prepare(stack, target, changes.entering("building", meta))
    old, new = (stack.client.open(index, is_alias=False) for index in (serving.name, target))
    await _close_in(stack, old, new)
    if checks := [check for check in stack.spec.checks if stack.spec.index_of(check) == name]:
        await _gate(checks, old, new)
        await _close_in(stack, old, new)

    # Cut short before the new index is marked, the Index step lifts the block; after, it finishes the swap.
    await _block_and_catch_up(stack, old, new)
    await changes.write_meta(stack, target, changes.entering("serving", meta, after=serving.meta))
    await _swap(stack, lineage, target)


async def finish_swap(stack: Stack, lineage: Lineage, promoted: Index) -> None:
    for index in lineage.in_service:
        if index != promoted and index.name in lineage.holders and not index.is_blocked:
            # Its block was lifted, so it may have taken writes since the last comparison.
            old, new = (stack.client.open(one.name, is_alias=False) for one in (index, promoted))
            await _block_and_catch_up(stack, old, new)
    await _swap(stack, lineage, promoted.name)


async def _swap(stack: Stack, lineage: Lineage, promoted: str) -> None:
    """The replaced index stays blocked, so that a write still on its way there is refused and sent again."""
    await changes.point_alias(stack, lineage, promoted)
    for index in lineage.in_service:
        if index.name != promoted:
            await changes.write_meta(stack, index.name, changes.entering("previous", index.meta))


async def _gate(checks: list[Check], old: Collection, new: Collection) -> None:
    failed = await failing(new, checks)
    also_before = await failing(old, failed, strict=False)
    if regressions := [f'"{check.query}"' for check in failed if check not in also_before]:
        raise Refused(
            f"{new.name} is held back, since it fails checks that {old.name} passes: "
            f"{', '.join(regressions)}. Revert the edit, or change spec.checks."
        )


async def _close_in(stack: Stack, old: Collection, new: Collection) -> None:
    """Catches up until little is left, or until the writers are as fast as the copy."""
    before = math.inf
    while SMALL_REMAINDER < (behind := await _catch_up(stack, old, new, PATIENCE)) < before:
        before = behind


async def _block_and_catch_up(stack: Stack, old: Collection, new: Collection) -> None:
    try:
        await stack.opensearch.indices.add_block(index=old.name, block="write")
        await _catch_up(stack, old, new, PATIENCE_WHILE_BLOCKED)
    except Exception:
        # The loop would lift it too, but only after the pause that follows a failure.
        await changes.unblock(stack, old.name)
        raise


async def _catch_up(stack: Stack, old: Collection, new: Collection, patience: float) -> int:
    """Makes `new` hold what `old` holds, by id and hash. Returns how many documents differed."""
    theirs, ours = await old.listing(), await new.listing()
    stale = [key for key, entry in theirs.items() if ours.get(key) != entry]
    done = len(theirs) - len(stale)

    def count(batch: list[Document]) -> None:
        nonlocal done
        done += len(batch)
        report_progress(f"{done:,} of {len(theirs):,} documents")

    count([])
    await new.delete(ours.keys() - theirs.keys(), patience=patience)
    same_vectors = (await old.meta()).embedder.id == (await new.meta()).embedder.id
    await changes.copy_into(
        stack, new.name, old.read(stale, vectors=same_vectors), done=count, patience=patience
    )
    return len(stale)
