"""ModelServer: the stack's own server runs the models in use, on as many pods as there is work for."""

import time

from hybridrag.index.layout import Embedder
from hybridrag.models import names
from hybridrag.state.progress import Progress, progress_key
from hybridrag_operator.engines.registry import driver_of
from hybridrag_operator.findings import Cause, Drift, Findings
from hybridrag_operator.observation.facts import Cluster, ServedModels
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import ModelServer

WORTH_MORE_PODS = 15
"""Seconds. A shorter backlog is gone before another pod has started."""
LINGER = 30
"""Seconds for which the extra pods stay, in case the Job is only being replaced."""
LAST_BUSY: Topic[float] = Topic("last backlog")


async def observe(stack: Stack) -> Findings:
    wanted, knows_indexes = stack.embedder, bool(stack.facts.get(Cluster))
    # A model that is being replaced must not keep its successor from starting.
    required = _names([wanted] if driver_of(wanted).needs_own_server(wanted, stack.spec) else [])
    in_use = _names([wanted, *(stack.serving_embedders if knows_indexes else ())])
    server = ModelServer(
        required,
        [model for model in in_use if model not in required],
        is_busy=knows_indexes and await _is_busy(stack),
        # Only the indexes know which other models are in use, so the pods keep those that they have.
        waits_for=Cluster.step if not knows_indexes and await stack.platform.server("models") else None,
    )
    is_current = True
    async for finding in stack.keep(server):
        is_current &= isinstance(finding, Drift) and finding.cause is Cause.ROUTINE
        yield finding
    if is_current:
        stack.facts.publish(ServedModels(tuple(in_use)))


def _names(embedders: list[Embedder]) -> list[str]:
    """A folder has only the revision that is in it, so the pods are not told of one."""
    served = filter(None, (embedder.served_as for embedder in embedders))
    return sorted({names.split(model)[0] if names.is_folder(model) else model for model in served})


async def _is_busy(stack: Stack) -> bool:
    if stack.spec.models.most_pods == stack.spec.models.replicas:
        return False
    was_busy = time.time() < (stack.memory.recall(LAST_BUSY, None) or 0) + LINGER
    for job in await stack.jobs("embed", "copy"):
        progress = await Progress.read(stack.client.state, progress_key(job.kind, job.index))
        is_for_us = progress and progress.attempt == job.attempt and not progress.detour
        left = progress.seconds_left if progress and is_for_us else None
        if left is not None and (was_busy or left >= WORTH_MORE_PODS):
            stack.memory.keep(LAST_BUSY, None, time.time())
            return True
    return was_busy
