"""Pipelines: the ingest, hybrid and RAG pipelines match, and name the live models."""

import time
from dataclasses import replace
from functools import partial

from hybridrag.engines.pipelines.definitions import (
    hybrid_pipeline,
    hybrid_pipeline_name,
    ingest_pipeline,
    ingest_pipeline_name,
    llm_model_id,
    rag_pipeline,
    rag_pipeline_name,
)
from hybridrag.values import Json
from hybridrag_operator.engines.pipelines.connector import connector_llm
from hybridrag_operator.engines.pipelines.stored import delete_pipeline, own_pipelines, pipelines_of
from hybridrag_operator.findings import Cause, Drift, Finding, Findings, Needs
from hybridrag_operator.observation.catalogue import Lineage
from hybridrag_operator.observation.facts import BoundPipelines, LiveModels, LlmAnswered
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    spec, actual = stack.spec, await pipelines_of(stack)
    lineages = stack.lineages.values()
    # An index's pipelines follow its `_meta`. Only an index yet to be made follows the spec.
    planned = {lineage.target(spec): stack.embedder for lineage in lineages}
    embedders = planned | {index.name: index.meta.embedder for index in stack.catalogue.indexes}
    in_use = planned.keys() | {lineage.serving.name for lineage in lineages if lineage.serving}

    hybrids: dict[str, Json] = {}
    bound = set()
    for index, embedder in embedders.items():
        if embedder.inference != "Pipelines":
            # While such an index still serves, the alias's RAG pipeline has no hybrid part.
            hybrids[index] = {}
        elif (model := stack.live_model(embedder)) and model.id:
            hybrids[index] = hybrid_pipeline(spec.retrieval, model.id)
            wanted = {
                ingest_pipeline_name(index): ingest_pipeline(embedder, model.id),
                hybrid_pipeline_name(index): hybrids[index],
            }
            stale = {name: body for name, body in wanted.items() if actual.get(name) != body}
            for name, body in stale.items():
                follows = _was_at_work(stack, LiveModels.step) or _is_of_another_release(
                    actual.get(name), body
                )
                drift = _drift(stack, name, body, actual, follows)
                is_new = index not in stack.catalogue.raw
                yield (
                    replace(drift, problem="is needed for a new index", cause=Cause.CHANGE)
                    if is_new
                    else drift
                )
            if not stale:
                bound.add(index)
        elif index in in_use:
            yield Needs(LiveModels.step)

    findings, reach_llm = _rag_pipelines(stack, hybrids, actual)
    stack.facts.publish(BoundPipelines(frozenset(bound), reach_llm))
    for finding in findings:
        yield finding

    rags = {rag_pipeline_name(lineage.alias) for lineage in lineages if spec.llm}
    for name in own_pipelines(stack.catalogue, actual):
        if name not in rags and name.rpartition(".")[0] not in embedders:
            delete = partial(delete_pipeline, stack.opensearch, name)
            yield Drift(f"Pipeline {name}", "is no longer used", {"delete it": delete}, Cause.ROUTINE)


def _rag_pipelines(
    stack: Stack, hybrids: dict[str, Json], actual: dict[str, Json]
) -> tuple[list[Finding], bool]:
    """What differs in them, and whether they all lead to the LLM nonetheless."""
    if not (llm := connector_llm(stack.spec)):
        return [], False
    answered = stack.facts.get(LlmAnswered)
    if not (answered and answered.model_id):
        return [Needs(LlmAnswered.step)], False
    findings: list[Finding] = []
    reach_llm = True
    for lineage in stack.lineages.values():
        name = rag_pipeline_name(lineage.alias)
        names_llm = llm_model_id(actual.get(name, {})) == answered.model_id
        hybrid = hybrids.get(lineage.serving.name if lineage.serving else lineage.target(stack.spec))
        if hybrid is None:
            reach_llm &= names_llm
        elif actual.get(name) != (body := rag_pipeline(hybrid, llm, answered.model_id)):
            follows = _just_swapped(lineage) or _was_at_work(stack, LiveModels.step, LlmAnswered.step)
            # It still answers while only its embedding model is being replaced.
            reach_llm &= follows and names_llm
            findings.append(_drift(stack, name, body, actual, follows))
    return findings, reach_llm


def _is_of_another_release(actual: Json | None, wanted: Json) -> bool:
    """Whether two pipelines differ only in the text of their scripts, and in how those hand fields on."""

    def without_scripts(pipeline: Json) -> Json:
        steps = [step for step in pipeline.get("processors", ()) if "rename" not in step]
        return pipeline | {"processors": [step.get("script", step) | {"source": None} for step in steps]}

    return without_scripts(actual or {}) == without_scripts(wanted)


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
