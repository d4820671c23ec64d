"""The stack's models and pipelines, as OpenSearch has them."""

from functools import partial

from opensearchpy import AsyncOpenSearch, NotFoundError

from hybridrag.engines.pipelines.ml_commons import UNDER_WAY, Inventory, MlCommons
from hybridrag.values import Json
from hybridrag_operator.observation.catalogue import Catalogue
from hybridrag_operator.observation.facts import MlAllowed
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

INVENTORY: Topic[Inventory] = Topic("inventory")
THIS_PASS: Topic[Inventory] = Topic("inventory of this pass")
CONNECTORS: Topic[dict[str, Json]] = Topic("connectors")
PIPELINES: Topic[dict[str, Json]] = Topic("pipelines")


def ml_commons(stack: Stack) -> MlCommons:
    ml = MlCommons(stack.opensearch, stack.config.prefix)
    stack.facts.need(MlAllowed)
    return ml


async def inventory_of(stack: Stack) -> Inventory:
    read = ml_commons(stack).inventory
    inventory = await stack.from_records(INVENTORY, read)
    # A task can die with its node, and no record says so.
    if any(model.state in UNDER_WAY for model in inventory.models):
        return await stack.memory.recall_or_read(THIS_PASS, stack.facts, read)
    return inventory


async def connectors_of(stack: Stack) -> dict[str, Json]:
    return await stack.from_records(CONNECTORS, ml_commons(stack).connectors)


async def pipelines_of(stack: Stack) -> dict[str, Json]:
    """The ingest and search pipelines under the stack's prefix, by name."""
    return await stack.from_state(PIPELINES, partial(read_pipelines, stack.opensearch, stack.config.prefix))


async def read_pipelines(opensearch: AsyncOpenSearch, prefix: str) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for get in (opensearch.ingest.get_pipeline, opensearch.search_pipeline.get):
        try:
            found |= await get(id=f"{prefix}.*")
        except NotFoundError:
            continue
    return found


def own_pipelines(catalogue: Catalogue, pipelines: dict[str, Json]) -> list[str]:
    def index_of(name: str) -> str:
        stem, _, role = name.rpartition(".")
        return {"ingest": stem, "hybrid": stem, "rag": f"{stem}.1"}.get(role, "")

    return [name for name in pipelines if catalogue.could_own(index_of(name))]


async def delete_pipeline(opensearch: AsyncOpenSearch, name: str) -> None:
    delete = (
        opensearch.ingest.delete_pipeline if name.endswith(".ingest") else opensearch.search_pipeline.delete
    )
    await delete(id=name)
