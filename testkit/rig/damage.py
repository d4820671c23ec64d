"""Ways to break a stack, through OpenSearch's API alone, so that they work on the double and the real one."""

import time

from hybridrag.engines.pipelines.ml_commons import registration
from hybridrag.index.layout import Embedder
from hybridrag.records import record_key

ML = "plugins.ml_commons."
MODELS = ".plugins-ml-model"


class NoTarget(Exception):
    """Earlier damage has removed or doubled what was to be damaged."""


def only(found):
    if len(found) != 1:
        raise NoTarget(found)
    return next(iter(found))


def index(stack):
    return only(stack.status.indexes or ())


def group(stack):
    return stack.ml.group_of(Embedder.of(stack.client.spec))


async def model(stack):
    return only((await stack.ml.inventory()).of(group(stack)))


async def llm_model(stack):
    return only((await stack.ml.inventory()).of(stack.ml.llm_name))


async def settings(stack, scope="persistent", **values):
    changes = {ML + name.replace("__", "."): value for name, value in values.items()}
    await stack.opensearch.cluster.put_settings(body={scope: changes})


async def set_state(stack, model_id, state, age=0):
    changes = {"model_state": state, "last_updated_time": int((time.time() - age) * 1000)}
    await stack.opensearch.update(index=MODELS, id=model_id, body={"doc": changes}, refresh=True)


async def undeploy(stack):
    await stack.ml.undeploy((await model(stack)).id)


async def fail_deploy(stack):
    await undeploy(stack)
    await set_state(stack, (await model(stack)).id, "DEPLOY_FAILED")


async def delete_chunk(stack):
    await stack.opensearch.delete(index=MODELS, id=f"{(await model(stack)).id}_1", refresh=True)


async def delete_all_chunks(stack):
    chunks = {"query": {"term": {"model_id": (await model(stack)).id}}}
    await fail_deploy(stack)
    await stack.opensearch.delete_by_query(index=MODELS, body=chunks, refresh=True)


async def delete_model(stack):
    await stack.ml.delete_model(await model(stack))


async def duplicate_model(stack):
    return await stack.ml.register(group(stack), registration(Embedder.of(stack.client.spec)))


async def delete_connector(stack):
    found = await llm_model(stack)
    await stack.ml.delete_model(found)
    await stack.ml.delete_connector(found.connector_id)


async def _update_connector(stack, changes):
    found = await llm_model(stack)
    await stack.ml.undeploy(found.id)
    await stack.opensearch.plugins.ml.update_connector(connector_id=found.connector_id, body=changes)
    await stack.ml.deploy(found.id)


async def misdirect_connector(stack):
    [connector] = (await stack.ml.connectors()).values()
    body = connector["actions"][0]["request_body"].replace(stack.client.llm.model, "absent")
    await _update_connector(stack, {"actions": [connector["actions"][0] | {"request_body": body}]})


async def replace_credential(stack):
    await _update_connector(stack, {"credential": {"key": "wrong"}})


async def undeploy_llm(stack):
    await stack.ml.undeploy((await llm_model(stack)).id)


async def reset_trusted_endpoints(stack):
    await settings(stack, trusted_connector_endpoints_regex=None)


async def forbid_private_addresses(stack):
    """A model keeps the value that it was deployed under."""
    await settings(stack, connector__private_ip_enabled=None)
    await undeploy_llm(stack)
    await stack.ml.deploy((await llm_model(stack)).id)


async def delete_ingest_pipeline(stack):
    await stack.opensearch.ingest.delete_pipeline(id=index(stack).ingest_pipeline)


async def empty_ingest_pipeline(stack):
    name = index(stack).ingest_pipeline
    await stack.opensearch.ingest.put_pipeline(id=name, body={"processors": []})


async def delete_hybrid_pipeline(stack):
    await stack.opensearch.search_pipeline.delete(id=index(stack).hybrid_pipeline)


async def drop_fusion(stack):
    """Searches still answer 200, with nonsense."""
    name, pipelines = index(stack).hybrid_pipeline, stack.opensearch.search_pipeline
    enricher = (await pipelines.get(id=name))[name]["request_processors"]
    await pipelines.put(id=name, body={"request_processors": enricher})


async def delete_rag_pipeline(stack):
    await stack.opensearch.search_pipeline.delete(id=index(stack).rag_pipeline)


async def delete_template(stack):
    await stack.opensearch.indices.delete_index_template(name=stack.alias)


async def edit_template(stack):
    body = {"index_patterns": [f"{stack.alias}.*"], "priority": 7}
    await stack.opensearch.indices.put_index_template(name=stack.alias, body=body)


async def delete_alias(stack):
    await stack.opensearch.indices.delete_alias(index=index(stack).serving, name=stack.alias)


async def filter_alias(stack):
    add = {"index": index(stack).serving, "alias": stack.alias, "filter": {"term": {"id": "none"}}}
    await stack.opensearch.indices.update_aliases(body={"actions": [{"add": add}]})


async def detach_pipeline(stack):
    await stack.opensearch.indices.put_settings(index=stack.alias, body={"index.default_pipeline": None})


async def close_index(stack):
    await stack.opensearch.indices.close(index=index(stack).serving, wait_for_active_shards=1)


async def delete_source_document(stack):
    query = {"query": {"term": {"id": "bees.md"}}}
    await stack.opensearch.delete_by_query(index=stack.alias, body=query, refresh=True)


async def delete_index(stack):
    await stack.opensearch.indices.delete(index=index(stack).serving)


async def update(opensearch, index, key, fields):
    """As a plain client's `_bulk` does it, which skips the pipelines."""
    reply = await opensearch.bulk(
        index=index, body=[{"update": {"_id": key}}, {"doc": fields}], require_alias=True
    )
    if reply["errors"]:
        raise NoTarget(reply)


async def drop_writes(opensearch, index):
    await opensearch.ingest.put_pipeline(id="drop", body={"processors": [{"drop": {}}]})
    await opensearch.indices.put_settings(index=index, body={"index.final_pipeline": "drop"})


async def add_final_pipeline(stack):
    await drop_writes(stack.opensearch, stack.alias)


async def edit_source_document(stack):
    await update(stack.opensearch, stack.alias, record_key("articles", "bees.md"), {"body": "Wasps."})


async def strip_passages(stack):
    await update(stack.opensearch, stack.alias, "note", {"passages": []})
