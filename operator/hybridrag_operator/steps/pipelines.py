"""Pipelines: the ingest, hybrid and RAG pipelines match, and name the live models."""

import time
from functools import partial

from opensearchpy import AsyncOpenSearch

from hybridrag import layout
from hybridrag.opensearch import Json
from hybridrag.pipelines import hybrid_pipeline, ingest_pipeline, llm_model_id, rag_pipeline
from hybridrag_operator.findings import Cause, Drift, Findings, Needs
from hybridrag_operator.indexes import Catalogue, Lineage
from hybridrag_operator.stack import Stack


async def observe(stack: Stack) -> Findings:
    spec, actual = stack.spec, await stack.pipelines()
    lineages = stack.lineages.values()
    # An index's pipelines follow its `_meta`. Only an index yet to be made follows the spec.
    embedders = {index.name: index.meta.embedder for index in stack.catalogue.indexes}
    planned = {lineage.target(spec) for lineage in lineages}
    in_use = planned | {lineage.serving.name for lineage in lineages if lineage.serving}
    embedders = dict.fromkeys(planned, layout.Embedder.of(spec)) | embedders

    hybrids: dict[str, Json] = {}
    for index, embedder in embedders.items():
        if embedder.inference == "Direct":
            continue
        if not (model := stack.models.get(embedder.weights)) or not model.id:
            if index in in_use:
                yield Needs("EmbeddingModel")
            continue
        hybrids[index] = hybrid_pipeline(spec.retrieval, model.id)
        wanted = {
            layout.ingest_pipeline_name(index): ingest_pipeline(embedder, model.id),
            layout.hybrid_pipeline_name(index): hybrids[index],
        }
        follows = _was_at_work(stack, "EmbeddingModel")
        drifts = [
            _drift(stack, n, body, actual, follows) for n, body in wanted.items() if actual.get(n) != body
        ]
        for drift in drifts:
            yield drift
        if not drifts:
            stack.bound.add(index)

    rags_match = True
    for lineage in lineages:
        name = layout.rag_pipeline_name(lineage.alias)
        if not spec.llm:
            continue
        if not stack.llm_model_id:
            yield Needs("Connector")
            continue
        # While the alias still serves an index of `Direct`'s, there is no hybrid part.
        hybrid = hybrids.get(lineage.serving.name if lineage.serving else lineage.target(spec))
        if hybrid is None and lineage.serving and lineage.serving.meta.embedder.inference == "Direct":
            hybrid = {}
        if hybrid is None:
            rags_match &= llm_model_id(actual.get(name, {})) == stack.llm_model_id
        elif actual.get(name) != (body := rag_pipeline(hybrid, spec.llm, stack.llm_model_id)):
            follows = _just_swapped(lineage) or _was_at_work(stack, "EmbeddingModel", "Connector")
            # It still answers while only its embedding model is being replaced.
            rags_match &= follows and llm_model_id(actual.get(name, {})) == stack.llm_model_id
            yield _drift(stack, name, body, actual, follows)
    stack.answering = rags_match and bool(stack.llm_model_id)

    rags = {layout.rag_pipeline_name(lineage.alias) for lineage in lineages if spec.llm}
    for name in own_pipelines(stack.catalogue, actual):
        if name not in rags and name.rpartition(".")[0] not in embedders:
            delete = partial(delete_pipeline, stack.opensearch, name)
            yield Drift(f"Pipeline {name}", "is no longer used", {"delete it": delete}, Cause.ROUTINE)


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


def _just_swapped(lineage: Lineage) -> bool:
    return len(lineage.indexes) > 1 and any(time.time() - index.meta.since < 60 for index in lineage.indexes)


def _was_at_work(stack: Stack, *names: str) -> bool:
    return any(step.name in names and step.state != "InSync" for step in stack.last_status.steps or ())


def _drift(stack: Stack, name: str, body: Json, actual: dict[str, Json], follows: bool) -> Drift:
    """Following a new model or index is part of the work that made it, and no repair of its own."""
    cause = Cause.CHANGE if follows and name in actual else Cause.DAMAGE
    opensearch = stack.opensearch
    put = opensearch.ingest.put_pipeline if name.endswith(".ingest") else opensearch.search_pipeline.put
    problem = "is missing" if name not in actual else "is out of date" if follows else "differs from the spec"
    return Drift(f"Pipeline {name}", problem, {"write it": partial(put, id=name, body=body)}, cause)
