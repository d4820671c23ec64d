"""EmbeddingModel: each embedder in use returns a vector, the same that its index was built with."""

from hybridrag.index.layout import Embedder
from hybridrag_operator.engines.registry import driver_of
from hybridrag_operator.findings import Blocked, Findings
from hybridrag_operator.observation.facts import LiveModel, LiveModels
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    wanted, serving = stack.embedder, stack.serving_embedders
    keys = [embedder.api_key_secret for embedder in serving if embedder.api_key_secret]
    stack.memory.key_secrets = {key.name for key in keys}
    await stack.secrets.load(key for key in keys if key != wanted.api_key_secret)

    # The spec's comes last, so that a model which has only moved is looked for at its new address.
    in_use = {embedder.weights: embedder for embedder in [*serving, wanted]}
    live: dict[str, LiveModel] = {}
    try:
        for weights, embedder in in_use.items():
            async for found in driver_of(embedder).observe_model(stack, embedder):
                if not isinstance(found, LiveModel):
                    yield found
                elif embedder is wanted and _was_swapped(stack, embedder, found):
                    yield Blocked(embedder.when_swapped)
                else:
                    live[weights] = found
    finally:
        # An error with one model takes nothing from what is known of another.
        if live:
            stack.facts.publish(LiveModels(live))

    kept = [*in_use.values(), *(index.meta.embedder for index in stack.catalogue.indexes)]
    for finding in await driver_of(stack.spec).unused_models(stack, kept):
        yield finding


def _was_swapped(stack: Stack, embedder: Embedder, model: LiveModel) -> bool:
    metas = [
        index.meta for index in stack.catalogue.indexes if index.meta.embedder.weights == embedder.weights
    ]
    return not all(meta.was_built_with(model.vector) for meta in metas)
