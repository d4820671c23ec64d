"""EmbeddingModel: each embedder in use returns a vector, the same that its index was built with."""

import math

from hybridrag.errors import ModelError, Unavailable
from hybridrag.layout import Embedder, Meta
from hybridrag_operator.findings import Blocked, Findings, Waiting
from hybridrag_operator.stack import LiveModel, Stack
from hybridrag_operator.steps import local_model

SIGNATURE_LENGTH = 32
SAME_MODEL = 0.98
"""Least cosine between two signatures of one model. Other hardware moves it far less."""
PROBE_TIMEOUT = 30


def signature(vector: list[float]) -> list[float]:
    return [round(number, 5) for number in vector[:SIGNATURE_LENGTH]]


def _built_with(meta: Meta, vector: list[float]) -> bool:
    now = signature(vector)
    product = sum(a * b for a, b in zip(now, meta.signature, strict=False))
    return len(vector) == meta.dimension and product >= SAME_MODEL * math.hypot(*now) * math.hypot(
        *meta.signature
    )


async def observe(stack: Stack) -> Findings:
    kept = [index.meta for index in stack.catalogue.indexes]
    serving = [lineage.serving.meta for lineage in stack.lineages.values() if lineage.serving]
    # The spec's comes last, so that a model which has only moved is looked for at its new address.
    in_use = {e.weights: e for e in [*(meta.embedder for meta in serving), Embedder.of(stack.spec)]}
    keys = [meta.embedder.api_key_secret for meta in serving if meta.embedder.api_key_secret]
    stack.memory.key_secrets = {key.name for key in keys}
    await stack.vault.load(key for key in keys if key != stack.spec.embedding.api_key_secret)

    for weights, embedder in in_use.items():
        observe_one = _remote if embedder.inference == "Direct" else local_model.observe
        async for finding in observe_one(stack, embedder):
            yield finding
        live = stack.models.get(weights)
        if (
            live
            and weights == Embedder.of(stack.spec).weights
            and not all(_built_with(meta, live.vector) for meta in kept if meta.embedder.weights == weights)
        ):
            del stack.models[weights]
            yield Blocked(
                f'The model behind the name "{embedder.model}" is not the one that embedded the documents, '
                "so search by meaning is wrong. Restore it, or change spec.embedding.version to re-embed."
            )
    if stack.spec.inference == "Pipelines":
        async for finding in local_model.unused(stack, [*in_use.values(), *(meta.embedder for meta in kept)]):
            yield finding


async def _remote(stack: Stack, embedder: Embedder) -> Findings:
    endpoint, subject = stack.client.endpoint(embedder), f"Model {embedder.model}"
    try:
        [vector] = await endpoint.embed([local_model.PROBE], PROBE_TIMEOUT)
        is_new = all(index.meta.embedder.weights != embedder.weights for index in stack.catalogue.indexes)
        if is_new and not await endpoint.can_embed():
            yield Blocked(f'"{embedder.model}" is not an embedding model. Set spec.embedding.model to one.')
        else:
            stack.models[embedder.weights] = LiveModel(None, vector)
    except Unavailable as error:
        missing = isinstance(error, ModelError) and error.status == 404
        yield Waiting(subject, endpoint.lacks_model(await endpoint.models()) if missing else str(error))
