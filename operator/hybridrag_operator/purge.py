"""Everything in OpenSearch that belongs to one prefix, in an order in which it can be deleted."""

from functools import partial
from typing import NamedTuple

from opensearchpy import AsyncOpenSearch, NotFoundError

from hybridrag.ml import MlCommons
from hybridrag_operator.findings import Remedy
from hybridrag_operator.indexes import Catalogue
from hybridrag_operator.stack import read_pipelines
from hybridrag_operator.steps.pipelines import delete_pipeline, own_pipelines


class Leftover(NamedTuple):
    kind: str
    name: str
    delete: Remedy


async def leftovers(opensearch: AsyncOpenSearch, prefix: str) -> list[Leftover]:
    catalogue, indices = await Catalogue.read(opensearch, prefix), opensearch.indices
    own = [index.name for index in catalogue.indexes] + [
        name for name in catalogue.names if "._sync." in name
    ]
    found = [Leftover("index", name, partial(indices.delete, index=name)) for name in own]
    try:
        templates = (await indices.get_index_template(name=f"{prefix}.*"))["index_templates"]
    except NotFoundError:
        templates = []
    for name in (template["name"] for template in templates if catalogue.could_own(f"{template['name']}.1")):
        found.append(Leftover("template", name, partial(indices.delete_index_template, name=name)))
    for name in own_pipelines(catalogue, await read_pipelines(opensearch, prefix)):
        found.append(Leftover("pipeline", name, partial(delete_pipeline, opensearch, name)))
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
