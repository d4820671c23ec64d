"""What both engines ask of the stack's own model server."""

from hybridrag.index.layout import Embedder
from hybridrag.models.card import Pin
from hybridrag.models.own import Served
from hybridrag_operator.observation.facts import ServedModels
from hybridrag_operator.observation.stack import Stack


def is_new(stack: Stack, embedder: Embedder) -> bool:
    return all(index.meta.embedder.weights != embedder.weights for index in stack.catalogue.indexes)


def is_awaited(stack: Stack, embedder: Embedder) -> bool:
    """Whether some pods may still lack this model. One that serves is on the old pods too."""
    serves = any(embedder.weights == other.weights for other in stack.serving_embedders)
    return not (serves or stack.facts.get(ServedModels))


async def describe(stack: Stack, embedder: Embedder) -> Served:
    assert embedder.served_as
    return await stack.client.servers.own.describe(embedder.served_as)


async def first_pin(stack: Stack, embedder: Embedder) -> Pin | None:
    """What a model's first index is to keep of it. Later ones take that from the first."""
    if is_new(stack, embedder):
        return (await describe(stack, embedder)).card.pin
    if embedder.pin or embedder.inference != "Direct":
        return None
    # The index was built on another server, with no prefix but those of the spec.
    pin = (await describe(stack, embedder)).card.pin
    return Pin(revision=pin.revision, languages=pin.languages)
