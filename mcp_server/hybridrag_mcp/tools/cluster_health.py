"""The tool `cluster_health`: this stack's indexes and models, and nothing else in the cluster."""

import asyncio
from datetime import UTC, datetime
from typing import Literal

from opensearchpy import TransportError
from pydantic import BaseModel, Field

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.index.layout import Embedder
from hybridrag.opensearch.replies import in_full
from hybridrag.spec import Llm
from hybridrag.sync.receipts import receipts
from hybridrag_mcp.tools.base import StackTool

TIMEOUT = 5


class ModelHealth(BaseModel):
    role: Literal["embedding", "llm"]
    name: str
    ready: bool
    problem: str | None = None


class IndexHealth(BaseModel):
    name: str
    documents: int | None = Field(default=None, description="Null when the index cannot be read")
    sources: dict[str, int] = Field(default={}, description="Documents by source")


class SourceHealth(BaseModel):
    name: str
    last_success: datetime | None
    problem: str | None = Field(description="Why its last sync failed, or why the next cannot start")


class Health(BaseModel):
    status: Literal["green", "yellow", "red", "unreachable"] = Field(
        description="OpenSearch's status for these indexes. Yellow serves, with a spare copy missing"
    )
    inference: str
    models: list[ModelHealth]
    indexes: list[IndexHealth]
    sources_fresh: bool | None = Field(
        default=None, description="False when a source's documents may be out of date; null when unknown"
    )
    syncs: list[SourceHealth] = Field(default=[], description="The last sync of each declared source")


async def health(client: Client) -> Health:
    spec = client.spec
    status, syncs, indexes, models = await asyncio.gather(
        _status(client),
        _syncs(client),
        asyncio.gather(*(_index(client, name) for name in spec.index_names)),
        asyncio.gather(_embedding(client), *([_model(client, spec.llm)] if spec.llm else [])),
    )
    if status != "unreachable" and any(index.documents is None for index in indexes):
        status = "red"
    return Health(
        status=status,
        inference=spec.inference,
        models=list(models),
        indexes=indexes,
        sources_fresh=None
        if syncs is None
        else all(sync.last_success and not sync.problem for sync in syncs),
        syncs=syncs or [],
    )


async def _syncs(client: Client) -> list[SourceHealth] | None:
    try:
        stored = await asyncio.wait_for(receipts(client), TIMEOUT)
    except (TransportError, Unavailable, TimeoutError):
        return None
    return [
        SourceHealth(
            name=source,
            last_success=receipt.success and datetime.fromtimestamp(int(receipt.success.time), UTC),
            problem=receipt.problem,
        )
        for (index, source), receipt in sorted(stored.items())
        if index in client.spec.index_names
    ]


async def _status(client: Client) -> str:
    own = [f"{client.config.alias(name)}.*" for name in client.spec.index_names]
    try:
        return str((await client.opensearch.cluster.health(index=own, request_timeout=TIMEOUT))["status"])
    except TransportError:
        return "unreachable"


async def _index(client: Client, name: str) -> IndexHealth:
    by_source = {"terms": {"field": "source", "size": 200}}
    try:
        found = in_full(
            await client.opensearch.search(
                index=client.config.alias(name),
                body={"size": 0, "track_total_hits": True, "aggs": {"sources": by_source}},
                search_pipeline="_none",
                request_timeout=TIMEOUT,
            )
        )
    except (TransportError, Unavailable):
        return IndexHealth(name=name)
    sources = {bucket["key"]: bucket["doc_count"] for bucket in found["aggregations"]["sources"]["buckets"]}
    return IndexHealth(name=name, documents=found["hits"]["total"]["value"], sources=sources)


async def _embedding(client: Client) -> ModelHealth:
    """The model that serves, which during a rollout is not the spec's."""
    try:
        async with asyncio.timeout(TIMEOUT):
            embedder = (await client.collection().meta(fresh=True)).embedder
    except (TransportError, Unavailable, TimeoutError):
        embedder = Embedder.of(client.spec)
    return await _model(client, embedder)


async def _model(client: Client, model: Llm | Embedder) -> ModelHealth:
    try:
        async with asyncio.timeout(TIMEOUT):
            if isinstance(model, Embedder):
                problem = await client.engines[model.inference].embedder_problem(model)
            else:
                problem = await client.endpoint(model).problem()
    except Unavailable as error:
        problem = str(error)
    except (TransportError, TimeoutError):
        problem = "Its server does not answer."
    role = "llm" if isinstance(model, Llm) else "embedding"
    return ModelHealth(role=role, name=model.model, ready=not problem, problem=problem)


class ClusterHealth(StackTool):
    """Reports on the stack without embedding or generating anything."""

    name = "cluster_health"
    title = "Show the stack's health"
    limit = 16

    async def call(self) -> Health:
        """Show whether search and the models work, and each index with its sources and document counts.

        Use it to learn what can be searched, or why another tool fails.
        """
        return await health(self.client)
