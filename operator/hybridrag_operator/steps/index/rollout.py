"""Replacing a serving index with one built for a new spec, under searches and writes."""

from hybridrag.api.index_client import IndexClient
from hybridrag.errors import Unavailable
from hybridrag.index.layout import Meta
from hybridrag.spec import Check
from hybridrag_operator.findings import Refused
from hybridrag_operator.observation.catalogue import Lineage, StoredIndex
from hybridrag_operator.observation.checks import failing
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.index import changes
from hybridrag_operator.steps.index.copying import Copy


async def roll_out(stack: Stack, name: str, lineage: Lineage, serving: StoredIndex, meta: Meta) -> None:
    """Creates the new index, has a Job fill it, checks it, and moves the alias to it.

    All progress is in the two indexes, so this resumes wherever it was stopped.
    """
    target = lineage.target(stack.spec)
    await changes.prepare(stack, target, changes.entering("building", meta))
    old, new = (stack.client.open(index, is_alias=False) for index in (serving.name, target))
    copy = Copy(stack, lineage, "copy", serving.name, target)
    await copy.nearly_catch_up()
    if checks := [check for check in stack.spec.checks if stack.spec.index_of(check) == name]:
        await _require_checks(copy, checks, old, new)
        await copy.nearly_catch_up()

    # The operator may die at any point. If the new index does not yet say that it serves, the next pass
    # lifts the block. If it does, the next pass finishes the swap.
    async with copy.blocked_and_caught_up():
        if await new.count() != await old.count():
            await copy.supervisor.stop()
            raise Unavailable(f"{target} was changed while it was being filled, so it is compared again.")
    promoted = StoredIndex(target, changes.entering("serving", meta, after=serving.meta), {})
    await changes.write_meta(stack, target, promoted.meta)
    await finish_swap(stack, lineage, promoted)


async def finish_swap(stack: Stack, lineage: Lineage, promoted: StoredIndex) -> None:
    """Moves the alias if the new index has every write of the old one, and otherwise takes the swap back.

    The replaced index stays blocked, so that a write still on its way there is refused and sent again.
    """
    replaced = [index for index in lineage.in_service if index.name != promoted.name]
    for old in replaced if promoted.name not in lineage.holders else ():
        copy = Copy(stack, lineage, "copy", old.name, promoted.name)
        await stack.opensearch.indices.add_block(index=old.name, block="write")
        if not await _is_copied(copy, lineage):
            await changes.write_meta(stack, promoted.name, changes.entering("building", promoted.meta))
            await changes.unblock(stack, old.name)
            await copy.supervisor.stop()
            return
    if not lineage.usurped:
        await changes.point_alias(stack, lineage, promoted.name)
    for old in replaced:
        await changes.write_meta(stack, old.name, changes.entering("previous", old.meta))


async def _is_copied(copy: Copy, lineage: Lineage) -> bool:
    if not (progress := await copy.supervisor.progress()):
        # If neither has the alias, it may have moved already, and the new index have writes of its own.
        return copy.old not in lineage.holders
    return progress.checkpoint == await copy.last_writes()


async def _require_checks(copy: Copy, checks: list[Check], old: IndexClient, new: IndexClient) -> None:
    failed = await failing(new, checks)
    also_before = await failing(old, failed, strict=False)
    if regressions := [f'"{check.query}"' for check in failed if check not in also_before]:
        await copy.supervisor.stop()
        raise Refused(
            f"{new.name} is held back, since it fails checks that {old.name} passes: "
            f"{', '.join(regressions)}. Revert the edit, or change spec.checks."
        )
