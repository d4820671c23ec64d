"""`Pipelines`, as the steps call on it."""

from collections.abc import AsyncIterator
from functools import partial

from opensearchpy import AsyncOpenSearch

from hybridrag.engines.pipelines.definitions import (
    hybrid_pipeline_name,
    ingest_pipeline_name,
    rag_pipeline_name,
)
from hybridrag.engines.pipelines.ml_commons import MlCommons
from hybridrag.index.layout import Embedder
from hybridrag.spec import Spec
from hybridrag_operator.engines.base import EngineDriver, Leftover
from hybridrag_operator.engines.llm import LlmSetUp
from hybridrag_operator.engines.pipelines import connector, local_model
from hybridrag_operator.engines.pipelines.stored import (
    connectors_of,
    delete_pipeline,
    own_pipelines,
    read_pipelines,
)
from hybridrag_operator.findings import Finding, Findings, Needs
from hybridrag_operator.observation.catalogue import Catalogue
from hybridrag_operator.observation.facts import BoundPipelines, LiveModel
from hybridrag_operator.observation.stack import Stack


class PipelinesDriver(EngineDriver):
    """Keeps the stack's models alive in ML Commons."""

    steps = ("Settings", "Pipelines")

    def needs_own_server(self, embedder: Embedder, spec: Spec) -> bool:
        return local_model.is_from_own_server(embedder, spec)

    def observe_model(self, stack: Stack, embedder: Embedder) -> AsyncIterator[Finding | LiveModel]:
        return local_model.observe(stack, embedder)

    def observe_llm(self, stack: Stack, set_up: LlmSetUp) -> Findings:
        return connector.observe(stack, set_up)

    def is_answering(self, stack: Stack) -> bool:
        bound = stack.facts.get(BoundPipelines)
        return bound is not None and bound.reach_llm

    async def unused_models(self, stack: Stack, kept: list[Embedder]) -> list[Finding]:
        return [finding async for finding in local_model.unused(stack, kept)]

    async def unused_llm(self, stack: Stack) -> list[Finding]:
        connectors = await connectors_of(stack)
        return [finding async for finding in connector.unused(stack, None, connectors)]

    def index_needs(self, stack: Stack, index: str) -> Needs | None:
        bound = stack.facts.get(BoundPipelines)
        return None if bound and index in bound.indexes else Needs(BoundPipelines.step)

    def index_status(self, index: str) -> dict[str, str]:
        return {
            "ingest_pipeline": ingest_pipeline_name(index),
            "hybrid_pipeline": hybrid_pipeline_name(index),
        }

    def alias_status(self, spec: Spec, alias: str) -> dict[str, str]:
        return {"rag_pipeline": rag_pipeline_name(alias)} if spec.llm else {}

    async def leftovers(
        self, opensearch: AsyncOpenSearch, prefix: str, catalogue: Catalogue
    ) -> list[Leftover]:
        found = [
            Leftover("pipeline", name, partial(delete_pipeline, opensearch, name))
            for name in own_pipelines(catalogue, await read_pipelines(opensearch, prefix))
        ]
        if "opensearch-ml" in {plugin["component"] for plugin in await opensearch.cat.plugins(format="json")}:
            ml = MlCommons(opensearch, prefix)
            inventory = await ml.inventory()
            found += [
                Leftover("model", f"{m.id} in {m.group}", partial(ml.delete_model, m))
                for m in inventory.models
            ]
            found += [
                Leftover("model group", name, partial(ml.delete_group, id))
                for id, name in inventory.groups.items()
            ]
            found += [
                Leftover("connector", id, partial(ml.delete_connector, id)) for id in await ml.connectors()
            ]
        return found
