"""The tool `cluster_health`: this stack's indexes and models, and nothing else in the cluster."""

import asyncio
from datetime import UTC, datetime
from typing import Literal

from opensearchpy import TransportError
from pydantic import BaseModel, Field

from hybridrag.errors import Unavailable
from hybridrag.index.layout import Embedder
from hybridrag.spec import Llm
from hybridrag_mcp.access.view import View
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
    index: str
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


async def _syncs(view: View) -> list[SourceHealth] | None:
    try:
        receipts = await asyncio.wait_for(view.receipts(), TIMEOUT)
    except (TransportError, Unavailable, TimeoutError):
        return None
    return [
        SourceHealth(
            name=receipt.source,
            index=receipt.index,
            last_success=receipt.success and datetime.fromtimestamp(int(receipt.success.time), UTC),
            problem=receipt.problem,
        )
        for receipt in receipts
    ]


async def _status(view: View) -> str:
    try:
        return await view.index_status(TIMEOUT)
    except TransportError:
        return "unreachable"


async def indexes_of(view: View) -> list[IndexHealth]:
    return await asyncio.gather(*(_index(view, name) for name in view.spec.index_names))


async def _index(view: View, name: str) -> IndexHealth:
    try:
        total, sources = await asyncio.wait_for(view.collection(name).count_by_source(), TIMEOUT)
    except (TransportError, Unavailable, TimeoutError):
        return IndexHealth(name=name)
    return IndexHealth(name=name, documents=total, sources=sources)


async def _embedding(view: View) -> ModelHealth:
    """Checks the embedding model that is serving. During a rollout that is not the one in the spec."""
    try:
        async with asyncio.timeout(TIMEOUT):
            embedder = (await view.collection().meta(fresh=True)).embedder
    except (TransportError, Unavailable, TimeoutError):
        embedder = Embedder.of(view.spec)
    return await _model(view, embedder)


async def _model(view: View, model: Llm | Embedder) -> ModelHealth:
    try:
        problem = await asyncio.wait_for(view.problem_of(model), TIMEOUT)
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
        view, spec = self.view(), self.spec
        status, syncs, indexes, models = await asyncio.gather(
            _status(view),
            _syncs(view),
            indexes_of(view),
            asyncio.gather(_embedding(view), *([_model(view, spec.llm)] if spec.llm else [])),
        )
        if status != "unreachable" and any(index.documents is None for index in indexes):
            status = "red"
        is_fresh = None if syncs is None else all(sync.last_success and not sync.problem for sync in syncs)
        return Health(
            status=status,
            inference=spec.inference,
            models=list(models),
            indexes=indexes,
            sources_fresh=is_fresh,
            syncs=syncs or [],
        )
