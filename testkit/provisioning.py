"""A stack's indexes on real OpenSearch, made without the operator."""

import time

from hybridrag.engines.pipelines import definitions
from hybridrag.engines.pipelines.connector import connector_body
from hybridrag.engines.pipelines.definitions import (
    hybrid_pipeline_name,
    ingest_pipeline_name,
    rag_pipeline_name,
)
from hybridrag.engines.pipelines.ml_commons import MlCommons, registration
from hybridrag.engines.registry import index_body
from hybridrag.index import layout
from hybridrag.insights.events import INDEX_BODY, insights_alias
from hybridrag.models.chat import default_choices
from hybridrag.state.index import STATE_INDEX_BODY

ML_SETTINGS = {
    "plugins.ml_commons.only_run_on_ml_node": False,
    "plugins.ml_commons.allow_registering_model_via_url": True,
    "plugins.ml_commons.connector.private_ip_enabled": True,
    "plugins.ml_commons.jvm_heap_memory_threshold": 100,
    "plugins.ml_commons.trusted_connector_endpoints_regex": [r"^https?://127\.0\.0\.1:\d+/.*$"],
}


async def shared_model(client, embedder):
    """One registration serves every test, since each takes 20 s."""
    await client.opensearch.cluster.put_settings(body={"persistent": ML_SETTINGS})
    ml = MlCommons(client.opensearch, "fixtures")
    models = (await ml.inventory()).of(ml.group_of(embedder))
    model_id = models[0].id if models else await ml.register(ml.group_of(embedder), registration(embedder))
    if not models or models[0].state != "DEPLOYED":
        await ml.deploy(model_id)
    return model_id, await ml.embed(model_id, layout.SIGNATURE_TEXT)


async def llm_model(client):
    ml, endpoint = MlCommons(client.opensearch, client.config.prefix), client.endpoint(client.llm)
    defaults, *_ = await default_choices(endpoint, client.spec.answers.max_tokens)
    connector = connector_body(client.llm, endpoint, defaults) | {
        "credential": {"key": endpoint.api_key or "none"}
    }
    model = {"name": "llm", "function_name": "remote", "connector_id": await ml.create_connector(connector)}
    model_id = await ml.register(ml.llm_name, model)
    await ml.deploy(model_id)
    return model_id


async def provision(client):
    spec, opensearch, embedder = client.spec, client.opensearch, layout.Embedder.of(client.spec)
    registered = embedder
    if embedder.served_as and not embedder.archive:
        served = await client.servers.own.describe(embedder.served_as)
        embedder = embedder.model_copy(update={"pin": served.card.pin})
        registered = embedder.model_copy(update={"archive": client.servers.own.archive_of(served)})
    if spec.inference == "Pipelines":
        model_id, vector = await shared_model(client, registered)
        llm_id = spec.llm and await llm_model(client)
    else:
        [vector] = await client.engines["Direct"].embed("", embedder, [layout.SIGNATURE_TEXT], 120)
    meta = layout.Meta(
        state="serving",
        since=time.time(),
        embedder=embedder,
        dimension=len(vector),
        signature=layout.signature(vector),
        languages=spec.retrieval.languages,
        shards=spec.opensearch.shards,
        compressed=spec.retrieval.compress_vectors,
    )
    for alias in map(client.config.alias, spec.index_names):
        index = f"{alias}.1"
        if spec.inference == "Pipelines":
            ingest = definitions.ingest_pipeline(embedder, model_id)
            hybrid = definitions.hybrid_pipeline(spec.retrieval, model_id)
            await opensearch.ingest.put_pipeline(id=ingest_pipeline_name(index), body=ingest)
            await opensearch.search_pipeline.put(id=hybrid_pipeline_name(index), body=hybrid)
            if llm_id:
                rag = definitions.rag_pipeline(hybrid, spec.llm, llm_id)
                await opensearch.search_pipeline.put(id=rag_pipeline_name(alias), body=rag)
        await opensearch.indices.create(index=index, body=index_body(index, meta) | {"aliases": {alias: {}}})
    state = client.state.name
    await opensearch.indices.create(index=f"{state}.1", body=STATE_INDEX_BODY | {"aliases": {state: {}}})
    if spec.insights:
        alias = insights_alias(client.config)
        await opensearch.indices.create(index=f"{alias}.1", body=INDEX_BODY | {"aliases": {alias: {}}})
