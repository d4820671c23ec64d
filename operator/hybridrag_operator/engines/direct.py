"""The driver of `Direct`, whose models are on servers that the operator can only ask."""

from collections.abc import AsyncIterator

from hybridrag.errors import ModelError, Unavailable
from hybridrag.index.layout import SIGNATURE_TEXT, Embedder
from hybridrag.spec import Spec
from hybridrag.values import fingerprint
from hybridrag_operator.engines import own_server
from hybridrag_operator.engines.base import EngineDriver
from hybridrag_operator.engines.llm import SUBJECT, LlmSetUp, prove
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Findings, Needs, Waiting
from hybridrag_operator.observation.facts import LiveModel, LlmAnswered, ServedModels
from hybridrag_operator.observation.stack import Stack

PROBE_TIMEOUT = 30


class DirectDriver(EngineDriver):
    """Checks that the model servers answer."""

    def needs_own_server(self, embedder: Embedder, spec: Spec) -> bool:
        return not embedder.url

    async def observe_model(self, stack: Stack, embedder: Embedder) -> AsyncIterator[Finding | LiveModel]:
        yield await (_on_other_server(stack, embedder) if embedder.url else _on_own_server(stack, embedder))

    async def observe_llm(self, stack: Stack, set_up: LlmSetUp) -> Findings:
        proof = fingerprint(set_up.connectors, set_up.is_listed)
        if stack.memory.llm_proof == proof:
            stack.facts.publish(LlmAnswered())
            return

        async def ask() -> None:
            _, completion = await set_up.greet()
            prove(stack, proof, completion)

        yield Drift(SUBJECT, "has not answered yet", {"ask it": ask}, Cause.CHANGE)

    def is_answering(self, stack: Stack) -> bool:
        return stack.facts.get(LlmAnswered) is not None


async def _on_own_server(stack: Stack, embedder: Embedder) -> Finding | LiveModel:
    assert embedder.served_as
    if own_server.is_awaited(stack, embedder):
        return Needs(ServedModels.step)
    try:
        [vector] = await stack.client.servers.own.embed(embedder.served_as, [SIGNATURE_TEXT], PROBE_TIMEOUT)
        return LiveModel(None, vector, await own_server.first_pin(stack, embedder))
    except Unavailable as error:
        if not stack.facts.get(ServedModels):
            return Needs(ServedModels.step)
        return Waiting(f"Model {embedder.model}", str(error), error=error)


async def _on_other_server(stack: Stack, embedder: Embedder) -> Finding | LiveModel:
    endpoint = stack.client.endpoint(embedder)
    try:
        [vector] = await endpoint.embed([SIGNATURE_TEXT], PROBE_TIMEOUT)
        if own_server.is_new(stack, embedder) and not await endpoint.can_embed():
            return Blocked(f'"{embedder.model}" is not an embedding model. Set spec.embedding.model to one.')
        return LiveModel(None, vector)
    except Unavailable as error:
        is_missing = isinstance(error, ModelError) and error.status == 404
        message = endpoint.lacks_model(await endpoint.models()) if is_missing else str(error)
        return Waiting(f"Model {embedder.model}", message, error=error)
