"""OpenSearch: the workload is applied, and the cluster answers with its primaries allocated."""

import time
from contextlib import suppress
from functools import partial

from opensearchpy import TransportError

from hybridrag.opensearch.replies import explain, http_status
from hybridrag_operator.engines.pipelines.runtime import pods_to_restart
from hybridrag_operator.findings import Blocked, Findings, Needs, Waiting
from hybridrag_operator.observation.catalogue import Catalogue
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.opensearch import query_insights
from hybridrag_operator.workloads.platform import Node, OpenSearch

HEALTH_TIMEOUT = 4
"""With the interval between passes, this is how long a hang can go unnoticed."""
REREAD_SECONDS = 300
"""A node that fails to describe itself once is left out of the reply, and that changes no state."""
UNDER_WAY = (
    "initializing_shards",
    "relocating_shards",
    "delayed_unassigned_shards",
    "number_of_in_flight_fetch",
    "number_of_pending_tasks",
)
HEALTH: Topic[tuple[str, dict[str, Node]]] = Topic("health")
CATALOGUE: Topic[Catalogue] = Topic("indexes")
KEEPS_SILENT: Topic[bool] = Topic("no statistics")


async def observe(stack: Stack) -> Findings:
    opensearch, config, external = stack.client.opensearch, stack.config, stack.spec.opensearch.external
    members: dict[str, Node] = {}
    health, settled, silence, refused = "red", False, None, False
    try:
        version = await opensearch.cluster.state(metric="version", request_timeout=HEALTH_TIMEOUT)
        state = version["state_uuid"], time.time() // REREAD_SECONDS
        health, members = await stack.memory.recall_or_read(HEALTH, state, partial(_health, stack))
        settled = health == "green" or (health == "yellow" and await _waits_for_upgrade(stack, members))
    except TransportError as error:
        silence = f"{explain(error)} at {config.opensearch_url}."
        refused = http_status(error) in (401, 403)
        if external:
            silence += (
                " Check spec.opensearch.external.loginSecret."
                if refused
                else " Check that it is running, and spec.opensearch.external."
            )
    except (KeyError, TypeError):
        silence = (
            f"{config.opensearch_url} does not answer as OpenSearch does. Check spec.opensearch.external.url."
        )

    explained = False
    if not external:
        nodes = OpenSearch(members, settled, pods_to_restart(stack), waits_for=stack.servers_wait_for)
        async for finding in stack.keep(nodes):
            explained = True
            yield finding
    if health == "red":
        if refused and stack.spec.opensearch.is_secure:
            yield Needs("Logins")
        elif not explained:
            recovering = (
                "OpenSearch has primary shards that are not allocated. If this lasts, check its disk."
            )
            yield Waiting("OpenSearch", silence or recovering)
        return

    plugins = frozenset.intersection(*(node.plugins for node in members.values()))
    has_ml_nodes = any("ml" in node.roles for node in members.values())
    catalogue = await stack.memory.recall_or_read(
        CATALOGUE, state, partial(Catalogue.read, opensearch, config.prefix)
    )
    if "opensearch-knn" not in plugins:
        yield Blocked("OpenSearch lacks the plugin opensearch-knn. Use an image or a cluster that has it.")
    elif catalogue.owner not in (None, config.owner):
        yield Blocked(
            f'The prefix "{config.prefix}" belongs to the stack {catalogue.owner}. Use another prefix.'
        )
    else:
        activity = state, await _writes(stack, state)
        stack.facts.publish(Cluster(state, catalogue, plugins, has_ml_nodes, activity))
        if recording := await query_insights.difference(stack):
            yield recording


async def _waits_for_upgrade(stack: Stack, members: dict[str, Node]) -> bool:
    """Whether the only missing replicas are those that need another node to be upgraded.

    A shard on a newer node is never copied to an older one, so waiting for green would stop the upgrade.
    """
    if stack.spec.opensearch.external or len({node.version for node in members.values()}) == 1:
        return False
    health = await stack.client.opensearch.cluster.health(request_timeout=HEALTH_TIMEOUT)
    return not any(health[count] for count in UNDER_WAY)


async def _writes(stack: Stack, state: object) -> object:
    """Each node's counts of writes and refreshes. If any node does not tell, the result equals nothing."""
    if not stack.memory.recall(KEEPS_SILENT, state):
        with suppress(TransportError):
            reply = await stack.client.opensearch.nodes.stats(
                metric="indices",
                index_metric="indexing,refresh",
                filter_path="_nodes.failed,nodes.*.indices.*.*total",
                request_timeout=HEALTH_TIMEOUT,
            )
            if not reply["_nodes"]["failed"]:
                return reply
        # A managed service may keep these to itself.
        stack.memory.keep(KEEPS_SILENT, state, True)
    return object()


async def _health(stack: Stack) -> tuple[str, dict[str, Node]]:
    """The cluster's colour, and its nodes by name."""
    opensearch = stack.client.opensearch
    # Another stack's red index, on a shared cluster, is not this one's concern.
    indexes = [f"{stack.config.prefix}.*"]
    # After an edit to `Direct`, the old index serves through ML Commons until the new one takes over.
    if stack.spec.inference == "Pipelines" or any(i.hybrid_pipeline for i in stack.last_status.indexes or ()):
        indexes.append(".plugins-ml-*")
    health = await opensearch.cluster.health(
        index=indexes, expand_wildcards="all", request_timeout=HEALTH_TIMEOUT
    )
    fields = "nodes.*.name,nodes.*.version,nodes.*.roles,nodes.*.plugins.name"
    info = await opensearch.nodes.info(metric="plugins", filter_path=fields, request_timeout=HEALTH_TIMEOUT)
    return health["status"], {
        node["name"]: Node(
            node["version"], node["roles"], frozenset(one["name"] for one in node.get("plugins", ()))
        )
        for node in info["nodes"].values()
    }
