"""Indexes that a rollout left behind, and whose time is up."""

import time
from functools import partial
from typing import get_args

from hybridrag.jobs.task import IndexKind
from hybridrag.spec import seconds
from hybridrag_operator.engines.registry import DRIVERS
from hybridrag_operator.findings import Cause, Drift, Findings
from hybridrag_operator.observation.catalogue import Lineage, StoredIndex
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    # A Job that writes to a deleted index would create it again.
    in_work = {stack.config.alias(job.index) for job in await stack.jobs(*get_args(IndexKind))}
    at_rest = [lineage for lineage in stack.catalogue.lineages if lineage.alias not in in_work]
    if expired := [index for lineage in at_rest for index in _expired(stack, lineage)]:
        delete = {"delete them": partial(_delete, stack, expired)}
        yield Drift("Earlier indexes", "are no longer kept", delete, Cause.ROUTINE, paced=True)


def _expired(stack: Stack, lineage: Lineage) -> list[StoredIndex]:
    """Previous indexes whose time is up, and candidates for a spec that was given up."""
    oldest = time.time() - seconds(stack.spec.rollout.keep_previous)
    is_declared = lineage in stack.lineages.values()
    return [
        index
        for index in lineage.indexes
        if lineage.is_routed
        and not lineage.awaits_restore(stack.spec)
        and not (is_declared and index.name == lineage.target(stack.spec))
        and (index.meta.state == "building" or (index.meta.state == "previous" and index.meta.since < oldest))
    ]


async def _delete(stack: Stack, expired: list[StoredIndex]) -> None:
    catalogue = stack.catalogue
    remaining = {index.meta.embedder.inference for index in catalogue.indexes if index not in expired}
    for engine in {index.meta.embedder.inference for index in expired} - {stack.spec.inference, *remaining}:
        # The last trace of an engine whose steps no longer run to clear up after it.
        for leftover in await DRIVERS[engine].leftovers(stack.opensearch, stack.config.prefix, catalogue):
            await leftover.delete()
    for index in expired:
        await stack.opensearch.indices.delete(index=index.name)
