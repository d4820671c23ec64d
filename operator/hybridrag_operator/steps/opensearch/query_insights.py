"""Keeps the Query Insights plugin of the managed OpenSearch from recording what people search for.

These are cluster settings, because a node refuses to start with a node setting of a plugin that it lacks.
"""

from functools import partial

from hybridrag.values import Json
from hybridrag_operator.findings import Cause, Drift
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.settings import cluster_settings, write_settings
from hybridrag_operator.observation.stack import Stack

PLUGIN = "query-insights"
PREFIX = "search.insights.top_queries."
ARCHIVED = f"archived.{PREFIX}"
OFF = {
    **{f"{PREFIX}{metric}.enabled": "false" for metric in ("latency", "cpu", "memory")},
    # On this change the plugin deletes the `top_queries-*` indexes that it has already written.
    f"{PREFIX}exporter.delete_after_days": "0",
}


async def difference(stack: Stack) -> Drift | None:
    if stack.spec.opensearch.external:
        return None
    problem, changes = _changes(stack, await cluster_settings(stack))
    if not changes:
        return None
    write = partial(write_settings, stack, changes)
    return Drift("The plugin Query Insights", problem, {"change its settings": write}, Cause.CHANGE)


def _changes(stack: Stack, current: Json) -> tuple[str, Json]:
    """What would be wrong, and the settings to write. None removes one."""
    # A node without the plugin archives its settings, and then refuses every other change of settings.
    if archived := [name for name in current if name.startswith(ARCHIVED)]:
        return "has left settings behind", dict.fromkeys(archived)
    if PLUGIN not in stack.facts.need(Cluster).plugins:
        return "", {}
    opensearch = stack.spec.opensearch
    declared = [*(opensearch.settings or ()), *(variable.name for variable in opensearch.env or ())]
    if any(name.startswith(PREFIX) for name in declared):
        # A cluster setting would override the spec's.
        own = [name for name, value in OFF.items() if current.get(name) == value]
        return "does not follow spec.opensearch.settings", dict.fromkeys(own)
    return "records searches", {name: value for name, value in OFF.items() if current.get(name) != value}
