"""The cluster's settings, among them its rules on where shards go."""

from functools import partial

from opensearchpy import AuthorizationException

from hybridrag.values import Json
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

ALLOCATION = "cluster.routing.allocation."
REPLICAS: Topic[Json] = Topic("replicas")
SETTINGS: Topic[Json] = Topic("settings")


async def cluster_settings(stack: Stack) -> Json:
    """The settings that someone has set, without the defaults."""
    stored = await stack.from_state(
        SETTINGS, partial(stack.opensearch.cluster.get_settings, flat_settings=True)
    )
    return dict(stored["persistent"] | stored["transient"])


async def write_settings(stack: Stack, changes: Json) -> None:
    """None removes a setting. A transient one of the same name would override it, and so is removed."""
    await stack.opensearch.cluster.put_settings(
        body={"persistent": changes, "transient": dict.fromkeys(changes)}
    )


async def allocation_settings(stack: Stack) -> Json:
    """The allocation settings in force, without their common prefix."""
    stored = await stack.opensearch.cluster.get_settings(flat_settings=True, include_defaults=True)
    settings = stored["defaults"] | stored["persistent"] | stored["transient"]
    return {name.removeprefix(ALLOCATION): value for name, value in settings.items() if ALLOCATION in name}


async def replica_settings(stack: Stack) -> Json:
    """A new index has two copies of each shard, or one for each zone where the cluster insists on that."""
    return await stack.from_state(REPLICAS, partial(_replica_settings, stack))


async def create_index(stack: Stack, name: str, body: Json) -> None:
    settings = body["settings"] | await replica_settings(stack)
    await stack.opensearch.indices.create(index=name, body=body | {"settings": settings})


async def _replica_settings(stack: Stack) -> Json:
    try:
        settings = await allocation_settings(stack)
    except AuthorizationException:
        settings = {}  # A managed service may keep them to itself.
    copies = 2
    if settings.get("awareness.balance") == "true":
        for attribute in _listed(settings.get("awareness.attributes")):
            copies = max(copies, len(_listed(settings.get(f"awareness.force.{attribute}.values"))))
    return {"index.auto_expand_replicas": f"0-{copies - 1}"}


def _listed(value: str | list[str] | None) -> list[str]:
    return value if isinstance(value, list) else (value or "").replace(",", " ").split()
