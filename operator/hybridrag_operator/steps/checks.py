"""Checks: a real hybrid query works, a write would be taken, and `spec.checks` pass."""

import time

from opensearchpy import TransportError

from hybridrag.errors import Unavailable
from hybridrag.failures import message_for
from hybridrag.index.writer import try_write
from hybridrag.search.request import SearchRequest
from hybridrag.spec import Check
from hybridrag_operator.findings import Findings, Needs, Waiting
from hybridrag_operator.observation.checks import failing
from hybridrag_operator.observation.facts import Cluster, Documents, Indexes, SearchWorks
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

PROBE = "dry run"
"""Its words are too short to be tried as typos, which would take further queries at each pass."""
RECHECK_SECONDS = 300
WRITE_SECONDS = 60
WRITABLE: Topic[bool] = Topic("writes")
FAILED: Topic[list[Check]] = Topic("checks")


async def observe(stack: Stack) -> Findings:
    spec = stack.spec
    stack.need_indexes()
    for name in spec.index_names:
        retrieved = await stack.client.index(name).retrieve(SearchRequest(PROBE, k=1, max_characters=0))
        if retrieved.query.fallback:
            yield Waiting(f"Search in {name}", f"A test query failed. {retrieved.query.fallback}")
            return
    stack.facts.publish(SearchWorks())
    async for finding in _writes(stack):
        yield finding
    if not spec.checks:
        return
    if not (documents := stack.facts.need(Documents)).are_whole:
        raise Needs(Documents.step)

    basis = (spec, stack.facts.need(Indexes), documents, time.time() // RECHECK_SECONDS)
    failed = stack.memory.recall(FAILED, basis)
    # Checks that failed are run at every pass, so that mending a document shows at once.
    due = spec.checks if failed is None else failed
    failed = [c for c in due if await failing(stack.client.index(spec.index_of(c)), [c])]
    stack.memory.keep(FAILED, basis, failed)
    for check in failed:
        yield Waiting(
            f"Check {check.query}",
            f'The check "{check.query}" does not find {", ".join(check.ids)} in its first {check.k} hits. '
            "Mend the documents, or change spec.checks.",
        )


async def _writes(stack: Stack) -> Findings:
    """Tries a write when OpenSearch's state changes. That lacks a login's rights, so also each minute."""
    basis = stack.facts.need(Cluster).state, time.time() // WRITE_SECONDS
    if stack.memory.recall(WRITABLE, basis):
        return
    for name in stack.spec.index_names:
        try:
            await try_write(stack.client.index(name))
        except (Unavailable, TransportError) as error:
            yield Waiting(
                f"Writes to {name}", f"A test write to the index {name} failed. {message_for(error)}"
            )
            return
    stack.memory.keep(WRITABLE, basis, True)
