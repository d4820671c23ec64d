"""Insights: their index exists while `spec.insights` is set, and holds nothing older than `keep`."""

from functools import partial

from hybridrag.insights.events import INDEX_BODY, insights_alias, oldest_kept
from hybridrag.values import Json
from hybridrag_operator.findings import Cause, Drift, Findings
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.settings import create_index
from hybridrag_operator.observation.stack import Stack

HOUR = 3_600_000
SWEPT: Topic[bool] = Topic("insights")


async def observe(stack: Stack) -> Findings:
    alias, index = insights_alias(stack.config), stack.catalogue.insights_index
    subject, opensearch = f"Index {alias}", stack.opensearch
    if not (insights := stack.spec.insights):
        if stack.catalogue.has_insights:
            delete = {"delete it": partial(opensearch.indices.delete, index=index)}
            loss = "The recorded searches and questions are deleted."
            yield Drift(subject, "is no longer wanted", delete, Cause.CHANGE, consequence=loss)
    elif not stack.catalogue.lineage(alias).holders:
        yield Drift(subject, "is missing", {"create it": partial(_create, stack)})
    # By whole hours, so that a busy stack is not swept at every pass.
    elif not stack.memory.recall(SWEPT, limit := oldest_kept(insights.keep) // HOUR * HOUR):
        expired: Json = {"query": {"range": {"time": {"lte": limit}}}}
        if (await opensearch.count(index=alias, body=expired))["count"]:
            sweep = partial(opensearch.delete_by_query, index=alias, body=expired, refresh=True)
            yield Drift(subject, "has expired records", {"delete them": sweep}, Cause.ROUTINE, paced=True)
        else:
            stack.memory.keep(SWEPT, limit, True)


async def _create(stack: Stack) -> None:
    index, indices = stack.catalogue.insights_index, stack.opensearch.indices
    if not stack.catalogue.has_insights:
        await create_index(stack, index, INDEX_BODY)
    await indices.put_alias(index=index, name=insights_alias(stack.config))
