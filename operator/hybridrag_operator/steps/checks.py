"""Checks: a real hybrid query works, and `spec.checks` pass."""

import time

from hybridrag.collection import Collection
from hybridrag.errors import Unavailable
from hybridrag.spec import Check
from hybridrag_operator.findings import Findings, Needs, Waiting
from hybridrag_operator.stack import Stack

PROBE = "how does this search work"
RECHECK_SECONDS = 300


async def failing(collection: Collection, checks: list[Check], *, strict: bool = True) -> list[Check]:
    """With `strict`, a search that fell back to keywords is an error, not a verdict."""
    failed = []
    for check in checks:
        results = await collection.search(check.query, check.k)
        if results.warning and strict:
            raise Unavailable(results.warning)
        if not set(check.ids) <= {hit.id for hit in results.hits}:
            failed.append(check)
    return failed


async def observe(stack: Stack) -> Findings:
    spec = stack.spec
    if not stack.cluster or stack.serving != spec.index_names:
        raise Needs("Index" if stack.cluster else "OpenSearch")
    for name in spec.index_names:
        if warning := (await stack.client.collection(name).search(PROBE, k=1)).warning:
            yield Waiting(f"Search in {name}", f"A test query failed. {warning.partition('. ')[2]}")
            return
    stack.searching = True
    if not spec.checks:
        return
    if not stack.synced:
        raise Needs("Documents")

    state = (spec, stack.report, time.time() // RECHECK_SECONDS)
    seen, failed = stack.memory.verdicts.get("checks", (None, []))
    # Checks that failed are run at every pass, so that mending a document shows at once.
    due = failed if seen == state else spec.checks
    failed = [c for c in due if await failing(stack.client.collection(spec.index_of(c)), [c])]
    stack.memory.verdicts["checks"] = (state, failed)
    for check in failed:
        yield Waiting(
            f"Check {check.query}",
            f'The check "{check.query}" does not find {", ".join(check.ids)} in its first {check.k} hits. '
            "Mend the documents, or change spec.checks.",
        )
