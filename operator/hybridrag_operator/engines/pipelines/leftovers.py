"""What `Pipelines` keeps in OpenSearch besides indexes, in an order in which it can be deleted."""

from functools import partial

from opensearchpy import AsyncOpenSearch

from hybridrag.engines.pipelines.ml_commons import MlCommons
from hybridrag_operator.engines.base import Leftover
from hybridrag_operator.engines.pipelines.stored import delete_pipeline, own_pipelines, read_pipelines
from hybridrag_operator.observation.catalogue import Catalogue


async def everything(opensearch: AsyncOpenSearch, prefix: str, catalogue: Catalogue) -> list[Leftover]:
    found = [
        Leftover("pipeline", name, partial(delete_pipeline, opensearch, name))
        for name in own_pipelines(catalogue, await read_pipelines(opensearch, prefix))
    ]
    if "opensearch-ml" in {plugin["component"] for plugin in await opensearch.cat.plugins(format="json")}:
        ml = MlCommons(opensearch, prefix)
        inventory = await ml.inventory()
        found += [
            Leftover("model", f"{m.id} in {m.group}", partial(ml.delete_model, m)) for m in inventory.models
        ]
        found += [
            Leftover("model group", name, partial(ml.delete_group, id))
            for id, name in inventory.groups.items()
        ]
        found += [Leftover("connector", id, partial(ml.delete_connector, id)) for id in await ml.connectors()]
    return found
